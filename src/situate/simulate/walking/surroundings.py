"""Answers a walker's questions: where it can stand, which way is free, and what is in its way."""

import heapq
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise, product
from typing import NamedTuple

from situate.model.expression import MOTION_ANGLE
from situate.model.shape import Point
from situate.semantics import footprint as plane
from situate.semantics import geometry
from situate.semantics.walls import room_walls
from situate.semantics.ways import bounding_radius, free_path
from situate.semantics.world import Entity, World
from situate.simulate.adapter import Values
from situate.simulate.contact.sweep import footprint_with, radius_of
from situate.simulate.loads import carried_pose

CLEARANCE = 0.01
"""Metres that a walker leaves free."""
PLANNED_GAP = 0.02
"""Metres that it plans to leave free, so that a way round something does not stop it."""
BERTH = 0.3
"""Metres that a careful walker leaves to a robot, where there is room for that."""
_SLIP = 0.2
"""Radians by which wheels may slip outwards in a curve. The heading then says better where a robot will go."""
HEADWAY = 1.5
"""Seconds of a robot's way ahead that a careful walker keeps out of."""
ROLLING = 0.05
"""Metres a second above which a robot counts as moving."""
NEAR = 2.0
"""Metres beyond which another walker is not planned around: it will be elsewhere by then."""

Way = tuple[Point, ...]
"""Waypoints, without the start."""


class Cast(NamedTuple):
    """The parts that the objects of a run play for a walker."""

    robots: Sequence[str]  # the driven ones
    walking: Collection[str]  # now: its owner keeps this up to date
    people: Collection[str]  # those whom the test sends on a walk at some time
    door_classes: Collection[str]  # solids of these may get out of the way


class Surroundings:
    def __init__(self, world: World, id: str, cast: Cast) -> None:
        self.world = world
        self.entity = world.entity(id)
        self._cast = cast

    @property
    def place(self) -> Point:
        return place_of(self.entity)

    @property
    def radius(self) -> float:
        return bounding_radius(self.world, self.entity.id)

    @property
    def has_load(self) -> bool:
        return bool(self.world.loads_of(self.entity))

    def robots(self) -> list[Entity]:
        """The driven ones that it could meet."""
        if self.entity not in self.world.solids:
            return []
        robots = map(self.world.entity, self._cast.robots)
        return [robot for robot in robots if robot in self.world.solids and self.world.can_collide(robot, self.entity)]

    def other_walkers(self) -> list[Entity]:
        return [self.world.entity(id) for id in self._cast.walking if id != self.entity.id]

    def to_ignore(self, *, is_hopeful: bool, but: Entity | None = None) -> set[Entity]:
        """The solids that a plan leaves out. A hopeful one counts on doors to open, and on all walkers to move on."""
        world, own = self.world, self.entity
        movers = [other for other in self.other_walkers() if is_hopeful or geometry.distance(own, other) > NEAR]
        if is_hopeful:
            movers += map(world.entity, self._cast.people)
            for name in self._cast.door_classes:
                movers += [door for door in world.instances(name) if door.id not in self._cast.robots]
        ignored = {mover for mover in movers if mover is not but}
        for carrier in [own, *ignored]:
            ignored.update(world.loads_of(carrier))
        ignored.discard(own)
        return ignored

    def way_to(self, goal: Point, ignoring: Collection[Entity], *, is_careful: bool) -> Way | None:
        """If there is room, it is wide enough for the walker's load, and a careful walker's keeps off the robots."""
        world, own = self.world, self.entity
        narrow = free_path(world, own.id, goal, ignoring=ignoring, radius=self.radius + PLANNED_GAP, squeezes=True)
        berths, loads = self._berths(goal) if is_careful else [], world.loads_of(own)
        if narrow is None or not (loads or any(_crosses(self.place, narrow, self.radius, disc) for disc in berths)):
            return narrow
        radius = max([self.radius, *(geometry.distance(own, load) + radius_of(load) for load in loads)])
        wide = free_path(world, own.id, goal, ignoring=ignoring, extra=berths, radius=radius + PLANNED_GAP)
        is_worth_it = wide and length_of(self.place, wide) <= length_of(self.place, narrow) + NEAR
        return wide if is_worth_it else narrow

    def _berths(self, goal: Point) -> list[plane.Disc]:
        """A disc around each robot, which leaves out both ends of the way."""
        discs = []
        for robot in self.robots():
            centre = place_of(robot)
            nearest_end = min(math.dist(centre, self.place), math.dist(centre, goal))
            radius = min(radius_of(robot) + BERTH, nearest_end - self.radius)
            if radius > radius_of(robot):
                discs.append(plane.Disc(*centre, radius))
        return discs

    def fits(self, point: Point, ignoring: Collection[Entity] = ()) -> bool:
        """Whether it can stand there, facing any way."""
        return self._is_clear(point, self.radius, self._figures(point, self.radius + CLEARANCE, ignoring))

    def is_walled_off(self, start: Point, end: Point) -> bool:
        """Whether a wall lies between the two."""
        leg, floor = plane.line(start, end), self.world.floor
        if any(plane.separation(leg, plane.line(*wall)) < 0 for wall in room_walls(self.world)):
            return True
        if floor is None or floor.is_free(plane.Disc(leg.x, leg.y, leg.half_length), CLEARANCE):
            return False
        return floor.hides(start, end)

    def places_nearby(self, cell: float, most: int, ignoring: Collection[Entity]) -> Iterator[Point]:
        """The points of a grid that it can walk to, the nearest on foot first (Dijkstra's search), up to `most`."""
        x, y = self.place
        along = complex(math.cos(self.entity.values["heading"]), math.sin(self.entity.values["heading"])) * cell
        radius = max(self.radius, 0.75 * cell)  # so that no step of the grid jumps a wall
        figures: list[plane.Footprint] = []
        covered = 0.0  # metres around the start for which `figures` has all solids
        queue, seen = [(0.0, 0, 0)], {(0, 0)}
        while queue and most:
            walked, column, row = heapq.heappop(queue)
            offset = complex(column, row) * along
            point = x + offset.real, y + offset.imag
            if walked >= covered:
                covered = walked + NEAR
                figures = self._figures((x, y), covered + radius + CLEARANCE, ignoring)
            if walked:
                if not self._is_clear(point, radius, figures):
                    continue
                most -= 1
                yield point
            for right, up in product((-1, 0, 1), repeat=2):
                if (column + right, row + up) not in seen:
                    seen.add((column + right, row + up))
                    heapq.heappush(queue, (walked + cell * math.hypot(right, up), column + right, row + up))

    def _figures(self, point: Point, reach: float, ignoring: Collection[Entity]) -> list[plane.Footprint]:
        """Of the rooms' walls and the solids that it could meet within reach of the point."""
        walls = (plane.line(*wall) for wall in room_walls(self.world))
        figures: list[plane.Footprint] = [wall for wall in walls if wall.distance(*point) <= reach]
        if self.entity in self.world.solids:
            solids = solids_near(self.world, self.entity, point, reach)
            figures += filter(None, (solid.footprint() for solid in solids if solid not in ignoring))
        return figures

    def _is_clear(self, point: Point, radius: float, figures: list[plane.Footprint]) -> bool:
        disc = plane.Disc(*point, radius + CLEARANCE)
        if any(plane.overlap(disc, figure) > 0 for figure in figures):
            return False
        return self.world.floor is None or self.world.floor.is_free(disc)

    def solid_in_way(self, way: Sequence[Point], metres: float, end: Mapping[str, float]) -> Entity | None:
        """What it, or its load, would come up against if it walked so far along the way, to the pose `end`."""
        world, own = self.world, self.entity
        if own in world.solids:
            for other in solids_near(world, own, self.place, radius_of(own) + metres + CLEARANCE):
                # It cannot reach the other before it has walked the gap between them, so the test skips that far.
                walked = max(geometry.gap(own, other), CLEARANCE)
                while walked < metres:
                    pose, _ = along(own, way, walked)
                    if _obstructs(other, own, pose):
                        return other
                    walked += max(_gap_at(other, own, pose), CLEARANCE)
                if _obstructs(other, own, end):
                    return other
        for load in world.loads_of(own):
            pose = carried_pose(load.values, own.values, end)
            for other in solids_near(world, load, (pose["x"], pose["y"]), radius_of(load) + CLEARANCE):
                if _obstructs(other, load, pose):
                    return other
        return None

    def robot_cut_off(self, end: Point) -> Entity | None:
        """The moving robot into whose way ahead a step to that point would lead."""
        start = self.place
        step = math.dist(start, end)
        for robot in self.robots():
            lane = lane_of(robot)
            if lane is None:
                continue
            before, after = lane.distance(*start), lane.distance(*end)
            width = radius_of(robot) + self.radius
            if after >= width + BERTH:
                continue
            if before >= width:
                if after < before - 0.05 * step:
                    return robot
                continue
            # It is in the robot's way already. It may cross or leave, but not just walk at the robot.
            closing = math.dist(start, place_of(robot)) - math.dist(end, place_of(robot))
            if closing > 0.7 * step and after - before < 0.2 * step:
                return robot
        return None


def lane_of(robot: Entity) -> plane.Rectangle | None:
    """The line that its centre is about to drive along, or None if it stands."""
    speed = robot.values.get("speed", 0.0)
    return plane.line(place_of(robot), point_on_course(robot, speed * HEADWAY)) if speed > ROLLING else None


def point_on_course(entity: Entity, metres: float) -> Point:
    """So far in the direction in which it moves, or in which it faces while it stands."""
    angle = entity.values.get(MOTION_ANGLE, 0.0)
    if entity.values.get("speed", 0.0) <= ROLLING or abs(angle) < _SLIP:
        return point_ahead(entity, metres)
    return point_ahead(entity, metres * math.cos(angle), metres * math.sin(angle))


def place_of(entity: Entity) -> Point:
    return entity.values["x"], entity.values["y"]


def point_ahead(entity: Entity, ahead: float, left: float = 0.0) -> Point:
    return plane.offset_point(place_of(entity), entity.values.get("heading", 0.0), ahead, left)


def length_of(start: Point, way: Sequence[Point]) -> float:
    return plane.way_length([start, *way])


def along(entity: Entity, way: Sequence[Point], metres: float) -> tuple[dict[str, float], int]:
    """The pose that far along the way, and how many waypoints lie behind it."""
    x, y, heading = (entity.values[name] for name in ("x", "y", "heading"))
    for passed, (next_x, next_y) in enumerate(way):
        length = math.hypot(next_x - x, next_y - y)
        if length > 1e-9:
            heading = math.atan2(next_y - y, next_x - x)
        if length > metres:
            x, y = x + metres * math.cos(heading), y + metres * math.sin(heading)
            return {"x": x, "y": y, "heading": heading}, passed
        x, y, metres = next_x, next_y, metres - length
    return {"x": x, "y": y, "heading": heading}, len(way)


def solids_near(world: World, entity: Entity, point: Point, reach: float) -> list[Entity]:
    """At least the solids within reach of the point, but for the object itself and what is attached to it."""
    x, y = point
    near = []
    for other in world.solids:
        values = other.values
        if "x" not in values or "y" not in values or other is entity:
            continue
        is_near = math.hypot(values["x"] - x, values["y"] - y) <= reach + radius_of(other)
        if is_near and world.can_collide(entity, other):
            near.append(other)
    return near


def _crosses(start: Point, way: Way, radius: float, disc: plane.Disc) -> bool:
    return any(plane.gap(plane.line(*leg), disc) < radius for leg in pairwise([start, *way]))


def _gap_at(other: Entity, entity: Entity, pose: Values) -> float:
    moved, solid = footprint_with(entity, pose), geometry.footprint(other)
    return plane.gap(moved, solid) if moved and solid else math.inf


def _obstructs(other: Entity, entity: Entity, pose: Values) -> bool:
    """Whether the pose would bring the object up against the other. It may always step away, and may brush past."""
    gap = _gap_at(other, entity, pose)
    if gap >= CLEARANCE:
        return False
    step = math.dist(place_of(entity), (float(pose["x"]), float(pose["y"])))
    # A way round what has stopped the walker begins at that very gap, and its corners cut a little nearer.
    closing = 1e-4 if gap < CLEARANCE / 4 else max(step / 4, 1e-4)
    return gap < geometry.gap(entity, other) - closing or _nearer(entity, other, pose, gap)


def _nearer(entity: Entity, other: Entity, pose: Values, gap: float) -> bool:
    """Between objects that touch there is no gap left to shrink, so their centres decide."""
    centre = place_of(other)
    return not gap and math.dist((float(pose["x"]), float(pose["y"])), centre) < geometry.distance(entity, other)
