"""Follows paths into ROS messages, and reads values from their fields."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any

from situate.base.diagnostic import suggest
from situate.recordings.poses import Pose3D, has_numbers, rotation_of
from situate.recordings.settings import Plain, Source
from situate.recordings.values import Converter, Unreadable, ValueTarget

_PLACEHOLDER = re.compile(r"\{(.*?)\}")


def stamp_of(message: Any) -> int:
    """In nanoseconds; 0 where there is none."""
    return nanoseconds(getattr(getattr(message, "header", None), "stamp", None))


def nanoseconds(time: Any) -> int:
    return int(time.sec) * 1_000_000_000 + int(time.nanosec) if has_numbers(time, ("sec", "nanosec")) else 0


def frame_of(*nodes: Any) -> str:
    """The first frame that a header of these names, or the empty text."""
    frames = (getattr(getattr(node, "header", None), "frame_id", "") for node in nodes)
    return str(next(filter(None, frames), "")).lstrip("/")


def follow(node: Any, path: str) -> Any:
    """What a path such as `ranges[0]` or `pose.position.x` leads to; None past the end of an array."""
    for step in _steps(path):
        if isinstance(step, str):
            if step not in getattr(node, "__dataclass_fields__", ()):
                names = [field.name for field in fields(node) if field.name[0] != "_"] if is_dataclass(node) else []
                hint = "pick an element with [0], or all with 'each'" if is_array(node) else suggest(step, names)
                where = "" if step == path else f" on the way to '{path}'"
                raise Unreadable(f"there is no field '{step}'{where}", hint)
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


def elements(message: Any, each: str | None, where: dict[str, Plain]) -> Iterable[tuple[int, Any]]:
    """The message, or the elements of one of its arrays with their indices, as far as they meet `where`."""
    found = [message] if each is None else follow(message, each)
    if not is_array(found):
        raise Unreadable(f"each = '{each}' is no array")
    return [(index, element) for index, element in enumerate(found) if _meets(element, where)]


def _meets(element: Any, where: dict[str, Plain]) -> bool:
    return not where or all(_equals(element, path, value) for path, value in where.items())


def _equals(element: Any, path: str, wanted: Plain) -> bool:
    found = content_of(element, path)
    if found != "" and isinstance(found, str) != isinstance(wanted, str):
        raise Unreadable(f"where: '{path}' holds values such as {found!r}, so it never equals {wanted!r}")
    return found == wanted


def content_of(element: Any, path: str) -> Plain:
    """A vector gives its length, a quaternion its heading, a UUID its digits, and nothing the empty text."""
    node = follow(element, path)
    node = getattr(node, "uuid", node)
    if node is None or isinstance(node, bool | int | float | str):
        return "" if node is None else node
    if has_numbers(node, "xyzw"):
        return Pose3D(rotation=rotation_of(node)).heading
    if has_numbers(node, "xyz"):
        return math.hypot(node.x, node.y, node.z)
    if hasattr(node, "dtype") and (node.ndim == 0 or (node.dtype == "uint8" and len(node) == 16)):
        found: Plain = node.tobytes().hex() if node.ndim else node.item()
        return found
    raise Unreadable(
        f"'{path}' is not one value", "pick an element with [0]" if is_array(node) else "name one of its fields"
    )


def field_reader(source: Source, target: ValueTarget) -> Callable[[Any], Any]:
    """ROS fields are in SI units unless the source says otherwise."""
    convert = Converter(source, target, None)
    path = source.field or ""
    constant = source.value
    return lambda element: convert(content_of(element, path) if constant is None else constant)


def filled(template: str, element: Any, index: int) -> str:
    """The text with each `{path}` replaced by that field, and `{#}` by the element's index."""
    if "{" not in template:
        return template
    return _PLACEHOLDER.sub(lambda found: str(index if found[1] == "#" else content_of(element, found[1])), template)
