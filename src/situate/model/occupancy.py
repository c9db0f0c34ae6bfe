"""A floor plan as a grid of cells."""

from dataclasses import dataclass

FREE, OCCUPIED, UNKNOWN = 0, 1, 2


@dataclass(frozen=True, kw_only=True)
class OccupancyMap:
    cells: bytes  # row by row, from the lower left corner
    columns: int
    rows: int
    resolution: float  # metres a cell
    origin: tuple[float, float, float]  # the x, y and heading of the lower left corner
    files: tuple[str, ...] = ()  # from which it was read
