"""`situate run`: the main job, from the model to the report."""

from collections.abc import Sequence
from contextlib import suppress

from situate.base.diagnostic import InputError
from situate.base.progress import Progress
from situate.campaign.pipeline import Request
from situate.campaign.whole_run import run_suite
from situate.campaign.workspace import Workspace
from situate.project.loader import PathLike, Project
from situate.report.junit import Waivers
from situate.report.publish import replacing_results, withdraw, withdraw_earlier, write_page, write_verdicts
from situate.search.shrinking import kinds_of, shrink_kinds
from situate.store.layout import DEFAULT_FOLDER
from situate.store.results import Results

_SHRINK_EACH, _SHRINK_ALL = 80, 200
"""Simulations for shrinking one kind of failure, and all of them."""
_SHRINK_KINDS = 20


def run_project(
    project: PathLike | Project,
    *,
    out: PathLike = DEFAULT_FOLDER,
    sut: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
    tests: Sequence[str] = (),
    strategies: Sequence[str] = (),
    criterion: str | None = None,
    budget: int | None = None,
    samples: int = 1,
    repeats: int | None = None,
    until_covered: bool = False,
    shrink: bool = True,
    resume: bool = False,
    scheduler: str | None = None,
    allow_inconclusive: bool = False,
    allow_untested: bool = False,
    progress: Progress | None = None,
) -> Results:
    """Generates, places, simulates and judges the project's tests, and writes the results and the report.

    With `until_covered`, further tests are aimed at the goals that no run has ticked; `budget` counts those too. With
    `shrink`, the report has a smaller case for each kind of failure. A project with a net runs its sequences instead.
    What is returned is about the tests that were asked for; the files are about all that the folder holds.
    """
    workspace = Workspace(
        project, out, sut=sut, seed=seed, jobs=jobs, resume=resume, scheduler=scheduler, progress=progress
    )
    request = Request(
        tests=tests,
        strategies=strategies,
        criterion=criterion,
        budget=budget,
        samples=samples,
        repeats=repeats,
        until_covered=until_covered,
    )
    waivers = Waivers(inconclusive=allow_inconclusive, untested=allow_untested, unrun=bool(tests))
    folder = workspace.folder
    withdraw_earlier(folder)
    workspace.pipeline.check_request(request)  # so a mistyped project leaves no new folder behind
    with workspace.lock():
        with replacing_results(folder):
            name = workspace.setup.config.sut_name
            withdraw(folder, sut=name)
            folder.announce_campaign(name)
            results = run_suite(workspace, request)
            write_verdicts(folder, results.folder, waivers)
            kinds = kinds_of(results.own.traces)[:_SHRINK_KINDS] if shrink else []
            if not kinds:
                write_page(workspace.project, folder, results.folder)
        # Shrinking may take longer than CI waits. The failures are known by now, so they stand if it is cancelled.
        if kinds:
            with suppress(InputError):  # `shrink` says what is in its way
                shrink_kinds(workspace, kinds, min(_SHRINK_ALL, _SHRINK_EACH * len(kinds)))
            write_page(workspace.project, folder, results.folder)
    return results.own
