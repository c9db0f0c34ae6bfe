"""The part of a map on which objects are placed unless their conditions demand another: where the robot gets about.

A scanned map has pockets of free cells that nobody can enter, such as the inside of a shelf. The ground leaves them
out. It is made of the regions in which a disc as wide as the robot can move: those that the fixed objects lie at, or
else the largest.
"""

from collections.abc import Iterable
from functools import lru_cache

import numpy

from situate.model.shape import Point, Span
from situate.semantics.floor import Floor
from situate.semantics.footprint import Disc, Footprint


def ground_of(floor: Floor, radius: float, anchors: Iterable[Footprint]) -> "Ground | None":
    """None if a disc of that radius can stand nowhere."""
    regions = floor.lattice.regions(radius)
    if not len(regions.numbers):
        return None
    numbers = {_largest_region_at(floor, radius, anchor) for anchor in anchors} - {-1}
    return _ground(floor, radius, frozenset(numbers or {int(regions.sizes.argmax())}))


@lru_cache(maxsize=1024)
def _largest_region_at(floor: Floor, radius: float, anchor: Footprint) -> int:
    regions = floor.lattice.regions(radius)
    numbers = regions.of(floor.lattice.around(anchor, radius))
    numbers = numbers[numbers >= 0]
    return int(numbers[regions.sizes[numbers].argmax()]) if len(numbers) else -1


class Ground:
    """Like a region's box, it maps two numbers from 0 to 1 to a point, evenly by area."""

    def __init__(self, floor: Floor, radius: float, numbers: frozenset[int]) -> None:
        self.radius = radius
        self._lattice = lattice = floor.lattice
        regions = lattice.regions(radius)
        chosen = numpy.isin(regions.numbers, list(numbers))
        self._starts, self._ends = regions.starts[chosen], regions.ends[chosen]  # of its runs
        self._before = numpy.concatenate([[0], numpy.cumsum(self._ends - self._starts)])  # the places before each run
        rows = self._starts // lattice.columns
        self._row_starts = self._before[numpy.searchsorted(rows, numpy.arange(lattice.rows + 1))]
        x, y = lattice.frame.to_world(numpy.array([[0], [lattice.columns]]), numpy.array([[0, lattice.rows]]))
        self.xs: Span = float(x.min()), float(x.max())  # around all free cells, and not only its own
        self.ys: Span = float(y.min()), float(y.max())

    def size(self) -> float:
        return float(self._before[-1]) * self._lattice.frame.spacing**2

    def point(self, u: float, v: float) -> Point:
        """`v` chooses a row, and `u` a place in it."""
        row = self._row_starts.searchsorted(int(v * (self._before[-1] - 1)), "right") - 1
        first, end = self._row_starts[row : row + 2]
        count = first + int(u * (end - first - 1) + 0.5)
        run = self._before.searchsorted(count, "right") - 1
        return self._lattice.point(self._starts[run] + count - self._before[run])

    def adjoins(self, x: float, y: float, radius: float) -> bool:
        """Whether the robot could come up to a disc that lies there on free cells."""
        column, row = self._lattice.frame.to_grid(x, y)
        if self._has_any(numpy.array([round(row) * self._lattice.columns + round(column)])):
            return True
        return self._has_any(self._lattice.around(Disc(x, y, radius), self.radius))

    def _has_any(self, places: numpy.ndarray) -> bool:
        run = self._starts.searchsorted(places, "right") - 1
        return bool(((run >= 0) & (places < self._ends[run])).any())


_ground = lru_cache(maxsize=32)(Ground)
