"""Runs the strategies, spends the budget, and accounts for every goal.

To add a strategy, write a function like those in `strategies/`, put its name into `StrategyName` in `settings.py` at
the place where it is to run, and enter it in the table of `run_strategies`.
"""

import heapq
import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from situate.base.garbage import with_seldom_collection
from situate.base.progress import Progress
from situate.coverage.goal import Goal, GoalOutcome, Triggers
from situate.coverage.pairs import NAMED_GAPS, PAIR_KINDS
from situate.generate.assumption_findings import require_keepable
from situate.generate.settings import STRATEGIES, StrategyName
from situate.generate.solver.demand import Infeasible, Unknown
from situate.generate.strategies.broken_assumptions import break_assumptions
from situate.generate.strategies.clutter import clutter
from situate.generate.strategies.combine import combine
from situate.generate.strategies.complete import complete
from situate.generate.strategies.criteria import cover_criteria
from situate.generate.strategies.dense import dense
from situate.generate.strategies.encounters import encounters
from situate.generate.strategies.faults import inject_faults
from situate.generate.strategies.minimal import minimal, remaining_triggers, written
from situate.generate.strategies.missions import missions
from situate.generate.strategies.mutate import mutate
from situate.generate.strategies.random_tests import random_tests
from situate.generate.strategies.requirements import requirements
from situate.generate.strategies.robustness import boundary, violate
from situate.generate.suite import BUDGET_SPENT, Suite
from situate.generate.trigger_plans import TriggerPlans
from situate.model.context import AbstractTest
from situate.model.specification import Specification

_WORTH = {
    "triggers": 1000.0,
    "missions": 100.0,
    "meetings": 100.0,
    "overlaps": 10.0,
    "phases": 5.0,
    "violations": 10.0,
    "broken assumptions": 10.0,
    "faults": 3.0,
    "boundaries": 3.0,
    "excesses": 3.0,
}
"""Of a goal of each kind, when a budget is spent. The others are worth 1."""
_WORTH_OF_WRITTEN = 1e12
_CANDIDATES = 2
"""For each test of a budget, the strategies together try for so many to choose from."""
_SHARES = {"written": 0, "dense": 3, "combine": 2, "violate": 3, "criteria": 2}
"""Of those tries. The other strategies have 1."""

Strategy = Callable[[Suite, TriggerPlans], None]


@with_seldom_collection()
def run_strategies(
    suite: Suite,
    names: Collection[str],
    criteria: Sequence[str],
    ready: Iterable[AbstractTest],
    progress: Progress | None,
) -> None:
    """`criteria` are the names of those to cover, and `ready` the written tests that come as files."""
    strategies: dict[StrategyName, Strategy] = {
        "written": lambda suite, _: written(suite, ready),
        "encounters": encounters,
        "minimal": minimal,
        "dense": dense,
        "missions": missions,
        "clutter": clutter,
        "combine": combine,
        "violate": violate,
        "boundary": boundary,
        "requirements": requirements,
        "assumptions": break_assumptions,
        "faults": inject_faults,
        "complete": complete,
        "criteria": lambda suite, _: cover_criteria(suite, criteria),
        "mutate": mutate,
        "random": random_tests,
    }
    if set(names) - {"written"}:
        require_keepable(suite.specification, suite.probe)
    trigger_plans = TriggerPlans(suite)
    chosen = [name for name in STRATEGIES if name in names or (name == "dense" and "complete" in names)]
    for done, name in enumerate(chosen, 1):
        with suite.share(_share_of(suite, name, chosen)):
            strategies[name](suite, trigger_plans)
        if progress:
            progress("generate", done, len(chosen))
    if suite.was_cut and "minimal" in chosen:  # triggers are worth most, so those that no test has yet get more tries
        with suite.share(_room(suite)):
            remaining_triggers(suite)


def _room(suite: Suite) -> int:
    """What the written tests leave of the budget."""
    return max((suite.options.budget or 0) - len(suite.written), 0)


def _share_of(suite: Suite, name: str, chosen: Sequence[str]) -> int:
    total = sum(_SHARES.get(one, 1) for one in chosen)
    return math.ceil(_CANDIDATES * _room(suite) * _SHARES.get(name, 1) / max(total, 1))


def chosen_tests(suite: Suite) -> list[AbstractTest]:
    """With a budget: those written by hand, and then again and again the test that adds most to those before it.

    A test's worth only falls as others are chosen. So the queue may hold old values, and only its head is valued anew.
    """
    tests, budget = list(suite.tests.values()), suite.options.budget
    if budget is None:
        return tests
    hits = Counter[str]()
    pairs, had = [suite.pairs.union([test.pairs]) for test in tests], 0

    def entry(index: int) -> tuple[float, int]:
        """The worthiest test sorts first."""
        goals = (suite.goals[name] for name in tests[index].goals if name in suite.aimed)
        worth = sum(_WORTH.get(goal.kind, 1.0) for goal in goals if hits[goal.name] < goal.hits)
        if new := pairs[index] and pairs[index] & ~had:  # all the counted pairs of a requirement are worth one overlap
            worth += _WORTH["overlaps"] * new.bit_count() / len(suite.pairs.windows)
        if tests[index].id in suite.written:
            worth += _WORTH_OF_WRITTEN
        return -worth, index

    queue = sorted(map(entry, range(len(tests))))
    chosen: list[AbstractTest] = []
    while queue and len(chosen) < budget:
        _, index = heapq.heappop(queue)
        current = entry(index)
        if queue and current > queue[0]:
            heapq.heappush(queue, current)
        else:
            chosen.append(tests[index])
            hits.update(tests[index].goals)
            had |= pairs[index]
    return chosen


def outcomes(suite: Suite, tests: Sequence[AbstractTest], folder: Path) -> Iterator[GoalOutcome]:
    """For the goals that were aimed at, and then for those that the tests tick besides."""
    hits = Counter(chain.from_iterable(test.goals for test in tests))
    for name in suite.aimed | {name: None for name in hits if name in suite.goals}:
        goal = suite.goals[name]
        if hits[name] >= goal.hits:
            yield GoalOutcome(name=name, status="covered", metric=goal.metric, kind=goal.kind)
        elif name in suite.aimed and all(hits[given] for given in goal.given):
            yield _uncovered(suite, goal, hits[name], folder)
    yield from _uncovered_pairs(suite, tests, hits)


def _uncovered_pairs(suite: Suite, tests: Sequence[AbstractTest], hits: Counter[str]) -> Iterator[GoalOutcome]:
    """The first of the counted ones. Of a requirement that no test triggers, its own goal says enough."""
    space, failure = suite.pairs, suite.pair_failure
    if not space.is_counted or failure is None:
        return
    ticks = (suite.goals[name].tick for name in hits if name in suite.goals)
    triggered = {tick.requirement for tick in ticks if isinstance(tick, Triggers)}
    ticked = space.union(test.pairs for test in tests)
    reason = BUDGET_SPENT.reason if len(tests) < len(suite.tests) else failure.reason
    for kind in PAIR_KINDS:
        for goal in islice(space.goals(kind, space.among(kind, triggered) & ~ticked), NAMED_GAPS):
            yield GoalOutcome(name=goal.name, status="unknown", metric=goal.metric, kind=kind, reason=reason)


def _uncovered(suite: Suite, goal: Goal, hits: int, folder: Path) -> GoalOutcome:
    was_cut = suite.is_covered(goal.name)  # its tests were made, but not chosen
    failure = None if was_cut else suite.failures.get(goal.name)
    if isinstance(failure, Infeasible) and not suite.hits(goal.name):
        return infeasible(suite.specification, goal, failure, folder)
    # A proof that gets here has lapsed: a test has ticked the goal by breaking what it rests on.
    if isinstance(failure, Unknown):
        reason = failure.reason
    elif was_cut or suite.was_cut:
        reason = BUDGET_SPENT.reason
    else:
        reason = f"{hits} of {goal.hits} tests were found"
    return GoalOutcome(name=goal.name, status="unknown", metric=goal.metric, kind=goal.kind, reason=reason)


def infeasible(specification: Specification, goal: Goal, proof: Infeasible, folder: Path) -> GoalOutcome:
    """`folder` is the project's."""
    for name in proof.conflict:
        if omission := specification.constraints[name].omission:
            return GoalOutcome(name=goal.name, status="unknown", metric=goal.metric, kind=goal.kind, reason=omission)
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
    """Nothing in the output may depend on where the project lies."""
    path, root = Path(file).resolve(), folder.resolve()
    if file and path.is_relative_to(root):
        return path.relative_to(root).as_posix()
    return Path(file).name
