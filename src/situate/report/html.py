"""Results as one self-contained web page: first the answer, then the evidence."""

import operator
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from situate.coverage.boxes import boxes_of
from situate.coverage.summary import hits_of
from situate.model.scenario import Property
from situate.model.specification import Specification
from situate.model.verdict import TraceResult
from situate.report import wording
from situate.report.aims import Aims
from situate.report.cards import Card, cards_of, detail_of
from situate.report.goal_table import GoalTable, goal_rows, why_uncovered
from situate.report.goal_wording import KINDS
from situate.report.heat_map import HeatMap, heat_maps
from situate.report.map_svg import map_definition
from situate.report.packing import import_map
from situate.report.page_data import empty_page_data, page_data
from situate.report.plan_svg import map_of
from situate.report.playback import Playback, playbacks
from situate.report.plots import explanation_svg, growth_svgs, history_svg
from situate.report.reproducer import Reproducer
from situate.report.run_list import RequirementRow, TestSummary, key_of, label_of, source_of
from situate.report.search_wording import case_lines, describe_shrinking, explanation_sentences
from situate.report.sequence import requirement_diagram
from situate.report.sequence_svg import sequence_svg
from situate.report.sources import Sources
from situate.search.shrinking.shrunk import Shrunk, shrunk_from
from situate.store.layout import RESULTS
from situate.store.results import Results, has_failed

_KINDS_REPLAYED = 20
"""And beyond these, the commonest of each further requirement."""
_SHRUNK_REPLAYED = 3
"""Of one card."""
_LISTED = 300
"""Of anything of which results.json has all."""


@dataclass(frozen=True)
class _FailureSection:
    """What the page shows of one card of failures."""

    number: int
    card: Card
    command: str
    is_replayed: bool
    playback: Playback | None
    shrunk: list[tuple[Shrunk, Playback | None]]


def report_page(specification: Specification, results: Results, sources: Sources) -> str:
    tests = {test.id: TestSummary.of(test) for test in sources.tests}
    reproducing = Reproducer(results, sources.project, sources.out)
    sections = list(_failure_sections(specification, results, sources, reproducing))
    unrun = set(results.unrun) | (tests.keys() - {trace.test for trace in results.traces})
    criteria = list(_criteria(specification, results, tests.values()))
    drawn = {cell.goal for _, _, maps, _ in criteria for map in maps for cell in map.cells}
    goals = GoalTable(goal_rows(specification, results, sources.own_goals), drawn)
    kinds = [kind for section in sections for kind in section.card.kinds]
    data = page_data(specification, results, sources, tests, goals, kinds)
    map = map_of(specification)
    has_plans = any(section.playback or section.shrunk for section in sections)
    plots = [(history.search, history_svg(history)) for history in sources.histories]
    template = page_environment().get_template("report.html.j2")
    return template.render(
        results=results,
        sources=sources,
        listed=_LISTED,
        headline=wording.headline(results),
        unfinished=wording.unfinished(results),
        reproducing=reproducing,
        lapsed=wording.lapsed(results),
        departed=wording.departed(results),
        omissions=wording.omissions(results),
        partial=wording.why_partial(results),
        aims=Aims(specification),
        departure_hints=wording.departure_hints(results),
        map_definition=map_definition(map) if map and has_plans else "",
        tests=tests,
        data=data,
        goals=goals,
        goal_words={row.name: row.words for row in goals.all},
        failing=Counter((row.metric, row.kind) for row in goals.all if row.state == "failing"),
        traces={trace.path: trace for trace in results.traces},
        meanings=KINDS,
        requirements=[RequirementRow(name, one.title, one.tags) for name, one in results.requirements.items()],
        assumptions=list(_assumptions(specification, results)),
        undecided=_undecided(results),
        unrun=len(unrun),
        broken=wording.broken_constraints(results),
        warnings=Counter(chain.from_iterable(trace.warnings for trace in results.traces)),
        failure_sections=sections,
        diagrams={name: sequence_svg(requirement_diagram(one)) for name, one in specification.requirements.items()},
        criteria=criteria,
        further=results.further and wording.describe_further(results.further),
        growth=growth_svgs(results.further) if results.further else [],
        evidence=_evidence(results),
        provenance=wording.evidence_lines(results)[: 1 + len(results.systems)] if results.date else [],
        searches=[(search, plot) for search, plot in plots if plot],
        explanations=[(one, explanation_svg(one)) for one in sources.explanations],
    )


def campaign_page(
    specification: Specification, requirements: list[RequirementRow], results: Results, sources: Sources
) -> str:
    """For a folder without results. Its script asks `situate view` for the runs as they come."""
    data = empty_page_data(specification, requirements, sources)
    template = page_environment().get_template("campaign.html.j2")
    return template.render(results=results, sources=sources, data=data, requirements=requirements)


@cache
def page_environment() -> Environment:
    """It keeps the templates that it has compiled, which takes longer than to fill them."""
    environment = Environment(
        loader=PackageLoader("situate.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals |= {"address": _address, "import_map": import_map, "results_file": RESULTS}
    environment.tests["contains"] = operator.contains
    environment.filters |= {
        "broken_assumptions": lambda trace: map(wording.sentence, wording.broken_assumptions(trace)),
        "detail": detail_of,
        "key": key_of,
        "source": source_of,
        "source_words": wording.describe_source,
        "why_uncovered": why_uncovered,
        "counted": wording.counted,
        "quoting": _quoting,
        "shell": shlex.quote,
        "short": label_of,
        "shrinking": describe_shrinking,
        "parts": case_lines,
        "sentences": explanation_sentences,
    }
    return environment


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


def _address(view: str, **parameters: str) -> str:
    """Of a view that the page's script shows, such as `#runs?goal=…`."""
    given = {name: value for name, value in parameters.items() if value != ""}
    return f"#{view}?{urlencode(given, safe='/', errors='replace')}"


def _failure_sections(
    specification: Specification, results: Results, sources: Sources, reproducing: Reproducer
) -> Iterator[_FailureSection]:
    cards = dict(enumerate(cards_of(results.traces, sources.shrunk)[:_LISTED], 1))
    kinds = {number: card.kinds[0] for number, card in cards.items()}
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
    for number, card in cards.items():
        shrunk = list(_shrunk_cases(specification, sources, card))
        command = reproducing(kinds[number].cases[0][0])
        yield _FailureSection(number, card, command, number in played, played.get(number), shrunk)


def _shrunk_cases(
    specification: Specification, sources: Sources, card: Card
) -> Iterator[tuple[Shrunk, Playback | None]]:
    """Two faults may look alike, so a card has the case of each cause."""
    cases: dict[tuple[int, str], Shrunk] = {}
    for number, kind in enumerate(card.kinds):
        cases |= {(number, case.cause): case for case in shrunk_from(kind, sources.shrunk)}
    for index, case in enumerate(cases.values()):
        playback = None
        if index < _SHRUNK_REPLAYED:
            records = sources.records(TraceResult(path=case.trace))
            playback = playbacks(specification, records, [(case.requirement, case.failure)])[0]
        yield case, playback


def _criteria(
    specification: Specification, results: Results, tests: Iterable[TestSummary]
) -> Iterator[tuple[str, str, list[HeatMap], int]]:
    """Each with its title, its heat maps, and the number of crossings that have none."""
    coverage = results.coverage
    in_run = hits_of(results.traces)
    failed = hits_of([trace for trace in results.traces if has_failed(trace)])
    ahead = dict(Counter(goal for test in tests for goal in test.goals))
    ahead |= {gap.name: gap.ahead for gap in coverage.uncovered}  # an older test's own list may be out of date
    infeasible = {outcome.name for outcome in coverage.infeasible}
    for name in results.criteria:
        boxes = boxes_of(specification, name)
        maps = heat_maps(boxes, ahead, in_run, failed, infeasible)
        yield name, boxes.criterion.title, maps, len(boxes.grid.crossings) - len(maps)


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
