"""The protocol of a recording, and the choice of its reader by the file's ending."""

import hashlib
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Protocol

from situate.model.diagnostic import Diagnostic, InputError, Place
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


def open_recording(path: Path, specification: Specification, settings: RecordingSettings) -> Recording:
    """`path` is a file, the folder of a ROS 2 bag, a pipe, or `-` for standard input."""
    ending = _ending(path)
    if ending in _JSON_LINES:
        from situate.recordings.jsonl import JsonLines

        return JsonLines(path, specification)
    if ending in _TABLES:
        from situate.recordings.table import Table

        return Table(path, specification, settings)
    if ending in _BAGS:
        from situate.recordings.ros import RosRecording

        return RosRecording(path, specification, settings)
    known = " ".join((*_JSON_LINES, *_TABLES, *_BAGS))
    raise InputError.at(path, f"there is no reader for '{ending}' files", f"save or rename it as one of {known}")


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
    return Header(version=TRACE_VERSION, unrecorded=tuple(name for name in names if name not in recorded))


def _ending(path: Path) -> str:
    if path != STANDARD_INPUT and not path.exists():
        raise InputError.at(path, "there is no such file")
    if is_stream(path):
        return ".jsonl"
    if path.is_dir():
        if not (path / "metadata.yaml").is_file():
            raise InputError.at(path, "this folder is no ROS 2 bag: it has no metadata.yaml", "name the files in it")
        return ".db3"
    return Path(path.name.lower().removesuffix(".gz")).suffix or ".jsonl"
