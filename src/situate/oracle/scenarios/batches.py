"""Takes a row of requests and answers, at ever later times, without a call for each.

Most requests are answered within the row, and never become a note of `Responses`. This is the oracle's hottest loop,
which is why it keeps its values in locals.
"""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from operator import length_hint
from typing import Any

from situate.model.shortcut import Exchange, MessageBlock, Shortcut
from situate.model.trace import Message, microseconds
from situate.oracle.changes import Key
from situate.oracle.replay import LAST_PRECISE_SECOND, Replay
from situate.oracle.samples.row import Numbered

Demand = tuple[Hashable, Key, tuple[int, ...]]
"""An activation: the key of its answer, its binding, and the trigger paths that made it."""
Notes = dict[Hashable, list[tuple[int, Key]]]
"""The times and bindings of the activations that wait, by the key of their answer, the oldest first."""

_APART = 2e-6
"""Seconds after which a message lies in a later microsecond, however it is rounded."""

SEVERAL = object()
"""In place of the key of a request's answer, if it makes several demands or none."""


class Batch:
    def __init__(
        self,
        replay: Replay,
        exchange: Exchange,
        deadline: int,
        notes: Notes,
        known: Mapping[Hashable, Sequence[Demand]],
        answer_to: Mapping[Hashable, Hashable],
    ) -> None:
        """`known` and `answer_to` are by the key of a request."""
        self._replay, self._exchange, self._deadline = replay, exchange, deadline
        self._notes, self._known, self._answer_to = notes, known, answer_to
        # The requests that have no note yet, by the key of their answer. They are later than all notes.
        self._waiting: dict[Hashable, Any] = {}
        self._held: Any = None  # the last that it has taken
        self._last = self._horizon = 0.0  # in seconds: the next has to lie between these
        self._passed = 0
        self._is_watched = False

    def take(
        self, records: Iterator[Numbered], first: Message, shortcut: Shortcut, *, is_watched: bool
    ) -> tuple[Message, Numbered | None, int]:
        """Returns the last that it took, the record that stopped it, and how many activations have passed.

        The instant of that last one stays open. Unless the trace `is_watched`, it goes past the timers of other
        monitors, which hear none of these messages.
        """
        self._held, self._last, self._passed = None, -math.inf, 0
        self._horizon = min(self._replay.due / 1e6, LAST_PRECISE_SECOND)
        self._is_watched, shortcut.wanted = is_watched, self._exchange
        following: Any = self._take_records(chain([(0, first)], records))
        while following and type(block := following[1]) is MessageBlock:
            block.taken = self._take_block(block.messages)
            if block.taken == len(block.messages):
                following = self._take_records(records)
            else:
                shortcut.wanted = None
                following = next(records)
        shortcut.wanted = None
        self._note_waiting()
        if self._held is None:
            return first, next(records, None), 0
        held = self._as_message(self._held)
        if held.name == self._exchange.request:  # its notes are taken back, since a change may follow in its instant
            for answer, _, _ in self._demands(held):
                self._notes[answer].pop()
                if not self._notes[answer]:
                    del self._notes[answer]
        return held, following, self._passed

    def _take_records(self, records: Iterable[Numbered]) -> Numbered | None:
        """Returns the record that stops it."""
        request, asked_by, answer, answered_by = self._exchange
        notes, waiting, answer_to = self._notes, self._waiting, self._answer_to
        for numbered in records:
            record = numbered[1]
            if type(record) is not Message or record.t <= self._last:
                return numbered
            if not (record.t < self._horizon or record.t < self._widen_horizon(record.t)):
                return numbered
            # A request that is not known yet, an answer that nothing waits for, and a missing or unhashable argument
            # all raise, and are left to the ordinary way.
            try:
                if record.name == request:
                    key = answer_to[record.args[asked_by] if asked_by else ()]
                    if key is SEVERAL or key in waiting or key in notes:
                        self._note_again(record)
                    else:
                        waiting[key] = record
                elif record.name == answer:
                    key = record.args[answered_by] if answered_by else ()
                    self._passed += 1 if waiting.pop(key, None) else len(notes.pop(key))
                else:
                    return numbered
            except (KeyError, TypeError):
                return numbered
            self._held, self._last = record, record.t + _APART
        return None

    def _take_block(self, messages: list[Any]) -> int:
        """The same for the messages of a block. Returns how many it has taken."""
        request, notes, waiting, answer_to = self._exchange.request, self._notes, self._waiting, self._answer_to
        rest, last, horizon, passed, apart = iter(messages), self._last, self._horizon, 0, _APART
        taken = None
        with suppress(KeyError, TypeError):
            for message in rest:
                t = message.t
                if t >= horizon:
                    horizon = self._widen_horizon(t)
                    if t >= horizon:
                        break
                if t <= last:
                    break
                if message.name == request:
                    key = answer_to[message.args.asked]
                    if key is SEVERAL or key in waiting or key in notes:
                        self._note_again(message)
                    else:
                        waiting[key] = message
                elif waiting.pop(message.args.answered, None):
                    passed += 1
                else:
                    passed += len(notes.pop(message.args.answered))
                last = t + apart
            else:
                taken = len(messages)
        if taken is None:
            taken = len(messages) - length_hint(rest) - 1
        if taken:
            self._held, self._last = messages[taken - 1], last
        self._passed += passed
        return taken

    def _widen_horizon(self, now: float) -> float:
        """No deadline comes before the new horizon, nor can that of a request from now on."""
        if self._is_watched:
            return self._horizon
        if self._notes:
            oldest = next(iter(self._notes.values()))[0][0]
        elif self._waiting:
            oldest = microseconds(next(iter(self._waiting.values())).t)
        else:
            oldest = microseconds(min(now, LAST_PRECISE_SECOND))
        self._horizon = min(min(oldest + self._deadline, self._replay.until) / 1e6, LAST_PRECISE_SECOND)
        return self._horizon

    def _note_again(self, request: Any) -> None:
        """For one that cannot simply wait. Those before it go first, so that the notes stay in order."""
        self._waiting[SEVERAL] = request
        self._note_waiting()

    def _note_waiting(self) -> None:
        for request in self._waiting.values():
            for answer, bound, _ in self._demands(request):
                self._notes.setdefault(answer, []).append((microseconds(request.t), bound))
        self._waiting.clear()

    def _demands(self, request: Any) -> Sequence[Demand]:
        if type(request) is not Message:
            return self._known[request.args.asked]
        return self._known[request.args[self._exchange.asked_by] if self._exchange.asked_by else ()]

    def _as_message(self, taken: Any) -> Message:
        if type(taken) is Message:
            return taken
        request, asked_by, _, answered_by = self._exchange
        name, value = (asked_by, taken.args.asked) if taken.name == request else (answered_by, taken.args.answered)
        return Message(taken.t, taken.name, {name: value} if name else {})
