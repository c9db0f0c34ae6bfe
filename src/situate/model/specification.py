"""Everything that a project states, resolved and typed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cached_property

from msgspec import Struct, structs

from situate.base.diagnostic import Diagnostic, Place
from situate.base.units import unit_named
from situate.model.criterion import Criterion
from situate.model.event import Event, Fault
from situate.model.expression import (
    BUILT_IN_ATTRIBUTES,
    Argument,
    Arithmetic,
    Compare,
    Constant,
    Expression,
    Fragment,
    Measure,
    Node,
    Read,
    Value,
    Variable,
    children,
)
from situate.model.metamodel import Constraint, Metamodel, Signal
from situate.model.roles import Assignment, Driver
from situate.model.scenario import Property, Requirement, Titled
from situate.model.shape import Shape, StateShape
from situate.model.site import Site

PRESENCE = "<present>"
"""Stands among attributes for whether an object is there."""


@dataclass(frozen=True)
class Relation:
    """Every use of it in the specification is filled in already, also where it replaces a reference."""

    name: str
    parameters: tuple[Variable, ...]
    body: Expression


@dataclass(frozen=True, kw_only=True)
class Setting(Titled):
    """A named `context`, the `base` scene, a `mission` or a `test`: a fragment with its events."""

    fragment: Fragment
    events: tuple[Event, ...] = ()
    duration: float | None = None  # seconds; for the base scene, of every test that does not say
    drivers: tuple[Driver, ...] = ()
    assignments: tuple[Assignment, ...] = ()  # a mission's own comes first; a robot that has no driver is the subject
    expect: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Behaviour(Titled):
    """For each binding of `scope`, the events happen one after the other, and then start again.

    The first event's `delay` counts from that start, or from its `when`, which has to become true anew each time.
    """

    scope: Fragment
    events: tuple[Event, ...]


@dataclass(frozen=True, kw_only=True)
class Perception:
    """For each binding, the message is sent when `fragment` becomes true, and again `every` so often while it holds."""

    fragment: Fragment
    name: str
    arguments: tuple[Argument, ...] = ()
    every: float | None = None  # seconds
    latency: float = 0.0
    place: Place = field(default=Place(), compare=False)


@dataclass(frozen=True, kw_only=True)
class Objective(Titled):
    """What a search drives to its worst: the highest or the lowest that a value gets, at any instant and binding."""

    scope: Fragment
    value: Expression
    is_highest: bool


@dataclass(frozen=True, kw_only=True)
class Specification:
    """Every mapping is sorted by name. `signals` and `constraints` include the ontology's: read them here."""

    metamodel: Metamodel
    shapes: Mapping[str, Shape] = field(default_factory=dict)  # of each class that declares or inherits one
    units: Mapping[tuple[str, str], str] = field(default_factory=dict)  # by declaring class and attribute
    relations: Mapping[str, Relation] = field(default_factory=dict)
    signals: Mapping[str, Signal] = field(default_factory=dict)
    constraints: Mapping[str, Constraint] = field(default_factory=dict)
    contexts: Mapping[str, Setting] = field(default_factory=dict)
    requirements: Mapping[str, Requirement] = field(default_factory=dict)
    criteria: Mapping[str, Criterion] = field(default_factory=dict)
    objectives: Mapping[str, Objective] = field(default_factory=dict)
    perceptions: tuple[Perception, ...] = ()
    subject: str | None = None  # the class of the object that the system under test drives
    base: Setting | None = None  # every test extends it; its variables' names are their objects' ids
    tests: Mapping[str, Setting] = field(default_factory=dict)  # each includes the base's variables and conditions
    missions: Mapping[str, Setting] = field(default_factory=dict)  # likewise
    site: Site | None = None
    state_shapes: Mapping[str, tuple[StateShape, ...]] = field(default_factory=dict)  # by class; the first that holds
    outputs: tuple[tuple[str, str], ...] = ()  # class and attribute: only a controller sets these
    behaviours: Mapping[str, Behaviour] = field(default_factory=dict)
    assumptions: Mapping[str, Property] = field(default_factory=dict)
    tolerated: tuple[Fault, ...] = ()  # the faults that generated tests may inject; they have no timing
    tolerated_at: Mapping[Fault, Place] = field(default_factory=dict, compare=False)
    has_world_hook: bool = False  # a Python class takes part in every run, and can bring about any event
    has_traffic: bool = False  # other parties move by themselves from the start, and are timed as encounters
    simulated: (
        tuple[str, ...] | None
    ) = ()  # what the simulator sets besides poses: attributes, PRESENCE; None for anything
    warnings: tuple[Diagnostic, ...] = ()

    @property
    def stated(self) -> list[object]:
        """All that holds the project's conditions and values."""
        return [getattr(self, one.name) for one in fields(self) if one.name not in ("metamodel", "site", "warnings")]

    @cached_property
    def attributes_read(self) -> frozenset[str]:
        """By any condition or value that the project states."""
        return frozenset(attributes_read_in(self.stated))

    @cached_property
    def measures_read(self) -> frozenset[str]:
        """The geometric functions that the project uses."""
        return frozenset(node.name for node in nodes_in(self.stated) if isinstance(node, Measure))

    @cached_property
    def read_as_numbers(self) -> frozenset[str]:
        """No declaration says what a command holds, but what is added up or ordered has to be a number."""
        names: set[str] = set()
        for node in nodes_in(self.stated):
            if isinstance(node, Arithmetic) or (isinstance(node, Compare) and not _may_be_text(node)):
                names.update(child.attribute for child in children(node) if isinstance(child, Read))
        return frozenset(names)

    @cached_property
    def drives_several(self) -> bool:
        """Whether some test, mission or context has a `drive`."""
        settings = [self.base, *self.contexts.values(), *self.tests.values(), *self.missions.values()]
        return any(one.drivers for one in settings if one)

    def is_output(self, type: str, attribute: str) -> bool:
        """Whether every object of this class has the attribute set by its controller."""
        return any(name == attribute and self.metamodel.is_a(type, owner) for owner, name in self.outputs)

    def unit_of(self, type: str, attribute: str) -> str:
        """The unit that `unit` declares for an attribute of this class, or the empty text."""
        above = self.metamodel.ancestors(type)
        for (owner, name), unit in self.units.items():
            if name == attribute and owner in above:
                return unit
        return ""

    def fixing(self, id: str, type: str, values: Mapping[str, Value]) -> Iterator[Expression]:
        """Values of built-in attributes, in the units that the class holds them in, as conditions for placement."""
        for name in BUILT_IN_ATTRIBUTES:
            if name in values:
                number = unit_named(self.unit_of(type, name)).to_si(float(values[name]))
                yield Compare("==", Read(id, name), Constant(number))


def _may_be_text(node: Compare) -> bool:
    has_number = any(isinstance(side, Constant) and not isinstance(side.value, bool | str) for side in children(node))
    return node.operator in ("==", "!=") and not has_number


def attributes_read_in(stated: object) -> set[str]:
    """By the expressions anywhere in a part of the model, or in a list of such parts."""
    return {node.attribute for node in nodes_in(stated) if isinstance(node, Read)}


def nodes_in(stated: object) -> Iterator[Node]:
    """Of the expressions anywhere in a part of the model, or in a list of such parts."""
    return (part for part in parts_in(stated) if isinstance(part, Node))


def parts_in(stated: object) -> Iterator[object]:
    """A part of the model, and all that it is made of, down to but without its plain values."""
    waiting = [stated]
    while waiting:
        part = waiting.pop()
        if part is None or isinstance(part, str | int | float):  # as most parts are
            continue
        yield part
        if isinstance(part, tuple | list):
            waiting += part
        elif isinstance(part, Struct):
            waiting += structs.astuple(part)
        elif isinstance(part, dict):
            waiting += part.values()
        elif is_dataclass(part):
            waiting += [getattr(part, one.name) for one in fields(part)]
