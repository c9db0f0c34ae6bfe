"""What a net's harness notes in a trace, in words. But for a malformed input, none of it was sent by either side."""

from situate.model.specification import Specification
from situate.protocol.system import GOAL_REACHED, IDLE_TIME, INVALID_INPUT, MISTIMED_INPUT, NOTES, SUT_FAILURE
from situate.report.excerpt import Posted


def has_harness(specification: Specification) -> bool:
    return NOTES.keys() <= specification.signals.keys()


def is_harness_note(specification: Specification, record: Posted) -> bool:
    """A project without a net may have a message of its own with one of these names."""
    return record.name in NOTES and has_harness(specification)


def describe_note(record: Posted) -> str:
    given = record.args.get
    texts = {
        IDLE_TIME: "the harness sends nothing, and listens",
        GOAL_REACHED: f"on its way, the test has met its goal: {given('goal')}",
        MISTIMED_INPUT: f"the next input is invalid on purpose: {given('fault')}",
        INVALID_INPUT: f"{INVALID_INPUT}({given('fault')}) {given('text') or ''}".rstrip(),
        SUT_FAILURE: f"the system under test {given('reason')}",
    }
    return texts[record.name]
