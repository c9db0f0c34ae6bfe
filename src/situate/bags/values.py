"""The objects' attributes as topics that can be plotted: one for each, with a message at every instant."""

import math
from collections.abc import Iterator
from typing import Any

from situate.bags.file import TopicNames, message
from situate.bags.instants import Instants
from situate.model.expression import Value
from situate.model.specification import Specification
from situate.model.trace import Changed
from situate.recordings.saved_run import TEXT
from situate.semantics.world import World

MOST_VALUES = 500
_NUMBER, _TRUTH = "std_msgs/msg/Float64", "std_msgs/msg/Bool"


class Values:
    """All of the driven robots' attributes, and those of other objects that change in the run."""

    def __init__(self, specification: Specification, trace: bytes, names: TopicNames) -> None:
        instants = Instants(specification, trace)
        of_robots: dict[tuple[str, str], str] = {}  # the message's type, by object and attribute
        of_others: dict[tuple[str, str], str] = {}
        self.changing: set[str] = set()  # the objects that do not stay as they are at the start
        for number, instant in enumerate(instants):
            for robot in instants.header.driven:
                for name, value in instants.world.entity(robot).values.items():
                    of_robots.setdefault((robot, name), _type_for(value))
            if not number:
                continue
            for record in instant.records:
                if not isinstance(record, Changed):
                    continue
                for name, given in record.values.items():
                    if given is not None:
                        of_others.setdefault((record.id, name), _type_for(given))
            self.changing.update(instant.changed)
        found = list((of_robots | of_others).items())
        self.left_out = len(found[MOST_VALUES:])
        self._topics = [
            (f"/situate/values/{names(id)}/{names(name)}", id, name, type) for (id, name), type in found[:MOST_VALUES]
        ]

    def at(self, world: World) -> Iterator[tuple[str, Any]]:
        """Topics with their messages. A missing number is NaN, at which a plot leaves a gap."""
        for topic, id, name, type in self._topics:
            value = world.entity(id).values.get(name)
            if value is not None and _type_for(value) == type:
                yield topic, message(type, data=value)
            elif type == _NUMBER:
                yield topic, message(type, data=math.nan)


def _type_for(value: Value) -> str:
    if isinstance(value, bool):
        return _TRUTH
    return TEXT if isinstance(value, str) else _NUMBER
