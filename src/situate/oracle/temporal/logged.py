"""A property's monitor that also tells when it demanded what.

It puts off settling, which changes no answer, so at the end it has the signals of the whole trace. If those outgrow the
log's room, it tells of the demands so far, and goes on as any other monitor does.

For each binding, the time in which the
antecedent holds is cut into stretches of one outcome. A stretch stays open until its last demand is decided: for
`A implies eventually B`, that is when B comes, or when the time for it has run out.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from situate.model.scenario import Property
from situate.oracle.changes import Binding
from situate.oracle.demand_log import Closest, Demand, DemandLog, Outcome
from situate.oracle.observer import Observer
from situate.oracle.replay import Replay
from situate.oracle.tally import Tally
from situate.oracle.temporal.evaluation import Evaluation, Outlook
from situate.oracle.temporal.history import Objects
from situate.oracle.temporal.ledger import Span
from situate.oracle.temporal.monitor import PropertyMonitor
from situate.oracle.temporal.operators import Connective, Operator, Quantifier, Until
from situate.oracle.temporal.settlement import Settlement
from situate.oracle.temporal.signals import NO, Signal, constant, tick_of, time_of
from situate.oracle.temporal.summaries import Summaries

_Outcomes = tuple[Outcome, Outcome | None]
"""That of a demand that is met, and that of one that is undecided."""

_COURSE = 150
"""Points of a margin's course, which is only drawn."""


class LoggedProperty(PropertyMonitor):
    def __init__(
        self, replay: Replay, requirement: Property, tally: Tally, observers: Sequence[Observer], log: DemandLog
    ) -> None:
        super().__init__(replay, requirement, tally, observers)
        self._log = log
        self._has_told = False

    def _settle(self, settlement: Settlement, last: int) -> None:
        if not self._has_told:
            if self._history.size < self._log.room:
                return
            self._tell(last, False, None)
            self._log.cut_at(time_of(last))
        super()._settle(settlement, last)

    def finish(self, last: int, complete: bool) -> None:
        self._tell(tick_of(last), complete, "open")
        super().finish(last, complete)

    def stop(self, last: int, met: Collection[Binding]) -> None:
        self._tell(tick_of(last), False, "excused")
        super().stop(last, met)

    def _tell(self, last: int, complete: bool, undecided: Outcome | None) -> None:
        if self._has_told or self._settlement is None:  # without a settlement, the trace has had no instant
            return
        self._has_told = True
        outlook = Outlook(last, is_complete=complete, is_cut_short=not complete)
        best, worst = self._evaluation(outlook, optimistic=True), self._evaluation(outlook, optimistic=False)
        # A demand that came after the test's end was not waited for, so the trace's end does not fail it.
        late = self._evaluation(Outlook(last), optimistic=True) if complete and self._plan.endless else best
        until = tick_of(self._replay.until)
        for account in self._demands.accounts.values():
            objects = self._demands.objects(account)
            for span in account.spans:
                counted = span._replace(last=min(span.last, until, last))
                after = span._replace(first=max(span.first, until + 1), last=min(span.last, last))
                self._tell_span(objects, counted, best, worst, ("met", undecided))
                self._tell_span(objects, after, late, worst, ("late", "late"))

    def _evaluation(self, outlook: Outlook, *, optimistic: bool) -> Evaluation:
        summaries = Summaries(self._history, self._plan.remembering, optimistic=optimistic)
        return Evaluation(self._history, summaries, outlook, is_simulated=self._replay.header.simulator is not None)

    def _tell_span(
        self, objects: Objects, span: Span, best: Evaluation, worst: Evaluation, outcomes: _Outcomes
    ) -> None:
        if span.first > span.last:
            return
        plan, (met, undecided) = self._plan, outcomes
        at_best, at_worst = best.signal(plan.body, objects), worst.signal(plan.body, objects)
        excuse = best.signal(plan.excuse, objects) if plan.excuse else constant(NO)

        def outcome_at(tick: int) -> Outcome | None:
            if at_best.at(tick) < 0 and span.is_certain:
                return "failed"
            if at_worst.at(tick) < 0:
                return undecided
            return met if excuse.at(tick) < 0 and span.is_certain else None

        turns = {tick for signal in (at_best, at_worst, excuse) for tick in _turns(signal, span)}
        stretches = [(next(ticks), outcome) for outcome, ticks in groupby(sorted(turns), outcome_at)]
        ends = [first - 1 for first, _ in stretches[1:]] + [span.last]
        ids = {name: entity.id for name, entity in objects.items()}
        for (first, outcome), final in zip(stretches, ends, strict=True):
            if outcome:
                decided = _decided(best if outcome == "failed" else worst, self._demanded, objects, final)
                self._log.add(Demand(time_of(first), time_of(decided + 1), outcome, ids))
        if span.is_certain and (met == "met" or at_best.lowest([(span.first, span.last)]) < 0):
            self._note_margin(at_best, span, ids)

    @property
    def _demanded(self) -> Operator:
        body = self._plan.body
        return body.operands[1] if self._plan.excuse and isinstance(body, Connective) else body

    def _note_margin(self, margins: Signal, span: Span, ids: dict[str, str]) -> None:
        lowest, closest = margins.lowest([(span.first, span.last)]), self._log.closest
        if math.isfinite(lowest) and (closest is None or lowest < closest.margin):
            segments = list(margins.segments(span.first, span.last))
            tick = next(tick for tick, margin in segments if margin == lowest)
            course = [*_thinned(segments), (time_of(span.last + 1), None)]
            self._log.closest = Closest(round(lowest, 12), time_of(tick), ids, course)


def _thinned(segments: list[tuple[int, float]]) -> Iterator[tuple[int, float | None]]:
    """Each row of segments gives its lowest margin, so that the course never looks safer than it was."""
    size = math.ceil(len(segments) / _COURSE)
    for first in range(0, len(segments), size):
        lowest = min(margin for _, margin in segments[first : first + size])
        yield time_of(segments[first][0]), float(f"{lowest:.3g}") if math.isfinite(lowest) else None


def _turns(signal: Signal, span: Span) -> Iterator[int]:
    """The span's first tick, and those at which the signal turns true or false."""
    for _, segments in groupby(signal.segments(span.first, span.last), lambda segment: segment[1] < 0):
        yield next(segments)[0]


def _decided(evaluation: Evaluation, operator: Operator, objects: Objects, tick: int) -> int:
    """The tick up to which the trace has to be seen, in order to know the operator's value at this one."""
    holds, last = evaluation.signal(operator, objects).at(tick) > 0, evaluation.outlook.last
    if isinstance(operator, Connective):
        parts = [(operand, objects) for operand in operator.operands]
    elif isinstance(operator, Quantifier):
        parts = [(operator.body, choice) for choice in evaluation.extensions(operator, objects)]
    elif isinstance(operator, Until) and not operator.past:
        return min(last, _decided_until(evaluation, operator, objects, tick, holds))
    else:
        return tick
    if holds == operator.every:  # it takes all its parts to know that
        return max((_decided(evaluation, *part, tick) for part in parts), default=tick)
    deciding = [part for part in parts if (evaluation.signal(*part).at(tick) > 0) == holds]
    return min((_decided(evaluation, *part, tick) for part in deciding), default=tick)


def _decided_until(evaluation: Evaluation, operator: Until, objects: Objects, tick: int, holds: bool) -> int:
    soonest, latest = operator.window or (0, evaluation.outlook.last - tick)

    def first_with(operand: Operator, truth: bool, start: int) -> int | None:
        segments = evaluation.signal(operand, objects).segments(start, max(start, tick + latest))
        return next((at for at, margin in segments if (margin > 0) == truth), None)

    # One instant can make `eventually` true, and `always` false. Otherwise the window has to close, or `left` to end.
    if holds != operator.every:
        witness = first_with(operator.right, holds, tick + soonest)
        return tick + latest if witness is None else _decided(evaluation, operator.right, objects, witness)
    ended = first_with(operator.left, holds, tick) if operator.left else None
    return tick + latest if ended is None else ended
