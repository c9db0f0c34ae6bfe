"""Adds normal noise to a reading or a command, where it makes physical sense.

Noise has a unit, and hits only the numbers of that unit: metres move the x and y of a pose, and leave its heading. A
number has the unit that the adapter declares, or else the one that its key suggests.
"""

import math
from collections.abc import Iterator
from random import Random

from situate.base.units import parse_unit
from situate.sut.reply import Json

_RANGES = ("range", "ranges", "distance", "distances", "gap", "lidar", "sonar", "length", "width", "height")
_DIRECTIONS = ("heading", "bearing", "yaw", "theta", "bumper")
_UNITS = {
    **dict.fromkeys((*_RANGES, "x", "y", "z", "offset", "to_line"), "m"),
    **dict.fromkeys((*_DIRECTIONS, "angle", "steering"), "rad"),
    **dict.fromkeys(("speed", "vx", "vy"), "m/s"),
    "turn": "rad/s",
    "acceleration": "m/s^2",
}


def is_same_unit(one: str, other: str) -> bool:
    return parse_unit(one) == parse_unit(other)


class Noise:
    def __init__(self, deviation: float, unit: str, random: Random, reach: float = math.inf) -> None:
        """Without a `unit`, it hits every number that is measured, and not counted.

        `reach` is what a range sensor gives for a ray that meets nothing. Noise makes no echo of that.
        """
        self._reach = reach
        self._deviation = deviation
        self._unit = unit
        self._gauss = random.gauss

    def units_missed(self, name: str, value: Json, unit: str) -> list[str]:
        """The units of the value's numbers, if this noise hits none of them. `unit` is the declared one, if any."""
        units = sorted(set(_units_in(value, unit or _UNITS.get(name, ""))) - {""})
        return [] if any(map(self._fits, units)) else units

    def added_to(self, name: str, value: Json, unit: str) -> Json:
        """A new value; the given one stays as it is."""
        unit = unit or _UNITS.get(name, "")
        # Where nothing says which numbers are meant, all are.
        hits_unknown = not self._unit or not any(_units_in(value, unit))
        return self._added(name, value, unit, hits_unknown)

    def _added(self, name: str, value: Json, unit: str, hits_unknown: bool) -> Json:
        if isinstance(value, dict):
            return {key: self._added(key, part, _UNITS.get(key, ""), hits_unknown) for key, part in value.items()}
        if isinstance(value, list | tuple) and not all(map(_is_number, value)):
            return [self._added(name, part, unit, hits_unknown) for part in value]
        if not (self._fits(unit) if unit else hits_unknown):
            return value
        if isinstance(value, list | tuple):
            return [self._disturbed(name, number) for number in value]
        is_measured = isinstance(value, float) or (_is_number(value) and bool(unit))
        return self._disturbed(name, value) if is_measured else value

    def _fits(self, unit: str) -> bool:
        return not self._unit or unit == self._unit or is_same_unit(unit, self._unit)

    def _disturbed(self, name: str, number: float) -> float:
        noisy = number + self._gauss(0.0, self._deviation)
        if name in _DIRECTIONS and abs(number) <= math.pi:
            return math.remainder(noisy, math.tau)
        if name in _RANGES:
            has_echo = 0 <= number < self._reach  # some sensors say "no echo" with -1
            return min(max(noisy, 0.0), self._reach) if has_echo else number
        return noisy


def _is_number(value: Json) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _units_in(value: Json, unit: str) -> Iterator[str]:
    """Of its numbers, where a list of numbers counts once; the empty text for one that is not known."""
    if isinstance(value, dict):
        for key, part in value.items():
            yield from _units_in(part, _UNITS.get(key, ""))
    elif isinstance(value, list | tuple):
        for part in value[:1] if value and _is_number(value[0]) else value:
            yield from _units_in(part, unit)
    elif _is_number(value):
        yield unit
