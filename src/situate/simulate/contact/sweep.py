"""The trajectories of footprints within a step, and the first moment at which two of them touch.

The method is conservative advancement. If no point of one footprint moves more than some distance against the other,
then a gap of g cannot close before they have moved by g, so the search may skip that far. It looks at few moments while
the two are far apart, and at one every `STRIDE` while they all but touch. No speed and no thinness escapes it.
"""

import cmath
import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from situate.model.expression import MOTION_ANGLE
from situate.model.shape import Point
from situate.semantics import footprint as plane
from situate.semantics import geometry
from situate.semantics.footprint import Footprint
from situate.semantics.world import Entity
from situate.simulate.adapter import Values

STRIDE = 1e-4
"""Metres: the least that the search advances, and so the most by which a contact that it finds overlaps."""
AT_ONCE = 1e-8
"""Seconds between the two poses of a sudden turn or stop: so few that no instant of a trace falls between them."""
_OVERRUN = 1e-3
"""The share of a way by which the search looks past its end, for a simulator that stops an object right at touching."""
_PROBE = 0.01
"""Metres by which objects that touch are moved on, to see whether they press into each other."""
_ORIGIN = {"x": 0.0, "y": 0.0, "heading": 0.0}


class TimedPose(NamedTuple):
    t: float
    x: float
    y: float
    heading: float
    speed: float
    motion_angle: float = 0.0  # from the heading to the direction of the speed


class Drift(NamedTuple):
    """How a footprint moves over some time, compared with a steady, straight motion between its two ends."""

    shift: complex  # of its centre
    swing: float  # metres by which its turn moves any point of it beyond that
    stray: float  # metres by which any point is off its straight line, or ahead or behind on it, at most
    wobble: float  # by how much the velocity of any point differs from the shift, in metres over the whole time


STILL = Drift(0j, 0.0, 0.0, 0.0)


class Trajectory:
    """An object that passes through poses, on an arc from each to the next. With one pose, it stands still."""

    def __init__(self, id: str, poses: Sequence[TimedPose], figure: Footprint) -> None:
        """`figure` is the footprint around the origin, at heading 0."""
        self.id, self.poses, self.figure = id, poses, figure
        self.radius = _radius(figure)
        self._times = [pose.t for pose in poses]
        # Metres that a turn of one radian moves the outline by. A disc that turns covers the same ground.
        self._lever = 0.0 if isinstance(figure, plane.Disc) else self.radius
        self.length = sum(map(_arc_length, poses, poses[1:]), 0.0)
        self.moves = bool(self.length) or any(pose.heading != poses[0].heading for pose in poses)

    def times_within(self, start: float, end: float) -> list[float]:
        return self._times[bisect_right(self._times, start) : bisect_left(self._times, end)]

    def pose_at(self, t: float) -> TimedPose:
        if len(self.poses) == 1:
            return self.poses[0]
        before, after = self._piece_at(t)
        if t == before.t or t == after.t:
            return before if t == before.t else after
        share = (t - before.t) / (after.t - before.t)
        turn = _turn(before, after)
        # Steady driving and steering is a rotation about one centre, and this is the part of its chord that is done.
        along = (cmath.rect(1, share * turn) - 1) / (cmath.rect(1, turn) - 1) if abs(turn) > 1e-6 else share
        moved = complex(after.x - before.x, after.y - before.y) * along
        heading = math.remainder(before.heading + share * turn, math.tau) if turn else before.heading
        speed = before.speed + min(share, 1.0) * (after.speed - before.speed)
        angle = _motion_angle(before, after, min(share, 1.0))
        return TimedPose(t, before.x + moved.real, before.y + moved.imag, heading, speed, angle)

    def impact(self, t: float) -> TimedPose:
        """The pose at this time, with the motion before an impact there."""
        pose = self.pose_at(t)
        if len(self.poses) == 1:
            return pose
        before, after = self._piece_at(t)
        speed = self.impact_speed(t)
        if speed > max(before.speed, after.speed):  # it started and stopped between the two, so only its way tells
            direction = math.atan2(after.y - before.y, after.x - before.x)
            angle = math.remainder(direction - before.heading - _turn(before, after) / 2, math.tau)
        else:
            angle = pose.motion_angle if pose.speed > before.speed else before.motion_angle
        return pose._replace(speed=speed, motion_angle=angle)

    def impact_speed(self, t: float) -> float:
        """The speed before an impact at this time. The next pose may be from after it, so a loss does not count."""
        if len(self.poses) == 1:
            return self.poses[0].speed
        before, after = self._piece_at(t)
        mean = _arc_length(before, after) / (after.t - before.t)
        # A mean between the two speeds says nothing new. One above both is a start and a stop between two poses.
        if mean > 2 * max(before.speed, after.speed):
            return mean
        return max(before.speed, self.pose_at(t).speed)

    def footprint_at(self, t: float) -> Footprint:
        pose = self.pose_at(t)
        return placed(self.figure, pose.x, pose.y, pose.heading)

    @cached_property
    def _moved(self) -> list[float]:
        """For each pose: how far any point of the footprint has moved by then, at most."""
        pieces = (_arc_length(*piece) + self._lever * abs(_turn(*piece)) for piece in pairwise(self.poses))
        return list(accumulate(pieces, initial=0.0))

    @property
    def span(self) -> float:
        """No point of the footprint gets further than this from where it is at any other time."""
        return self._moved[-1] + 2 * STRIDE

    def time_to_move(self, start: float, metres: float) -> float:
        """The time of the last pose up to which no point of the footprint has moved so far since `start`."""
        first = max(bisect_right(self._times, start) - 1, 0)
        last = bisect_left(self._moved, self._moved[first] + metres) - 1
        return math.inf if last == len(self._times) - 1 else self._times[max(last, 0)]

    def motion(self, start: float, end: float) -> tuple[complex, float]:
        """Within one piece: how the centre shifts, and how far the turn takes any point off that straight way."""
        before, after = self.pose_at(start), self.pose_at(end)
        turn = abs(_turn(before, after))
        return complex(after.x - before.x, after.y - before.y), turn * (self._lever + _arc_length(before, after))

    def drift(self, start: float, end: float) -> Drift:
        """Over any number of pieces."""
        if not self.moves:
            return STILL
        inner = self.poses[bisect_right(self._times, start) : bisect_left(self._times, end)]
        if not inner:
            return self._drift_of_arc(self.pose_at(start), self.pose_at(end))
        poses = [self.pose_at(start), *inner, self.pose_at(end)]
        origin = complex(poses[0].x, poses[0].y)
        shift = complex(poses[-1].x, poses[-1].y) - origin
        turns = [_turn(*piece) for piece in pairwise(poses)]
        whole_turn = sum(turns)
        turned = at_poses = within_pieces = wobble = 0.0
        for (before, pose), turn in zip(pairwise(poses), turns, strict=True):
            turned += turn
            share = (pose.t - start) / (end - start)
            off_line = abs(complex(pose.x, pose.y) - origin - share * shift)
            at_poses = max(at_poses, off_line + self._lever * abs(turned - share * whole_turn))
            length = _arc_length(before, pose)
            within_pieces = max(within_pieces, length * abs(turn) / 8)
            rate = (end - start) / (pose.t - before.t)
            chord = complex(pose.x - before.x, pose.y - before.y)
            wobble = max(wobble, abs(chord * rate - shift) + (length / 2 + self._lever) * abs(turn) * rate)
        # An arc of the length l and the angle a strays from its chord by l * a / 8 at most. So does a corner's.
        stray = at_poses + within_pieces + self._lever * whole_turn**2 / 8
        return Drift(shift, self._lever * abs(whole_turn), stray, wobble)

    def _drift_of_arc(self, before: TimedPose, after: TimedPose) -> Drift:
        """What `drift` comes to within one piece, which is nearly always what is asked for."""
        turn, length, lever = abs(_turn(before, after)), _arc_length(before, after), self._lever
        shift = complex(after.x - before.x, after.y - before.y)
        return Drift(shift, lever * turn, length * turn / 8 + lever * turn**2 / 8, (length / 2 + lever) * turn)

    def _piece_at(self, t: float) -> tuple[TimedPose, TimedPose]:
        index = bisect_left(self._times, t, 1, len(self._times) - 1)
        return self.poses[index - 1], self.poses[index]


class Paths:
    """Collects, slice by slice, the poses through which objects pass within one step."""

    def __init__(self) -> None:
        self._parts: dict[str, list[Trajectory]] = {}

    @property
    def ids(self) -> Collection[str]:
        return self._parts.keys()

    def clear(self) -> None:
        self._parts.clear()

    def add(self, part: Trajectory) -> None:
        """From its first pose on, the part takes the place of what was known of the object."""
        self._parts.setdefault(part.id, []).append(part)

    def trajectories(self, end: float) -> dict[str, Trajectory]:
        """An object whose poses end early stands from then on."""
        return {id: _joined(parts, end) for id, parts in self._parts.items()}


def _joined(parts: list[Trajectory], end: float) -> Trajectory:
    if len(parts) == 1 and parts[0].poses[-1].t >= end:
        return parts[0]
    poses: list[TimedPose] = []
    for part in parts:
        while poses and poses[-1].t >= part.poses[0].t:
            poses.pop()
        poses += part.poses
    if poses[-1].t < end:
        poses.append(poses[-1]._replace(t=end))
    return Trajectory(parts[-1].id, poses, parts[-1].figure)


def first_touch(gap_at: Callable[[float], float], reach: float) -> float | None:
    """The first share of a way, 0 to about 1, with no gap. The whole way changes the gap by `reach` at most."""
    share, last = 0.0, 1 + min(STRIDE / reach, _OVERRUN)
    while True:
        gap = gap_at(share)
        if not gap > 0:
            return share
        if share >= last or gap > reach * (last - share):
            return None
        share = min(share + max(gap, STRIDE) / reach, last)


def first_contact(
    one: Trajectory, other: Trajectory, start: float, end: float, *, or_pressing: bool = False
) -> float | None:
    """When the two first come to touch. Two that touch already count only `or_pressing`, if they press on."""
    times = sorted({start, end, *one.times_within(start, end), *other.times_within(start, end)})
    clear_until = start
    for begin, finish in pairwise(times):
        if finish > clear_until and len(times) > 2:
            # A simulator gives many poses near a solid, and those that cannot close the gap are skipped.
            gap = plane.gap(one.footprint_at(begin), other.footprint_at(begin))
            if gap <= 0 and not or_pressing:  # to go on touching is no new contact
                continue
            gap -= 2 * STRIDE
            share = gap / 2 if one.moves and other.moves else gap
            clear_until = min(way.time_to_move(begin, share) for way in (one, other)) if gap > 0 else begin
        if finish <= clear_until:
            continue
        time = _contact_in_piece(one, other, begin, finish, or_pressing)
        if time is not None:
            return time
    return None


def _contact_in_piece(one: Trajectory, other: Trajectory, start: float, end: float, or_pressing: bool) -> float | None:
    shift, swing = one.motion(start, end)
    other_shift, other_swing = other.motion(start, end)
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
    # They touch from the start. To slide along or to part is no new contact.
    if not or_pressing:
        return None
    depth = plane.overlap(*footprints(0))
    later_depth = plane.overlap(*footprints(min(_PROBE / reach, 1.0)))
    return start if later_depth > depth + 1e-7 else None


def footprint_with(entity: Entity, values: Values) -> Footprint | None:
    """The footprint that the object would have with these values."""
    moved = Entity(entity.id)
    moved.shape, moved.values = entity.shape, {**entity.values, **values}
    return geometry.footprint(moved)


def standing(entity: Entity) -> Trajectory | None:
    """The object where it is now, or None if it has no footprint."""
    figure, values = figure_of(entity), entity.values
    if figure is None:
        return None
    heading, speed, angle = values.get("heading", 0.0), values.get("speed", 0.0), values.get(MOTION_ANGLE, 0.0)
    pose = TimedPose(0.0, values["x"], values["y"], heading, speed, angle)
    return Trajectory(entity.id, [pose], figure)


def figure_of(entity: Entity) -> Footprint | None:
    """The object's footprint around the origin, at heading 0."""
    return footprint_with(entity, _ORIGIN)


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
    rim = shapely.maximum_inscribed_circle(polygon).length / 2
    parts = shapely.get_parts(polygon.buffer(-rim, join_style="mitre"))  # a waist may cut it in two
    return plane.Outline(tuple(max(parts, key=shapely.area).exterior.coords[:-1]))


@lru_cache(maxsize=1024)
def wall_trajectory(start: Point, end: Point) -> Trajectory:
    line = plane.line(start, end)
    pose = TimedPose(0.0, line.x, line.y, math.atan2(line.sin, line.cos), 0.0)
    name = f"the wall at ({line.x:.2f} m, {line.y:.2f} m)"  # for messages
    return Trajectory(name, [pose], line._replace(x=0.0, y=0.0, cos=1.0, sin=0.0))


def _radius(figure: Footprint) -> float:
    if isinstance(figure, plane.Disc):
        return figure.radius
    if isinstance(figure, plane.Rectangle):
        return math.hypot(figure.half_length, figure.half_width)
    return max(math.hypot(*point) for point in figure.points)


def _turn(before: TimedPose, after: TimedPose) -> float:
    return math.remainder(after.heading - before.heading, math.tau)


def _motion_angle(before: TimedPose, after: TimedPose, share: float) -> float:
    """That of a velocity which changes evenly in the object's own frame."""
    if before.motion_angle == after.motion_angle:
        return before.motion_angle
    first, last = (cmath.rect(pose.speed, pose.motion_angle) for pose in (before, after))
    return cmath.phase(first + share * (last - first))


def _arc_length(before: TimedPose, after: TimedPose) -> float:
    chord, half = math.hypot(after.x - before.x, after.y - before.y), _turn(before, after) / 2
    return chord * half / math.sin(half) if abs(half) > 1e-6 else chord
