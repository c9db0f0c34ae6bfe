"""Groups failures into kinds, so that a person has to look at only one of each."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from situate.model.verdict import Failure, TraceResult

KEPT_OF_A_KIND = 5
MOST_KINDS = 100
"""Of one requirement's violations, or of errors. Further ones count as one kind."""
CRASH = ""
"""Stands in place of a requirement's name, for a run in which the controller crashed, hung or made no sense."""

_CRASHED = re.compile(r"at (\S+) s (the controller .*)", re.DOTALL)
_RAISED = re.compile(r"the controller .*?(raised \w+): .*(\([^()]+:\d+\))", re.DOTALL)
_LIMIT = re.compile(r"within its step_limit of|longer than its time_limit of")


@dataclass(frozen=True)
class FailureKind:
    """The failures of one requirement that have the same `kind`, and so differ only in times, values and objects."""

    requirement: str  # or CRASH
    cases: tuple[tuple[TraceResult, Failure], ...]  # the first of each trace; the simplest trace first


def error_kind(error: str) -> str:
    """What stays of an error from run to run. An exception is known by its type and line, as its text quotes values."""
    if raised := _RAISED.search(error):
        return " ".join(raised.groups())
    return re.sub(r"[\d.]+", "", error.partition("\n")[0])


def crash_in(error: str | None) -> Failure | None:
    """A run's error as a failure, if it is the controller's."""
    found = _CRASHED.match(error or "")
    return Failure(float(found[1]), {}, found[2], error_kind(found[2])) if found else None


def has_hit_limit(error: str | None) -> bool:
    """Whether the clock has ended the run."""
    return bool(_LIMIT.search(error or ""))


def failure_kinds(traces: Iterable[TraceResult], *, with_crashes: bool = False) -> list[FailureKind]:
    """The commonest kind comes first."""
    groups: dict[tuple[str, str], dict[str, tuple[TraceResult, Failure]]] = defaultdict(dict)
    for trace in traces:
        for name, judgement in trace.requirements.items():
            for failure in judgement.failures:
                groups[name, failure.kind].setdefault(trace.path, (trace, failure))
        if with_crashes and (crash := crash_in(trace.error)):
            groups[CRASH, crash.kind][trace.path] = trace, crash
    kinds = []
    for (name, _), cases in groups.items():
        # A trace that ticks few goals has little going on in it.
        simplest_first = sorted(cases.values(), key=lambda case: (len(case[0].covered), case[0].path))
        kinds.append(FailureKind(name, tuple(simplest_first)))
    return sorted(kinds, key=lambda kind: (-len(kind.cases), kind.requirement))


@dataclass(frozen=True)
class NewFailure:
    """The first run that fails in some way."""

    trace: TraceResult
    requirement: str | None = None  # None if the run broke off, or was not the test that was written
    failure: Failure | None = None


_Kind = tuple[str, str, str]
"""The verdict or "error", the requirement, and the words that tell it from others."""


class FailureCounter:
    """Counts a campaign's stored runs by the ways in which they fail to pass, and tells of each new way at once."""

    def __init__(self, tell: Callable[[NewFailure], None]) -> None:
        self._tell = tell
        self._runs = Counter[_Kind]()

    def wants(self, trace: TraceResult) -> bool:
        """Whether the run fails to pass in a way of which few are stored."""
        return any(self._runs[kind] < KEPT_OF_A_KIND for kind in self._kinds(trace))

    def add(self, trace: TraceResult) -> None:
        for kind, new in self._kinds(trace).items():
            self._runs[kind] += 1
            if new and self._runs[kind] == 1:
                self._tell(new)

    def _kinds(self, trace: TraceResult) -> dict[_Kind, NewFailure | None]:
        kinds: dict[_Kind, NewFailure | None] = {}
        for name, judgement in trace.requirements.items():
            for failure in judgement.failures:
                kinds.setdefault(self._bounded("violated", name, failure.kind), NewFailure(trace, name, failure))
            if judgement.verdict == "violated" and not judgement.failures:
                kinds["violated", name, ""] = NewFailure(trace, name)
            if judgement.verdict == "inconclusive" and not trace.error:
                kinds["inconclusive", name, ""] = None
        for text in [trace.error] if trace.error else trace.departures:
            kinds[self._bounded("error", "", error_kind(text))] = NewFailure(trace)
        return kinds

    def _bounded(self, verdict: str, name: str, words: str) -> _Kind:
        """An error may quote anything, and so could make each run a kind of its own."""
        kind = verdict, name, words
        if kind in self._runs or sum(known[:2] == kind[:2] for known in self._runs) < MOST_KINDS:
            return kind
        return verdict, name, ""
