"""Drives a robot that has a model: its motors turn its wheels, and only their friction on the floor moves it.

As a real base's controller does, the drive ramps the motion that is asked for, within the robot's acceleration, and
gives each wheel the speed for that motion. The motors are geared, and hold that speed unless they stall.
"""

import math

import mujoco

from situate.simulate.adapter import SimulationError
from situate.simulate.adapters.drive_commands import DriveCommand, within_limits
from situate.simulate.adapters.mujoco_drives import named
from situate.targets.mujoco import GRIP
from situate.targets.robots.description import Robot, RobotModel
from situate.targets.robots.kinematics import Twist, steering_of, wheel_speeds

MOST_TILT = math.radians(30)
STEERING_RATE = 5.0
"""Radians a second."""


class WheelDrive:
    def __init__(
        self, model: mujoco.MjModel, data: mujoco.MjData, id: str, robot: Robot, built: RobotModel, speed: float
    ) -> None:
        """The robot starts at this `speed`, with its wheels rolling."""
        self._id, self._robot, self._wheels = id, robot, built.wheels
        self._ctrl, self._qpos, self._qvel = data.ctrl, data.qpos, data.qvel
        joint, actuator = mujoco.mjtObj.mjOBJ_JOINT, mujoco.mjtObj.mjOBJ_ACTUATOR
        self._tilt = data.qpos[model.jnt_qposadr[named(model, joint, f"pitch:{id}")] :][:2]  # and then the roll
        self._motors: dict[int, int] = {}  # by the index of the wheel, like the next
        self._steerers: dict[int, int] = {}
        self._upright: list[int] = []  # where the angles of wheels with rollers are kept
        self._spins: list[int] = []  # where their speeds are kept
        for index, wheel in enumerate(built.wheels):
            spin = named(model, joint, f"wheel{index}:{id}")
            self._spins.append(int(model.jnt_dofadr[spin]))
            if wheel.is_driven:
                self._motors[index] = named(model, actuator, f"wheel{index}:{id}")
            if wheel.steering:
                self._steerers[index] = named(model, actuator, f"steering{index}:{id}")
            if robot.drive == "omni":
                self._upright += model.jnt_qposadr[[spin, named(model, joint, f"rollers{index}:{id}")]].tolist()
        self._lever = max(math.hypot(wheel.x, wheel.y) for wheel in built.wheels)
        self._wanted = DriveCommand()
        self._ramped = DriveCommand(speed)
        self._qvel[self._spins] = self._turn_wheels()

    def obey(self, command: DriveCommand) -> None:
        self._wanted = within_limits(command, self._robot)

    @property
    def is_steady(self) -> bool:
        """Whether timesteps can pass without `prepare`."""
        return self._ramped == self._wanted and not self._upright

    def prepare(self, timestep: float) -> None:
        """Sets the motors for the next timestep."""
        if self._upright:
            # A wheel with rollers is a ball that is driven about one axis, and free about another. A ball is the same
            # at any angle, so it is turned back, which keeps the free axis where the roller on the floor has it.
            self._qpos[self._upright] = 0.0
        now, wanted = self._ramped, self._wanted
        if now == wanted:
            return
        most = self._robot.acceleration * timestep
        missing = math.hypot(wanted.speed - now.speed, wanted.lateral - now.lateral)
        speed, lateral = wanted.speed, wanted.lateral
        if missing > most:
            speed = now.speed + (speed - now.speed) * most / missing
            lateral = now.lateral + (lateral - now.lateral) * most / missing
        turn = _towards(now.turn, wanted.turn, most / self._lever)
        steering = _towards(now.steering, wanted.steering, STEERING_RATE * timestep)
        self._ramped = DriveCommand(speed, turn, lateral, steering)
        self._turn_wheels()

    def stall(self, actual: Twist) -> None:
        """The robot is against a solid, and moves like this. Its motors give way, and push as hard as they accelerate.

        Wheels that spun on would make it hop, as MuJoCo lifts a contact that slides fast.
        """
        now, slip = self._ramped, self._robot.acceleration / GRIP
        speed = _slowed(now.speed, actual.speed, slip)
        lateral = _slowed(now.lateral, actual.lateral, slip)
        turn = _slowed(now.turn, actual.turn, slip / self._lever)
        self._ramped = DriveCommand(speed, turn, lateral, now.steering)
        self._qvel[self._spins] = self._turn_wheels()

    def check_upright(self) -> None:
        """Its footprint would no longer say where it is."""
        if max(map(abs, self._tilt.tolist())) > MOST_TILT:
            raise SimulationError(
                f"{self._id} has tipped over; check its model's casters and masses, and its acceleration"
            )

    def fastest(self, speed: float, seconds: float) -> tuple[float, float]:
        now, wanted, robot = self._ramped, self._wanted, self._robot
        ramped = math.hypot(now.speed, now.lateral)
        ahead = max(ramped, min(math.hypot(wanted.speed, wanted.lateral), ramped + robot.acceleration * seconds))
        turn = max(abs(now.turn), abs(wanted.turn))
        if robot.drive == "car":
            turn = ahead * math.tan(max(abs(now.steering), abs(wanted.steering))) / robot.wheelbase
        # Its origin may lie off the point about which it turns, and it sways on its wheels.
        return 1.1 * (ahead + turn * self._lever), 1.1 * turn

    def readings(self) -> dict[str, float]:
        return {"steering": self._ramped.steering} if self._robot.drive == "car" else {}

    def _turn_wheels(self) -> list[float]:
        """Sets the motors for the ramped motion. Returns the speeds that this gives all wheels."""
        now, robot = self._ramped, self._robot
        turn = now.speed * math.tan(now.steering) / robot.wheelbase if robot.drive == "car" else now.turn
        speeds = wheel_speeds(robot, self._wheels, Twist(now.speed, now.lateral, turn))
        for index, motor in self._motors.items():
            self._ctrl[motor] = speeds[index]
        for index, steerer in self._steerers.items():
            self._ctrl[steerer] = steering_of(robot, self._wheels[index], now.steering)
        return speeds


def _slowed(asked: float, actual: float, slip: float) -> float:
    """Down to `slip` above the actual speed. Geared wheels do not roll back as the robot rebounds."""
    sign = math.copysign(1.0, asked)
    return sign * min(abs(asked), max(sign * actual, 0.0) + slip)


def _towards(value: float, goal: float, most: float) -> float:
    return goal if abs(goal - value) <= most else value + math.copysign(most, goal - value)
