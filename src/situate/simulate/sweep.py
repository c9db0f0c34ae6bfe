"""Finds the first moment at which two moving footprints touch.

The method is conservative advancement. If no point of one footprint moves more than some distance against the other,
then a gap of g cannot close before they have moved by g, so the search may skip that far. It looks at few moments while
the two are far apart, and at one every `STRIDE` while they all but touch. No speed and no thinness escapes it.
"""

import cmath
import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from situate.model.shape import Point
from situate.semantics import footprint as plane
from situate.semantics import geometry
from situate.semantics.footprint import Footprint
from situate.semantics.world import Entity
from situate.simulate.adapter import Values

STRIDE = 1e-4
"""Metres: the least that the search advances, and so the most by which a contact that it finds overlaps."""
_OVERRUN = 1e-3
"""The share of a way by which the search looks past its end, for a simulator that stops an object right at touching."""
_PROBE = 0.01
"""Metres by which objects that touch are moved on, to see whether they press into each other."""


class Pose(NamedTuple):
    t: float
    x: float
    y: float
    heading: float
    speed: float


class Body:
    """An object that passes through poses, on an arc from each to the next. With one pose, it stands still."""

    def __init__(self, id: str, poses: Sequence[Pose], figure: Footprint) -> None:
        """`figure` is the footprint around the origin, at heading 0."""
        self.id, self.poses, self.figure = id, poses, figure
        self.radius = _radius(figure)
        self._times = [pose.t for pose in poses]
        self._lever = 0.0 if isinstance(figure, plane.Disc) else self.radius  # of a turn
        self.length = sum(_arc_length(*piece) for piece in pairwise(poses))
        self.moves = bool(self.length) or any(pose.heading != poses[0].heading for pose in poses)

    def times_within(self, start: float, end: float) -> list[float]:
        return self._times[bisect_right(self._times, start) : bisect_left(self._times, end)]

    def pose_at(self, t: float) -> Pose:
        if len(self.poses) == 1:
            return self.poses[0]
        before, after = self._piece_at(t)
        share = (t - before.t) / (after.t - before.t)
        turn = _turn(before, after)
        # Steady driving and steering is a rotation about one centre, and this is the part of its chord that is done.
        along = (cmath.rect(1, share * turn) - 1) / (cmath.rect(1, turn) - 1) if abs(turn) > 1e-6 else share
        moved = complex(after.x - before.x, after.y - before.y) * along
        heading = math.remainder(before.heading + share * turn, math.tau)
        speed = before.speed + min(share, 1.0) * (after.speed - before.speed)
        return Pose(t, before.x + moved.real, before.y + moved.imag, heading, speed)

    def impact_speed(self, t: float) -> float:
        """The speed before an impact at this time. The next pose may be from after it, so a loss does not count."""
        if len(self.poses) == 1:
            return self.poses[0].speed
        before, after = self._piece_at(t)
        mean = _arc_length(before, after) / (after.t - before.t)
        # A mean between the two speeds says nothing new. One above both is a start and a stop between two poses.
        return max(before.speed, self.pose_at(t).speed, mean if mean > 2 * max(before.speed, after.speed) else 0.0)

    def footprint_at(self, t: float) -> Footprint:
        _, x, y, heading, _ = self.pose_at(t)
        return placed(self.figure, x, y, heading)

    def motion(self, start: float, end: float) -> tuple[complex, float]:
        """Within one piece: how the centre shifts, and how far the turn takes any point off that straight way."""
        before, after = self.pose_at(start), self.pose_at(end)
        turn = abs(_turn(before, after))
        return complex(after.x - before.x, after.y - before.y), turn * (self._lever + _arc_length(before, after))

    def _piece_at(self, t: float) -> tuple[Pose, Pose]:
        index = min(max(bisect_left(self._times, t), 1), len(self.poses) - 1)
        return self.poses[index - 1], self.poses[index]


def first_touch(gap_at: Callable[[float], float], reach: float) -> float | None:
    """The first share of a way, 0 to about 1, with no gap. The whole way changes the gap by `reach` at most."""
    share, last = 0.0, 1 + min(STRIDE / reach, _OVERRUN)
    while (gap := gap_at(share)) > 0:
        if share >= last or gap > reach * (last - share):
            return None
        share = min(share + max(gap, STRIDE) / reach, last)
    return share


def first_contact(one: Body, other: Body, start: float, end: float, *, or_pressing: bool = False) -> float | None:
    """When the two first come to touch. Two that touch already count only `or_pressing`, if they press on."""
    times = sorted({start, end, *one.times_within(start, end), *other.times_within(start, end)})
    for begin, finish in pairwise(times):
        if (time := _contact_in_piece(one, other, begin, finish, or_pressing)) is not None:
            return time
    return None


def _contact_in_piece(one: Body, other: Body, start: float, end: float, or_pressing: bool) -> float | None:
    (shift, swing), (other_shift, other_swing) = one.motion(start, end), other.motion(start, end)
    reach = abs(shift - other_shift) + swing + other_swing
    if reach < 1e-9:
        return None

    def footprints(share: float) -> tuple[Footprint, Footprint]:
        time = start + share * (end - start)
        return one.footprint_at(time), other.footprint_at(time)

    share = first_touch(lambda share: plane.gap(*footprints(share)), reach)
    if share is None:
        return None
    if share > 0:
        return start + share * (end - start)
    if or_pressing and plane.overlap(*footprints(min(_PROBE / reach, 1.0))) > plane.overlap(*footprints(0)) + 1e-7:
        return start
    return None


def footprint_with(entity: Entity, values: Values) -> Footprint | None:
    """The footprint that the object would have with these values."""
    moved = Entity(entity.id)
    moved.shape, moved.values = entity.shape, {**entity.values, **values}
    return geometry.footprint(moved)


def figure_of(entity: Entity) -> Footprint | None:
    return footprint_with(entity, {"x": 0.0, "y": 0.0, "heading": 0.0})


def placed(figure: Footprint, x: float, y: float, heading: float) -> Footprint:
    if isinstance(figure, plane.Disc):
        return plane.Disc(x, y, figure.radius)
    if isinstance(figure, plane.Rectangle):
        return plane.Rectangle(x, y, math.cos(heading), math.sin(heading), figure.half_length, figure.half_width)
    return plane.outline_at(figure.points, x, y, heading)


def radius_of(entity: Entity) -> float:
    """No point of the object's footprint is further than this from its centre."""
    if entity.shape and entity.shape.points:
        return _radius(plane.Outline(entity.shape.points))
    length, width = entity.values.get("length", 0.0), entity.values.get("width", 0.0)
    return float(length / 2 if entity.shape and entity.shape.kind == "disc" else math.hypot(length, width) / 2)


@lru_cache(maxsize=64)
def core_of(figure: Footprint) -> Footprint:
    """The figure less a rim, which reaches half way to the point that lies deepest in it."""
    if isinstance(figure, plane.Disc):
        return figure._replace(radius=figure.radius / 2)
    if isinstance(figure, plane.Rectangle):
        rim = min(figure.half_length, figure.half_width) / 2
        return figure._replace(half_length=figure.half_length - rim, half_width=figure.half_width - rim)
    import shapely

    polygon = plane.figure(figure)
    parts = shapely.get_parts(polygon.buffer(-shapely.maximum_inscribed_circle(polygon).length / 2, join_style="mitre"))
    return plane.Outline(tuple(max(parts, key=shapely.area).exterior.coords[:-1]))


@lru_cache(maxsize=1024)
def wall_body(start: Point, end: Point) -> Body:
    line = plane.line(start, end)
    pose = Pose(0.0, line.x, line.y, math.atan2(line.sin, line.cos), 0.0)
    return Body(f"the wall at ({line.x:.2f} m, {line.y:.2f} m)", [pose], line._replace(x=0.0, y=0.0, cos=1.0, sin=0.0))


def _radius(figure: Footprint) -> float:
    if isinstance(figure, plane.Disc):
        return figure.radius
    if isinstance(figure, plane.Rectangle):
        return math.hypot(figure.half_length, figure.half_width)
    return max(math.hypot(*point) for point in figure.points)


def _turn(before: Pose, after: Pose) -> float:
    return math.remainder(after.heading - before.heading, math.tau)


def _arc_length(before: Pose, after: Pose) -> float:
    chord, half = math.hypot(after.x - before.x, after.y - before.y), _turn(before, after) / 2
    return chord * half / math.sin(half) if abs(half) > 1e-6 else chord
