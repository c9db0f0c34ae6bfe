"""A site's map, and roads with their lanes and priority, as the player draws them."""

import math
from collections import defaultdict

import numpy
import shapely

from situate.model.occupancy import OCCUPIED, OccupancyMap
from situate.model.roads import Lane, RoadNetwork
from situate.model.specification import Specification
from situate.report.replay.data import Approach, DrawnLane, Grid, Ground, Roads

_CELLS, _RUNS = 16_000_000, 300_000
"""A map with more cells, or with more changes along its rows, is drawn coarser."""
_LANES = 20_000
"""A site with more has only each run's own roads drawn."""


def ground_of(specification: Specification) -> Ground:
    site = specification.site
    if site is None:
        return Ground()
    has_roads = site.roads and len(site.roads.lanes) <= _LANES
    return Ground(_grid_of(site.map) if site.map else None, roads_of(site.roads) if site.roads and has_roads else None)


def _grid_of(map: OccupancyMap) -> Grid:
    cells, resolution = numpy.frombuffer(map.cells, numpy.uint8).reshape(map.rows, map.columns), map.resolution
    while cells.size > _CELLS or numpy.count_nonzero(numpy.diff(cells.ravel())) > _RUNS:
        cells, resolution = _halved(cells), 2 * resolution
    flat = cells.ravel()
    starts = numpy.concatenate(([0], numpy.flatnonzero(numpy.diff(flat)) + 1))
    counts = numpy.diff(starts, append=flat.size)
    rows, columns = cells.shape
    return Grid(columns, rows, resolution, map.origin, flat[starts].tolist(), counts.tolist())


def _halved(cells: numpy.ndarray) -> numpy.ndarray:
    """Four cells become one, which is occupied if any of them is."""
    even = numpy.pad(cells, ((0, cells.shape[0] % 2), (0, cells.shape[1] % 2)), mode="edge")
    blocks = even.reshape(even.shape[0] // 2, 2, even.shape[1] // 2, 2)
    return numpy.where((blocks == OCCUPIED).any(axis=(1, 3)), OCCUPIED, blocks.min(axis=(1, 3))).astype(numpy.uint8)


def roads_of(network: RoadNetwork) -> Roads:
    lanes = []
    for lane in network.lanes.values():
        points = [(round(x, 2), round(y, 2)) for x, y in shapely.LineString(lane.shape).simplify(0.03).coords]
        lanes.append(DrawnLane(points, round(lane.width, 2), None if lane.yields_to is None else bool(lane.yields_to)))
    return Roads(lanes, _approaches(network))


def _approaches(network: RoadNetwork) -> list[Approach]:
    """Those of which the network says to whom they give way."""
    ways = {id: _ways_from(network, lane) for id, lane in network.lanes.items() if not lane.junction}
    entries: dict[str, set[str]] = defaultdict(set)  # for each lane in a junction, the roads that lead onto it
    for id, inner in ways.items():
        for way in inner:
            entries[way.id].add(_name_of(network.lanes[id]))
    approaches = []
    for id, inner in ways.items():
        if any(way.yields_to is not None for way in inner):
            lane, others = network.lanes[id], set[str]()
            for way in inner:
                others.update(*(entries[other] for other in way.yields_to or ()))
            (from_x, from_y), (x, y) = lane.shape[-2:]
            name = _name_of(lane)
            approaches.append(Approach(name, x, y, math.atan2(y - from_y, x - from_x), sorted(others - {name})))
    return approaches


def _ways_from(network: RoadNetwork, entry: Lane) -> list[Lane]:
    """The lanes within the junction that it leads into."""
    found: dict[str, Lane] = {}
    ahead = list(entry.successors)
    while ahead:
        lane = network.lanes.get(ahead.pop())
        if lane and lane.junction and lane.id not in found:
            found[lane.id] = lane
            ahead += lane.successors
    return list(found.values())


def _name_of(lane: Lane) -> str:
    """A run's own network has the road `N_in` for its northern arm."""
    return lane.road.removesuffix("_in")
