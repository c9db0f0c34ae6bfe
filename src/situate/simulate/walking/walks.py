"""Turns an event that makes somebody walk into a walker, reading its expressions as the world is then."""

import math
from collections.abc import Collection
from random import Random

from situate.model import event as e
from situate.model.expression import Compare, Expression, Read, free_objects
from situate.model.scene import Scene, Walk
from situate.model.shape import Point
from situate.model.specification import Specification
from situate.simulate.origin import Origin
from situate.simulate.readings import read_number
from situate.simulate.recorder import Recorder
from situate.simulate.walking.destinations import Beside, Destination, Nearest, Spot, Where, as_far_as_possible
from situate.simulate.walking.motion import Movers
from situate.simulate.walking.surroundings import Cast, Surroundings, point_ahead
from situate.simulate.walking.walker import Walker


class Walks:
    def __init__(self, scene: Scene, recorder: Recorder, movers: Movers, random: Random) -> None:
        self._recorder = recorder
        self._world = recorder.world
        self._movers = movers
        self._random = random
        sent = [event.object for event in scene.events if isinstance(event, e.Walking)]
        people = [id for id in dict.fromkeys(sent) if id not in scene.subjects]
        self._cast = Cast(scene.subjects, movers.walkers, people, _door_classes(self._world.specification))

    def must_wait(self, event: e.Walking, origin: Origin) -> bool:
        """A test's walk waits for the test's walk before, unless that would never end. A routine waits for any."""
        others = [walker for walker in self._movers.walks_of(event.object) if walker.origin is not origin]
        if origin.kind == "routine":
            return bool(others)
        if origin.kind != "test" or isinstance(event, e.MoveBy):
            return False
        written = (walker for walker in others if walker.origin.kind == "test")
        return any(not walker.is_endless and not walker.was_interrupted for walker in written)

    def walker(self, event: e.Walking, origin: Origin, planned: Walk | None) -> Walker | None:
        """None if a test sends it to an exact place, and there is no way. Any other waits for one as it walks."""
        walkers = self._movers.walkers
        around = Surroundings(self._world, event.object, self._cast)
        destinations = self._destinations(event, origin, around, planned)
        walker = Walker(event, origin, destinations, around, walkers, self._recorder.now)
        return walker if walker.is_careful or walker.set_out() else None

    def _destinations(
        self, event: e.Walking, origin: Origin, around: Surroundings, planned: Walk | None
    ) -> list[Destination]:
        def read(expression: Expression) -> float:
            return read_number(self._recorder, expression, origin, f"move {event.object}")

        is_written = origin.kind == "test"
        match event:
            case e.Approach():
                return [Beside(self._world.entity(event.target))]
            case e.Follow():
                return [Beside(self._world.entity(event.target), event.gap)]
            case e.Patrol():
                return [
                    Beside(self._world.entity(stop))
                    if isinstance(stop, str)
                    else Spot((read(stop[0]), read(stop[1])), is_exact=False)
                    for stop in event.stops
                ]
            case e.MoveBy():
                end: Point = point_ahead(around.entity, read(event.ahead), read(event.left))
                if not is_written:
                    end = as_far_as_possible(around, end)
                return [Spot(end, around.entity.values["heading"], is_exact=is_written)]
        pose = coordinates(event)
        if pose and (event.read_once or not is_written):
            heading = math.remainder(read(pose["heading"]), math.tau) if "heading" in pose else None
            return [Spot((read(pose["x"]), read(pose["y"])), heading, is_exact=is_written)]
        return [Where(event, planned, self._random) if is_written else Nearest(event, None, self._random)]


def coordinates(move: e.Move) -> dict[str, Expression] | None:
    """By `x`, `y` and perhaps `heading`, if the move leads to a fixed place and not just to where conditions hold."""
    pose: dict[str, Expression] = {}
    for condition in move.until:
        match condition:
            case Compare("==", Read(move.object, "x" | "y" | "heading" as name), value):
                if not move.read_once and free_objects(value):
                    return None
                pose[name] = value
            case _:
                return None
    return pose if "x" in pose and "y" in pose else None


def _door_classes(specification: Specification) -> Collection[str]:
    """Those whose objects may get out of the way: by their shape, or as a behaviour makes them disappear."""
    classes = dict.fromkeys(specification.state_shapes)
    for behaviour in specification.behaviours.values():
        leaving = {event.object for event in behaviour.events if isinstance(event, e.Disappear)}
        returning = {event.object for event in behaviour.events if isinstance(event, e.Appear)}
        for variable in behaviour.scope.variables:
            if variable.name in leaving & returning:
                classes[variable.type] = None
    return classes
