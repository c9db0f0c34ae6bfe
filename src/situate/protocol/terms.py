"""Typed terms, as both notations of coloured nets compile them."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from situate.protocol.colours import BOOLEAN, Colour, Sort

Binding = Mapping[str, Colour]
Bag = Mapping[Colour, int]

INTEGER = Sort(range(-(2**63), 2**63))
COMPARATORS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


@dataclass(frozen=True)
class GuardComparison:
    """A part of a guard. Between unordered colours, `difference` is 0 or 1."""

    text: str
    comparator: str
    is_ordered: bool
    difference: Callable[[Binding], int]


@dataclass(frozen=True)
class Term:
    """Its value is a colour of `sort`, or a multiset of them."""

    sort: Sort
    variables: frozenset[str]
    value: Callable[[Binding], Any]
    is_bag: bool = False
    comparisons: tuple[GuardComparison, ...] = ()


def constant(sort: Sort, value: object, *, is_bag: bool = False) -> Term:
    return Term(sort, frozenset(), lambda _: value, is_bag)


def variable(name: str, sort: Sort) -> Term:
    return Term(sort, frozenset({name}), operator.itemgetter(name))


def applied(sort: Sort, function: Callable[..., object], parts: Sequence[Term], *, is_bag: bool = False) -> Term:
    values = [part.value for part in parts]
    if not any(part.variables for part in parts):
        return constant(sort, function(*[value({}) for value in values]), is_bag=is_bag)
    return over(parts, sort, lambda binding: function(*[value(binding) for value in values]), is_bag=is_bag)


def over(parts: Sequence[Term], sort: Sort, value: Callable[[Binding], object], *, is_bag: bool = False) -> Term:
    """A term that decides by itself which of its parts to evaluate."""
    variables = frozenset[str]().union(*(part.variables for part in parts))
    return Term(sort, variables, value, is_bag, tuple(one for part in parts for one in part.comparisons))


def compared(text: str, comparator: str, left: Term, right: Term) -> Term:
    """Enumerations are ordered as they are declared."""
    is_ordered = isinstance(left.sort.values, range) or comparator not in ("==", "!=")
    sort = max(left.sort, right.sort, key=lambda one: one.size)
    rank = int if isinstance(sort.values, range) or not is_ordered else sort.ranks.__getitem__
    one, other, holds = left.value, right.value, COMPARATORS[comparator]

    def difference(binding: Binding) -> int:
        return rank(one(binding)) - rank(other(binding)) if is_ordered else one(binding) != other(binding)

    term = over([left, right], BOOLEAN, lambda binding: holds(difference(binding), 0))
    comparison = GuardComparison(text, comparator, is_ordered, difference)
    return replace(term, comparisons=(comparison, *term.comparisons) if term.variables else ())


def arithmetic_message(error: ArithmeticError) -> str:
    return "this divides by zero" if isinstance(error, ZeroDivisionError) else str(error)


def agree(one: Sort, other: Sort) -> bool:
    """Whether colours of the two sets can be compared."""
    if one.values is None or other.values is None:
        pairs = zip(one.fields, other.fields, strict=True)
        return (
            one.values == other.values
            and len(one.fields) == len(other.fields)
            and all(agree(a[1], b[1]) for a, b in pairs)
        )
    if isinstance(one.values, range) or isinstance(other.values, range):
        return type(one.values) is type(other.values)
    return one.ranks.keys() <= other.ranks.keys() or other.ranks.keys() <= one.ranks.keys()
