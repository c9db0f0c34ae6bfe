"""Finds the requirements that a rehearsal cannot have triggered, so that it is judged without their monitors.

Each of many requirements has a test of its own. If each rehearsal watched for all, the work would grow with the square.
"""

from collections.abc import Iterable

from situate.coverage.pairs import pairs_of
from situate.coverage.triggers import implication, initial_of, triggers_of
from situate.model.expression import Occurs
from situate.model.scenario import MessageStep, Requirement, Scenario
from situate.model.specification import Specification
from situate.model.trace import Delivered, Message, Record, Sent
from situate.oracle.obligations import obligations_of


class Dormancy:
    """In a small project nothing is dormant, as nothing would be gained."""

    def __init__(self, specification: Specification) -> None:
        self._openers: dict[str, set[str]] = {}
        self._unviolated: dict[str, list[str]] = {}
        for name, requirement in specification.requirements.items() if pairs_of(specification).is_counted else ():
            if openers := _openers(requirement):
                self._openers[name] = openers
                self._unviolated[name] = [one.name for one in obligations_of(requirement) if one.metric == "naive"]

    def dormant(self, records: Iterable[Record]) -> dict[str, list[str]]:
        """Each with the goals that it ticks all the same, by not being violated."""
        if not self._openers:
            return {}
        seen = {record.name for record in records if isinstance(record, Message | Sent | Delivered)}
        return {name: self._unviolated[name] for name, openers in self._openers.items() if openers.isdisjoint(seen)}


def _openers(requirement: Requirement) -> set[str]:
    """The signals of which one must come before the requirement, or a near miss of it, can apply. None if unknown."""
    if isinstance(requirement, Scenario):
        firsts = [trigger.steps[0] if trigger.steps else None for trigger in triggers_of(requirement)]
        messages = [step for step in firsts if isinstance(step, MessageStep)]
        return {step.name for step in messages} if len(messages) == len(firsts) else set()
    match implication(requirement):
        case (Occurs(name), _) if not initial_of(requirement).conditions:
            return {name}
    return set()
