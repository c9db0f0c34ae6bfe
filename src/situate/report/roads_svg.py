"""Draws the lanes of a site's road network that a plan shows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache

import shapely
from markupsafe import Markup

from situate.model.roads import RoadNetwork
from situate.model.scene import SceneObject
from situate.model.shape import Point
from situate.model.specification import Specification
from situate.report import svg
from situate.semantics.junctions import survey
from situate.semantics.town import Town, pose_of, side_of

Window = tuple[float, float, float, float]
"""West, south, east and north, in metres."""


def roads_drawing(specification: Specification, window: Window, onto: Callable[[Point], Point], scale: float) -> Markup:
    """Each lane is a band with a line along its middle. Where an arm goes on past the network, it is dashed."""
    assert specification.site and specification.site.roads
    network, frame = specification.site.roads, shapely.box(*window)
    lanes, tree = list(network.lanes.values()), _tree(network)
    surfaces, middles = [], []
    for index in sorted(tree.query(frame, predicate="intersects")):
        points = svg.points(map(onto, tree.geometries[index].simplify(0.3 / scale).coords))
        surfaces.append(svg.element("polyline", points=points, stroke_width=lanes[index].width * scale))
        middles.append(svg.element("polyline", points=points))
    beyond = [svg.line(*map(onto, line), stroke=svg.FAINT, dashed=True) for line in _beyond(specification, frame)]
    return svg.element(
        "g",
        svg.element("g", *surfaces, style=f"fill:none;stroke:{svg.FAINT};opacity:.2;stroke-linejoin:round"),
        svg.element("g", *middles, style=f"fill:none;stroke:{svg.FAINT};stroke-width:.4"),
        svg.element("g", *beyond, style="opacity:.5"),
        class_="lanes",
    )


def network_corners(network: RoadNetwork) -> Sequence[Point]:
    west, south, east, north = shapely.total_bounds(_tree(network).geometries).tolist()
    return (west, south), (east, north)


def junctions_as_objects(specification: Specification) -> Iterator[SceneObject]:
    """Each is named by its id and its arms."""
    assert specification.site and specification.site.roads
    for junction in survey(specification.site.roads).junctions:
        for type, role in specification.site.junction_roles.items():
            if junction.side <= role.side[1]:
                side, (x, y, heading) = side_of(role, junction), pose_of(junction)
                id = f"{junction.id}: {junction.shape}"
                yield SceneObject(id=id, type=type, shape="area", x=x, y=y, heading=heading, length=side, width=side)
                break


def _beyond(specification: Specification, frame: shapely.Polygon) -> Iterable[Sequence[Point]]:
    """The straight ends of the lanes of the junctions in sight."""
    town = Town(specification)
    ends: dict[Sequence[Point], None] = {}
    for type in town.junction_roles:
        for junction in survey(town.network).junctions:
            if frame.contains(shapely.Point(junction.x, junction.y)) and not _is_overview(town.network, frame):
                cut = town.cut_out(type, junction)
                for stretches, step in (cut.inward, -1), (cut.outward, 1):
                    unmapped = (one.line for one in stretches.values() if one.mapped < one.line.length - 1)
                    ends |= {tuple(line.coords[::step][-2:]): None for line in unmapped}
    return list(ends)


def _is_overview(network: RoadNetwork, frame: shapely.Polygon) -> bool:
    return bool(frame.covers(shapely.MultiPoint(network_corners(network))))


@lru_cache(maxsize=2)
def _tree(network: RoadNetwork) -> shapely.STRtree:
    return shapely.STRtree([shapely.LineString(lane.shape) for lane in network.lanes.values()])
