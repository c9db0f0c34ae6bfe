"""Tells the observers of a property each time at which its antecedent became true."""

from situate.oracle.observer import Listeners
from situate.oracle.temporal.demands import Demands
from situate.oracle.temporal.evaluation import Evaluation
from situate.oracle.temporal.ledger import Question
from situate.oracle.temporal.signals import time_of


class TriggerReporter:
    def __init__(self, demands: Demands, listeners: Listeners) -> None:
        self._demands, self._listeners = demands, listeners

    def tell(self, excused: Question, evaluation: Evaluation, last: int) -> None:
        """For the unsettled ticks up to `last`. The question is about the antecedent's negation."""
        if not self._listeners.observers:
            return
        times = []
        for account in self._demands.open.rows.values():
            for start, stop in account.demands(excused, last):
                excuse = evaluation.signal(excused.operator, self._demands.objects(account))
                held = account.triggered_until == start - 1
                for tick, value in excuse.segments(start, stop):
                    if value < 0 and not held:
                        times.append(time_of(tick))
                    held = value < 0
                if held:
                    account.triggered_until = stop
        for time in sorted(times):
            self._listeners.tell(0, time, time)
