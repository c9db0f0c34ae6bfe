"""The goals that a page lists, each with a number by which its runs refer to it."""

from collections.abc import Collection, Iterable, Iterator
from typing import Literal

from msgspec import Struct

from situate.coverage import encounters
from situate.coverage.boxes import box_goals
from situate.coverage.goal import Goal
from situate.coverage.goals import list_goals
from situate.coverage.summary import ENCOUNTER, Gap, hits_of
from situate.model.specification import Specification
from situate.report.goal_wording import goal_words
from situate.store.results import Results, has_failed

MOST_GOALS = 5000

State = Literal["failing", "covered", "not covered", "infeasible"]
"""A goal is `failing` if a run that ticks it has a failure, of whichever requirement."""


class GoalRow(Struct, frozen=True, kw_only=True):
    name: str
    words: str
    metric: str
    kind: str
    state: State
    why: str = ""  # it is infeasible, or not covered


class GoalTable:
    def __init__(self, rows: Iterable[GoalRow], drawn: Collection[str] = ()) -> None:
        """Where there are too many, those stay that are `drawn` elsewhere on the page, and then any but boxes."""
        self.all = list(rows)
        first = sorted(self.all, key=lambda row: (row.name not in drawn, row.metric == "situation"))[:MOST_GOALS]
        kept = {row.name for row in first}
        self.rows = [row for row in self.all if row.name in kept]
        self.kinds = list(dict.fromkeys((row.metric, row.kind) for row in self.all))
        self._bits = {row.name: 1 << number for number, row in enumerate(self.rows)}

    def digits(self, names: Iterable[str]) -> str:
        """A set of goals in hexadecimal digits, of which the first holds goals 0 to 3."""
        bits = sum(self._bits.get(name, 0) for name in set(names))
        return f"{bits:x}"[::-1]


def goal_rows(specification: Specification, results: Results, more: Iterable[Goal]) -> Iterator[GoalRow]:
    """Those that the results count, and the encounters. `more` are a net's."""
    coverage, in_run = results.coverage, hits_of(results.traces)
    failing = {name for trace in results.traces if has_failed(trace) for name in trace.covered}
    gaps = {gap.name: gap for gap in coverage.uncovered}
    proofs = {proof.name: proof for proof in coverage.infeasible}

    def state_of(name: str) -> State:
        if name in failing:
            return "failing"
        if name in proofs:
            return "infeasible"
        return "covered" if name in in_run and name not in gaps else "not covered"

    for goal in (*list_goals(specification), *box_goals(specification), *more):
        why = ""
        if proof := proofs.get(goal.name):
            why = "; ".join(filter(None, (proof.reason, ", ".join(proof.conflict), *proof.sources)))
        elif gap := gaps.get(goal.name):
            why = why_uncovered(gap, has_tests=bool(coverage.tests))
        elif not all(name in in_run for name in goal.given):
            continue
        words = goal_words(specification, goal)
        yield GoalRow(
            name=goal.name, words=words, metric=goal.metric, kind=goal.kind, state=state_of(goal.name), why=why
        )
    for kind, names in encounters.members(specification).items():
        for name in sorted(names):
            words = name[:1].upper() + name[1:]
            yield GoalRow(name=name, words=words, metric=ENCOUNTER, kind=kind, state=state_of(name))


def why_uncovered(gap: Gap, *, has_tests: bool) -> str:
    if gap.reason:
        return gap.reason
    if gap.hits > 1:
        return f"it needs {gap.hits} tests and runs"
    if gap.ahead:
        return "no run of its tests counts for it"
    return "no test aims at it" if has_tests else ""
