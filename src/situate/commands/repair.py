"""`situate repair`: the smallest change of weights that removes failures and breaks no test that passed."""

from collections.abc import Sequence
from pathlib import Path

from situate.base.progress import Progress
from situate.campaign.workspace import Workspace
from situate.project.loader import PathLike, Project
from situate.search.repaired import Repaired, read_scenes, repair_scenes
from situate.search.starting import open_evaluator, require_tunable
from situate.store.layout import DEFAULT_FOLDER


def repair_weights(
    project: PathLike | Project,
    scenes: Sequence[PathLike] = (),
    *,
    out: PathLike = DEFAULT_FOLDER,
    objective: str | None = None,
    budget: int = 1000,
    sut: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
    resume: bool = False,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Repaired:
    """`scenes` are the files of the failures, or folders of them. By default, what fails of the suite and `falsify`.

    It writes its own folder in `out`, and leaves the project's settings alone.
    """
    from situate.search.objective import search_objectives

    workspace = Workspace(
        project, out, sut=sut, seed=seed, jobs=jobs, resume=resume, scheduler=scheduler, progress=progress
    )
    require_tunable(workspace)
    guide = search_objectives(workspace.project.specification, [objective] if objective else [])[0]
    given = read_scenes(workspace, [Path(one) for one in scenes])
    with workspace, open_evaluator(workspace, "repair", budget) as evaluator:
        return repair_scenes(evaluator, guide, given, only_given=bool(scenes))
