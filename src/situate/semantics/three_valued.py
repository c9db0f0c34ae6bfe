"""Evaluates a condition of which only some atoms are known, in Kleene's strong three-valued logic.

None is unknown. A result of True or False holds whatever the unknown atoms are. The converse does not: `a or not a` is
unknown while `a` is. The cost is linear in the size of the condition.

This is for questions about a condition's form, such as "is it false whenever this object is absent?". To read a trace
with missing values, `certainty.py` compiles the same logic to two ordinary conditions, which is much faster.
"""

from collections.abc import Callable, Iterable

from situate.model.expression import Expression
from situate.semantics.normal_form import Literal, unfold

Truth = bool | None


def partial_truth(condition: Expression, of_atom: Callable[[Expression], Truth], truth: bool = True) -> Truth:
    """Whether the condition has this truth value, as far as what `of_atom` knows of each atom decides it."""
    unfolded = unfold(condition, truth)
    if isinstance(unfolded, Literal):
        value = of_atom(unfolded.atom)
        return None if value is None else value == unfolded.truth
    parts = (partial_truth(part, of_atom, wanted) for part, wanted in unfolded.parts)
    return _joined(parts, decisive=not unfolded.every)


def _joined(parts: Iterable[Truth], decisive: bool) -> Truth:
    """One False decides an `and`, and one True an `or`."""
    result: Truth = not decisive
    for part in parts:
        if part is decisive:
            return decisive
        if part is None:
            result = None
    return result
