"""Lays a criterion's boxes out as tables, which show at a glance where coverage is thin."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from situate.coverage.boxes import Boxes

_CELLS = 1500


@dataclass(frozen=True)
class Cell:
    state: str  # "run", "ahead", "missed" or "never"
    ahead: int
    in_run: int


@dataclass(frozen=True)
class HeatMap:
    """The last factor of a crossing gives the columns, and the others the rows."""

    across: str
    down: str
    columns: tuple[str, ...]
    rows: tuple[tuple[str, tuple[Cell, ...]], ...]


def heat_maps(boxes: Boxes, ahead: Counter[str], in_run: Counter[str], infeasible: set[str]) -> Iterator[HeatMap]:
    """One for each crossing of factors, for as many as a person can take in."""
    criterion, number = boxes.criterion, 0

    def cell(number: int) -> Cell:
        name = boxes.names[number]
        ticked = "run" if in_run[name] >= criterion.hits else "ahead" if ahead[name] >= criterion.hits else "missed"
        return Cell("never" if name in infeasible or not boxes.asked[number] else ticked, ahead[name], in_run[name])

    for crossing in boxes.grid.crossings:
        *others, last = (boxes.factors[index] for index in crossing)
        rows = []
        for levels in product(*(factor.levels for factor in others)):
            if (number := number + len(last.levels)) > _CELLS:
                return
            rows.append(
                (", ".join(level.label for level in levels), tuple(map(cell, range(number - len(last.levels), number))))
            )
        columns = tuple(level.label for level in last.levels)
        yield HeatMap(last.name, ", ".join(factor.name for factor in others), columns, tuple(rows))
