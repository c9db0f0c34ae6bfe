"""Judges a trace and, in the same pass, finds the goals that it ticks and the constraints that it breaks."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace as changed
from functools import cached_property
from itertools import chain, islice
from typing import TYPE_CHECKING

from msgspec.structs import replace

from situate.base.remembering import remembering_last
from situate.coverage.faults import FaultGoal, FaultObserver
from situate.coverage.goal import Breaks, Goal, Happens, Matches, Violates
from situate.coverage.goals import list_goals
from situate.coverage.interactions import space_of
from situate.coverage.missions import MissionGoal, MissionObserver
from situate.coverage.observers import (
    ActivationObserver,
    EventObserver,
    FragmentObserver,
    IncrementalSearch,
    index_fragments,
)
from situate.coverage.outputs import with_outputs_there
from situate.coverage.pairs import PairObserver, pairs_of
from situate.coverage.stimulus_observer import StimulusObserver
from situate.coverage.triggers import implication
from situate.model.expression import TRUE, Fragment, Implies, Temporal
from situate.model.scenario import Property
from situate.model.shortcut import Shortcut
from situate.model.specification import Specification
from situate.model.trace import Header, Record
from situate.model.verdict import Failure, TraceResult
from situate.oracle.changes import Changes
from situate.oracle.demand_log import DemandLog, pack_logs
from situate.oracle.judge import judge
from situate.semantics.certainty import Certainty
from situate.semantics.world import World

if TYPE_CHECKING:  # boxes and traffic need numpy, which is loaded only for a project that has them
    from situate.coverage.box_observer import BoxObserver
    from situate.coverage.boxes import Boxes
    from situate.oracle.samples.columns import Samples

OnFailure = Callable[[str, Failure], None]


class CoverageMeter:
    """Counts these goals, and the boxes of these criteria, in any number of traces."""

    def __init__(self, specification: Specification, goals: Sequence[Goal], criteria: Iterable[str] = ()) -> None:
        self.specification = specification
        self.events = [goal for goal in goals if isinstance(goal.tick, Happens)]
        self.breaks = {goal.tick.constraints: goal.name for goal in goals if isinstance(goal.tick, Breaks)}
        self.missions = [goal for goal in goals if isinstance(goal, MissionGoal)]
        self.faults = [goal for goal in goals if isinstance(goal, FaultGoal)]
        self.violations = {goal.tick.assumption: goal.name for goal in goals if isinstance(goal.tick, Violates)}
        self.activations = ActivationObserver(goals)
        self.space = space_of(specification)
        self.pairs = pairs_of(specification)
        # Every condition is made one that holds only where it surely does, whatever the missing values are.
        certainty = Certainty(specification.metamodel.attributes)
        self.boxes: list[tuple[Boxes, IncrementalSearch]] = []
        for criterion in criteria:
            from situate.coverage.boxes import boxes_of

            boxes = boxes_of(specification, criterion)
            scope = certainty.certain(boxes.fragment(during=True))
            self.boxes.append((boxes, IncrementalSearch(scope, boxes.conditions)))
        self.matches = index_fragments(
            (goal.name, certainty.certain(goal.tick.fragment)) for goal in goals if isinstance(goal.tick, Matches)
        )
        self.kept: dict[str, IncrementalSearch] = {}
        breaches = []
        for name, constraint in specification.constraints.items():
            condition = with_outputs_there(specification, constraint.condition)
            self.kept[name] = IncrementalSearch(Fragment((), (certainty.surely(condition),)))
            breaches.append((name, Fragment((), (certainty.surely(condition, False),))))
        self.breaches = index_fragments(breaches)

    @cached_property
    def _triggers_alone(self) -> Specification:
        requirements = dict(self.specification.requirements)
        for name, requirement in requirements.items():
            if isinstance(requirement, Property):
                parts = implication(requirement)
                demand = Implies(parts[0], TRUE) if parts else TRUE
                requirements[name] = changed(requirement, formula=Temporal("always", (demand,)))
        return changed(self.specification, requirements=requirements)

    def measure(
        self,
        records: Iterable[Record],
        on_failure: OnFailure | None = None,
        *,
        answers: bool = True,
        with_demands: bool = False,
        narrowed: Callable[[Specification], Specification] | None = None,
        shortcut: Shortcut | None = None,
    ) -> TraceResult:
        """Missing data neither ticks a goal nor breaks a constraint. Past the header's `until`, no goal is ticked.

        Without `answers`, it only looks for the requirements' triggers, which is much cheaper.
        `narrowed` leaves out of the specification what need not be judged.
        """
        rest = iter(records)
        first = list(islice(rest, 1))
        header = first[0] if first and isinstance(first[0], Header) else None
        until = header.until if header else None
        counter = _GoalCounter(self, math.inf if until is None else until * 1e6 + 0.5, header)
        watched = counter.stimuli.watching(counter.faults.watching(chain(first, rest)))
        judged = self.specification if answers else self._triggers_alone
        if narrowed:
            judged = narrowed(judged)
        logs = {name: DemandLog() for name in judged.requirements} if with_demands else None
        if self.faults:  # their observer has to see each message
            shortcut = None
        result = judge(
            judged, watched, observers=[counter], on_failure=on_failure, witnesses=answers, logs=logs, shortcut=shortcut
        )
        if logs is not None:
            result = replace(result, demands=pack_logs(logs))
        violated = [self.violations[one.name] for one in result.broken_assumptions if one.name in self.violations]
        broken = tuple(sorted(counter.broken.ticked))
        covered = (*counter.ticked(), *violated, *result.covered)
        interactions, pairs = counter.stimuli.ticked(), counter.pairs.ticked()
        return replace(result, broken=broken, covered=covered, interactions=interactions, pairs=pairs)


@remembering_last
def _meter_of(specification: Specification) -> CoverageMeter:
    return CoverageMeter(specification, list_goals(specification), specification.criteria)


def measure_trace(
    specification: Specification,
    records: Iterable[Record],
    *,
    on_failure: OnFailure | None = None,
    with_demands: bool = False,
    shortcut: Shortcut | None = None,
) -> TraceResult:
    """The verdicts of a trace, with every goal that it ticks and every constraint that it breaks."""
    return _meter_of(specification).measure(records, on_failure, with_demands=with_demands, shortcut=shortcut)


class _GoalCounter:
    """The oracle's observer for one trace. Times are in microseconds."""

    def __init__(self, meter: CoverageMeter, until: float, header: Header | None) -> None:
        self._until = until
        self._kept = meter.kept
        self.broken = FragmentObserver(meter.breaches, lasting=True)
        self._breaks = dict(meter.breaks)  # the goals that are left, by the constraints that each has broken
        self._doubt: IncrementalSearch | None = None  # for a constraint that, for lack of data, may be broken besides
        self._ticked: set[str] = set()
        self._matches = FragmentObserver(meter.matches)
        self._events = EventObserver(meter.specification, meter.events)
        self._activations = meter.activations.fresh()
        self.pairs = PairObserver(meter.pairs)
        self._missions = MissionObserver(meter.missions, header)
        self.faults = FaultObserver(meter.specification, meter.faults, header)
        self.stimuli = StimulusObserver(meter.space)
        self._specification = meter.specification
        self._tracks = None
        if meter.specification.has_traffic and not (header and header.simulator == "rehearsal"):  # nobody drives there
            from situate.coverage.tracks import TrackObserver

            self._tracks = TrackObserver(header.driven[0] if header and header.driven else None)
        self._criteria: list[BoxObserver] = []
        for boxes, search in meter.boxes:
            from situate.coverage import box_observer

            self._criteria.append(box_observer.BoxObserver(boxes, search))
        self._observers: list[FragmentObserver | EventObserver | BoxObserver] = [self._matches, self._events]
        self._observers += self._criteria

    @property
    def signals(self) -> Collection[str]:
        if not self._observers:
            return ()
        if not self.stimuli.is_over:
            return self.stimuli.signals
        return self._events.signals | self._missions.signals if self._missions.signals else self._events.signals

    def instant(self, time: int, world: World, changes: Changes) -> None:
        turned = self.broken.instant(world, changes)
        if self._tracks:  # after the test too: a subject that has given way may only then show where its way leads
            self._tracks.instant(time, world, changes)
        if time > self._until:  # from here on, only what is broken is noted
            self._observers.clear()
        elif turned or (self._doubt and list(self._doubt.found(world, changes))):
            self._tick_breaks(world)
        if self._observers:
            self._missions.instant(time, world)
            if not self.stimuli.is_over:
                self.stimuli.instant(time, world, changes)
        for observer in self._observers:
            observer.instant(world, changes)

    def skim(self, samples: "Samples") -> Collection[int]:
        if self._tracks or self._doubt or self._missions.has_phases:
            return samples.instants
        wanted = self.broken.skim(samples)
        if wanted and self._breaks:  # what breaks may leave another constraint in doubt
            wanted.update(*(kept.turns(samples) for kept in self._kept.values()))
        for observer in self._observers:
            wanted |= observer.skim(samples)
        if self._observers and not self.stimuli.is_over:
            wanted |= self.stimuli.skim(samples)  # it goes last, as it counts the instants
        return wanted

    def _tick_breaks(self, world: World) -> None:
        """Such a goal wants its constraints surely broken, and all others surely kept."""
        broken = frozenset(chain.from_iterable(watched.names for watched in self.broken.current))
        self._doubt = None
        if broken not in self._breaks:
            return
        for name, kept in self._kept.items():
            if name not in broken and not list(kept.everywhere(world)):
                self._doubt = kept
                return
        self._ticked.add(self._breaks.pop(broken))

    def triggered(self, requirement: str, path: int, started: int, completed: int) -> bool:
        if completed > self._until:
            return False
        is_in_mission = self._missions.triggered(requirement, completed)
        may_meet_fault = self.faults.triggered(requirement, completed)
        may_pair = self.pairs.triggered(requirement, completed)
        is_awaited = self._activations.triggered(requirement, path, started, completed)
        return is_awaited or is_in_mission or may_meet_fault or may_pair

    def ticked(self) -> list[str]:
        self._activations.finish()
        names = sorted(self._ticked | self._matches.ticked | self._events.ticked | self._activations.ticked)
        names += sorted(self._missions.ticked())
        names += sorted(self.faults.ticked())
        for criterion in self._criteria:
            names += criterion.ticked()
        if self._tracks:
            from situate.coverage import encounters

            tracks, subject = self._tracks.tracks(), self._tracks.subject
            names += encounters.ticked(self._specification, tracks, subject, self._until / 1e6)
        return names
