"""Holds a report against the one that its results give, by drawing that anew.

What a page has from beyond a bundle cannot be drawn again: the searches, the shrunk cases, the paths in its commands,
and the replays, which take in the simulators' files. Those parts are cut out of both pages. The rest must be the same
letter for letter, with the style and the script.
"""

import base64
import dataclasses
import re
import zlib
from collections.abc import Iterable, Mapping

import msgspec
from msgspec.structs import replace

from situate.evidence.contents import trace_and_scene
from situate.model.trace import Record
from situate.model.verdict import TraceResult
from situate.project.loader import Project
from situate.report.html import report_page
from situate.report.replay.data import RunReplay
from situate.report.replay.reader import ReplayReader
from situate.report.run_list import RunList
from situate.report.sources import sources_of
from situate.store.folder import OutputFolder
from situate.store.results import Results

_NOT_DRAWN_AGAIN = re.compile(
    "|".join(
        (
            r'<section id="searches">.*?</section>',
            r'<a href="#searches">Searches</a>',
            r'<details class="shrunk".*?</details>',
            r'<div id="bound".*?</div>\s*</div>',
            r"(?<=<code>)situate [^<]*",
            r'(?<=reproduces it">)situate [^<]*',
            r'data-command="[^"]*"',
            r'<script type="text/plain" id="[\w-]+">[\w+/=]*</script>',  # the packed data
        )
    ),
    re.DOTALL,
)
_RUN_LIST = re.compile(r'<script type="text/plain" id="run-list">([\w+/=]*)</script>')
_SECTION = re.compile(r'<section id="(\w+)"')
_LONGEST_RUN_LIST = 200_000_000


class _NoReplays(ReplayReader):
    def replay(self, trace: TraceResult, most_records: int | None = None) -> RunReplay:
        return RunReplay(problem="It is not compared.")


def wrong_part(project: Project, folder: OutputFolder, results: Results, falsified: Mapping[str, int]) -> str | None:
    """The first part of the folder's page that does not follow from the results, in words."""
    stored = folder.page.read_bytes().decode(errors="replace")
    drawn = _drawn(project, folder, results, falsified)
    stored_parts, drawn_parts = _parts(stored), _parts(drawn)
    if [name for name, _ in stored_parts] != [name for name, _ in drawn_parts]:
        return "its sections"
    for (name, text), (_, expected) in zip(stored_parts, drawn_parts, strict=True):
        if text != expected:
            return name
    return None if _run_list(stored) == _run_list(drawn) else "its table of runs"


def _drawn(project: Project, folder: OutputFolder, results: Results, falsified: Mapping[str, int]) -> str:
    sources = sources_of(project, folder, results)

    def records(trace: TraceResult) -> Iterable[Record]:
        """From where the files are now."""
        path, scene = trace_and_scene(folder, trace)
        return sources.records(replace(trace, path=str(path.absolute()), scene=scene and str(scene)))

    reader = _NoReplays(project, folder)
    reduced = dataclasses.replace(sources, reader=reader, records=records, shrunk=(), falsified=falsified)
    return report_page(project.specification, results, reduced).encode(errors="replace").decode()


def _parts(page: str) -> list[tuple[str, list[str]]]:
    """Each with its name and its words. The head comes last, as its title only repeats the answer."""
    head, *rest = _SECTION.split(_NOT_DRAWN_AGAIN.sub("", page))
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
