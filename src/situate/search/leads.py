"""Says how often each factor would have the best score, were the table's rows drawn anew.

A correlation over many rows is nearly a mean of what each row adds to it. So under resampling, the factors' scores are
jointly normal, and their covariance follows from those contributions (the delta method). Drawing from that normal
distribution stands in for resampling the rows, and the cost is one pass over them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from situate.search.patterns import Numbers

_DRAWS = 4000


class Evidence(NamedTuple):
    """What a score is the correlation of."""

    score: float
    degrees: Numbers  # to which each row is in the factor's set; NaN where that is not known
    outcome: Numbers


def lead_shares(factors: Sequence[Evidence]) -> list[float]:
    """They add up to 1. Factors that say the same share their lead."""
    contributions = np.stack([_contributions(factor) for factor in factors])
    covariance = contributions @ contributions.T / contributions.shape[1] ** 2
    scores = [factor.score for factor in factors]
    random = np.random.default_rng(0)
    drawn = random.multivariate_normal(scores, covariance, _DRAWS, check_valid="ignore", method="eigh")
    leads = drawn >= drawn.max(axis=1, keepdims=True) - 1e-6
    return [round(float(share), 2) for share in (leads / leads.sum(axis=1, keepdims=True)).mean(axis=0)]


def _contributions(factor: Evidence) -> Numbers:
    degrees, outcome = _standardised(factor.degrees), _standardised(factor.outcome)
    correlation = (degrees * outcome).mean()
    return np.asarray(degrees * outcome - correlation / 2 * (degrees**2 + outcome**2))


def _standardised(values: Numbers) -> Numbers:
    centred = np.nan_to_num(values - np.nanmean(values))
    return np.asarray(centred / (centred.std() or 1.0))
