"""The geometry of a site's map, for all who read the map. It is built once in a process, and forks inherit it."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy

from situate.model.occupancy import FREE, OCCUPIED, OccupancyMap
from situate.model.shape import Point
from situate.semantics import footprint as plane
from situate.semantics.cells import Cells, Edge, Frame
from situate.semantics.footprint import TOLERANCE, Disc, Footprint
from situate.semantics.lattice import Lattice

_MOST_STRIDES = 64
"""Along a line of sight. More would cost more than asking the walls' index."""


@lru_cache(maxsize=4)
def floor_of(map: OccupancyMap) -> "Floor":
    return Floor(map)


class Floor:
    """`walls` are the occupied cells. `barred` is where nothing stands or walks: those, unknown ones, off the map."""

    def __init__(self, map: OccupancyMap) -> None:
        x, y, heading = map.origin
        frame = Frame(x, y, math.cos(heading), math.sin(heading), map.resolution)
        cells = numpy.frombuffer(map.cells, numpy.uint8).reshape(map.rows, map.columns)
        self.walls = Cells(cells == OCCUPIED, frame)
        self.barred = Cells(cells != FREE, frame, beyond=True)
        self.lattice = Lattice(cells == FREE, frame)
        self.leads_to = lru_cache(maxsize=256)(self._leads_to)
        self.way = lru_cache(maxsize=256)(self._way)
        self.hides = lru_cache(maxsize=256)(self._hides)  # many monitors ask for the same in one instant

    def walls_within(self, footprint: Footprint, margin: float) -> list[Edge]:
        """The edges of walls whose gap to the footprint is at most the margin."""
        return [] if self._is_far(footprint, margin) else self.walls.edges_near(footprint, margin)

    def is_free(self, footprint: Footprint, margin: float = 0.0) -> bool:
        """Whether it lies on free cells alone, with that much room around it. With no margin, it may touch others."""
        if self._is_far(footprint, margin) or self.barred.is_clear(footprint, margin):
            return True
        if margin or (not isinstance(footprint, plane.Outline) and self.barred.covers(footprint.x, footprint.y)):
            return False
        return self.barred.depth(footprint) <= TOLERANCE

    def _hides(self, start: Point, end: Point) -> bool:
        """Whether a wall lies between the points. Most lines are decided by striding along the distance field."""
        length, least_stride = math.dist(start, end), self.walls.frame.spacing
        gone, has_grazed = 0.0, False
        for _ in range(_MOST_STRIDES):
            share = gone / length if length else 0.0
            x, y = start[0] + share * (end[0] - start[0]), start[1] + share * (end[1] - start[1])
            room = self.lattice.room_at(x, y)
            if room < least_stride:
                has_grazed = True
                # The line may end on a wall's edge, so its very ends say nothing.
                if 0 < gone < length - least_stride and self.walls.covers(x, y):
                    return True
            gone += max(room, least_stride)
            if gone > length:
                return has_grazed and self.walls.blocks(start, end)
        return self.walls.blocks(start, end)

    def _leads_to(
        self, start: Point, target: Footprint, radius: float, reach: float, obstacles: tuple[Footprint, ...]
    ) -> bool:
        """Whether a disc can get from the start to where its centre is within reach of the target."""
        regions = self.lattice.regions(radius, tuple(self._able_to_block(start, target, radius, obstacles)))
        places = self._near(start, radius)
        place = self._entry(start, places[regions.of(places) >= 0], radius, obstacles)
        if place is None:
            return False
        (own,) = regions.of(numpy.array([place]))
        goals = self.lattice.around(target, max(reach, 0.71 * self._spacing))  # at least a point's nearest place
        return bool((regions.of(goals) == own).any())

    @property
    def _spacing(self) -> float:
        return self.lattice.frame.spacing

    def _way(
        self, start: Point, goal: Point, radius: float, obstacles: tuple[Footprint, ...] = ()
    ) -> tuple[Point, ...] | None:
        """The waypoints, without the start, of a short way for a disc. At its ends it may be nearer to things."""
        if self._is_passable(start, goal, self._room((start, goal), radius, obstacles), obstacles):
            return (goal,)
        grid = self.lattice.open_among(radius, obstacles)
        ends = []
        for point in start, goal:
            places = self._near(point, radius)
            end = self._entry(point, places[grid.ravel()[places]], radius, obstacles)
            if end is None:
                return None
            ends.append(end)
        way = self.lattice.way(grid, ends[0], ends[1], lambda: self.lattice.regions(radius, obstacles))
        if way is None:
            return None
        return self._straightened([start, *map(self.lattice.point, way), goal], radius, obstacles)

    def _straightened(self, points: list[Point], radius: float, obstacles: Sequence[Footprint]) -> tuple[Point, ...]:
        """Goes from each waypoint to about the furthest that is in a free line, which it finds by bisection."""
        way, here = [], 0
        while here < len(points) - 1:
            room = self._room([points[here]], radius, obstacles)
            reached, missed = here + 1, len(points)
            tried = missed - 1
            while reached + 1 < missed:
                if self._is_passable(points[here], points[tried], room, obstacles):
                    reached = tried
                else:
                    missed = tried
                tried = (reached + missed) // 2
            way.append(points[reached])
            here = reached
        return tuple(point for before, point in pairwise([points[0], *way]) if point != before) or (points[-1],)

    def _near(self, point: Point, radius: float) -> numpy.ndarray:
        """The places by which a disc at the point may enter the lattice, the nearest first."""
        places = self.lattice.around(Disc(*point, 0.0), radius + 2 * self._spacing)
        rows, columns = numpy.divmod(places, self.lattice.columns)
        column, row = self.lattice.frame.to_grid(*point)
        nearest_first: numpy.ndarray = places[numpy.argsort(numpy.hypot(columns - column, rows - row), kind="stable")]
        return nearest_first

    def _entry(self, point: Point, places: numpy.ndarray, radius: float, obstacles: Sequence[Footprint]) -> int | None:
        """The first of a few of the places to which the disc gets in a line, without coming much nearer to anything."""
        room = self._room([point], radius, obstacles)
        room = max(room - self._spacing / 4, room / 2)
        for place in [*places[:8], *places[8::16][:8]]:
            if self._is_passable(point, self.lattice.point(place), room, obstacles):
                return int(place)
        return None

    def _room(self, points: Sequence[Point], radius: float, obstacles: Sequence[Footprint]) -> float:
        """The radius, or less where one of the points lies closer to something. A way may come as close."""
        room = radius
        for x, y in points:
            spot = Disc(x, y, 0.0)
            if self.lattice.room_at(x, y) < radius:
                room = min(room, self.barred.gap(spot))
            room = min([room, *(plane.gap(spot, obstacle) for obstacle in obstacles)])
        return room - 1e-6

    def _is_passable(self, start: Point, end: Point, room: float, obstacles: Sequence[Footprint]) -> bool:
        leg = plane.line(start, end)
        for obstacle in obstacles:
            if plane.overlap(leg, obstacle) > -max(room, 0.0) and plane.gap(leg, obstacle) <= max(room, 0.0):
                return False
        return self.barred.is_clear_between(start, end, max(room, 0.0))

    def _able_to_block(
        self, start: Point, target: Footprint, radius: float, obstacles: Sequence[Footprint]
    ) -> list[Footprint]:
        """Without the discs that can be passed on all sides. So the regions stay the same while people walk about."""
        passage = 2 * radius + 4 * self._spacing
        kept = []
        for index, one in enumerate(obstacles):
            if isinstance(one, Disc) and self.is_free(one, passage):
                others = [Disc(*start, 0.0), target, *obstacles[:index], *obstacles[index + 1 :]]
                if all(plane.gap(one, other) > passage for other in others):
                    continue
            kept.append(one)
        return kept

    def _is_far(self, footprint: Footprint, margin: float) -> bool:
        """A quick test by the distance field, which may say no where the answer is yes."""
        if isinstance(footprint, plane.Outline):
            return False
        radius = footprint.radius if isinstance(footprint, Disc) else math.hypot(*footprint[4:])
        return self.lattice.room_at(footprint.x, footprint.y) > radius + margin
