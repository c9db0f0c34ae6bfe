"""Casts rays on a map's grid.

A ray enters a cell across a vertical or a horizontal grid line. So each ray is followed twice, once from column to
column and once from row to row, and the nearer of the two first occupied cells is its hit. That is exact, and no ray
passes between two cells that share a corner. All rays go a stretch at a time, and those that have hit are left out of
the next. The cost grows with the cells that the rays cross, and not with the size of the map.
"""

import numpy

from situate.model.occupancy import OCCUPIED
from situate.targets.site_map import SiteMap

_CROSSINGS_AT_ONCE = 6000
_NUDGE = 1e-7, 2.718e-7
"""Cells by which the rays' start is moved, so that none runs along a grid line or exactly through a corner."""


class GridLidar:
    def __init__(self, site_map: SiteMap, rays: int) -> None:
        self._map = site_map
        self._cells = site_map.cells.reshape(-1)
        # Of each pass, the first half from column to column: `along` is the axis that it steps on.
        self._size_along = numpy.repeat((site_map.columns, site_map.rows), rays)
        self._size_across = self._size_along[::-1]
        self._stride_along = numpy.repeat((1, site_map.columns), rays)
        self._stride_across = self._stride_along[::-1]
        self._angles = numpy.linspace(0, 2 * numpy.pi, rays, endpoint=False) - site_map.heading

    def shorten(self, ranges: numpy.ndarray, x: float, y: float, heading: float) -> None:
        """Shortens each ray's range, in place, where an occupied cell is nearer."""
        rays, cell = len(ranges), self._map.resolution
        start = numpy.array(self._map.in_map(x, y)) / cell + _NUDGE
        along, across = numpy.repeat(start, rays), numpy.repeat(start[::-1], rays)
        angles = self._angles + heading
        forward = numpy.concatenate((numpy.cos(angles), numpy.sin(angles)))
        sideways = numpy.concatenate((forward[rays:], forward[:rays]))
        is_rising = forward > 0
        sign = numpy.where(is_rising, 1, -1)
        spacing = 1 / numpy.maximum(numpy.abs(forward), 1e-12)  # the way from one crossing to the next, in cells

        # The next column or row that the pass enters within the map, and the way to it.
        entered = numpy.floor(along).astype(int) + sign
        entered = numpy.where(is_rising, numpy.maximum(entered, 0), numpy.minimum(entered, self._size_along - 1))
        way = (entered + ~is_rising - along) * sign * spacing
        left = numpy.where(is_rising, self._size_along - entered, entered + 1)  # columns or rows, to the map's edge
        across = across + way * sideways
        slope, first_index, stride = spacing * sideways, entered * self._stride_along, sign * self._stride_along

        nearest = numpy.tile(ranges / cell, (2, 1))
        passes, done = numpy.flatnonzero((way < nearest.reshape(-1)) & (left > 0)), 0
        while len(passes):
            count = min(max(16, _CROSSINGS_AT_ONCE // len(passes)), int(nearest.max()) + 2 - done)
            steps, each = numpy.arange(done, done + count), passes[:, None]
            beside = across[each] + slope[each] * steps
            is_inside = (beside >= 0) & (beside < self._size_across[each]) & (steps < left[each])
            indices = first_index[each] + stride[each] * steps + beside.astype(int) * self._stride_across[each]
            is_hit = (self._cells.take(indices, mode="clip") == OCCUPIED) & is_inside
            has_hit = is_hit.any(axis=1)
            hitting = passes[has_hit]
            ways = way[hitting] + spacing[hitting] * (done + is_hit.argmax(axis=1)[has_hit])
            nearest.flat[hitting] = numpy.minimum(nearest.flat[hitting], ways)
            nearest[:] = nearest.min(axis=0)
            done += count
            passes = passes[~has_hit]
            passes = passes[(way[passes] + spacing[passes] * done < nearest.flat[passes]) & (done < left[passes])]
        numpy.minimum(ranges, nearest[0] * cell, out=ranges)
