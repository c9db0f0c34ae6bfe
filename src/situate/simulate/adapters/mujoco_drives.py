"""The drives of the built-in body in MuJoCo, whose actuators push the body itself."""

import math
from typing import Protocol

import mujoco
import numpy

from situate.simulate.adapter import SetupError
from situate.simulate.adapters.drive_commands import DriveCommand, within_limits
from situate.targets.robots.description import Robot

WORLD = "world.xml"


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


def _most(is_limited: numpy.ndarray, ranges: numpy.ndarray, actuator: int) -> float:
    return float(abs(ranges[actuator]).max()) if is_limited[actuator] else math.inf
