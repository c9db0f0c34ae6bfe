"""Ranks a table's columns by how much of an outcome goes with each fuzzy set of their values.

This is spectrum-based fault localisation: a row belongs to a fuzzy set to some degree, as a run covers a line or not.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from situate.search.explanation import LABELS, Factor

Numbers = NDArray[np.float64]
"""A column. A missing value is NaN."""

_PEAKS = (0.1, 0.3, 0.5, 0.7, 0.9)
"""Where on a column's scale each set is wholly true. Evenly spread values fill all five alike."""
_ROWS = tuple(range(first, first + count) for count in (2, 3) for first in range(len(LABELS) - count + 1))
"""Neighbours that are also scored together, as in "large or more": no single set shows all of a broad effect."""
_SHUFFLES = 39
_LEAST_ROWS = 3


class Scale:
    """Puts a column's values between 0 and 1: by their logarithms if they spread like that, and without stray ends."""

    def __init__(self, values: Numbers) -> None:
        distinct = np.unique(values[np.isfinite(values)])
        strays = min(2, len(distinct) // 50)
        self._low, self._high = (float(distinct[strays]), float(distinct[-1 - strays])) if len(distinct) else (0.0, 0.0)
        self._is_log = False
        if self._low > 0 and self._high >= 100 * self._low:
            middle = np.median(distinct)
            linear, self._is_log = self(middle), True
            self._is_log = bool(abs(self(middle) - 0.5) < abs(linear - 0.5))

    def __call__(self, values: Numbers | np.float64) -> Numbers:
        if self._low == self._high:  # only an infinite value stands out
            return np.sign(np.asarray(values) - self._low) / 2 + 0.5
        ends = np.array([self._low, self._high])
        clipped = np.clip(values, *ends)
        (low, high), clipped = (np.log(ends), np.log(clipped)) if self._is_log else (ends / 2, clipped / 2)
        return np.asarray((clipped - low) / (high - low))

    def value(self, share: float) -> float:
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
        self._outcome, degrees = outcome, Scale(outcome)(outcome)
        degrees, random = (1 - degrees if is_lowest else degrees).astype(np.float32), np.random.default_rng(0)
        self._degrees = np.stack([degrees, *(random.permutation(degrees) for _ in range(_SHUFFLES))], axis=1)
        self.chance = 0.0  # the best score of any column so far, on outcomes that were shuffled

    def rank(self, columns: Mapping[str, Numbers | Sequence[str]]) -> list[Factor]:
        """Without the columns that do not vary."""
        factors = (
            self._numeric(name, cells) if isinstance(cells, np.ndarray) else self._categorical(name, cells)
            for name, cells in columns.items()
        )
        return sorted(filter(None, factors), key=lambda factor: (-factor.score, factor.column))

    def _numeric(self, name: str, values: Numbers) -> Factor | None:
        known, scale = ~np.isnan(values), Scale(values)
        places = scale(values[known])
        sets = np.stack([np.interp(places, _PEAKS, row) for row in np.eye(len(_PEAKS))])
        if (factor := self._best(name, known, sets, LABELS, _ROWS)) is None:
            return None
        first, last = (LABELS.index(factor.labels[end]) for end in (0, -1))
        inside = values[known][sets[first : last + 1].any(axis=0)]
        # Between these edges the sets are more true than their neighbours.
        low = scale.value(first / len(LABELS)) if first else -np.inf
        high = scale.value((last + 1) / len(LABELS)) if last + 1 < len(LABELS) else np.inf
        low, high = np.clip([low, high], inside.min(), inside.max())
        return replace(factor, span=(_short(low), _short(high)) if np.isfinite([low, high]).all() else None)

    def _categorical(self, name: str, cells: Sequence[str]) -> Factor | None:
        labels = sorted(set(cells) - {""})
        numbers = {label: number for number, label in enumerate(labels)}
        codes = np.array([numbers.get(cell, -1) for cell in cells])
        sets = np.equal.outer(range(len(labels)), codes[codes >= 0]).astype(float)
        return self._best(name, codes >= 0, sets, labels, [])

    def _best(
        self, name: str, known: NDArray[np.bool_], sets: Numbers, labels: Sequence[str], rows: Sequence[range]
    ) -> Factor | None:
        """The most suspicious set, or one of these rows of sets. None for a column that says nothing."""
        if known.sum() < _LEAST_ROWS or not np.ptp(sets, axis=1).any():
            return None
        rows = [*(range(at, at + 1) for at in range(len(sets))), *rows]
        unions, degrees = np.stack([sets[list(row)].sum(axis=0) for row in rows]), self._degrees[known]
        centred = (unions - unions.mean(axis=1, keepdims=True)).astype(np.float32)
        degrees -= degrees.mean(axis=0)
        norms = np.outer(np.linalg.norm(centred, axis=1), np.linalg.norm(degrees, axis=0))
        scores = np.where(norms > 1e-5, centred @ degrees / np.maximum(norms, 1e-5), 0) * np.sqrt(known.mean())
        self.chance = max(self.chance, round(float(scores[:, 1:].max()), 3))
        masses, outcome = unions.sum(axis=1), self._outcome[known]

        def merit(at: int) -> tuple[float, int, float]:
            """Of sets that tie, as two do that share all their rows, the fuller one names them."""
            return round(float(scores[at, 0]), 4), -len(rows[at]), masses[at]

        best = max((at for at in range(len(rows)) if masses[at]), key=merit)
        label = labels[max((at for at in rows[best] if masses[at]), key=merit)]
        finite = np.isfinite(outcome)
        means = [_short(row / row.sum() @ outcome[finite]) if row.any() else None for row in unions[:, finite]]
        return Factor(
            column=name,
            label=label,
            score=max(0.0, round(float(scores[best, 0]), 3)),
            labels=tuple(labels[at] for at in rows[best]),
            mean=means[best],
            outcomes=dict(zip(labels, means, strict=False)),
        )


def _short(number: float) -> float:
    return float(f"{number:.6g}")
