"""Plane figures, and how they lie to each other. Discs and rectangles are computed here, and outlines by shapely.

Two rectangles are compared by the separating axis theorem: they are apart just if their shadows on one of their four
axes are. These functions are the inner loop of placing and of judging, so they unpack tuples and make few calls.
"""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain, pairwise
from typing import Any, NamedTuple

from situate.model.shape import Point

TOLERANCE = 1e-9
"""Metres. A footprint that is flush with another's edge lies inside it, whatever rounding did."""


class Disc(NamedTuple):
    x: float
    y: float
    radius: float


class Rectangle(NamedTuple):
    x: float
    y: float
    cos: float
    sin: float
    half_length: float
    half_width: float

    def local(self, x: float, y: float) -> Point:
        """How far the point lies ahead of the centre, and to its left."""
        x, y = x - self.x, y - self.y
        return x * self.cos + y * self.sin, y * self.cos - x * self.sin

    def distance(self, x: float, y: float) -> float:
        along, across = self.local(x, y)
        return math.hypot(max(abs(along) - self.half_length, 0.0), max(abs(across) - self.half_width, 0.0))

    @property
    def points(self) -> tuple[Point, ...]:
        x, y, cos, sin, length, width = self
        lx, ly = cos * length, sin * length  # from the centre to the front
        wx, wy = -sin * width, cos * width  # and to the left side
        return (
            (x + lx + wx, y + ly + wy),
            (x - lx + wx, y - ly + wy),
            (x - lx - wx, y - ly - wy),
            (x + lx - wx, y + ly - wy),
        )


class Outline(NamedTuple):
    points: tuple[Point, ...]


Footprint = Disc | Rectangle | Outline


def outline_at(points: Sequence[Point], x: float, y: float, heading: float) -> Outline:
    cos, sin = math.cos(heading), math.sin(heading)
    return Outline(tuple((x + px * cos - py * sin, y + px * sin + py * cos) for px, py in points))


def offset_point(start: Point, heading: float, ahead: float, left: float) -> Point:
    """So far ahead of the start, and to its left, for one who stands there with that heading."""
    cos, sin = math.cos(heading), math.sin(heading)
    return start[0] + ahead * cos - left * sin, start[1] + ahead * sin + left * cos


def way_length(points: Iterable[Point]) -> float:
    return sum(math.dist(*leg) for leg in pairwise(points))


def extent(footprint: Footprint) -> tuple[float, float, float, float]:
    """The least x and y, then the greatest."""
    if isinstance(footprint, Disc):
        x, y, radius = footprint
        return x - radius, y - radius, x + radius, y + radius
    xs, ys = zip(*footprint.points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def radius_around(footprint: Footprint, x: float, y: float) -> float:
    """Of the least disc around the point that holds the footprint."""
    if isinstance(footprint, Disc):
        return math.hypot(footprint.x - x, footprint.y - y) + footprint.radius
    return max(math.hypot(px - x, py - y) for px, py in footprint.points)


def gap(a: Footprint, b: Footprint) -> float:
    """The least distance between two footprints; 0 where they touch or overlap."""
    if isinstance(a, Disc) or isinstance(b, Disc):
        depth = _discs(a, b) if type(a) is Disc and type(b) is Disc else overlap(a, b)
        return -depth if depth < 0 else 0.0
    if isinstance(a, Rectangle) and isinstance(b, Rectangle):
        return _between(a, b)
    return float(figure(a).distance(figure(b)))


@lru_cache(maxsize=256)  # many monitors ask for the same gap in one instant
def _between(a: Rectangle, b: Rectangle) -> float:
    if separation(a, b) <= 0:
        return 0.0
    return min(*(a.distance(*point) for point in b.points), *(b.distance(*point) for point in a.points))


def overlap(a: Footprint, b: Footprint) -> float:
    """About how deep two footprints reach into each other; negative where they are apart, and 0 where they touch."""
    if isinstance(a, Disc):
        return _discs(a, b) if isinstance(b, Disc) else a.radius - _outside(b, a.x, a.y)
    if isinstance(b, Disc):
        return b.radius - _outside(a, b.x, b.y)
    if isinstance(a, Rectangle) and isinstance(b, Rectangle):
        return -separation(a, b)
    one, other = figure(a), figure(b)
    if apart := one.distance(other):
        return -float(apart)
    shared = one.intersection(other)
    return 0.0 if not shared.area and one.touches(other) else _thickness(shared)


def protrusion(outer: Footprint, inner: Footprint) -> float:
    """About how far `inner` sticks out of `outer`; negative where it has room on all sides."""
    if isinstance(inner, Disc):
        return _outside(outer, inner.x, inner.y) + inner.radius
    if isinstance(outer, Rectangle) and isinstance(inner, Rectangle):
        x, y, cos, sin, length, width = outer
        dx, dy = inner.x - x, inner.y - y
        along, across = abs(cos * inner.cos + sin * inner.sin), abs(cos * inner.sin - sin * inner.cos)
        return max(
            abs(dx * cos + dy * sin) + inner.half_length * along + inner.half_width * across - length,
            abs(dy * cos - dx * sin) + inner.half_length * across + inner.half_width * along - width,
        )
    corners = max(_outside(outer, *point) for point in inner.points)
    if not isinstance(outer, Outline) or figure(outer).covers(figure(inner)):
        return corners
    outside = figure(inner).difference(figure(outer).buffer(TOLERANCE, join_style="mitre"))
    return max(corners, TOLERANCE + _thickness(outside)) if outside.length else corners  # a side can cross a notch


def contains(outer: Footprint, inner: Footprint) -> bool:
    return protrusion(outer, inner) <= TOLERANCE


def separation(a: Rectangle, b: Rectangle) -> float:
    """The widest clear strip between two rectangles along one of their axes; negative where they overlap."""
    ax, ay, acos, asin, alength, awidth = a
    bx, by, bcos, bsin, blength, bwidth = b
    cos, sin = abs(acos * bcos + asin * bsin), abs(acos * bsin - asin * bcos)  # of the angle between them
    dx, dy = bx - ax, by - ay
    # On each axis: the distance of the centres, less the half shadows of both.
    return max(
        abs(dx * acos + dy * asin) - alength - blength * cos - bwidth * sin,
        abs(dy * acos - dx * asin) - awidth - blength * sin - bwidth * cos,
        abs(dx * bcos + dy * bsin) - blength - alength * cos - awidth * sin,
        abs(dy * bcos - dx * bsin) - bwidth - alength * sin - awidth * cos,
    )


def line(start: Point, end: Point) -> Rectangle:
    """The line between two points, as a rectangle without width."""
    dx, dy = end[0] - start[0], end[1] - start[1]
    length = math.hypot(dx, dy)
    cos, sin = (dx / length, dy / length) if length else (1.0, 0.0)
    return Rectangle(start[0] + dx / 2, start[1] + dy / 2, cos, sin, length / 2, 0.0)


def crossing(footprint: Footprint, start: Point, end: Point) -> bool:
    """Whether the line from `start` to `end` passes through the footprint's inside."""
    return overlap(line(start, end), footprint) > 0


def _discs(a: Disc, b: Disc) -> float:
    """Their overlap."""
    (ax, ay, aradius), (bx, by, bradius) = a, b
    return aradius + bradius - math.hypot(ax - bx, ay - by)


def _outside(footprint: Footprint, x: float, y: float) -> float:
    """The distance from a point to the footprint's edge; negative inside."""
    if isinstance(footprint, Rectangle):
        cx, cy, cos, sin, length, width = footprint
        x, y = x - cx, y - cy
        along, across = abs(x * cos + y * sin) - length, abs(y * cos - x * sin) - width
        if along > 0 and across > 0:  # a corner is nearest
            return math.hypot(along, across)
        return across if across > along else along
    if isinstance(footprint, Disc):
        return math.hypot(x - footprint.x, y - footprint.y) - footprint.radius
    nearest, inside = math.inf, False
    ax, ay = footprint.points[-1]
    for bx, by in footprint.points:
        # For the edge from a to b: its nearest point, and whether a ray from the point to the right crosses it.
        dx, dy, px, py = bx - ax, by - ay, x - ax, y - ay
        share = min(max((px * dx + py * dy) / (dx * dx + dy * dy or 1.0), 0.0), 1.0)
        nearest = min(nearest, math.hypot(px - share * dx, py - share * dy))
        if (ay > y) != (by > y) and px < py * dx / dy:
            inside = not inside
        ax, ay = bx, by
    return -nearest if inside else nearest


def _thickness(piece: Any) -> float:
    """Of a shapely figure: about its width if it is a strip. A line has none, and gives its length."""
    return float(2 * piece.area / piece.length if piece.area else piece.length)


@lru_cache(maxsize=1024)
def figure(footprint: Footprint) -> Any:
    """The footprint for shapely; of a disc, its centre alone."""
    import shapely

    if isinstance(footprint, Disc):
        return shapely.Point(footprint[:2])
    if isinstance(footprint, Rectangle) and min(footprint.half_length, footprint.half_width) < TOLERANCE:
        return shapely.MultiPoint(footprint.points).convex_hull
    return shapely.Polygon(footprint.points)


@lru_cache(maxsize=1024)
def walls(area: Rectangle | Outline, openings: tuple[Footprint, ...]) -> tuple[tuple[Point, Point], ...]:
    """The stretches of an area's outline that no opening covers."""
    corners = area.points
    rows: list[Sequence[Point]] = [(*corners, corners[0])]
    if near := [opening for opening in openings if overlap(area, opening) >= -TOLERANCE]:
        import shapely

        # Widened, so that an opening that lies flush against a wall opens it whatever rounding did.
        holes = shapely.union_all([figure(opening).buffer(2 * TOLERANCE, join_style="mitre") for opening in near])
        rows = [list(part.coords) for part in shapely.get_parts(shapely.LineString(rows[0]).difference(holes))]
    stretches = chain.from_iterable(map(pairwise, rows))
    return tuple(ends for ends in stretches if math.dist(*ends) > TOLERANCE)
