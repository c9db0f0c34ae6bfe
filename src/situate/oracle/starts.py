"""Where the paths of a trigger start: at a message, or where a context step that they wait for holds."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from situate.model import expression as e
from situate.model.expression import Expression, Fragment
from situate.model.matcher import compile_expression, compile_pinned
from situate.model.trace import Message
from situate.model.world import World
from situate.oracle.attempts import Marks
from situate.oracle.changes import Binding, Changes, Key, LiveBindings, Table, reads_of
from situate.oracle.replay import Replay
from situate.oracle.steps import ContextStep, SignalStep, Step, object_slots, slot_value

Opening = list[tuple[Step, Key]]
"""The first steps that matched for one start, with what is bound after each."""


class MessageStarts:
    """The paths that open with messages of one name."""

    def __init__(self, replay: Replay, initial: Fragment, steps: list[SignalStep]) -> None:
        self._replay, self.steps = replay, steps
        names = {variable.name for variable in initial.variables}
        self._searches = []
        for step in steps:
            slots = {name: slot for slot, name in object_slots(step.message) if name in names}
            self._searches.append((step, list(slots.values()), compile_pinned(initial, tuple(slots))))
        self._mentioned = {slot: None for step in steps for slot, name in object_slots(step.message)}

    def at(self, message: Message) -> dict[Binding, Opening]:
        world, found = self._replay.world, dict[Binding, Opening]()
        for step, slots, search in self._searches:
            pinned = [world.entities.get(slot_value(message, slot)) for slot in slots]
            for binding in search(world, *pinned) if None not in pinned else ():
                if step.key(binding) == step.key_of(message):
                    bound = step.accept(world, message, binding)
                    if bound is not None:
                        found.setdefault(binding, []).append((step, bound))
        for slot in () if found else self._mentioned:
            if (id := message.args.get(slot)) is not None and id not in world.entities:
                text = f"the message {message.name} names '{id}', which has not appeared, so it triggers nothing"
                self._replay.warn(("unknown", message.name), text)
        return found


@dataclass(slots=True)
class _Waiting:
    """For one binding of `initial`: which objects of the step's own variables a start waits for."""

    held: dict[Key, None] = field(default_factory=dict)  # the step held for these at the last instant
    everyone: bool = False
    exceptions: set[Key] = field(default_factory=set)
    marks: Marks = ()


class ContextStarts:
    """The paths that open with one `interim`. Starts that wait for it together have one future, so they are one."""

    def __init__(self, world: World, steps: list[ContextStep], lasting: Expression, *, local: bool) -> None:
        """`lasting` is what `trigger while` demands. With `local`, the step's variables are no part of the binding."""
        self._world, self._steps, self._local = world, steps, local
        first = self._first = steps[0]
        self._reads = reads_of((e.Exists(first.fragment), lasting), first.scope)
        self._lasts = None if lasting == e.TRUE else compile_expression(lasting, first.scope)
        self._holds = compile_expression(e.all_of(first.fragment.conditions), first.scope) if not first.forks else None
        self._table = Table[_Waiting](e.Implies(e.Exists(first.fragment), lasting), first.scope)

    def at(
        self, changes: Changes, initial: LiveBindings, marks: dict[Binding, Marks]
    ) -> Iterator[tuple[Opening, Marks]]:
        """`marks` has the bindings for which `initial` has just become true."""
        world, rows = self._world, self._table.rows
        affected = self._table.affected(self._reads, changes)
        if self._holds and not self._lasts:
            affected = [key for key in affected if self._holds(world, *key) != bool(rows[key].held)]
        for binding in dict.fromkeys((*affected, *marks, *initial.lost)):
            waiting = rows.get(binding) or self._table.add(binding, _Waiting())
            matches = list(self._first.matches(world, binding))
            now = dict.fromkeys([()] * bool(matches) if self._local else matches)
            if binding in marks:
                waiting.everyone, waiting.exceptions, waiting.marks = True, set(), marks[binding]
            elif binding in initial.current:
                stopped = waiting.held.keys() - now
                waiting.exceptions = waiting.exceptions - stopped if waiting.everyone else waiting.exceptions | stopped
            if self._lasts and not self._lasts(world, *binding):
                waiting.everyone, waiting.exceptions = False, set()
            for own in now:
                if waiting.everyone != (own in waiting.exceptions):
                    waiting.exceptions ^= {own}
                    news = matches if self._local else [own]
                    yield [(step, binding + new) for step in self._steps for new in news], waiting.marks
            waiting.held = now
            single = self._local or not self._first.forks
            waits = waiting.everyone != bool(waiting.exceptions) if single else waiting.everyone or waiting.exceptions
            if not waits and binding not in initial.current:
                self._table.remove(binding)
