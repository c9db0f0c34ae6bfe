"""Lays a criterion's boxes out as tables, which show at a glance where coverage is thin."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain, count, product
from typing import Literal

from situate.coverage.boxes import Boxes

_CELLS = 1500
"""Of one criterion: about as many as a person can take in."""


@dataclass(frozen=True)
class Cell:
    goal: str
    state: Literal["failing", "run", "ahead", "missed", "never"]  # `failing` if any run that ticks it has a failure
    ahead: int
    in_run: int
    failed: int


@dataclass(frozen=True)
class HeatMap:
    """The factor with the fewest levels gives the columns, and the others the rows."""

    across: str
    down: str
    columns: tuple[str, ...]
    rows: tuple[tuple[str, tuple[Cell, ...]], ...]

    @property
    def cells(self) -> list[Cell]:
        return list(chain.from_iterable(row for _, row in self.rows))

    @property
    def most(self) -> int:
        """The most runs that any cell has."""
        return max(cell.in_run for cell in self.cells)


def heat_maps(
    boxes: Boxes, ahead: Mapping[str, int], in_run: Mapping[str, int], failed: Mapping[str, int], infeasible: set[str]
) -> list[HeatMap]:
    """One for each crossing of factors, but for those that there is no room for. The counts are by goal."""
    hits = boxes.criterion.hits
    maps = []
    room = _CELLS

    def cell(number: int) -> Cell:
        name = boxes.names[number]
        counts = tests, runs, failures = ahead.get(name, 0), in_run.get(name, 0), failed.get(name, 0)
        if name in infeasible or not boxes.asked[number]:
            return Cell(name, "never", *counts)
        if runs >= hits or failures:
            return Cell(name, "failing" if failures else "run", *counts)
        return Cell(name, "ahead" if tests >= hits else "missed", *counts)

    for crossing, start in zip(boxes.grid.crossings, boxes.grid.starts, strict=False):
        factors = [boxes.factors[index] for index in crossing]
        size = math.prod(len(factor.levels) for factor in factors)
        if size > room:
            continue
        room -= size
        column_factor = min(reversed(range(len(factors))), key=lambda index: len(factors[index].levels))
        rows: dict[tuple[str, ...], list[Cell]] = {}
        # A crossing's boxes are numbered from its start, in the order of this product.
        choices = product(*(factor.levels for factor in factors))
        for levels, number in zip(choices, count(int(start))):
            row = tuple(level.label for index, level in enumerate(levels) if index != column_factor)
            rows.setdefault(row, []).append(cell(number))
        across = factors.pop(column_factor)
        maps.append(
            HeatMap(
                across.name,
                ", ".join(factor.name for factor in factors),
                tuple(level.label for level in across.levels),
                tuple((", ".join(labels), tuple(cells)) for labels, cells in rows.items()),
            )
        )
    return maps
