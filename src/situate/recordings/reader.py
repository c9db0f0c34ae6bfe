"""The protocol of a recording, and the choice of its reader by the file's ending."""

import hashlib
from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from typing import Protocol

from situate.base.diagnostic import Diagnostic, InputError, Place
from situate.model.specification import Specification
from situate.model.trace import TRACE_VERSION, Header, Record
from situate.recordings.settings import RecordingSettings

STANDARD_INPUT = Path("-")
LINE_LIMIT = 16_000_000  # bytes
_JSON_LINES, _TABLES, _BAGS = (".jsonl", ".ndjson", ".json"), (".csv", ".tsv"), (".bag", ".db3", ".mcap")


class Recording(Protocol):
    """A file read as a trace. `warnings` and `digest` are final once the records have been read."""

    warnings: list[Diagnostic]

    def records(self) -> Iterator[Record]:
        """Raises InputError where the file is damaged."""

    def place(self, index: int) -> Place:
        """Where the record that was read last came from. `index` counts the records from 0."""

    def digest(self) -> str:
        """The SHA-256 of what was read."""


def open_recording(
    path: Path, specification: Specification, settings: RecordingSettings, *, is_simulated: bool = False
) -> Recording:
    """`path` is a file, the folder of a ROS 2 bag, a pipe, or `-` for standard input.

    One piece of a split bag stands for the whole run. `is_simulated`: a simulator has just written it.
    """
    ending = _ending(path)
    if ending in _JSON_LINES:
        from situate.recordings.jsonl import JsonLines

        return JsonLines(path, specification, settings, is_simulated)
    if ending in _TABLES:
        from situate.recordings.table import Table

        return Table(path, specification, settings)
    if ending in _BAGS:
        from situate.recordings.ros import RosRecording

        return RosRecording(path, specification, settings)
    known = " ".join((*_JSON_LINES, *_TABLES, *_BAGS))
    raise InputError.at(path, f"there is no reader for '{ending}' files", f"save or rename it as one of {known}")


def runs_among(paths: Iterable[Path]) -> list[Path]:
    """Each run once: the pieces of a split bag give way to the first of them."""
    runs: dict[Path, None] = {}
    firsts: dict[Path, Path] = {}  # by piece
    for path in paths:
        if path not in firsts and path.is_file() and _ending(path) in _BAGS:
            from situate.recordings.pieces import pieces_of

            files = pieces_of(path).files
            firsts.update(dict.fromkeys(files, files[0]))
        runs[firsts.get(path, path)] = None
    return list(runs)


def name_of(path: Path) -> str:
    return "<stdin>" if path == STANDARD_INPUT else str(path)


def is_stream(path: Path) -> bool:
    """Whether it can be read only once."""
    return path == STANDARD_INPUT or not (path.is_file() or path.is_dir())


def digest_of(*files: Path) -> str:
    """The SHA-256 of the files' bytes, one after the other."""
    digest = hashlib.sha256()
    for file in files:
        with file.open("rb") as content:
            while block := content.read(1 << 18):
                digest.update(block)
    return digest.hexdigest()


def header_for(specification: Specification, recorded: Container[str], *, all_classes: bool = True) -> Header:
    """Names the messages, references and classes that a mapping cannot give: a ban on one would pass unseen."""
    metamodel = specification.metamodel
    names = (*specification.signals, *metamodel.references, *(() if all_classes else metamodel.classes))
    unrecorded = tuple(name for name in names if name not in recorded)
    # The reader has put each silence into the records, so a copy of them must not be searched for more.
    return Header(version=TRACE_VERSION, unrecorded=unrecorded, log="changes")


def _ending(path: Path) -> str:
    if path != STANDARD_INPUT and not path.exists():
        raise InputError.at(path, "there is no such file")
    if is_stream(path):
        return ".jsonl"
    if path.is_dir():
        return ".db3"
    name = path.name.lower()
    for wrapper in ".gz", ".zstd", ".active":
        name = name.removesuffix(wrapper)
    return Path(name).suffix or ".jsonl"
