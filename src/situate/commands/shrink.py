"""`situate shrink`: the fewest objects and events, and the roundest values, that still show each kind of failure."""

from collections.abc import Sequence

from situate.base.diagnostic import InputError
from situate.base.progress import Progress
from situate.campaign.results import folder_results
from situate.campaign.whole_run import run_if_missing
from situate.campaign.workspace import Workspace
from situate.project.loader import PathLike, Project
from situate.report.publish import write_page
from situate.search.evaluator import check_budget
from situate.search.shrinking.cases import kinds_of, shrink_kinds, standing_cases
from situate.search.shrinking.shrunk import Shrinkage
from situate.store.layout import DEFAULT_FOLDER


def shrink_failures(
    project: PathLike | Project,
    *,
    out: PathLike = DEFAULT_FOLDER,
    sut: str | None = None,
    tests: Sequence[str] = (),
    requirement: str | None = None,
    seed: int = 0,
    budget: int = 500,
    jobs: int | None = None,
    resume: bool = False,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Shrinkage:
    """Shrinks one failure of each kind among the runs in `out`, and writes the cases there, and the report.

    The runs are those of `sut`: by default, the one that was run last. If they are missing, the tests are run first.
    Else the results and the JUnit file stay as `run` or `report` wrote them, with their waivers.
    """
    workspace = Workspace(
        project, out, sut=sut, seed=seed, jobs=jobs, resume=resume, scheduler=scheduler, progress=progress
    )
    project, folder = workspace.project, workspace.folder
    if requirement is not None:
        known = [*project.specification.requirements, *workspace.pipeline.checks]
        project.require_known("requirement", [requirement], known)
    check_budget(budget)
    with workspace.lock():
        workspace.sut = sut or folder.system(None)
        name = workspace.setup.config.sut_name
        ids = run_if_missing(workspace, tests)
        results = folder_results(workspace, name)
        traces = [trace for trace in results.runs if trace.test in ids]
        kinds = [kind for kind in kinds_of(traces) if requirement in (None, kind.requirement)]
        if results.outdated and not kinds:
            message = f"the runs show no failure, but sut.{name} or its set-up has changed since"
            raise InputError.at(folder.path, message, "run the tests again with 'situate run'")
        missing = 0 if tests else len(results.unrun)
        errors = [trace for trace in traces if trace.error is not None]
        result = shrink_kinds(workspace, kinds, budget, standing_cases(workspace, results.runs), errors, missing)
        write_page(project, folder, results)
    return result
