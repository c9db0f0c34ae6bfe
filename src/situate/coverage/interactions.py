"""Numbers the interactions of a model's stimuli, and finds those in a row of stimuli.

An interaction has a shape, such as "`pause` and then `resume`", and a variant: the class of its gap, and whether it
concerns one object. Each shape also counts once in each phase. A set of interactions is a set of their numbers, and is
stored as a compressed bit field. A stimulus has at most `PARTNERS` partners and `FORCES` states that count with it, and
a group at most `GROUP` members. So the shapes grow in step with the model, and each stimulus costs a bounded time.
Times are in microseconds.
"""

import base64
import binascii
import zlib
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import combinations, product
from typing import Literal, NamedTuple, get_args

from situate.base.remembering import remembering_last
from situate.coverage.agency import Agency
from situate.coverage.missions import phases_of
from situate.coverage.stimuli import Stimuli
from situate.model.specification import Specification

Kind = Literal["stimuli", "pairs", "triples", "in force", "again", "in phases"]
KINDS: tuple[Kind, ...] = get_args(Kind)

GAPS = (0, 500_000, 2_000_000, 10_000_000)
"""The longest gap of each class. Stimuli that are further apart do not interact, unless the first is still in force."""
PARTNERS = 32
FORCES = 12
GROUP = 6
RECALLED = 3
"""How many of a group's last stimuli a further one makes triples with."""
VARIANTS = 2 * len(GAPS)
CANCELLED, ANSWERED = 1, 2


class Occurrence(NamedTuple):
    time: int
    stimulus: int
    object: str | None = None


class InteractionSpace:
    """All the interactions that a model's stimuli can be thought to have. Some may be impossible."""

    def __init__(self, specification: Specification) -> None:
        self.specification = specification
        self.stimuli = stimuli = Stimuli(specification)
        self.phases = phases_of(Agency(specification))
        self.totals = Counter[Kind]()
        self._kinds: list[Kind] = []  # of each shape
        indices, groups = range(len(stimuli.all)), list(stimuli.groups())
        partners = _partners(len(indices), groups)

        self.singles = [self._shape("stimuli", 1) for _ in indices]
        self.pairs = [{first: self._spaced("pairs", first, last) for first in partners[last]} for last in indices]
        self.forces = [[other for other in partners[one] if stimuli.all[other].lasts][:FORCES] for one in indices]
        self.in_force: dict[tuple[int, ...], int] = {}
        for index, forces in enumerate(self.forces):
            for force in forces:
                self.in_force[index, force] = self._shape("in force", 1 + self._may_share(index, force))
            for two in combinations(forces, 2):
                self.in_force[(index, *two)] = self._shape("in force", 1)
        self.groups_of: list[list[int]] = [[] for _ in indices]
        self.triples: dict[tuple[int, ...], int] = {}
        for number, group in enumerate(_bounded(groups)):
            for index in group:
                self.groups_of[index].append(number)
            for triple in product(group, repeat=3):
                if triple not in self.triples:
                    self.triples[triple] = self._spaced("triples", *triple)
        self.again: dict[int, int] = {}
        for index, stimulus in enumerate(stimuli.all):
            if stimulus.triggers:
                outcomes = 3 if stimulus.lasts or stimulus.type else 1
                self.again[index] = self._shape("again", outcomes * (1 + self._may_share(index, index)))

        self.first_in_phase = VARIANTS * len(self._kinds)
        self.totals["in phases"] = len(self.phases) * len(self._kinds)
        self._size = self.first_in_phase + self.totals["in phases"]
        names = [one.name for one in stimuli.all] + [phase.text for phase in self.phases]
        self._stamp = f"{zlib.crc32(ascii((names, self.pairs, self.groups_of, self.again, self._size)).encode()):08x}"

    def counts(self, interactions: Iterable[int]) -> Counter[Kind]:
        first = self.first_in_phase
        return Counter(self._kinds[number // VARIANTS] if number < first else "in phases" for number in interactions)

    def encoded(self, interactions: Collection[int]) -> str:
        if not interactions:
            return ""
        bits = bytearray(max(interactions) // 8 + 1)
        for number in interactions:
            bits[number // 8] |= 1 << number % 8
        return self._stamp + base64.b64encode(zlib.compress(bits, 9)).decode()

    def bits(self, text: str) -> int:
        """A text that was made for other stimuli, or is damaged, has no interactions."""
        if not text.startswith(self._stamp):
            return 0
        try:
            packed = base64.b64decode(text.removeprefix(self._stamp))
            bits = zlib.decompressobj().decompress(packed, self._size // 8 + 1)
        except (binascii.Error, ValueError, zlib.error):
            return 0
        return int.from_bytes(bits, "little") & ((1 << self._size) - 1)

    def union(self, texts: Iterable[str]) -> set[int]:
        bits = 0
        for text in texts:
            bits |= self.bits(text)
        return {number for number, bit in enumerate(reversed(f"{bits:b}")) if bit == "1"}

    def _shape(self, kind: Kind, variants: int) -> int:
        """The number of a new shape's first variant."""
        self._kinds.append(kind)
        self.totals[kind] += variants
        return VARIANTS * (len(self._kinds) - 1)

    def _spaced(self, kind: Kind, *indices: int) -> int:
        return self._shape(kind, len(GAPS) * (1 + self._may_share(*indices)))

    def _may_share(self, *indices: int) -> bool:
        """Whether they can all concern one object."""
        stimuli = self.stimuli
        return all(stimuli.may_concern(stimuli.all[a], stimuli.all[b].type) for a, b in combinations(indices, 2))


def _partners(count: int, groups: list[list[int]]) -> list[list[int]]:
    """For each stimulus: those of its groups, the smallest group first, and then its neighbours in the model."""
    partners: list[dict[int, None]] = [{index: None} for index in range(count)]
    for group in sorted(groups, key=len):
        for place, index in enumerate(group):
            partners[index].update(dict.fromkeys(_around(group, place)) if len(partners[index]) < PARTNERS else {})
    everything = list(range(count))
    return [list(own | dict.fromkeys(_around(everything, index)))[:PARTNERS] for index, own in enumerate(partners)]


def _around(members: list[int], place: int) -> list[int]:
    start = max(min(place - PARTNERS // 2, len(members) - PARTNERS), 0)
    return members[start : start + PARTNERS]


def _bounded(groups: list[list[int]]) -> list[list[int]]:
    """Large groups are cut into parts, and a stimulus is in no more groups than it has states that count with it."""
    parts = [group[start : start + GROUP] for group in groups for start in range(0, len(group), GROUP)]
    kept: list[list[int]] = []
    sets_of: dict[int, list[set[int]]] = {}
    for part in sorted(parts, key=len, reverse=True):
        part = [index for index in part if len(sets_of.setdefault(index, [])) < FORCES]
        if part and not any(other.issuperset(part) for other in sets_of[part[0]]):
            kept.append(part)
            for index in part:
                sets_of[index].append(set(part))
    return kept


space_of = remembering_last(InteractionSpace)


class InteractionCounter:
    """Is told of stimuli and actions in order of time, and gathers their interactions in `found`."""

    def __init__(self, space: InteractionSpace) -> None:
        self.found: set[int] = set()
        self.phases: Collection[int] = ()  # the indices of those that hold
        self._space = space
        self._last: dict[int, Occurrence] = {}  # of each stimulus
        self._recent: dict[int, tuple[Occurrence, ...]] = {}  # in each group
        self._holders: dict[int, tuple[str | None, ...]] = {}  # the objects for which each stimulus is in force
        self._outcomes: dict[int, int] = {}  # what has become of each trigger since it last came
        self._ends: dict[str, list[int]] = {}  # the stimuli that each signal ends
        self._answers: dict[str, list[int]] = {}  # and those that it answers
        self._windows: dict[int, int] = {}
        stimuli = space.stimuli
        for index, stimulus in enumerate(stimuli.all):
            for name in stimulus.ended_by:
                self._ends.setdefault(name, []).append(index)
            for requirement in stimulus.triggers:
                self._windows[index] = max(self._windows.get(index, 0), stimuli.windows[requirement])
                for name in stimuli.answers[requirement]:
                    self._answers.setdefault(name, []).append(index)

    def branch(self) -> "InteractionCounter":
        """One that goes on from here by itself, and has found nothing yet."""
        other = object.__new__(InteractionCounter)
        vars(other).update(vars(self), found=set())
        other._last, other._recent = self._last.copy(), self._recent.copy()
        other._holders, other._outcomes = self._holders.copy(), self._outcomes.copy()
        return other

    def holds_already(self, stimulus: int, id: str | None) -> None:
        self._holders[stimulus] = (*self._holders.get(stimulus, ()), id)

    def lapse(self, stimulus: int, id: str | None) -> None:
        """The state is in force no more for this object."""
        holders = list(self._holders.get(stimulus, ()))
        if id in holders:
            holders.remove(id)
            self._holders[stimulus] = tuple(holders)

    def act(self, name: str) -> None:
        for index in self._answers.get(name, ()):
            self._outcomes[index] = self._outcomes.get(index, 0) | ANSWERED
        for index in self._ends.get(name, ()):
            self._holders[index] = ()

    def occur(self, occurrence: Occurrence) -> None:
        numbers = [self._space.singles[occurrence.stimulus]]
        self._add_pairs(occurrence, numbers)
        self._add_triples(occurrence, numbers)
        self._add_forces(occurrence, numbers)
        self._add_again(occurrence, numbers)
        self.found.update(numbers)
        first, count = self._space.first_in_phase, len(self._space.phases)
        for phase in self.phases:
            self.found.update([first + number // VARIANTS * count + phase for number in numbers])
        self._remember(occurrence)

    def _add_pairs(self, occurrence: Occurrence, numbers: list[int]) -> None:
        time, index, id = occurrence
        for partner, number in self._space.pairs[index].items():
            before = self._last.get(partner)
            if before and time - before.time <= GAPS[-1]:
                numbers.append(number + _variant(time - before.time, id is not None and id == before.object))

    def _add_triples(self, occurrence: Occurrence, numbers: list[int]) -> None:
        """A triple's gap is that from its first stimulus to its last."""
        time, index, id = occurrence
        for group in self._space.groups_of[index]:
            recent = self._recent.get(group, ())
            for first, second in combinations(recent, 2):
                if time - first.time <= GAPS[-1]:
                    is_same = id is not None and id == first.object == second.object
                    number = self._space.triples[first.stimulus, second.stimulus, index]
                    numbers.append(number + _variant(time - first.time, is_same))
            self._recent[group] = (*recent[1 - RECALLED :], occurrence)

    def _add_forces(self, occurrence: Occurrence, numbers: list[int]) -> None:
        _, index, id = occurrence
        shapes = self._space.in_force
        forces = list(filter(self._holders.get, self._space.forces[index]))
        for force in forces:
            for holder in self._holders[force][:4]:
                numbers.append(shapes[index, force] + (id is not None and id == holder))
        for one, other in combinations(forces, 2):
            numbers.append(shapes[index, one, other])

    def _add_again(self, occurrence: Occurrence, numbers: list[int]) -> None:
        time, index, id = occurrence
        before = self._last.get(index)
        if before and index in self._space.again:
            outcome = self._outcomes.get(index, 0)
            if time - before.time > self._windows[index]:  # its answer was due by now
                outcome |= ANSWERED
            if outcome:
                numbers.append(self._space.again[index] + 2 * outcome + (id is not None and id == before.object))

    def _remember(self, occurrence: Occurrence) -> None:
        _, index, id = occurrence
        stimuli = self._space.stimuli.all
        stimulus = stimuli[index]
        self._last[index] = occurrence
        self._outcomes[index] = 0
        if stimulus.end is not None:
            self.holds_already(index, id)
        elif stimulus.ended_by:
            self._holders[index] = (id,)
        cancelled = list(self._ends.get(stimulus.name, ()))
        for ended in cancelled:
            self._holders[ended] = ()
        if index and stimuli[index - 1].end == index:
            self.lapse(index - 1, id)
            cancelled.append(index - 1)
            if id is not None:  # what the robot was told of an object is void once that has gone
                told = (self._last.get(partner) for partner in self._space.pairs[index] if partner in self._space.again)
                cancelled += [
                    one.stimulus for one in told if one and one.object == id and not stimuli[one.stimulus].lasts
                ]
        for ended in cancelled:
            self._outcomes[ended] = self._outcomes.get(ended, 0) | CANCELLED


def _variant(gap: int, is_same: bool) -> int:
    return 2 * ((gap > GAPS[0]) + (gap > GAPS[1]) + (gap > GAPS[2])) + is_same
