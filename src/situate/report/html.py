"""Results as one self-contained web page: first the answer, then the evidence."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from situate.campaign.failures import FailureKind, failure_kinds
from situate.coverage.boxes import boxes_of
from situate.coverage.summary import hits_of
from situate.model.context import AbstractTest
from situate.model.scenario import Property
from situate.model.specification import Specification
from situate.model.trace import Record
from situate.model.verdict import TraceResult
from situate.report import wording
from situate.report.heat_map import HeatMap, heat_maps
from situate.report.map_svg import map_definition
from situate.report.plan_svg import map_of
from situate.report.playback import Playback, playbacks, reproducing, shrunk_from
from situate.report.plots import explanation_svg, growth_svgs, history_svg
from situate.report.search_wording import case_lines, describe_shrinking, explanation_sentences
from situate.report.sequence import requirement_diagram
from situate.report.sequence_svg import sequence_svg
from situate.search.explaining.explanation import Explanation
from situate.search.shrinking.shrunk import Shrunk
from situate.search.table import SearchHistory
from situate.store.layout import RESULTS, RunId
from situate.store.results import Results

_KINDS_REPLAYED = 20
"""And beyond these, the commonest of each further requirement."""
_LISTED = 300
"""Of anything of which results.json has all."""


@dataclass(frozen=True)
class Sources:
    """Where the results came from. The paths are as the user named them, for the commands on the page."""

    project: str
    out: str
    tests: Iterable[AbstractTest]
    records: Callable[[TraceResult], Iterable[Record]]
    shrunk: Sequence[Shrunk] = ()
    histories: Sequence[SearchHistory] = ()
    explanations: Sequence[Explanation] = ()
    falsified: Mapping[str, int] = field(default_factory=dict)  # for each requirement, the failures that a search kept
    falsify_out: str = ""  # that search's own folder


@dataclass(frozen=True)
class _FailureSection:
    """What the page shows of one kind of failure."""

    number: int
    kind: FailureKind
    command: str
    is_replayed: bool
    playback: Playback | None
    shrunk: tuple[Shrunk, Playback | None] | None


def report_page(specification: Specification, results: Results, sources: Sources) -> str:
    ahead = Counter[str]()  # for each goal, the tests that cover it before they run
    reasons: dict[str, str] = {}  # why each test was made
    intended: dict[str, tuple[str, ...]] = {}  # the constraints that each test breaks on purpose
    roles: dict[str, str] = {}  # each test's missions, further robots and expectations
    for test in sources.tests:
        roles[test.id] = " ".join(wording.roles(test))
        ahead.update(test.goals)
        reasons[test.id] = test.why
        intended[test.id] = test.violates
    sections = list(_failure_sections(specification, results, sources))
    with_runs = {trace.test for trace in results.traces}
    unrun = set(results.unrun) | (reasons.keys() - with_runs)
    broken = Counter[str]()  # for each constraint, the recordings that break it
    warnings = Counter[str]()
    for trace in results.traces:
        warnings.update(trace.warnings)
        if trace.test is None:  # a test may break one on purpose
            broken.update(trace.broken)
    map = map_of(specification)
    has_plans = any(section.playback or section.shrunk for section in sections)
    plots = [(history.search, history_svg(history)) for history in sources.histories]
    return (
        _environment()
        .get_template("report.html.j2")
        .render(
            results=results,
            sources=sources,
            results_file=RESULTS,
            listed=_LISTED,
            headline=wording.headline(results),
            unfinished=wording.unfinished(results),
            reproducing=lambda trace: reproducing(results, trace, sources.project, sources.out),
            lapsed=wording.lapsed(results),
            departed=wording.departed(results),
            omissions=wording.omissions(results),
            departure_hints=wording.departure_hints(results),
            map_definition=map_definition(map) if map and has_plans else "",
            roles=roles,
            assumptions=list(_assumptions(specification, results)),
            undecided=_undecided(results),
            unrun=len(unrun),
            broken=broken,
            warnings=warnings,
            failure_sections=sections,
            reasons=reasons,
            diagrams={name: sequence_svg(requirement_diagram(one)) for name, one in specification.requirements.items()},
            criteria=list(_criteria(specification, results, ahead)),
            matrix=list(_matrix(results, reasons, roles, intended, sections)),
            further=results.further and wording.describe_further(results.further),
            growth=growth_svgs(results.further) if results.further else [],
            evidence=_evidence(results),
            searches=[(search, plot) for search, plot in plots if plot],
            explanations=[(one, explanation_svg(one)) for one in sources.explanations],
        )
    )


def gallery_page(pictures: Mapping[str, Sequence[str]]) -> str:
    """Shows the picture files that stand under each heading."""
    return _environment().get_template("gallery.html.j2").render(pictures=pictures)


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("situate.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {
        "broken_assumptions": _broken_assumptions,
        "counted": wording.counted,
        "quoting": _quoting,
        "shell": shlex.quote,
        "short": _short,
        "shrinking": describe_shrinking,
        "parts": case_lines,
        "sentences": explanation_sentences,
    }
    return environment


def _broken_assumptions(trace: TraceResult) -> list[str]:
    return [f"{text[0].upper()}{text[1:]}." for text in wording.broken_assumptions(trace)]


def _assumptions(specification: Specification, results: Results) -> Iterator[tuple[Property, Markup, int]]:
    """Each with its diagram, and the number of traces that break it."""
    counts = Counter[str]()
    for trace in results.traces:
        counts.update({broken.name for broken in trace.broken_assumptions})
    for name, assumption in specification.assumptions.items():
        yield assumption, sequence_svg(requirement_diagram(assumption)), counts[name]


def _undecided(results: Results) -> Counter[str]:
    """For each requirement, the runs that went to their end and left it open."""
    counts = Counter[str]()
    for trace in results.traces:
        if trace.complete or not trace.error:
            counts.update(name for name, one in trace.requirements.items() if one.verdict == "inconclusive")
    return counts


def _quoting(text: str) -> Markup:
    """What stands in backticks is code."""
    parts = text.split("`")
    if len(parts) % 2 == 0:  # a backtick has no partner
        return Markup.escape(text)
    return Markup().join(Markup("<code>{}</code>").format(part) if at % 2 else part for at, part in enumerate(parts))


def _short(trace: TraceResult) -> str:
    """A run by its test and number."""
    run = RunId.of_trace(trace.path)
    return f"{trace.names[0] if trace.names else run.test}/{run.name}" if run else trace.path


def _failure_sections(specification: Specification, results: Results, sources: Sources) -> Iterator[_FailureSection]:
    kinds = dict(enumerate(failure_kinds(results.traces)[:_LISTED], 1))
    # The kinds come commonest first. Going backwards, each requirement ends with the number of its first.
    commonest = {kind.requirement: number for number, kind in reversed(kinds.items())}
    by_trace: dict[str, list[int]] = defaultdict(list)  # a long recording is read only once more
    for number, kind in kinds.items():
        if number <= _KINDS_REPLAYED or number == commonest[kind.requirement]:
            by_trace[kind.cases[0][0].path].append(number)
    played: dict[int, Playback | None] = {}
    for numbers in by_trace.values():
        failures = [(kinds[number].requirement, kinds[number].cases[0][1]) for number in numbers]
        trace = kinds[numbers[0]].cases[0][0]
        shown = playbacks(specification, sources.records(trace), failures, trace.broken_assumptions)
        played.update(zip(numbers, shown, strict=True))
    for number, kind in kinds.items():
        shrunk = None
        if case := shrunk_from(kind, sources.shrunk):
            records = sources.records(TraceResult(path=case.trace))
            shrunk = case, playbacks(specification, records, [(kind.requirement, case.failure)])[0]
        command = reproducing(results, kind.cases[0][0], sources.project, sources.out)
        yield _FailureSection(number, kind, command, number in played, played.get(number), shrunk)


def _criteria(
    specification: Specification, results: Results, ahead: Mapping[str, int]
) -> Iterator[tuple[str, str, list[HeatMap], int]]:
    """Each with its title, its heat maps, and the number of crossings that have none."""
    coverage = results.coverage
    in_run = hits_of(results.traces)
    # An older test's own list of goals may be out of date.
    ahead = {**ahead, **{gap.name: gap.ahead for gap in coverage.uncovered}}
    infeasible = {outcome.name for outcome in coverage.infeasible}
    for name in results.criteria:
        boxes = boxes_of(specification, name)
        maps = heat_maps(boxes, ahead, in_run, infeasible)
        yield name, boxes.criterion.title, maps, len(boxes.grid.crossings) - len(maps)


def _matrix(
    results: Results,
    reasons: Mapping[str, str],
    roles: Mapping[str, str],
    intended: Mapping[str, Sequence[str]],
    sections: Sequence[_FailureSection],
) -> Iterator[tuple[str, str, str, str, dict[int, int]]]:
    """The script builds rows from these: name, the verdicts' first letters, remarks, error, and failures by column."""
    columns = {name: at for at, name in enumerate(results.requirements)}
    failures: dict[str, dict[int, int]] = defaultdict(dict)
    for section in reversed(sections):
        for trace, _ in section.kind.cases:
            failures[trace.path][columns[section.kind.requirement]] = section.number
    for trace in results.traces:
        verdicts = "".join(
            trace.requirements[name].verdict[0] if name in trace.requirements else "i" for name in columns
        )
        unplanned = [name for name in trace.broken if name not in intended.get(trace.test or "", ())]
        broken = f"The trace breaks {', '.join(unplanned)}." if unplanned else ""
        missed = [f"Its {one.reason}." for one in trace.missed]
        about_test = reasons.get(trace.test or ""), roles.get(trace.test or "")
        remarks = " ".join(filter(None, [*about_test, *missed, broken, *_broken_assumptions(trace)]))
        yield _short(trace), verdicts, remarks, trace.error or "; ".join(trace.departures), failures.get(trace.path, {})


def _evidence(results: Results) -> list[tuple[str, str, TraceResult | None]]:
    """From each tag, by way of its requirements, to the first trace with the requirement's verdict."""
    rows = []
    for name, standing in results.requirements.items():
        witness = None if standing.verdict == "untriggered" else _first_with(results, name, standing.verdict)
        rows += [(tag, name, witness) for tag in standing.tags or ("",)]
    # Requirements without a tag come last.
    return sorted(rows, key=lambda row: (not row[0], row[0]))


def _first_with(results: Results, requirement: str, verdict: str) -> TraceResult | None:
    for trace in results.traces:
        if requirement in trace.requirements and trace.requirements[requirement].verdict == verdict:
            return trace
    return None
