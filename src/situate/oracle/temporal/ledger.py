"""Books what the demands on each binding came to, so that the history behind them can be dropped.

A demand is settled once its timed windows have closed. What it may still wait for is an operator of the future with no
interval, such as the `eventually` in `always (A implies eventually B)`. All old demands see the rest of time through
one number, the value of that operator at the tick where the known history ends. With k such operators, the result is
thus a function of k numbers. It is made of `min` and `max` alone, and such a function is fixed by its values at the
2^k corners where each number is YES or NO (Goodstein, 1967). An account keeps just these, however long the trace.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import starmap
from typing import NamedTuple

from situate.oracle.changes import Binding
from situate.oracle.temporal.blame import blame
from situate.oracle.temporal.clues import Breach, Clue
from situate.oracle.temporal.evaluation import Evaluation
from situate.oracle.temporal.history import Objects
from situate.oracle.temporal.operators import Operator, Until
from situate.oracle.temporal.signals import FAR, NO, YES


class Span(NamedTuple):
    """Each of these ticks makes a demand, unless the span is in doubt: then it may."""

    first: int
    last: int
    is_certain: bool = True


class Result(NamedTuple):
    """Of some demands together."""

    margin: float = YES
    breach: Breach | None = None  # the first


@dataclass(frozen=True, eq=False)
class Question:
    """How low does the operator get where demands are made between these ticks?"""

    operator: Operator
    optimistic: bool
    first: int = -FAR
    last: int = FAR
    wants_clues: bool = False


@dataclass(eq=False, slots=True)
class BindingAccount:
    binding: Binding
    window: Span | None = None  # in which it makes demands; it is set when the `for` fragment first holds
    spans: list[Span] = field(default_factory=list)  # of the demands that are not settled
    results: dict[Question, list[Result]] = field(default_factory=dict)  # of the others: one, or one for each corner
    was_asked: bool = False  # it has had a demand
    has_failed: bool = False
    triggered_until: int | None = None  # the last settled tick at which the antecedent held

    @property
    def is_open(self) -> bool:
        return bool(self.spans) or any(len(results) > 1 for results in self.results.values())

    def demands(self, question: Question, last: int) -> Iterator[tuple[int, int]]:
        """The unsettled ticks that the question is about, up to `last`."""
        first, last, takes_doubtful = question.first, min(question.last, last), not question.optimistic
        for start, stop, is_certain in self.spans:
            if start < first or stop > last:
                start, stop = max(start, first), min(stop, last)
            if start <= stop and (is_certain or takes_doubtful):
                yield start, stop

    def shed(self, enough: float) -> None:
        """Drops the results that can tell nothing, as the property's margin is at most `enough`. It is not open."""
        telling = {}
        for question, (result,) in self.results.items():
            if result.margin <= enough and result != Result():
                telling[question] = [result]
        self.results = telling

    def drop_spans(self, settled: int) -> None:
        left = [span for span in self.spans if span.last > settled]
        self.spans = [span if span.first > settled else span._replace(first=settled + 1) for span in left]


class Ledger:
    def __init__(self, endless: Sequence[Until]) -> None:
        self._endless = endless
        self._cuts: list[int] = []  # for each of them, the tick at which the accounts' corners assume its value

    def corners(self, cuts: Sequence[int]) -> list[dict[Until, tuple[int, float]]]:
        """Each way for the operators to turn out at these ticks. Bit i of a corner's number: the i-th is true."""
        corners = []
        for number in range(1 << len(self._endless)):
            values = [YES if number >> place & 1 else NO for place in range(len(self._endless))]
            corners.append(dict(zip(self._endless, zip(cuts, values, strict=True), strict=True)))
        return corners

    def move_to(self, cuts: list[int]) -> None:
        """All open accounts have been booked for the corners at these ticks."""
        self._cuts = cuts

    def book(
        self, account: BindingAccount, objects: Objects, question: Question, corners: Sequence[Evaluation], last: int
    ) -> None:
        """Takes in the demands up to `last`."""
        results = [self.result(account, objects, question, evaluation, last) for evaluation in corners]
        if all(result == results[0] for result in results):
            results = results[:1]
        account.results[question] = results

    def result(
        self, account: BindingAccount, objects: Objects, question: Question, evaluation: Evaluation, last: int
    ) -> Result:
        """Of the settled demands and the others up to `last`."""
        margin, breach = self._settled(account.results.get(question, [Result()]), objects, evaluation)
        spans = list(account.demands(question, last))
        if not spans:
            return Result(margin, breach)
        signal = evaluation.signal(question.operator, objects)
        margin = min(margin, signal.lowest(spans))
        if margin < 0 and breach is None:
            tick = next(tick for tick in starmap(signal.first_false, spans) if tick is not None)
            clues = blame(evaluation, question.operator, objects, tick) if question.wants_clues else ()
            breach = Breach(tick, clues)
        return Result(margin, breach)

    def _settled(self, results: list[Result], objects: Objects, evaluation: Evaluation) -> Result:
        if len(results) == 1:
            return results[0]
        values = [evaluation.signal(one, objects).at(cut) for one, cut in zip(self._endless, self._cuts, strict=True)]
        margin = NO
        for number, result in enumerate(results):
            assumed_true = [value for place, value in enumerate(values) if number >> place & 1]
            margin = max(margin, min([result.margin, *assumed_true]))
        actual = sum(1 << place for place, value in enumerate(values) if value > 0)
        breach = results[actual].breach
        if breach is None:
            return Result(margin)
        clues: list[Clue] = []
        for clue in breach.clues:
            clues += blame(evaluation, clue.operator, objects, clue.tick) if clue.is_assumed else [clue]
        return Result(margin, Breach(breach.tick, tuple(clues)))
