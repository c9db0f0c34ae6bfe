"""Keeps what a program has printed out of a bundle, as it may hold a password.

The trace of a run that broke off or crashed quotes the program's last output. No verdict rests on those words, so the
bundle gets the trace without them, and results that are made from that trace.
"""

import re
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from situate.campaign.judging import TraceJudge
from situate.model.verdict import TraceResult
from situate.project.loader import Project
from situate.report.replay.data import RunReplay
from situate.report.replay.reader import ReplayReader
from situate.store.documents import digest
from situate.store.folder import OutputFolder
from situate.store.results import Results, has_failed

_LEAD_IN = "; its last output: "
_QUOTE = re.compile(f"{_LEAD_IN}.*", re.DOTALL)


def without_quotes(project: Project, folder: OutputFolder, results: Results) -> tuple[Results, dict[str, bytes]]:
    """The results, and the content of each run's trace that had a quote, by its path."""
    contents: dict[str, bytes] = {}
    changed: dict[str, TraceResult] = {}
    for trace in filter(has_failed, results.runs):
        content = (folder.path / trace.path).read_bytes()
        # An edited trace must not get a hash that fits.
        if _LEAD_IN.encode() in content and digest(content) == trace.sha256:
            contents[trace.path] = b"\n".join(map(_unquoted_line, content.split(b"\n")))
            found = TraceJudge.of(project).judge_run(contents[trace.path])
            changed[trace.path] = replace(
                trace, sha256=found.sha256, error=found.error, requirements=found.requirements
            )
    traces = tuple(changed.get(trace.path, trace) for trace in results.traces)
    return replace(results, traces=traces), contents


def _unquoted_line(line: bytes) -> bytes:
    return msgspec.json.encode(_unquoted(msgspec.json.decode(line))) if _LEAD_IN.encode() in line else line


def _unquoted(value: Any) -> Any:
    """A scene's run has the quote in its header's error, and a net's in a message's argument."""
    if isinstance(value, dict):
        return {key: _unquoted(inner) for key, inner in value.items()}
    if isinstance(value, str):
        return _QUOTE.sub("; its last output is left out of the bundle", value)
    return value


class UnquotedReader(ReplayReader):
    """Replays the traces that have lost their quotes in place of the folder's own."""

    def __init__(self, project: Project, folder: OutputFolder, files: dict[str, Path]) -> None:
        super().__init__(project, folder)
        self._files = files

    def packed(self, trace: TraceResult) -> TraceResult:
        """With the path of the file that goes into the bundle."""
        return replace(trace, path=str(self._files.get(trace.path, trace.path)))

    def replay(self, trace: TraceResult, most_records: int | None = None) -> RunReplay:
        return super().replay(self.packed(trace), most_records)
