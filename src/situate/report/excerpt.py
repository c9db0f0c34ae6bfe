"""Reads excerpts of a judged trace once more, for pictures: where objects were, what was said, and some values."""

import math
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from situate.model.expression import Expression
from situate.model.metamodel import ROOT
from situate.model.shape import Point
from situate.model.specification import Specification
from situate.model.trace import (
    Delivered,
    FaultBegan,
    Message,
    Record,
    Sent,
)
from situate.model.verdict import Failure
from situate.oracle.fields import BadRecord
from situate.oracle.instants import instants
from situate.oracle.replay import Replay
from situate.semantics import geometry
from situate.semantics.footprint import Disc, Footprint
from situate.semantics.matcher import evaluate
from situate.semantics.walls import room_walls
from situate.semantics.world import Entity, World

SAME_TIME = 1e-6
"""Seconds: a verdict's times are rounded to this."""

# These keep the page small, however long or crowded the trace is.
_FRAMES = 300
_OBJECTS = 200

Pose = tuple[float, float, float, int]
"""The x, the y, the heading, and the index of the object's look."""
Curve = list[tuple[float, float | str]]
"""Times, each with the value that holds from then on: a number, the words for any other, or NaN while there is none."""
Posted = Message | Sent | Delivered


class Look(NamedTuple):
    """An object's shape, around the origin."""

    footprint: Footprint
    is_solid: bool
    is_directed: bool


@dataclass
class ObjectTrack:
    """An object's poses: None while it is absent or has no place. It has one look, unless its state changes that."""

    looks: list[Look]
    is_driven: bool
    poses: list[tuple[float, Pose | None]] = field(default_factory=list)

    @property
    def is_solid(self) -> bool:
        """At some time."""
        return any(look.is_solid for look in self.looks)

    def look_of(self, entity: Entity) -> int:
        if not entity.state_shapes:
            return 0
        look = look_of(entity)
        if look not in self.looks:
            self.looks.append(look)
        return self.looks.index(look)

    def placed(self) -> list[Pose]:
        return [pose for _, pose in self.poses if pose]

    def path(self) -> list[Point]:
        return [(x, y) for x, y, *_ in self.placed()]


@dataclass
class Animation:
    """The objects and walls from above, frame by frame."""

    tracks: dict[str, ObjectTrack] = field(default_factory=dict)
    walls: list[tuple[Point, Point]] = field(default_factory=list)  # of the rooms
    driven: Sequence[str] = ()  # the subject first; where the trace does not say, all of the subject's class are

    def add_frame(self, world: World, time: float, involved: Collection[str]) -> None:
        """Adds a frame. In a crowd, only the `involved` and the first others are followed."""
        poses: dict[str, Pose | None] = dict.fromkeys(self.tracks)
        for entity in world.instances(ROOT):
            is_followed = entity.id in poses or len(poses) < _OBJECTS or entity.id in involved
            if is_followed and "x" in entity.values and "y" in entity.values:
                x, y, heading = (round(entity.values.get(name, 0.0), 3) for name in ("x", "y", "heading"))
                if entity.id not in self.tracks:
                    is_driven = (
                        entity.id in self.driven if self.driven else world.specification.subject in entity.classes
                    )
                    self.tracks[entity.id] = ObjectTrack([look_of(entity)], is_driven)
                poses[entity.id] = x, y, heading, self.tracks[entity.id].look_of(entity)
        for id, pose in poses.items():
            known = self.tracks[id].poses
            if not known or known[-1][1] != pose:
                known.append((time, pose))
        self.walls = self.walls or room_walls(world)


class Excerpt:
    """The time around a failure. `read_excerpts` fills it, and narrows `start` and `end` to what the trace has."""

    def __init__(self, failure: Failure, start: float, end: float, quantities: Iterable[Expression]) -> None:
        self.failure = failure
        self.start = start
        self.end = end
        self.animation = Animation()
        self.messages: list[Posted] = []
        self.faults: list[FaultBegan] = []  # that are in force at some time of it
        self.curves: dict[Expression, Curve] = {quantity: [] for quantity in quantities}
        self.is_reached = False  # by the trace, at the failure's time
        self._due = -math.inf  # the time of the next frame

    def hold(self, world: World, since: float, until: float) -> None:
        """The world is as it is from `since` until just before `until`. The failure's instant is always a frame."""
        if until <= self.start or since > self.end:
            return
        is_failure = since <= self.failure.triggered + SAME_TIME < until
        if since >= self._due or is_failure or until > self.end:
            self._frame(world, max(since, self.start))
            self._due = since + (self.end - self.start) / _FRAMES
        self.is_reached |= is_failure

    def note(self, record: Posted | FaultBegan) -> None:
        if record.t > self.end:
            return
        if isinstance(record, FaultBegan):
            if record.duration is None or record.t + record.duration > self.start:
                self.faults.append(record)
        elif record.t >= self.start:
            self.messages.append(record)

    def _frame(self, world: World, time: float) -> None:
        binding = self.failure.binding
        self.animation.add_frame(world, time, binding.values())
        entities = {name: world.entity(id) for name, id in binding.items()}
        for quantity, curve in self.curves.items():
            curve.append((time, _plotted(evaluate(world, quantity, entities))))


def read_excerpts(specification: Specification, records: Iterable[Record], excerpts: Sequence[Excerpt]) -> None:
    """In one pass, which ends with the last of them."""
    replay = Replay(specification)
    last = max(excerpt.end for excerpt in excerpts)
    with suppress(BadRecord):  # the file has changed since it was judged
        for instant in instants(replay, records):
            is_last = instant.following == math.inf
            for excerpt in excerpts:
                if instant.changes.first:
                    excerpt.start = max(excerpt.start, instant.t)
                    excerpt.animation.driven = replay.header.driven
                if is_last:
                    excerpt.end = min(excerpt.end, instant.t)
                for record in instant.records:
                    if isinstance(record, Posted | FaultBegan):
                        excerpt.note(record)
                excerpt.hold(replay.world, instant.t, instant.t + 2 * SAME_TIME if is_last else instant.following)
            if instant.following > last:
                break


def _plotted(value: object) -> float | str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return round(value, 9)
    return value if isinstance(value, str) else math.nan


def look_of(entity: Entity) -> Look:
    at_origin = Entity(entity.id)
    at_origin.shape, at_origin.values = entity.shape, {**entity.values, "x": 0.0, "y": 0.0, "heading": 0.0}
    kind = entity.shape.kind if entity.shape else None
    return Look(
        footprint=geometry.footprint(at_origin) or Disc(0.0, 0.0, 0.0),
        is_solid=kind != "area",
        is_directed=kind not in ("area", "point") and "heading" in entity.values,
    )
