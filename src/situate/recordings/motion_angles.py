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
from typing import Any

from msgspec.structs import replace

from situate.model.expression import MOTION_ANGLE, Measure
from situate.model.specification import Specification, nodes_in
from situate.model.trace import Appeared, Changed, Disappeared, Record

_STRETCH = 0.05
"""Metres that a stretch has at least."""
_IN_A_ROW = 3
_LONG_STRETCH = 0.5
"""Metres from which one stretch is enough."""
_DOUBT = 0.2
"""Radians by which a stretch must deviate. Deviations are the same within that, or within a fifth of their size."""
_MOTION = ("x", "y", "heading", "speed")


def reads_motion_angles(specification: Specification) -> bool:
    measures = {node.name for node in nodes_in(specification.stated) if isinstance(node, Measure)}
    return not measures.isdisjoint(("closingSpeed", "timeToCollision"))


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
