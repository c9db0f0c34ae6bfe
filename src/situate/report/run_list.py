"""The rows of a page's list of runs, which its script filters, sorts and searches."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from msgspec import Struct

from situate.model import scenario as s
from situate.model.context import AbstractTest
from situate.model.specification import Specification
from situate.model.verdict import TraceResult
from situate.model.wording import describe_event
from situate.oracle.demand_log import DemandLog
from situate.report import wording
from situate.report.aims import Aims
from situate.report.goal_table import GoalRow, GoalTable
from situate.report.svg import cut
from situate.semantics.paths import Watch, all_steps, assert_paths
from situate.store.layout import RunId
from situate.store.results import Source, has_failed

_CONTENTS = 1500
"""Letters of a test's contents that the search sees, once repeated words are dropped."""
_SENTENCES = 1500


class RequirementRow(Struct, frozen=True):
    name: str
    title: str
    tags: tuple[str, ...]


class RunRow(Struct, kw_only=True, omit_defaults=True):
    """A run or a recording; or, without a key, a test that has no run."""

    key: str
    label: str
    test: str = ""
    source: str = ""  # as `source_of` names it
    is_field: bool = False
    verdicts: str = ""  # the first letter of each requirement's, in their order
    margins: dict[int, float] = {}  # by requirement; for a scenario, the seconds that its slowest answer had to spare
    failures: dict[int, str] = {}  # by requirement, the first
    why: str = ""
    error: str = ""
    contents: str = ""  # words to search
    covered: str = ""  # as `GoalTable.digits` gives them
    aimed: str = ""  # likewise, the goals that its test ticks ahead of the run
    replay: int | None = None  # which of the page's it is
    problem: str = ""  # why it has none, other than for lack of room


class RunList(Struct, kw_only=True):
    requirements: list[RequirementRow]
    goals: list[GoalRow]
    runs: list[RunRow]
    with_deadline: list[int]  # the requirements whose margins are times to spare


class TestSummary(NamedTuple):
    """The little that a page keeps of a test."""

    label: str
    why: str
    roles: str
    violates: tuple[str, ...]
    goals: tuple[str, ...]
    contents: str

    @classmethod
    def of(cls, test: AbstractTest) -> "TestSummary":
        roles = " ".join(wording.roles(test))
        return cls(test.label, test.why, roles, test.violates, test.goals, _distinct_words(_contents_of(test)))


def key_of(trace: TraceResult) -> str:
    """What a link to the run holds."""
    run = RunId.of_trace(trace.path)
    return "/".join(run) if run else trace.path


def label_of(trace: TraceResult) -> str:
    """A run by its test and number."""
    run = RunId.of_trace(trace.path)
    return f"{trace.names[0] if trace.names else run.test}/{run.name}" if run else trace.path


def source_of(one: TraceResult | Source) -> str:
    """Empty while a campaign is at work."""
    return f"{one.origin}: {one.label}" if one.origin else ""


def worst_first(traces: Iterable[TraceResult]) -> list[TraceResult]:
    def rank(trace: TraceResult) -> int:
        verdicts = {judgement.verdict for judgement in trace.requirements.values()}
        if "violated" in verdicts:
            return 0
        return 1 if has_failed(trace) or "inconclusive" in verdicts else 2

    return sorted(traces, key=rank)


class RowMaker:
    def __init__(self, specification: Specification | None, requirements: Iterable[str], goals: GoalTable) -> None:
        """Without the specification, no scenario has a margin, and no run is said to have missed its aim."""
        self._columns = {name: column for column, name in enumerate(requirements)}
        self._goals = goals
        self._aims = Aims(specification) if specification else None
        self._deadlines = {}
        for name, requirement in specification.requirements.items() if specification else ():
            if name in self._columns and isinstance(requirement, s.Scenario) and _can_be_early(requirement):
                self._deadlines[name] = requirement.deadline or 0

    @property
    def with_deadline(self) -> list[int]:
        return [self._columns[name] for name in self._deadlines]

    def of_run(self, trace: TraceResult, test: TestSummary | None, logs: Mapping[str, DemandLog] | None) -> RunRow:
        verdicts, margins, failures = "", {}, {}
        for name, column in self._columns.items():
            judgement = trace.requirements.get(name)
            verdicts += judgement.verdict[0] if judgement else "i"
            if judgement is None:
                continue
            if judgement.failures:
                failures[column] = cut(wording.describe_failure(judgement.failures[0]), _SENTENCES)
            if judgement.margin is not None:
                margins[column] = judgement.margin
            elif judgement.verdict == "satisfied" and name in self._deadlines and logs and name in logs:
                answers = [one.end - one.start for one in logs[name].demands if one.outcome == "met"]
                if answers and logs[name].cut is None:
                    margins[column] = (self._deadlines[name] - max(answers)) / 1e6
        return RunRow(
            key=key_of(trace),
            label=label_of(trace),
            test=trace.test or "",
            source=source_of(trace),
            is_field=trace.origin == "field",
            verdicts=verdicts,
            margins=margins,
            failures=failures,
            why=cut(" ".join(filter(None, _remarks(trace, test, self._aims))), _SENTENCES),
            error=cut(trace.error or "; ".join(trace.departures), _SENTENCES),
            contents=test.contents if test else "",
            covered=self._goals.digits(trace.covered),
            aimed=self._goals.digits(test.goals) if test else "",
        )

    def of_unrun(self, id: str, test: TestSummary) -> RunRow:
        why = cut(f"{test.why} {test.roles}".strip(), _SENTENCES)
        aimed = self._goals.digits(test.goals)
        return RunRow(key="", label=test.label, test=id, why=why, contents=test.contents, aimed=aimed)


def _can_be_early(scenario: s.Scenario) -> bool:
    """Whether it has a deadline, and is met as soon as its answer comes. A ban is met only when its time is over."""
    steps = all_steps(assert_paths(scenario))
    waits = any(isinstance(step, s.Final) or (isinstance(step, Watch) and step.lasting) for step in steps)
    return bool(scenario.deadline) and not waits


def _remarks(trace: TraceResult, test: TestSummary | None, aims: Aims | None) -> Iterator[str]:
    if test:
        yield from (test.why, aims.unmet(test.why, test.goals, trace) if aims else "", test.roles)
    yield from (f"Its {one.reason}." for one in trace.missed)
    if unplanned := [name for name in trace.broken if not (test and name in test.violates)]:
        yield f"The trace breaks {', '.join(unplanned)}."
    yield from map(wording.sentence, wording.broken_assumptions(trace))


def _contents_of(test: AbstractTest) -> Iterator[str]:
    yield from test.names
    for item in test.objects:
        yield from (item.id, item.type)
        yield from (value for value in item.values.values() if isinstance(value, str))
    yield from (link.relation for link in test.links)
    yield from map(describe_event, test.events)
    if not test.objects:  # a net's test, whose goals name its messages
        yield from test.goals


def _distinct_words(texts: Iterable[str]) -> str:
    words = re.findall(r"[^\W\d][\w.-]*", " ".join(texts))
    return " ".join(dict.fromkeys(words))[:_CONTENTS]
