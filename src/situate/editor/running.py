"""Runs a written test or a mission for an editor. This alone runs a project's code, and only when asked."""

import asyncio
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from situate.base.diagnostic import InputError
from situate.base.text import read_text
from situate.base.xml import SIZE_LIMIT
from situate.editor.background import PYTHON
from situate.editor.documents import Document
from situate.editor.projects import OpenProject, Projects
from situate.store.folder import OutputFolder
from situate.store.results import BAD_INPUT, PASSED, UNJUDGED, UNTESTED, VIOLATED, Results

RUNNABLE = ("test", "mission")
"""The kinds of declaration."""
_LONGEST_ERROR = 600


class RunOutcome(Struct, frozen=True):
    status: int  # as the command's exit status; 4 if the test satisfied no requirement
    message: str
    report: str | None = None  # a URI


def unsaved_files(projects: Projects, project: OpenProject) -> list[str]:
    """A run reads the disk. Its verdict would seem to be about what is on the screen."""
    names = []
    for path, document in projects.documents.items():
        if path in project.stamps:
            try:
                is_saved = Document(document.uri, read_text(Path(path), SIZE_LIMIT)).plain == document.plain
            except InputError:
                is_saved = False
            if not is_saved:
                names.append(Path(path).name)
    return names


class Runner:
    def __init__(self) -> None:
        self._running: dict[tuple[Path, str], asyncio.subprocess.Process] = {}

    def is_running(self, folder: Path, test: str) -> bool:
        return (folder, test) in self._running

    async def run(self, folder: Path, kind: str, test: str, out: Path) -> RunOutcome:
        """`out` is a new folder: the project's own results stay as they are."""
        choice = [f"--fragment={test}"] if kind == "mission" else [f"--test={test}", "--strategy=written"]
        options = *choice, f"--out={out}", "--jobs=1", "--no-shrink"
        command = *PYTHON, "-m", "situate", "run", str(folder), *options, "--allow-untested", "--json"
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            *command, cwd=folder, stdin=asyncio.subprocess.DEVNULL, stdout=pipe, stderr=pipe
        )
        self._running[folder, test] = process
        try:
            output, errors = await process.communicate()
        finally:
            self._running.pop((folder, test), None)
            _end(process)
        try:
            results = msgspec.json.decode(output, type=Results)
        except msgspec.DecodeError:
            results = Results()
        if not results.traces:
            reason = errors.decode(errors="replace").strip()[-_LONGEST_ERROR:]
            return RunOutcome(
                BAD_INPUT if process.returncode == BAD_INPUT else UNJUDGED, f"{test} did not run: {reason}"
            )
        page = OutputFolder(out).page
        status, words = verdict(results, process.returncode)
        return RunOutcome(status, f"{test} {words}. The report is {page}", page.as_uri())

    def stop(self) -> None:
        for process in self._running.values():
            _end(process)


def verdict(results: Results, status: int | None) -> tuple[int, str]:
    """Only the command's own status makes a pass."""
    standings = results.requirements
    if violated := [name for name, one in standings.items() if one.violated]:
        return VIOLATED, f"violates {', '.join(violated)}"
    if status != PASSED:
        reasons = [f"{name} is inconclusive" for name, one in standings.items() if one.inconclusive]
        for trace in results.traces:
            reasons += filter(None, (trace.error, *trace.departures))
        return UNJUDGED, f"could not be judged: {'; '.join(reasons)[:_LONGEST_ERROR] or 'see the report'}"
    if satisfied := [name for name, one in standings.items() if one.satisfied]:
        return PASSED, f"passes, and satisfies {', '.join(satisfied)}"
    return UNTESTED, "has tested no requirement"


def _end(process: asyncio.subprocess.Process) -> None:
    """The command then ends its workers."""
    if process.returncode is None:
        with suppress(ProcessLookupError):
            process.terminate()
