"""What the solver works out once for a specification: sets of classes, and which attributes are read."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, cached_property, lru_cache

from msgspec import Struct, structs

from situate.base.units import unit_named
from situate.generate.solver.circuit import EffortMeter
from situate.generate.solver.site import SiteFacts, has_state_shape
from situate.model import expression as e
from situate.model.event import Change, Event
from situate.model.metamodel import ROOT, Attribute
from situate.model.shape import Shape
from situate.model.specification import Specification
from situate.semantics.matcher import compile_expression
from situate.semantics.world import World

Classes = int
"""A set of classes, with one bit for each."""

ANY_SHAPE = Shape("area", length=(0.0, math.inf), width=(0.0, math.inf), points=((math.inf, 0.0),))
"""Stands in for a shape that depends on its object's state. Nothing follows from it."""

free_objects = lru_cache(maxsize=1 << 16)(e.free_objects)
is_spatial = lru_cache(maxsize=1 << 16)(e.is_spatial)
needs_placing = lru_cache(maxsize=1 << 16)(e.needs_placing)


@lru_cache(maxsize=1 << 16)
def attributes_in(condition: e.Expression, kind: type[e.Read | e.Has] = e.Read) -> frozenset[str]:
    return frozenset(part.attribute for part in e.walk(condition) if isinstance(part, kind))


class Vocabulary:
    def __init__(self, specification: Specification, *, of_runs: bool = False, seed: int = 0) -> None:
        self.specification = specification
        self.of_runs = of_runs
        self.seed = seed
        self.site = SiteFacts(specification)
        self.effort_meter = EffortMeter()
        self.metamodel = metamodel = specification.metamodel
        self.names = [*metamodel.classes, ROOT]
        self.bit = {name: 1 << index for index, name in enumerate(self.names)}
        self.below: dict[str, Classes] = dict.fromkeys(self.names, 0)  # each class with its descendants
        for name in self.names:
            for ancestor in metamodel.ancestors(name):
                self.below[ancestor] |= self.bit[name]
        self.concrete = sum(self.bit[name] for name in metamodel.concrete(ROOT))
        self.shapes: dict[Shape | None, Classes] = defaultdict(int)
        for name in self.names:
            shape = ANY_SHAPE if has_state_shape(specification, name) else specification.shapes.get(name)
            self.shapes[shape] |= self.bit[name]
        self.shaped = self.below[ROOT] & ~self.shapes.get(None, 0)
        self.outputs: dict[str, Classes] = defaultdict(int)  # by attribute, the classes whose controller sets it
        for type, name in specification.outputs:
            self.outputs[name] |= self.below[type]
        self.attributes: dict[str, list[tuple[Attribute, Classes]]] = defaultdict(list)
        for attribute in metamodel.attributes:
            low, high = value_limits(attribute)
            is_empty = attribute.enumeration and not metamodel.enumerations[attribute.enumeration].values
            if low <= high and not is_empty:  # no object can have one that has no values
                unset = 0 if of_runs else self.outputs[attribute.name]  # a test starts with no outputs
                self.attributes[attribute.name].append((attribute, self.union(attribute.domain) & ~unset))
        self.implied = cache(self._implied)
        self.link_ends = cache(self._link_ends)
        self.vagueness = cache(self._vagueness)
        self.entailed = cache(self._entailed)
        self.widest = cache(self._widest)
        self.chains: list[tuple[str, tuple[str, ...]]] = []  # a reference, and a row of references that implies it
        for name, reference in metamodel.references.items():
            self.chains += [(name, chain) for chain in reference.chains]
            if reference.transitive:
                self.chains.append((name, (name, name)))
        self.read: dict[str, Classes] = {}  # the classes of which a run reads each attribute
        self.constrained: dict[str, Classes] = {}  # those of which a constraint does, with no `has` to guard it
        self.constants: dict[str, set[e.Value]] = {}  # the values that each attribute is compared with
        self.landmarks: dict[str, set[float]] = defaultdict(set)  # the numbers among those
        conditions = [constraint.condition for constraint in specification.constraints.values()]
        self.mentioned = free_objects(e.And(tuple(conditions)))  # the objects that constraints name
        self.linked = self.references_in([*conditions, specification.base])
        self.has_spatial_constraints = any(map(needs_placing, conditions))
        self._survey(conditions)

    @cached_property
    def checks(self) -> dict[str, Callable[[World], bool]]:
        """Whether a context keeps each constraint, but for those that only placement can settle."""
        constraints = self.specification.constraints
        unplaced = {name: one.condition for name, one in constraints.items() if not needs_placing(one.condition)}
        return {name: compile_expression(condition) for name, condition in unplaced.items()}

    @cached_property
    def testing(self) -> dict[str, frozenset[str]]:
        """The constraints that use `has`, each with the attributes that it tests."""
        tested = {name: attributes_in(one.condition, e.Has) for name, one in self.specification.constraints.items()}
        return {name: attributes for name, attributes in tested.items() if attributes}

    def union(self, names: Iterable[str]) -> Classes:
        found = 0
        for name in names:
            found |= self.below[name]
        return found

    def members(self, classes: Classes) -> Iterator[str]:
        while classes:
            lowest = classes & -classes
            yield self.names[lowest.bit_length() - 1]
            classes ^= lowest

    def _widest(self, classes: Classes) -> list[str]:
        """Of those that an object can have, the ones that lie below no other. The subject's class comes last."""
        classes &= self.concrete
        below_another = 0
        for name in self.members(classes):
            below_another |= self.below[name] & ~self.bit[name]
        return sorted(self.members(classes & ~below_another), key=self.vagueness)

    def _vagueness(self, name: str) -> tuple[bool, bool, bool, bool]:
        """Orders classes by how well they serve for an object about which nothing more is said."""
        shape, subject = self.specification.shapes.get(name), self.specification.subject
        is_subject = subject is not None and self.metamodel.is_a(name, subject)
        return (
            shape is None,
            is_subject,
            not (shape and shape.solid),
            self.below[name] & self.concrete != self.bit[name],
        )

    def _implied(self, reference: str) -> dict[tuple[str, bool], None]:
        """The references that a link implies between its two objects, each with whether it then runs backwards."""
        found: dict[tuple[str, bool], None] = {}
        pending = [(reference, False)]
        while pending:
            name, backwards = pending.pop()
            if (name, backwards) in found:
                continue
            found[name, backwards] = None
            rules = self.metamodel.references[name]
            pending += [(parent, backwards) for parent in rules.parents]
            pending += [(inverse, not backwards) for inverse in rules.inverses]
            if rules.symmetric:
                pending.append((name, not backwards))
        return found

    def _entailed(self, reference: str) -> list[str]:
        """The references that a link can help to imply, through chains too."""
        found = [reference]
        for name in found:  # the list grows until it is closed
            further = [other for other, _ in self.implied(name)]
            further += [other for other, chain in self.chains if name in chain]
            found += [other for other in dict.fromkeys(further) if other not in found]
        return found

    def references_in(self, parts: Iterable[object]) -> set[str]:
        return {item.reference for item in _contents(list(parts)) if isinstance(item, e.Linked)}

    def measures_in(self, parts: Iterable[object]) -> set[str]:
        return {item.name for item in _contents(list(parts)) if isinstance(item, e.Measure)}

    def _link_ends(self, reference: str) -> tuple[Classes, Classes]:
        """The classes that a link can join, by the domains and ranges of all that it implies."""
        sources = targets = self.below[ROOT]
        for name, backwards in self.implied(reference):
            rules = self.metamodel.references[name]
            sources &= self.union(rules.range if backwards else rules.domain)
            targets &= self.union(rules.domain if backwards else rules.range)
        return sources, targets

    def reads(self, parts: Iterable[object], known: Mapping[str, Classes], guarded: bool = True) -> dict[str, Classes]:
        """Adds the classes of which the parts read each attribute; without `guarded`, less what `has` tests."""
        read = dict(known)
        for part in parts:
            found = list(_contents(part))
            types: dict[str, Classes] = defaultdict(int)
            for variable in (item for item in found if isinstance(item, e.Variable)):
                types[variable.name] |= self.below[variable.type]
            tested = () if guarded else {item.attribute for item in found if isinstance(item, e.Has)}
            for item in found:
                if isinstance(item, e.Read) and item.attribute not in tested:
                    read[item.attribute] = read.get(item.attribute, 0) | types.get(item.owner, self.below[ROOT])
        return read

    def _survey(self, constraints: list[e.Expression]) -> None:
        stated = self.specification
        running: list[object] = [*stated.requirements.values(), *stated.criteria.values(), *stated.perceptions]
        running.append(stated.base)
        running += [*stated.missions.values(), *stated.behaviours.values(), *stated.assumptions.values()]
        running += stated.state_shapes.values()
        running += [test.events for test in stated.tests.values() if any(map(_computes_a_value, test.events))]
        constrained = self.reads(constraints, {}, guarded=False)
        self.constrained = {name: classes & ~self.outputs[name] for name, classes in constrained.items()}
        self.read = self.reads(constraints, self.reads(running, {}), guarded=False)
        for attribute, constants in constants_in((running, constraints)).items():
            self.constants[attribute] = constants
            if numbers := {constant for constant in constants if not isinstance(constant, str)}:
                self.landmarks[attribute] = numbers


def constants_in(parts: object) -> dict[str, set[e.Value]]:
    """The values that each attribute is compared with, in the unit in which it is stored."""
    constants: dict[str, set[e.Value]] = defaultdict(set)
    for item in _contents(parts):
        if isinstance(item, e.Compare):
            for sides in (item.left, item.right), (item.right, item.left):
                match sides:
                    case e.Read(_, attribute), e.Constant(value):
                        constants[attribute].add(value)
                    case e.Converted(e.Read(_, attribute), unit), e.Constant(int() | float() as number):
                        constants[attribute].add(unit_named(unit).from_si(number))
    return constants


def _computes_a_value(event: Event) -> bool:
    return isinstance(event, Change) and isinstance(event.value, e.Node)


def value_limits(attribute: Attribute) -> tuple[float, float]:
    low, high = -math.inf, math.inf
    is_whole = attribute.type == "integer"
    if attribute.minimum is not None:
        low = math.ceil(attribute.minimum) if is_whole else attribute.minimum
    if attribute.maximum is not None:
        high = math.floor(attribute.maximum) if is_whole else attribute.maximum
    return low, high


def _contents(whole: object) -> Iterator[object]:
    """Every record within a part of the specification, whatever kinds of step or event hold it."""
    pending = [whole]
    while pending:
        item = pending.pop()
        if isinstance(item, tuple | list):
            pending += item
        elif isinstance(item, Struct):
            yield item
            pending += structs.astuple(item)
        elif dataclasses.is_dataclass(item):
            pending += [getattr(item, field.name) for field in dataclasses.fields(item)]
