"""Poses in three dimensions, and where ROS messages keep them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]  # x, y, z, w


@dataclass(frozen=True, slots=True)
class Pose3D:
    position: Vector = (0.0, 0.0, 0.0)
    rotation: Quaternion = (0.0, 0.0, 0.0, 1.0)  # NaN where it is not known

    def __mul__(self, inner: "Pose3D") -> "Pose3D":
        """The pose `inner`, given in this pose's frame, as seen from outside."""
        x, y, z, _ = _product(_product(self.rotation, (*inner.position, 0.0)), _conjugate(self.rotation))
        px, py, pz = self.position
        return Pose3D((px + x, py + y, pz + z), _product(self.rotation, inner.rotation))

    def inverse(self) -> "Pose3D":
        x, y, z = self.position
        return Pose3D(rotation=_conjugate(self.rotation)) * Pose3D((-x, -y, -z))

    def toward(self, other: "Pose3D", share: float) -> "Pose3D":
        """The pose that share of the way to the other: on a straight line, and turning evenly the shorter way."""
        if other == self:
            return self
        x, y, z = (here + (there - here) * share for here, there in zip(self.position, other.position, strict=True))
        # The turn from this rotation to the other, about a fixed axis, of whose angle that share is taken.
        i, j, k, w = _product(_conjugate(self.rotation), other.rotation)
        sine = math.hypot(i, j, k)
        half = math.copysign(math.atan2(sine, abs(w)), w) * share
        scale = math.sin(half) / sine if sine else 0.0
        return Pose3D((x, y, z), _product(self.rotation, (i * scale, j * scale, k * scale, math.cos(half))))

    @property
    def heading(self) -> float:
        x, y, z, w = self.rotation
        return math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))


UNKNOWN = Pose3D((math.nan,) * 3, (math.nan,) * 4)


def _product(a: Quaternion, b: Quaternion) -> Quaternion:
    (ax, ay, az, aw), (bx, by, bz, bw) = a, b
    return (
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    )


def _conjugate(q: Quaternion) -> Quaternion:
    return -q[0], -q[1], -q[2], q[3]


def has_numbers(node: Any, names: Iterable[str]) -> bool:
    """A user's own type may have fields of these names that mean something else."""
    return all(isinstance(getattr(node, name, None), int | float) for name in names)


def rotation_of(node: Any) -> Quaternion:
    """An unset quaternion is all zeros, and says nothing."""
    size = math.hypot(node.x, node.y, node.z, node.w) if has_numbers(node, "xyzw") else 0.0
    if not size:
        return (math.nan,) * 4
    return node.x / size, node.y / size, node.z / size, node.w / size


def pose_in(node: Any) -> Pose3D | None:
    """The pose that a message holds, known by its fields, so that users' own types count too."""
    for place, turn in ("position", "orientation"), ("translation", "rotation"):
        point: Any = getattr(node, place, None)
        if has_numbers(point, "xyz"):
            return Pose3D((point.x, point.y, point.z), rotation_of(getattr(node, turn, None)))
    for name in "pose", "transform", "point":
        if hasattr(node, name):
            return pose_in(getattr(node, name))
    if has_numbers(node, "xy") and not hasattr(node, "w"):
        half = node.theta / 2 if has_numbers(node, ["theta"]) and math.isfinite(node.theta) else math.nan
        z = node.z if has_numbers(node, "z") else 0.0
        return Pose3D((node.x, node.y, z), (0.0, 0.0, math.sin(half), math.cos(half)))
    return None


def motion_angle_in(node: Any) -> float | None:
    """From the heading to the velocity, of an odometry. No other message says that its twist is in its own frame."""
    if not hasattr(node, "child_frame_id"):
        return None
    while hasattr(node, "twist"):
        node = node.twist
    linear: Any = getattr(node, "linear", None)
    if not has_numbers(linear, "xy") or not math.isfinite(linear.x + linear.y):
        return None
    return math.atan2(linear.y, linear.x) if linear.x or linear.y else 0.0


def speed_in(node: Any) -> float | None:
    """The size of the linear velocity in a message's twist."""
    if hasattr(node, "twist"):
        return speed_in(node.twist)
    linear: Any = getattr(node, "linear", None)
    return math.hypot(linear.x, linear.y, linear.z) if has_numbers(linear, "xyz") else None
