"""Typed terms, as both notations of coloured nets compile them.

A term becomes a Python function of the binding, since the unfolding evaluates it for up to millions of them. What has
no variable is computed at once.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from situate.model.expression import COMPARATORS
from situate.protocol.colours import BOOLEAN, Colour, Sort

Binding = Mapping[str, Colour]
Bag = Mapping[Colour, int]
"""A multiset: how many tokens there are of each colour."""

INTEGER = Sort(range(-(2**63), 2**63))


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
    comparisons: tuple[GuardComparison, ...] = ()  # those inside it, whose boundaries tests aim at


def constant(sort: Sort, value: object, *, is_bag: bool = False) -> Term:
    return Term(sort, frozenset(), lambda _: value, is_bag)


def variable(name: str, sort: Sort) -> Term:
    return Term(sort, frozenset({name}), operator.itemgetter(name))


def applied(sort: Sort, function: Callable[..., object], parts: Sequence[Term], *, is_bag: bool = False) -> Term:
    """The function of the values of all parts."""
    values = [part.value for part in parts]
    if not any(part.variables for part in parts):
        return constant(sort, function(*[value({}) for value in values]), is_bag=is_bag)
    return over(parts, sort, lambda binding: function(*[value(binding) for value in values]), is_bag=is_bag)


def over(parts: Sequence[Term], sort: Sort, value: Callable[[Binding], object], *, is_bag: bool = False) -> Term:
    """A term that decides by itself which of its parts to evaluate."""
    variables = frozenset[str]().union(*(part.variables for part in parts))
    comparisons = tuple(chain.from_iterable(part.comparisons for part in parts))
    return Term(sort, variables, value, is_bag, comparisons)


def compared(text: str, comparator: str, left: Term, right: Term) -> Term:
    """Enumerations are ordered as they are declared."""
    is_ordered = isinstance(left.sort.values, range) or comparator not in ("==", "!=")
    sort = max(left.sort, right.sort, key=lambda one: one.size)
    rank = int if isinstance(sort.values, range) or not is_ordered else sort.ranks.__getitem__
    left_value, right_value = left.value, right.value
    holds = COMPARATORS[comparator]

    def difference(binding: Binding) -> int:
        if is_ordered:
            return rank(left_value(binding)) - rank(right_value(binding))
        return int(left_value(binding) != right_value(binding))

    term = over([left, right], BOOLEAN, lambda binding: holds(difference(binding), 0))
    comparison = GuardComparison(text, comparator, is_ordered, difference)
    return replace(term, comparisons=(comparison, *term.comparisons) if term.variables else ())


def arithmetic_message(error: ArithmeticError) -> str:
    return "this divides by zero" if isinstance(error, ZeroDivisionError) else str(error)


def agree(one: Sort, other: Sort) -> bool:
    """Whether colours of the two sets can be compared."""
    if one.values is None or other.values is None:  # a record agrees only with a record of the same shape
        if one.values != other.values or len(one.fields) != len(other.fields):
            return False
        return all(agree(left, right) for (_, left), (_, right) in zip(one.fields, other.fields, strict=True))
    if isinstance(one.values, range) or isinstance(other.values, range):
        return type(one.values) is type(other.values)
    # A literal is an enumeration of one value, so it agrees with each enumeration that has it.
    return one.ranks.keys() <= other.ranks.keys() or other.ranks.keys() <= one.ranks.keys()
