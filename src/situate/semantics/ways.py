"""Finds ways around solids and through doorways, and says whether there is one. On a map, `floor.py` searches.

Without a map, the obstacles are grown by the walker's radius, so that the walker becomes a point. A shortest way among
polygons bends only at their corners, so A* searches the corners that see each other (a visibility graph). That costs
the square of the number of corners. So the straight line is tried first, and then only the obstacles near it, in a band
that doubles until the way stays inside it.
"""

import heapq
import math
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any

from situate.model.shape import Point
from situate.semantics import footprint as plane
from situate.semantics.entities import Entity, WorldView
from situate.semantics.footprint import Disc, Footprint, Rectangle
from situate.semantics.walls import room_walls

_SAFE = 1 / math.cos(math.pi / 8)  # an octagon with corners this far out holds the unit disc
_POINT = 1e-3
"""Metres: the radius of what is no solid."""


def bounding_radius(world: WorldView, id: str) -> float:
    """The radius of a walker's bounding disc, in which it may turn anywhere."""
    walker = world.entity(id)
    own = walker.footprint()
    if walker not in world.solids or own is None:
        return _POINT
    centre = walker.values["x"], walker.values["y"]
    return own.radius if isinstance(own, Disc) else max(math.dist(centre, point) for point in own.points)


def half_width(footprint: Footprint) -> float:
    """Of the narrowest passage that it gets through."""
    if isinstance(footprint, Disc):
        return footprint.radius
    if isinstance(footprint, Rectangle):
        return min(footprint.half_length, footprint.half_width)
    hull = plane.figure(footprint).convex_hull.exterior.coords
    sides = [plane.line(hull[index], hull[index + 1]) for index in range(len(hull) - 1)]
    # Rounded, so that it is the same at every pose.
    return round(min(max(abs(side.local(*point)[1]) for point in hull) for side in sides) / 2, 6)


def obstacles_of(world: WorldView, walker: Entity, ignoring: Collection[Entity] = ()) -> list[Footprint]:
    """The rooms' walls, and the other solids that it can collide with. A point is stopped by walls alone."""
    obstacles: list[Footprint] = [plane.line(*ends) for ends in room_walls(world)]
    if walker in world.solids:
        for other in world.solids:
            is_in_way = other is not walker and other not in ignoring and world.can_collide(walker, other)
            if is_in_way and (figure := other.footprint()):
                obstacles.append(figure)
    return obstacles


def free_path(
    world: WorldView,
    id: str,
    goal: Point,
    *,
    ignoring: Collection[Entity] = (),
    extra: Sequence[Footprint] = (),
    radius: float | None = None,
    squeezes: bool = False,
) -> tuple[Point, ...] | None:
    """The waypoints, without the start, of a short way on which the object passes through no solid and no wall.

    The walker counts as its bounding disc, or as one of the given radius. `extra` are further obstacles. Without a map,
    a passage has to be a sixth wider than that disc, unless the walker `squeezes`, which takes longer where it fails.
    """
    walker = world.entity(id)
    start = walker.values["x"], walker.values["y"]
    obstacles = [*obstacles_of(world, walker, ignoring), *extra]
    radius = bounding_radius(world, id) if radius is None else radius
    return way_between(world, start, goal, radius, obstacles, squeezes=squeezes)


def way_between(
    world: WorldView,
    start: Point,
    goal: Point,
    radius: float,
    obstacles: Sequence[Footprint],
    *,
    squeezes: bool = False,
) -> tuple[Point, ...] | None:
    """Like `free_path`, for any disc among any obstacles. Of the world, only the map counts."""
    if world.floor:
        return world.floor.way(start, goal, radius, tuple(obstacles))
    # Where an end lies closer to an obstacle than the radius, the way may come as close, and no closer.
    margins = [min(radius, _gap_to(obstacle, start), _gap_to(obstacle, goal)) - 1e-6 for obstacle in obstacles]
    straight = plane.line(start, goal)
    gaps = [plane.gap(straight, obstacle) for obstacle in obstacles]
    rows = list(zip(obstacles, margins, gaps, strict=True))
    if all(gap > margin and plane.overlap(straight, obstacle) <= 0 for obstacle, margin, gap in rows):
        return (goal,)
    reach = 2 + 4 * radius
    while True:
        near = [(obstacle, margin) for obstacle, margin, gap in rows if gap < reach + radius]
        way = _shortest(_free_ground(near, start, goal), start, goal)
        if way is None and squeezes:
            way = _shortest(_free_ground(near, start, goal, is_exact=True), start, goal)
        # Further obstacles open no way that these close, and cannot cross one that stays in the band.
        if way is None or len(near) == len(obstacles) or all(straight.distance(*point) < reach for point in way):
            return way
        reach *= 2


def reachable(world: WorldView, a: Entity, b: Entity, *overlooked: Entity) -> bool:
    """Whether a disc as wide as `a` can get to where it touches `b`. Only placement overlooks any solids."""
    own, target = a.footprint(), b.footprint()
    if own is None or target is None:
        return False
    start = a.values["x"], a.values["y"]
    radius = max(half_width(own), _POINT) if a in world.solids else _POINT
    if plane.overlap(own, target) > plane.TOLERANCE:
        return True
    obstacles = obstacles_of(world, a, {b, *overlooked})
    reach = radius - _POINT  # so that it reaches nothing through a room's wall, which has no thickness
    if world.floor:
        return world.floor.leads_to(start, target, radius, reach, tuple(obstacles))
    return _leads_to(start, target, radius, reach, obstacles)


def _leads_to(start: Point, target: Footprint, radius: float, reach: float, obstacles: list[Footprint]) -> bool:
    """The grown obstacles cut the plane into parts, and the target has to be within reach of the start's."""
    import shapely

    if not obstacles:
        return True
    ends = shapely.GeometryCollection([shapely.Point(start), plane.figure(target)])
    taken = _grown(tuple(obstacles), radius - 1e-6)
    surroundings = shapely.GeometryCollection([taken, ends]).envelope.buffer(1.0, join_style="mitre")
    parts = shapely.get_parts(surroundings.difference(taken))
    # A start that is up against something may back away from it.
    distances = shapely.distance(parts, shapely.Point(start))
    own = parts[distances.argmin()]
    reach += target.radius if isinstance(target, Disc) else 0.0
    return bool(distances.min() <= radius and own.distance(plane.figure(target)) <= reach)


@lru_cache(maxsize=16)
def _grown(obstacles: tuple[Footprint, ...], radius: float) -> Any:
    """Where a disc's centre cannot be."""
    import shapely

    rims = [radius + (obstacle.radius if isinstance(obstacle, Disc) else 0.0) for obstacle in obstacles]
    return shapely.union_all(shapely.buffer([plane.figure(obstacle) for obstacle in obstacles], rims, quad_segs=16))


def _gap_to(obstacle: Footprint, point: Point) -> float:
    return plane.gap(obstacle, Disc(*point, 0.0))


def _free_ground(obstacles: list[tuple[Footprint, float]], start: Point, goal: Point, *, is_exact: bool = False) -> Any:
    """Where the walker's centre may be. Its arcs are polygons that lie outside the true ones, but for the two ends."""
    import shapely

    ends = shapely.MultiPoint([start, goal])
    blocked = []
    for obstacle, margin in obstacles:
        figure = plane.figure(obstacle)  # of a disc, its centre alone
        width = max(margin, 1e-7) + (obstacle.radius if isinstance(obstacle, Disc) else 0)
        grown = figure.buffer(width * _SAFE**2, quad_segs=2)  # few corners make a quick search
        if is_exact or grown.intersects(ends):
            grown = figure.buffer(width, quad_segs=8)
        blocked.append(grown)
    taken = shapely.union_all(blocked)
    surroundings = shapely.box(*shapely.union(taken, ends).envelope.buffer(1.0).bounds)
    return surroundings.difference(taken)


def _shortest(ground: Any, start: Point, goal: Point) -> tuple[Point, ...] | None:
    """A* over the corners that see each other."""
    import numpy
    import shapely

    pieces = [piece for piece in shapely.get_parts(ground) if piece.covers(shapely.MultiPoint([start, goal]))]
    if not pieces:
        return None
    corners = [goal, *dict.fromkeys((x, y) for x, y in shapely.get_coordinates(pieces[0]).tolist())]
    room = pieces[0].buffer(1e-8, join_style="mitre")  # so that a line along an edge is inside
    shapely.prepare(room)
    queue: list[tuple[float, float, tuple[Point, ...]]] = [(0.0, 0.0, (start,))]  # estimate, length so far, way
    unseen = dict.fromkeys([start, *corners])
    while queue:
        _, length, way = heapq.heappop(queue)
        here = way[-1]
        if here == goal:
            return way[1:]
        if here not in unseen:
            continue
        del unseen[here]
        lines = shapely.linestrings(numpy.array([(here, there) for there in unseen]))
        for there, is_visible in zip(unseen, shapely.covers(room, lines), strict=True):
            if is_visible:
                further = length + math.dist(here, there)
                heapq.heappush(queue, (further + math.dist(there, goal), further, (*way, there)))
    return None
