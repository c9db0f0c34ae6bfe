"""Runs the tests of an output folder, and files their runs there.

The invariant: at every moment, what the folder holds is true, and no failing trace is lost. So before the first run
starts, the plan is written, and each earlier run that cannot be reused is deleted if it passed, or marked as superseded
if it failed. A campaign that is cut off at any point thus leaves runs missing or out of date, and never a pass.
"""

from collections import Counter
from collections.abc import Callable, Container, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.campaign import bags, watch
from situate.campaign.executor import JudgedRun, verdicts
from situate.campaign.failures import FailureCounter
from situate.campaign.sources import lists_its_files, starts_programs
from situate.campaign.trial import Trial
from situate.campaign.verdicts import StoredVerdicts, as_listed, with_warnings
from situate.campaign.workspace import Workspace
from situate.model.verdict import TraceResult
from situate.simulate.settings import MOST_REPEATS
from situate.store.documents import digest
from situate.store.folder import OutputFolder
from situate.store.layout import RunId
from situate.store.results import has_failed
from situate.store.runs import Receipt, SystemPlan

_MOST_HANGS = 2
"""Each hang of a net's system costs a whole `step_limit`, and one has settled the verdict."""

Planned = Mapping[RunId, Callable[[], Trial]]
"""The runs to make. Trials are loaded as they are needed, so that only a few are in memory at a time."""


class Run(Struct, frozen=True, kw_only=True):
    test: str
    names: tuple[str, ...] = ()  # under which the test was written by hand
    path: str  # of its trace, in the output folder
    error: str | None = None
    reused: bool = False
    notes: tuple[str, ...] = ()


class Campaign(Struct, frozen=True, kw_only=True):
    version: Literal[1] = 1
    sut: str
    runs: tuple[Run, ...]


@dataclass(frozen=True)
class FinishedRun:
    id: RunId
    run: Run
    result: TraceResult


class FirstFailure(Exception):
    """Ends a campaign that is to stop there. The run has been stored."""


class SuiteRunner:
    """For one system under test and one folder, whose lock the caller holds. It may be given tests more than once."""

    def __init__(
        self,
        workspace: Workspace,
        folder: OutputFolder | None = None,
        *,
        failures: FailureCounter | None = None,
        fail_fast: bool = False,
    ) -> None:
        """By default for the workspace's own folder. With `fail_fast` it raises FirstFailure."""
        self.results: dict[RunId, TraceResult] = {}  # of all its runs so far, for a caller that is cut short
        self._failures, self._fail_fast = failures, fail_fast
        self._has_failed = self._has_snapshot = False
        self._workspace, self._folder = workspace, folder or workspace.folder
        self._config = workspace.setup.config
        self._verdicts = StoredVerdicts(workspace.project, self._folder)
        self._plan: SystemPlan | None = None  # until the first tests are given
        self._errors = self._hangs = 0
        if self._config.bags != "none":
            bags.require_libraries(workspace.project.settings_file)

    def run_tests(self, tests: Sequence[str], repeats: int | None = None) -> list[FinishedRun]:
        """Like `each_run`, but it keeps the verdicts. They are sorted by test and number."""
        finished = []
        with closing(self.each_run(tests, repeats)) as runs:
            for one in runs:
                finished.append(one)
                self.results[one.id] = one.result
        return sorted(finished, key=lambda one: (one.id.test, one.id.number))

    def each_run(self, tests: Sequence[str], repeats: int | None = None) -> Generator[FinishedRun, None, None]:
        """Runs stored tests, by their ids. Bad input shows before anything in the folder is changed.

        It yields each run once that is stored, and holds on to no verdict.
        """
        if repeats is not None and not 1 <= repeats <= MOST_REPEATS:
            raise InputError.at("", f"repeats must be from 1 to {MOST_REPEATS}, not {repeats}")
        workspace, planned = self._workspace, {}
        for test in sorted(tests):
            trials = workspace.pipeline.trials(self._folder, self._config, test, repeats, workspace.seed)
            for number, trial in enumerate(trials, 1):
                planned[RunId(self._config.sut_name, test, str(number))] = trial
        seed = workspace.seed if workspace.pipeline.seeds_runs else None
        reusable = self._reusable(planned)
        self._begin(planned, reusable, seed)
        yield from self._reuse([id for id in planned if id in reusable])
        self.stop_if_failed()
        workspace.progress(workspace.pipeline.stage, len(reusable), len(planned))
        missing = {id: planned[id] for id in self._in_order(planned) if id not in reusable}
        with closing(self._make(missing, may_stop=workspace.pipeline.stops_early)) as made:
            for done, one in enumerate(made, len(reusable) + 1):
                yield one
                self.stop_if_failed()
                workspace.progress(workspace.pipeline.stage, done, len(planned))

    def run_anew(self, planned: Planned) -> list[FinishedRun]:
        """Makes all these runs, of tests that the caller has stored. They are a search's evidence.

        Whoever simulates them later wants to see them happen again, so they are neither reused nor fit for reuse.
        """
        self._begin(planned, (), None)
        finished = {one.id: one for one in self._make(planned, may_stop=False, may_be_reused=False)}
        return [finished[id] for id in planned]

    def add_run(self, test: str, judged: JudgedRun[TraceResult]) -> None:
        """Files the one run of a test that the caller has played and then stored, after some `run_tests`."""
        assert self._plan is not None
        self._write_plan(replace(self._plan, runs=self._plan.runs | {test: 1}))
        finished = self._store(RunId(self._config.sut_name, test, "1"), judged, may_be_reused=True)
        self.results[finished.id] = finished.result

    def stop_if_failed(self) -> None:
        if self._fail_fast and self._has_failed:
            raise FirstFailure

    @property
    def has_given_up(self) -> bool:
        return self._workspace.pipeline.stops_early and (self._errors > 0 or self._hangs >= _MOST_HANGS)

    def _in_order(self, planned: Planned) -> list[RunId]:
        """The most promising first. Tests that the generator has not ranked come last."""
        goals = self._folder.suite.goals()
        ranks = {test: rank for rank, test in enumerate(goals.order if goals else ())}
        return sorted(planned, key=lambda id: ranks.get(id.test, len(ranks)))

    def _reusable(self, planned: Planned) -> set[RunId]:
        if self._plan is None and self._has_watched_changed():
            return set()
        executor, runs, found = self._workspace.executor, self._folder.runs, set()
        for id, load in planned.items():
            receipt = runs.receipt(id)
            if receipt is None or not receipt.reusable or not executor.can_reuse(receipt.environment, receipt.read):
                continue
            trial, trace = load(), runs.trace(id) if runs.exists(id) else b""
            is_same = receipt.inputs == executor.fingerprint.inputs(trial) and receipt.trace == digest(trace)
            if is_same and trial.is_long_enough(self._config, trace):
                found.add(id)
        return found

    def _has_watched_changed(self) -> bool:
        stored = self._folder.runs.plans().get(self._config.sut_name, SystemPlan())
        return any(watch.changed_files(self._workspace.project, stored.watched))

    def _begin(self, planned: Planned, reusable: Container[RunId], seed: int | None) -> None:
        """Brings the folder into the state that the module's invariant asks for."""
        fingerprint = self._workspace.executor.fingerprint  # raises for bad `files`, so it comes before any change
        folder, sut = self._folder, self._config.sut_name
        counts = Counter(id.test for id in planned)
        if self._plan is None:
            folder.note_change("the tests are being run again")
            # The runs of the other tests are looked at too: a report must not mix an older system's with these.
            earlier, has_changed = folder.runs.ids(sut), self._has_watched_changed()
        else:
            earlier, has_changed = [id for test in counts for id in folder.runs.ids(sut, test)], False
        for id in earlier:
            if id in reusable:
                continue
            receipt = folder.runs.receipt(id)
            is_stale = id in planned or has_changed or (receipt is not None and fingerprint.is_outdated(receipt))
            is_surplus = id.test in counts  # of a repeat or a sample that is not asked for this time
            if (is_stale or is_surplus) and not self._verdicts.has_failed(id):
                folder.runs.delete(id)
            if is_stale and folder.runs.exists(id):
                folder.runs.supersede(id)
        plan = self._plan or self._first_plan(seed)
        self._write_plan(replace(plan, runs=plan.runs | counts))

    def _first_plan(self, seed: int | None) -> SystemPlan:
        config = self._config
        stored = self._folder.runs.plans().get(config.sut_name, SystemPlan())
        tests = set(self._folder.suite.ids(retired=True))
        is_opaque = starts_programs(config) or stored.watched
        return SystemPlan(
            runs={test: count for test, count in stored.runs.items() if test in tests},
            seed=seed,
            watched=self._snapshot() if is_opaque else {},
        )

    def _snapshot(self) -> dict[str, str]:
        return {} if lists_its_files(self._config) else watch.snapshot(self._workspace.project)

    def _write_plan(self, plan: SystemPlan) -> None:
        self._plan = replace(plan, runs=dict(sorted(plan.runs.items())))
        self._folder.runs.write_plan(self._config.sut_name, self._plan)

    def _reuse(self, ids: Sequence[RunId]) -> Iterator[FinishedRun]:
        """Where the model has changed, the workers judge the old traces anew."""
        runs, unjudged = self._folder.runs, []
        for id in ids:
            receipt = self._receipt_of(id)
            result = self._verdicts.remembered(receipt, receipt.trace)
            if result is None:
                unjudged.append(id)
            else:
                yield self._reused(id, receipt, result)
        for id, judged in self._workspace.executor.measure(((id, None, runs.trace(id)) for id in unjudged), verdicts):
            yield self._reused(id, self._receipt_of(id), judged)

    def _receipt_of(self, id: RunId) -> Receipt:
        receipt = self._folder.runs.receipt(id)
        if receipt is None:
            raise InputError.at(self._folder.path / id.folder, "the run was deleted during the campaign")
        return receipt

    def _reused(self, id: RunId, receipt: Receipt, result: TraceResult) -> FinishedRun:
        runs, judge = self._folder.runs, self._verdicts.judge
        # It now stands for the files as they are. Else an edit of a requirement, then an upgrade, would outdate it.
        renewed = replace(receipt, written=self._workspace.executor.fingerprint.written)
        if renewed != receipt or result is not receipt.result:
            runs.remember(id, renewed, judge, result)
        if not runs.has_bag(id):  # it may fail only since a requirement has changed
            self._save_bag(id, result, None)
        return self._finished(id, receipt, result, error=None, reused=True)

    def _make(
        self, planned: Planned, *, may_stop: bool, may_be_reused: bool = True
    ) -> Generator[FinishedRun, None, None]:
        """A campaign that may stop takes its runs in order, so that where it stops does not depend on the workers."""
        if may_stop and self.has_given_up:
            return
        trials = ((id, load()) for id, load in planned.items())
        left, in_order = len(planned), may_stop or self._fail_fast
        try:
            for id, judged in self._workspace.executor.run(trials, verdicts, in_order=in_order):
                finished = self._store(id, judged, may_be_reused)
                left -= 1
                if may_stop and left and self.has_given_up:
                    why = "did not start" if self._errors else "hung again"
                    note = f"the system under test {why}; {left} more tests were not run"
                    yield FinishedRun(id, finished.run, with_warnings(finished.result, (note,)))
                    return
                yield finished
        finally:
            if self._plan and self._plan.watched:
                watched = watch.without_outputs(self._workspace.project, self._plan.watched)
                self._write_plan(replace(self._plan, watched=watched))

    def _store(self, id: RunId, judged: JudgedRun[TraceResult], may_be_reused: bool) -> FinishedRun:
        assert self._plan is not None
        recorded = judged.recorded
        if recorded.usage and recorded.usage.may_have_read_more and not (self._plan.watched or self._has_snapshot):
            self._has_snapshot = True
            self._write_plan(replace(self._plan, watched=self._snapshot()))
        self._errors += recorded.error is not None
        self._hangs += recorded.has_hung
        receipt = replace(
            judged.receipt,
            played=self._folder.played_digest(id),
            reusable=judged.receipt.reusable and may_be_reused,
            judge=self._verdicts.judge,
            result=judged.result,
        )
        self._folder.runs.write(id, receipt, recorded.trace, recorded.log)
        self._save_bag(id, judged.result, recorded.readings)
        return self._finished(id, receipt, judged.result, error=recorded.error, reused=False)

    def _save_bag(self, id: RunId, result: TraceResult, readings: bytes | None) -> None:
        if bags.is_wanted(self._config, result):
            content, _ = bags.make_bag(self._workspace.project, self._folder, id, result, readings)
            self._folder.runs.write_bag(id, content)

    def _finished(
        self, id: RunId, receipt: Receipt, result: TraceResult, *, error: str | None, reused: bool
    ) -> FinishedRun:
        names = self._folder.suite.names_of(id.test)
        run = Run(test=id.test, names=names, path=id.trace, error=error, reused=reused, notes=receipt.notes)
        listed = as_listed(id, result, receipt)
        self._has_failed |= has_failed(listed)
        if self._failures:
            self._failures.add(replace(listed, names=names))
        return FinishedRun(id, run, listed)
