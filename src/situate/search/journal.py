"""A search's cache: the scores of its runs, without their traces."""

import time
from collections import defaultdict
from typing import Literal

import msgspec
from msgspec import Struct

from situate.campaign import watch
from situate.campaign.executor import Executor, JudgedRun
from situate.campaign.sources import lists_its_files, starts_programs
from situate.project.loader import Project
from situate.search.score import Score
from situate.store.folder import SearchFolder

_SAVE_EVERY = 2.0
"""Seconds of work that a killed search may lose."""


class _Page(Struct, frozen=True, kw_only=True):
    """Scores that hold under the same conditions."""

    version: Literal[1] = 1
    environment: str
    read: dict[str, str] = {}  # as in a receipt
    watched: dict[str, str] = {}  # as in a campaign's plan
    scores: dict[str, Score]  # by the digest of all that shaped the run and its judging


class Journal:
    """New scores are added as small pages, which are bound into a few when the search ends."""

    def __init__(self, project: Project, executor: Executor, folder: SearchFolder) -> None:
        self._project, self._config, self._folder = project, executor.config, folder
        self._pages = [page for page in self._read() if self._holds(page, executor)]
        self._scores = {key: score for page in self._pages for key, score in page.scores.items()}
        self._unsaved: list[_Page] = []
        self._saved_at = time.monotonic()
        self._watched: dict[str, str] | None = None
        if starts_programs(self._config):
            self._watch()

    def get(self, key: str) -> Score | None:
        return self._scores.get(key)

    def add(self, key: str, run: JudgedRun[Score]) -> None:
        if run.recorded.usage and run.recorded.usage.may_have_read_more:
            self._watch()
        if run.receipt.reusable and run.result.error is None:
            page = _Page(environment=run.receipt.environment, read=run.receipt.read, scores={key: run.result})
            self._unsaved.append(page)
        if time.monotonic() > self._saved_at + _SAVE_EVERY:
            self._save()

    def close(self) -> None:
        """The bound pages do not depend on the clock, so the same search leaves the same files."""
        self._save()
        if self._pages:
            self._folder.replace_journal([msgspec.json.encode(page) for page in self._bound(self._pages)])

    def _watch(self) -> None:
        if self._watched is None and not lists_its_files(self._config):
            self._watched = watch.snapshot(self._project)

    def _save(self) -> None:
        for page in self._bound(self._unsaved):
            self._folder.add_journal_page(msgspec.json.encode(page))
            self._pages.append(page)
        self._unsaved, self._saved_at = [], time.monotonic()

    def _bound(self, pages: list[_Page]) -> list[_Page]:
        groups: dict[tuple[str, tuple[tuple[str, str], ...]], dict[str, Score]] = defaultdict(dict)
        watched = dict(self._watched or {})
        for page in pages:
            groups[page.environment, tuple(sorted(page.read.items()))].update(page.scores)
            watched |= page.watched
        watched = watch.without_outputs(self._project, watched)
        return [
            _Page(environment=environment, read=dict(read), watched=watched, scores=dict(sorted(scores.items())))
            for (environment, read), scores in groups.items()
        ]

    def _read(self) -> list[_Page]:
        pages = []
        for content in self._folder.journal_pages():
            try:
                pages.append(msgspec.json.decode(content, type=_Page))
            except msgspec.DecodeError:  # of another version
                continue
        return pages

    def _holds(self, page: _Page, executor: Executor) -> bool:
        return executor.can_reuse(page.environment, page.read) and not any(
            watch.changed_files(self._project, page.watched)
        )
