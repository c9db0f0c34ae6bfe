"""Random small problems, whose answers are compared with every context of up to three objects."""

import math
from dataclasses import replace
from functools import cache
from itertools import combinations_with_replacement, product
from random import Random

import pytest

from situate.generate.solver.demand import Demand, Infeasible, Solution, Unknown
from situate.generate.solver.search import Solver
from situate.model import expression as e
from situate.model.context import Context, ContextLink, ContextObject
from situate.model.metamodel import Attribute, Class, Constraint, Metamodel, Reference
from situate.model.shape import Shape
from situate.model.specification import Specification
from situate.semantics.matcher import bindings, evaluate
from situate.semantics.world import world_of

CLASSES = {
    "A": Class(name="A", abstract=True),
    "B": Class(name="B", parents=("A",)),
    "C": Class(name="C", parents=("A", "D")),
    "D": Class(name="D"),
}
TYPES = ["Thing", *CLASSES]
COMPARATORS = ["<", "<=", "==", "!=", ">=", ">"]
RULES = ["functional", "inverse_functional", "symmetric", "asymmetric", "irreflexive", "transitive"]
SHAPES = {"B": Shape("disc", (1, 1), (1, 1)), "C": Shape("point"), "D": Shape("area", (2, 4), (3, 3))}


def condition(random, atom, names, depth):
    kind = random.choice(["atom", "atom", "atom", "not", "and", "or", "exists", "count"] if depth else ["atom"])
    if not names:
        kind = random.choice(["none", "none", "exists", "count"])
    if kind == "atom":
        one, other = random.choice(names), names[-1]
        if random.random() < 0.8:
            return atom(random, *random.sample([one, other], 2))
        return random.choice([e.Same((one, other)), e.IsA(one, random.choice(TYPES), random.random() < 0.3)])
    if kind == "not":
        return e.Not(condition(random, atom, names, depth - 1))
    if kind in ("and", "or"):
        parts = tuple(condition(random, atom, names, depth - 1) for _ in range(2))
        return e.And(parts) if kind == "and" else random.choice([e.Or(parts), e.Implies(*parts)])
    inner = fragment(random, atom, names, depth - 1)
    if kind == "count":
        bound = e.Constant(random.randrange(3))
        if random.random() < 0.2:
            bound = e.Count(fragment(random, atom, names, 0))
        return e.Compare(random.choice(COMPARATORS), e.Count(inner), bound)
    return e.Exists(inner) if kind == "exists" and random.random() < 0.7 else e.Not(e.Exists(inner))


def fragment(random, atom, outer, depth):
    names = [f"v{len(outer) + index}" for index in range(random.choice([1, 1, 2]))]
    parts = (condition(random, atom, [*outer, *names], depth) for _ in range(random.choice([0, 1, 1, 2])))
    return e.Fragment(tuple(e.Variable(name, random.choice(TYPES)) for name in names), tuple(parts))


def cardinality(random, atom):
    """A constraint in the form from which the solver derives bounds on the numbers of objects."""
    owner, partner = (e.Variable(name, random.choice(TYPES)) for name in ("owner", "partner"))
    links = e.Count(e.Fragment((partner,), (atom(random, *random.sample(["owner", "partner"], 2)),)))
    bound = e.Compare(random.choice(["<", "<", "!=", ">"]), links, e.Constant(random.choice([1, 1, 2])))
    return e.Not(e.Exists(e.Fragment((owner,), (bound,))))


def problem(random, metamodel, atom, cardinalities=0.0, **stated):
    names = [f"K{index}" for index in range(random.randrange(1, 4) + bool(cardinalities))]
    constraints = {
        name: Constraint(
            name, cardinality(random, atom) if random.random() < cardinalities else condition(random, atom, [], 2)
        )
        for name in names
    }
    demand = Demand(
        fragments=tuple(fragment(random, atom, [], 1) for _ in range(random.choice([1, 1, 2]))),
        broken=tuple(names[:1] if random.random() < 0.2 else ()),
        breakable=tuple(names[1:] if random.random() < 0.3 else ()),
        least=random.choice([0, 0, 0, 3]),
        seed=random.choice([None, random.randrange(100)]),
    )
    return Specification(metamodel=metamodel, constraints=constraints, **stated), demand


def violated(specification, world):
    return tuple(name for name, one in specification.constraints.items() if not evaluate(world, one.condition))


def cost(specification, demand, world):
    """How many constraints the world breaks unasked, and its size; None if it does not meet the demand."""
    size = len(world.instances("Thing"))
    if size < demand.least or not all(any(True for _ in bindings(world, one)) for one in demand.fragments):
        return None
    broken = set(violated(specification, world))
    allowed = set(demand.broken) <= broken <= {*demand.broken, *demand.breakable}
    return (len(broken - set(demand.broken)), size) if allowed else None


def lawful(world):
    ids = [entity.id for entity in world.instances("Thing")]
    for name, reference in world.specification.metamodel.references.items():
        pairs = {(source, target) for source in ids for target in world.links.targets(source, name)}
        if not (
            all(world.entity(a).classes & {*reference.domain} for a, _ in pairs)
            and all(world.entity(b).classes & {*reference.range} for _, b in pairs)
            and (not reference.functional or len({a for a, _ in pairs}) == len(pairs))
            and (not reference.inverse_functional or len({b for _, b in pairs}) == len(pairs))
            and not (reference.irreflexive and any(a == b for a, b in pairs))
            and not (reference.asymmetric and any((b, a) in pairs for a, b in pairs))
        ):
            return False
    return True


def assert_claims(specification, demand, solution, world):
    assert lawful(world)
    assert violated(specification, world) == solution.violates
    assert cost(specification, demand, world) is not None
    for one, binding in zip(demand.fragments, solution.bindings, strict=True):
        assert binding in [{name: entity.id for name, entity in found.items()} for found in bindings(world, one)]


def compare(specification, demand, worlds, exhaustive=True):
    """Checks the solver's answer against the worlds, and returns it."""
    answer = Solver(specification).solve(demand)

    def only(names):
        kept = {name: one for name, one in specification.constraints.items() if name in (*names, *demand.broken)}
        return replace(specification, constraints=kept)

    if isinstance(answer, Infeasible):
        blamed = only(answer.conflict)
        assert not any(cost(blamed, demand, world) for world in worlds)
        for name in answer.conflict:
            assert not isinstance(Solver(only(set(answer.conflict) - {name})).solve(demand), Infeasible)
    elif isinstance(answer, Unknown):
        assert not (exhaustive and any(cost(specification, demand, world) for world in worlds)), answer.reason
    elif answer.minimal:
        claimed = len(set(answer.violates) - set(demand.broken)), len(answer.context.objects)
        for world in worlds:
            if (0, len(world.instances("Thing"))) < claimed:  # no other could be cheaper
                assert claimed <= (cost(specification, demand, world) or claimed)
    if isinstance(answer, Solution) and exhaustive:
        assert_claims(specification, demand, answer, world_of(specification, answer.context))
    return answer


def assert_mostly_settled(answers):
    assert sum(isinstance(answer, Solution) and answer.minimal for answer in answers) >= len(answers) * 0.2
    assert sum(isinstance(answer, Infeasible) for answer in answers) >= len(answers) * 0.1
    assert sum(isinstance(answer, Unknown) for answer in answers) <= len(answers) * 0.15


def typings(most):
    for size in range(1, most + 1):
        yield from combinations_with_replacement("BCD", size)


def linked_worlds(specification, most, stored):
    for types in typings(most):
        objects = tuple(ContextObject(str(index), type) for index, type in enumerate(types))
        links = [ContextLink(a.id, name, b.id) for name in stored for a in objects for b in objects]
        for chosen in product((False, True), repeat=len(links)):
            context = Context(objects=objects, links=tuple(link for link, on in zip(links, chosen, strict=True) if on))
            if lawful(world := world_of(specification, context)):
                yield world


def link_answers(seed, count):
    random = Random(seed)

    def reference(name, **more):
        ends = {end: (random.choice(["Thing", "Thing", *TYPES]),) for end in ("domain", "range")}
        return Reference(name=name, **ends, **{rule: random.random() < 0.2 for rule in RULES}, **more)

    references = [
        [reference("r")],
        [reference("r", inverses=("s",)), reference("s", inverses=("r",))],
        [reference("r", parents=("s",)), reference("s")],
        [reference("r"), reference("s", chains=(("r", "r"),))],
    ][seed % 4]
    metamodel = Metamodel(classes=CLASSES, references={one.name: one for one in references})
    most, stored = (3, "r") if seed % 4 < 2 else (2, "rs")
    worlds = list(linked_worlds(Specification(metamodel=metamodel), most, stored))

    def atom(random, one, other):
        return e.Linked(random.choice(references).name, (one, other))

    return [compare(*problem(random, metamodel, atom, cardinalities=0.6), worlds) for _ in range(count)]


def test_minima_and_proofs_about_links_agree_with_brute_force():
    assert_mostly_settled([answer for seed in range(8) for answer in link_answers(seed, 7)])


VALUED = Metamodel(
    classes=CLASSES,
    attributes=(
        Attribute(name="n", type="integer", minimum=0, maximum=2),
        Attribute(name="q", type="real", domain=("A",)),
        Attribute(name="s", type="string", domain=("D",)),
    ),
)


@cache
def valued_worlds():
    choices = {"n": [0, 1, 2], "q": [-1.5, 0.0, 0.25, 1.0, 7.0], "s": ["u", "v"]}

    def variants(index, type):
        names = list(VALUED.attributes_of(type))
        rows = product(*(choices[name] for name in names))
        return [ContextObject(str(index), type, dict(zip(names, row, strict=True))) for row in rows]

    rows = (row for types in typings(2) for row in product(*map(variants, range(2), types)))
    return [world_of(Specification(metamodel=VALUED), Context(objects=row)) for row in rows]


def value_atom(random, one, other):
    def number(owner):
        read = e.Read(owner, random.choice("nq"))
        if random.random() < 0.7:
            return read
        operator = random.choice(["+", "-", "*", "min", "max", "abs", "neg"])
        operand = random.choice([e.Constant(2), e.Read(other, random.choice("nq"))])
        return e.Arithmetic(operator, (read,) if operator in ("abs", "neg") else (read, operand))

    if random.random() < 0.25:
        return e.Compare(
            random.choice(["==", "!="]), e.Read(one, "s"), random.choice([e.Constant("u"), e.Read(other, "s")])
        )
    right = number(other) if random.random() < 0.3 else e.Constant(random.choice([0, 0.5, 1, 2]))
    return e.Compare(random.choice(COMPARATORS), number(one), right)


def value_answers(seed, count):
    random = Random(seed)
    return [compare(*problem(random, VALUED, value_atom), valued_worlds()) for _ in range(count)]


@pytest.mark.slow
def test_minima_and_proofs_about_values_agree_with_brute_force():
    assert_mostly_settled(value_answers(1, 60))


def placed(specification, context, random):
    world = world_of(specification, context)
    for item in context.objects:
        pose = {"x": random.uniform(-2, 2), "y": random.uniform(-1, 1), "heading": random.uniform(-math.pi, math.pi)}
        world.change(item.id, {**pose, "length": random.uniform(*SHAPES[item.type].length)})
    return world


def spatial_atom(random, one, other):
    name = random.choice(["distance", "distance", "gap", "ahead", "contains", "length", "near"])
    if name == "contains":
        return e.Measure(name, (one, other))
    if name == "near":
        return e.Related(name, (one, other), e.Compare("<=", e.Measure("distance", (one, other)), e.Constant(1.5)))
    number = e.Read(one, name) if name == "length" else e.Measure(name, (one, other))
    bound = e.Measure("gap", (one, other)) if random.random() < 0.1 else e.Constant(random.choice([0, 0.5, 1, 3]))
    return e.Compare(random.choice(["<", "<=", ">=", ">"]), number, bound)


def spatial_answers(seed, count):
    """Yields each answer, with the number of placements on which its claims were checked."""
    random = Random(seed)
    empty = Specification(metamodel=Metamodel(classes=CLASSES), shapes=SHAPES)
    contexts = [Context(objects=tuple(map(ContextObject, "012", types))) for types in typings(3)]
    worlds = [placed(empty, context, random) for context in contexts for _ in range(20)]
    for _ in range(count):
        specification, demand = problem(random, empty.metamodel, spatial_atom, shapes=SHAPES)
        answer, checked = compare(specification, demand, worlds, exhaustive=False), 0
        for _ in range(40 if isinstance(answer, Solution) else 0):
            world = placed(specification, answer.context, random)
            if all(evaluate(world, one) for one in answer.context.spatial):
                assert_claims(specification, demand, answer, world)
                checked += 1
        yield answer, checked


def test_every_placement_that_meets_the_spatial_conditions_keeps_the_claims():
    answers, checked = zip(*spatial_answers(0, 80), strict=True)
    assert_mostly_settled(answers)
    assert sum(checked) > 100


def test_with_the_chase_first_the_answers_agree_with_brute_force_too(monkeypatch):
    monkeypatch.setattr("situate.generate.solver.search.MANY_CONSTRAINTS", 0)
    assert_mostly_settled([answer for seed in range(8, 12) for answer in link_answers(seed, 8)])


@pytest.mark.slow
def test_with_the_chase_first_values_and_placements_keep_the_claims_too(monkeypatch):
    monkeypatch.setattr("situate.generate.solver.search.MANY_CONSTRAINTS", 0)
    assert_mostly_settled(value_answers(2, 40))
    answers, checked = zip(*spatial_answers(1, 50), strict=True)
    assert_mostly_settled(answers)
    assert sum(checked) > 50
