"""Margins over time, and the operations on them that temporal logic needs. Each is linear in the segments.

A margin is positive for true and negative for false, and infinite where no number decides. `and` is then the minimum,
and `or` the maximum: the robustness of signal temporal logic (Donzé, Ferrère and Maler, CAV 2013).

Time is counted in ticks. Tick 2t is the microsecond t itself, and tick 2t + 1 is all the time between t and t + 1.
Records and the bounds of intervals lie on whole microseconds, so no formula changes its value within a tick, and
counting ticks is exact for continuous time. A message lasts for one even tick; a value holds from an even tick on.

A `MarginSignal` is two lists. `long_signals` has the same operations on arrays, which pay from some length on.
"""

from __future__ import annotations

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol, Self

YES, NO = math.inf, -math.inf
BARELY = math.ulp(0.0)
"""The margin of a comparison that holds with nothing to spare."""

FAR = 1 << 100
"""A tick that no trace and no window reaches."""


def tick_of(microseconds: int) -> int:
    return 2 * microseconds


def time_of(tick: int) -> int:
    """The microsecond at the tick, or just before it."""
    return tick // 2


class Signal(Protocol):
    """What can be asked of a signal, and made of it. Both ends of a span of ticks are included."""

    def size(self) -> int:
        """In segments."""

    def at(self, tick: int) -> float: ...

    def at_each(self, ticks: Sequence[int]) -> list[float]: ...

    def lowest(self, spans: Sequence[tuple[int, int]]) -> float:
        """In any of the spans, of which there is at least one."""

    def segments(self, first: int, last: int) -> Iterator[tuple[int, float]]:
        """The starts and values between two ticks."""

    def first_false(self, first: int, last: int) -> int | None: ...

    def last_false(self, first: int, last: int) -> int | None:
        """Where the last segment that is false begins, or `first` if it has begun by then."""

    def falls(self, first: int, last: int) -> list[int]:
        """Where it turns false, and `first` if it is false there."""

    def negated(self) -> Self: ...

    def mirrored(self) -> Self:
        """With time running backwards: what it had at a tick, the result has at minus that tick."""

    def earlier(self, ticks: int) -> Self:
        """The result has at each tick what the signal has so many ticks later."""

    def ended(self, last: int, beyond: float) -> Self:
        """The signal up to `last`, and `beyond` after it."""

    def highest_within(self, soonest: int, latest: int) -> Self:
        """At each tick, the highest value from `soonest` to `latest` ticks later."""

    def joined(self, other: Self, *, every: bool) -> Self:
        """At each tick the lower of the two with `every`, and else the higher."""

    def until(self, right: Self) -> Self:
        """With no limit of time: `right` holds now, or this does and the rest holds."""


class MarginSignal(NamedTuple):
    """Each value holds from its start until the next start. The first start is -FAR, and the last value never ends."""

    starts: list[int]
    values: list[float]

    def set_from(self, tick: int, value: float) -> None:
        """Gives the signal this value from the tick on. What it had there, and later, goes."""
        while self.starts[-1] >= tick:
            self.starts.pop()
            self.values.pop()
        if self.values[-1] != value:
            self.starts.append(tick)
            self.values.append(value)

    def extend(self, later: MarginSignal) -> None:
        """Goes on as `later` does, which starts after all that it has."""
        repeated = int(later.values[0] == self.values[-1])
        self.starts.extend(later.starts[repeated:])
        self.values.extend(later.values[repeated:])

    def forget_before(self, tick: int) -> None:
        index = bisect_right(self.starts, tick) - 1
        del self.starts[1 : index + 1]
        del self.values[:index]

    def copy(self) -> MarginSignal:
        return MarginSignal(self.starts.copy(), self.values.copy())

    # As a `Signal`

    def size(self) -> int:
        return len(self.starts)

    def at(self, tick: int) -> float:
        return self.values[bisect_right(self.starts, tick) - 1]

    def at_each(self, ticks: Sequence[int]) -> list[float]:
        return list(map(self.at, ticks))

    def lowest(self, spans: Sequence[tuple[int, int]]) -> float:
        starts, values = self
        return min(min(values[bisect_right(starts, first) - 1 : bisect_right(starts, last)]) for first, last in spans)

    def segments(self, first: int, last: int) -> Iterator[tuple[int, float]]:
        for index in range(bisect_right(self.starts, first) - 1, bisect_right(self.starts, last)):
            yield max(self.starts[index], first), self.values[index]

    def first_false(self, first: int, last: int) -> int | None:
        if first > last:
            return None
        return next((start for start, value in self.segments(first, last) if value < 0), None)

    def last_false(self, first: int, last: int) -> int | None:
        if first > last:
            return None
        return max((start for start, value in self.segments(first, last) if value < 0), default=None)

    def falls(self, first: int, last: int) -> list[int]:
        ticks, was_false = [], False
        for start, value in self.segments(first, last):
            if value < 0 and not was_false:
                ticks.append(start)
            was_false = value < 0
        return ticks

    def negated(self) -> MarginSignal:
        return MarginSignal(self.starts, [-value for value in self.values])

    def mirrored(self) -> MarginSignal:
        starts = [1 - start for start in reversed(self.starts[1:])]
        return MarginSignal([-FAR, *starts], self.values[::-1])

    def earlier(self, ticks: int) -> MarginSignal:
        starts = [start - ticks for start in self.starts[1:]]
        return MarginSignal([-FAR, *starts], self.values)

    def ended(self, last: int, beyond: float) -> MarginSignal:
        kept = bisect_right(self.starts, last)
        return MarginSignal([*self.starts[:kept], last + 1], [*self.values[:kept], beyond])

    def highest_within(self, soonest: int, latest: int) -> MarginSignal:
        """The window slides over the segments.

        A segment that a later and higher one follows can never be the highest again, so the candidates fall in value
        and the first is the answer (Lemire's streaming maximum).
        """
        starts, values = self
        result = constant(values[0])
        departures = [start - soonest for start in starts[1:]] + [FAR]
        candidates = deque([(values[0], departures[0])])

        def slide_to(tick: int) -> None:
            while len(candidates) > 1 and candidates[0][1] <= tick:
                _, departure = candidates.popleft()
                result.set_from(departure, candidates[0][0])

        for index in range(1, len(starts)):
            arrival, value = starts[index] - latest, values[index]
            if candidates[0][1] <= arrival:
                slide_to(arrival)
            while candidates and candidates[-1][0] <= value:
                candidates.pop()
            candidates.append((value, departures[index]))
            if len(candidates) == 1:
                result.set_from(arrival, value)
        slide_to(FAR)
        return result

    def joined(self, other: MarginSignal, *, every: bool) -> MarginSignal:
        starts, ones, others = _aligned(self, other)
        return _without_repeats(starts, map(min if every else max, ones, others))

    def until(self, right: MarginSignal) -> MarginSignal:
        starts, lefts, rights = _aligned(self, right)
        values, rest = [], NO
        for holds, reached in zip(reversed(lefts), reversed(rights), strict=True):
            rest = max(reached, min(holds, rest))
            values.append(rest)
        return _without_repeats(starts, reversed(values))


def constant(value: float) -> MarginSignal:
    return MarginSignal([-FAR], [value])


def until_within(left: Signal, right: Signal, soonest: int, latest: int) -> Signal:
    """`left until [soonest, latest] right`, for two signals of one class.

    Left must last until the window opens. From there it must last until right comes, and right must come in time.
    """
    in_time = right.highest_within(0, latest - soonest)
    result = left.until(right).joined(in_time, every=True)
    if soonest == 0:
        return result
    lasts = left.negated().highest_within(0, soonest - 1).negated()
    return lasts.joined(result.earlier(soonest), every=True)


def _aligned(one: MarginSignal, other: MarginSignal) -> tuple[list[int], list[float], list[float]]:
    """The starts of both signals together, and the values that each has there."""
    starts = sorted({*one.starts, *other.starts})
    return starts, _values_at(one, starts), _values_at(other, starts)


def _values_at(signal: MarginSignal, ticks: list[int]) -> list[float]:
    """`ticks` are in order, and hold all of the signal's starts."""
    if len(ticks) == len(signal.starts):
        return signal.values
    changes = dict(zip(signal.starts, signal.values, strict=True))
    values, value = [], NO
    for tick in ticks:
        value = changes.get(tick, value)
        values.append(value)
    return values


def _without_repeats(starts: list[int], values: Iterable[float]) -> MarginSignal:
    kept_starts, kept_values = [], []
    previous = math.nan
    for start, value in zip(starts, values, strict=True):
        if value != previous:
            kept_starts.append(start)
            kept_values.append(value)
            previous = value
    return MarginSignal(kept_starts, kept_values)
