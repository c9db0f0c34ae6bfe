"""The messages around a failure, as a sequence diagram to set beside its requirement's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Literal

from situate.campaign.failures import CRASH
from situate.model import expression as e
from situate.model.scenario import MessageStep, Requirement, Scenario
from situate.model.specification import Specification
from situate.model.trace import Delivered, FaultBegan, Message, Sent, microseconds
from situate.model.verdict import BrokenAssumption, Failure
from situate.model.wording import describe_time
from situate.protocol.system import GOAL_REACHED, IDLE_TIME, INVALID_INPUT, SUT_FAILURE
from situate.report import svg
from situate.report.excerpt import Excerpt, Posted
from situate.report.harness_notes import describe_note, has_harness, is_harness_note
from situate.report.sequence import Arrow, Diagram, Note, Tone, message_of, requirement_diagram
from situate.report.wording import counted
from situate.semantics.paths import all_steps, assert_paths, trigger_paths

_ARROWS = 40  # that are shown
_LETTERS = 200  # of a label
# The lifelines, where neither the trace nor the requirement names them.
_INSIDE = "SUT"
_OUTSIDE = "Environment"
_INVALID = "invalid"


def observed_diagram(
    specification: Specification, name: str, excerpt: Excerpt, broken: Sequence[BrokenAssumption] = ()
) -> Diagram:
    """Messages that the requirement does not name are faint, and are the first to go when there are too many."""
    requirement = specification.requirements.get(name)  # a net's checks are no requirements
    failure = excerpt.failure
    told = list(_without_repeats(_rows(specification, requirement, _telling(requirement, excerpt), excerpt)))
    last_invalid = max((number for number, row in enumerate(told) if _is_invalid_input(row)), default=None)

    def rank(number: int) -> tuple[bool, bool, float]:
        row = told[number]
        is_needed = row.tone == "failed" or (requirement is None and number == last_invalid)
        return not is_needed, row.tone == "faint", abs((row.time or 0) - failure.triggered)

    most_telling = sorted(range(len(told)), key=rank)[:_ARROWS]
    shown = [told[number] for number in sorted(most_telling)]
    rows: list[Arrow | Note] = [
        *map(_fault_note, excerpt.faults[:_ARROWS]),
        *shown,
        *_moments(name, requirement, excerpt, failure),
    ]
    for one in broken:
        if one.t <= excerpt.end:
            rows.append(Note("broken", (f"the assumption {one.name}",), time=one.t))
    rows.sort(key=lambda row: row.time or 0)
    if len(shown) < len(told):
        rows.append(Note(f"{counted(len(told) - len(shown), 'further message')} not shown", tone="faint"))
    order = requirement_diagram(requirement).lifelines if requirement else ()
    order = [failure.robot if lifeline == _INSIDE and failure.robot else lifeline for lifeline in order]
    return Diagram("The messages of the run", tuple(rows), tuple(order))


def _is_invalid_input(row: Arrow | Note) -> bool:
    return row.heading == _INVALID if isinstance(row, Note) else row.label.startswith(f"{INVALID_INPUT}(")


def _fault_note(fault: FaultBegan) -> Note:
    return Note("fault", (describe_fault(fault),), time=fault.t)


def describe_fault(fault: FaultBegan) -> str:
    """In the words of the event, without a unit for the noise, which the trace does not have."""
    words: list[str] = [fault.fault]
    if fault.share < 1:
        words.append(f"{100 * fault.share:g} % of")
    if fault.channel != "signal":
        words.append(fault.channel)
    words.append(fault.name)
    if fault.robot:
        words.append(f"of {fault.robot}")
    if fault.by is not None:
        words.append(f"by {fault.by:g} s" if fault.fault == "delay" else f"by {fault.by:g}")
    if fault.duration is not None:
        words.append(f"for {fault.duration:.3g} s")
    return " ".join(filter(None, words))


def _telling(requirement: Requirement | None, excerpt: Excerpt) -> list[Posted]:
    """One record for each message, where that says all: its arrival, or an action's sending."""
    messages = excerpt.messages
    held_up = {fault.name for fault in excerpt.faults if fault.fault in ("delay", "repeat")}
    arrived = {(one.name, one.sent, one.receiver) for one in messages if isinstance(one, Message)}
    wanted = {step.name for step in _signals(requirement) if step.sent}
    kept = []
    for one in messages:
        if isinstance(one, Delivered) and one.name not in held_up:
            continue
        is_told = isinstance(one, Sent) and not one.lost and (one.name, one.t, one.receiver) in arrived
        if not is_told or one.name in wanted:
            kept.append(one)
    return kept


def describe_posted(message: Posted) -> str:
    call = svg.cut(f"{message.name}({', '.join(map(_argument, message.args.values()))})", _LETTERS)
    if isinstance(message, Delivered):
        return f"{call} arrives"
    if message.lost:
        return f"{call} is lost"
    if isinstance(message, Sent):
        return f"sent {call}"
    return call if message.sent is None else f"{call}, sent at {round(message.sent, 3):.15g} s"


def _argument(value: object) -> str:
    return str(round(value, 4) if isinstance(value, float) else value)


def _way(message: Posted) -> Literal["whole", "leaving", "lost"]:
    if not isinstance(message, Delivered) and message.lost:
        return "lost"
    return "leaving" if isinstance(message, Sent) else "whole"


def _moments(name: str, requirement: Requirement | None, excerpt: Excerpt, failure: Failure) -> Iterator[Note]:
    """The notes that mark the trigger and the deadline."""
    if failure.reply:
        heading = "missing" if failure.reply.is_missing else "violated"
        permitted = failure.reason.partition(", but ")[2]
        yield Note(heading, (permitted,) if permitted else (), "failed", failure.reply.t)
        return
    if not isinstance(requirement, Scenario):
        yield Note("crashed" if name == CRASH else "violated", tone="failed", time=failure.triggered)
        return
    yield Note("triggered", time=failure.triggered)
    if requirement.deadline is None:
        return
    deadline = round(failure.triggered + requirement.deadline / 1e6, 6)
    if deadline <= excerpt.end:
        steps = (step for step in _message_steps(requirement) if f"`{step.text}` did not come" in failure.reason)
        missing = tuple(dict.fromkeys(f"no {message_of(step)}" for step in steps))
        yield Note("deadline", missing, "failed" if "the deadline" in failure.reason else "plain", deadline)


def _message_steps(requirement: Requirement | None) -> Iterator[MessageStep]:
    if isinstance(requirement, Scenario):
        steps = all_steps((*trigger_paths(requirement), *assert_paths(requirement)))
        yield from (step for step in steps if isinstance(step, MessageStep))


def _signals(requirement: Requirement | None) -> Iterator[MessageStep | e.Occurs]:
    if requirement is None or isinstance(requirement, Scenario):
        return _message_steps(requirement)
    return (node for node in e.walk(requirement.formula) if isinstance(node, e.Occurs))


class _Lifelines:
    """They have the requirement's names, unless those would hide an object."""

    def __init__(
        self,
        specification: Specification,
        requirement: Requirement | None,
        messages: Sequence[Posted],
        excerpt: Excerpt,
    ) -> None:
        self._specification = specification
        self._written = _written_ends(specification, requirement)
        recorded = [_ends(specification, message) for message in messages if _was_sent(specification, message)]
        under_test = {inside for inside, _ in recorded} | set(excerpt.animation.driven)
        self._is_alone = len(under_test - {None}) <= 1
        self._subject = next((inside for inside, _ in self._written.values()), _INSIDE)
        # A net's one partner has the name of its module in the trace, and whichever the scenario gives it.
        partners = {outside for _, outside in self._written.values()}
        has_one_partner = len(partners) == len({outside for _, outside in recorded}) == 1
        self._partner = partners.pop() if has_harness(specification) and has_one_partner else None

    def of(self, message: Posted) -> tuple[str, str]:
        """The sender and the receiver."""
        inside, outside = _ends(self._specification, message)
        if inside is None or (self._is_alone and self._written):
            inside = self._subject
        if self._partner:
            outside = self._partner
        elif not outside:
            outside = self._written[message.name][1] if message.name in self._written else _OUTSIDE
        return (inside, outside) if _is_action(self._specification, message.name) else (outside, inside)


def _rows(
    specification: Specification, requirement: Requirement | None, messages: Sequence[Posted], excerpt: Excerpt
) -> list[Arrow | Note]:
    failure = excerpt.failure
    lifelines = _Lifelines(specification, requirement, messages, excerpt)
    wrong = _wrong_reply(specification, messages, failure)
    named = {one.name for one in (_signals(requirement) if requirement else messages)}
    quoted = {step.name for step in _message_steps(requirement) if f"`{step.text}`" in failure.reason}
    involved = {failure.robot, *(id for id in failure.binding.values() if id in excerpt.animation.driven)}

    def tone(message: Posted) -> Tone:
        if message is wrong:
            return "failed"
        if failure.robot and involved.isdisjoint((message.sender, message.receiver)):
            return "faint"  # another robot's
        if message.name in quoted and f"happened at {describe_time(microseconds(message.t))}" in failure.reason:
            return "failed"
        return "plain" if message.name in named or _way(message) == "lost" else "faint"

    rows: list[Arrow | Note] = []
    for message in messages:
        if not _was_sent(specification, message):
            if message.name != GOAL_REACHED or (requirement and message.name in named):
                rows.append(_harness_note(message, tone(message), is_for_check=requirement is None))
            continue
        sender, receiver = lifelines.of(message)
        is_malformed = is_harness_note(specification, message)
        label = svg.cut(describe_note(message), _LETTERS) if is_malformed else describe_posted(message)
        rows.append(Arrow(sender, receiver, label, tone(message), message.t, _way(message)))
    return rows


def _without_repeats(rows: list[Arrow | Note]) -> Iterator[Arrow | Note]:
    """One row for each run of equal ones."""
    # Only faint rows are merged. Each of the others gets a key that equals no other.
    for _, group in groupby(rows, lambda row: replace(row, time=None) if row.tone == "faint" else object()):
        first, *repeats = group
        if repeats and isinstance(first, Arrow):
            first = replace(first, label=f"{first.label} ×{len(repeats) + 1}")
        yield first


def _was_sent(specification: Specification, message: Posted) -> bool:
    return message.name == INVALID_INPUT or not is_harness_note(specification, message)


def _harness_note(message: Posted, tone: Tone, *, is_for_check: bool) -> Note:
    """For a scenario, its `tone` says whether that names it."""
    heading = {IDLE_TIME: "wait", GOAL_REACHED: "goal", SUT_FAILURE: "failure"}.get(message.name, _INVALID)
    if message.name == SUT_FAILURE:
        tone = "failed"
    elif message.name == IDLE_TIME and is_for_check:
        tone = "faint"
    return Note(heading, (svg.cut(describe_note(message), 2 * _LETTERS),), tone, message.t)


def _wrong_reply(specification: Specification, messages: Sequence[Posted], failure: Failure) -> Posted | None:
    """The first message of an answer that the net does not permit."""
    reply = failure.reply
    if not reply or reply.is_missing:
        return None
    replies = [one for one in messages if one.t == reply.t and _is_action(specification, one.name)]
    return replies[reply.index] if reply.index < len(replies) else None


def _written_ends(specification: Specification, requirement: Requirement | None) -> Mapping[str, tuple[str, str]]:
    """For each message of the requirement, its lifelines: that of the system under test, and the other."""
    ends = {}
    for step in _message_steps(requirement):
        if step.sender.is_variable or step.receiver.is_variable:
            continue
        sender, receiver = step.sender.name, step.receiver.name
        ends[step.name] = (sender, receiver) if _is_action(specification, step.name) else (receiver, sender)
    return ends


def _ends(specification: Specification, message: Posted) -> tuple[str | None, str | None]:
    """As recorded: the end at the system under test, and the other."""
    is_action = _is_action(specification, message.name)
    return (message.sender, message.receiver) if is_action else (message.receiver, message.sender)


def _is_action(specification: Specification, name: str) -> bool:
    return name in specification.signals and specification.signals[name].kind == "action"
