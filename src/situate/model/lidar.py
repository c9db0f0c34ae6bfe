"""Where a robot's lidar sits, and where its rays point."""

import math
from typing import Self

from msgspec import Struct

LOW_PLANE = 0.02
"""Metres above the floor of a lidar whose mount is not stated."""


class Lidar(Struct, frozen=True, kw_only=True):
    """A level scan, counter-clockwise. The mount has x ahead, y to the left, and z up from the floor."""

    rays: int
    reach: float  # also the reading of a ray that meets nothing
    first: float  # the bearing of the first ray from the mount's heading, in radians
    spacing: float  # radians from one ray to the next
    x: float = 0.0
    y: float = 0.0
    z: float = LOW_PLANE
    heading: float = 0.0
    frame: str = ""  # the name of the mount in the robot's model, if it has one there

    @classmethod
    def spread(cls, rays: int, reach: float, field_of_view: float = math.tau) -> Self:
        """A full circle starts straight ahead. A narrower fan has a ray on each edge, and starts at the right one."""
        if field_of_view >= math.tau or rays == 1:
            return cls(rays=rays, reach=reach, first=0.0, spacing=math.tau / rays)
        return cls(rays=rays, reach=reach, first=-field_of_view / 2, spacing=field_of_view / (rays - 1))

    @property
    def bearings(self) -> list[float]:
        """Of each ray, from the mount's heading."""
        return [self.first + index * self.spacing for index in range(self.rays)]
