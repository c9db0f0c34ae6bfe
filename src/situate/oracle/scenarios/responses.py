"""The fast lane for the commonest requirement: a message that must be answered by a message.

An activation is only a note until its deadline comes. One that is answered by then never reaches the monitor.
Whatever is in doubt, or comes after the header's `until`, goes to the monitor at once.

The notes are kept by the key of the answer that they wait for. Keys enter in the order of their first notes, so the
oldest note is always the first of the first key, and no heap is needed. A message costs a few dictionary look-ups.
That is why it keeps values in closures, and avoids calls. Long rows of messages cost less still, in a `Batch`.
"""

from collections.abc import Collection, Hashable, Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from typing import TYPE_CHECKING

from situate.model.shortcut import Exchange, Shortcut
from situate.model.trace import Message
from situate.oracle.changes import Changes, Key
from situate.oracle.observer import Handler, Monitor, Observer
from situate.oracle.replay import NEVER, Replay
from situate.oracle.samples.row import Numbered
from situate.oracle.scenarios.batches import SEVERAL, Batch, Demand, Notes
from situate.oracle.scenarios.monitor import ScenarioMonitor
from situate.oracle.scenarios.plan import Unfolded
from situate.oracle.scenarios.starts import InitialSearch
from situate.oracle.scenarios.steps import RECEIVER, SENDER, PathEnd, SignalStep, key_reader, object_slots
from situate.oracle.tally import Tally

if TYPE_CHECKING:
    from situate.oracle.samples.columns import Samples


def scenario_monitor(replay: Replay, unfolded: Unfolded, tally: Tally, observers: Sequence[Observer] = ()) -> Monitor:
    monitor = ScenarioMonitor(replay, unfolded, tally, observers)
    return Responses(monitor) if _is_request_and_answer(monitor) else monitor


def _is_request_and_answer(monitor: ScenarioMonitor) -> bool:
    """Each path of the trigger is one message, and the assert part is another that its key alone decides."""
    answer, *others = monitor.assertion
    if others or not (isinstance(answer, SignalStep) and answer.plain and answer.next is answer.end):
        return False
    for step in monitor.trigger:
        if not (isinstance(step, SignalStep) and isinstance(step.next, PathEnd)) or step.message.captures:
            return False
    return answer.name not in monitor.by_message and not answer.end.marks


class Responses(Monitor):
    def __init__(self, monitor: ScenarioMonitor) -> None:
        (answer,) = monitor.assertion
        assert isinstance(answer, SignalStep)
        self._monitor, self._answer = monitor, answer
        self._deadline = NEVER if monitor.deadline is None else monitor.deadline
        self._notes: Notes = {}
        self._idle = True  # it has not asked to be woken
        # What each message demands, for as long as the context stays as it is.
        self._known: dict[str, dict[Hashable, list[Demand]]] = {name: {} for name in monitor.by_message}
        self._answer_to: dict[Hashable, Hashable] = {}  # in short, for `take_batch`

    def handlers(self) -> dict[str, Handler]:
        asking = {name: self._asker(starts, self._known[name]) for name, starts in self._monitor.by_message.items()}
        return {**asking, self._answer.name: self._answerer()}

    def instant(self, time: int, changes: Changes) -> None:
        self._forget_demands()
        if changes.recording:
            self._hand_over(NEVER)
        if changes.recording or changes.population:  # the monitor may wait for an object's class
            self._monitor.instant(time, changes)

    def skim(self, samples: "Samples") -> Collection[int]:
        self._forget_demands()
        return ()

    def elapse(self, time: int) -> int:
        until = self._monitor.replay.until
        if time > until:
            self._forget_demands()
        self._hand_over(time - self._deadline)
        oldest = next(iter(self._notes.values()), None)
        self._idle = oldest is None
        due = oldest[0][0] + self._deadline if oldest else NEVER
        return min(self._monitor.elapse(time), due, until if time <= until else NEVER)

    def finish(self, last: int, complete: bool) -> None:
        self._hand_over(NEVER)
        self._monitor.finish(last, complete)

    def excuse(self, time: int) -> None:
        self._hand_over(NEVER)
        self._monitor.excuse(time)

    def batch_names(self) -> tuple[str, ...]:
        """The request and the answer, if `take_batch` can take them: each has no other argument than its key."""
        (name, starts), *others = self._monitor.by_message.items()
        signals = self._monitor.replay.specification.signals
        keys = {name: _slots(starts), self._answer.name: self._answer.slots}
        for signal, slots in keys.items():
            if len(slots) > 1 or slots != tuple(parameter.name for parameter in signals[signal].parameters):
                return ()
        return () if others else tuple(keys)

    def take_batch(
        self, records: Iterator[Numbered], held: Message, time: int, shortcut: Shortcut, *, is_watched: bool
    ) -> tuple[Message, Numbered | None]:
        """Takes requests and answers from `held` on. Returns the last, and the record that stopped it: see `Batch`."""
        monitor, replay = self._monitor, self._monitor.replay
        if monitor.listeners.observers or monitor.engine.for_message[self._answer.name][self._answer]:
            return held, next(records, None)
        self._idle, replay.due = False, min(replay.due, time + self._deadline, max(time, replay.until))
        held, following, passed = self._batch.take(records, held, shortcut, is_watched=is_watched)
        monitor.tally.passed += passed
        return held, following

    @cached_property
    def _batch(self) -> Batch:
        ((request, starts),) = self._monitor.by_message.items()
        exchange = Exchange(request, _sole(_slots(starts)), self._answer.name, _sole(self._answer.slots))
        return Batch(self._monitor.replay, exchange, self._deadline, self._notes, self._known[request], self._answer_to)

    def _reconsider(self, message: Message, time: int) -> None:
        """The instant has other messages than this request. Only a property minds, as it takes them in no order."""

    def _forget_demands(self) -> None:
        for known in self._known.values():
            known.clear()
        self._answer_to.clear()

    def _hand_over(self, before: int) -> None:
        """Makes real activations of the notes for each key whose oldest is from before this time."""
        for key in list(takewhile(lambda key: self._notes[key][0][0] < before, self._notes)):
            for time, bound in self._notes.pop(key):
                self._monitor.activate(bound, time)

    def _asker(self, starts: list[InitialSearch], known: dict[Hashable, list[Demand]]) -> Handler:
        sole, key_of = _sole(_slots(starts)), key_reader(_slots(starts))
        replay, notes, listeners = self._monitor.replay, self._notes, self._monitor.listeners
        observers, messages = listeners.observers, replay.world.messages

        def ask(message: Message, time: int) -> None:
            try:
                demands = known[message.args[sole] if sole else key_of(message)]
            except KeyError:
                plain = self._demands(message, time)
                demands = plain or []
                if plain is None:
                    self._monitor.message(message, time)
                elif len(known) < 100 + 4 * len(replay.world.entities):  # keys may be numbers that never repeat
                    known[key_of(message)] = plain
                    self._answer_to[key_of(message)] = plain[0][0] if len(plain) == 1 else SEVERAL
            for answer, bound, paths in demands:
                if answer in notes:
                    notes[answer].append((time, bound))
                else:
                    notes[answer] = [(time, bound)]
                if observers:
                    for path in paths:
                        listeners.tell(path, time, time)
            if len(messages) > 1:
                self._reconsider(message, time)
            if self._idle:
                self._idle, replay.due = False, min(replay.due, time + self._deadline, max(time, replay.until))

        return ask

    def _demands(self, message: Message, time: int) -> list[Demand] | None:
        """None if a note will not do."""
        monitor = self._monitor
        if time > monitor.replay.until or self._answer.name in monitor.replay.unrecorded:
            return None
        monitor.engine.now = time
        openings = monitor.openings(message)
        for opening in openings:
            for _, match in opening.matches:
                if not opening.sure or match.doubt:
                    return None
        paths: dict[Key, tuple[int, ...]] = {}  # for each binding, the numbers of the trigger paths that made it
        for opening in openings:
            for step, match in opening.matches:
                paths[match.bound] = (*paths.get(match.bound, ()), step.end.number)
                monitor.show_trigger(monitor.engine.marked(step, match.bound, opening.marks) + step.end.marks)
        return [(self._answer.key(bound), bound, numbers) for bound, numbers in paths.items()]

    def _answerer(self) -> Handler:
        monitor, step, notes = self._monitor, self._answer, self._notes
        sole, key_of, tally = _sole(step.slots), step.key_of, monitor.tally
        handed_over = monitor.engine.for_message.setdefault(step.name, {}).setdefault(step, {})

        def answer(message: Message, time: int) -> None:
            if answered := notes.pop(message.args.get(sole) if sole else key_of(message), None):
                tally.passed += len(answered)
            elif notes and not step.is_whole(key_of(message)):  # it may answer any of them
                self._hand_over(NEVER)
            if handed_over:
                monitor.message(message, time)

        return answer


def _slots(starts: list[InitialSearch]) -> tuple[str, ...]:
    """What decides which activations a message makes."""
    used: list[str] = []
    for search in starts:
        step = search.step.message
        used += (slot for slot, _ in object_slots(step))
        used += (argument.parameter for argument in step.arguments)
    return tuple(dict.fromkeys(used))


def _sole(slots: tuple[str, ...]) -> str | None:
    """The one parameter that makes a message's key, which saves a call."""
    return slots[0] if len(slots) == 1 and slots[0] not in (SENDER, RECEIVER) else None
