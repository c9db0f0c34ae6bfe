"""The target `mujoco`: a planar world in which each driven robot is its footprint, or a model on its wheels."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from situate.model.shape import Point
from situate.targets.forms import Form
from situate.targets.robots.description import RobotModel, Wheel
from situate.targets.robots.settings import DRIVE, DRIVE_TYPE
from situate.targets.site_map import SiteMap
from situate.targets.solids import seen_span, walls_and_closures
from situate.targets.target import TEMPLATES, Target
from situate.targets.view import Item, View

MAP_WALLS = "walls.xml"
MOST_ROBOTS = 30
"""Each has one of the bits by which MuJoCo tells what collides with what."""
CONTACT_HEIGHT = 1.0
"""Of the unseen figure by which an object meets robots, in a scene where heights count."""
WHEELS_TIMESTEP = 0.005
"""Seconds that a timestep lasts at most, where a robot stands on wheels."""
GRIP = 50.0
"""Metres a second squared that friction gives for each metre a second of a tyre's slip, up to its limit."""
_GEARING = 50
"""How much more inertia a geared motor has at the wheel than the wheel's share of the robot. So no load slows it."""


class _Mesh(NamedTuple):
    height: float
    parts: list[list[Point]]


def suffix_of(robot: str, is_first: bool) -> str:
    """What the names of a robot's joints, actuators and lidar end in."""
    return "" if is_first else f":{robot}"


def waiting_depth(number: int) -> float:
    """Where a form waits that its object does not have. Each has a depth of its own, so that none meets another."""
    return -200.0 - 20 * number


def _variables(view: View) -> dict[str, object]:
    if len(view.driven) > MOST_ROBOTS:
        view.fail(f"MuJoCo drives at most {MOST_ROBOTS} robots, and {view.test} has {len(view.driven)}")
    drives = {}
    for index, robot in enumerate(view.driven):
        drives[robot.id] = {**DRIVE, **robot.parameters, "suffix": suffix_of(robot.id, index == 0)}
    forms = [(item.id, index) for item in view.objects for index in range(len(item.forms))]
    bodies = len(view.objects) + len(forms)
    lasting_walls, closures = walls_and_closures(view, "MuJoCo")
    robots = [item.robot for item in view.driven if item.robot]
    models = [robot.model for robot in robots if robot.model]
    # Otherwise all lidars scan just above the floor, which all solids reach, and one geom serves for contact and sight.
    states_heights = any(item.heights or any(form.heights for form in item.forms) for item in view.objects)
    has_heights = states_heights or not all(robot.is_plain for robot in robots)
    return {
        "drive": next(iter(drives.values()), DRIVE),
        "drives": drives,
        "meshes": dict(_meshes(view, has_heights)),
        "has_heights": has_heights,
        "has_models": bool(models),
        "seen_span": seen_span,
        "grip": GRIP,
        "geared": _geared,
        "contact_height": CONTACT_HEIGHT,
        "wheels_timestep": WHEELS_TIMESTEP,
        "wall_height": max([1.0, *(robot.lidar.z + 0.1 for robot in robots)]),
        "depths": {form: waiting_depth(number) for number, form in enumerate(forms)},
        "lasting_walls": lasting_walls,
        "closures": closures,
        # MuJoCo keeps room for every pair of bodies as it looks for contacts.
        "megabytes": 1
        + len(view.driven)
        + 2 * len(models)
        + math.ceil(8 * bodies**2 / 1e6)
        + (8 if view.site_map else 0),
    }


def _geared(model: RobotModel, wheel: Wheel) -> float:
    """The inertia of a wheel's motor, as the wheel feels it."""
    mass = model.mass + sum(one.mass for one in model.wheels)
    return round(_GEARING * mass / len(model.wheels) * wheel.radius**2, 9)


def _meshes(view: View, has_heights: bool) -> Iterator[tuple[str, _Mesh]]:
    for item in view.objects:
        forms: dict[str, Item | Form] = {f"{item.name}:form{index}": form for index, form in enumerate(item.forms)}
        for name, form in (forms or {item.name: item}).items():
            if form.shape != "polygon":
                continue
            parts = _convex_parts(form.points)
            if has_heights:
                bottom, top = seen_span(item, form)
                yield name, _Mesh(CONTACT_HEIGHT, parts)
                yield f"{name}:seen", _Mesh(top - bottom, parts)
            else:
                yield name, _Mesh(item.height, parts)


def _convex_parts(points: tuple[Point, ...]) -> list[list[Point]]:
    """MuJoCo collides convex meshes only, so any other polygon becomes triangles."""
    import shapely

    polygon = shapely.Polygon(points)
    is_convex = polygon.equals(polygon.convex_hull)
    parts = [polygon] if is_convex else shapely.get_parts(shapely.constrained_delaunay_triangles(polygon))
    return [part.exterior.coords[:-1] for part in parts]


def _site_files(site_map: SiteMap, _: Mapping[str, object]) -> dict[str, str]:
    """For those who load the world in MuJoCo themselves. A run has only the walls near a robot in its physics."""
    lines = [
        f'<mujoco><default><default class="site-map"><geom type="box" euler="0 0 {site_map.heading}"/></default>',
        '</default><worldbody><body name="site-map" childclass="site-map">',
    ]
    for block in site_map.blocks:
        lines.append(f'<geom pos="{block.x} {block.y} 0" size="{block.length / 2} {block.width / 2} 1"/>')
    return {MAP_WALLS: "\n".join([*lines, "</body></worldbody></mujoco>\n"])}


TARGET = Target(
    templates=TEMPLATES / "mujoco",
    types={"solid": {"height": 0.8, "colour": [0.6, 0.6, 0.6]}, DRIVE_TYPE: DRIVE},
    default_type="solid",
    parameters={"timestep": 0.025},
    has_drives=True,
    variables=_variables,
    site_files=_site_files,
)
