"""Plans a scene's walks, each in the world as it will be when the walk sets out.

The events are played in the order of their earliest times, and a walk takes its length over its speed. Where that world
has no free way, the walk may lead through what can still get out of it: in the run, the walker waits for that.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from random import Random

from situate.model import expression as e
from situate.model.event import Appear, Attach, Change, Disappear, Move, Walking, late_objects
from situate.model.scene import WALKING_SPEED, Scene, Walk
from situate.placement.live import plan_walk
from situate.placement.passing import passing_solids
from situate.semantics.footprint import way_length
from situate.semantics.world import Entity, World


class NoWay(Exception):
    def __init__(self, index: int, move: Move) -> None:
        super().__init__(index, move)
        self.index, self.move = index, move


def plan_walks(scene: Scene, world: World, random: Random) -> tuple[Walk, ...]:
    """`world` has all of the scene's objects, and is used up. Raises NoWay."""
    return tuple(sorted(_Preview(scene, world, random).walks(), key=lambda walk: walk.event))


class _Preview:
    """An object that is yet to appear stands at its planned place, as a walk's goal may speak of it."""

    def __init__(self, scene: Scene, world: World, random: Random) -> None:
        self._scene, self._world, self._random = scene, world, random
        self._planned = {item.id: item for item in scene.objects}
        self._awaited = set(late_objects(scene.events))
        self._astray: set[str] = set()  # the objects whose places only the run can tell
        self._played: set[int] = set()
        self._untimed: set[int] = set()  # the events that may come at any later time

    def walks(self) -> Iterator[Walk]:
        events = self._scene.events
        followers: dict[int | None, list[int]] = defaultdict(list)
        for index, event in enumerate(events):
            followers[event.after].append(index)
            if event.when is not None or event.after in self._untimed:
                self._untimed.add(index)
        queue = sorted((events[index].at + events[index].delay, index) for index in followers[None])
        while queue:
            time, index = heapq.heappop(queue)
            self._played.add(index)
            event = events[index]
            if isinstance(event, Move) and (walk := self._plan(index, event)):
                time += self._walk(event, walk)
                if not event.read_once:
                    yield walk
            else:
                self._play(index)
                time += (getattr(event, "duration", None) or 0.0) if isinstance(event, Walking) else 0.0
            for later in followers[index]:
                heapq.heappush(queue, (max(time, events[later].at) + events[later].delay, later))

    def _plan(self, index: int, move: Move) -> Walk | None:
        """None for one that cannot be planned before the run."""
        world, goal = self._world, e.all_of(move.until)
        is_goal_unknown = move.read_once and not all(map(_is_given, e.conjuncts(goal)))
        if not world.entity(move.object).present or move.object in self._astray or is_goal_unknown:
            return None
        walk = plan_walk(world, index, move, self._random)
        if walk is None and (passing := self._passing(index) - {world.entity(move.object)}):
            walk = plan_walk(world, index, move, self._random, ignoring=passing)
        if walk is None and self._astray.isdisjoint(e.free_objects(goal)):
            raise NoWay(index, move)
        return walk

    def _passing(self, index: int) -> set[Entity]:
        """What may be out of the way when this event happens, or later."""
        scene = self._scene
        to_come = []
        for other, event in enumerate(scene.events):
            if other not in self._played or other in self._untimed or index in self._untimed:
                to_come.append(event)
        ids = passing_solids(self._world, to_come) | self._awaited | self._astray
        ids |= {assignment.robot for assignment in scene.assignments}
        return set(map(self._world.entity, ids))

    def _walk(self, move: Move, walk: Walk) -> float:
        """Puts the object at the end of its way, and says how long that takes."""
        values = self._world.entity(move.object).values
        length = way_length([(values["x"], values["y"]), *walk.waypoints])
        x, y = walk.waypoints[-1]
        self._world.change(move.object, {"x": x, "y": y, "heading": walk.heading})
        return length / (move.speed or WALKING_SPEED)

    def _play(self, index: int) -> None:
        world, event = self._world, self._scene.events[index]
        match event:
            case Disappear(object=id) if world.entity(id).present:
                world.disappear(id)
            case Appear(object=id) if id in self._planned:
                self._awaited.discard(id)
                if not world.entity(id).present:
                    world.appear(id, self._planned[id].type, self._planned[id].attributes())
            case Change(object=id, attribute=name, value=value) if world.entity(id).present:
                if not isinstance(value, e.Node):
                    world.change(id, {name: value})
            case _ if isinstance(event, Walking | Attach) and world.entity(event.object).present:
                self._astray.add(event.object)


def _is_given(bound: e.Expression) -> bool:
    return isinstance(bound, e.Compare) and not e.free_objects(bound.right)
