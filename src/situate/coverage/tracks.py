"""The tracks of a trace's solid objects: where each was and when, and where the ways of two meet."""

import math
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from situate.oracle.changes import Changes
from situate.semantics.geometry import sees
from situate.semantics.world import World

Numbers = NDArray[np.float64]

SAMPLING = 100_000
"""Microseconds between two samples of a track, at least."""
MOST_SAMPLES = 6000
MOST_TRACKS = 50
LEAST_WAY = 1.0
"""Metres. What goes less far stands."""
WAY_POINTS = 500
"""The most points of a way that are compared with those of another. They are half a metre apart, if that is enough."""


@dataclass(frozen=True, eq=False)
class Track:
    """Seconds, metres and radians. Headings do not wrap round, so they can be interpolated."""

    id: str
    type: str
    length: float
    width: float
    t: Numbers
    x: Numbers
    y: Numbers
    heading: Numbers
    hidden: tuple[float, ...] = ()  # the times at which the subject could not see it

    @cached_property
    def way(self) -> Numbers:
        """How far it has come at each time."""
        return np.concatenate([[0.0], np.cumsum(np.hypot(np.diff(self.x), np.diff(self.y)))])

    @cached_property
    def speed(self) -> Numbers:
        """In the step up to each time. The first is that of the first step."""
        steps = np.diff(self.way) / np.diff(self.t)
        return np.concatenate([steps[:1], steps]) if len(steps) else np.zeros(1)

    @property
    def moves(self) -> bool:
        return bool(self.way[-1] >= LEAST_WAY)

    @property
    def turn(self) -> int:
        """From its start to its end, in quarters to the left: 0 to 3."""
        return quarters(self.heading[-1] - self.heading[0])

    def at(self, way: float, values: Numbers) -> float:
        """One of its arrays, such as `t`, when it has come so far."""
        return float(np.interp(way, self.way, values))

    @cached_property
    def points(self) -> tuple[Numbers, Numbers, Numbers]:
        """Evenly spaced along its way: the distances, x and y."""
        way = np.linspace(0, self.way[-1], min(WAY_POINTS, 1 + math.ceil(self.way[-1] / 0.5)))
        return way, np.interp(way, self.way, self.x), np.interp(way, self.way, self.y)


@dataclass(frozen=True)
class ConflictPoint:
    """Where two ways first meet, or else come nearest: in metres along each."""

    own: float
    other: float
    is_shared: bool  # the two could not be there at once


def conflict_point(own: Track, other: Track) -> ConflictPoint:
    own_way, own_x, own_y = own.points
    other_way, other_x, other_y = other.points
    squares = (own_x[:, None] - other_x) ** 2 + (own_y[:, None] - other_y) ** 2
    apart = np.sqrt(squares.min(axis=1))
    shared = apart <= (own.width + other.width) / 2 + 0.5
    start, end = 0, len(apart)
    if shared.any():  # the first stretch on which they are near
        start = int(shared.argmax())
        end = start + int(np.append(shared[start:], False).argmin())
    # Ways that merge are nearest all along, so it is the first point that is about as near as any.
    stretch = apart[start:end]
    index = start + int((stretch <= stretch.min() + 0.3).argmax())
    return ConflictPoint(float(own_way[index]), float(other_way[squares[index].argmin()]), bool(shared.any()))


def quarters(angle: float) -> int:
    return round(angle / (math.pi / 2)) % 4


class TrackObserver:
    """Looks on as the oracle judges. An object's track ends when it leaves, or when its place is no longer known."""

    signals: Collection[str] = ()

    def __init__(self, subject: str | None = None) -> None:
        """By default the subject is the first object of the subject's class."""
        self.subject = subject
        self._rows: dict[str, list[tuple[float, float, float, float]]] = defaultdict(list)
        self._bodies: dict[str, tuple[str, float, float]] = {}
        self._hidden: dict[str, list[float]] = defaultdict(list)
        self._ended: set[str] = set()
        self._next = self._samples = 0

    def instant(self, time: int, world: World, changes: Changes) -> None:
        if time < self._next or self._samples == MOST_SAMPLES:
            return
        self._next, self._samples = time + SAMPLING, self._samples + 1
        if self.subject is None:
            self.subject = next((one.id for one in world.solids if world.specification.subject in one.classes), None)
        subject, sampled = world.entities.get(self.subject or ""), set()
        for entity in world.solids:
            id, values = entity.id, entity.values
            has_room = id in self._rows or entity is subject or len(self._rows) < MOST_TRACKS
            if not has_room or id in self._ended or not ("x" in values and "y" in values):
                continue
            sampled.add(id)
            self._bodies.setdefault(id, (entity.type, values.get("length", 0.0), values.get("width", 0.0)))
            self._rows[id].append((time / 1e6, values["x"], values["y"], values.get("heading", 0.0)))
            if subject and entity is not subject and "x" in subject.values and not sees(world, subject, entity):
                self._hidden[id].append(time / 1e6)
        self._ended |= self._rows.keys() - sampled

    def triggered(self, requirement: str, path: int, started: int, completed: int) -> bool:
        return False

    def tracks(self) -> dict[str, Track]:
        found = {}
        for id, rows in self._rows.items():
            t, x, y, heading = np.array(rows, float).T
            found[id] = Track(id, *self._bodies[id], t, x, y, np.unwrap(heading), tuple(self._hidden[id]))
        return found
