"""MuJoCo: it drives the robots, and the runner moves everything else.

MuJoCo's contacts are soft, and it tests for them once a timestep, so at its usual timestep a fast robot sinks into a
solid or jumps over it. The adapter therefore keeps lower bounds on each robot's clearance: from the solids, from the
map's walls, and from each other robot. While no bound can be used up, timesteps have their usual length. Nearer to a
solid they shrink, until one moves a robot by a stride at most.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from types import MappingProxyType

import mujoco

from situate.model.event import late_objects
from situate.model.lidar import Lidar
from situate.model.scene import SceneObject
from situate.model.shape import Shape
from situate.semantics.world import World
from situate.simulate.adapter import Command, Commands, SceneSetup, SetupError, SimulationError, State, Values
from situate.simulate.adapters.drive_commands import checked_command
from situate.simulate.adapters.mujoco_drives import WORLD, named
from situate.simulate.adapters.mujoco_floor import Floor
from situate.simulate.adapters.mujoco_obstacles import Obstacles
from situate.simulate.adapters.mujoco_robot import STRIDE, Robot
from situate.simulate.adapters.mujoco_walls import NearWalls, add_spare_boxes
from situate.simulate.fault_names import problem_with
from situate.simulate.robots.faults import planned_faults
from situate.sut.reply import Json
from situate.targets.forms import Form, form_index, forms_of
from situate.targets.mujoco import MAP_WALLS, waiting_depth
from situate.targets.robots.kinematics import COMMANDS
from situate.targets.robots.stored import stored_robots
from situate.targets.site_map import SITE_FOLDER, SiteMap
from situate.targets.view import OUTLINE

PARKED = -100.0
"""The height at which absent objects wait: even a body that collides with nothing shows on the lidar."""
OVERLAP = 0.01
"""Metres by which a robot may start inside something."""
TOUCH_TIMESTEP = 0.005
"""Seconds that a timestep lasts at most near a solid, since contact is only as hard as that is short."""
LONGEST_SPAN = 0.1
"""Seconds between two poses that the runner is told of, for it to draw an arc through."""
SOFT = 0.05
"""Seconds: the time constant of contact once an event has put something into a robot. A hard one flings it."""
_SENSORS = {"pose": "", "lidar": "m", "bumper": "rad"}
"""Besides these, a robot senses what each key of its command asks for."""


@dataclass(slots=True)
class _Clearance:
    robots: tuple[Robot, ...]  # one, or the two between which it is
    measure: Callable[[], float]  # costly, and so called only once the bound is used up
    metres: float = 0.0  # it is at least this
    pace: float = 0.0  # metres a second by which it shrinks at most, in the present span

    def fastest(self, seconds: float) -> float:
        pace = 0.0
        for robot in self.robots:
            pace += robot.fastest(seconds)
        return pace


class MujocoSimulation:
    commands = MappingProxyType(COMMANDS["car"] | COMMANDS["omni"])  # each robot has only those of its drive
    sensors = MappingProxyType({**_SENSORS, **commands})

    def __init__(self, setup: SceneSetup) -> None:
        mujoco.set_mju_user_warning(print)  # or it leaves a log file in the user's project
        scene, specification = setup.scene, setup.specification
        site_map = SiteMap(specification.site.map) if specification.site and specification.site.map else None
        model = _load(setup, site_map)
        data = mujoco.MjData(model)
        self._model, self._data = model, data
        self._warnings = data.warning.number
        self._step = setup.step
        self._timestep = float(model.opt.timestep)
        self._solref = model.geom_solref.copy()  # the usual hardness of contact
        self._may_overlap = True  # by more than driving can bring about
        self._between: list[tuple[float, Mapping[str, Values]]] = []

        self._world = World(specification)  # it tells which form an object has
        self._forms = {one.id: forms for one in scene.objects if (forms := forms_of(specification, one))}
        self._form: dict[str, int] = {}
        self._placed = {one.id: one for one in scene.objects if self._has_body(one, scene.subjects)}
        self._walling = {one.id: one.attributes() for one in scene.objects if self._shapes_walls(one)}
        self._bodies = {id: named(model, mujoco.mjtObj.mjOBJ_BODY, f"object:{id}") for id in self._placed}

        self._subject = setup.subject
        described = stored_robots(setup.files)
        robots = [
            Robot(model, data, self._placed[id], number, site_map, described.get(id))
            for number, id in enumerate(scene.subjects)
        ]
        self._robots = {robot.id: robot for robot in robots}
        self._floor = Floor(model, data, robots)
        self._check_faults(setup)
        self._walls: dict[str, NearWalls] = {}
        if site_map:
            self._walls = {robot.id: NearWalls(model, site_map, robot, number) for number, robot in enumerate(robots)}
        self._obstacles = Obstacles(model, data, robots, self._bodies, [near.geoms for near in self._walls.values()])
        self._from_solids = [_Clearance((robot,), partial(self._obstacles.clearance, robot)) for robot in robots]
        self._clearances = [
            *self._from_solids,
            *(_Clearance((self._robots[id],), near.clearance) for id, near in self._walls.items()),
            *(_Clearance(pair, partial(self._obstacles.gap, *pair)) for pair in combinations(robots, 2)),
        ]

        shapes = {id: specification.shapes.get(one.type) for id, one in self._placed.items()}
        self._with_heights: dict[str, Shape] = {id: shape for id, shape in shapes.items() if shape and shape.heights}
        if self._with_heights:
            self._obstacles.set_shapes(self._with_heights)

        mujoco.mj_kinematics(model, data)
        late = late_objects(scene.events)
        # The first state tells where the file has put everything, for the runner to check.
        self._first = {id: self._pose(body) for id, body in self._bodies.items() if id not in late}
        for id in self._forms:
            self._take_form(self._placed[id], self._placed[id].attributes())
        for id in late:
            self.put(id, None)
        self._check_start()

    @staticmethod
    def version() -> str:
        return str(mujoco.__version__)

    def put(self, id: str, values: Values | None) -> None:
        built = self._walling.get(id)
        fixed = OUTLINE[:3] if id in self._forms else OUTLINE
        if built and (not values or any(values[name] != built[name] for name in fixed)):
            raise SimulationError(f"MuJoCo cannot change the walls of {id} in a run; let its shape depend on its state")
        placed = self._placed.get(id)
        if placed is None:  # points and areas have no body
            return
        pose = None
        if values is not None:
            sizes = [(one.length, one.width) for one in self._shapes_of(placed)]
            if (values.get("length", 0.0), values.get("width", 0.0)) not in sizes:
                hint = "let its shape depend on its state"
                raise SimulationError(f"MuJoCo cannot change the size of {id} in a run; {hint}")
            if id in self._forms:
                self._take_form(placed, values)
            pose = float(values["x"]), float(values["y"]), float(values["heading"])
        if id not in self._robots:
            self._put_solid(placed, pose)
        elif pose is None:
            role = "the subject" if id == self._subject else "the driven robot"
            raise SimulationError(f"MuJoCo needs {role}, {id}, present throughout the run")
        elif self._robots[id].put(*pose):
            self._doubt(self._clearances)

    def attach(self, id: str, carrier: str | None) -> None:
        """A robot neither meets nor sees what it carries. With None, the object is put down."""
        self._obstacles.attach(id, carrier)
        self._doubt(self._clearances)

    def state(self) -> State:
        objects, self._first = self._first, {}
        return State(objects or self._robots_state(), between=self._between)

    def sense(self) -> dict[str, Json]:
        return {} if self._subject is None else self.sense_of(self._subject)

    def sense_of(self, id: str) -> dict[str, Json]:
        self._restore_parted()
        return self._robots[id].sense()

    def reaches_of(self, id: str) -> dict[str, float]:
        return {"lidar": round(self._robots[id].reach, 3)}  # as its readings are

    def lidar_of(self, id: str) -> Lidar:
        return self._robots[id].lidar

    def commands_of(self, id: str) -> Mapping[str, str]:
        return COMMANDS[self._robots[id].kind]

    def step(self, command: Command) -> None:
        self.advance(command, self._step)

    def step_all(self, commands: Commands) -> None:
        self.advance_all(commands, self._step)

    def advance(self, command: Command, seconds: float) -> None:
        if self._subject is None:
            checked_command(command, None)
            self._pass(seconds)
        else:
            self.advance_all({self._subject: command}, seconds)

    def advance_all(self, commands: Commands, seconds: float) -> None:
        for id, robot in self._robots.items():
            robot.command(commands[id])
        self._between = []
        left = seconds
        unreported = 0.0  # metres since the last pose in `between`
        while left > 1e-12:
            if self._may_overlap:
                self._soften_overlap()
            span = self._next_span(left)
            self._pass(span)
            left -= span
            fastest = 0.0
            for clearance in self._clearances:
                clearance.metres -= clearance.pace * span
                fastest = max(fastest, clearance.pace)
            unreported += fastest * span
            has_met = self._feel()
            # The timestep that ends in a solid was still free, so the pose after it has the speed before the impact.
            if left > 1e-12 and (not self._floor.is_any_touching() or has_met or unreported >= self._stride()):
                self._between.append((seconds - left, self._robots_state()))
                unreported = 0.0

    def close(self) -> None:
        pass

    def _has_body(self, placed: SceneObject, driven: tuple[str, ...]) -> bool:
        return placed.id in driven or placed.id in self._forms or placed.shape not in ("point", "area")

    def _shapes_walls(self, placed: SceneObject) -> bool:
        return any(one.walled or one.doorway for one in self._shapes_of(placed))

    def _shapes_of(self, placed: SceneObject) -> list[SceneObject | Form]:
        return [placed, *self._forms.get(placed.id, ())]

    def _check_faults(self, setup: SceneSetup) -> None:
        """One that names what only another kind of drive has would hit nothing."""
        commands = dict(COMMANDS["differential"])
        for id in self._robots:
            commands |= self.commands_of(id)
        units = {"command": commands, "sensor": _SENSORS | commands}
        for fault in planned_faults(setup.specification, setup.scene.events):
            if problem := problem_with(fault, units.get(fault.channel, {})):
                raise SetupError(problem)

    def _check_start(self) -> None:
        if not self._robots:
            return
        for near in self._walls.values():
            near.clearance()
        mujoco.mj_forward(self._model, self._data)
        self._feel()
        contact, with_solids = self._data.contact, self._floor.with_solids()
        inside = set(contact.geom[with_solids][contact.dist[with_solids] < -OVERLAP].flat)
        for robot in self._robots.values():
            if inside.intersection(robot.geoms):
                raise SetupError(f"{robot.id} starts inside something")

    def _take_form(self, placed: SceneObject, values: Values) -> None:
        """Raises the form that these values give the object, and lets its others wait below the floor."""
        id, model = placed.id, self._model
        entity = self._world.appear(id, placed.type, values)
        index = form_index(self._world.specification, entity)
        if self._form.get(id) == index:
            return
        self._form[id] = index
        for each in range(len(self._forms[id])):
            body = named(model, mujoco.mjtObj.mjOBJ_BODY, f"form{each}:{id}")
            model.body_pos[body, 2] = 0.0 if each == index else waiting_depth(body)
        if any(form.heights for form in self._forms[id]):
            self._with_heights[id] = entity.shape or Shape()
            self._obstacles.set_shapes(self._with_heights)
        if id in self._robots:
            self._robots[id].take_shape(self._forms[id][index])
        if id in self._walls:
            self._walls[id].forget()
        self._doubt(self._clearances)

    def _put_solid(self, placed: SceneObject, pose: tuple[float, float, float] | None) -> None:
        mocap = self._model.body_mocapid[self._bodies[placed.id]]
        if mocap < 0:
            if pose != (placed.x, placed.y, placed.heading):
                raise SimulationError(f"{placed.id} has to move, but its body in {WORLD} is not a mocap body")
            return
        x, y, heading = pose or (0.0, 0.0, 0.0)
        self._data.mocap_pos[mocap] = x, y, 0.0 if pose else PARKED
        self._data.mocap_quat[mocap] = math.cos(heading / 2), 0, 0, math.sin(heading / 2)
        self._doubt(self._from_solids)

    def _restore_parted(self) -> None:
        if self._obstacles.restore_parted():
            self._doubt(self._clearances)

    def _doubt(self, clearances: list[_Clearance]) -> None:
        """Something has been put elsewhere, and may now be anywhere."""
        self._may_overlap = True
        for clearance in clearances:
            clearance.metres = 0.0

    def _soften_overlap(self) -> None:
        """Makes contact soft while something is deep in a robot, and hard again afterwards."""
        model, data = self._model, self._data
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        self._feel()
        self._may_overlap = (
            bool(data.ncon) and data.contact.dist[self._floor.with_solids()].min(initial=0.0) < -2 * self._stride()
        )
        model.geom_solref[:] = (SOFT, 1.0) if self._may_overlap else self._solref
        for near in self._walls.values():  # they stay harder than what pushes a robot against them
            model.geom_solref[near.geoms] = self._solref[near.geoms]

    def _stride(self) -> float:
        return min((robot.stride for robot in self._robots.values()), default=STRIDE)

    def _next_span(self, left: float) -> float:
        """The seconds that can pass at once. Notes how fast each clearance can shrink in them."""
        whole = left / math.ceil(left / LONGEST_SPAN - 1e-9)
        longest = whole
        for clearance in self._clearances:
            pace = clearance.fastest(whole)
            if pace * whole >= clearance.metres:
                clearance.metres = clearance.measure()
            if pace * whole >= clearance.metres:
                touch = min(TOUCH_TIMESTEP, self._timestep)
                if clearance.metres > 2 * pace * touch:
                    longest = min(longest, 0.9 * clearance.metres / pace)
                else:
                    pace = clearance.fastest(TOUCH_TIMESTEP)
                    longest = min(longest, touch, max(clearance.metres, self._stride()) / max(pace, 1e-9))
            clearance.pace = pace
        return left / math.ceil(left / longest - 1e-9)  # a last, very short one would make contact jolt

    def _feel(self) -> bool:
        """Tells the robots of their contacts. Returns whether one has met something while another was touching."""
        robots = self._robots.values()
        if not self._floor.is_any_touching():
            for robot in robots:
                robot.is_touching = False
            return False
        before = [robot.is_touching for robot in robots]
        contact, with_solids = self._data.contact, self._floor.with_solids()
        contacts = list(zip(contact.geom[with_solids].tolist(), contact.pos[with_solids].tolist(), strict=True))
        for robot in robots:
            robot.feel(contacts)
        # A robot that is pushed goes faster than its own drive would let it.
        for clearance in self._clearances:
            if any(robot.is_touching for robot in clearance.robots):
                clearance.metres = 0.0
        return any(before) and before != [robot.is_touching for robot in robots]

    def _pass(self, seconds: float) -> None:
        count = max(1, math.ceil(seconds / self._timestep - 1e-9))
        self._model.opt.timestep = seconds / count
        may_touch = any(clearance.metres <= 0 for clearance in self._clearances)
        self._floor.step(count, may_touch=may_touch)
        # An unstable run resets its clock and its state, and would go on as if nothing had happened.
        counts = self._warnings.tolist()
        if any(counts):
            kind = mujoco.mjtWarning(counts.index(max(counts)))
            raise SimulationError(f"the simulation went unstable (MuJoCo's {kind.name})")
        self._floor.check_upright()

    def _robots_state(self) -> dict[str, Values]:
        return {id: robot.state() for id, robot in self._robots.items()}

    def _pose(self, body: int) -> Values:
        x, y, _ = self._data.xpos[body].tolist()
        cos, sin = self._data.xmat[body][[0, 3]].tolist()  # the first column of its rotation matrix
        return {"x": x, "y": y, "heading": math.atan2(sin, cos)}


def _load(setup: SceneSetup, site_map: SiteMap | None) -> mujoco.MjModel:
    if WORLD not in setup.files:
        raise SimulationError(f"the target has no {WORLD} for MuJoCo to load")
    files = {**setup.files, f"{SITE_FOLDER}/{MAP_WALLS}": "<mujoco><worldbody/></mujoco>"}
    assets = {name: text.encode() for name, text in files.items() if name != WORLD}
    try:
        if site_map is None:
            return mujoco.MjModel.from_xml_string(files[WORLD], assets)
        spec = mujoco.MjSpec.from_string(files[WORLD], assets, assets)
        add_spare_boxes(spec, site_map, len(setup.scene.subjects))
        return spec.compile()
    except ValueError as error:
        raise SimulationError(f"MuJoCo cannot load {WORLD}: {' '.join(str(error).split())}") from None
