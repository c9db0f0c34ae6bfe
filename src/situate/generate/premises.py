"""Checks a trace against what proofs take for granted.

A proof names its constraints. Besides, it trusts the rules of the model: an object keeps one class that is not
abstract, an individual has the ontology's class, sizes fit their shapes, and links fit their references. Judging
enforces none of this, so a recording, or a test's own events, can break it. The check is one more pass over the trace,
and is made only where a proof is at stake.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from itertools import chain

from situate.coverage.lasting import MOTION, is_positional
from situate.coverage.outputs import is_derived
from situate.generate.solver.decoding import broken_link_rules
from situate.generate.solver.site import has_state_shape
from situate.generate.solver.vocabulary import Vocabulary
from situate.model.expression import BUILT_IN_ATTRIBUTES
from situate.model.metamodel import ROOT
from situate.model.specification import Specification
from situate.model.trace import Record
from situate.oracle.changes import Changes
from situate.oracle.judge import judge
from situate.semantics import geometry
from situate.semantics.certainty import Certainty
from situate.semantics.matcher import compile_expression
from situate.semantics.world import Entity, World

_ROUNDING = 1e-9  # metres
_NEEDED_BESIDES_PLACE = {
    "ahead": ("heading",),
    "lateral": ("heading",),
    "bearing": ("heading",),
    "closingSpeed": ("heading", "speed"),
    "timeToCollision": ("heading", "speed"),
}


@dataclass(frozen=True)
class BrokenPremises:
    """The premises that did not hold, or for lack of data may not have, at some instant."""

    constraints: frozenset[str] = frozenset()
    rules: bool = False
    values: bool = False  # an object lacked a value that one of the given requirements reads


def broken_premises(
    specification: Specification,
    traces: Iterable[Iterable[Record]],
    constraints: Collection[str],
    requirements: Collection[str] = (),
) -> BrokenPremises:
    """Of these constraints, of the rules, and of the values that these requirements read, in any of the traces."""
    observer = _PremiseObserver(specification, constraints, requirements)
    for records in traces:
        judge(replace(specification, requirements={}), records, observers=[observer], witnesses=False)
    return BrokenPremises(frozenset(observer.broken), observer.broke_rules, observer.lacked_values)


class _PremiseObserver:
    """An observer of the oracle's pass."""

    signals = ()

    def __init__(self, specification: Specification, constraints: Collection[str], requirements: Collection[str]):
        self._metamodel = specification.metamodel
        self._vocabulary = Vocabulary(specification)
        certainty = Certainty(specification.metamodel.attributes)
        self._conditions = {name: certainty.surely(specification.constraints[name].condition) for name in constraints}
        self._positional = [name for name, condition in self._conditions.items() if is_positional(condition)]
        reading = [specification.requirements[name] for name in requirements]
        self._read = self._vocabulary.reads(reading, {})
        self._measures = self._vocabulary.measures_in(reading)
        self._types: dict[str, str] = {}  # by id, the class that the object must have
        self.broken: set[str] = set()
        self.broke_rules = self.lacked_values = False

    def instant(self, time: int, world: World, changes: Changes) -> None:
        if changes.first:
            self._types = {name: individual.type for name, individual in self._metamodel.individuals.items()}
        # Most instants only move objects, and then only the constraints on positions can have changed.
        only_moved = not (changes.first or changes.population or changes.links) and changes.attributes <= MOTION
        for name in self._positional if only_moved else self._conditions:
            if name not in self.broken and not compile_expression(self._conditions[name])(world):
                self.broken.add(name)
        for entity in changes.entities:
            if entity.present:
                self.broke_rules |= not (self._has_its_class(entity) and self._fits_its_shape(entity))
                self.lacked_values |= self._lacks_values(entity)
        if changes.links:
            bits = {entity.id: self._vocabulary.bit[entity.type] for entity in world.instances(ROOT)}
            self.broke_rules |= any(broken_link_rules(self._vocabulary, world.links, bits, list(world.links.stored())))

    def triggered(self, requirement: str, path: int, started: int, completed: int) -> bool:
        return False

    def _has_its_class(self, entity: Entity) -> bool:
        if entity.id in self._types:
            return entity.type == self._types[entity.id]
        self._types[entity.id] = entity.type
        return bool(self._vocabulary.bit[entity.type] & self._vocabulary.concrete)

    def _lacks_values(self, entity: Entity) -> bool:
        bit, own = self._vocabulary.bit[entity.type], self._metamodel.attributes_of(entity.type)
        for name, classes in self._read.items():
            can_have = name in own or name in BUILT_IN_ATTRIBUTES or is_derived(self._vocabulary.specification, name)
            if bit & classes and can_have and name not in entity.values:
                return True
        if self._measures and geometry.footprint(entity) is None:
            return True
        needed = set(chain.from_iterable(_NEEDED_BESIDES_PLACE.get(measure, ()) for measure in self._measures))
        return not needed <= entity.values.keys()

    def _fits_its_shape(self, entity: Entity) -> bool:
        """No proof uses a shape that depends on state."""
        if entity.shape is None or has_state_shape(self._vocabulary.specification, entity.type):
            return True
        for name, (low, high) in ("length", entity.shape.length), ("width", entity.shape.width):
            if not low - _ROUNDING <= entity.values.get(name, low) <= high + _ROUNDING:
                return False
        return True
