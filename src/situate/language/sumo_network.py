"""Reads the lanes of a SUMO network, with their connections and their right of way."""

from collections import defaultdict
from dataclasses import replace

from situate.language.road_file import Element, RoadFile
from situate.model.roads import Lane
from situate.model.shape import Point

USUAL_WIDTH = 3.2
"""Metres, of a lane that states none."""


def read_sumo_network(file: RoadFile, root: Element) -> tuple[dict[str, Lane], set[str]]:
    """The lanes for cars by their ids, and the junctions that have traffic lights."""
    lanes: dict[str, Lane] = {}
    by_index: dict[tuple[str, str], str] = {}  # each lane's id, by its edge and its index there
    ends: dict[str, str] = {}  # the junction to which each edge leads
    for edge in root.iterfind("edge"):
        id, function = file.text(edge, "id"), edge.get("function", "normal")
        ends[id] = edge.get("to", "")
        for element in edge.iterfind("lane"):
            by_index[id, file.text(element, "index")] = file.text(element, "id")
            if function in ("normal", "internal") and _admits_cars(element):
                lane = _lane(file, element, id, is_internal=function == "internal")
                lanes[lane.id] = lane

    successors: dict[str, list[str]] = defaultdict(list)
    for element in root.iterfind("connection"):
        start, end = (_connected(file, element, side, by_index) for side in ("from", "to"))
        via = element.get("via")
        if not lanes.keys() >= {start, end, via or end}:
            continue
        if via is None and not lanes[start].junction:  # it was built with no lanes within junctions
            via, shape = f":{start} {end}", (lanes[start].shape[-1], lanes[end].shape[0])
            lanes[via] = replace(lanes[start], id=via, road=via, shape=shape, junction=ends[lanes[start].road])
            successors[via].append(end)
        successors[start].append(via or end)

    yielding: dict[str, tuple[str, ...]] = {}
    with_lights = set()
    for junction in root.iterfind("junction"):
        yielding |= _right_of_way(junction)
        if junction.get("type", "").startswith("traffic_light"):
            with_lights.add(file.text(junction, "id"))
    for id, lane in lanes.items():
        lanes[id] = replace(lane, successors=tuple(successors[id]), yields_to=yielding.get(id))
    return lanes, with_lights


def _admits_cars(lane: Element) -> bool:
    cars = {"passenger", "all"}
    if lane.get("allow"):
        return not cars.isdisjoint(lane.get("allow").split())
    return cars.isdisjoint(lane.get("disallow", "").split())


def _lane(file: RoadFile, element: Element, edge: str, *, is_internal: bool) -> Lane:
    return Lane(
        id=file.text(element, "id"),
        road=edge,
        shape=_shape(file, element),
        width=file.number(element, "width", USUAL_WIDTH),
        limit=file.number(element, "speed"),
        junction=edge[1:].rpartition("_")[0] if is_internal else "",  # such an edge is named :JUNCTION_INDEX
    )


def _shape(file: RoadFile, lane: Element) -> tuple[Point, ...]:
    points = []
    for written in file.text(lane, "shape").split():
        x, _, rest = written.partition(",")
        points.append((file.parsed(lane, "shape", x), file.parsed(lane, "shape", rest.partition(",")[0])))
    if len(points) < 2:
        raise file.error(lane, "a lane's shape needs two points or more")
    return tuple(points)


def _connected(file: RoadFile, connection: Element, side: str, by_index: dict[tuple[str, str], str]) -> str:
    edge, index = file.text(connection, side), file.text(connection, f"{side}Lane")
    if (edge, index) not in by_index:
        raise file.error(connection, f"there is no lane {index} of an edge '{edge}'")
    return by_index[edge, index]


def _right_of_way(junction: Element) -> dict[str, tuple[str, ...]]:
    """To which of the junction's lanes each gives way. A response has a bit for each, the first on the right."""
    inner = junction.get("intLanes", "").split()
    responses = {request.get("index"): request.get("response", "") for request in junction.iterfind("request")}
    yielding = {}
    for index, id in enumerate(inner):
        if bits := responses.get(str(index)):
            yielding[id] = tuple(other for other, bit in zip(inner, reversed(bits), strict=False) if bit == "1")
    return yielding
