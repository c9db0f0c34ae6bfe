"""The messages on their way to the system under test: those of perception rules, and those that events send."""

import heapq
import itertools
import math
from collections.abc import Mapping

from situate.model.event import Delay, Drop
from situate.model.expression import Argument
from situate.model.trace import Message, microseconds
from situate.semantics.matcher import compile_search, evaluate
from situate.semantics.world import Entity
from situate.simulate.recorder import Recorder
from situate.sut.reply import Json


class Inbox:
    """The trace holds what the system under test received, and when: a dropped message leaves no record."""

    def __init__(self, recorder: Recorder, subject: str | None) -> None:
        self._recorder, self._subject = recorder, subject
        self._rules = [(rule, compile_search(rule.fragment)) for rule in recorder.world.specification.perceptions]
        self._repeats: list[dict[tuple[Entity, ...], float]] = [{} for _ in self._rules]  # when each is due again
        self._faults: list[tuple[Drop | Delay, float]] = []  # with the time at which each ends
        self._queue: list[tuple[int, int, Message]] = []
        self._order = itertools.count()

    @property
    def next_arrival(self) -> int | None:
        """The time of the first message that is still on its way."""
        return self._queue[0][0] if self._queue else None

    def disturb(self, fault: Drop | Delay) -> None:
        end = math.inf if fault.duration is None else self._recorder.now + microseconds(fault.duration)
        self._faults.append((fault, end))

    def send(self, message: Message, latency: float = 0.0) -> None:
        for fault, end in self._faults:
            if fault.name == message.name and self._recorder.now < end:
                if isinstance(fault, Drop):
                    return
                latency += fault.by
        message.receiver = message.receiver or self._subject
        heapq.heappush(self._queue, (self._recorder.now + microseconds(latency), next(self._order), message))

    def arguments(self, arguments: tuple[Argument, ...], binding: Mapping[str, Entity]) -> dict[str, Json]:
        values: dict[str, Json] = {}
        for argument in arguments:
            value: Json
            if argument.object is not None:
                value = binding[argument.object].id if argument.object in binding else argument.object
            else:
                value = argument.value and evaluate(self._recorder.world, argument.value, binding)
            values[argument.parameter] = None if isinstance(value, float) and not math.isfinite(value) else value
        return values

    def perceive(self) -> None:
        world, now = self._recorder.world, self._recorder.now
        for index, (rule, search) in enumerate(self._rules):
            before, holding = self._repeats[index], {}
            for found in search(world):
                due = before.get(found, now)
                if due <= now:
                    binding = dict(zip((variable.name for variable in rule.fragment.variables), found, strict=True))
                    self.send(Message(0.0, rule.name, self.arguments(rule.arguments, binding)), rule.latency)
                    due += math.inf if rule.every is None else microseconds(rule.every)
                holding[found] = due
            self._repeats[index] = holding

    def deliver(self) -> list[Json]:
        """The messages that arrive now, as the controller sees them."""
        recorder, arrived = self._recorder, []
        while self._queue and self._queue[0][0] <= recorder.now:
            message = heapq.heappop(self._queue)[2]
            message.t = recorder.t
            recorder.message(message)
            arrived.append({"name": message.name, "args": dict(message.args), "from": message.sender})
        return arrived
