"""Judges one property, in continuous time.

An instant only adds to the history of the formula's atoms. Whenever that history has doubled, the demands whose windows
have closed are evaluated and booked, and the history behind them is dropped. So each record is evaluated a bounded
number of times by each operator, whatever the windows and the nesting, and memory follows the windows.
"""

from __future__ import annotations

from collections.abc import Sequence

from situate.model.scenario import Property
from situate.model.wording import describe_time
from situate.oracle.changes import Changes
from situate.oracle.observer import Listeners, Monitor, Observer
from situate.oracle.replay import NEVER, Replay
from situate.oracle.tally import Tally
from situate.oracle.temporal.alarm import Alarm
from situate.oracle.temporal.blame import blame
from situate.oracle.temporal.clues import Breach, reason
from situate.oracle.temporal.demands import Demands
from situate.oracle.temporal.evaluation import Evaluation, Outlook
from situate.oracle.temporal.history import TRACK_WEIGHT, History, Objects
from situate.oracle.temporal.horizons import final_until, needed_from
from situate.oracle.temporal.ledger import Account, Ledger, Question, Result
from situate.oracle.temporal.operators import Until
from situate.oracle.temporal.plan import plan_of
from situate.oracle.temporal.signals import BARELY, FAR, tick_of, time_of
from situate.oracle.temporal.summaries import Summaries, Summary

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
    ) -> None:
        """With `witness`, the property is the negation of a witness, and fails when that is seen."""
        self._replay, self._tally = replay, tally
        self._plan = plan = plan_of(replay.specification, requirement, is_witness=witness)
        self._listeners = Listeners(requirement.name, observers)
        self._history = History(replay, plan, takes_readings=tally.listing)
        self._demands = Demands(replay, plan, self._history, tally, self._listeners)
        self._ledger = Ledger(plan.endless)
        self._optimistic = Summaries(self._history, plan.remembering, optimistic=True)
        self._pessimistic = Summaries(self._history, plan.remembering, optimistic=False)
        self._settle_at = batch_size(0)
        self._alarm: Alarm | None = None
        if tally.is_watched:
            self._alarm = Alarm(replay, plan.reach, self._look, self._convict)
            self._history.turned = []
        self.attentive = plan.listens or plan.counts_records
        self._pose_questions()

    def _pose_questions(self) -> None:
        """They depend on the header's `until`."""
        plan, listing = self._plan, self._tally.listing
        until = tick_of(self._replay.until)
        self._at_best = Question(plan.body, optimistic=True, last=until, wants_clues=listing)
        self._at_worst = Question(plan.body, optimistic=False, last=until)
        self._late = Question(plan.body, optimistic=True, first=until + 1, wants_clues=listing)
        self._excused = plan.excuse and Question(plan.excuse, optimistic=True, last=until)
        self._questions = [self._at_best]
        if not plan.is_witness:
            self._questions.append(self._at_worst)
            if self._excused:
                self._questions.append(self._excused)
            if self._replay.until != NEVER:
                self._questions.append(self._late)

    # The trace

    def instant(self, time: int, changes: Changes) -> None:
        history, tick = self._history, tick_of(time)
        if changes.first:
            self._pose_questions()
        elif history.size >= self._settle_at and self._plan.can_settle:
            self._settle(tick - 1)
        history.begin(tick, changes)
        entered = self._demands.update(time, changes)
        history.record(changes)
        if self._alarm:
            self._alarm.instant(time, [*entered, *self._demands.concerned_by_turns()])

    def elapse(self, time: int) -> int:
        return self._alarm.elapse(time) if self._alarm else NEVER

    def finish(self, last: int, complete: bool) -> None:
        if self._history.first == FAR:
            return
        last = tick_of(last)
        outlook = Outlook(last, is_complete=complete, is_cut_short=not complete)
        best = self._evaluation(self._optimistic, outlook)
        worst = self._evaluation(self._pessimistic, outlook) if self._has_doubts(at_end=True) else best
        # A demand that came after `until` was not waited for, so the trace's end does not fail it.
        late = self._evaluation(self._optimistic, Outlook(last)) if complete and self._plan.endless else best
        self._tell_triggers(best, last)
        for account in self._demands.accounts.values():
            objects = self._demands.objects(account)
            results = {}
            for question in self._questions:
                evaluation = late if question is self._late else best if question.optimistic else worst
                results[question] = self._ledger.result(account, objects, question, evaluation, last)
            self._count(account, results, last, complete)

    def _evaluation(self, summaries: Summaries, outlook: Outlook) -> Evaluation:
        return Evaluation(self._history, summaries, outlook, is_simulated=self._replay.is_simulated)

    def _has_doubts(self, *, at_end: bool) -> bool:
        """Whether the least that a margin can be may differ from the most."""
        plan = self._plan
        looks_past_the_end = at_end and (plan.reach or plan.endless or plan.counts_records)
        return bool(self._history.has_doubts or plan.lookback or looks_past_the_end)

    # Settling old demands

    def _settle(self, last: int) -> None:
        plan, history = self._plan, self._history
        settled = final_until(plan.body, last, history.instants)
        if settled >= history.first:
            best, worst = self._book(last, settled)
            self._forget(best, worst, settled)
        kept = history.size + self._optimistic.size() + TRACK_WEIGHT * len(self._demands.open.rows)
        self._settle_at = history.size + batch_size(kept)

    def _book(self, last: int, settled: int) -> tuple[Evaluation, Evaluation]:
        """Books the demands up to `settled`. Returns an optimistic and a pessimistic evaluation that it has used."""
        cuts = [final_until(operator, last, self._history.instants) + 1 for operator in self._plan.endless]
        outlooks = [Outlook(last, assumed=corner) for corner in self._ledger.corners(cuts)]
        best = worst = [self._evaluation(self._optimistic, outlook) for outlook in outlooks]
        if self._has_doubts(at_end=False):
            worst = [self._evaluation(self._pessimistic, outlook) for outlook in outlooks]
        # In the last corner all turns out well, so what is false there is false for certain.
        self._tell_triggers(best[-1], settled)
        for account in self._demands.open.rows.values():
            objects = self._demands.objects(account)
            for question in self._questions:
                self._ledger.book(account, objects, question, best if question.optimistic else worst, settled)
            account.was_asked |= any(account.demands(self._at_best, settled))
            margin, breach = account.results[self._at_best][-1]
            self._history.moment.enough = max(BARELY, min(margin, self._history.moment.enough))
            if breach and self._plan.is_witness:
                self._convict(account, breach)
        self._ledger.move_to(cuts)
        self._demands.drop(settled)
        return best[-1], worst[-1]

    def _forget(self, best: Evaluation, worst: Evaluation, settled: int) -> None:
        def at_best(operator: Until, objects: Objects, tick: int) -> Summary:
            margin = best.signal(operator, objects).at(tick)
            return Summary(margin, blame(best, operator, objects, tick) if margin < 0 and self._tally.listing else ())

        def at_worst(operator: Until, objects: Objects, tick: int) -> Summary:
            return Summary(worst.signal(operator, objects).at(tick))

        needed = needed_from(self._plan.body, settled + 1, self._history.instants)
        ticks = {operator: needed[operator] for operator in self._plan.remembering}
        # `worst` may be the very same as `best`, and would then read summaries that have moved on.
        self._pessimistic.advance(ticks, at_worst)
        self._optimistic.advance(ticks, at_best)
        followed = [self._demands.objects(account) for account in self._demands.open.rows.values()]
        self._history.forget(min(needed.values()), followed)

    def _tell_triggers(self, evaluation: Evaluation, last: int) -> None:
        """Tells the observers each time at which the antecedent became true, among the unsettled ticks up to `last`."""
        if not (self._excused and self._listeners.observers):
            return
        times = []
        for account in self._demands.open.rows.values():
            for start, stop in account.demands(self._excused, last):
                excuse = evaluation.signal(self._excused.operator, self._demands.objects(account))
                held = account.triggered_until == start - 1
                for tick, value in excuse.segments(start, stop):
                    if value < 0 and not held:
                        times.append(time_of(tick))
                    held = value < 0
                if held:
                    account.triggered_until = stop
        for time in sorted(times):
            self._listeners.tell(0, time, time)

    # Verdicts

    def _look(self, account: Account, last: int) -> tuple[Breach | None, int]:
        evaluation = self._evaluation(self._optimistic, Outlook(last))
        objects = self._demands.objects(account)
        breach = self._ledger.result(account, objects, self._at_best, evaluation, last).breach
        if not breach and self._late in self._questions:
            breach = self._ledger.result(account, objects, self._late, evaluation, last).breach
        return breach, evaluation.work

    def _convict(self, account: Account, breach: Breach) -> None:
        """A binding fails once. A second call says that it had begun to fail earlier than was clear at first."""

        def worded() -> str:
            return reason(self._replay.specification, self._plan, breach)

        if account.has_failed:
            self._tally.backdate(time_of(breach.tick), account.binding, worded)
        else:
            self._tally.fail(time_of(breach.tick), self._plan.names, account.binding, worded)
        account.has_failed = True

    def _count(self, account: Account, results: dict[Question, Result], last: int, complete: bool) -> None:
        tally = self._tally
        best, worst, late = (results.get(one, Result()) for one in (self._at_best, self._at_worst, self._late))
        breach = best.breach or late.breach
        if breach:
            self._convict(account, breach)
            tally.margin = min(tally.margin, best.margin, late.margin)
            return
        tally.margin = min(tally.margin, worst.margin if worst.margin > 0 else best.margin)
        is_closed = self._demands.is_closed(account, last, complete)
        if self._excused:
            is_triggered = results.get(self._excused, Result()).breach is not None
        else:
            is_triggered = account.was_asked or any(account.demands(self._at_best, last)) or not is_closed
        # A trigger that the trace cannot show leaves a property untriggered, as it does a scenario.
        is_undecided = worst.breach is not None and (is_triggered or not tally.deaf)
        if is_undecided or (is_triggered and not is_closed):
            tally.open += 1
        elif is_triggered:
            tally.passed += 1
        if worst.breach and worst.breach.tick < self._history.first + self._plan.lookback:
            self._warn_of_short_past(worst.breach)

    def _warn_of_short_past(self, breach: Breach) -> None:
        name, lookback = self._tally.requirement.name, describe_time(time_of(self._plan.lookback))
        text = f"{name} is open at {describe_time(time_of(breach.tick))}, where it looks back past the trace's start"
        hint = f"to demand nothing so early, put `once [{lookback}, {lookback}] true` into its antecedent"
        self._replay.warn(("short past", name), text, hint)
