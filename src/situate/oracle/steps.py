"""Paths compiled to chains of steps. What a path has bound so far is a tuple, in the order of its step's `scope`."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any

from situate.model import expression as e
from situate.model import paths as p
from situate.model.expression import Expression, Fragment
from situate.model.matcher import compile_expression, compile_search
from situate.model.paths import Path, PathStep
from situate.model.scenario import Final, Interim, Let, MessageStep
from situate.model.trace import Message
from situate.model.wording import describe
from situate.model.world import Entity, World
from situate.oracle.causes import causes
from situate.oracle.changes import Key, reads_of

Scope = tuple[str, ...]
Function = Callable[..., Any]

SENDER, RECEIVER = "<from>", "<to>"
"""A message's lifelines, where they are treated like its parameters."""


def condition_of(step: PathStep) -> Expression:
    if isinstance(step, Interim | Final):
        return e.all_of(step.fragment.conditions)
    if isinstance(step, MessageStep):
        return step.where or e.TRUE
    return step.condition if isinstance(step, p.Guard) else e.TRUE


def probes(where: str, condition: Expression) -> dict[str, Expression]:
    """By their marks, the ways in which a condition can hold, where there are several."""
    found = causes(condition)
    return {f"{where} with {describe(cause)}": cause for cause in found} if len(found) > 1 else {}


def step_probes(step: PathStep) -> dict[str, Expression]:
    kind = {Interim: "interim", Final: "final", p.Guard: "guard"}.get(type(step))
    return probes(kind or getattr(step, "name", ""), condition_of(step))


def object_slots(step: MessageStep) -> list[tuple[str, str]]:
    """Each parameter or lifeline that must be an object, with that object's name."""
    slots = [(argument.parameter, argument.object) for argument in step.arguments if argument.object is not None]
    return slots + [
        (slot, end.name) for slot, end in ((SENDER, step.sender), (RECEIVER, step.receiver)) if end.is_variable
    ]


def slot_value(message: Message, slot: str) -> Any:
    return message.sender if slot == SENDER else message.receiver if slot == RECEIVER else message.args.get(slot)


def key_reader(slots: tuple[str, ...]) -> Callable[[Message], Hashable]:
    """For one slot its value, and else a tuple."""
    if len(slots) == 1:
        return lambda message: slot_value(message, slots[0])
    return lambda message: tuple([slot_value(message, slot) for slot in slots])


@dataclass(eq=False, kw_only=True)
class End:
    """Where a path is complete."""

    scope: Scope
    number: int  # of the path
    marks: tuple[str, ...]
    by_message: bool  # its last step is a message
    index: int

    @property
    def end(self) -> End:
        return self


class Step:
    next: Step | End
    end: End

    def __init__(self, written: PathStep, scope: Scope, index: int) -> None:
        self.written, self.scope, self.index = written, scope, index
        self.after = (*scope, *(variable.name for variable in p.declared(written)), *p.remembered(written))
        self.probes = [(mark, compile_expression(cause, self.after)) for mark, cause in step_probes(written).items()]


class Instant(Step):
    """A guard, a `let` or the end of a scope: `apply` gives what is bound after it, or None."""

    def __init__(self, written: p.Guard | Let | p.Forget, scope: Scope, index: int) -> None:
        super().__init__(written, scope, index)
        self.apply: Callable[[World, Key], Key | None]
        if isinstance(written, p.Forget):
            self.after = tuple(name for name in scope if name not in written.names)
            kept = [scope.index(name) for name in self.after]
            self.apply = lambda _, bound: tuple([bound[at] for at in kept])
        elif isinstance(written, Let):
            value = compile_expression(written.value, scope)
            self.apply = lambda world, bound: (*bound, value(world, *bound))
        else:
            holds = compile_expression(written.condition, scope)
            self.apply = lambda world, bound: bound if holds(world, *bound) else None


class ContextStep(Step):
    """An `interim` or a `final`. Paths that agree on the names that it uses share one evaluation."""

    def __init__(self, written: Interim | Final, scope: Scope, index: int) -> None:
        super().__init__(written, scope, index)
        self.fragment: Fragment = written.fragment
        whole = e.Exists(self.fragment)
        names = {*e.free_objects(whole), *(node.name for node in e.walk(whole) if isinstance(node, e.Remembered))}
        self.used = used = tuple(name for name in scope if name in names)
        self._places = [scope.index(name) for name in used]
        self.reads = reads_of((whole,), used)
        self.forks = bool(self.fragment.variables)
        self.search = compile_search(self.fragment, used)
        self.holds = compile_expression(whole if self.forks else condition_of(written), used)

    def key(self, bound: Key) -> Key:
        return tuple([bound[at] for at in self._places])

    def matches(self, world: World, bound: Key) -> Iterator[Key]:
        """The objects for its new variables."""
        return (new for new in self.search(world, *self.key(bound)) if not any(one in bound for one in new))


class SignalStep(Step):
    """A message step. Paths wait for it under a key: the arguments that are known in advance."""

    def __init__(self, written: MessageStep, scope: Scope, index: int) -> None:
        super().__init__(written, scope, index)
        self.message, self.name, self.forks = written, written.name, bool(written.variables)
        new = {variable.name for variable in written.variables}
        self._new = [(slot, name) for slot, name in object_slots(written) if name in new]
        known: dict[str, Callable[[Key], Hashable]] = {}
        for slot, name in object_slots(written):
            if name not in new:
                known[slot] = _id_at(scope.index(name)) if name in scope else _fixed(name)
        self._values: list[tuple[str, Function]] = []
        for argument in written.arguments:
            if isinstance(argument.value, e.Constant):
                known[argument.parameter] = _fixed(argument.value.value)
            elif isinstance(argument.value, e.Remembered) and argument.value.name in scope:
                known[argument.parameter] = _value_at(scope.index(argument.value.name))
            elif argument.value is not None:
                self._values.append((argument.parameter, compile_expression(argument.value, self.after)))
        self.slots, self._known = tuple(known), list(known.values())
        self.key_of = key_reader(self.slots)
        self._where = written.where and compile_expression(written.where, self.after)
        self.plain = not (self.forks or written.captures or self._values or self._where)

    def key(self, bound: Key) -> Hashable:
        return self._known[0](bound) if len(self._known) == 1 else tuple([part(bound) for part in self._known])

    def accept(self, world: World, message: Message, bound: Key) -> Key | None:
        """What is bound after a message with the right key, if it matches."""
        if self.plain:
            return bound
        ids: dict[str, str] = {}
        for slot, name in self._new:
            if ids.setdefault(name, slot_value(message, slot)) != slot_value(message, slot):
                return None
        for variable in self.message.variables:
            entity = world.entities.get(ids[variable.name])
            if entity is None or variable.type not in entity.classes or entity in bound:
                return None
            bound += (entity,)
        for parameter, _ in self.message.captures:
            if parameter not in message.args:
                return None
            bound += (message.args[parameter],)
        if any(message.args.get(parameter) != value(world, *bound) for parameter, value in self._values):
            return None
        return bound if not self._where or self._where(world, *bound) else None


class WatchStep(Step):
    def __init__(self, written: p.Watch, scope: Scope, index: int) -> None:
        super().__init__(written, scope, index)
        self.watch = written
        self.paths = compile_paths(written.paths, scope)


class TogetherStep(Step):
    def __init__(self, written: p.Together, scope: Scope, index: int) -> None:
        super().__init__(written, scope, index)
        self.branches = compile_paths(written.branches, scope)


def compile_paths(paths: tuple[Path, ...], scope: Scope) -> tuple[Step | End, ...]:
    """The first step of each path."""
    return tuple(_compile(path, number, scope) for number, path in enumerate(paths))


def _compile(path: Path, number: int, scope: Scope) -> Step | End:
    steps: list[Step] = []
    for index, written in enumerate(path.steps):
        steps.append(_step(written, scope, index))
        scope = steps[-1].after
    first: Step | End = End(
        scope=scope, number=number, marks=path.taken, by_message=_by_message(path), index=len(steps)
    )
    for step in reversed(steps):
        step.next, step.end, first = first, first.end, step
    return first


def _step(written: PathStep, scope: Scope, index: int) -> Step:
    match written:
        case MessageStep():
            return SignalStep(written, scope, index)
        case Interim() | Final():
            return ContextStep(written, scope, index)
        case p.Watch():
            return WatchStep(written, scope, index)
        case p.Together():
            return TogetherStep(written, scope, index)
    return Instant(written, scope, index)


def _by_message(path: Path) -> bool:
    last = next((step for step in reversed(path.steps) if p.waits(step)), None)
    return all(map(_by_message, last.branches)) if isinstance(last, p.Together) else isinstance(last, MessageStep)


def _id_at(index: int) -> Callable[[tuple[Entity, ...]], str]:
    return lambda bound: bound[index].id


def _value_at(index: int) -> Callable[[Key], Any]:
    return lambda bound: bound[index]


def _fixed(value: Hashable) -> Callable[[Key], Hashable]:
    return lambda _: value
