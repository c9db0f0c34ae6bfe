"""Works out the angle at which each object of a recording moves to its heading.

A recording may state it, by an odometry's twist or by the sign of a speed. Otherwise it is 0. But the positions have
the last word where they plainly say something else: many logs have only a speed, or a twist in the wrong frame.

Positions are noisy, so the way is cut into stretches, and each is compared with the way that the speeds, headings and
stated angles add up to. A deviation counts if the two are about as long, and it is the same in several stretches in a
row. Noise that turns one stretch to the left turns the next to the right.
"""

import cmath
import math
from collections import deque
from collections.abc import Iterator
from itertools import chain
from typing import Any

from msgspec.structs import replace

from situate.base.units import Unit, unit_named
from situate.model.expression import MOTION_ANGLE
from situate.model.specification import Specification
from situate.model.trace import TRACE_VERSION, Appeared, Changed, Disappeared, Header, Record

_STRETCH = 0.05
"""Metres that a stretch has at least."""
_IN_A_ROW = 3
_LONG_STRETCH = 0.5
"""Metres from which one stretch is enough."""
_DOUBT = 0.2
"""Radians by which a stretch must deviate. Deviations are the same within that, or within a fifth of their size."""
_MOTION = ("x", "y", "heading", "speed")
_LARGEST = 1e100


def reads_motion_angles(specification: Specification) -> bool:
    return not specification.measures_read.isdisjoint(("closingSpeed", "timeToCollision"))


class MotionAngles:
    def __init__(self) -> None:
        self._objects: dict[str, _Motion] = {}

    def added_to(self, record: Record) -> Record:
        """Takes the records in order, with their speeds still signed."""
        if isinstance(record, Disappeared):
            self._objects.pop(record.id, None)
        if not isinstance(record, Appeared | Changed) or record.values.keys().isdisjoint(_MOTION):
            return record
        motion = self._objects.setdefault(record.id, _Motion())
        is_corrected = isinstance(record, Changed) and record.way is not None
        angle = motion.angle_after(record.t, record.values, is_corrected=is_corrected)
        return replace(record, values={**record.values, MOTION_ANGLE: angle})


def with_unstated_angles(records: Iterator[Record], specification: Specification) -> Iterator[Record]:
    """For a JSON Lines trace. One that situate has written has its angles already."""
    first = next(records, None)
    if first is None:
        return
    header = first if isinstance(first, Header) else Header(version=TRACE_VERSION)
    records = chain([first], records)
    if not header.simulator:
        records = map(_UnstatedAngles(specification, header).added_to, records)
    yield from records


class _UnstatedAngles:
    """The values are not checked yet, and may be in the ontology's units. An angle that is stated is believed."""

    def __init__(self, specification: Specification, header: Header) -> None:
        self._specification, self._header = specification, header
        self._objects: dict[str, tuple[_Motion, dict[str, Unit]]] = {}  # with the units of its values
        self._sliding: set[str] = set()  # those whose last angle was not 0

    def added_to(self, record: Record) -> Record:
        if isinstance(record, Appeared):
            self._objects[record.id] = _Motion(), self._units(record.type)
        if not isinstance(record, Appeared | Changed | Disappeared) or record.id not in self._objects:
            return record
        if isinstance(record, Disappeared) or MOTION_ANGLE in record.values:
            del self._objects[record.id]
            self._sliding.discard(record.id)
            return record
        motion, units = self._objects[record.id]
        values = {name: _in_si(value, units[name]) for name, value in record.values.items() if name in units}
        if not values:
            return record
        is_corrected = isinstance(record, Changed) and record.way is not None
        angle = motion.angle_after(record.t, values, is_corrected=is_corrected)
        if angle:
            self._sliding.add(record.id)
        elif record.id in self._sliding:
            self._sliding.remove(record.id)
        else:
            return record
        return replace(record, values={**record.values, MOTION_ANGLE: angle})

    def _units(self, written_type: str) -> dict[str, Unit]:
        type = self._specification.metamodel.class_named(written_type)
        if type is None or self._header.si:
            return dict.fromkeys(_MOTION, unit_named(""))
        return {name: unit_named(self._specification.unit_of(type, name)) for name in _MOTION}


def _in_si(value: object, unit: Unit) -> float | None:
    """The oracle refuses what is no number, or one too large."""
    return unit.to_si(value) if isinstance(value, int | float) and abs(value) < _LARGEST else None


class _Motion:
    """Of one object. Places and velocities are complex numbers."""

    def __init__(self) -> None:
        self._values: dict[str, Any] = {}
        self._time = 0.0
        self._velocity = 0j  # as last stated
        self._place = 0j  # a table repeats it until its source gives the next
        self._start: complex | None = None  # of the present stretch
        self._stated_way = 0j  # since then
        self._first_course = 0.0  # the stated direction at that start
        self._deviations: deque[float] = deque(maxlen=_IN_A_ROW)
        self._correction = 0.0

    def angle_after(self, time: float, changed: dict[str, Any], *, is_corrected: bool) -> float:
        """With `is_corrected`, localisation has moved the place, which then says nothing of the motion."""
        self._values.update(changed)
        x, y, heading, speed = map(self._values.get, _MOTION)
        stated = math.pi if speed is not None and speed < 0 else self._values.get(MOTION_ANGLE) or 0.0
        if x is None or y is None or heading is None or speed is None:
            self._start, self._correction = None, 0.0
            self._deviations.clear()
            return stated
        place, course = complex(x, y), heading + stated
        velocity = cmath.rect(abs(speed), course)
        self._stated_way += (self._velocity + velocity) / 2 * (time - self._time)
        self._time, self._velocity = time, velocity
        if self._start is None or is_corrected:
            self._begin_stretch(place, course)
        elif place != self._place and abs(self._stated_way) >= _STRETCH:
            self._correction = self._deviation(place - self._start, course)
            self._begin_stretch(place, course)
        self._place = place
        return math.remainder(stated + self._correction, math.tau)

    def _begin_stretch(self, place: complex, course: float) -> None:
        self._start, self._stated_way, self._first_course = place, 0j, course

    def _deviation(self, way: complex, course: float) -> float:
        """That of the stretch which has ended, if it counts, and else 0."""
        ratio, deviation = cmath.polar(way / self._stated_way)
        turned = abs(math.remainder(course - self._first_course, math.tau))  # at any time between two samples
        if not 0.7 < ratio < 1.4 or abs(deviation) < _DOUBT + turned / 2:
            self._deviations.clear()
            return 0.0
        self._deviations.append(deviation)
        spread = max(abs(math.remainder(earlier - deviation, math.tau)) for earlier in self._deviations)
        is_steady = len(self._deviations) == _IN_A_ROW and spread < min(_DOUBT, abs(deviation) / 5) + _IN_A_ROW * turned
        # Once it is known to slide, it may change its direction.
        return deviation if is_steady or self._correction or abs(way) >= _LONG_STRETCH else 0.0
