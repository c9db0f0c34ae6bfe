"""Aims one object in a world that stands already: when it appears, or sets out to walk. The world is never changed.

Conditions that do not name the object, or that name an absent one, are passed over. Hard constraints are added.
"""

import math
from collections.abc import Iterable, Mapping
from random import Random

from msgspec.structs import replace

from situate.model.event import Move
from situate.model.expression import Expression, Value, all_of, free_objects, needs_placing
from situate.model.metamodel import ROOT
from situate.model.scene import SceneObject, Walk
from situate.placement.formula import NEVER, conjuncts, ground, objects_of
from situate.placement.plan import Plan
from situate.placement.search import Search
from situate.placement.walks import free_path
from situate.semantics.footprint import contains
from situate.semantics.world import World

EFFORT = 1
"""One round of draws and mending: there is no other object to go back to."""

ENDS = 12
"""How many ends are tried for a walk."""


def fits(world: World, item: SceneObject, conditions: Iterable[Expression]) -> bool:
    """Whether the object can appear at its pose: its conditions hold, and it overlaps no solid and no wall."""
    return _Aim(world, item.id, item.type, item.attributes(), conditions).holds(item.x, item.y, item.heading)


def aim(world: World, item: SceneObject, conditions: Iterable[Expression], random: Random) -> SceneObject | None:
    """The object as it is if it fits, else at a new pose, or None if none was found."""
    aiming = _Aim(world, item.id, item.type, item.attributes(), conditions)
    if aiming.holds(item.x, item.y, item.heading, tidy=item.shape == "point"):  # not on top of a solid, if it can
        return item
    pose = aiming.draw(random)
    return pose and replace(item, x=pose[0], y=pose[1], heading=pose[2])


def plan_walk(world: World, index: int, move: Move, random: Random, planned: Walk | None = None) -> Walk | None:
    """A free way for the Move event at `index` to a pose where its `until` holds: the planned one, if it can."""
    walker = world.entity(move.object)
    if not walker.present:
        return None
    aiming = _Aim(world, walker.id, walker.type, walker.values, move.until, strict=True)
    ends = [(*planned.waypoints[-1], planned.heading)] if planned and planned.waypoints else []
    ends = [end for end in ends if aiming.holds(*end)]
    for attempt in range(ENDS):
        if (end := ends.pop() if ends else aiming.draw(random, stay=attempt < ENDS // 2)) is None:
            if attempt >= ENDS // 2 or not aiming.has_rooms:
                break
        elif way := free_path(world, walker.id, end[:2]):
            (x0, y0), (x, y) = ((walker.values["x"], walker.values["y"]), *way)[-2:]
            onward = math.atan2(y - y0, x - x0)
            return Walk(index, way, onward if aiming.holds(x, y, onward) else end[2])
    return None


class _Aim:
    def __init__(
        self,
        live: World,
        id: str,
        type: str,
        values: Mapping[str, Value],
        conditions: Iterable[Expression],
        strict: bool = False,
    ) -> None:
        """With `strict`, the conditions are the object's own, so one that cannot hold is not passed over."""
        self._world = world = World(live.specification)
        world.links = live.links
        for entity in live.instances(ROOT):
            if entity.id != id:
                world.appear(entity.id, entity.type, entity.values).travelled = entity.travelled
        world.appear(id, type, values).travelled = live.entity(id).travelled
        stated = [
            condition
            for condition in conditions
            if id in (names := free_objects(condition)) or not names
            if strict or all(world.entity(name).present for name in names)
        ]
        own = ground(all_of(stated), world)
        hard = (one.condition for one in live.specification.constraints.values() if one.hard)
        parts = [*conjuncts(own), *conjuncts(ground(all_of(filter(needs_placing, hard)), world))]
        self._possible = not strict or own is not NEVER
        self._plan = Plan(world, (part for part in parts if id in objects_of(part)), [id], (), resize=False)
        self._step = step = self._plan.steps[0]
        step.body.subject = True  # which gives it some clearance, where it can have that
        step.body.entity.values.update(values)
        step.body.refresh()
        self._rooms = step.rooms
        self._homes = [room for room in step.rooms if contains(room.figure, step.body.figure)] or step.rooms
        self.has_rooms = bool(step.rooms)

    def holds(self, x: float, y: float, heading: float, tidy: bool = False) -> bool:
        step, layout = self._step, self._plan.layout
        layout.lift(step.body)
        step.body.entity.values.update(x=x, y=y, heading=heading)
        step.body.refresh()
        return self._possible and layout.admits(step.body, tidy) and all(c.nearly(self._world) for c in step.conditions)

    def draw(self, random: Random, stay: bool = False) -> tuple[float, float, float] | None:
        """With `stay`, an object that may be in any room stays in its own."""
        self._step.rooms = self._homes if stay else self._rooms
        if not self._possible or not Search(self._plan, random, {}, EFFORT).run():
            return None
        values = self._step.body.entity.values
        return values["x"], values["y"], values["heading"]
