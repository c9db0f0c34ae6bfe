"""highway-env's Road and Vehicle classes: they drive the traffic, and the subject by the controller's command."""

import math
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from itertools import combinations
from typing import Annotated, Literal

import msgspec
import numpy
from msgspec import Meta, Struct

from situate.model import geometry
from situate.model.diagnostic import InputError
from situate.model.event import Move, late_objects
from situate.model.expression import Value
from situate.model.extras import install_hint
from situate.model.scene import SceneObject
from situate.model.units import unit_named
from situate.model.world import world_of
from situate.simulate.adapter import CommandError, SceneSetup, SimulationError, State, Values
from situate.sut.reply import Json

try:
    from highway_env.road.lane import StraightLane
    from highway_env.road.road import Road, RoadNetwork
    from highway_env.utils import are_polygons_intersecting
    from highway_env.vehicle.behavior import IDMVehicle
    from highway_env.vehicle.controller import ControlledVehicle
    from highway_env.vehicle.kinematics import Vehicle
except ImportError as error:
    raise InputError.at("", f"the simulator 'highway' cannot be loaded: {error}", install_hint("search")) from error

TRAFFIC = "traffic.json"
STRIDE = 0.25
"""Metres by which two objects that may be about to touch move against each other between two tests for contact."""
SLACK = 0.25
"""Metres by which turning and braking may take an object off its straight way within a timestep."""

_Positive = Annotated[float, Meta(gt=0)]


class _Drive(Struct, forbid_unknown_fields=True):
    acceleration: float = 0.0
    steering: float = 0.0


class _Road(Struct, frozen=True):
    id: str
    lanes: Annotated[int, Meta(ge=1)]
    speed_limit: _Positive


class _Member(Struct, frozen=True):
    id: str
    type: str
    max_acceleration: _Positive
    max_braking: _Positive
    max_steering: _Positive
    range: _Positive
    target_speed: str  # these three name attributes of the ontology, or are empty
    target_lane: str
    crashed: str


class _Traffic(Struct, frozen=True):
    version: Literal[1]
    timestep: Annotated[float, Meta(ge=0.001)]
    roads: tuple[_Road, ...]
    members: tuple[_Member, ...]


class HighwaySimulation:
    """Objects that touch stay where they met. highway-env would push them apart, and hide the contact."""

    is_stateless = True

    def __init__(self, setup: SceneSetup) -> None:
        try:
            traffic = msgspec.json.decode(setup.files.get(TRAFFIC, ""), type=_Traffic)
        except msgspec.DecodeError as error:
            raise SimulationError(f"highway-env cannot load {TRAFFIC}: {error}") from None
        scene, network = setup.scene, RoadNetwork()
        planned = {placed.id: placed for placed in scene.objects}
        for road in traffic.roads:
            for lane in _lanes(road, planned[road.id]):
                network.add_lane(road.id, f"{road.id} end", lane)
        self._road = Road(network, np_random=numpy.random.default_rng(setup.seed))
        self._world, self._subject = world_of(setup.specification, scene), scene.subject
        self._substeps = max(1, math.ceil(setup.step / traffic.timestep - 1e-9))
        self._seconds = setup.step / self._substeps
        self._members = {member.id: member for member in traffic.members}
        self._walkers = {event.object for event in scene.events if isinstance(event, Move)} - {scene.subject}
        self._present: dict[str, Vehicle] = {}
        self._impacts: dict[str, float] = {}  # the speeds at which objects met in the last step
        late = late_objects(scene.events)
        for id, member in self._members.items():
            known = setup.specification.metamodel.attributes_of(planned[id].type)
            for name in filter(None, (member.target_speed, member.target_lane, member.crashed)):
                if name not in known:
                    raise SimulationError(f"the catalogue names the attribute '{name}', which {id} does not have")
            if id not in late:
                self.put(id, planned[id].attributes())

    @staticmethod
    def version() -> str:
        return version("highway-env")

    def put(self, id: str, values: Values | None) -> None:
        if id not in self._members:
            return
        if values is None:
            if id == self._subject:
                raise SimulationError(f"highway-env needs the subject, {id}, present throughout the run")
            self._present.pop(id, None)
        else:
            member, body = self._members[id], self._present.get(id) or self._enter(id, values)
            x, y, body.heading, speed = (float(values[name]) for name in ("x", "y", "heading", "speed"))
            if not body.crashed and abs(speed - body.speed) > 1e-3:  # more than the trace's rounding
                body.speed = body.target_speed = speed
            body.position, body.LENGTH, body.WIDTH = numpy.array((x, y)), values["length"], values["width"]
            self._world.change(id, values)
            if isinstance(body, ControlledVehicle):
                body.on_state_update()
                self._wish(member, body, values)
        self._road.vehicles = list(self._present.values())

    def state(self) -> State:
        objects: dict[str, Values | None] = {}
        for id, body in self._present.items():
            if id not in self._walkers:
                state: dict[str, Value] = {**_state(body), "speed": self._impacts.get(id, float(body.speed))}
                objects[id] = state | ({name: body.crashed} if (name := self._members[id].crashed) else {})
        return State(objects)

    def sense(self) -> dict[str, Json]:
        if self._subject not in self._present:
            return {}
        own, reach = self._present[self._subject], self._members[self._subject].range
        start, end, index = own.lane_index
        near = (body for body in self._present.values() if math.dist(body.position, own.position) <= reach)
        return {
            "own": _sighting(own),
            "lane": {
                "index": int(index),
                "count": len(self._road.network.graph[start][end]),
                "width": float(own.lane.width),
                "speed_limit": float(own.lane.speed_limit),
                "heading": float(own.lane.heading),
                "offset": float(own.lane.local_coordinates(own.position)[1]),
            },
            "others": [_sighting(body) for body in near if body is not own],
        }

    def step(self, command: Mapping[str, Json]) -> None:
        try:
            drive = msgspec.convert(command, _Drive)
        except msgspec.ValidationError as error:
            raise CommandError(f"{error}; it takes 'acceleration' in m/s^2 and 'steering' in rad") from None
        self._impacts = {}
        for _ in range(self._substeps):
            for id, body in self._present.items():
                body.act(
                    {"acceleration": drive.acceleration, "steering": drive.steering} if id == self._subject else None
                )
            pairs = [pair for pair in combinations(self._present, 2) if self._may_meet(*pair)]
            fastest = max((math.dist(*(self._velocity(id) for id in pair)) for pair in pairs), default=0.0)
            pieces = max(1, math.ceil(fastest * self._seconds / STRIDE))
            for _ in range(pieces):
                self._advance(self._seconds / pieces)
                for pair in pairs:
                    self._collide(*pair)

    def close(self) -> None:
        pass

    def _enter(self, id: str, values: Values) -> Vehicle:
        """What has no lane that runs its way goes straight on."""
        start = self._road, (values["x"], values["y"]), values["heading"], values["speed"]
        body, kind = Vehicle(*start), {"vehicle": ControlledVehicle, "idm": IDMVehicle}.get(self._members[id].type)
        is_along = math.cos(body.lane.heading - body.heading) > math.cos(math.pi / 4)
        if kind and id != self._subject and id not in self._walkers and is_along and body.lane.on_lane(body.position):
            body = kind(*start)
        body.impact, body.MAX_SPEED = None, math.inf
        self._present[id] = body
        return body

    def _wish(self, member: _Member, body: ControlledVehicle, values: Values) -> None:
        if member.target_speed in values:
            speed, type = float(values[member.target_speed]), self._world.entity(member.id).type
            body.target_speed = unit_named(self._world.specification.unit_of(type, member.target_speed)).to_si(speed)
        if member.target_lane in values:
            start, end, _ = body.lane_index
            if (lane := values[member.target_lane]) not in range(len(self._road.network.graph[start][end])):
                raise SimulationError(f"{member.id} cannot change to lane {lane}, which {start} does not have")
            body.target_lane_index = start, end, int(lane)

    def _advance(self, seconds: float) -> None:
        for id, body in self._present.items():
            if not (body.crashed or id in self._walkers):
                limits, action = self._members[id], body.action
                braking = min(limits.max_braking, body.speed / seconds)  # nothing reverses
                action["acceleration"] = max(-braking, min(limits.max_acceleration, action["acceleration"]))
                action["steering"] = max(-limits.max_steering, min(limits.max_steering, action["steering"]))
                body.step(seconds)
                body.speed = max(0.0, body.speed)

    def _velocity(self, id: str) -> tuple[float, float]:
        body = self._present[id]
        speed = 0.0 if id in self._walkers else body.speed
        return speed * math.cos(body.heading), speed * math.sin(body.heading)

    def _may_meet(self, a: str, b: str) -> bool:
        """Whether the two, each grown by the slack, touch within a timestep if they go straight on."""
        one, other, seconds = self._present[a], self._present[b], self._seconds
        reach = (math.hypot(one.LENGTH, one.WIDTH) + math.hypot(other.LENGTH, other.WIDTH)) / 2 + 3 * SLACK
        velocities = self._velocity(a), self._velocity(b)
        if math.dist(one.position, other.position) > reach + math.dist(*velocities) * seconds:
            return False
        if (one.crashed and other.crashed) or not any(map(any, velocities)):
            return False
        ways = (numpy.multiply(velocity, seconds) for velocity in velocities)
        return bool(are_polygons_intersecting(_outline(one), _outline(other), *ways)[1])

    def _collide(self, *pair: str) -> None:
        """By the footprints that the oracle reads, which know discs too."""
        for id in pair:
            self._world.change(id, {name: round(value, 4) for name, value in _state(self._present[id]).items()})
        if geometry.gap(*map(self._world.entity, pair)) <= 0:
            for id in pair:
                body = self._present[id]
                self._impacts.setdefault(id, float(body.speed))
                body.crashed, body.speed = True, 0.0


def _lanes(road: _Road, area: SceneObject) -> Iterator[StraightLane]:
    """From the right to the left."""
    along = numpy.array((math.cos(area.heading), math.sin(area.heading)))
    width, left = area.width / road.lanes, numpy.array((-along[1], along[0]))
    for index in range(road.lanes):
        centre = (area.x, area.y) + left * (width * (index + 0.5) - area.width / 2)
        ends = (centre + along * side * area.length / 2 for side in (-1, 1))
        yield StraightLane(*ends, width=width, speed_limit=road.speed_limit)


def _state(body: Vehicle) -> dict[str, float]:
    x, y = body.position.tolist()
    return {"x": x, "y": y, "heading": math.remainder(body.heading, math.tau), "speed": float(body.speed)}


def _sighting(body: Vehicle) -> Json:
    return {**_state(body), "length": float(body.LENGTH), "width": float(body.WIDTH)}


def _outline(body: Vehicle) -> numpy.ndarray:
    (x, y), cos, sin = body.position.tolist(), math.cos(body.heading), math.sin(body.heading)
    long, wide = body.LENGTH / 2 + SLACK, body.WIDTH / 2 + SLACK
    corners = (-long, -wide), (-long, wide), (long, wide), (long, -wide), (-long, -wide)
    return numpy.array([(x + u * cos - v * sin, y + u * sin + v * cos) for u, v in corners])
