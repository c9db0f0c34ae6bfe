"""The runs of the shrunk cases, which a page replays though they are not among its results."""

from collections.abc import Iterable, Iterator
from itertools import islice

from situate.campaign.failures import FailureKind
from situate.model.verdict import TraceResult
from situate.report.packing import MOST_RECORDS_OF_ONE
from situate.report.replay.data import RunReplay
from situate.report.sources import Sources
from situate.search.shrinking.shrunk import Shrunk, shrunk_from
from situate.store.layout import RunId, search_folder

_MOST_CASES = 40


def shrunk_runs(sources: Sources, kinds: Iterable[FailureKind]) -> Iterator[tuple[Shrunk, TraceResult, RunReplay]]:
    """Of the cases that were shrunk from these failures, if their traces can still be judged."""
    cases = {case.trace: case for kind in kinds for case in shrunk_from(kind, sources.shrunk)}
    reader = sources.reader.of_search("shrink")
    for case in islice(cases.values(), _MOST_CASES):
        run = RunId.of_trace(case.trace.removeprefix(f"{search_folder('shrink')}/"))
        if trace := run and reader.judged(run):
            yield case, trace, reader.replay(trace, MOST_RECORDS_OF_ONE)
