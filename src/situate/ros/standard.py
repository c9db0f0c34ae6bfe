"""Makes the messages that a robot's drivers would publish: its clock, odometry, scan, transforms and map.

Times are in microseconds. A pose has the keys `x`, `y` and `heading`, as a sensor gives it. Odometry does not drift, so
the frames `map` and `odom` are both the scene's.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy
from msgspec import Struct

from situate.model.lidar import Lidar
from situate.model.occupancy import FREE, OCCUPIED, UNKNOWN, OccupancyMap
from situate.ros.types import standard_types

RosMessage = Any
"""An instance of a class of rosbags. Its `__msgtype__` names its type."""
Pose = Mapping[str, float]

_OCCUPANCY = numpy.empty(3, numpy.int8)
_OCCUPANCY[[FREE, OCCUPIED, UNKNOWN]] = 0, 100, -1


class Frames(Struct, frozen=True):
    map: str = "map"
    odom: str = "odom"
    base: str = "base_link"
    scan: str = "base_scan"


def clock(time: int) -> RosMessage:
    return _make("rosgraph_msgs/msg/Clock", stamp(time))


def odometry(time: int, pose: Pose, velocity: RosMessage, frames: Frames) -> RosMessage:
    """`velocity` is a `twist`, in the robot's own frame."""
    certain = numpy.zeros(36)
    return _make(
        "nav_msgs/msg/Odometry",
        header(time, frames.odom),
        frames.base,
        _make("geometry_msgs/msg/PoseWithCovariance", _pose(pose["x"], pose["y"], pose["heading"]), certain),
        _make("geometry_msgs/msg/TwistWithCovariance", velocity, certain),
    )


def twist(speed: float, turn: float, sideways: float = 0.0) -> RosMessage:
    return _make("geometry_msgs/msg/Twist", _vector(speed, sideways, 0.0), _vector(0.0, 0.0, turn))


def scan(time: int, ranges: Sequence[float], lidar: Lidar, frames: Frames, period: float = 0.0) -> RosMessage:
    """A ray that meets nothing is infinite, as REP 117 has it. `period` is in seconds, between two scans."""
    metres = numpy.array(ranges, numpy.float32)
    metres[metres >= numpy.float32(lidar.reach)] = math.inf
    return _make(
        "sensor_msgs/msg/LaserScan",
        header=header(time, frames.scan),
        angle_min=lidar.first,
        angle_max=lidar.first + lidar.spacing * (len(metres) - 1),
        angle_increment=lidar.spacing,
        time_increment=0.0,
        scan_time=period,
        range_min=0.0,
        range_max=lidar.reach,
        ranges=metres,
        intensities=numpy.zeros(0, numpy.float32),
    )


def moving_transforms(time: int, pose: Pose, frames: Frames) -> RosMessage:
    """For `/tf`. Where the map's frame has no name, the robot's own localisation is left to place `odom`."""
    transforms = [_transform(time, frames.map, frames.odom, _vector(0.0, 0.0, 0.0), 0.0)] if frames.map else []
    transforms.append(_transform(time, frames.odom, frames.base, _vector(pose["x"], pose["y"], 0.0), pose["heading"]))
    return _make("tf2_msgs/msg/TFMessage", transforms)


def fixed_transforms(time: int, lidar: Lidar, frames: Frames) -> RosMessage:
    """For `/tf_static`: the lidar's mount, unless scans are in the robot's own frame."""
    mount = _transform(time, frames.base, frames.scan, _vector(lidar.x, lidar.y, lidar.z), lidar.heading)
    return _make("tf2_msgs/msg/TFMessage", [] if frames.scan == frames.base else [mount])


def occupancy_grid(time: int, floor: OccupancyMap, frames: Frames) -> RosMessage:
    origin = _pose(*floor.origin)
    info = _make("nav_msgs/msg/MapMetaData", stamp(time), floor.resolution, floor.columns, floor.rows, origin)
    cells = _OCCUPANCY[numpy.frombuffer(floor.cells, numpy.uint8)]
    return _make("nav_msgs/msg/OccupancyGrid", header(time, frames.map), info, cells)


def goal_pose(time: int, pose: Pose, frames: Frames) -> RosMessage:
    goal = _pose(pose["x"], pose["y"], pose["heading"])
    return _make("geometry_msgs/msg/PoseStamped", header(time, frames.map), goal)


def header(time: int, frame: str) -> RosMessage:
    return _make("std_msgs/msg/Header", stamp(time), frame)


def stamp(time: int) -> RosMessage:
    seconds, rest = divmod(time, 1_000_000)
    return _make("builtin_interfaces/msg/Time", seconds, rest * 1000)


def _transform(time: int, parent: str, child: str, translation: RosMessage, heading: float) -> RosMessage:
    transform = _make("geometry_msgs/msg/Transform", translation, _rotation(heading))
    return _make("geometry_msgs/msg/TransformStamped", header(time, parent), child, transform)


def _pose(x: float, y: float, heading: float) -> RosMessage:
    return _make("geometry_msgs/msg/Pose", _make("geometry_msgs/msg/Point", x, y, 0.0), _rotation(heading))


def _rotation(heading: float) -> RosMessage:
    return _make("geometry_msgs/msg/Quaternion", 0.0, 0.0, math.sin(heading / 2), math.cos(heading / 2))


def _vector(x: float, y: float, z: float) -> RosMessage:
    return _make("geometry_msgs/msg/Vector3", x, y, z)


def _make(type: str, *fields: Any, **named: Any) -> RosMessage:
    return standard_types().types[type](*fields, **named)
