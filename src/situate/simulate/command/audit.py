"""Reads off the trace of a user's own simulator which events it played, and whether the subject moved.

An event counts as played at the first instant, once it can be due, that shows its effect. How that simulator reads a
`when` is its own affair. An effect that no trace could show is taken on trust. Faults are left to
`unplayed.py`.
"""

import math
from collections.abc import Collection
from itertools import product

from situate.model import event as e
from situate.model.expression import BUILT_IN_ATTRIBUTES, CARRIER, Node, all_of
from situate.model.scene import Scene
from situate.model.shape import Point
from situate.model.trace import Missed, Motion, Played, microseconds
from situate.oracle.changes import Changes
from situate.semantics import footprint as plane
from situate.semantics import geometry
from situate.semantics.matcher import evaluate
from situate.semantics.world import Entity, World
from situate.simulate.adapter import SetupError
from situate.simulate.contact.sweep import TimedPose
from situate.simulate.origin import name_of
from situate.simulate.robots.own_motion import OwnMotion, least_motion
from situate.simulate.runner import TOLERANCE
from situate.simulate.walking.destinations import REACH
from situate.simulate.walking.surroundings import point_ahead
from situate.simulate.walking.walker import PATIENCE
from situate.simulate.walking.walks import coordinates

_NEAR = 0.3
"""Metres by which another simulator's walker may stay further off an object or a stop than ours."""


class Audit:
    """An observer of the oracle. Times are in microseconds, and each is allowed to be off by a step."""

    def __init__(self, scene: Scene, until: float, step: float, unrecorded: Collection[str]) -> None:
        self._scene = scene
        self._until = microseconds(until)
        self._step = microseconds(step)
        # A message that is dropped or delayed may have been sent on time, for all that the trace shows.
        hindered = (one for one in scene.events if isinstance(one, e.Drop | e.Delay) and one.channel == "signal")
        self._unseen = {*unrecorded, *(fault.name for fault in hindered)}
        self.signals: Collection[str] = {event.name for event in scene.events if isinstance(event, e.Send)}
        self._played: dict[int, int] = {}  # when
        self._trusted: set[int] = set()  # of those, the ones whose time is not known
        self._needless: set[int] = set()  # the events whose effect is there before they are due
        self._results: dict[int, object] = {}  # of each computed change: what it would have given an instant ago
        self._ends: dict[int, set[Point]] = {}  # of each walk to a computed place: where it could lead, roughly
        self._places: dict[int, Point] = {}  # of each object that is to halt, an instant ago
        self._own_motion: dict[str, OwnMotion] = {}  # of the subjects that the trace gives a place
        self._last_free: dict[str, TimedPose] = {}  # their poses at the instant before, if they touched no solid
        self._latest: tuple[int, World] | None = None

    @property
    def motion(self) -> Motion | None:
        return least_motion(self._own_motion.values())

    def instant(self, time: int, world: World, changes: Changes) -> None:
        for subject in self._scene.subjects:
            self._watch_subject(subject, time / 1e6, world)
        self._latest = time, world
        if time <= self._until + self._step:
            self._look(time, world)

    def _look(self, time: int, world: World) -> None:
        for index, event in enumerate(self._scene.events):
            due = self._due(event)
            if index in self._played or due is None:
                continue
            if not self._can_show(event):
                self._played[index] = due
                self._trusted.add(index)
            elif time >= due - self._step and self._shows(index, event, world):
                self._played[index] = due if index in self._needless else time
                if isinstance(event, e.Follow | e.Patrol):  # which show some time after they have set out
                    self._played[index] = due
                    self._trusted.add(index)
            elif self._shows(index, event, world) and not isinstance(event, e.Send):
                self._needless.add(index)
            else:
                self._needless.discard(index)
            self._remember(index, event, world, may_begin=time >= due - 2 * self._step)

    def _remember(self, index: int, event: e.Event, world: World, *, may_begin: bool) -> None:
        """What an event would read if it happened right after this instant."""
        if isinstance(event, e.Change) and isinstance(event.value, Node):
            self._results[index] = evaluate(world, event.value)
        elif isinstance(event, e.Halt):
            self._places[index] = _place_of(world, event.object)
        elif isinstance(event, e.Move | e.MoveBy):
            end = _computed_end(event, world)
            if not may_begin:  # with a sparse trace, the last such instant is the one that counts
                self._ends[index] = set()
            if end and math.isfinite(sum(end)):
                self._ends.setdefault(index, set()).add(_cell_of(end))

    def triggered(self, requirement: str, path: int, started: int, completed: int) -> bool:
        return False

    def missed(self, *, is_required: bool) -> tuple[Missed, ...]:
        """Once the whole trace has been seen."""
        if self._latest and self._latest[0] < self._until:  # nothing has changed since
            self._look(self._until, self._latest[1])
        found = []
        for index, event in enumerate(self._scene.events):
            due, name = self._due(event), name_of(index, event)
            if event.maybe or due is None:
                continue
            played = self._played.get(index, math.inf)
            # Only an event that waits for nothing but the clock can be called late.
            is_timed = event.when is None and not isinstance(event, e.Walking) and event.after not in self._trusted
            if played > self._until + self._step:
                found.append(Missed(index, f"the trace does not show {name} by {self._until / 1e6:g} s", is_required))
            elif is_timed and played - due >= PATIENCE + self._step:
                reason = f"{name} came at {played / 1e6:g} s instead of {due / 1e6:g} s"
                found.append(Missed(index, reason, is_required))
        return tuple(found)

    def played(self) -> tuple[Played, ...]:
        """When the trace first shows each event. Those whose time it does not tell are left out."""
        played = []
        for index, event in enumerate(self._scene.events):
            if index not in self._played:
                played.append(Played(index, remark="does not show in the simulator's trace"))
            elif index not in self._trusted:
                remark = "had arrived by then" if isinstance(event, e.Walking) else ""
                played.append(Played(index, self._played[index] / 1e6, remark=remark))
        return tuple(played)

    def _due(self, event: e.Event) -> int | None:
        """At the earliest. None while the event before it has not been played."""
        before = 0 if event.after is None else self._played.get(event.after)
        return None if before is None else max(before, microseconds(event.at)) + microseconds(event.delay)

    def _can_show(self, event: e.Event) -> bool:
        match event:
            case e.Send():
                return event.name not in self._unseen
            case e.Link() | e.Unlink():
                return event.relation not in self._unseen
            case e.Change():
                return event.attribute not in BUILT_IN_ATTRIBUTES  # physics may go on from it before the next record
        return not isinstance(event, e.Fault)

    def _shows(self, index: int, event: e.Event, world: World) -> bool:
        """Whether the world is as the event leaves it."""
        match event:
            case e.Appear() | e.Disappear():
                return world.entity(event.object).present == isinstance(event, e.Appear)
            case e.Change():
                value = world.entity(event.object).values.get(event.attribute)
                if not isinstance(event.value, Node):
                    return _is_same(value, event.value, 1e-3)
                # Strictly, or a battery that had not changed would pass for one that had lost a little.
                results = self._results.get(index), evaluate(world, event.value)
                return value is not None and any(_is_same(value, result, 1e-6) for result in results)
            case e.Attach():
                return world.entity(event.object).values.get(CARRIER) == event.carrier
            case e.Detach():
                return CARRIER not in world.entity(event.object).values
            case e.Halt():
                speed = world.entity(event.object).values.get("speed")
                return self._places.get(index) == _place_of(world, event.object) if speed is None else not speed
            case e.Link() | e.Unlink():
                is_linked = event.target in world.links.targets(event.source, event.relation)
                return is_linked == isinstance(event, e.Link)
            case e.Send():
                return any(message.name == event.name for message in world.messages)
        assert isinstance(event, e.Walking)
        return self._has_arrived(index, event, world)

    def _has_arrived(self, index: int, event: e.Walking, world: World) -> bool:
        """One who follows must have caught up, and one who patrols must have got to the second stop."""
        walker, place = world.entity(event.object), _place_of(world, event.object)
        if isinstance(event, e.Approach | e.Follow):
            gap = event.gap if isinstance(event, e.Follow) else REACH
            return geometry.gap(walker, world.entity(event.target)) <= gap + _NEAR
        if isinstance(event, e.Patrol):
            stop = event.stops[1 % len(event.stops)]
            if isinstance(stop, str):
                return geometry.gap(walker, world.entity(stop)) <= REACH + _NEAR
            return math.dist(place, [evaluate(world, part) for part in stop]) <= _NEAR
        if isinstance(event, e.MoveBy) or event.read_once:
            return math.isfinite(sum(place)) and not self._ends.get(index, set()).isdisjoint(_cells_around(place))
        ends = [walk.waypoints[-1] for walk in self._scene.walks if walk.event == index and walk.waypoints]
        return any(math.dist(place, end) <= TOLERANCE for end in ends) or bool(evaluate(world, all_of(event.until)))

    def _watch_subject(self, id: str, seconds: float, world: World) -> None:
        last = self._last_free.pop(id, None)
        subject = world.entities.get(id)
        if subject is None or "x" not in subject.values or "y" not in subject.values:
            return
        values = subject.values
        pose = TimedPose(seconds, values["x"], values["y"], values.get("heading", 0.0), values.get("speed", 0.0))
        _check_outside_obstacles(world, subject, seconds)
        own_motion = self._own_motion.setdefault(id, OwnMotion())
        if last and last.t < seconds:
            own_motion.watch(last, pose, None, has_speed="speed" in values)
        if not any(other is not subject and geometry.gap(subject, other) <= 0 for other in world.solids):
            self._last_free[id] = pose


def _check_outside_obstacles(world: World, robot: Entity, seconds: float) -> None:
    """Raises if a wall of the map, or an object that its state makes solid, reaches as far as the robot's core.

    The simulator then does not have it. Soft contacts let it into the rim.
    """
    size = min(robot.values.get("length", 0.0), robot.values.get("width", 0.0))
    if robot not in world.solids or not size:
        return
    core = plane.Disc(robot.values["x"], robot.values["y"], size / 4)
    if world.floor and world.floor.walls.gap(core) <= 0:
        raise SetupError(f"at {seconds:g} s {robot.id} is in a wall of the site's map")
    for solid in world.solids:
        figure = solid.footprint() if solid.state_shapes and solid is not robot else None
        if figure and plane.gap(core, figure) <= 0 and world.can_collide(robot, solid):
            raise SetupError(f"at {seconds:g} s {robot.id} is in {solid.id}, which is solid in its present state")


def _place_of(world: World, id: str) -> Point:
    values = world.entity(id).values
    return values.get("x", math.nan), values.get("y", math.nan)


def _computed_end(event: e.Move | e.MoveBy, world: World) -> Point | None:
    """Where the walk would lead if it set out now, unless it has a planned end."""
    if isinstance(event, e.MoveBy):
        if math.isnan(sum(_place_of(world, event.object))):
            return None
        return point_ahead(world.entity(event.object), evaluate(world, event.ahead), evaluate(world, event.left))
    pose = coordinates(event) if event.read_once else None
    return (evaluate(world, pose["x"]), evaluate(world, pose["y"])) if pose else None


def _cell_of(point: Point) -> Point:
    return round(2 * point[0] / TOLERANCE), round(2 * point[1] / TOLERANCE)


def _cells_around(point: Point) -> list[Point]:
    column, row = _cell_of(point)
    return [(column + right, row + up) for right, up in product((-1, 0, 1), repeat=2)]


def _is_same(value: object, wanted: object, tolerance: float) -> bool:
    if isinstance(value, float) and isinstance(wanted, float):
        return math.isclose(value, wanted, rel_tol=tolerance)
    return value == wanted
