"""Opens ROS 1 and ROS 2 bags through rosbags, and follows paths into their messages."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

from situate.model.diagnostic import InputError, Place, read_text, suggest
from situate.model.extras import install_hint
from situate.recordings.values import Unreadable

DEFINITION_LIMIT = 1_000_000  # bytes, of a message type


class Bag:
    """Times are in nanoseconds. `definitions` are .msg files, for types that the bag does not define."""

    def __init__(self, path: Path, definitions: list[Path]) -> None:
        try:
            from rosbags import rosbag1, rosbag2
        except ImportError as error:
            hint = install_hint("ros")
            raise InputError.at(path, "ROS recordings need the extra 'ros', which is not installed", hint) from error
        self.name, self._path, self._definitions = str(path), path, definitions
        self._is_ros1 = path.is_file() and path.suffix.lower() == ".bag"
        self._reader: Any = rosbag1.Reader if self._is_ros1 else rosbag2.Reader
        for log in path.glob("*-wal") if path.is_dir() else [path.with_name(f"{path.name}-wal")]:
            if log.is_file() and log.stat().st_size:
                hint = "stop the recorder; after a crash, run 'ros2 bag reindex' on the folder"
                raise InputError.at(log, "the latest messages are still in this journal, and would go unseen", hint)
        with self._opened() as reader:
            self.start, self.end = reader.start_time, reader.end_time - 1
            self.types: dict[str, str] = {connection.topic: connection.msgtype for connection in reader.connections}
            if not all(isinstance(topic, str) for topic in self.types):
                raise ValueError("a topic has no name")
            self.counts = dict.fromkeys(self.types, 0)
            for connection in reader.connections:
                self.counts[connection.topic] += connection.msgcount

    def topic(self, name: str) -> str | None:
        """The bag's own spelling, with or without the leading slash."""
        return next((topic for topic in (name, f"/{name}", name.lstrip("/")) if topic in self.types), None)

    def spellings(self, name: str) -> list[str]:
        return [topic for topic in self.types if topic.strip("/") == name]

    def transforms(self, topics: list[str]) -> Iterator[tuple[int, Any]]:
        """Like `messages`, for each transform of each TF message."""
        for time, message in self.messages(topics):
            found: Any = getattr(message, "transforms", None)
            if not is_array(found) or not all(isinstance(getattr(one, "child_frame_id", 0), str) for one in found):
                raise InputError.at(self.place(topics[0], time), "the message holds no transforms")
            yield from ((time, transform) for transform in found)

    def messages(self, topics: list[str]) -> Iterator[tuple[int, Any]]:
        """The log time and the content of each message. Every call has its own reader, so calls may interleave."""
        if not (expected := sum(self.counts[topic] for topic in topics)):
            return
        with self._opened() as reader:
            connections = [connection for connection in reader.connections if connection.topic in topics]
            stores = {connection.id: self._store(connection) for connection in connections}
            for connection, time, data in reader.messages(connections):
                store, expected = stores[connection.id], expected - 1
                decode = store.deserialize_ros1 if self._is_ros1 else store.deserialize_cdr
                yield time, decode(data, connection.msgtype)
        if expected > 0:
            message = f"{expected} of the messages that the bag lists for {topics[0]} are not in it"
            raise InputError.at(self.name, message)

    def place(self, topic: str, time: int) -> Place:
        return Place(f"{self.name} ({topic} at {(time - self.start) / 1e9:.3f} s)")

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        try:
            with self._reader(self._path) as reader:
                yield reader
        except InputError:
            raise
        except Exception as error:  # damage surfaces as the errors of sqlite, zstd, lz4, struct and yaml, or as asserts
            mend = "rosbag reindex" if self._is_ros1 else "mcap recover' or 'ros2 bag reindex"
            message = f"cannot read the bag: {str(error) or type(error).__name__}"
            raise InputError.at(self.name, message, f"if its recorder crashed, '{mend}' may mend it") from error

    def _store(self, connection: Any) -> Any:
        from rosbags.typesys import TypesysError

        type, text = connection.msgtype, connection.msgdef.data
        if len(text) > DEFINITION_LIMIT:
            message = f"the definition of {type} is longer than the limit of {DEFINITION_LIMIT / 1e6:g} MB"
            raise InputError.at(self.name, message)
        store = _embedded_store(type, text, connection.msgdef.format.name == "IDL") if text else self._humble_store
        try:
            store.get_msgdef(type)
        except (KeyError, TypesysError) as error:
            hint = 'list the files as definitions = ["PACKAGE/msg/*.msg"] in [recording]'
            message = f"the bag does not define {type}, of {connection.topic}, in full"
            raise InputError.at(self.name, message, hint) from error
        return store

    @cached_property
    def _humble_store(self) -> Any:
        """For a bag with no definitions: later releases write them."""
        from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore

        store = get_typestore(Stores.ROS2_HUMBLE)
        for file in self._definitions:
            try:
                name = f"{file.resolve().parent.parent.name}/msg/{file.stem}"
                store.register(get_types_from_msg(read_text(file, DEFINITION_LIMIT), name))
            except TypesysError as error:
                raise InputError.at(file, f"not a message definition: {error}") from error
        return store


@lru_cache(maxsize=256)
def _embedded_store(type: str, text: str, is_idl: bool) -> Any:
    """Parsing a definition takes longer than reading a short bag, and a campaign's bags all have the same."""
    from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore

    store = get_typestore(Stores.EMPTY)
    if not is_idl:
        store.register(get_types_from_msg(text, type))
    for part in re.split(r"(?m)^={80}\nIDL: .*\n", text) if is_idl else ():
        store.register(get_types_from_idl(part) if part.strip() else {})
    return store


def follow(node: Any, path: str) -> Any:
    """What a path such as `ranges[0]` or `pose.position.x` leads to; None past the end of an array."""
    for step in _steps(path):
        if isinstance(step, str):
            if step not in getattr(node, "__dataclass_fields__", ()):
                names = [field.name for field in fields(node) if field.name[0] != "_"] if is_dataclass(node) else []
                hint = "pick an element with [0], or all with 'each'" if is_array(node) else suggest(step, names)
                raise Unreadable(f"there is no field '{step}'" + f" on the way to '{path}'" * (step != path), hint)
            node = getattr(node, step)
        elif not is_array(node):
            raise Unreadable(f"'{path}' picks an element of what is no array")
        elif -len(node) <= step < len(node):
            node = node[step]
        else:
            return None
    return node


def is_array(node: Any) -> bool:
    return isinstance(node, list) or getattr(node, "ndim", 0) > 0


@cache
def _steps(path: str) -> tuple[str | int, ...]:
    if not re.fullmatch(r"\w+(\.\w+|\[-?\d{1,9}\])*|", path):
        raise Unreadable(f"'{path}' is not the path of a field", "write it as pose.position.x or ranges[0]")
    return tuple(name or int(index) for name, index in re.findall(r"(\w+)|\[(-?\d+)\]", path))
