"""Ranks a table's columns by how much of an outcome goes with each fuzzy set of their values.

This is spectrum-based fault localisation: a row belongs to a fuzzy set to some degree, as a run covers a line or not.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from situate.search.explanation import LABELS, Factor

Numbers = NDArray[np.float64]
"""A column. A missing value is NaN."""

_PEAKS = (0.1, 0.3, 0.5, 0.7, 0.9)
"""Where on a column's scale each set is wholly true. Evenly spread values fill all five alike."""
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

    def rank(self, columns: Mapping[str, Numbers]) -> list[Factor]:
        return _ranked([self._numeric(name, values) for name, values in columns.items()])

    def rank_categories(self, columns: Mapping[str, Sequence[str]]) -> list[Factor]:
        return _ranked([self._categorical(name, cells) for name, cells in columns.items()])

    def _numeric(self, name: str, values: Numbers) -> Factor | None:
        known, scale = ~np.isnan(values), Scale(values)
        places = scale(values[known])
        sets = np.stack([np.interp(places, _PEAKS, row) for row in np.eye(len(_PEAKS))])
        if (best := self._best(known, sets)) is None:
            return None
        index, score, means = best
        edges = (0, 0.2, 0.4, 0.6, 0.8, 1)  # between them, a set is more true than its neighbours
        inside = values[known][(places >= edges[index] - 0.1 * (index > 0)) & (places <= edges[index + 1] + 0.1)]
        low, high = (float(np.clip(scale.value(edge), inside.min(), inside.max())) for edge in edges[index : index + 2])
        low, high = inside.min() if index == 0 else low, inside.max() if index == len(LABELS) - 1 else high
        span = (_short(low), _short(high)) if np.isfinite([low, high]).all() else None
        return Factor(
            column=name, label=LABELS[index], score=score, span=span, outcomes=dict(zip(LABELS, means, strict=True))
        )

    def _categorical(self, name: str, cells: Sequence[str]) -> Factor | None:
        labels = sorted(set(cells) - {""})
        numbers = {label: number for number, label in enumerate(labels)}
        codes = np.array([numbers.get(cell, -1) for cell in cells])
        if (
            best := self._best(codes >= 0, np.equal.outer(range(len(labels)), codes[codes >= 0]).astype(float))
        ) is None:
            return None
        index, score, means = best
        return Factor(column=name, label=labels[index], score=score, outcomes=dict(zip(labels, means, strict=True)))

    def _best(self, known: NDArray[np.bool_], sets: Numbers) -> tuple[int, float, list[float | None]] | None:
        """The most suspicious set, its score, and the mean outcome in each. None for a column that says nothing."""
        if known.sum() < _LEAST_ROWS or not np.ptp(sets, axis=1).any():
            return None
        degrees = self._degrees[known]
        centred, degrees = (sets - sets.mean(axis=1, keepdims=True)).astype(np.float32), degrees - degrees.mean(axis=0)
        norms = np.outer(np.linalg.norm(centred, axis=1), np.linalg.norm(degrees, axis=0))
        scores = np.where(norms > 1e-5, centred @ degrees / np.maximum(norms, 1e-5), 0) * np.sqrt(known.mean())
        self.chance = max(self.chance, round(float(scores[:, 1:].max()), 3))
        # Of sets that tie, as two do that share all their rows, the fuller one names them.
        masses, outcome = sets.sum(axis=1), self._outcome[known]
        index = max(map(int, np.flatnonzero(masses)), key=lambda at: (round(float(scores[at, 0]), 4), masses[at]))
        weights = sets[:, np.isfinite(outcome)]
        means = [_short(row / row.sum() @ outcome[np.isfinite(outcome)]) if row.any() else None for row in weights]
        return index, max(0.0, round(float(scores[index, 0]), 3)), means


def _ranked(factors: list[Factor | None]) -> list[Factor]:
    return sorted(filter(None, factors), key=lambda factor: (-factor.score, factor.column))


def _short(number: float) -> float:
    return float(f"{number:.6g}")
