"""Negation normal form: a condition as `and` and `or` over literals, with every `not` pushed inward to an atom.

An atom is any node but `not`, `and`, `or` and `implies`. So a comparison is never turned round: `not a < b` holds where
a value is missing, and `a >= b` does not. Quantifiers, relations and temporal operators are atoms too, since each
reader has its own way into them.

`unfold` takes one step, so that a reader can stop at a part that it knows or can read whole. The other functions go all
the way. The order of the atoms is kept, and the cost is linear in the size of the condition.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from situate.model import expression as e
from situate.model.expression import Expression


@dataclass(frozen=True, slots=True)
class Literal:
    """An atom, and the truth value that it is to have."""

    atom: Expression
    truth: bool


@dataclass(frozen=True, slots=True)
class Junction:
    """`every` part, or else some part, is to have the truth value that stands beside it."""

    every: bool
    parts: tuple[tuple[Expression, bool], ...]


def unfold(condition: Expression, truth: bool = True) -> Literal | Junction:
    """What it takes for the condition to have this truth value, one level down."""
    match condition:
        case e.Not(operand):
            return unfold(operand, not truth)
        case e.And(operands):
            return Junction(truth, tuple((operand, truth) for operand in operands))
        case e.Or(operands):
            return Junction(not truth, tuple((operand, truth) for operand in operands))
        case e.Implies(left, right):
            return Junction(not truth, ((left, not truth), (right, truth)))
    return Literal(condition, truth)


def stated(condition: Expression, truth: bool) -> Expression:
    """The condition, or its negation."""
    return condition if truth else e.negate(condition)


def literals(condition: Expression, truth: bool = True) -> Iterator[Literal]:
    """Each atom, with the truth value by which it helps the condition to have this one."""
    unfolded = unfold(condition, truth)
    if isinstance(unfolded, Literal):
        yield unfolded
        return
    for part, wanted in unfolded.parts:
        yield from literals(part, wanted)


def necessary_parts(condition: Expression, truth: bool = True) -> Iterator[Expression]:
    """The conjuncts, also those that a negation hides: `not (a or b)` has `not a` and `not b`."""
    unfolded = unfold(condition, truth)
    if isinstance(unfolded, Junction) and unfolded.every:
        for part, wanted in unfolded.parts:
            yield from necessary_parts(part, wanted)
    else:
        yield stated(condition, truth)


def map_literals(
    condition: Expression, change: Callable[[Expression, bool], Expression], truth: bool = True
) -> Expression:
    """The condition in its written form, with `change` applied to each atom and the truth value of its literal."""
    match condition:
        case e.Not(operand):
            return e.Not(map_literals(operand, change, not truth))
        case e.Implies(left, right):
            return e.Implies(map_literals(left, change, not truth), map_literals(right, change, truth))
        case e.And() | e.Or():
            return e.map_children(condition, lambda operand: map_literals(operand, change, truth))
    return change(condition, truth)
