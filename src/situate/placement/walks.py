"""Finds a way for a walking object around solids and through doorways.

The obstacles are grown by the walker's radius, so that the walker becomes a point. A shortest way among polygons
bends only at their corners, so A* searches the corners that see each other (a visibility graph). That costs the square
of the number of corners. So the straight line is tried first, and then only the obstacles near it, in a band that
doubles until the way stays inside it.
"""

import heapq
import math
from typing import Any

from situate.model.shape import Point
from situate.semantics import footprint as plane
from situate.semantics import geometry
from situate.semantics.footprint import Disc, Footprint
from situate.semantics.world import World

_SAFE = 1 / math.cos(math.pi / 8)  # an octagon with corners this far out holds the unit disc


def bounding_radius(world: World, id: str) -> float:
    """The radius of a walker's bounding disc, in which it may turn anywhere."""
    walker = world.entity(id)
    own = geometry.footprint(walker)
    if walker not in world.solids or own is None:
        return 1e-3
    centre = walker.values["x"], walker.values["y"]
    return own.radius if isinstance(own, Disc) else max(math.dist(centre, point) for point in own.points)


def free_path(world: World, id: str, goal: Point) -> tuple[Point, ...] | None:
    """The waypoints, without the start, of a short way on which the object passes through no solid and no wall.

    The walker counts as its bounding disc. A point is stopped by walls alone.
    """
    walker = world.entity(id)
    start, radius = (walker.values["x"], walker.values["y"]), bounding_radius(world, id)
    obstacles: list[Footprint] = [plane.line(*ends) for ends in geometry.walls(world)]
    if walker in world.solids:
        figures = [geometry.footprint(other) for other in world.solids if other is not walker]
        obstacles += [figure for figure in figures if figure]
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
        # Further obstacles open no way that these close, and cannot cross one that stays in the band.
        if way is None or len(near) == len(obstacles) or all(straight.distance(*point) < reach for point in way):
            return way
        reach *= 2


def _gap_to(obstacle: Footprint, point: Point) -> float:
    return plane.gap(obstacle, Disc(*point, 0.0))


def _free_ground(obstacles: list[tuple[Footprint, float]], start: Point, goal: Point) -> Any:
    """Where the walker's centre may be. Its arcs are polygons that lie outside the true ones, but for the two ends."""
    import shapely

    ends = shapely.MultiPoint([start, goal])
    blocked = []
    for obstacle, margin in obstacles:
        figure = plane.figure(obstacle)  # of a disc, its centre alone
        width = max(margin, 1e-7) + (obstacle.radius if isinstance(obstacle, Disc) else 0)
        grown = figure.buffer(width * _SAFE**2, quad_segs=2)  # few corners make a quick search
        if grown.intersects(ends):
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
