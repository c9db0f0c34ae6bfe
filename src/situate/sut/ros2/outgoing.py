"""Turns a message to the robot into a ROS message: the reverse of what a recording's mapping does."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy
from rosbags.interfaces import Nodetype

from situate.base.diagnostic import suggest
from situate.base.units import parse_unit, unit_named
from situate.model.specification import Specification
from situate.recordings.fields import follow
from situate.recordings.poses import has_numbers
from situate.recordings.settings import Source, source_of
from situate.recordings.values import TRUTH, Converter, Unreadable, ValueTarget, targets_of_signal
from situate.ros import standard
from situate.ros.types import TypeStore
from situate.sut.reply import Json
from situate.sut.ros2_settings import MessageMapping

_DTYPES = {"byte": "int8", "char": "uint8"}  # as rosbags has them
_LONGEST_ARRAY = 10_000


class MessageWriter:
    """Raises Unreadable for what does not fit."""

    def __init__(self, entry: MessageMapping, specification: Specification) -> None:
        self.entry = entry
        if entry.name not in specification.signals:
            raise Unreadable(f"unknown message '{entry.name}'", suggest(entry.name, specification.signals))
        self._targets = targets_of_signal(specification, entry.name)
        for name, given in entry.args.items():
            if name not in self._targets:
                raise Unreadable(f"'{entry.name}' has no parameter '{name}'", suggest(name, self._targets))
            if source_of(given).field is None:
                raise Unreadable(f"args.{name} needs a 'field'", "give a constant under 'where'")
            Converter(source_of(given), self._targets[name])  # which checks the unit

    def check(self, store: TypeStore, type: str) -> None:
        """Whether the type has the fields that the entry names."""
        message = self.made({}, store, type, 0, "")
        for given in self.entry.args.values():
            _slot(store, message, source_of(given).field or "")

    def made(self, args: Mapping[str, Json], store: TypeStore, type: str, time: int, frame: str) -> standard.RosMessage:
        """A parameter that the entry leaves out goes to the field of its name, if there is one."""
        message = blank(store, type)
        if getattr(getattr(message, "header", None), "__msgtype__", "") == "std_msgs/msg/Header":
            message.header = standard.header(time, frame)
        for path, constant in self.entry.where.items():
            _put(store, message, path, constant)
        for name, value in args.items():
            if name in self.entry.args or name in message.__dataclass_fields__:
                source = source_of(self.entry.args.get(name, name))
                _put(store, message, source.field or "", _content(value, source, self._targets[name]))
        return message


def blank(store: TypeStore, type: str) -> standard.RosMessage:
    """With zeros and empty texts, and with no rotation."""
    message = store.types[type](**{name: _blank_field(store, kind) for name, kind in store.fielddefs[type][1]})
    if type == "geometry_msgs/msg/Quaternion":
        message.w = 1.0
    return message


def _blank_field(store: TypeStore, kind: Any) -> Any:
    node, details = kind
    if node == Nodetype.NAME:
        return blank(store, details)
    if node == Nodetype.BASE:
        return {"string": "", "bool": False, "float32": 0.0, "float64": 0.0}.get(details[0], 0)
    element, length = details
    return _array(store, element, [], length if node == Nodetype.ARRAY else 0)


def _array(store: TypeStore, kind: Any, first: Any, length: int) -> Any:
    """It begins with `first`. rosbags keeps numbers in NumPy's arrays, and all else in lists."""
    elements = [*first, *(_blank_field(store, kind) for _ in range(length - len(first)))]
    if kind[0] == Nodetype.NAME or kind[1][0] == "string":
        return elements
    return numpy.array(elements, _DTYPES.get(kind[1][0], kind[1][0]))


def _slot(store: TypeStore, message: Any, path: str) -> tuple[Any, str | int, Any]:
    """What holds the path's last step, that step, and the kind of its content. Sequences grow as far as need be."""
    step: str | int = ""
    holder, kind = None, (Nodetype.NAME, message.__msgtype__)
    node, walked = message, ""
    for found in re.finditer(r"(\w+)|\[(\d{1,9})\]", path):
        walked = path[: found.end()]
        if found[1]:
            follow(message, walked)  # which words the error
            holder, step, kind = node, found[1], dict(store.fielddefs[node.__msgtype__][1])[found[1]]
            node = getattr(node, step)
            continue
        index = int(found[2])
        if kind[0] == Nodetype.SEQUENCE and len(node) <= index < (kind[1][1] or _LONGEST_ARRAY):
            node = _array(store, kind[1][0], node, index + 1)
            setattr(holder, str(step), node)
        if follow(message, walked) is None:
            raise Unreadable(f"'{walked}' lies past the end of its array")
        holder, step, kind, node = node, index, kind[1][0], node[index]
    if walked != path or not path:
        raise Unreadable(f"'{path}' is not the path of a field", "write it as pose.position.x or data[0]")
    is_rotation = kind[0] == Nodetype.NAME and has_numbers(node, "xyzw")
    if kind[0] != Nodetype.BASE and not is_rotation:
        raise Unreadable(f"'{path}' is not one value", "name one of its fields or elements")
    return holder, step, kind


def _put(store: TypeStore, message: Any, path: str, content: Json) -> None:
    """A quaternion takes a heading."""
    holder, step, kind = _slot(store, message, path)
    base = kind[1][0] if kind[0] == Nodetype.BASE else "heading"
    try:
        value = _as_base_type(content, base)
    except (ValueError, KeyError, OverflowError, TypeError):
        raise Unreadable(f"'{path}' is a {base}, which cannot hold {content!r}", "translate it with 'map'") from None
    if base == "heading":
        rotation = follow(message, path)
        rotation.z, rotation.w = math.sin(value / 2), math.cos(value / 2)
    elif isinstance(step, int):
        holder[step] = value
    else:
        setattr(holder, step, value)


def _as_base_type(content: Json, base: str) -> Any:
    if base == "string":
        return "" if content is None else str(content).lower() if isinstance(content, bool) else str(content)
    if base == "bool":
        return TRUTH[str(content).casefold()]
    if base.startswith("float") or base == "heading":
        return math.nan if content is None else float(content)
    whole = round(content) if isinstance(content, float) else int(content)
    limits = numpy.iinfo(_DTYPES.get(base, base))
    if not limits.min <= whole <= limits.max:
        raise OverflowError
    return whole


def _content(value: Json, source: Source, target: ValueTarget) -> Json:
    """What the source would read as this value."""
    if source.map is not None:
        for content, meaning in source.map.items():
            if meaning == value and content != "*":
                return content
        raise Unreadable(f"the map for '{source.field}' has no entry that gives {value!r}")
    if target.type not in ("real", "integer") or value is None or not (target.unit or source.scale != 1):
        return value
    in_si = unit_named(target.unit).to_si(value)
    unit = parse_unit(source.unit) if source.unit else None
    return (unit.from_si(in_si) if unit else in_si) / source.scale
