"""Rewrites a condition so that whatever a trace cannot show is a missing value, which `Certainty` then deals with.

Besides unset values, a trace cannot show: links and classes that are unrecorded, what an object of unknown size hides
from view, the shape of an object whose state is unset, and anything of an absent object that a message names.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain, product

from situate.model import expression as e
from situate.model.expression import Expression, Fragment, Variable
from situate.model.metamodel import ROOT, Metamodel, Reference
from situate.model.specification import Specification, attributes_read_in
from situate.semantics.three_valued import Truth

_OTHER = "<other>"
_NO_VALUE = e.Constant(math.nan)
UNKNOWN = e.Compare("==", _NO_VALUE, e.Constant(0))
"""A condition that is neither surely true nor surely false."""


@dataclass(frozen=True)
class Unshown:
    """What the trace cannot show at present."""

    references: frozenset[str] = frozenset()  # unrecorded, like all that imply them
    classes: frozenset[str] = frozenset()  # unrecorded, like all their subclasses
    occluders: tuple[str, ...] = ()  # the classes that block the view, if their objects' footprints are known
    doorways: tuple[str, ...] = ()  # and those that open it
    states: tuple[tuple[str, tuple[str, ...]], ...] = ()  # the classes whose shapes depend on attributes, with those


def unshown(specification: Specification, unrecorded: frozenset[str]) -> Unshown:
    metamodel = specification.metamodel
    shapes = [*specification.shapes.items()]
    states = []
    for name, options in specification.state_shapes.items():
        shapes += [(name, option.shape) for option in options]
        states.append((name, tuple(sorted(attributes_read_in([option.condition for option in options])))))
    references = [name for name in unrecorded if name in metamodel.references]
    classes = [name for name in (*unrecorded, ROOT) if metamodel.descendants(name)]
    return Unshown(
        references=frozenset(name for name in references if _origins(metamodel.references, name) <= unrecorded),
        classes=frozenset(name for name in classes if unrecorded.issuperset(metamodel.descendants(name))),
        occluders=tuple(dict.fromkeys(name for name, shape in shapes if shape.solid or shape.walled)),
        doorways=tuple(dict.fromkeys(name for name, shape in shapes if shape.doorway)),
        states=tuple(states),
    )


@dataclass(frozen=True)
class Absentee:
    """A variable whose object counts although it is absent. Its class is all that is known of it."""

    name: str
    type: str  # its last class, or the empty text if it has had none
    certain: frozenset[str]  # the classes that it belongs to
    possible: frozenset[str]  # and those that it may belong to

    def is_a(self, type: str, *, exact: bool = False) -> Truth:
        if exact and self.type:
            return type == self.type
        if type in self.certain and not exact:
            return True
        return None if type in self.possible else False


def absentee(metamodel: Metamodel, name: str, last: str, declared: str) -> Absentee:
    """`declared` is the class of the parameter that names it, which counts if it has no `last` class."""
    if last:
        return Absentee(name, last, metamodel.ancestors(last), metamodel.ancestors(last))
    certain = metamodel.ancestors(declared)
    return Absentee(name, "", certain, certain.union(*map(metamodel.ancestors, metamodel.descendants(declared))))


def with_unknowns(node: Expression, hidden: Unshown, absentees: tuple[Absentee, ...] = ()) -> Expression:
    """The condition or value, for `Certainty`. The absentees' variables have to be in scope where it is evaluated."""
    absent = {one.name: one for one in absentees}
    match node:
        case e.Present() | e.Same():
            return node
        case e.IsA(owner, type, exact) if owner in absent:
            known = absent[owner].is_a(type, exact=exact)
            return UNKNOWN if known is None else e.Constant(known)
        case e.Related(_, objects, body) if not absent.keys().isdisjoint(objects):
            others = [e.Present(name) for name in objects if name not in absent]
            return e.And((*others, with_unknowns(body, hidden, absentees)))
        case e.Read(owner) if owner in absent:
            return _NO_VALUE
        case e.Measure(name, objects) if not absent.keys().isdisjoint(objects):
            return _NO_VALUE if e.MEASURES[name][1] else UNKNOWN
        case e.Has() | e.Linked() if not absent.keys().isdisjoint(e.own_objects(node)):
            return UNKNOWN
        case e.Linked(reference, objects) if reference in hidden.references:
            return e.And((*map(e.Present, objects), e.Or((node, UNKNOWN))))  # a link that is shown is there
        case e.Measure("sees", objects):
            return _free_passage(node, objects, hidden)
        case e.Measure("reachable", objects):
            return _unless_shapeless(_free_passage(node, objects, hidden), objects, hidden, is_number=False)
        case e.Measure("clearance", objects):
            return _unless_shapeless(_clearance(node, objects, hidden), objects, hidden, is_number=True)
        case e.Measure("gap" | "timeToCollision" | "contains" | "touches" as name, objects):
            return _unless_shapeless(node, objects, hidden, is_number=bool(e.MEASURES[name][1]))
        case e.Read(owner, "length" | "width"):
            return _unless_shapeless(node, (owner,), hidden, is_number=True)
        case e.Measure("travelled", (owner,)):
            placed = e.And((e.Has(owner, "x"), e.Has(owner, "y")))
            return e.Choice(e.Implies(e.Present(owner), placed), node, _NO_VALUE)
        case e.Exists() | e.Count():
            return _quantified(node, hidden, absentees)
    return e.map_children(node, lambda child: with_unknowns(child, hidden, absentees))


def _free_passage(free: Expression, ends: tuple[str, ...], hidden: Unshown) -> Expression:
    """An object without a footprint may block a view or a way that looks free, or open one that looks blocked."""
    present = list(map(e.Present, ends))
    if hidden.occluders:
        free = e.And((free, e.Not(_unplaced(hidden.occluders, ends))))
    if hidden.doorways:
        free = e.Or((free, e.And((*present, _unplaced(hidden.doorways, ends)))))
    if hidden.states:
        free = _unknown_if(e.And((*present, _any_shapeless(ends, hidden))), free)
    return free


def _clearance(clearance: Expression, ends: tuple[str, ...], hidden: Unshown) -> Expression:
    """A solid without a footprint may be nearer than all others, though it cannot undo a contact."""
    doubts: list[Expression] = []
    if hidden.occluders:
        doubts.append(e.And((_unplaced(hidden.occluders, ends), e.Compare(">", clearance, e.Constant(0)))))
    if hidden.doorways:
        doubts.append(_unplaced(hidden.doorways, ends))
    if hidden.states:
        doubts.append(_any_shapeless(ends, hidden))
    if not doubts:
        return clearance
    return e.Choice(e.And((*map(e.Present, ends), e.any_of(doubts))), _NO_VALUE, clearance)


def _unplaced(classes: tuple[str, ...], ends: tuple[str, ...]) -> Expression:
    """Unknown if a third object of these classes has no footprint, and else false: no gap is negative."""
    member = e.any_of(e.IsA(_OTHER, type, exact=True) for type in classes)
    negative = e.Compare("<", e.Measure("gap", (_OTHER, _OTHER)), e.Constant(0))
    lacks_any = e.any_of(e.Not(e.Has(_OTHER, name)) for name in ("x", "y", "heading", "length", "width"))  # is quick
    return _some_third(ROOT, ends, lacks_any, member, negative)


def _any_shapeless(ends: tuple[str, ...], hidden: Unshown) -> Expression:
    return e.any_of(_some_third(type, ends, _lacks_state(_OTHER, type, names)) for type, names in hidden.states)


def _some_third(type: str, ends: tuple[str, ...], first: Expression, *more: Expression) -> Expression:
    third = [e.Not(e.Same((_OTHER, end))) for end in ends]
    return e.Exists(Fragment((Variable(_OTHER, type),), (first, *third, *more)))


def _unless_shapeless(node: Expression, objects: tuple[str, ...], hidden: Unshown, is_number: bool) -> Expression:
    """Unknown while one of the objects lacks a value on which its shape depends."""
    if not hidden.states:
        return node
    doubt = e.any_of(_lacks_state(owner, *state) for owner, state in product(objects, hidden.states))
    return e.Choice(doubt, _NO_VALUE, node) if is_number else _unknown_if(doubt, node)


def _lacks_state(owner: str, type: str, attributes: tuple[str, ...]) -> Expression:
    return e.And((e.IsA(owner, type, exact=True), e.any_of(e.Not(e.Has(owner, name)) for name in attributes)))


def _unknown_if(doubt: Expression, condition: Expression) -> Expression:
    return e.Or((e.And((e.Not(doubt), condition)), e.And((doubt, UNKNOWN))))


def _quantified(node: e.Exists | e.Count, hidden: Unshown, absentees: tuple[Absentee, ...]) -> Expression:
    """An object that the trace does not show as present may be among those that it ranges over."""
    variables, conditions = node.fragment.variables, node.fragment.conditions
    own = {variable.name for variable in variables}
    absentees = tuple(one for one in absentees if one.name not in own)
    shown = e.map_children(node, lambda child: with_unknowns(child, hidden, absentees))
    further: list[Expression] = []  # the ways in which an object that is not shown could add a binding
    for variable in variables:
        if variable.type in hidden.classes:
            further.append(e.TRUE)
        for one in absentees:
            if variable.type in one.possible:
                rest = e.Exists(Fragment(tuple(other for other in variables if other != variable), conditions))
                further.append(with_unknowns(e.rename(rest, {variable.name: one.name}), hidden, absentees))
    if not further:
        return shown
    perhaps = e.And((UNKNOWN, e.any_of(further)))
    return e.Or((shown, perhaps)) if isinstance(node, e.Exists) else e.Choice(perhaps, _NO_VALUE, shown)


def _origins(references: Mapping[str, Reference], reference: str) -> set[str]:
    """The references whose links can imply one of this."""
    found, pending = set[str](), [reference]
    while pending:
        name = pending.pop()
        if name not in found:
            found.add(name)
            pending += chain(references[name].inverses, *references[name].chains)
            pending += (other for other, one in references.items() if name in one.parents)
    return found
