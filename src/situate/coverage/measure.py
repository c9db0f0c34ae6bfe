"""Judges a trace and, in the same pass, finds the goals that it ticks and the constraints that it breaks."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import chain, islice

import numpy as np
from msgspec.structs import replace

from situate.coverage.boxes import Boxes, boxes_of
from situate.coverage.goal import Breaks, Goal, Happens, Matches
from situate.coverage.goals import list_goals
from situate.coverage.observers import (
    ActivationObserver,
    EventObserver,
    FragmentObserver,
    IncrementalSearch,
    index_fragments,
)
from situate.model.expression import Fragment
from situate.model.specification import Specification
from situate.model.trace import Header, Record
from situate.model.verdict import Failure, TraceResult
from situate.oracle.changes import Changes
from situate.oracle.judge import judge
from situate.semantics.certainty import Certainty
from situate.semantics.world import World

REMEMBERED_ROWS = 10_000

OnFailure = Callable[[str, Failure], None]


class CoverageMeter:
    """Counts these goals, and the boxes of these criteria, in any number of traces."""

    def __init__(self, specification: Specification, goals: Sequence[Goal], criteria: Iterable[str] = ()) -> None:
        self.specification = specification
        self.events = [goal for goal in goals if isinstance(goal.tick, Happens)]
        self.breaks = {goal.tick.constraints: goal.name for goal in goals if isinstance(goal.tick, Breaks)}
        self.activations = ActivationObserver(goals)
        certainty, constraints = Certainty(specification.metamodel.attributes), specification.constraints
        self.boxes = [
            (boxes, IncrementalSearch(certainty.certain(boxes.fragment(during=True)), boxes.conditions))
            for boxes in (boxes_of(specification, name) for name in criteria)
        ]
        self.kept = {
            name: IncrementalSearch(Fragment((), (certainty.surely(one.condition),)))
            for name, one in constraints.items()
        }
        self.matches = index_fragments(
            (goal.name, certainty.certain(goal.tick.fragment)) for goal in goals if isinstance(goal.tick, Matches)
        )
        self.breaches = index_fragments(
            (name, Fragment((), (certainty.surely(constraint.condition, False),)))
            for name, constraint in constraints.items()
        )

    def measure(self, records: Iterable[Record], on_failure: OnFailure | None = None) -> TraceResult:
        """Missing data neither ticks a goal nor breaks a constraint. Past the header's `until`, no goal is ticked."""
        rest = iter(records)
        first = list(islice(rest, 1))
        until = first[0].until if first and isinstance(first[0], Header) else None
        counter = _Counter(self, math.inf if until is None else until * 1e6 + 0.5)
        result = judge(self.specification, chain(first, rest), observers=[counter], on_failure=on_failure)
        broken = tuple(sorted(counter.broken.ticked))
        return replace(result, broken=broken, covered=(*counter.ticked(), *result.covered))


_last: list[CoverageMeter] = []  # a specification has no hash, and callers stay with one


def measure_trace(
    specification: Specification, records: Iterable[Record], *, on_failure: OnFailure | None = None
) -> TraceResult:
    """The verdicts of a trace, with every goal that it ticks and every constraint that it breaks."""
    known = [meter for meter in _last if meter.specification is specification]
    meter = known[0] if known else CoverageMeter(specification, list_goals(specification), specification.criteria)
    _last[:] = [meter]
    return meter.measure(records, on_failure)


class _Situations:
    """The boxes of one criterion that the trace has ticked."""

    def __init__(self, boxes: Boxes, search: IncrementalSearch) -> None:
        self.boxes, self.unticked = boxes, boxes.asked.copy()
        self._left = int(np.count_nonzero(boxes.asked))
        self._search = search
        self._rows: set[tuple[int, ...]] = set()

    def instant(self, world: World, changes: Changes) -> None:
        if not self._left or not (found := self._search.found(world, changes)):
            return
        width = len(self.boxes.criterion.scope.variables)
        for binding in {binding[:width] for binding in found}:
            if (row := self.boxes.row(world, binding)) not in self._rows:
                if len(self._rows) == REMEMBERED_ROWS:
                    self._rows.clear()
                self._rows.add(row)
                ticked = self.boxes.grid.ticked(row)
                self._left -= int(np.count_nonzero(self.unticked[ticked]))
                self.unticked[ticked] = False


class _Counter:
    """The oracle's observer."""

    def __init__(self, meter: CoverageMeter, until: float) -> None:
        self._until, self._kept = until, meter.kept
        self.broken = FragmentObserver(meter.breaches, lasting=True)
        self._breaks = dict(meter.breaks)
        self._doubt: IncrementalSearch | None = None  # for a constraint that, for lack of data, may be broken besides
        self._ticked: set[str] = set()
        self._matches = FragmentObserver(meter.matches)
        self._events = EventObserver(meter.specification, meter.events)
        self._activations = meter.activations.fresh()
        self._situations = [_Situations(*pair) for pair in meter.boxes]
        self._tickers: list[FragmentObserver | EventObserver | _Situations] = [
            self._matches,
            self._events,
            *self._situations,
        ]

    @property
    def signals(self) -> Collection[str]:
        return self._events.signals if self._tickers else ()

    def instant(self, time: int, world: World, changes: Changes) -> None:
        turned = self.broken.instant(world, changes)
        if time > self._until:
            self._tickers.clear()
        elif turned or (self._doubt and list(self._doubt.found(world, changes))):
            now = frozenset(name for watched in self.broken.current for name in watched.names)
            others = (kept for name, kept in self._kept.items() if name not in now and now in self._breaks)
            self._doubt = next((kept for kept in others if not list(kept.everywhere(world))), None)
            if now in self._breaks and not self._doubt:
                self._ticked.add(self._breaks.pop(now))
        for ticker in self._tickers:
            ticker.instant(world, changes)

    def triggered(self, requirement: str, path: int, started: int, completed: int) -> bool:
        return completed <= self._until and self._activations.triggered(requirement, path, started, completed)

    def ticked(self) -> list[str]:
        self._activations.finish()
        names = sorted(self._ticked | self._matches.ticked | self._events.ticked | self._activations.ticked)
        return [*names, *(name for one in self._situations for name in one.boxes.named(np.flatnonzero(~one.unticked)))]
