"""The stages of `situate run`, from the model to the results: generate, prepare, run, and aim at what is left."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from situate.campaign.pipeline import Request
from situate.campaign.results import folder_results, results_of
from situate.campaign.runs import SuiteRunner
from situate.campaign.suite import generate_suite, has_current_suite, holds_tests
from situate.campaign.verdicts import with_warnings
from situate.campaign.workspace import Workspace
from situate.generate.settings import STRATEGIES
from situate.model.verdict import TraceResult
from situate.store.layout import RunId
from situate.store.results import Results

FURTHER_TESTS = 200
"""The most that `until_covered` adds where there is no budget."""
_FRUITLESS_ROUNDS = 3
"""`until_covered` gives up after so many rounds in a row that tick nothing new."""


@dataclass(frozen=True)
class RunResults:
    own: Results  # of the tests that were asked for, and of the folder's recordings: they give the exit status
    folder: Results  # of all that the folder holds: they go into its files


def run_suite(workspace: Workspace, request: Request) -> RunResults:
    """The caller holds the folder's lock."""
    workspace.pipeline.check_request(request)
    suite, runner = workspace.folder.suite, SuiteRunner(workspace)
    generated: Mapping[str, Any] = {}
    if not (request.tests and holds_tests(workspace, request.tests)):
        generated = generate_suite(workspace, request).tests
    asked = suite.select(request.tests) or suite.ids()
    fresh = _run(workspace, runner, {id: generated.get(id) for id in asked}, request)
    if request.until_covered:
        _close_gaps(workspace, runner, fresh, request)

    whole = folder_results(workspace, workspace.setup.config.sut_name, fresh=fresh)
    if not request.tests and len(whole.runs) == len(fresh):
        return RunResults(whole, whole)
    own = results_of(workspace.project, [*fresh.values(), *whole.recordings], workspace.folder)
    # A failure that counts for the folder, though no test of the suite is there to replace it.
    stored = (RunId.of_trace(trace.path) for trace in whole.runs)
    left_over = [run.trace for run in stored if run and run not in fresh and workspace.folder.is_retired(run)]
    own = replace(
        own,
        sut=whole.sut,
        seed=whole.seed,
        narrowed=whole.narrowed,
        unrun=tuple(test for test in whole.unrun if test in asked),
        retired=(*whole.retired, *left_over),
    )
    return RunResults(own, whole)


def run_if_missing(workspace: Workspace, names: Sequence[str]) -> set[str]:
    """The ids of these tests, or of all that have run. Unless they all have, they are run now."""
    folder = workspace.folder
    sut = workspace.setup.config.sut_name
    have_run = set() if folder.is_campaign_pending(sut) else {run.test for run in folder.runs_of(sut)}
    known = folder.suite.ids_by_name(names)
    ids = {known.get(name, name) for name in names} or have_run
    if ids and ids <= have_run:
        return ids
    if not has_current_suite(workspace):
        generate_suite(workspace, Request())
    asked = folder.suite.select(names) or folder.suite.ids()
    unplaced = dict.fromkeys(id for id in asked if not folder.suite.playable_files(id))
    workspace.pipeline.prepare(folder, unplaced, 1, workspace.seed, workspace.executor, workspace.progress)
    SuiteRunner(workspace).run_tests(asked)
    return set(asked)


def _run(
    workspace: Workspace, runner: SuiteRunner, tests: Mapping[str, Any], request: Request
) -> dict[RunId, TraceResult]:
    unexpressed = workspace.pipeline.prepare(
        workspace.folder, tests, request.samples, workspace.seed, workspace.executor, workspace.progress
    )
    results = {finished.id: finished.result for finished in runner.run_tests(list(tests), request.repeats)}
    if results:  # the target's warnings belong to no one run
        first = next(iter(results))
        warnings = tuple(f"in some scenes of this run, {one.message}" for one in unexpressed)
        results[first] = with_warnings(results[first], warnings)
    return results


def _close_gaps(workspace: Workspace, runner: SuiteRunner, fresh: dict[RunId, TraceResult], request: Request) -> None:
    """Adds further rounds of tests to `fresh`, each aimed at the goals that the runs so far have not ticked."""
    if fresh and all(trace.error for trace in fresh.values()):
        return  # more tests would only crash as well
    budget = FURTHER_TESTS if request.budget is None else request.budget - len(workspace.folder.suite.ids())
    lacking = _lacking(workspace, fresh, request.criterion)
    seed, fruitless = workspace.seed, 0
    while lacking and budget > 0 and fruitless < _FRUITLESS_ROUNDS:
        seed += 1
        aimed = Request(strategies=STRATEGIES, goals=list(lacking), budget=budget)
        more = workspace.pipeline.generate(workspace.folder, aimed, seed, workspace.progress).tests
        budget -= len(more)
        if more:
            fresh |= _run(workspace, runner, more, request)
        before, lacking = lacking, _lacking(workspace, fresh, request.criterion)
        fruitless = fruitless + 1 if lacking == before else 0


def _lacking(workspace: Workspace, fresh: Mapping[RunId, TraceResult], criterion: str | None) -> dict[str, int]:
    """The hits that each goal still needs in the runs: all goals, or the boxes of one criterion."""
    gaps = results_of(workspace.project, fresh.values(), workspace.folder).coverage.uncovered
    wanted = (gap for gap in gaps if criterion is None or (gap.metric, gap.kind) == ("situation", criterion))
    return {gap.name: gap.hits - gap.in_run for gap in wanted}
