"""Finds the tests whose repeats disagree."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from msgspec import Struct

from situate.model.verdict import TraceResult


class Flaky(Struct, frozen=True):
    test: str
    sut: str | None
    scene: str | None
    requirement: str  # empty where it is the run itself that fails at times
    verdicts: dict[str, int]  # how many repeats had each

    def __str__(self) -> str:
        counts = ", ".join(f"{count} {verdict}" for verdict, count in self.verdicts.items())
        return f"test {self.test} is flaky: {self.requirement or 'its runs'}: {counts}"


def flaky_tests(traces: Iterable[TraceResult]) -> tuple[Flaky, ...]:
    """Repeats of one scene in which a requirement is violated, or the run fails, only at times."""
    seen: dict[tuple[str, str | None, str | None, str], Counter[str]] = defaultdict(Counter)
    for trace in traces:
        if trace.test and trace.sut:
            seen[trace.test, trace.sut, trace.scene, ""]["failed" if trace.error else "finished"] += 1
            for name, judgement in trace.requirements.items():
                if not trace.error or judgement.verdict == "violated":
                    seen[trace.test, trace.sut, trace.scene, name][judgement.verdict] += 1
    return tuple(
        Flaky(*key, dict(sorted(counts.items())))
        for key, counts in seen.items()
        if len(counts) > 1 and ("violated" in counts or "failed" in counts)
    )
