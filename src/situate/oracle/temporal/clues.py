"""The evidence for a failure, and its wording."""

from __future__ import annotations

from typing import NamedTuple, cast

from situate.model.expression import Measure, Read, rename
from situate.model.specification import Specification
from situate.model.wording import describe, describe_time
from situate.oracle.changes import Binding
from situate.oracle.tally import MOST_READINGS, Reason, describe_reading
from situate.oracle.temporal.history import Reading
from situate.oracle.temporal.operators import ConditionAtom, Operator, as_written
from situate.oracle.temporal.plan import PropertyPlan
from situate.oracle.temporal.signals import time_of


class Clue(NamedTuple):
    """The operator was false at this tick. For an atom, it has what was read."""

    tick: int
    operator: Operator
    objects: Binding = ()
    reading: Reading = ()
    is_assumed: bool = False  # the trace has yet to show why


class Breach(NamedTuple):
    """A demand that was not met."""

    tick: int
    clues: tuple[Clue, ...] = ()

    @property
    def clear_by(self) -> int:
        return max([self.tick, *(clue.tick for clue in self.clues)])


def reason(specification: Specification, plan: PropertyPlan, breach: Breach) -> Reason:
    """Its kind names the quantities that are to blame, which tell the parts of a formula apart."""
    text = f"`{describe(plan.demanded)}` did not hold {_when(breach.tick)}"
    if time_of(breach.clear_by) > time_of(breach.tick):
        text += f", as was clear by {describe_time(time_of(breach.clear_by))}"
    shown: dict[str, None] = {}
    blamed: set[str] = set()
    for clue in breach.clues:
        if isinstance(clue.operator, ConditionAtom):
            written = {name: as_written(name) for name in clue.operator.variables}
            objects = dict(zip(written.values(), clue.objects, strict=True))
            for quantity, value in zip(plan.probes[clue.operator].quantities, clue.reading, strict=False):
                named = cast(Read | Measure, rename(quantity, written))
                blamed.add(describe(named))
                reading = describe_reading(specification, named, objects, value)
                shown[reading if clue.tick == breach.tick else f"{reading} {_when(clue.tick)}"] = None
    if not shown:
        return Reason("unmet", text)
    return Reason(f"unmet: {', '.join(sorted(blamed))}", f"{text} ({', '.join(list(shown)[:MOST_READINGS])})")


def _when(tick: int) -> str:
    time = describe_time(time_of(tick))
    return f"just after {time}" if tick % 2 else f"at {time}"
