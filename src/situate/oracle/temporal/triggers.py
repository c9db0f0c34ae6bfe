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
        times: list[int] = []
        for account in self._demands.open.rows.values():
            for start, stop in account.demands(excused, last):
                excuse = evaluation.signal(excused.operator, self._demands.objects(account))
                has_held = account.triggered_until == start - 1
                times += (time_of(tick) for tick in excuse.falls(start, stop) if tick > start or not has_held)
                if excuse.at(stop) < 0:
                    account.triggered_until = stop
        for time in sorted(times):
            self._listeners.tell(0, time, time)
