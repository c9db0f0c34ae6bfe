"""The messages on their way to the system under test: those of perception rules, and those that events send."""

import heapq
import itertools
import math
from collections.abc import Mapping

from situate.model.event import Delay, Drop
from situate.model.expression import Argument
from situate.model.trace import Message, microseconds
from situate.semantics.matcher import evaluate
from situate.semantics.world import Entity
from situate.simulate.recorder import Recorder
from situate.sut.reply import Json


class Inbox:
    """The trace holds what the system under test received, and when: a dropped message leaves no record."""

    def __init__(self, recorder: Recorder, receiver: str | None) -> None:
        """`receiver` gets the messages that name none."""
        self._recorder = recorder
        self._receiver = receiver
        self._faults: list[tuple[Drop | Delay, float]] = []  # with the time at which each ends
        self._queue: list[tuple[int, int, Message]] = []  # a heap, by the time of arrival
        self._order = itertools.count()  # messages that arrive together keep the order of their sending

    @property
    def next_arrival(self) -> int | None:
        """The time of the first message that is still on its way."""
        return self._queue[0][0] if self._queue else None

    def add_fault(self, fault: Drop | Delay) -> None:
        end = math.inf if fault.duration is None else self._recorder.now + microseconds(fault.duration)
        self._faults.append((fault, end))

    def send(self, message: Message, latency: float = 0.0) -> None:
        """The message gets its time when it arrives."""
        now = self._recorder.now
        for fault, end in self._faults:
            if fault.name == message.name and now < end:
                if isinstance(fault, Drop):
                    return
                latency += fault.by
        message.receiver = message.receiver or self._receiver
        heapq.heappush(self._queue, (now + microseconds(latency), next(self._order), message))

    def arguments(self, arguments: tuple[Argument, ...], binding: Mapping[str, Entity]) -> dict[str, Json]:
        """The values of a message's arguments, as the world is now."""
        return {argument.parameter: self._value(argument, binding) for argument in arguments}

    def deliver(self) -> list[Json]:
        """Records the messages that arrive now, and returns them as the controller sees them."""
        recorder, arrived = self._recorder, []
        while self._queue and self._queue[0][0] <= recorder.now:
            _, _, message = heapq.heappop(self._queue)
            message.t = recorder.t
            recorder.message(message)
            arrived.append({"name": message.name, "args": dict(message.args), "from": message.sender})
        return arrived

    def _value(self, argument: Argument, binding: Mapping[str, Entity]) -> Json:
        if argument.object is not None:
            return binding[argument.object].id if argument.object in binding else argument.object
        if argument.value is None:
            return None
        value = evaluate(self._recorder.world, argument.value, binding)
        if isinstance(value, float) and not math.isfinite(value):
            return None  # JSON has no such numbers
        return value
