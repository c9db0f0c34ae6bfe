"""A stand-in for a robot with a mission: it drives the shortest way to where its orders send it, at an even pace.

It plans round what stays, and waits for what moves, opens or leaves. If a behaviour would clear the way for an action,
it sends that action. It takes no notice of other robots, and answers no requirement. Times are in microseconds.
"""

import math
from collections.abc import Iterator, Mapping, Sequence

from situate.base.units import unit_named
from situate.coverage.agency import Agency, orders_of
from situate.generate.missions.pace import Pace
from situate.model import expression as e
from situate.model.event import Appear, Disappear, Move, Walking
from situate.model.expression import Argument, Expression
from situate.model.metamodel import Parameter
from situate.model.roles import Assignment
from situate.model.scene import Scene
from situate.model.shape import Point
from situate.placement.live import plan_walk
from situate.semantics import footprint as plane
from situate.semantics.matcher import evaluate
from situate.semantics.ways import free_path, half_width
from situate.semantics.world import Entity
from situate.simulate.adapter import Values
from situate.simulate.contact.sweep import footprint_with
from situate.simulate.loop import SimulationLoop
from situate.sut.reply import Action, Json

PATIENCE = 3_000_000
"""How long it waits for what the test does not take away. It then drives on, as a real robot would find a way."""
KEEP_AWAY = 0.35
"""Metres at which it stops before an obstacle."""


class StandIn:
    def __init__(self, agency: Agency, pace: Pace, scene: Scene, loop: SimulationLoop, assignment: Assignment) -> None:
        self.id = assignment.robot
        self.done = assignment.done
        self.has_set_off = False
        self.is_way_known = False
        self.is_finished = False
        self.obstacle = ""  # why it cannot go on
        self._agency = agency
        self._specification = specification = agency.specification
        self._pace = pace
        self._loop = loop
        self._world = loop.recorder.world
        self._entity = self._world.entity(self.id)
        mission = specification.missions.get(assignment.mission)
        self._has_order = not (mission and orders_of(mission))
        self._waypoints: list[Point] = []
        self._target: Entity | None = None
        self._blocked: tuple[Entity, int] | None = None  # by what, and since when
        self._slowed = (0.0, 0)  # to which speed, and until when
        self._leaving = {event.object for event in scene.events if isinstance(event, Disappear)}
        moving = {event.object for event in scene.events if isinstance(event, Appear | Walking)}
        changing = {item.id for item in scene.objects if item.type in specification.state_shapes}
        self._transient = self._leaving | moving | changing
        self._robots = scene.subjects
        moves = (event for event in scene.events if isinstance(event, Move))
        self._visitors = {move.object for move in moves if self.id in e.free_objects(e.And(move.until))} & self._leaving

    @property
    def has_arrived(self) -> bool:
        return self.has_set_off and not self._waypoints and not self.obstacle

    def hear(self, messages: Sequence[Json]) -> None:
        for message in messages:
            if message["name"] in self._agency.orders:
                self._has_order = True
                self._obey(message["name"], message["args"])

    def head_for(self, awaited: Expression | None) -> None:
        """Where no order says where to go, to where this condition can come true; or else anywhere."""
        if not self._has_order or self._waypoints or self.obstacle:
            return
        awaited = awaited or e.TRUE
        others = [name for name in e.free_objects(awaited) if name not in self._robots and self._has_place(name)]
        if others:
            if self._world.entity(others[0]) is not self._target:
                self._go_to_object(others[0])
            return
        if self.is_way_known:
            return
        of_place = tuple(part for part in e.conjuncts(awaited) if _is_about_place(part, self.id))
        walk = plan_walk(self._world, 0, Move(self.id, of_place), self._loop.player.random)
        self.has_set_off = True
        if walk:
            self._waypoints = list(walk.waypoints)
            self.is_way_known = bool(of_place)

    def slow_to(self, speed: float, until: int) -> None:
        self._slowed = (speed, until)

    def advance(self, now: int, later: int) -> Values:
        """Its pose and speed at the later time."""
        values = self._entity.values
        x, y, heading = values["x"], values["y"], values["heading"]
        standing = {"x": x, "y": y, "heading": heading, "speed": 0.0}
        speed = self._slowed[0] if now < self._slowed[1] else self._pace.speed
        metres, ahead = speed * (later - now) / 1e6, list(self._waypoints)
        while ahead and metres > 0:
            leg = math.dist((x, y), ahead[0])
            heading = math.atan2(ahead[0][1] - y, ahead[0][0] - x) if leg > 1e-9 else heading
            step = min(leg, metres)
            x, y, metres = x + step * math.cos(heading), y + step * math.sin(heading), metres - step
            if step == leg:
                ahead.pop(0)
        pose = {"x": x, "y": y, "heading": heading, "speed": speed}
        if not self._waypoints or self._must_wait(pose, now):
            return standing
        self._waypoints = ahead
        return pose

    def act(self, name: str, arguments: Sequence[Argument], to: str | None = None) -> None:
        """Sends the action, with any values for the parameters that are left open."""
        given = self._loop.inbox.arguments(tuple(one for one in arguments if _is_settled(one)), {})
        values = {}
        for parameter in self._specification.signals[name].parameters:
            values[parameter.name] = given.get(parameter.name)
            if values[parameter.name] is None:
                values[parameter.name] = self._any_value(parameter)
        if None not in values.values():
            self._loop.act(self.id, Action(name, values, to))

    def _obey(self, name: str, arguments: Mapping[str, Json]) -> None:
        parameters = self._specification.signals[name].parameters
        objects = [arguments.get(one.name) for one in parameters if one.is_object]
        places = [id for id in objects if id and id != self.id and self._has_place(id)]
        lengths = [one for one in parameters if _is_coordinate(one) and arguments.get(one.name) is not None]
        if places:
            self._go_to_object(places[-1])
        elif len(lengths) >= 2:
            x, y = (unit_named(one.unit).to_si(arguments[one.name]) for one in lengths[:2])
            self._target = None
            self._go_to((x, y), f"({x:g} m, {y:g} m)")

    def _go_to_object(self, id: str) -> None:
        self._target = self._world.entity(id)
        self._go_to((self._target.values["x"], self._target.values["y"]), id)

    def _go_to(self, place: Point, name: str) -> None:
        world, own = self._world, self._entity.footprint()
        ignored = [other for other in world.solids if self._is_passed(other)]
        radius = max(half_width(own), 1e-3) if own else None
        way = free_path(world, self.id, place, ignoring=ignored, radius=radius)
        self.has_set_off = self.is_way_known = True
        self._waypoints = list(way or ())
        self.obstacle = "" if way is not None else f"{self.id} has no way to {name}"

    def _is_passed(self, other: Entity) -> bool:
        return other is self._target or other.id in self._transient or other.id in self._robots

    def _must_wait(self, pose: Values, now: int) -> bool:
        if not self._visitors.isdisjoint(self._loop.movers.walkers):  # a robot slows down for one who walks up to it
            return True
        obstacle = next(self._obstacles(pose), None)
        if obstacle is None:
            self._blocked = None
            return False
        if obstacle is self._target:  # it is as near to a solid target as it can get
            self._waypoints = []
            return True
        will_leave = obstacle.id in self._leaving
        if self._blocked is None or self._blocked[0] is not obstacle:
            self._blocked = (obstacle, now)
            if not will_leave:
                self._ask_for_room(obstacle)
        return will_leave or now - self._blocked[1] < PATIENCE

    def _obstacles(self, pose: Values) -> Iterator[Entity]:
        """The solids that it would soon run into, were it to go straight on from that pose."""
        x, y, heading = (float(pose[name]) for name in ("x", "y", "heading"))
        further = {"x": x + KEEP_AWAY * math.cos(heading), "y": y + KEEP_AWAY * math.sin(heading), "heading": heading}
        swept = footprint_with(self._entity, further)
        for other in self._world.solids:
            if self._is_passed(other) and other.id not in self._robots:
                figure = other.footprint()
                if swept and figure and plane.gap(swept, figure) <= 0:
                    yield other

    def _ask_for_room(self, obstacle: Entity) -> None:
        """Sends the actions for which a behaviour of the obstacle waits."""
        for behaviour in self._specification.behaviours.values():
            names = {}
            for variable in behaviour.scope.variables:
                if variable.type in obstacle.classes:
                    names[variable.name] = obstacle.id
            for node in e.walk(behaviour.events[0].when or e.TRUE):
                if names and isinstance(node, e.Occurs) and self._agency.is_action(node):
                    about = [Argument(one.parameter, obstacle.id) for one in node.arguments if one.object in names]
                    self.act(node.name, about)

    def _any_value(self, parameter: Parameter) -> Json:
        if parameter.is_object:
            instances = [other for other in self._world.instances(parameter.type) if self._has_place(other.id)]
            nearest = min(instances, key=lambda other: self._distance_to(other.id), default=None)
            return nearest.id if nearest else None
        if parameter.enumeration:
            return self._specification.metamodel.enumerations[parameter.enumeration].values[0]
        return {"boolean": True, "string": parameter.name, "integer": 0}.get(parameter.type, 0.0)

    def _distance_to(self, id: str) -> float:
        return float(evaluate(self._world, e.Measure("distance", (self.id, id))) or 0.0)

    def _has_place(self, id: str) -> bool:
        return "x" in self._world.entity(id).values


def _is_settled(argument: Argument) -> bool:
    return argument.value is None or not e.contains(argument.value, e.Remembered)


def _is_coordinate(parameter: Parameter) -> bool:
    return parameter.type in ("real", "integer") and (
        parameter.name in ("x", "y") or unit_named(parameter.unit).dimension == unit_named("m").dimension
    )


def _is_about_place(condition: Expression, robot: str) -> bool:
    reads = (node for node in e.walk(condition) if isinstance(node, e.Read) and node.owner == robot)
    return any(node.attribute in ("x", "y") for node in reads)
