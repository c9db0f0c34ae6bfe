"""One robot's topics: its observations go out as ROS messages, and what the nodes publish comes back as replies."""

import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from rosbags.serde import SerdeError

from situate.model.trace import microseconds
from situate.ros import standard
from situate.ros.standard import Frames, RosMessage
from situate.ros.types import encoded, standard_types
from situate.sut.controller import Observation
from situate.sut.reply import Json, Reply, SutError, VoidRun
from situate.sut.ros2.bus import Bus, Reader, Sample, Writer
from situate.sut.ros2.carriers import carrier_of
from situate.sut.ros2.mappings import Mappings, at_key, types_of
from situate.sut.ros2.rig import Body, Rig
from situate.sut.ros2.wiring import Wire, ends_of
from situate.sut.ros2_settings import Ros2Settings

_TWISTS = ("geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped")
_STANDARD = {
    "map": "nav_msgs/msg/OccupancyGrid",
    "tf_static": "tf2_msgs/msg/TFMessage",
    "tf": "tf2_msgs/msg/TFMessage",
    "odom": "nav_msgs/msg/Odometry",
    "goal_pose": "geometry_msgs/msg/PoseStamped",
    "scan": "sensor_msgs/msg/LaserScan",
}
_LATCHED = ("map", "tf_static")

Key = tuple[str, int]
"""Of an entry in the settings, such as the first of `actions`."""
_COMMAND: Key = ("topics", 0)
Sending = tuple[Writer, bytes]


def name_of(robot: str | None) -> str:
    """The robot's id, as far as a name in ROS 2 can hold it."""
    return re.sub(r"^(?=\d)|\W", "_", robot or "robot", flags=re.ASCII)


def namespace_of(settings: Ros2Settings, robot: str | None) -> str:
    """With a leading slash, and for no namespace that alone."""
    return "/" + settings.namespace.replace("{id}", name_of(robot)).lstrip("/")


def prepare(settings: Ros2Settings, folder: Path) -> None:
    """Does once for a worker what each of its runs would."""
    types_of(settings, folder)
    for type in *_STANDARD.values(), *_TWISTS:
        carrier_of(type, standard_types())


class RobotTopics:
    def __init__(self, robot: str | None, settings: Ros2Settings, rig: Rig, folder: Path, bus: Bus) -> None:
        self.id, self.settings, self.bus = robot, settings, bus
        self._rig = rig
        self._body = body = rig.body_of(robot) if robot else Body(type="", lidar=None, commands=())
        self._floor = rig.specification.site.map if rig.specification.site else None
        self._mappings = Mappings(settings, rig.specification, folder, body.type)
        names = settings.frames
        scan_frame = names.scan or (body.lidar and body.lidar.frame) or Frames().scan
        self.frames = Frames(
            *(one.replace("{id}", name_of(robot)) for one in (names.map, names.odom, names.base, scan_frame))
        )

        self._standard = self._standard_wires()
        self._mapped = self._mapped_wires()
        self.wires = [*self._standard.values(), *self._mapped.values()]
        self._writers: dict[str | Key, tuple[Writer, str]] = {}  # each with its type
        for key, wire in self._standard.items():
            writer = bus.writer(wire.topic, wire.types[0], standard_types(), is_latched=wire.is_latched)
            self._writers[key] = writer, wire.types[0]
        self._readers: dict[tuple[Key, str, bool, bool], Reader] = {}  # by the entry, the type and the QoS
        self._heard: set[tuple[Key, int, int]] = set()
        self._commanded_at: int | None = None
        self._has_had_order = False
        # These are there before any node, and so miss nothing that one says as it starts. They suit every QoS.
        for entry, wire in self._mapped.items():
            for type in () if wire.is_input else wire.types:
                self._add_reader(entry, type, is_reliable=False, is_latched=False)

    @property
    def owes_command(self) -> bool:
        """Nodes that take goals or messages may well be silent until they get one."""
        takes_orders = self._is_read("goal_pose") or any(key in self._writers for key in self._mappings.writers)
        may_wait = takes_orders and not self._has_had_order
        return _COMMAND in self._mapped and self._commanded_at is None and not may_wait

    def topic(self, name: str) -> str:
        name = name.replace("{id}", name_of(self.id))
        return name if name.startswith("/") else f"{namespace_of(self.settings, self.id).rstrip('/')}/{name}"

    def match(self) -> bool:
        """Adds the readers and writers that suit the nodes' types and QoS, and says whether it has added any."""
        count = len(self._readers) + len(self._writers)
        for key, wire in self._mapped.items():
            for one in ends_of(wire, self.bus):
                if key != _COMMAND:
                    self._mappings.check_type(key, one.type, one.type_hash)
                if not wire.is_input:
                    self._add_reader(key, one.type, is_reliable=one.is_reliable, is_latched=one.is_latched)
                elif key not in self._writers:
                    writer = self.bus.writer(wire.topic, one.type, self._mappings.types, is_latched=True)
                    self._writers[key] = writer, one.type
        return len(self._readers) + len(self._writers) > count

    def fixed(self, time: int) -> Iterator[Sending]:
        """What is published once."""
        if self._floor and "map" in self._standard:
            yield self._writers["map"][0], encoded(standard.occupancy_grid(time, self._floor, self.frames))
        if self._body.lidar and "tf_static" in self._standard:
            yield (
                self._writers["tf_static"][0],
                encoded(standard.fixed_transforms(time, self._body.lidar, self.frames)),
            )

    def inputs(self, observation: Observation, time: int) -> Iterator[Sending]:
        """Those that some node reads. The scan comes last, as many a node acts on it with all else that it knows.

        A reading that a fault has dropped takes its topics with it.
        """
        sensors, frames, lidar = observation["sensors"], self.frames, self._body.lidar
        if "pose" in sensors and self._is_read("tf"):
            placed = frames if self.settings.map_to_odom else Frames("", frames.odom, frames.base)
            yield self._writers["tf"][0], encoded(standard.moving_transforms(time, sensors["pose"], placed))
        if {"pose", "speed", "turn"} <= sensors.keys() and self._is_read("odom"):
            velocity = standard.twist(sensors["speed"], sensors["turn"], sensors.get("lateral", 0.0))
            yield self._writers["odom"][0], encoded(standard.odometry(time, sensors["pose"], velocity, frames))
        for message in observation["messages"]:
            yield from self._message(message["name"], message["args"], time)
        if lidar and "lidar" in sensors and self._is_read("scan"):
            yield (
                self._writers["scan"][0],
                encoded(standard.scan(time, sensors["lidar"], lidar, frames, self._rig.step)),
            )

    def reply(self, time: int) -> Reply:
        """Of all that the nodes have published since the last, in the order of its sending."""
        samples = [(sample, key, type) for (key, type, _, _), one in self._readers.items() for sample in one.take()]
        reply = Reply(actions=[], values={})
        for sample, key, type in sorted(samples):
            if (key, sample.publisher, sample.sent) in self._heard:  # by a reader of another QoS
                continue
            self._heard.add((key, sample.publisher, sample.sent))
            content = self._decoded(sample, key, type)
            if key == _COMMAND:
                reply.command = self._command(getattr(content, "twist", content))
                self._commanded_at = time
                continue
            with at_key(*key):
                self._mappings.readers[key].add(content, reply)
        timeout = self.settings.cmd_vel_timeout
        if timeout and self._commanded_at is not None and time - self._commanded_at >= microseconds(timeout):
            reply.command = self._command(standard.twist(0.0, 0.0))
        return reply

    def _standard_wires(self) -> dict[str, Wire]:
        has = {"map": self._floor, "scan": self._body.lidar, "goal_pose": self._mappings.goals}
        wires = {}
        for key, type in _STANDARD.items():
            name = getattr(self.settings.topics, key)
            if name and has.get(key, True):
                wires[key] = Wire(
                    topic=self.topic(name),
                    types=(type,),
                    key=f"topics.{key}",
                    is_input=True,
                    is_required=key == "goal_pose" and self.settings.goal is not None,
                    is_latched=key in _LATCHED,
                )
        return wires

    def _mapped_wires(self) -> dict[Key, Wire]:
        wires = {}
        if name := self.settings.topics.cmd_vel:
            topic = self.topic(name)
            wires[_COMMAND] = Wire(topic=topic, types=_TWISTS, key="topics.cmd_vel", is_input=False, is_required=True)
        for key, one in (*self._mappings.writers.items(), *self._mappings.readers.items()):
            entry = one.entry
            wires[key] = Wire(
                topic=self.topic(entry.topic),
                types=(entry.full_type,) if entry.full_type else (),
                key=f"{key[0]}[{key[1]}].topic",
                is_input=key in self._mappings.writers,
                is_required=not entry.optional,
                is_latched=True,  # we cannot know how the real sender does it, and this suits either
            )
        return wires

    def _add_reader(self, key: Key, type: str, *, is_reliable: bool, is_latched: bool) -> None:
        kind, topic = (key, type, is_reliable, is_latched), self._mapped[key].topic
        if kind not in self._readers:
            store = standard_types() if key == _COMMAND else self._mappings.types
            self._readers[kind] = self.bus.reader(topic, type, store, is_reliable=is_reliable, is_latched=is_latched)

    def _is_read(self, key: str) -> bool:
        return key in self._standard and self._standard[key].topic in self.bus.read_topics

    def _message(self, name: str, args: Mapping[str, Json], time: int) -> Iterator[Sending]:
        mappings, sendings = self._mappings, []
        if name in mappings.goals and self.id:
            if not self._is_read("goal_pose"):
                problem = f"reads no {self._standard['goal_pose'].topic}, and so cannot get the goal {name}"
                hint = 'set ros2.topics.goal_pose to its topic, or to "" if it takes no goals, or use ros2.messages'
                raise VoidRun(f"{problem}; {hint}")
            with at_key("goal"):
                pose = mappings.goals[name].pose(args, self._rig.pose_of(self.id), self._rig.pose_of)
            sendings.append((self._writers["goal_pose"][0], encoded(standard.goal_pose(time, pose, self.frames))))
        for key, mapping in mappings.writers.items():
            if mapping.entry.name == name and key in self._writers:
                writer, type = self._writers[key]
                with at_key(*key):
                    made = mapping.made(args, mappings.types, type, time, self.frames.map)
                sendings.append((writer, encoded(made, mappings.types)))
        if sendings:
            self._has_had_order = True
        else:
            self._note(f"the message {name} reached no node; in ros2.messages, give it a topic that one reads")
        return iter(sendings)

    def _decoded(self, sample: Sample, key: Key, type: str) -> RosMessage:
        try:
            return self._mappings.types.deserialize_cdr(sample.data, type)
        except (SerdeError, AssertionError) as error:
            problem = f"published a {type} on {self._mapped[key].topic} that does not fit its definition"
            raise SutError(f"{problem} ({error}); list the node's own .msg file in ros2.definitions") from None

    def _command(self, twist: RosMessage) -> dict[str, Json]:
        """A drive that cannot go sideways ignores `linear.y`, as a real one does."""
        command = {"speed": twist.linear.x, "turn": twist.angular.z}
        if "lateral" in self._body.commands:
            command["lateral"] = twist.linear.y
        if not all(map(math.isfinite, command.values())):
            raise SutError(f"published NaN or infinity on {self._mapped[_COMMAND].topic}")
        return command

    def _note(self, note: str) -> None:
        if note not in self._rig.notes:
            self._rig.notes.append(note)
