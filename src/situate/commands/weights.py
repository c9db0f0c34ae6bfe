"""`situate weights`: finds for each weight a scene whose outcome depends on it."""

from collections.abc import Sequence

from situate.base.progress import Progress
from situate.campaign.workspace import Workspace
from situate.project.loader import PathLike, Project
from situate.search.starting import open_evaluator, require_tunable, tests_of
from situate.search.weights_shown import WeightCoverage, show_weights
from situate.store.layout import DEFAULT_FOLDER


def cover_weights(
    project: PathLike | Project,
    *,
    out: PathLike = DEFAULT_FOLDER,
    tests: Sequence[str] = (),
    budget: int = 1000,
    search: bool = True,
    sut: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
    resume: bool = False,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> WeightCoverage:
    """Leaves the scenes in its own folder in `out`. Without `search`, it measures only the suite's own."""
    workspace = Workspace(
        project, out, sut=sut, seed=seed, jobs=jobs, resume=resume, scheduler=scheduler, progress=progress
    )
    require_tunable(workspace)
    with workspace, open_evaluator(workspace, "weights", budget) as evaluator:
        return show_weights(evaluator, tests_of(workspace, tests), searches=search)
