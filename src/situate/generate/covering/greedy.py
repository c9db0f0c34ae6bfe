"""Adds rows one at a time, each level chosen for the most boxes that it can be expected to tick.

A row starts from a missing box of the crossing that misses most, so each row ticks at least one. Its other factors are
then fixed one by one, by the expected number of missing boxes if the rest were random: the density method. The row is
valid after each choice. A row costs about one look at each missing box for each of its factors.
"""

from collections.abc import Sequence
from random import Random

import numpy as np

from situate.coverage.grid import Grid, Indices, Mask
from situate.generate.covering.forbidden import Forbidden


def extend(
    grid: Grid, wanted: Mask, forbidden: Forbidden, start: Sequence[list[int]], random: Random
) -> list[list[int]]:
    """Valid rows, from `start` on, for every wanted box for which a row is found."""
    rows, missing = [], wanted.copy()
    for row in filter(None, map(forbidden.mend, start)):
        ticked = grid.ticked(row)
        if missing[ticked].any():
            missing[ticked] = False
            rows.append(row)
    valid = rows[0] if rows else forbidden.mend([0] * len(grid.sizes))
    if valid is None:
        return []
    involved = _by_factor(grid, np.flatnonzero(missing))
    crossing = grid.crossing_of(np.arange(len(grid)))
    chance = 1 / np.diff(grid.starts)[crossing]  # that a random row ticks each box
    while missing.any():
        fullest = np.bincount(crossing[missing]).argmax()
        for box in grid.starts[fullest] + np.flatnonzero(missing[grid.starts[fullest] : grid.starts[fullest + 1]]):
            fixed = dict(grid.cells(int(box)))
            first = forbidden.impose(valid, fixed)
            if first is not None:
                valid = _fill(grid, first, fixed, involved, chance * missing, forbidden, random)
                rows.append(valid)
                missing[grid.ticked(valid)] = False
                involved = [(own[missing[own]], level[missing[own]]) for own, level in involved]
                break
            missing[box] = False  # no valid row was found for it
    return rows


def _by_factor(grid: Grid, boxes: Indices) -> list[tuple[Indices, Indices]]:
    """For each factor: those of the boxes that it is part of, and its level in each."""
    factors, levels = grid.unpack(boxes)
    order = np.argsort(factors, axis=None, kind="stable")
    cuts = np.searchsorted(factors.ravel()[order], np.arange(1, len(grid.sizes) + 1))
    own_boxes = np.split(boxes[order // factors.shape[1]], cuts)
    own_levels = np.split(levels.ravel()[order], cuts)
    return list(zip(own_boxes, own_levels, strict=True))


def _fill(
    grid: Grid,
    row: list[int],
    fixed: dict[int, int],
    involved: list[tuple[Indices, Indices]],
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
                changed = forbidden.impose(row, fixed)  # the factors that are still loose may make way
                if changed is not None:
                    row = changed
                    break
        # A box with this level has become `size` times as likely, and one with another impossible.
        chance[boxes] *= (levels == row[factor]) * size
    return row
