"""Finds the requirements that a rehearsal cannot have triggered, so that it is judged without their monitors.

Each of many requirements has a test of its own. If each rehearsal watched for all, the work would grow with the square.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from situate.coverage.pairs import pairs_of
from situate.coverage.triggers import implication, initial_of, triggers_of
from situate.model.expression import Occurs
from situate.model.scenario import MessageStep, Requirement, Scenario
from situate.model.specification import Specification, parts_in
from situate.model.trace import Delivered, Message, Record, Sent
from situate.oracle.obligations import obligations_of


@dataclass(frozen=True)
class Dormant:
    requirements: frozenset[str] = frozenset()
    signals: frozenset[str] = frozenset()  # of which nothing else speaks, and which the rehearsal does not have
    goals: tuple[str, ...] = ()  # that the requirements tick all the same, by not being violated

    def left_out_of(self, specification: Specification) -> Specification:
        if not self.requirements:
            return specification
        requirements = {name: one for name, one in specification.requirements.items() if name not in self.requirements}
        signals = {name: one for name, one in specification.signals.items() if name not in self.signals}
        return replace(specification, requirements=requirements, signals=signals)


class Dormancy:
    """In a small project nothing is dormant, as nothing would be gained."""

    def __init__(self, specification: Specification) -> None:
        self._openers: dict[str, set[str]] = {}
        self._unviolated: dict[str, list[str]] = {}
        for name, requirement in specification.requirements.items() if pairs_of(specification).is_counted else ():
            if openers := _openers(requirement):
                self._openers[name] = openers
                self._unviolated[name] = [one.name for one in obligations_of(requirement) if one.metric == "naive"]
        self._named = {name: _names_in(specification.requirements[name]) for name in self._openers}
        self._own_signals: set[str] = set()  # of which only those requirements speak
        if self._openers:
            others = {name: one for name, one in specification.requirements.items() if name not in self._openers}
            rest = replace(specification, requirements=others, signals={})
            self._own_signals = specification.signals.keys() - _names_in(rest.stated)

    def dormant(self, records: Iterable[Record]) -> Dormant:
        if not self._openers:
            return Dormant()
        seen = {record.name for record in records if isinstance(record, Message | Sent | Delivered)}
        dormant, goals, needed = set(), list[str](), set(seen)
        for name, openers in self._openers.items():
            if openers.isdisjoint(seen):
                dormant.add(name)
                goals += self._unviolated[name]
            else:
                needed |= self._named[name]
        return Dormant(frozenset(dormant), frozenset(self._own_signals - needed), tuple(goals))


def _names_in(stated: object) -> set[str]:
    """Of all its parts that have one, and so of every signal that it speaks of."""
    return {name for part in parts_in(stated) if isinstance(name := getattr(part, "name", None), str)}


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
