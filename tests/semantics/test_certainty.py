from itertools import product
from random import Random

from situate.model import expression as e
from situate.model.metamodel import Attribute, Class, Metamodel
from situate.model.specification import Specification
from situate.semantics.certainty import Certainty
from situate.semantics.matcher import evaluate
from situate.semantics.world import World

METAMODEL = Metamodel(
    classes={name: Class(name=name) for name in ("Crate", "Lamp")},
    attributes=(Attribute(name="load", domain=("Crate",), type="integer"),),
)
CERTAINTY = Certainty(METAMODEL.attributes)
OPERATORS = "<", "<=", "==", "!=", ">=", ">"


def number(random, names, depth):
    kind = random.randrange(7 if depth else 4)
    if kind < 4:
        pair = random.choice(names), random.choice(names)
        return [
            e.Constant(random.randrange(3)),
            e.Read(pair[0], "load"),
            e.Read(pair[0], "x"),
            e.Measure("distance", pair),
        ][kind]
    if kind == 4:
        return e.Count(fragment(random, names, depth))
    parts = number(random, names, depth - 1), number(random, names, depth - 1)
    return e.Arithmetic("+", parts) if kind == 5 else e.Choice(condition(random, names, depth - 1), *parts)


def fragment(random, names, depth):
    variable = e.Variable(f"v{depth}", random.choice(["Thing", "Crate"]))
    return e.Fragment((variable,), (condition(random, [*names, variable.name, variable.name], depth - 1),))


def condition(random, names, depth):
    kind, pair = random.randrange(10 if depth else 4), (random.choice(names), random.choice(names))
    if kind < 4:
        compared = e.Compare(random.choice(OPERATORS), number(random, names, depth), number(random, names, depth))
        return compared if kind else e.Measure("contains", pair)
    one, other = condition(random, names, depth - 1), condition(random, names, depth - 1)
    exists = e.Exists(fragment(random, names, depth))
    return [
        e.Not(one),
        e.And((one, other)),
        e.Or((one, other)),
        e.Implies(one, other),
        exists,
        e.Related("r", pair, one),
    ][kind - 4]


def world(values):
    """Two crates and a lamp, which has no load."""
    result = World(Specification(metamodel=METAMODEL))
    result.appear("a", "Crate", {"load": values[0], "x": values[1], "y": 0})
    result.appear("b", "Crate", {"load": values[2], "x": values[3], "y": 0})
    result.appear("c", "Lamp", {"x": values[4], "y": 0})
    return result


def cases():
    random = Random(0)
    for _ in range(400):
        yield random, condition(random, ["a", "b", "c", "absent"], 2), [random.randrange(3) for _ in range(5)]


def test_with_all_data_it_says_what_the_matcher_says():
    for _, node, values in cases():
        for value in True, False:
            assert evaluate(world(values), CERTAINTY.surely(node, value)) == (evaluate(world(values), node) == value)


def test_what_it_is_sure_of_holds_however_the_gaps_are_filled():
    sure = 0
    for random, node, values in cases():
        for at in random.sample(range(5), 2):
            values[at] = None
        fillings = product(*(range(3) if value is None else [value] for value in values))
        outcomes = {evaluate(world(filled), node) for filled in fillings}
        for value in True, False:
            if evaluate(world(values), CERTAINTY.surely(node, value)):
                sure += 1
                assert outcomes == {value}
    assert 200 < sure < 400
