"""The messages around a failure, as a sequence diagram to set beside its requirement's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from situate.model import expression as e
from situate.model.scenario import MessageStep, Requirement, Scenario
from situate.model.specification import Specification
from situate.model.trace import Message, microseconds
from situate.model.verdict import Failure
from situate.model.wording import describe_time
from situate.report import svg
from situate.report.excerpt import Excerpt
from situate.report.sequence import Arrow, Diagram, Note, Tone, message_of, requirement_diagram
from situate.report.wording import counted
from situate.semantics.paths import all_steps, assert_paths, trigger_paths

_ARROWS = 40  # that are shown
_LETTERS = 200  # of a label
# The lifelines, where neither the trace nor the requirement names them.
_INSIDE = "SUT"
_OUTSIDE = "Environment"


def observed_diagram(specification: Specification, name: str, excerpt: Excerpt) -> Diagram:
    """Messages that the requirement does not name are faint, and are the first to go when there are too many."""
    requirement = specification.requirements.get(name)  # a net's checks are no requirements
    failure = excerpt.failure
    arrows = list(_arrows(specification, requirement, excerpt.messages, failure))

    def rank(number: int) -> tuple[bool, float]:
        return arrows[number].tone == "faint", abs((arrows[number].time or 0) - failure.triggered)

    most_telling = sorted(range(len(arrows)), key=rank)[:_ARROWS]
    shown = [arrows[number] for number in sorted(most_telling)]
    rows: list[Arrow | Note] = [*shown, *_moments(requirement, excerpt, failure)]
    rows.sort(key=lambda row: row.time or 0)
    if len(shown) < len(arrows):
        rows.append(Note(f"{counted(len(arrows) - len(shown), 'further message')} not shown", tone="faint"))
    order = requirement_diagram(requirement).lifelines if requirement else ()
    return Diagram("The messages of the run", tuple(rows), tuple(order))


def _moments(requirement: Requirement | None, excerpt: Excerpt, failure: Failure) -> Iterator[Note]:
    """The notes that mark the trigger and the deadline."""
    if not isinstance(requirement, Scenario):
        yield Note("violated", tone="failed", time=failure.triggered)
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


def _names(requirement: Requirement) -> Iterator[str]:
    if isinstance(requirement, Scenario):
        return (step.name for step in _message_steps(requirement))
    return (node.name for node in e.walk(requirement.formula) if isinstance(node, e.Occurs))


def _arrows(
    specification: Specification, requirement: Requirement | None, messages: Sequence[Message], failure: Failure
) -> Iterator[Arrow]:
    """One for each run of equal messages. Lifelines have the requirement's names, unless those would hide an object."""
    ends = [_ends(specification, message) for message in messages]
    alone = len({inside for inside, _ in ends} - {None}) <= 1  # only one object is under test
    written = _written_ends(specification, requirement)
    subject = next((inside for inside, _ in written.values()), _INSIDE)
    named = set(_names(requirement)) if requirement else {message.name for message in messages}
    quoted = {step.name for step in _message_steps(requirement) if f"`{step.text}`" in failure.reason}

    def tone(message: Message) -> Tone:
        if message.name in quoted and f"happened at {describe_time(microseconds(message.t))}" in failure.reason:
            return "failed"
        return "plain" if message.name in named else "faint"

    arrows = []
    for message, (inside, outside) in zip(messages, ends, strict=True):
        if inside is None or (alone and written):
            inside = subject
        if not outside:
            outside = written[message.name][1] if message.name in written else _OUTSIDE
        sender, receiver = (inside, outside) if _is_action(specification, message.name) else (outside, inside)
        label = f"{message.name}({', '.join(map(str, message.args.values()))})"
        arrows.append(Arrow(sender, receiver, svg.cut(label, _LETTERS), tone(message), message.t))
    # Only faint arrows are merged. Each of the others gets a key that equals no other.
    for _, group in groupby(arrows, lambda arrow: replace(arrow, time=None) if arrow.tone == "faint" else object()):
        first, *repeats = group
        yield replace(first, label=f"{first.label} ×{len(repeats) + 1}") if repeats else first


def _written_ends(specification: Specification, requirement: Requirement | None) -> Mapping[str, tuple[str, str]]:
    """For each message of the requirement, its lifelines: that of the system under test, and the other."""
    ends = {}
    for step in _message_steps(requirement):
        if step.sender.is_variable or step.receiver.is_variable:
            continue
        sender, receiver = step.sender.name, step.receiver.name
        ends[step.name] = (sender, receiver) if _is_action(specification, step.name) else (receiver, sender)
    return ends


def _ends(specification: Specification, message: Message) -> tuple[str | None, str | None]:
    """As recorded: the end at the system under test, and the other."""
    is_action = _is_action(specification, message.name)
    return (message.sender, message.receiver) if is_action else (message.receiver, message.sender)


def _is_action(specification: Specification, name: str) -> bool:
    return name in specification.signals and specification.signals[name].kind == "action"
