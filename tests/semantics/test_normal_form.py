"""The normal form and the three-valued evaluation, against truth tables of random conditions."""

import random
from itertools import product

from situate.model import expression as e
from situate.semantics.normal_form import literals, map_literals, necessary_parts
from situate.semantics.three_valued import partial_truth

ATOMS = tuple(e.Present(name) for name in "abc")


def random_condition(chance, depth=3):
    kind = chance.choice([e.Not, e.And, e.Or, e.Implies, None]) if depth else None
    if kind is None:
        return chance.choice(ATOMS)
    left, right = random_condition(chance, depth - 1), random_condition(chance, depth - 1)
    return {e.Not: e.Not(left), e.And: e.And((left, right)), e.Or: e.Or((left, right))}.get(
        kind, e.Implies(left, right)
    )


def holds(node, values):
    match node:
        case e.Not(operand):
            return not holds(operand, values)
        case e.And(operands):
            return all(holds(operand, values) for operand in operands)
        case e.Or(operands):
            return any(holds(operand, values) for operand in operands)
        case e.Implies(left, right):
            return not holds(left, values) or holds(right, values)
        case e.Constant(value):
            return value
    return values[node]


CONDITIONS = [random_condition(random.Random(seed)) for seed in range(100)]
TABLE = [dict(zip(ATOMS, row, strict=True)) for row in product([True, False], repeat=3)]


def test_a_condition_holds_just_where_all_its_necessary_parts_do():
    for condition, values in product(CONDITIONS, TABLE):
        assert all(holds(part, values) for part in necessary_parts(condition)) == holds(condition, values)


def test_a_negated_implication_needs_its_antecedent_and_the_opposite_of_its_consequent():
    a, b, c = ATOMS
    assert list(necessary_parts(e.Not(e.Implies(a, e.Or((b, c)))))) == [a, e.Not(b), e.Not(c)]


def test_a_condition_holds_once_each_literal_does():
    for condition in CONDITIONS:
        helped = map_literals(condition, lambda _, truth: e.Constant(truth))
        assert holds(helped, {})
        constants = [node.value for node in e.walk(helped) if isinstance(node, e.Constant)]
        assert constants == [literal.truth for literal in literals(condition)]


def test_a_partial_truth_holds_whatever_the_unknown_atoms_are():
    for condition, row in product(CONDITIONS, product([True, False, None], repeat=3)):
        known = dict(zip(ATOMS, row, strict=True))
        fitting = [values for values in TABLE if all(known[atom] in (None, values[atom]) for atom in ATOMS)]
        value = partial_truth(condition, known.get)
        if value is None:
            assert None in row
        else:
            assert {holds(condition, values) for values in fitting} == {value}


def test_one_known_operand_can_decide():
    a, b, _ = ATOMS
    assert partial_truth(e.And((b, a)), {a: False}.get) is False
    assert partial_truth(e.Implies(a, b), {a: False}.get) is True
