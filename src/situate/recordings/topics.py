"""Puts a bag's messages on the trace's clock, log time or header time, and reads values from their fields."""

import heapq
import math
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from situate.model.diagnostic import InputError, suggest
from situate.recordings.bag import Bag, follow, is_array
from situate.recordings.poses import Pose, has_numbers, rotation_of
from situate.recordings.settings import Plain, Source
from situate.recordings.values import Converter, Target, Unreadable

DISORDER_LIMIT = 10  # seconds by which a header's stamp may lie before an earlier message's
_PLACEHOLDER = re.compile(r"\{(.*?)\}")


class Arrival(NamedTuple):
    t: int  # in the trace, in microseconds
    number: int  # keeps the order of the log where times are equal
    logged: int  # nanoseconds
    message: Any


class Topics:
    """`required` are the topics that must hold messages. In header time, the earliest of their stamps is time 0."""

    def __init__(self, bag: Bag, required: list[str], by_header: bool) -> None:
        self.bag, self._by_header = bag, by_header
        self.transforms = bag.spellings("tf")
        self._origin, self._latest, self._last_logged = bag.start, 0, (0, 0)
        if by_header:
            firsts = sorted((self._first_stamp(topic), topic) for topic in required)
            (self._origin, early), (last, late) = firsts[0], firsts[-1]
            if last - self._origin > 10 * (bag.end - bag.start) + 60e9:
                message = f"{early} and {late} follow different clocks, {(last - self._origin) / 1e9:.0f} s apart"
                hint = 'a message with no header has only its log time: set time = "log"'
                raise InputError.at(bag.name, message, hint)

    @property
    def end(self) -> int:
        """Once all is read: where the recording ends. It goes on for as long as the log does, so silence shows."""
        logged, t = self._last_logged
        return max(
            self._latest, t + (self.bag.end - logged) // 1000 if self._by_header else self._in_trace(self.bag.end)
        )

    def arrivals(self, topics: list[str]) -> Iterator[Arrival]:
        """In order of time. Each transform of a TF message arrives by itself."""
        waiting: list[Arrival] = []
        window, released = DISORDER_LIMIT * 1_000_000 * self._by_header, -math.inf
        for number, (logged, message) in enumerate(self._parts(topics)):
            t = self._in_trace(self._time(logged, message))
            if t > (self.bag.end - self.bag.start) + 86_400_000_000:  # a thousand times the log's length, and a day
                place = self.bag.place(topics[0], logged)
                raise InputError.at(place, "the stamps jump ahead in time", 'set time = "log"')
            if t < released:
                what = "stamps" if self._by_header else "log times"
                hint = "split the recording where its clock was reset" + ', or set time = "log"' * self._by_header
                raise InputError.at(self.bag.place(topics[0], logged), f"the {what} jump back in time", hint)
            self._latest, self._last_logged = max(self._latest, t), max(self._last_logged, (logged, t))
            heapq.heappush(waiting, Arrival(t, number, logged, message))
            while waiting and waiting[0].t <= t - window:
                released = waiting[0].t
                yield heapq.heappop(waiting)
        if len(waiting) > 1 and all(hasattr(one.message, "header") and not stamp_of(one.message) for one in waiting):
            raise InputError.at(self.bag.name, f"the stamps of {topics[0]} are all 0", 'set time = "log"')
        yield from sorted(waiting)

    def _parts(self, topics: list[str]) -> Iterator[tuple[int, Any]]:
        return self.bag.transforms(topics) if topics is self.transforms else self.bag.messages(topics)

    def _first_stamp(self, topic: str) -> int:
        logged, message = next(self._parts(self.transforms if topic in self.transforms else [topic]), (0, None))
        return self._time(logged, message)

    def _time(self, logged: int, message: Any) -> int:
        return stamp_of(message) if self._by_header and hasattr(message, "header") else logged

    def _in_trace(self, time: int) -> int:
        return int(time - self._origin + 500) // 1000


def stamp_of(message: Any) -> int:
    """In nanoseconds; 0 where there is none."""
    stamp: Any = getattr(getattr(message, "header", None), "stamp", None)
    return int(stamp.sec) * 1_000_000_000 + int(stamp.nanosec) if has_numbers(stamp, ("sec", "nanosec")) else 0


def topic_in(bag: Bag, name: str, optional: bool = False) -> str | None:
    topic = bag.topic(name)
    if not optional and topic is None:
        raise InputError.at(bag.name, f"the recording has no topic '{name}'", suggest(name, bag.types))
    if not optional and topic and not bag.counts[topic]:
        hint = "a topic of [[recording.messages]] that may stay silent takes optional = true"
        raise InputError.at(bag.name, f"the topic '{name}' has no messages", hint)
    return topic


def elements(message: Any, each: str | None, where: dict[str, Plain]) -> Iterable[tuple[int, Any]]:
    """The message, or the elements of one of its arrays with their indices, as far as they meet `where`."""
    found = [message] if each is None else follow(message, each)
    if not is_array(found):
        raise Unreadable(f"each = '{each}' is no array")
    return [pair for pair in enumerate(found) if all(_equals(pair[1], path, value) for path, value in where.items())]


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
        return Pose(rotation=rotation_of(node)).heading
    if has_numbers(node, "xyz"):
        return math.hypot(node.x, node.y, node.z)
    if hasattr(node, "dtype") and (node.ndim == 0 or (node.dtype == "uint8" and len(node) == 16)):
        found: Plain = node.tobytes().hex() if node.ndim else node.item()
        return found
    raise Unreadable(
        f"'{path}' is not one value", "pick an element with [0]" if is_array(node) else "name one of its fields"
    )


def field_reader(source: Source, target: Target) -> Callable[[Any], Any]:
    """ROS fields are in SI units unless the source says otherwise."""
    convert, path, constant = Converter(source, target, None), source.field or "", source.value
    return lambda element: convert(content_of(element, path) if constant is None else constant)


def filled(template: str, element: Any, index: int) -> str:
    """The text with each `{path}` replaced by that field, and `{#}` by the element's index."""
    if "{" not in template:
        return template
    return _PLACEHOLDER.sub(lambda found: str(index if found[1] == "#" else content_of(element, found[1])), template)
