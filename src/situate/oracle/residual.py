"""The value of a temporal formula while its future is still open.

A value is a margin: positive for true, negative for false, and infinite where no number decides it. `and` is then the
minimum and `or` the maximum. An open value is its `core`, which the future will give, clamped between two bounds.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import Any, cast

from msgspec import Struct

from situate.oracle.replay import NEVER

YES, NO = math.inf, -math.inf
BARELY = math.ulp(0.0)
"""The margin of a comparison that holds with nothing to spare."""

_MAX_DEPTH = 20
_MAX_CLAUSES = 2000


class Leaf(Struct, frozen=True, cache_hash=True):
    """The rest of a future operator's window. Times are in microseconds."""

    operator: Any
    start: int | None  # None: the window has begun
    stop: int
    read: int = 0  # for a lazy operator: the time up to which its operand is in the bounds
    lazy: bool = False  # it need not see every instant
    depth: int = 0

    @property
    def due(self) -> int:
        return self.stop if self.start is None else self.start


class Junction(Struct, frozen=True, cache_hash=True):
    every: bool  # `and`, or else `or`
    parts: frozenset[Open]
    due: int  # the first time at which a window in it begins or ends
    lazy: bool
    depth: int


class Open(Struct, frozen=True, cache_hash=True):
    low: float
    high: float
    core: Leaf | Junction


Value = float | Open


def bounds(value: Value) -> tuple[float, float]:
    return (value, value) if isinstance(value, float) else (value.low, value.high)


def clamp(value: Value, low: float, high: float) -> Value:
    if isinstance(value, float):
        return max(low, min(high, value))
    if low <= value.low and value.high <= high:
        return value
    low, high = max(low, min(high, value.low)), max(low, min(high, value.high))
    return low if low == high else Open(low, high, value.core)


def combine(every: bool, values: Iterable[Value]) -> Value:
    """The minimum of the values with `every`, and else their maximum. Parts with one core become one part."""
    values = tuple(values)
    if len(values) == 2 and type(one := values[0]) is float and type(other := values[1]) is float:
        return other if (other < one if every else other > one) else one
    if Open not in map(type, values):
        numbers = cast("tuple[float, ...]", values)
        return min(numbers, default=YES) if every else max(numbers, default=NO)
    value = _joined(every, values)
    if not isinstance(value, Open) or not isinstance(value.core, Junction):
        return value
    # Nested operators would grow the tree for ever, while few clauses can be made of windows without an end.
    clauses = _clauses(value) if value.core.due == NEVER or value.core.depth > _MAX_DEPTH else None
    if clauses is None:
        return value
    parts: list[list[Value]] = [[low, *(Open(NO, YES, leaf) for leaf in clause)] for clause, low in clauses.items()]
    return _joined(True, [_joined(False, clause) for clause in parts])


def parts_of(value: Value, every: bool) -> Iterable[Value]:
    """Values whose minimum, or maximum, is this one."""
    if isinstance(value, Open) and isinstance(value.core, Junction) and value.core.every == every:
        return [clamp(part, value.low, value.high) for part in value.core.parts]
    return (value,)


def open_leaves(value: Open) -> Iterator[Leaf]:
    """The leaves on which the value's sign still depends."""
    if value.low < 0 < value.high:
        if isinstance(value.core, Leaf):
            yield value.core
        else:
            for part in value.core.parts:
                yield from open_leaves(part)


def _joined(every: bool, values: Iterable[Value]) -> Value:
    pick = min if every else max
    low = high = YES if every else NO
    cores: dict[Leaf | Junction, tuple[float, float]] = {}
    for value in values:
        for part in parts_of(value, every):
            if isinstance(part, float):
                low, high = pick(low, part), pick(high, part)
            else:
                low, high = pick(low, part.low), pick(high, part.high)
                known = cores.get(part.core, (part.low, part.high))
                cores[part.core] = pick(known[0], part.low), pick(known[1], part.high)
    if low == high:
        return low
    if len(cores) == 1:
        return Open(low, high, next(iter(cores)))
    parts = _deciding(every, [Open(a, b, core) for core, (a, b) in cores.items() if a < high and b > low])
    if len(parts) == 1:
        return Open(low, high, parts[0].core)
    due, depth = min(part.core.due for part in parts), 1 + max(part.core.depth for part in parts)
    return Open(low, high, Junction(every, frozenset(parts), due, all(part.core.lazy for part in parts), depth))


def _deciding(every: bool, parts: list[Open]) -> list[Open]:
    """Without the windows that another of their operator outweighs: `eventually` soon implies `eventually` later."""
    kept, windows = [], dict[object, list[tuple[int, Open]]]()
    for part in parts:
        if isinstance(leaf := part.core, Leaf) and leaf.start is None and leaf.stop < NEVER:
            rank = -leaf.stop if leaf.operator.every == every else leaf.stop
            windows.setdefault((leaf.operator, leaf.read), []).append((rank, part))
        else:
            kept.append(part)
    sign = 1 if every else -1
    for row in windows.values():
        first, *others = (part for _, part in sorted(row, key=lambda pair: pair[0]))
        kept.append(first)
        for part in others:
            if sign * part.low < sign * kept[-1].low or sign * part.high < sign * kept[-1].high:
                kept.append(part)
    return kept


def _clauses(value: Open) -> dict[frozenset[Leaf], float] | None:
    """The value as the minimum over clauses, each the maximum of its leaves and a number. None: there are too many."""
    core = value.core
    if isinstance(core, Leaf):
        return {frozenset(): value.high, frozenset((core,)): value.low}
    clauses: dict[frozenset[Leaf], float] = {} if core.every else {frozenset(): NO}
    for part in core.parts:
        own = _clauses(part)
        if own is None or (not core.every and len(own) * len(clauses) > _MAX_CLAUSES):
            return None
        found = list(own.items())
        if not core.every:
            found, clauses = [(a | b, max(x, y)) for a, x in clauses.items() for b, y in found], {}
        for clause, number in found:
            if number < clauses.get(clause, YES):
                clauses[clause] = number
    clauses = {clause: max(number, value.low) for clause, number in clauses.items() if number < value.high}
    return {**clauses, frozenset(): clauses.get(frozenset(), value.high)}
