"""What the report shows of one kind of failure: pictures of its simplest case, and the command that reproduces it."""

import math
import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from markupsafe import Markup

from situate.coverage.triggers import window_of
from situate.model.scenario import Requirement, Scenario
from situate.model.specification import Specification
from situate.model.trace import Record
from situate.model.verdict import BrokenAssumption, Failure, TraceResult
from situate.report.excerpt import SAME_TIME, Excerpt, read_excerpts
from situate.report.observed_sequence import observed_diagram
from situate.report.plan_svg import replay_svg
from situate.report.sequence import requirement_diagram
from situate.report.sequence_svg import sequence_svg
from situate.report.value_plots import quantities_of, values_svg
from situate.store.layout import RunId
from situate.store.results import Results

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
            Excerpt(failure, *_window(requirement, failure), quantities_of(specification, requirement, failure))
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


def _window(requirement: Requirement | None, failure: Failure) -> tuple[float, float]:
    if requirement is None:  # a check of the net: the whole conversation led to it
        return -math.inf, (failure.reply.t if failure.reply else failure.triggered) + SAME_TIME
    before = (requirement.trigger_within or 0) if isinstance(requirement, Scenario) else 0
    after = window_of(requirement) or 0
    return failure.triggered - max(_LEAD_IN, before / 1e6), failure.triggered + after / 1e6 + _LEAD_OUT


class Reproducer:
    """Gives the command that reproduces a trace. The paths are as the user named them."""

    def __init__(self, results: Results, project: str, out: str) -> None:
        self._seed, self._project, self._out = results.seed, project, out
        self._scenes: dict[tuple[str | None, str | None], set[str | None]] = defaultdict(set)  # by test and system
        for trace in results.traces:
            self._scenes[trace.test, trace.sut].add(trace.scene)

    def __call__(self, trace: TraceResult) -> str:
        """Empty for a stream, which is gone.

        A search's runs come from no seed. `run` would put other scenes in their place, so they are only judged again.
        """
        if trace.path.startswith("<"):
            return ""
        if not (RunId.of_trace(trace.path) and trace.test and self._seed is not None):
            scene = ["--scene", trace.scene] if trace.scene and Path(trace.scene).is_absolute() else []
            return shlex.join(["situate", "evaluate", self._project, str(Path(self._out, trace.path)), *scene])
        words = ["situate", "run", self._project, "--out", self._out, "--sut", trace.sut or ""]
        words += ["--seed", str(self._seed), "--test", trace.test]
        # A test's runs are numbered through its samples, and then through its repeats, which have seeds of their own.
        samples = len(self._scenes[trace.test, trace.sut])
        number = Path(trace.path).parent.name
        repeats = math.ceil(int(number) / samples) if number.isdecimal() else 1
        for option, count in ("--samples", samples), ("--repeats", repeats):
            if count > 1:
                words += [option, str(count)]
        return shlex.join(words)
