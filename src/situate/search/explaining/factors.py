"""Ranks a table's columns by how much of an outcome goes with each fuzzy set of their values.

This is spectrum-based fault localisation: a row belongs to a fuzzy set to some degree, as a run covers a line or not.

A column of numbers is put on a scale from 0 to 1 and split into five overlapping sets, whose degrees add up to 1 in
each row. In a column of texts, each text is a set. A column's factor is the set, or the run of neighbouring sets, that
correlates best with the outcome. A narrow band, or a pair of columns, takes its place if it does clearly better.

The outcome is viewed both by its size and by its rank, and a set gets the better score. Where a few outcomes dwarf the
rest, as collisions do near misses, sizes alone tell no more than a yes or no. Ranks alone would lose a rare disaster.

Among many columns, one always correlates a little. So each is also scored against 39 shuffles of the outcome. If no
column matters, the true outcome is one of 40 alike, and beats all shuffles once in 40 times. The cost is one matrix
product for each column, linear in the rows.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from situate.search.explaining.explanation import LABELS, Partner, RankedFactor
from situate.search.explaining.leads import Evidence, standings
from situate.search.explaining.patterns import MOST_SPLITS, Numbers, best_band, pairs_above_chance

Column = Numbers | Sequence[str]

_PEAKS = (0.1, 0.3, 0.5, 0.7, 0.9)
"""Where on a column's scale each set is wholly true. Evenly spread values fill all five alike."""
_NEIGHBOURS = (range(2), range(1, 3), range(2, 4), range(3, 5), range(3), range(1, 4), range(2, 5))
"""Two or three neighbours are also scored together, as in "large or more": no one set shows all of a broad effect."""
_SHUFFLES = 39
_LEAST_ROWS = 3
_MARGIN = 1.1
"""By this factor a band or a pair must beat its shuffles, so that the three kinds of finding add few false alarms."""
_PAIR_GAIN = 1.5
"""Where two causes must both be there, their pair scores as much as each does alone. The two say it more plainly."""
_CONTENDERS = 30
"""So many of the best factors may have a share of the lead."""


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


class _Finding(NamedTuple):
    factor: RankedFactor
    degrees: Numbers  # of each row, in what the score is for
    view: int  # of the outcome


class Spectrum:
    """The outcome of each row, as a degree: by its size, and by its rank.

    A set's score is the correlation of its degrees with those of the outcome: Ochiai's formula, less what chance would
    give. Without that, a set would score for merely holding most rows. Gaps in a column lower it by the root of
    the share of rows that are left.
    """

    def __init__(self, outcome: Numbers, is_lowest: bool) -> None:
        self._outcome = outcome
        distinct, places, counts = np.unique(outcome, return_inverse=True, return_counts=True)
        views = [_Scale(outcome)(outcome)]
        if len(distinct) > 2:
            views.append((counts.cumsum() - counts / 2)[places])  # equal outcomes share their middle rank
        degrees = np.stack(views, axis=1) * (-1 if is_lowest else 1)
        degrees = ((degrees - degrees.mean(axis=0)) / np.maximum(degrees.std(axis=0), 1e-12)).astype(np.float32)
        random = np.random.default_rng(0)
        self._degrees = np.stack([degrees, *(random.permutation(degrees) for _ in range(_SHUFFLES))], axis=2)
        self.chance = 0.0  # the best score of any column's set so far, on outcomes that were shuffled

    def rank(self, columns: Mapping[str, Column], effects: Collection[str] = ()) -> list[RankedFactor]:
        """Without the columns that do not vary. The `effects` form no pairs, and take no lead."""
        findings = {}
        for name, cells in columns.items():
            found = self._numeric(name, cells) if isinstance(cells, np.ndarray) else self._categorical(name, cells)
            if found:
                findings[name] = found
        self._find_bands(findings, columns)
        self._find_pairs(findings, {name: columns[name] for name in _best_first(findings) if name not in effects})
        self._find_leads(findings, [name for name in _best_first(findings) if name not in effects])
        return [findings[name].factor for name in _best_first(findings)]

    def _find_bands(self, findings: dict[str, _Finding], columns: Mapping[str, Column]) -> None:
        bands = {}
        for name in findings:
            values = columns[name]
            if isinstance(values, np.ndarray) and (band := best_band(values, self._degrees)):
                bands[name] = band, values
        chance = max((band.chance for band, _ in bands.values()), default=0.0)
        for name, (band, values) in bands.items():
            broad = findings[name].factor
            if band.score <= _MARGIN * max(chance, broad.score):
                continue
            inside = (values >= band.low) & (values <= band.high)
            place = float(_Scale(values)(np.float64(band.low / 2 + band.high / 2)))
            label = LABELS[min(int(place * len(LABELS)), len(LABELS) - 1)]
            span = _short(band.low), _short(band.high)
            factor = replace(broad, label=label, labels=(label,), span=span, is_narrow=True)
            findings[name] = self._rescored(factor, band.score, np.where(np.isnan(values), np.nan, inside), band.view)

    def _find_pairs(self, findings: dict[str, _Finding], columns: Mapping[str, Column]) -> None:
        """Both columns of a pair get its score, if it is well above what either has alone."""
        every = (split for name, cells in columns.items() for split in _splits(name, cells))
        splits = list(islice(every, MOST_SPLITS))
        if len(splits) < 2:
            return
        for pair in pairs_above_chance([split.sides for split in splits], self._degrees, _MARGIN):
            one, other = splits[pair.first], splits[pair.second]
            if pair.score <= _PAIR_GAIN * max(findings[split.column].factor.score for split in (one, other)):
                continue
            difference = np.abs(one.sides - other.sides)
            for own, partner in (one, other), (other, one):
                joint = Partner(column=partner.column, label=partner.label, is_alike=pair.are_alike)
                factor = findings[own.column].factor
                factor = replace(factor, label=own.label, labels=(own.label,), span=None, is_narrow=False)
                degrees = 1 - difference if pair.are_alike else difference
                findings[own.column] = self._rescored(replace(factor, partner=joint), pair.score, degrees, pair.view)

    def _find_leads(self, findings: dict[str, _Finding], names: Sequence[str]) -> None:
        """The two columns of a pair are one cause, with one score and one lead."""
        causes: dict[frozenset[str], Evidence] = {}
        cause_of = {}
        for name in names[:_CONTENDERS]:
            factor, degrees, view = findings[name]
            cause_of[name] = frozenset((name, factor.partner.column if factor.partner else name))
            causes.setdefault(cause_of[name], Evidence(factor.score, degrees, self._degrees[:, view, 0].astype(float)))
        if not causes:
            return
        found = dict(zip(causes, standings(list(causes.values()), self.chance), strict=True))
        for name, cause in cause_of.items():
            factor = replace(findings[name].factor, score=found[cause].score, lead=found[cause].lead)
            findings[name] = findings[name]._replace(factor=factor)

    def _rescored(self, factor: RankedFactor, score: float, degrees: Numbers, view: int) -> _Finding:
        outcomes = self._outcome[(degrees == 1) & np.isfinite(self._outcome)]
        mean = _short((outcomes / len(outcomes)).sum()) if len(outcomes) else None
        return _Finding(replace(factor, score=min(1.0, round(score, 3)), mean=mean), degrees, view)

    def _numeric(self, name: str, values: Numbers) -> _Finding | None:
        known = ~np.isnan(values)
        scale = _Scale(values)
        places = scale(values[known])
        # Each set is 1 at its own peak, and falls to 0 at the next.
        sets = np.stack([np.interp(places, _PEAKS, row) for row in np.eye(len(_PEAKS))])
        found = self._best(name, known, sets, LABELS, _NEIGHBOURS)
        if found is None:
            return None
        factor = found.factor
        first = LABELS.index(factor.labels[0])
        last = LABELS.index(factor.labels[-1])
        inside = values[known][sets[first : last + 1].any(axis=0)]
        # Between these edges the sets are more true than their neighbours.
        low = scale.value(first / len(LABELS)) if first else -np.inf
        high = scale.value((last + 1) / len(LABELS)) if last + 1 < len(LABELS) else np.inf
        low, high = np.clip([low, high], inside.min(), inside.max())
        span = (_short(low), _short(high)) if np.isfinite([low, high]).all() else None
        return found._replace(factor=replace(factor, span=span))

    def _categorical(self, name: str, cells: Sequence[str]) -> _Finding | None:
        labels = sorted(set(cells) - {""})
        numbers = {label: number for number, label in enumerate(labels)}
        codes = np.array([numbers.get(cell, -1) for cell in cells])
        sets = np.equal.outer(range(len(labels)), codes[codes >= 0]).astype(float)
        return self._best(name, codes >= 0, sets, labels, [])

    def _best(
        self, name: str, known: NDArray[np.bool_], sets: Numbers, labels: Sequence[str], neighbours: Sequence[range]
    ) -> _Finding | None:
        """The most suspicious set, or union of neighbours. None for a column that says nothing.

        `sets` has a row for each label, with the degree of each of the table's `known` rows.
        """
        if known.sum() < _LEAST_ROWS or not np.ptp(sets, axis=1).any():
            return None
        # The single sets come first, so a set has the same index here as in `labels`.
        candidates = [range(at, at + 1) for at in range(len(sets))] + list(neighbours)
        unions = np.stack([sets[list(members)].sum(axis=0) for members in candidates])
        by_view = self._scores(unions, known)
        scores = by_view.max(axis=1)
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
        factor = RankedFactor(
            column=name,
            label=label,
            score=max(0.0, round(float(scores[best, 0]), 3)),
            labels=tuple(labels[at] for at in candidates[best]),
            mean=means[best],
            outcomes=dict(zip(labels, means, strict=False)),
        )
        degrees = np.full(len(known), np.nan)
        degrees[known] = unions[best]
        return _Finding(factor, degrees, int(by_view[best, :, 0].argmax()))

    def _scores(self, sets: Numbers, known: NDArray[np.bool_]) -> Numbers:
        """By set, view of the outcome and shuffle."""
        centred = (sets - sets.mean(axis=1, keepdims=True)).astype(np.float32)
        degrees = self._degrees[known].reshape(known.sum(), -1)  # a copy
        degrees -= degrees.mean(axis=0)
        norms = np.outer(np.linalg.norm(centred, axis=1), np.linalg.norm(degrees, axis=0))
        correlations = np.where(norms > 1e-5, centred @ degrees / np.maximum(norms, 1e-5), 0)
        return np.asarray(correlations * np.sqrt(known.mean())).reshape(len(sets), -1, _SHUFFLES + 1)


class _Split(NamedTuple):
    column: str
    label: str  # of the side that is 1
    sides: Numbers


def _splits(name: str, cells: Column) -> Iterator[_Split]:
    """Numbers are split as near to their median as they allow, and texts into each one and the others."""
    if isinstance(cells, np.ndarray):
        distinct, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
        threshold = distinct[np.abs(counts.cumsum()[:-1] - counts.sum() / 2).argmin()]
        yield _Split(name, f"above {threshold:.4g}", np.where(np.isnan(cells), np.nan, cells > threshold))
        return
    texts, labels = np.array(cells), sorted(set(cells) - {""})
    for label in labels[:1] if len(labels) == 2 else labels:
        yield _Split(name, label, np.where(texts == "", np.nan, texts == label))


def _best_first(findings: Mapping[str, _Finding]) -> list[str]:
    return sorted(findings, key=lambda name: (-findings[name].factor.score, name))


def _short(number: float) -> float:
    return float(f"{number:.6g}")
