"""Where a walk leads: to a point, to a pose at which a condition holds, or up to another object."""

import math
from collections.abc import Collection, Iterator
from random import Random
from typing import NamedTuple, Protocol

from situate.model.event import Move
from situate.model.expression import all_of
from situate.model.scene import Walk
from situate.model.shape import Point
from situate.placement.live import plan_walk
from situate.semantics import footprint as plane
from situate.semantics import geometry
from situate.semantics.matcher import evaluate
from situate.semantics.world import Entity
from situate.simulate.contact.sweep import radius_of
from situate.simulate.walking.surroundings import Surroundings, Way, place_of

REACH = 0.3
"""Metres that are left free in walking up to a solid."""
_SLACK = 0.1
"""Metres by which a target may move before the walker aims again."""
_SPREAD = 1.5
"""Metres within which a walker looks for room, if its destination is taken."""
_GRAIN = 0.05
"""Metres between two places that it tries."""
_DIRECTIONS = 12
_TRIES = 3
"""To how many of those places it looks for a way."""
_CELL, _CELLS = 0.2, 1000
"""The grid on which it looks for the nearest place at which a condition holds."""


class Route(NamedTuple):
    way: Way
    heading: float | None = None  # on arrival; without one, the walker faces the way that it came


class Destination(Protocol):
    def plan(self, around: Surroundings, ignoring: Collection[Entity], *, is_careful: bool) -> Route | None: ...

    def is_reached(self, around: Surroundings, *, is_at_end: bool, is_on_first_plan: bool) -> bool:
        """`is_at_end` says that the walker has come to the end of its latest route."""

    def has_moved(self) -> bool:
        """Whether the latest route no longer leads there."""


class Spot:
    """A point. Unless it must be met exactly, the nearest place with room will do."""

    def __init__(self, point: Point, heading: float | None = None, *, is_exact: bool) -> None:
        self._point, self._heading, self._is_exact = point, heading, is_exact

    def plan(self, around: Surroundings, ignoring: Collection[Entity], *, is_careful: bool) -> Route | None:
        # An exact place is waited for. Any other is left to the walker who is there now.
        taken = ignoring if self._is_exact else ()
        if around.fits(self._point, taken) or math.dist(around.place, self._point) < 1e-9:
            ends = [self._point]
        else:
            dot = plane.Disc(*self._point, 0.0)
            ends = [] if self._is_exact else _places_around(around, dot, self._point, -around.radius)
        way = _way_to_any(around, ends, ignoring, is_careful)
        return Route(way, self._heading) if way else None

    def is_reached(self, around: Surroundings, *, is_at_end: bool, is_on_first_plan: bool) -> bool:
        return is_at_end

    def has_moved(self) -> bool:
        return False


class Beside:
    """Another object, wherever that goes. With no `gap`, the walker goes up to a solid, and onto anything else."""

    def __init__(self, target: Entity, gap: float | None = None) -> None:
        self.target, self._gap = target, gap
        self._aimed_at: Point | None = None

    def _wanted_gap(self, around: Surroundings) -> float | None:
        return REACH if self._gap is None and self.target in around.world.solids else self._gap

    def plan(self, around: Surroundings, ignoring: Collection[Entity], *, is_careful: bool) -> Route | None:
        figure, gap = geometry.footprint(self.target), self._wanted_gap(around)
        if figure is None:
            return None
        centre = place_of(self.target)
        if gap is None:
            route = Spot(centre, is_exact=False).plan(around, ignoring, is_careful=is_careful)
        else:
            ends = _places_around(around, figure, centre, gap, radius_of(self.target))
            way = _way_to_any(around, ends, ignoring, is_careful)
            route = Route(way) if way else None
        if route:
            self._aimed_at = centre
        return route

    def is_reached(self, around: Surroundings, *, is_at_end: bool, is_on_first_plan: bool) -> bool:
        if is_at_end and not self.has_moved():
            return True
        gap = self._wanted_gap(around)
        if gap is None or not geometry.gap(around.entity, self.target) <= gap:
            return False
        return not around.is_walled_off(around.place, place_of(self.target))

    def has_moved(self) -> bool:
        if self._aimed_at is None or "x" not in self.target.values:
            return True
        return math.dist(self._aimed_at, place_of(self.target)) > _SLACK


class Where:
    """A pose at which a Move's conditions hold: the one that was planned for the scene, if that still does."""

    def __init__(self, move: Move, planned: Walk | None, random: Random) -> None:
        self._move, self._walk, self._random = move, planned, random
        self._condition = all_of(move.until)
        self._has_set_out = False

    def plan(self, around: Surroundings, ignoring: Collection[Entity], *, is_careful: bool) -> Route | None:
        walk = self._walk
        if not (self._has_set_out and walk and self._holds_at(around, walk.waypoints[-1], walk.heading, ignoring)):
            walk = plan_walk(around.world, 0, self._move, self._random, walk, ignoring=ignoring)
        if walk is None:
            return None
        way: Way | None = walk.waypoints
        if is_careful or around.has_load or self._has_set_out:
            way = around.way_to(walk.waypoints[-1], ignoring, is_careful=is_careful)
        if way is None:
            return None
        self._walk, self._has_set_out = walk, True
        return Route(way, walk.heading)

    def _holds_at(self, around: Surroundings, point: Point, heading: float, ignoring: Collection[Entity]) -> bool:
        """Whether the conditions would hold there, with room for the walker."""
        values = around.entity.values
        pose = {name: values[name] for name in ("x", "y", "heading")}
        values.update(x=point[0], y=point[1], heading=heading)
        holds = evaluate(around.world, self._condition)
        values.update(pose)
        return bool(holds) and around.fits(point, ignoring)

    def is_reached(self, around: Surroundings, *, is_at_end: bool, is_on_first_plan: bool) -> bool:
        """While its first plan holds, it walks to the end of that, even if the conditions hold on the way."""
        return (is_at_end or not is_on_first_plan) and bool(evaluate(around.world, self._condition))

    def has_moved(self) -> bool:
        return False


class Nearest(Where):
    """The nearest such pose. A person who makes room takes a few steps, and does not cross the building."""

    def plan(self, around: Surroundings, ignoring: Collection[Entity], *, is_careful: bool) -> Route | None:
        x, y = around.place
        for point in around.places_nearby(_CELL, _CELLS, ignoring):
            heading = math.atan2(point[1] - y, point[0] - x)
            if self._holds_at(around, point, heading, ()):
                if way := around.way_to(point, ignoring, is_careful=is_careful):
                    return Route(way, heading)
                break
        return super().plan(around, ignoring, is_careful=is_careful)

    def is_reached(self, around: Surroundings, *, is_at_end: bool, is_on_first_plan: bool) -> bool:
        return bool(evaluate(around.world, self._condition))


def as_far_as_possible(around: Surroundings, end: Point) -> Point:
    """The last point on the straight line to `end` that has room for the walker, short of any wall."""
    (x, y), length = around.place, math.dist(around.place, end)
    reached = x, y
    count = min(math.ceil(length / _GRAIN), _CELLS)
    for number in range(1, count + 1):
        point = x + (end[0] - x) * number / count, y + (end[1] - y) * number / count
        if around.fits(point):
            if around.is_walled_off(reached, point):
                break
            reached = point
    return reached


def _way_to_any(around: Surroundings, ends: list[Point], ignoring: Collection[Entity], is_careful: bool) -> Way | None:
    ways = (around.way_to(end, ignoring, is_careful=is_careful) for end in ends)
    return next(filter(None, ways), None)


def _places_around(
    around: Surroundings, figure: plane.Footprint, centre: Point, gap: float, size: float = 0.0
) -> list[Point]:
    """A few places with room at that gap from the figure, or as near as there are any. The best comes first.

    `size` is the figure's radius. One behind a wall only counts if all are: the figure is then in the wall itself.
    """
    found = []
    for turn, direction in _directions(centre, around.place):
        for beyond, point in _outwards(figure, centre, direction, gap + around.radius, size):
            if around.fits(point):
                is_walled_off = around.is_walled_off(centre, point)
                found.append((is_walled_off, round(beyond / REACH), turn, point))
                break
        if found and found[0][:3] == (False, 0, 0) and not around.is_walled_off(around.place, found[0][3]):
            return [found[0][3]]  # the usual case, which a follower meets several times a second
    found.sort()
    best = [point for is_walled_off, _, _, point in found if is_walled_off == found[0][0]]
    # Neighbours are often cut off alike, so the tries are spread.
    return best[:: math.ceil(len(best) / _TRIES)] if best else []


def _directions(centre: Point, towards: Point) -> Iterator[tuple[int, float]]:
    """From the centre: first that to the point, then ever further to its two sides. Each with how far it is turned."""
    first = math.atan2(towards[1] - centre[1], towards[0] - centre[0])
    for turn in sorted(range(1 - _DIRECTIONS // 2, _DIRECTIONS // 2 + 1), key=abs):
        yield abs(turn), first + turn * math.tau / _DIRECTIONS


def _outwards(
    figure: plane.Footprint, centre: Point, direction: float, least: float, size: float
) -> Iterator[tuple[float, Point]]:
    """Points on a ray from the centre, from `least` off the figure onwards, each with how far it is past that."""
    cos, sin = math.cos(direction), math.sin(direction)

    def point_at(metres: float) -> Point:
        return centre[0] + metres * cos, centre[1] + metres * sin

    metres = size + least
    # Back to where the gap is just met. It changes by no more than the way, so no step goes too far.
    while (spare := plane.gap(figure, plane.Disc(*point_at(metres), 0.0)) - least) > 1e-3 and metres > 0:
        metres -= spare
    for number in range(round(_SPREAD / _GRAIN)):
        yield number * _GRAIN, point_at(metres + number * _GRAIN)
