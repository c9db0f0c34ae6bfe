"""A robot's way, as poses at even distances along it. Lengths are in metres."""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from situate.model.shape import Point

SPACING = 0.2


class WayPoint(NamedTuple):
    travelled: float
    x: float
    y: float
    heading: float

    @property
    def place(self) -> Point:
        return self.x, self.y


class Section(NamedTuple):
    """Of a way, by how far from its start the two ends are."""

    begin: float
    end: float


class Way:
    def __init__(self, corners: Sequence[Point]) -> None:
        self.destination = corners[-1]
        self.points: list[WayPoint] = []
        self.length = 0.0
        for (x0, y0), (x1, y1) in pairwise(corners):
            leg, heading = math.hypot(x1 - x0, y1 - y0), math.atan2(y1 - y0, x1 - x0)
            while (along := len(self.points) * SPACING - self.length) < leg:
                x, y = x0 + along * math.cos(heading), y0 + along * math.sin(heading)
                self.points.append(WayPoint(round(len(self.points) * SPACING, 6), x, y, heading))
            self.length += leg

    def at(self, travelled: float) -> WayPoint:
        return self.points[min(max(round(travelled / SPACING), 0), len(self.points) - 1)]

    def heading_in(self, section: Section) -> float:
        return self.at((section.begin + section.end) / 2).heading

    def passes(self, place: Point, margin: float) -> bool:
        return any(math.dist(point.place, place) <= margin for point in self.points)

    def sections(self, truths: Iterable[bool]) -> list[Section]:
        """The unbroken sections in which something holds, from its truth at each of the points."""
        sections = []
        for holds, pairs in groupby(zip(truths, self.points, strict=True), key=lambda pair: pair[0]):
            points = [point for _, point in pairs]
            if holds:
                sections.append(Section(points[0].travelled, points[-1].travelled))
        return sections
