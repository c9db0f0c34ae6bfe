"""How long a run must go on past its `until`, so that the deadlines that are pending then can close."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from situate.model import scenario as s
from situate.model.expression import Expression, Temporal, children
from situate.model.specification import Specification
from situate.model.trace import Record, microseconds

GRACE = 2_000_000
"""Microseconds for an obligation that has no deadline."""
SHORT = 5_000_000
"""Up to this many microseconds, simulating is cheaper than asking the oracle whether it is needed."""


class Overtime:
    """Times are in microseconds past `until`."""

    def __init__(self, specification: Specification, step: float) -> None:
        self._specification = specification
        self._horizons = {name: _horizon(one, microseconds(step)) for name, one in specification.requirements.items()}
        self.longest = max(self._horizons.values(), default=0)
        self.least = max((horizon for horizon in self._horizons.values() if horizon <= SHORT), default=0)

    def wanted(self, spent: int, records: Iterable[Record]) -> int:
        """The overtime to go on to, or `spent` if that will do. `records`, read only if need be, end there."""
        if spent < self.least:
            return self.least
        long = {name: one for name, one in self._specification.requirements.items() if self._horizons[name] > spent}
        if not long:
            return spent
        from situate.oracle.judge import judge

        judged = judge(replace(self._specification, requirements=long), records, witnesses=False).requirements
        # Without a deadline it is the end itself that fails an obligation.
        pending = [name for name, one in judged.items() if one.open or (one.failed and _has_no_deadline(long[name]))]
        return min(max((self._horizons[name] for name in pending), default=spent), max(2 * spent, spent + SHORT))


def _has_no_deadline(requirement: s.Requirement) -> bool:
    return not isinstance(requirement, s.Scenario) or requirement.deadline is None


def _horizon(requirement: s.Requirement, step: int) -> int:
    if isinstance(requirement, s.Property):
        return _reach(requirement.formula, step)
    return GRACE + _length(requirement.assertion) if requirement.deadline is None else requirement.deadline


def _length(steps: tuple[s.Step, ...]) -> int:
    """The time that the steps themselves let pass."""
    total = 0
    for step in steps:
        match step:
            case s.Neg() | s.Hold():
                total += step.duration or 0
            case s.Alt() | s.Par():
                total += max(_length(branch.steps) for branch in step.branches)
            case s.Opt() | s.Consider():
                total += _length(step.steps)
            case s.Loop():
                total += step.most * _length(step.steps)
    return total


@lru_cache(maxsize=4096)  # every run asks
def _reach(formula: Expression, step: int) -> int:
    """How far past an instant the formula looks."""
    own = 0
    match formula:
        case Temporal("always" | "eventually" | "until", _, (_, latest)):
            own = latest
        case Temporal("eventually" | "until"):
            own = GRACE
        case Temporal("next"):
            own = step
    return own + max((_reach(child, step) for child in children(formula)), default=0)
