"""A set of a map's cells as a figure of the plane: its edges, its boxes, and the gaps and rays to it.

The figure is exactly the union of the cells' squares. Its outline is kept as straight edges, each as long as it can be,
in an R-tree. So a question costs about as much as there are edges nearby, however large the map is. All that is asked
and answered is in the world's coordinates; the grid's own count in cells, from its lower left corner.
"""

import math
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy
import shapely

from situate.model.shape import Point
from situate.semantics import footprint as plane
from situate.semantics.footprint import TOLERANCE, Disc, Footprint, Rectangle

Edge = tuple[Point, Point]
_TILE = 16
"""Cells: the side of the squares for which the nearest edges are remembered."""
_PIECE = 32
"""Cells: the length of the pieces of a long line."""
_SIGHT_TILE = 1.0
"""Metres: the side of a square whose points share the edges that their rays are tried against."""


class Frame(NamedTuple):
    """Where a grid lies in the world. Its methods take numbers, or arrays of them."""

    x: float
    y: float
    cos: float
    sin: float
    spacing: float  # metres

    def to_grid(self, x: Any, y: Any) -> tuple[Any, Any]:
        """The column and the row, with their fractions."""
        left, bottom, cos, sin, spacing = self
        x, y = x - left, y - bottom
        return (x * cos + y * sin) / spacing, (y * cos - x * sin) / spacing

    def to_world(self, column: Any, row: Any) -> tuple[Any, Any]:
        left, bottom, cos, sin, spacing = self
        return left + (column * cos - row * sin) * spacing, bottom + (column * sin + row * cos) * spacing


def runs_of(mask: Any) -> tuple[Any, Any, Any]:
    """The unbroken runs of true cells, row by row: the row, the first column, and the column after the last."""
    rows, columns = mask.shape
    padded = numpy.zeros((rows, columns + 2), bool)
    padded[:, 1:-1] = mask
    flat = padded.ravel()
    changes = numpy.flatnonzero(flat[1:] != flat[:-1])
    row, start = numpy.divmod(changes[::2], columns + 2)
    return row, start, changes[1::2] - row * (columns + 2)


class Cells:
    """`mask` says by row and column which cells belong. With `beyond`, all that lies off the grid does too."""

    def __init__(self, mask: Any, frame: Frame, beyond: bool = False) -> None:
        self.mask = mask
        self.frame = frame
        self._beyond = beyond
        self._rows, self._columns = mask.shape
        self._grid_ends = ends = self._outline()
        # An array: for each edge its two ends, and for each of those x and y.
        self.ends = numpy.stack(frame.to_world(ends[:, :, 0], ends[:, :, 1]), axis=2)
        self._nearest_to_tile = lru_cache(maxsize=4096)(self._edges_for_tile)
        self._tree = shapely.STRtree(shapely.linestrings(self.ends))
        self.gap = lru_cache(maxsize=64)(self._gap)  # many monitors ask for the same in one instant
        self._in_sight = lru_cache(maxsize=64)(self._edges_in_sight)  # a robot casts from one tile for many steps

    @cached_property
    def edges(self) -> list[Edge]:
        return self._edges(slice(None))

    @cached_property
    def boxes(self) -> list[Rectangle]:
        """Rectangles that cover just these cells, without overlap: equal runs of successive rows are joined."""
        by_rows = joined_runs(self.mask)
        by_columns = joined_runs(self.mask.T)[:, [2, 3, 0, 1]]
        _, _, cos, sin, spacing = self.frame
        boxes = []
        for left, right, bottom, top in min(by_rows, by_columns, key=len).tolist():
            x, y = self.frame.to_world((left + right) / 2, (bottom + top) / 2)
            boxes.append(Rectangle(x, y, cos, sin, (right - left) * spacing / 2, (top - bottom) * spacing / 2))
        return boxes

    def covers(self, x: float, y: float) -> bool:
        column, row = self.frame.to_grid(x, y)
        if 0 <= column < self._columns and 0 <= row < self._rows:
            return bool(self.mask[int(row), int(column)])
        return self._beyond

    def edges_near(self, footprint: Footprint, margin: float) -> list[Edge]:
        """Those whose gap to the footprint is at most the margin, in a fixed order."""
        found = self._near(footprint, margin + TOLERANCE)
        return self._edges(numpy.sort(found)) if len(found) else []

    def is_clear(self, footprint: Footprint, margin: float = 0.0) -> bool:
        """Whether the footprint lies off the cells, by more than the margin."""
        return not self.covers(*_point_of(footprint)) and not len(self._near(footprint, margin))

    def is_clear_between(self, start: Point, end: Point, margin: float = 0.0) -> bool:
        """Likewise for a line. A long one is asked in pieces, as its bounding box would hold much of the map."""
        steps = math.ceil(math.dist(start, end) / self.frame.spacing)
        if not _PIECE < steps <= self._rows + self._columns:
            return self.is_clear(plane.line(start, end), margin)
        first, shift = numpy.array(start), numpy.subtract(end, start)
        points = first + numpy.arange(steps + 1)[:, None] / steps * shift
        columns, rows = self.frame.to_grid(points[:, 0], points[:, 1])
        on_grid = (columns >= 0) & (columns < self._columns) & (rows >= 0) & (rows < self._rows)
        if self.covers(*start) or self.mask[rows[on_grid].astype(int), columns[on_grid].astype(int)].any():
            return False
        joints = numpy.concatenate([points[:-1:_PIECE], points[-1:]])
        pieces = shapely.linestrings(numpy.stack([joints[:-1], joints[1:]], axis=1))
        return not self._tree.query(pieces, "dwithin", margin).size

    def depth(self, footprint: Footprint) -> float:
        """About how deep the footprint reaches into the cells; negative where it is apart, and 0 where it touches."""
        if isinstance(footprint, Disc):
            distance = self._distance(Disc(footprint.x, footprint.y, 0.0))
            return footprint.radius + (distance if self.covers(footprint.x, footprint.y) else -distance)
        x, y = _point_of(footprint)
        if isinstance(footprint, Rectangle) and self.covers(x, y):
            return min(footprint.half_length, footprint.half_width) + self._distance(Disc(x, y, 0.0))
        if edges := self.edges_near(footprint, 0.0):
            return max(plane.overlap(plane.line(*edge), footprint) for edge in edges)
        distance = self._distance(footprint)
        return distance if self.covers(x, y) else -distance

    def blocks(self, start: Point, end: Point) -> bool:
        """Whether the line between two points meets a cell. It may end on a cell's edge."""
        sight = plane.line(start, end)
        first, _, last, _ = sight._replace(half_length=max(sight.half_length - 1e-6, 0.0)).points
        return not self.is_clear_between(first, last)

    def cast(self, x: float, y: float, angles: Any, reach: float) -> Any:
        """For each of an array of directions, how far a ray from the point gets: infinity, if further than `reach`.

        Each edge within reach is tried against only the rays that lie between the directions of its two ends.
        """
        angles = numpy.asarray(angles, float)
        if self.covers(x, y):
            return numpy.zeros(len(angles))
        ax, ay, bx, by = self._in_sight(round(x / _SIGHT_TILE), round(y / _SIGHT_TILE), reach) - [[x], [y], [x], [y]]
        first, last = numpy.arctan2(ay, ax) - 1e-12, numpy.arctan2(by, bx) + 1e-12
        last[last < first] += math.tau
        # Three turns of directions, so that no edge's span wraps round.
        wrapped = numpy.remainder(angles, math.tau)
        order = numpy.argsort(wrapped)
        turns = numpy.concatenate([wrapped[order] + turn for turn in (-math.tau, 0.0, math.tau, math.inf)])
        starts = numpy.searchsorted(turns, first)
        area = ax * by - ay * bx
        # Most edges lie between two rays. Those that face away are hidden, as each has the cells on its right.
        met = numpy.flatnonzero((turns[starts] <= last) & (area > 0))
        edge, index = spread(starts[met], numpy.searchsorted(turns, last[met], "right"))
        edge, ray = met[edge], order[index % len(angles)]
        slant = numpy.cos(angles)[ray] * (by[edge] - ay[edge]) - numpy.sin(angles)[ray] * (bx[edge] - ax[edge])
        # A ray that runs along an edge meets it at its nearer end, where another edge stands across.
        lengths = numpy.divide(area[edge], slant, out=numpy.full(len(ray), math.inf), where=slant > 1e-12)
        ranges = numpy.full(len(angles), math.inf)
        numpy.minimum.at(ranges, ray, lengths)
        ranges[ranges > reach] = math.inf
        return ranges

    def _edges_in_sight(self, column: int, row: int, reach: float) -> Any:
        """The edges that may face a point of this tile, and be within its reach: four rows, of their ends' x and y."""
        x, y, slack = column * _SIGHT_TILE, row * _SIGHT_TILE, _SIGHT_TILE / math.sqrt(2)
        reach += slack
        ends = self.ends[self._tree.query(shapely.box(x - reach, y - reach, x + reach, y + reach))].reshape(-1, 4).T
        ax, ay, bx, by = ends - [[x], [y], [x], [y]]
        lengths = numpy.sqrt((bx - ax) ** 2 + (by - ay) ** 2)
        may_face = ax * by - ay * bx > -slack * lengths
        return numpy.ascontiguousarray(ends[:, may_face & (ax**2 + ay**2 <= (reach + lengths) ** 2)])

    def _gap(self, footprint: Footprint) -> float:
        """The least distance to a cell: 0 where the footprint touches one, and infinite if there is none."""
        return 0.0 if self.covers(*_point_of(footprint)) else max(self._distance(footprint), 0.0)

    def _distance(self, footprint: Footprint) -> float:
        """To the outline."""
        if isinstance(footprint, Disc):  # the commonest by far, for which this is three times as quick
            column, row = self.frame.to_grid(footprint.x, footprint.y)
            lows, highs = self._nearest_to_tile(column // _TILE, row // _TILE)
            point = numpy.array([[column], [row]])
            offsets = numpy.minimum(numpy.maximum(lows, point), highs) - point
            return float(numpy.hypot(*offsets).min(initial=math.inf)) * self.frame.spacing - footprint.radius
        _, distances = self._tree.query_nearest(_figure(footprint), return_distance=True, all_matches=False)
        return float(distances[0]) if len(distances) else math.inf

    def _edges_for_tile(self, column: float, row: float) -> tuple[Any, Any]:
        """Those that can be the nearest to a point of the tile: their least columns and rows, and their greatest."""
        centre = shapely.points(self.frame.to_world((column + 0.5) * _TILE, (row + 0.5) * _TILE))
        _, distances = self._tree.query_nearest(centre, return_distance=True, all_matches=False)
        diagonal = 1.42 * _TILE * self.frame.spacing
        ends = self._grid_ends[self._tree.query(centre, "dwithin", distances.sum() + diagonal)]
        return ends.min(axis=1).T.astype(float, order="C"), ends.max(axis=1).T.astype(float, order="C")

    def _near(self, footprint: Footprint, margin: float) -> Any:
        return self._tree.query(_figure(footprint), "dwithin", margin + _rim(footprint))

    def _edges(self, indices: Any) -> list[Edge]:
        return [((x0, y0), (x1, y1)) for x0, y0, x1, y1 in self.ends[indices].reshape(-1, 4).tolist()]

    def _outline(self) -> Any:
        """In columns and rows. Each edge runs so that the cells are on its right."""
        padded = numpy.pad(self.mask, 1, constant_values=self._beyond)
        below, above = padded[:-1, 1:-1], padded[1:, 1:-1]
        left, right = padded[1:-1, :-1].T, padded[1:-1, 1:].T
        parts = []
        row, start, end = runs_of(below & ~above)
        parts.append((start, row, end, row))
        row, start, end = runs_of(above & ~below)
        parts.append((end, row, start, row))
        column, start, end = runs_of(right & ~left)
        parts.append((column, start, column, end))
        column, start, end = runs_of(left & ~right)
        parts.append((column, end, column, start))
        return numpy.concatenate([numpy.stack(part, axis=1) for part in parts]).reshape(-1, 2, 2)


def spread(starts: Any, ends: Any) -> tuple[Any, Any]:
    """Every member of some ranges of whole numbers: the index of its range, and the member itself."""
    counts = numpy.maximum(ends - starts, 0)
    owners = numpy.repeat(numpy.arange(len(counts)), counts)
    return owners, numpy.arange(len(owners)) + (starts - numpy.cumsum(counts) + counts)[owners]


def joined_runs(mask: Any) -> Any:
    """For each box: its first column, the one after its last, and likewise its rows."""
    row, start, end = runs_of(mask)
    order = numpy.lexsort((row, end, start))
    row, start, end = row[order], start[order], end[order]
    opens = numpy.ones(len(row), bool)
    opens[1:] = (start[1:] != start[:-1]) | (end[1:] != end[:-1]) | (row[1:] != row[:-1] + 1)
    closes = numpy.roll(opens, -1)
    return numpy.stack([start[opens], end[opens], row[opens], row[closes] + 1], axis=1)


def _point_of(footprint: Footprint) -> Point:
    """One that belongs to it."""
    return footprint.points[0] if isinstance(footprint, plane.Outline) else (footprint.x, footprint.y)


def _rim(footprint: Footprint) -> float:
    """By how much it is larger than its figure."""
    return footprint.radius if isinstance(footprint, Disc) else 0.0


def _figure(footprint: Footprint) -> Any:
    """Like `plane.figure`, but quicker for what is asked for only once."""
    if isinstance(footprint, Disc):
        return shapely.points(footprint[:2])
    if isinstance(footprint, Rectangle) and min(footprint.half_length, footprint.half_width) < TOLERANCE:
        first, _, last, _ = footprint.points
        return shapely.linestrings([first, last]) if first != last else shapely.points(first)
    return shapely.polygons(footprint.points)
