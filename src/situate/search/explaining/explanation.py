"""What `explain` finds."""

from typing import Literal

from msgspec import Struct

LABELS = ("very small", "small", "medium", "large", "very large")
SURE = 0.9
"""The lead from which the first factor is said to matter most."""


class Partner(Struct, frozen=True, kw_only=True):
    """A column with which a factor matters, although neither does much alone."""

    column: str
    label: str
    is_alike: bool  # the outcome is bad where both labels hold or neither does; else where just one holds


class RankedFactor(Struct, frozen=True, kw_only=True):
    """A column, with the most suspicious set of its values."""

    column: str
    label: str  # one of LABELS; in a column of texts, one of those; with a partner, perhaps "above 2.5"
    score: float  # from 0 to 1
    labels: tuple[str, ...]  # what the score is for: the label, perhaps with its neighbours
    span: tuple[float, float] | None = None  # the values that those stand for
    mean: float | None  # of the outcome there
    outcomes: dict[str, float | None]  # the mean for each label that has rows
    lead: float | None = None  # the share of resamples in which it has the best score; none for an effect
    is_narrow: bool = False  # the score is for `span` alone, which is a small part of the label
    partner: Partner | None = None


class Explanation(Struct, frozen=True, kw_only=True):
    """The content of a file in `explanations/`. Each list has the most suspicious first."""

    version: Literal[1] = 1
    table: str
    outcome: str
    lowest: bool  # a low outcome is the bad one
    rows: int
    mean: float
    chance: float  # shuffled outcomes give scores up to this, so no lower one means anything
    factors: tuple[RankedFactor, ...]  # what may lead to the outcome
    effects: tuple[RankedFactor, ...] = ()  # what follows from it, or comes with it
    left_out: dict[str, str] = {}  # every other column but the outcome, with the reason
    plot: str = ""
    warnings: tuple[str, ...] = ()
