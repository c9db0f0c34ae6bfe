"""Finds the moments between two steps at which an object comes closest to a subject without touching it.

Without an instant there, `always gap(robot, person) >= 0.1 m` would hold for a robot that brushes past between two
steps. The invariant: the least `gap` and the least `distance` that a step's instants show for a subject and another
object are at most `TOLERANCE` above the least on their trajectories. So is the least gap to the walls, if it is
below `WALLS_REACH`.

The search is branch and bound over time. Two points that each go straight, and by L against each other, are at the
share s of their way at a squared distance of (1 - s) a² + s b² - s (1 - s) L², where a and b are their distances at the
ends. That holds for every pair of points of two footprints, whatever their shapes, so with the gaps at the ends as a
and b it bounds the gap from below. Curves and changes of pace are allowed for by how far they stray from straight.
The bound's error shrinks with the square of L, so most pairs are dismissed without measuring a gap.
"""

import math
from collections.abc import Callable, Collection, Mapping
from functools import partial

from situate.model.metamodel import ROOT
from situate.semantics import footprint as plane
from situate.semantics.walls import gap_to_walls
from situate.semantics.world import Entity, World
from situate.simulate.contact.sweep import STILL, STRIDE, Drift, Trajectory, placed, radius_of, standing
from situate.simulate.contact.wall_distances import WallDistances
from situate.simulate.recorder import DIGITS

TOLERANCE = 0.001
"""Metres by which an object must come closer than the other instants show, to be worth an instant of its own."""
WALLS_REACH = 1.0
"""Metres beyond which a subject's closest approach to a wall gets no instant."""

_CENTRE = plane.Disc(0.0, 0.0, 0.0)


def near_misses(
    world: World,
    subjects: Collection[str],
    moving: Mapping[str, Trajectory | None],
    instants: list[int],
    walls: WallDistances,
) -> list[int]:
    """The further times that a step needs an instant at. All times are in microseconds.

    `instants` are those that it has, with its start and its end. `moving` has the trajectories over the whole step,
    and None for an object whose way is not known. All other objects stand still.
    """
    start, end = min(instants), max(instants)
    drifts = {id: way.drift(start / 1e6, end / 1e6) for id, way in moving.items() if way}
    if all(_is_slight(drift) for drift in drifts.values()):
        return []
    found: list[int] = []
    for subject in subjects:
        own = moving.get(subject)
        if own is None:
            continue
        for entity in world.instances(ROOT):
            # A walled area counts by its walls, below.
            if entity.id == subject or entity in world.walled or "x" not in entity.values or "y" not in entity.values:
                continue
            other = moving.get(entity.id)
            if not _may_dip(own, drifts[subject], entity, other, drifts.get(entity.id, STILL)):
                continue
            if entity.id not in moving:
                other = standing(entity)
            if other is not None and not world.are_joined(entity, world.entity(subject)):
                are_solid = entity in world.solids and world.entity(subject) in world.solids
                found += _closest_moments(own, other, [*instants, *found], are_solid)
        if own.moves and (world.floor or world.walled) and _may_dip_to_walls(own, drifts[subject], start, walls):
            found += _closest_to_walls(world, own, drifts[subject], [*instants, *found])
    return found


def _is_slight(drift: Drift) -> bool:
    """Whether the gap between two objects that each move so little cannot dip by more than the tolerance."""
    travel, stray = _relative(drift, STILL)
    return travel / 2 + stray <= TOLERANCE / 2


def _may_dip_to_walls(own: Trajectory, drift: Drift, start: int, walls: WallDistances) -> bool:
    """A quick test, by the distance of its centre from the walls as the step begins."""
    travel, stray = _relative(drift, STILL)
    if travel / 2 + stray <= TOLERANCE:
        return False
    rounding = 10**-DIGITS * (1 + own.radius)  # of a pose, changes a gap by less than this
    far_enough = own.radius + WALLS_REACH + rounding
    dip = TOLERANCE - stray - 2 * rounding
    if dip > 0:
        # By the module's bound, a gap that is this wide at both ends dips by no more. A disc's dips as its centre's.
        wide = travel**2 / (8 * dip) + dip / 2
        far_enough = min(far_enough, wide if isinstance(own.figure, plane.Disc) else own.radius + wide)
    first = own.pose_at(start / 1e6)
    return not walls.is_beyond(own.id, first.x, first.y, far_enough + travel + stray)


def _closest_to_walls(world: World, own: Trajectory, drift: Drift, instants: list[int]) -> list[int]:
    travel, stray = _relative(drift, STILL)

    def gap_at(time: int) -> float:
        # Rounded as the trace is, a step's end is the next one's start, and the map remembers the answer.
        _, x, y, heading, *_ = own.pose_at(time / 1e6)
        return gap_to_walls(world, placed(own.figure, round(x, DIGITS), round(y, DIGITS), round(heading, DIGITS)))

    gaps = {min(instants): gap_at(min(instants))}
    if gaps[min(instants)] > WALLS_REACH + travel + stray:
        return []
    gaps |= {time: gap_at(time) for time in instants if time not in gaps}
    if min(gaps.values()) <= TOLERANCE:
        return []  # it has met one
    if _least_gap(gaps[min(gaps)], gaps[max(gaps)], travel, stray) >= min(gaps.values()) - TOLERANCE:
        return []
    time = _least(gap_at, lambda start, end: _relative(own.drift(start / 1e6, end / 1e6), STILL), gaps)
    return [] if time is None else [time]


def _may_dip(own: Trajectory, own_drift: Drift, entity: Entity, other: Trajectory | None, other_drift: Drift) -> bool:
    """A quick test, by the bounding discs, of whether the two can come closer within the step than at its ends."""
    travel, stray = _relative(own_drift, other_drift)
    if travel / 2 + stray <= TOLERANCE:
        return False
    x, y = (other.poses[0].x, other.poses[0].y) if other else (entity.values["x"], entity.values["y"])
    offset = complex(own.poses[0].x - x, own.poses[0].y - y)
    # All through the step, the line between any two of their points differs from that offset by this much at most.
    spread = own.radius + radius_of(entity) + travel + stray
    shift, wobble = own_drift.shift - other_drift.shift, own_drift.wobble + other_drift.wobble
    along = offset.real * shift.real + offset.imag * shift.imag
    if abs(along) > spread * abs(shift) + wobble * (abs(offset) + spread):
        return False  # all those lines only shrink, or only grow
    # The further apart they are, the less the gap can dip.
    apart = abs(offset) - spread
    return apart <= travel or apart - _least_gap(apart, apart, travel, stray) > TOLERANCE


def _closest_moments(own: Trajectory, other: Trajectory, instants: list[int], are_solid: bool) -> list[int]:
    """When the footprints come closest, and when the centres do, as far as the instants do not show that."""
    if are_solid and min(_gap(own, other, time) for time in instants) <= TOLERANCE:
        return []  # they have met, and how deep the simulator lets them sink in says nothing
    pairs = [(Trajectory(own.id, own.poses, _CENTRE), Trajectory(other.id, other.poses, _CENTRE))]
    if not (isinstance(own.figure, plane.Disc) and isinstance(other.figure, plane.Disc)):
        pairs.insert(0, (own, other))
    found: list[int] = []
    for pair in pairs:
        time = closest_approach(*pair, [*instants, *found])
        if time is not None:
            found.append(time)
    return found


def closest_approach(one: Trajectory, other: Trajectory, instants: list[int]) -> int | None:
    """The time of the least gap between the first and the last instant, unless the instants show it well enough."""

    def motion(start: int, end: int) -> tuple[float, float]:
        return _relative(one.drift(start / 1e6, end / 1e6), other.drift(start / 1e6, end / 1e6))

    return _least(partial(_gap, one, other), motion, {time: _gap(one, other, time) for time in instants})


def _least(
    gap_at: Callable[[int], float], motion: Callable[[int, int], tuple[float, float]], gaps: dict[int, float]
) -> int | None:
    """The search itself. `gaps` has those at the instants, and `motion` the travel and the stray between two times."""
    closest = None
    to_beat = min(gaps.values()) - TOLERANCE
    intervals = [(min(gaps), max(gaps))]
    while intervals:
        start, end = intervals.pop()
        if end - start < 2:
            continue
        travel, stray = motion(start, end)
        if _least_gap(gaps[start], gaps[end], travel, stray) >= to_beat:
            continue
        middle = (start + end) // 2
        gaps[middle] = gap_at(middle)
        if gaps[middle] < to_beat:
            closest, to_beat = middle, gaps[middle] - STRIDE
        intervals += [(middle, end), (start, middle)]
    return closest


def _relative(one: Drift, other: Drift) -> tuple[float, float]:
    """How far any two points of the footprints travel against each other, and how far they stray from straight."""
    return abs(one.shift - other.shift) + one.swing + other.swing, one.stray + other.stray


def _least_gap(first: float, last: float, travel: float, stray: float) -> float:
    """The bound of the module's comment, from the gaps at the two ends."""
    if abs(first**2 - last**2) >= travel**2:  # the parabola is lowest at an end
        least = min(first, last)
    else:
        share = (first**2 - last**2 + travel**2) / (2 * travel**2)
        least = math.sqrt(max(first**2 - (share * travel) ** 2, 0.0))
    return max(least - stray, 0.0)


def _gap(one: Trajectory, other: Trajectory, time: int) -> float:
    return plane.gap(one.footprint_at(time / 1e6), other.footprint_at(time / 1e6))
