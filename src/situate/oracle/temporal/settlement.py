"""Answers a property's questions for each binding, from what has been booked and the history that is still kept.

Settling books the demands whose windows have closed, and drops the history behind them. It changes no answer.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from situate.oracle.replay import NEVER, Replay
from situate.oracle.temporal.blame import blame
from situate.oracle.temporal.clues import Breach
from situate.oracle.temporal.demands import Demands
from situate.oracle.temporal.evaluation import Evaluation, Outlook
from situate.oracle.temporal.finality import final_until, needed_from
from situate.oracle.temporal.history import TRACK_WEIGHT, History, Objects
from situate.oracle.temporal.ledger import BindingAccount, Ledger, Question, Result
from situate.oracle.temporal.operators import Until
from situate.oracle.temporal.plan import PropertyPlan
from situate.oracle.temporal.signals import BARELY, tick_of
from situate.oracle.temporal.summaries import Summaries, Summary
from situate.oracle.temporal.triggers import TriggerReporter

_MANY_SUMMARIES = 10_000


class Answers(NamedTuple):
    """For one binding, when the trace has ended."""

    best: Result  # of its demands up to the header's `until`, if all that is unknown turns out well
    worst: Result  # and if it turns out badly
    late: Result  # of its demands after `until`, at best
    was_asked: bool  # it had a demand up to `until`
    had_antecedent: bool  # the antecedent held for certain at one of those


class Settlement:
    """Make it once the header is known."""

    def __init__(
        self,
        replay: Replay,
        plan: PropertyPlan,
        history: History,
        demands: Demands,
        triggers: TriggerReporter,
        *,
        wants_clues: bool,
    ) -> None:
        self._plan, self._history, self._demands, self._triggers = plan, history, demands, triggers
        self._wants_clues = wants_clues
        self._is_simulated = replay.header.simulator is not None
        self._ledger = Ledger(plan.endless)
        self._optimistic = Summaries(history, plan.remembering, optimistic=True)
        self._pessimistic = Summaries(history, plan.remembering, optimistic=False)

        until = tick_of(replay.until)
        self._at_best = Question(plan.body, optimistic=True, last=until, wants_clues=wants_clues)
        # None where it need not be asked. Of a witness, it only matters whether it was seen.
        self._at_worst: Question | None = None
        self._excused: Question | None = None
        self._late: Question | None = None
        if not plan.is_witness:
            self._at_worst = Question(plan.body, optimistic=False, last=until)
            if plan.excuse:
                self._excused = Question(plan.excuse, optimistic=True, last=until)
            if replay.until != NEVER:
                self._late = Question(plan.body, optimistic=True, first=until + 1, wants_clues=wants_clues)
        self._questions = [one for one in (self._at_best, self._at_worst, self._excused, self._late) if one]

    def weight(self) -> int:
        """What the next settling will have to go through again, in segments of signals."""
        spans = sum(max(1, len(account.spans)) for account in self._demands.open.rows.values())
        return self._history.size + self._optimistic.size() + TRACK_WEIGHT * spans

    def is_mostly_past(self) -> bool:
        """Whether the summaries of objects that have left far outweigh all else."""
        return self._optimistic.size() > _MANY_SUMMARIES and self._optimistic.size() > 0.8 * self.weight()

    def settle(self, last: int) -> list[tuple[BindingAccount, Breach]]:
        """The trace is known up to the tick `last`. Returns the open accounts whose booked demands have failed."""
        settled = final_until(self._plan.body, last, self._history.instants)
        if settled < self._history.first:
            return []
        cuts = [final_until(operator, last, self._history.instants) + 1 for operator in self._plan.endless]
        outlooks = [Outlook(last, assumed=corner) for corner in self._ledger.corners(cuts)]
        best = worst = [self._evaluation(self._optimistic, outlook) for outlook in outlooks]
        if self._has_doubts(at_end=False):
            worst = [self._evaluation(self._pessimistic, outlook) for outlook in outlooks]
        # In the last corner all turns out well, so what is false there is false for certain.
        if self._excused:
            self._triggers.tell(self._excused, best[-1], settled)
        failed = []
        for account in self._demands.open.rows.values():
            objects = self._demands.objects(account)
            for question in self._questions:
                self._ledger.book(account, objects, question, best if question.optimistic else worst, settled)
            account.was_asked |= any(account.demands(self._at_best, settled))
            margin, breach = account.results[self._at_best][-1]
            self._history.snapshot.enough = max(BARELY, min(margin, self._history.snapshot.enough))
            if breach:
                failed.append((account, breach))
        self._ledger.move_to(cuts)
        self._demands.drop(settled)
        self._forget(best[-1], worst[-1], settled)
        return failed

    def look(self, account: BindingAccount, last: int) -> tuple[Breach | None, int]:
        """If the trace stayed as it is up to the tick: the first demand that has failed, and what finding that cost."""
        evaluation = self._evaluation(self._optimistic, Outlook(last))
        breach = self._result(account, self._at_best, evaluation, last).breach
        breach = breach or self._result(account, self._late, evaluation, last).breach
        return breach, evaluation.work

    def close(self, last: int, complete: bool) -> Iterator[tuple[BindingAccount, Answers]]:
        outlook = Outlook(last, is_complete=complete, is_cut_short=not complete)
        best = self._evaluation(self._optimistic, outlook)
        worst = self._evaluation(self._pessimistic, outlook) if self._has_doubts(at_end=True) else best
        # A demand that came after `until` was not waited for, so the trace's end does not fail it.
        late = self._evaluation(self._optimistic, Outlook(last)) if complete and self._plan.endless else best
        if self._excused:
            self._triggers.tell(self._excused, best, last)
        for account in self._demands.accounts.values():
            answers = Answers(
                best=self._result(account, self._at_best, best, last),
                worst=self._result(account, self._at_worst, worst, last),
                late=self._result(account, self._late, late, last),
                was_asked=account.was_asked or any(account.demands(self._at_best, last)),
                had_antecedent=self._result(account, self._excused, best, last).breach is not None,
            )
            yield account, answers

    def _result(self, account: BindingAccount, question: Question | None, evaluation: Evaluation, last: int) -> Result:
        if question is None:
            return Result()
        return self._ledger.result(account, self._demands.objects(account), question, evaluation, last)

    def _evaluation(self, summaries: Summaries, outlook: Outlook) -> Evaluation:
        return Evaluation(self._history, summaries, outlook, is_simulated=self._is_simulated)

    def _has_doubts(self, *, at_end: bool) -> bool:
        """Whether the least that a margin can be may differ from the most."""
        plan = self._plan
        looks_past_the_end = at_end and (plan.reach or plan.endless or plan.counts_records)
        return bool(self._history.has_doubts or plan.lookback or looks_past_the_end)

    def _forget(self, best: Evaluation, worst: Evaluation, settled: int) -> None:
        def at_best(operator: Until, objects: Objects, tick: int) -> Summary:
            margin = best.signal(operator, objects).at(tick)
            return Summary(margin, blame(best, operator, objects, tick) if margin < 0 and self._wants_clues else ())

        def at_worst(operator: Until, objects: Objects, tick: int) -> Summary:
            return Summary(worst.signal(operator, objects).at(tick))

        needed = needed_from(self._plan.body, settled + 1, self._history.instants)
        ticks = {operator: needed[operator] for operator in self._plan.remembering}
        # `worst` may be the very same as `best`, and would then read summaries that have moved on.
        self._pessimistic.advance(ticks, at_worst)
        self._optimistic.advance(ticks, at_best)
        followed = [self._demands.objects(account) for account in self._demands.open.rows.values()]
        self._history.forget(min(needed.values()), followed)
