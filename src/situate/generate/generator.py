"""Runs the strategies, spends the budget, and accounts for every goal."""

import heapq
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path

from situate.base.progress import Progress
from situate.coverage.goal import Goal, GoalOutcome
from situate.generate.settings import STRATEGIES
from situate.generate.solver.demand import Infeasible, Unknown
from situate.generate.strategies.combine import combine
from situate.generate.strategies.complete import complete
from situate.generate.strategies.criteria import cover_criteria
from situate.generate.strategies.explore import mutate, random_tests
from situate.generate.strategies.minimal import minimal, written
from situate.generate.strategies.requirements import requirements
from situate.generate.strategies.robustness import boundary, violate
from situate.generate.suite import Suite
from situate.generate.trigger_plans import Repertoire
from situate.model.context import AbstractTest
from situate.model.specification import Specification

_WORTH = {"triggers": 1000.0, "overlaps": 10.0, "violations": 10.0, "boundaries": 3.0, "excesses": 3.0}
"""Of a goal of each kind, when a budget is spent. The others are worth 1."""


def run_strategies(
    suite: Suite,
    names: Collection[str],
    criteria: Sequence[str],
    ready: Iterable[AbstractTest],
    progress: Progress | None,
) -> None:
    strategies: dict[str, Callable[[Suite, Repertoire], None]] = {
        "written": lambda suite, _: written(suite, ready),
        "minimal": minimal,
        "combine": combine,
        "violate": violate,
        "boundary": boundary,
        "requirements": requirements,
        "complete": complete,
        "criteria": lambda suite, _: _criteria(suite, criteria),
        "mutate": mutate,
        "random": random_tests,
    }
    repertoire, chosen = Repertoire(suite), [name for name in STRATEGIES if name in names]
    for done, name in enumerate(chosen, 1):
        strategies[name](suite, repertoire)
        if progress:
            progress("generate", done, len(chosen))


def _criteria(suite: Suite, names: Sequence[str]) -> None:
    boxes = (goal.name for goal in suite.goals.values() if goal.metric == "situation" and goal.kind in names)
    suite.aimed |= dict.fromkeys(filter(suite.sought, boxes))
    cover_criteria(suite, names)


def chosen_tests(suite: Suite) -> list[AbstractTest]:
    """With a budget: those written by hand, and then again and again the test that adds most to those before it."""
    tests, budget, hits = list(suite.tests.values()), suite.order.budget, Counter[str]()
    if budget is None:
        return tests

    def loss(index: int) -> float:
        goals = (suite.goals[name] for name in tests[index].goals if name in suite.aimed)
        worth = sum(_WORTH.get(goal.kind, 1.0) for goal in goals if hits[goal.name] < goal.hits)
        return -worth - 1e12 * (tests[index].id in suite.written)

    queue, chosen = sorted((loss(index), index) for index in range(len(tests))), list[AbstractTest]()
    while queue and len(chosen) < budget:
        _, index = heapq.heappop(queue)
        if (
            queue and (entry := (loss(index), index)) > queue[0]
        ):  # a test's worth only falls, so few are looked at again
            heapq.heappush(queue, entry)
        else:
            chosen.append(tests[index])
            hits.update(tests[index].goals)
    return chosen


def outcomes(suite: Suite, tests: Iterable[AbstractTest], folder: Path) -> Iterator[GoalOutcome]:
    """For the goals that were aimed at, and then for those that the tests tick besides."""
    hits = Counter(name for test in tests for name in test.goals)
    for name in suite.aimed | {name: None for name in hits if name in suite.goals}:
        goal = suite.goals[name]
        if hits[name] >= goal.hits:
            yield GoalOutcome(name=name, status="covered", metric=goal.metric, kind=goal.kind)
        elif name in suite.aimed:
            yield _uncovered(suite, goal, hits[name], folder)


def _uncovered(suite: Suite, goal: Goal, hits: int, folder: Path) -> GoalOutcome:
    spent = suite.covered(goal.name) or suite.full
    failure = None if suite.covered(goal.name) else suite.failures.get(goal.name)
    if isinstance(failure, Infeasible) and suite.hits(goal.name):
        failure = None  # a test has ticked it by breaking what the proof rests on
    failure = failure or Unknown("the budget was spent" if spent else f"{hits} of {goal.hits} tests were found")
    if not isinstance(failure, Infeasible):
        return GoalOutcome(name=goal.name, status="unknown", metric=goal.metric, kind=goal.kind, reason=failure.reason)
    return infeasible(suite.specification, goal, failure, folder)


def infeasible(specification: Specification, goal: Goal, proof: Infeasible, folder: Path) -> GoalOutcome:
    """`folder` is the project's."""
    sources = []
    for name in proof.conflict:
        place = specification.constraints[name].place
        file = _relative(place.file, folder)
        sources.append(f"{file}:{place.line}" if place.line else file)
    return GoalOutcome(
        name=goal.name,
        status="infeasible",
        metric=goal.metric,
        kind=goal.kind,
        conflict=proof.conflict,
        sources=tuple(sources),
        reason=proof.reason,
    )


def _relative(file: str, folder: Path) -> str:
    path = Path(file).resolve()
    return (
        path.relative_to(folder.resolve()).as_posix()
        if file and path.is_relative_to(folder.resolve())
        else Path(file).name
    )
