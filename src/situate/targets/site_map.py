"""Walls and the site's map, as templates see it."""

import math
from functools import cached_property
from typing import NamedTuple

from situate.model.occupancy import OccupancyMap
from situate.model.shape import Point

SITE_FOLDER = "site-map"
"""Among a scene's files, those in this folder hold the map, and are the same for every scene."""


class Wall(NamedTuple):
    x: float
    y: float
    heading: float
    length: float
    start: Point
    end: Point


def wall_between(start: Point, end: Point) -> Wall:
    (x0, y0), (x1, y1) = start, end
    return Wall((x0 + x1) / 2, (y0 + y1) / 2, math.atan2(y1 - y0, x1 - x0), math.dist(start, end), start, end)


class Block(NamedTuple):
    """A rectangle of occupied cells, by its centre in the world. Its length lies along the map's heading."""

    x: float
    y: float
    heading: float
    length: float
    width: float


class SiteMap:
    def __init__(self, source: OccupancyMap) -> None:
        from situate.semantics.floor import floor_of

        self.source = source
        self.walls = floor_of(source).walls
        self.x, self.y, self.heading = source.origin  # of the lower left corner
        self.columns, self.rows, self.resolution = source.columns, source.rows, source.resolution

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        """They cover just the occupied cells, and do not overlap."""
        blocks = []
        for box in self.walls.boxes:
            length, width = round(2 * box.half_length, 6), round(2 * box.half_width, 6)
            blocks.append(Block(round(box.x, 6), round(box.y, 6), self.heading, length, width))
        return tuple(blocks)

    @cached_property
    def edges(self) -> tuple[Wall, ...]:
        return tuple(wall_between(*ends) for ends in self.walls.edges)

    @property
    def outline(self) -> tuple[Point, ...]:
        corners = (0, 0), (self.columns, 0), (self.columns, self.rows), (0, self.rows)
        return tuple(self.walls.frame.to_world(*corner) for corner in corners)
