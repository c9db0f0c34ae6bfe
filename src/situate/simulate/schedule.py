"""Decides when a run takes its next step, when its test has ended, and when the run is over."""

from collections.abc import Callable, Iterable

from situate.model.specification import Specification
from situate.model.trace import Record, microseconds
from situate.simulate.deadlines import Deadlines


class Schedule:
    """A run has two parts: the test, and then the time in which its last demands can be answered.

    Each part is a `NextStep` of the loop. Times are in microseconds.
    """

    def __init__(
        self, specification: Specification, step: float, until: float, trace_so_far: Callable[[], Iterable[Record]]
    ) -> None:
        self.until = microseconds(until)
        self._step = microseconds(step)
        self._deadlines = Deadlines(specification, step)
        self._trace_so_far = trace_so_far
        self._end = self.until  # as far as the run is known to be needed

    def during_test(self, now: int) -> int | None:
        return now + self._step if now < self.until else None

    def after_test(self, now: int) -> int | None:
        if now >= self._end:  # to ask may mean to judge the whole trace, so not at every step
            self._end = self.until + self._deadlines.wanted(now - self.until, self._trace_so_far())
        return now + self._step if now < self._end else None
