"""Results as one self-contained web page: first the answer, then the evidence."""

import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from situate.campaign.failures import FailureKind, failure_kinds, pattern_of
from situate.campaign.results import Results
from situate.coverage.boxes import boxes_of
from situate.model.context import AbstractTest
from situate.model.scenario import Scenario
from situate.model.specification import Specification
from situate.model.trace import Record
from situate.model.verdict import Failure, TraceResult
from situate.report.debugging import case_lines, describe_shrinking, explanation_sentences
from situate.report.heat import heat_maps
from situate.report.plan_svg import Replay, replay
from situate.report.plots import explanation_svg, history_svg
from situate.report.sequence import requirement_diagram, trace_diagram
from situate.report.sequence_svg import sequence_svg
from situate.report.wording import counted, describe_failure, headline
from situate.search.explanation import Explanation
from situate.search.shrunk import Shrunk
from situate.search.table import History

_KINDS_REPLAYED = 20
_MESSAGES_SHOWN = 24
_LEAD_IN = 4.0


@dataclass(frozen=True)
class Sources:
    """Where the results came from. The paths are as the user named them, for the commands on the page."""

    project: str
    out: str
    tests: Iterable[AbstractTest]
    records: Callable[[TraceResult], Iterable[Record]]
    shrunk: Sequence[Shrunk] = ()
    histories: Sequence[History] = ()
    explanations: Sequence[Explanation] = ()


@dataclass(frozen=True)
class _Exhibit:
    kind: FailureKind
    command: str
    replay: Replay | None = None
    messages: Markup | None = None
    shrunk: tuple[Shrunk, Replay] | None = None


def report_page(specification: Specification, results: Results, sources: Sources) -> str:
    environment = Environment(
        loader=PackageLoader("situate.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"counted": counted, "failure": describe_failure}
    environment.filters |= {"shrinking": describe_shrinking, "parts": case_lines, "sentences": explanation_sentences}
    ahead, reasons = Counter[str](), {}
    for test in sources.tests:
        ahead.update(test.goals)
        reasons[test.id] = test.why
    in_run = Counter(name for trace in results.traces for name in trace.covered)
    infeasible = {outcome.name for outcome in results.coverage.infeasible}
    kinds = failure_kinds(results.traces)
    return environment.get_template("report.html.j2").render(
        results=results,
        status=results.status(),
        headline=headline(results),
        exhibits=[
            _exhibit(specification, results, sources, kind, index < _KINDS_REPLAYED) for index, kind in enumerate(kinds)
        ],
        diagrams={name: sequence_svg(requirement_diagram(one)) for name, one in specification.requirements.items()},
        warnings=list(dict.fromkeys(text for trace in results.traces for text in trace.warnings)),
        heat={
            name: list(heat_maps(boxes_of(specification, name), ahead, in_run, infeasible)) for name in results.criteria
        },
        matrix=[_matrix_row(results, trace, reasons.get(trace.test or "", "")) for trace in results.traces],
        evidence=_evidence(results),
        searches=[(one.search, plot) for one in sources.histories if (plot := history_svg(one))],
        explanations=[(one, explanation_svg(one)) for one in sources.explanations],
    )


def _exhibit(
    specification: Specification, results: Results, sources: Sources, kind: FailureKind, replayed: bool
) -> _Exhibit:
    trace, failure = kind.cases[0]
    if trace.path.startswith("runs/") and trace.test:
        options = ["--sut", trace.sut or "", "--seed", str(results.seed or 0), "--test", trace.test]
        samples = (trace.scene or "").removeprefix("scene-").removesuffix(".json")
        words = ["run", sources.project, "--out", sources.out, *options, *["--samples", samples] * samples.isdecimal()]
    else:
        words = ["evaluate", sources.project, trace.path, *(["--scene", trace.scene] if trace.scene else [])]
    command = shlex.join(["situate", *words])
    if not replayed:
        return _Exhibit(kind, command)
    if not (requirement := specification.requirements.get(kind.requirement)):
        # A check of the net: the whole conversation up to the failure led to it.
        talk = replay(specification, sources.records(trace), 0, failure.triggered, ())
        diagram = trace_diagram(
            specification, "What happened", talk.messages[-2 * _MESSAGES_SHOWN :], failure.triggered
        )
        return _Exhibit(kind, command, talk, sequence_svg(diagram))
    window = requirement.deadline / 1e6 if isinstance(requirement, Scenario) and requirement.deadline else _LEAD_IN

    def around(trace: TraceResult, failure: Failure) -> Replay:
        start, end = failure.triggered - _LEAD_IN, failure.triggered + window + 1
        return replay(specification, sources.records(trace), start, end, list(failure.binding.values()))

    stretch, case = around(trace, failure), _shrunk(kind, sources)
    before = sum(message.t < failure.triggered for message in stretch.messages)
    shown = stretch.messages[max(0, before - _MESSAGES_SHOWN // 3) :][:_MESSAGES_SHOWN]
    messages = sequence_svg(trace_diagram(specification, "What happened", shown, failure.triggered))
    shrunk = (case, around(TraceResult(path=case.trace), case.failure)) if case else None
    return _Exhibit(kind, command, stretch, messages, shrunk)


def _shrunk(kind: FailureKind, sources: Sources) -> Shrunk | None:
    """A case that was shrunk from one of these very traces."""
    origins = {(kind.requirement, trace.sha256, pattern_of(failure)) for trace, failure in kind.cases}
    return next(
        (one for one in sources.shrunk if (one.requirement, one.sha256, pattern_of(one.failure)) in origins), None
    )


def _matrix_row(results: Results, trace: TraceResult, why: str) -> tuple[str, str, str, str]:
    """The page builds its rows from these, a screenful at a time. A verdict is its first letter."""
    verdicts = "".join(
        trace.requirements[name].verdict[0] if name in trace.requirements else "i" for name in results.requirements
    )
    broken = f"The trace breaks {', '.join(trace.broken)}." if trace.broken else ""
    return (
        trace.path.removeprefix("runs/").removesuffix("/trace.jsonl"),
        verdicts,
        f"{why} {broken}".strip(),
        trace.error or "",
    )


def _evidence(results: Results) -> list[tuple[str, str, TraceResult | None]]:
    """From each tag, by way of its requirements, to the first trace with the requirement's verdict."""
    rows = []
    for name, standing in results.requirements.items():
        showing = (
            t for t in results.traces if name in t.requirements and t.requirements[name].verdict == standing.verdict
        )
        witness = next(showing, None) if standing.verdict != "untriggered" else None
        rows += [(tag, name, witness) for tag in standing.tags or ("",)]
    return sorted(rows, key=lambda row: (not row[0], row[0], row[1]))
