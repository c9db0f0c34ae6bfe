"""Draws a site's map as two paths, of its walls and of its unknown cells, counted in cells from the map's origin.

A page defines the map once, and each of its plans refers to that. A picture that is a file has a coarser copy.
"""

import math
from functools import lru_cache

import numpy
from markupsafe import Markup

from situate.model.occupancy import OCCUPIED, UNKNOWN, OccupancyMap
from situate.model.shape import Point
from situate.report import svg
from situate.semantics.cells import joined_runs
from situate.semantics.floor import floor_of

_ID = "site-map"
_BOXES_IN_PAGE = 20_000
_BOXES_IN_FILE = 1500


def map_definition(map: OccupancyMap) -> Markup:
    """It takes no room on its page."""
    definition = svg.element("defs", svg.element("g", _paths(map, _BOXES_IN_PAGE), id=_ID))
    return svg.element("svg", definition, width=0, height=0, aria_hidden="true", style="position:absolute")


def map_drawing(map: OccupancyMap, origin: Point, scale: float, *, is_defined: bool) -> Markup:
    """`origin` is in pixels, and `scale` in pixels a metre. With `is_defined`, the page has the map's definition."""
    size = scale * map.resolution
    turn = -math.degrees(map.origin[2])
    transform = f"translate({origin[0]} {origin[1]}) rotate({turn:.4f}) scale({size:.6g} {-size:.6g})"
    if is_defined:
        return svg.element("use", href=f"#{_ID}", transform=transform)
    return svg.element("g", _paths(map, _BOXES_IN_FILE), transform=transform)


@lru_cache(maxsize=2)
def known_corners(map: OccupancyMap) -> tuple[Point, ...]:
    """Of the part that is not unknown, in the world. A map that a robot has made often has a wide unknown rim."""
    is_known = _cells(map) != UNKNOWN
    rows, columns = numpy.flatnonzero(is_known.any(axis=1)).tolist(), numpy.flatnonzero(is_known.any(axis=0)).tolist()
    if not rows:
        return ()
    frame = floor_of(map).walls.frame
    return tuple(frame.to_world(x, y) for x in (columns[0], columns[-1] + 1) for y in (rows[0], rows[-1] + 1))


@lru_cache(maxsize=2)
def _paths(map: OccupancyMap, most_boxes: int) -> Markup:
    cells = _cells(map)
    unknown = svg.element("path", d=_outline(cells == UNKNOWN, most_boxes), style=f"fill:{svg.FAINT};fill-opacity:.18")
    # The stroke keeps a wall of one cell in sight, however small the plan is.
    style = f"fill:{svg.DIM};stroke:{svg.DIM};stroke-width:.5"
    walls = svg.element(
        "path", d=_outline(cells == OCCUPIED, most_boxes), vector_effect="non-scaling-stroke", style=style
    )
    return unknown + walls


def _outline(marked: numpy.ndarray, most_boxes: int) -> str:
    """The cells as boxes. While those are too many, four cells become one, which is marked if any of them is."""
    size, boxes = 1, joined_runs(marked)
    while len(boxes) > most_boxes:
        even = numpy.pad(marked, ((0, marked.shape[0] % 2), (0, marked.shape[1] % 2)))
        marked = even[::2, ::2] | even[1::2, ::2] | even[::2, 1::2] | even[1::2, 1::2]
        size, boxes = 2 * size, joined_runs(marked)
    return "".join(f"M{left} {bottom}H{right}V{top}H{left}z" for left, right, bottom, top in (boxes * size).tolist())


def _cells(map: OccupancyMap) -> numpy.ndarray:
    return numpy.frombuffer(map.cells, numpy.uint8).reshape(map.rows, map.columns)
