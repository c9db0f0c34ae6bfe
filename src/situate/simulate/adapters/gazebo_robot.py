"""One driven robot in a Gazebo world: what its model says of it, and what Gazebo's reports of it mean."""

import cmath
import math
from collections.abc import Sequence
from xml.etree.ElementTree import Element

from situate.model.lidar import Lidar
from situate.model.scene import SceneObject
from situate.simulate.adapter import SetupError, SimulationError, Values
from situate.simulate.adapters.gazebo_process import WORLD, Motion, Readings, Stance
from situate.simulate.adapters.gazebo_scenery import OWN, name_of
from situate.simulate.motion_angles import motion_of
from situate.sut.reply import Json

STRIDE = 0.004
"""Metres by which a robot moves at most in one timestep, and so sinks into a solid. A small one takes shorter ones."""
MOST_TILT = math.radians(30)
_DRIVE = "plugin[@name='gz::sim::systems::DiffDrive']"


class Robot:
    stance: Stance
    """The latest."""

    def __init__(self, placed: SceneObject, model: Element | None, lidar: Lidar | None) -> None:
        """Without a `lidar`, it has the usual one."""
        tag = None if model is None else model.find(f"{OWN}drive")
        if model is None or tag is None:
            raise SetupError(f"{WORLD} has no model with a drive for {placed.id}")
        self.id, self.name = placed.id, name_of(model)
        self.bit, self._axle = int(tag.attrib["bit"]), float(tag.attrib["axle"])

        def stated(path: str) -> str:
            text = model.findtext(path)
            if text is None:
                raise SetupError(f"in {WORLD}, the model of {placed.id} lacks {path}")
            return text

        self.lidar = lidar or Lidar.spread(int(tag.attrib["rays"]), float(stated(".//lidar/range/max")))
        self.topics = {
            "drive": stated(f"{_DRIVE}/topic"),
            "odometry": stated(f"{_DRIVE}/odom_topic"),
            "scan": stated(".//sensor[@name='lidar']/topic"),
            "contacts": model.findtext(".//sensor/contact/topic", f"/{self.name}/bumper"),  # only a solid has one
        }
        self.acceleration = float(stated(f"{_DRIVE}/max_linear_acceleration"))
        max_speed = float(stated(f"{_DRIVE}/max_linear_velocity"))
        self.first_speed = float(placed.values.get("speed", 0.0))
        if self.first_speed > max_speed:
            raise SetupError(f"{placed.id} starts at {self.first_speed:g} m/s, and its max_speed is {max_speed:g}")

        # A disc that turns covers the same ground.
        lever = 0.0 if placed.shape == "disc" else math.hypot(placed.length, placed.width) / 2
        fastest = max(max_speed, lever * float(stated(f"{_DRIVE}/max_angular_velocity")))
        size = min(placed.length, placed.width) or math.inf  # a point meets nothing
        self.longest_timestep = max(min(STRIDE, size / 50), STRIDE / 10) / fastest
        self._bumps: list[float] = []
        self._odometry_origin, self._odometry_turn = 0j, 0.0

    def take_stance(self, stance: Stance) -> None:
        """Raises where its footprint would no longer say where it is."""
        if not math.isfinite(sum(stance.motion)):
            raise SimulationError(f"the simulation went unstable, and lost {self.id}")
        if stance.z < -0.2:
            raise SimulationError(f"{self.id} has driven off the ground, which ends 100 m beyond the scene")
        if stance.tilt > MOST_TILT:
            hint = "check its model's casters and masses, and its acceleration"
            raise SimulationError(f"{self.id} has tipped over; {hint}")
        self.stance = stance

    def start_odometry(self, readings: Readings) -> None:
        """Lets it agree with the robot's present pose."""
        x, y, heading, _, _ = self.stance.motion
        self._odometry_turn = heading - readings.odometry[2]
        self._odometry_origin = complex(x, y) - self._odometry(readings)[0]

    def feel(self, readings: Readings) -> None:
        """Keeps the bearings of its contacts until they are read."""
        x, y, heading, _, _ = self.stance.motion
        bearings = [math.remainder(math.atan2(py - y, px - x) - heading, math.tau) for px, py, _ in readings.contacts]
        # The upper and the lower edge of its plate touch at the same bearing.
        self._bumps = sorted({round(bearing, 3) for bearing in bearings}) or self._bumps

    def sense(self, readings: Readings) -> dict[str, Json]:
        x, y, heading, vx, vy = self.stance.motion
        place, turned = self._odometry(readings)
        bumps, self._bumps = self._bumps, []
        ranges = readings.ranges[: self.lidar.rays]
        return {
            "pose": {"x": x, "y": y, "heading": heading},
            "odometry": {"x": place.real, "y": place.imag, "heading": math.remainder(turned, math.tau)},
            "speed": vx * math.cos(heading) + vy * math.sin(heading),
            "turn": self.stance.turn,
            "lidar": [round(min(max(metres, 0.0), self.lidar.reach), 3) for metres in ranges],
            "bumper": [*bumps],
        }

    def _odometry(self, readings: Readings) -> tuple[complex, float]:
        """Of its origin, in the scene's frame."""
        x, y, heading = readings.odometry
        origin = complex(x, y) - cmath.rect(self._axle, heading)
        return self._odometry_origin + origin * cmath.rect(1, self._odometry_turn), heading + self._odometry_turn


def values_of(motion: Motion) -> Values:
    x, y, heading, vx, vy = motion
    return {"x": x, "y": y, "heading": heading, **motion_of(heading, vx, vy)}


def sudden_changes(track: Sequence[Motion], most: float) -> set[int]:
    """The indexes before and after each change of velocity by more than `most`, as in an impact."""
    found = set()
    for index in range(1, len(track)):
        if math.dist(track[index - 1][3:], track[index][3:]) > most:
            found |= {index - 1, index}
    return found
