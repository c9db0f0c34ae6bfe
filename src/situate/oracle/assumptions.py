"""Watches the assumptions, and tells when each is broken.

An assumption is judged like a property. It is broken at the time at which it has first failed for certain, for any
binding and any robot: for a deadline, when that runs out. The caller asks about each time before the requirements'
monitors learn of it, so that these can be stopped with just what they knew before the break.

A break that a robot has brought about by its own motion is none: see `own_breaks.py`.
"""

from collections.abc import Iterator

from situate.model.verdict import BrokenAssumption, Failure
from situate.oracle.changes import Changes
from situate.oracle.own_breaks import OwnBreaks
from situate.oracle.replay import NEVER, Replay
from situate.oracle.tally import Tally
from situate.oracle.temporal.monitor import PropertyMonitor
from situate.oracle.viewpoint import property_from, viewpoints

Break = tuple[int, str]
"""The time in microseconds, and the assumption's name."""


class Assumptions:
    def __init__(self, replay: Replay) -> None:
        self._replay = replay
        self.tallies = [Tally(one, self._note_failure) for one in replay.specification.assumptions.values()]
        self.broken: list[BrokenAssumption] = []
        self.due = NEVER  # nothing can break until this time has passed
        self._monitors: dict[str, list[PropertyMonitor]] = {}  # of those that are not broken
        self._failures: list[tuple[str, Failure]] = []  # that the monitors have just told
        self._own_breaks = OwnBreaks(replay)

    @property
    def attentive(self) -> bool:
        return any(monitor.attentive for monitor in self._unbroken())

    def begin(self, timed: frozenset[str]) -> None:
        replay = self._replay
        for tally, assumption in zip(self.tallies, replay.specification.assumptions.values(), strict=True):
            monitors = self._monitors[assumption.name] = []
            for viewpoint in viewpoints(replay.specification, assumption, replay.header.driven, timed):
                seen = property_from(viewpoint, assumption)
                part = tally.part(viewpoint.robot, replay.header.driven)
                monitors.append(PropertyMonitor(replay, seen, part, is_urgent=True))

    def instant(self, time: int, changes: Changes, *, changed: bool, is_whole: bool) -> list[Break]:
        """Unless the instant `is_whole`, the trace has broken off in it, and it closes no window."""
        self._own_breaks.instant(time, changes)
        for monitor in self._unbroken():
            if changed or monitor.attentive:
                monitor.instant(time, changes)
        return self._look(time) if is_whole else []

    def elapse(self, time: int) -> list[Break]:
        """The trace has no more records before this time."""
        breaks = []
        while self.due < time:
            breaks += self._look(self.due)
        return breaks

    def finish(self, last: int, complete: bool) -> list[Break]:
        for monitor in self._unbroken():
            monitor.finish(last, complete)
        self.due = NEVER
        return self._breaks(last)

    def _unbroken(self) -> Iterator[PropertyMonitor]:
        for monitors in self._monitors.values():
            yield from monitors

    def _look(self, time: int) -> list[Break]:
        """All up to this time is known."""
        self.due = min([monitor.elapse(time + 1) for monitor in self._unbroken()], default=NEVER)
        return self._breaks(time)

    def _note_failure(self, name: str, failure: Failure) -> None:
        self._failures.append((name, failure))

    def _breaks(self, time: int) -> list[Break]:
        breaks = []
        for name, failure in self._failures:
            if name in self._monitors and not self._is_robots_doing(name, failure, time):
                del self._monitors[name]
                self.broken.append(BrokenAssumption(name, time / 1e6, failure))
                breaks.append((time, name))
        self._failures.clear()
        return breaks

    def _is_robots_doing(self, name: str, failure: Failure, time: int) -> bool:
        assumption = self._replay.specification.assumptions[name]
        robot = self._own_breaks.culprit(assumption, failure.binding, time)
        if robot:
            text = f"{robot.id} broke {name} by its own motion at {time / 1e6:g} s, which excuses nothing"
            self._replay.warn(("own break", name), text)
        return robot is not None
