"""What faults do to one robot's sensor readings on their way to its controller, and to its commands on the way back.

Each sensor, and each key of the command, is a line on which values travel. The far end has the newest value that has
arrived, so it never goes back in time: when a delay begins it keeps the last value, and when a delay ends the late ones
are overtaken. Without a fault, a step costs one test of whether there is any.
"""

import copy
import math
from collections.abc import Collection, Iterable, Mapping

from situate.model.event import Channel, Disturb, Drop, Fault, Freeze
from situate.simulate.adapter import Command, SetupError
from situate.simulate.robots.faults import ActiveFault, Faults, has_kind, total_delay
from situate.simulate.robots.noise import Noise
from situate.sut.reply import Json


class _Line:
    def __init__(self, value: Json) -> None:
        self.value = value  # at the far end
        self._under_way: list[tuple[int, Json]] = []  # in the order of sending, with the times of arrival

    def send(self, value: Json, arrival: int) -> None:
        self._under_way.append((arrival, value))

    def receive(self, now: int) -> None:
        for index in reversed(range(len(self._under_way))):
            arrival, value = self._under_way[index]
            if arrival <= now:
                self.value = value
                del self._under_way[: index + 1]
                return


class Sensors:
    def __init__(
        self,
        robot: str | None,
        faults: Faults,
        planned: Iterable[Fault],
        units: Mapping[str, str],
        reaches: Mapping[str, float],
    ) -> None:
        """`units` and `reaches` are those that the adapter declares for its sensors."""
        self._reaches = reaches
        self._robot = robot
        self._faults = faults
        self._units = units
        # These are followed from the start, so that a fault finds the reading before it.
        self._planned = dict.fromkeys(fault.name for fault in planned if fault.channel == "sensor")
        self._lines: dict[str, _Line] = {}
        self.known: dict[str, None] = {}  # the sensors that the simulator has shown, if a fault needs to know

    def read(self, readings: dict[str, Json], now: int) -> dict[str, Json]:
        """The simulator's readings, as the controller gets them."""
        begun = self._faults.names["sensor"]
        if not (self._planned or begun):
            return readings
        self.known.update(dict.fromkeys(readings))
        readings = dict(readings)
        for name in self._planned | begun:
            if name not in readings:
                continue
            hits = self._faults.hits("sensor", name, self._robot)
            if has_kind(hits, Drop):
                del readings[name]
            else:
                readings[name] = self._received(name, readings[name], hits, now)
        return readings

    def _received(self, name: str, reading: Json, hits: list[ActiveFault], now: int) -> Json:
        # Copies both ways: the simulator may fill the same list anew, and the controller may change what it gets.
        unit, reach = self._units.get(name, ""), self._reaches.get(name, math.inf)
        reading = _copy(_with_noise("sensor", name, reading, unit, hits, reach))
        line = self._lines.setdefault(name, _Line(reading))
        if not has_kind(hits, Freeze):
            line.send(reading, now + total_delay(hits))
            line.receive(now)
        return _copy(line.value)


class Actuators:
    def __init__(self, robot: str | None, faults: Faults, units: Mapping[str, str]) -> None:
        """`units` are those that the adapter declares for the keys of its command."""
        self._robot = robot
        self._faults = faults
        self._units = units
        self._lines: dict[str, _Line] = {}  # None travels for a key that a command leaves out
        self._obeyed: Command = {}  # by the drive, but for noise
        self.known: dict[str, None] = {}  # the keys that the controller has given

    def pass_on(self, given: Command | None, now: int) -> Command:
        """The command that the drive gets in the next step. `given` is the controller's, if it has replied with one."""
        if given:
            self.known.update(dict.fromkeys(given))
        faulty = self._faults.names["command"]
        if not faulty:
            if given is not None:
                self._obeyed = given
            return self._obeyed

        of_whole = self._faults.hits("command", "", self._robot)
        obeyed, disturbed = {}, {}
        for name in self._names(faulty):
            hits = of_whole + self._faults.hits("command", name, self._robot)
            line = self._lines.setdefault(name, _Line(self._obeyed.get(name)))
            if given is not None and not has_kind(hits, Drop):
                line.send(given.get(name), now + total_delay(hits))
            line.receive(now)
            value = self._obeyed.get(name) if has_kind(hits, Freeze) else line.value
            if value is not None:
                obeyed[name] = value
            noisy = self._with_noise(name, value, hits)
            if noisy is not None:
                disturbed[name] = noisy
        self._obeyed = obeyed
        return disturbed

    def _names(self, faulty: Collection[str]) -> list[str]:
        """A key that the controller never gives has a value in the drive all the same, which noise can hit."""
        return [*self.known, *(name for name in faulty if name in self._units and name not in self.known)]

    def _with_noise(self, name: str, value: Json, hits: list[ActiveFault]) -> Json:
        if not has_kind(hits, Disturb) or (name == "speed" and not value):
            return value  # a drive that is told to stand stands
        if value is None and name not in self._units:
            return None
        noisy = _with_noise("command", name, 0.0 if value is None else value, self._units.get(name, ""), hits)
        if name == "speed" and isinstance(noisy, float) and noisy * value < 0:
            return 0.0  # nor does noise put it into reverse
        return noisy


def _with_noise(
    channel: Channel, name: str, value: Json, unit: str, hits: list[ActiveFault], reach: float = math.inf
) -> Json:
    for fault, _, random in hits:
        if not isinstance(fault, Disturb):
            continue
        noise = Noise(fault.by, fault.unit, random, reach)
        units = noise.units_missed(name, value, unit)
        if units and fault.name:  # noise on a whole command passes over the keys of other units
            problem = f"the {channel} '{name}' has no number in {fault.unit} to disturb, only in {', '.join(units)}"
            raise SetupError(problem)
        value = noise.added_to(name, value, unit)
    return value


def _copy(value: Json) -> Json:
    is_flat = isinstance(value, list) and value and isinstance(value[0], float)
    return list(value) if is_flat else copy.deepcopy(value)
