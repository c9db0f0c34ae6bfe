"""Situation-coverage criteria: factors, and how they are laid out into boxes."""

from __future__ import annotations

from dataclasses import dataclass

from situate.model.expression import Expression, Fragment
from situate.model.scenario import Titled


@dataclass(frozen=True)
class Level:
    label: str
    condition: Expression
    likelihood: float = 1.0


@dataclass(frozen=True)
class Factor:
    """Its levels exclude each other, and read the variables of the criterion's scope."""

    name: str
    levels: tuple[Level, ...]


@dataclass(frozen=True)
class Combination:
    """Every way to cross `strength` of the parts: 1 is `a + b`, all of them is `a * b`, and between lies `n of`."""

    strength: int
    parts: tuple[Layout, ...]


Layout = Factor | Combination


@dataclass(frozen=True, kw_only=True)
class Criterion(Titled):
    scope: Fragment  # the `for` fragment
    during: Fragment | None = None  # its variables are distinct from those of `scope`
    layout: Layout
    hits: int = 1  # the different tests or runs wanted for each box
    cutoff: float = 0.0  # a box whose likelihood, the product of its levels', is below this is not asked for
