"""What the form of a condition says about where two objects must be for it to hold.

Each answer is for two objects that are present and have footprints. It may ask for less than the condition does, and
never asks for more. `proximity.py` finds the objects that are so placed.
"""

import math

from situate.model import expression as e
from situate.model.expression import Expression
from situate.semantics.normal_form import Literal, unfold
from situate.semantics.three_valued import Truth, partial_truth


def partners_of(condition: Expression, name: str) -> list[str]:
    """The other objects that it takes a geometric function of, together with this one."""
    partners: dict[str, None] = {}
    for node in e.walk(condition):
        if isinstance(node, e.Measure) and name in node.objects:
            partners.update(dict.fromkeys(other for other in node.objects if other != name))
    return list(partners)


def reach_of(condition: Expression, a: str, b: str, truth: bool = True) -> float:
    """The widest gap between the two at which the condition can have this truth value. Infinite if there is none.

    At a wider gap, it also misses that value by a margin of at least the difference.
    """
    unfolded = unfold(condition, truth)
    if isinstance(unfolded, Literal):
        return _reach_of_atom(unfolded.atom, a, b, unfolded.truth)
    reaches = [reach_of(part, a, b, wanted) for part, wanted in unfolded.parts]
    return min(reaches, default=math.inf) if unfolded.every else max(reaches, default=-math.inf)


def _reach_of_atom(atom: Expression, a: str, b: str, truth: bool) -> float:
    pair = {a, b}
    match atom:
        case e.Compare(operator, e.Constant() as limit, e.Measure() as measure):
            return _reach_of_atom(e.Compare(e.MIRRORED[operator], measure, limit), a, b, truth)
        # The distance of the centres is at least the gap between the discs around them, which is what is looked at.
        case e.Compare(operator, e.Measure("gap" | "distance", objects), e.Constant(int() | float() as metres)):
            is_upper_bound = operator in (("<", "<=") if truth else (">", ">="))
            if is_upper_bound and set(objects) == pair and math.isfinite(metres):
                return metres
        case e.Measure("touches" | "contains", objects) if truth and set(objects) == pair:
            return 0.0
        case e.Related(_, objects, body) if truth or pair.issuperset(objects):
            return reach_of(body, a, b, truth)
        case e.Present(name) if name in pair and not truth:
            return -math.inf
    return math.inf


def needs_to_stick_out(condition: Expression, outer: str, inner: str) -> bool:
    """Whether the condition is false while `outer` contains `inner`."""

    def of_atom(atom: Expression) -> Truth:
        match atom:
            case e.Measure("contains", objects) if objects == (outer, inner):
                return True
            case e.Present(name) if name in (outer, inner):
                return True
            case e.Related(_, objects, body) if {outer, inner}.issuperset(objects):
                return partial_truth(body, of_atom)
        return None

    return partial_truth(condition, of_atom) is False
