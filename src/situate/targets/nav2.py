"""The target `nav2`: an occupancy map of what stands still, and the subject's starting pose."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from situate.targets.target import TEMPLATES, Target
from situate.targets.view import View

MOST_CELLS = 25_000_000


def _variables(view: View) -> Mapping[str, object]:
    """A cell is occupied if a wall or a solid comes within half a cell's diagonal of its centre."""
    import numpy
    import shapely

    cell, margin = (float(str(view.parameters[name])) for name in ("resolution", "margin"))
    if not (0 < cell < math.inf and 0 <= margin < math.inf):
        view.fail("the resolution is above 0, and the margin is not below 0")
    left, bottom = view.bounds.left - margin, view.bounds.bottom - margin
    columns = (view.bounds.right + margin - left) // cell + 1
    rows = (view.bounds.top + margin - bottom) // cell + 1
    if columns * rows > MOST_CELLS:
        view.fail(f"the map would have more than {MOST_CELLS} cells; set a coarser resolution")
    if view.events:
        view.warn("a map holds no events; play them in the simulator")

    xs = left + cell * (numpy.arange(columns) + 0.5)  # of the cells' centres
    ys = bottom + cell * (numpy.arange(rows) + 0.5)
    occupied = numpy.zeros((len(ys), len(xs)), dtype=bool)
    for figure, radius in _obstacles(view):
        # Only the cells in its bounding box are measured, and a row at a time, which keeps the memory small.
        reach = radius + cell / math.sqrt(2)
        x0, y0, x1, y1 = figure.bounds
        across = slice(*xs.searchsorted([x0 - reach, x1 + reach]))
        for row in range(*ys.searchsorted([y0 - reach, y1 + reach])):
            occupied[row, across] |= shapely.distance(shapely.points(xs[across], ys[row]), figure) <= reach
    # An image's first row is its top, and black is occupied.
    lines = [" ".join(numpy.where(row, "0", "254").tolist()) for row in occupied[::-1]]
    return {"map": {"left": left, "bottom": bottom, "columns": len(xs), "rows": lines}}


def _obstacles(view: View) -> Iterator[tuple[Any, float]]:
    """What stands still, each as a figure of shapely's and the metres by which it reaches beyond that."""
    import shapely

    for wall in view.walls:
        yield shapely.LineString([wall.start, wall.end]), 0.0
    for item in view.objects:
        if not item.solid or item.model == "unmapped" or item.is_subject:
            continue
        if item.scripted:
            view.warn(f"a {item.type} that moves, appears or disappears is left off the map")
        elif item.outline:
            yield shapely.Polygon(item.outline), 0.0
        else:
            yield shapely.Point(item.x, item.y), item.length / 2


TARGET = Target(
    templates=TEMPLATES / "nav2",
    types={"obstacle": {}, "unmapped": {}},
    default_type="obstacle",
    parameters={"resolution": 0.05, "margin": 0.5},
    variables=_variables,
)
