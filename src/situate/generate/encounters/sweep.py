"""Goes through the encounters with one party that no suite should leave to chance.

A driver may hold any one pair of ways to be free of conflict. So each pair that has a conflict gets a party which comes
just when the subject does. The longest class is tried where the others are not in the way: it conflicts with most, and
would hide what is wrong about them. A driver may also allow too little time before a party, which shows only with one
that is as quick as the driver fears. So each turn meets the quickest of each class, just too late to go first.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from random import Random
from typing import NamedTuple

from situate.generate.encounters.parties import Party
from situate.generate.encounters.timing import Aim, Stage, Timing

QUICKER = 1.1
"""A party that is so many times as quick as the one tried gets a further test."""
LOOKED_AT = 40
"""Pairs of a run and a party, for one test."""


class Ways(NamedTuple):
    own_turn: int
    side: Hashable
    turn: int


class _Pair(NamedTuple):
    stage: Stage
    party: Party
    ways: Ways


class Sweep:
    def __init__(self, timing_of: Callable[[Stage, Party], Timing | None], random: Random) -> None:
        """`timing_of` gives None where the model has no start for the party."""
        self._timing_of = timing_of
        self._random = random
        self._pairs: list[_Pair] = []  # that may yet be of use
        self._lengths: dict[str, float] = {}
        self._paces: dict[str, float] = {}  # the highest of each class
        self._met: set[tuple[Ways, bool]] = set()  # each with whether the class was the longest
        self._harmless: set[tuple[Ways, bool]] = set()
        self._turns = Counter[Hashable]()  # the tests of each two turns, and of each class
        self._quickest: dict[tuple[Stage, str], float] = {}  # that each undisturbed run has met, by class
        self._edges = Counter[tuple[int, str]]()  # the tests of each turn and class

    def add(self, stage: Stage, party: Party, ways: Ways) -> None:
        """`stage` is an undisturbed run."""
        self._lengths.setdefault(party.track.type, party.track.length)
        self._paces[party.track.type] = max(party.pace, self._paces.get(party.track.type, 0.0))
        self._pairs.append(_Pair(stage, party, ways))

    def candidates(self, *, at_edge: bool) -> Iterator[tuple[Timing, Ways, Aim]]:
        """The most needed first. The caller says which of them it has made a test of."""
        self._random.shuffle(self._pairs)
        is_wanted = self._is_quicker if at_edge else self._is_open
        wanted = list(filter(is_wanted, self._pairs))
        wanted = sorted(wanted, key=self._by_pace) if at_edge else sorted(wanted, key=self._by_need)
        looked_at = 0
        for pair in wanted:
            if looked_at == LOOKED_AT:
                return
            if not is_wanted(pair):
                continue
            looked_at += 1
            timing = self._timing_of(pair.stage, pair.party)
            if timing and timing.is_in_the_way:
                yield timing, pair.ways, "too late to go first" if at_edge else "at once"
            elif timing:
                self._harmless.add(self._cell(pair.party, pair.ways))
            self._pairs.remove(pair)

    def note(self, timing: Timing, ways: Ways, aim: Aim) -> None:
        party = timing.party
        if party.track.type not in self._lengths:  # its class has no pair, as when all start on the subject's line
            return
        if aim == "at once":
            self._met.add(self._cell(party, ways))
            self._turns.update([(ways.own_turn, ways.turn), party.track.type])
        else:
            self._quickest[timing.stage, party.track.type] = party.pace
            self._edges[ways.own_turn, party.track.type] += 1

    def _cell(self, party: Party, ways: Ways) -> tuple[Ways, bool]:
        lengths = self._lengths.values()
        return ways, min(lengths) < self._lengths[party.track.type] == max(lengths)

    def _is_open(self, pair: _Pair) -> bool:
        cell = self._cell(pair.party, pair.ways)
        return cell not in self._harmless and cell not in self._met and (pair.ways, False) not in self._met

    def _by_need(self, pair: _Pair) -> tuple[bool, int, int]:
        _, is_longest = self._cell(pair.party, pair.ways)
        can_wait = is_longest and (pair.ways, False) not in self._harmless
        tests = 0 if is_longest else self._turns[pair.ways.own_turn, pair.ways.turn]
        return can_wait, tests, self._turns[pair.party.track.type]

    def _is_quicker(self, pair: _Pair) -> bool:
        tried = self._quickest.get((pair.stage, pair.party.track.type), 0.0)
        return pair.party.pace > QUICKER * tried and self._cell(pair.party, pair.ways) not in self._harmless

    def _by_pace(self, pair: _Pair) -> tuple[bool, int, float]:
        party, type = pair.party, pair.party.track.type
        can_wait = QUICKER * party.pace < self._paces[type]
        return can_wait, self._edges[pair.ways.own_turn, type], -party.pace
