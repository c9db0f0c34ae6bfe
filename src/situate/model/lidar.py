"""Where a lidar sits on its robot, and where its rays point."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Lidar:
    """In metres and radians. The mount is in the robot's frame, in which x is ahead and y is to the left."""

    rays: int
    reach: float  # what a ray that meets nothing gives
    first: float  # the bearing of the first ray, from the lidar's own heading
    spacing: float  # between two rays, anticlockwise
    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    heading: float = 0.0
