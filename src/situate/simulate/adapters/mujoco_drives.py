"""The drives of the built-in body in MuJoCo, whose actuators push the body itself, and the commands of all drives."""

import math
from typing import Protocol

import msgspec
import mujoco
import numpy
from msgspec import Struct

from situate.simulate.adapter import Command, CommandError, SetupError
from situate.targets.robots.description import Drive as Kind
from situate.targets.robots.description import Robot
from situate.targets.robots.kinematics import COMMANDS, steering_for

WORLD = "world.xml"


class DriveCommand(Struct, forbid_unknown_fields=True):
    speed: float = 0.0
    turn: float = 0.0
    lateral: float = 0.0
    steering: float = 0.0


class Drive(Protocol):
    def obey(self, command: DriveCommand) -> None: ...

    def fastest(self, speed: float, seconds: float) -> tuple[float, float]:
        """The speed and the rate of turn that it may bring about in so long a time, from this speed."""

    def readings(self) -> dict[str, float]:
        """The sensors that only its kind has, but for the lateral speed."""


def named(model: mujoco.MjModel, kind: int, name: str) -> int:
    index: int = mujoco.mj_name2id(model, kind, name)
    if index < 0:
        raise SetupError(f"{WORLD} has nothing named '{name}'")
    return index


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


class DifferentialDrive:
    """Its limits are those in the file, which a user's template may have written."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, body: int, suffix: str) -> None:
        self._ctrl = data.ctrl
        self._forward, self._turn = (_actuator(model, name + suffix) for name in ("speed", "turn"))
        self._max_speed = _most(model.actuator_ctrllimited, model.actuator_ctrlrange, self._forward)
        self._max_turn = _most(model.actuator_ctrllimited, model.actuator_ctrlrange, self._turn)
        force = _most(model.actuator_forcelimited, model.actuator_forcerange, self._forward)
        self._acceleration = force / float(model.body_subtreemass[body])
        self._command = DriveCommand()

    def obey(self, command: DriveCommand) -> None:
        self._command = command
        self._ctrl[self._forward], self._ctrl[self._turn] = command.speed, command.turn

    def fastest(self, speed: float, seconds: float) -> tuple[float, float]:
        wanted = min(abs(self._command.speed), self._max_speed, speed + self._acceleration * seconds)
        return wanted, min(abs(self._command.turn), self._max_turn)

    def readings(self) -> dict[str, float]:
        return {}


class OmniDrive:
    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, robot: Robot, suffix: str) -> None:
        self._ctrl, self._robot = data.ctrl, robot
        self._actuators = [_actuator(model, name + suffix) for name in ("speed", "lateral", "turn")]
        self._gain = float(model.actuator_gainprm[self._actuators[0], 0])
        self._wanted = DriveCommand()

    def obey(self, command: DriveCommand) -> None:
        self._wanted = wanted = within_limits(command, self._robot)
        # A curve takes a force towards its centre. The actuators would otherwise give it only by lagging.
        lead = wanted.turn / self._gain
        self._ctrl[self._actuators] = (
            wanted.speed - lead * wanted.lateral,
            wanted.lateral + lead * wanted.speed,
            wanted.turn,
        )

    def fastest(self, speed: float, seconds: float) -> tuple[float, float]:
        wanted = math.hypot(self._wanted.speed, self._wanted.lateral)
        # It can speed up along both of its axes at once.
        return min(1.1 * wanted, speed + math.sqrt(2) * self._robot.acceleration * seconds), abs(self._wanted.turn)

    def readings(self) -> dict[str, float]:
        return {}


class CarDrive:
    """Each axle has an actuator that keeps it from sliding. Steering turns the front one."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, robot: Robot, suffix: str) -> None:
        self._ctrl, self._robot = data.ctrl, robot
        self._forward = _actuator(model, f"speed{suffix}")
        self._front = model.actuator_gear[_actuator(model, f"front{suffix}")]
        self._wanted = DriveCommand()

    def obey(self, command: DriveCommand) -> None:
        self._wanted = within_limits(command, self._robot)
        self._ctrl[self._forward] = self._wanted.speed
        cos, sin = math.cos(self._wanted.steering), math.sin(self._wanted.steering)
        self._front[:] = -sin, cos, 0, 0, 0, cos * (self._robot.rear_axle + self._robot.wheelbase)

    def fastest(self, speed: float, seconds: float) -> tuple[float, float]:
        robot = self._robot
        forward = max(speed, min(abs(self._wanted.speed), speed + robot.acceleration * seconds))
        turn = forward * abs(math.tan(self._wanted.steering)) / robot.wheelbase
        return math.hypot(forward, turn * robot.rear_axle), turn

    def readings(self) -> dict[str, float]:
        return {"steering": self._wanted.steering}


def _actuator(model: mujoco.MjModel, name: str) -> int:
    return named(model, mujoco.mjtObj.mjOBJ_ACTUATOR, name)


def _clamped(value: float, most: float) -> float:
    return min(max(value, -most), most)


def _most(is_limited: numpy.ndarray, ranges: numpy.ndarray, actuator: int) -> float:
    return float(abs(ranges[actuator]).max()) if is_limited[actuator] else math.inf
