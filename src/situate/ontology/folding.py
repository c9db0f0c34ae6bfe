"""Builds conditions with their constant parts worked out, so that what is always true or false shows."""

from collections.abc import Iterable

from situate.model import expression as e
from situate.model.expression import FALSE, TRUE, Expression


def both(conditions: Iterable[Expression]) -> Expression:
    parts = dict.fromkeys(part for condition in conditions for part in e.conjuncts(condition) if part != TRUE)
    return FALSE if FALSE in parts else e.all_of(parts)


def either(conditions: Iterable[Expression]) -> Expression:
    parts = dict.fromkeys(condition for condition in conditions if condition != FALSE)
    return TRUE if TRUE in parts else e.any_of(parts)


def opposite(condition: Expression) -> Expression:
    return FALSE if condition == TRUE else TRUE if condition == FALSE else e.negate(condition)


def provided(premise: Expression, condition: Expression) -> Expression:
    if isinstance(premise, e.Constant) or isinstance(condition, e.Constant):
        return either([opposite(premise), condition])
    return e.Implies(premise, condition)


def exists(variable: e.Variable, *conditions: Expression) -> Expression:
    joined = both(conditions)
    return (
        FALSE
        if joined == FALSE
        else e.Exists(e.Fragment((variable,), () if joined == TRUE else tuple(e.conjuncts(joined))))
    )
