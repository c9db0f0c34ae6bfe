"""Moves the objects that no simulator drives: along a walk, or straight on at the speed that the scene gave them."""

import math
from dataclasses import dataclass, field
from random import Random

from situate.concretise.live import plan_walk
from situate.model import footprint as plane
from situate.model import geometry
from situate.model.event import Move
from situate.model.expression import all_of
from situate.model.matcher import evaluate
from situate.model.scene import WALKING_SPEED, Walk
from situate.model.shape import Point
from situate.model.world import Entity, World
from situate.simulate.adapter import Values
from situate.simulate.stage import measured

PATIENCE = 500_000
"""Microseconds between two searches for a place or a way."""
CLEARANCE = 0.01
"""Metres that a moving object leaves free, so that contact is always the subject's doing."""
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

    def advance(self, world: World, now: int, seconds: float) -> Values:
        """The attributes that the object has a step later."""
        entity, goal = world.entity(self.move.object), all_of(self.move.until)
        if (self._retry is not None or not self._ahead) and evaluate(world, goal):
            self.arrived = True
            return STANDING
        if self._ahead:
            speed = self.move.speed or WALKING_SPEED
            pose, passed = _along(entity, self._ahead, speed * seconds)
            if passed == len(self._ahead):
                pose["heading"] = self.walk.heading
            if not _obstructed(world, entity, pose):
                del self._ahead[:passed]
                # The last pose stays exact, as rounding could take it out of the goal.
                return {**(measured(entity, pose) if self._ahead else pose), "speed": speed}
        if self._retry is None or now >= self._retry:
            self._retry = now + PATIENCE
            if walk := plan_walk(world, self.index, self.move, self.random, self.walk):
                self.walk, self._ahead = walk, list(walk.waypoints) or [(entity.values["x"], entity.values["y"])]
        return STANDING


def coast(world: World, entity: Entity, seconds: float) -> Values:
    """The attributes a step later of an object that keeps its speed and heading, until it meets something."""
    x, y, heading, speed = (entity.values[name] for name in ("x", "y", "heading", "speed"))
    pose = {"x": x + speed * seconds * math.cos(heading), "y": y + speed * seconds * math.sin(heading)}
    if entity in world.solids:
        before, after = geometry.footprint(entity), _footprint_at(entity, pose)
        assert before and after
        walls = (wall for wall in geometry.walls(world) if not plane.crossing(before, *wall))
        if _obstructed(world, entity, pose) or any(plane.crossing(after, *wall) for wall in walls):
            return STANDING
    return pose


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


def _footprint_at(entity: Entity, pose: Values) -> plane.Footprint | None:
    moved = Entity(entity.id)
    moved.shape, moved.values = entity.shape, {**entity.values, **pose}
    return geometry.footprint(moved)


def _obstructed(world: World, entity: Entity, pose: Values) -> bool:
    """Whether the step would bring a solid object up against another. It may always step away."""
    after = _footprint_at(entity, pose) if entity in world.solids else None
    for other in world.solids if after else ():
        if other is not entity and after and (solid := geometry.footprint(other)):
            gap = plane.gap(after, solid)
            if gap < CLEARANCE and (gap < geometry.gap(entity, other) - 1e-4 or _nearer(entity, other, pose, gap)):
                return True
    return False


def _nearer(entity: Entity, other: Entity, pose: Values, gap: float) -> bool:
    """Between objects that touch there is no gap left to shrink, so their centres decide."""
    centre = other.values["x"], other.values["y"]
    return not gap and math.dist((float(pose["x"]), float(pose["y"])), centre) < geometry.distance(entity, other)
