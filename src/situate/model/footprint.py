"""Plane figures, and how they lie to each other. Discs and rectangles are computed here, and outlines by shapely."""

import math
from collections.abc import Sequence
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
        x, y = x - self.x, y - self.y
        return x * self.cos + y * self.sin, y * self.cos - x * self.sin

    def distance(self, x: float, y: float) -> float:
        along, across = self.local(x, y)
        return math.hypot(max(abs(along) - self.half_length, 0.0), max(abs(across) - self.half_width, 0.0))

    @property
    def points(self) -> tuple[Point, ...]:
        x, y, cos, sin, length, width = self
        lx, ly, wx, wy = cos * length, sin * length, -sin * width, cos * width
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


def extent(footprint: Footprint) -> tuple[float, float, float, float]:
    """The least x and y, then the greatest."""
    if isinstance(footprint, Disc):
        x, y, radius = footprint
        return x - radius, y - radius, x + radius, y + radius
    xs, ys = zip(*footprint.points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def gap(a: Footprint, b: Footprint) -> float:
    """The least distance between two footprints; 0 where they touch or overlap."""
    if isinstance(b, Disc):
        a, b = b, a
    if isinstance(a, Disc):
        if isinstance(b, Disc):
            return max(math.hypot(a.x - b.x, a.y - b.y) - a.radius - b.radius, 0.0)
        away = b.distance(a.x, a.y) if isinstance(b, Rectangle) else figure(b).distance(figure(a))
        return max(away - a.radius, 0.0)
    if isinstance(a, Rectangle) and isinstance(b, Rectangle):
        if separation(a, b) <= 0:
            return 0.0
        return min(*(a.distance(*point) for point in b.points), *(b.distance(*point) for point in a.points))
    return float(figure(a).distance(figure(b)))


def separation(a: Rectangle, b: Rectangle) -> float:
    """The widest clear strip between two rectangles along one of their axes; negative where they overlap."""
    cos, sin = abs(a.cos * b.cos + a.sin * b.sin), abs(a.cos * b.sin - a.sin * b.cos)
    (bx, by), (ax, ay) = a.local(b.x, b.y), b.local(a.x, a.y)
    return max(
        abs(bx) - a.half_length - b.half_length * cos - b.half_width * sin,
        abs(by) - a.half_width - b.half_length * sin - b.half_width * cos,
        abs(ax) - b.half_length - a.half_length * cos - a.half_width * sin,
        abs(ay) - b.half_width - a.half_length * sin - a.half_width * cos,
    )


def contains(outer: Footprint, inner: Footprint) -> bool:
    if isinstance(outer, Outline):
        room = figure(outer).buffer(TOLERANCE, join_style="mitre")
        if isinstance(inner, Disc):
            return bool(room.covers(figure(inner)) and room.boundary.distance(figure(inner)) >= inner.radius)
        return bool(room.covers(figure(inner)))
    points, radius = ([(inner.x, inner.y)], inner.radius) if isinstance(inner, Disc) else (list(inner.points), 0.0)
    radius -= TOLERANCE
    if isinstance(outer, Disc):
        return all(math.hypot(x - outer.x, y - outer.y) + radius <= outer.radius for x, y in points)
    for point in points:
        along, across = outer.local(*point)
        if abs(along) + radius > outer.half_length or abs(across) + radius > outer.half_width:
            return False
    return True


def crossing(footprint: Footprint, start: Point, end: Point) -> bool:
    """Whether the line from `start` to `end` meets the footprint."""
    (x, y), dx, dy = start, end[0] - start[0], end[1] - start[1]
    length = math.hypot(dx, dy)
    if isinstance(footprint, Outline):
        import shapely

        return bool(figure(footprint).intersects(shapely.LineString([start, end])))
    cos, sin = (dx / length, dy / length) if length else (1.0, 0.0)
    line = Rectangle(x + dx / 2, y + dy / 2, cos, sin, length / 2, 0.0)
    if isinstance(footprint, Disc):
        return line.distance(footprint.x, footprint.y) < footprint.radius
    return separation(line, footprint) < 0


def figure(footprint: Footprint) -> Any:
    """The footprint for shapely; of a disc, its centre alone."""
    import shapely

    return shapely.Point(footprint[:2]) if isinstance(footprint, Disc) else shapely.Polygon(footprint.points)


def walls(area: Rectangle | Outline, openings: Sequence[Footprint]) -> list[tuple[Point, Point]]:
    """The stretches of an area's outline that no opening covers."""
    import shapely

    lines = figure(area).boundary
    for opening in openings:
        lines = lines.difference(figure(opening))
    rows = [list(line.coords) for line in shapely.get_parts(lines)]
    return [(row[index], row[index + 1]) for row in rows for index in range(len(row) - 1)]
