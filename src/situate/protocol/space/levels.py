"""A net cut into the levels of a decision diagram, with its transitions as relations that grow on demand.

A decision diagram has a level for each group of places, and a path from its root to the terminal spells a marking. The
marking of one level's places is a *local state*. These are numbered as they are met, since nobody knows a place's bound
beforehand.

An event tests and changes each place on its own, so it splits into one effect for each level that it touches. Its
*tail* at a level is the effect there together with the tail below, and tail 0 does nothing. Equal tails share a number.
A `TransitionRelation` is a set of tails, so events that agree from some level down are applied there once, and share
one cache of images. An unfolded net has thousands of such events.

The amounts that are charged to the budget here and in the other searches are rough costs in a common unit. They decide
which method answers first, and so which of several shortest paths a test gets.
"""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Iterable

from situate.protocol.net import Event, Marking, Net, fire
from situate.protocol.space.budget import Budget
from situate.protocol.space.order import Order


class TransitionRelation(dict[int, list[tuple[int, "TransitionRelation"]]]):
    """What a set of events still has to do at `level` and below.

    It maps each local state of that level to those that follow it, each with the relation for the levels below.
    """

    __slots__ = ("_levels", "_passing", "_rests", "images", "level")

    def __init__(self, levels: Levels, tails: frozenset[int]) -> None:
        self._levels = levels
        self.level = max((levels.tails[tail][0] for tail in tails), default=0)
        self.images: dict[int, int] = {}  # of the nodes of the one diagram that uses these levels
        self._passing: list[int] = []  # the tails that start further down, and leave this level as it is
        self._rests: dict[Event, list[int]] = {}  # for each effect at this level, the tails that go on below it
        for tail in sorted(tails):
            level, effect, rest = levels.tails[tail]
            if level == self.level:
                self._rests.setdefault(effect, []).append(rest)
            else:
                self._passing.append(tail)

    def __missing__(self, local: int) -> list[tuple[int, TransitionRelation]]:
        """Works out a local state's moves on first use. As this is a dict, later uses cost no call."""
        levels = self._levels
        marking = levels.markings[local]
        levels.budget.spend(25 + len(self._rests) * (2 + len(marking) // 16) + len(self._passing))
        targets = {local: list(self._passing)} if self._passing else {}
        for effect, rests in self._rests.items():
            after = fire(marking, effect)
            if after is not None:
                targets.setdefault(levels.local(after), []).extend(rests)
        self[local] = moves = [(target, levels.relation_of(frozenset(tails))) for target, tails in targets.items()]
        return moves


class Levels:
    """Level 0 is the terminal. A local state is the marking of one level's places, numbered as it is met."""

    def __init__(self, net: Net, order: Order, budget: Budget) -> None:
        self.height, self.budget = len(order), budget
        self.markings: list[Marking] = []
        self.tails: list[tuple[int, Event, int]] = [(0, (), 0)]  # a level, an event's arcs there, and the rest
        self._level_of: dict[int, int] = {}
        for level, places in enumerate(order, 1):
            self._level_of |= dict.fromkeys(places, level)
        self._locals: dict[Marking, int] = {}
        self._tails: dict[tuple[int, Event, int], int] = {}
        self._relations: dict[frozenset[int], TransitionRelation] = {}
        self.identity = self.relation_of(frozenset({0}))
        # Saturation fires each event at the highest level that it touches.
        by_top: list[set[int]] = [set() for _ in range(self.height + 1)]
        for tail in map(self._tail, net.events):
            by_top[self.tails[tail][0]].add(tail)
        self.starting_at = [self.relation_of(frozenset(tails)) for tails in by_top]
        # The diagrams' operations recurse for each level. They call only Python functions, which take no room on the
        # machine's stack, so a high limit is safe.
        sys.setrecursionlimit(max(sys.getrecursionlimit(), 3 * self.height + 500))

    def local(self, marking: Marking) -> int:
        number = self._locals.setdefault(marking, len(self.markings))
        if number == len(self.markings):  # it is new
            self.budget.left -= 25 + len(marking)
            self.markings.append(marking)
        return number

    def split(self, marking: Marking) -> list[int]:
        """The local state of each level."""
        parts: list[list[tuple[int, int]]] = [[] for _ in range(self.height + 1)]
        for place, count in marking:
            parts[self._level_of[place]].append((place, count))
        return [self.local(frozenset(part)) for part in parts]

    def relation(self, events: Iterable[Event]) -> TransitionRelation:
        return self.relation_of(frozenset(map(self._tail, events)))

    def relation_of(self, tails: frozenset[int]) -> TransitionRelation:
        if tails not in self._relations:
            self.budget.left -= 10 + len(tails)
            self._relations[tails] = TransitionRelation(self, tails)
        return self._relations[tails]

    def _tail(self, event: Event) -> int:
        """The number of the whole event's tail, which is built from the bottom level up."""
        parts: dict[int, Event] = defaultdict(tuple)
        for arc in event:
            parts[self._level_of[arc.place]] += (arc,)
        tail = 0
        for level in sorted(parts):
            key = (level, parts[level], tail)
            tail = self._tails.setdefault(key, len(self.tails))
            if tail == len(self.tails):
                self.tails.append(key)
        return tail
