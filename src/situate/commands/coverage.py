"""`situate coverage`: how much of every metric the tests and traces of an output folder cover."""

from collections.abc import Collection

from msgspec.structs import replace

from situate.base.diagnostic import InputError, suggest
from situate.base.progress import Progress
from situate.campaign.results import folder_results
from situate.campaign.workspace import Workspace
from situate.coverage.summary import ENCOUNTER, INTERACTION, Coverage
from situate.project.loader import PathLike, Project
from situate.report.wording import doubts_about_runs
from situate.store.layout import DEFAULT_FOLDER


def measure_coverage(
    project: PathLike | Project,
    *,
    out: PathLike = DEFAULT_FOLDER,
    sut: str | None = None,
    metrics: Collection[str] = (),
    progress: Progress | None = None,
) -> Coverage:
    """The coverage of the folder's tests, its runs and the recordings added to it, for all metrics or these.

    The name of a criterion stands for its boxes. Traces without current verdicts are judged now. Nothing is written.
    """
    workspace = Workspace(project, out, progress=progress)
    project = workspace.project
    if workspace.folder.is_empty():
        hint = "make some with 'situate generate', or add recordings with 'situate evaluate --out'"
        raise InputError.at(workspace.folder.path, "there are no tests or results here", hint)
    results = folder_results(workspace, sut)
    coverage = results.coverage
    known = [*coverage.metrics, *coverage.criteria]
    if coverage.interactions:
        known.append(INTERACTION)
    if coverage.encounters:
        known.append(ENCOUNTER)
    for metric in metrics:
        if metric not in known:
            message = f"the project has no goals of the metric '{metric}'"
            raise InputError.at(project.folder, message, suggest(metric, known))
    return replace(coverage.of(metrics) if metrics else coverage, doubts=doubts_about_runs(results))
