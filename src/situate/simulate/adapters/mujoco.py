"""MuJoCo: the subject is a differential drive with a lidar and a bumper, and the runner moves everything else.

MuJoCo's contacts are soft, and it tests for them once a timestep, so at its usual timestep a fast subject sinks into a
solid or jumps over it. The adapter therefore keeps a lower bound on the subject's clearance. While the subject cannot
use that up, timesteps have their usual length. Nearer to a solid they shrink, until one moves it by a stride at most.
"""

import math
from collections.abc import Mapping
from itertools import product

import msgspec
import mujoco
import numpy
from msgspec import Struct

from situate.model.event import late_objects
from situate.model.scene import SceneObject
from situate.simulate.adapter import CommandError, SceneSetup, SetupError, SimulationError, State, Values
from situate.sut.reply import Json
from situate.targets.view import OUTLINE

WORLD = "world.xml"
PARKED = -100.0
"""The height at which absent objects wait: even a body that collides with nothing shows on the lidar."""
OVERLAP = 0.01
"""Metres by which the subject may start inside something."""
STRIDE = 0.002
"""Metres by which the subject moves at most in one timestep, near a solid. A small subject takes shorter ones."""
TOUCH_TIMESTEP = 0.005
"""Seconds that a timestep lasts at most there, since contact is only as hard as that is short."""
LONGEST_SPAN = 0.1
"""Seconds between two poses that the runner is told of, for it to draw an arc through."""
SOFT = 0.05
"""Seconds: the time constant of contact once an event has put something into the subject. A hard one flings it."""
FAR = 10.0
"""Metres beyond which clearance is not measured."""


class _DriveCommand(Struct, forbid_unknown_fields=True):
    speed: float = 0.0
    turn: float = 0.0


class MujocoSimulation:
    def __init__(self, setup: SceneSetup) -> None:
        mujoco.set_mju_user_warning(print)  # or it leaves a log file in the user's project
        if WORLD not in setup.files:
            raise SimulationError(f"the target has no {WORLD} for MuJoCo to load")
        assets = {name: text.encode() for name, text in setup.files.items() if name != WORLD}
        try:
            model = mujoco.MjModel.from_xml_string(setup.files[WORLD], assets)
        except ValueError as error:
            raise SimulationError(f"MuJoCo cannot load {WORLD}: {' '.join(str(error).split())}") from None
        data = mujoco.MjData(model)
        self._model, self._data = model, data
        # Views of MuJoCo's own arrays, which are slow to look up at each step. The subject's joints come first.
        self._qpos, self._qvel, self._ctrl = data.qpos, data.qvel, data.ctrl
        self._warnings = data.warning.number
        self._step = setup.step
        self._timestep = float(model.opt.timestep)
        self._clearance = 0.0  # the subject is at least this far from all that it collides with
        self._solref = model.geom_solref.copy()  # the usual hardness of contact
        self._may_overlap = True  # by more than driving can bring about
        self._between: list[tuple[float, Mapping[str, Values]]] = []
        self._bumps: list[float] = []  # the bearings of the latest contacts since the sensors were read

        scene = setup.scene
        self._subject = setup.subject
        solids = {one.id for one in scene.objects if one.shape not in ("point", "area")}
        self._placed = {one.id: one for one in scene.objects if one.id == self._subject or one.id in solids}
        self._walling = {one.id: one.attributes() for one in scene.objects if one.walled or one.doorway}
        self._bodies = {id: self._named(mujoco.mjtObj.mjOBJ_BODY, f"object:{id}") for id in self._placed}
        mujoco.mj_kinematics(model, data)
        late = late_objects(scene.events)
        # The first state tells where the file has put everything, for the runner to check.
        self._first = {id: self._pose(body) for id, body in self._bodies.items() if id not in late}
        for id in late:
            self.put(id, None)
        if self._subject is not None:
            self._mount(self._subject)

    @staticmethod
    def version() -> str:
        return str(mujoco.__version__)

    def put(self, id: str, values: Values | None) -> None:
        built = self._walling.get(id)
        if built and (not values or any(values[name] != built[name] for name in OUTLINE)):
            raise SimulationError(f"MuJoCo cannot change the walls of {id} in a run; a door that opens is a solid box")
        placed = self._placed.get(id)
        if placed is None:  # points and areas have no body
            return
        pose = None
        if values is not None:
            if (values["length"], values["width"]) != (placed.length, placed.width):
                raise SimulationError(f"MuJoCo cannot change the size of {id} in a run")
            pose = float(values["x"]), float(values["y"]), float(values["heading"])
        if id == self._subject:
            self._put_subject(pose)
        else:
            self._put_solid(placed, pose)

    def _put_subject(self, pose: tuple[float, float, float] | None) -> None:
        if pose is None:
            raise SimulationError(f"MuJoCo needs the subject, {self._subject}, present throughout the run")
        x, y, heading = pose
        # An event that changes another attribute hands back the trace's rounded pose, which is no move.
        if math.dist((x, y), self._qpos[:2]) + abs(math.sin((heading - self._qpos[2]) / 2)) > 1e-3:
            self._qpos[:3] = pose
            self._clearance, self._may_overlap = 0.0, True

    def _put_solid(self, placed: SceneObject, pose: tuple[float, float, float] | None) -> None:
        mocap = self._model.body_mocapid[self._bodies[placed.id]]
        if mocap < 0:
            if pose != (placed.x, placed.y, placed.heading):
                raise SimulationError(f"{placed.id} has to move, but its body in {WORLD} is not a mocap body")
            return
        x, y, heading = pose or (0.0, 0.0, 0.0)
        self._data.mocap_pos[mocap] = x, y, 0.0 if pose else PARKED
        self._data.mocap_quat[mocap] = _quaternion(heading)
        self._clearance, self._may_overlap = 0.0, True

    def state(self) -> State:
        objects, self._first = self._first, {}
        if self._subject is not None and not objects:
            objects = {self._subject: self._own_state()}
        return State(objects, between=self._between)

    def sense(self) -> dict[str, Json]:
        if self._subject is None:
            return {}
        model, data, reach = self._model, self._data, self._reach
        mujoco.mj_kinematics(model, data)
        x, y, heading = self._qpos.tolist()[:3]
        vx, vy, turn = self._qvel.tolist()[:3]
        cos, sin, ranges = math.cos(heading), math.sin(heading), self._ranges
        # Turns all rays by the heading, and writes straight into the array that MuJoCo reads.
        numpy.multiply(self._bearings, complex(cos, sin), out=self._flat_rays)
        body = self._bodies[self._subject]
        mujoco.mj_multiRay(
            model, data, self._lidar, self._rays, None, True, body, self._hits, ranges, None, len(ranges), reach
        )
        ranges[ranges < 0] = reach  # the rays that met nothing
        bumps, self._bumps = self._bumps, []
        return {
            "pose": {"x": x, "y": y, "heading": math.remainder(heading, math.tau)},
            "speed": vx * cos + vy * sin,
            "turn": turn,
            "lidar": (numpy.rint(numpy.minimum(ranges, reach) * 1000.0) / 1000.0).tolist(),
            "bumper": bumps,
        }

    def step(self, command: Mapping[str, Json]) -> None:
        self.advance(command, self._step)

    def advance(self, command: Mapping[str, Json], seconds: float) -> None:
        try:
            drive = msgspec.convert(command, _DriveCommand)
        except msgspec.ValidationError as error:
            raise CommandError(f"{error}; it takes 'speed' in m/s and 'turn' in rad/s") from None
        if self._subject is None:
            self._pass(seconds)
            return
        self._ctrl[self._forward], self._ctrl[self._turn] = drive.speed, drive.turn
        self._between = []
        left = seconds
        unreported = 0.0  # metres since the last pose in `between`
        while left > 1e-12:
            if self._may_overlap:
                self._soften_overlap()
            span, way = self._next_span(drive, left)
            self._pass(span)
            left -= span
            self._clearance -= way
            unreported += way
            is_touching = self._data.ncon > 0
            if is_touching:
                self._bumps = self._contact_bearings()
            # The timestep that ends in a solid was still free, so the pose after it has the speed before the impact.
            if left > 1e-12 and (not is_touching or unreported >= self._stride):
                self._between.append((seconds - left, {self._subject: self._own_state()}))
                unreported = 0.0

    def _soften_overlap(self) -> None:
        """Makes contact soft while something is deep in the subject, and hard again afterwards."""
        model, data = self._model, self._data
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        self._may_overlap = bool(data.ncon) and data.contact.dist.min() < -2 * self._stride
        model.geom_solref[:] = (SOFT, 1.0) if self._may_overlap else self._solref

    def _next_span(self, drive: _DriveCommand, left: float) -> tuple[float, float]:
        """The seconds that can pass at once, and the most metres that any point of the subject moves in them."""
        span = left / math.ceil(left / LONGEST_SPAN - 1e-9)
        pace = self._fastest(drive, span)
        if pace * span >= self._clearance:
            self._clearance = self._measure_clearance()  # costly, and so only once the bound is used up
        if pace * span >= self._clearance:
            pace = self._fastest(drive, TOUCH_TIMESTEP)
            longest = min(TOUCH_TIMESTEP, self._timestep, max(self._clearance, self._stride) / max(pace, 1e-9))
            span = left / math.ceil(left / longest - 1e-9)  # a last, very short one would make contact jolt
        return span, pace * span

    def _fastest(self, drive: _DriveCommand, seconds: float) -> float:
        """The speed that no point of the subject exceeds for so long."""
        vx, vy, turn = self._qvel.tolist()[:3]
        speed = math.hypot(vx, vy)
        wanted = min(abs(drive.speed), self._max_speed, speed + self._acceleration * seconds)
        return max(speed, wanted) + self._lever * max(abs(float(turn)), min(abs(drive.turn), self._max_turn))

    def _measure_clearance(self) -> float:
        model, data = self._model, self._data
        if data.ncon:
            return 0.0
        mujoco.mj_kinematics(model, data)
        nearest = FAR
        for own, other in self._colliding:
            nearest = min(nearest, mujoco.mj_geomDistance(model, data, own, other, nearest, None))
            if nearest <= 0:
                break
        return nearest

    def _pass(self, seconds: float) -> None:
        count = max(1, math.ceil(seconds / self._timestep - 1e-9))
        self._model.opt.timestep = seconds / count
        mujoco.mj_step(self._model, self._data, count)
        # An unstable run resets its clock and its state, and would go on as if nothing had happened.
        counts = self._warnings.tolist()
        if any(counts):
            kind = mujoco.mjtWarning(counts.index(max(counts)))
            raise SimulationError(f"the simulation went unstable (MuJoCo's {kind.name})")

    def close(self) -> None:
        pass

    def _own_state(self) -> Values:
        x, y, heading = self._qpos.tolist()[:3]
        speed = math.hypot(*self._qvel.tolist()[:2])
        return {"x": x, "y": y, "heading": math.remainder(heading, math.tau), "speed": speed}

    def _contact_bearings(self) -> list[float]:
        x, y, heading = self._qpos.tolist()[:3]
        points = self._data.contact.pos.tolist()
        return [math.remainder(math.atan2(py - y, px - x) - heading, math.tau) for px, py, _ in points]

    def _read_limits(self, subject: SceneObject) -> None:
        """Reads what bounds the subject's motion, and what it collides with."""
        model = self._model

        def most(is_limited: numpy.ndarray, ranges: numpy.ndarray, actuator: int) -> float:
            return float(abs(ranges[actuator]).max()) if is_limited[actuator] else math.inf

        body = self._bodies[subject.id]
        self._max_speed = most(model.actuator_ctrllimited, model.actuator_ctrlrange, self._forward)
        self._max_turn = most(model.actuator_ctrllimited, model.actuator_ctrlrange, self._turn)
        force = most(model.actuator_forcelimited, model.actuator_forcerange, self._forward)
        self._acceleration = force / float(model.body_subtreemass[body])
        corners = subject.points or [(subject.length / 2, subject.width / 2)]
        self._lever = 0.0 if subject.shape == "disc" else max(math.hypot(*corner) for corner in corners)
        self._stride = max(min(STRIDE, subject.length / 50, subject.width / 50), STRIDE / 50)
        is_own = model.body_rootid[model.geom_bodyid] == body
        # MuJoCo's own rule for which geoms collide.
        kinds, affinities = model.geom_contype.tolist(), model.geom_conaffinity.tolist()
        self._colliding = [
            (own, other)
            for own, other in product(numpy.flatnonzero(is_own).tolist(), numpy.flatnonzero(~is_own).tolist())
            if kinds[own] & affinities[other] or kinds[other] & affinities[own]
        ]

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
        self._flat_rays = self._rays.reshape(-1, 3)[:, :2].view(complex)[:, 0]  # the x and y of each ray, as one number
        self._ranges, self._hits = numpy.zeros(len(angles)), numpy.zeros(len(angles), numpy.int32)
        placed = self._placed[subject]
        speed = float(placed.values.get("speed", 0))
        data.qvel[:2] = speed * math.cos(placed.heading), speed * math.sin(placed.heading)
        mujoco.mj_forward(model, data)
        self._read_limits(placed)
        self._bumps = self._contact_bearings()
        if data.ncon and data.contact.dist.min() < -OVERLAP:
            raise SetupError(f"{subject} starts inside something")

    def _named(self, kind: int, name: str) -> int:
        index: int = mujoco.mj_name2id(self._model, kind, name)
        if index < 0:
            raise SetupError(f"{WORLD} has nothing named '{name}'")
        return index

    def _pose(self, body: int) -> Values:
        x, y, _ = self._data.xpos[body].tolist()
        cos, sin = self._data.xmat[body][[0, 3]].tolist()  # the first column of its rotation matrix
        return {"x": x, "y": y, "heading": math.atan2(sin, cos)}


def _quaternion(heading: float) -> tuple[float, ...]:
    return math.cos(heading / 2), 0, 0, math.sin(heading / 2)
