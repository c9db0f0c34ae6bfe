"""Draws objects from above: a scene as it was placed, or a stretch of a trace that a page can replay."""

import json
import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from markupsafe import Markup

from situate.model import geometry
from situate.model.event import late_objects
from situate.model.footprint import Disc, Footprint
from situate.model.metamodel import ROOT
from situate.model.scene import Scene
from situate.model.shape import Point
from situate.model.specification import Specification
from situate.model.trace import Appeared, Changed, Disappeared, End, Header, Message, Record
from situate.model.world import Entity, World, world_of
from situate.report import svg

_SIZE = 440
_FRAMES = 300
_OBJECTS = 200

Pose = tuple[float, float, float]


@dataclass
class _Track:
    """An object's footprint as first seen, and its poses: None while it is absent or has no place."""

    footprint: Footprint
    solid: bool
    directed: bool
    poses: list[tuple[float, Pose | None]] = field(default_factory=list)


@dataclass(frozen=True)
class Replay:
    picture: Markup | None  # None where no object has a place
    start: float
    end: float
    messages: tuple[Message, ...]


def scene_svg(specification: Specification, scene: Scene) -> Markup:
    """Objects that appear later are dashed, and so are the planned walks."""
    world, tracks = world_of(specification, scene), dict[str, _Track]()
    _note(world, tracks, 0.0)
    starts = {item.id: (item.x, item.y) for item in scene.objects}
    ways = []
    for walk in scene.walks:
        walker = getattr(scene.events[walk.event], "object", "")
        ways.append([starts[walker], *walk.waypoints])
        starts[walker] = ways[-1][-1]
    return _plan(scene.test, tracks, geometry.walls(world), ways, {scene.subject}, late_objects(scene.events))


def replay(
    specification: Specification, records: Iterable[Record], start: float, end: float, marked: Collection[str]
) -> Replay:
    """The stretch of a judged trace from `start` to `end`, with the `marked` objects standing out."""
    world, tracks, messages = World(specification), dict[str, _Track](), list[Message]()
    first = now = noted = None
    for record in records:
        if isinstance(record, Header):
            continue
        if now is not None and record.t > max(now, start) and (noted is None or now - noted >= (end - start) / _FRAMES):
            _note(world, tracks, noted := max(now, start))
        if record.t > end:
            now = end
            break
        first, now = record.t if first is None else first, record.t
        match record:
            case Appeared():
                world.appear(record.id, specification.metamodel.class_named(record.type) or ROOT, record.values)
            case Changed():
                world.change(record.id, record.values)
            case Disappeared():
                world.disappear(record.id)
            case Message() if record.t >= start:
                messages.append(record)
            case End():
                break
    _note(world, tracks, now := now or 0.0)
    ways = [[pose[:2] for _, pose in tracks[id].poses if pose] for id in marked if id in tracks]
    picture = _plan("The run from above", tracks, geometry.walls(world), ways, marked, ()) if tracks else None
    return Replay(picture, max(start, first or 0.0), now, tuple(messages))


def _note(world: World, tracks: dict[str, _Track], time: float) -> None:
    poses: dict[str, Pose | None] = dict.fromkeys(tracks)
    for entity in world.instances(ROOT):
        if "x" in entity.values and "y" in entity.values and (entity.id in tracks or len(tracks) < _OBJECTS):
            x, y, heading = (round(entity.values.get(name, 0.0), 3) for name in ("x", "y", "heading"))
            poses[entity.id] = x, y, heading
            if entity.id not in tracks:
                solid = entity.shape is None or entity.shape.kind != "area"
                tracks[entity.id] = _Track(_at_origin(entity), solid, solid and "heading" in entity.values)
    for id, pose in poses.items():
        if not tracks[id].poses or tracks[id].poses[-1][1] != pose:
            tracks[id].poses.append((time, pose))


def _at_origin(entity: Entity) -> Footprint:
    copy = Entity(entity.id)
    copy.shape, copy.values = entity.shape, {**entity.values, "x": 0.0, "y": 0.0, "heading": 0.0}
    return geometry.footprint(copy) or Disc(0.0, 0.0, 0.0)


def _corners(track: _Track) -> Iterable[Point]:
    shape = track.footprint
    for x, y, heading in (pose for _, pose in track.poses if pose):
        if isinstance(shape, Disc):
            yield from ((x - shape.radius, y - shape.radius), (x + shape.radius, y + shape.radius))
        else:
            cos, sin = math.cos(heading), math.sin(heading)
            yield from ((x + px * cos - py * sin, y + px * sin + py * cos) for px, py in shape.points)


def _plan(
    title: str,
    tracks: dict[str, _Track],
    walls: Sequence[tuple[Point, Point]],
    ways: Sequence[Sequence[Point]],
    marked: Collection[str | None],
    dashed: Collection[str],
) -> Markup:
    points = [point for row in (*map(_corners, tracks.values()), *ways) for point in row] or [(0.0, 0.0)]
    xs, ys = zip(*points, strict=True)
    scale = _SIZE / max(max(xs) - min(xs), max(ys) - min(ys), 2.0)

    def onto(point: Point) -> Point:
        return round(point[0] * scale, 1), round(-point[1] * scale, 1)

    drawn = []
    for id, track in sorted(tracks.items(), key=lambda item: (item[1].solid, item[0] in marked)):
        colour, shape = svg.ALARM if id in marked else svg.FAINT, track.footprint
        style = f"stroke:{colour};fill:{colour};fill-opacity:{0.3 if track.solid else 0.06}"
        style += ";stroke-dasharray:4 3" * (id in dashed)
        if isinstance(shape, Disc):
            reach = max(shape.radius * scale, 3.0)
            body = svg.element("circle", r=reach, style=style)
        else:
            reach = max(x for x, _ in shape.points) * scale
            body = svg.element("polygon", points=" ".join("{},{}".format(*onto(p)) for p in shape.points), style=style)
        nose = svg.line((0, 0), (reach, 0), stroke=colour) if track.directed else ""
        keys = [
            [time, *onto(pose[:2]), round(-math.degrees(pose[2]))] if pose else [time] for time, pose in track.poses
        ]
        _, x, y, angle = next(key for key in keys if len(key) > 1)
        lift = -reach - 16 if isinstance(shape, Disc) else -8
        label = svg.text(0, lift, id, "middle", "font-size:11px" + f";fill:{svg.FAINT}" * (not track.solid))
        turned = svg.element("g", body, nose, transform=f"rotate({angle})")
        drawn.append(svg.element("g", turned, label, transform=f"translate({x} {y})", data_track=json.dumps(keys)))
    drawn += [svg.line(*map(onto, wall)) for wall in walls]
    drawn += [svg.line(*map(onto, way), stroke=svg.FAINT, dashed=True) for way in ways]
    left, top = min(xs) * scale - 40, -max(ys) * scale - 30
    width, height = max((max(xs) - min(xs)) * scale, 160) + 80, (max(ys) - min(ys)) * scale + 76
    metres = 10 ** math.floor(math.log10(_SIZE / scale / 3))
    ruler = (left + 12, top + height - 10), (left + 12 + metres * scale, top + height - 10)
    drawn += [svg.line(*ruler), svg.text(left + 12, top + height - 28, f"{metres:g} m")]
    return svg.picture(title, width, height, *drawn, left=left, top=top)
