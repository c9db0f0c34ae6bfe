"""Reads a stretch of a judged trace once more, for pictures: where the objects were, what was said, and some values."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from situate.model import geometry
from situate.model.expression import Expression
from situate.model.footprint import Disc, Footprint
from situate.model.matcher import evaluate
from situate.model.metamodel import ROOT
from situate.model.shape import Point
from situate.model.specification import Specification
from situate.model.trace import Changed, End, Header, Message, Record
from situate.model.verdict import Failure
from situate.model.world import Entity, World
from situate.oracle.replay import Refused, Replay

SAME_TIME = 1e-6
"""Seconds: a verdict's times are rounded to this."""

_FRAMES = 300
_OBJECTS = 200

Pose = tuple[float, float, float]
Curve = list[tuple[float, float]]
"""Times, each with the value that holds from then on: NaN while there is none."""


@dataclass
class Track:
    """An object's footprint as first seen, and its poses: None while it is absent or has no place."""

    footprint: Footprint
    is_solid: bool
    is_directed: bool
    is_subject: bool
    poses: list[tuple[float, Pose | None]] = field(default_factory=list)


@dataclass
class Stretch:
    start: float = 0.0
    end: float = 0.0
    tracks: dict[str, Track] = field(default_factory=dict)
    walls: list[tuple[Point, Point]] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    curves: dict[Expression, Curve] = field(default_factory=dict)

    def note(self, world: World, time: float, binding: Mapping[str, str], most: float = _OBJECTS) -> None:
        """Adds a frame. Beyond the `most` objects, only those of the binding are followed."""
        poses: dict[str, Pose | None] = dict.fromkeys(self.tracks)
        for entity in world.instances(ROOT):
            is_followed = entity.id in poses or len(poses) < most or entity.id in binding.values()
            if is_followed and "x" in entity.values and "y" in entity.values:
                x, y, heading = (round(entity.values.get(name, 0.0), 3) for name in ("x", "y", "heading"))
                poses[entity.id] = x, y, heading
                if entity.id not in self.tracks:
                    self.tracks[entity.id] = _track(world, entity)
        for id, pose in poses.items():
            if not (known := self.tracks[id].poses) or known[-1][1] != pose:
                known.append((time, pose))
        entities = {name: world.entity(id) for name, id in binding.items()}
        for quantity, curve in self.curves.items():
            value = evaluate(world, quantity, entities)
            curve.append((time, round(value, 9) if isinstance(value, int | float) else math.nan))


def read_stretch(
    specification: Specification,
    records: Iterable[Record],
    failure: Failure,
    start: float,
    end: float,
    quantities: Iterable[Expression] = (),
) -> Stretch:
    """From `start` to `end`, as far as the trace goes. The instant of the failure's trigger is always a frame."""
    replay, stretch = Replay(specification), Stretch(start, start, curves={one: [] for one in quantities})
    now, due = None, -math.inf
    with suppress(Refused):  # the file has changed since it was judged
        for record in records:
            if isinstance(record, Header):
                replay.begin(record)
                continue
            if now is None:
                stretch.start = max(start, record.t)
            elif record.t > now:
                replay.settle()
                if record.t > start and (now >= due or now <= failure.triggered + SAME_TIME < record.t):
                    stretch.note(replay.world, max(now, start), failure.binding)
                    due = now + (end - stretch.start) / _FRAMES
            now = min(record.t, end)
            if record.t > end or isinstance(record, End):
                break
            if isinstance(record, Changed):
                replay.change(record)
            elif not isinstance(record, Message):
                replay.restructure(record)
            elif record.t >= start:
                stretch.messages.append(record)
    if now is not None:
        replay.settle()
        stretch.end, stretch.walls = max(now, stretch.start), geometry.walls(replay.world)
        stretch.note(replay.world, stretch.end, failure.binding)
    return stretch


def _track(world: World, entity: Entity) -> Track:
    at_origin = Entity(entity.id)
    at_origin.shape, at_origin.values = entity.shape, {**entity.values, "x": 0.0, "y": 0.0, "heading": 0.0}
    kind = entity.shape.kind if entity.shape else None
    return Track(
        footprint=geometry.footprint(at_origin) or Disc(0.0, 0.0, 0.0),
        is_solid=kind != "area",
        is_directed=kind not in ("area", "point") and "heading" in entity.values,
        is_subject=world.specification.subject in entity.classes,
    )
