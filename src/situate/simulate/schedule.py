"""Decides when a run takes its next step, when its test has ended, and when the run is over."""

from collections.abc import Callable, Iterable

from situate.model.specification import Specification
from situate.model.trace import Record, microseconds
from situate.simulate.deadlines import deadlines_of
from situate.simulate.robots.missions import Missions


class Schedule:
    """A run has two parts: the test, and then the time in which its last demands can be answered.

    Each part is a `NextStep` of the loop. Times are in microseconds.
    """

    def __init__(
        self,
        specification: Specification,
        step: float,
        until: float,
        missions: Missions,
        trace_so_far: Callable[[], Iterable[Record]],
    ) -> None:
        self._latest_end = microseconds(until)
        self._missions = missions
        self._step = microseconds(step)
        self._deadlines = deadlines_of(specification, step)
        self._trace_so_far = trace_so_far
        self._end = 0  # as far as the run is known to be needed

    @property
    def is_done(self) -> bool:
        """Whether the test has ended because its missions are done."""
        return self._missions.done_at is not None and self._missions.done_at <= self._latest_end

    @property
    def until(self) -> int:
        """The test's end: when all its missions are done, or else after its time."""
        done_at = self._missions.done_at
        return self._latest_end if done_at is None else min(done_at, self._latest_end)

    def during_test(self, now: int) -> int | None:
        return now + self._step if now < self.until else None

    def after_test(self, now: int) -> int | None:
        if now >= self._end:  # to ask may mean to judge the whole trace, so not at every step
            self._end = self.until + self._deadlines.wanted(now - self.until, self._trace_so_far())
        return now + self._step if now < self._end else None
