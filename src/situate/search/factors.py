"""Ranks a table's columns by how much of an outcome goes with each fuzzy set of their values.

This is spectrum-based fault localisation: a row belongs to a fuzzy set to some degree, as a run covers a line or not.

A column of numbers is put on a scale from 0 to 1 and split into five overlapping sets, whose degrees add up to 1 in
each row. In a column of texts, each text is a set. A column's factor is the set, or the run of neighbouring sets, that
correlates best with the outcome.

Among many columns, one always correlates a little. So each is also scored against 39 shuffles of the outcome. If no
column matters, the true outcome is one of 40 alike, and beats all shuffles once in 40 times. The cost is one matrix
product for each column, linear in the rows.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from situate.search.explanation import LABELS, RankedFactor

Numbers = NDArray[np.float64]
"""A column. A missing value is NaN."""

_PEAKS = (0.1, 0.3, 0.5, 0.7, 0.9)
"""Where on a column's scale each set is wholly true. Evenly spread values fill all five alike."""
_NEIGHBOURS = (range(2), range(1, 3), range(2, 4), range(3, 5), range(3), range(1, 4), range(2, 5))
"""Two or three neighbours are also scored together, as in "large or more": no one set shows all of a broad effect."""
_SHUFFLES = 39
_LEAST_ROWS = 3


class _Scale:
    """Puts a column's values between 0 and 1: by their logarithms if they spread like that, and without stray ends."""

    def __init__(self, values: Numbers) -> None:
        distinct = np.unique(values[np.isfinite(values)])
        strays = min(2, len(distinct) // 50)  # at each end; one wild value would squeeze all others into one set
        self._low = self._high = 0.0
        if len(distinct):
            self._low = float(distinct[strays])
            self._high = float(distinct[-1 - strays])
        self._is_log = False
        if self._low > 0 and self._high >= 100 * self._low:
            # Take the scale that puts the median nearer to the middle.
            median = np.median(distinct)
            linear = self(median)
            self._is_log = True
            logarithmic = self(median)
            self._is_log = bool(abs(logarithmic - 0.5) < abs(linear - 0.5))

    def __call__(self, values: Numbers | np.float64) -> Numbers:
        if self._low == self._high:  # only an infinite value stands out
            return np.sign(np.asarray(values) - self._low) / 2 + 0.5
        ends = np.array([self._low, self._high])
        clipped = np.clip(values, *ends)
        if self._is_log:
            ends, clipped = np.log(ends), np.log(clipped)
        else:
            ends, clipped = ends / 2, clipped / 2  # so that the difference of huge values does not overflow
        low, high = ends
        return np.asarray((clipped - low) / (high - low))

    def value(self, share: float) -> float:
        """The value at this point of the scale."""
        if self._is_log:
            return float(self._low ** (1 - share) * self._high**share)
        return self._low * (1 - share) + self._high * share


class Spectrum:
    """The outcome of each row, as a degree from 0 to 1.

    A set's score is the correlation of its degrees with those of the outcome: Ochiai's formula, less what chance would
    give. Without that, a set would score for merely holding most rows. Gaps in a column lower it by the root of
    the share of rows that are left.
    """

    def __init__(self, outcome: Numbers, is_lowest: bool) -> None:
        self._outcome = outcome
        degrees = _Scale(outcome)(outcome)
        if is_lowest:
            degrees = 1 - degrees
        degrees = degrees.astype(np.float32)
        random = np.random.default_rng(0)
        # Column 0 is the true outcome, and the others are its shuffles.
        self._degrees = np.stack([degrees, *(random.permutation(degrees) for _ in range(_SHUFFLES))], axis=1)
        self.chance = 0.0  # the best score of any column so far, on outcomes that were shuffled

    def rank(self, columns: Mapping[str, Numbers | Sequence[str]]) -> list[RankedFactor]:
        """Without the columns that do not vary."""
        factors = (
            self._numeric(name, cells) if isinstance(cells, np.ndarray) else self._categorical(name, cells)
            for name, cells in columns.items()
        )
        return sorted(filter(None, factors), key=lambda factor: (-factor.score, factor.column))

    def _numeric(self, name: str, values: Numbers) -> RankedFactor | None:
        known = ~np.isnan(values)
        scale = _Scale(values)
        places = scale(values[known])
        # Each set is 1 at its own peak, and falls to 0 at the next.
        sets = np.stack([np.interp(places, _PEAKS, row) for row in np.eye(len(_PEAKS))])
        factor = self._best(name, known, sets, LABELS, _NEIGHBOURS)
        if factor is None:
            return None
        first = LABELS.index(factor.labels[0])
        last = LABELS.index(factor.labels[-1])
        inside = values[known][sets[first : last + 1].any(axis=0)]
        # Between these edges the sets are more true than their neighbours.
        low = scale.value(first / len(LABELS)) if first else -np.inf
        high = scale.value((last + 1) / len(LABELS)) if last + 1 < len(LABELS) else np.inf
        low, high = np.clip([low, high], inside.min(), inside.max())
        return replace(factor, span=(_short(low), _short(high)) if np.isfinite([low, high]).all() else None)

    def _categorical(self, name: str, cells: Sequence[str]) -> RankedFactor | None:
        labels = sorted(set(cells) - {""})
        numbers = {label: number for number, label in enumerate(labels)}
        codes = np.array([numbers.get(cell, -1) for cell in cells])
        sets = np.equal.outer(range(len(labels)), codes[codes >= 0]).astype(float)
        return self._best(name, codes >= 0, sets, labels, [])

    def _best(
        self, name: str, known: NDArray[np.bool_], sets: Numbers, labels: Sequence[str], neighbours: Sequence[range]
    ) -> RankedFactor | None:
        """The most suspicious set, or union of neighbours. None for a column that says nothing.

        `sets` has a row for each label, with the degree of each of the table's `known` rows.
        """
        if known.sum() < _LEAST_ROWS or not np.ptp(sets, axis=1).any():
            return None
        # The single sets come first, so a set has the same index here as in `labels`.
        candidates = [range(at, at + 1) for at in range(len(sets))] + list(neighbours)
        unions = np.stack([sets[list(members)].sum(axis=0) for members in candidates])
        scores = self._scores(unions, known)
        self.chance = max(self.chance, round(float(scores[:, 1:].max()), 3))
        masses = unions.sum(axis=1)

        def merit(at: int) -> tuple[float, int, float]:
            """Of sets that tie, as two do that share all their rows, the fuller one names them."""
            return round(float(scores[at, 0]), 4), -len(candidates[at]), masses[at]

        best = max((at for at in range(len(candidates)) if masses[at]), key=merit)
        label = labels[max((at for at in candidates[best] if masses[at]), key=merit)]
        outcome = self._outcome[known]
        finite = np.isfinite(outcome)
        means = [_short(row / row.sum() @ outcome[finite]) if row.any() else None for row in unions[:, finite]]
        return RankedFactor(
            column=name,
            label=label,
            score=max(0.0, round(float(scores[best, 0]), 3)),
            labels=tuple(labels[at] for at in candidates[best]),
            mean=means[best],
            outcomes=dict(zip(labels, means, strict=False)),
        )

    def _scores(self, sets: Numbers, known: NDArray[np.bool_]) -> Numbers:
        """A row for each set: its score for the outcome, and then for each shuffle."""
        centred = (sets - sets.mean(axis=1, keepdims=True)).astype(np.float32)
        degrees = self._degrees[known]  # a copy
        degrees -= degrees.mean(axis=0)
        norms = np.outer(np.linalg.norm(centred, axis=1), np.linalg.norm(degrees, axis=0))
        correlations = np.where(norms > 1e-5, centred @ degrees / np.maximum(norms, 1e-5), 0)
        return np.asarray(correlations * np.sqrt(known.mean()))


def _short(number: float) -> float:
    return float(f"{number:.6g}")
