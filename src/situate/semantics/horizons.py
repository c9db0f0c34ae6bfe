"""How far into the future a requirement looks, which says how long a run must go on to decide it.

Times are in microseconds. An obligation without a deadline has no horizon of its own, and is given `GRACE`.
"""

from functools import lru_cache

from situate.model import expression as e
from situate.model import scenario as s
from situate.model.expression import Expression, Temporal
from situate.semantics.normal_form import literals

GRACE = 2_000_000


def horizon(requirement: s.Requirement, step: int) -> int:
    """How long after an activation its verdict is in. `step` is the time between two records, for `next`."""
    if isinstance(requirement, s.Property):
        return _look_ahead(requirement.formula, step)
    if requirement.deadline is not None:
        return requirement.deadline
    return GRACE + _duration(requirement.assertion)


def is_bounded(requirement: s.Requirement) -> bool:
    """Whether each obligation has a deadline. If one has none, the end of a run fails it, however early that comes."""
    if isinstance(requirement, s.Scenario):
        return requirement.deadline is not None
    return not _waits_for_ever(requirement.formula, True)


def _duration(steps: tuple[s.Step, ...]) -> int:
    """The time that the steps themselves let pass."""
    total = 0
    for step in steps:
        match step:
            case s.Neg() | s.Hold():
                total += step.duration or 0
            case s.Alt() | s.Par():
                total += max(_duration(branch.steps) for branch in step.branches)
            case s.Opt() | s.Consider():
                total += _duration(step.steps)
            case s.Loop():
                total += step.most * _duration(step.steps)
    return total


@lru_cache(maxsize=4096)  # every run asks
def _look_ahead(formula: Expression, step: int) -> int:
    own = 0
    match formula:
        case Temporal("always" | "eventually" | "until", _, (_, latest)):
            own = latest
        case Temporal("eventually" | "until"):
            own = GRACE
        case Temporal("next"):
            own = step
    return own + max((_look_ahead(child, step) for child in e.children(formula)), default=0)


def _waits_for_ever(formula: Expression, truth: bool) -> bool:
    """Whether it has an obligation without a deadline. `not always P` is one, as it means `eventually not P`."""
    for literal in literals(formula, truth):
        match literal.atom:
            case Temporal("eventually" | "until", _, None) if literal.truth:
                return True
            case Temporal("always", _, None) if not literal.truth:
                return True
        if any(_waits_for_ever(child, literal.truth) for child in e.children(literal.atom)):
            return True
    return False
