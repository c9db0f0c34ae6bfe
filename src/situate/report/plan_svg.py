"""Draws objects from above: a scene as it was placed, or an excerpt of a trace that a page can replay."""

import json
import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass
from itertools import chain

from markupsafe import Markup

from situate.model.event import Move, late_objects
from situate.model.occupancy import OccupancyMap
from situate.model.scene import Scene
from situate.model.shape import Point
from situate.model.specification import Specification
from situate.model.verdict import Failure
from situate.report import svg
from situate.report.excerpt import SAME_TIME, Animation, Look, ObjectTrack
from situate.report.map_svg import known_corners, map_drawing
from situate.report.roads_svg import roads_drawing
from situate.semantics.footprint import Disc, outline_at
from situate.semantics.world import world_of

_SIZE = 400
_SIZE_OF_SITE = 560
_MARGIN = 28
_LEAST_METRES = 2.0
_HIDDEN = "display:none"
_CLOSE_UP = 3
"""A replay shows only the objects of the failure when all the rest is so many times as wide."""
_CLOSE_UP_OF_SITE = 1.5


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


def map_of(specification: Specification) -> OccupancyMap | None:
    return specification.site.map if specification.site else None


def scene_svg(
    specification: Specification,
    scene: Scene,
    caption: Sequence[str],
    shown: Sequence[Point] = (),
    ways: Sequence[Sequence[Point]] = (),
) -> Markup:
    """Objects that appear later are dashed, and so are the planned walks. It also takes in the points `shown`.

    `ways` are those that were driven, which are solid lines.
    """
    still, map = Animation(driven=scene.subjects), map_of(specification)
    starts = {item.id: (item.x, item.y) for item in scene.objects}  # of each object's next walk
    still.add_frame(world_of(specification, scene), 0.0, starts)
    walks = []
    walkers = {number: event.object for number, event in enumerate(scene.events) if isinstance(event, Move)}
    for walk in scene.walks:
        if walker := walkers.get(walk.event):
            walks.append([starts[walker], *walk.waypoints])
            starts[walker] = walks[-1][-1]
    on_paths = chain.from_iterable((*walks, *ways))
    bounds = _Bounds.around([*_corners(still.tracks.values()), *on_paths, *shown, *(known_corners(map) if map else ())])
    plan = _Plan(
        bounds, specification, size=_SIZE_OF_SITE if map or shown else _SIZE, dashed=late_objects(scene.events)
    )
    return plan.picture(scene.test, still, 0.0, walks, caption, ways)


def replay_svg(animation: Animation, failure: Failure, specification: Specification) -> Markup | None:
    """Shows the instant of the trigger, with the failure's objects standing out. None where no object has a place.

    The page has to define the map.
    """
    if not animation.tracks:
        return None
    marked, map = set(failure.binding.values()), map_of(specification)
    bounds = _Bounds.around([*_corners(animation.tracks.values()), *(known_corners(map) if map else ())])
    # In a building, a robot that has no part in the failure may be far away.
    robots = {id for id, one in animation.tracks.items() if one.is_driven}
    involved = marked if map and marked & robots else marked | robots
    actors = [one for id, one in animation.tracks.items() if id in involved and (one.is_solid or map)]
    if actors:
        near = _Bounds.around(_corners(actors))
        near = near.grown(max(near.extent / 10, _LEAST_METRES))
        bounds = near if bounds.extent > (_CLOSE_UP_OF_SITE if map else _CLOSE_UP) * near.extent else bounds
    paths = [track.path() for track in animation.tracks.values()]
    moving = [path for path in paths if len(path) > 1]
    plan = _Plan(bounds, specification, marked=marked, is_in_page=True)
    return plan.picture("The run from above", animation, failure.triggered, moving)


def _corners(tracks: Iterable[ObjectTrack]) -> Iterator[Point]:
    for track in tracks:
        for x, y, heading, look in track.placed():
            shape = track.looks[look].footprint
            if isinstance(shape, Disc):
                yield from ((x - shape.radius, y - shape.radius), (x + shape.radius, y + shape.radius))
            else:
                yield from outline_at(shape.points, x, y, heading).points


class _Plan:
    """The picture's origin is the north-west corner of the bounds, so that map coordinates lose no precision."""

    def __init__(
        self,
        bounds: _Bounds,
        specification: Specification,
        *,
        size: float = _SIZE,
        marked: Collection[str] = (),
        dashed: Collection[str] = (),
        is_in_page: bool = False,
    ) -> None:
        self._specification = specification
        self._map, self._size, self._is_in_page = map_of(specification), size, is_in_page
        self._bounds = bounds
        self._marked = marked
        self._dashed = dashed
        self._scale = size / bounds.extent

    def picture(
        self,
        title: str,
        animation: Animation,
        time: float,
        paths: Sequence[Sequence[Point]],
        caption: Sequence[str] = (),
        ways: Sequence[Sequence[Point]] = (),
    ) -> Markup:
        # What matters most is drawn last, and so lies on top.
        tracks = sorted(animation.tracks.items(), key=lambda item: (item[0] in self._marked, item[1].is_driven))
        further = animation.driven[1:]
        parts = [self._object(id, track, time, further) for id, track in tracks if not track.is_solid]
        parts += [
            svg.element("g", svg.line(*map(self._onto, wall)), style="stroke-width:2") for wall in animation.walls
        ]
        parts += [svg.line(*map(self._onto, path), stroke=svg.FAINT, dashed=True) for path in paths]
        parts += [svg.line(*map(self._onto, way), stroke=svg.ACCENT) for way in ways]
        parts += [self._object(id, track, time, further) for id, track in tracks if track.is_solid]

        width, height = self._onto((self._bounds.east, self._bounds.south))
        spare = (self._size - width) / 2 + _MARGIN  # on each side, so that all plans are equally wide
        if ground := self._ground(spare):
            # An inner picture cuts off what lies outside a close-up.
            frame = {"x": -spare, "y": -_MARGIN, "width": width + 2 * spare, "height": height + _MARGIN + 12}
            view = " ".join(f"{number:.3f}" for number in frame.values())
            parts = [svg.element("svg", ground, *parts, style="", viewBox=view, **frame)]
        x, y = 12 - spare, height + _MARGIN
        parts += self._scale_bar(x, y)
        lines = svg.wrapped_lines(caption, width + 2 * spare - 24)
        parts += [svg.text(x, y + number * svg.LINE, line) for number, line in enumerate(lines, 1)]
        caption_height = (len(lines) + 1) * svg.LINE if lines else 0
        return svg.picture(
            title, width + 2 * spare, height + 2 * _MARGIN + 12 + caption_height, *parts, left=-spare, top=-_MARGIN
        )

    def _ground(self, spare: float) -> Markup | None:
        """The site's map or lanes. The picture reaches `spare` pixels beyond the bounds."""
        site = self._specification.site
        if self._map:
            return map_drawing(self._map, self._onto(self._map.origin[:2]), self._scale, is_defined=self._is_in_page)
        if site and site.roads:
            window = astuple(self._bounds.grown(spare / self._scale))
            return roads_drawing(self._specification, window, self._onto, self._scale)
        return None

    def _scale_bar(self, x: float, y: float) -> list[Markup]:
        metres = 10 ** math.floor(math.log10(self._bounds.extent / 3))
        right = x + metres * self._scale
        return [
            svg.line((x, y - 4), (x, y), (right, y), (right, y - 4), stroke=svg.FAINT),
            svg.text(right + 6, y - 11, f"{metres:g} m", style=f"fill:{svg.DIM}"),
        ]

    def _onto(self, point: Point) -> Point:
        """From the world's metres to the picture's pixels, where y points down."""
        east, south = point[0] - self._bounds.west, self._bounds.north - point[1]
        return round(east * self._scale, 1), round(south * self._scale, 1)

    def _object(self, id: str, track: ObjectTrack, time: float, further: Collection[str]) -> Markup:
        """`data-track` lists [time, x, y, angle, look] whenever the object changed, and [time] when it went away.

        The first look is left out. `further` are the robots that are driven besides the subject.
        """
        colour = svg.SECOND if id in further else self._colour(id, track)
        keys: list[list[float]] = []
        for t, pose in track.poses:
            keys.append([t, *self._onto(pose[:2]), round(-math.degrees(pose[2]))] if pose else [t])
            if pose and pose[3]:
                keys[-1].append(pose[3])
        present_key = next((key for key in reversed(keys) if key[0] <= time + SAME_TIME), [])
        is_present = len(present_key) > 1
        # An absent object is drawn too, but hidden, since the replay may come to show it. So are its other looks.
        _, x, y, angle, *rest = present_key if is_present else next(key for key in keys if len(key) > 1)
        shown = rest[0] if rest else 0
        looks = []
        for index, look in enumerate(track.looks):
            is_dashed = id in self._dashed or (track.is_solid and not look.is_solid)
            looks.append(
                svg.element("g", *self._body(look, colour, is_dashed), style="" if index == shown else _HIDDEN)
            )
        changes = len(keys) > 1 or keys[0][0] > 0
        return svg.element(
            "g",
            svg.element("g", *looks, transform=f"rotate({angle})"),
            _label(id, track, *self._half_sides(track.looks[0]), angle, svg.DIM if colour == svg.FAINT else colour),
            transform=f"translate({x} {y})",
            data_track=json.dumps(keys, separators=(",", ":")) if changes else None,
            style="" if is_present else _HIDDEN,
        )

    def _body(self, look: Look, colour: str, is_dashed: bool) -> Iterator[Markup]:
        style = f"stroke:{colour};fill:{colour};fill-opacity:{0.35 if look.is_solid else 0.08}"
        if is_dashed:
            style += ";stroke-dasharray:4 3"
        reach, _ = self._half_sides(look)
        if isinstance(look.footprint, Disc):
            yield svg.element("circle", r=reach, style=style)
        else:
            points = [(px * self._scale, -py * self._scale) for px, py in look.footprint.points]
            yield svg.element("polygon", points=svg.points(points), style=style)
        if look.is_directed:
            yield svg.line((0, 0), (reach, 0), stroke=colour)

    def _half_sides(self, look: Look) -> tuple[float, float]:
        """In pixels, along its heading and across it."""
        if isinstance(look.footprint, Disc):
            radius = max(look.footprint.radius * self._scale, 3.0)
            return radius, radius
        corners = look.footprint.points
        return self._scale * max(abs(x) for x, _ in corners), self._scale * max(abs(y) for _, y in corners)

    def _colour(self, id: str, track: ObjectTrack) -> str:
        if track.is_driven:
            return svg.ACCENT
        return svg.ALARM if id in self._marked and track.is_solid else svg.FAINT


def _label(id: str, track: ObjectTrack, reach: float, half_width: float, angle: float, ink: str) -> Markup:
    """The object's name, just outside the upright box around its turned body."""
    turn = 0.0 if isinstance(track.looks[0].footprint, Disc) else math.radians(angle)
    sin, cos = abs(math.sin(turn)), abs(math.cos(turn))
    across = reach * cos + half_width * sin
    up = reach * sin + half_width * cos
    style = f"font-size:11px;fill:{ink};{svg.HALO};stroke-width:2"
    if not track.is_solid:
        return svg.text(-across, -up - svg.LINE - 2, id, style=style)
    # The subject is named from below and the others from above, as the two are often side by side.
    return svg.text(0, up if track.is_driven else -up - svg.LINE, id, "middle", style)
