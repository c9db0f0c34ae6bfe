"""MuJoCo: the subject is a differential drive with a lidar and a bumper, and the runner moves everything else."""

import math
from collections.abc import Mapping

import msgspec
import mujoco
import numpy
from msgspec import Struct

from situate.concretise.view import OUTLINE
from situate.model.event import late_objects
from situate.simulate.adapter import CommandError, SceneSetup, SimulationError, State, Values
from situate.sut.reply import Json

WORLD = "world.xml"
PARKED = -100.0
"""The height at which absent objects wait: even a body that collides with nothing shows on the lidar."""
OVERLAP = 0.01
"""Metres by which the subject may start inside something."""


class _Drive(Struct, forbid_unknown_fields=True):
    speed: float = 0.0
    turn: float = 0.0


class MujocoSimulation:
    is_stateless = True

    def __init__(self, setup: SceneSetup) -> None:
        mujoco.set_mju_user_warning(print)  # or it leaves a log file in the user's project
        if WORLD not in setup.files:
            raise SimulationError(f"the target has no {WORLD} for MuJoCo to load")
        try:
            assets = {name: text.encode() for name, text in setup.files.items() if name != WORLD}
            self._model = model = mujoco.MjModel.from_xml_string(setup.files[WORLD], assets)
        except ValueError as error:
            raise SimulationError(f"MuJoCo cannot load {WORLD}: {' '.join(str(error).split())}") from None
        self._data = data = mujoco.MjData(model)
        self._substeps = max(1, math.ceil(setup.step / model.opt.timestep - 1e-9))
        model.opt.timestep = setup.step / self._substeps
        self._warnings, self._qpos, self._qvel, self._ctrl = data.warning.number, data.qpos, data.qvel, data.ctrl
        scene = setup.scene
        self._subject = scene.subject
        solids = {one.id for one in scene.objects if one.shape not in ("point", "area")}
        self._placed = {one.id: one for one in scene.objects if one.id == scene.subject or one.id in solids}
        self._walling = {one.id: one.attributes() for one in scene.objects if one.walled or one.doorway}
        self._bodies = {id: self._named(mujoco.mjtObj.mjOBJ_BODY, f"object:{id}") for id in self._placed}
        mujoco.mj_kinematics(model, data)
        late = late_objects(scene.events)
        self._first = {id: self._pose(body) for id, body in self._bodies.items() if id not in late}
        for id in late:
            self.put(id, None)
        if self._subject is not None:
            self._mount(self._subject)

    @staticmethod
    def version() -> str:
        return str(mujoco.__version__)

    def put(self, id: str, values: Values | None) -> None:
        if (built := self._walling.get(id)) and (not values or any(values[name] != built[name] for name in OUTLINE)):
            raise SimulationError(f"MuJoCo cannot change the walls of {id} in a run; a door that opens is a solid box")
        if id not in self._bodies:
            return
        placed, mocap = self._placed[id], self._model.body_mocapid[self._bodies[id]]
        if values is None:
            pose = None
        elif (values["length"], values["width"]) != (placed.length, placed.width):
            raise SimulationError(f"MuJoCo cannot change the size of {id} in a run")
        else:
            pose = x, y, heading = float(values["x"]), float(values["y"]), float(values["heading"])
        if id == self._subject:
            if pose is None:
                raise SimulationError(f"MuJoCo needs the subject, {id}, present throughout the run")
            if math.dist(pose[:2], self._qpos[:2]) + abs(math.sin((heading - self._qpos[2]) / 2)) > 1e-3:
                self._qpos[:3] = pose
        elif mocap >= 0:
            self._data.mocap_pos[mocap] = (0, 0, PARKED) if pose is None else (x, y, 0)
            self._data.mocap_quat[mocap] = (1, 0, 0, 0) if pose is None else _quaternion(heading)
        elif pose is None or pose != (placed.x, placed.y, placed.heading):
            raise SimulationError(f"{id} has to move, but its body in {WORLD} is not a mocap body")

    def state(self) -> State:
        objects, self._first = self._first, {}
        if self._subject is not None and not objects:
            x, y, heading = self._qpos.tolist()[:3]
            speed = math.hypot(*self._qvel.tolist()[:2])
            objects = {self._subject: {"x": x, "y": y, "heading": math.remainder(heading, math.tau), "speed": speed}}
        return State(objects)

    def sense(self) -> dict[str, Json]:
        if self._subject is None:
            return {}
        model, data, reach = self._model, self._data, self._reach
        mujoco.mj_kinematics(model, data)
        x, y, heading = self._qpos.tolist()[:3]
        vx, vy, turn = self._qvel.tolist()[:3]
        cos, sin, ranges = math.cos(heading), math.sin(heading), self._ranges
        numpy.multiply(self._bearings, complex(cos, sin), out=self._level)
        body = self._bodies[self._subject]
        mujoco.mj_multiRay(
            model, data, self._lidar, self._rays, None, True, body, self._hits, ranges, None, len(ranges), reach
        )
        ranges[ranges < 0] = reach
        return {
            "pose": {"x": x, "y": y, "heading": math.remainder(heading, math.tau)},
            "speed": vx * cos + vy * sin,
            "turn": turn,
            "lidar": (numpy.rint(numpy.minimum(ranges, reach) * 1000.0) / 1000.0).tolist(),
            "bumper": [
                math.remainder(math.atan2(py - y, px - x) - heading, math.tau)
                for px, py, _ in (data.contact.pos.tolist() if data.ncon else ())
            ],
        }

    def step(self, command: Mapping[str, Json]) -> None:
        try:
            drive = msgspec.convert(command, _Drive)
        except msgspec.ValidationError as error:
            raise CommandError(f"{error}; it takes 'speed' in m/s and 'turn' in rad/s") from None
        if self._subject is not None:
            self._ctrl[self._forward], self._ctrl[self._turn] = drive.speed, drive.turn
        mujoco.mj_step(self._model, self._data, self._substeps)
        # An unstable run resets its clock and its state, and would go on as if nothing had happened.
        if any(counts := self._warnings.tolist()):
            kind = mujoco.mjtWarning(counts.index(max(counts)))
            raise SimulationError(f"the simulation went unstable (MuJoCo's {kind.name})")

    def close(self) -> None:
        pass

    def _mount(self, subject: str) -> None:
        """Finds the subject's drive and sensors, and checks that it starts free."""
        model, data, kinds = self._model, self._data, mujoco.mjtObj
        if [self._named(kinds.mjOBJ_JOINT, name) for name in ("x", "y", "heading")] != [0, 1, 2]:
            raise SimulationError(f"the first joints of {WORLD} must be the subject's x, y and heading")
        self._forward, self._turn = (self._named(kinds.mjOBJ_ACTUATOR, name) for name in ("speed", "turn"))
        self._lidar = data.site_xpos[self._named(kinds.mjOBJ_SITE, "lidar")]
        rays, self._reach = model.numeric(self._named(kinds.mjOBJ_NUMERIC, "lidar")).data.tolist()
        angles = numpy.linspace(0, math.tau, int(rays), endpoint=False)
        self._bearings, self._rays = numpy.exp(1j * angles), numpy.zeros(3 * len(angles))
        self._level = self._rays.reshape(-1, 3)[:, :2].view(complex)[:, 0]  # the x and y of each ray, as one number
        self._ranges, self._hits = numpy.zeros(len(angles)), numpy.zeros(len(angles), numpy.int32)
        placed = self._placed[subject]
        speed = float(placed.values.get("speed", 0))
        data.qvel[:2] = speed * math.cos(placed.heading), speed * math.sin(placed.heading)
        mujoco.mj_forward(model, data)
        if data.ncon and data.contact.dist.min() < -OVERLAP:
            raise SimulationError(f"the scene was not set up as planned: {subject} starts inside something")

    def _named(self, kind: int, name: str) -> int:
        index: int = mujoco.mj_name2id(self._model, kind, name)
        if index < 0:
            raise SimulationError(f"the scene was not set up as planned: {WORLD} has nothing named '{name}'")
        return index

    def _pose(self, body: int) -> Values:
        (x, y, _), (cos, _, _, sin, *_) = self._data.xpos[body].tolist(), self._data.xmat[body].tolist()
        return {"x": x, "y": y, "heading": math.atan2(sin, cos)}


def _quaternion(heading: float) -> tuple[float, ...]:
    return math.cos(heading / 2), 0, 0, math.sin(heading / 2)
