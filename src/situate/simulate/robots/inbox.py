"""The messages and actions that are on their way, and what faults do to them.

The trace has a message when it arrives, and also when it leaves, if that is another instant. It has an action when it
is sent, whatever becomes of it. The loop's world is told of an action only when that arrives, as a door would be.
"""

import heapq
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from situate.model.event import Drop, Fault, Repeat
from situate.model.expression import Argument
from situate.model.trace import Delivered, Message, Sent, microseconds
from situate.semantics.matcher import evaluate
from situate.semantics.world import Entity
from situate.simulate.recorder import Recorder
from situate.simulate.robots.drives import NOBODY
from situate.simulate.robots.faults import Faults, has_kind, total_delay
from situate.sut.reply import Json


@dataclass(slots=True)
class _Parcel:
    message: Message  # with the time of its sending
    listener: str | None  # the robot whose controller gets it
    copies: int = 0  # that are still to follow it, a step apart
    is_action: bool = False
    is_for_world: bool = True  # false for an action that the world has seen already


class Inbox:
    def __init__(self, recorder: Recorder, driven: Sequence[str], faults: Faults) -> None:
        self._recorder = recorder
        self.driven = driven
        self._faults = faults
        self._queue: list[tuple[int, int, _Parcel]] = []  # a heap, by the time of arrival
        self._order = itertools.count()  # messages that arrive together keep the order of their sending
        self._leaving: list[tuple[Message, float]] = []  # in this instant, each with the time of its arrival
        self.before_sending: Callable[[Sent], None] | None = None  # may begin a fault, which then hits that sending

    @property
    def next_arrival(self) -> int | None:
        """The time of the first message that is still on its way."""
        return self._queue[0][0] if self._queue else None

    def add_fault(self, fault: Fault) -> None:
        """Of any channel."""
        self._faults.begin(fault)

    def send(self, message: Message, latency: float = 0.0) -> None:
        """The message leaves now. Without a receiver, each driven robot gets one of its own."""
        recorder = self._recorder
        receivers: Sequence[str | None] = self.driven if message.receiver is None else [message.receiver]
        for receiver in receivers or [None]:
            own = replace(message, t=recorder.t, receiver=receiver)
            listener = self._listener(receiver)
            if self.before_sending:
                self.before_sending(_as_sent(own, lost=False))
            hits = self._faults.hits("signal", message.name, listener)
            if has_kind(hits, Drop):
                self._leaving.append((own, math.inf))
                continue
            arrival = recorder.now + microseconds(latency) + total_delay(hits)
            # The oracle would take the arrival at a robot that nobody drives for one at the subject.
            self._leaving.append((own, math.inf if listener is None else arrival))
            self._post(arrival, _Parcel(own, listener, sum(isinstance(hit.fault, Repeat) for hit in hits)))

    def act(self, action: Message) -> None:
        """A driven robot sends the action. Another that it is addressed to gets it at the next step, at the soonest."""
        recorder = self._recorder
        if self.before_sending:
            self.before_sending(_as_sent(action, lost=False))
        hits = self._faults.hits("signal", action.name, action.sender)
        action.lost, delay = has_kind(hits, Drop), total_delay(hits)
        recorder.records.append(action)
        is_held_up = action.lost or delay > 0
        recorder.world.messages.append(_as_sent(action, action.lost) if is_held_up else action)
        if action.lost:
            return

        listener = action.receiver if action.receiver in self.driven and action.receiver != action.sender else None
        copies = sum(isinstance(hit.fault, Repeat) for hit in hits)
        arrival = recorder.now + max(delay, 1)
        if is_held_up or listener:
            self._post(arrival, _Parcel(action, listener, copies, is_action=True, is_for_world=is_held_up))
        elif copies:
            self._post(arrival, _Parcel(action, None, copies - 1, is_action=True))

    def arguments(self, arguments: tuple[Argument, ...], binding: Mapping[str, Entity]) -> dict[str, Json]:
        """The values of a message's arguments, as the world is now."""
        return {argument.parameter: self._value(argument, binding) for argument in arguments}

    def record_sendings(self, *, is_step: bool) -> None:
        """At the end of an instant. A message that arrives in the same one needs no record of its sending."""
        for message, arrival in self._leaving:
            if not is_step or arrival > self._recorder.now:
                self._recorder.message(_as_sent(message, lost=arrival == math.inf))
        self._leaving.clear()

    def deliver(self) -> dict[str, list[Json]]:
        """Records what arrives at this step, and returns it as the controllers see it, by robot."""
        if self._leaving:
            self.record_sendings(is_step=True)
        now = self._recorder.now
        arrived: dict[str, list[Json]] = {}
        while self._queue and self._queue[0][0] <= now:
            _, _, parcel = heapq.heappop(self._queue)
            message = parcel.message
            self._record_arrival(parcel)
            if parcel.listener is not None:
                seen = {"name": message.name, "args": dict(message.args), "from": message.sender}
                arrived.setdefault(parcel.listener, []).append(seen)
            if parcel.copies:
                self._post(now + 1, _Parcel(message, parcel.listener, parcel.copies - 1, parcel.is_action))
        return arrived

    def _post(self, arrival: int, parcel: _Parcel) -> None:
        heapq.heappush(self._queue, (arrival, next(self._order), parcel))

    def _record_arrival(self, parcel: _Parcel) -> None:
        recorder, message = self._recorder, parcel.message
        if message.t != recorder.t:
            message = replace(message, t=recorder.t, sent=message.t)
        if parcel.is_action:
            recorder.records.append(Delivered(message.t, message.name, message.args, message.sender, message.receiver))
        elif parcel.listener is not None:
            recorder.records.append(message)
        if parcel.is_for_world:
            recorder.world.messages.append(message)

    def _listener(self, receiver: str | None) -> str | None:
        """A message to a robot that nobody drives reaches no controller. One to any other lifeline is the subject's."""
        if receiver is None or not self.driven:
            return NOBODY
        if receiver in self.driven:
            return receiver
        world = self._recorder.world
        entity = world.entities.get(receiver)
        if entity and world.specification.subject in entity.classes:
            return None
        return self.driven[0]

    def _value(self, argument: Argument, binding: Mapping[str, Entity]) -> Json:
        if argument.object is not None:
            return binding[argument.object].id if argument.object in binding else argument.object
        if argument.value is None:
            return None
        value = evaluate(self._recorder.world, argument.value, binding)
        if isinstance(value, float) and not math.isfinite(value):
            return None  # JSON has no such numbers
        return value


def _as_sent(message: Message, lost: bool) -> Sent:
    return Sent(message.t, message.name, message.args, message.sender, message.receiver, lost)
