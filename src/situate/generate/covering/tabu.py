"""Makes an array smaller: drops a row, then changes cells until the boxes that it alone ticked are ticked again.

A box weighs more each time that the search is stuck without it, and a cell that has just changed is taboo.
"""

from random import Random

import numpy as np

from situate.coverage.grid import Grid, Mask
from situate.generate.covering.forbidden import Forbidden

TABOO_STEPS = 3
TABLE_LIMIT = 30_000_000  # rows times crossings; a larger array is left as it is
STEP_COST = 2_500  # the fixed cost of a step, in boxes looked at


def shrink(
    grid: Grid, wanted: Mask, forbidden: Forbidden, rows: list[list[int]], random: Random, effort: int
) -> list[list[int]]:
    """Valid rows that tick the same wanted boxes. It stops when `effort` is spent without a smaller array."""
    if len(rows) < 2 or len(rows) * len(grid.crossings) > TABLE_LIMIT:
        return rows
    search = _Search(grid, wanted, forbidden, rows, random)
    fewest, limit = np.bincount(grid.crossing_of(np.flatnonzero(search.weights))).max(), 0
    while True:
        if not search.missing:
            rows = [list(row) for row in search.rows]
            if len(rows) <= fewest:
                return rows
            search.drop_row()
            limit = min(search.work + effort, 3 * effort)
        elif search.work > limit:
            return rows
        else:
            search.step()


class _Search:
    def __init__(self, grid: Grid, wanted: Mask, forbidden: Forbidden, rows: list[list[int]], random: Random) -> None:
        self._grid, self._forbidden, self._random = grid, forbidden, random
        self.rows = [list(row) for row in rows]
        self._columns = np.array(rows).T.copy()
        # A last crossing with one box that nobody wants fills up the tables of each factor's crossings.
        self._boxes = np.array([np.append(grid.ticked(row), len(grid)) for row in rows])
        self._counts = np.bincount(self._boxes.ravel())
        self.weights = (np.append(wanted, False) & (self._counts > 0)).astype(np.intp)
        places = [np.nonzero(grid.members == factor) for factor in range(len(grid.sizes))]
        shape = len(places), max(len(at) for at, _ in places)
        self._crossings, self._strides = np.full(shape, len(grid.crossings)), np.zeros(shape, np.intp)
        for factor, (at, position) in enumerate(places):
            self._crossings[factor, : len(at)], self._strides[factor, : len(at)] = at, grid.strides[at, position]
        self._changed: dict[tuple[int, int], int] = {}
        self._steps = self.work = 0
        self.missing: list[int] = []

    def drop_row(self) -> None:
        alone = (self._counts[self._boxes] == 1) & (self.weights[self._boxes] > 0)
        at = int(alone.sum(axis=1).argmin())
        self.missing = self._boxes[at][alone[at]].tolist()
        self._counts[self._boxes[at]] -= 1
        self._boxes, self._columns = np.delete(self._boxes, at, 0), np.delete(self._columns, at, 1)
        del self.rows[at]
        self.work += alone.size
        np.minimum(self.weights, 1, out=self.weights)

    def step(self) -> None:
        """Ticks one missing box, by the cheapest change of one cell where there is any."""
        self._steps += 1
        self.work += STEP_COST
        cells = self._grid.cells(self._random.choice(self.missing))
        factors, levels = np.array(cells).T
        differs = self._columns[factors] != levels[:, None]
        which, near = (differs & (differs.sum(axis=0) == 1)).nonzero()
        factors, levels = factors[which], levels[which]
        old = self._boxes[near[:, None], self._crossings[factors]]
        new = old + (levels - self._columns[factors, near])[:, None] * self._strides[factors]
        costs = (self.weights[old] * (self._counts[old] == 1) - self.weights[new] * (self._counts[new] == 0)).sum(
            axis=1
        )
        self.work += old.size
        moves = sorted(
            (cost, self._changed.get((at, factor), -TABOO_STEPS), at, factor, level)
            for cost, at, factor, level in zip(
                costs.tolist(), near.tolist(), factors.tolist(), levels.tolist(), strict=True
            )
        )
        for cost, changed, at, factor, level in moves:
            if self._steps - changed > TABOO_STEPS and self._forbidden.allows(self.rows[at], factor, level):
                self._set(at, factor, level)
                if cost >= 0:
                    self.weights[self.missing] += 1
                return
        at = self._random.randrange(len(self.rows))
        for factor, level in enumerate(self._forbidden.impose(self.rows[at], dict(cells)) or ()):
            if level != self.rows[at][factor]:
                self._set(at, factor, level)

    def _set(self, at: int, factor: int, level: int) -> None:
        boxes, crossings = self._boxes[at], self._crossings[factor]
        old = boxes[crossings]
        boxes[crossings] = new = old + (level - self.rows[at][factor]) * self._strides[factor]
        self._counts[old] -= 1
        self._counts[new] += 1
        self.rows[at][factor] = self._columns[factor, at] = level
        self._changed[at, factor] = self._steps
        doubtful = np.concatenate((np.array(self.missing, np.intp), old[self.weights[old] > 0]))
        self.missing = doubtful[self._counts[doubtful] == 0].tolist()
