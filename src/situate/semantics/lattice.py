"""Where on a map a disc can stand, which of those places hang together, and a way from one to another.

The places are the corners of the map's cells, which are first split if they are coarse. A distance field gives each
its exact distance from all that is not free, so the places for any radius are one comparison away. Between two
neighbouring places a disc comes no nearer to a cell than at one of them: so a way that is found is truly free, and
one is missed only where it has less than one spacing to spare.

Which places hang together is found by joining the runs of neighbouring rows, at about the cost of reading the grid. A
way is found by a wave that spreads from its start, at a cost that grows with the square of its length at most.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any

import numpy
import shapely

from situate.model.shape import Point
from situate.semantics import footprint as plane
from situate.semantics.cells import Frame, runs_of, spread
from situate.semantics.footprint import Disc, Footprint, Rectangle

SPACING = 0.025
"""Metres between two places, to which cells are split as long as that gives no more than `_MOST_SPLIT` places."""
_MOST_SPLIT = 1_000_000
_NEAR = 30  # spacings
_USUAL_REACH = 64
"""Spacings up to which the distance field is computed, until a wider disc asks for more."""


class Lattice:
    """A place goes by its index in the flattened grid. No place on the grid's rim is ever open."""

    def __init__(self, free: Any, frame: Frame) -> None:
        """`free` says by row and column which cells are."""
        rows, columns = numpy.flatnonzero(free.any(axis=1)), numpy.flatnonzero(free.any(axis=0))
        bottom, left = (int(rows[0]), int(columns[0])) if len(rows) else (0, 0)
        if len(rows):
            free = free[bottom : rows[-1] + 1, left : columns[-1] + 1]
        split = max(1, min(math.ceil(frame.spacing / SPACING - 1e-6), math.isqrt(_MOST_SPLIT // free.size)))
        padded = numpy.pad(free.repeat(split, axis=0).repeat(split, axis=1), 1)
        self._inner = padded[:-1, :-1] & padded[:-1, 1:] & padded[1:, :-1] & padded[1:, 1:]
        self.frame = Frame(*frame.to_world(left, bottom), frame.cos, frame.sin, frame.spacing / split)
        self.rows, self.columns = self._inner.shape
        self._reach = _USUAL_REACH
        self._squares = _squared_distances(self._inner, self._reach)
        self.open = lru_cache(maxsize=8)(self._open)
        self.regions = lru_cache(maxsize=32)(self._regions)
        self.around = lru_cache(maxsize=512)(self._around)

    def room_at(self, x: float, y: float) -> float:
        """A lower bound of the distance from the point to all that is not free."""
        column, row = self.frame.to_grid(x, y)
        if 0 <= column < self.columns - 1 and 0 <= row < self.rows - 1:
            return (math.sqrt(self._squares.item(round(row), round(column))) - 0.71) * self.frame.spacing
        return -math.inf

    def point(self, place: int) -> Point:
        row, column = divmod(int(place), self.columns)
        return self.frame.to_world(column, row)

    def open_among(self, radius: float, obstacles: Iterable[Footprint]) -> Any:
        """The places, as a new grid, at which the disc also keeps off these obstacles, and between which it does."""
        grid = self.open(radius).copy()
        reach = math.hypot(radius, self.frame.spacing / 2) + 1e-9
        for obstacle in obstacles:
            grid.ravel()[self.around(obstacle, reach)] = False
        return grid

    def way(self, grid: Any, start: int, goal: int, regions: Callable[[], "Regions"]) -> list[int] | None:
        """The places of a short way through those that are open in the grid, with both ends. `regions` gives its."""
        waves = _Waves(grid, start)
        (start_row, goal_row), (start_column, goal_column) = numpy.divmod([start, goal], self.columns)
        is_near = math.hypot(start_row - goal_row, start_column - goal_column) < _NEAR
        # A near goal is found sooner than the regions are. A far one might cost a wave through the whole map in vain.
        if not (is_near and waves.spread_to(goal, most=2 * _NEAR)):
            first, last = regions().of(numpy.array([start, goal]))
            if first != last:
                return None
            waves.spread_to(goal, most=grid.size)
        return waves.back_from(goal)[::-1]

    def _open(self, radius: float) -> Any:
        """By row and column, whether a disc can stand there."""
        steps = radius / self.frame.spacing
        if steps > min(self.rows, self.columns):
            return numpy.zeros_like(self._inner)
        if steps > self._reach:
            self._reach = math.ceil(1.5 * steps)
            self._squares = _squared_distances(self._inner, self._reach)
        return self._squares >= max(math.ceil(steps**2 - 1e-9), 1)

    def _regions(self, radius: float, obstacles: tuple[Footprint, ...] = ()) -> "Regions":
        return Regions(self.open_among(radius, obstacles))

    def _around(self, footprint: Footprint, reach: float) -> Any:
        """The places whose gap to the footprint is at most that."""
        left, bottom, right, top = plane.extent(footprint)
        corners = self.frame.to_grid(numpy.array([left, left, right, right]), numpy.array([bottom, top, bottom, top]))
        margin = reach / self.frame.spacing
        columns, rows = (
            numpy.arange(max(math.ceil(ends.min() - margin), 0), min(math.floor(ends.max() + margin) + 1, size))
            for ends, size in zip(corners, (self.columns, self.rows), strict=True)
        )
        x, y = self.frame.to_world(columns[None, :], rows[:, None])
        if isinstance(footprint, Disc):
            is_near = numpy.hypot(x - footprint.x, y - footprint.y) <= footprint.radius + reach
        elif isinstance(footprint, Rectangle):
            along, across = footprint.local(x, y)
            beyond = numpy.maximum(abs(along) - footprint.half_length, 0)
            is_near = numpy.hypot(beyond, numpy.maximum(abs(across) - footprint.half_width, 0)) <= reach
        else:
            is_near = shapely.intersects_xy(plane.figure(footprint).buffer(reach, quad_segs=32), x, y)
        return (rows[:, None] * self.columns + columns[None, :])[is_near]


class Regions:
    """The parts into which a grid's open places fall. Each has a number; a place that is not open has -1."""

    def __init__(self, grid: Any) -> None:
        columns = grid.shape[1]
        row, start, end = runs_of(grid)
        self.starts, self.ends = row * columns + start, row * columns + end  # of the runs, as places
        # Each run with those of the next row that share a column with it.
        lower, upper = spread(
            numpy.searchsorted(self.ends, self.starts + columns, "right"),
            numpy.searchsorted(self.starts, self.ends + columns),
        )
        self.numbers = _joined(len(row), lower, upper)  # of each run's region
        self.sizes = numpy.bincount(self.numbers, end - start)  # in places, by a region's number

    def of(self, places: Any) -> Any:
        if not len(self.starts):
            return numpy.full(len(places), -1)
        run = numpy.searchsorted(self.starts, places, "right") - 1
        return numpy.where((run >= 0) & (places < self.ends[run]), self.numbers[run], -1)


class _Waves:
    """Spreads by turns to four and to eight neighbours, so that a wave is an octagon, which is nearly round."""

    _OPEN = 255
    _PERIOD = 250  # a place that a wave has reached holds the wave's number, modulo this, plus 1

    def __init__(self, grid: Any, start: int) -> None:
        self._columns = grid.shape[1]
        self._open = grid.ravel()
        self._marks = self._open.view(numpy.uint8) * numpy.uint8(self._OPEN)
        self._marks[start] = 1
        self._front = numpy.array([start])
        self._count = 0

    def spread_to(self, goal: int, most: int) -> bool:
        marks = self._marks
        while marks[goal] == self._OPEN and len(self._front) and self._count < most:
            self._count += 1
            mark = self._count % self._PERIOD + 1
            if self._count % 2:
                self._front = self._step(self._front, (1, -1, self._columns, -self._columns), mark)
            else:  # to a corner only by way of a side, so that it slips through no diagonal wall
                sideways = self._step(self._front, (1, -1), mark)
                onward = self._step(numpy.concatenate([self._front, sideways]), (self._columns, -self._columns), mark)
                self._front = numpy.concatenate([sideways, onward])
        return bool(0 < marks[goal] < self._OPEN)

    def back_from(self, goal: int) -> list[int]:
        """The goal has to be in the latest wave."""
        marks, places = self._marks.data, [goal]
        for count in range(self._count - 1, -1, -1):
            mark = count % self._PERIOD + 1
            places += next(steps for steps in self._steps_from(places[-1]) if marks[steps[-1]] == mark)
        return places

    def _step(self, places: Any, offsets: tuple[int, ...], mark: int) -> Any:
        """One offset at a time, so that no place is reached twice."""
        reached = []
        for offset in offsets:
            beside = places + offset
            beside = beside[self._marks[beside] == self._OPEN]
            self._marks[beside] = mark
            reached.append(beside)
        return numpy.concatenate(reached)

    def _steps_from(self, place: int) -> Iterator[tuple[int, ...]]:
        for offset in 1, -1, self._columns, -self._columns:
            yield (place + offset,)
        for side in place + self._columns, place - self._columns:
            if self._open[side]:
                yield side, side + 1
                yield side, side - 1


def _squared_distances(inner: Any, reach: int) -> Any:
    """From each place to the nearest that is not `inner`, in spacings, and no more than `reach`."""
    kind = numpy.min_scalar_type(2 * reach * reach)
    upright = numpy.where(inner, kind.type(reach), kind.type(0))  # the distance within its own column
    for row in range(1, len(upright)):
        numpy.minimum(upright[row], upright[row - 1] + 1, out=upright[row])
    for row in range(len(upright) - 2, -1, -1):
        numpy.minimum(upright[row], upright[row + 1] + 1, out=upright[row])
    upright *= upright
    squares = upright.copy()
    for offset in range(1, min(reach, inner.shape[1])):
        shifted = upright + offset * offset
        numpy.minimum(squares[:, offset:], shifted[:, :-offset], out=squares[:, offset:])
        numpy.minimum(squares[:, :-offset], shifted[:, offset:], out=squares[:, :-offset])
    return squares


def _joined(count: int, one: Any, other: Any) -> Any:
    """For each of so many nodes, the least that the edges join it to. Each round hangs trees under lesser roots."""
    roots = numpy.arange(count)
    while len(one):
        numpy.minimum.at(roots, numpy.maximum(one, other), numpy.minimum(one, other))
        while not numpy.array_equal(higher := roots[roots], roots):
            roots = higher
        one, other = roots[one], roots[other]
        apart = one != other
        one, other = one[apart], other[apart]
    return roots
