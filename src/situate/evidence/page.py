"""Draws a bundle's report anew: to hold the packed one against it, or to be read in its place.

The replays take in the simulators' files, which are not packed, and the commands name the paths of another machine. So
these are blanked in both pages, each in its own place only, and neither can hold markup. The rest must be the same
letter for letter, with the style and the script.
"""

import base64
import dataclasses
import re
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec
from msgspec.structs import replace

from situate.evidence.archive import OUT
from situate.evidence.contents import trace_and_scene
from situate.model.trace import Record
from situate.model.verdict import TraceResult
from situate.project.loader import Project
from situate.report.html import report_page
from situate.report.replay.data import RunReplay
from situate.report.replay.reader import ReplayReader
from situate.report.run_list import RunList
from situate.report.sources import Sources, sources_of
from situate.store.folder import OutputFolder
from situate.store.layout import RunId
from situate.store.results import Results

_PACKED = r"[\w+/=]*</script>"
_NOT_DRAWN_AGAIN = re.compile(
    "|".join(
        (
            r"(?<=<code>)situate [^<]*",
            r'(?<=reproduces it">)situate [^<]*',
            r'data-command="[^"]*"',
            rf'(?<=id="run-list">){_PACKED}',
            rf'(?<=id="case-list">){_PACKED}',
            rf'(?<=id="ground">){_PACKED}(\s*<script type="text/plain" id="replay-\d+">{_PACKED})*',
            # The note on the replays that found no room.
            r'</noscript>(\s*<div id="bound" class="card">\s*<p>To stay small, this file holds the replays of '
            r"\d+ runs?, the failing ones first, and not those of the other \d+\.\s*"
            r"(The table leaves out the best \d+\.)?\s*This shows every run of the folder:</p>\s*"
            r'<div class="command"><pre>situate [^<]*</pre><button type="button">Copy</button></div>\s*</div>)?',
        )
    )
)
_BLANK = "\N{OBJECT REPLACEMENT CHARACTER}"
_RUN_LIST = re.compile(r'<script type="text/plain" id="run-list">([\w+/=]*)</script>')
_SECTION = re.compile(r'<section id="(\w+)"')
_LONGEST_RUN_LIST = 200_000_000


class _NoReplays(ReplayReader):
    def replay(self, trace: TraceResult, most_records: int | None = None) -> RunReplay:
        return RunReplay(problem="It is not compared.")


class _BundleReader(ReplayReader):
    """Reads nothing outside the unpacked bundle, and no catalogue, which may name templates and robots' models."""

    catalogue = None

    def allows(self, path: Path) -> bool:
        return path.resolve().is_relative_to(self._folder.path.parent)

    def replay(self, trace: TraceResult, most_records: int | None = None) -> RunReplay:
        return super().replay(trace if RunId.of_trace(trace.path) else _moved(self._folder, trace), most_records)


def without_searches(sources: Sources) -> Sources:
    """A bundle has no files of searches or of shrunk cases, so nobody could check what its page said of them."""
    return dataclasses.replace(sources, shrunk=(), histories=(), explanations=())


def own_page(project: Project, folder: OutputFolder, results: Results, falsified: Mapping[str, int]) -> str:
    """Of an unpacked bundle, with replays. It takes nothing from the packed page."""
    sources = _sources(project, folder, results, falsified, _BundleReader(project, folder))
    named = dataclasses.replace(sources, project="PROJECT", out=OUT, falsify_out="SEARCH")
    return report_page(project.specification, results, named)


def wrong_part(project: Project, folder: OutputFolder, results: Results, falsified: Mapping[str, int]) -> str | None:
    """The first part of the folder's page that does not follow from the results, in words."""
    stored = folder.page.read_bytes().decode(errors="replace")
    sources = _sources(project, folder, results, falsified, _NoReplays(project, folder))
    drawn = report_page(project.specification, results, sources).encode(errors="replace").decode()
    stored_parts, drawn_parts = _parts(stored), _parts(drawn)
    if [name for name, _ in stored_parts] != [name for name, _ in drawn_parts]:
        return "its sections"
    for (name, text), (_, expected) in zip(stored_parts, drawn_parts, strict=True):
        if text != expected:
            return name
    return None if _run_list(stored) == _run_list(drawn) else "its table of runs"


def _sources(
    project: Project, folder: OutputFolder, results: Results, falsified: Mapping[str, int], reader: ReplayReader
) -> Sources:
    sources = without_searches(sources_of(project, folder, results))

    def records(trace: TraceResult) -> Iterable[Record]:
        return sources.records(_moved(folder, trace))

    return dataclasses.replace(sources, reader=reader, records=records, falsified=falsified)


def _moved(folder: OutputFolder, trace: TraceResult) -> TraceResult:
    """With the paths at which its files are now."""
    path, scene = trace_and_scene(folder, trace)
    return replace(trace, path=str(path.absolute()), scene=scene and str(scene))


def _parts(page: str) -> list[tuple[str, list[str]]]:
    """Each with its name and its words. The head comes last, as its title only repeats the answer."""
    head, *rest = _SECTION.split(_NOT_DRAWN_AGAIN.sub(_BLANK, page))
    sections = [(f"its section '{name}'", text.split()) for name, text in zip(rest[::2], rest[1::2], strict=True)]
    return [*sections, ("its head", head.split())]


def _run_list(page: str) -> RunList | None:
    """Without what comes from the replays. None if the page has none that can be read."""
    try:
        (text,) = _RUN_LIST.findall(page)
        content = zlib.decompressobj().decompress(base64.b64decode(text), _LONGEST_RUN_LIST)
        listed = msgspec.json.decode(content, type=RunList)
    except (ValueError, zlib.error, msgspec.DecodeError):
        return None
    for row in listed.runs:
        row.replay, row.problem = None, ""
        for column in listed.with_deadline:
            row.margins.pop(column, None)
    return listed
