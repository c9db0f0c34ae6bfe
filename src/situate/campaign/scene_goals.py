"""Checks what a folder says of the goals of its scenes, where that cannot be taken on trust."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.campaign.judging import open_judged
from situate.coverage.goal import Goal, GoalOutcome, GoalsFile
from situate.coverage.outputs import without_outputs
from situate.model.context import AbstractTest
from situate.model.expression import is_spatial
from situate.model.verdict import TraceResult
from situate.project.loader import Project
from situate.semantics.matcher import evaluate
from situate.semantics.world import world_of
from situate.store.validation import problems_of

if TYPE_CHECKING:
    from situate.generate.suite import Suite


class SceneGoals:
    """The `GoalKeeper` of a project of scenes."""

    checks: Mapping[str, str] = {}

    def __init__(self, project: Project) -> None:
        self._project = project

    def counted(self, tests: Iterable[AbstractTest], goals: GoalsFile | None) -> Iterable[AbstractTest]:
        return recounted(self._project, tests, goals)

    def own_goals(self, outcomes: Iterable[GoalOutcome]) -> list[Goal]:
        return []

    def is_same_model(self, goals: GoalsFile) -> bool:
        return goals.model == self._project.digest

    def prove_again(self, goals: GoalsFile) -> Mapping[str, GoalOutcome]:
        return proved_again(self._project, goals)

    def refutes(self, folder: Path, goal: Goal, proof: GoalOutcome, trace: TraceResult) -> bool:
        return keeps_premises(self._project, folder, goal, proof, trace)


def recounted(project: Project, tests: Iterable[AbstractTest], goals: GoalsFile | None) -> Iterator[AbstractTest]:
    """Tests of an older model, and those that list no goals, are placed and rehearsed again."""
    is_current = goals is not None and goals.model == project.digest
    suite = None  # it is costly to make, and seldom needed
    for test in tests:
        if is_current and test.goals:
            yield test
        else:
            suite = suite or _empty_suite(project, goals.seed if goals else 0)
            again = _rehearsed(suite, test) or AbstractTest()
            yield replace(test, goals=again.goals, interactions=again.interactions, pairs=again.pairs)


def proved_again(project: Project, goals: GoalsFile) -> dict[str, GoalOutcome]:
    from situate.generate.generator import infeasible

    suite, proved = _empty_suite(project, goals.seed), {}
    for outcome in goals.goals:
        goal = suite.goals.get(outcome.name)
        proof = suite.proofs.of(goal) if goal and outcome.status == "infeasible" else None
        if goal and proof:
            proved[outcome.name] = infeasible(project.specification, goal, proof, project.folder)
    return proved


def keeps_premises(project: Project, folder: Path, goal: Goal, proof: GoalOutcome, trace: TraceResult) -> bool:
    """False too for a trace that cannot be read once more, such as a stream."""
    from situate.generate.premises import BrokenPremises, broken_premises
    from situate.generate.proofs import requirements_of

    specification, path = project.specification, folder / trace.path
    if not (path.is_file() or path.is_dir()) or not specification.constraints.keys() >= set(proof.conflict):
        return False
    try:
        records = open_judged(project, folder, trace).records()
        broken = broken_premises(specification, [records], proof.conflict, requirements_of(specification, goal))
    except InputError:
        return False
    return broken == BrokenPremises()


def _empty_suite(project: Project, seed: int) -> "Suite":
    from situate.generate.suite import Suite, SuiteOptions

    return Suite(project.specification, SuiteOptions(seed=seed, duration=project.settings.simulation.duration))


def _rehearsed(suite: "Suite", test: AbstractTest) -> AbstractTest | None:
    """None, if the test no longer fits the ontology, the hard constraints or the base scene."""
    specification = suite.specification
    if any(problems_of(test, specification)):
        return None
    world, broken = world_of(specification, test), []
    for name, constraint in without_outputs(specification).constraints.items():
        # A test has no coordinates, so for a spatial constraint its own word must do.
        holds = name not in test.violates if is_spatial(constraint.condition) else evaluate(world, constraint.condition)
        if not holds and constraint.hard:
            return None
        if not holds:
            broken.append(name)
    try:
        adopted = suite.adopt(replace(test, violates=tuple(broken)))
    except InputError:
        return None
    return adopted if isinstance(adopted, AbstractTest) else None
