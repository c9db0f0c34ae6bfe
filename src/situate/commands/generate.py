"""`situate generate`: abstract tests for a project's goals."""

from collections.abc import Collection, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from situate.base.diagnostic import InputError, suggest
from situate.base.progress import Progress
from situate.campaign.proofs import trusted_outcomes
from situate.coverage.goal import GOALS_FILE, PROOFS, GoalOutcome, GoalsFile
from situate.generate.settings import STRATEGIES
from situate.model.context import AbstractTest
from situate.project.loader import PathLike, Project, open_project
from situate.store.folder import OutputFolder, as_json, read_json


class Generated(Struct, frozen=True, kw_only=True):
    """The tests that the command wrote, and the goals that it accounts for."""

    version: int = 1
    tests: tuple[AbstractTest, ...]
    goals: tuple[GoalOutcome, ...]


def generate_tests(
    project: PathLike | Project,
    *,
    out: PathLike = "out",
    strategies: Sequence[str] = (),
    fragment: str | None = None,
    criterion: str | None = None,
    seed: int = 0,
    budget: int | None = None,
    goals: Sequence[str] = (),
    progress: Progress | None = None,
) -> Generated:
    """Writes a suite to `out`, in place of the one before. With no strategy, fragment or criterion, the default one.

    With `goals`, the folder keeps its tests, and gains different ones that are aimed at the goals of these names.
    """
    from situate.campaign.kept import kept_test
    from situate.generate.generator import chosen_tests, outcomes, run_strategies
    from situate.generate.strategies.minimal import smallest
    from situate.generate.suite import Suite, SuiteOptions

    project, folder = open_project(project), OutputFolder(Path(out))
    if project.system:
        raise InputError.at(project.settings_file, "a net's tests are sequences", "use 'situate protocol generate'")
    specification, settings = project.specification, project.settings.generate
    _require(project, "strategy", strategies, STRATEGIES)
    _require(project, "context", [] if fragment is None else [fragment], specification.contexts)
    _require(project, "criterion", [] if criterion is None else [criterion], specification.criteria)
    if budget is not None and budget < 1:
        raise InputError.at(project.folder, f"a budget of {budget} tests is too small", "give at least 1")
    default = not strategies and fragment is None and criterion is None
    names = (
        {*(STRATEGIES if settings.strategies is None else settings.strategies), "written"} if default else {*strategies}
    )
    known = folder.names("tests/*/context.json") if goals else ()
    order = SuiteOptions(
        seed=seed,
        budget=budget or (settings.budget if default else None),
        combine=settings.combine,
        duration=project.settings.simulation.duration,
        limit_effort=default and settings.strategies is None,
        only=frozenset(goals) or None,
        known=tuple(read_json(folder.path / name, AbstractTest) for name in known),
    )
    suite = Suite(specification, order)
    _require(project, "goal", goals, suite.goals)
    if fragment is not None:
        smallest(suite, specification.contexts[fragment])
    if criterion is not None:
        names.add("criteria")
    criteria = list(specification.criteria) if criterion is None else [criterion]
    run_strategies(suite, names, criteria, project.tests, progress)
    tests = chosen_tests(suite)
    if default and not goals:
        tests = [test for test in tests if test.id not in project.kept]
        tests += (kept_test(suite, kept, file) for kept, file in project.kept.values())
    found = tuple(outcomes(suite, (*order.known, *tests), project.folder))
    used = tuple(name for name in STRATEGIES if name in names)
    account = GoalsFile(model=project.digest, proofs=PROOFS, seed=seed, strategies=used, goals=found)
    _write(project, folder, tests, _merged(project, folder, account) if goals else account, replacing=not goals)
    return Generated(tests=tuple(tests), goals=found)


def _require(project: Project, kind: str, names: Collection[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise InputError.at(project.folder, f"there is no {kind} '{name}'", suggest(name, known))


def _merged(project: Project, folder: OutputFolder, account: GoalsFile) -> GoalsFile:
    """The folder's account, brought up to date."""
    path = folder.path / GOALS_FILE
    if not path.exists() or (old := read_json(path, GoalsFile)).model != account.model:
        return account
    goals = {goal.name: goal for goal in (*trusted_outcomes(project, old), *account.goals)}
    return replace(old, proofs=PROOFS, goals=tuple(goals.values()))


def _write(
    project: Project, folder: OutputFolder, tests: list[AbstractTest], account: GoalsFile, *, replacing: bool
) -> None:
    from situate.ontology.ecore import write_ecore
    from situate.ontology.xmi import XmiWriter

    metamodel = project.specification.metamodel
    writer, ids = XmiWriter(metamodel), {test.id for test in tests}
    folder.write("metamodel.ecore", write_ecore(metamodel))
    for test in tests:
        folder.write(f"tests/{test.id}/context.json", as_json(test))
        folder.write(f"tests/{test.id}/context.xmi", writer.write(test))
    folder.write(GOALS_FILE, as_json(account))
    if replacing:
        folder.prune("tests/", {name for name in folder.names("tests/*/**/*") if name.split("/")[1] in ids})
