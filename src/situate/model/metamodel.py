"""The vocabulary of a domain: its classes, attributes and references, read as a closed world."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from situate.base.diagnostic import Place
from situate.model.expression import Expression, Value

ROOT = "Thing"

ValueType = Literal["boolean", "integer", "real", "string"]


@dataclass(frozen=True, kw_only=True)
class Element:
    name: str
    iris: tuple[str, ...] = ()
    label: str = ""
    comment: str = ""


@dataclass(frozen=True, kw_only=True)
class Definition:
    """Makes a class a predicate: an object of class `base` also belongs to it where `condition` holds of `variable`.

    The condition has the definitions of other classes filled in already.
    """

    base: str
    variable: str
    condition: Expression


@dataclass(frozen=True, kw_only=True)
class Class(Element):
    """Every object has exactly one class, and belongs to that class's ancestors too."""

    parents: tuple[str, ...] = ()  # none: directly below ROOT
    abstract: bool = False  # no object has exactly this class: its subclasses cover it, or it is unsatisfiable
    aliases: tuple[str, ...] = ()  # the names of equivalent classes
    definition: Definition | None = None


@dataclass(frozen=True, kw_only=True)
class Enumeration(Element):
    values: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Attribute(Element):
    """Holds at most one value. Two attributes may share a name where no class has both."""

    domain: tuple[str, ...] = (ROOT,)  # a union
    type: ValueType = "string"
    enumeration: str | None = None
    minimum: float | None = None  # never broken: the datatype's own bounds, such as 0 for nonNegativeInteger
    maximum: float | None = None
    numbers: tuple[float, ...] = ()  # where its range lists them; a hard constraint keeps it to these
    default: Value | None = None  # what an .xmi file means by leaving it out; only an .ecore file gives one


@dataclass(frozen=True, kw_only=True)
class Reference(Element):
    """Nothing stated here is ever broken. Cardinalities of normal operation are constraints."""

    domain: tuple[str, ...] = (ROOT,)  # a union
    range: tuple[str, ...] = (ROOT,)
    functional: bool = False
    inverse_functional: bool = False
    symmetric: bool = False
    asymmetric: bool = False
    irreflexive: bool = False
    transitive: bool = False
    inverses: tuple[str, ...] = ()  # listed on both ends
    parents: tuple[str, ...] = ()  # the references that this one implies
    chains: tuple[tuple[str, ...], ...] = ()  # rows of references that imply this one


@dataclass(frozen=True, kw_only=True)
class Individual(Element):
    """An object with a fixed id, its name. A context holds it when one of its conditions needs it."""

    type: str
    values: Mapping[str, Value] = field(default_factory=dict)
    links: tuple[tuple[str, str], ...] = ()  # reference, individual


@dataclass(frozen=True)
class Parameter:
    """`type` is a class when `is_object`, and else a ValueType."""

    name: str
    type: str
    is_object: bool = False
    unit: str = ""
    enumeration: str | None = None
    iris: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Signal(Element):
    """A message, which the system under test receives, or an action, which it sends."""

    kind: Literal["message", "action"]
    parameters: tuple[Parameter, ...] = ()


@dataclass(frozen=True)
class Constraint:
    """A closed condition on a context. A hard one is never broken; the others describe normal operation."""

    name: str
    condition: Expression
    hard: bool = False
    place: Place = field(default=Place(), compare=False)
    omission: str = field(default="", repr=False)  # what it rules out though it exists; a proof from it is none then


@dataclass(frozen=True, kw_only=True)
class Metamodel:
    """Every mapping is by name, in a deterministic order. `classes` leaves out ROOT."""

    name: str = "model"
    iri: str = ""
    classes: Mapping[str, Class] = field(default_factory=dict)
    enumerations: Mapping[str, Enumeration] = field(default_factory=dict)
    attributes: tuple[Attribute, ...] = ()
    references: Mapping[str, Reference] = field(default_factory=dict)
    individuals: Mapping[str, Individual] = field(default_factory=dict)
    signals: Mapping[str, Signal] = field(default_factory=dict)
    constraints: tuple[Constraint, ...] = ()
    spellings: Mapping[str, str] = field(default_factory=dict)  # `max-load`, for the property named max_load

    def class_named(self, name: str) -> str | None:
        """The class that a name or an alias stands for."""
        return name if name == ROOT or name in self.classes else self._aliases.get(name)

    def property_named(self, name: str) -> str:
        """The name of the attribute or reference that the ontology spells so. Any other name stays as it is."""
        return self.spellings.get(name, name)

    def ancestors(self, name: str) -> frozenset[str]:
        """The class itself and all above it, ROOT among them."""
        if name not in self._ancestors:
            found, pending = {ROOT}, [name]
            while pending:
                current = pending.pop()
                if current not in found:
                    found.add(current)
                    pending.extend(self.classes[current].parents)
            self._ancestors[name] = frozenset(found)
        return self._ancestors[name]

    def descendants(self, name: str) -> tuple[str, ...]:
        """The class itself, unless it is ROOT, and all below it, in the order of `classes`."""
        return self._descendants.get(name, ())

    def concrete(self, name: str) -> tuple[str, ...]:
        """The classes that an object of this class can have."""
        return tuple(below for below in self.descendants(name) if not self.classes[below].abstract)

    def is_a(self, name: str, *union: str) -> bool:
        """Whether the class is a member of `union`, or lies below one."""
        return not self.ancestors(name).isdisjoint(union)

    def overlaps(self, name: str, *union: str) -> bool:
        """Whether some class is below both `name` and a member of `union`."""
        return self.is_a(name, *union) or any(self.is_a(below, *union) for below in self.descendants(name))

    def attributes_of(self, name: str) -> dict[str, Attribute]:
        """The attributes that the class has, its inherited ones too."""
        return {attribute.name: attribute for attribute in self.attributes if self.is_a(name, *attribute.domain)}

    @cached_property
    def _aliases(self) -> dict[str, str]:
        names: dict[str, str] = {}
        for name, element in self.classes.items():
            names |= dict.fromkeys(element.aliases, name)
        return names

    @cached_property
    def _ancestors(self) -> dict[str, frozenset[str]]:
        """Filled by `ancestors` as it is asked. As a field it would take part in comparisons."""
        return {}

    @cached_property
    def _descendants(self) -> dict[str, tuple[str, ...]]:
        below: dict[str, list[str]] = {}
        for name in self.classes:
            for ancestor in self.ancestors(name):
                below.setdefault(ancestor, []).append(name)
        return {name: tuple(names) for name, names in below.items()}
