"""The goals `B during A` and `B after A` as a set of bits, for projects that have too many of them to list.

Their number grows with the square of the requirements. So past `LISTED_REQUIREMENTS`, a test or a trace does not name
those that it ticks: it has them as one packed set. They mean what `Follows` says, and count like any other goal.

A set has a row of bits for each kind and each later requirement, and in the row a bit for each earlier one. A trace's
set comes from one sweep over its activations, which keeps the rows of those that still wait and of those whose window
is over. Times are in microseconds.
"""

import base64
import heapq
import zlib
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Literal, get_args

from situate.base.remembering import remembering_last
from situate.coverage.goal import Follows, Goal
from situate.coverage.triggers import can_be_timed, triggers_of, window_of
from situate.model.specification import Specification

PairKind = Literal["overlaps", "sequences"]
PAIR_KINDS: tuple[PairKind, ...] = get_args(PairKind)

LISTED_REQUIREMENTS = 32
"""A project with more has its pairs counted, and not listed."""
NAMED_GAPS = 100
"""So many of the counted pairs of each kind that are not covered are given by name."""
MAX_ACTIVATIONS = 10_000
"""Of one requirement in one trace. The rest tick no counted pair."""
LONGEST_IN_MISSION = 10_000_000
"""A mission is over before a longer window is, so no requirement is asked to come after such a one."""


class PairSpace:
    """The pairs of one specification. A set of them is an `int`."""

    def __init__(self, specification: Specification) -> None:
        self.specification = specification
        self.is_counted = len(specification.requirements) > LISTED_REQUIREMENTS
        self.windows: dict[str, int] = {}  # of the requirements that wait for an answer; no others make pairs
        self.timed: list[str] = []  # those of them that can be the later one
        for name, requirement in specification.requirements.items():
            if window := window_of(requirement):
                self.windows[name] = window
                if any(can_be_timed(specification, trigger) for trigger in triggers_of(requirement)):
                    self.timed.append(name)
        self._names = list(self.windows)
        self._places = {name: place for place, name in enumerate(self._names)}
        self._width = len(self._names) // 8 + 1  # of a row, in bytes
        self._size = len(PAIR_KINDS) * len(self._names) * self._width
        self._stamp = f"{zlib.crc32(ascii(self.windows).encode()):08x}"

    def can_be_earlier(self, kind: PairKind, name: str) -> bool:
        return kind == "overlaps" or not self.specification.missions or self.windows[name] <= LONGEST_IN_MISSION

    def goal(self, kind: PairKind, earlier: str, later: str) -> Goal:
        tick = Follows(later, ((earlier, self.windows[earlier]),), during=kind == "overlaps")
        return Goal(f"{later} {'during' if tick.during else 'after'} {earlier}", "scenario", kind, tick)

    def goal_named(self, name: str) -> Goal | None:
        later, _, rest = name.partition(" ")
        word, _, earlier = rest.partition(" ")
        if word not in ("during", "after") or later not in self.timed or earlier not in self.windows:
            return None
        kind: PairKind = "overlaps" if word == "during" else "sequences"
        return self.goal(kind, earlier, later) if earlier != later and self.can_be_earlier(kind, earlier) else None

    def goals(self, kind: PairKind, pairs: int) -> Iterator[Goal]:
        for later, row in self.rows(kind, pairs).items():
            for earlier in self.names_in(row):
                yield self.goal(kind, earlier, later)

    @cached_property
    def of_kind(self) -> dict[PairKind, int]:
        """All that are goals."""
        return {kind: self.between(kind, self.windows, self.timed) for kind in PAIR_KINDS}

    def between(self, kind: PairKind, earlier: Iterable[str], later: Iterable[str]) -> int:
        """Those in which any of `later` follows any other of `earlier`."""
        row = self.row_of(name for name in earlier if self.can_be_earlier(kind, name))
        return self._joined({kind: dict.fromkeys(later, row)})

    def among(self, kind: PairKind, names: Collection[str]) -> int:
        """The goals that speak of these requirements alone."""
        own = [name for name in self.windows if name in names]
        return self.between(kind, own, own) & self.of_kind[kind]

    def rows(self, kind: PairKind, pairs: int) -> dict[str, int]:
        """For each later requirement in the set, the row of its earlier ones."""
        content, rows = pairs.to_bytes(self._size, "little"), {}
        for name in self._names:
            start = self._start(kind, name)
            if row := int.from_bytes(content[start : start + self._width], "little"):
                rows[name] = row
        return rows

    def row_of(self, names: Iterable[str]) -> int:
        return sum(1 << self._places[name] for name in names)

    def names_in(self, row: int) -> list[str]:
        return [name for name, bit in zip(self._names, reversed(f"{row:b}"), strict=False) if bit == "1"]

    def ticked(self, times: Mapping[str, Sequence[int]]) -> int:
        """By a trace in which each requirement has its activations at these times, in order."""
        if len(times) < 2:
            return 0
        rows: dict[PairKind, dict[str, int]] = {kind: defaultdict(int) for kind in PAIR_KINDS}
        waiting = over = 0
        latest: dict[str, int] = {}  # the end of each requirement's latest window
        ends: list[tuple[int, str]] = []
        activations = heapq.merge(*(_named(own, name) for name, own in times.items()))
        for time, group in groupby(activations, itemgetter(0)):
            while ends and ends[0][0] < time:
                end, name = heapq.heappop(ends)
                over |= 1 << self._places[name]
                if end == latest[name]:
                    waiting &= ~(1 << self._places[name])
            names = [name for _, name in group]
            for name in names:
                rows["overlaps"][name] |= waiting
                rows["sequences"][name] |= over
            for name in names:  # only now, as those of one instant do not follow each other
                latest[name] = time + self.windows[name]
                heapq.heappush(ends, (latest[name], name))
                waiting |= 1 << self._places[name]
        return self._joined(rows) & (self.of_kind["overlaps"] | self.of_kind["sequences"])

    def listed_in(self, goals: Iterable[str]) -> int:
        """Those among these names of goals."""
        rows: dict[PairKind, dict[str, int]] = {kind: defaultdict(int) for kind in PAIR_KINDS}
        for goal in filter(None, map(self.goal_named, goals)):
            assert isinstance(goal.tick, Follows)
            kind: PairKind = "overlaps" if goal.tick.during else "sequences"
            rows[kind][goal.tick.requirement] |= self.row_of(dict(goal.tick.earlier))
        return self._joined(rows)

    def packed(self, pairs: int) -> str:
        if not pairs:
            return ""
        return self._stamp + base64.b64encode(zlib.compress(pairs.to_bytes(self._size, "little"))).decode()

    def union(self, texts: Iterable[str]) -> int:
        """Of packed sets. One that was made for other requirements, or is damaged, has no pairs."""
        pairs = 0
        for text in {text for text in texts if text.startswith(self._stamp)}:
            try:
                packed = base64.b64decode(text.removeprefix(self._stamp))
                content = zlib.decompressobj().decompress(packed, self._size + 1)
            except (ValueError, zlib.error):
                continue
            if len(content) == self._size:
                pairs |= int.from_bytes(content, "little")
        return pairs

    def _start(self, kind: PairKind, later: str) -> int:
        return (PAIR_KINDS.index(kind) * len(self._names) + self._places[later]) * self._width

    def _joined(self, rows: Mapping[PairKind, Mapping[str, int]]) -> int:
        content = bytearray(self._size)
        for kind, own in rows.items():
            for later, row in own.items():
                start, others = self._start(kind, later), row & ~(1 << self._places[later])
                content[start : start + self._width] = others.to_bytes(self._width, "little")
        return int.from_bytes(content, "little")


def _named(times: Iterable[int], name: str) -> Iterator[tuple[int, str]]:
    return ((time, name) for time in times)


pairs_of = remembering_last(PairSpace)


class PairObserver:
    """Notes one trace's activations, where pairs are counted."""

    def __init__(self, space: PairSpace) -> None:
        self._space = space
        self._times: dict[str, array[int]] = defaultdict(lambda: array("q"))

    def triggered(self, requirement: str, time: int) -> bool:
        """Returns whether the requirement's further activations are still of interest."""
        if not self._space.is_counted or requirement not in self._space.windows:
            return False
        times = self._times[requirement]
        if len(times) < MAX_ACTIVATIONS and (not times or time > times[-1]):
            times.append(time)
        return len(times) < MAX_ACTIVATIONS

    def ticked(self) -> str:
        return self._space.packed(self._space.ticked(self._times))
