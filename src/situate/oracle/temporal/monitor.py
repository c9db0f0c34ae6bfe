"""Judges one property, in continuous time.

An instant only adds to the history of the formula's atoms. Whenever that history has doubled, the demands whose windows
have closed are evaluated and booked, and the history behind them is dropped. So each record is evaluated a bounded
number of times by each operator, whatever the windows and the nesting, and memory follows the windows.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from situate.model.scenario import Property
from situate.model.wording import describe_time
from situate.oracle.changes import Binding, Changes
from situate.oracle.observer import Listeners, Monitor, Observer
from situate.oracle.replay import NEVER, Replay
from situate.oracle.tally import Reason, Tally
from situate.oracle.temporal.alarm import Alarm
from situate.oracle.temporal.clues import Breach, reason
from situate.oracle.temporal.demands import Demands
from situate.oracle.temporal.history import History
from situate.oracle.temporal.ledger import BindingAccount
from situate.oracle.temporal.plan import plan_of
from situate.oracle.temporal.settlement import Answers, Settlement
from situate.oracle.temporal.signals import tick_of, time_of
from situate.oracle.temporal.triggers import TriggerReporter

if TYPE_CHECKING:
    from situate.oracle.samples.columns import Samples
SMALLEST_BATCH = 256
"""In segments of signals. Settling has a fixed cost, which so many share."""


def batch_size(kept: int) -> int:
    """By how much the history may grow before it is settled again. What was kept is then evaluated once more."""
    return max(SMALLEST_BATCH, kept)


class PropertyMonitor(Monitor):
    def __init__(
        self,
        replay: Replay,
        requirement: Property,
        tally: Tally,
        observers: Sequence[Observer] = (),
        *,
        witness: bool = False,
        is_urgent: bool = False,
    ) -> None:
        """With `witness`, the property is the negation of a witness, and fails when that is seen.

        With `is_urgent`, a failure is told in the first `elapse` in which it is certain, whatever that costs.
        """
        self._is_urgent = is_urgent
        self._replay, self._tally = replay, tally
        self._plan = plan = plan_of(replay.specification, requirement, is_witness=witness)
        listeners = Listeners(requirement.name, observers)
        self._history = History(replay, plan, takes_readings=tally.lists_failures)
        self._demands = Demands(replay, plan, self._history, tally, listeners)
        self._in_scope = replay.bindings(plan.scope)
        self._triggers = TriggerReporter(self._demands, listeners)
        self._settlement: Settlement | None = None  # this and the alarm come with the first instant, after the header
        self._alarm: Alarm | None = None
        self._settle_at = batch_size(0)
        self._haste = 64 if witness else 1  # most witnesses are seen soon, so their first batches are smaller
        self._has_given_up = False
        self.attentive = plan.listens or plan.counts_records

    def instant(self, time: int, changes: Changes) -> None:
        if self._has_given_up:
            return
        history, tick = self._history, tick_of(time)
        if self._settlement is None:
            self._start_settlement()
        elif history.size >= self._settle_at and self._plan.can_settle:
            self._settle(self._settlement, tick - 1)
        if self._keeps_bindings(changes):
            history.record_values(tick, changes)
            entered = []
        else:
            history.begin(tick, changes)
            entered = self._demands.update(time, changes)
            history.record(changes)
        if self._alarm:
            if history.turned or self._plan.counts_records:
                entered += self._demands.concerned_by_turns()
            self._alarm.instant(time, entered)

    def skim(self, samples: Samples) -> Collection[int]:
        if self._has_given_up:
            return ()
        plan, history = self._plan, self._history
        if self._settlement is None or (plan.scope.conditions and self._tally.lacks_data):
            return samples.instants
        turns = samples.turns(plan.scope)
        if turns and self._demands.tells_of_entries:  # observers hear of those in step with the instants
            return samples.instants
        ticks = 2 * samples.times
        if history.size >= self._settle_at and plan.can_settle:
            self._settle(self._settlement, int(ticks[0]) - 1)
        for binding in turns:
            history.follow(dict(zip(plan.names, binding, strict=True)))
        history.record_samples(samples)
        self._demands.take_turns({binding: ticks[instants].tolist() for binding, instants in turns.items()})
        if self._alarm:
            self._alarm.row(int(samples.times[-1]), len(ticks), self._demands.at_risk())
        return ()

    def _keeps_bindings(self, changes: Changes) -> bool:
        """Whether the instant surely leaves the bindings as they are, and brings nothing but new values."""
        plan = self._plan
        if plan.counts_records or not self._history.is_quiet(changes):
            return False
        if not plan.scope.conditions:
            return True
        if self._tally.lacks_data:
            return False
        if plan.scope_attributes.isdisjoint(changes.attributes):
            return True
        self._in_scope.update(changes)
        return not (self._in_scope.gained or self._in_scope.lost)

    def elapse(self, time: int) -> int:
        return self._alarm.elapse(time) if self._alarm else NEVER

    def finish(self, last: int, complete: bool) -> None:
        if self._settlement and not self._has_given_up:
            for account, answers in self._settlement.close(tick_of(last), complete):
                is_closed = self._demands.is_closed(account, tick_of(last), complete)
                self._count(account, answers, is_closed)

    def stop(self, last: int, met: Collection[Binding]) -> None:
        """In place of `finish`: what is pending is excused. `met` are the bindings that have had a demand met."""
        if self._settlement is None:
            return
        tally, tick = self._tally, tick_of(last)
        for account, answers in self._settlement.close(tick, complete=False):
            left_open = tally.open
            self._count(account, answers, self._demands.is_closed(account, tick, complete=False))
            if tally.open > left_open and self._is_pending(answers.worst.breach, tick):
                tally.open = left_open
                tally.passed += account.binding in met
                tally.excused += answers.worst.breach is not None

    def _is_pending(self, undecided: Breach | None, last: int) -> bool:
        """Whether the first undecided demand waits for the future, and not for something that the trace lacks."""
        plan = self._plan
        if undecided is None:
            return True
        if undecided.tick < self._history.first + plan.lookback:
            return False
        return bool(plan.endless) or plan.counts_records or undecided.tick + plan.reach >= last

    def _start_settlement(self) -> None:
        replay, plan, history = self._replay, self._plan, self._history
        self._settlement = Settlement(
            replay, plan, history, self._demands, self._triggers, wants_clues=self._tally.lists_failures
        )
        if self._tally.is_watched:
            self._alarm = Alarm(
                replay, plan.reach, self._settlement.look, self._record_failure, is_urgent=self._is_urgent
            )
            history.turned = []

    def _settle(self, settlement: Settlement, last: int) -> None:
        failed = settlement.settle(last)
        self._settle_at = self._history.size + batch_size(settlement.weight() // self._haste)
        self._haste = max(1, self._haste // 4)
        if self._plan.is_witness or not self._alarm:
            # A witness is let go once it has been seen, and so are all those of a requirement that has failed.
            for account, breach in failed:
                if not account.has_failed:
                    self._record_failure(account, breach)
        if self._plan.is_witness and not failed and settlement.is_mostly_past():
            self._give_up()

    def _give_up(self) -> None:
        """A witness may have to remember every pair that ever was, where its property need not. It stays unseen."""
        self._has_given_up = True
        name = self._tally.requirement.name
        text = f"an obligation of {name} looks back on too many combinations of objects, and counts as not covered"
        self._replay.warn(("given up", name), text, "an interval on the operator of the past avoids that")

    def _record_failure(self, account: BindingAccount, breach: Breach) -> None:
        """A binding fails once. A second call says that it had begun to fail earlier than was clear at first."""

        def worded() -> Reason:
            return reason(self._replay.specification, self._plan, breach)

        if account.has_failed:
            self._tally.backdate(time_of(breach.tick), account.binding, worded)
        else:
            self._tally.fail(time_of(breach.tick), self._plan.names, account.binding, worded)
        account.has_failed = True

    def _count(self, account: BindingAccount, answers: Answers, is_closed: bool) -> None:
        """With `is_closed`, the trace has shown all the time in which the binding's demands count."""
        tally = self._tally
        best, worst, late = answers.best, answers.worst, answers.late
        breach = best.breach or late.breach
        if breach:
            self._record_failure(account, breach)
            tally.margin = min(tally.margin, best.margin, late.margin)
            return
        tally.margin = min(tally.margin, worst.margin if worst.margin > 0 else best.margin)
        is_triggered = answers.had_antecedent if self._plan.excuse else answers.was_asked or not is_closed
        # A trigger that the trace cannot show leaves a property untriggered, as it does a scenario.
        is_undecided = worst.breach is not None and (is_triggered or not tally.names_unrecorded)
        if is_undecided or (is_triggered and not is_closed):
            tally.open += 1
        elif is_triggered:
            tally.passed += 1
        if tally.lists_failures and worst.breach and worst.breach.tick < self._history.first + self._plan.lookback:
            self._warn_of_short_past(worst.breach)

    def _warn_of_short_past(self, breach: Breach) -> None:
        name, lookback = self._tally.requirement.name, describe_time(time_of(self._plan.lookback))
        text = f"{name} is open at {describe_time(time_of(breach.tick))}, where it looks back past the trace's start"
        hint = f"to demand nothing so early, put `once [{lookback}, {lookback}] true` into its antecedent"
        self._replay.warn(("short past", name), text, hint)
