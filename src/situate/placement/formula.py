"""Spatial conditions in the placer's form: quantifiers spelt out over the objects, negations pushed to the atoms."""

import math
from collections.abc import Callable, Container, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from situate.model import expression as e
from situate.model.expression import MIRRORED, NEGATED, Comparator, Expression, needs_placing
from situate.semantics.footprint import TOLERANCE
from situate.semantics.matcher import compile_expression, compile_search, evaluate
from situate.semantics.world import World

BINDINGS_LIMIT = 5_000
"""A quantifier with more bindings is not spelt out: it is tested, but gives no region to draw from."""


class Atom(NamedTuple):
    expression: Expression
    positive: bool
    objects: tuple[str, ...]

    @property
    def comparison(self) -> e.Compare | None:
        """The comparison that must hold, with the negation taken in."""
        node = self.expression
        if not isinstance(node, e.Compare):
            return None
        return node if self.positive else e.Compare(NEGATED[node.operator], node.left, node.right)

    def measures(self, name: str) -> bool:
        return isinstance(self.expression, e.Measure) and self.expression.name == name


class AtLeast(NamedTuple):
    """`and` needs all of its parts, `or` one, and a bound on a `count` any number between."""

    needed: int
    parts: tuple["Formula", ...]


Formula = Atom | AtLeast
ALWAYS, NEVER = AtLeast(0, ()), AtLeast(1, ())
Check = Callable[[World], bool]


def at_least(needed: int, parts: Iterable[Formula]) -> Formula:
    undecided = []
    for part in parts:
        if part is ALWAYS:
            needed -= 1
        elif part is not NEVER:
            undecided.append(part)
    if needed <= 0 or needed > len(undecided):
        return ALWAYS if needed <= 0 else NEVER
    return undecided[0] if len(undecided) == 1 else AtLeast(needed, tuple(undecided))


def conjuncts(formula: Formula) -> Iterator[Formula]:
    if isinstance(formula, AtLeast) and formula.needed == len(formula.parts):
        for part in formula.parts:
            yield from conjuncts(part)
    else:
        yield formula


def atoms(formula: Formula) -> Iterator[Atom]:
    if isinstance(formula, Atom):
        yield formula
    else:
        for part in formula.parts:
            yield from atoms(part)


def objects_of(formula: Formula) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for atom in atoms(formula) for name in atom.objects))


def assume(formula: Formula, known: Container[Formula]) -> Formula:
    """What is left of the formula, given that the known atoms hold."""
    if isinstance(formula, AtLeast):
        return at_least(formula.needed, (assume(part, known) for part in formula.parts))
    return (
        ALWAYS if formula in known else NEVER if formula._replace(positive=not formula.positive) in known else formula
    )


def ground(node: Expression, world: World, positive: bool = True) -> Formula:
    """The condition, or its negation, with all that placement cannot change read from the world."""
    match node:
        case e.Not(operand):
            return ground(operand, world, not positive)
        case e.And(operands) | e.Or(operands):
            needed = len(operands) if isinstance(node, e.And) == positive else 1
            return at_least(needed, (ground(operand, world, positive) for operand in operands))
        case e.Implies(left, right):
            return ground(e.Or((e.Not(left), right)), world, positive)
        case e.Choice(condition, one, other):
            return ground(e.Or((e.And((condition, one)), e.And((e.Not(condition), other)))), world, positive)
        case e.Related(_, objects, body):
            return ground(body if all(world.entity(id).present for id in objects) else e.FALSE, world, positive)
        case e.Compare(operator, e.Constant() as left, right) if not isinstance(right, e.Constant):
            return ground(e.Compare(MIRRORED[operator], right, left), world, positive)
        case e.Compare(operator, e.Arithmetic("abs", (inner,)), e.Constant(int() | float() as bound)) if bound >= 0:
            sides = e.Compare(operator, inner, node.right), e.Compare(MIRRORED[operator], inner, e.Constant(-bound))
            return ground(e.And(sides) if operator in ("<", "<=", "!=") else e.Or(sides), world, positive)
    if not needs_placing(node):
        return ALWAYS if bool(evaluate(world, node)) == positive else NEVER
    match node:
        case e.Exists(fragment) if (cases := _cases(fragment, world)) is not None:
            return ground(e.Or(cases), world, positive)
        case e.Exists(fragment) if not positive:
            return at_least(len(parts := list(_none_with_each(fragment, world))), parts)
        case e.Compare(_, e.Count(fragment), e.Constant(int() | float() as bound)) if (
            cases := _cases(fragment, world)
        ) is not None:
            return _counted(cases, node.operator if positive else NEGATED[node.operator], bound, world)
    return Atom(node, positive, _involved(node, world))


def _cases(fragment: e.Fragment, world: World) -> tuple[Expression, ...] | None:
    """The fragment's spatial part for each binding that meets its other conditions."""
    parts = list(e.conjuncts(e.And(fragment.conditions)))
    spatial = e.all_of(filter(needs_placing, parts))
    search = compile_search(e.Fragment(fragment.variables, tuple(part for part in parts if not needs_placing(part))))
    found = list(islice(search(world), BINDINGS_LIMIT + 1))
    if len(found) > BINDINGS_LIMIT:
        return None
    names = [variable.name for variable in fragment.variables]
    return tuple(e.rename(spatial, {name: one.id for name, one in zip(names, row, strict=True)}) for row in found)


def _none_with_each(fragment: e.Fragment, world: World) -> Iterator[Atom]:
    """For each object: no binding has it and otherwise only objects that stand. So each is tested as it is placed."""
    for variable in fragment.variables:
        others = tuple(other for other in fragment.variables if other is not variable)
        guards = [e.Has(other.name, "x") for other in others]
        distinct = [e.Not(e.Same((other.name, variable.name))) for other in others]
        rest = e.Exists(e.Fragment(others, (*guards, *distinct, *fragment.conditions)))
        for entity in world.instances(variable.type):
            one = e.rename(rest, {variable.name: entity.id})
            yield Atom(one, False, tuple(id for id in e.free_objects(one) if world.entity(id).present))


def _counted(cases: tuple[Expression, ...], operator: Comparator, bound: float, world: World) -> Formula:
    if operator in ("==", "!="):
        sides: tuple[Comparator, ...] = ("<=", ">=") if operator == "==" else ("<", ">")
        return at_least(2 if operator == "==" else 1, (_counted(cases, side, bound, world) for side in sides))
    least = math.ceil(bound) if operator in (">=", "<") else math.floor(bound) + 1
    if operator in (">=", ">"):
        return at_least(least, (ground(case, world) for case in cases))
    return at_least(len(cases) - least + 1, (ground(case, world, False) for case in cases))


def _involved(node: Expression, world: World) -> tuple[str, ...]:
    names = [name for name in e.free_objects(node) if world.entity(name).present]
    for part in e.walk(node):
        if isinstance(part, e.Exists | e.Count):
            names += [entity.id for variable in part.fragment.variables for entity in world.instances(variable.type)]
    return tuple(dict.fromkeys(names))


def check(formula: Formula, exact: bool) -> Check:
    if isinstance(formula, Atom):
        node = formula.expression if formula.positive else e.Not(formula.expression)
        return compile_expression(node if exact else loosened(node))
    needed, parts = formula.needed, [check(part, exact) for part in formula.parts]
    return lambda world: sum(part(world) for part in parts) >= needed


def loosened(node: Expression, positive: bool = True) -> Expression:
    """Lets a demanded equality of measures be off by a nanometre: floating point often has no pose that meets it."""
    match node:
        case e.Compare(operator, left, right):
            if operator != ("==" if positive else "!=") or not is_real(node):
                return node
            error = e.Arithmetic("abs", (e.Arithmetic("-", (left, right)),))
            return e.Compare("<=" if positive else ">", error, e.Constant(TOLERANCE))
        case e.Not(operand):
            return e.Not(loosened(operand, not positive))
        case e.Implies(left, right):
            return e.Implies(loosened(left, not positive), loosened(right, positive))
        case e.And() | e.Or() | e.Related() | e.Exists():
            return e.map_children(node, lambda child: loosened(child, positive))
    return node


def is_real(node: Expression) -> bool:
    """Whether this is a number that placement can vary, or a comparison of one."""
    if isinstance(node, e.Compare):
        return any(is_real(side) for side in (node.left, node.right) if not isinstance(side, e.Compare))
    if isinstance(node, e.Measure):
        return e.MEASURES[node.name][1] is not None
    return isinstance(node, e.Read | e.Arithmetic | e.Converted) and e.is_spatial(node)
