"""Has two systems meet the same tests in one output folder."""

from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from situate.campaign.pipeline import Request
from situate.campaign.provenance import systems_of
from situate.campaign.whole_run import RunResults, run_suite
from situate.campaign.workspace import Workspace
from situate.model.timed import is_timed


def run_both(old: Workspace, new: Workspace, request: Request) -> tuple[RunResults, RunResults]:
    """The two share their folder, whose lock the caller holds."""
    request = replace(request, keeps_suite=True)
    of_old = _run(old, request)
    of_new = of_old if new.sut == old.sut else _run(new, request)
    # Each has had further tests timed from its own runs. A flaw of either shows only if the other meets those too.
    timed_for_old, timed_for_new = _timed_tests(of_old), _timed_tests(of_new)
    of_old = _with_tests(old, request, of_old, sorted(timed_for_new - timed_for_old))
    of_new = _with_tests(new, request, of_new, sorted(timed_for_old - timed_for_new))
    return of_old, of_new


def _run(workspace: Workspace, request: Request) -> RunResults:
    workspace.folder.announce_campaign(workspace.setup.config.sut_name)
    try:
        return run_suite(workspace, request)
    finally:
        workspace.end_workers()  # the other system needs the cores, and perhaps the port


def _timed_tests(results: RunResults) -> set[str]:
    return {trace.test for trace in results.own.runs if trace.test and is_timed(trace.test)}


def _with_tests(workspace: Workspace, request: Request, earlier: RunResults, tests: Sequence[str]) -> RunResults:
    if not tests:
        return earlier
    more = _run(workspace, replace(request, tests=tests))
    traces = (*earlier.own.runs, *more.own.runs)
    own = structs.replace(
        earlier.own,
        traces=traces,
        systems=systems_of(workspace.folder, traces),
        unrun=(*earlier.own.unrun, *more.own.unrun),
        unmoved=more.folder.unmoved,
    )
    return RunResults(own, more.folder)
