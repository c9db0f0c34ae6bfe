"""Indices the boxes of a criterion, so that millions of them can be handled as arrays.

Factors and their levels are numbers too. A row gives each factor a level, or NO_LEVEL. The boxes of a
crossing are numbered like the cells of an array: its start, plus each level times that factor's stride. So the boxes
that a row ticks are one sum of products for all crossings at once, and no box is ever stored.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Cells = tuple[tuple[int, int], ...]
"""Factors with a level each, in the order of the factors."""

NO_LEVEL = -1


class Grid:
    """Each crossing is a rising row of factors, and has a box for every choice of their levels."""

    def __init__(self, sizes: Sequence[int], crossings: Sequence[tuple[int, ...]]) -> None:
        self.sizes = tuple(sizes)
        self.crossings = tuple(crossings)
        width = max(map(len, crossings), default=1)
        # Shorter crossings are filled up with a factor past the last, which has one level.
        filled = [crossing + (len(sizes),) * (width - len(crossing)) for crossing in crossings]
        self.members = np.array(filled, np.intp).reshape(-1, width)  # by crossing, its factors
        self._extents = np.array([*sizes, 1], np.intp)[self.members]
        products = np.cumprod(self._extents[:, ::-1], axis=1)[:, ::-1]
        self.strides = products // np.maximum(self._extents, 1)
        self.starts = np.concatenate([[0], np.cumsum(products[:, 0])])  # by crossing, its first box; last, the total

    def __len__(self) -> int:
        return int(self.starts[-1])

    def ticked(self, row: Sequence[int] | Indices) -> Indices:
        """The boxes that a row lies in: one for each crossing whose factors all have a level."""
        levels = np.array([*row, 0])[self.members]
        boxes: Indices = self.starts[:-1] + (levels * self.strides).sum(axis=1)
        return boxes[(levels != NO_LEVEL).all(axis=1)] if NO_LEVEL in row else boxes

    def crossing_of(self, boxes: Indices) -> Indices:
        return self.starts.searchsorted(boxes, "right") - 1

    def unpack(self, boxes: Indices) -> tuple[Indices, Indices]:
        """The factors and the levels of each box, with the filling."""
        at = self.crossing_of(boxes)
        return self.members[at], (boxes - self.starts[at])[:, None] // self.strides[at] % self._extents[at]

    def cells(self, box: int) -> Cells:
        at = int(self.starts.searchsorted(box, "right")) - 1
        rest, cells = box - int(self.starts[at]), []
        for factor in reversed(self.crossings[at]):
            rest, level = divmod(rest, self.sizes[factor])
            cells.append((factor, level))
        return tuple(reversed(cells))

    def holding(self, cells: Iterable[tuple[int, int]]) -> Indices:
        """The boxes that have all these cells."""
        cells = tuple(cells)
        at = np.arange(len(self.crossings))  # the crossings that have all these factors
        for factor, _ in cells:
            at = at[(self.members[at] == factor).any(axis=1)]
        boxes = np.concatenate([np.arange(0), *map(np.arange, self.starts[at], self.starts[at + 1])])
        for factor, level in cells:
            factors, levels = self.unpack(boxes)
            boxes = boxes[((factors == factor) & (levels == level)).any(axis=1)]
        return boxes
