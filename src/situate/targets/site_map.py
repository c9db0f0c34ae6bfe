"""The site's map as templates see it, and its occupied cells as a few rectangles.

Each row's runs of occupied cells are found first. Runs that have the same ends in neighbouring rows then become one
rectangle. The rectangles cover the occupied cells exactly and do not overlap. It takes one pass and one sort.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy

from situate.model.occupancy import OCCUPIED, OccupancyMap
from situate.model.shape import Point

SITE_FOLDER = "site-map"
"""Among a scene's files, those in this folder hold the map, and are the same for every scene."""


class Block(NamedTuple):
    """A rectangle of occupied cells. Its centre is in the map's own frame, and its length lies along the map's x."""

    x: float
    y: float
    length: float
    width: float


class SiteMap:
    def __init__(self, source: OccupancyMap) -> None:
        self._source = source
        self.x, self.y, self.heading = source.origin  # of the lower left corner
        self.columns, self.rows, self.resolution = source.columns, source.rows, source.resolution

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        boxes = centred(rectangles(cells_of(self._source) == OCCUPIED)) * self.resolution
        boxes[:, 2:] *= 2
        return tuple(Block(*box) for box in boxes.round(9).tolist())

    @property
    def outline(self) -> tuple[Point, ...]:
        length, width = self.columns * self.resolution, self.rows * self.resolution
        return tuple(self.in_world(*corner) for corner in ((0, 0), (length, 0), (length, width), (0, width)))

    def in_world(self, x: float, y: float) -> Point:
        cos, sin = math.cos(self.heading), math.sin(self.heading)
        return self.x + x * cos - y * sin, self.y + x * sin + y * cos

    def in_map(self, x: float, y: float) -> Point:
        cos, sin = math.cos(self.heading), math.sin(self.heading)
        return (x - self.x) * cos + (y - self.y) * sin, (y - self.y) * cos - (x - self.x) * sin

    @property
    def cells(self) -> numpy.ndarray:
        return cells_of(self._source)


def cells_of(source: OccupancyMap) -> numpy.ndarray:
    """By row and column. It is the map's own memory, and cannot be written to."""
    return numpy.frombuffer(source.cells, numpy.uint8).reshape(source.rows, source.columns)


def rectangles(marked: numpy.ndarray) -> numpy.ndarray:
    """The left, bottom, right and top of each, counted in cells."""
    padded = numpy.zeros((marked.shape[0], marked.shape[1] + 2), bool)
    padded[:, 1:-1] = marked
    rows, edges = numpy.nonzero(padded[:, 1:] != padded[:, :-1])
    rows, lefts, rights = rows[::2], edges[::2], edges[1::2]
    order = numpy.lexsort((rows, rights, lefts))
    rows, lefts, rights = rows[order], lefts[order], rights[order]
    is_first = numpy.ones(len(rows), bool)
    is_first[1:] = (lefts[1:] != lefts[:-1]) | (rights[1:] != rights[:-1]) | (rows[1:] != rows[:-1] + 1)
    is_last = numpy.roll(is_first, -1)
    return numpy.column_stack((lefts[is_first], rows[is_first], rights[is_first], rows[is_last] + 1))


def centred(boxes: numpy.ndarray) -> numpy.ndarray:
    """Rectangles by their centre, and half their sides."""
    return numpy.hstack((boxes[:, 2:] + boxes[:, :2], boxes[:, 2:] - boxes[:, :2])) / 2
