"""What a command asks of a drive, and how fast each wheel must turn for that."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from situate.targets.robots.description import Drive, Robot, Wheel

COMMANDS: dict[Drive, dict[str, str]] = {
    "differential": {"speed": "m/s", "turn": "rad/s"},
    "car": {"speed": "m/s", "turn": "rad/s", "steering": "rad"},
    "omni": {"speed": "m/s", "turn": "rad/s", "lateral": "m/s"},
}
"""The keys that each drive takes, with their units."""


class Twist(NamedTuple):
    """A motion in the robot's own frame. A car's is that of its rear axle."""

    speed: float = 0.0
    lateral: float = 0.0
    turn: float = 0.0


def steering_for(robot: Robot, speed: float, turn: float) -> float:
    """The steering angle at which a car turns so fast. One that stands cannot turn."""
    return math.atan(turn * robot.wheelbase / speed) if speed else 0.0


def steering_of(robot: Robot, wheel: Wheel, steering: float) -> float:
    """The angle of one steered wheel, by Ackermann's rule that all wheels circle one point."""
    curvature = math.tan(steering) / robot.wheelbase
    return math.atan2(curvature * (wheel.x - robot.rear_axle), 1 - curvature * wheel.y)


def wheel_speeds(robot: Robot, wheels: Sequence[Wheel], twist: Twist) -> list[float]:
    """In radians a second, of each wheel's joint. A steered wheel is taken to point where it goes."""
    speed, lateral, turn = twist
    if robot.drive == "differential":
        turn *= _skid_factor(wheels)
    speeds = []
    for wheel in wheels:
        ahead = speed - turn * wheel.y
        if robot.drive == "omni":
            grip = wheel.heading + wheel.slant
            along = (ahead * math.cos(grip) + (lateral + turn * wheel.x) * math.sin(grip)) / math.cos(wheel.slant)
        else:
            if wheel.steering:
                ahead = math.copysign(math.hypot(ahead, turn * (wheel.x - robot.rear_axle)), ahead)
            along = ahead / math.cos(wheel.heading)
        speeds.append(along / wheel.radius)
    return speeds


def _skid_factor(wheels: Sequence[Wheel]) -> float:
    """Wheels on several axles skid in a turn, and must overdo it by this factor. It is 1 for one axle.

    A body on slipping wheels turns at the rate that makes the sum of the squared slips least, and this undoes that.
    """
    middle_x = sum(wheel.x for wheel in wheels) / len(wheels)
    middle_y = sum(wheel.y for wheel in wheels) / len(wheels)
    along = sum((wheel.x - middle_x) ** 2 for wheel in wheels)
    across = sum((wheel.y - middle_y) ** 2 for wheel in wheels)
    return 1 + along / across
