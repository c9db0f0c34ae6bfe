"""Picks out what a proof may take from the constraints: all that does not depend on where objects are."""

from collections.abc import Mapping
from dataclasses import replace

from situate.model import expression as e
from situate.model.expression import Expression
from situate.model.metamodel import Constraint

MOTION = frozenset(("x", "y", "heading", "speed"))
"""The built-in attributes that change while an object drives or walks."""


def is_positional(condition: Expression) -> bool:
    """Whether driving or walking can change its truth."""
    return any(
        isinstance(node, e.Measure) or (isinstance(node, e.Read) and node.attribute in MOTION)
        for node in e.walk(condition)
    )


def lasting_constraints(constraints: Mapping[str, Constraint]) -> dict[str, Constraint]:
    """Each constraint less its positional parts, which only say where a test starts. One with no other is left out."""
    lasting = {}
    for name, constraint in constraints.items():
        parts = [part for part in e.conjuncts(constraint.condition) if not is_positional(part)]
        if parts:
            lasting[name] = replace(constraint, condition=e.all_of(parts))
    return lasting
