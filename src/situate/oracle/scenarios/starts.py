"""Where the paths of a trigger start: at a message, or where a context step that they wait for holds.

A message looks up the bindings of `initial` that agree with it when it comes. For a context step, `initial` is followed
from instant to instant, and each binding has one record of what its starts wait for, however many there were. So an
instant costs time only for the bindings whose objects it touches.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from situate.model import expression as e
from situate.model.expression import Expression, Fragment
from situate.model.trace import Message
from situate.oracle.changes import Binding, BindingTable, Changes, Key, LiveBindings, reads_of
from situate.oracle.scenarios.conditions import ConditionReader, Matches, Query, query_of
from situate.oracle.scenarios.steps import CompiledStep, ContextStep, Doubt, Match, SignalStep, object_slots, slot_value
from situate.oracle.scenarios.threads import Marks
from situate.semantics.matcher import compile_expression, compile_pinned
from situate.semantics.unknowns import with_unknowns
from situate.semantics.world import Entity


@dataclass(slots=True)
class Opening:
    """The first steps that matched for one start."""

    binding: Binding  # of `initial`
    matches: list[tuple[CompiledStep, Match]] = field(default_factory=list)
    sure: bool = True  # that there is such a start
    since: int | None = None  # missing data leaves open whether it began earlier, from this time on
    marks: Marks = ()


class InitialSearch:
    """Finds the bindings of `initial` that agree with a message for one opening step."""

    def __init__(self, step: SignalStep, initial: Fragment) -> None:
        self.step, self._initial = step, initial
        names = tuple(variable.name for variable in initial.variables)
        self._slots = {name: slot for slot, name in object_slots(step.message) if name in names}
        self._search = compile_pinned(initial, tuple(self._slots))
        self._holds = query_of(e.all_of(initial.conditions), names)
        others = tuple(variable for variable in initial.variables if variable.name not in self._slots)
        self._given_named = Query(Fragment(others, initial.conditions), tuple(self._slots))

    def names_newcomer(self, reader: ConditionReader, message: Message) -> bool:
        """Whether the message gives a variable of `initial` an object that is yet to appear."""
        ids = (slot_value(message, slot) for slot in self._slots.values())
        return any(id is not None and not reader.world.entity(id).type for id in ids)

    def bindings(self, reader: ConditionReader, message: Message) -> Matches:
        """Those for which `initial` may hold now, with the objects that the message names."""
        ids = [slot_value(message, slot) for slot in self._slots.values()]
        if None in ids:  # which is missing data
            return {}
        named = [reader.world.entity(id) for id in ids]
        if not all(entity.present for entity in named):
            return self._with_absent(reader, dict(zip(self._slots, named, strict=True)))
        found = self._search(reader.world, *named)
        return {binding: bool(reader.truth(self._holds, binding)) for binding in found}

    def _with_absent(self, reader: ConditionReader, named: dict[str, Entity]) -> Matches:
        variables = self._initial.variables
        fits = [self.step.fits(reader, one, named[one.name]) for one in variables if one.name in named]
        if False in fits:
            return {}
        absent = {one: self.step.declared_class(reader, name) for name, one in named.items() if not one.present}
        found = {}
        for others, sure in reader.matches(self._given_named, tuple(named.values()), absent).items():
            unnamed = iter(others)
            binding = tuple(named[one.name] if one.name in named else next(unnamed) for one in variables)
            if len(set(binding)) == len(binding):
                found[binding] = sure and all(fits)
        return found


def openings_at(reader: ConditionReader, searches: list[InitialSearch], message: Message) -> list[Opening]:
    """`searches` has one for each path that opens with a message of this name."""
    found: dict[tuple[Binding, bool], Opening] = {}
    for search in searches:
        step = search.step
        for binding, sure in search.bindings(reader, message).items():
            match = step.compare(reader, message, binding)
            if match is None or match.doubt is Doubt.WHEN:  # the latter lacks an object, which is missing data
                continue
            absent = step.absent_in_scope(reader, binding) | (match.absent or {})
            reader.await_appearance(absent)
            opening = found.setdefault((binding, sure), Opening(binding, sure=sure))
            opening.matches.append((step, match._replace(absent=absent)))
    for opening in found.values():
        if opening.matches[0][1].doubt and len({step.written for step, _ in opening.matches}) == 1:
            # Its paths stand or fall together, so the first of them to complete still ends the others.
            opening.sure = False
            opening.matches = [(step, match._replace(doubt=Doubt.NONE)) for step, match in opening.matches]
    return list(found.values())


class InitialBindings:
    """The bindings for which `initial` surely holds, and those for which it may. They differ once data is missing."""

    def __init__(self, reader: ConditionReader, fragment: Fragment) -> None:
        self._reader, self._fragment = reader, fragment
        self._holds = query_of(e.all_of(fragment.conditions), tuple(one.name for one in fragment.variables))
        self.sure = self.possible = reader.replay.bindings(fragment)
        self.risen: dict[Binding, int | None] = {}  # it has surely become true: just now, or since that time
        self._in_doubt: dict[Binding, int] = {}  # when it stopped being surely false
        self._followed: Fragment | None = None

    def update(self, changes: Changes, time: int) -> None:
        self.sure.update(changes)
        self.possible.update(changes)
        if not self._reader.lacks_data:
            self.risen = dict.fromkeys(self.sure.gained)
            return
        if self._followed is None or changes.recording:
            self._follow_anew()
        for binding in self.possible.lost:
            self._in_doubt.pop(binding, None)
        for binding in self.possible.gained:
            self._in_doubt[binding] = time
            self._reader.truth(self._holds, binding)  # so that it notes what it cannot tell
        self.risen = {}
        for binding in self.sure.gained:
            if binding in self._in_doubt:
                since = self._in_doubt.pop(binding)
                self.risen[binding] = since if since < time else None

    def changed(self) -> list[Binding]:
        return [*self.sure.gained, *self.sure.lost, *self.possible.gained, *self.possible.lost]

    def _follow_anew(self) -> None:
        """Matches in three values from now on, with all that the trace cannot show as unknown."""
        reader = self._reader
        conditions = tuple(with_unknowns(one, reader.hidden) for one in self._fragment.conditions)
        fragment = Fragment(self._fragment.variables, conditions)
        if fragment != self._followed:
            self._followed = fragment
            self.sure = self._replacing(self.sure, reader.replay.certainty.certain(fragment))
            self.possible = self._replacing(self.possible, reader.replay.certainty.possible(fragment))

    def _replacing(self, old: LiveBindings, fragment: Fragment) -> LiveBindings:
        """The bindings of the fragment, with what they have gained and lost since the old ones' instant before this."""
        gained = set(old.gained)
        before = dict.fromkeys([*(binding for binding in old.current if binding not in gained), *old.lost])
        new = LiveBindings(self._reader.world, fragment)
        new.update(Changes(first=True))
        new.gained = [binding for binding in new.current if binding not in before]
        new.lost = [binding for binding in before if binding not in new.current]
        return new


@dataclass(slots=True)
class _Waiting:
    """For one binding of `initial`: the objects of the step's own variables that a start surely waits for.

    They are the `exceptions` or, with `everyone`, all but these.
    """

    everyone: bool = False
    exceptions: set[Key] = field(default_factory=set)
    held: Matches = field(default_factory=dict)  # at the last instant
    since: dict[Key, int] = field(default_factory=dict)  # from when missing data may hide that the wait is over
    interrupted: bool = False  # `trigger while` may have dropped a start that nothing has renewed
    marks: Marks = ()

    def __contains__(self, own: Key) -> bool:
        return self.everyone != (own in self.exceptions)

    def put(self, own: Key, waits: bool) -> None:
        if waits == self.everyone:
            self.exceptions.discard(own)
        else:
            self.exceptions.add(own)

    def reset(self, everyone: bool) -> None:
        self.everyone, self.exceptions = everyone, set()


class ContextStarts:
    """The paths that open with one `interim`. Starts that wait for it together have one future, so they are one.

    Only starts that are certain are made. One that missing data hides keeps the requirement from passing anyway.
    """

    def __init__(self, reader: ConditionReader, steps: list[ContextStep], lasting: Expression, *, local: bool) -> None:
        """`lasting` is what `trigger while` demands. With `local`, the step's variables are no part of the binding."""
        self._reader, self._steps, self._local = reader, steps, local
        first = self._first = steps[0]
        self._single = local or not first.variables  # there is one start for a binding, and not one for each object
        self.reads = reads_of((e.Exists(first.fragment), lasting), first.scope)
        self._lasts = None if lasting == e.TRUE else query_of(lasting, first.scope)
        simple = not (first.variables or self._lasts)
        self._holds = compile_expression(e.all_of(first.fragment.conditions), first.scope) if simple else None
        self._table = BindingTable[_Waiting](e.Implies(e.Exists(first.fragment), lasting), first.scope)

    def __contains__(self, binding: Binding) -> bool:
        return binding in self._table.rows

    def at(
        self, changes: Changes, time: int, initial: InitialBindings, marks: dict[Binding, Marks]
    ) -> Iterator[Opening]:
        """`marks` has the bindings for which `initial` has just come to hold surely."""
        world, rows = self._reader.world, self._table.rows
        affected = self._table.affected(self.reads, changes)
        if self._holds and not self._reader.lacks_data:  # a shortcut: most changes leave the step's truth as it was
            affected = [key for key in affected if self._holds(world, *key) != bool(rows[key].held)]
        for binding in initial.possible.gained:
            if binding in rows:
                rows[binding].interrupted = False
        for binding in dict.fromkeys((*affected, *initial.changed())):
            waiting = rows.get(binding) or self._table.add(binding, _Waiting())
            waiting.marks = marks.get(binding, waiting.marks)
            matches = self._first.matches(self._reader, binding)
            # With local variables all matches are one start.
            now = {(): any(matches.values())} if self._local and matches else matches
            self._renew(waiting, binding, now, initial)
            for own, sure in now.items():
                if own in waiting and sure:
                    waiting.put(own, False)
                    yield self._opening(binding, matches if self._local else {own: True}, waiting, own)
                elif own in waiting:
                    waiting.since.setdefault(own, time)
            waiting.held = now
            waits = () in waiting if self._single else waiting.everyone or waiting.exceptions
            if not waits and binding not in initial.possible.current:
                self._table.remove(binding)

    def _renew(self, waiting: _Waiting, binding: Binding, now: Matches, initial: InitialBindings) -> None:
        """Brings up to date what the binding waits for, given where the step holds `now`."""
        for own in [own for own in waiting.since if own not in now]:  # its start may have been used up in the gap
            del waiting.since[own]
            waiting.put(own, False)
        if self._single and waiting.held.get(()):
            waiting.interrupted = False
        if binding in initial.risen and not waiting.interrupted:
            since = initial.risen[binding]
            waiting.reset(everyone=True)
            waiting.since = {} if since is None else dict.fromkeys(now, since)
        elif binding in initial.sure.current and not waiting.interrupted:
            # While `initial` holds, a start waits wherever the step does not hold, whatever went before.
            used_up = [own for own in now if own not in waiting]
            waiting.reset(everyone=True)
            waiting.exceptions.update(used_up)
        elif binding in initial.sure.current:
            for own, sure in waiting.held.items():
                if sure and own not in now:
                    waiting.put(own, True)
        if self._lasts and not self._reader.truth(self._lasts, binding):
            waiting.reset(everyone=False)
            waiting.since.clear()
            waiting.interrupted = True

    def _opening(self, binding: Binding, matches: Matches, waiting: _Waiting, own: Key) -> Opening:
        opening = Opening(binding, sure=all(matches.values()), since=waiting.since.pop(own, None), marks=waiting.marks)
        for step in self._steps:
            opening.matches += ((step, Match(binding + new)) for new, sure in matches.items() if sure)
        return opening
