"""Generates the abstract tests that a command asks of a project of scenes."""

from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.base.progress import Progress
from situate.campaign.kept import kept_test
from situate.campaign.pipeline import Request
from situate.coverage.goal import PROOFS, GoalsFile
from situate.generate.generator import chosen_tests, outcomes, run_strategies
from situate.generate.limits import require_within_limits
from situate.generate.order import in_order_of_promise
from situate.generate.settings import STRATEGIES
from situate.generate.strategies.minimal import smallest, undisturbed
from situate.generate.suite import Suite, SuiteOptions
from situate.model.context import AbstractTest
from situate.project.loader import Project


def abstract_tests(
    project: Project, request: Request, seed: int, known: tuple[AbstractTest, ...], progress: Progress
) -> tuple[list[AbstractTest], GoalsFile]:
    """The tests, which differ from the `known` ones, and the account of the goals."""
    specification, settings = project.specification, project.settings.generate
    require_within_limits(specification, settings.combine, project.settings_file)
    is_default = not request.strategies and request.fragment is None and request.criterion is None
    if is_default:
        strategies = {"written", *(STRATEGIES if settings.strategies is None else settings.strategies)}
    else:
        strategies = set(request.strategies)
    if "clutter" in request.strategies and not request.goals and settings.clutter is None:
        hint = 'name them under [generate], as in clutter = { classes = ["Pallet"] }'
        raise InputError.at(project.settings_file, "the strategy 'clutter' has no classes to put in the way", hint)
    if request.criterion is not None:
        strategies.add("criteria")
    options = SuiteOptions(
        seed=seed,
        budget=request.budget or (settings.budget if is_default else None),
        combine=settings.combine,
        clutter=settings.clutter,
        duration=project.settings.simulation.duration,
        limit_effort=is_default and settings.strategies is None,
        only=frozenset(request.goals) or None,
        known=known,
        time_limit=request.time_limit,
    )
    suite = Suite(specification, options)
    project.require_known("goal", request.goals, suite.goals)
    if request.fragment is not None:
        if request.fragment in specification.missions:
            undisturbed(suite, specification.missions[request.fragment])
        else:
            smallest(suite, specification.contexts[request.fragment])
    criteria = list(specification.criteria) if request.criterion is None else [request.criterion]
    run_strategies(suite, strategies, criteria, project.tests, progress)
    tests = chosen_tests(suite)
    is_cut = request.budget is not None and (suite.was_cut or len(tests) < len(suite.tests))
    if is_default and not request.goals:
        tests = _with_kept(project, suite, tests)
    if "random" not in request.strategies:  # a baseline stays as it was drawn
        tests = in_order_of_promise(specification, tests, options.duration, suite.opening)
    goals = GoalsFile(
        model=project.digest,
        proofs=PROOFS,
        seed=seed,
        strategies=tuple(name for name in STRATEGIES if name in strategies),
        has_kept=is_default,
        narrowed=_narrowing(request, is_cut),
        goals=tuple(outcomes(suite, (*known, *tests), project.folder)),
        order=tuple(test.id for test in tests),
    )
    return tests, goals


def _with_kept(project: Project, suite: Suite, tests: list[AbstractTest]) -> list[AbstractTest]:
    """A kept test takes the place of the one that it was made from, and still answers to its written names."""
    names = {test.id: test.names for test in tests}
    kept = [kept_test(suite, kept, file) for kept, file in project.kept.values()]
    others = [test for test in tests if test.id not in project.kept]
    return [*others, *(replace(test, names=names.get(test.id, ())) for test in kept)]


def _narrowing(request: Request, is_cut_by_budget: bool) -> str:
    options = [f"--strategy {name}" for name in request.strategies]
    if request.fragment is not None:
        options.append(f"--fragment {request.fragment}")
    if request.criterion is not None:
        options.append(f"--criterion {request.criterion}")
    if is_cut_by_budget:
        options.append(f"--budget {request.budget}")
    return " ".join(options)
