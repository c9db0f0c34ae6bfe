"""Makes an array smaller by tabu search: drops a row, then changes cells until its boxes are all ticked again.

A step picks a missing box, and ticks it by changing one cell of a row that differs from it in that cell alone. Of those
changes it takes the one that loses the least weight of other boxes, even if that is more than it wins. Two things lead
out of a dead end: a cell that has just changed is taboo, and a box gains weight while the search is stuck without it.

Every row is valid at all times, and an array is returned only from a state with no box missing. A step looks at the
crossings of one factor in each such row. Work is counted in those looks, so the result is the same on every machine.
"""

from random import Random

import numpy as np

from situate.coverage.grid import Cells, Grid, Mask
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
    search = _TabuSearch(grid, wanted, forbidden, rows, random)
    # A row ticks one box of each crossing, so the crossing with the most wanted boxes is a lower bound.
    fewest = np.bincount(grid.crossing_of(np.flatnonzero(search.weights))).max()
    limit = 0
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


class _TabuSearch:
    def __init__(self, grid: Grid, wanted: Mask, forbidden: Forbidden, rows: list[list[int]], random: Random) -> None:
        self._grid = grid
        self._forbidden = forbidden
        self._random = random
        self.rows = [list(row) for row in rows]
        self._columns = np.array(rows).T.copy()  # the same levels, by factor and row
        # By row and crossing, the box that it ticks. A last crossing with one box that nobody wants is padding.
        self._boxes = np.array([np.append(grid.ticked(row), len(grid)) for row in rows])
        self._counts = np.bincount(self._boxes.ravel())  # of the rows that tick each box
        self.weights = (np.append(wanted, False) & (self._counts > 0)).astype(np.intp)
        # By factor: its crossings, and how far one level of it moves the box in each.
        places = [np.nonzero(grid.members == factor) for factor in range(len(grid.sizes))]
        shape = len(places), max(len(crossings) for crossings, _ in places)
        self._crossings = np.full(shape, len(grid.crossings))
        self._strides = np.zeros(shape, np.intp)
        for factor, (crossings, positions) in enumerate(places):
            self._crossings[factor, : len(crossings)] = crossings
            self._strides[factor, : len(crossings)] = grid.strides[crossings, positions]
        self._last_change: dict[tuple[int, int], int] = {}  # by row and factor, its step
        self._steps = 0
        self.work = 0
        self.missing: list[int] = []

    def drop_row(self) -> None:
        """Drops the row that the fewest boxes depend on."""
        alone = (self._counts[self._boxes] == 1) & (self.weights[self._boxes] > 0)
        row = int(alone.sum(axis=1).argmin())
        self.missing = self._boxes[row][alone[row]].tolist()
        self._counts[self._boxes[row]] -= 1
        self._boxes = np.delete(self._boxes, row, 0)
        self._columns = np.delete(self._columns, row, 1)
        del self.rows[row]
        self.work += alone.size
        np.minimum(self.weights, 1, out=self.weights)  # the weights were learnt for the larger array

    def step(self) -> None:
        """Ticks one missing box, by the cheapest change of one cell where there is any."""
        self._steps += 1
        self.work += STEP_COST
        cells = self._grid.cells(self._random.choice(self.missing))
        for cost, last_change, row, factor, level in self._moves(cells):
            if self._steps - last_change > TABOO_STEPS and self._forbidden.allows(self.rows[row], factor, level):
                self._set(row, factor, level)
                if cost >= 0:
                    self.weights[self.missing] += 1
                return
        # No single change will do, so a random row takes the box, whatever that costs.
        row = self._random.randrange(len(self.rows))
        for factor, level in enumerate(self._forbidden.impose(self.rows[row], dict(cells)) or ()):
            if level != self.rows[row][factor]:
                self._set(row, factor, level)

    def _moves(self, cells: Cells) -> list[tuple[int, int, int, int, int]]:
        """The changes of one cell that tick this box: the cheapest first, and then the longest unchanged."""
        factors, levels = np.array(cells).T
        differs = self._columns[factors] != levels[:, None]
        which, rows = (differs & (differs.sum(axis=0) == 1)).nonzero()
        factors, levels = factors[which], levels[which]
        old = self._boxes[rows[:, None], self._crossings[factors]]
        new = old + (levels - self._columns[factors, rows])[:, None] * self._strides[factors]
        lost = self.weights[old] * (self._counts[old] == 1)
        won = self.weights[new] * (self._counts[new] == 0)
        costs = (lost - won).sum(axis=1)
        self.work += old.size
        moves = zip(costs.tolist(), rows.tolist(), factors.tolist(), levels.tolist(), strict=True)
        return sorted(
            (cost, self._last_change.get((row, factor), -TABOO_STEPS), row, factor, level)
            for cost, row, factor, level in moves
        )

    def _set(self, row: int, factor: int, level: int) -> None:
        boxes, crossings = self._boxes[row], self._crossings[factor]
        old = boxes[crossings]
        new = old + (level - self.rows[row][factor]) * self._strides[factor]
        boxes[crossings] = new
        self._counts[old] -= 1
        self._counts[new] += 1
        self.rows[row][factor] = level
        self._columns[factor, row] = level
        self._last_change[row, factor] = self._steps
        doubtful = np.concatenate((np.array(self.missing, np.intp), old[self.weights[old] > 0]))
        self.missing = doubtful[self._counts[doubtful] == 0].tolist()
