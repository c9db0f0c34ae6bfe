"""`situate coverage`: how much of every metric the tests and traces of an output folder cover."""

from collections.abc import Collection
from pathlib import Path

from situate.base.diagnostic import InputError, suggest
from situate.base.progress import Progress
from situate.commands.report import current_results
from situate.coverage.goal import GOALS_FILE
from situate.coverage.summary import Coverage
from situate.project.loader import PathLike, Project, open_project
from situate.store.folder import OutputFolder
from situate.store.results import RESULTS_FILE


def measure_coverage(
    project: PathLike | Project,
    *,
    out: PathLike = "out",
    sut: str | None = None,
    metrics: Collection[str] = (),
    progress: Progress | None = None,
) -> Coverage:
    """The coverage of the folder's tests, its runs and the recordings added to it, for all metrics or these.

    The name of a criterion stands for its boxes. Traces without current verdicts are judged now. Nothing is written.
    """
    project, folder = open_project(project), OutputFolder(Path(out))
    if not any((folder.path / name).exists() for name in ("tests", GOALS_FILE, RESULTS_FILE)):
        hint = "make some with 'situate generate', or add recordings with 'situate evaluate --out'"
        raise InputError.at(folder.path, "there are no tests or results here", hint)
    coverage = current_results(project, folder, sut, progress).coverage
    known = [*coverage.metrics, *coverage.criteria]
    for metric in metrics:
        if metric not in known:
            message = f"the project has no goals of the metric '{metric}'"
            raise InputError.at(project.folder, message, suggest(metric, known))
    return coverage.of(metrics) if metrics else coverage
