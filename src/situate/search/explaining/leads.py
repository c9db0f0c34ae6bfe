"""Sharpens the best factors' scores, and says how often each would lead, were the table's rows drawn anew.

In few rows, a factor also scores by happening to coincide with a strong one. A regression on both takes that out. It
is used only for factors that go together no more than chance has it, so with many rows it changes nothing, and two
columns that really say the same both keep their score.

A score is nearly a mean of what each row adds to it. So under resampling the scores are jointly normal, and their
covariance follows from those contributions (the delta method). Drawing from that normal distribution stands in for
resampling the rows. The cost is a few passes over the rows for each factor.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from situate.search.explaining.patterns import Numbers

_DRAWS = 4000
_MOST_STRONG = 5
_ROWS_FOR_EACH = 20
"""So many of the best factors are taken out of the others' scores, if there are so many rows for each."""
_BY_CHANCE = 3
"""Standard errors up to which two factors' correlation is put down to chance."""


class Evidence(NamedTuple):
    """What a score is the correlation of."""

    score: float
    degrees: Numbers  # to which each row is in the factor's set; NaN where that is not known
    outcome: Numbers


class Standing(NamedTuple):
    score: float
    lead: float


def standings(factors: Sequence[Evidence], chance: float) -> list[Standing]:
    """`factors` has the best first. The leads add up to 1, and factors that say the same share theirs."""
    sets = np.stack([_standardised(factor.degrees) for factor in factors])
    rows = sets.shape[1]
    count = min(_MOST_STRONG, rows // _ROWS_FOR_EACH) if factors[0].score > chance else 0
    strong = sets[:count]
    scores, contributions = [], []
    for factor, own in zip(factors, sets, strict=True):
        outcome = _standardised(factor.outcome)
        others = strong[np.abs(strong @ own) < _BY_CHANCE * np.sqrt(rows)]
        slopes = np.linalg.lstsq(np.vstack([own, others]).T, outcome, rcond=None)[0]
        theirs = slopes[1:] @ others
        score = factor.score - (own * theirs).mean()
        scores.append(min(1.0, max(0.0, float(score))))
        contributions.append(own * (outcome - theirs) - score / 2 * (own**2 + outcome**2))
    covariance = np.atleast_2d(np.cov(contributions)) / rows
    random = np.random.default_rng(0)
    drawn = random.multivariate_normal(scores, covariance, _DRAWS, check_valid="ignore", method="eigh")
    leads = drawn >= drawn.max(axis=1, keepdims=True) - 1e-6
    shares = (leads / leads.sum(axis=1, keepdims=True)).mean(axis=0)
    return [Standing(round(score, 3), round(float(share), 2)) for score, share in zip(scores, shares, strict=True)]


def _standardised(values: Numbers) -> Numbers:
    centred = np.nan_to_num(values - np.nanmean(values))
    return np.asarray(centred / (centred.std() or 1.0))
