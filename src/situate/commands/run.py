"""`situate run`: the main job, from the model to the report."""

from collections.abc import Sequence
from pathlib import Path

from situate.campaign.folder import OutputFolder
from situate.campaign.results import Results
from situate.commands.concretise import concretise_tests
from situate.commands.generate import generate_tests
from situate.commands.project import PathLike, Project, open_project
from situate.commands.report import judge_folder, publish, results_of
from situate.commands.simulate import simulate_tests, simulation_target
from situate.model.progress import Progress


def run_project(
    project: PathLike | Project,
    *,
    out: PathLike = "out",
    sut: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
    tests: Sequence[str] = (),
    strategies: Sequence[str] = (),
    samples: int = 1,
    allow_inconclusive: bool = False,
    allow_untested: bool = False,
    progress: Progress | None = None,
) -> Results:
    """Generates, places, simulates and judges the project's tests, and writes the results and the report."""
    project = open_project(project)
    target = simulation_target(project)
    generate_tests(project, out=out, strategies=strategies, seed=seed, progress=progress)
    concretise_tests(project, out=out, target=target, samples=samples, seed=seed, tests=tests, progress=progress)
    campaign = simulate_tests(project, out=out, sut=sut, jobs=jobs, tests=tests, progress=progress)
    folder = OutputFolder(Path(out))
    results = results_of(project, judge_folder(project, folder, [run.path for run in campaign.runs], progress), folder)
    publish(project, folder, results, allow_inconclusive=allow_inconclusive, allow_untested=allow_untested)
    return results
