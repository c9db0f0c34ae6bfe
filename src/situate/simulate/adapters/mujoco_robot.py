"""One driven robot in a MuJoCo model: its pose, its drive, its lidar and its bumper."""

import math

import mujoco
import numpy
from msgspec.structs import replace

from situate.model.lidar import Lidar
from situate.model.scene import SceneObject
from situate.simulate.adapter import Command, SimulationError, Values
from situate.simulate.adapters.drive_commands import checked_command
from situate.simulate.adapters.mujoco_drives import WORLD, CarDrive, DifferentialDrive, Drive, OmniDrive, named
from situate.simulate.adapters.mujoco_wheels import WheelDrive
from situate.simulate.motion_angles import motion_of
from situate.sut.reply import Json
from situate.targets.forms import Form
from situate.targets.mujoco import suffix_of
from situate.targets.robots.description import Drive as Kind
from situate.targets.robots.description import Robot as Description
from situate.targets.robots.kinematics import Twist
from situate.targets.site_map import SiteMap

STRIDE = 0.002
"""Metres by which a robot moves at most in one timestep, near a solid. A small robot takes shorter ones."""
UNSEEN = 5
"""The group of the geoms that a lidar passes through, where some must be hidden from it."""
_ALL_BUT_UNSEEN = numpy.array([group != UNSEEN for group in range(6)], numpy.uint8)


def geoms_of(model: mujoco.MjModel, body: int) -> numpy.ndarray:
    """Those of an object's body, and of all bodies within it."""
    return numpy.flatnonzero(model.body_rootid[model.geom_bodyid] == body)


class Robot:
    def __init__(
        self,
        model: mujoco.MjModel,
        data: mujoco.MjData,
        placed: SceneObject,
        number: int,
        site_map: SiteMap | None,
        described: Description | None,
    ) -> None:
        """Finds the drive and the sensors of the `number`th robot. A plain one need not be `described`."""
        self._model, self._data = model, data
        self.id, self.bit = placed.id, 1 << number
        kinds, suffix = mujoco.mjtObj, suffix_of(placed.id, number == 0)
        self.body = named(model, kinds.mjOBJ_BODY, f"object:{placed.id}")
        self.geoms = geoms_of(model, self.body)
        self._own_geoms = frozenset(self.geoms.tolist())

        first, *others = (named(model, kinds.mjOBJ_JOINT, name + suffix) for name in ("x", "y", "heading"))
        if others != [first + 1, first + 2]:
            raise SimulationError(f"in {WORLD}, the joints of {placed.id} must be x, y and heading, in this order")
        # Views of MuJoCo's own arrays, which are slow to look up at each step.
        self._qpos = data.qpos[model.jnt_qposadr[first] :][:3]
        self._qvel = data.qvel[model.jnt_dofadr[first] :][:3]
        speed = float(placed.values.get("speed", 0))
        self._qvel[:2] = speed * math.cos(placed.heading), speed * math.sin(placed.heading)

        self.kind: Kind = described.drive if described else "differential"
        self.wheels: WheelDrive | None = None
        self._drive: Drive
        if described and described.model:
            self._drive = self.wheels = WheelDrive(model, data, placed.id, described, described.model, speed)
        elif described and self.kind != "differential":
            self._drive = (CarDrive if self.kind == "car" else OmniDrive)(model, data, described, suffix)
        else:
            self._drive = DifferentialDrive(model, data, self.body, suffix)

        site = named(model, kinds.mjOBJ_SITE, f"lidar{suffix}")
        self._lidar = data.site_xpos[site]
        rays, self.reach = model.numeric(named(model, kinds.mjOBJ_NUMERIC, f"lidar{suffix}")).data.tolist()
        if described and not described.is_plain:
            self.lidar = described.lidar
            angles = numpy.array(self.lidar.bearings) + self.lidar.heading
        else:  # as the file has it, which a user's template may have written
            x, y, z = model.site_pos[site].tolist()
            self.lidar = replace(Lidar.spread(int(rays), self.reach), x=x, y=y, z=z)
            angles = numpy.linspace(0, math.tau, int(rays), endpoint=False)
        self._bearings, self._rays = numpy.exp(1j * angles), numpy.zeros(3 * len(angles))
        self._flat_rays = self._rays.reshape(-1, 3)[:, :2].view(complex)[:, 0]  # the x and y of each ray, as one number
        self._ranges, self._hits = numpy.zeros(len(angles)), numpy.zeros(len(angles), numpy.int32)
        self._angles, self._map = angles, site_map
        self._cast_from: tuple[float, float, float] | None = None  # the pose of the last ranges to the map's walls
        self._cast = self._ranges
        self.hidden: numpy.ndarray | None = None  # the geoms, besides its own body's, that its lidar passes through

        self.is_touching = False
        self._bumps: list[float] = []  # the bearings of the latest contacts since the sensors were read
        self.take_shape(placed)

    def take_shape(self, form: SceneObject | Form) -> None:
        corners = form.points or [(form.length / 2, form.width / 2)]
        self.is_solid = form.shape not in ("point", "area")
        self.half_sides = max(abs(x) for x, _ in corners), max(abs(y) for _, y in corners)
        # How far its rim moves as it turns by one radian.
        self.lever = 0.0 if form.shape == "disc" else max(math.hypot(*corner) for corner in corners)
        self.radius = self.lever or form.length / 2
        self.stride = max(min(STRIDE, form.length / 50, form.width / 50), STRIDE / 50)

    def pose(self) -> list[float]:
        return self._qpos.tolist()  # type: ignore[no-any-return]

    def state(self) -> Values:
        x, y, heading = self._qpos.tolist()
        vx, vy, _ = self._qvel.tolist()
        return {"x": x, "y": y, "heading": math.remainder(heading, math.tau), **motion_of(heading, vx, vy)}

    def put(self, x: float, y: float, heading: float) -> bool:
        """Whether it has moved. An event that changes another attribute hands back the trace's rounded pose."""
        if math.dist((x, y), self._qpos[:2]) + abs(math.sin((heading - self._qpos[2]) / 2)) <= 1e-3:
            return False
        self._qpos[:] = x, y, heading
        return True

    def command(self, command: Command) -> None:
        self._drive.obey(checked_command(command, self.id, self.kind))

    def fastest(self, seconds: float) -> float:
        """The speed that no point of it exceeds for so long, by its own drive."""
        vx, vy, turn = self._qvel.tolist()
        speed = math.hypot(vx, vy)
        own_speed, own_turn = self._drive.fastest(speed, seconds)
        return max(speed, own_speed) + self.lever * max(abs(float(turn)), own_turn)

    def feel(self, contacts: list[tuple[list[int], list[float]]]) -> None:
        """Takes its own from all contacts, each of which has its two geoms and its place."""
        points = [point for geoms, point in contacts if not self._own_geoms.isdisjoint(geoms)]
        self.is_touching = bool(points)
        if points:
            x, y, heading = self._qpos.tolist()
            self._bumps = [math.remainder(math.atan2(py - y, px - x) - heading, math.tau) for px, py, _ in points]
            if self.wheels:
                self.wheels.stall(self._twist())

    def _twist(self) -> Twist:
        vx, vy, turn = self._qvel.tolist()
        cos, sin = math.cos(self._qpos[2]), math.sin(self._qpos[2])
        return Twist(vx * cos + vy * sin, vy * cos - vx * sin, turn)

    def sense(self) -> dict[str, Json]:
        x, y, heading = self._qpos.tolist()
        speed, lateral, turn = self._twist()
        bumps, self._bumps = self._bumps, []
        sensors: dict[str, Json] = {
            "pose": {"x": x, "y": y, "heading": math.remainder(heading, math.tau)},
            "speed": speed,
            "turn": turn,
            "lidar": (numpy.rint(self._scan(heading) * 1000.0) / 1000.0).tolist(),
            "bumper": bumps,
            **self._drive.readings(),
        }
        if self.kind == "omni":
            sensors["lateral"] = lateral
        return sensors

    def _scan(self, heading: float) -> numpy.ndarray:
        model, data, ranges, reach = self._model, self._data, self._ranges, self.reach
        mujoco.mj_kinematics(model, data)
        # Turns all rays by the heading, and writes straight into the array that MuJoCo reads.
        numpy.multiply(self._bearings, complex(math.cos(heading), math.sin(heading)), out=self._flat_rays)
        seen = _ALL_BUT_UNSEEN if self._map or self.hidden is not None else None
        if self.hidden is not None:
            groups = model.geom_group[self.hidden]
            model.geom_group[self.hidden] = UNSEEN
        mujoco.mj_multiRay(
            model, data, self._lidar, self._rays, seen, True, self.body, self._hits, ranges, None, len(ranges), reach
        )
        if self.hidden is not None:
            model.geom_group[self.hidden] = groups
        ranges[(ranges < 0) | (ranges > reach)] = reach  # the rays that met nothing
        if self._map:
            x, y, _ = self._lidar.tolist()
            pose = round(x, 7), round(y, 7), round(heading, 7)
            if pose != self._cast_from:  # a robot often stands still
                self._cast_from, self._cast = pose, self._map.walls.cast(x, y, self._angles + heading, reach)
            numpy.minimum(ranges, self._cast, out=ranges)
        return ranges
