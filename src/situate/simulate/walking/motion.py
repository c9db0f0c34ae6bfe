"""Moves the objects that no simulator drives: along a walk, straight on at the speed that they have, or with a carrier.

An object has one walk at a time. One that another interrupts waits below it, on a stack, and goes on afterwards. A
walker stops short of a solid, and an object that coasts runs into it. Both see all other objects as standing still, so
`stepper.py` keeps their moves short where that matters.
"""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

from situate.model.event import MoveBy
from situate.model.expression import MOTION_ANGLE
from situate.model.shape import Point
from situate.semantics import geometry
from situate.semantics.world import Entity, World
from situate.simulate.adapter import Values
from situate.simulate.contact.sweep import (
    AT_ONCE,
    Paths,
    TimedPose,
    Trajectory,
    figure_of,
    first_contact,
    radius_of,
    standing,
    wall_trajectory,
)
from situate.simulate.loads import Loads
from situate.simulate.recorder import Recorder, measured
from situate.simulate.walking.surroundings import CLEARANCE, place_of, solids_near
from situate.simulate.walking.walker import STANDING, Walker


class Movers:
    """The objects that walk, coast or are carried."""

    def __init__(self, recorder: Recorder, put: Callable[[str, Values], None]) -> None:
        """`put` tells the simulator where an object has gone."""
        self._recorder = recorder
        self._world = recorder.world
        self._put = put
        self.walkers: dict[str, Walker] = {}  # the walk that each is on now
        self._stacks: dict[str, list[Walker]] = {}  # all walks of each, the latest last
        self.coasting: dict[str, None] = {}  # in order, so that a run is repeatable
        self.loads = Loads(recorder, put)

    @property
    def any_move(self) -> bool:
        return bool(self.walkers or self.coasting or self.loads.ids)

    def walks_of(self, id: str) -> Sequence[Walker]:
        """With those that are interrupted, and those that are over but whose behaviour still holds the object."""
        return self._stacks.get(id, ())

    def start(self, walker: Walker) -> None:
        """It replaces the walks that have its origin, or are a test's like itself. Others go on after it."""
        id, origin = walker.event.object, walker.origin
        for earlier in self.walks_of(id):
            if earlier.is_over:
                continue
            is_same_source = earlier.origin is origin or earlier.origin.kind == origin.kind == "test"
            is_sidestep = isinstance(earlier.event, MoveBy) and earlier.origin.kind != "test"
            if is_same_source or is_sidestep:
                earlier.is_called_off = True
            else:
                earlier.interrupt()
        kept = [earlier for earlier in self.walks_of(id) if earlier.origin is not origin]
        self._stacks[id] = [*kept, walker]
        self.resume(id)

    def halt(self, id: str) -> None:
        """Ends all walks of the object."""
        for walker in self._stacks.pop(id, ()):
            walker.is_called_off = not walker.has_arrived
        self.walkers.pop(id, None)

    def resume(self, id: str) -> None:
        """Lets the object go on with its latest walk, unless a behaviour holds it where an earlier one has ended."""
        stack = [walker for walker in self.walks_of(id) if not walker.is_over or walker.origin.is_holding]
        self._stacks[id] = stack
        if stack and not stack[-1].is_over:
            self.walkers[id] = stack[-1]
        else:
            self.walkers.pop(id, None)

    def let_coast(self, id: str) -> None:
        """It does, for as long as it has a speed and is neither driven, walked nor carried."""
        self.coasting[id] = None

    def speeds(self) -> dict[str, float]:
        speeds = {id: self._world.entity(id).values.get("speed", 0.0) for id in self.coasting}
        speeds |= {id: walker.speed for id, walker in self.walkers.items()}
        return speeds | {id: speeds.get(self.loads.mover_of(id), 0.0) for id in self.loads.ids}

    def move(self, start: int, end: int, paths: Paths | None) -> bool:
        """Moves them all for a time in microseconds, and adds their ways to `paths`, if those are wanted.

        Returns whether an object that coasts has met a solid.
        """
        seconds = (end - start) / 1e6

        def add_path(entity: Entity, values: Values, corners: list[Point] | None = None) -> None:
            if paths:
                _add_path(paths, entity, values, corners, start / 1e6, end / 1e6)

        def add_path_of_load(entity: Entity, values: Values) -> None:
            if entity.id not in self._recorder.driven:  # or it has the way of its driven carrier already
                add_path(entity, values)

        for id, walker in list(self.walkers.items()):
            entity = self._world.entity(id)
            if not entity.present:  # the simulator has taken it away
                self.halt(id)
                continue
            values, corners = walker.advance(end, seconds)
            add_path(entity, values, corners)
            self._change(entity, values)
            self.loads.follow(add_path_of_load, of=id)  # before the next walker looks at its way
            if walker.has_arrived:
                self.resume(id)
        has_any_met = False
        for id in list(self.coasting):
            entity = self._world.entity(id)
            is_moved_otherwise = id in self._recorder.driven or id in self.walkers or id in self.loads.ids
            if is_moved_otherwise or not entity.values.get("speed"):
                del self.coasting[id]
                continue
            values, has_met = _coast(self._world, entity, seconds)
            add_path(entity, values)
            self._change(entity, values)
            self.loads.follow(add_path_of_load, of=id)
            has_any_met |= has_met
        return has_any_met

    def _change(self, entity: Entity, values: Values) -> None:
        self._recorder.change(entity.id, {**values, MOTION_ANGLE: 0.0})  # what walks or coasts faces its way
        self._put(entity.id, entity.values)


def _add_path(
    paths: Paths, entity: Entity, values: Values, corners: list[Point] | None, start: float, end: float
) -> None:
    """Adds the way from where the object is to `values`. A walker has `corners`, and faces along each leg."""
    figure = figure_of(entity)
    if figure is None:
        return
    final = {**entity.values, **values}
    points = [place_of(entity), *(corners or ()), (final["x"], final["y"])]
    legs = [leg for leg in pairwise(points) if math.dist(*leg) > 1e-9]
    length = sum(math.dist(*leg) for leg in legs)
    # Each leg sets out a moment after the one before has ended, so that the object turns on the spot between them.
    poses, time = [], start
    for (x0, y0), (x1, y1) in legs:
        heading = final["heading"] if corners is None else math.atan2(y1 - y0, x1 - x0)
        poses.append(TimedPose(time + AT_ONCE, x0, y0, heading, final["speed"]))
        time += max((end - start) * math.hypot(x1 - x0, y1 - y0) / length, 2 * AT_ONCE)
        poses.append(TimedPose(time, x1, y1, heading, final["speed"]))
    if corners is None:
        poses = [pose._replace(motion_angle=final.get(MOTION_ANGLE, 0.0)) for pose in poses]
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
    reach = radius_of(entity) + speed * seconds + CLEARANCE
    solids = filter(None, map(standing, solids_near(world, entity, (x, y), reach)))
    shares = [first_contact(way, solid, 0.0, 1.0, or_pressing=True) for solid in solids]
    met = min((share for share in shares if share is not None), default=None)
    if met == 0:
        return STANDING, False
    for wall in geometry.walls_near(world, x, y, reach):
        if first_contact(way, wall_trajectory(*wall), 0.0, met or 1.0, or_pressing=True) is not None:
            return STANDING, False
    if met is None:
        return unhindered, False
    pose = way.pose_at(met)
    return {"x": pose.x, "y": pose.y}, True
