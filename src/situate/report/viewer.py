"""What `situate view` answers: a folder's page, the replay of any of its runs, and the runs of a campaign at work.

It only reads, and takes no lock on the folder. A finished folder's `report.html` is served as it is, so that it opens
at once however many runs there are: the project and the results are read only when a replay needs them.
"""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

import msgspec
from msgspec import Raw, Struct

from situate.base.diagnostic import InputError
from situate.model.verdict import TraceResult
from situate.project.loader import PathLike, Project, open_project
from situate.store.folder import OutputFolder
from situate.store.layout import RESULTS
from situate.store.results import Results

if TYPE_CHECKING:
    from situate.report.following import Follower
    from situate.report.replay.data import RunReplay

_HEAD = 2000
"""Bytes of a page, within which it has the SHA-256 of its results if it lists all their runs."""


class Status(Struct, kw_only=True):
    edition: str  # when it differs from a page's own, that page is out of date
    changes: Raw = Raw(b"[]")
    seen: int = 0  # the number of changes so far
    has_more: bool = False
    planned: int = 0


class Viewer:
    """Threads may share it."""

    def __init__(self, project: PathLike | Project, out: Path) -> None:
        self._project, self._out = project, out
        self._lock = Lock()  # the oracle and the project's caches serve one at a time
        self._edition = _Edition(project, out, "")

    def page(self) -> bytes:
        with self._lock:
            edition = self._current()
            page = edition.stored_page() or edition.drawn_page().encode(errors="surrogateescape")
        # By these two, the page's script learns that it may ask for more, and is allowed to.
        page = page.replace(b"connect-src 'none'", b"connect-src 'self'", 1)
        return page.replace(b"<title>", f'<meta name="situate-view" content="{edition.stamp}"><title>'.encode(), 1)

    def status(self, seen: int | None) -> Status:
        """A page that follows a campaign says how many changes it has `seen`."""
        if seen is None:
            return Status(edition=_stamp_of(self._out))
        with self._lock:
            edition = self._current()
            if not edition.is_at_work:
                return Status(edition=edition.stamp)
            follower = edition.follower
            has_more = follower.look()
            changes = Raw(msgspec.json.encode(follower.changes[seen:]))
            return Status(
                edition=edition.stamp,
                changes=changes,
                seen=len(follower.changes),
                has_more=has_more,
                planned=follower.planned,
            )

    def replay(self, key: str) -> "RunReplay | None":
        """None if the folder has no such run."""
        with self._lock:
            return self._current().replay(key)

    def _current(self) -> "_Edition":
        stamp = _stamp_of(self._out)
        if stamp != self._edition.stamp:
            self._edition = _Edition(self._project, self._out, stamp)
        return self._edition


def _stamp_of(out: Path) -> str:
    """A command changes the results as it begins and as it ends."""
    return "-".join(map(str, _times_of(out / RESULTS, OutputFolder(out).page))) or "none"


def _times_of(*files: Path) -> Iterator[int]:
    for file in files:
        with suppress(OSError):
            yield file.stat().st_mtime_ns


class _Edition:
    """The folder between two changes of its results. The project is read anew for each, as it may have been edited."""

    def __init__(self, project: PathLike | Project, out: Path, stamp: str) -> None:
        self._named_project, self._folder, self.stamp = project, OutputFolder(out), stamp
        self._results_file = out / RESULTS

    def stored_page(self) -> bytes | None:
        """Unless it is of other results, of an earlier situate, or lists only some of the runs."""
        page = self._folder.page
        if not (self._folder.holds(page) and self._folder.holds(self._results_file)):
            return None
        with suppress(OSError), self._results_file.open("rb") as results:
            content, digest = page.read_bytes(), hashlib.file_digest(results, "sha256").hexdigest()
            return content if digest.encode() in content[:_HEAD] else None
        return None

    def drawn_page(self) -> str:
        from situate.report.html import campaign_page, report_page
        from situate.report.sources import headings_of, sources_of

        sources = sources_of(self.project, self._folder, self.results, is_served=True)
        if self.is_at_work:
            return campaign_page(self.project.specification, headings_of(self.project), self.results, sources)
        return report_page(self.project.specification, self.results, sources)

    def replay(self, key: str) -> "RunReplay | None":
        from situate.report.replay.reader import ReplayReader
        from situate.report.reproducer import Reproducer

        traces = self.follower.traces if self.is_at_work else self._traces
        if key not in traces:
            return None
        replay = ReplayReader(self.project, self._folder, is_confined=True).replay(traces[key])
        if not self.is_at_work:
            replay.command = Reproducer(self.results, str(self.project.folder), str(self._folder.path))(traces[key])
            if self.results.model != self.project.digest:
                replay.notes.append("The model has changed since these verdicts. The demands are the present model's.")
        return replay

    @property
    def is_at_work(self) -> bool:
        """Or was, until it was stopped."""
        return bool(self.results.unfinished) and not self.results.runs

    @cached_property
    def project(self) -> Project:
        return open_project(self._named_project)

    @cached_property
    def results(self) -> Results:
        if not self._results_file.exists():
            return Results(unfinished="no command has written results here yet")
        if not self._folder.holds(self._results_file):
            raise InputError.at(self._results_file, "it is a link that leads out of the folder")
        return self._folder.read_results()

    @cached_property
    def follower(self) -> "Follower":
        from situate.report.following import Follower
        from situate.report.goal_table import GoalTable
        from situate.report.run_list import RowMaker
        from situate.report.sources import headings_of

        rows = RowMaker(self.project.specification, [one.name for one in headings_of(self.project)], GoalTable(()))
        return Follower(
            self.project, self._folder, self.results.sut, rows, max(_times_of(self._results_file), default=0)
        )

    @cached_property
    def _traces(self) -> dict[str, TraceResult]:
        from situate.report.run_list import key_of

        return {key_of(trace): trace for trace in self.results.traces}
