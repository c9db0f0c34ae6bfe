"""The stages of `situate run`, from the model to the results: generate, prepare, run, and aim at what is left."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from msgspec.structs import replace

from situate.base.time_limit import TimeIsUp
from situate.campaign.failures import FailureCounter, NewFailure
from situate.campaign.further import FurtherTests
from situate.campaign.going_on import earlier_tally, suite_to_go_on_with
from situate.campaign.pipeline import Request
from situate.campaign.placing import check_robots
from situate.campaign.provenance import systems_of
from situate.campaign.results import folder_results
from situate.campaign.runs import FirstFailure, SuiteRunner
from situate.campaign.suite import earlier_failures, generate_suite, has_current_suite, holds_tests, times_encounters
from situate.campaign.summing import results_of
from situate.campaign.verdicts import with_warnings
from situate.campaign.workspace import Workspace
from situate.generate.settings import STRATEGIES
from situate.model.timed import is_timed
from situate.model.verdict import TraceResult
from situate.store.further import Further
from situate.store.layout import RunId
from situate.store.results import Results

FURTHER_TESTS = 200
"""The most that `until_covered` adds where there is no budget."""
_FRUITLESS_ROUNDS = 3
"""`until_covered` gives up after so many rounds in a row that tick nothing new."""

INTERRUPTED = "the command was interrupted"
_AT_FAILURE = "the command stopped at its first failure"
_SUITE_TOO_LONG = "the time was up before the suite had run"

News = Callable[[NewFailure | Further], None]
"""Is told of each new kind of failure as it comes, and now and then of how far the fresh tests have got."""


@dataclass(frozen=True)
class RunResults:
    own: Results  # of the tests that were asked for, and of the folder's recordings: they give the exit status
    folder: Results  # of all that the folder holds: they go into its files


def run_suite(workspace: Workspace, request: Request, news: News = lambda news: None) -> RunResults:
    """The caller holds the folder's lock. If it was cut short before any run, the results are `unfinished`."""
    workspace.pipeline.check_request(request)
    check_robots(workspace.project)
    tally, failures = earlier_tally(workspace), FailureCounter(news)
    runner = SuiteRunner(workspace, failures=failures, fail_fast=request.fail_fast)
    fresh: dict[RunId, TraceResult] | None = None  # until the suite has run
    try:
        fresh = _run_asked(workspace, runner, request)
        if request.goes_on and not (runner.has_given_up or _have_all_crashed(fresh)):
            FurtherTests(workspace, runner, failures, tally, news).run()
        if not request.goes_on:
            return _summed_up(workspace, request, fresh, "")
        stopped = ""
    except FirstFailure:
        stopped = _AT_FAILURE
    except TimeIsUp:
        stopped = _SUITE_TOO_LONG if fresh is None else ""
    except KeyboardInterrupt:
        if not request.goes_on:
            raise
        stopped = INTERRUPTED
    workspace.end_workers()
    if stopped and not runner.results:
        nothing = Results(sut=workspace.setup.config.sut_name, unfinished=stopped, stopped=stopped)
        return RunResults(nothing, nothing)
    return _summed_up(workspace, request, runner.results | (fresh or {}), stopped)


def _run_asked(workspace: Workspace, runner: SuiteRunner, request: Request) -> dict[RunId, TraceResult]:
    suite = workspace.folder.suite
    generated: Mapping[str, Any] = {}
    if request.goes_on or (request.keeps_suite and not request.tests):
        generated = suite_to_go_on_with(workspace, request)
    elif not (request.tests and holds_tests(workspace, request.tests)):
        generated = generate_suite(workspace, request).tests
    if not request.tests and times_encounters(workspace):
        fresh = _run_in_rounds(workspace, runner, generated, request)
    else:
        asked = suite.select(request.tests) or suite.ids()
        fresh = _run(workspace, runner, {id: generated.get(id) for id in asked}, request)
    if request.until_covered:
        _close_gaps(workspace, runner, fresh, request)
    if not request.is_narrowed and (failed := earlier_failures(workspace)):
        fresh |= {finished.id: finished.result for finished in runner.run_tests(failed, request.repeats)}
    return fresh


def _summed_up(workspace: Workspace, request: Request, fresh: Mapping[RunId, TraceResult], stopped: str) -> RunResults:
    suite = workspace.folder.suite
    asked = set(suite.select(request.tests) or suite.ids())
    whole = replace(folder_results(workspace, workspace.setup.config.sut_name, fresh=fresh), stopped=stopped)
    is_everything = not (request.is_narrowed or stopped)
    if is_everything or (not request.tests and len(whole.runs) == len(fresh)):
        return RunResults(whole, whole)
    own = results_of(workspace.project, [*fresh.values(), *whole.recordings], workspace.folder)
    # A failure that counts for the folder, though no test of the suite is there to replace it.
    stored = (RunId.of_trace(trace.path) for trace in whole.runs)
    left_over = [run.trace for run in stored if run and run not in fresh and workspace.folder.is_retired(run)]
    unrun = asked.intersection(whole.unrun)
    if stopped:  # an earlier command's run does not stand in for one that this has not got to
        unrun |= asked - {run.test for run in fresh}
    own = replace(
        own,
        stopped=stopped,
        further=whole.further if request.goes_on else None,
        sut=whole.sut,
        systems=systems_of(workspace.folder, fresh.values()),
        seed=whole.seed,
        narrowed=whole.narrowed,
        unrun=tuple(sorted(unrun)),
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


def _run_in_rounds(
    workspace: Workspace, runner: SuiteRunner, generated: Mapping[str, Any], request: Request
) -> dict[RunId, TraceResult]:
    from situate.campaign.encounters import EncounterRounds

    kept = workspace.folder.further().kept if request.goes_on or request.keeps_suite else ()
    ids = (*generated, *(id for id in workspace.folder.suite.ids() if id in kept or not is_timed(id)))
    suite = {id: generated.get(id) for id in ids}
    return EncounterRounds(workspace).run(suite, request, partial(_run, workspace, runner, request=request))


def _close_gaps(workspace: Workspace, runner: SuiteRunner, fresh: dict[RunId, TraceResult], request: Request) -> None:
    """Adds further rounds of tests to `fresh`, each aimed at the goals that the runs so far have not ticked."""
    if _have_all_crashed(fresh):
        return
    budget = FURTHER_TESTS if request.budget is None else request.budget - len(workspace.folder.suite.ids())
    lacking = _lacking(workspace, fresh, request.criterion)
    seed, fruitless = workspace.seed, 0
    while lacking and budget > 0 and fruitless < _FRUITLESS_ROUNDS:
        seed += 1
        aimed = Request(strategies=STRATEGIES, goals=list(lacking), budget=budget, time_limit=request.time_limit)
        more = workspace.pipeline.generate(workspace.folder, aimed, seed, workspace.progress).tests
        budget -= len(more)
        if more:
            fresh |= _run(workspace, runner, more, request)
        before, lacking = lacking, _lacking(workspace, fresh, request.criterion)
        fruitless = fruitless + 1 if lacking == before else 0


def _have_all_crashed(fresh: Mapping[RunId, TraceResult]) -> bool:
    """More tests would then only crash as well."""
    return bool(fresh) and all(trace.error for trace in fresh.values())


def _lacking(workspace: Workspace, fresh: Mapping[RunId, TraceResult], criterion: str | None) -> dict[str, int]:
    """The hits that each goal still needs in the runs: all goals, or the boxes of one criterion."""
    gaps = results_of(workspace.project, fresh.values(), workspace.folder).coverage.uncovered
    wanted = (gap for gap in gaps if criterion is None or (gap.metric, gap.kind) == ("situation", criterion))
    return {gap.name: gap.hits - gap.in_run for gap in wanted}
