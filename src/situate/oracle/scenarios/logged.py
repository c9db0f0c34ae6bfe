"""A scenario's monitor that also notes when each activation began, and how and when it ended."""

from collections.abc import Callable, Sequence

from situate.oracle.demand_log import Demand, DemandLog, Outcome
from situate.oracle.observer import Observer
from situate.oracle.replay import Replay
from situate.oracle.scenarios.attempts import Activation
from situate.oracle.scenarios.monitor import ScenarioMonitor
from situate.oracle.scenarios.plan import Unfolded
from situate.oracle.scenarios.threads import Marks
from situate.oracle.tally import Reason, Tally


class LoggedScenario(ScenarioMonitor):
    def __init__(
        self, replay: Replay, unfolded: Unfolded, tally: Tally, observers: Sequence[Observer], log: DemandLog
    ) -> None:
        super().__init__(replay, unfolded, tally, observers)
        self._log = log
        self._unfinished: Outcome = "open"

    def fail(self, activation: Activation, reason: Callable[[], Reason]) -> None:
        if activation.sure:
            self._note(activation, "failed", self.engine.now)
        super().fail(activation, reason)

    def leave_open(self, activation: Activation) -> None:
        self._note(activation, "late" if activation.is_late else "open", self.engine.now)
        super().leave_open(activation)

    def _pass(self, activation: Activation, marks: Marks) -> None:
        if activation.alive and activation.sure and not activation.is_early:
            self._note(activation, "late" if activation.is_late else "met", self.engine.now)
        super()._pass(activation, marks)

    def finish(self, last: int, complete: bool) -> None:
        for activation in self._open:
            if activation.is_late:
                self._note(activation, "late", last)
        super().finish(last, complete)
        for activation in self._open:
            self._note(activation, self._unfinished, last)

    def excuse(self, time: int) -> None:
        self._unfinished = "excused"
        super().excuse(time)

    def _note(self, activation: Activation, outcome: Outcome, end: int) -> None:
        binding = {name: entity.id for name, entity in zip(self._names, self._binding_of(activation), strict=True)}
        for start in activation.times:
            self._log.add(Demand(start, max(start, end), outcome, binding))
