"""Adds rows one at a time, each level chosen for the most boxes that it can be expected to tick."""

from collections.abc import Sequence
from random import Random

import numpy as np

from situate.coverage.grid import Grid, Mask, Numbers
from situate.generate.covering.forbidden import Forbidden


def extend(
    grid: Grid, wanted: Mask, forbidden: Forbidden, start: Sequence[list[int]], random: Random
) -> list[list[int]]:
    """Valid rows, from `start` on, for every wanted box for which a row is found."""
    rows, missing = [], wanted.copy()
    for row in filter(None, map(forbidden.mend, start)):
        if missing[ticked := grid.ticked(row)].any():
            missing[ticked] = False
            rows.append(row)
    valid = rows[0] if rows else forbidden.mend([0] * len(grid.sizes))
    if valid is None:
        return []
    boxes = np.flatnonzero(missing)
    factors, levels = grid.unpack(boxes)
    # For each factor: the boxes that it is part of, and its level in each.
    order = np.argsort(factors, axis=None, kind="stable")
    cuts = np.searchsorted(factors.ravel()[order], np.arange(1, len(grid.sizes) + 1))
    involved = list(
        zip(np.split(boxes[order // factors.shape[1]], cuts), np.split(levels.ravel()[order], cuts), strict=True)
    )
    crossing = grid.crossing_of(np.arange(len(grid)))
    chance = 1 / np.diff(grid.starts)[crossing]
    while missing.any():
        fullest = np.bincount(crossing[missing]).argmax()
        for box in grid.starts[fullest] + np.flatnonzero(missing[grid.starts[fullest] : grid.starts[fullest + 1]]):
            fixed = dict(grid.cells(int(box)))
            if (first := forbidden.impose(valid, fixed)) is not None:
                rows.append(valid := _fill(grid, first, fixed, involved, chance * missing, forbidden, random))
                missing[grid.ticked(valid)] = False
                involved = [(own[missing[own]], level[missing[own]]) for own, level in involved]
                break
            missing[box] = False
    return rows


def _fill(
    grid: Grid,
    row: list[int],
    fixed: dict[int, int],
    involved: list[tuple[Numbers, Numbers]],
    chance: np.typing.NDArray[np.float64],
    forbidden: Forbidden,
    random: Random,
) -> list[int]:
    """`chance` is how likely each missing box is to be ticked if the factors that are left get random levels."""
    loose = [factor for factor in range(len(row)) if factor not in fixed]
    random.shuffle(loose)
    for factor in [*fixed, *sorted(loose, key=lambda factor: -grid.sizes[factor])]:
        (boxes, levels), size = involved[factor], grid.sizes[factor]
        if factor not in fixed:
            expected = np.bincount(levels, chance[boxes], size).tolist()
            for _, _, level in sorted((-worth, random.random(), level) for level, worth in enumerate(expected)):
                fixed[factor] = level
                if forbidden.allows(row, factor, level):
                    row[factor] = level
                    break
                if (changed := forbidden.impose(row, fixed)) is not None:
                    row = changed
                    break
        chance[boxes] *= (levels == row[factor]) * size
    return row
