"""What `repair` has found: its summary, and the steps from a folder's scenes to it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from situate.base.diagnostic import InputError, suggest
from situate.campaign.workspace import Workspace
from situate.model.scene import Scene
from situate.search.adaptive import Situation
from situate.search.evaluator import Candidate, Evaluator
from situate.search.starting import tests_of
from situate.store.documents import read_json
from situate.store.folder import scene_paths
from situate.store.results import PASSED, UNJUDGED, VIOLATED
from situate.store.validation import read_valid

if TYPE_CHECKING:
    from situate.search.objective import SearchObjective
    from situate.search.repair_search import RepairCase

_RUNS_A_SCENE = 3
"""The least budget: each scene runs as it is, and under a repair or two."""


class Repaired(Struct, frozen=True, kw_only=True):
    """The summary of `repair`."""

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
        if self.weights is None:
            return VIOLATED
        return UNJUDGED if self.unjudged else PASSED


def read_adaptive_table(workspace: Workspace, path: Path) -> Sequence[Situation]:
    """From the summary of an earlier repair."""
    table, config = read_json(path, Repaired).table, workspace.setup.config
    if not table:
        raise InputError.at(path, "its table has no situation", "run 'situate repair' on some failures first")
    for row in table:
        for name in row.weights:
            if name not in config.sut.parameters:
                message = f"sut.{config.sut_name} has no parameter '{name}'"
                raise InputError.at(path, message, suggest(name, config.sut.parameters))
    return table


def read_scenes(workspace: Workspace, named: Sequence[Path]) -> dict[str, Scene]:
    """By their paths: those in these files and folders, or else those that `falsify` has left."""
    paths = [] if named else scene_paths(workspace.folder.search("falsify").path)
    for path in named:
        found = scene_paths(path) if path.is_dir() else [path]
        if not found:
            hint = "name a scene's file, or a folder such as that of 'situate falsify'"
            raise InputError.at(path, "there are no scenes here", hint)
        paths += found
    return {str(path): read_valid(path, Scene, workspace.project.specification) for path in paths}


def repair_scenes(
    evaluator: Evaluator, objective: "SearchObjective", given: Mapping[str, Scene], *, only_given: bool
) -> Repaired:
    """Repairs what fails of the given scenes, and unless `only_given` of the suite's. The rest must fare no worse."""
    from situate.search.repair import repair
    from situate.search.repair_search import holds_again
    from situate.search.space import WeightSpace
    from situate.search.table import Curve, leave_records

    workspace, config = evaluator.workspace, evaluator.config
    scenes = {**given, **_suite_scenes(workspace)}
    cases = _cases(evaluator, scenes, given if only_given else scenes)
    failing = [name for name, case in cases.items() if case.is_failure]
    passing = [name for name in given if name in cases and name not in failing]
    if only_given and passing:
        evaluator.warn(f"{len(passing)} of the given scenes violate nothing, such as {passing[0]}")
    weights: dict[str, float] | None = {}  # with no failure, nothing needs to change
    table: Sequence[Situation] = ()
    curve: Curve = ()
    if failing:
        weights, table, curve = repair(evaluator, objective, list(cases.values()), workspace.seed)
    silenced = _silenced(evaluator, cases.values()) if weights is None else 0
    if silenced:
        evaluator.warn(f"{silenced} runs passed only as a requirement was triggered less, which is no repair")
    lucky = [name for name in failing if weights and not holds_again(evaluator, cases[name], weights)]
    for name in lucky:
        evaluator.warn(f"{name} gave other verdicts when it was run again, so its repair may be luck")
    if config.simulation.repeats > 1:
        evaluator.warn(f"only the first of each scene's {config.simulation.repeats} repeats is tried")
    broke_off = sum(score.error is not None for candidate, score in evaluator.runs if not candidate.weights)
    space = WeightSpace(config.sut)
    result = Repaired(
        model=workspace.project.digest,
        sut=config.sut_name,
        seed=workspace.seed,
        simulations=evaluator.spent,
        failures=tuple(failing),
        guards=len(cases) - len(failing),
        unjudged=broke_off + len(lucky),
        present=space.present,
        weights=weights,
        size=None if weights is None else space.size(weights),
        table=tuple(table),
        warnings=evaluator.all_warnings(),
    )
    leave_records(evaluator, "The size of the smallest repair", {"repair": curve})
    evaluator.folder.write_summary(result)
    return result


def _suite_scenes(workspace: Workspace) -> dict[str, Scene]:
    """The scenes that the folder has for each test, or the one that it would get."""
    from situate.search.space import first_scene

    suite, specification = workspace.folder.suite, workspace.project.specification
    scenes = {}
    for test in tests_of(workspace, ()):
        files = suite.scene_files(test.id)
        for file in files:
            scenes[str(suite.path(test.id, file))] = suite.read_scene(test.id, file, specification)
        if not files:
            scenes[str(suite.path(test.id))] = first_scene(specification, test, workspace.seed)
    return scenes


def _cases(evaluator: Evaluator, scenes: Mapping[str, Scene], suspects: Collection[str]) -> dict[str, "RepairCase"]:
    """Runs every scene under the present weights. Only one of the `suspects` can be a failure to repair."""
    from situate.search.repair_search import RepairCase

    least = _RUNS_A_SCENE * len(scenes)
    if evaluator.budget < least:
        message = f"{evaluator.budget} simulations are too few to check a repair on {len(scenes)} scenes"
        raise InputError.at("", message, f"give a budget of at least {least}")
    scores = evaluator.run(map(Candidate, scenes.values()))
    cases = {}
    for (name, scene), score in zip(scenes.items(), scores, strict=True):
        if score.error is None:
            cases[name] = RepairCase(scene, score, name in suspects and bool(score.violated))
    return cases


def _silenced(evaluator: Evaluator, cases: Iterable["RepairCase"]) -> int:
    """The runs of a failure that passed, and were not accepted as its repair."""
    failures = {id(case.scene): case for case in cases if case.is_failure}
    count = 0
    for candidate, score in evaluator.runs:
        case = failures.get(id(candidate.scene))
        if case and score.passed and not case.accepts(score):
            count += 1
    return count
