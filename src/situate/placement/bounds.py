"""Solves a condition for one quantity of an object: `2 * b.x - 1 m <= a.x` gives `b.x <= (a.x + 1 m) / 2`."""

import math

from situate.model import expression as e
from situate.model.expression import MIRRORED, Comparator, Expression
from situate.model.shape import Span
from situate.placement.formula import SpatialAtom

USUAL: dict[str, Span] = {
    "length": (0.0, 2.0),
    "width": (0.0, 2.0),
    "height": (0.0, 2.0),
    "speed": (0.0, 1.5),
    "heading": (-math.pi, math.pi),
}
"""The attributes that are drawn before the position, in order, with the range of one that nothing bounds."""

_RANK = {name: rank for rank, name in enumerate(USUAL)}
Quantity = tuple[str, str]
"""An attribute and no partner, or a measure and the other object. `own` marks a measure in the object's own frame."""


def bound_of(atom: SpatialAtom, id: str) -> tuple[Quantity, Comparator, Expression] | None:
    """Solves a comparison for the object's quantity that is drawn last, where that occurs once and linearly."""
    comparison = atom.comparison
    if comparison is None or comparison.operator == "!=":
        return None
    ranked: list[tuple[int, Expression]] = []
    for node in e.walk(comparison):
        if isinstance(node, e.Exists | e.Count):
            return None
        if isinstance(node, e.Read) and node.owner == id and node.attribute in e.BUILT_IN_ATTRIBUTES:
            ranked.append((_RANK.get(node.attribute, len(_RANK)), node))
        elif isinstance(node, e.Measure) and id in node.objects:
            ranked.append((len(_RANK), node))
    # The object's other quantities in the comparison have been drawn by then, and so count as numbers.
    last_rank = max((rank for rank, _ in ranked), default=0)
    last = [node for rank, node in ranked if rank == last_rank]
    match last:
        case [e.Read(_, attribute)]:
            quantity = attribute, ""
        case [e.Measure("distance" | "gap" as name, (a, b))] if a != b:
            quantity = name, a if b == id else b
        case [e.Measure("ahead" | "lateral" | "bearing" as name, (a, b))] if a != b:
            quantity = (name, a) if b == id else (f"own {name}", b)
        case _:
            return None
    operator: Comparator = comparison.operator
    side, limit = comparison.left, comparison.right
    if last[0] not in e.walk(side):
        operator, side, limit = MIRRORED[operator], limit, side
    solved = _solve(side, operator, limit, last[0])
    return None if solved is None else (quantity, *solved)


def _solve(
    side: Expression, operator: Comparator, limit: Expression, unknown: Expression
) -> tuple[Comparator, Expression] | None:
    """Takes all but the unknown over to the limit's side, one operation at a time."""
    match side:
        case _ if side == unknown:
            return operator, limit
        case e.Arithmetic("neg", (inner,)):
            return _solve(inner, MIRRORED[operator], e.Arithmetic("neg", (limit,)), unknown)
        case e.Arithmetic("-", (left, right)):
            return _solve(e.Arithmetic("+", (left, e.Arithmetic("neg", (right,)))), operator, limit, unknown)
        case e.Arithmetic("+", (left, right)):
            inner, rest = (left, right) if unknown in e.walk(left) else (right, left)
            return _solve(inner, operator, e.Arithmetic("-", (limit, rest)), unknown)
        case e.Arithmetic("*", (e.Constant() as factor, inner)) if not isinstance(inner, e.Constant):
            return _solve(e.Arithmetic("*", (inner, factor)), operator, limit, unknown)
        case e.Arithmetic("*" | "/" as sign, (inner, e.Constant(int() | float() as value) as factor)) if value:
            limit = e.Arithmetic("/" if sign == "*" else "*", (limit, factor))
            return _solve(inner, operator if value > 0 else MIRRORED[operator], limit, unknown)
    return None
