"""Unique First Cause: the ways in which one condition alone makes a formula true, or false.

Conditions that hide in a relation, in `exists`, or in the cases of `abs`, `min`, `max` and `if` count like the others.
"""

from collections.abc import Iterator
from functools import lru_cache

from msgspec.structs import replace

from situate.model import expression as e
from situate.model.expression import Expression, Fragment, Temporal, negate

MAX_CAUSES = 200
"""Of one formula. Only one with more conditions than this has further causes, which go uncounted."""

_LOGIC = (e.And, e.Or, e.Not, e.Implies, e.Related, e.Exists)


def is_temporal(node: Expression) -> bool:
    return any(isinstance(part, Temporal) for part in e.walk(node))


def unbroken(node: Expression) -> Expression:
    """Marks a part of a witness that need only not be violated by the end of the trace, while the rest must be seen."""
    return e.Related("", (), node) if is_temporal(node) else node


def is_unbroken(node: Expression) -> bool:
    return isinstance(node, e.Related) and not node.name


def plainly(node: Expression) -> Expression:
    """The witness without the marks of `unbroken`."""
    return plainly(e.children(node)[0]) if is_unbroken(node) else e.map_children(node, plainly)


@lru_cache(maxsize=4096)
def causes(node: Expression, true: bool = True) -> tuple[Expression, ...]:
    """Distinct witnesses. Where one holds, the formula has that truth value."""
    return tuple(dict.fromkeys(_causes(node, true)))[:MAX_CAUSES]


def _both(*parts: Expression) -> Expression:
    return e.all_of(dict.fromkeys(one for part in parts for one in e.conjuncts(part) if one != e.TRUE))


def _stated(node: Expression, true: bool) -> Expression:
    """The formula or its negation, as a conjunction where it is one."""
    match node:
        case e.Not(operand):
            return _stated(operand, not true)
        case e.Or(operands) if not true:
            return _both(*(_stated(operand, False) for operand in operands))
    return node if true else negate(node)


def _causes(node: Expression, true: bool) -> Iterator[Expression]:
    whole = _stated(node, true)
    match node:
        case e.Constant(value):
            yield from [e.TRUE] * (value == true)
        case e.Not(operand):
            yield from causes(operand, not true)
        case e.Implies(left, right):
            yield from causes(e.Or((negate(left), right)), true)
        case e.And(operands) | e.Or(operands):
            others = [unbroken(_stated(operand, isinstance(node, e.And))) for operand in operands]
            for index, operand in enumerate(operands):
                yield from (_both(*others[:index], cause, *others[index + 1 :]) for cause in causes(operand, true))
        case e.Related(body=body) if len(inner := causes(body, true)) > 1:
            yield from (_both(whole, cause) for cause in inner)
        case e.Exists(Fragment(variables, conditions)) if len(inner := causes(e.And(conditions), true)) > 1:
            found = (e.Exists(Fragment(variables, tuple(e.conjuncts(cause)))) for cause in inner)
            yield from (one if true else _both(whole, one) for one in found)
        case Temporal():
            yield from _temporal(node, true)
        case e.Compare() | e.Choice() if cases := list(_cases(node)):
            yield from (_both(whole, case) for case in cases)
        case _:
            yield whole


def _cases(node: Expression) -> Iterator[Expression]:
    """The case distinctions inside a comparison or an `if`."""
    match node:
        case e.Choice(condition, one, other):
            for true, branch in (True, one), (False, other):
                yield from causes(condition, true)
                yield from (_both(_stated(condition, true), case) for case in _cases(branch))
            return
        case e.Count(Fragment(variables, conditions)):
            if len(inner := causes(e.And(conditions))) > 1:
                yield from (e.Exists(Fragment(variables, tuple(e.conjuncts(cause)))) for cause in inner)
            return
        case _ if isinstance(node, _LOGIC):
            yield from causes(node, True) + causes(node, False)
            return
        case e.Arithmetic("abs", (operand,)):
            yield e.Compare(">", operand, e.Constant(0))
            yield e.Compare("<", operand, e.Constant(0))
        case e.Arithmetic("min" | "max" as operator, operands):
            beats: e.Comparator = "<" if operator == "min" else ">"
            for one in operands:
                yield _both(*(e.Compare(beats, one, other) for other in operands if other != one))
    for child in e.children(node):
        yield from _cases(child)


def _temporal(node: Temporal, true: bool) -> Iterator[Expression]:
    """The witness lies inside the operator's window; the formula as a whole then need only not be violated."""
    *first, last = node.operands
    whole = unbroken(_stated(node, true))
    if node.operator in ("next", "previous"):
        yield from (replace(node, operands=(cause,)) for cause in causes(last, true))
        return
    past = node.operator in ("historically", "once", "since")
    until = Temporal("since" if past else "until", (), node.interval)
    sometime = Temporal("once" if past else "eventually", (), node.interval)
    if not first:
        first_cause = true == (node.operator in ("eventually", "once"))
        inner = causes(last, true)
        for cause in inner:
            if not first_cause:
                yield _both(replace(sometime, operands=(cause,)), whole)
            elif len(inner) == 1 or (node.interval and node.interval[0]):
                yield replace(sometime, operands=(cause,))
            else:
                yield replace(until, operands=(unbroken(_stated(last, not true)), cause))
        return
    not_yet = unbroken(_stated(last, False))
    going = _both(unbroken(first[0]), not_yet)
    for cause in causes(first[0], true):
        yield _both(replace(until, operands=(going, _both(cause, not_yet)), interval=_from_now(node)), whole)
    for cause in causes(last, true):
        seen = replace(until, operands=(going if until.interval == _from_now(node) else unbroken(first[0]), cause))
        yield seen if true else _both(seen, whole)


def _from_now(node: Temporal) -> tuple[int, int] | None:
    return node.interval and (0, node.interval[1])
