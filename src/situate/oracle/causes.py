"""Unique First Cause: the ways in which one condition alone makes a formula true, or false.

`A and B` is true by A where B holds too, and `A or B` where B does not: a cause is one atom's value together with what
keeps the others from masking it. In a temporal formula that must be seen in the trace, while the rest need only not be
violated (Staats, Whalen, Heimdahl and Rajan, "Coverage Metrics for Requirements-Based Testing"). There is about one
cause for each atom.

Conditions that hide in a relation, in `exists`, or in the cases of `abs`, `min`, `max` and `if` count like the others.
"""

from collections.abc import Iterator
from functools import lru_cache

from msgspec.structs import replace

from situate.model import expression as e
from situate.model.expression import Expression, Fragment, Temporal
from situate.oracle.formula import PAST
from situate.semantics.normal_form import Literal, stated, unfold

MAX_CAUSES = 200
"""Of one formula. Only one with more conditions than this has further causes, which go uncounted."""

_LOGIC = (e.And, e.Or, e.Not, e.Implies, e.Related, e.Exists)


def is_temporal(node: Expression) -> bool:
    return e.contains(node, Temporal)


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
    return e.all_of(dict.fromkeys(one for one in e.conjuncts(e.And(parts)) if one != e.TRUE))


def _stated(node: Expression, true: bool) -> Expression:
    """The formula or its negation, as a conjunction where it is a negated `or`.

    Obligations are named by their witnesses' text, so anything else keeps the form in which it was written.
    """
    match node:
        case e.Not(operand):
            return _stated(operand, not true)
        case e.Or(operands) if not true:
            return _both(*(_stated(operand, False) for operand in operands))
    return stated(node, true)


def _causes(node: Expression, true: bool) -> Iterator[Expression]:
    unfolded = unfold(node, true)
    if isinstance(unfolded, Literal):
        yield from _of_atom(unfolded.atom, unfolded.truth)
        return
    # A part has a say where the others do not decide: where they are as wanted if all must be, and else where not.
    others = [unbroken(_stated(part, wanted == unfolded.every)) for part, wanted in unfolded.parts]
    for index, (part, wanted) in enumerate(unfolded.parts):
        for cause in causes(part, wanted):
            yield _both(*others[:index], cause, *others[index + 1 :])


def _of_atom(atom: Expression, true: bool) -> list[Expression]:
    """An atom is its own cause, unless there are several inside it."""
    whole = stated(atom, true)
    match atom:
        case e.Constant(value):
            return [e.TRUE] if value == true else []
        case e.Related(body=body) if len(causes(body, true)) > 1:
            return [_both(whole, cause) for cause in causes(body, true)]
        case e.Exists(fragment) if len(causes(e.And(fragment.conditions), true)) > 1:
            shown = _for_some_binding(fragment, true)
            return shown if true else [_both(whole, one) for one in shown]
        case Temporal():
            return list(_temporal(atom, true))
        case e.Compare() | e.Choice():
            return [_both(whole, case) for case in _cases(atom)] or [whole]
    return [whole]


def _for_some_binding(fragment: Fragment, true: bool) -> list[Expression]:
    """For each cause of the fragment's conditions, that some objects show it."""
    inner = causes(e.And(fragment.conditions), true)
    return [e.Exists(Fragment(fragment.variables, tuple(e.conjuncts(cause)))) for cause in inner]


def _cases(node: Expression) -> Iterator[Expression]:
    """The case distinctions inside a comparison or an `if`."""
    match node:
        case e.Choice(condition, one, other):
            for true, branch in (True, one), (False, other):
                yield from causes(condition, true)
                yield from (_both(_stated(condition, true), case) for case in _cases(branch))
            return
        case e.Count(fragment):
            shown = _for_some_binding(fragment, True)
            if len(shown) > 1:
                yield from shown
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
    past = node.operator in PAST
    until = Temporal("since" if past else "until", (), node.interval)
    sometime = Temporal("once" if past else "eventually", (), node.interval)
    if not first:
        # An `eventually` that holds, or an `always` that fails, is decided by the first instant that suits it.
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
