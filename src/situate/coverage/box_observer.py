"""Finds the boxes of a criterion that a trace ticks."""

from typing import TYPE_CHECKING

import numpy as np

from situate.coverage.boxes import Boxes
from situate.coverage.observers import IncrementalSearch
from situate.oracle.changes import Changes
from situate.semantics.world import World

if TYPE_CHECKING:
    from situate.oracle.samples.columns import Samples
REMEMBERED_ROWS = 10_000


class BoxObserver:
    """The boxes of one criterion that the trace has ticked."""

    def __init__(self, boxes: Boxes, search: IncrementalSearch) -> None:
        self._boxes = boxes
        self._search = search
        self._unticked = boxes.asked.copy()
        self._left = int(np.count_nonzero(boxes.asked))
        self._seen_rows: set[tuple[int, ...]] = set()  # most instants repeat a row, which ticks nothing new

    def instant(self, world: World, changes: Changes) -> None:
        found = self._search.found(world, changes) if self._left else ()
        if not found:
            return
        width = len(self._boxes.criterion.scope.variables)  # the variables of `during` have no say in the levels
        for binding in {binding[:width] for binding in found}:
            row = self._boxes.row(world, binding)
            if row in self._seen_rows:
                continue
            if len(self._seen_rows) == REMEMBERED_ROWS:
                self._seen_rows.clear()
            self._seen_rows.add(row)
            ticked = self._boxes.grid.ticked(row)
            self._left -= int(np.count_nonzero(self._unticked[ticked]))
            self._unticked[ticked] = False

    def skim(self, samples: "Samples") -> set[int]:
        return self._search.turns(samples) if self._left else set()

    def ticked(self) -> list[str]:
        return self._boxes.named(np.flatnonzero(~self._unticked))
