"""The objects of the context as they stand at one instant: what the matcher reads."""

import math
from collections import defaultdict
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from situate.model.expression import CARRIER
from situate.model.shape import Shape, StateShape
from situate.model.specification import Specification
from situate.model.trace import Message, Sent
from situate.semantics import footprint as plane
from situate.semantics.footprint import Disc, Footprint, Rectangle
from situate.semantics.links import Links

if TYPE_CHECKING:
    from situate.semantics.floor import Floor

_new = tuple.__new__  # twice as fast as the constructor of a named tuple


class Entity:
    """One object. It keeps its identity while absent, and then has no classes and no values."""

    __slots__ = (
        "classes",
        "id",
        "own_size",
        "present",
        "shape",
        "state_shapes",
        "travelled",
        "type",
        "values",
        "was_at",
    )

    def __init__(self, id: str) -> None:
        self.id = id
        self.type = ""  # its last class; empty until it first appears
        self.present = False
        self.classes: frozenset[str] = frozenset()
        self.shape: Shape | None = None  # in its present state
        self.state_shapes: tuple[StateShape, ...] = ()
        self.own_size: dict[str, Any] = {}  # if it has state shapes: the length and width while none of them holds
        self.values: dict[str, Any] = {}  # a missing value has no key; built-in attributes are in SI units
        self.travelled = 0.0
        self.was_at: tuple[float, float] | None = None  # when `travelled` was last brought up to date

    def __repr__(self) -> str:
        return f"<{self.id}: {self.type if self.present else 'absent'}>"

    def passes(self, other: "Entity") -> bool:
        """Whether the heights of their present shapes put one wholly above the other."""
        shape = self.shape
        return shape is not None and shape.heights is not None and other.shape is not None and shape.passes(other.shape)

    def footprint(self) -> Footprint | None:
        """None where a value is missing. With no declared shape, it is a box if it has a size, and else a point."""
        values, shape = self.values, self.shape
        try:
            x, y = values["x"], values["y"]
            if shape is None:
                if not (values.get("length") or values.get("width")):
                    return _new(Disc, (x, y, 0.0))
            elif shape.kind == "point":
                return _new(Disc, (x, y, 0.0))
            elif shape.kind == "disc":
                return _new(Disc, (x, y, values["length"] / 2))
            elif shape.points:
                return plane.outline_at(shape.points, x, y, values["heading"])
            heading, length, width = values["heading"], values["length"], values["width"]
            return _new(Rectangle, (x, y, math.cos(heading), math.sin(heading), length / 2, width / 2))
        except KeyError:
            return None


class WorldView:
    """All that can be read of a world. `World` adds the ways to change it."""

    def __init__(self, specification: Specification) -> None:
        self.specification = specification
        self.links = Links(specification.metamodel.references)
        self.messages: list[Message | Sent] = []  # of the current instant, for `occurs`; the caller keeps it
        # Dictionaries serve as ordered sets here and in the oracle, so that output is repeatable.
        self.solids: dict[Entity, None] = {}
        self.walled: dict[Entity, None] = {}
        self.doorways: dict[Entity, None] = {}
        self.entities: dict[str, Entity] = {}  # by id, the absent ones too
        self.floor: Floor | None = None  # of the site's map
        if specification.site and specification.site.map:
            from situate.semantics.floor import floor_of  # numpy and shapely load only for a map

            self.floor = floor_of(specification.site.map)
        self._by_class: dict[str, dict[Entity, None]] = defaultdict(dict)

    def entity(self, id: str) -> Entity:
        """The object with this id, present or not."""
        entity = self.entities.get(id)
        if entity is None:
            entity = self.entities[id] = Entity(id)
        return entity

    def are_joined(self, a: Entity, b: Entity) -> bool:
        """Whether one carries the other, or one object carries both, directly or not."""
        return (CARRIER in a.values or CARRIER in b.values) and self.chain_of(a)[-1] in self.chain_of(b)

    def can_collide(self, a: Entity, b: Entity) -> bool:
        """Of two solids: whether they are in each other's way where their footprints meet."""
        return not (self.are_joined(a, b) or a.passes(b))

    def is_open(self, entity: Entity) -> bool:
        """Whether it is a solid in some state, as a door is, but not in its present one."""
        if not entity.state_shapes or entity in self.solids:
            return False
        own = self.specification.shapes.get(entity.type)
        return bool(own and own.solid) or any(option.shape.solid for option in entity.state_shapes)

    def loads_of(self, carrier: Entity) -> list[Entity]:
        """The solids that it carries, directly or not."""
        return [solid for solid in self.solids if CARRIER in solid.values and carrier in self.chain_of(solid)[1:]]

    def chain_of(self, entity: Entity) -> list[Entity]:
        """The object, its carrier, the carrier of that, and so on."""
        chain = [entity]
        while (carrier := self.entities.get(chain[-1].values.get(CARRIER, ""))) and carrier not in chain:
            chain.append(carrier)  # a trace may show a ring
        return chain

    def instances(self, type: str) -> Collection[Entity]:
        """The present objects of a class and its subclasses, in the order in which they appeared."""
        return self._by_class[type]
