"""What the bodies of a Gazebo world are made of, and which of them meet and see each other.

A robot stands on two or more wheels, and meets solids by a thin plate in the shape of its footprint, at the height of
its mass. So an impact stops it without throwing it over, and a contact in the physics is one for the requirements too.

Two shapes collide if their masks share a bit, and a lidar sees a shape whose flags have its robot's bit. Each robot has
a bit of its own. A solid lacks that bit if the robot fits under it, or carries it.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from situate.model.lidar import LOW_PLANE
from situate.model.shape import Point, Shape, ShapeKind, Span
from situate.targets.forms import Form
from situate.targets.robots.description import Robot, RobotModel, Vector
from situate.targets.robots.kinematics import Twist, wheel_speeds
from situate.targets.solids import seen_span
from situate.targets.view import Item, View

GROUND, ROBOTS, MOVERS = 1, 2, 4
"""The bits by which wheels meet the ground, robots meet each other, and what walks in an export meets solids."""
EVERY_BIT = 0xFFFF
MOST_ROBOTS = 13
"""Gazebo's masks have 16 bits."""

PLATE = 0.02
"""The thickness of a robot's plate, in metres."""
SKIRT = 0.5
"""Metres by which what stands on the ground goes on below it. A ray of Gazebo's lidar sinks, and would pass under."""
INSET = 0.0002
"""Metres by which a plate is smaller than its footprint. Else a timestep that ends right at a solid could stop the
robot a hair before it, and the trace would have the contact only later, without its speed."""

_CASTER_GAP = 0.0001  # so that the built-in body's weight is on its wheels
_GRAVITY = 9.8
_GRIP = 50.0  # metres a second squared that a tyre that has to skid gives for each metre a second of slip


class Ball(NamedTuple):
    """A wheel or a caster. A ball meets the ground in one point, as a tyre does."""

    x: float
    y: float
    z: float
    radius: float


class Outline(NamedTuple):
    shape: ShapeKind
    length: float
    width: float
    points: Sequence[Point]


class Chassis(NamedTuple):
    bit: int
    topics: str  # what the names of its topics start with
    mass: float
    centre_of_mass: Vector
    inertia: tuple[float, ...]  # xx, yy, zz, xy, xz, yz
    plate_height: float
    left: Sequence[Ball]
    right: Sequence[Ball]
    casters: Sequence[Ball]
    wheel_mass: float
    separation: float  # as the drive is to reckon with it
    axle: float  # the x of the point about which it turns
    friction: float
    slip: float  # metres a second for each newton
    torque: float  # at which a wheel stalls
    turn_acceleration: float | None


def bit_of(number: int) -> int:
    """Of the `number`th driven robot."""
    return 8 << number


def chassis_of(view: View, item: Item, number: int) -> Chassis:
    robot = item.robot
    assert robot is not None
    if robot.drive != "differential":
        view.fail(f'Gazebo has differential drives only, and {item.type} has drive = "{robot.drive}"; use MuJoCo')
    topics = "" if item.is_subject else f"/{item.name}"
    if robot.model is None:
        return _built_in(item, robot, bit_of(number), topics)
    if len({round(wheel.radius, 5) for wheel in robot.model.wheels}) > 1:
        view.fail(f"Gazebo's drive needs wheels of one size, and those of {robot.model.file} differ")
    return _of_model(robot, robot.model, bit_of(number), topics)


def plate_outline(item: Item) -> Outline:
    points: Sequence[Point] = ()
    if item.points:
        import shapely

        inner = shapely.Polygon(item.points).buffer(-INSET, join_style="mitre")
        points = inner.exterior.coords[:-1] if inner.geom_type == "Polygon" and inner.area else item.points
    return Outline(item.shape, item.length - 2 * INSET, item.width - 2 * INSET, points)


def _built_in(item: Item, robot: Robot, bit: int, topics: str) -> Chassis:
    corners = item.points or [(item.length / 2, item.width / 2)]
    half_length = max(0.05, *(abs(x) for x, _ in corners))
    half_width = max(0.05, *(abs(y) for _, y in corners))
    radius = min(half_length / 4, half_width / 4, 0.05)
    mass = float(item.parameters.get("mass", 10.0))  # type: ignore[arg-type]
    inertia = mass * half_width**2 / 8  # small, so that it takes up a turn at once
    y = 0.7 * half_width
    return Chassis(
        bit=bit,
        topics=topics,
        mass=mass,
        centre_of_mass=(0.0, 0.0, LOW_PLANE),
        inertia=(4 * inertia, 4 * inertia, inertia, 0.0, 0.0, 0.0),
        plate_height=LOW_PLANE,
        left=[Ball(0.0, y, radius, radius)],
        right=[Ball(0.0, -y, radius, radius)],
        casters=[Ball(side * 0.8 * half_length, 0.0, radius / 2 + _CASTER_GAP, radius / 2) for side in (1, -1)],
        wheel_mass=mass / 100,
        separation=2 * y,
        axle=0.0,
        friction=10.0,
        slip=0.0,
        torque=mass * robot.acceleration * radius,
        turn_acceleration=None,
    )


def _of_model(robot: Robot, model: RobotModel, bit: int, topics: str) -> Chassis:
    wheels, count = model.wheels, len(model.wheels)
    radius = wheels[0].radius
    mass = model.mass + sum(wheel.mass for wheel in wheels)
    axle = sum(wheel.x for wheel in wheels) / count
    middle = sum(wheel.y for wheel in wheels) / count
    # Wheels on several axles skid in a turn. The drive makes up for that if it takes them to be further apart.
    skids = any(abs(wheel.x - axle) > 0.001 for wheel in wheels)
    speeds = wheel_speeds(robot, wheels, Twist(turn=1.0))
    rims = [speed * radius * math.cos(wheel.heading) for speed, wheel in zip(speeds, wheels, strict=True)]
    balls = [Ball(wheel.x, wheel.y, radius, radius) for wheel in wheels]
    # A motor stalls at twice the force that the acceleration takes. One that spun on would slew the robot round.
    force = mass * (2 * robot.acceleration + (_GRAVITY if skids else 0.0))
    return Chassis(
        bit=bit,
        topics=topics,
        mass=model.mass,
        centre_of_mass=model.centre_of_mass,
        inertia=model.inertia,
        plate_height=max(model.centre_of_mass[2], LOW_PLANE),
        left=[ball for ball in balls if ball.y > middle],
        right=[ball for ball in balls if ball.y <= middle],
        casters=(),
        wheel_mass=max(wheels[0].mass, model.mass / 200),
        separation=max(rims) - min(rims),
        axle=axle,
        friction=1.0,
        slip=count / (_GRIP * mass) if skids else 0.0,
        torque=force * radius / count,
        turn_acceleration=robot.acceleration / max(math.hypot(wheel.x, wheel.y) for wheel in wheels),
    )


class Solid(NamedTuple):
    """An object that is not driven, in one of its forms."""

    seen: Span  # the heights between which it is drawn
    met: Span  # and between which it collides
    robots: int  # the bits of those that it stops
    stops_all: bool


def solid_of(view: View, chassis: Sequence[Chassis], item: Item, form: Item | Form) -> Solid:
    bottom, top = seen_span(item, form)
    stopped = [
        bit_of(number)
        for number, robot in enumerate(view.driven)
        if not Shape(heights=robot.heights).passes(Shape(heights=form.heights))
    ]
    met = bottom, top
    if chassis and stopped:  # it must be in the way of their plates, however high it is
        met = -SKIRT, max(top, *(one.plate_height + PLATE for one in chassis))
    return Solid((bottom or -SKIRT, top), met, sum(stopped), len(stopped) == len(view.driven))


def hull_mesh(vertices: Sequence[Vector]) -> str:
    """A Wavefront mesh of the convex hull of these points."""
    import mujoco  # it has a convex hull, and is installed anyway
    import numpy

    spec = mujoco.MjSpec()
    spec.add_mesh(name="hull", uservert=numpy.ravel(vertices))
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname="hull")
    faces = spec.compile().mesh_face
    points = numpy.array(vertices)
    lines = ["o hull", *("v {} {} {}".format(*vertex) for vertex in vertices)]
    for number, face in enumerate(faces.tolist(), 1):
        first, second, third = points[face]
        normal = numpy.cross(second - first, third - first)
        lines.append("vn {:.6f} {:.6f} {:.6f}".format(*(normal / (numpy.linalg.norm(normal) or 1.0))))
        lines.append("f " + " ".join(f"{corner + 1}//{number}" for corner in face))
    return "\n".join(lines) + "\n"
