"""How another party moves, as one run has shown it, and how it would from another start.

A party keeps to its way, which leads straight back from where it started. Each place on the way has a highest speed:
the one that it had there, or on its approach the one from which it can still brake to that. From any start it speeds
up as it was seen to, until it meets that ceiling.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from situate.coverage.tracks import Numbers, Track
from situate.model.context import ContextLink
from situate.model.expression import Expression
from situate.model.scene import SceneObject

BRAKING = 3.0
"""Metres a second squared, with which a party slows down for a turn."""
FARTHEST = 1000.0
"""Metres by which a start is moved back at most."""
_POINTS = 400
_ON_TIME = 0.002
"""Seconds."""


@dataclass(frozen=True, eq=False)
class Party:
    """A start is an `offset` in metres along its way, negative behind the one that was seen, and a speed."""

    placed: SceneObject
    track: Track
    links: tuple[ContextLink, ...] = ()
    conditions: tuple[Expression, ...] = ()  # that a written test puts on it

    @property
    def start_speed(self) -> float:
        return float(self.placed.values.get("speed", 0.0))

    @property
    def speeds(self) -> tuple[float, ...]:
        """To start with. One that sets off by itself is never started faster than it was seen to go."""
        if not self.start_speed:
            top = math.floor(10 * self.top) / 10
            return 0.0, round(top / 2, 1), top
        shares = (1.0, 0.7, 1.3) if self.conditions else (1.0,)
        return tuple(share * self.start_speed for share in shares)

    def placed_at(self, offset: float, speed: float) -> SceneObject:
        one = self.placed
        x, y = one.x + offset * math.cos(one.heading), one.y + offset * math.sin(one.heading)
        return replace(one, x=x, y=y, values=one.values | {"speed": speed})

    def offset_for(self, way: float, arrival: float, speed: float) -> float | None:
        """From which it has come to `way` at that time. None if it has no such start before its first turn."""
        arrival -= self._error(speed)

        def lateness(offset: float) -> float:
            return float(self._timed(offset, speed, way)[1][-1]) - arrival

        early = _root(lateness, -FARTHEST, min(self._straight, way - 0.01))
        if early is None:
            return None
        can_slow_down = bool(self.start_speed) or speed <= self._ceiling(np.array([early]), speed)[0] + 0.1
        return round(early, 2) if can_slow_down else None

    def offset_before(self, other: Track, gap: float) -> float | None:
        """From which its tail is so many metres ahead of the other's start. None if that is beyond its first turn."""
        one = self.placed
        behind = (other.x[0] - one.x) * math.cos(one.heading) + (other.y[0] - one.y) * math.sin(one.heading)
        offset = round(float(behind) + (other.length + self.track.length) / 2 + gap, 2)
        return offset if offset <= self._straight else None

    def forecast(self, id: str, offset: float, speed: float, t: Numbers) -> Track:
        track = self.track
        ways, times = self._timed(offset, speed, offset + (max(speed, self.top) + 1) * t[-1])
        way = np.interp(t - self._error(speed) * np.minimum(t, 1), times, ways)
        heading = np.interp(way, track.way, track.heading)
        beyond = way - way.clip(0, track.way[-1])  # straight on from either end
        x = np.interp(way, track.way, track.x) + beyond * np.cos(heading)
        y = np.interp(way, track.way, track.y) + beyond * np.sin(heading)
        return Track(id, track.type, track.length, track.width, t, x, y, heading)

    def _error(self, speed: float) -> float:
        """Seconds by which it is later than reckoned, once it has sped up: a simulator does that in steps."""
        return self._seen_error * max(0.0, 1 - speed / self.top)

    @cached_property
    def _seen_error(self) -> float:
        track, peak = self.track, self._peak
        return float(track.t[peak] - track.t[0] - self._timed(0.0, self.start_speed, track.way[peak])[1][-1])

    def _timed(self, offset: float, speed: float, end: float) -> tuple[Numbers, Numbers]:
        """Places on its way, and when it is at each."""
        ways = np.linspace(offset, end, _POINTS)
        speeds = np.minimum(np.sqrt(speed**2 + 2 * self._acceleration * (ways - offset)), self._ceiling(ways, speed))
        steps = np.diff(ways) / np.maximum((speeds[1:] + speeds[:-1]) / 2, 0.01)
        return ways, np.concatenate([[0.0], np.cumsum(steps)])

    def _ceiling(self, ways: Numbers, speed: float) -> Numbers:
        track, peak = self.track, self._peak
        before = np.sqrt(track.speed[peak] ** 2 + 2 * BRAKING * np.maximum(track.way[peak] - ways, 0))
        seen = np.interp(ways, track.way, track.speed)
        ceiling = np.where(ways < track.way[peak], np.minimum(before, self.top), seen)
        is_steady = self.start_speed and self._acceleration < 0.01  # then it keeps any other speed too
        return ceiling * (speed / self.start_speed if is_steady else 1.0)

    @cached_property
    def top(self) -> float:
        return float(self.track.speed.max())

    @cached_property
    def pace(self) -> float:
        """The speed that it keeps at least, once it is under way. A turn slows most parties down."""
        is_turning = np.abs(np.diff(self.track.heading, prepend=self.track.heading[0])) > 1e-3
        # One that was still speeding up in its turn has not shown that it would take the turn any faster.
        last_turning = np.flatnonzero(is_turning)[-1] if is_turning.any() else self._peak
        return float(self.track.speed[min(self._peak, last_turning) :].min())

    @cached_property
    def _peak(self) -> int:
        """The index at which it first stops speeding up."""
        gains = np.diff(self.track.speed[1:])
        return 1 + int(np.append(gains <= 1e-3, True).argmax())

    @cached_property
    def _acceleration(self) -> float:
        track, peak = self.track, max(1, self._peak - 1)  # the last step up is a part of one
        return max(0.0, float(track.speed[peak] - self.start_speed) / float(track.t[peak] - track.t[0]))

    @cached_property
    def _straight(self) -> float:
        """How far it goes before it turns."""
        has_turned = np.abs(self.track.heading - self.track.heading[0]) > 1e-3
        return float(self.track.way[np.append(has_turned, True).argmax() - 1])


def _root(lateness: Callable[[float], float], far: float, near: float) -> float | None:
    """The start between the two that is on time, or None if the nearest is late.

    Lateness is nearly linear in the start, so this is regula falsi, in its Illinois form.
    """
    early = lateness(near)
    if early > 0:
        return None
    late = lateness(far)
    if late <= 0:
        return far
    was_late = None
    while near - far > 0.02:
        start = near + (far - near) * early / (early - late)
        seconds = lateness(start)
        if abs(seconds) <= _ON_TIME:
            return start
        if seconds > 0:
            far, late, early = start, seconds, early / 2 if was_late else early
        else:
            near, early, late = start, seconds, late / 2 if was_late is False else late
        was_late = seconds > 0
    return near
