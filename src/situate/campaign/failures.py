"""Groups failures into kinds, so that a person has to look at only one of each."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from situate.model.verdict import Failure, TraceResult


@dataclass(frozen=True)
class FailureKind:
    """The failures of one requirement that have the same `kind`, and so differ only in times, values and objects."""

    requirement: str
    cases: tuple[tuple[TraceResult, Failure], ...]  # the first of each trace; the simplest trace first


def failure_kinds(traces: Iterable[TraceResult]) -> list[FailureKind]:
    """The commonest kind comes first."""
    groups: dict[tuple[str, str], dict[str, tuple[TraceResult, Failure]]] = defaultdict(dict)
    for trace in traces:
        for name, judgement in trace.requirements.items():
            for failure in judgement.failures:
                groups[name, failure.kind].setdefault(trace.path, (trace, failure))
    kinds = []
    for (name, _), cases in groups.items():
        # A trace that ticks few goals has little going on in it.
        simplest_first = sorted(cases.values(), key=lambda case: (len(case[0].covered), case[0].path))
        kinds.append(FailureKind(name, tuple(simplest_first)))
    return sorted(kinds, key=lambda kind: (-len(kind.cases), kind.requirement))
