"""The simple parts of the plane that make a region: their sizes, their points, and the boxes around them."""

import math
from typing import NamedTuple

from situate.model.shape import Point, Span

INF = math.inf
OPEN: Span = (-INF, INF)


class Box(NamedTuple):
    """A rectangle in the frame of an origin and a heading."""

    x: float
    y: float
    heading: float
    along: Span
    across: Span

    def size(self) -> float:
        """Its area, with a little added so that of two lines the shorter is the smaller."""
        return (self.along[1] - self.along[0] + 1e-6) * (self.across[1] - self.across[0] + 1e-6)

    def point(self, u: float, v: float) -> Point:
        x, y, heading, (back, front), (right, left) = self
        along, across = back + u * (front - back), right + v * (left - right)
        cos, sin = math.cos(heading), math.sin(heading)
        return x + along * cos - across * sin, y + along * sin + across * cos


class Sector(NamedTuple):
    """A part of a ring: `along` is the distance from the origin, and `across` the bearing."""

    x: float
    y: float
    heading: float
    along: Span
    across: Span

    def size(self) -> float:
        near, far = self.along
        return (far - near + 1e-6) * (far + near + 1e-6) * (self.across[1] - self.across[0] + 1e-6) / 2

    def point(self, u: float, v: float) -> Point:
        x, y, heading, (near, far), (right, left) = self
        away = math.sqrt(near * near + u * (far * far - near * near))  # even by area, and not by radius
        angle = heading + right + v * (left - right)
        return x + away * math.cos(angle), y + away * math.sin(angle)


def farthest_bound(part: Box | Sector) -> float:
    """The greatest of its finite bounds in metres."""
    ends = part.along if isinstance(part, Sector) else (*part.along, *part.across)
    return max((abs(end) for end in ends if math.isfinite(end)), default=0.0)


def cut_to(part: Box | Sector, reach: float) -> Box | Sector:
    """The part without what is further from its origin than that."""
    x, y, heading, along, across = part
    if isinstance(part, Sector):
        return Sector(x, y, heading, (along[0], min(along[1], reach)), across)
    return Box(x, y, heading, common(along, -reach, reach), common(across, -reach, reach))


def clipped(xs: Span, ys: Span, part: Box | Sector) -> tuple[Span, Span]:
    """Narrows the spans to the part's bounding box."""
    if isinstance(part, Sector):
        far = part.along[1]
        return common(xs, part.x - far, part.x + far), common(ys, part.y - far, part.y + far)
    (back, front), (right, left) = part.along, part.across
    length, width = front - back, left - right
    if not math.isfinite(length) or not math.isfinite(width):
        return xs, ys
    x, y = part.point(0.5, 0.5)
    cos, sin = abs(math.cos(part.heading)), abs(math.sin(part.heading))
    dx, dy = (length * cos + width * sin) / 2 + 1e-12, (length * sin + width * cos) / 2 + 1e-12
    return common(xs, x - dx, x + dx), common(ys, y - dy, y + dy)


def common(span: Span, low: float, high: float) -> Span:
    # This is the placer's innermost loop, which calls of `max` and `min` would slow down.
    return low if low > span[0] else span[0], high if high < span[1] else span[1]


def farthest(xs: Span, ys: Span, x: float, y: float) -> float:
    return math.hypot(max(x - xs[0], xs[1] - x), max(y - ys[0], ys[1] - y))
