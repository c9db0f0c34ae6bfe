"""What the server does over time: it publishes problems as texts and files change, draws, and runs tests."""

import asyncio
import gc
import tempfile
from collections.abc import Coroutine
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer

from situate.base.version import VERSION
from situate.editor.background import Background, Job
from situate.editor.documents import real_path
from situate.editor.drawing import DRAWN, SCENES, diagram, held_up
from situate.editor.navigation import name_of
from situate.editor.picture import Picture, page_of
from situate.editor.problems import all_problems
from situate.editor.projects import OpenProject, Projects
from situate.editor.running import RUNNABLE, Runner, RunOutcome, unsaved_files
from situate.editor.snapshot import Snapshot
from situate.store.results import BAD_INPUT, PASSED, VIOLATED

_LOOK_EVERY = 1.0
"""Seconds between two looks at the disk, where Protégé may have saved the ontology."""
_AFTER_A_KEY = 0.01
"""Seconds, in which the changes that have queued up are taken in."""
_AFTER_A_PAUSE = 0.4
"""Seconds without a change, after which an ontology is read again, and the solver is asked."""


class Session(LanguageServer):
    def __init__(self) -> None:
        super().__init__("situate", VERSION, lsp.TextDocumentSyncKind.Full)
        self.projects = Projects()
        self.previewed: tuple[str, int] | None = None  # the text and the line that the browser's preview follows
        self.is_shut_down = False
        self._background = Background()
        self._runner = Runner()
        self._runs = count(1)
        self._published: dict[str, list[lsp.Diagnostic]] = {}
        self._changed: dict[str, None] = {}  # the URIs that get an answer even if their problems are the same
        self._timer: asyncio.TimerHandle | None = None
        self._examined: dict[OpenProject, Snapshot] = {}
        self._shown = Picture()
        self._wanted_scene = "", ""
        self._tasks: set[asyncio.Task[None]] = set()
        self._has_failed = False

    @cached_property
    def _scratch(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="situate-editor-", ignore_cleanup_errors=True)

    def note_change(self, uri: str | None = None, *, is_typed: bool = False) -> None:
        if uri:
            self._changed[uri] = None
        is_slow = is_typed and uri is not None and real_path(uri) not in self.projects.scenarios
        self._publish_in(_AFTER_A_PAUSE if is_slow else _AFTER_A_KEY)

    def tell(self, message: str, kind: lsp.MessageType = lsp.MessageType.Info) -> None:
        self.window_show_message(lsp.ShowMessageParams(kind, message))

    def end(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._examined.clear()
        self._background.stop()
        self._runner.stop()
        if "_scratch" in vars(self):
            self._scratch.cleanup()

    async def picture(self, uri: str, line: int) -> Picture:
        found, project = self.projects.scenario_file(uri), self.projects.project_of(uri)
        node = found[1].declaration_on(line) if found else None
        if found is None or node is None or node.kind not in DRAWN:
            return Picture(note="Put the cursor in a requirement, a test, a mission, a context or the site.")
        snapshot, name = found[0], name_of(node) if node.kind not in ("base", "site") else node.kind
        if project is None or not snapshot.is_checked:
            return held_up(snapshot, name, node)
        if node.kind not in SCENES:
            return diagram(snapshot, node, name)
        if snapshot.analysis.errors:  # a scene without a faulty constraint or shape would mislead
            return held_up(snapshot, name, node)
        return await self._scene(project, (node.kind, name))

    async def _scene(self, project: OpenProject, wanted: tuple[str, str]) -> Picture:
        """An editor asks at each move of the cursor. So only the latest wish counts, and each is drawn once."""
        snapshot, name = project.snapshot, wanted[1]
        self._wanted_scene = wanted

        def is_wanted() -> bool:
            return project.snapshot is snapshot and self._wanted_scene == wanted and wanted not in snapshot.scenes

        answer = await self._background.ask(self._job(project, wanted), is_wanted) if is_wanted() else None
        if answer:
            reasons = "; ".join(problem.message for problem in answer.problems)
            snapshot.scenes[wanted] = answer.picture or Picture(name, note=f"It cannot be drawn: {reasons}")
        return snapshot.scenes.get(wanted, Picture(name, note="Not up to date."))

    async def show_preview(self, uri: str, line: int) -> None:
        """In a browser, for an editor that shows no pictures."""
        self.previewed = uri, line
        page = await self._draw_page()
        window = self.client_capabilities.window
        if window and window.show_document and window.show_document.support:
            self.window_show_document(lsp.ShowDocumentParams(page.as_uri(), external=True))
        else:
            self.tell(f"The preview is {page}")

    async def run_test(self, uri: str, line: int) -> RunOutcome:
        outcome = await self._run_test(uri, line)
        kinds = {PASSED: lsp.MessageType.Info, VIOLATED: lsp.MessageType.Error}
        self.tell(outcome.message, kinds.get(outcome.status, lsp.MessageType.Warning))
        return outcome

    async def _run_test(self, uri: str, line: int) -> RunOutcome:
        found, project = self.projects.scenario_file(uri), self.projects.project_of(uri)
        node = found[1].declaration_on(line) if found else None
        if (
            found is None
            or node is None
            or node.kind not in RUNNABLE
            or found[1].document.position(node.end).line < line
        ):
            return RunOutcome(BAD_INPUT, "There is no test under the cursor.")
        if project is None:
            return RunOutcome(BAD_INPUT, "This file belongs to no project.")
        if unsaved := unsaved_files(self.projects, project):
            return RunOutcome(BAD_INPUT, f"Save {', '.join(unsaved)} first: a run reads the saved files.")
        name = node.name
        if self._runner.is_running(project.folder, name):
            return RunOutcome(BAD_INPUT, f"{name} is running already.")
        self.tell(f"Running {name}…")
        out = Path(self._scratch.name, f"run-{next(self._runs)}")
        return await self._runner.run(project.folder, node.kind, name, out)

    def _publish_in(self, seconds: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(seconds, self._publish)

    def _publish(self) -> None:
        self._publish_in(_LOOK_EVERY)
        try:
            problems, in_use = all_problems(self.projects)
        except Exception as error:  # old marks would pass for true ones
            problems, in_use = {}, []
            if not self._has_failed:
                self.tell(f"situate cannot check: {type(error).__name__}: {error}", lsp.MessageType.Error)
            self._has_failed = True
        else:
            self._has_failed = False
        changed, self._changed = self._changed, {}
        for uri in {**changed, **problems, **self._published}:
            now = problems.get(uri, [])
            if uri in changed or now != self._published.get(uri, []):
                document = self.projects.documents.get(real_path(uri))
                number = document.version if document else None
                self.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(uri, now, number))
        self._published = problems
        examined, self._examined = self._examined, {project: project.snapshot for project in in_use}
        news = [project for project in in_use if examined.get(project) is not project.snapshot]
        if news and not gc.get_freeze_count():
            gc.freeze()  # else each full collection goes through all that the libraries hold, and an answer waits
        for project in news:
            self._start(self._examine(project, project.snapshot))
        if news and self.previewed:
            self._start(self._draw_page())

    async def _examine(self, project: OpenProject, snapshot: Snapshot) -> None:
        """Adds what `check` finds beyond the front end."""

        def is_wanted() -> bool:
            return project.snapshot is snapshot and project in self._examined

        if not snapshot.is_checked or snapshot.analysis.errors:
            return
        await asyncio.sleep(_AFTER_A_PAUSE)
        answer = await self._background.ask(self._job(project), is_wanted)
        if answer and is_wanted():
            snapshot.findings[:] = answer.problems
            self.note_change()

    async def _draw_page(self) -> Path:
        assert self.previewed
        picture = await self.picture(*self.previewed)
        if not picture.svg:
            picture = Picture(self._shown.title, self._shown.svg, picture.note)
        self._shown = picture
        page = Path(self._scratch.name, "preview.html")
        draft = page.with_suffix(".new")  # the browser must never find half a page
        draft.write_text(page_of(picture), encoding="utf-8")
        return draft.replace(page)

    def _job(self, project: OpenProject, scene: tuple[str, str] | None = None) -> Job:
        unsaved = {path: text for path, text in self.projects.unsaved().items() if path in project.stamps}
        return Job(str(project.folder), project.reading, list(project.snapshot.files), unsaved, scene)

    def _start(self, work: Coroutine[Any, Any, Any]) -> None:
        task = asyncio.ensure_future(work)
        self._tasks.add(task)  # the loop alone would not keep it
        task.add_done_callback(self._tasks.discard)
