"""Spatial conditions in the placer's form: quantifiers spelt out over the objects, negations pushed to the atoms.

A test's objects, links and other attributes are settled before placement, so all that speaks of them is evaluated
here. What is left is a tree of `AtLeast` over atoms that placement can make true, with the meaning of the condition.
"""

import math
from collections.abc import Callable, Container, Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from situate.model import expression as e
from situate.model.expression import MIRRORED, NEGATED, Comparator, Expression, needs_placing
from situate.placement.passing import demanded_clearance, without_overlooked
from situate.semantics.footprint import TOLERANCE
from situate.semantics.geometry import OF_SURROUNDINGS, can_touch
from situate.semantics.matcher import compile_expression, compile_search, evaluate
from situate.semantics.normal_form import Junction, map_literals, unfold
from situate.semantics.world import World

BINDINGS_LIMIT = 5_000
"""A quantifier with more bindings is not spelt out: it is tested, but gives no region to draw from."""


class SpatialAtom(NamedTuple):
    """An expression that must be true if `positive`, and else false. `objects` are those whose places it reads."""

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

    @property
    def reads_surroundings(self) -> bool:
        """Whether any solid can change its truth, and not only its own objects."""
        return any(isinstance(node, e.Measure) and node.name in OF_SURROUNDINGS for node in e.walk(self.expression))

    @property
    def wants_room(self) -> bool:
        """Whether a further solid can break it, and never mend it."""
        is_way = self.positive and self.measures("reachable")
        return is_way or demanded_clearance(self.expression, self.positive) is not None


class AtLeast(NamedTuple):
    """`and` needs all of its parts, `or` one, and a bound on a `count` any number between."""

    needed: int
    parts: tuple["Formula", ...]


Formula = SpatialAtom | AtLeast
ALWAYS, NEVER = AtLeast(0, ()), AtLeast(1, ())
Check = Callable[[World], bool]


def at_least(needed: int, parts: Iterable[Formula]) -> Formula:
    """Without the parts that are decided. A decided whole is `ALWAYS` or `NEVER` itself, so `is` can tell."""
    undecided = []
    for part in parts:
        if part is ALWAYS:
            needed -= 1
        elif part is not NEVER:
            undecided.append(part)
    if needed <= 0:
        return ALWAYS
    if needed > len(undecided):
        return NEVER
    return undecided[0] if len(undecided) == 1 else AtLeast(needed, tuple(undecided))


def conjuncts(formula: Formula) -> Iterator[Formula]:
    if isinstance(formula, AtLeast) and formula.needed == len(formula.parts):
        for part in formula.parts:
            yield from conjuncts(part)
    else:
        yield formula


def atoms(formula: Formula) -> Iterator[SpatialAtom]:
    if isinstance(formula, SpatialAtom):
        yield formula
    else:
        for part in formula.parts:
            yield from atoms(part)


def objects_of(formula: Formula) -> tuple[str, ...]:
    return tuple(dict.fromkeys(chain.from_iterable(atom.objects for atom in atoms(formula))))


def assume(formula: Formula, known: Container[Formula]) -> Formula:
    """What is left of the formula, given that the known atoms hold."""
    if isinstance(formula, AtLeast):
        return at_least(formula.needed, (assume(part, known) for part in formula.parts))
    if formula in known:
        return ALWAYS
    return NEVER if formula._replace(positive=not formula.positive) in known else formula


def settled(formula: Formula, world: World, fixed: Container[str]) -> Formula:
    """What is left of the formula, given that the fixed objects stay as they are in the world."""
    if isinstance(formula, AtLeast):
        return at_least(formula.needed, (settled(part, world, fixed) for part in formula.parts))
    if all(id in fixed for id in formula.objects) and formula.objects and not formula.reads_surroundings:
        return ALWAYS if check(formula, exact=False)(world) else NEVER
    return formula


def ground(node: Expression, world: World, positive: bool = True) -> Formula:
    """The condition, or its negation, with all that placement cannot change read from the world."""
    unfolded = unfold(node, positive)
    if isinstance(unfolded, Junction):
        needed = len(unfolded.parts) if unfolded.every else 1
        return at_least(needed, (ground(part, world, truth) for part, truth in unfolded.parts))
    node, positive = unfolded.atom, unfolded.truth
    match node:
        case e.Choice(condition, one, other):
            return ground(e.Or((e.And((condition, one)), e.And((e.Not(condition), other)))), world, positive)
        case e.Related(_, objects, body):
            return ground(body if all(world.entity(id).present for id in objects) else e.FALSE, world, positive)
        case e.Measure("touches", (a, b)) if can_touch(world, world.entity(a), world.entity(b)):
            # A gap gives a region to draw from, and a direction in which to adjust.
            return ground(e.Compare("<=", e.Measure("gap", (a, b)), e.Constant(TOLERANCE)), world, positive)
        case e.Compare(operator, e.Constant() as left, right) if not isinstance(right, e.Constant):
            return ground(e.Compare(MIRRORED[operator], right, left), world, positive)
        case e.Compare(operator, e.Arithmetic("abs", (inner,)), e.Constant(int() | float() as bound)) if bound >= 0:
            # Two plain bounds give a region to draw from, which `abs` would not.
            sides = e.Compare(operator, inner, node.right), e.Compare(MIRRORED[operator], inner, e.Constant(-bound))
            return ground(e.And(sides) if operator in ("<", "<=", "!=") else e.Or(sides), world, positive)
    if not needs_placing(node):
        return ALWAYS if bool(evaluate(world, node)) == positive else NEVER
    match node:
        case e.Exists(fragment):
            cases = _cases(fragment, world)
            if cases is not None:
                return ground(e.Or(cases), world, positive)
            if not positive:
                parts = list(_none_with_each(fragment, world))
                return at_least(len(parts), parts)
        case e.Compare(operator, e.Count(fragment), e.Constant(int() | float() as bound)):
            cases = _cases(fragment, world)
            if cases is not None:
                return _counted(cases, operator if positive else NEGATED[operator], bound, world)
    return SpatialAtom(node, positive, _involved(node, world))


def _cases(fragment: e.Fragment, world: World) -> tuple[Expression, ...] | None:
    """The fragment's spatial part for each binding that meets its other conditions. None if there are too many."""
    parts = list(e.conjuncts(e.And(fragment.conditions)))
    spatial = e.all_of(filter(needs_placing, parts))
    search = compile_search(e.Fragment(fragment.variables, tuple(part for part in parts if not needs_placing(part))))
    found = list(islice(search(world), BINDINGS_LIMIT + 1))
    if len(found) > BINDINGS_LIMIT:
        return None
    names = [variable.name for variable in fragment.variables]
    cases = []
    for objects in found:
        ids = {name: entity.id for name, entity in zip(names, objects, strict=True)}
        cases.append(e.rename(spatial, ids))
    return tuple(cases)


def _none_with_each(fragment: e.Fragment, world: World) -> Iterator[SpatialAtom]:
    """For each object: no binding has it and otherwise only objects that stand. So each is tested as it is placed."""
    for variable in fragment.variables:
        others = tuple(other for other in fragment.variables if other is not variable)
        guards = [e.Has(other.name, "x") for other in others]
        distinct = [e.Not(e.Same((other.name, variable.name))) for other in others]
        rest = e.Exists(e.Fragment(others, (*guards, *distinct, *fragment.conditions)))
        for entity in world.instances(variable.type):
            one = e.rename(rest, {variable.name: entity.id})
            yield SpatialAtom(one, False, tuple(id for id in e.free_objects(one) if world.entity(id).present))


def _counted(cases: tuple[Expression, ...], operator: Comparator, bound: float, world: World) -> Formula:
    """That the number of cases that hold compares so with the bound."""
    if operator == "==":
        return at_least(2, [_counted(cases, "<=", bound, world), _counted(cases, ">=", bound, world)])
    if operator == "!=":
        return at_least(1, [_counted(cases, "<", bound, world), _counted(cases, ">", bound, world)])
    least = math.ceil(bound) if operator in (">=", "<") else math.floor(bound) + 1
    if operator in (">=", ">"):
        return at_least(least, (ground(case, world) for case in cases))
    # Fewer than `least` hold if enough of them fail.
    return at_least(len(cases) - least + 1, (ground(case, world, False) for case in cases))


def _involved(node: Expression, world: World) -> tuple[str, ...]:
    """The objects that the expression names, and all that its quantifiers range over."""
    names = [name for name in e.free_objects(without_overlooked(node)) if world.entity(name).present]
    for part in e.walk(node):
        if isinstance(part, e.Exists | e.Count):
            for variable in part.fragment.variables:
                names += [entity.id for entity in world.instances(variable.type)]
    return tuple(dict.fromkeys(names))


def check(formula: Formula, exact: bool) -> Check:
    """A test of the formula, which the matcher compiles. Unless it is `exact`, equalities are `loosened`."""
    if isinstance(formula, SpatialAtom):
        node = formula.expression if formula.positive else e.Not(formula.expression)
        return compile_expression(node if exact else loosened(node))
    needed, parts = formula.needed, [check(part, exact) for part in formula.parts]
    return lambda world: sum(part(world) for part in parts) >= needed


def loosened(node: Expression, positive: bool = True) -> Expression:
    """Lets a demanded equality of measures be off by a nanometre: floating point often has no pose that meets it."""
    return map_literals(node, _loosened_atom, positive)


def _loosened_atom(atom: Expression, positive: bool) -> Expression:
    match atom:
        case e.Compare(operator, left, right) if operator == ("==" if positive else "!=") and is_real(atom):
            error = e.Arithmetic("abs", (e.Arithmetic("-", (left, right)),))
            return e.Compare("<=" if positive else ">", error, e.Constant(TOLERANCE))
        case e.Related() | e.Exists():
            return e.map_children(atom, lambda child: loosened(child, positive))
    return atom


def is_real(node: Expression) -> bool:
    """Whether this is a number that placement can vary, or a comparison of one."""
    if isinstance(node, e.Compare):
        return any(is_real(side) for side in (node.left, node.right) if not isinstance(side, e.Compare))
    if isinstance(node, e.Measure):
        return e.MEASURES[node.name][1] is not None
    return isinstance(node, e.Read | e.Arithmetic | e.Converted) and e.is_spatial(node)
