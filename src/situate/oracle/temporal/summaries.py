"""What the operators of the past that have no interval remember of the history that has been dropped.

That is one margin for each tuple of objects: the operator's own, at the last tick that was dropped. Few are stored.

The tuples are grouped by the objects of the operator's anchors, the variables without whose object nothing moves it:
`a` in `not (a nearBy b) since occurs seen(a)`. A group stands still, and costs no time, while one of these is away.
Within a group, only the objects that have left a mark are remembered, and any other has the margin of its variable's
placeholder. A group with no marks is not kept, as it is like the group of the placeholders.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from situate.oracle.changes import Binding
from situate.oracle.temporal.clues import Clue
from situate.oracle.temporal.history import History, Objects
from situate.oracle.temporal.operators import Until, walk
from situate.oracle.temporal.signals import FAR, NO, YES
from situate.semantics.world import Entity


class Summary(NamedTuple):
    margin: float
    clues: tuple[Clue, ...] = ()  # why it is false


Summarise = Callable[[Until, Objects, int], Summary]
"""An operator's summary at a tick."""


class _Group(NamedTuple):
    unmarked: Summary  # with the placeholders of all the variables that are no anchors
    # Most groups have no marks, and so none of these.
    summaries: Mapping[Binding, Summary] = {}  # by the objects of those variables
    marked: frozenset[tuple[int, Entity]] = frozenset()  # each with its place among those


@dataclass
class _Memory:
    """Of one operator."""

    others: tuple[str, ...]  # its variables that are no anchors
    other_placeholders: Binding
    usual: _Group  # of the anchors' placeholders
    is_innermost: bool  # no operator inside it has summaries
    groups: dict[Binding, _Group] = field(default_factory=dict)  # by the anchors' objects
    since: int = -FAR  # the summaries are of the time before this tick
    moved: int = 0  # so many were worked out last time


class Summaries:
    def __init__(self, history: History, operators: list[Until], *, optimistic: bool) -> None:
        self.optimistic = optimistic
        self._history = history
        self._memories: dict[Until, _Memory] = {}
        for operator in operators:
            others = tuple(name for name in operator.variables if name not in operator.anchors)
            placeholders = self._placeholders(others)
            usual = _Group(Summary(YES if operator.every else NO))
            is_innermost = not any(inner in operators for inner in walk(operator) if inner is not operator)
            self._memories[operator] = _Memory(others, placeholders, usual, is_innermost)

    def _placeholders(self, names: tuple[str, ...]) -> Binding:
        return tuple(self._history.placeholders[name] for name in names)

    def size(self) -> int:
        """The number of summaries that do not stand still."""
        return sum(memory.moved for memory in self._memories.values())

    def since(self, operator: Until, first: int) -> int:
        """The first tick that its summaries do not cover."""
        return max(first, self._memories[operator].since)

    def of(self, operator: Until, objects: Objects) -> Summary:
        memory = self._memories[operator]
        group = memory.groups.get(tuple(objects[name] for name in operator.anchors), memory.usual)
        if not group.marked:
            return group.unmarked
        key = tuple(objects[name] for name in memory.others)
        for place, entity in enumerate(key):
            if (place, entity) not in group.marked:
                key = _with_placeholder(key, place, memory.other_placeholders)
        return group.summaries[key]

    def advance(self, ticks: dict[Until, int], summarise: Summarise) -> None:
        """Moves each operator's summaries on to just before its tick."""
        # All are read before any is changed, since one operator may stand inside another.
        found: dict[Until, dict[Binding, _Group]] = {}
        for operator, tick in ticks.items():
            if tick > self.since(operator, self._history.first):
                found[operator] = dict(self._moved_groups(operator, tick - 1, summarise))
        for operator, groups in found.items():
            memory = self._memories[operator]
            memory.since = ticks[operator]
            memory.moved = sum(len(group.summaries) or 1 for group in groups.values())
            memory.usual = groups.pop(self._placeholders(operator.anchors))
            usual = memory.usual.unmarked.margin
            for anchors, group in groups.items():
                if group.marked or memory.usual.marked or group.unmarked.margin != usual:
                    memory.groups[anchors] = group
                else:
                    memory.groups.pop(anchors, None)

    def _moved_groups(self, operator: Until, tick: int, summarise: Summarise) -> Iterator[tuple[Binding, _Group]]:
        memory, history = self._memories[operator], self._history
        # Objects that are long gone have the tracks of their placeholders. If their summaries were alike, they stay so.
        alike: dict[tuple[Binding, Summary], Summary] = {}

        def moved(objects: Objects) -> Summary:
            if not memory.is_innermost:
                return summarise(operator, objects, tick)
            kind = tuple(history.or_placeholder(name, one) for name, one in objects.items()), self.of(operator, objects)
            if kind not in alike:
                alike[kind] = summarise(operator, objects, tick)
            return alike[kind]

        names = (*operator.anchors, *memory.others)
        for anchors in product(*map(self._candidates, operator.anchors)):
            candidates = [self._candidates(name) for name in memory.others]
            for place, entity in memory.groups.get(anchors, memory.usual).marked:
                candidates[place][entity] = None
            summaries = {key: moved(dict(zip(names, anchors + key, strict=True))) for key in product(*candidates)}
            yield anchors, _marked_only(summaries, memory.other_placeholders)

    def _candidates(self, name: str) -> dict[Entity, None]:
        return dict.fromkeys((self._history.placeholders[name], *self._history.known[name]))


def _with_placeholder(key: Binding, place: int, placeholders: Binding) -> Binding:
    return (*key[:place], placeholders[place], *key[place + 1 :])


def _marked_only(summaries: dict[Binding, Summary], placeholders: Binding) -> _Group:
    """Keeps the tuples of the objects that differ from their placeholder in any tuple."""
    marked = set()
    for key, summary in summaries.items():
        for place, entity in enumerate(key):
            if summary.margin != summaries[_with_placeholder(key, place, placeholders)].margin:
                marked.add((place, entity))
    if not marked:
        return _Group(summaries[placeholders])
    kept = marked | set(enumerate(placeholders))
    own = {key: one for key, one in summaries.items() if kept.issuperset(enumerate(key))}
    return _Group(summaries[placeholders], own, frozenset(marked))
