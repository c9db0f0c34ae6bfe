"""Finds the place to which a walker steps aside, or back, so that another can pass.

It is the nearest on foot that lies clear of the other's way. If none is close by, one that leaves the other a way round
comes first, as by the wall of a corridor that is just wide enough for two. The search looks at `_CELLS` places at most,
and asks the way-finder about a few of them.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise, takewhile
from typing import NamedTuple

from situate.model.shape import Point
from situate.semantics import footprint as plane
from situate.semantics.ways import free_path
from situate.simulate.walking.surroundings import CLEARANCE, PLANNED_GAP, Surroundings, Way, length_of

DETOUR = 4.0
"""Metres of further way that a walker takes on itself to go round another, sooner than have one of them give way."""
_CELL, _CELLS = 0.1, 4000
_MARGIN = 0.1
"""Metres between a walker who has stepped aside and the other's way."""
_CLOSE_BY = 1.0
"""Metres within which it looks for a place by the side."""
_TRIES = 8


class Passage(NamedTuple):
    """The way that another is about to take, from where it is, and its radius."""

    points: Sequence[Point]
    radius: float

    def distance(self, point: Point) -> float:
        legs = pairwise([self.points[0], *self.points])
        return min(plane.line(*leg).distance(*point) for leg in legs)

    def has_passed(self, point: Point, radius: float) -> bool:
        """Whether the other has left that place behind, and will come no nearer to it."""
        apart = math.dist(point, self.points[0])
        return apart > radius + self.radius + 2 * _MARGIN and self.distance(point) >= apart - CLEARANCE


def way_aside(
    around: Surroundings, passages: Sequence[Passage], other: Surroundings, *, can_go_round: bool
) -> Way | None:
    """Out of all the passages, of which the first is the other's. With `can_go_round`, that one may have to bend."""
    # Walkers behind it are no reason to stay: they will have to give way in turn.
    behind = around.to_ignore(is_hopeful=True, but=other.entity).intersection(around.other_walkers())
    places = around.places_nearby(_CELL, _CELLS, behind)
    if can_go_round:
        close_by = list(takewhile(lambda point: math.dist(point, around.place) <= _CLOSE_BY, places))
        # As far to the side as it can, in whole cells, so that of equal places the nearest stays first.
        sideways = sorted(close_by, key=lambda point: -round(passages[0].distance(point) / _CELL))
        by_the_side = (point for point in sideways if _has_room_beside(around, point, passages[0], other))
        passable = (point for point in islice(by_the_side, _TRIES) if _leaves_a_way(around, point, passages[0], other))
        ends = chain(_clear_of(passages, around, close_by), passable, _clear_of(passages, around, places))
    else:
        ends = chain(_clear_of(passages, around, places))
    for end in islice(ends, _TRIES):
        for ignoring in around.to_ignore(is_hopeful=False, but=other.entity), behind:
            if way := around.way_to(end, ignoring, is_careful=False):
                return way
    return None


def _clear_of(passages: Sequence[Passage], around: Surroundings, places: Iterable[Point]) -> Iterator[Point]:
    radius = around.radius
    for point in places:
        if all(one.distance(point) >= radius + one.radius + _MARGIN for one in passages) and around.fits(point):
            yield point


def _has_room_beside(around: Surroundings, point: Point, passage: Passage, other: Surroundings) -> bool:
    """Whether the other would fit beside a walker at that point, on the side towards its way."""
    leg = min((plane.line(*leg) for leg in pairwise(passage.points)), key=lambda leg: leg.distance(*point))
    _, left = leg.local(*point)
    across = math.copysign(around.radius + passage.radius + 2 * PLANNED_GAP, left)
    beside = point[0] + across * leg.sin, point[1] - across * leg.cos
    return other.fits(beside, [around.entity]) and around.fits(point) and not around.is_walled_off(point, beside)


def _leaves_a_way(around: Surroundings, point: Point, passage: Passage, other: Surroundings) -> bool:
    start, *planned = passage.points
    ignoring = other.to_ignore(is_hopeful=True)
    standing = plane.Disc(*point, around.radius)
    radius = other.radius + PLANNED_GAP
    way = free_path(
        other.world, other.entity.id, planned[-1], ignoring=ignoring, extra=[standing], radius=radius, squeezes=True
    )
    return way is not None and length_of(start, way) <= length_of(start, planned) + DETOUR
