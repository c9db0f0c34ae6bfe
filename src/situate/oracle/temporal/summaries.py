"""What the operators of the past that have no interval remember of the history that has been dropped.

That is one margin for each tuple of objects: the operator's own, at the last tick that was dropped. Only objects that
have left a mark are remembered. For any other, the margin is that of its variable's ghost.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from situate.model.world import Entity
from situate.oracle.changes import Binding
from situate.oracle.temporal.clues import Clue
from situate.oracle.temporal.history import History, Objects
from situate.oracle.temporal.operators import Until
from situate.oracle.temporal.signals import FAR, NO, YES


class Summary(NamedTuple):
    margin: float
    clues: tuple[Clue, ...] = ()  # why it is false


@dataclass
class _Memory:
    """Of one operator."""

    ghosts: Binding
    summaries: dict[Binding, Summary]
    since: int = -FAR  # the summaries are of the time before this tick
    remembered: set[tuple[int, Entity]] = field(default_factory=set)  # each with the place of its variable


class Summaries:
    def __init__(self, history: History, operators: list[Until], *, optimistic: bool) -> None:
        self.optimistic = optimistic
        self._history = history
        self._memories: dict[Until, _Memory] = {}
        for operator in operators:
            ghosts = tuple(history.ghosts[name] for name in operator.variables)
            self._memories[operator] = _Memory(ghosts, {ghosts: Summary(YES if operator.every else NO)})

    def size(self) -> int:
        return sum(len(memory.summaries) for memory in self._memories.values())

    def since(self, operator: Until, first: int) -> int:
        """The first tick that its summaries do not cover."""
        return max(first, self._memories[operator].since)

    def of(self, operator: Until, objects: Objects) -> Summary:
        memory = self._memories[operator]
        key = tuple(objects[name] for name in operator.variables)
        if operator.is_steady:
            return memory.summaries.get(key) or memory.summaries[memory.ghosts]
        for place, entity in enumerate(key):
            if (place, entity) not in memory.remembered:
                key = _haunted(key, place, memory.ghosts)
        return memory.summaries[key]

    def advance(self, ticks: dict[Until, int], summarise: Callable[[Until, Objects, int], Summary]) -> None:
        """Moves each operator's summaries on to just before its tick."""
        # All are read before any is changed, since one operator may stand inside another.
        found: dict[Until, dict[Binding, Summary]] = {}
        for operator, tick in ticks.items():
            if tick > self.since(operator, self._history.first):
                found[operator] = {}
                for key in self._keys(operator):
                    objects = dict(zip(operator.variables, key, strict=True))
                    found[operator][key] = summarise(operator, objects, tick - 1)
        for operator, summaries in found.items():
            memory = self._memories[operator]
            memory.since = ticks[operator]
            if operator.is_steady:
                _keep_steady(memory, summaries)
            else:
                _keep_marked(memory, summaries)

    def _keys(self, operator: Until) -> Iterator[Binding]:
        """The tuples whose summaries may have moved. Those of a steady operator stand still while an object is away."""
        memory = self._memories[operator]
        candidates = [
            dict.fromkeys((ghost, *self._history.known[name]))
            for name, ghost in zip(operator.variables, memory.ghosts, strict=True)
        ]
        for place, entity in memory.remembered:
            candidates[place][entity] = None
        return product(*candidates)


def _haunted(key: Binding, place: int, ghosts: Binding) -> Binding:
    return (*key[:place], ghosts[place], *key[place + 1 :])


def _keep_steady(memory: _Memory, summaries: dict[Binding, Summary]) -> None:
    """Objects that have never been there together have the summary of the ghosts, so only exceptions are kept."""
    usual = summaries[memory.ghosts]
    for key, summary in summaries.items():
        if summary.margin == usual.margin and key != memory.ghosts:
            memory.summaries.pop(key, None)
        else:
            memory.summaries[key] = summary


def _keep_marked(memory: _Memory, summaries: dict[Binding, Summary]) -> None:
    """Keeps the tuples of the objects that differ from their ghost in any tuple."""
    memory.remembered = set()
    for key, summary in summaries.items():
        for place, entity in enumerate(key):
            if summary.margin != summaries[_haunted(key, place, memory.ghosts)].margin:
                memory.remembered.add((place, entity))
    kept = memory.remembered | set(enumerate(memory.ghosts))
    memory.summaries = {key: summary for key, summary in summaries.items() if kept.issuperset(enumerate(key))}
