"""Gets a run's sensor readings for its bag: as the controllers are given them, or afterwards from the trace."""

from collections.abc import Iterator, Mapping
from typing import IO

import msgspec

from situate.bags.instants import Instants
from situate.bags.readings import Pose, Reading, Sensed, as_standard
from situate.model.expression import CARRIER
from situate.model.trace import microseconds
from situate.simulate.adapter import SceneSetup, Simulation, declared_units, simulators
from situate.simulate.robots.drives import Drives
from situate.simulate.robots.rigs import lidar_of
from situate.simulate.simulator import connect
from situate.sut.controller import Observation
from situate.sut.reply import Json


class ReadingsRecorder:
    """Writes a line for each observation."""

    def __init__(self, simulation: Simulation, sink: IO[bytes]) -> None:
        self._sink = sink
        self._readings = _Readings(simulation)

    def note(self, observation: Observation) -> None:
        if observation["id"] is not None:
            reading = self._readings.of(microseconds(observation["t"]), observation["id"], observation["sensors"])
            self._sink.write(msgspec.json.encode(reading) + b"\n")
            self._sink.flush()  # the controller may end the process


def recomputed_scans(simulator: str, setup: SceneSetup, trace: bytes) -> Sensed:
    """Puts all objects where the trace has them at each step, and reads the simulator's own lidars.

    So a scan misses what the run's did, above and below it. No controller and no hook runs.
    """
    readings: list[Reading] = []
    try:
        sensors = declared_units(simulators()[simulator].load(), "sensor")
        if "lidar" in sensors or not sensors:
            with connect(simulator).simulate(setup) as simulation:
                readings.extend(_scans(simulation, setup, trace))
    except Exception as error:  # an adapter is anyone's code, and the rest of the bag is worth having
        return Sensed(readings, True, f"scans are missing, as the simulator could not work them out: {error}")
    return Sensed(readings, True)


def _scans(simulation: Simulation, setup: SceneSetup, trace: bytes) -> Iterator[Reading]:
    instants, drives = Instants(setup.specification, trace), Drives(simulation, setup.driven)
    readings, attach = _Readings(simulation), getattr(simulation, "attach", None)
    planned = {placed.id for placed in setup.scene.objects}
    carriers: dict[str, str | None] = {}
    for instant in instants:
        if not instants.world.entities:  # the run broke off before its first instant
            return
        for id in filter(planned.__contains__, instant.changed):
            entity = instants.world.entity(id)
            simulation.put(id, entity.values if entity.present else None)
            if attach and entity.values.get(CARRIER) != carriers.get(id):
                carriers[id] = entity.values.get(CARRIER)
                attach(id, carriers[id])
        if instant.time % microseconds(setup.step) == 0:
            for robot in setup.driven:
                yield readings.of(instant.time, robot, {"lidar": drives.sense(robot).get("lidar")})


class _Readings:
    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self._described: set[str] = set()  # the robots whose lidar has been

    def of(self, time: int, robot: str, sensors: Mapping[str, Json]) -> Reading:
        ranges = as_standard(sensors.get("lidar"), list[float])
        lidar = None
        if ranges and robot not in self._described:
            self._described.add(robot)
            lidar = lidar_of(self._simulation, robot, len(ranges))
        motion = {name: as_standard(sensors.get(name), float) for name in ("speed", "turn", "lateral")}
        pose = as_standard(sensors.get("pose"), Pose)
        return Reading(time=time, robot=robot, pose=pose, ranges=ranges, lidar=lidar, **motion)
