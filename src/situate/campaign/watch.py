"""Watches the project's folder on behalf of a system under test whose reading cannot be seen.

A program that lists no `files` may read anything, so every file in the project that could be code or data counts as
part of it. Left out is what is plainly something else: the model, output folders, documents, logs and recordings.
"""

import hashlib
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from situate.campaign.sources import SCRIPT_ENDINGS
from situate.project.loader import Project
from situate.store.folder import OutputFolder, is_output_folder

_OTHER_ENDINGS = {".md", ".rst", ".html", ".pdf", ".log", ".pyc", ".scn", ".jsonl", ".bag", ".db3", ".mcap"}
_OTHER_FOLDERS = {"__pycache__", "node_modules"}
_HASHED_SIZE = 64_000_000
"""Bytes. A larger file is known by its size and its first so many bytes."""


def snapshot(project: Project) -> dict[str, str]:
    """The digest of each watched file, by its name in the project."""
    model = {file.resolve() for file in (project.settings_file, *project.files)}
    written_here = OutputFolder(project.folder).files  # the project may be its own output folder
    digests = {}
    for file in _candidates(project.folder):
        if file.suffix.lower() in _OTHER_ENDINGS or file.resolve() in model or _is_our_output(file):
            continue
        name, digest = file.relative_to(project.folder).as_posix(), _digest(file)
        if digest and not written_here.has_written(name):
            digests[name] = digest
    return digests


def changed_files(project: Project, watched: Mapping[str, str]) -> Iterator[str]:
    for name, digest in watched.items():
        file = project.folder / name
        if _digest(file) != digest and not _is_our_output(file):
            yield name


def without_outputs(project: Project, watched: Mapping[str, str]) -> dict[str, str]:
    """At the end of a campaign: data that has changed while it ran is taken for what the system writes."""
    outputs = {name for name in changed_files(project, watched) if Path(name).suffix not in SCRIPT_ENDINGS}
    return {name: digest for name, digest in watched.items() if name not in outputs}


def _candidates(folder: Path) -> Iterator[Path]:
    for inner, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if _may_hold_sources(Path(inner, name)))
        yield from (Path(inner, name) for name in sorted(files) if not name.startswith("."))


def _may_hold_sources(folder: Path) -> bool:
    if folder.name.startswith(".") or folder.name in _OTHER_FOLDERS:
        return False
    return not (is_output_folder(folder) or (folder / "pyvenv.cfg").exists())


def _is_our_output(file: Path) -> bool:
    """Whether this command's standard output or error has been sent there."""
    for descriptor in 1, 2:
        with suppress(OSError):
            if os.path.samestat(os.fstat(descriptor), file.stat()):
                return True
    return False


def _digest(file: Path) -> str:
    """Empty for a file that is empty, as a log is at first, and for what is no readable file."""
    with suppress(OSError):
        status = file.stat()
        if status.st_size and file.is_file():
            return _hash(file, status.st_size, status.st_ctime_ns)
    return ""


@lru_cache(maxsize=100_000)
def _hash(file: Path, size: int, _changed_at: int) -> str:
    """A test runner asks again after each test."""
    with file.open("rb") as content:
        return hashlib.sha256(b"%d " % size + content.read(min(size, _HASHED_SIZE))).hexdigest()
