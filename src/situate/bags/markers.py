"""Draws a world as the markers that RViz and Foxglove show: objects with their names, walls and lanes."""

import math
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy

from situate.bags.file import message
from situate.model.roads import RoadNetwork
from situate.model.shape import Point
from situate.semantics.footprint import Disc, Rectangle
from situate.semantics.walls import Wall
from situate.semantics.world import Entity

_CUBE, _SPHERE, _CYLINDER, _LINE_LIST, _TEXT = 1, 2, 3, 5, 9
_ADD, _DELETE_ALL = 0, 3
_FRAME = "map"

_HEIGHT = 0.3
"""Metres, of a solid whose height the trace does not give."""
_LINE = 0.03
_DOT = 0.1
_LETTERS = 0.2


class _Colour(NamedTuple):
    r: float
    g: float
    b: float
    a: float = 1.0


_DRIVEN = _Colour(0.0, 0.45, 0.9, 0.8)
_SOLID = _Colour(0.9, 0.6, 0.0, 0.8)
_AREA = _Colour(0.0, 0.6, 0.5)
_GREY = _Colour(0.55, 0.55, 0.55)


def marker_array(markers: Iterable[Any]) -> Any:
    """It replaces all that its topic has shown, so a player that jumps to any time draws the right picture."""
    clear = _marker("", 0, _CUBE, _GREY, (1.0, 1.0, 1.0), action=_DELETE_ALL)
    return message("visualization_msgs/msg/MarkerArray", markers=[clear, *markers])


def object_markers(entity: Entity, number: int, *, is_driven: bool) -> list[Any]:
    """Its figure, under the name of its class, and its id. There are none while it has no place."""
    footprint, values = entity.footprint(), entity.values
    if footprint is None:
        return []
    x, y, heading = values["x"], values["y"], values.get("heading", 0.0)
    is_flat = entity.shape is not None and not entity.shape.solid
    colour = _DRIVEN if is_driven else _AREA if is_flat else _SOLID
    height = 0.0 if is_flat else values.get("height") or _HEIGHT
    pose = x, y, height / 2, heading
    if isinstance(footprint, Disc) and not footprint.radius:
        figure = _marker(entity.type, number, _SPHERE, colour, (_DOT, _DOT, _DOT), pose)
    elif isinstance(footprint, Disc):
        size = 2 * footprint.radius, 2 * footprint.radius, height
        figure = _marker(entity.type, number, _CYLINDER, colour, size, pose)
    elif isinstance(footprint, Rectangle) and not is_flat:
        size = 2 * footprint.half_length, 2 * footprint.half_width, height
        figure = _marker(entity.type, number, _CUBE, colour, size, pose)
    else:
        figure = _lines(entity.type, number, pairwise((*footprint.points, footprint.points[0])), colour, _LINE)
    # The names of cars are read from further away than those of cats.
    letters = _LETTERS if is_flat else max(_LETTERS, min(values.get("length", 0.0), values.get("width", 0.0)) / 2)
    label = _marker("names", number, _TEXT, colour, (0.0, 0.0, letters), (x, y, height + letters, 0.0), text=entity.id)
    return [figure, label]


def wall_markers(walls: Sequence[Wall]) -> list[Any]:
    return [_lines("walls", 0, walls, _GREY, 2 * _LINE)] if walls else []


def lane_markers(roads: RoadNetwork, places: Sequence[Point], reach: float) -> list[Any]:
    """The middle of each lane that comes within `reach` of the rectangle around the places. A town may be large."""
    if not places:
        return []
    xs, ys = zip(*places, strict=True)
    pieces: list[Wall] = []
    for lane in roads.lanes.values():
        lane_xs, lane_ys = zip(*lane.shape, strict=True)
        is_near_in_x = min(lane_xs) <= max(xs) + reach and max(lane_xs) >= min(xs) - reach
        if is_near_in_x and min(lane_ys) <= max(ys) + reach and max(lane_ys) >= min(ys) - reach:
            pieces += pairwise(lane.shape)
    return [_lines("lanes", 0, pieces, _GREY, 5 * _LINE)] if pieces else []


def _lines(group: str, number: int, lines: Iterable[Wall], colour: _Colour, width: float) -> Any:
    points = [message("geometry_msgs/msg/Point", x=x, y=y, z=0.01) for line in lines for x, y in line]
    return _marker(group, number, _LINE_LIST, colour, (width, 0.0, 0.0), points=points)


def _marker(
    group: str,
    number: int,
    type: int,
    colour: _Colour,
    size: tuple[float, float, float],
    pose: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 0.0),
    *,
    points: Sequence[Any] = (),
    text: str = "",
    action: int = _ADD,
) -> Any:
    x, y, z, heading = pose
    position = message("geometry_msgs/msg/Point", x=x, y=y, z=z)
    turned = message("geometry_msgs/msg/Quaternion", x=0.0, y=0.0, z=math.sin(heading / 2), w=math.cos(heading / 2))
    return message(
        "visualization_msgs/msg/Marker",
        ns=group,
        id=number,
        type=type,
        action=action,
        pose=message("geometry_msgs/msg/Pose", position=position, orientation=turned),
        scale=message("geometry_msgs/msg/Vector3", x=size[0], y=size[1], z=size[2]),
        color=message("std_msgs/msg/ColorRGBA", **colour._asdict()),
        points=list(points),
        text=text,
        **_common_fields(),
    )


@cache
def _common_fields() -> dict[str, Any]:
    """The time 0 stands for the latest, so a marker needs no new stamp while its object stays as it is."""
    header = message(
        "std_msgs/msg/Header", stamp=message("builtin_interfaces/msg/Time", sec=0, nanosec=0), frame_id=_FRAME
    )
    nothing = numpy.zeros(0, numpy.uint8)
    return {
        "header": header,
        "lifetime": message("builtin_interfaces/msg/Duration", sec=0, nanosec=0),
        "frame_locked": False,
        "colors": [],
        "texture_resource": "",
        "texture": message("sensor_msgs/msg/CompressedImage", header=header, format="", data=nothing),
        "uv_coordinates": [],
        "mesh_resource": "",
        "mesh_file": message("visualization_msgs/msg/MeshFile", filename="", data=nothing),
        "mesh_use_embedded_materials": False,
    }
