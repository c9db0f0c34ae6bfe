"""A search for the goals that are still uncovered, by mutating one test's recipe.

Each step changes the recipe at random, and adds what one uncovered goal speaks of. The child is kept as a test if it
ticks anything new. The search goes on from such a child, and half the time from one that does not. A step costs one
test's solving, placing and rehearsal, and the steps are counted.
"""

from dataclasses import dataclass, replace
from itertools import islice
from random import Random

from situate.coverage.goal import Breaks, Follows, Goal, Matches, Triggers
from situate.coverage.goals import Boundary
from situate.generate.plan import Plan, cleared, joined
from situate.generate.solver.demand import Unknown
from situate.generate.strategies.building_blocks import goal_fragment
from situate.generate.strategies.random_tests import random_offset
from situate.generate.suite import Suite
from situate.generate.trigger_plans import TriggerPlans
from situate.model.context import AbstractTest

STEPS = 200
"""Of a search that was asked for by name. The default suite takes a tenth."""
MAX_PARTS = 3
MAX_FRAGMENTS = 4
_ADDED_BY = {"add": "classes", "retype": "classes", "rewire": "references"}
"""The kind of goal whose fragment a mutation adds."""


@dataclass(frozen=True)
class _Genome:
    parts: tuple[tuple[str, float], ...] = ()  # requirements, each with its time after the one before
    fragments: tuple[Goal, ...] = ()  # objects, links and values: each the fragment of a goal
    broken: tuple[str, ...] = ()
    leaves: bool = False  # all that came goes again
    seed: int | None = None  # the classes, values and links that are left to the solver


def mutate(suite: Suite, trigger_plans: TriggerPlans) -> None:
    goals = suite.aim_at(*dict.fromkeys(goal.kind for goal in suite.goals.values()))
    pools: dict[str, list[Goal]] = {}
    for kind in "classes", "references":
        pools[kind] = [goal for goal in goals if goal.kind == kind]
    random, parent = suite.random("mutate"), _Genome()
    steps = STEPS // 10 if suite.options.limit_effort or suite.options.only else STEPS
    for allowed in islice(suite.tries(), suite.portion(steps)):
        if suite.is_full or not allowed:
            break
        goals = [goal for goal in goals if suite.is_wanted(goal.name)]
        if not goals:
            break
        child = _towards(_mutated(parent, random, pools), random.choice(goals), random)
        test = suite.probe(_plan(child, trigger_plans))
        if not isinstance(test, AbstractTest):  # the recipe asks too much, so it starts nearly afresh
            parent = _Genome(parent.parts[:1])
            suite.count_failure()
        elif any(suite.is_wanted(name) for name in test.goals if name in suite.goals):
            suite.add(test)
            parent = child
        else:
            parent = child if random.random() < 0.5 else parent
            suite.count_failure()
    for goal in goals:
        if goal.name not in suite.failures and not (suite.was_cut or suite.is_full):
            suite.record_failure(goal.name, Unknown("the search did not reach it"))


def _mutated(genome: _Genome, random: Random, pools: dict[str, list[Goal]]) -> _Genome:
    fragments, parts = list(genome.fragments), list(genome.parts)
    leaves, seed = genome.leaves, genome.seed
    random.shuffle(fragments)
    mutation = random.choice(["add", "remove", "retype", "rewire", "shift", "drop", "leave", "reseed"])
    if mutation in ("remove", "retype", "rewire"):
        del fragments[:1]
    if mutation in _ADDED_BY and (pool := pools[_ADDED_BY[mutation]]):
        fragments.append(random.choice(pool))
    elif mutation == "shift":
        parts = [(name, random_offset(random)) for name, _ in parts]
    elif mutation == "drop":
        del parts[:1]
    elif mutation == "leave":
        leaves = not leaves
    elif mutation == "reseed":
        seed = random.getrandbits(30)
    return _Genome(tuple(parts), tuple(fragments), (), leaves, seed)


def _towards(genome: _Genome, goal: Goal, random: Random) -> _Genome:
    """Takes in what an uncovered goal speaks of."""
    parts = genome.parts
    match goal.tick:
        case Matches():
            broken = (goal.constraint or "",) if isinstance(goal, Boundary) and "past" in goal.zone else ()
            return replace(genome, fragments=(*genome.fragments, goal)[-MAX_FRAGMENTS:], broken=broken)
        case Breaks(constraints):
            return replace(genome, broken=tuple(sorted(constraints)))
        case Triggers(name):
            parts += ((name, random_offset(random)),)
        case Follows(name, earlier, during):
            shortest = min(window for _, window in earlier) / 1e6
            share = random.uniform(0.1, 0.9)
            delay = shortest * (share if during else share + 1)
            parts += tuple((other, random_offset(random)) for other, _ in earlier)
            parts += ((name, max(round(delay, 1), 0.1)),)
    return replace(genome, parts=parts[-MAX_PARTS:])


def _plan(genome: _Genome, trigger_plans: TriggerPlans) -> Plan:
    plan = Plan()
    for index, (name, offset) in enumerate(genome.parts):
        if parts := trigger_plans.plans(name, str(index), timed=index > 0, purpose=str(offset)):
            plan = joined(plan, parts[0], offset)
    plan = plan.holding(*(goal_fragment(goal, f"pad {index}") for index, goal in enumerate(genome.fragments)))
    plan = cleared(plan, 1.0) if genome.leaves else plan
    return replace(plan, broken=genome.broken, seed=genome.seed, minimal=False, why="Found by search, for its goals.")
