"""`situate repair`: the smallest change of weights that removes failures and breaks no test that passed."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from situate.base.diagnostic import InputError
from situate.base.progress import Progress
from situate.commands.searching import open_evaluator, read_scene, require_tunable, tests_of, warnings_of
from situate.model.scene import Scene
from situate.project.loader import PathLike, Project, open_project
from situate.search.adaptive import Situation
from situate.store.folder import as_json
from situate.store.results import PASSED, UNJUDGED, VIOLATED

if TYPE_CHECKING:
    from situate.search.evaluator import Evaluator
    from situate.search.repair_search import RepairCase

RESULT_FILE = "repair.json"
_SCENES = "tests/*/scene*.json"


class Repaired(Struct, frozen=True, kw_only=True):
    """The content of `repair.json`."""

    version: Literal[1] = 1
    model: str  # the hash of the ontology and the scenario files
    sut: str
    seed: int
    simulations: int
    failures: tuple[str, ...]  # the scenes to repair
    guards: int  # the other scenes, in which no requirement may fare worse
    unjudged: int  # scenes that broke off under the present weights, and failures whose repair did not hold again
    present: dict[str, float]
    weights: dict[str, float] | None  # those to change; none where no repair was found
    size: float | None  # the sum of the shares of their ranges by which they move
    table: tuple[Situation, ...]
    warnings: tuple[str, ...]

    def status(self) -> int:
        """1 if no repair was found; else 3 if it could not be checked against every scene."""
        return VIOLATED if self.weights is None else UNJUDGED if self.unjudged else PASSED


def repair_weights(
    project: PathLike | Project,
    scenes: Sequence[PathLike] = (),
    *,
    out: PathLike = "out",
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

    It writes `out/search/repair`, and leaves the project's settings alone.
    """
    from situate.search.objective import search_objectives
    from situate.search.repair import repair
    from situate.search.repair_search import holds_again
    from situate.search.space import WeightSpace
    from situate.search.table import leave_records

    project = open_project(project)
    require_tunable(project, sut)
    search_objective = search_objectives(project.specification, [objective] if objective else [])[0]
    paths = [path for one in scenes for path in _scene_files(Path(one))]
    given = {
        str(path): read_scene(project, path) for path in paths or sorted(Path(out, "search/falsify").glob(_SCENES))
    }
    with open_evaluator(
        project, out, "repair", budget=budget, sut=sut, jobs=jobs, resume=resume, scheduler=scheduler, progress=progress
    ) as evaluator:
        every = given | _suite(project, Path(out), seed, progress)
        cases = _cases(evaluator, every, given if scenes else every)
        space, failing = WeightSpace(evaluator.config.sut), [name for name, case in cases.items() if case.is_failure]
        if scenes and (passing := [name for name in given if name in cases and name not in failing]):
            evaluator.warnings[f"{len(passing)} of the given scenes violate nothing, such as {passing[0]}"] = None
        weights, table, curve = (
            repair(evaluator, search_objective, list(cases.values()), seed) if failing else ({}, [], ())
        )
        if weights is None and (silenced := _silenced(evaluator, cases.values())):
            evaluator.warnings[
                f"{silenced} runs passed only as a requirement was triggered less, which is no repair"
            ] = None
        lucky = [name for name in failing if weights and not holds_again(evaluator, cases[name], weights)]
        for name in lucky:
            evaluator.warnings[f"{name} gave other verdicts when it was run again, so its repair may be luck"] = None
        if (repeats := evaluator.config.simulation.repeats) > 1:
            evaluator.warnings[f"only the first of each scene's {repeats} repeats is tried"] = None
        result = Repaired(
            model=project.digest,
            sut=evaluator.config.sut_name,
            seed=seed,
            simulations=evaluator.spent,
            failures=tuple(failing),
            guards=len(cases) - len(failing),
            unjudged=sum(score.error is not None for trial, score in evaluator.runs if not trial.weights) + len(lucky),
            present=space.present,
            weights=weights,
            size=None if weights is None else space.size(weights),
            table=tuple(table),
            warnings=warnings_of(evaluator),
        )
        leave_records(evaluator, "The size of the smallest repair", {"repair": curve})
        evaluator.folder.write(RESULT_FILE, as_json(result))
        return result


def _silenced(evaluator: "Evaluator", cases: Iterable["RepairCase"]) -> int:
    failures = {id(case.scene): case for case in cases if case.is_failure}
    runs = ((failures.get(id(trial.scene)), score) for trial, score in evaluator.runs)
    return sum(score.passed and not case.accepts(score) for case, score in runs if case)


def _scene_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if not (found := sorted([*path.glob(_SCENES), *path.glob("scene*.json")])):
        raise InputError.at(
            path, "there are no scenes here", "name a scene.json, or a folder such as out/search/falsify"
        )
    return found


def _suite(project: Project, out: Path, seed: int, progress: Progress | None) -> dict[str, Scene]:
    """The scenes that the folder has for each test, or the one that it would get."""
    from situate.search.space import first_scene

    scenes: dict[str, Scene] = {}
    for test in tests_of(project, out, (), seed, progress):
        placed = {
            str(path): read_scene(project, path) for path in sorted((out / "tests" / test.id).glob("scene*.json"))
        }
        scenes |= placed or {str(out / "tests" / test.id): first_scene(project.specification, test, seed)}
    return scenes


def _cases(evaluator: "Evaluator", scenes: dict[str, Scene], suspects: dict[str, Scene]) -> dict[str, "RepairCase"]:
    """Runs every scene under the present weights."""
    from situate.search.evaluator import Candidate
    from situate.search.repair_search import RepairCase

    if evaluator.budget < 3 * len(scenes):
        hint = f"give a budget of at least {3 * len(scenes)}"
        raise InputError.at(
            "", f"{evaluator.budget} simulations are too few to check a repair on {len(scenes)} scenes", hint
        )
    scores = evaluator.run(map(Candidate, scenes.values()))
    return {
        name: RepairCase(scene, score, name in suspects and bool(score.violated))
        for (name, scene), score in zip(scenes.items(), scores, strict=True)
        if score.error is None
    }
