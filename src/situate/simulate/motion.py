"""Moves the objects that no simulator drives: along a walk, or straight on at the speed that the scene gave them.

A walker never comes up against a solid: it stops `CLEARANCE` short, waits, and looks for another way. An object that
coasts does run into what is in its way. Both see all other objects as standing still, so `stepper.py` keeps their
moves short where that matters.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from random import Random

from situate.model.event import Move
from situate.model.expression import all_of
from situate.model.scene import WALKING_SPEED, Walk
from situate.model.shape import Point
from situate.placement.live import plan_walk
from situate.semantics import footprint as plane
from situate.semantics import geometry
from situate.semantics.matcher import evaluate
from situate.semantics.world import Entity, World
from situate.simulate.adapter import Values
from situate.simulate.recorder import Recorder, measured
from situate.simulate.sweep import (
    AT_ONCE,
    Paths,
    TimedPose,
    Trajectory,
    figure_of,
    first_contact,
    footprint_with,
    radius_of,
    standing,
    wall_trajectory,
)

PATIENCE = 500_000
"""Microseconds between two searches for a place or a way."""
CLEARANCE = 0.01
"""Metres that a walker leaves free."""
STANDING: Values = {"speed": 0.0}


@dataclass
class Walker:
    """One Move under way. It waits for whatever steps into its way, and aims again if its goal has moved on."""

    index: int  # of its event
    move: Move
    walk: Walk
    random: Random
    has_arrived: bool = False
    _ahead: list[Point] = field(init=False)  # the waypoints that it has yet to pass
    _retry: int | None = None  # when it may look for a new way; None while its first plan holds

    def __post_init__(self) -> None:
        self._ahead = list(self.walk.waypoints)

    @property
    def speed(self) -> float:
        return self.move.speed or WALKING_SPEED

    def is_at_goal(self, world: World) -> bool:
        """While its first plan holds, it walks to the end of that, even if the goal holds on the way."""
        is_on_plan = self._retry is None and bool(self._ahead)
        return not is_on_plan and bool(evaluate(world, all_of(self.move.until)))

    def advance(self, world: World, now: int, seconds: float) -> tuple[Values, list[Point]]:
        """The attributes that the object has so much later, and the waypoints that it passes on the way."""
        entity = world.entity(self.move.object)
        if self.is_at_goal(world):
            self.has_arrived = True
            return STANDING, []
        if self._ahead:
            pose, passed = _along(entity, self._ahead, self.speed * seconds)
            if passed == len(self._ahead):
                pose["heading"] = self.walk.heading
            if self._is_way_free(world, entity, self.speed * seconds, pose, passed):
                corners, self._ahead = self._ahead[:passed], self._ahead[passed:]
                # The last pose stays exact, as rounding could take it out of the goal.
                values = measured(entity, pose) if self._ahead else pose
                return {**values, "speed": self.speed}, corners
        if self._retry is None or now >= self._retry:
            self._retry = now + PATIENCE
            walk = plan_walk(world, self.index, self.move, self.random, self.walk)
            if walk:
                self.walk = walk
                self._ahead = list(walk.waypoints) or [_place_of(entity)]
        return STANDING, []

    def _is_way_free(self, world: World, entity: Entity, metres: float, end: dict[str, float], passed: int) -> bool:
        """Whether it can go that far, to `end`, without coming up against a solid or through a wall."""
        if entity not in world.solids:
            return True
        corners = [_place_of(entity), *self._ahead[:passed], (end["x"], end["y"])]
        walls = geometry.walls(world)
        for leg in pairwise(corners):
            if any(plane.separation(plane.line(*leg), plane.line(*wall)) < 0 for wall in walls):
                return False
        length = min(metres, sum(math.dist(*leg) for leg in pairwise(corners)))
        for other in _solids_within(world, entity, length + CLEARANCE):
            # It cannot reach the other before it has walked the gap between them, so the test skips that far.
            walked = max(geometry.gap(entity, other), CLEARANCE)
            while walked < length:
                pose, _ = _along(entity, self._ahead, walked)
                if _obstructs(other, entity, pose):
                    return False
                walked += max(_gap_at(other, entity, pose), CLEARANCE)
            if _obstructs(other, entity, end):
                return False
        return True


class Movers:
    """The objects that walk or coast."""

    def __init__(self, recorder: Recorder, put: Callable[[str, Values], None]) -> None:
        """`put` tells the simulator where an object has gone."""
        self._recorder = recorder
        self._world = recorder.world
        self._put = put
        self.walkers: dict[str, Walker] = {}
        self.coasting: dict[str, None] = {}  # in order, so that a run is repeatable

    @property
    def any_move(self) -> bool:
        return bool(self.walkers or self.coasting)

    def let_coast(self, id: str) -> None:
        """It does, for as long as it has a speed and is neither driven nor walked."""
        self.coasting[id] = None

    def speeds(self) -> dict[str, float]:
        speeds = {id: self._world.entity(id).values.get("speed", 0.0) for id in self.coasting}
        return speeds | {id: walker.speed for id, walker in self.walkers.items()}

    def move(self, start: int, end: int, paths: Paths | None) -> bool:
        """Moves them all for a time in microseconds, and adds their ways to `paths`, if those are wanted.

        Returns whether an object that coasts has met a solid.
        """
        seconds = (end - start) / 1e6
        for id, walker in list(self.walkers.items()):
            entity = self._world.entity(id)
            values, corners = walker.advance(self._world, end, seconds)
            if paths:
                _add_path(paths, entity, values, corners, start / 1e6, end / 1e6)
            self._change(entity, values)
            if walker.has_arrived:
                del self.walkers[id]
        has_any_met = False
        for id in list(self.coasting):
            entity = self._world.entity(id)
            if id in self._recorder.driven or id in self.walkers or not entity.values.get("speed"):
                del self.coasting[id]
                continue
            values, has_met = _coast(self._world, entity, seconds)
            if paths:
                _add_path(paths, entity, values, None, start / 1e6, end / 1e6)
            self._change(entity, values)
            has_any_met |= has_met
        return has_any_met

    def _change(self, entity: Entity, values: Values) -> None:
        self._recorder.change(entity.id, values)
        self._put(entity.id, entity.values)


def _add_path(
    paths: Paths, entity: Entity, values: Values, corners: list[Point] | None, start: float, end: float
) -> None:
    """Adds the way from where the object is to `values`. A walker has `corners`, and faces along each leg."""
    figure = figure_of(entity)
    if figure is None:
        return
    final = {**entity.values, **values}
    points = [_place_of(entity), *(corners or ()), (final["x"], final["y"])]
    legs = [leg for leg in pairwise(points) if math.dist(*leg) > 1e-9]
    length = sum(math.dist(*leg) for leg in legs)
    # Each leg sets out a moment after the one before has ended, so that the object turns on the spot between them.
    poses, time = [], start
    for (x0, y0), (x1, y1) in legs:
        heading = final["heading"] if corners is None else math.atan2(y1 - y0, x1 - x0)
        poses.append(TimedPose(time + AT_ONCE, x0, y0, heading, final["speed"]))
        time += max((end - start) * math.hypot(x1 - x0, y1 - y0) / length, 2 * AT_ONCE)
        poses.append(TimedPose(time, x1, y1, heading, final["speed"]))
    if not legs:
        poses = [TimedPose(t, final["x"], final["y"], final["heading"], final["speed"]) for t in (start + AT_ONCE, end)]
    paths.add(Trajectory(entity.id, poses, figure))


def _coast(world: World, entity: Entity, seconds: float) -> tuple[Values, bool]:
    """The attributes so much later of an object that keeps its speed and heading, and whether it has met a solid.

    It arrives at the solid with its speed, and stands from the next step on. It stops short of a wall.
    """
    x, y, heading, speed = (entity.values[name] for name in ("x", "y", "heading", "speed"))
    # Time runs from 0 to 1 here, so that the time of a contact is a share of the way.
    start = TimedPose(0.0, x, y, heading, speed)
    end = start._replace(t=1.0, x=x + speed * seconds * math.cos(heading), y=y + speed * seconds * math.sin(heading))
    unhindered = measured(entity, {"x": end.x, "y": end.y})
    figure = figure_of(entity)
    if entity not in world.solids or figure is None:
        return unhindered, False
    way = Trajectory(entity.id, [start, end], figure)
    solids = filter(None, map(standing, _solids_within(world, entity, speed * seconds + CLEARANCE)))
    shares = [first_contact(way, solid, 0.0, 1.0, or_pressing=True) for solid in solids]
    met = min((share for share in shares if share is not None), default=None)
    if met == 0:
        return STANDING, False
    for wall in geometry.walls(world):
        if first_contact(way, wall_trajectory(*wall), 0.0, met or 1.0, or_pressing=True) is not None:
            return STANDING, False
    if met is None:
        return unhindered, False
    pose = way.pose_at(met)
    return {"x": pose.x, "y": pose.y}, True


def _along(entity: Entity, waypoints: list[Point], metres: float) -> tuple[dict[str, float], int]:
    """The pose that far along the way, and how many waypoints lie behind it."""
    x, y, heading = (entity.values[name] for name in ("x", "y", "heading"))
    for passed, (next_x, next_y) in enumerate(waypoints):
        length = math.hypot(next_x - x, next_y - y)
        if length > 1e-9:
            heading = math.atan2(next_y - y, next_x - x)
        if length > metres:
            x, y = x + metres * math.cos(heading), y + metres * math.sin(heading)
            return {"x": x, "y": y, "heading": heading}, passed
        x, y, metres = next_x, next_y, metres - length
    return {"x": x, "y": y, "heading": heading}, len(waypoints)


def _place_of(entity: Entity) -> Point:
    return entity.values["x"], entity.values["y"]


def _solids_within(world: World, entity: Entity, metres: float) -> list[Entity]:
    """At least those whose gap to the object is no more than that."""
    reach = radius_of(entity) + metres
    others = (other for other in world.solids if other is not entity)
    return [other for other in others if geometry.distance(entity, other) <= reach + radius_of(other)]


def _gap_at(other: Entity, entity: Entity, pose: Values) -> float:
    moved, solid = footprint_with(entity, pose), geometry.footprint(other)
    return plane.gap(moved, solid) if moved and solid else math.inf


def _obstructs(other: Entity, entity: Entity, pose: Values) -> bool:
    """Whether the pose would bring the object up against the other. It may always step away."""
    gap = _gap_at(other, entity, pose)
    return gap < CLEARANCE and (gap < geometry.gap(entity, other) - 1e-4 or _nearer(entity, other, pose, gap))


def _nearer(entity: Entity, other: Entity, pose: Values, gap: float) -> bool:
    """Between objects that touch there is no gap left to shrink, so their centres decide."""
    centre = _place_of(other)
    return not gap and math.dist((float(pose["x"]), float(pose["y"])), centre) < geometry.distance(entity, other)
