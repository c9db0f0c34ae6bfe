"""Builds conditions with their constant parts worked out, so that what is always true or false shows."""

from collections.abc import Iterable, Sequence
from itertools import chain

from situate.model import expression as e
from situate.model.expression import FALSE, TRUE, Expression


def both(conditions: Iterable[Expression]) -> Expression:
    conjuncts = chain.from_iterable(map(e.conjuncts, conditions))
    parts = dict.fromkeys(part for part in conjuncts if part != TRUE)
    return FALSE if FALSE in parts else e.all_of(parts)


def either(conditions: Iterable[Expression]) -> Expression:
    parts = dict.fromkeys(condition for condition in conditions if condition != FALSE)
    return TRUE if TRUE in parts else e.any_of(parts)


def opposite(condition: Expression) -> Expression:
    if condition == TRUE:
        return FALSE
    return TRUE if condition == FALSE else e.negate(condition)


def connected(operator: str, conditions: Sequence[Expression]) -> Expression:
    """By OWL's `not`, `and` or `or`."""
    if operator == "not":
        return opposite(conditions[0])
    return both(conditions) if operator == "and" else either(conditions)


def provided(premise: Expression, condition: Expression) -> Expression:
    if isinstance(premise, e.Constant) or isinstance(condition, e.Constant):
        return either([opposite(premise), condition])
    return e.Implies(premise, condition)


def exists(variable: e.Variable, *conditions: Expression) -> Expression:
    """Even with no condition left this is not true: there may be no such object."""
    joined = both(conditions)
    if joined == FALSE:
        return FALSE
    return e.Exists(e.Fragment((variable,), () if joined == TRUE else tuple(e.conjuncts(joined))))
