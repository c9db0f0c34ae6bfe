"""The data that a page's script works on: the list of runs, the site's ground, and the replays that find room."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from shlex import join

from situate.campaign.failures import FailureKind
from situate.model.specification import Specification
from situate.report.goal_table import GoalTable
from situate.report.packing import PackedReplays, pack_replays, packed
from situate.report.replay.ground import ground_of
from situate.report.reproducer import Reproducer
from situate.report.run_list import RequirementRow, RowMaker, RunList, RunRow, TestSummary, worst_first
from situate.report.search_wording import describe_shrinking
from situate.report.shrunk_runs import shrunk_runs
from situate.report.sources import Sources
from situate.store.documents import as_json, digest
from situate.store.results import Results

MOST_ROWS = 10_000
_PLAIN_ROWS = 500


@dataclass(frozen=True, kw_only=True)
class PageData:
    """The texts are packed."""

    run_list: str
    ground: str
    command: str  # that serves the folder
    replays: Sequence[str] = ()
    plain_rows: Sequence[RunRow] = ()  # for a reader without JavaScript
    case_list: str = ""  # the rows of the shrunk cases, whose replays follow those of the runs
    cases: frozenset[str] = frozenset()  # their keys
    with_replay: int = 0  # of the runs
    without_room: int = 0  # the runs whose replays it does not hold, though they could be made
    unlisted: int = 0  # the runs that it does not even list
    results_digest: str = ""  # if it lists all: by this `situate view` knows that it can serve the page as it is


def page_data(
    specification: Specification,
    results: Results,
    sources: Sources,
    tests: Mapping[str, TestSummary],
    goals: GoalTable,
    kinds: Sequence[FailureKind],
) -> PageData:
    listed = worst_first(results.traces)[: None if sources.is_served else MOST_ROWS]
    held = PackedReplays()
    if not sources.is_served:
        held = pack_replays(sources.reader, listed, kinds, Reproducer(results, sources.project, sources.out))
    maker = RowMaker(specification, results.requirements, goals)
    rows: list[RunRow] = []
    replays: list[str] = []
    for trace in listed:
        logs = sources.reader.stored_demands(trace) if maker.with_deadline else None
        row = maker.of_run(trace, tests.get(trace.test or ""), logs)
        row.problem = held.problems.get(trace.path, "")
        if trace.path in held.replays:
            row.replay = len(replays)
            replays.append(held.replays[trace.path])
        rows.append(row)
    with_runs = {trace.test for trace in results.traces}
    rows += [maker.of_unrun(id, test) for id, test in tests.items() if id not in with_runs][:MOST_ROWS]

    cases = []
    for case, trace, replay in shrunk_runs(sources, kinds):
        row = maker.of_run(trace, None, None)
        row.key, row.test, row.replay = case.trace, "", len(replays)
        row.label = f"Shrunk case of {case.requirement or 'a crash'}"
        row.why = describe_shrinking(case)
        cases.append(row)
        replays.append(packed(replay))

    requirements = [RequirementRow(name, one.title, one.tags) for name, one in results.requirements.items()]
    run_list = RunList(requirements=requirements, goals=goals.rows, runs=rows, with_deadline=maker.with_deadline)
    unlisted = len(results.traces) - len(listed)
    return PageData(
        run_list=packed(run_list),
        ground=packed(ground_of(specification)),
        command=_command(sources),
        replays=replays,
        case_list=packed(cases),
        cases=frozenset(row.key for row in cases),
        with_replay=len(held.replays),
        plain_rows=[row for row in rows[:_PLAIN_ROWS] if row.key],
        without_room=0 if sources.is_served else len(results.traces) - len(held.replays) - len(held.problems),
        unlisted=unlisted,
        results_digest="" if unlisted or sources.is_served else digest(as_json(results)),
    )


def empty_page_data(specification: Specification, requirements: list[RequirementRow], sources: Sources) -> PageData:
    """For a campaign whose runs are yet to come."""
    maker = RowMaker(specification, [one.name for one in requirements], GoalTable(()))
    run_list = RunList(requirements=requirements, goals=[], runs=[], with_deadline=maker.with_deadline)
    return PageData(run_list=packed(run_list), ground=packed(ground_of(specification)), command=_command(sources))


def _command(sources: Sources) -> str:
    return join(["situate", "view", sources.project, "--out", sources.out])
