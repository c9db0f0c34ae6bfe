"""Says whether an object has room to turn solid where it is, as a door that is to close."""

from collections.abc import Collection

from situate.model.expression import Value
from situate.model.scene import SceneObject
from situate.semantics import footprint as plane
from situate.semantics.world import Entity, World
from situate.simulate.contact.sweep import radius_of
from situate.simulate.walking.surroundings import lane_of, place_of, solids_near

_FLUSH = 1e-3
"""Metres of overlap that rounding may bring about between objects that only touch."""


def has_room_to_change(world: World, entity: Entity, name: str, value: Value, robots: Collection[str]) -> bool:
    """For the shape that the value would give it. It also stays out of the way ahead of those robots."""
    if not entity.state_shapes or name in ("x", "y", "heading"):
        return True
    before, old = entity.footprint() if entity in world.solids else None, entity.values.get(name)
    was_doorway = entity in world.doorways
    world.change(entity.id, {name: value})
    after = entity.footprint()
    grows = entity in world.solids and after is not None and not (before and plane.contains(before, after))
    is_walled_up = was_doorway and entity not in world.doorways
    has_room = not (grows or is_walled_up) or _is_clear(world, entity, robots)
    world.change(entity.id, {name: old})
    return has_room


def has_room_to_appear(world: World, placed: SceneObject, robots: Collection[str]) -> bool:
    entity = world.appear(placed.id, placed.type, placed.attributes())
    has_room = entity not in world.solids or _is_clear(world, entity, robots)
    world.disappear(placed.id)
    return has_room


def _is_clear(world: World, entity: Entity, robots: Collection[str]) -> bool:
    own = entity.footprint()
    assert own is not None
    for other in solids_near(world, entity, place_of(entity), radius_of(entity)):
        solid = other.footprint()
        if (
            solid
            and plane.overlap(own, solid) > _FLUSH
            and not (_is_built_in(world, entity) and _is_built_in(world, other))
        ):
            return False
    for robot in map(world.entity, robots):
        lane = lane_of(robot) if robot is not entity and robot in world.solids else None
        if lane and plane.gap(lane, own) < radius_of(robot) and not world.are_joined(robot, entity):
            return False
    return True


def _is_built_in(world: World, entity: Entity) -> bool:
    """Whether it stands where the site has it. Two such may overlap, as a door does its frame."""
    site = world.specification.site
    places = {placed.id: (placed.x, placed.y) for placed in site.objects} if site else {}
    return places.get(entity.id) == place_of(entity)
