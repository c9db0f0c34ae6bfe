"""Compiles a temporal formula to operators that give its margin at a point, with negations pushed inwards."""

from __future__ import annotations

from collections.abc import Callable

from situate.model import expression as e
from situate.model.expression import Expression, Fragment
from situate.model.matcher import compile_expression, compile_search
from situate.oracle.causes import is_unbroken
from situate.oracle.future import Future, Next
from situate.oracle.point import Operator, Point
from situate.oracle.residual import BARELY, NO, YES, Value, combine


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
        if node.interval is None or len(operands) == 1:
            endless = any(_is_endless(part) for part in e.walk(node))
            return Future(every, operands, node.interval, lazy=lazy and not endless, unbroken=unbroken)
        simple = not node.interval[0] and not any(map(looks_ahead, node.operands))
        return Future(every, operands, node.interval, lazy=lazy and simple, unbroken=unbroken)


PAST = ("historically", "once", "since", "previous")


def contains(node: Expression, *kinds: type) -> bool:
    return any(isinstance(part, kinds) for part in e.walk(node))


def looks_ahead(node: Expression) -> bool:
    return any(isinstance(part, e.Temporal) and part.operator not in PAST for part in e.walk(node))


def _is_endless(node: Expression) -> bool:
    return isinstance(node, e.Temporal) and node.operator in ("always", "eventually", "until") and not node.interval


def _is_numeric(node: Expression) -> bool:
    """Whether an ordering of numbers has a say in the condition."""
    if isinstance(node, e.Compare):
        return node.operator not in ("==", "!=")
    return any(map(_is_numeric, e.children(node)))
