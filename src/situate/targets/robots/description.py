"""A wheeled robot as plain data.

All is in the robot's frame, in SI units: x ahead, y to the left, and z up from the floor on which its wheels stand.
The origin lies under that of the model's root, and is the point whose pose a trace shows.
"""

from typing import Literal

from msgspec import Struct

from situate.model.lidar import Lidar
from situate.model.shape import Point

Drive = Literal["differential", "car", "omni"]
PartKind = Literal["box", "cylinder", "sphere", "capsule", "ellipsoid", "mesh"]
Vector = tuple[float, float, float]


class Part(Struct, frozen=True, kw_only=True):
    """One collision shape of a model. The axis of a cylinder or a capsule is its own z."""

    link: str
    kind: PartKind
    half_sizes: Vector  # of the box around it, along its own axes
    position: Vector
    orientation: tuple[float, float, float, float]  # a quaternion: w, x, y, z
    vertices: tuple[Vector, ...] = ()  # of a mesh, in its own frame: points on its convex hull
    wheel: str = ""  # the joint of the wheel to which it belongs, if any
    is_low: bool = False  # it can reach the floor, as a caster does, and is then to slide without friction


class Wheel(Struct, frozen=True, kw_only=True):
    """Its centre is `radius` above the floor."""

    joint: str
    x: float
    y: float
    radius: float
    heading: float  # where it rolls as its joint turns forward; about pi if the joint's axis points to the right
    mass: float
    is_driven: bool = True  # a car's others roll freely
    steering: str = ""  # the joint that steers it
    slant: float = 0.0  # of a mecanum wheel: the angle from `heading` to the direction in which its rollers grip


class RobotModel(Struct, frozen=True, kw_only=True):
    """A URDF or MJCF model, as one rigid chassis on its wheels. All other joints are held still."""

    file: str  # like the keys of `files`, relative to the project
    files: dict[str, str]  # the SHA-256 of each file that was read
    urdf: str  # with xacro expanded; empty for MJCF
    root: str  # the link or body to which all others are attached
    root_height: float  # of its origin
    parts: tuple[Part, ...]
    wheels: tuple[Wheel, ...]
    mass: float  # of the chassis, as are the next two
    centre_of_mass: Vector
    inertia: tuple[float, float, float, float, float, float]  # around that centre: xx, yy, zz, xy, xz, yz
    outline: tuple[Point, ...]  # the convex hull of all that it can cover, seen from above
    height: float
    unmeasured: tuple[str, ...] = ()  # the links that have no collision shape, and a visual that cannot be read


class Robot(Struct, frozen=True, kw_only=True):
    drive: Drive = "differential"
    max_speed: float
    max_turn: float
    acceleration: float
    max_steering: float = 0.0  # of a car, like the next two
    wheelbase: float = 0.0
    rear_axle: float = 0.0  # its x
    lidar: Lidar
    height: float
    model: RobotModel | None = None  # without one, the body is its footprint

    @property
    def is_plain(self) -> bool:
        """Whether it is the built-in body on a differential drive, with a lidar that sees all round from its centre."""
        usual_lidar = Lidar.spread(self.lidar.rays, self.lidar.reach)
        return self.drive == "differential" and self.model is None and self.lidar == usual_lidar
