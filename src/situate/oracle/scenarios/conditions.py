"""Reads a scenario's conditions in three values: true, false, and None where the trace cannot tell."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from situate.model import expression as e
from situate.model.expression import Expression, Fragment
from situate.model.wording import describe, describe_time
from situate.oracle.arithmetic import undefined_forms, warn_undefined
from situate.oracle.changes import Key
from situate.oracle.replay import Replay
from situate.oracle.tally import Tally
from situate.semantics.certainty import Certainty
from situate.semantics.matcher import compile_expression, compile_search, evaluate
from situate.semantics.three_valued import Truth
from situate.semantics.unknowns import Absentee, Unshown, absentee, unshown, with_unknowns
from situate.semantics.world import Entity, World

Absent = dict[Entity, str]
"""The absent objects that a message names, each with the class that its parameter declares."""

Matches = dict[Key, bool]
"""The objects that may match a fragment's variables, and whether they surely do."""


@dataclass(frozen=True, eq=False)
class Query:
    """A fragment, with the names of the objects and remembered values that it is given."""

    fragment: Fragment
    scope: tuple[str, ...]


def query_of(node: Expression, scope: tuple[str, ...]) -> Query:
    return Query(Fragment((), (node,)), scope)


class _Compiled:
    """A query as two conditions in two values: that it surely holds, and that it may."""

    def __init__(self, fragment: Fragment, scope: tuple[str, ...], certainty: Certainty) -> None:
        self._possible, self._scope = certainty.possible(fragment), scope
        whole = (*scope, *(variable.name for variable in fragment.variables))
        self.surely = compile_expression(e.all_of(certainty.certain(fragment).conditions), whole)
        self.possibly = compile_expression(e.all_of(self._possible.conditions), whole)

    @cached_property
    def search(self) -> Callable[..., Iterator[Key]]:
        return compile_search(self._possible, self._scope)


@lru_cache(maxsize=4096)
def _compile(
    fragment: Fragment, scope: tuple[str, ...], certainty: Certainty, hidden: Unshown, absentees: tuple[Absentee, ...]
) -> _Compiled:
    conditions = tuple(with_unknowns(one, hidden, absentees) for one in fragment.conditions)
    return _Compiled(Fragment(fragment.variables, conditions), scope, certainty)


class ConditionReader:
    """For one requirement. A condition that it cannot tell, for lack of data, keeps the requirement from passing.

    That a message names an absent object is no lack of data, unless the object never appears at all.
    """

    def __init__(self, replay: Replay, tally: Tally, clock: Callable[[], int]) -> None:
        self.replay, self.tally, self._clock = replay, tally, clock
        self.world: World = replay.world
        self._absence = ""  # the last match that an absent object made uncertain, in words
        self._awaited: Absent = {}  # bound to a variable, but yet to appear: nothing is known of them until then
        self._read_in_vain: dict[Entity, None] = {}  # those of them that a later condition has asked about
        self._compiled: dict[Query, _Compiled] = {}
        self._unrecorded: frozenset[str] | None = None
        self._hidden = Unshown()

    @property
    def hidden(self) -> Unshown:
        """What the trace cannot show at present. When that changes, the queries are compiled anew."""
        if self._unrecorded is not self.replay.unrecorded:
            self._unrecorded = self.replay.unrecorded
            self._hidden = unshown(self.replay.specification, self._unrecorded)
            self._compiled.clear()
        return self._hidden

    @property
    def lacks_data(self) -> bool:
        """Until it does, the matcher's two values are right for `initial` and for a trigger's opening `interim`."""
        return self.tally.lacks_data

    def truth(self, asked: Query, bound: Key, absent: Absent | None = None) -> Truth:
        """Of a condition without variables of its own."""
        absentees = self._absentees(asked, bound, absent) if absent or self._awaited else ()
        compiled = self._compiled_for(asked, absentees)
        if not compiled.possibly(self.world, *bound):
            return False
        if compiled.surely(self.world, *bound):
            return True
        self._note_unknown(asked, bound, absentees, absent)
        return None

    def matches(self, asked: Query, bound: Key, absent: Absent | None = None) -> Matches:
        if not asked.fragment.variables:
            truth = self.truth(asked, bound, absent)
            return {} if truth is False else {(): truth is True}
        absentees = self._absentees(asked, bound, absent) if absent or self._awaited else ()
        compiled = self._compiled_for(asked, absentees)
        found = {}
        for new in compiled.search(self.world, *bound):
            found[new] = compiled.surely(self.world, *bound, *new)
            if not found[new]:
                self._note_unknown(asked, bound + new, absentees, absent)
        return found

    def value(self, node: Expression, known: Query, bound: Key, absent: Absent | None = None) -> Any:
        """NaN unless `known`, which says that the node equals itself, surely holds."""
        absentees = self._absentees(known, bound, absent) if absent or self._awaited else ()
        if self._compiled_for(known, absentees).surely(self.world, *bound):
            readable = with_unknowns(node, self.hidden, absentees) if absentees else node
            return compile_expression(readable, known.scope)(self.world, *bound)
        self._note_undefined(node, dict(zip(known.scope, bound, strict=True)))
        return math.nan

    def is_a(self, entity: Entity, declared: str, type: str) -> Truth:
        """For an absent object, which a parameter of the `declared` class names."""
        return absentee(self.replay.specification.metamodel, "", entity.type, declared).is_a(type)

    def await_appearance(self, absent: Absent) -> None:
        """A variable now stands for these objects."""
        self._awaited.update({entity: declared for entity, declared in absent.items() if not entity.type})

    def explain_open(self) -> None:
        """An activation stays open. Where data is missing, another warning says why."""
        if self._absence and self.tally.lists_failures and not self.lacks_data:
            name = self.tally.requirement.name
            text = f"{self._absence}, so whether {name} was met cannot be told"
            self.replay.warn((name, "absent"), text, "with `present(…)` it speaks of present objects alone")

    def finish(self) -> None:
        for entity in self._read_in_vain:
            if not entity.type and self.tally.lists_failures:
                self.tally.incomplete = True
                name = self.tally.requirement.name
                text = f"{name} reads '{entity.id}', which a message names but which never appears"
                self.replay.warn((name, "never appears"), f"{text}, so it cannot be satisfied")

    def _compiled_for(self, asked: Query, absentees: tuple[Absentee, ...]) -> _Compiled:
        hidden = self.hidden
        if absentees:
            return _compile(asked.fragment, asked.scope, self.replay.certainty, hidden, absentees)
        if asked not in self._compiled:
            self._compiled[asked] = _compile(asked.fragment, asked.scope, self.replay.certainty, hidden, ())
        return self._compiled[asked]

    def _absentees(self, asked: Query, bound: Key, absent: Absent | None) -> tuple[Absentee, ...]:
        metamodel, found = self.replay.specification.metamodel, []
        for name, one in zip(asked.scope, bound, strict=True):
            if absent and one in absent:
                found.append(absentee(metamodel, name, one.type, absent[one]))
            elif one in self._awaited and not one.type:
                found.append(absentee(metamodel, name, "", self._awaited[one]))
        return tuple(found)

    def _note_unknown(self, asked: Query, bound: Key, absentees: tuple[Absentee, ...], now: Absent | None) -> None:
        """Finds out why the query is unknown, and warns of that."""
        tally = self.tally
        if tally.incomplete or not tally.lists_failures:
            return
        whole = e.all_of(asked.fragment.conditions)
        names = (*asked.scope, *(variable.name for variable in asked.fragment.variables))
        binding = dict(zip(names, bound, strict=True))
        if self._note_undefined(whole, binding):
            return
        if absentees:
            entities = [binding[one.name] for one in absentees]
            self._read_in_vain.update({entity: None for entity in entities if not now or entity not in now})
            self.note_absence(entities[0])
        elif tally.names_unrecorded:
            # What only an unrecorded link could trigger stays untriggered, and what its lack would trigger does not.
            tally.incomplete = bool(evaluate(self.world, whole, binding))
        else:
            tally.incomplete = True
            text = f"`{describe(whole)}` lacks a value at {describe_time(self._clock())}"
            self.replay.warn((tally, "value"), f"{text}, so {tally.requirement.name} cannot be satisfied")

    def note_absence(self, entity: Entity) -> None:
        state = "had left" if entity.type else "had not appeared"
        self._absence = f"a message named '{entity.id}', which {state} by {describe_time(self._clock())}"

    def _note_undefined(self, whole: Expression, binding: dict[str, Any]) -> bool:
        """Whether arithmetic in it has no value although its operands have."""
        if self.tally.incomplete or not self.tally.lists_failures:
            return False
        for node, undefined in undefined_forms(whole):
            if evaluate(self.world, undefined, binding):
                objects = [one for one in binding.values() if type(one) is Entity]
                warn_undefined(self.replay, self.tally, node, objects, self._clock())
                return True
        return False
