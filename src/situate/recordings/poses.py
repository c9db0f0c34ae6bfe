"""Poses in three dimensions, and where ROS messages keep them."""

import math
from dataclasses import dataclass
from typing import Any

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]  # x, y, z, w


@dataclass(frozen=True, slots=True)
class Pose:
    position: Vector = (0.0, 0.0, 0.0)
    rotation: Quaternion = (0.0, 0.0, 0.0, 1.0)  # NaN where it is not known

    def __mul__(self, inner: "Pose") -> "Pose":
        """The pose `inner`, given in this pose's frame, as seen from outside."""
        x, y, z, _ = _product(_product(self.rotation, (*inner.position, 0.0)), _conjugate(self.rotation))
        px, py, pz = self.position
        return Pose((px + x, py + y, pz + z), _product(self.rotation, inner.rotation))

    def inverse(self) -> "Pose":
        x, y, z = self.position
        return Pose(rotation=_conjugate(self.rotation)) * Pose((-x, -y, -z))

    @property
    def heading(self) -> float:
        x, y, z, w = self.rotation
        return math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))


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


def rotation_of(node: Any) -> Quaternion:
    """An unset quaternion is all zeros, and says nothing."""
    if not hasattr(node, "w") or not (size := math.hypot(node.x, node.y, node.z, node.w)):
        return (math.nan,) * 4
    return node.x / size, node.y / size, node.z / size, node.w / size


def pose_in(node: Any) -> Pose | None:
    """The pose that a message holds, known by its fields, so that users' own types count too."""
    for place, turn in ("position", "orientation"), ("translation", "rotation"):
        if (point := getattr(node, place, None)) is not None and hasattr(point, "z"):
            return Pose((point.x, point.y, point.z), rotation_of(getattr(node, turn, None)))
    for name in "pose", "transform", "point":
        if hasattr(node, name):
            return pose_in(getattr(node, name))
    if hasattr(node, "x") and hasattr(node, "y") and not hasattr(node, "w"):
        half = getattr(node, "theta", math.nan) / 2
        half = half if math.isfinite(half) else math.nan
        return Pose((node.x, node.y, getattr(node, "z", 0.0)), (0.0, 0.0, math.sin(half), math.cos(half)))
    return None


def speed_in(node: Any) -> float | None:
    """The size of the linear velocity in a message's twist."""
    if hasattr(node, "twist"):
        return speed_in(node.twist)
    return math.hypot(node.linear.x, node.linear.y, node.linear.z) if hasattr(node, "linear") else None
