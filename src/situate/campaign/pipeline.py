"""What differs between a project of scenes and a project with a net. All else is the same for both."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from situate.base.diagnostic import Diagnostic
from situate.base.progress import Progress
from situate.base.time_limit import TimeLimit
from situate.campaign.executor import Executor
from situate.campaign.fresh import FreshSource
from situate.campaign.proofs import GoalKeeper
from situate.campaign.trial import Trial, WorkerSetup
from situate.coverage.goal import GoalOutcome
from situate.model.context import AbstractTest
from situate.model.verdict import TraceResult
from situate.simulate.job import RunConfig
from situate.store.folder import OutputFolder
from situate.store.kept import Kept

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Request:
    """Which tests a command asks for, and how many runs of each. By default, the project's whole suite."""

    tests: Sequence[str] = ()  # by id or written name
    strategies: Sequence[str] = ()
    fragment: str | None = None
    criterion: str | None = None
    budget: int | None = None
    goals: Sequence[str] = ()  # the folder keeps its tests, and gains some for these
    samples: int = 1
    repeats: int | None = None
    until_covered: bool = False
    fail_fast: bool = False  # no further test is run after the first that fails
    time_limit: TimeLimit | None = None  # the workspace's, if it has one
    keeps_suite: bool = False  # it is not generated again if the folder has this very one

    @property
    def is_narrowed(self) -> bool:
        return bool(self.tests or self.strategies or self.fragment or self.criterion) or self.budget is not None

    @property
    def goes_on(self) -> bool:
        """After the suite, with fresh tests, until the time is up."""
        return self.time_limit is not None


@dataclass(frozen=True)
class GeneratedSuite(Generic[T]):
    tests: Mapping[str, T]  # by id
    goals: tuple[GoalOutcome, ...]


class Pipeline(GoalKeeper, Protocol):
    stage: str
    """What running a test is called, in progress reports."""
    seeds_runs: bool
    """Whether the seed goes to the runs. Else it shapes the tests, and each run's seed follows from its test."""
    stops_early: bool
    """Whether a campaign ends when the system under test does not start, or keeps hanging."""

    def setup(self, sut: str | None, *, is_remote: bool = False) -> WorkerSetup:
        """Raises InputError if the system cannot be run. Programs are looked for only if it is to run here."""

    def check(self) -> list[Diagnostic]:
        """The faults that show without running anything."""

    def check_request(self, request: Request) -> None: ...

    def generate(self, folder: OutputFolder, request: Request, seed: int, progress: Progress) -> GeneratedSuite[Any]:
        """Writes the tests and their goals, beside what the folder has."""

    def origins(self, strategies: Sequence[str]) -> tuple[str, ...]:
        """A digest of each part of the project that such a suite plays out. Requirements only judge, so are none."""

    def prepare(
        self,
        folder: OutputFolder,
        tests: Mapping[str, Any],
        samples: int,
        seed: int,
        executor: Executor,
        progress: Progress,
    ) -> Sequence[Diagnostic]:
        """Makes the tests ready to run, and returns warnings. One that is None is read from the folder."""

    def trials(
        self, folder: OutputFolder, config: RunConfig, test: str, repeats: int | None, seed: int
    ) -> list[Callable[[], Trial]]:
        """For each run of a stored test, in their order, a function that loads it. Raises InputError for bad files."""

    def fresh_source(self, folder: OutputFolder, config: RunConfig, seed: int) -> FreshSource:
        """Of tests without end, for a folder that has its suite."""

    def keep(self, folder: OutputFolder, test: str, trace: TraceResult | None, requirements: tuple[str, ...]) -> Kept:
        """The regression test for a stored test, as it was in this run."""

    def made_to_trigger(self, test: AbstractTest) -> tuple[str, ...]:
        """The requirements that a test is aimed at."""
