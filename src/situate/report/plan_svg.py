"""Draws objects from above: a scene as it was placed, or a stretch of a trace that a page can replay."""

import json
import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from situate.model.event import Move, late_objects
from situate.model.scene import Scene
from situate.model.shape import Point
from situate.model.specification import Specification
from situate.model.verdict import Failure
from situate.report import svg
from situate.report.excerpt import SAME_TIME, Animation, Track
from situate.semantics.footprint import Disc
from situate.semantics.world import world_of

_SIZE = 400
_MARGIN = 28
_LEAST_METRES = 2.0
_CLOSE_UP = 3
"""A replay shows only the objects of the failure when all the rest is so many times as wide."""


@dataclass(frozen=True)
class _Bounds:
    west: float
    south: float
    east: float
    north: float

    @classmethod
    def around(cls, points: Iterable[Point]) -> "_Bounds":
        xs, ys = zip(*(list(points) or [(0.0, 0.0)]), strict=True)
        return cls(min(xs), min(ys), max(xs), max(ys))

    @property
    def extent(self) -> float:
        return max(self.east - self.west, self.north - self.south, _LEAST_METRES)

    def grown(self, by: float) -> "_Bounds":
        return _Bounds(self.west - by, self.south - by, self.east + by, self.north + by)


def scene_svg(specification: Specification, scene: Scene, caption: Sequence[str]) -> Markup:
    """Objects that appear later are dashed, and so are the planned walks."""
    still, starts = Animation(), {item.id: (item.x, item.y) for item in scene.objects}
    still.add_frame(world_of(specification, scene), 0.0, starts)
    walks = []
    walkers = {number: event.object for number, event in enumerate(scene.events) if isinstance(event, Move)}
    for walk in scene.walks:
        if walker := walkers.get(walk.event):
            walks.append([starts[walker], *walk.waypoints])
            starts[walker] = walks[-1][-1]
    bounds = _Bounds.around([*_corners(still.tracks.values()), *(point for walk in walks for point in walk)])
    return _Plan(bounds, dashed=late_objects(scene.events)).picture(scene.test, still, 0.0, walks, caption)


def replay_svg(animation: Animation, failure: Failure) -> Markup | None:
    """Shows the instant of the trigger, with the failure's objects standing out. None where no object has a place."""
    if not animation.tracks:
        return None
    marked = set(failure.binding.values())
    bounds = _Bounds.around(_corners(animation.tracks.values()))
    if actors := [one for id, one in animation.tracks.items() if one.is_solid and (id in marked or one.is_subject)]:
        near = _Bounds.around(_corners(actors))
        near = near.grown(max(near.extent / 10, _LEAST_METRES))
        bounds = near if bounds.extent > _CLOSE_UP * near.extent else bounds
    ways = [[pose[:2] for _, pose in track.poses if pose] for track in animation.tracks.values()]
    moving = [way for way in ways if len(way) > 1]
    return _Plan(bounds, marked=marked).picture("The run from above", animation, failure.triggered, moving)


def _corners(tracks: Iterable[Track]) -> Iterator[Point]:
    for track in tracks:
        shape = track.footprint
        for x, y, heading in (pose for _, pose in track.poses if pose):
            if isinstance(shape, Disc):
                yield from ((x - shape.radius, y - shape.radius), (x + shape.radius, y + shape.radius))
            else:
                cos, sin = math.cos(heading), math.sin(heading)
                yield from ((x + px * cos - py * sin, y + px * sin + py * cos) for px, py in shape.points)


class _Plan:
    """The picture's origin is the north-west corner of the bounds, so that map coordinates lose no precision."""

    def __init__(self, bounds: _Bounds, *, marked: Collection[str] = (), dashed: Collection[str] = ()) -> None:
        self._bounds, self._marked, self._dashed = bounds, marked, dashed
        self._scale = _SIZE / bounds.extent

    def picture(
        self,
        title: str,
        animation: Animation,
        time: float,
        ways: Sequence[Sequence[Point]],
        caption: Sequence[str] = (),
    ) -> Markup:
        tracks = sorted(animation.tracks.items(), key=lambda item: (item[0] in self._marked, item[1].is_subject))
        width, height = self._onto((self._bounds.east, self._bounds.south))
        spare = (_SIZE - width) / 2 + _MARGIN
        metres = 10 ** math.floor(math.log10(self._bounds.extent / 3))
        x, y, reach = 12 - spare, height + _MARGIN, metres * self._scale
        lines = [line for words in caption for line in svg.wrapped(words, width + 2 * spare - 24)]
        return svg.picture(
            title,
            width + 2 * spare,
            height + 2 * _MARGIN + 12 + (len(lines) + 1) * svg.LINE * bool(lines),
            *(self._object(id, track, time) for id, track in tracks if not track.is_solid),
            *(svg.element("g", svg.line(*map(self._onto, wall)), style="stroke-width:2") for wall in animation.walls),
            *(svg.line(*map(self._onto, way), stroke=svg.FAINT, dashed=True) for way in ways),
            *(self._object(id, track, time) for id, track in tracks if track.is_solid),
            svg.line((x, y - 4), (x, y), (x + reach, y), (x + reach, y - 4), stroke=svg.FAINT),
            svg.text(x + reach + 6, y - 11, f"{metres:g} m", style=f"fill:{svg.DIM}"),
            *(svg.text(x, y + (number + 1) * svg.LINE, line) for number, line in enumerate(lines)),
            left=-spare,
            top=-_MARGIN,
        )

    def _onto(self, point: Point) -> Point:
        east, south = point[0] - self._bounds.west, self._bounds.north - point[1]
        return round(east * self._scale, 1), round(south * self._scale, 1)

    def _object(self, id: str, track: Track, time: float) -> Markup:
        """`data-track` lists [time, x, y, angle] whenever the object moved, and [time] when it went away."""
        is_marked = id in self._marked and track.is_solid
        colour = svg.ACCENT if track.is_subject else svg.ALARM if is_marked else svg.FAINT
        style = f"stroke:{colour};fill:{colour};fill-opacity:{0.35 if track.is_solid else 0.08}"
        style += ";stroke-dasharray:4 3" * (id in self._dashed)
        keys = [[t, *self._onto(pose[:2]), round(-math.degrees(pose[2]))] if pose else [t] for t, pose in track.poses]
        shown = next((key for key in reversed(keys) if key[0] <= time + SAME_TIME), [])
        _, x, y, angle = shown if len(shown) > 1 else next(key for key in keys if len(key) > 1)
        if isinstance(track.footprint, Disc):
            reach = half_width = max(track.footprint.radius * self._scale, 3.0)
            body = svg.element("circle", r=reach, style=style)
        else:
            points = [(px * self._scale, -py * self._scale) for px, py in track.footprint.points]
            reach, half_width = (max(map(abs, values)) for values in zip(*points, strict=True))
            body = svg.element("polygon", points=svg.points(points), style=style)
        nose = svg.line((0, 0), (reach, 0), stroke=colour) if track.is_directed else ""
        ink = colour if track.is_subject or is_marked else svg.DIM
        turn = 0.0 if isinstance(track.footprint, Disc) else math.radians(angle)
        sin, cos = abs(math.sin(turn)), abs(math.cos(turn))
        across, up = reach * cos + half_width * sin, reach * sin + half_width * cos
        # The subject is named from below and the others from above, as the two are often side by side.
        label = svg.text(0, up if track.is_subject else -up - svg.LINE, id, "middle", f"font-size:11px;fill:{ink}")
        if not track.is_solid:
            label = svg.text(-across, -up - svg.LINE - 2, id, style=f"font-size:11px;fill:{ink}")
        return svg.element(
            "g",
            svg.element("g", body, nose, transform=f"rotate({angle})"),
            label,
            transform=f"translate({x} {y})",
            data_track=json.dumps(keys, separators=(",", ":")) if len(keys) > 1 or keys[0][0] > 0 else None,
            style="display:none" * (len(shown) <= 1),
        )
