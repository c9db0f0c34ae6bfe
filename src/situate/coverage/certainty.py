"""Rewrites a condition so that it holds only where it would hold whatever the missing values are.

To the matcher a comparison with a missing value is false, so its negation is true. That must not tick a goal, nor make
a constraint look broken.
"""

from collections.abc import Iterator
from functools import lru_cache

from situate.model import expression as e
from situate.model.expression import Comparator, Expression, Fragment

_OPPOSITE: dict[Comparator, Comparator] = {"<": ">=", "<=": ">", "==": "!=", "!=": "==", ">=": "<", ">": "<="}
_MIRRORED: dict[Comparator, Comparator] = {"<": ">", "<=": ">=", "==": "==", "!=": "!=", ">=": "<=", ">": "<"}


def certain(fragment: Fragment) -> Fragment:
    return Fragment(fragment.variables, tuple(map(surely, fragment.conditions)))


@lru_cache(maxsize=16384)
def surely(node: Expression, value: bool = True) -> Expression:
    """True where the data that there is shows that the condition has this value."""
    match node:
        case e.Not(operand):
            return surely(operand, not value)
        case e.And(operands) | e.Or(operands):
            join = e.all_of if isinstance(node, e.And) == value else e.any_of
            return join(surely(operand, value) for operand in operands)
        case e.Implies(left, right):
            return surely(e.Or((e.Not(left), right)), value)
        case e.Choice(condition, one, other):
            return e.Or(
                tuple(
                    e.And((surely(condition, taken), surely(part, value)))
                    for taken, part in [(True, one), (False, other)]
                )
            )
        case e.Related(name, objects, body):
            inner = surely(body, value)
            return e.Related(name, objects, inner) if value else e.Or((inner, *_absent(objects)))
        case e.Exists(fragment):
            return e.Exists(certain(fragment)) if value else e.Not(e.Exists(_possible(fragment)))
        case e.Compare():
            return _compared(node, value)
        case e.Measure(name, objects) if not value:
            known = e.Compare(">=", e.Measure("distance" if name == "sees" else "gap", objects), e.Constant(0))
            return e.And((e.Not(node), e.Or((known, *_absent(objects)))))
    return node if value else e.Not(node)


def _possible(fragment: Fragment) -> Fragment:
    return Fragment(fragment.variables, tuple(e.negate(surely(part, False)) for part in fragment.conditions))


def _absent(objects: tuple[str, ...]) -> Iterator[Expression]:
    return (e.Not(e.Present(name)) for name in objects)


def _compared(node: e.Compare, value: bool) -> Expression:
    """The opposite comparison is false for a missing value too, which a negation is not."""
    operator, left, right = node.operator if value else _OPPOSITE[node.operator], node.left, node.right
    if isinstance(right, e.Count):
        operator, left, right = _MIRRORED[operator], right, left
    settled = list(_settled(right))
    if isinstance(left, e.Count) and (least := e.Count(certain(left.fragment))) != e.Count(_possible(left.fragment)):
        above = e.Compare(">" if operator in (">", "!=") else ">=", least, right)
        below = e.Compare("<" if operator in ("<", "!=") else "<=", e.Count(_possible(left.fragment)), right)
        both: dict[str, Expression] = {"==": e.And((above, below)), "!=": e.Or((above, below))}
        result = both.get(operator, above if ">" in operator else below)
    else:
        result = e.Compare(operator, left, right)
        settled += _settled(left)
    if not value and (objects := e.free_objects(node)):
        result = e.Or((result, e.And((e.any_of(_absent(objects)), e.Not(node)))))
    return e.all_of([result, *settled])


def _settled(node: Expression) -> Iterator[Expression]:
    """That no missing value could change the conditions inside a value."""
    match node:
        case e.Count(fragment):
            if certain(fragment) != _possible(fragment):
                yield e.Compare("==", e.Count(certain(fragment)), e.Count(_possible(fragment)))
        case e.Constant() | e.Read() | e.Converted() | e.Arithmetic() | e.Choice():
            for child in e.children(node):
                yield from _settled(child)
        case e.Measure(name) if e.MEASURES[name][1]:
            pass
        case _:
            yield e.Or((surely(node), surely(node, False)))
