"""The operations of a `Signal` on arrays, for signals with hundreds of segments or more.

They only pick among the values that they are given, so their results are exactly those of a `MarginSignal`. A window
and `until` take a pass over the array for each doubling of the segments that they span, which is some nanoseconds.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from situate.oracle.temporal.signals import MarginSignal

Ticks = NDArray[np.int64]
Margins = NDArray[np.float64]

_FAR = 1 << 62
"""In place of FAR, which an array cannot hold."""


class LongSignal(NamedTuple):
    """Each value holds from its start until the next start. The first start is -_FAR."""

    starts: Ticks
    values: Margins

    @classmethod
    def of(cls, signal: MarginSignal) -> LongSignal:
        size = signal.size()
        starts = np.fromiter([-_FAR, *signal.starts[1:]], np.int64, size)
        return cls(starts, np.fromiter(signal.values, np.float64, size))

    def size(self) -> int:
        return len(self.starts)

    def at(self, tick: int) -> float:
        return float(self.values[self._place(tick)])

    def at_each(self, ticks: Sequence[int]) -> list[float]:
        return list(self.values[self._places(np.array(ticks, np.int64))].tolist())

    def lowest(self, spans: Sequence[tuple[int, int]]) -> float:
        if len(spans) == 1:
            return float(self._between(*spans[0]).values.min())
        places = self._places(np.fromiter(chain.from_iterable(spans), np.int64))
        return -float(_highest_between(-self.values, places[::2], places[1::2]).max())

    def segments(self, first: int, last: int) -> Iterator[tuple[int, float]]:
        starts, values = self._between(first, last)
        return zip(starts.tolist(), values.tolist(), strict=True)

    def first_false(self, first: int, last: int) -> int | None:
        starts, values = self._between(first, last)
        false = starts[values < 0]
        return int(false[0]) if first <= last and len(false) else None

    def last_false(self, first: int, last: int) -> int | None:
        starts, values = self._between(first, last)
        false = starts[values < 0]
        return int(false[-1]) if first <= last and len(false) else None

    def falls(self, first: int, last: int) -> list[int]:
        starts, values = self._between(first, last)
        is_false = values < 0
        return list(starts[is_false & _is_new(is_false)].tolist())

    def negated(self) -> LongSignal:
        return LongSignal(self.starts, -self.values)

    def mirrored(self) -> LongSignal:
        return LongSignal(_from_ever(1 - self.starts[:0:-1]), self.values[::-1])

    def earlier(self, ticks: int) -> LongSignal:
        return LongSignal(_from_ever(self.starts[1:] - ticks), self.values)

    def ended(self, last: int, beyond: float) -> LongSignal:
        kept = self._place(last) + 1
        return LongSignal(np.append(self.starts[:kept], last + 1), np.append(self.values[:kept], beyond))

    def highest_within(self, soonest: int, latest: int) -> LongSignal:
        """The result can change only where a segment comes into the window, or one leaves it."""
        starts, oldest, newest = _merged(self.starts[1:] - soonest, self.starts[1:] - latest)
        return _without_repeats(starts, _highest_between(self.values, oldest, newest))

    def joined(self, other: LongSignal, *, every: bool) -> LongSignal:
        starts, own, others = _merged(self.starts[1:], other.starts[1:])
        pick = np.minimum if every else np.maximum
        return _without_repeats(starts, pick(self.values[own], other.values[others]))

    def until(self, right: LongSignal) -> LongSignal:
        """A segment clamps the value of the rest of time between two bounds, and so does a row of segments.

        Each pass doubles the rows. Nothing holds after the last segment, so in the end the lower bound is the value.
        """
        starts, own, others = _merged(self.starts[1:], right.starts[1:])
        least = right.values[others]
        most = np.maximum(self.values[own], least)
        length = 1
        while length < len(starts) and (least[:-length] < most[:-length]).any():
            low, high = least[:-length], most[:-length]
            least[:-length], most[:-length] = least[length:].clip(low, high), most[length:].clip(low, high)
            length *= 2
        return _without_repeats(starts, least)

    def _place(self, tick: int) -> int:
        return int(self.starts.searchsorted(max(-_FAR, min(tick, _FAR)), "right")) - 1

    def _places(self, ticks: Ticks) -> Ticks:
        return self.starts.searchsorted(ticks, "right") - 1

    def _between(self, first: int, last: int) -> LongSignal:
        """The segments alone, of which the first starts at `first`."""
        places = slice(self._place(first), self._place(last) + 1)
        return LongSignal(np.maximum(self.starts[places], max(-_FAR, min(first, _FAR))), self.values[places])


def _from_ever(starts: Ticks) -> Ticks:
    return np.concatenate(([-_FAR], starts))


def _is_new(values: NDArray[np.generic]) -> NDArray[np.bool]:
    is_new = np.ones(len(values), np.bool)
    is_new[1:] = values[1:] != values[:-1]
    return is_new


def _without_repeats(starts: Ticks, values: Margins) -> LongSignal:
    kept = np.flatnonzero(_is_new(values))
    return LongSignal(starts[kept], values[kept])


def _merged(one: Ticks, other: Ticks) -> tuple[Ticks, Ticks, Ticks]:
    """-_FAR and the ticks of both, in order, with how many of each have come by then."""
    ticks = np.concatenate(([-_FAR], one, other))
    order = ticks.argsort(kind="stable")  # which merges rows that are in order already
    ticks = ticks[order]
    of_other = (order > len(one)).cumsum()
    kept = np.flatnonzero(np.append(ticks[1:] != ticks[:-1], True))  # the last of equal ones
    of_other = of_other[kept]
    return ticks[kept], kept - of_other, of_other


def _highest_between(values: Margins, firsts: Ticks, lasts: Ticks) -> Margins:
    """For each range of places. Two blocks cover it whose length is a power of two (a sparse table, row by row)."""
    powers = np.frexp(lasts - firsts + 1)[1] - 1
    result = np.empty(len(firsts))
    blocks = values  # at each place, the highest of the block that begins there
    for power, count in enumerate(np.bincount(powers).tolist()):
        length = 1 << power
        if power:
            blocks = np.maximum(blocks[: -length // 2], blocks[length // 2 :])
        if count:
            ranges = np.flatnonzero(powers == power)
            result[ranges] = np.maximum(blocks[firsts[ranges]], blocks[lasts[ranges] - (length - 1)])
    return result
