"""Measures the room that a real robot takes, which may be more than its model's collision shapes at rest."""

import math
from collections.abc import Iterator

import numpy
import shapely

from situate.model.shape import Point
from situate.targets.robots.settings import DriveSettings
from situate.targets.robots.tree import Tree, turning
from situate.targets.robots.wheels import LEVEL, SUSPENSION, Mounted, links_below

TRIM = 0.02
"""Metres by which a visual may reach beyond the robot, if its link has a collision shape that stands for it."""
_SWEEP_STEP = math.radians(4)


def extent_of(
    tree: Tree, mounted: list[Mounted], settings: DriveSettings, floor: float
) -> tuple[tuple[Point, ...], float]:
    """The convex outline from above, and the top. All is in the root's frame."""
    links = tree.links.values()
    # Many models give a mast or a sensor only a visual. The real one hits a shelf all the same.
    clouds = [solid.points() for link in links for solid in link.solids or link.visuals]
    clouds += _swept(tree, mounted, settings, floor)
    allowed, top = _hull(clouds).buffer(TRIM), _top(clouds)
    for link in links:
        for visual in link.visuals if link.solids else ():
            points = visual.points()
            if _top([points]) > top + TRIM or not allowed.contains(_hull([points])):
                clouds.append(points)
    return tuple(_hull(clouds).simplify(1e-5).exterior.coords[:-1]), _top(clouds)


def _swept(tree: Tree, mounted: list[Mounted], settings: DriveSettings, floor: float) -> Iterator[numpy.ndarray]:
    """The points of each steered wheel and each swivel caster, at the angles that it can take."""
    for link in tree.links.values():
        for joint in link.joints:
            is_steering = joint.name in settings.steering
            is_swivel = joint.kind == "continuous" and math.hypot(*joint.axis[:2]) < LEVEL
            if not is_steering and not is_swivel:
                continue
            clouds = [solid.points() for part in links_below(tree, link) for solid in part.solids]
            if not any(points[:, 2].min() < floor + SUSPENSION for points in clouds):
                continue  # a turret is held still, as an arm is
            most = _most_steering(mounted, settings.max_steering) if is_steering else math.pi
            rim = shapely.get_coordinates(_hull(clouds))
            offsets = numpy.column_stack([rim, numpy.full(len(rim), floor)]) - joint.anchor
            for angle in numpy.linspace(-most, most, 2 * math.ceil(most / _SWEEP_STEP) + 1):
                yield offsets @ turning(numpy.array([0.0, 0.0, 1.0]), angle)[:3, :3].T + joint.anchor


def _most_steering(mounted: list[Mounted], steering: float) -> float:
    """The wheel on the inside of the tightest curve turns further than the car's own steering angle."""
    steered = [one.wheel for one in mounted if one.wheel.steering]
    wheelbase = max(wheel.x for wheel in steered) - min(one.wheel.x for one in mounted)
    return math.atan2(wheelbase, wheelbase / math.tan(steering) - max(abs(wheel.y) for wheel in steered))


def _hull(clouds: list[numpy.ndarray]) -> shapely.Geometry:
    # As a line, the points are one geometry. A mesh may have a million.
    return shapely.LineString(numpy.concatenate(clouds)[:, :2].round(6)).convex_hull


def _top(clouds: list[numpy.ndarray]) -> float:
    return max(float(points[:, 2].max()) for points in clouds)
