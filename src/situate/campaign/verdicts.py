"""The verdicts on stored runs. A receipt remembers the last, so a trace is judged anew only after a change."""

import sys

from msgspec import UNSET
from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.campaign.judging import TraceJudge
from situate.campaign.sources import own_source
from situate.model.verdict import TraceResult
from situate.project.loader import Project
from situate.store.documents import digest
from situate.store.folder import OutputFolder
from situate.store.layout import RunId
from situate.store.results import has_failed
from situate.store.runs import Receipt


class StoredVerdicts:
    def __init__(self, project: Project, folder: OutputFolder) -> None:
        self._project, self._folder = project, folder
        self.judge = digest(f"{project.digest} {own_source()}".encode())
        """All but the trace that decides a verdict."""

    def of(self, run: RunId) -> TraceResult:
        """Raises InputError if the trace cannot be judged under the present model."""
        receipt = self._folder.runs.receipt(run)
        result = self.remembered(receipt, digest(self._folder.runs.trace(run))) if receipt else None
        if result is None:
            judge = TraceJudge.of(self._project).noting_demands()
            result = replace(judge.judge_file(self._folder.path / run.trace), path="")
            if receipt and self._folder.is_locked:
                self._folder.runs.remember(run, receipt, self.judge, result)
        return as_listed(run, result, receipt)

    def remembered(self, receipt: Receipt, trace_digest: str) -> TraceResult | None:
        is_current = receipt.judge == self.judge and receipt.result and receipt.result.sha256 == trace_digest
        return receipt.result if is_current else None

    def has_failed(self, run: RunId) -> bool:
        """When it was last judged. One that never was, and cannot be, is not known to have passed."""
        receipt = self._folder.runs.receipt(run)
        if receipt and receipt.result:
            return has_failed(receipt.result)
        try:
            return has_failed(self.of(run))
        except InputError:
            return True


def as_listed(run: RunId, result: TraceResult, receipt: Receipt | None) -> TraceResult:
    """The verdicts as the results list them: under the run's path, and with its notes among the warnings."""
    result = replace(result, path=run.trace, test=result.test or run.test, sut=result.sut or run.sut, demands=UNSET)
    # The goals' names are most of a verdict's memory, and the runs of a campaign can share them.
    result = replace(result, covered=tuple(map(sys.intern, result.covered)))
    return with_warnings(result, receipt.notes if receipt else ())


def with_warnings(trace: TraceResult, warnings: tuple[str, ...]) -> TraceResult:
    """What keeps the trace from passing is said as that, and not as a warning too."""
    added = [text for text in warnings if text not in trace.departures]
    return replace(trace, warnings=tuple(dict.fromkeys((*trace.warnings, *added))))
