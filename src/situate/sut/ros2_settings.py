"""The `[sut.NAME.ros2]` table of `situate.toml`."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from situate.recordings.settings import Plain, Source

_NAME = re.compile(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)
_TYPE = re.compile(r"[a-z]\w*/(msg/)?[A-Z]\w*", re.ASCII)
_PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")  # in a command; a shell's ${name} is none

Span = Annotated[float, Meta(ge=0.001, le=1e6)]


def _check_name(name: str, key: str) -> None:
    if not _NAME.fullmatch(name.replace("{id}", "robot")):
        rule = "write letters, digits and _ between single slashes, with no digit first"
        raise ValueError(f"'{key}' is {name!r}, which is no name in ROS 2; {rule}")


class _Table(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Topics(_Table, frozen=True):
    """A name with no leading slash lies in the robot's namespace. The empty name turns the topic off."""

    odom: str = "odom"
    scan: str = "scan"
    tf: str = "tf"
    tf_static: str = "tf_static"
    map: str = "map"
    goal_pose: str = "goal_pose"
    cmd_vel: str = "cmd_vel"

    def __post_init__(self) -> None:
        for key in self.__struct_fields__:
            if getattr(self, key):
                _check_name(getattr(self, key), key)


class FrameNames(_Table, frozen=True):
    map: str = "map"
    odom: str = "odom"
    base: str = "base_link"
    scan: str | None = None  # by default the lidar's link in the robot's model, or else `base_scan`

    def __post_init__(self) -> None:
        for key in self.__struct_fields__:
            name = getattr(self, key)
            if name is not None and not re.fullmatch(r"[^/\s]\S*", name):
                raise ValueError(f"'{key}' is {name!r}, which is no frame's name; write it with no space or leading /")


class TopicMapping(_Table, frozen=True, kw_only=True):
    topic: str
    type: str | None = None  # by default the one that the node has
    where: dict[str, Plain] = {}
    optional: bool = False

    def __post_init__(self) -> None:
        _check_name(self.topic, "topic")
        if self.type is not None and not _TYPE.fullmatch(self.type):
            raise ValueError(f"'type' is {self.type!r}; write it as in \"std_msgs/msg/Bool\"")

    @property
    def full_type(self) -> str | None:
        if self.type is None:
            return None
        package, *_, name = self.type.split("/")
        return f"{package}/msg/{name}"


class MessageMapping(TopicMapping, frozen=True, kw_only=True):
    """A message to the robot. It reads as the entry of a recording that would find the message on this topic."""

    name: str
    args: dict[str, str | Source] = {}


class ActionMapping(TopicMapping, frozen=True, kw_only=True):
    name: str
    each: str | None = None
    args: dict[str, str | Source] = {}
    receiver: str | None = field(default=None, name="to")
    on_change: bool = False


class OutputMapping(TopicMapping, frozen=True, kw_only=True):
    values: dict[str, str | Source]


class Goal(_Table, frozen=True):
    """The message that gives the robot its goal, and the parameters that say where that is."""

    name: str
    x: str | None = None
    y: str | None = None
    heading: str | None = None

    def __post_init__(self) -> None:
        if (self.x is None) != (self.y is None):
            raise ValueError("give both 'x' and 'y', or neither")


class Ros2Settings(_Table, frozen=True):
    topics: Topics = field(default_factory=Topics)
    frames: FrameNames = field(default_factory=FrameNames)
    namespace: str = ""  # in which `{id}` stands for the robot
    map_to_odom: bool = True  # false where the nodes localise the robot themselves
    cmd_vel_timeout: Span | None = None  # simulated seconds after the last command at which the drive stops
    goal: str | Goal | None = None  # by default what the missions send
    messages: list[MessageMapping] = []
    actions: list[ActionMapping] = []
    outputs: list[OutputMapping] = []
    definitions: list[str] = []  # patterns for .msg files
    time: Literal["auto", "stepped", "wall"] = "auto"
    tick: Span = 0.02  # simulated seconds between two messages of /clock, at most
    max_lag: Span = 0.5  # seconds by which a run in real time may fall behind
    warm_up: Annotated[float, Meta(ge=0, le=3600)] = 0.0  # simulated seconds before the test, with the world at rest
    wait_for: list[str] = []  # topics that some node must publish or read before the test begins
    start_limit: Span = 60.0  # seconds by the clock for connecting

    def __post_init__(self) -> None:
        if self.namespace:
            _check_name(self.namespace, "namespace")
        for topic in self.wait_for:
            _check_name(topic, "wait_for")


def placeholders(command: Sequence[str]) -> set[str]:
    return {name for word in command for name in _PLACEHOLDER.findall(word)}


def filled_in(command: Sequence[str], values: Mapping[str, object]) -> tuple[str, ...]:
    """Other braces stay, as ROS 2 has its own uses for them."""
    return tuple(_PLACEHOLDER.sub(lambda found: str(values.get(found[1], found[0])), word) for word in command)
