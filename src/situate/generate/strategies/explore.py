"""The two strategies that draw lots: a search with the uncovered goals as fitness, and the random baseline."""

from dataclasses import dataclass, replace
from itertools import islice
from random import Random

from situate.coverage.goal import Breaks, Follows, Goal, Matches, Triggers
from situate.coverage.goals import Boundary
from situate.generate.plan import Plan, cleared, joined
from situate.generate.solver.demand import Unknown
from situate.generate.strategies.complete import actors, padding, passing, sending
from situate.generate.suite import Suite
from situate.generate.trigger_plans import Repertoire
from situate.model.context import AbstractTest
from situate.model.event import Appear, Disappear, Event, Move

STEPS = 200
"""Of a search that was asked for by name. The default suite takes a tenth."""
MAX_PARTS = 3
MAX_FRAGMENTS = 4
RANDOM_TESTS = 20
"""Without a budget. The default suite takes half."""


@dataclass(frozen=True)
class _Genome:
    parts: tuple[tuple[str, float], ...] = ()  # requirements, each with its time after the one before
    fragments: tuple[Goal, ...] = ()  # objects, links and values: each the fragment of a goal
    broken: tuple[str, ...] = ()
    leaves: bool = False
    seed: int | None = None  # the classes, values and links that are left to the solver


def mutate(suite: Suite, repertoire: Repertoire) -> None:
    """Goes on from a child that ticks something new, and half the time from one that does not."""
    goals = suite.aim(*dict.fromkeys(goal.kind for goal in suite.goals.values()))
    random, parent = suite.random("mutate"), _Genome()
    kinds = {kind: [goal for goal in goals if goal.kind == kind] for kind in ("classes", "references")}
    for allowed in islice(suite.turns(), STEPS // 10 if suite.order.limit_effort or suite.order.only else STEPS):
        if suite.full or not allowed or not (goals := [goal for goal in goals if suite.wanted(goal.name)]):
            break
        child = _towards(_mutated(parent, random, kinds), random.choice(goals), random)
        test = suite.probe(_plan(child, repertoire))
        if not isinstance(test, AbstractTest):
            parent = _Genome(parent.parts[:1])
        elif any(map(suite.wanted, test.goals)):
            suite.add(test)
            parent = child
        elif random.random() < 0.5:
            parent = child
    for goal in goals:
        if goal.name not in suite.failures:
            suite.settle(goal.name, Unknown("the search did not reach it"))


def _mutated(genome: _Genome, random: Random, kinds: dict[str, list[Goal]]) -> _Genome:
    fragments, parts = list(genome.fragments), list(genome.parts)
    random.shuffle(fragments)
    operator = random.choice(["add", "remove", "retype", "rewire", "shift", "drop", "leave", "reseed"])
    if operator in ("remove", "retype", "rewire"):
        del fragments[:1]
    if pool := kinds.get({"add": "classes", "retype": "classes", "rewire": "references"}.get(operator, "")):
        fragments.append(random.choice(pool))
    if operator == "shift":
        parts = [(name, _offset(random)) for name, _ in parts]
    if operator == "drop":
        del parts[:1]
    seed = random.getrandbits(30) if operator == "reseed" else genome.seed
    return _Genome(tuple(parts), tuple(fragments), (), genome.leaves != (operator == "leave"), seed)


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
            parts += ((name, _offset(random)),)
        case Follows(name, earlier, during):
            late = min(window for _, window in earlier) / 1e6 * (random.uniform(0.1, 0.9) + (not during))
            parts += (*((one, _offset(random)) for one, _ in earlier), (name, max(round(late, 1), 0.1)))
    return replace(genome, parts=parts[-MAX_PARTS:])


def _offset(random: Random) -> float:
    return round(random.uniform(0.1, 3), 1)


def _plan(genome: _Genome, repertoire: Repertoire) -> Plan:
    plan = Plan()
    for index, (name, offset) in enumerate(genome.parts):
        for part in repertoire.plans(name, str(index), timed=bool(index), purpose=str(offset))[:1]:
            plan = joined(plan, part, offset)
    plan = plan.holding(*(padding(goal, f"pad {index}") for index, goal in enumerate(genome.fragments)))
    plan = cleared(plan, 1.0) if genome.leaves else plan
    return replace(plan, broken=genome.broken, seed=genome.seed, minimal=False, why="Found by search, for its goals.")


def random_tests(suite: Suite, repertoire: Repertoire) -> None:
    """Valid, varied contexts with events at random times. They know the vocabulary, and nothing of the requirements."""
    specification, random = suite.specification, suite.random("random")
    count = RANDOM_TESTS // 2 if suite.order.limit_effort else suite.order.budget or RANDOM_TESTS
    classes = actors(specification)
    perceived = {rule.name for rule in specification.perceptions}
    messages = [name for name, one in specification.signals.items() if one.kind == "message" and name not in perceived]
    references = [goal for goal in suite.goals.values() if goal.kind == "references" and goal.metric == "context"]
    wanted = len(suite.tests) + count * (suite.order.only is None)
    for allowed in islice(suite.turns(), 10 * count):
        if len(suite.tests) >= wanted or not allowed:
            return
        plan = Plan()
        for index in range(random.randint(0, 4) if classes else 0):
            plan = joined(
                plan, _stray(f"(stray {index})", random.choice(classes), classes[:1], random), _offset(random) / 2
            )
        for index in range(random.randint(0, 2) if messages else 0):
            for part in islice(sending(specification, random.choice(messages), f"send {index}"), 1):
                plan = joined(plan, part, random.choice([-1, 1]) * _offset(random))
        if references and random.random() < 0.3:  # the solver knows only the links that some condition asks about
            plan = plan.holding(padding(random.choice(references), "link"))
        least, seed = random.randint(1, 8), random.getrandbits(30)
        suite.attempt(replace(plan, least=least, seed=seed, minimal=False, drawn=True, why="Drawn at random."))


def _stray(name: str, type: str, walkers: list[str], random: Random) -> Plan:
    rows: list[tuple[Event, ...]] = [(Appear(name),), (Disappear(name),), (Appear(name), Disappear(name)), ()]
    rows += [(Move(name),), (Appear(name), Move(name))] * (type in walkers)
    return passing(name, type, random.choice(rows))
