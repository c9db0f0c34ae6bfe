"""Temporal formulas compiled to operators that give their value at a point in time, with negations pushed inwards.

A point is an instant, or a time between instants at which an interval starts. Only the context can be read there:
`occurs` takes the value that leaves the operator around it unmoved.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable
from typing import Any

from situate.model import expression as e
from situate.model.expression import Expression, Fragment
from situate.model.matcher import compile_expression, compile_search
from situate.model.world import World
from situate.oracle.causes import is_unbroken
from situate.oracle.changes import Binding
from situate.oracle.replay import NEVER
from situate.oracle.residual import BARELY, NO, YES, Leaf, Open, Value, clamp, combine


class Point:
    """One binding at the point that is being judged, with what its operators remember."""

    def __init__(self, world: World, binding: Binding) -> None:
        self.world, self.binding = world, binding
        self.time = 0
        self.is_instant = True  # if not, the point lies behind all records of its time
        self.enough = YES  # a margin as large as this cannot be the property's, so it counts as infinite
        self.restless = False  # the next instant may give another value, even if it changes nothing
        self.values: dict[Operator, Value] = {}  # at this point
        self.samples: dict[Future, Samples] = {}
        self.pasts: dict[Operator, Any] = {}

    def of(self, operator: Operator) -> Value:
        if operator not in self.values:
            self.values[operator] = operator.at(self)
        return self.values[operator]

    def advanced(self, value: Value, leaf: Callable[[Leaf], Value] | None = None) -> Value:
        """An open value of an earlier point, with this point taken in; or with `leaf` applied to its leaves."""
        if isinstance(value, float):
            return value
        if isinstance(core := value.core, Leaf):
            rest = leaf(core) if leaf else core.operator.advanced(self, core)
        else:
            rest = combine(core.every, [self.advanced(part, leaf) for part in core.parts])
        return clamp(rest, value.low, value.high)


class Operator:
    def at(self, point: Point) -> Value:
        raise NotImplementedError

    def standing(self, point: Point, unmoved: float) -> Value:
        """The value until the next instant, as far as the context alone gives it."""
        return unmoved


class _Condition(Operator):
    def __init__(self, node: Expression, scope: tuple[str, ...], true: bool) -> None:
        self._holds, self._values = compile_expression(node, scope), (NO, YES) if true else (YES, NO)

    def at(self, point: Point) -> float:
        return self._values[self._holds(point.world, *point.binding) is True]

    def standing(self, point: Point, unmoved: float) -> Value:
        return self.at(point)


class _Comparison(_Condition):
    def __init__(self, node: e.Compare, scope: tuple[str, ...], true: bool) -> None:
        super().__init__(node, scope, true)
        sides = (node.left, node.right) if (">" in node.operator) == true else (node.right, node.left)
        self._spare = compile_expression(e.Arithmetic("-", sides), scope)

    def at(self, point: Point) -> float:
        spare = self._spare(point.world, *point.binding)
        if spare >= point.enough:
            return YES
        if spare > 0 or spare < 0:
            return float(spare)
        value = super().at(point)
        return value if spare != 0 else -BARELY if value < 0 else BARELY if point.enough > BARELY else YES


class _Occurrence(_Condition):
    def __init__(self, node: Expression, scope: tuple[str, ...], true: bool, unmoved: float) -> None:
        super().__init__(node, scope, true)
        self._unmoved = unmoved

    def at(self, point: Point) -> float:
        return super().at(point) if point.is_instant else self._unmoved

    def standing(self, point: Point, unmoved: float) -> Value:
        return unmoved


class _Junction(Operator):
    def __init__(self, every: bool, operands: list[Operator]) -> None:
        self._every, self._operands = every, operands
        self._pick, self._decisive = (min, NO) if every else (max, YES)

    def at(self, point: Point) -> Value:
        result: Value = -self._decisive
        for operand in self._operands:
            value = operand.at(point)
            if type(value) is not float or type(result) is not float:
                result = combine(self._every, (result, value))
            elif value == self._decisive:
                return value
            else:
                result = self._pick(result, value)
        return result

    def standing(self, point: Point, unmoved: float) -> Value:
        return combine(self._every, [operand.standing(point, unmoved) for operand in self._operands])


class _Quantifier(Operator):
    def __init__(self, every: bool, fragment: Fragment, scope: tuple[str, ...], body: Operator) -> None:
        self._every, self._search, self._body = every, compile_search(fragment, scope), body

    def at(self, point: Point) -> Value:
        outer, values = point.binding, []
        for found in self._search(point.world, *outer):
            point.binding = outer + found
            values.append(self._body.at(point))
        point.binding = outer
        return combine(self._every, values)

    def standing(self, point: Point, unmoved: float) -> Value:
        return self.at(point)


class Next(Operator):
    def __init__(self, operand: Operator, unbroken: bool) -> None:
        self._operand, self.unbroken = operand, unbroken

    def at(self, point: Point) -> Value:
        point.restless = True
        return Open(NO, YES, Leaf(self, None, NEVER))

    def advanced(self, point: Point, leaf: Leaf) -> Value:
        return point.of(self._operand) if point.is_instant else Open(NO, YES, leaf)

    def ended(self, point: Point, leaf: Leaf, complete: bool) -> Value:
        return Open(NO, YES, leaf)


class Samples:
    """An operand's recent values, without those that a later one beats: the best since any time is then the first."""

    def __init__(self) -> None:
        self.times: list[int] = []
        self.values: list[float] = []
        self.wanted_until = 0

    def add(self, time: int, value: float, every: bool, reach: int) -> None:
        times, values = self.times, self.values
        while values and (values[-1] >= value if every else values[-1] <= value):
            del times[-1], values[-1]
        times.append(time)
        values.append(value)
        if times[len(times) // 2] < time - reach:
            del values[: len(times) // 2], times[: len(times) // 2]

    def best_after(self, time: int) -> list[float]:
        at = bisect_right(self.times, time)
        return self.values[at : at + 1]


class Future(Operator):
    """`until`, and `eventually` with no left operand; with `every`, their negations on negated operands.

    A lazy one keeps its operand's values in `Samples`, so that its open windows need not all see every instant.
    """

    def __init__(
        self,
        every: bool,
        left: Operator | None,
        right: Operator,
        interval: tuple[int, int] | None,
        lazy: bool,
        unbroken: bool,
    ) -> None:
        self.every, self._left, self.right, self.interval = every, left, right, interval
        self._lazy, self.unbroken = lazy, unbroken
        self._closed = YES if every else NO

    def at(self, point: Point) -> Value:
        if self.interval is None:
            return self._taken(point, Leaf(self, None, NEVER), True)
        start, stop = point.time + self.interval[0], point.time + self.interval[1]
        value = self._taken(point, Leaf(self, start, stop, 0, self._lazy), True)
        point.restless |= isinstance(value, Open)
        return value

    def advanced(self, point: Point, leaf: Leaf) -> Value:
        missed = point.samples[self].best_after(leaf.read) if self._lazy and leaf.start is None else []
        return combine(self.every, [*missed, self._taken(point, leaf, point.is_instant)])

    def ended(self, point: Point, leaf: Leaf, complete: bool) -> Value:
        missed = point.samples[self].best_after(leaf.read) if self._lazy and leaf.start is None else []
        return combine(self.every, [*missed, self._closed if complete and not self.interval else Open(NO, YES, leaf)])

    def _taken(self, point: Point, leaf: Leaf, counts: bool) -> Value:
        """The leaf with this point taken in. One that does not count is only read if the window starts there."""
        time, inside = point.time, leaf.start is None and counts
        if leaf.start == time:
            inside = True
            point.restless |= not point.is_instant
        here = point.of(self.right) if inside else self._closed
        if here == -self._closed:
            return here
        if inside and self._lazy:
            samples = point.samples.get(self) or point.samples.setdefault(self, Samples())
            samples.wanted_until = max(samples.wanted_until, leaf.stop)
        if inside or (self._lazy and leaf.start is None):
            leaf = Leaf(self, None, leaf.stop, time if self._lazy else 0, self._lazy)
        rest: Value = self._closed if leaf.stop == time and not point.is_instant else Open(NO, YES, leaf)
        if self._left and counts:
            rest = combine(not self.every, (point.of(self._left), rest))
        return rest if here == self._closed else combine(self.every, (here, rest))


class Compiler:
    """`past` makes the operators of the past, which the caller has to keep up to date, inner ones first."""

    def __init__(self, past: Callable[[e.Temporal, bool, list[Operator]], Operator], *, margins: bool) -> None:
        self._past, self._margins = past, margins

    def compile(
        self,
        node: Expression,
        scope: tuple[str, ...],
        true: bool,
        *,
        unmoved: float = YES,
        lazy: bool = True,
        unbroken: bool = False,
    ) -> Operator:
        """The formula, or with `true` false its negation."""

        def inner(part: Expression, true: bool = true, scope: tuple[str, ...] = scope) -> Operator:
            return self.compile(part, scope, true, unmoved=unmoved, lazy=lazy, unbroken=unbroken or is_unbroken(node))

        timed, numeric = contains(node, e.Temporal, e.Occurs), self._margins and _is_numeric(node)
        match node:
            case _ if not (timed or numeric):
                pass
            case e.Not(operand):
                return inner(operand, not true)
            case e.Implies(left, right):
                return inner(e.Or((e.negate(left), right)))
            case e.And(operands) | e.Or(operands):
                ordered = sorted(operands, key=lambda operand: contains(operand, e.Temporal))
                return _Junction(isinstance(node, e.And) == true, [inner(operand) for operand in ordered])
            case e.Related(_, objects, body):
                return inner(e.And((e.all_of(map(e.Present, objects)), body))) if objects else inner(body)
            case e.Temporal():
                return self._temporal(node, scope, true, lazy, unbroken)
            case e.Compare() if not timed:
                return _Comparison(node, scope, true)
            case e.Exists(Fragment(variables, conditions)) if not timed:
                plain = Fragment(variables, tuple(part for part in conditions if not _is_numeric(part)))
                names = tuple(variable.name for variable in variables)
                wider = (*(f"{name} hidden {at}" if name in names else name for at, name in enumerate(scope)), *names)
                measured = inner(e.all_of(filter(_is_numeric, conditions)), true, wider)
                return _Quantifier(not true, plain, scope, measured)
        return _Occurrence(node, scope, true, unmoved) if timed else _Condition(node, scope, true)

    def _temporal(self, node: e.Temporal, scope: tuple[str, ...], true: bool, lazy: bool, unbroken: bool) -> Operator:
        every = (node.operator in ("always", "historically")) == true
        is_past = node.operator in PAST
        lazy &= not is_past
        signs = [NO if every else YES, YES if every else NO][-len(node.operands) :]
        operands = [
            self.compile(operand, scope, true, unmoved=sign, lazy=lazy, unbroken=unbroken)
            for operand, sign in zip(node.operands, signs, strict=True)
        ]
        if is_past:
            return self._past(node, every, operands)
        if node.operator == "next":
            return Next(operands[0], unbroken)
        left = operands[0] if len(operands) == 2 else None
        lazy = lazy and node.interval is not None and not left and not looks_ahead(node.operands[0])
        return Future(every, left, operands[-1], node.interval, lazy, unbroken)


PAST = ("historically", "once", "since", "previous")


def contains(node: Expression, *kinds: type) -> bool:
    return any(isinstance(part, kinds) for part in e.walk(node))


def looks_ahead(node: Expression) -> bool:
    return any(isinstance(part, e.Temporal) and part.operator not in PAST for part in e.walk(node))


def _is_numeric(node: Expression) -> bool:
    """Whether an ordering of numbers has a say in the condition."""
    if isinstance(node, e.Compare):
        return node.operator not in ("==", "!=")
    return any(map(_is_numeric, e.children(node)))
