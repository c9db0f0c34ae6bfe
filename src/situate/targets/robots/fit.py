"""Checks that a class's shape, by which tests are placed and judged, agrees with its robot's model.

A shape that leaves a part of the robot out would let a contact of that part pass. So that is an error, while a shape
that is much too large can only fail a run, and gets a warning.
"""

import math

import shapely

from situate.model.lidar import Lidar
from situate.model.shape import Point, Shape
from situate.targets.robots.description import RobotModel

TOLERANCE = 0.001
"""Metres by which a model may stick out of its shape, as sizes are written to the millimetre."""


def misfit(model: RobotModel, shape: Shape) -> str:
    """Why the shape is too small; empty if it is not. Of a range of sizes, the least counts."""
    if not shape.solid:
        return "has no solid shape"
    beyond = _sticks_out(model, shape)
    if beyond > TOLERANCE:
        return f"is smaller than the model, which sticks out of it by {beyond:.3f} m"
    if shape.heights and (shape.heights[0] > 0 or shape.heights[1] < model.height - TOLERANCE):
        return f"does not reach from the floor to the model's top, at {model.height:.3f} m"
    return ""


def holds(shape: Shape, lidar: Lidar) -> bool:
    is_low_enough = shape.heights is None or lidar.z <= shape.heights[1] + TOLERANCE
    return is_low_enough and _furthest_off(shape, [(lidar.x, lidar.y)]) <= TOLERANCE


def is_much_larger(model: RobotModel, shape: Shape) -> bool:
    """Than the least disc that holds the model."""
    corners = shape.points or [(shape.length[1] / 2, 0.0 if shape.kind == "disc" else shape.width[1] / 2)]
    return max(math.hypot(*corner) for corner in corners) > 1.5 * _radius(model) + 0.02


def fitting_shapes(model: RobotModel, type: str) -> str:
    """Declarations that would fit, for a hint."""
    xs, ys = zip(*model.outline, strict=True)
    back, front, right, left = -_up(-min(xs)), _up(max(xs)), -_up(-min(ys)), _up(max(ys))
    if abs(back + front) < 0.01 and abs(left + right) < 0.01:
        cornered = f"box({2 * max(front, -back):g} m, {2 * max(left, -right):g} m)"
    else:
        corners = (front, left), (back, left), (back, right), (front, right)
        cornered = f"polygon({', '.join(f'({x:g} m, {y:g} m)' for x, y in corners)})"
    heights = f"from 0 m to {_up(model.height):g} m"
    return f"write 'shape {type}: disc({_up(_radius(model)):g} m) {heights}', or 'shape {type}: {cornered} {heights}'"


def _sticks_out(model: RobotModel, shape: Shape) -> float:
    # Not its corners alone: a notch in the shape may cut into a side of the model.
    rim = shapely.Polygon(model.outline).exterior.segmentize(max(TOLERANCE, _radius(model) / 500))
    return _furthest_off(shape, list(rim.coords))


def _furthest_off(shape: Shape, points: list[Point]) -> float:
    if shape.kind == "disc":
        return max(math.hypot(*point) for point in points) - shape.length[0] / 2
    x, y = shape.length[0] / 2, shape.width[0] / 2
    figure = shapely.Polygon(shape.points) if shape.points else shapely.box(-x, -y, x, y)
    return float(shapely.distance(shapely.points(points), figure).max())


def _radius(model: RobotModel) -> float:
    return max(math.hypot(*corner) for corner in model.outline)


def _up(metres: float) -> float:
    return math.ceil(metres * 1000 - 0.1) / 1000
