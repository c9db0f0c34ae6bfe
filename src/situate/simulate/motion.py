"""Moves the objects that no simulator drives: along a walk, or straight on at the speed that the scene gave them."""

import math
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
from situate.simulate.recorder import measured
from situate.simulate.sweep import Body, Pose, figure_of, first_contact, footprint_with, radius_of, wall_body

PATIENCE = 500_000
"""Microseconds between two searches for a place or a way."""
CLEARANCE = 0.01
"""Metres that a walker leaves free."""
STANDING: Values = {"speed": 0.0}


@dataclass
class Walker:
    """One Move under way. It waits for whatever steps into its way, and aims again if its goal has moved on."""

    index: int
    move: Move
    walk: Walk
    random: Random
    arrived: bool = False
    _ahead: list[Point] = field(init=False)
    _retry: int | None = None  # set once the plan has failed

    def __post_init__(self) -> None:
        self._ahead = list(self.walk.waypoints)

    @property
    def speed(self) -> float:
        return self.move.speed or WALKING_SPEED

    def advance(self, world: World, now: int, seconds: float) -> Values:
        """The attributes that the object has a step later."""
        entity, goal = world.entity(self.move.object), all_of(self.move.until)
        if (self._retry is not None or not self._ahead) and evaluate(world, goal):
            self.arrived = True
            return STANDING
        if self._ahead:
            pose, passed = _along(entity, self._ahead, self.speed * seconds)
            if passed == len(self._ahead):
                pose["heading"] = self.walk.heading
            if self._is_way_free(world, entity, self.speed * seconds, pose, passed):
                del self._ahead[:passed]
                # The last pose stays exact, as rounding could take it out of the goal.
                return {**(measured(entity, pose) if self._ahead else pose), "speed": self.speed}
        if self._retry is None or now >= self._retry:
            self._retry = now + PATIENCE
            if walk := plan_walk(world, self.index, self.move, self.random, self.walk):
                self.walk, self._ahead = walk, list(walk.waypoints) or [(entity.values["x"], entity.values["y"])]
        return STANDING

    def _is_way_free(self, world: World, entity: Entity, metres: float, end: dict[str, float], passed: int) -> bool:
        """Whether it can go that far, to `end`, without coming up against a solid or through a wall."""
        if entity not in world.solids:
            return True
        corners = [(entity.values["x"], entity.values["y"]), *self._ahead[:passed], (end["x"], end["y"])]
        walls = geometry.walls(world)
        for leg in pairwise(corners):
            if any(plane.separation(plane.line(*leg), plane.line(*wall)) < 0 for wall in walls):
                return False
        length = min(metres, sum(math.dist(*leg) for leg in pairwise(corners)))
        for other in _solids_within(world, entity, length + CLEARANCE):
            walked = max(geometry.gap(entity, other), CLEARANCE)
            while walked < length:
                pose, _ = _along(entity, self._ahead, walked)
                if _obstructs(other, entity, pose):
                    return False
                walked += max(_gap_at(other, entity, pose), CLEARANCE)
            if _obstructs(other, entity, end):
                return False
        return True


def coast(world: World, entity: Entity, seconds: float) -> tuple[Values, bool]:
    """The attributes a step later of an object that keeps its speed and heading, and whether it has met a solid.

    It arrives at the solid with its speed, and stands from the next step on. It stops short of a wall.
    """
    x, y, heading, speed = (entity.values[name] for name in ("x", "y", "heading", "speed"))
    end = Pose(1.0, x + speed * seconds * math.cos(heading), y + speed * seconds * math.sin(heading), heading, speed)
    figure = figure_of(entity)
    if entity not in world.solids or figure is None:
        return measured(entity, {"x": end.x, "y": end.y}), False
    body, shares = Body(entity.id, [Pose(0.0, x, y, heading, speed), end], figure), []
    for other in _solids_within(world, entity, speed * seconds + CLEARANCE):
        place = Pose(0.0, other.values["x"], other.values["y"], other.values.get("heading", 0.0), 0.0)
        if solid := figure_of(other):
            shares.append(first_contact(body, Body(other.id, [place], solid), 0.0, 1.0, or_pressing=True))
    met = min((share for share in shares if share is not None), default=None)
    if met == 0:
        return STANDING, False
    for wall in geometry.walls(world):
        if first_contact(body, wall_body(*wall), 0.0, met or 1.0, or_pressing=True) is not None:
            return STANDING, False
    if met is None:
        return measured(entity, {"x": end.x, "y": end.y}), False
    pose = body.pose_at(met)
    return {"x": pose.x, "y": pose.y}, True


def _along(entity: Entity, waypoints: list[Point], metres: float) -> tuple[dict[str, float], int]:
    """The pose that far along the way, and how many waypoints lie behind it."""
    x, y, heading = (entity.values[name] for name in ("x", "y", "heading"))
    for passed, (next_x, next_y) in enumerate(waypoints):
        length = math.hypot(next_x - x, next_y - y)
        heading = math.atan2(next_y - y, next_x - x) if length > 1e-9 else heading
        if length > metres:
            return {
                "x": x + metres * math.cos(heading),
                "y": y + metres * math.sin(heading),
                "heading": heading,
            }, passed
        x, y, metres = next_x, next_y, metres - length
    return {"x": x, "y": y, "heading": heading}, len(waypoints)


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
    centre = other.values["x"], other.values["y"]
    return not gap and math.dist((float(pose["x"]), float(pose["y"])), centre) < geometry.distance(entity, other)
