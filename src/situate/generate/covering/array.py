"""A small set of valid rows that tick the wanted boxes: the best of several starts, then shrunk by search."""

from collections.abc import Iterable, Iterator
from random import Random

import numpy as np

from situate.coverage.grid import Cells, Grid, Mask
from situate.generate.covering.algebra import constructions
from situate.generate.covering.forbidden import Forbidden
from situate.generate.covering.greedy import extend
from situate.generate.covering.tabu import shrink

EFFORT = 30_000_000  # boxes that the search may look at for one row less: about a second
EFFORT_PER_BOX = 100_000


def covering_array(grid: Grid, wanted: Mask, forbidden: Iterable[Cells] = (), seed: int = 0) -> list[list[int]]:
    """No row holds a forbidden combination. A box for which no such row is found is left unticked."""
    if not wanted.any():
        return []
    random, rules = Random(seed), Forbidden(grid.sizes, forbidden)
    rows = extend(grid, wanted, rules, [], random)
    if rows and len(grid.crossings) > 1:
        for start in _starts(grid, len(rows), random):
            if len(start) < len(rows):  # a construction knows no constraints, so it is mended and extended
                rows = min(rows, extend(grid, wanted, rules, start, random), key=len)
    return shrink(grid, wanted, rules, rows, random, min(EFFORT, EFFORT_PER_BOX * int(np.sum(wanted))))


def _starts(grid: Grid, below: int, random: Random) -> Iterator[list[list[int]]]:
    """Constructions for all factors, and for the largest alone, beside which the others start at random."""
    strength, most = grid.members.shape[1], max(grid.sizes)
    largest = [factor for factor, size in enumerate(grid.sizes) if size == most]
    choices = [list(range(len(grid.sizes)))]
    if strength < len(largest) < len(grid.sizes):
        choices.append(largest)
    for factors in choices:
        for array in constructions(strength, len(factors), most, below, random):
            yield [_fitted(dict(zip(factors, row, strict=True)), grid.sizes, random) for row in array]


def _fitted(levels: dict[int, int], sizes: tuple[int, ...], random: Random) -> list[int]:
    """A full row. A factor that has no level, or one that is too high for it, gets a random one."""
    row = []
    for factor, size in enumerate(sizes):
        level = levels.get(factor, size)
        row.append(level if level < size else random.randrange(size))
    return row
