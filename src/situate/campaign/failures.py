"""Groups failures into kinds, so that a person has to look at only one of each."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from situate.model.verdict import Failure, TraceResult


@dataclass(frozen=True)
class FailureKind:
    """The failures of one requirement whose reasons differ only in times, values and objects."""

    requirement: str
    cases: tuple[tuple[TraceResult, Failure], ...]  # the first of each trace; the simplest trace first


def failure_kinds(traces: Iterable[TraceResult]) -> list[FailureKind]:
    """The commonest kind comes first."""
    groups: dict[tuple[str, str], dict[str, tuple[TraceResult, Failure]]] = {}
    for trace in traces:
        for name, judgement in trace.requirements.items():
            for failure in judgement.failures:
                groups.setdefault((name, pattern_of(failure)), {}).setdefault(trace.path, (trace, failure))
    kinds = [
        FailureKind(name, tuple(sorted(cases.values(), key=lambda case: (len(case[0].covered), case[0].path))))
        for (name, _), cases in groups.items()
    ]
    return sorted(kinds, key=lambda kind: (-len(kind.cases), kind.requirement))


def pattern_of(failure: Failure) -> str:
    """The reason without its times, values and objects."""
    ids = "".join(rf"(?<!\w){re.escape(id)}(?!\w)|" for id in failure.binding.values())
    return re.sub(ids + r"-?\b\d[\d.]*", "#", failure.reason)
