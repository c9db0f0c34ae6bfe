"""Knows which monitors are still needed in a pass over a trace, and which of them each message goes to."""

from collections.abc import Collection, Mapping
from itertools import chain
from types import NoneType
from typing import NamedTuple

from situate.model.trace import Message
from situate.oracle.missing import MissingData
from situate.oracle.observer import Handler, Monitor
from situate.oracle.requirement import RequirementJudge
from situate.oracle.scenarios.responses import Responses

Expected = tuple[tuple[str, type | None], ...]
"""The parameters of a message, each with the Python type that makes its argument right."""


class Lane(NamedTuple):
    """All that it takes to judge a message of one name that has at most one parameter."""

    parameter: str
    wanted: type | None
    ids: set[str] | None  # where the objects that it names are noted
    handler: Handler
    batcher: Responses | None  # the monitor that takes it in batches, if no other listens


class Routes:
    def __init__(
        self, judges: Collection[RequirementJudge], expected: Mapping[str, Expected], missing: MissingData
    ) -> None:
        self._judges, self._expected, self._missing = judges, expected, missing
        self.monitors: dict[Monitor, dict[str, Handler]] = {}  # each with its own handlers
        self.handlers: dict[str, Handler] = {}  # by name, for all monitors together
        self.lanes: dict[str, Lane] = {}
        self._rounds = 0
        self.update()

    def count_round(self) -> None:
        """Now and then, lets go of the monitors whose witness has been seen."""
        self._rounds += 1
        # Often at first, so that a short trace gains too. Later seldom, as routing has a cost of its own.
        if self._rounds % 256 == 0 or self._rounds in (2, 4, 8, 16, 32, 64):
            self.update()

    def update(self) -> None:
        """Routes the messages to the monitors that are still needed."""
        needed = chain.from_iterable(one.monitors() for one in self._judges)
        monitors = {monitor: self.monitors.get(monitor) or monitor.handlers() for monitor in needed}
        if self.handlers and len(monitors) == len(self.monitors):
            return
        self.monitors = monitors
        listening: dict[str, list[Handler]] = {name: [] for name in self._expected}
        for handlers in monitors.values():
            for name, handler in handlers.items():
                listening[name].append(handler)
        batchers: dict[str, Responses] = {}
        for monitor in monitors:
            if isinstance(monitor, Responses) and all(len(listening[name]) == 1 for name in monitor.batch_names()):
                batchers.update(dict.fromkeys(monitor.batch_names(), monitor))
        for name, expected in self._expected.items():
            self.handlers[name] = _in_turn(listening[name])
            if len(expected) <= 1:
                parameter, wanted = expected[0] if expected else ("", NoneType)
                ids = self._missing.ids[name].get(parameter)
                self.lanes[name] = Lane(parameter, wanted, ids, self.handlers[name], batchers.get(name))


def _in_turn(handlers: list[Handler]) -> Handler:
    def handle(message: Message, time: int) -> None:
        for handler in handlers:
            handler(message, time)

    return handlers[0] if len(handlers) == 1 else handle
