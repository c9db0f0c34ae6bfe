"""The results of judging traces, and the exit status that they amount to."""

from collections.abc import Iterable
from importlib.metadata import version
from typing import Literal

from msgspec import Struct, field

from situate.model.verdict import TraceResult, Verdict

RESULTS_FILE = "results.json"

PASSED, VIOLATED, BAD_INPUT, UNJUDGED, UNTESTED = range(5)
"""The exit statuses."""


class Tally(Struct, frozen=True, kw_only=True):
    """One requirement over all traces: its worst verdict, and how many traces had each."""

    verdict: Verdict
    title: str = ""
    tags: tuple[str, ...] = ()
    violated: int = 0
    inconclusive: int = 0
    satisfied: int = 0
    untriggered: int = 0


class Results(Struct, frozen=True, kw_only=True):
    """The content of `results.json`."""

    version: Literal[1] = 1
    product: str = field(default_factory=lambda: f"situate {version('situate')}")
    model: str = ""  # the hash of the ontology and the scenario files
    seed: int | None = None
    sut: str | None = None
    simulator: str | None = None
    requirements: dict[str, Tally] = {}
    traces: tuple[TraceResult, ...] = ()

    @property
    def untested(self) -> list[str]:
        """The requirements that no trace satisfied, and none violated."""
        return [name for name, tally in self.requirements.items() if not (tally.satisfied or tally.violated)]

    def status(self, *, allow_inconclusive: bool = False, allow_untested: bool = False) -> int:
        """0 if all is well, 1 for a violation, 3 if something could not be judged, 4 for an untested requirement."""
        tallies = self.requirements.values()
        if any(tally.violated for tally in tallies):
            return VIOLATED
        if any(trace.error for trace in self.traces):
            return UNJUDGED
        if not allow_inconclusive and any(tally.inconclusive for tally in tallies):
            return UNJUDGED
        return UNTESTED if self.untested and not allow_untested else PASSED


def tally(name: str, title: str, tags: tuple[str, ...], traces: Iterable[TraceResult]) -> Tally:
    counts: dict[Verdict, int] = {"violated": 0, "inconclusive": 0, "satisfied": 0, "untriggered": 0}
    for trace in traces:
        if name in trace.requirements:
            counts[trace.requirements[name].verdict] += 1
    worst: Verdict = next((verdict for verdict in counts if counts[verdict]), "untriggered")
    return Tally(verdict=worst, title=title, tags=tags, **{str(verdict): count for verdict, count in counts.items()})
