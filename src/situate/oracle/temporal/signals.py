"""Margins over time, and the operations on them that temporal logic needs. Each is linear in the segments.

A margin is positive for true and negative for false, and infinite where no number decides. `and` is then the minimum,
and `or` the maximum: the robustness of signal temporal logic (Donzé, Ferrère and Maler, CAV 2013).

Time is counted in ticks. Tick 2t is the microsecond t itself, and tick 2t + 1 is all the time between t and t + 1.
Records and the bounds of intervals lie on whole microseconds, so no formula changes its value within a tick, and
counting ticks is exact for continuous time. A message lasts for one even tick; a value holds from an even tick on.
"""

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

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


class MarginSignal(NamedTuple):
    """Each value holds from its start until the next start. The first start is -FAR, and the last value never ends."""

    starts: list[int]
    values: list[float]

    def at(self, tick: int) -> float:
        return self.values[bisect_right(self.starts, tick) - 1]

    def lowest(self, first: int, last: int) -> float:
        return min(self.values[bisect_right(self.starts, first) - 1 : bisect_right(self.starts, last)])

    def segments(self, first: int, last: int) -> Iterator[tuple[int, float]]:
        """The starts and values between two ticks, both included."""
        for index in range(bisect_right(self.starts, first) - 1, bisect_right(self.starts, last)):
            yield max(self.starts[index], first), self.values[index]

    def first_false(self, first: int, last: int) -> int | None:
        if first > last:
            return None
        return next((start for start, value in self.segments(first, last) if value < 0), None)

    def last_false(self, first: int, last: int) -> int | None:
        """Where the last segment that is false begins, or `first` if it has begun by then."""
        if first > last:
            return None
        return max((start for start, value in self.segments(first, last) if value < 0), default=None)

    def set_from(self, tick: int, value: float) -> None:
        """Gives the signal this value from the tick on. What it had there, and later, goes."""
        while self.starts[-1] >= tick:
            self.starts.pop()
            self.values.pop()
        if self.values[-1] != value:
            self.starts.append(tick)
            self.values.append(value)

    def forget_before(self, tick: int) -> None:
        index = bisect_right(self.starts, tick) - 1
        del self.starts[1 : index + 1]
        del self.values[:index]

    def copy(self) -> "MarginSignal":
        return MarginSignal(self.starts.copy(), self.values.copy())


def constant(value: float) -> MarginSignal:
    return MarginSignal([-FAR], [value])


def negated(signal: MarginSignal) -> MarginSignal:
    return MarginSignal(signal.starts, [-value for value in signal.values])


def mirrored(signal: MarginSignal) -> MarginSignal:
    """The signal with time running backwards: what it had at a tick, the result has at minus that tick."""
    starts = [1 - start for start in reversed(signal.starts[1:])]
    return MarginSignal([-FAR, *starts], signal.values[::-1])


def earlier(signal: MarginSignal, ticks: int) -> MarginSignal:
    """The result has at each tick what the signal has so many ticks later."""
    starts = [start - ticks for start in signal.starts[1:]]
    return MarginSignal([-FAR, *starts], signal.values)


def ended(signal: MarginSignal, last: int, beyond: float) -> MarginSignal:
    """The signal up to `last`, and `beyond` after it."""
    kept = bisect_right(signal.starts, last)
    return MarginSignal([*signal.starts[:kept], last + 1], [*signal.values[:kept], beyond])


def aligned(one: MarginSignal, other: MarginSignal) -> tuple[list[int], list[float], list[float]]:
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


def _without_repeats(starts: list[int], values: list[float]) -> MarginSignal:
    kept_starts, kept_values = [], []
    previous = math.nan
    for start, value in zip(starts, values, strict=True):
        if value != previous:
            kept_starts.append(start)
            kept_values.append(value)
            previous = value
    return MarginSignal(kept_starts, kept_values)


def combined(pick: Callable[[float, float], float], one: MarginSignal, other: MarginSignal) -> MarginSignal:
    """At each tick the `min` or the `max` of the two."""
    starts, ones, others = aligned(one, other)
    return _without_repeats(starts, list(map(pick, ones, others)))


def highest_within(signal: MarginSignal, soonest: int, latest: int) -> MarginSignal:
    """At each tick, the highest value from `soonest` to `latest` ticks later.

    The window slides over the segments. A segment that a later and higher one follows can never be the highest again,
    so the candidates fall in value and the first is the answer (Lemire's streaming maximum).
    """
    result = constant(signal.values[0])
    departures = [start - soonest for start in signal.starts[1:]] + [FAR]
    candidates = deque([(signal.values[0], departures[0])])

    def slide_to(tick: int) -> None:
        while len(candidates) > 1 and candidates[0][1] <= tick:
            _, departure = candidates.popleft()
            result.set_from(departure, candidates[0][0])

    for index in range(1, len(signal.starts)):
        arrival, value = signal.starts[index] - latest, signal.values[index]
        if candidates[0][1] <= arrival:
            slide_to(arrival)
        while candidates and candidates[-1][0] <= value:
            candidates.pop()
        candidates.append((value, departures[index]))
        if len(candidates) == 1:
            result.set_from(arrival, value)
    slide_to(FAR)
    return result


def until(left: MarginSignal, right: MarginSignal) -> MarginSignal:
    """`left until right` with no limit of time. It goes backwards: right holds now, or left does and the rest holds."""
    starts, lefts, rights = aligned(left, right)
    values, rest = [], NO
    for holds, reached in zip(reversed(lefts), reversed(rights), strict=True):
        rest = max(reached, min(holds, rest))
        values.append(rest)
    return _without_repeats(starts, values[::-1])


def until_within(left: MarginSignal, right: MarginSignal, soonest: int, latest: int) -> MarginSignal:
    """`left until [soonest, latest] right`.

    Left must last until the window opens. From there it must last until right comes, and right must come in time.
    """
    in_time = highest_within(right, 0, latest - soonest)
    result = combined(min, until(left, right), in_time)
    if soonest == 0:
        return result
    lasts = negated(highest_within(negated(left), 0, soonest - 1))
    return combined(min, lasts, earlier(result, soonest))
