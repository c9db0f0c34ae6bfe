"""The results of judging traces, and the exit status that they amount to."""

from typing import Literal

from msgspec import UNSET, Struct, UnsetType, field

from situate.base.version import VERSION
from situate.coverage.summary import BoxCounts, Coverage
from situate.model.verdict import Judgement, Origin, TraceResult, Verdict
from situate.store.further import Further
from situate.store.layout import RunId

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
    excused: int = 0  # the traces in which a broken assumption ended its demands, whatever their verdict
    why_untested: str = ""  # where no trace counts as satisfying it, though some would seem to


class Flaky(Struct, frozen=True):
    """A test whose repeats disagree."""

    test: str
    sut: str | None
    scene: str | None
    requirement: str  # empty where it is the run itself that fails at times
    verdicts: dict[str, int]  # how many repeats had each


class SystemVersion(Struct, frozen=True, kw_only=True):
    """A system under test as it was when runs were made. Of runs that do not say, the hash and dates are empty."""

    name: str
    sha256: str = ""  # of its files, and of how it is started
    parameters: dict[str, float] = {}
    runs: int = 0
    first_run: str = ""  # dates
    last_run: str = ""


class Source(Struct, frozen=True, kw_only=True):
    """The traces that have one origin and one label, and what they alone show."""

    origin: Origin
    label: str
    traces: int
    duration: float  # seconds, in all
    requirements: dict[str, Standing]


class Usual(Struct, frozen=True, kw_only=True):
    """What holds for each stored trace that has `lacks`, unless it says otherwise. See `sparse_results.py`."""

    requirements: dict[str, Judgement] = {}  # all untriggered
    covered: tuple[str, ...] = ()


class Results(Struct, frozen=True, kw_only=True):
    """The verdicts on the runs of one system under test and on recordings, with all that speaks against a pass."""

    version: Literal[1] = 1
    product: str = f"situate {VERSION}"
    date: str = ""  # on which they were summed up
    project: str = ""  # the name of its folder
    model: str = ""  # the hash of the ontology and the scenario files
    seed: int | None = None
    sut: str | None = None
    simulator: str | None = None
    systems: tuple[SystemVersion, ...] = ()  # one, unless the system or its parameters changed between runs
    unfinished: str | None = None  # why there are no results yet
    stopped: str = ""  # why the command ended before it had run all that it was asked to
    outdated: bool = False  # the system under test, its settings, its world or the tests have changed since the runs
    unrun: tuple[str, ...] = ()  # the tests of the suite that lack a run
    narrowed: str = ""  # the options by which the suite is less than the project's default one
    retired: tuple[str, ...] = ()  # failing traces that are left from before a change, and that no test now replaces
    unmoved: tuple[str, ...] = ()  # the requirements on the subject's motion, if it never moved of its own accord
    requirements: dict[str, Standing] = {}
    sources: tuple[Source, ...] = ()  # the same for simulations and field recordings apart
    criteria: dict[str, BoxCounts] = {}
    coverage: Coverage = field(default_factory=Coverage)
    flaky: tuple[Flaky, ...] = ()
    further: Further | None = None  # the fresh tests of `run --for`; only those that were kept are among the traces
    usual: Usual | UnsetType = UNSET  # only in the file
    traces: tuple[TraceResult, ...] = ()

    @property
    def runs(self) -> list[TraceResult]:
        """The traces that are the output folder's own."""
        return [trace for trace in self.traces if RunId.of_trace(trace.path)]

    @property
    def recordings(self) -> list[TraceResult]:
        """The traces from anywhere else."""
        return [trace for trace in self.traces if not RunId.of_trace(trace.path)]

    @property
    def untested(self) -> list[str]:
        """The requirements that no trace satisfied, and none violated."""
        return [name for name, standing in self.requirements.items() if not (standing.satisfied or standing.violated)]

    @property
    def has_lost_failures(self) -> bool:
        """Whether fresh tests have failed with this very system, though none of the traces here does."""
        return bool(self.further and self.further.failed) and not any(map(has_failed, self.traces))

    def status(self, *, allow_inconclusive: bool = False, allow_untested: bool = False) -> int:
        """0 if all is well, 1 for a violation, 3 if something could not be judged, 4 for an untested requirement."""
        standings = self.requirements.values()
        if any(standing.violated for standing in standings):
            return VIOLATED
        if self.unfinished or self.stopped or self.outdated or self.unrun or not self.requirements:
            return UNJUDGED
        if self.has_lost_failures or any(trace.error or trace.departures for trace in self.traces):
            return UNJUDGED
        if not allow_inconclusive and any(standing.inconclusive for standing in standings):
            return UNJUDGED
        return UNTESTED if (self.untested or self.unmoved) and not allow_untested else PASSED


def has_failed(trace: TraceResult) -> bool:
    """Whether the trace shows a fault, and so must not be lost."""
    is_violated = any(judgement.verdict == "violated" for judgement in trace.requirements.values())
    return is_violated or trace.error is not None or bool(trace.departures)
