"""The data that a requirement reads.

This goes by the requirement's form alone. Each need of an attribute carries its guards: the conditions beside it that
test its object with `has` or `is`. In `has(r.load) implies r.load < 5`, a robot without a load lacks nothing.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

from situate.model import expression as e
from situate.model.expression import Expression, Fragment, Variable, negate
from situate.model.metamodel import ROOT
from situate.model.scenario import Interim, Let, MessageStep, Property, Requirement
from situate.oracle.formula import PAST
from situate.oracle.scenarios.steps import condition_of, object_slots
from situate.semantics import paths as p
from situate.semantics.geometry import OF_SURROUNDINGS

FOOTPRINT = "<footprint>"
OCCLUDER = "<occluder>"
PLACE, _POSE, _MOTION = ("x", "y"), ("x", "y", "heading"), ("x", "y", "heading", "speed")
_MEASURED: dict[str, tuple[tuple[str, ...], ...]] = {
    "distance": (PLACE, PLACE),
    "gap": ((FOOTPRINT,), (FOOTPRINT,)),
    "contains": ((FOOTPRINT,), (FOOTPRINT,)),
    "ahead": (_POSE, PLACE),
    "lateral": (_POSE, PLACE),
    "bearing": (_POSE, PLACE),
    "closingSpeed": (_MOTION, _MOTION),
    "timeToCollision": ((*_MOTION, FOOTPRINT), (*_MOTION, FOOTPRINT)),
    "travelled": (PLACE,),
    "sees": (PLACE, PLACE),
    "touches": ((FOOTPRINT,), (FOOTPRINT,)),
    "clearance": ((FOOTPRINT,),),
    "reachable": ((FOOTPRINT,), (FOOTPRINT,)),
}
"""What each geometric function reads of each of its objects."""

Guards = tuple[Expression, ...]
Types = Mapping[str, str]


@dataclass(frozen=True)
class AttributeNeed:
    """The object `owner` needs the attribute, unless its class and its values make one of `guards` false."""

    owner: str
    type: str | None  # None: `owner` is the object's id
    name: str
    guards: Guards = ()
    distant: Guards = ()  # guards that are read at another instant than the attribute
    past: bool = False  # that instant may be a later one


@dataclass(frozen=True)
class ArgumentNeed:
    signal: str
    slot: str


@dataclass(frozen=True)
class LinkNeed:
    reference: str


@dataclass(frozen=True)
class PopulationNeed:
    """Whether there are objects of this class matters, and not only what those that are there do."""

    type: str


@dataclass(frozen=True)
class HasNeed:
    """Whether an object has this attribute matters."""

    name: str


@dataclass(frozen=True)
class SolidsNeed:
    """Whether there are solid objects of any class matters."""


Need = HasNeed | AttributeNeed | ArgumentNeed | LinkNeed | PopulationNeed | SolidsNeed


@lru_cache(maxsize=1024)
def needs_of(requirement: Requirement) -> tuple[Need, ...]:
    fragment = (requirement.scope if isinstance(requirement, Property) else requirement.initial) or Fragment()
    types, guards = _with({}, fragment.variables), fragment.conditions
    needs = list(_in_condition(e.And(guards), types, ()))
    if isinstance(requirement, Property):
        demanded = requirement.formula
        if isinstance(demanded, e.Temporal) and demanded.operator == "always":
            (demanded,) = demanded.operands  # it ranges over the instants where the fragment holds
        return tuple(dict.fromkeys((*needs, *_in_condition(demanded, types, guards))))
    for path in p.trigger_paths(requirement):
        needs += _in_path(path, types, guards, opening=True)
    types = _with(types, p.trigger_variables(requirement))
    guards += tuple(condition_of(step) for step in requirement.trigger if isinstance(step, Interim | MessageStep))
    needs += _in_condition(requirement.trigger_while or e.TRUE, types, (), guards)
    for path in p.assert_paths(requirement):
        needs += _in_path(path, types, guards)
    return tuple(dict.fromkeys(needs))


def _with(types: Types, variables: tuple[Variable, ...]) -> Types:
    return {**types, **{variable.name: variable.type for variable in variables}}


def _in_path(path: p.Path, types: Types, guards: Guards, *, opening: bool = False) -> Iterator[Need]:
    """With `opening`, the guards hold in the instant of a first step that is a message."""
    for step in path.steps:
        types = _with(types, p.declared(step))
        yield from (PopulationNeed(variable.type) for variable in p.declared(step))
        read = step.value if isinstance(step, Let) else condition_of(step)
        near = guards if opening and isinstance(step, MessageStep) else ()
        yield from _in_condition(read, types, near, guards)
        guards, opening = (*guards, condition_of(step)), False
        if isinstance(step, MessageStep):
            yield from _in_condition(e.Occurs(step.name, step.arguments), types, (*near, read), guards)
            yield from (ArgumentNeed(step.name, slot) for slot, _ in (*object_slots(step), *step.captures))
        if isinstance(step, p.Watch | p.Together):
            for inner in step.paths if isinstance(step, p.Watch) else step.branches:
                yield from _in_path(inner, types, guards)


def _in_condition(
    node: Expression, types: Types, guards: Guards, distant: Guards = (), past: bool = False
) -> Iterator[Need]:
    """`guards` are read in the same instant as the node, and `distant` ones in another."""

    def need(owner: str, name: str) -> AttributeNeed:
        near = tuple(guard for guard in guards if owner in _tested(guard))
        far = tuple(guard for guard in distant if owner in _tested(guard))
        return AttributeNeed(owner, types.get(owner), name, near, far, past)

    # Each child, with the conditions under which it has a say.
    inner: list[tuple[Expression, Guards]] = [(child, ()) for child in e.children(node)]
    match node:
        case e.Read(owner, attribute):
            yield need(owner, attribute)
        case e.Has(_, attribute):
            yield HasNeed(attribute)
        case e.Linked(reference):
            yield LinkNeed(reference)
        case e.Measure(measure, objects):
            for owner, names in zip(objects, _MEASURED[measure], strict=True):
                yield from (need(owner, name) for name in names)
            if measure in OF_SURROUNDINGS:  # any solid object may be in the way
                yield AttributeNeed("", ROOT, OCCLUDER)
            if measure in ("clearance", "reachable"):
                yield SolidsNeed()
        case e.Occurs(signal, arguments):
            yield from (ArgumentNeed(signal, argument.parameter) for argument in arguments)
        case e.Temporal(operator):  # that an object has a value now does not say that it has one then
            guards, distant, past = (), distant + guards, past or operator in PAST
        case e.And(operands) | e.Or(operands):
            others = tuple(one if isinstance(node, e.And) else negate(one) for one in operands if _tested(one))
            inner = [(operand, others) for operand in operands]
        case e.Implies(left, right):
            inner = [(left, (negate(right),)), (right, (left,))]
        case e.Choice(condition, one, other):
            inner = [(condition, ()), (one, (condition,)), (other, (negate(condition),))]
        case e.Exists(fragment) | e.Count(fragment):
            hidden = {variable.name for variable in fragment.variables}
            types = _with(types, fragment.variables)
            yield from (PopulationNeed(variable.type) for variable in fragment.variables)
            guards = tuple(guard for guard in guards if hidden.isdisjoint(_tested(guard)))
            distant = tuple(guard for guard in distant if hidden.isdisjoint(_tested(guard)))
            inner = [(e.And(fragment.conditions), ())]
    for child, more in inner:
        yield from _in_condition(child, types, guards + more, distant, past)


@lru_cache(maxsize=1024)
def messages_of(requirement: Requirement) -> set[str]:
    """The names of the messages that it speaks of."""
    if isinstance(requirement, Property):
        whole = e.And((*(requirement.scope or Fragment()).conditions, requirement.formula))
        return {node.name for node in e.walk(whole) if isinstance(node, e.Occurs)}
    steps = p.all_steps(p.trigger_paths(requirement) + p.assert_paths(requirement))
    return {step.name for step in steps if isinstance(step, MessageStep)}


@lru_cache(maxsize=1024)
def banned_slots(requirement: Requirement) -> set[ArgumentNeed]:
    """The parameters by which a scenario's assert part bans a message about an object that is known beforehand."""
    if isinstance(requirement, Property):
        return set()
    known = {one.name for one in (*requirement.initial.variables, *p.trigger_variables(requirement))}
    bans = [one for one in p.all_steps(p.assert_paths(requirement)) if isinstance(one, p.Watch) and one.origin == "neg"]
    found: set[ArgumentNeed] = set()
    for step in p.all_steps(chain.from_iterable(ban.paths for ban in bans)):
        if isinstance(step, MessageStep):
            found.update(ArgumentNeed(step.name, one.parameter) for one in step.arguments if one.object in known)
    return found


@lru_cache(maxsize=4096)
def _tested(node: Expression) -> frozenset[str]:
    """The objects that a condition tests with `has` or `is`."""
    return frozenset(part.owner for part in e.walk(node) if isinstance(part, e.Has | e.IsA))
