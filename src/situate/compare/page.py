"""A comparison as one self-contained web page. Its player is the report's, which takes two runs at once."""

from collections.abc import Iterator, Mapping
from itertools import islice

from situate.compare import wording
from situate.compare.comparison import Change, Comparison, Move
from situate.compare.rates import LEVEL
from situate.compare.sides import Pairing, Side, SideRun
from situate.project.loader import Project
from situate.report.goal_table import GoalTable
from situate.report.html import page_environment
from situate.report.packing import MOST_BYTES, MOST_RECORDS, MOST_RECORDS_OF_ONE, MOST_REPLAYS, packed
from situate.report.page_data import MOST_ROWS, PageData
from situate.report.replay.data import Ground
from situate.report.replay.ground import ground_of
from situate.report.replay.reader import ReplayReader
from situate.report.run_list import RequirementRow, RowMaker, RunList, RunRow, TestSummary, key_of, label_of
from situate.report.wording import sentence

_LISTED = 200
"""Tests of one requirement and kind. The JSON has all."""
_NO_ROOM = "To stay small, this file does not hold it. Compare its test alone, with `--test`."
_NO_PROJECT = "It needs the project: `situate compare PROJECT OLD NEW`."

_Entry = tuple[str, str]
"""A run on the page: "old" or "new", and the path of its trace."""


def comparison_page(comparison: Comparison, pairing: Pairing, project: Project | None) -> str:
    sides = {"old": pairing.old, "new": pairing.new}
    runs = {(whose, run.id.trace): run for whose, side in sides.items() for run in side.runs}
    groups = list(dict.fromkeys(_by_interest(comparison, pairing)))
    listed = list(dict.fromkeys(entry for group in groups for entry in group))[:MOST_ROWS]
    standings = {**pairing.old.results.requirements, **pairing.new.results.requirements}
    requirements = [RequirementRow(name, one.title, one.tags) for name, one in standings.items()]

    maker = RowMaker(project.specification if project else None, standings, GoalTable(()))
    readers = {whose: ReplayReader(project, side.folder) for whose, side in sides.items()} if project else {}
    labels = {"old": comparison.old.label, "new": comparison.new.label}
    rows = {}
    for whose, path in listed:
        run = runs[whose, path]
        row = rows[whose, path] = _row(maker, sides[whose], run, readers.get(whose))
        row.key = f"{whose}/{row.key}"
        row.label = f"{whose} ({labels[whose]}) {label_of(run.result)}"
        row.problem = _NO_ROOM if project else _NO_PROJECT
    replays = _replays(groups, runs, rows, readers) if project else []

    def keys(one: Change | Move) -> dict[str, str]:
        """The parameters of the address that opens its runs."""
        found = [f"{whose}/{key_of(runs[whose, path].result)}" for whose, path in _entries(one)]
        return dict(zip(("id", "with"), found, strict=False))

    run_list = RunList(requirements=requirements, goals=[], runs=list(rows.values()), with_deadline=maker.with_deadline)
    ground = ground_of(project.specification) if project else Ground()
    data = PageData(run_list=packed(run_list), ground=packed(ground), command="", replays=replays)
    template = page_environment().get_template("comparison.html.j2")
    return template.render(
        comparison=comparison,
        data=data,
        requirements=requirements,
        standings=standings,
        wording=wording,
        sentence=sentence,
        keys=keys,
        listed=_LISTED,
        level=LEVEL,
    )


def _entries(one: Change | Move) -> tuple[_Entry, ...]:
    return tuple((whose, path) for whose, path in (("old", one.old_trace), ("new", one.new_trace)) if path)


def _by_interest(comparison: Comparison, pairing: Pairing) -> Iterator[tuple[_Entry, ...]]:
    """The runs that are to be seen together. Each requirement's first case comes before any second one."""
    for by_requirement in wording.groups(comparison).values():
        yield from (_entries(changes[0]) for changes in by_requirement.values())
    shifts = [*comparison.margins, *(one.times for one in comparison.missions)]
    yield from (_entries(shift.largest) for shift in shifts if shift and shift.largest)
    yield from map(_entries, comparison.changes)
    yield from ((("old", pair.old.id.trace), ("new", pair.new.id.trace)) for pair in pairing.pairs)
    for whose, runs in ("new", pairing.only_new), ("old", pairing.only_old):
        yield from (((whose, run.id.trace),) for run in runs)


def _row(maker: RowMaker, side: Side, run: SideRun, reader: ReplayReader | None) -> RunRow:
    test = side.folder.suite.read(run.id.test)
    logs = reader.stored_demands(run.result) if reader and maker.with_deadline else None
    row = maker.of_run(run.result, TestSummary.of(test) if test else None, logs)
    if run.played is None:
        row.error = f"This run {run.problem}."
    return row


def _replays(
    groups: list[tuple[_Entry, ...]],
    runs: Mapping[_Entry, SideRun],
    rows: Mapping[_Entry, RunRow],
    readers: Mapping[str, ReplayReader],
) -> list[str]:
    """Within a report's limits, which are looked at between pairs. Each row is told which replay is its own."""
    replays: list[str] = []
    size = 0
    for group in islice(groups, MOST_REPLAYS // 2):
        if size >= MOST_BYTES or sum(reader.records_read for reader in readers.values()) >= MOST_RECORDS:
            break
        for entry in group:
            row = rows.get(entry)
            if row is None or row.problem != _NO_ROOM:
                continue
            replay = readers[entry[0]].replay(runs[entry].result, MOST_RECORDS_OF_ONE)
            row.problem = replay.problem
            if not replay.problem:
                row.replay = len(replays)
                replays.append(packed(replay))
                size += len(replays[-1])
    return replays
