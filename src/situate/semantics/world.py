"""The context as it stands at one instant: what the matcher reads."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any

from situate.model.context import Context
from situate.model.scene import Scene
from situate.model.shape import Shape
from situate.model.specification import Specification
from situate.model.trace import Message, Sent
from situate.semantics.links import Links


class Entity:
    """One object. It keeps its identity while absent, and then has no classes and no values."""

    __slots__ = ("classes", "id", "present", "shape", "travelled", "type", "values", "was_at")

    def __init__(self, id: str) -> None:
        self.id = id
        self.type = ""  # its last class; empty until it first appears
        self.present = False
        self.classes: frozenset[str] = frozenset()
        self.shape: Shape | None = None
        self.values: dict[str, Any] = {}  # a missing value has no key; built-in attributes are in SI units
        self.travelled = 0.0
        self.was_at: tuple[float, float] | None = None  # when `travelled` was last brought up to date

    def __repr__(self) -> str:
        return f"<{self.id}: {self.type if self.present else 'absent'}>"


class World:
    """Trusts its caller: classes and references are the metamodel's, and values have their attribute's type."""

    def __init__(self, specification: Specification) -> None:
        self.specification = specification
        self.links = Links(specification.metamodel.references)
        self.messages: list[Message | Sent] = []  # of the current instant, for `occurs`; the caller keeps it
        # Dictionaries serve as ordered sets here and in the oracle, so that output is repeatable.
        self.solids: dict[Entity, None] = {}
        self.walled: dict[Entity, None] = {}
        self.doorways: dict[Entity, None] = {}
        self.entities: dict[str, Entity] = {}  # by id, the absent ones too
        self._by_class: dict[str, dict[Entity, None]] = defaultdict(dict)

    def entity(self, id: str) -> Entity:
        """The object with this id, present or not."""
        entity = self.entities.get(id)
        if entity is None:
            entity = self.entities[id] = Entity(id)
        return entity

    def instances(self, type: str) -> Collection[Entity]:
        """The present objects of a class and its subclasses, in the order in which they appeared."""
        return self._by_class[type]

    def appear(self, id: str, type: str, values: Mapping[str, Any]) -> Entity:
        """Sizes that the class's shape fixes need not be among the values."""
        entity = self.entity(id)
        if entity.present:
            self.disappear(id)
        entity.type, entity.present = type, True
        entity.classes = self.specification.metamodel.ancestors(type)
        entity.shape = shape = self.specification.shapes.get(type)
        for name in entity.classes:
            self._by_class[name][entity] = None
        if shape is not None:
            sizes = {"length": shape.length, "width": shape.width}
            entity.values.update({name: low for name, (low, high) in sizes.items() if low == high})
            if shape.solid:
                self.solids[entity] = None
            if shape.walled:
                self.walled[entity] = None
            if shape.doorway:
                self.doorways[entity] = None
        self.change(id, values)
        return entity

    def change(self, id: str, values: Mapping[str, Any]) -> None:
        """None unsets a value."""
        own = self.entities[id].values
        own.update(values)
        if None in values.values():
            for name in [name for name, value in values.items() if value is None]:
                del own[name]

    def disappear(self, id: str) -> None:
        entity = self.entities[id]
        for name in entity.classes:
            del self._by_class[name][entity]
        for group in self.solids, self.walled, self.doorways:
            group.pop(entity, None)
        self.links.remove_object(id)
        entity.present, entity.classes, entity.was_at = False, frozenset(), None
        entity.values.clear()

    def measure_travel(self, entities: Collection[Entity]) -> None:
        """Brings `travelled` up to date for objects that may have moved. Call it once an instant's changes are in."""
        for entity in entities:
            if "x" in entity.values and "y" in entity.values:
                place = entity.values["x"], entity.values["y"]
                entity.travelled += math.dist(entity.was_at or place, place)
                entity.was_at = place


def world_of(specification: Specification, source: Context | Scene) -> World:
    """All objects of a context or a scene at once, those that appear later too."""
    world = World(specification)
    if isinstance(source, Scene):
        for placed in source.objects:
            world.appear(placed.id, placed.type, placed.attributes())
    else:
        for item in source.objects:
            world.appear(item.id, item.type, item.values)
    for link in source.links:
        world.links.add(link.source, link.relation, link.target)
    return world
