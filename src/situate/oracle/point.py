"""A point in time at which the operators of a temporal formula are read for one binding.

A point is an instant, or a time between instants at which an interval starts or ends. Only the context can be read
there: `occurs` takes the value that leaves the operator around it unmoved.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from situate.model.world import World
from situate.oracle.changes import Binding
from situate.oracle.residual import YES, Leaf, Value, clamp, combine


class Operator:
    def at(self, point: Point) -> Value:
        raise NotImplementedError

    def standing(self, point: Point, unmoved: float) -> Value:
        """The value until the next instant, as far as the context alone gives it."""
        return unmoved


class Point:
    def __init__(self, world: World, binding: Binding) -> None:
        self.world, self.binding = world, binding
        self.time = 0
        self.is_instant = True  # if not, the point lies behind all records of its time
        self.enough = YES  # a margin as large as this cannot be the property's, so it counts as infinite
        self.restless = False  # the next instant may give another value, even if it changes nothing
        self.values: dict[Operator, Value] = {}  # at this point
        self.samples: dict[Any, Any] = {}  # what each operator of the future remembers
        self.pasts: dict[Operator, Any] = {}

    def of(self, operator: Operator) -> Value:
        if operator not in self.values:
            self.values[operator] = operator.at(self)
        return self.values[operator]

    def advanced(self, value: Value) -> Value:
        """An open value of an earlier point, with this point taken in."""
        return _with_leaves(value, lambda leaf: leaf.operator.advanced(self, leaf))

    def ended(self, value: Value, complete: bool) -> Value:
        """An open value at the end of the trace."""
        return _with_leaves(value, lambda leaf: leaf.operator.ended(self, leaf, complete))


def _with_leaves(value: Value, change: Callable[[Leaf], Value]) -> Value:
    if isinstance(value, float):
        return value
    core = value.core
    if isinstance(core, Leaf):
        return clamp(change(core), value.low, value.high)
    return clamp(combine(core.every, [_with_leaves(part, change) for part in core.parts]), value.low, value.high)
