"""The fast lane for the commonest scenario: a message that must be answered by a message.

An activation is only a note until its deadline comes. One that is answered by then never reaches the monitor.
"""

from collections.abc import Hashable
from itertools import takewhile

from situate.model.trace import Message
from situate.oracle.changes import Changes, Key
from situate.oracle.observer import Handler, Monitor
from situate.oracle.replay import NEVER
from situate.oracle.scenario import ScenarioMonitor
from situate.oracle.starts import MessageStarts
from situate.oracle.steps import RECEIVER, SENDER, End, SignalStep, key_reader, object_slots

_Demand = tuple[Hashable, Key, tuple[int, ...]]
"""An activation: the key of its answer, its binding, and the trigger paths that made it."""


def fastest(monitor: ScenarioMonitor) -> Monitor:
    answer, asking = monitor.assertion[0], monitor.trigger
    if len(monitor.assertion) > 1 or not (
        isinstance(answer, SignalStep) and answer.plain and answer.next is answer.end
    ):
        return monitor
    for step in asking:
        if not (isinstance(step, SignalStep) and isinstance(step.next, End)) or step.message.captures:
            return monitor
    return monitor if answer.name in monitor.by_message or answer.end.marks else _Responses(monitor, answer)


class _Responses:
    attentive = False

    def __init__(self, monitor: ScenarioMonitor, answer: SignalStep) -> None:
        self._monitor, self._answer = monitor, answer
        self._deadline = NEVER if monitor.deadline is None else monitor.deadline
        self._notes: dict[Hashable, list[tuple[int, Key]]] = {}  # by the answer's key, the oldest first
        self._known: dict[str, dict[Hashable, list[_Demand]]] = {name: {} for name in monitor.by_message}

    def handlers(self) -> dict[str, Handler]:
        asking = {name: self._asker(starts, self._known[name]) for name, starts in self._monitor.by_message.items()}
        return {**asking, self._answer.name: self._answerer()}

    def instant(self, time: int, changes: Changes) -> None:
        for known in self._known.values():
            known.clear()

    def elapse(self, time: int) -> int:
        self._hand_over(time - self._deadline)
        oldest = next(iter(self._notes.values()), None)
        return min(self._monitor.elapse(time), oldest[0][0] + self._deadline if oldest else NEVER)

    def finish(self, last: int, complete: bool) -> None:
        self._hand_over(NEVER)
        self._monitor.finish(last, complete)

    def _hand_over(self, before: int) -> None:
        for key in list(takewhile(lambda key: self._notes[key][0][0] < before, self._notes)):
            for time, bound in self._notes.pop(key):
                self._monitor.activate(bound, time)

    def _asker(self, starts: MessageStarts, known: dict[Hashable, list[_Demand]]) -> Handler:
        """`known` remembers what a message demands for as long as the context stays as it is."""
        steps = [step.message for step in starts.steps]
        used = [slot for step in steps for slot in (*dict(object_slots(step)), *(a.parameter for a in step.arguments))]
        slots = tuple(dict.fromkeys(used))
        sole, key_of = _sole(slots), key_reader(slots)
        replay, notes, deadline, listeners = self._monitor.replay, self._notes, self._deadline, self._monitor.listeners
        observers = listeners.observers

        def ask(message: Message, time: int) -> None:
            if time > replay.until:
                return
            key = message.args.get(sole) if sole else key_of(message)
            demands = known.get(key)
            if demands is None:
                demands = self._demands(starts, message)
                if len(known) < 100 + 4 * len(replay.world.entities):
                    known[key] = demands
            for answer, bound, paths in demands:
                if answer in notes:
                    notes[answer].append((time, bound))
                else:
                    notes[answer] = [(time, bound)]
                    if time + deadline < replay.due:
                        replay.due = time + deadline
                if observers:
                    for path in paths:
                        listeners.tell(path, time, time)

        return ask

    def _demands(self, starts: MessageStarts, message: Message) -> list[_Demand]:
        monitor, paths = self._monitor, dict[Key, tuple[int, ...]]()
        for binding, opening in starts.at(message).items():
            for step, bound in opening:
                paths[bound] = (*paths.get(bound, ()), step.end.number)
                monitor.show_trigger(
                    monitor.engine.marked(step, bound, monitor.initial_marks(binding)) + step.end.marks
                )
        return [(self._answer.key(bound), bound, numbers) for bound, numbers in paths.items()]

    def _answerer(self) -> Handler:
        monitor, step, notes = self._monitor, self._answer, self._notes
        sole, key_of, tally = _sole(step.slots), step.key_of, monitor.tally
        handed_over = monitor.engine.for_message.setdefault(step.name, {}).setdefault(step, {})

        def answer(message: Message, time: int) -> None:
            if answered := notes.pop(message.args.get(sole) if sole else key_of(message), None):
                tally.passed += len(answered)
            if handed_over:
                monitor.message(message, time)

        return answer


def _sole(slots: tuple[str, ...]) -> str | None:
    """The one parameter that makes a message's key, which saves a call."""
    return slots[0] if len(slots) == 1 and slots[0] not in (SENDER, RECEIVER) else None
