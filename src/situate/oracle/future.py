"""The operators of the future. Each leaves a leaf for the rest of its window, which later points settle."""

from __future__ import annotations

from bisect import bisect_right

from situate.oracle.point import Operator, Point
from situate.oracle.replay import NEVER
from situate.oracle.residual import NO, YES, Leaf, Open, Value, bounds, clamp, combine

Bounds = tuple[float, float]


class Next(Operator):
    def __init__(self, operand: Operator, unbroken: bool) -> None:
        self._operand, self._unbroken = operand, unbroken

    def at(self, point: Point) -> Value:
        point.restless = True
        return Open(NO, YES, Leaf(self, None, NEVER))

    def advanced(self, point: Point, leaf: Leaf) -> Value:
        return point.of(self._operand) if point.is_instant else Open(NO, YES, leaf)

    def ended(self, point: Point, leaf: Leaf, complete: bool) -> Value:
        return NO if self._unbroken else Open(NO, YES, leaf)


def _within(outer: Bounds, inner: Bounds) -> Bounds:
    low, high = outer
    return max(low, min(high, inner[0])), max(low, min(high, inner[1]))


class Samples:
    """What the recent instants do to an open window: each clamps what follows it between two bounds."""

    def __init__(self) -> None:
        self.wanted_until = self.latest = -NEVER
        self.tail: list[tuple[int, Value]] = []  # the operand at the last instants, from the first that is still open
        self._times: list[int] = []
        self._bounds: list[Bounds] = []
        self._folded: list[Bounds] = []  # for each of the first instants, with the rest of those
        self._rest = NO, YES  # all the others together

    def add(self, time: int, bounds: Bounds, reach: int) -> None:
        self._times.append(time)
        self._bounds.append(bounds)
        self._rest = _within(self._rest, bounds)
        if self._times[half := len(self._times) // 2] < time - reach:
            del self._times[:half], self._bounds[:half], self._folded[:half]

    def after(self, time: int) -> Bounds:
        """All the instants after this time together."""
        at, together = bisect_right(self._times, time), (NO, YES)
        if at < len(self._folded):
            return _within(self._folded[at], self._rest)
        folds = (len(self._bounds) - at) ** 2 > len(self._bounds)
        folded = [together := _within(one, together) for one in reversed(self._bounds[0 if folds else at :])]
        if folds:
            self._folded, self._rest = folded[::-1], (NO, YES)
        return self._folded[at] if folds else together


class Future(Operator):
    """`until`, and `eventually` with no left operand; with `every`, their negations on negated operands.

    A lazy one keeps `Samples`, from which a window catches up when it ends or can be decided. So an instant costs the
    same however many windows are open.
    """

    def __init__(
        self, every: bool, operands: list[Operator], interval: tuple[int, int] | None, *, lazy: bool, unbroken: bool
    ) -> None:
        self.every, self._right, self._left = every, operands[-1], operands[0] if len(operands) == 2 else None
        self._interval, self._lazy, self._unbroken = interval, lazy, unbroken
        self._closed = YES if every else NO

    def at(self, point: Point) -> Value:
        if self._interval is None:
            return self._taken(point, Leaf(self, None, NEVER), True)
        start, stop = point.time + self._interval[0], point.time + self._interval[1]
        value = self._taken(point, Leaf(self, start, stop, -NEVER, self._lazy), True)
        point.restless |= isinstance(value, Open)
        return value

    def advanced(self, point: Point, leaf: Leaf) -> Value:
        value = self._taken(point, leaf, point.is_instant)
        if not self._lazy or leaf.start is not None:
            return value
        samples = point.samples[self]
        tail = [one for time, one in samples.tail if time > leaf.read]
        if point.is_instant or point.time < leaf.stop:
            tail = [bounds(one)[self.every] for one in tail]
        return clamp(combine(self.every, [*tail, value]), *samples.after(leaf.read))

    def ended(self, point: Point, leaf: Leaf, complete: bool) -> Value:
        value = self._closed if complete and not self._interval else NO if self._unbroken else Open(NO, YES, leaf)
        if not self._lazy or leaf.start is not None:
            return value
        samples = point.samples[self]
        tail = [point.ended(one, complete) for time, one in samples.tail if time > leaf.read]
        return clamp(combine(self.every, [*tail, value]), *samples.after(leaf.read))

    def sample(self, point: Point, samples: Samples) -> bool:
        """Takes the point in, once. Returns whether that can decide an open window."""
        assert self._interval
        tail = samples.tail = [(time, point.advanced(value)) for time, value in samples.tail]
        if point.is_instant and point.time <= samples.wanted_until:
            samples.latest = point.time
            tail.append((point.time, point.of(self._right)))
        decides = any((bounds(value)[self.every] < 0) == self.every for _, value in tail)
        while tail and isinstance(right := tail[0][1], float):
            left = bounds(point.of(self._left))[0] if self._left else -self._closed
            low, high = (min(left, right), right) if self.every else (right, max(left, right))
            samples.add(tail.pop(0)[0], (low, high), self._interval[1])
            decides |= low > 0 or high < 0
        return decides

    def _taken(self, point: Point, leaf: Leaf, counts: bool) -> Value:
        """The leaf with this point taken in. One that does not count is only read if the window starts there."""
        time, inside = point.time, leaf.start is None and counts
        if leaf.start == time:
            inside = True
            point.restless |= not point.is_instant
        here = point.of(self._right) if inside else self._closed
        if here == -self._closed:
            return here
        if self._lazy and (inside or leaf.start is None):
            here, leaf = self._sampled(point, leaf, here)
        elif inside:
            leaf = Leaf(self, None, leaf.stop)
        rest: Value = self._closed if leaf.stop == time and not point.is_instant else Open(NO, YES, leaf)
        if self._left and counts:
            rest = combine(not self.every, (point.of(self._left), rest))
        return rest if here == self._closed else combine(self.every, (here, rest))

    def _sampled(self, point: Point, leaf: Leaf, here: Value) -> tuple[Value, Leaf]:
        """Leaves what is still open of the operand to the samples, where all windows share it."""
        samples = point.samples.get(self) or point.samples.setdefault(self, Samples())
        samples.wanted_until = max(samples.wanted_until, leaf.stop)
        if point.is_instant and isinstance(here, Open):
            if samples.latest != point.time:
                samples.latest = point.time
                samples.tail.append((point.time, here))
            here = bounds(here)[self.every]
        since = leaf.read if leaf.start is None else point.time - point.is_instant
        read = max(since, samples.tail[0][0] - 1) if samples.tail else point.time
        return here, Leaf(self, None, leaf.stop, read, True)
