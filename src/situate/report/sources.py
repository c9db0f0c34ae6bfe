"""Gathers what a page shows besides the results: the tests, the traces, and what the searches have left."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from situate.base.diagnostic import InputError
from situate.campaign.judging import open_judged
from situate.campaign.summing import standings_of
from situate.campaign.workspace import pipeline_of
from situate.coverage.goal import Goal
from situate.model.context import AbstractTest
from situate.model.trace import Record
from situate.model.verdict import TraceResult
from situate.project.loader import Project
from situate.report.replay.reader import ReplayReader
from situate.report.run_list import RequirementRow
from situate.search.explaining.explanation import Explanation
from situate.search.falsified import Falsified
from situate.search.shrinking.shrunk import Shrinkage, Shrunk
from situate.search.table import SearchHistory
from situate.store.folder import OutputFolder
from situate.store.results import Results


@dataclass(frozen=True, kw_only=True)
class Sources:
    """Where the results came from. The paths are as the user named them, for the commands on the page."""

    project: str
    out: str
    is_served: bool  # the page asks `situate view` for each replay, and lists any number of runs
    reader: ReplayReader
    tests: Iterable[AbstractTest]
    records: Callable[[TraceResult], Iterable[Record]]
    own_goals: Sequence[Goal] = ()  # a net's
    shrunk: Sequence[Shrunk] = ()
    histories: Sequence[SearchHistory] = ()
    explanations: Sequence[Explanation] = ()
    falsified: Mapping[str, int] = field(default_factory=dict)  # for each requirement, the failures that a search kept
    falsify_out: str = ""  # that search's own folder


def sources_of(project: Project, folder: OutputFolder, results: Results, *, is_served: bool = False) -> Sources:
    """With what the searches have left in the folder for this model. A served page has nothing from outside it."""
    reader = ReplayReader(project, folder, is_confined=is_served)

    def records(trace: TraceResult) -> Iterator[Record]:
        """Nothing, if the trace is gone."""
        if reader.may_read(trace):
            with suppress(InputError):
                yield from open_judged(project, folder.path, trace).records()

    def tests() -> Iterator[AbstractTest]:
        for id in folder.suite.ids():
            if reader.allows(folder.suite.definition(id)) and (test := folder.suite.read(id)):
                yield test

    searches = {search.name: search for search in folder.searches() if reader.allows(search.path)}
    shrinkage = searches["shrink"].summary(Shrinkage) if "shrink" in searches else None
    search = searches["falsify"].summary(Falsified) if "falsify" in searches else None
    falsified: Counter[str] = Counter()
    if search and search.model == project.digest and results.sut in (None, search.sut):
        for failure in search.failures:
            falsified.update(failure.violated.keys())
    histories = [inner.history(SearchHistory) for inner in searches.values()]
    explanations: list[Explanation] = []
    for inner in (folder, *searches.values()):
        explanations += inner.explanations(Explanation)
    goals = folder.suite.goals() if project.system else None
    return Sources(
        project=str(project.folder),
        out=str(folder.path),
        is_served=is_served,
        reader=reader,
        tests=tests(),
        records=records,
        own_goals=pipeline_of(project).own_goals(goals.goals) if goals else (),
        shrunk=shrinkage.cases if shrinkage and shrinkage.model == project.digest else (),
        histories=[history for history in histories if history],
        explanations=explanations,
        falsified=falsified,
        falsify_out=str(folder.search("falsify").path),
    )


def headings_of(project: Project) -> list[RequirementRow]:
    """Of the requirements, and of a net's checks."""
    standings = standings_of(project, pipeline_of(project).checks, ())
    return [RequirementRow(name, standing.title, standing.tags) for name, standing in standings.items()]
