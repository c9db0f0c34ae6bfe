"""Joins a project to a search: the lab that runs its trials, and the tests that it starts from."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from situate.campaign.folder import OutputFolder
from situate.commands.project import PathLike, Project
from situate.commands.simulate import bench_of
from situate.model.diagnostic import InputError
from situate.model.progress import Progress

if TYPE_CHECKING:
    from situate.search.lab import Lab

MOST_SIMULATIONS = 1_000_000


@contextmanager
def open_lab(
    project: Project,
    out: PathLike,
    name: str,
    *,
    budget: int,
    sut: str | None = None,
    jobs: int | None = None,
    resume: bool = False,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Iterator["Lab"]:
    """The search of this name has `search/<name>` in the output folder, which is an output folder in its own right."""
    from situate.campaign.workers import start_workers
    from situate.concretise.render import Renderer
    from situate.concretise.target import SCENE
    from situate.search.lab import Lab

    if not 1 <= budget <= MOST_SIMULATIONS:
        raise InputError.at("", f"budget must be from 1 to {MOST_SIMULATIONS}, not {budget}")
    if jobs is not None and jobs < 1:
        raise InputError.at("", f"jobs must be at least 1, not {jobs}")
    bench = bench_of(project, sut, is_remote=scheduler is not None)
    target, settings = bench.simulation.target_name, project.settings.target
    renderer = None if target == SCENE else Renderer(project.specification, target, settings, project.settings_file)
    folder = OutputFolder(Path(out, "search", name))
    with (
        start_workers(bench, jobs=jobs, scheduler=scheduler) as workers,
        closing(Lab(bench, renderer, workers, folder, budget=budget, resume=resume, progress=progress)) as lab,
    ):
        yield lab
        lab.finish()
