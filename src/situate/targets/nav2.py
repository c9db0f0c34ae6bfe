"""The target `nav2`: an occupancy map of what stands still, and the driven robots' starting poses."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy

from situate.model.occupancy import FREE, OCCUPIED, UNKNOWN
from situate.targets.target import TEMPLATES, Target
from situate.targets.view import View

MOST_CELLS = 25_000_000
_SHADES = numpy.empty(3, object)
_SHADES[[FREE, OCCUPIED, UNKNOWN]] = "254", "0", "205"  # as map_saver writes them


def _variables(view: View) -> Mapping[str, object]:
    """A cell is occupied if a wall or a solid comes within half a cell's diagonal of its centre."""
    import shapely
    from shapely import affinity

    cells, cell, (left, bottom, yaw) = _ground(view)
    if view.events:
        view.warn("a map holds no events; play them in the simulator")
    if view.behaviours:
        view.warn("a map holds no behaviours; play them in the simulator")
    if view.missions:
        view.warn("a map holds no missions; send their goals yourself")

    # The figures are turned into the map's frame, about its origin.
    xs = left + cell * (numpy.arange(cells.shape[1]) + 0.5)  # of the cells' centres
    ys = bottom + cell * (numpy.arange(cells.shape[0]) + 0.5)
    for figure, radius in _obstacles(view):
        figure = affinity.rotate(figure, -yaw, (left, bottom), use_radians=True) if yaw else figure
        # Only the cells in its bounding box are measured, and a row at a time, which keeps the memory small.
        reach = radius + cell / math.sqrt(2)
        x0, y0, x1, y1 = figure.bounds
        across = slice(*xs.searchsorted([x0 - reach, x1 + reach]))
        for row in range(*ys.searchsorted([y0 - reach, y1 + reach])):
            cells[row, across][shapely.distance(shapely.points(xs[across], ys[row]), figure) <= reach] = OCCUPIED
    # An image's first row is its top.
    lines = [" ".join(_SHADES[row].tolist()) for row in cells[::-1]]
    frame = {"left": left, "bottom": bottom, "yaw": yaw, "resolution": cell}
    return {"map": {**frame, "columns": len(xs), "rows": lines}}


def _ground(view: View) -> tuple[numpy.ndarray, float, tuple[float, float, float]]:
    """The cells by row from the bottom, their size, and the origin: the site's, or free ones around the scene."""
    if view.site_map:
        source = view.site_map.source
        cells = numpy.frombuffer(source.cells, numpy.uint8).reshape(source.rows, source.columns)
        return cells.copy(), source.resolution, source.origin
    cell, margin = (float(str(view.parameters[name])) for name in ("resolution", "margin"))
    if not (0 < cell < math.inf and 0 <= margin < math.inf):
        view.fail("the resolution is above 0, and the margin is not below 0")
    left, bottom = view.bounds.left - margin, view.bounds.bottom - margin
    columns = (view.bounds.right + margin - left) // cell + 1
    rows = (view.bounds.top + margin - bottom) // cell + 1
    if columns * rows > MOST_CELLS:
        view.fail(f"the map would have more than {MOST_CELLS} cells; set a coarser resolution")
    return numpy.full((int(rows), int(columns)), FREE, numpy.uint8), cell, (left, bottom, 0.0)


def _obstacles(view: View) -> Iterator[tuple[Any, float]]:
    """What stands still, each as a figure of shapely's and the metres by which it reaches beyond that."""
    import shapely

    for wall in view.room_walls:
        yield shapely.LineString([wall.start, wall.end]), 0.0
    for item in view.objects:
        if not item.solid or item.model == "unmapped" or item.is_driven:
            continue
        if item.scripted:
            view.warn(f"a {item.type} that moves, appears or disappears is left off the map")
        elif item.forms and not all(form.solid for form in item.forms):
            view.warn(f"a {item.type} that is no obstacle in some state is left off the map, so that ways lead through")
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
