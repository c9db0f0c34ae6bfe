"""Judges a property that a broken assumption may excuse.

A binding of `always F` passes only when its last demand has, so a break always finds it pending. It then counts as
passed if one of its demands had been met by then, as a scenario's would. A second monitor looks for that demand.
"""

from dataclasses import replace

from situate.model import expression as e
from situate.model.scenario import Property
from situate.oracle.changes import Changes
from situate.oracle.formula import dissect
from situate.oracle.observer import Monitor
from situate.oracle.replay import Replay
from situate.oracle.tally import Tally
from situate.oracle.temporal.monitor import PropertyMonitor


class ExcusableMonitor(Monitor):
    def __init__(self, replay: Replay, requirement: Property, own: PropertyMonitor) -> None:
        self._own = own
        self._met = Tally(requirement, lists_failures=False)
        self._witness = PropertyMonitor(replay, _never_met(requirement), self._met, witness=True)
        self.attentive = self._own.attentive

    def instant(self, time: int, changes: Changes) -> None:
        self._own.instant(time, changes)
        self._witness.instant(time, changes)

    def elapse(self, time: int) -> int:
        return self._own.elapse(time)

    def finish(self, last: int, complete: bool) -> None:
        self._own.finish(last, complete)

    def excuse(self, time: int) -> None:
        self._witness.finish(time - 1, False)
        self._own.stop(time - 1, met=self._met.failed_bindings)


def _never_met(requirement: Property) -> Property:
    """Fails for the bindings of which something was demanded and met."""
    always, antecedent, demanded = dissect(requirement.formula)
    never = e.Not(e.And((antecedent, demanded)) if antecedent else demanded)
    return replace(requirement, formula=e.Temporal("always", (never,), always.interval) if always else never)
