"""One pass over a trace, which fills a replay with frames, marks and curves.

A long trace is thinned. Frames and marks each have an allowance that grows evenly with the trace's time, so a short run
loses nothing, and a long one is sampled to its end. Around a failure there is a further allowance.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence

from situate.model import expression as e
from situate.model.event import Event
from situate.model.expression import Expression
from situate.model.specification import Specification
from situate.model.trace import Disappeared, LinkBroken, LinkMade, Record
from situate.model.verdict import Failure, TraceResult
from situate.oracle.instants import Instant, instants
from situate.oracle.replay import Replay
from situate.protocol.system import System
from situate.report.excerpt import SAME_TIME
from situate.report.replay.data import Curve, RunReplay
from situate.report.replay.equipment import Equipment
from situate.report.replay.events import EventMarks
from situate.report.replay.marks import Marker, describe_link
from situate.report.replay.tracks import SeriesWriter, Tracker
from situate.report.value_plots import Limits, limits_in, quantities_of, quantity_title
from situate.report.wording import counted
from situate.semantics.matcher import evaluate
from situate.semantics.world import Entity

FRAMES, MARKS = 10_000, 4000
_CURVES = 12
_LINKS = 2000
_NEAR = 2.0
"""Seconds before and after a failure."""


class _Allowance:
    """A fifth is there from the start, and another half is for the time around failures."""

    def __init__(self, size: int, duration: float) -> None:
        self._size, self._duration = size, duration or math.inf
        self._used = self._used_near = 0
        self.refused = 0

    def take(self, count: int, elapsed: float, *, is_near: bool) -> bool:
        if self._used + count <= self._size * (0.2 + min(1.0, elapsed / self._duration)):
            self._used += count
        elif is_near and self._used_near + count <= self._size / 2:
            self._used_near += count
        else:
            self.refused += count
            return False
        return True


class TracePass:
    def __init__(
        self,
        specification: Specification,
        system: System | None,
        trace: TraceResult,
        failures: Sequence[tuple[str, Failure]],
        equipment: Equipment,
    ) -> None:
        self.run = RunReplay()
        self._replay = Replay(specification)
        self._failures = failures
        self._times = sorted(failure.triggered for _, failure in failures)
        involved = {id for _, failure in failures for id in failure.binding.values()}
        self._tracker = Tracker(self.run, self._replay.world, equipment, involved)
        self._marker = Marker(self._replay.world, system)
        self._frames, self._marks = _Allowance(FRAMES, trace.duration), _Allowance(MARKS, trace.duration)
        self._changed: dict[Entity, None] = {}  # since the last frame
        self._curves: dict[Expression, SeriesWriter] = {}
        self._links: dict[tuple[str, str, str], int] = {}  # those that hold, each with its place in the run's list

    def read(self, records: Iterable[Record], events: Sequence[Event]) -> RunReplay:
        """Raises BadRecord."""
        run, played = self.run, None
        for instant in instants(self._replay, records):
            if played is None:  # the header has been read
                played = EventMarks(events, self._replay.header)
                self._choose_curves(played.conditions())
            played.look(self._replay.world, instant.t, instant.following)
            self._note(instant)
        if played:
            run.until = self._replay.header.until
            # Of one instant, the events come first: the rest is what they have brought about.
            run.marks = sorted([*played.marks(run.frames[-1]), *run.marks], key=lambda mark: mark.t)
        run.curves = [curve for curve in run.curves if curve.series.values]
        left_out = {"instant": self._frames.refused, "mark": self._marks.refused, "object": len(self._tracker.left_out)}
        if parts := [counted(count, noun) for noun, count in left_out.items() if count]:
            run.notes.append(f"The trace is too large to draw whole. Left out are {' and '.join(parts)}.")
        return run

    def _note(self, instant: Instant) -> None:
        run, t = self.run, instant.t
        elapsed = t - run.frames[0] if run.frames else 0.0
        is_near = self._fails_between(t - _NEAR, t + _NEAR)
        is_failure = self._fails_between(t - SAME_TIME, instant.following - SAME_TIME)
        marks = self._marker.marks(instant.records, is_first=not run.frames)
        is_marked = bool(marks) and (is_failure or self._marks.take(len(marks), elapsed, is_near=is_near))
        if is_marked:
            run.marks += marks
        if instant.changes.links:
            self._note_links(instant.records)
        self._changed.update(instant.changes.entities)
        if is_marked or is_failure or instant.following == math.inf or self._frames.take(1, elapsed, is_near=is_near):
            for quantity, writer in self._curves.items():
                writer.set(len(run.frames), _plotted(evaluate(self._replay.world, quantity)))
            self._tracker.add_frame(t, self._changed, self._replay.header.driven)
            self._changed.clear()

    def _fails_between(self, start: float, end: float) -> bool:
        index = bisect_left(self._times, start)
        return index < len(self._times) and self._times[index] < end

    def _note_links(self, records: Iterable[Record]) -> None:
        for record in records:
            if isinstance(record, LinkMade):
                link = record.source, record.relation, record.target
                if link not in self._links and len(self.run.links) < _LINKS:
                    self._links[link] = len(self.run.links)
                    self.run.links.append((describe_link(record), record.t, None))
            elif isinstance(record, LinkBroken):
                self._end_link((record.source, record.relation, record.target), record.t)
            elif isinstance(record, Disappeared):
                for link in [link for link in self._links if record.id in (link[0], link[2])]:
                    self._end_link(link, record.t)

    def _end_link(self, link: tuple[str, str, str], t: float) -> None:
        if (index := self._links.pop(link, None)) is not None:
            text, start, _ = self.run.links[index]
            self.run.links[index] = text, start, t

    def _choose_curves(self, conditions: Iterable[Expression]) -> None:
        specification = self._replay.specification
        for name, failure in self._failures:
            quantities = quantities_of(specification, specification.requirements.get(name), failure)
            self._add_curves({e.rename(one, failure.binding): limits for one, limits in quantities.items()}, name)
        for condition in conditions:
            comparisons = [node for node in e.walk(condition) if isinstance(node, e.Compare)]
            self._add_curves(limits_in(comparisons, set(e.free_objects(condition))), None)

    def _add_curves(self, quantities: Mapping[Expression, Limits], requirement: str | None) -> None:
        for quantity, limits in quantities.items():
            if quantity not in self._curves and len(self._curves) < _CURVES:
                curve = Curve(title=quantity_title(quantity), limits=list(limits.items()), requirement=requirement)
                self.run.curves.append(curve)
                self._curves[quantity] = SeriesWriter(curve.series)


def _plotted(value: object) -> float | str | None:
    if isinstance(value, float):
        return round(value, 6) if math.isfinite(value) else None
    return value if isinstance(value, int | str) else None
