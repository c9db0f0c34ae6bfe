"""A floor plan as a grid of cells."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

FREE, OCCUPIED, UNKNOWN = 0, 1, 2


@dataclass(frozen=True, kw_only=True)
class OccupancyMap:
    cells: bytes  # row by row, from the lower left corner
    columns: int
    rows: int
    resolution: float  # metres a cell
    origin: tuple[float, float, float]  # the x, y and heading of the lower left corner
    files: tuple[str, ...] = ()  # from which it was read

    @cached_property
    def _packed(self) -> bytes:
        return zlib.compress(self.cells)

    def __getstate__(self) -> dict[str, Any]:
        """The cells are packed, as a specification is sent to every worker."""
        return {**vars(self), "_packed": self._packed, "cells": b""}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, cells=zlib.decompress(state["_packed"]))
