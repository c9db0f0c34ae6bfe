"""Makes ROS 2 nodes answer observations, as any other controller does.

A step goes in this order, and the nodes come to rest after each message. So they see the same order in every run,
although DDS has none between topics:

1. /clock runs up to the step's time, in ticks;
2. each robot gets its transforms, odometry, messages and scan;
3. all that its nodes have published since the last step is its reply.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from situate.model.trace import microseconds
from situate.sut.controller import Controller, Instance, Observation
from situate.sut.reply import Reply, SutError, VoidRun
from situate.sut.ros2.bus import Bus
from situate.sut.ros2.domain import Domain, claim_domain
from situate.sut.ros2.launch import Launch, launch
from situate.sut.ros2.mappings import BadMapping
from situate.sut.ros2.pace import Pace
from situate.sut.ros2.rig import Rig
from situate.sut.ros2.robot import RobotTopics, Sending, name_of, namespace_of
from situate.sut.ros2.stack import Stack
from situate.sut.ros2.start import Start
from situate.sut.ros2_settings import filled_in, placeholders


@contextmanager
def start_bridge(instances: Sequence[Instance], folder: Path, rig: Rig) -> Iterator[Controller]:
    """One controller for all the robots that ROS 2 nodes drive.

    Robots with a namespace share a domain, and so can talk. Each other one has a domain to itself.
    """
    with ExitStack() as running, _as_sut_error():
        domains: dict[str | None, tuple[Domain, Bus]] = {}
        robots: list[RobotTopics] = []
        commands: dict[object, tuple[tuple[str, ...], Domain]] = {}
        for one in instances:
            settings = one.settings.ros2
            assert settings is not None
            group = None if settings.namespace else f"of {one.robot}"
            if group not in domains:
                claimed = running.enter_context(claim_domain())
                domains[group] = claimed, running.enter_context(closing(Bus(claimed)))
            domain, bus = domains[group]
            robots.append(RobotTopics(one.robot, settings, rig, folder, bus))
            # A command that names no robot brings up all that share its domain.
            is_for_one = not placeholders(one.settings.command).isdisjoint(("id", "namespace"))
            key = group, tuple(one.settings.command), is_for_one and one.robot
            commands.setdefault(key, (_command_of(one, namespace_of(settings, one.robot)), domain))
        _check_apart(robots)
        launches = [running.enter_context(launch(command, folder, domain)) for command, domain in commands.values()]
        bridge = _Bridge(robots, launches, instances[0].settings.step_limit, rig)
        yield bridge.answer
        bridge.finish()


class _Bridge:
    """The first robot's settings say how time passes."""

    def __init__(self, robots: list[RobotTopics], launches: list[Launch], step_limit: float, rig: Rig) -> None:
        self._robots = {robot.id: robot for robot in robots}
        self._settings, self._step_limit, self._rig = robots[0].settings, step_limit, rig
        self._stack = Stack(robots, launches)
        self._pace = Pace(self._stack, self._settings, step_limit)
        self._step = microseconds(rig.step)
        self._origin = 0  # what /clock shows when the test begins

    def answer(self, observation: Observation) -> Reply:
        with _as_sut_error():
            if not self._stack.has_begun:
                self._begin()
            now = self._origin + microseconds(observation["t"])
            if now > self._pace.now:
                self._pace.advance(now)
            robot = self._robots[observation["id"]]
            self._send(robot.inputs(observation, now))
            return robot.reply(now)

    def finish(self) -> None:
        self._check_still_spinning()
        for robot in self._stack.robots:
            self._check_commanded(robot)
        self._rig.lags.update({time - self._origin: late for time, late in self._pace.lags.items()})
        if self._pace.worst_lag > self._rig.step:
            self._rig.notes.append(f"the run lagged behind the wall clock by up to {self._pace.worst_lag:.2f} s")

    def _check_commanded(self, robot: RobotTopics) -> None:
        """A node that waits for an input, a transform or its activation has all its topics, and says nothing."""
        if not robot.owes_command:
            return
        problem = f"published nothing on {robot.topic(robot.settings.topics.cmd_vel)} in the whole run"
        if unfed := self._stack.unfed():
            raise VoidRun(f"{problem}; it may be waiting for {', '.join(unfed)}, which nothing publishes")
        raise SutError(problem)

    def _check_still_spinning(self) -> None:
        """A node whose executor hangs, or has died in its thread, looks like one with nothing to say. So we ask."""
        stack, pace = self._stack, self._pace
        stack.call_roll()
        for _ in range(max(1, round(self._step_limit / 0.1))):
            if pace.wait_for(lambda: not stack.silent(), 0.1, is_checked=True):
                break
            pace.now += self._step  # it may sleep by /clock between two spins
            stack.tick(pace.now)
        for peer in stack.silent():
            raise VoidRun(f"stopped spinning {peer.name}, which {peer.role}, at some time in the run")

    def _begin(self) -> None:
        stack, pace = self._stack, self._pace
        Start(stack, pace, self._step_limit, self._nudge).wait()
        if stack.tick(pace.now):
            pace.settle()
        for robot in stack.robots:
            for writer, data in robot.fixed(pace.now):
                writer.write(data)
                # A large map overflows a socket, and parts of it must be sent again.
                if not pace.wait_for(writer.is_acknowledged, self._step_limit, is_checked=True):
                    raise VoidRun(
                        f"did not take its map and transforms within its step_limit of {self._step_limit:g} s"
                    )
        pace.settle()
        for _ in range(-(-microseconds(self._settings.warm_up) // self._step)):
            for robot in stack.robots:
                self._send(robot.inputs(self._at_rest(robot), pace.now))
            pace.advance(pace.now + self._step)
        self._origin = pace.now
        stack.begin()
        if unfed := stack.unfed():
            self._rig.notes.append(f"nothing publishes {', '.join(unfed)}, which the nodes read")
        if self._origin:
            self._rig.notes.append(f"/clock showed {self._origin / 1e6:g} s when the test began")

    def _nudge(self) -> None:
        """For nodes that make their topics only once they have a time, a map or a reading."""
        stack, pace = self._stack, self._pace
        is_first = not pace.now
        pace.now += self._step
        stack.tick(pace.now)
        for robot in stack.robots:
            fixed = robot.fixed(pace.now) if is_first else ()
            for writer, data in (*fixed, *robot.inputs(self._at_rest(robot), pace.now)):
                writer.write(data)

    def _at_rest(self, robot: RobotTopics) -> Observation:
        return {"sensors": self._rig.sense(robot.id or ""), "messages": []}

    def _send(self, sendings: Iterable[Sending]) -> None:
        has_settled = False
        for writer, data in sendings:
            writer.write(data)
            self._pace.settle()
            has_settled = True
        if not has_settled:  # which also tells whether the nodes are still there
            self._pace.settle()


def _command_of(instance: Instance, namespace: str) -> tuple[str, ...]:
    parameters = {**instance.settings.parameters, **instance.parameters}
    own = {"id": name_of(instance.robot), "namespace": namespace, "seed": instance.seed}
    return filled_in(instance.settings.command, {**parameters, **own})


def _check_apart(robots: list[RobotTopics]) -> None:
    """Two robots on one topic would get each other's readings, or obey each other's commands."""
    owners: dict[tuple[Bus, str], RobotTopics] = {}
    for robot in robots:
        topics = robot.settings.topics
        names = topics.cmd_vel, topics.odom, topics.scan, topics.goal_pose
        hint = "put {id} in ros2.namespace, and no slash before the topic's name"
        hints = {robot.topic(name): hint for name in names if name}
        if topics.tf:
            hints[f"the frame {robot.frames.base} on {robot.topic(topics.tf)}"] = "put {id} in the names of ros2.frames"
        for own, hint in hints.items():
            owner = owners.setdefault((robot.bus, own), robot)
            if owner is not robot:
                raise SutError(f"would have {own} for both {owner.id} and {robot.id}; {hint}")


@contextmanager
def _as_sut_error() -> Iterator[None]:
    try:
        yield
    except BadMapping as error:
        raise VoidRun(f"does not fit {error}") from None
