"""The geometric functions of the language. Where an object is absent or lacks a value, a number is NaN."""

import math
from collections.abc import Callable

from situate.model.expression import MOTION_ANGLE
from situate.model.shape import Point
from situate.semantics import footprint as plane
from situate.semantics.entities import Entity, WorldView
from situate.semantics.footprint import TOLERANCE, Disc
from situate.semantics.walls import gap_to_walls, room_walls, walls_within
from situate.semantics.ways import reachable

NAN = math.nan
footprint = Entity.footprint


def _offset(a: Entity, b: Entity) -> Point:
    here, there = a.values, b.values
    try:
        return there["x"] - here["x"], there["y"] - here["y"]
    except KeyError:
        return NAN, NAN


def distance(a: Entity, b: Entity) -> float:
    here, there = a.values, b.values
    try:
        return math.hypot(there["x"] - here["x"], there["y"] - here["y"])
    except KeyError:
        return NAN


def gap(a: Entity, b: Entity) -> float:
    one, other = footprint(a), footprint(b)
    return NAN if one is None or other is None else plane.gap(one, other)


def contains(a: Entity, b: Entity) -> bool:
    outer, inner = footprint(a), footprint(b)
    return outer is not None and inner is not None and plane.contains(outer, inner)


def ahead(a: Entity, b: Entity) -> float:
    """How far b's centre lies along a's heading."""
    (dx, dy), heading = _offset(a, b), a.values.get("heading", NAN)
    return dx * math.cos(heading) + dy * math.sin(heading)


def lateral(a: Entity, b: Entity) -> float:
    """How far b's centre lies to a's left."""
    (dx, dy), heading = _offset(a, b), a.values.get("heading", NAN)
    return dy * math.cos(heading) - dx * math.sin(heading)


def bearing(a: Entity, b: Entity) -> float:
    return math.atan2(lateral(a, b), ahead(a, b))


def course(a: Entity) -> float:
    """The direction in which it moves. That is its heading, unless it reverses or goes sideways."""
    return float(a.values.get("heading", NAN) + a.values.get(MOTION_ANGLE, 0.0))


def closing_speed(a: Entity, b: Entity) -> float:
    """How fast the distance shrinks."""
    apart = distance(a, b)
    closing: float = a.values.get("speed", NAN) * _on_course(a, b) + b.values.get("speed", NAN) * _on_course(b, a)
    return closing / apart if apart else closing


def _on_course(a: Entity, b: Entity) -> float:
    """How far b's centre lies in the direction in which a moves."""
    (dx, dy), direction = _offset(a, b), course(a)
    return dx * math.cos(direction) + dy * math.sin(direction)


def time_to_collision(a: Entity, b: Entity) -> float:
    """The gap over the closing speed: 0 in contact, and infinite while the two do not close in."""
    between, closing = gap(a, b), closing_speed(a, b)
    if math.isnan(between + closing):
        return NAN
    if not between:
        return 0.0
    return between / closing if closing > 0 else math.inf


def travelled(a: Entity) -> float:
    return a.travelled if a.present else NAN


def touches(world: WorldView, a: Entity, b: Entity) -> bool:
    return gap(a, b) <= TOLERANCE and can_touch(world, a, b)


def can_touch(world: WorldView, a: Entity, b: Entity) -> bool:
    """A load does not touch its carrier, an open door what passes through it, or a table what fits under it."""
    return world.can_collide(a, b) and not (world.is_open(a) or world.is_open(b))


def clearance(world: WorldView, a: Entity, *overlooked: Entity) -> float:
    """The gap to the nearest other solid or wall: 0 where it touches one, and infinite if there is none.

    What it carries or pushes counts as a part of it.
    """
    least = _own_clearance(world, a, overlooked)
    for load in world.loads_of(a):
        least = min(least, _own_clearance(world, load, overlooked))  # a load without a place changes nothing
    return least


def _own_clearance(world: WorldView, a: Entity, overlooked: tuple[Entity, ...]) -> float:
    own = footprint(a)
    if own is None:
        return NAN
    least = gap_to_walls(world, own)
    x, y = a.values["x"], a.values["y"]
    reach = plane.radius_around(own, x, y)
    for other in world.solids:
        if other is a or _is_beyond(other, x, y, reach + least) or other in overlooked:
            continue
        solid = footprint(other)
        if solid and world.can_collide(a, other):
            least = min(least, plane.gap(own, solid))
    return least if least > TOLERANCE else 0.0


def _is_beyond(entity: Entity, x: float, y: float, reach: float) -> bool:
    """A quick test that no part of a disc or a box is within reach of the point. It may say no in vain."""
    values = entity.values
    try:
        size = (values["length"] + values["width"]) / 2
        is_far = math.hypot(values["x"] - x, values["y"] - y) > reach + size
    except KeyError:
        return False
    return is_far and not (entity.shape and entity.shape.points)


def walls(world: WorldView) -> list[tuple[Point, Point]]:
    """All of them, which on a map are many thousands. `walls_near` is for what is asked at each step."""
    return room_walls(world) + world.floor.walls.edges if world.floor else room_walls(world)


def walls_near(world: WorldView, x: float, y: float, reach: float) -> list[tuple[Point, Point]]:
    """Those within reach of the point."""
    return walls_within(world, Disc(x, y, 0.0), reach)


def sees(world: WorldView, a: Entity, b: Entity) -> bool:
    """Whether no wall and no other solid lies on the line between the two centres.

    Their own loads do not count, nor does what one of them could pass under or over.
    """
    if math.isnan(distance(a, b)):
        return False
    # In one order for both directions: where the line grazes a solid, rounding must not let only one see the other.
    start, end = sorted([(a.values["x"], a.values["y"]), (b.values["x"], b.values["y"])])
    sight = plane.line(start, end)
    for other in world.solids:
        if other is not a and other is not b and not _is_beyond(other, sight.x, sight.y, sight.half_length):
            solid = footprint(other)
            if (
                solid
                and plane.overlap(sight, solid) > 0
                and world.can_collide(a, other)
                and world.can_collide(b, other)
            ):
                return False
    if any(_crosses(wall, start, end) for wall in room_walls(world)):
        return False
    return not (world.floor and world.floor.hides(start, end))


def _crosses(wall: tuple[Point, Point], start: Point, end: Point) -> bool:
    """The line has to pass from one side of the wall to the other. To meet the wall's very end counts."""
    first, last = wall
    changes_side = _side(first, last, start) * _side(first, last, end) < 0
    return changes_side and _side(start, end, first) * _side(start, end, last) <= 0


def _side(start: Point, end: Point, point: Point) -> float:
    """Positive if the point lies left of the line from `start` to `end`, and negative if right."""
    return (end[0] - start[0]) * (point[1] - start[1]) - (end[1] - start[1]) * (point[0] - start[0])


FUNCTIONS: dict[str, Callable[..., float | bool]] = {
    "distance": distance,
    "gap": gap,
    "ahead": ahead,
    "lateral": lateral,
    "bearing": bearing,
    "closingSpeed": closing_speed,
    "timeToCollision": time_to_collision,
    "travelled": travelled,
    "contains": contains,
    "touches": touches,
    "sees": sees,
    "clearance": clearance,
    "reachable": reachable,
}
OF_SURROUNDINGS = frozenset({"sees", "clearance", "reachable"})
"""The functions that any solid, wall or doorway can change."""
COSTLY = OF_SURROUNDINGS | {"gap", "contains", "touches", "timeToCollision", "closingSpeed"}
"""The functions whose values are worth keeping for the rest of an instant."""
OF_WORLD = OF_SURROUNDINGS | {"touches"}
"""The functions that take the world first."""
