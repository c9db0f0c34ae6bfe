"""The context as it changes: objects appear, take on values and shapes, and leave."""

import math
from collections.abc import Collection, Mapping
from typing import Any

from situate.model.context import Context
from situate.model.scene import Scene
from situate.model.shape import Shape
from situate.model.specification import Specification
from situate.semantics.entities import Entity, WorldView
from situate.semantics.matcher import compile_expression
from situate.semantics.proximity import Proximity

__all__ = ["Entity", "World", "world_of"]

_SIZES = ("length", "width")
_NO_CLASSES = frozenset[str]()


class World(WorldView):
    """Trusts its caller: classes and references are the metamodel's, and values have their attribute's type."""

    def __init__(self, specification: Specification) -> None:
        super().__init__(specification)
        self.proximity: Proximity | None = None  # set only while nothing changes without its knowledge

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
            self._file(entity, shape)
        entity.state_shapes = self.specification.state_shapes.get(type, ())
        if entity.state_shapes:
            entity.own_size = dict(entity.values)
        self.change(id, values)
        return entity

    def change(self, id: str, values: Mapping[str, Any]) -> None:
        """None unsets a value."""
        entity = self.entities[id]
        own = entity.values
        own.update(values)
        if None in values.values():
            for name in [name for name, value in values.items() if value is None]:
                del own[name]
        if entity.state_shapes and entity.present:
            self._reshape(entity, values)

    def disappear(self, id: str) -> None:
        entity = self.entities[id]
        for name in entity.classes:
            del self._by_class[name][entity]
        for group in self.solids, self.walled, self.doorways:
            group.pop(entity, None)
        self.links.remove_object(id)
        entity.present, entity.classes, entity.was_at = False, _NO_CLASSES, None
        entity.values.clear()

    def measure_travel(self, entities: Collection[Entity]) -> None:
        """Brings `travelled` up to date for objects that may have moved. Call it once an instant's changes are in."""
        for entity in entities:
            values = entity.values
            try:
                place = values["x"], values["y"]
            except KeyError:
                continue
            entity.travelled += math.dist(entity.was_at or place, place)
            entity.was_at = place

    def _reshape(self, entity: Entity, changed: Mapping[str, Any]) -> None:
        """Gives the object the shape and the size of its state."""
        state = self._state_shape(entity)
        size = {"length": state.length[0], "width": state.width[0]} if state else entity.own_size
        for name in _SIZES:
            # To repeat the size of its state says nothing of the size that it has otherwise.
            is_repeated = state and name in entity.own_size and changed.get(name) == size[name]
            if name in changed and not is_repeated:
                entity.own_size[name] = changed[name]
            if size.get(name) is None:
                entity.values.pop(name, None)
            else:
                entity.values[name] = size[name]
        shape = state or self.specification.shapes.get(entity.type)
        if shape is not entity.shape:
            entity.shape = shape
            self._file(entity, shape or Shape())

    def _state_shape(self, entity: Entity) -> Shape | None:
        for option in entity.state_shapes:
            if compile_expression(option.condition, (option.variable,))(self, entity):
                return option.shape
        return None

    def _file(self, entity: Entity, shape: Shape) -> None:
        """Puts the object into just the groups to which its shape belongs."""
        for group, belongs in (self.solids, shape.solid), (self.walled, shape.walled), (self.doorways, shape.doorway):
            if belongs:
                group[entity] = None
            else:
                group.pop(entity, None)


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
