"""Places one object in a world that stands already: when it appears, or sets out to walk. The world is never changed.

Conditions that do not name the object, or that name an absent one, are passed over. Hard constraints are added.
"""

import math
from collections.abc import Collection, Iterable, Mapping
from random import Random

from msgspec.structs import replace

from situate.model.event import Move
from situate.model.expression import Expression, Value, all_of, free_objects, needs_placing
from situate.model.metamodel import ROOT
from situate.model.scene import SceneObject, Walk
from situate.placement.formula import NEVER, conjuncts, ground, objects_of
from situate.placement.plan import PlacementPlan
from situate.placement.search import PlacementSearch
from situate.semantics.footprint import contains
from situate.semantics.ways import free_path
from situate.semantics.world import Entity, World

EFFORT = 1
"""One round of draws and adjusting: there is no other object to go back to."""

ENDS = 12
"""How many ends are tried for a walk."""


def fits(world: World, item: SceneObject, conditions: Iterable[Expression]) -> bool:
    """Whether the object can appear at its pose: its conditions hold, and it overlaps no solid and no wall."""
    return _LivePlacement(world, item.id, item.type, item.attributes(), conditions).holds(item.x, item.y, item.heading)


def place_appearing(
    world: World, item: SceneObject, conditions: Iterable[Expression], random: Random
) -> SceneObject | None:
    """The object as it is if it fits, else at a new pose, or None if none was found."""
    placement = _LivePlacement(world, item.id, item.type, item.attributes(), conditions)
    if placement.holds(item.x, item.y, item.heading, tidy=item.shape == "point"):  # not on top of a solid, if it can
        return item
    pose = placement.draw(random)
    if pose is None:
        return None
    x, y, heading = pose
    return replace(item, x=x, y=y, heading=heading)


def plan_walk(
    world: World,
    index: int,
    move: Move,
    random: Random,
    planned: Walk | None = None,
    *,
    ignoring: Collection[Entity] = (),
) -> Walk | None:
    """A free way for the Move event at `index` to a pose where its `until` holds: the planned one, if it can.

    The way may lead through the solids that it is `ignoring`, and end on them.
    """
    walker = world.entity(move.object)
    if not walker.present:
        return None
    placement = _LivePlacement(world, walker.id, walker.type, walker.values, move.until, strict=True)
    placement.overlook(other.id for other in world.solids if other in ignoring or world.are_joined(walker, other))
    planned_end = (*planned.waypoints[-1], planned.heading) if planned and planned.waypoints else None
    is_plan_good = planned_end is not None and placement.holds(*planned_end)
    for attempt in range(ENDS):
        stays = attempt < ENDS // 2  # in its own room, where the conditions leave it the choice
        end = planned_end if attempt == 0 and is_plan_good else placement.draw(random, stay=stays)
        if end is None:
            if stays and placement.has_rooms:
                continue
            break  # no other room is left to try
        x, y, heading = end
        way = free_path(world, walker.id, (x, y), ignoring=ignoring)
        if way:
            # It keeps facing the way that it came, unless the conditions ask for another heading.
            last_x, last_y = way[-2] if len(way) > 1 else (walker.values["x"], walker.values["y"])
            onward = math.atan2(y - last_y, x - last_x)
            return Walk(index, way, onward if placement.holds(x, y, onward) else heading)
    return None


class _LivePlacement:
    """A plan of one step, in a copy of the live world."""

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
        world = World(live.specification)
        self._world = world
        world.links = live.links
        for entity in live.instances(ROOT):
            if entity.id != id:
                world.appear(entity.id, entity.type, entity.values).travelled = entity.travelled
        world.appear(id, type, values).travelled = live.entity(id).travelled
        stated = []
        for condition in conditions:
            names = free_objects(condition)
            is_relevant = id in names or not names
            if is_relevant and (strict or all(world.entity(name).present for name in names)):
                stated.append(condition)
        own = ground(all_of(stated), world)
        hard = (one.condition for one in live.specification.constraints.values() if one.hard)
        parts = [*conjuncts(own), *conjuncts(ground(all_of(filter(needs_placing, hard)), world))]
        self._possible = not strict or own is not NEVER
        self._plan = PlacementPlan(world, (part for part in parts if id in objects_of(part)), [id], (), resize=False)
        self._step = step = self._plan.steps[0]
        step.body.is_subject = True  # which gives it some clearance, where it can have that
        step.body.entity.values.update(values)
        step.body.refresh()
        self._rooms = step.rooms
        self._homes = [room for room in step.rooms if contains(room.figure, step.body.figure)] or step.rooms
        self.has_rooms = bool(step.rooms)

    def overlook(self, ids: Iterable[str]) -> None:
        """These still count for the conditions, but the object may stand where they do."""
        layout = self._plan.layout
        for id in ids:
            if id in layout.bodies:
                layout.lift(layout.bodies[id])

    def holds(self, x: float, y: float, heading: float, tidy: bool = False) -> bool:
        step, layout = self._step, self._plan.layout
        layout.lift(step.body)
        step.body.entity.values.update(x=x, y=y, heading=heading)
        step.body.refresh()
        if not self._possible or not layout.admits(step.body, tidy):
            return False
        return all(one.nearly(self._world) for one in step.conditions)

    def draw(self, random: Random, stay: bool = False) -> tuple[float, float, float] | None:
        """With `stay`, an object that may be in any room stays in its own."""
        self._step.rooms = self._homes if stay else self._rooms
        if not self._possible or not PlacementSearch(self._plan, random, {}, EFFORT).run():
            return None
        values = self._step.body.entity.values
        return values["x"], values["y"], values["heading"]
