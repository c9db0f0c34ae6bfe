"""The operators of the past. Each keeps a memory for each binding, which it brings up to date at every instant."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from situate.model.expression import Temporal
from situate.oracle.point import Operator, Point
from situate.oracle.replay import NEVER
from situate.oracle.residual import NO, YES, Value, combine


@dataclass(slots=True)
class _Entry:
    """A value that counts from one time to another."""

    value: Value
    start: int = 0
    stop: int = NEVER


@dataclass(slots=True)
class Memory:
    counting: deque[_Entry] = field(default_factory=deque)
    coming: deque[_Entry] = field(default_factory=deque)

    def copy(self) -> Memory:
        return Memory(*(deque(_Entry(e.value, e.start, e.stop) for e in row) for row in (self.counting, self.coming)))

    def state(self) -> object:
        return [(entry.value, entry.stop) for entry in self.counting], self.coming

    def values(self) -> list[Value]:
        return [entry.value for entry in (*self.counting, *self.coming)]

    def change(self, change: Callable[[Value], Value]) -> None:
        for entry in (*self.counting, *self.coming):
            entry.value = change(entry.value)


class Past(Operator):
    """`since`, and `once` with no left operand; with `every`, their negations on negated operands."""

    def __init__(self, every: bool, operands: list[Operator]) -> None:
        self._every, self._right, self._left = every, operands[-1], operands[0] if len(operands) == 2 else None
        self._nothing = YES if every else NO

    def new_memory(self) -> Memory:
        return Memory(deque([_Entry(self._nothing)]))

    def update(self, point: Point, memory: Memory) -> None:
        entry = memory.counting[0]
        kept = combine(not self._every, (self._left.at(point), entry.value)) if self._left else entry.value
        entry.value = combine(self._every, (self._right.at(point), kept))

    def at(self, point: Point) -> Value:
        memory: Memory = point.pasts[self]
        return memory.counting[0].value


class _Previous(Past):
    """Its memory is the operand at the instant before, and at the latest."""

    def new_memory(self) -> Memory:
        return Memory(deque([_Entry(self._nothing), _Entry(self._nothing)]))

    def update(self, point: Point, memory: Memory) -> None:
        before, latest = memory.counting
        before.value, latest.value = latest.value, self._right.at(point)
        point.restless |= before.value != latest.value

    def at(self, point: Point) -> Value:
        memory: Memory = point.pasts[self]
        return memory.counting[not point.is_instant].value


class _Windowed(Past):
    """An entry leaves when a later one is at least as good, so among numbers the first entry is the best."""

    def __init__(self, every: bool, operands: list[Operator], interval: tuple[int, int], numbers: bool) -> None:
        super().__init__(every, operands)
        (self._from, self._to), self._numbers = interval, numbers

    def new_memory(self) -> Memory:
        return Memory()

    def update(self, point: Point, memory: Memory) -> None:
        time, every = point.time, self._every
        value, standing = self._right.at(point), self._right.standing(point, self._nothing)
        if self._left and (left := self._left.at(point)) != -self._nothing:
            self._limit(memory, left)
            point.restless |= combine(not every, (left, value)) != value
        point.restless |= value != standing
        self._move(memory, time)
        row = memory.coming or memory.counting
        if row and row[-1].value == value == standing:
            return
        if row:
            row[-1].stop = time + self._to - 1
        if value != standing:
            memory.coming.append(_Entry(value, time + self._from, time + self._to))
        memory.coming.append(_Entry(standing, time + self._from))

    def at(self, point: Point) -> Value:
        memory: Memory = point.pasts[self]
        self._move(memory, point.time)
        counting = memory.counting
        point.restless |= len(counting) > 1 or bool(memory.coming)
        if self._numbers and counting:
            return counting[0].value
        return combine(self._every, [entry.value for entry in counting])

    def _limit(self, memory: Memory, left: Value) -> None:
        """No earlier entry is better than the left operand now."""
        counting, worse = memory.counting, not self._every
        while self._numbers and len(counting) > 1 and combine(worse, (left, counting[1].value)) == left:
            counting.popleft()
        for entry in (*([counting[0]] if self._numbers and counting else counting), *memory.coming):
            entry.value = combine(worse, (left, entry.value))

    def _move(self, memory: Memory, time: int) -> None:
        counting, coming = memory.counting, memory.coming
        while coming and coming[0].start <= time:
            entry = coming.popleft()
            while counting and combine(self._every, (counting[-1].value, entry.value)) == entry.value:
                counting.pop()
            counting.append(entry)
        while counting and counting[0].stop < time:
            counting.popleft()


def past_operator(node: Temporal, every: bool, operands: list[Operator], *, numbers: bool) -> Past:
    """With `numbers`, the operands' values are never open."""
    if node.operator == "previous":
        return _Previous(every, operands)
    return _Windowed(every, operands, node.interval, numbers) if node.interval else Past(every, operands)
