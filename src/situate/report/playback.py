"""The pictures on the card of one kind of failure, which show its simplest case."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from situate.campaign.failures import CRASH
from situate.coverage.triggers import window_of
from situate.model.scenario import Requirement, Scenario
from situate.model.specification import Specification
from situate.model.trace import Record
from situate.model.verdict import BrokenAssumption, Failure
from situate.report.excerpt import SAME_TIME, Excerpt, read_excerpts
from situate.report.observed_sequence import observed_diagram
from situate.report.plan_svg import replay_svg
from situate.report.sequence import requirement_diagram
from situate.report.sequence_svg import sequence_svg
from situate.report.value_plots import quantities_of, values_svg

_LEAD_IN = 4.0  # seconds before the trigger
_LEAD_OUT = 1.5  # seconds after the time for an answer


@dataclass(frozen=True)
class Playback:
    """Pictures that follow one slider. Each is None where the trace has nothing of the kind."""

    start: float
    end: float
    triggered: float
    plan: Markup | None
    readings: Markup | None
    expected: Markup | None
    messages: Markup | None


def playbacks(
    specification: Specification,
    records: Iterable[Record],
    failures: Sequence[tuple[str, Failure]],
    broken: Sequence[BrokenAssumption] = (),
) -> list[Playback | None]:
    """For failures in one trace, each with its requirement's name. None where the trace can no longer be read."""
    excerpts = []
    for name, failure in failures:
        requirement = specification.requirements.get(name)
        excerpts.append(
            Excerpt(failure, *_window(name, requirement, failure), quantities_of(specification, requirement, failure))
        )
    read_excerpts(specification, records, excerpts)
    return [
        _playback(specification, name, excerpt, broken) if excerpt.is_reached else None
        for (name, _), excerpt in zip(failures, excerpts, strict=True)
    ]


def _playback(
    specification: Specification, name: str, excerpt: Excerpt, broken: Sequence[BrokenAssumption]
) -> Playback:
    requirement = specification.requirements.get(name)
    failure = excerpt.failure
    # For a scenario, their absence tells too.
    has_messages = excerpt.messages or excerpt.faults or isinstance(requirement, Scenario)
    return Playback(
        start=excerpt.start,
        end=excerpt.end,
        triggered=failure.triggered,
        plan=replay_svg(excerpt.animation, failure, specification),
        readings=values_svg(excerpt, quantities_of(specification, requirement, failure)),
        expected=sequence_svg(requirement_diagram(requirement, failure.reason)) if requirement else None,
        messages=sequence_svg(observed_diagram(specification, name, excerpt, broken)) if has_messages else None,
    )


def _window(name: str, requirement: Requirement | None, failure: Failure) -> tuple[float, float]:
    if name == CRASH:
        return failure.triggered - _LEAD_IN, failure.triggered + SAME_TIME
    if requirement is None:  # a check of the net: the whole conversation led to it
        return -math.inf, (failure.reply.t if failure.reply else failure.triggered) + SAME_TIME
    before = (requirement.trigger_within or 0) if isinstance(requirement, Scenario) else 0
    after = window_of(requirement) or 0
    return failure.triggered - max(_LEAD_IN, before / 1e6), failure.triggered + after / 1e6 + _LEAD_OUT
