"""A net cut into the levels of a decision diagram, with its transitions as relations that grow on demand."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Iterable

from situate.protocol.net import Event, Marking, Net, fire
from situate.protocol.space.budget import Budget
from situate.protocol.space.order import Order


class Relation(dict[int, list[tuple[int, "Relation"]]]):
    """What a set of events still has to do at `level` and below.

    It maps each local state of that level to those that follow it, each with the relation for the levels below.
    """

    __slots__ = ("_levels", "_passing", "_rests", "images", "level")

    def __init__(self, levels: Levels, tails: frozenset[int]) -> None:
        self._levels = levels
        self.level = max((levels.tails[tail][0] for tail in tails), default=0)
        self.images: dict[int, int] = {}  # of the nodes of the one diagram that uses these levels
        self._passing: list[int] = []
        self._rests: dict[Event, list[int]] = {}
        for tail in sorted(tails):
            level, effect, rest = levels.tails[tail]
            if level == self.level:
                self._rests.setdefault(effect, []).append(rest)
            else:
                self._passing.append(tail)

    def __missing__(self, local: int) -> list[tuple[int, Relation]]:
        levels, marking = self._levels, self._levels.markings[local]
        levels.budget.spend(25 + len(self._rests) * (2 + len(marking) // 16) + len(self._passing))
        targets = {local: list(self._passing)} if self._passing else {}
        for effect, rests in self._rests.items():
            if (after := fire(marking, effect)) is not None:
                targets.setdefault(levels.local(after), []).extend(rests)
        self[local] = moves = [(target, levels.relation_of(frozenset(tails))) for target, tails in targets.items()]
        return moves


class Levels:
    """Level 0 is the terminal. A local state is the marking of one level's places, numbered as it is met."""

    def __init__(self, net: Net, order: Order, budget: Budget) -> None:
        self.height, self.budget = len(order), budget
        self.markings: list[Marking] = []
        self.tails: list[tuple[int, Event, int]] = [(0, (), 0)]  # a level, an event's arcs there, and the rest
        self._level_of = {place: level for level, places in enumerate(order, 1) for place in places}
        self._locals: dict[Marking, int] = {}
        self._tails: dict[tuple[int, Event, int], int] = {}
        self._relations: dict[frozenset[int], Relation] = {}
        self.identity = self.relation_of(frozenset({0}))
        by_top: list[set[int]] = [set() for _ in range(self.height + 1)]
        for tail in map(self._tail, net.events):
            by_top[self.tails[tail][0]].add(tail)
        self.starting_at = [self.relation_of(frozenset(tails)) for tails in by_top]
        # The diagrams' operations call only Python functions, which take no room on the machine's stack.
        sys.setrecursionlimit(max(sys.getrecursionlimit(), 3 * self.height + 500))

    def local(self, marking: Marking) -> int:
        if (number := self._locals.setdefault(marking, len(self.markings))) == len(self.markings):
            self.budget.left -= 25 + len(marking)
            self.markings.append(marking)
        return number

    def split(self, marking: Marking) -> list[int]:
        """The local state of each level."""
        parts: list[list[tuple[int, int]]] = [[] for _ in range(self.height + 1)]
        for tokens in marking:
            parts[self._level_of[tokens[0]]].append(tokens)
        return [self.local(frozenset(part)) for part in parts]

    def relation(self, events: Iterable[Event]) -> Relation:
        return self.relation_of(frozenset(map(self._tail, events)))

    def relation_of(self, tails: frozenset[int]) -> Relation:
        if tails not in self._relations:
            self.budget.left -= 10 + len(tails)
            self._relations[tails] = Relation(self, tails)
        return self._relations[tails]

    def _tail(self, event: Event) -> int:
        parts: dict[int, Event] = defaultdict(tuple)
        for arc in event:
            parts[self._level_of[arc.place]] += (arc,)
        tail = 0
        for level in sorted(parts):
            key = (level, parts[level], tail)
            if (tail := self._tails.setdefault(key, len(self.tails))) == len(self.tails):
                self.tails.append(key)
        return tail
