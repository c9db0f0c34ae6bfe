"""SUMO, through libsumo: it drives the vehicles, the subject as commanded, and the runner moves the walkers."""

import math
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import libsumo
import msgspec
from msgspec import Meta, Struct

from situate.model.event import late_objects
from situate.simulate.adapter import CommandError, SceneSetup, SimulationError, State, Values
from situate.sut.reply import Json

CONFIGURATION, CAST = "scene.sumocfg", "cast.json"
UNAIDED = 96
"""The speed mode in which SUMO keeps no distance, right of way or limit on the controller's behalf."""
EXACTLY = 2
"""Makes moveToXY keep the place that it is given, on a lane or off it."""
ON_ROUTE = 1
"""Makes moveToXY take the nearest place on the vehicle's route."""
LONGEST_TICK = 200
"""Milliseconds of one of SUMO's own steps. Over a longer one, the way through a turn is no longer an arc."""
SLACK = 0.05
"""Metres and radians by which `put` may differ from what a vehicle has or can have."""


class _Drive(Struct, forbid_unknown_fields=True):
    speed: Annotated[float, Meta(ge=0)] | None = None


class _Member(Struct, frozen=True):
    id: str
    name: str = ""  # SUMO's id, of the object and of its type
    route: str = ""
    fixed: tuple[str, ...] = ()
    heeds_subject: bool = True
    range: float = math.inf


class _Cast(Struct, frozen=True):
    junction: _Member
    ways: dict[str, dict[str, str | float]]  # by route
    vehicles: tuple[_Member, ...]
    walkers: tuple[_Member, ...]


class SumoSimulation:
    """libsumo holds one simulation in a process at a time, and seeds its generators anew for each."""

    is_stateless = True

    def __init__(self, setup: SceneSetup) -> None:
        if not setup.files.keys() >= {CONFIGURATION, CAST}:
            raise SimulationError(f"the target has no {CONFIGURATION} and {CAST} for SUMO to load")
        if abs(setup.step - round(setup.step, 3)) > 1e-9:
            raise SimulationError("SUMO needs a step of whole milliseconds")
        self._cast = cast = msgspec.json.decode(setup.files[CAST], type=_Cast)
        self._ticks = _ticks_in(round(setup.step * 1000))
        self._tick, self._subject = round(setup.step / self._ticks, 3), setup.scene.subject
        self._planned = {placed.id: placed.attributes() for placed in setup.scene.objects}
        self._members = {member.id: member for member in (cast.junction, *cast.vehicles, *cast.walkers)}
        self._vehicles: dict[str, dict[str, float]] = {}  # those that are present, with their poses and speeds
        self._walkers: dict[str, Values] = {}
        self._left: list[str] = []
        self._wrecks: set[str] = set()  # the vehicles that stay where they met something
        self._between: list[tuple[float, Mapping[str, Values]]] = []
        self.steered = {member.id for member in cast.vehicles}  # the runner must not walk these
        _start(setup, self._tick)
        late = late_objects(setup.scene.events)
        for member in cast.vehicles:
            if member.id not in late:
                self._enrol(member, self._planned[member.id])
        for member in cast.walkers:
            if member.id not in late:
                self.put(member.id, self._planned[member.id])

    @staticmethod
    def version() -> str:
        return str(libsumo.__version__)

    def put(self, id: str, values: Values | None) -> None:
        if (member := self._members.get(id)) is None:
            return
        if values is None and id in (self._subject, self._cast.junction.id):
            raise SimulationError(f"SUMO needs {id} present throughout the run")
        for name in (*member.fixed, "length", "width"):
            if values and values.get(name) != self._planned[id].get(name):
                raise SimulationError(f"SUMO cannot change {id}.{name} in a run")
        if member.route:
            self._put_vehicle(member, values)
        elif member is not self._cast.junction:
            self._put_walker(member, values)

    def state(self) -> State:
        left, self._left = self._left, []
        return State({**dict.fromkeys(left), **self._vehicles}, between=self._between)

    def sense(self) -> dict[str, Json]:
        if self._subject is None:
            return {}
        own, reach = self._describe(self._subject), self._members[self._subject].range
        others = (self._describe(id) for id in (*self._vehicles, *self._walkers) if id != self._subject)
        junction = self._planned[self._cast.junction.id]
        return {
            "own": own,
            "others": [one for one in others if math.hypot(one["x"] - own["x"], one["y"] - own["y"]) <= reach],
            "junction": {name: junction[name] for name in ("x", "y", "heading", "length")},
            "speed_limit": libsumo.lane.getMaxSpeed(f"{own['way']['entry']}_in_0"),
        }

    def step(self, command: Mapping[str, Json]) -> None:
        try:
            wanted = msgspec.convert(command, _Drive).speed
        except msgspec.ValidationError as error:
            raise CommandError(f"{error}; it takes 'speed', in m/s and not negative") from None
        self._between = []
        for count in range(1, self._ticks + 1):
            self._pass_tick(wanted)
            if count < self._ticks:
                self._between.append((count * self._tick, dict(self._vehicles)))

    def halt(self, id: str, values: Values) -> Values:
        self._wrecks.add(id)
        self._vehicles[id] = {name: float(value) for name, value in values.items()}
        return {}

    def close(self) -> None:
        libsumo.close()

    def _pass_tick(self, wanted: float | None) -> None:
        if self._subject is not None and self._subject not in self._wrecks:
            self._drive(self._members[self._subject].name, wanted)
        for id in sorted(self._wrecks):
            self._pin(id)
        for id, values in self._walkers.items():
            compass = 90 - math.degrees(float(values["heading"]))
            libsumo.person.moveToXY(self._members[id].name, "", values["x"], values["y"], compass, EXACTLY)
        libsumo.simulationStep()
        present = libsumo.vehicle.getIDList()
        for id in list(self._vehicles):
            if id in self._wrecks:
                continue
            if (name := self._members[id].name) in present:
                self._vehicles[id] = self._pose(id)
            elif id == self._subject:
                raise SimulationError(f"{name} drove off the end of its road; the junction needs a greater arm_length")
            else:
                del self._vehicles[id]
                self._left.append(id)

    def _pin(self, id: str) -> None:
        """Keeps a wreck where the other drivers must see it: SUMO had moved it on to the end of its step."""
        name, pose, half = self._members[id].name, self._vehicles[id], float(self._planned[id]["length"]) / 2
        front = pose["x"] + half * math.cos(pose["heading"]), pose["y"] + half * math.sin(pose["heading"])
        libsumo.vehicle.setSpeedMode(name, UNAIDED)
        libsumo.vehicle.setSpeed(name, 0)
        libsumo.vehicle.moveToXY(name, "", -1, *front, 90 - math.degrees(pose["heading"]), ON_ROUTE)

    def _drive(self, name: str, wanted: float | None) -> None:
        """Without a command, the subject rolls on. Its engine and brakes are all that limits it."""
        vehicle = libsumo.vehicle
        speed = vehicle.getSpeed(name)
        least = speed - vehicle.getDecel(name) * self._tick
        most = min(speed + vehicle.getAccel(name) * self._tick, vehicle.getMaxSpeed(name))
        vehicle.setSpeed(name, max(least, min(most, speed if wanted is None else wanted)))

    def _enrol(self, member: _Member, values: Values) -> None:
        """Takes over a vehicle that SUMO has on the road."""
        if member.name not in libsumo.vehicle.getIDList():
            raise SimulationError(f"the scene was not set up as planned: SUMO did not insert {member.id}")
        libsumo.vehicle.setPreviousSpeed(member.name, values["speed"])
        if member.id == self._subject:
            libsumo.vehicle.setSpeedMode(member.name, UNAIDED)
        elif self._subject is not None and not member.heeds_subject:
            libsumo.vehicle.setParameter(member.name, "junctionModel.ignoreIDs", self._members[self._subject].name)
        self._vehicles[member.id] = self._pose(member.id)

    def _put_vehicle(self, member: _Member, values: Values | None) -> None:
        id, name = member.id, member.name
        # Within one lane, moveTo leaves SUMO's cached position as it was; so a vehicle that is moved enters anew.
        if id in self._vehicles and (values is None or _apart(self._vehicles[id], values)):
            del self._vehicles[id]
            self._wrecks.discard(id)
            libsumo.vehicle.remove(name)
        if values is None or id in self._wrecks:
            return
        if id not in self._vehicles:
            libsumo.vehicle.add(name, member.route, name)
            lane = f"{self._cast.ways[member.route]['entry']}_in_0"
            along = math.dist(libsumo.lane.getShape(lane)[0], (float(values["x"]), float(values["y"])))
            front = min(along + float(values["length"]) / 2, libsumo.lane.getLength(lane))
            libsumo.vehicle.moveTo(name, lane, front)
        self._enrol(member, values)
        if _apart(self._vehicles[id], values):
            raise SimulationError(f"an event took {id} off its lane towards the junction, where SUMO cannot follow")

    def _put_walker(self, member: _Member, values: Values | None) -> None:
        if values is None:
            if self._walkers.pop(member.id, None):
                libsumo.person.remove(member.name)
            return
        if member.id not in self._walkers:
            # A person needs a walk of its own, even if every step then puts it somewhere else.
            edge = f"{next(iter(self._cast.ways.values()))['exit']}_out"
            libsumo.person.add(member.name, edge, libsumo.lane.getLength(f"{edge}_0"), typeID=member.name)
            libsumo.person.appendWalkingStage(member.name, [edge], 0)
        self._walkers[member.id] = dict(values)

    def _pose(self, id: str) -> dict[str, float]:
        """SUMO has the middle of the front bumper, and degrees clockwise from north."""
        name, half = self._members[id].name, float(self._planned[id]["length"]) / 2
        x, y = libsumo.vehicle.getPosition(name)
        heading = math.remainder(math.radians(90 - libsumo.vehicle.getAngle(name)), math.tau)
        speed = libsumo.vehicle.getSpeed(name)
        return {
            "x": x - half * math.cos(heading),
            "y": y - half * math.sin(heading),
            "heading": heading,
            "speed": speed,
        }

    def _describe(self, id: str) -> dict[str, Json]:
        member, values = self._members[id], {**self._planned[id], **(self._vehicles.get(id) or self._walkers[id])}
        seen: dict[str, Json] = {name: values[name] for name in ("x", "y", "heading", "speed", "length", "width")}
        seen |= {"id": id, "class": libsumo.vehicletype.getVehicleClass(member.name), "way": None}
        if member.route:
            way, lane = self._cast.ways[member.route], libsumo.vehicle.getLaneID(member.name)
            line = libsumo.lane.getLength(lane) if lane.endswith("_in_0") else -float(way["length"]) * (lane[0] != ":")
            seen["way"] = way | {"to_line": line - libsumo.vehicle.getLanePosition(member.name)}
        return seen


def _ticks_in(milliseconds: int) -> int:
    """The fewest equal parts of a step that are whole milliseconds, and short enough."""
    least = math.ceil(milliseconds / LONGEST_TICK)
    return next(count for count in range(least, milliseconds + 1) if milliseconds % count == 0)


def _start(setup: SceneSetup, tick: float) -> None:
    """SUMO's first step inserts the vehicles, and does not move them."""
    options = {"--step-length": tick, "--seed": setup.seed, "--route-steps": 0}
    with tempfile.TemporaryDirectory() as folder:
        for name, text in setup.files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text, encoding="utf-8")
        try:
            libsumo.start(["sumo", "-c", f"{folder}/{CONFIGURATION}", *(f"{k}={v}" for k, v in options.items())])
            libsumo.simulationStep()
        except (libsumo.TraCIException, libsumo.FatalTraCIError) as error:
            raise SimulationError(f"SUMO cannot load the scene: {error}; the run's log may say more") from None


def _apart(a: Values, b: Values) -> bool:
    dx, dy, turn = (float(a[name]) - float(b[name]) for name in ("x", "y", "heading"))
    return max(math.hypot(dx, dy), abs(math.remainder(turn, math.tau))) > SLACK
