"""Gazebo: its physics drives the robots on their wheels, its sensors see for them, and the runner moves all else.

Each run has a Gazebo process of its own. Its timestep is fixed, and divides the run's step. A part of a step ends at
the nearest timestep, and the difference is made up in the next part, so the two clocks agree at every step.
"""

import math
from collections.abc import Mapping
from contextlib import ExitStack, closing
from types import MappingProxyType
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from situate.model.event import late_objects
from situate.model.lidar import Lidar
from situate.simulate.adapter import Command, Commands, SceneSetup, SetupError, SimulationError, State, Values
from situate.simulate.adapters.drive_commands import checked_command
from situate.simulate.adapters.gazebo_process import (
    WORLD,
    GazeboProcess,
    Motion,
    Place,
    Readings,
    Reply,
    Request,
    find_prefix,
    version_in,
)
from situate.simulate.adapters.gazebo_robot import Robot, sudden_changes, values_of
from situate.simulate.adapters.gazebo_scenery import OWN, Scenery, models_by_object
from situate.sut.reply import Json
from situate.targets.robots.kinematics import COMMANDS
from situate.targets.robots.stored import stored_robots

OVERLAP = 0.01
"""Metres by which a robot may start inside something."""
SETTLING = 0.2
"""Seconds before the run's start in which the robots come to rest on their wheels and casters."""
LONGEST_SPAN = 0.025
"""Seconds between two poses that the runner is told of, for it to draw an arc through."""
IMPACT = 0.01
"""Metres a second by which a velocity must change in one timestep, beyond what the drive does, to be reported."""


class GazeboSimulation:
    commands = MappingProxyType(COMMANDS["differential"])
    sensors = MappingProxyType(
        {"pose": "", "odometry": "", "speed": "m/s", "turn": "rad/s", "lidar": "m", "bumper": "rad"}
    )

    def __init__(self, setup: SceneSetup) -> None:
        scene = setup.scene
        sdf, world = _parse(setup.files)
        models, placed = models_by_object(world), {one.id: one for one in scene.objects}
        lidars = {id: robot.lidar for id, robot in stored_robots(setup.files).items()}
        self._subject, self._step = setup.subject, setup.step
        self._robots = {id: Robot(placed[id], models.get(id), lidars.get(id)) for id in scene.subjects}
        self._scenery = Scenery(setup, world, {id: robot.bit for id, robot in self._robots.items()})
        for id in late_objects(scene.events):
            self.put(id, None)
        self._timestep = _set_timestep(world, setup.step, [robot.longest_timestep for robot in self._robots.values()])

        self._is_at_start = True  # until the sensors are first read
        self._owed = 0.0  # seconds by which Gazebo's clock is behind the run's
        self._moved: dict[str, Place] = {}  # the robots that were put elsewhere since the last request
        self._readings: dict[str, Readings] = {}  # empty once the world has changed
        self._between: list[tuple[float, Mapping[str, Values]]] = []
        with ExitStack() as on_failure:
            files = {**setup.files, WORLD: ElementTree.tostring(sdf, encoding="unicode")}
            self._gazebo = on_failure.enter_context(closing(GazeboProcess(files)))
            self._first = self._start()
            on_failure.pop_all()

    @staticmethod
    def version() -> str:
        return version_in(find_prefix())

    def put(self, id: str, values: Values | None) -> None:
        self._scenery.put(id, values)
        robot = self._robots.get(id)
        if robot is None:
            return
        if values is None:
            role = "the subject" if id == self._subject else "the driven robot"
            raise SimulationError(f"Gazebo needs {role}, {id}, present throughout the run")
        x, y, heading = (float(values[name]) for name in ("x", "y", "heading"))
        was_x, was_y, was_heading, _, _ = robot.stance.motion
        # An event that changes another attribute hands back the trace's rounded pose.
        if math.hypot(x - was_x, y - was_y) + abs(math.sin((heading - was_heading) / 2)) > 1e-3:
            self._move(robot, x, y, heading)

    def attach(self, id: str, carrier: str | None) -> None:
        """A robot neither meets nor sees what it carries. With None, the object is put down."""
        self._scenery.attach(id, carrier)

    def state(self) -> State:
        objects, self._first = self._first, {}
        return State({**objects, **self._robots_state()}, between=self._between)

    def sense(self) -> dict[str, Json]:
        return {} if self._subject is None else self.sense_of(self._subject)

    def sense_of(self, id: str) -> dict[str, Json]:
        self._scenery.restore_parted(self._robots_state())
        if not self._readings or self._moved or self._scenery.has_changed:
            self._scan()
        return self._robots[id].sense(self._readings[self._robots[id].name])

    def reaches_of(self, id: str) -> dict[str, float]:
        return {"lidar": round(self._robots[id].lidar.reach, 3)}  # as its readings are

    def lidar_of(self, id: str) -> Lidar:
        return self._robots[id].lidar

    def step(self, command: Command) -> None:
        self.advance(command, self._step)

    def step_all(self, commands: Commands) -> None:
        self.advance_all(commands, self._step)

    def advance(self, command: Command, seconds: float) -> None:
        if self._subject is None:  # then nothing moves by Gazebo's physics
            checked_command(command, None)
        else:
            self.advance_all({self._subject: command}, seconds)

    def advance_all(self, commands: Commands, seconds: float) -> None:
        drive = {}
        for id, robot in self._robots.items():
            command = checked_command(commands[id], id)
            drive[robot.name] = command.speed, command.turn
        if self._is_at_start:
            self._scan()
        self._between = []
        self._owed += seconds
        iterations = round(self._owed / self._timestep)
        if iterations <= 0:
            return
        self._owed -= iterations * self._timestep
        before = {id: robot.stance.motion for id, robot in self._robots.items()}
        reply = self._ask(Request(drive=drive, iterations=iterations))
        self._note_between({id: [before[id], *reply.tracks[one.name]] for id, one in self._robots.items()}, seconds)

    def close(self) -> None:
        self._gazebo.close()

    def _start(self) -> dict[str, Values]:
        """Brings the robots to their first speeds on the spot. Returns where the file has put all else."""
        robots, planned = list(self._robots.values()), self._scenery.planned()
        found = self._gazebo.ask(Request(find=[*planned.values(), *(robot.name for robot in robots)])).found
        self._gazebo.check_log()  # a world whose lidars did not load would be waited for in vain
        if robots:
            pinned = {one.name: (*found[one.name][:2], 0.0, found[one.name][2]) for one in robots}
            seconds = SETTLING + max(robot.first_speed / robot.acceleration for robot in robots)
            self._ask(Request(robots={robot.name: robot.topics for robot in robots}, sense=True))
            drive = {robot.name: (robot.first_speed, 0.0) for robot in robots}
            self._ask(Request(drive=drive, iterations=math.ceil(seconds / self._timestep), pinned=pinned))
            self._gazebo.check_log()
            for robot in robots:
                self._move(robot, *found[robot.name])
        self._gazebo.forget_files()
        return {id: dict(zip(("x", "y", "heading"), found[name], strict=True)) for id, name in planned.items()}

    def _move(self, robot: Robot, x: float, y: float, heading: float) -> None:
        self._moved[robot.name] = x, y, 0.0, heading
        robot.stance.motion = x, y, heading, *robot.stance.motion[3:]

    def _scan(self) -> None:
        """The first readings have the contacts from before the start, and the odometry to count from."""
        self._ask(Request(sense=True))
        if not self._is_at_start:
            return
        self._is_at_start = False
        for robot in self._robots.values():
            readings = self._readings[robot.name]
            if any(depth > OVERLAP for _, _, depth in readings.contacts):
                raise SetupError(f"{robot.id} starts inside something")
            robot.start_odometry(readings)

    def _ask(self, request: Request) -> Reply:
        """Along with all that has been put elsewhere since the last time."""
        request.put |= self._moved
        self._moved = {}
        self._scenery.add_changes(request)
        reply = self._gazebo.ask(request)
        if request.spawn:
            self._gazebo.check_log()
        self._readings = reply.readings
        for robot in self._robots.values():
            robot.take_stance(reply.stances[robot.name])
            if request.sense:
                robot.feel(reply.readings[robot.name])
        return reply

    def _note_between(self, tracks: Mapping[str, list[Motion]], seconds: float) -> None:
        """The timestep that ends in a solid was still free, so the pose after it has the speed before the impact."""
        count = len(next(iter(tracks.values()))) - 1
        indexes = set(range(0, count, max(1, round(LONGEST_SPAN / self._timestep))))
        for id, track in tracks.items():
            indexes |= sudden_changes(track, IMPACT + self._robots[id].acceleration * self._timestep)
        for index in sorted(indexes - {0, count}):
            poses = {id: values_of(track[index]) for id, track in tracks.items()}
            self._between.append((seconds * index / count, poses))

    def _robots_state(self) -> dict[str, Values]:
        return {id: values_of(robot.stance.motion) for id, robot in self._robots.items()}


def _parse(files: Mapping[str, str]) -> tuple[Element, Element]:
    """The whole file, and the world in it."""
    if WORLD not in files:
        raise SimulationError(f"the target has no {WORLD} for Gazebo to load")
    ElementTree.register_namespace("gz", "http://gazebosim.org/schema")  # Gazebo goes by the prefix
    try:
        sdf = ElementTree.fromstring(files[WORLD])
    except ElementTree.ParseError as error:
        raise SimulationError(f"Gazebo cannot load {WORLD}: {error}") from None
    world = sdf.find("world")
    if world is None or world.find(f"{OWN}test[@played='true']") is None:
        raise SetupError(f"{WORLD} was not written for situate to run; run 'situate concretise' again")
    return sdf, world


def _set_timestep(world: Element, step: float, limits: list[float]) -> float:
    """The longest that divides the step, within the file's and these. Also lets Gazebo run as fast as it can."""
    physics = world.find("physics")
    stated = None if physics is None else physics.find("max_step_size")
    if physics is None or stated is None:
        raise SetupError(f"{WORLD} has no physics with a max_step_size")
    longest = min(float(stated.text or ""), step / 2, *limits)  # two must pass from one scan to the next
    timestep = step / math.ceil(step / longest - 1e-9)
    stated.text = repr(timestep)
    for factor in physics.findall("real_time_factor"):
        physics.remove(factor)
    ElementTree.SubElement(physics, "real_time_factor").text = "0"
    return timestep
