"""The topics of one driven robot: its odometry, transforms, scan and command."""

import cmath
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec.structs import asdict

from situate.bags.readings import Pose, Reading
from situate.model.expression import COMMAND
from situate.ros import standard
from situate.ros.standard import Frames, RosMessage

_SHORTEST_SPAN = 10_000
"""Microseconds over which a velocity is worked out. Over less, the trace's rounding would show."""


class RobotTopics:
    def __init__(self, namespace: str, readings: Sequence[Reading]) -> None:
        """The subject has no `namespace`. The others' frames begin with theirs, so that all fit into one tree."""
        self._prefix = f"/{namespace}" if namespace else ""
        self._frames = Frames()
        if namespace:
            own = {name: f"{namespace}/{frame}" for name, frame in asdict(self._frames).items() if name != "map"}
            self._frames = Frames(**own)
        self._readings = {reading.time: reading for reading in readings}
        self._period = (readings[1].time - readings[0].time) / 1e6 if len(readings) > 1 else 0.0
        self._lidar = next((reading.lidar for reading in readings if reading.lidar), None)
        self._senses_pose = any(reading.pose for reading in readings)
        self._earlier: tuple[int, Pose] | None = None
        self._velocity: RosMessage = None

    def fixed_transforms(self) -> list[RosMessage]:
        return standard.fixed_transforms(0, self._lidar, self._frames).transforms if self._lidar else []

    def at(self, time: int, values: Mapping[str, Any]) -> Iterator[tuple[str, RosMessage]]:
        """Topics with their messages. `values` are the robot's attributes."""
        reading = self._readings.get(time)
        pose, velocity = self._sensed_motion(reading) if self._senses_pose else self._traced_motion(time, values)
        if pose:
            yield "/tf", standard.moving_transforms(time, asdict(pose), self._frames)
            yield f"{self._prefix}/odom", standard.odometry(time, asdict(pose), velocity, self._frames)
        if reading and reading.ranges and self._lidar:
            ranges = [math.inf if metres is None else metres for metres in reading.ranges]
            yield f"{self._prefix}/scan", standard.scan(time, ranges, self._lidar, self._frames, self._period)
        command = [values.get(COMMAND + key) for key in ("speed", "turn", "lateral")]
        if any(isinstance(part, float) for part in command):
            parts = (part if isinstance(part, float) else 0.0 for part in command)
            yield f"{self._prefix}/cmd_vel", standard.twist(*parts)

    def _sensed_motion(self, reading: Reading | None) -> tuple[Pose | None, RosMessage]:
        if reading is None:
            return None, None
        return reading.pose, standard.twist(reading.speed or 0.0, reading.turn or 0.0, reading.lateral or 0.0)

    def _traced_motion(self, time: int, values: Mapping[str, Any]) -> tuple[Pose | None, RosMessage]:
        """A trace's speed has no direction, so that comes from the way since an earlier instant."""
        if "x" not in values or "y" not in values:
            self._earlier = None
            return None, None
        pose = Pose(values["x"], values["y"], values.get("heading", 0.0))
        if self._earlier is None:
            self._earlier, self._velocity = (time, pose), standard.twist(values.get("speed", 0.0), 0.0)
        then, before = self._earlier
        if time - then >= _SHORTEST_SPAN:
            seconds = (time - then) / 1e6
            turned = math.remainder(pose.heading - before.heading, math.tau)
            way = complex(pose.x - before.x, pose.y - before.y) / cmath.rect(1, before.heading + turned / 2)
            velocity = cmath.rect(values.get("speed", abs(way) / seconds), cmath.phase(way) if way else 0.0)
            self._earlier, self._velocity = (time, pose), standard.twist(velocity.real, turned / seconds, velocity.imag)
        return pose, self._velocity
