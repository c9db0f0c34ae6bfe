"""Finds two causes that five broad sets miss: a narrow band of one column, and two columns that matter only together.

Each is scored as a set is, by its correlation with the outcome, and also against the outcome's shuffles. There are
thousands of bands and pairs, so their best score by chance is higher than a set's, and is kept apart.

Bands are all runs of neighbours among 100 slices of a column, summed by prefixes, so the cost is one sort and one pass.
Pairs cost a matrix product for each shuffle, which the limits on rows and splits bound.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]
"""A column. A missing value is NaN."""
Outcomes = NDArray[np.float32]
"""By row, view and shuffle, with a mean of 0 and a variance of 1. Shuffle 0 is the true outcome."""

MOST_SPLITS = 100
_MOST_PAIR_ROWS = 2000
_SLICES = 100
_WIDEST = 0.2
"""The share of the rows that a band may hold. The broad sets show what is wider."""
_LEAST_ROWS = 3


class Band(NamedTuple):
    low: float
    high: float
    score: float
    view: int
    chance: float


class Pair(NamedTuple):
    first: int  # the indices of two splits
    second: int
    are_alike: bool  # the outcome is bad where both hold or neither does; else where just one does
    score: float
    view: int


def best_band(values: Numbers, outcomes: Outcomes) -> Band | None:
    """None where the column has too few rows or values for a band."""
    rows = np.flatnonzero(np.isfinite(values))
    rows = rows[np.argsort(values[rows], kind="stable")]
    ordered, count = values[rows], len(rows)
    # A slice starts where its value first occurs, so that equal values stay together.
    starts = np.unique(np.searchsorted(ordered, ordered[:: max(1, count // _SLICES)]))
    edges = np.append(starts, count)
    firsts, lasts = np.triu_indices(len(edges), 1)
    sizes = edges[lasts] - edges[firsts]
    narrow = (sizes >= _LEAST_ROWS) & (sizes <= _WIDEST * count)
    if not narrow.any():
        return None
    firsts, lasts, sizes = firsts[narrow], lasts[narrow], sizes[narrow]
    centred = outcomes[rows]
    centred -= centred.mean(axis=0)
    totals = np.add.reduceat(centred, starts).cumsum(axis=0)
    totals = np.concatenate([np.zeros_like(totals[:1]), totals])
    norms = np.sqrt(sizes * (1 - sizes / count) * len(values))
    scores = (totals[lasts] - totals[firsts]) / norms[:, None, None]
    best, view = np.unravel_index(scores[:, :, 0].argmax(), scores.shape[:2])
    low, high = ordered[edges[firsts[best]]], ordered[edges[lasts[best]] - 1]
    return Band(float(low), float(high), float(scores[best, view, 0]), int(view), float(scores[:, :, 1:].max()))


def pairs_above_chance(splits: Sequence[Numbers], outcomes: Outcomes, margin: float) -> list[Pair]:
    """The best first. A split is 1 or 0 in each row, or NaN; two of them divide the rows into four parts.

    A pair's score is the contrast of the two diagonals' means, which is 0 if the splits' effects merely add up.
    """
    rows = np.sort(np.random.default_rng(0).permutation(len(outcomes))[:_MOST_PAIR_ROWS])
    table = np.stack([split[rows] for split in splits], axis=1)
    sides = np.concatenate([table == 1, table == 0], axis=1).astype(np.float32)
    parts = (2, len(splits), 2, len(splits))  # the side and index of one split, and those of the other
    sizes = (sides.T @ sides).reshape(parts)
    is_filled = (sizes >= _LEAST_ROWS).all(axis=(0, 2))
    sizes = np.maximum(sizes, 1)
    norms = np.sqrt((1 / sizes).sum(axis=(0, 2)) * len(rows))

    def contrasts(outcome: NDArray[np.float32]) -> NDArray[np.float32]:
        means = ((sides.T * outcome) @ sides).reshape(parts) / sizes
        contrast = means[0, :, 0] + means[1, :, 1] - means[0, :, 1] - means[1, :, 0]
        return np.asarray(np.triu(contrast / norms * is_filled, 1))

    views = outcomes[rows].transpose(1, 2, 0)
    chance = max(float(np.abs(contrasts(shuffle)).max()) for view in views for shuffle in view[1:])
    pairs = []
    for view, outcome in enumerate(views[:, 0]):
        scores = contrasts(outcome)
        for first, second in np.argwhere(np.abs(scores) > margin * chance):
            score = float(scores[first, second])
            pairs.append(Pair(int(first), int(second), score > 0, min(1.0, abs(score)), view))
    return sorted(pairs, key=lambda pair: -pair.score)
