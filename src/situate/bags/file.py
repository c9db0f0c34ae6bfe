"""Writes messages into an MCAP file as rosbag2 would, and closes it with a list of its contents."""

import io
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from mcap.reader import make_reader
from mcap.writer import Writer

from situate.base.version import VERSION
from situate.recordings.saved_run import CONTENTS_TOPIC, MARK, TEXT, Contents, TopicSum
from situate.ros.types import standard_types

_ABOUT = "situate"
"""The name of the file's metadata record."""

# The policies are numbers, which every release of rosbag2 reads in a file that has no metadata.yaml beside it.
_QOS = """\
- history: 1
  depth: 10
  reliability: 1
  durability: {durability}
  deadline: {{sec: 0, nsec: 0}}
  lifespan: {{sec: 0, nsec: 0}}
  liveliness: 1
  liveliness_lease_duration: {{sec: 0, nsec: 0}}
  avoid_ros_namespace_conventions: false
"""
_TRANSIENT_LOCAL, _VOLATILE = 1, 2


def message(type: str, /, **fields: Any) -> Any:
    return standard_types().types[type](**fields)


class BagFile:
    def __init__(self) -> None:
        self._content = io.BytesIO()
        self._writer = Writer(self._content)
        self._writer.start(profile="ros2", library=f"situate {VERSION}")
        self._schemas: dict[str, int] = {}  # by type
        self._channels: dict[str, int] = {}  # by topic
        self._sums: dict[str, TopicSum] = {}
        self._now = 0

    def write(self, topic: str, time: int, content: Any, *, is_latched: bool = False) -> None:
        """`time` is in microseconds. Whoever subscribes late to a latched topic still gets its last message."""
        type = content.__msgtype__
        if topic not in self._channels:
            qos = _QOS.format(durability=_TRANSIENT_LOCAL if is_latched else _VOLATILE)
            schema = self._schema(type)
            self._channels[topic] = self._writer.register_channel(topic, "cdr", schema, {"offered_qos_profiles": qos})
            self._sums[topic] = TopicSum()
        data = bytes(standard_types().serialize_cdr(content, type))
        self._now = max(self._now, time)
        self._sums[topic].add(data)
        self._writer.add_message(self._channels[topic], log_time=time * 1000, publish_time=time * 1000, data=data)

    def finish(self, about: Mapping[str, str]) -> bytes:
        contents = msgspec.json.encode(Contents(topics=self._sums)).decode()
        self.write(CONTENTS_TOPIC, self._now, message(TEXT, data=contents))
        self._writer.add_metadata(_ABOUT, dict(about))
        self._writer.finish()  # type: ignore[no-untyped-call]
        return self._content.getvalue()

    def _schema(self, type: str) -> int:
        if type not in self._schemas:
            self._schemas[type] = self._writer.register_schema(type, "ros2msg", _definition(type))
        return self._schemas[type]


def about_bag(content: bytes) -> Mapping[str, str]:
    """What was given to `finish`."""
    records = make_reader(io.BytesIO(content)).iter_metadata()
    return next(record.metadata for record in records if record.name == _ABOUT)


def is_own_bag(path: Path) -> bool:
    """Whether situate has written the file, and no tool since."""
    with suppress(Exception), path.open("rb") as file:  # it may be anything
        return make_reader(file).get_header().library.startswith("situate ")
    return False


class TopicNames:
    """Turns users' names into parts of topics. ROS allows few characters there, and two names must not become one."""

    def __init__(self) -> None:
        self._parts: dict[str, str] = {}
        self._taken: set[str] = set()

    def __call__(self, name: str) -> str:
        if name not in self._parts:
            part = plain = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:80]
            if not part[:1].isalpha():
                part = plain = f"n{part}"
            number = 1
            while part in self._taken:
                number += 1
                part = f"{plain}_{number}"
            self._parts[name] = part
            self._taken.add(part)
        return self._parts[name]


@cache
def _definition(type: str) -> bytes:
    text, _ = standard_types().generate_msgdef(type, ros_version=2)
    return f"{MARK}{text}".encode()
