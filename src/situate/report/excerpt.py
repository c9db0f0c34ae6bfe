"""Reads excerpts of a judged trace once more, for pictures: where objects were, what was said, and some values."""

import math
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from situate.model.expression import Expression
from situate.model.metamodel import ROOT
from situate.model.shape import Point
from situate.model.specification import Specification
from situate.model.trace import Changed, End, Header, Message, Record, Unrecorded
from situate.model.verdict import Failure
from situate.oracle.replay import BadRecord, Replay
from situate.semantics import geometry
from situate.semantics.footprint import Disc, Footprint
from situate.semantics.matcher import evaluate
from situate.semantics.world import Entity, World

SAME_TIME = 1e-6
"""Seconds: a verdict's times are rounded to this."""

# These keep the page small, however long or crowded the trace is.
_FRAMES = 300
_OBJECTS = 200

Pose = tuple[float, float, float]
Curve = list[tuple[float, float]]
"""Times, each with the value that holds from then on: NaN while there is none."""


@dataclass
class ObjectTrack:
    """An object's footprint as first seen, and its poses: None while it is absent or has no place."""

    footprint: Footprint
    is_solid: bool
    is_directed: bool
    is_subject: bool
    poses: list[tuple[float, Pose | None]] = field(default_factory=list)

    def placed(self) -> list[Pose]:
        return [pose for _, pose in self.poses if pose]

    def path(self) -> list[Point]:
        return [(x, y) for x, y, _ in self.placed()]


@dataclass
class Animation:
    """The objects and walls from above, frame by frame."""

    tracks: dict[str, ObjectTrack] = field(default_factory=dict)
    walls: list[tuple[Point, Point]] = field(default_factory=list)

    def add_frame(self, world: World, time: float, involved: Collection[str]) -> None:
        """Adds a frame. In a crowd, only the `involved` and the first others are followed."""
        poses: dict[str, Pose | None] = dict.fromkeys(self.tracks)
        for entity in world.instances(ROOT):
            is_followed = entity.id in poses or len(poses) < _OBJECTS or entity.id in involved
            if is_followed and "x" in entity.values and "y" in entity.values:
                x, y, heading = (round(entity.values.get(name, 0.0), 3) for name in ("x", "y", "heading"))
                poses[entity.id] = x, y, heading
                if entity.id not in self.tracks:
                    self.tracks[entity.id] = _track(world, entity)
        for id, pose in poses.items():
            known = self.tracks[id].poses
            if not known or known[-1][1] != pose:
                known.append((time, pose))
        self.walls = self.walls or geometry.walls(world)


class Excerpt:
    """The time around a failure. `read_excerpts` fills it, and narrows `start` and `end` to what the trace has."""

    def __init__(self, failure: Failure, start: float, end: float, quantities: Iterable[Expression]) -> None:
        self.failure = failure
        self.start = start
        self.end = end
        self.animation = Animation()
        self.messages: list[Message] = []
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

    def _frame(self, world: World, time: float) -> None:
        binding = self.failure.binding
        self.animation.add_frame(world, time, binding.values())
        entities = {name: world.entity(id) for name, id in binding.items()}
        for quantity, curve in self.curves.items():
            value = evaluate(world, quantity, entities)
            curve.append((time, round(value, 9) if isinstance(value, int | float) else math.nan))


def read_excerpts(specification: Specification, records: Iterable[Record], excerpts: Sequence[Excerpt]) -> None:
    """In one pass, which ends with the last of them."""
    replay = Replay(specification)
    now = None
    last = max(excerpt.end for excerpt in excerpts)
    with suppress(BadRecord):  # the file has changed since it was judged
        for record in records:
            if isinstance(record, Header):
                replay.begin(record)
                continue
            if now is None:
                for excerpt in excerpts:
                    excerpt.start = max(excerpt.start, record.t)
            elif record.t > now:
                replay.settle()
                for excerpt in excerpts:
                    excerpt.hold(replay.world, now, record.t)
            now = record.t
            if now > last or isinstance(record, End):
                break
            if isinstance(record, Changed):
                replay.change(record)
            elif isinstance(record, Message):
                for excerpt in excerpts:
                    if excerpt.start <= record.t <= excerpt.end:
                        excerpt.messages.append(record)
            elif not isinstance(record, Unrecorded):
                replay.restructure(record)
    if now is not None:
        replay.settle()
        for excerpt in excerpts:
            excerpt.end = min(excerpt.end, now)
            excerpt.hold(replay.world, now, now + 2 * SAME_TIME)


def _track(world: World, entity: Entity) -> ObjectTrack:
    at_origin = Entity(entity.id)
    at_origin.shape, at_origin.values = entity.shape, {**entity.values, "x": 0.0, "y": 0.0, "heading": 0.0}
    kind = entity.shape.kind if entity.shape else None
    return ObjectTrack(
        footprint=geometry.footprint(at_origin) or Disc(0.0, 0.0, 0.0),
        is_solid=kind != "area",
        is_directed=kind not in ("area", "point") and "heading" in entity.values,
        is_subject=world.specification.subject in entity.classes,
    )
