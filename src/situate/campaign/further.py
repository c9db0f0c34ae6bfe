"""Goes on after the suite with fresh tests, until the time is up.

The workers take two kinds of task from one queue: to make a test, and to run one that has been made. So none waits.

A run is stored, with its test, only if it shows what the folder lacks: one of the first failures of a kind, or a goal
that still needs a run. All others are only counted. So the folder and the memory are bounded by the goals and the
kinds of failure, and not by the time. The invariant: of every kind of failure that was counted, the folder has a run.
"""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import chain

from msgspec.structs import replace

from situate.campaign.executor import JudgedRun, verdicts
from situate.campaign.failures import FailureCounter
from situate.campaign.fresh import FreshTest
from situate.campaign.runs import SuiteRunner
from situate.campaign.summing import results_of
from situate.campaign.trial import Trial
from situate.campaign.worker import Generating
from situate.campaign.workspace import Workspace
from situate.model.verdict import TraceResult
from situate.store.further import Further, Growth, SystemTally
from situate.store.results import has_failed

STAGE = "seconds used"
MOST_POINTS = 60
"""Of the curve of growth."""
_FRUITLESS = 100
"""After so many tries in a row that gave no test, no more are made."""
_SHORTEST_PAUSE, _LONGEST_PAUSE = 2.0, 600.0
"""Seconds between two savings of the counts. The pause grows with the time spent, as each adds to the ledger."""
_RESERVED = 1_000_000
"""Numbers of tests that the folder counts as drawn ahead of time, so that none comes again after a kill."""


class FurtherTests:
    """For a folder whose suite has just been run by `runner`. `tally` is what earlier calls have counted."""

    def __init__(
        self,
        workspace: Workspace,
        runner: SuiteRunner,
        failures: FailureCounter,
        tally: SystemTally,
        tell: Callable[[Further], None],
    ) -> None:
        self._workspace, self._runner, self._failures, self._tell = workspace, runner, failures, tell
        self._folder = workspace.folder
        self._source = workspace.pipeline.fresh_source(self._folder, workspace.setup.config, workspace.seed)
        self._file = self._folder.further()
        self._drawn = self._file.drawn
        self._ready: deque[FreshTest] = deque()
        self._known = set(self._folder.suite.ids(retired=True))

        traces, limit = list(runner.results.values()), workspace.time_limit
        before = limit.spent
        coverage = results_of(workspace.project, traces, self._folder).coverage
        limit.kept_back += 2 * (limit.spent - before)  # that has to be done again in the end, and then written out
        self._goals = coverage.total.in_run
        self._lacking = {gap.name: gap.hits - gap.in_run for gap in coverage.uncovered}
        self._shown = set(chain.from_iterable(map(_shown_by, traces)))
        self._tally = replace(tally, receipt=replace(tally.receipt, written=workspace.executor.fingerprint.written))
        self._unmerged = [trace.interactions for trace in traces]
        self._next_saving = self._next_news = 0.0

    def run(self) -> None:
        """It returns only if no more tests can be made. Else it ends with TimeIsUp, or the runner's FirstFailure."""
        self._save(is_last=False)
        try:
            self._run_until_stopped()
        finally:
            self._save(is_last=True)

    def _run_until_stopped(self) -> None:
        fruitless, limit = 0, self._workspace.time_limit
        with closing(self._workspace.executor.run_and_generate(self._work(), verdicts)) as finished:
            for test, outcome in finished:
                if isinstance(outcome, JudgedRun):
                    assert test is not None
                    self._count(test, outcome)
                    self._runner.stop_if_failed()
                else:
                    fruitless = 0 if self._receive(outcome) else fruitless + 1
                if fruitless == _FRUITLESS:
                    self._tally = replace(self._tally, further=replace(self._tally.further, is_exhausted=True))
                    return
                if limit.spent >= self._next_saving:
                    self._save(is_last=False)
                self._workspace.progress(STAGE, int(limit.spent), int(limit.seconds) + 1)

    def _work(self) -> Iterator[tuple[FreshTest | None, Trial | Generating]]:
        """Without end. It is asked whenever the workers have room, so it sees the tests that have just been made."""
        while True:
            if self._ready:
                test = self._ready.popleft()
                yield test, test.trial
            else:
                self._drawn += 1
                yield None, self._source.order(self._drawn, self._tally.interactions)

    def _receive(self, made: bytes) -> bool:
        test = self._source.receive(made)
        if test is None or test.id in self._known:
            return False
        self._ready.append(test)
        return True

    def _count(self, test: FreshTest, run: JudgedRun[TraceResult]) -> None:
        result, tally = run.result, self._tally
        self._source.learn(test, run)
        if test.id in self._known:  # its twin has been kept while it ran
            return
        is_kept = self._failures.wants(result) or self._adds_coverage(result)
        if is_kept:
            self._keep(test, run)
        further = replace(
            tally.further,
            tests=tally.further.tests + 1,
            failed=tally.further.failed + has_failed(result),
            kept=tally.further.kept + is_kept,
            simulated=round(tally.further.simulated + result.duration, 3),
            is_exhausted=False,
        )
        receipt = replace(tally.receipt, read=tally.receipt.read | run.receipt.read)
        self._tally = replace(tally, further=further, receipt=receipt)
        self._unmerged.append(result.interactions)

    def _adds_coverage(self, result: TraceResult) -> bool:
        return not self._shown.issuperset(_shown_by(result)) or not self._lacking.keys().isdisjoint(result.covered)

    def _keep(self, test: FreshTest, run: JudgedRun[TraceResult]) -> None:
        self._known.add(test.id)
        self._file = replace(self._file, kept=(*self._file.kept, test.id))
        self._folder.write_further(self._file)
        test.store()
        self._runner.add_run(test.id, run)
        self._shown.update(_shown_by(run.result))
        for name in self._lacking.keys() & set(run.result.covered):
            self._lacking[name] -= 1
            if not self._lacking[name]:
                del self._lacking[name]
                self._goals += 1

    def _save(self, *, is_last: bool) -> None:
        workspace, limit = self._workspace, self._workspace.time_limit
        interactions = self._merge_interactions()
        further = self._tally.further
        growth = _with_point(further.growth, Growth(further.tests, self._goals, interactions))
        self._tally = replace(self._tally, further=replace(further, growth=growth))
        systems = {**self._file.systems, workspace.setup.config.sut_name: self._tally}
        self._file = replace(self._file, drawn=self._drawn + (0 if is_last else _RESERVED), systems=systems)
        self._folder.write_further(self._file)
        self._next_saving = limit.spent + min(max(limit.spent / 100, _SHORTEST_PAUSE), _LONGEST_PAUSE)
        if not is_last:
            self._tell_of_growth()

    def _merge_interactions(self) -> int:
        """Returns how many the runs have had."""
        texts = [text for text in (self._tally.interactions, *self._unmerged) if text]
        self._unmerged.clear()
        if not texts:
            return 0
        from situate.coverage.interactions import space_of

        space = space_of(self._workspace.project.specification)
        had = space.union(texts)
        self._tally = replace(self._tally, interactions=space.encoded(had))
        return len(had)

    def _tell_of_growth(self) -> None:
        """About ten times in a call."""
        limit = self._workspace.time_limit
        if limit.spent >= self._next_news:
            if self._next_news and self._tally.further.tests:
                self._tell(self._tally.further)
            self._next_news = limit.spent + max(10.0, limit.seconds / 10)


def _shown_by(result: TraceResult) -> Iterator[str]:
    """All of a run that has a say in the results of a folder in which nothing has failed."""
    yield from result.covered
    yield from (f"(breaks) {name}" for name in result.broken)
    for name, judgement in result.requirements.items():
        yield f"({judgement.verdict}, {judgement.foregone}) {name}"


def _with_point(curve: tuple[Growth, ...], point: Growth) -> tuple[Growth, ...]:
    """Where there are too many, the one with the closest neighbours goes."""
    points = [*(one for one in curve if one.tests < point.tests), point]
    if len(points) > MOST_POINTS:
        del points[min(range(1, len(points) - 1), key=lambda at: points[at + 1].tests - points[at - 1].tests)]
    return tuple(points)
