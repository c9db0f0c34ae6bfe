"""Follows the runs that a campaign leaves in its folder, before there are any results."""

from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.campaign.verdicts import StoredVerdicts, as_listed
from situate.model.verdict import TraceResult
from situate.oracle.demand_log import unpack_logs
from situate.project.loader import Project
from situate.report.run_list import RowMaker, RunRow, TestSummary, key_of
from situate.store.folder import OutputFolder
from situate.store.layout import RECEIPT, RunId

_BATCH = 300
"""Runs that one look takes in, so that a page fills at once, however many there are."""


class Change(Struct, frozen=True):
    key: str
    row: RunRow | None  # None if the run is gone, or is being made anew


class Follower:
    def __init__(self, project: Project, folder: OutputFolder, sut: str | None, rows: RowMaker, since: int) -> None:
        """`since` is when the campaign began, in the nanoseconds of a file's time."""
        self._folder, self._sut, self._rows, self._since = folder, sut, rows, since
        self._verdicts = StoredVerdicts(project, folder)
        self._seen: dict[RunId, tuple[int, int]] = {}  # when each run's receipt and trace were written
        self.traces: dict[str, TraceResult] = {}  # by key
        self.changes: list[Change] = []  # a page asks for those that it has not had
        self.planned = 0

    def look(self) -> bool:
        """Returns whether there is more to take in."""
        sut = self._sut or self._folder.system(None)
        plan = self._folder.runs.plans().get(sut or "")
        # Until a campaign has decided which runs it replaces, the older ones must not pass for its own.
        runs = self._folder.runs.ids(sut) if sut and plan and not plan.is_pending else []
        self.planned = sum(plan.runs.values()) if plan and not plan.is_pending else 0
        written = {run: times for run in runs if (times := self._written(run))}
        for run in self._seen.keys() - written.keys():
            del self._seen[run]
            self._drop(run)
        new = [run for run, times in written.items() if self._seen.get(run) != times]
        for run in new[:_BATCH]:
            self._seen[run] = written[run]
            self._take(run)
        return len(new) > _BATCH

    def _written(self, run: RunId) -> tuple[int, int] | None:
        with suppress(OSError):  # the campaign may just have deleted it
            receipt, trace = self._folder.path / run.folder / RECEIPT, self._folder.path / run.trace
            return receipt.stat().st_mtime_ns, trace.stat().st_mtime_ns
        return None

    def _take(self, run: RunId) -> None:
        folder = self._folder
        is_inside = all(map(folder.holds, (folder.path / run.folder / RECEIPT, folder.suite.definition(run.test))))
        receipt = folder.runs.receipt(run) if is_inside else None
        result = self._verdicts.remembered(receipt, receipt.trace) if receipt and not receipt.superseded else None
        if receipt and not receipt.superseded and self._seen[run][0] > self._since:
            result = receipt.result  # it is the campaign's own, even if the model has been edited meanwhile
        if result is None:
            self._drop(run)
            return
        test = None
        with suppress(InputError):
            test = folder.suite.read(run.test)
        trace = replace(as_listed(run, result, receipt), names=test.names if test else ())
        logs = unpack_logs(result.demands) if result.demands else None
        self.traces[key_of(trace)] = trace
        row = self._rows.of_run(trace, TestSummary.of(test) if test else None, logs)
        self.changes.append(Change(key_of(trace), row))

    def _drop(self, run: RunId) -> None:
        key = key_of(TraceResult(path=run.trace))
        if self.traces.pop(key, None):
            self.changes.append(Change(key, None))
