"""Joins a project to a search: the evaluator that runs its trials, and the tests that it starts from."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from situate.base.diagnostic import InputError, suggest
from situate.base.progress import Progress
from situate.commands.generate import generate_tests
from situate.commands.selection import ids_of
from situate.commands.simulate import config_of
from situate.coverage.goal import GOALS_FILE, GoalsFile
from situate.model.context import AbstractTest
from situate.model.scene import Scene
from situate.model.verdict import TraceResult
from situate.project.loader import PathLike, Project
from situate.simulate.job import Job, RunConfig
from situate.store.folder import OutputFolder, read_json
from situate.store.validation import read_fitting

if TYPE_CHECKING:
    from situate.search.evaluator import Evaluator
    from situate.targets.render import Renderer

MOST_SIMULATIONS = 100_000


@contextmanager
def open_evaluator(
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
) -> Iterator["Evaluator"]:
    """The search of this name has `search/<name>` in the output folder, which is an output folder in its own right."""
    from situate.campaign.workers import start_workers
    from situate.search.evaluator import Evaluator

    check_budget(budget)
    if jobs is not None and jobs < 1:
        raise InputError.at("", f"jobs must be at least 1, not {jobs}")
    config = config_of(project, sut, is_remote=scheduler is not None)
    renderer, folder = renderer_of(project, config), OutputFolder(Path(out, "search", name))
    with (
        start_workers(config, jobs=jobs, scheduler=scheduler) as workers,
        closing(
            Evaluator(config, renderer, workers, folder, budget=budget, resume=resume, progress=progress)
        ) as evaluator,
    ):
        yield evaluator
        evaluator.finish()


def check_budget(budget: int) -> None:
    if not 1 <= budget <= MOST_SIMULATIONS:
        raise InputError.at("", f"budget must be from 1 to {MOST_SIMULATIONS}, not {budget}")


def check_requirement(project: Project, name: str | None) -> None:
    if name is not None and name not in (known := project.specification.requirements):
        raise InputError.at(project.folder, f"there is no requirement '{name}'", suggest(name, known))


def renderer_of(project: Project, config: RunConfig) -> "Renderer | None":
    from situate.targets.render import Renderer
    from situate.targets.target import SCENE

    target, settings = config.simulation.target_name, project.settings.target
    return None if target == SCENE else Renderer(project.specification, target, settings, project.settings_file)


def tests_of(
    project: Project, out: PathLike, names: Sequence[str], seed: int, progress: Progress | None = None
) -> list[AbstractTest]:
    """The folder's tests, or those with these ids or written names. It gets new ones if the model has changed."""
    folder = OutputFolder(Path(out))
    if (
        not (folder.path / GOALS_FILE).is_file()
        or read_json(folder.path / GOALS_FILE, GoalsFile).model != project.digest
    ):
        generate_tests(project, out=out, seed=seed, progress=progress)
    tests = {}
    for name in folder.names("tests/*/context.json"):
        id = name.split("/")[1]
        tests[id] = replace(read_fitting(folder.path / name, AbstractTest, project.specification), id=id)
    if not tests:
        raise InputError.at(folder.path, "there are no tests here", "make some with 'situate generate'")
    return [tests[id] for id in ids_of(folder, names) or tests]


def read_scene(project: Project, path: Path) -> Scene:
    return read_fitting(path, Scene, project.specification)


def scene_of_run(project: Project, folder: OutputFolder, trace: TraceResult) -> Scene:
    """With the run's seed, which would otherwise follow from the test's id and the number of the repeat."""
    _, _, test, number, _ = trace.path.split("/")
    home = folder.path / "tests" / test
    scene = replace(read_scene(project, home / (trace.scene or "scene.json")), test=test)
    repeat = (int(number) - 1) // len(list(home.glob("scene*.json")))
    return replace(scene, run_seed=Job(scene, {}, repeat=repeat).seed)


def require_tunable(project: Project, sut: str | None) -> None:
    config = config_of(project, sut, is_remote=True)
    if not config.sut.tunable:
        hint = f"give ranges, as in tunable = {{ {next(iter(config.sut.parameters), 'NAME')} = [LOW, HIGH] }}"
        raise InputError.at(project.settings_file, f"sut.{config.sut_name} has no tunable parameters", hint)


def warnings_of(evaluator: "Evaluator") -> tuple[str, ...]:
    """A run that broke off shows nothing, so the user must hear of it."""
    errors = [score.error for _, score in evaluator.runs if score.error]
    return (
        *evaluator.warnings,
        *(f"{len(errors)} of {evaluator.spent} runs broke off; the first: {one}" for one in errors[:1]),
    )
