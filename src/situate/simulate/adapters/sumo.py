"""SUMO, through libsumo: it drives the vehicles, the driven ones as commanded, and the runner moves the walkers."""

import math
import tempfile
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Annotated

import libsumo
import msgspec
import shapely
from msgspec import Meta, Struct

from situate.model.event import late_objects
from situate.semantics.town import StartLine
from situate.simulate.adapter import (
    Command,
    CommandError,
    Commands,
    SceneSetup,
    SetupError,
    SimulationError,
    State,
    Values,
)
from situate.sut.reply import Json

CONFIGURATION, PARTICIPANTS = "scene.sumocfg", "cast.json"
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


class _SpeedCommand(Struct, forbid_unknown_fields=True):
    speed: Annotated[float, Meta(ge=0)] | None = None


class _Participant(Struct, frozen=True):
    id: str
    name: str = ""  # SUMO's id, of the object and of its type
    route: str = ""
    fixed: tuple[str, ...] = ()  # the attributes that went into SUMO's files, and so cannot change
    heeds_subject: bool = True
    range: float = math.inf


class _Participants(Struct, frozen=True):
    junction: _Participant
    ways: dict[str, dict[str, str | float]]  # by route
    vehicles: tuple[_Participant, ...]
    walkers: tuple[_Participant, ...]


class SumoSimulation:
    """libsumo holds one simulation in a process at a time, and seeds its generators anew for each."""

    commands = MappingProxyType({"speed": "m/s"})
    sensors = MappingProxyType({"own": "", "others": "", "junction": "", "speed_limit": "m/s"})

    def __init__(self, setup: SceneSetup) -> None:
        if not setup.files.keys() >= {CONFIGURATION, PARTICIPANTS}:
            raise SimulationError(f"the target has no {CONFIGURATION} and {PARTICIPANTS} for SUMO to load")
        if abs(setup.step - round(setup.step, 3)) > 1e-9:
            raise SimulationError("SUMO needs a step of whole milliseconds")
        listed = msgspec.json.decode(setup.files[PARTICIPANTS], type=_Participants)
        self._participants = listed
        self._subject, self._driven = setup.subject, setup.scene.subjects
        self._ticks = _ticks_in(round(setup.step * 1000))
        self._tick = round(setup.step / self._ticks, 3)  # seconds of one of SUMO's own steps
        self._planned = {placed.id: placed.attributes() for placed in setup.scene.objects}
        self._by_id = {
            participant.id: participant for participant in (listed.junction, *listed.vehicles, *listed.walkers)
        }
        self._vehicles: dict[str, dict[str, float]] = {}  # those that are present, with their poses and speeds
        self._walkers: dict[str, Values] = {}
        self._left: list[str] = []  # the vehicles that have driven off their roads since the last state
        self._wrecks: set[str] = set()  # the vehicles that stay where they met something
        self._between: list[tuple[float, Mapping[str, Values]]] = []
        self.steered = {participant.id for participant in listed.vehicles}  # the loop must not walk these
        _start(setup, self._tick)
        late = late_objects(setup.scene.events)
        for participant in listed.vehicles:
            if participant.id not in late:
                self._take_over(participant, self._planned[participant.id])
        for participant in listed.walkers:
            if participant.id not in late:
                self.put(participant.id, self._planned[participant.id])

    @staticmethod
    def version() -> str:
        return str(libsumo.__version__)

    def put(self, id: str, values: Values | None) -> None:
        participant = self._by_id.get(id)
        if participant is None:
            return
        if values is None and id in (*self._driven, self._participants.junction.id):
            raise SimulationError(f"SUMO needs {id} present throughout the run")
        for name in (*participant.fixed, "length", "width"):
            if values and values.get(name) != self._planned[id].get(name):
                raise SimulationError(f"SUMO cannot change {id}.{name} in a run")
        if participant.route:
            self._put_vehicle(participant, values)
        elif participant is not self._participants.junction:
            self._put_walker(participant, values)

    def state(self) -> State:
        left, self._left = self._left, []
        return State({**dict.fromkeys(left), **self._vehicles}, between=self._between)

    def sense(self) -> dict[str, Json]:
        return {} if self._subject is None else self.sense_of(self._subject)

    def sense_of(self, id: str) -> dict[str, Json]:
        own, reach = self._describe(id), self._by_id[id].range
        others = (self._describe(other) for other in (*self._vehicles, *self._walkers) if other != id)
        junction = self._planned[self._participants.junction.id]
        return {
            "own": own,
            "others": [one for one in others if math.hypot(one["x"] - own["x"], one["y"] - own["y"]) <= reach],
            "junction": {name: junction[name] for name in ("x", "y", "heading", "length")},
            "speed_limit": libsumo.lane.getMaxSpeed(_entry_lane(self._by_id[id].route)),
        }

    def step(self, command: Command) -> None:
        self.step_all({self._subject or "": command})

    def step_all(self, commands: Commands) -> None:
        wanted = {id: _wanted_speed(id, command) for id, command in commands.items()}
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

    def _pass_tick(self, wanted: Mapping[str, float | None]) -> None:
        for id in self._driven:
            if id not in self._wrecks:
                self._drive(self._by_id[id].name, wanted[id])
        for id in sorted(self._wrecks):
            self._pin(id)
        for id, values in self._walkers.items():
            compass = 90 - math.degrees(float(values["heading"]))
            libsumo.person.moveToXY(self._by_id[id].name, "", values["x"], values["y"], compass, EXACTLY)
        libsumo.simulationStep()
        present = libsumo.vehicle.getIDList()
        for id in list(self._vehicles):
            if id in self._wrecks:
                continue
            name = self._by_id[id].name
            if name in present:
                self._vehicles[id] = self._pose(id)
            elif id in self._driven:
                raise SimulationError(f"{name} drove off the end of its road; the junction needs a greater arm_length")
            else:
                del self._vehicles[id]
                self._left.append(id)

    def _pin(self, id: str) -> None:
        """Keeps a wreck where the other drivers must see it: SUMO had moved it on to the end of its step."""
        name, pose, half = self._by_id[id].name, self._vehicles[id], float(self._planned[id]["length"]) / 2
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

    def _take_over(self, participant: _Participant, values: Values) -> None:
        """Takes over a vehicle that SUMO has on the road."""
        if participant.name not in libsumo.vehicle.getIDList():
            raise SetupError(f"SUMO did not insert {participant.id}")
        libsumo.vehicle.setPreviousSpeed(participant.name, values["speed"])
        if participant.id in self._driven:
            libsumo.vehicle.setSpeedMode(participant.name, UNAIDED)
        elif self._driven and not participant.heeds_subject:
            ignored = " ".join(self._by_id[id].name for id in self._driven)
            libsumo.vehicle.setParameter(participant.name, "junctionModel.ignoreIDs", ignored)
        self._vehicles[participant.id] = self._pose(participant.id)

    def _put_vehicle(self, participant: _Participant, values: Values | None) -> None:
        id, name = participant.id, participant.name
        # Within one lane, moveTo leaves SUMO's cached position as it was; so a vehicle that is moved enters anew.
        if id in self._vehicles and (values is None or _apart(self._vehicles[id], values)):
            del self._vehicles[id]
            self._wrecks.discard(id)
            libsumo.vehicle.remove(name)
        if values is None or id in self._wrecks:
            return
        if id not in self._vehicles:
            libsumo.vehicle.add(name, participant.route, name)
            lane = _entry_lane(participant.route)
            line = StartLine(shapely.LineString(libsumo.lane.getShape(lane)), float(values["length"]))
            front = line.front_near(*(float(values[name]) for name in ("x", "y", "heading")))
            libsumo.vehicle.moveTo(name, lane, min(front, libsumo.lane.getLength(lane)))
        self._take_over(participant, values)
        if _apart(self._vehicles[id], values):
            raise SimulationError(f"an event took {id} off its lane towards the junction, where SUMO cannot follow")

    def _put_walker(self, participant: _Participant, values: Values | None) -> None:
        if values is None:
            if self._walkers.pop(participant.id, None):
                libsumo.person.remove(participant.name)
            return
        if participant.id not in self._walkers:
            # A person needs a walk of its own, even if every step then puts it somewhere else.
            edge = f"{next(iter(self._participants.ways.values()))['exit']}_out"
            libsumo.person.add(participant.name, edge, libsumo.lane.getLength(f"{edge}_0"), typeID=participant.name)
            libsumo.person.appendWalkingStage(participant.name, [edge], 0)
        self._walkers[participant.id] = dict(values)

    def _pose(self, id: str) -> dict[str, float]:
        """SUMO has the middle of the front bumper, and degrees clockwise from north."""
        name, half = self._by_id[id].name, float(self._planned[id]["length"]) / 2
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
        participant, values = self._by_id[id], {**self._planned[id], **(self._vehicles.get(id) or self._walkers[id])}
        seen: dict[str, Json] = {name: values[name] for name in ("x", "y", "heading", "speed", "length", "width")}
        seen |= {"id": id, "class": libsumo.vehicletype.getVehicleClass(participant.name), "way": None}
        if participant.route:
            way, lane = self._participants.ways[participant.route], libsumo.vehicle.getLaneID(participant.name)
            # Where the stop line is, measured along the lane that the vehicle is on.
            if lane.endswith("_in_0"):
                line = libsumo.lane.getLength(lane)
            elif lane.startswith(":"):  # SUMO's mark of a lane within a junction
                line = 0.0
            else:
                line = -float(way["length"])
            seen["way"] = way | {"to_line": line - libsumo.vehicle.getLanePosition(participant.name)}
        return seen


def _entry_lane(route: str) -> str:
    return f"{libsumo.route.getEdges(route)[0]}_0"


def _wanted_speed(id: str, command: Command) -> float | None:
    try:
        return msgspec.convert(command, _SpeedCommand).speed
    except msgspec.ValidationError as error:
        raise CommandError(f"{error}; it takes 'speed', in m/s and not negative", robot=id) from None


def _ticks_in(milliseconds: int) -> int:
    """The fewest equal parts of a step that are whole milliseconds, and short enough."""
    least = math.ceil(milliseconds / LONGEST_TICK)
    return next(count for count in range(least, milliseconds + 1) if milliseconds % count == 0)


def _start(setup: SceneSetup, tick: float) -> None:
    """SUMO's first step inserts the vehicles, and does not move them."""
    options = [f"--step-length={tick}", f"--seed={setup.seed}", "--route-steps=0"]
    with tempfile.TemporaryDirectory() as folder:
        for name, text in setup.files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text, encoding="utf-8")
        try:
            libsumo.start(["sumo", "-c", f"{folder}/{CONFIGURATION}", *options])
            libsumo.simulationStep()
        except (libsumo.TraCIException, libsumo.FatalTraCIError) as error:
            raise SimulationError(f"SUMO cannot load the scene: {error}; the run's log may say more") from None


def _apart(a: Values, b: Values) -> bool:
    """Whether these are two poses, and not one with rounding."""
    dx, dy, turn = (float(a[name]) - float(b[name]) for name in ("x", "y", "heading"))
    return max(math.hypot(dx, dy), abs(math.remainder(turn, math.tau))) > SLACK
