"""Plans the walks of a scene with their times, for the formats that cannot find a way while they run.

A walk can be planned if its start and its end are known beforehand. So one is left out that depends on where something
else has got to, that has no end, or that starts where such a walk has left its object.
"""

import math
from collections.abc import Collection, Sequence
from itertools import cycle, islice, pairwise
from typing import NamedTuple

from situate.model import event as events
from situate.model.expression import Compare, Expression, Read, free_objects
from situate.model.scene import WALKING_SPEED, Scene
from situate.model.shape import Point
from situate.model.specification import Specification
from situate.semantics import footprint as plane
from situate.semantics.matcher import evaluate
from situate.semantics.ways import bounding_radius, free_path
from situate.semantics.world import Entity, world_of

MOST_LEGS = 200
"""Of a patrol."""
_STANDS_OFF = 0.1
"""Metres between a walker and the solid that it has walked up to."""


class TimedWaypoint(NamedTuple):
    """`time` counts from the start of the walk. From here the object goes straight on, at `speed`."""

    time: float
    x: float
    y: float
    heading: float
    speed: float


class _Unplannable(Exception):
    """Only the run can tell where the walk leads."""


def timed_walks(
    specification: Specification, scene: Scene, changing: Collection[str]
) -> dict[int, tuple[TimedWaypoint, ...]]:
    """By the index of the event. The objects that are `changing` may be anywhere, and have any values."""
    if not any(isinstance(event, events.Walking) for event in scene.events):
        return {}
    planner = _Planner(specification, scene, changing)
    planned = {placed.id: placed for placed in scene.objects}
    walks, lost = {}, set()
    # In the written order, as each walk starts where the object was left.
    for index, event in enumerate(scene.events):
        if isinstance(event, events.Appear):
            start = planned[event.object]
            planner.put(start.id, start.x, start.y, start.heading)
            lost.discard(start.id)
        elif isinstance(event, events.Halt | events.Attach):
            lost.add(event.object)
        elif isinstance(event, events.Walking) and event.object not in lost:
            try:
                walks[index] = planner.walk(index, event)
            except _Unplannable:
                lost.add(event.object)
    return walks


class _Planner:
    def __init__(self, specification: Specification, scene: Scene, changing: Collection[str]) -> None:
        self._scene, self._changing = scene, changing
        self._world = world_of(specification, scene)
        self._ways = {walk.event: walk for walk in scene.walks}
        self._ids = {placed.id: self._world.entity(placed.id) for placed in scene.objects}

    def put(self, id: str, x: float, y: float, heading: float) -> None:
        self._world.change(id, {"x": x, "y": y, "heading": heading})

    def walk(self, index: int, event: events.Walking) -> tuple[TimedWaypoint, ...]:
        """Leaves the object at its end."""
        walker, speed = self._ids[event.object], event.speed or WALKING_SPEED
        start, heading = _place(walker), walker.values["heading"]
        if index in self._ways:
            waypoints = _timed([start, *self._ways[index].waypoints], speed, self._ways[index].heading)
        else:
            points = _without_repeats([start, *self._way(walker, event)])
            if len(points) > 1:
                heading = _direction(*points[-2:])
            waypoints = _timed(points, speed, heading)
        self.put(walker.id, waypoints[-1].x, waypoints[-1].y, waypoints[-1].heading)
        return waypoints

    def _way(self, walker: Entity, event: events.Walking) -> Sequence[Point]:
        x, y = _place(walker)
        match event:
            case events.MoveBy():
                ahead, left, heading = self._known(event.ahead), self._known(event.left), walker.values["heading"]
                return self._to(walker, plane.offset_point((x, y), heading, ahead, left))
            case events.Move(
                read_once=True,
                until=(Compare("==", Read(_, "x"), goal_x), Compare("==", Read(_, "y"), goal_y)),
            ):
                return self._to(walker, (self._known(goal_x), self._known(goal_y)))
            case events.Approach():
                return self._up_to(walker, event.target)
            case events.Patrol() if event.duration is not None:
                return self._round(walker, event.stops, event.duration * (event.speed or WALKING_SPEED))
        raise _Unplannable

    def _known(self, expression: Expression) -> float:
        names = free_objects(expression)
        if any(name in self._changing for name in names):
            raise _Unplannable
        value = float(evaluate(self._world, expression, {name: self._ids[name] for name in names}))
        if not math.isfinite(value):
            raise _Unplannable
        return value

    def _to(self, walker: Entity, goal: Point, target: Entity | None = None) -> Sequence[Point]:
        passed = [one for id, one in self._ids.items() if id in self._changing or one is target]
        way = free_path(self._world, walker.id, goal, ignoring=passed)
        if way is None:
            raise _Unplannable
        return way

    def _up_to(self, walker: Entity, id: str) -> Sequence[Point]:
        target = self._ids[id]
        figure = target.footprint()
        if id in self._changing or figure is None:
            raise _Unplannable
        way = [_place(walker), *self._to(walker, _place(target), target)]
        if target not in self._world.solids:
            return way
        reach = bounding_radius(self._world, walker.id) + _STANDS_OFF
        # It goes on, a centimetre at a time, until the target is within reach.
        metres, whole = 0.0, plane.way_length(way)
        while metres < whole and plane.gap(plane.Disc(*_cut(way, metres)[-1], reach), figure) > 0:
            metres += max(0.01, plane.gap(plane.Disc(*_cut(way, metres)[-1], reach), figure))
        return _cut(way, metres)

    def _round(self, walker: Entity, stops: Sequence[events.Stop], metres: float) -> Sequence[Point]:
        way = [_place(walker)]
        for stop in islice(cycle(stops), MOST_LEGS):
            if isinstance(stop, str):
                way += self._up_to(walker, stop)
            else:
                way += self._to(walker, (self._known(stop[0]), self._known(stop[1])))
            if plane.way_length(way) >= metres:
                return _cut(way, metres)
            self.put(walker.id, *way[-1], 0.0)
        raise _Unplannable


def _place(entity: Entity) -> Point:
    return entity.values["x"], entity.values["y"]


def _direction(start: Point, end: Point) -> float:
    return math.atan2(end[1] - start[1], end[0] - start[0])


def _without_repeats(points: Sequence[Point]) -> list[Point]:
    return [points[0], *(end for start, end in pairwise(points) if end != start)]


def _cut(way: Sequence[Point], metres: float) -> list[Point]:
    """Its first so many metres."""
    kept = [way[0]]
    for start, end in pairwise(way):
        length = math.dist(start, end)
        if length > metres:
            share = metres / length
            return [*kept, (start[0] + share * (end[0] - start[0]), start[1] + share * (end[1] - start[1]))]
        kept.append(end)
        metres -= length
    return kept


def _timed(points: Sequence[Point], speed: float, last_heading: float) -> tuple[TimedWaypoint, ...]:
    waypoints, time = [], 0.0
    for start, end in pairwise(points):
        waypoints.append(TimedWaypoint(time, *start, _direction(start, end), speed))
        time += math.dist(start, end) / speed
    return (*waypoints, TimedWaypoint(time, *points[-1], last_heading, 0.0))
