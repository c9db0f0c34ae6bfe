"""Paths compiled to chains of steps. What a path has bound so far is a tuple, in the order of its step's `scope`."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

from situate.model import expression as e
from situate.model.expression import Expression, Fragment, Variable
from situate.model.metamodel import ROOT
from situate.model.scenario import Final, Interim, Let, MessageStep
from situate.model.trace import Delivered, Message, Sent
from situate.model.wording import describe
from situate.oracle.causes import causes
from situate.oracle.changes import Key, reads_of
from situate.oracle.scenarios.bans import ways_to_break
from situate.oracle.scenarios.conditions import Absent, ConditionReader, Matches, Query, query_of
from situate.oracle.scenarios.outlines import names_in, outline
from situate.semantics import paths as p
from situate.semantics.matcher import compile_expression
from situate.semantics.paths import Path, PathStep
from situate.semantics.world import Entity

Scope = tuple[str, ...]

SENDER, RECEIVER = "<from>", "<to>"
"""A message's lifelines, where they are treated like its parameters."""

VIEWPOINT = "<viewpoint>"
"""Names a condition that picks the bindings of one driven robot. The user has not written it."""

ANYONE: Key = (None,)
"""Stands for the objects of a step's variables where the trace does not tell which they are."""


class Doubt(IntEnum):
    """How far missing data puts a match, or a way through a path, in question."""

    NONE = 0  # it is there whatever the missing data are
    WHETHER = 1  # it may not be there; if it is, then at this position and with these objects
    WHEN = 2  # it may not be there, or be at another position, or with other objects


class Match(NamedTuple):
    bound: Key  # behind the step
    doubt: Doubt = Doubt.NONE
    absent: Absent | None = None  # the absent objects that its message names


@dataclass(frozen=True)
class Role:
    """What a path is there for, which decides how its steps match."""

    in_trigger: bool = False
    every_match: bool = False  # it is banned, so each way through it counts and not only the first
    counts_absent: bool = False  # a message may name an absent object; never where that helps an assert part
    asserted: frozenset[str] = frozenset()  # the variables whose values or links the assert part reads

    def within(self, watch: p.Watch) -> Role:
        if watch.origin == "until":  # it has to see just what the other path of its `hold` sees
            return self
        # In an assert part each `neg` turns round whether a match helps or harms.
        return Role(self.in_trigger, every_match=True, counts_absent=self.in_trigger or not self.counts_absent)


class Rest(NamedTuple):
    """What the steps from some point to a path's end make of the cursor at that point."""

    plain: bool = True  # they only wait, so from an earlier cursor they complete no later, with the same values
    earliest_will_do: bool = True  # inside a ban, a later cursor adds no way through them

    def before(self, step: PathStep) -> Rest:
        """For the point just before this step, which these steps follow."""
        match step:
            case MessageStep():
                return Rest(self.plain and not step.captures, earliest_will_do=True)
            case Interim() | Final() | p.Forget():
                return self
            case p.Together():
                inner = chain.from_iterable(branch.steps for branch in step.branches)
                return Rest(self.plain and all(Rest().before(one).plain for one in inner), earliest_will_do=False)
        return Rest(plain=False, earliest_will_do=False)


@dataclass(frozen=True)
class Site:
    """Where a step stands."""

    path: Path
    index: int
    scope: Scope
    role: Role
    rest: Rest  # behind it


def condition_of(step: PathStep) -> Expression:
    """What the step demands of the context when it matches."""
    if isinstance(step, Interim | Final):
        return e.all_of(step.fragment.conditions)
    if isinstance(step, MessageStep):
        return step.where or e.TRUE
    return step.condition if isinstance(step, p.Guard) else e.TRUE


def probes(where: str, condition: Expression) -> dict[str, Expression]:
    """By their marks, the ways in which a condition can hold, where there are several."""
    parts = list(e.conjuncts(condition))
    written = [part for part in parts if not (isinstance(part, e.Related) and part.name == VIEWPOINT)]
    found = causes(condition if written == parts else e.all_of(written))
    return {f"{where} with {describe(cause)}": cause for cause in found} if len(found) > 1 else {}


def step_probes(step: PathStep) -> dict[str, Expression]:
    kind = {Interim: "interim", Final: "final", p.Guard: "guard"}.get(type(step))
    return probes(kind or getattr(step, "name", ""), condition_of(step))


def object_slots(step: MessageStep) -> list[tuple[str, str]]:
    """Each parameter or lifeline that must be an object, with that object's name."""
    slots = [(argument.parameter, argument.object) for argument in step.arguments if argument.object is not None]
    for slot, lifeline in (SENDER, step.sender), (RECEIVER, step.receiver):
        if lifeline.is_variable:
            slots.append((slot, lifeline.name))
    return slots


def slot_value(message: Message | Sent | Delivered, slot: str) -> Any:
    if slot == SENDER:
        return message.sender
    if slot == RECEIVER:
        return message.receiver
    return message.args.get(slot)


def key_reader(slots: tuple[str, ...]) -> Callable[[Message], Hashable]:
    """For one slot its value, and else a tuple."""
    if len(slots) == 1:
        return lambda message: slot_value(message, slots[0])
    return lambda message: tuple([slot_value(message, slot) for slot in slots])


@dataclass(eq=False, kw_only=True)
class PathEnd:
    """Where a path is complete."""

    scope: Scope
    number: int  # of the path
    marks: tuple[str, ...]
    by_message: bool  # its last step is a message
    index: int

    @property
    def end(self) -> PathEnd:
        return self


class CompiledStep:
    """`scope` names what is bound before it, and `after` what is bound behind it."""

    next: CompiledStep | PathEnd
    end: PathEnd

    def __init__(self, written: PathStep, site: Site) -> None:
        self.written, self.site, self.scope, self.index = written, site, site.scope, site.index
        self.variables = p.declared(written)
        self.after = (*site.scope, *(variable.name for variable in self.variables), *p.remembered(written))
        self.probes = [(mark, compile_expression(cause, self.after)) for mark, cause in step_probes(written).items()]
        every_match, captures = site.role.every_match, bool(p.remembered(written))
        # It matches anew at each message, or each time that its condition comes to hold.
        self.repeats = every_match and (captures or not site.rest.earliest_will_do)
        # A match is certain even though missing data may hide an earlier one.
        if every_match:
            self.survives_doubt = isinstance(written, MessageStep) or not self.repeats
        else:
            self.survives_doubt = site.rest.plain and not captures

    @cached_property
    def outline(self) -> CompiledStep | PathEnd:
        """What must follow this step, whenever it matched and with whatever objects. It has this step's `scope`."""
        site, start = self.site, self.index + 1
        steps = outline(site.path.steps[start:], set(self.after) - set(self.scope))
        path = replace(site.path, steps=site.path.steps[:start] + steps)
        return _chain(_steps(path, start, self.scope, site.role, Rest()), self.end)


class InstantStep(CompiledStep):
    """A guard, a `let` or the end of a scope."""

    def __init__(self, written: p.Guard | Let | p.Forget, site: Site) -> None:
        super().__init__(written, site)
        if isinstance(written, p.Forget):
            self.after = tuple(name for name in self.scope if name not in written.names)
            self._kept = [self.scope.index(name) for name in self.after]
        elif isinstance(written, Let):  # only a missing value differs from itself
            self._query = query_of(e.Compare("==", written.value, written.value), self.scope)
        else:
            self._query = query_of(written.condition, self.scope)

    def apply(self, reader: ConditionReader, bound: Key, absent: Absent | None) -> Match | None:
        if isinstance(self.written, p.Forget):
            return Match(tuple([bound[at] for at in self._kept]))
        if isinstance(self.written, Let):
            return Match((*bound, reader.value(self.written.value, self._query, bound, absent)))
        holds = reader.truth(self._query, bound, absent)
        if holds is False:
            return None
        return Match(bound, Doubt.NONE if holds else Doubt.WHETHER)


class ContextStep(CompiledStep):
    """An `interim` or a `final`. Paths that agree on the names that it uses share one evaluation."""

    def __init__(self, written: Interim | Final, site: Site) -> None:
        super().__init__(written, site)
        self.fragment: Fragment = written.fragment
        whole = e.Exists(self.fragment)
        names = names_in(whole)
        self.used = tuple(name for name in self.scope if name in names)
        self._places = [self.scope.index(name) for name in self.used]
        self.reads = reads_of((whole,), self.used)
        self._query = Query(self.fragment, self.used)

    def key(self, bound: Key) -> Key:
        return tuple([bound[at] for at in self._places])

    def search(self, reader: ConditionReader, key: Key) -> Matches:
        """The objects for its new variables, among them some that are in scope already."""
        found = reader.matches(self._query, key)
        if self.variables and any(variable.type in reader.hidden.classes for variable in self.variables):
            found[ANYONE] = False  # an object of an unrecorded class may match
        return found

    def matches(self, reader: ConditionReader, bound: Key) -> Matches:
        return distinct(self.search(reader, self.key(bound)), bound)


def distinct(found: Matches, bound: Key) -> Matches:
    """A new variable stands for an object other than those in scope."""
    kept: Matches = {}
    for new, sure in found.items():
        for entity in new:
            if entity in bound:
                break
        else:
            kept[new] = sure
    return kept


class SignalStep(CompiledStep):
    """A message step. Paths wait for it under a key: the arguments that are known in advance."""

    def __init__(self, written: MessageStep, site: Site) -> None:
        super().__init__(written, site)
        scope = site.scope
        self.message, self.name = written, written.name
        self._slots_of: dict[str, list[str]] = {}  # by variable
        known: dict[str, Callable[[Key], Hashable]] = {}  # by slot: what it must hold, given what is bound
        for slot, name in object_slots(written):
            self._slots_of.setdefault(name, []).append(slot)
            if name in scope:
                known[slot] = _id_at(scope.index(name))
            elif name not in self.after:  # a named individual
                known[slot] = _fixed(name)
        conditions = [written.where] if written.where else []
        self._compared: list[str] = []  # the parameters that `_query` is given, behind the names in `after`
        for argument in written.arguments:
            if isinstance(argument.value, e.Constant):
                known[argument.parameter] = _fixed(argument.value.value)
            elif isinstance(argument.value, e.Remembered) and argument.value.name in scope:
                known[argument.parameter] = _value_at(scope.index(argument.value.name))
            elif argument.value is not None:
                self._compared.append(argument.parameter)
                conditions.append(e.Compare("==", e.Remembered(f"<{argument.parameter}>"), argument.value))
        names = (*self.after, *(f"<{parameter}>" for parameter in self._compared))
        self._query = query_of(e.all_of(conditions), names) if conditions else None
        self.slots, self._known = tuple(known), list(known.values())
        self.key_of = key_reader(self.slots)
        self.plain = not (self.variables or written.captures or conditions)  # the key alone decides

    def key(self, bound: Key) -> Hashable:
        return self._known[0](bound) if len(self._known) == 1 else tuple([part(bound) for part in self._known])

    def is_whole(self, key: Any) -> bool:
        """Whether no part of a path's key, or of a message's, is missing."""
        if len(self._known) == 1:
            return key is not None and key is not math.nan
        return None not in key and math.nan not in key

    def compare(self, reader: ConditionReader, message: Message, bound: Key) -> Match | None:
        """Like `accept`, for any message of its name."""
        doubt = Doubt.NONE
        for slot, part in zip(self.slots, self._known, strict=True):
            given, wanted = slot_value(message, slot), part(bound)
            if given is None or wanted is math.nan:
                doubt = Doubt.WHETHER
            elif given != wanted:
                return None
        match = self.accept(reader, message, bound)
        return match and match._replace(doubt=max(doubt, match.doubt))

    def accept(self, reader: ConditionReader, message: Message, bound: Key) -> Match | None:
        """What is bound after a message with the right key, if it may match."""
        if self.plain:
            return Match(bound)
        doubt, absent = Doubt.NONE, self.absent_in_scope(reader, bound)
        for variable in self.variables:
            ids = {slot_value(message, slot) for slot in self._slots_of[variable.name]}
            if None in ids:  # the message lacks the argument, so it may be about any object
                return Match(bound, Doubt.WHEN)
            if len(ids) > 1:  # the variable stands in two slots, which name different objects
                return None
            entity = reader.world.entity(ids.pop())
            fits = entity not in bound and self.fits(reader, variable, entity)
            if fits is False:
                return None
            if not entity.present:
                absent[entity] = self.declared_class(reader, variable.name)
            if fits is None:
                doubt = Doubt.WHETHER
            bound += (entity,)
        for parameter, _ in self.message.captures:
            bound += (message.args.get(parameter, math.nan),)
        if self._query:
            compared = (message.args.get(parameter, math.nan) for parameter in self._compared)
            holds = reader.truth(self._query, (*bound, *compared), absent)
            if holds is False:
                return None
            if holds is None:
                doubt = Doubt.WHETHER
        reader.await_appearance(absent)
        return Match(bound, doubt, absent)

    def fits(self, reader: ConditionReader, variable: Variable, entity: Entity) -> bool | None:
        """Whether the variable can stand for the object that the message names for it."""
        if entity.present:
            return variable.type in entity.classes
        role = self.site.role
        belongs = reader.is_a(entity, self.declared_class(reader, variable.name), variable.type)
        if belongs is False or not (role.counts_absent or variable.type in reader.hidden.classes):
            return False
        # An assert part that reads an object which had left before it began fails or passes for that reason alone.
        if belongs and role.counts_absent and not (entity.type and variable.name in role.asserted):
            return True
        reader.note_absence(entity)
        return None

    def absent_in_scope(self, reader: ConditionReader, bound: Key) -> Absent:
        """Of the objects in scope that the step names."""
        absent: Absent = {}
        for name, one in zip(self.scope, bound, strict=True):
            if self.site.role.counts_absent and name in self._slots_of and not one.present:
                absent[one] = self.declared_class(reader, name)
        return absent

    def declared_class(self, reader: ConditionReader, name: str) -> str:
        """Of the parameter in which the variable stands. A lifeline may be any object."""
        parameters = reader.replay.specification.signals[self.name].parameters
        return next((one.type for one in parameters if one.name in self._slots_of[name]), ROOT)


class WatchStep(CompiledStep):
    """A `neg`, a `hold` or a `consider`."""

    def __init__(self, written: p.Watch, site: Site) -> None:
        super().__init__(written, site)
        self.watch = written
        role = site.role.within(written)
        self.paths: list[CompiledStep | PathEnd] = []  # the `number` of each is that of its path in `watch`
        for number, path in enumerate(written.paths):
            ways = ways_to_break(path) if role.every_match else [path]
            self.paths += (_compile(way, number, site.scope, role, Rest()) for way in ways)


class TogetherStep(CompiledStep):
    """A `par`."""

    def __init__(self, written: p.Together, site: Site) -> None:
        super().__init__(written, site)
        self.branches = compile_paths(written.branches, site.scope, site.role, site.rest)


def compile_paths(
    paths: tuple[Path, ...], scope: Scope, role: Role, rest: Rest | None = None
) -> tuple[CompiledStep | PathEnd, ...]:
    """The first step of each path. `rest` is what follows a branch of `par`."""
    return tuple(_compile(path, number, scope, role, rest or Rest()) for number, path in enumerate(paths))


def _compile(path: Path, number: int, scope: Scope, role: Role, rest: Rest) -> CompiledStep | PathEnd:
    steps = _steps(path, 0, scope, role, rest)
    after = steps[-1].after if steps else scope
    end = PathEnd(scope=after, number=number, marks=path.taken, by_message=_by_message(path), index=len(steps))
    return _chain(steps, end)


def _steps(path: Path, start: int, scope: Scope, role: Role, rest: Rest) -> list[CompiledStep]:
    rests = []  # what follows each step, from the last step back
    for written in reversed(path.steps[start:]):
        rests.append(rest)
        rest = rest.before(written)
    steps: list[CompiledStep] = []
    for index in range(start, len(path.steps)):
        steps.append(_step(path.steps[index], Site(path, index, scope, role, rests.pop())))
        scope = steps[-1].after
    return steps


def _chain(steps: list[CompiledStep], end: PathEnd) -> CompiledStep | PathEnd:
    first: CompiledStep | PathEnd = end
    for step in reversed(steps):
        step.next, step.end = first, end
        first = step
    return first


def _step(written: PathStep, site: Site) -> CompiledStep:
    match written:
        case MessageStep():
            return SignalStep(written, site)
        case Interim() | Final():
            return ContextStep(written, site)
        case p.Watch():
            return WatchStep(written, site)
        case p.Together():
            return TogetherStep(written, site)
    return InstantStep(written, site)


def _by_message(path: Path) -> bool:
    """Whether it completes at a message."""
    last = next((step for step in reversed(path.steps) if p.waits(step)), None)
    return all(map(_by_message, last.branches)) if isinstance(last, p.Together) else isinstance(last, MessageStep)


def _id_at(index: int) -> Callable[[tuple[Entity, ...]], str]:
    return lambda bound: bound[index].id


def _value_at(index: int) -> Callable[[Key], Any]:
    return lambda bound: bound[index]


def _fixed(value: Hashable) -> Callable[[Key], Hashable]:
    return lambda _: value
