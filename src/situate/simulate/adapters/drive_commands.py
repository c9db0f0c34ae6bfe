"""The commands that a wheeled robot takes, in whichever simulator."""

import math

import msgspec
from msgspec import Struct

from situate.simulate.adapter import Command, CommandError
from situate.targets.robots.description import Drive as Kind
from situate.targets.robots.description import Robot
from situate.targets.robots.kinematics import COMMANDS, steering_for


class DriveCommand(Struct, forbid_unknown_fields=True):
    speed: float = 0.0
    turn: float = 0.0
    lateral: float = 0.0
    steering: float = 0.0


def checked_command(command: Command, robot: str | None, kind: Kind = "differential") -> DriveCommand:
    """Another drive's key may be 0, as it is in a ROS Twist."""
    try:
        checked = msgspec.convert(command, DriveCommand)
    except msgspec.ValidationError as error:
        problem = str(error)
    else:
        if checked.lateral and kind != "omni":
            problem = f"a {kind} drive cannot move sideways"
        elif checked.steering and kind != "car":
            problem = "only a car has 'steering'"
        else:
            return checked
    *first, last = (f"'{key}' in {unit}" for key, unit in COMMANDS[kind].items())
    raise CommandError(f"{problem}; it takes {', '.join(first)} and {last}", robot=robot)


def within_limits(command: DriveCommand, robot: Robot) -> DriveCommand:
    """What the drive makes for. A car's `turn` becomes steering, and adds to that which is given."""
    share = min(1.0, robot.max_speed / (math.hypot(command.speed, command.lateral) or 1.0))
    speed, lateral = share * command.speed, share * command.lateral
    if robot.drive != "car":
        return DriveCommand(speed, _clamped(command.turn, robot.max_turn), lateral)
    steering = command.steering + steering_for(robot, command.speed, command.turn)  # so it keeps to the curve asked for
    return DriveCommand(speed, steering=_clamped(steering, robot.max_steering))


def _clamped(value: float, most: float) -> float:
    return min(max(value, -most), most)
