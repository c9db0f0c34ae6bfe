"""`situate run`: the main job, from the model to the report."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from situate.base.diagnostic import InputError
from situate.base.progress import Progress
from situate.base.time_limit import TimeIsUp, TimeLimit, seconds_of
from situate.campaign.failures import CRASH, FailureKind, NewFailure, has_hit_limit
from situate.campaign.pipeline import Request
from situate.campaign.whole_run import INTERRUPTED, run_suite
from situate.campaign.workspace import Workspace
from situate.model.verdict import TraceResult
from situate.project.loader import PathLike, Project
from situate.report.junit import Waivers
from situate.report.publish import replacing_results, withdraw, withdraw_earlier, write_page, write_verdicts
from situate.search.shrinking.cases import kinds_of, shrink_kinds, standing_cases
from situate.search.shrinking.shrunk import Shrinkage, Shrunk, shrunk_from
from situate.store.folder import OutputFolder
from situate.store.further import Further
from situate.store.layout import DEFAULT_FOLDER
from situate.store.results import Results

_SHRINK_EACH, _SHRINK_ALL = 80, 200
"""Simulations for shrinking one kind of failure, and all of them."""
_SHRINK_SIMULATED = 2500.0
"""Simulated seconds for all of that. A robot that is stuck makes each run last until its longest deadline."""
_SHRINK_KINDS = 20
_SHRINK_SHARE, _SHRINK_SECONDS = 0.2, 120.0
"""Of a time limit, and the most that is kept back for shrinking once a test has failed."""


def run_project(
    project: PathLike | Project,
    *,
    out: PathLike = DEFAULT_FOLDER,
    sut: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
    tests: Sequence[str] = (),
    strategies: Sequence[str] = (),
    fragment: str | None = None,
    criterion: str | None = None,
    budget: int | None = None,
    samples: int = 1,
    repeats: int | None = None,
    until_covered: bool = False,
    fail_fast: bool = False,
    run_for: str | float | None = None,
    shrink: bool = True,
    resume: bool = False,
    scheduler: str | None = None,
    allow_inconclusive: bool = False,
    allow_untested: bool = False,
    progress: Progress | None = None,
    news: Callable[[NewFailure | Further | Shrinkage], None] | None = None,
) -> Results:
    """Generates, places, simulates and judges the project's tests, and writes the results and the report.

    With `until_covered`, further tests are aimed at the goals that no run has ticked; `budget` counts those too. With
    `shrink`, the report has a smaller case for each kind of failure. A project with a net runs its sequences instead.
    What is returned is about the tests that were asked for; the files are about all that the folder holds.

    With `fail_fast`, it stops at the first failure. With `run_for`, such as "10min" or a number of seconds, it goes on
    with fresh tests and takes that long in all. `news` hears of each new kind of failure, of the fresh tests, and
    of the shrunk cases.
    """
    withdraw_earlier(OutputFolder(Path(out)))
    limit = TimeLimit() if run_for is None else TimeLimit(seconds_of(run_for))
    if run_for is not None and tests:
        raise InputError.at("", "give --test or --for, not both")
    limit.kept_back = 0.0 if run_for is None else _seconds_for_report(limit.seconds)
    for_shrinking = 0.0

    def tell(item: NewFailure | Further) -> None:
        nonlocal for_shrinking
        if shrink and not for_shrinking and isinstance(item, NewFailure) and _kinds_to_shrink([item.trace]):
            for_shrinking = min(_SHRINK_SHARE * limit.seconds, _SHRINK_SECONDS)
            limit.kept_back += for_shrinking
        if news:
            news(item)

    workspace = Workspace(
        project,
        out,
        sut=sut,
        seed=seed,
        jobs=jobs,
        resume=resume,
        scheduler=scheduler,
        progress=progress,
        time_limit=limit,
    )
    request = Request(
        tests=tests,
        strategies=strategies,
        fragment=fragment,
        criterion=criterion,
        budget=budget,
        samples=samples,
        repeats=repeats,
        until_covered=until_covered,
        fail_fast=fail_fast,
        time_limit=None if run_for is None else limit,
    )
    waivers = Waivers(inconclusive=allow_inconclusive, untested=allow_untested, unrun=bool(tests))
    folder = workspace.folder
    workspace.pipeline.check_request(request)  # so a mistyped project leaves no new folder behind
    with workspace.lock():
        with replacing_results(folder):
            name = workspace.setup.config.sut_name
            withdraw(folder, sut=name)
            folder.announce_campaign(name)
            results = run_suite(workspace, request, tell)
            is_interrupted = results.own.stopped == INTERRUPTED
            if results.folder.traces or not results.folder.stopped:
                write_verdicts(folder, results.folder, waivers)
            else:
                withdraw(folder, results.folder.stopped, sut=name)  # which keeps the list of recordings
            kinds = _kinds_to_shrink(results.own.traces) if shrink and not is_interrupted else []
            standing = standing_cases(workspace, results.folder.runs) if kinds else []
            if tests:  # a failure that is only run again keeps the case that it has, which may have had a larger budget
                kinds = [kind for kind in kinds if not shrunk_from(kind, standing)]
            if not kinds:
                write_page(workspace.project, folder, results.folder)
        # Shrinking may take longer than CI waits. The failures are known by now, so they stand if it is cancelled.
        if kinds:
            limit.kept_back -= for_shrinking
            shrinkage = _shrink(workspace, kinds, standing)
            write_page(workspace.project, folder, results.folder)
            if news:
                news(shrinkage)
    if is_interrupted:
        raise KeyboardInterrupt
    return results.own


def _kinds_to_shrink(traces: Sequence[TraceResult]) -> list[FailureKind]:
    """Each run that hangs takes a whole `step_limit`, so those are left to `situate shrink`."""
    return kinds_of(trace for trace in traces if not has_hit_limit(trace.error))[:_SHRINK_KINDS]


def _shrink(workspace: Workspace, kinds: Sequence[FailureKind], standing: Sequence[Shrunk]) -> Shrinkage:
    with suppress(InputError, TimeIsUp):  # `situate shrink` says what is in its way
        budget = min(_SHRINK_ALL, _SHRINK_EACH * len(kinds))
        return shrink_kinds(workspace, kinds, budget, standing, seconds=_SHRINK_SIMULATED)
    sut, crashes = workspace.setup.config.sut_name, sum(kind.requirement == CRASH for kind in kinds)
    return Shrinkage(model=workspace.project.digest, sut=sut, kinds=len(kinds), crashes=crashes)


def _seconds_for_report(limit: float) -> float:
    """What is kept back of a time limit to end the workers, sum up the runs and write the files."""
    return min(3 + limit / 100, limit / 4, 30.0)
