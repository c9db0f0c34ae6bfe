"""Finds the marks that a failure has to do with. These are leads for a reader, and no proof of cause."""

from collections.abc import Collection, Iterator, Sequence

from situate.model import expression as e
from situate.model.scenario import MessageStep, Requirement, Scenario
from situate.model.verdict import Failure
from situate.oracle.formula import PAST
from situate.protocol.system import INVALID_INPUT, MISTIMED_INPUT
from situate.report.excerpt import SAME_TIME
from situate.report.replay.data import Cause, Finding, Mark
from situate.semantics.paths import all_steps, assert_paths, trigger_paths

_OF_A_ROLE = 4
_JUST_BEFORE = 1.0
"""Seconds."""


def causes_of(
    finding: Finding, requirement: Requirement, marks: Sequence[Mark], driven: Collection[str]
) -> list[Cause]:
    """In order of time."""
    found: dict[int, str] = {}
    for role, indices in _of_requirement(finding, requirement, marks, driven):
        told = {marks[index].text for index in found}
        firsts = {marks[index].text: index for index in reversed(indices) if marks[index].text not in told}
        for index in sorted(firsts.values())[:_OF_A_ROLE]:  # a message that comes again and again is told once
            found.setdefault(index, role)
    return [Cause(index, role) for index, role in sorted(found.items())]


def causes_in_turn(failure: Failure, marks: Sequence[Mark]) -> list[Cause]:
    """For a net's check. Of an answer, only the first message that the net does not permit is to blame."""
    causes = []
    for index, mark in enumerate(marks):
        if mark.t < failure.triggered - SAME_TIME:
            if mark.name in (INVALID_INPUT, MISTIMED_INPUT):
                causes = [Cause(index, "the last invalid input before")]
        elif mark.t < failure.triggered + SAME_TIME:
            if mark.kind in ("message", "fault"):
                causes.append(Cause(index, "the input"))
            elif mark.is_amiss:
                causes.append(Cause(index, "instead of an answer", is_wrong=True))
    reply = failure.reply
    if reply and not reply.is_missing:
        replies = [index for index, mark in enumerate(marks) if mark.kind == "action" and mark.t == reply.t]
        if reply.index < len(replies):  # a long trace may have lost it
            causes.append(Cause(replies[reply.index], "the wrong message", is_wrong=True))
    return causes


def _of_requirement(
    finding: Finding, requirement: Requirement, marks: Sequence[Mark], driven: Collection[str]
) -> Iterator[tuple[str, list[int]]]:
    bound = set(finding.binding.values())
    robots, others = bound.intersection(driven), bound.difference(driven)
    before, during = [], []
    for index, mark in enumerate(marks):
        named_robots = set(mark.objects).intersection(driven)
        if robots and named_robots and robots.isdisjoint(named_robots):
            continue  # it is another robot's
        if mark.t <= finding.t + SAME_TIME:
            before.append(index)
        elif mark.t <= finding.end + SAME_TIME:
            during.append(index)

    asking, names = _signals_of(requirement)
    latest = {marks[index].name: index for index in before if _concerns(marks[index], others, driven)}
    asked = [index for name, index in latest.items() if name in asking]
    yield "set it off", [index for index in asked if marks[index].t > finding.t - SAME_TIME]
    yield "came last before", asked if _looks_back(requirement) else []
    at_once = [index for index in before if marks[index].t > finding.t - SAME_TIME]
    named = [index for index in at_once + during if marks[index].name in names]
    yield "the requirement names it", [index for index in named if _concerns(marks[index], others, driven)]
    yield "was in force", [index for index in before + during if _is_in_force(marks[index], finding.t)]
    yield "came meanwhile", [index for index in at_once + during if marks[index].kind == "message"]
    recent = {marks[index].text: index for index in before if _is_recent_message(marks[index], finding.t)}
    yield "came just before", sorted(recent.values())[-3:]
    for id in sorted(others):
        events = [index for index in before if marks[index].kind == "event" and id in marks[index].objects]
        yield f"the last event with {id}", [index for index in events if not marks[index].is_amiss][-1:]


def _concerns(message: Mark, others: Collection[str], driven: Collection[str]) -> bool:
    """Whether it may be about the failure's objects: it names one of them, or one side names none."""
    named = set(message.objects).difference(driven)
    return not (named and others) or not named.isdisjoint(others)


def _is_recent_message(mark: Mark, now: float) -> bool:
    return mark.kind == "message" and now - _JUST_BEFORE <= mark.t < now - SAME_TIME


def _is_in_force(mark: Mark, since: float) -> bool:
    return mark.kind == "fault" and (mark.end is None or mark.end >= since)


def _signals_of(requirement: Requirement) -> tuple[set[str], set[str]]:
    """The names of those that can set it off, and of all that it names."""
    if isinstance(requirement, Scenario):
        asking = {step.name for step in all_steps(trigger_paths(requirement)) if isinstance(step, MessageStep)}
        answers = {step.name for step in all_steps(assert_paths(requirement)) if isinstance(step, MessageStep)}
        return asking, asking | answers
    names = {node.name for node in e.walk(requirement.formula) if isinstance(node, e.Occurs)}
    return names, names


def _looks_back(requirement: Requirement) -> bool:
    if isinstance(requirement, Scenario):
        return any(len(path.sequence) > 1 for path in trigger_paths(requirement))
    return any(isinstance(node, e.Temporal) and node.operator in PAST for node in e.walk(requirement.formula))
