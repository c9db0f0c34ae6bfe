"""The geometric functions of the language. Where an object is absent or lacks a value, a number is NaN."""

import math
from collections.abc import Callable

from situate.model.shape import Point
from situate.semantics import footprint as plane
from situate.semantics.footprint import Disc, Footprint, Outline, Rectangle
from situate.semantics.world import Entity, World

NAN = math.nan
_new = tuple.__new__  # twice as fast as the constructor of a named tuple


def footprint(entity: Entity) -> Footprint | None:
    """None where a value is missing. With no declared shape, an object is a box if it has a size, and else a point."""
    values, shape = entity.values, entity.shape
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


def closing_speed(a: Entity, b: Entity) -> float:
    """How fast the distance shrinks, with each object moving along its heading."""
    apart = distance(a, b)
    closing: float = a.values.get("speed", NAN) * ahead(a, b) + b.values.get("speed", NAN) * ahead(b, a)
    return closing / apart if apart else closing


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


def walls(world: World) -> list[tuple[Point, Point]]:
    """The outlines of the walled areas, less the doorways."""
    openings = tuple(filter(None, map(footprint, world.doorways)))
    found: list[tuple[Point, Point]] = []
    for area in map(footprint, world.walled):
        if isinstance(area, Rectangle | Outline):
            found += plane.walls(area, openings)
    return found


def sees(world: World, a: Entity, b: Entity) -> bool:
    """Whether no wall and no other solid object lies on the line between the two centres."""
    if math.isnan(distance(a, b)):
        return False
    # In one order for both directions: where the line grazes a solid, rounding must not let only one see the other.
    start, end = sorted([(a.values["x"], a.values["y"]), (b.values["x"], b.values["y"])])
    sight = plane.line(start, end)
    for other in world.solids:
        if other is not a and other is not b:
            solid = footprint(other)
            if solid and plane.overlap(sight, solid) > 0:
                return False
    return not any(_crosses(wall, start, end) for wall in walls(world))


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
    "sees": sees,  # takes the world first
}
