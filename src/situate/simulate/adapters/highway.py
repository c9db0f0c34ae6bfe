"""highway-env's Road and Vehicle classes: they move the traffic, and the driven vehicles as they are commanded."""

import math
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from types import MappingProxyType
from typing import Annotated, Literal

import msgspec
import numpy
from msgspec import Meta, Struct

from situate.base.diagnostic import InputError
from situate.base.extras import install_hint
from situate.base.units import unit_named
from situate.model.event import Attach, Walking, late_objects
from situate.model.expression import Value
from situate.model.scene import SceneObject
from situate.semantics.world import World
from situate.simulate.adapter import Command, CommandError, Commands, SceneSetup, SimulationError, State, Values
from situate.sut.reply import Json

try:
    from highway_env.road.lane import StraightLane
    from highway_env.road.road import Road, RoadNetwork
    from highway_env.vehicle.behavior import IDMVehicle
    from highway_env.vehicle.controller import ControlledVehicle
    from highway_env.vehicle.kinematics import Vehicle
except ImportError as error:
    raise InputError.at("", f"the simulator 'highway' cannot be loaded: {error}", install_hint("search")) from error

TRAFFIC = "traffic.json"

_Positive = Annotated[float, Meta(gt=0)]


class _SteeringCommand(Struct, forbid_unknown_fields=True):
    acceleration: float = 0.0
    steering: float = 0.0


class _Road(Struct, frozen=True):
    id: str
    lanes: Annotated[int, Meta(ge=1)]
    speed_limit: _Positive


class _RoadUser(Struct, frozen=True):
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
    members: tuple[_RoadUser, ...]


class _Follower(IDMVehicle):  # type: ignore[misc]
    """highway-env's driver measures from centre to centre, and allows for two vehicles of 5 m, whatever their lengths.

    This one measures from bumper to bumper, and adds those 5 m. So its gap is the same behind any vehicle.
    """

    def acceleration(
        self, ego_vehicle: Vehicle | None, front_vehicle: Vehicle | None = None, rear_vehicle: Vehicle | None = None
    ) -> float:
        """MOBIL also asks this about other vehicles."""
        free = float(super().acceleration(ego_vehicle))
        if ego_vehicle is None or front_vehicle is None:
            return free
        distance = ego_vehicle.lane_distance_to(front_vehicle) - _excess_length(ego_vehicle, front_vehicle)
        wanted = super().desired_gap(ego_vehicle, front_vehicle)
        return free - float(self.COMFORT_ACC_MAX * (wanted / max(distance, 0.01)) ** 2)

    def desired_gap(self, ego_vehicle: Vehicle, front_vehicle: Vehicle, projected: bool = True) -> float:
        """From centre to centre, as which a change of lane reads it."""
        usual = float(super().desired_gap(ego_vehicle, front_vehicle, projected))
        return usual + _excess_length(ego_vehicle, front_vehicle)


def _excess_length(follower: Vehicle, leader: Vehicle) -> float:
    """How much further apart their centres are at a given gap than those of two of highway-env's own cars."""
    reach = 0.0
    for body in follower, leader:
        angle = body.heading - follower.lane.heading
        reach += (abs(math.cos(angle)) * body.LENGTH + abs(math.sin(angle)) * body.WIDTH) / 2
    return reach - float(Vehicle.LENGTH)


class HighwaySimulation:
    """The runner finds the contacts, and has the objects halted. highway-env would push them apart, and hide it."""

    commands = MappingProxyType({"acceleration": "m/s^2", "steering": "rad"})
    sensors = MappingProxyType({"own": "", "lane": "", "others": ""})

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
        self._specification = setup.specification
        self._planned = planned
        self._subject, self._driven = setup.subject, scene.subjects
        self._world = World(setup.specification)  # it tells whether an object is solid in its state
        self._carriers: dict[str, str] = {}
        self._substeps = max(1, math.ceil(setup.step / traffic.timestep - 1e-9))
        self._seconds = setup.step / self._substeps
        self._users = {user.id: user for user in traffic.members}
        # The loop moves these. They are on the road only for the drivers to see.
        self._walkers = {event.object for event in scene.events if isinstance(event, Walking | Attach)}
        self._walkers -= set(scene.subjects)
        self._present: dict[str, Vehicle] = {}
        self._between: list[tuple[float, Mapping[str, Values]]] = []
        late = late_objects(scene.events)
        for id, user in self._users.items():
            known = setup.specification.metamodel.attributes_of(planned[id].type)
            for name in filter(None, (user.target_speed, user.target_lane, user.crashed)):
                if name not in known:
                    raise SimulationError(f"the catalogue names the attribute '{name}', which {id} does not have")
            if id not in late:
                self.put(id, planned[id].attributes())

    @staticmethod
    def version() -> str:
        return version("highway-env")

    def put(self, id: str, values: Values | None) -> None:
        if id not in self._users:
            return
        if values is None or not self._is_solid(id, values):
            if id in self._driven:
                role = "the subject" if id == self._subject else "the driven vehicle"
                raise SimulationError(f"highway-env needs {role}, {id}, present throughout the run")
            self._present.pop(id, None)
        else:
            body = self._present.get(id) or self._enter(id, values)
            x, y, heading, speed = (float(values[name]) for name in ("x", "y", "heading", "speed"))
            if not body.crashed and abs(speed - body.speed) > 1e-3:  # more than the trace's rounding
                body.speed = body.target_speed = speed
            body.position, body.heading = numpy.array((x, y)), heading
            body.LENGTH, body.WIDTH = values["length"], values["width"]
            if isinstance(body, ControlledVehicle):
                body.on_state_update()
                self._set_targets(self._users[id], body, values)
        self._road.vehicles = list(self._present.values())

    def attach(self, id: str, carrier: str | None) -> None:
        """The loop moves a load, and its carrier does not sense it."""
        if carrier is None:
            self._carriers.pop(id, None)
        else:
            self._carriers[id] = carrier
            self._walkers.update({id} - set(self._driven))

    def state(self) -> State:
        objects: dict[str, Values | None] = {}
        for id, body in self._present.items():
            if id not in self._walkers:
                state: dict[str, Value] = {**_state(body)}
                if flag := self._users[id].crashed:
                    state[flag] = body.crashed
                objects[id] = state
        return State(objects, between=self._between)

    def sense(self) -> dict[str, Json]:
        return self.sense_of(self._subject) if self._subject in self._present else {}

    def sense_of(self, id: str) -> dict[str, Json]:
        own, reach = self._present[id], self._users[id].range
        start, end, index = own.lane_index
        unloaded = (body for other, body in self._present.items() if self._carriers.get(other) != id)
        near = (body for body in unloaded if math.dist(body.position, own.position) <= reach)
        return {
            "own": _describe(own),
            "lane": {
                "index": int(index),
                "count": len(self._road.network.graph[start][end]),
                "width": float(own.lane.width),
                "speed_limit": float(own.lane.speed_limit),
                "heading": float(own.lane.heading),
                "offset": float(own.lane.local_coordinates(own.position)[1]),
            },
            "others": [_describe(body) for body in near if body is not own],
        }

    def step(self, command: Command) -> None:
        self.step_all({self._subject or "": command})

    def step_all(self, commands: Commands) -> None:
        actions = {id: _action(id, command) for id, command in commands.items()}
        self._between = []
        for count in range(1, self._substeps + 1):
            for id, body in self._present.items():
                # With None, a driver decides for itself. `_move` clips an action in place, hence the copy.
                body.act(dict(actions[id]) if id in actions else None)
            self._move(self._seconds)
            if count < self._substeps:
                self._between.append((count * self._seconds, {id: _state(body) for id, body in self._present.items()}))

    def halt(self, id: str, values: Values) -> Values:
        body = self._present[id]
        body.position, body.heading = numpy.array((values["x"], values["y"])), values["heading"]
        body.crashed, body.speed = True, 0.0
        body.on_state_update()
        flag = self._users[id].crashed
        return {flag: True} if flag else {}

    def close(self) -> None:
        pass

    def _is_solid(self, id: str, values: Values) -> bool:
        type = self._planned[id].type
        if type not in self._specification.state_shapes:
            return True
        return self._world.appear(id, type, values) in self._world.solids

    def _enter(self, id: str, values: Values) -> Vehicle:
        """What has no lane that runs its way goes straight on."""
        start = self._road, (values["x"], values["y"]), values["heading"], values["speed"]
        body = Vehicle(*start)  # which finds the nearest lane
        driver = {"vehicle": ControlledVehicle, "idm": _Follower}.get(self._users[id].type)
        is_along = math.cos(body.lane.heading - body.heading) > math.cos(math.pi / 4)
        if (
            driver
            and id not in self._driven
            and id not in self._walkers
            and is_along
            and body.lane.on_lane(body.position)
        ):
            body = driver(*start)
        body.impact, body.MAX_SPEED = None, math.inf
        if isinstance(body, _Follower):
            body.ACC_MAX = math.inf  # the catalogue's limits take its place
        self._present[id] = body
        return body

    def _set_targets(self, user: _RoadUser, body: ControlledVehicle, values: Values) -> None:
        """Gives a driver the speed and the lane that the object's attributes ask for."""
        if user.target_speed in values:
            speed, type = float(values[user.target_speed]), self._planned[user.id].type
            body.target_speed = unit_named(self._specification.unit_of(type, user.target_speed)).to_si(speed)
        if user.target_lane in values:
            start, end, _ = body.lane_index
            lane = values[user.target_lane]
            if lane not in range(len(self._road.network.graph[start][end])):
                raise SimulationError(f"{user.id} cannot change to lane {lane}, which {start} does not have")
            body.target_lane_index = start, end, int(lane)

    def _move(self, seconds: float) -> None:
        """In place of the road's own step, which would also push colliding vehicles apart."""
        for id, body in self._present.items():
            if not (body.crashed or id in self._walkers):
                limits, action = self._users[id], body.action
                braking = min(limits.max_braking, body.speed / seconds)  # nothing reverses
                action["acceleration"] = max(-braking, min(limits.max_acceleration, action["acceleration"]))
                action["steering"] = max(-limits.max_steering, min(limits.max_steering, action["steering"]))
                body.step(seconds)
                body.speed = max(0.0, body.speed)


def _action(id: str, command: Command) -> dict[str, float]:
    try:
        drive = msgspec.convert(command, _SteeringCommand)
    except msgspec.ValidationError as error:
        raise CommandError(f"{error}; it takes 'acceleration' in m/s^2 and 'steering' in rad", robot=id) from None
    return {"acceleration": drive.acceleration, "steering": drive.steering}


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


def _describe(body: Vehicle) -> Json:
    return {**_state(body), "length": float(body.LENGTH), "width": float(body.WIDTH)}
