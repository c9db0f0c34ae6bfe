"""The results of judging traces, and the exit status that they amount to."""

from collections.abc import Iterable
from importlib.metadata import version
from typing import Literal

from msgspec import Struct, field

from situate.coverage.summary import BoxCounts, Coverage
from situate.model.verdict import TraceResult, Verdict
from situate.store.flaky import Flaky

RESULTS_FILE, JUNIT_FILE, PAGE_FILE = "results.json", "junit.xml", "report.html"

PASSED, VIOLATED, BAD_INPUT, UNJUDGED, UNTESTED = range(5)
"""The exit statuses."""


class Standing(Struct, frozen=True, kw_only=True):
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
    outdated: bool = False  # the system under test, its settings or its world have changed since the runs
    unrun: tuple[str, ...] = ()  # the tests that are ready to run, but that a campaign did not get to
    unmoved: tuple[str, ...] = ()  # the requirements on the subject's motion, if it never moved of its own accord
    requirements: dict[str, Standing] = {}
    criteria: dict[str, BoxCounts] = {}
    coverage: Coverage = field(default_factory=Coverage)
    flaky: tuple[Flaky, ...] = ()
    traces: tuple[TraceResult, ...] = ()

    @property
    def untested(self) -> list[str]:
        """The requirements that no trace satisfied, and none violated."""
        return [name for name, standing in self.requirements.items() if not (standing.satisfied or standing.violated)]

    def status(self, *, allow_inconclusive: bool = False, allow_untested: bool = False) -> int:
        """0 if all is well, 1 for a violation, 3 if something could not be judged, 4 for an untested requirement."""
        standings = self.requirements.values()
        if any(standing.violated for standing in standings):
            return VIOLATED
        if self.outdated or self.unrun or not self.requirements:
            return UNJUDGED
        if any(trace.error or trace.departures for trace in self.traces):
            return UNJUDGED
        if not allow_inconclusive and any(standing.inconclusive for standing in standings):
            return UNJUDGED
        return UNTESTED if (self.untested or self.unmoved) and not allow_untested else PASSED


def standing_of(name: str, title: str, tags: tuple[str, ...], traces: Iterable[TraceResult]) -> Standing:
    counts: dict[Verdict, int] = {"violated": 0, "inconclusive": 0, "satisfied": 0, "untriggered": 0}
    for trace in traces:
        if name in trace.requirements:
            counts[trace.requirements[name].verdict] += 1
    worst: Verdict = next((verdict for verdict in counts if counts[verdict]), "untriggered")
    return Standing(verdict=worst, title=title, tags=tags, **{str(verdict): count for verdict, count in counts.items()})
