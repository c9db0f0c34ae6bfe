"""Questions about the form of a property's formula."""

from situate.model import expression as e
from situate.model.expression import Expression, Temporal

PAST = ("historically", "once", "since", "previous")


def dissect(formula: Expression) -> tuple[Temporal | None, Expression | None, Expression]:
    """The outermost `always`, the antecedent of the implication right below it, and what is demanded."""
    if not (isinstance(formula, Temporal) and formula.operator == "always"):
        return None, None, formula
    (body,) = formula.operands
    return (formula, body.left, body.right) if isinstance(body, e.Implies) else (formula, None, body)
