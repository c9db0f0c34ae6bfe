"""What every reader of recordings offers, and what they have in common."""

import hashlib
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Protocol

from situate.base.diagnostic import Diagnostic, Place
from situate.model.specification import Specification
from situate.model.trace import TRACE_VERSION, Header, Record

STANDARD_INPUT = Path("-")
LINE_LIMIT = 16_000_000  # bytes


class Recording(Protocol):
    """A file read as a trace. `warnings` and `digest` are final once the records have been read."""

    warnings: list[Diagnostic]

    def records(self) -> Iterator[Record]:
        """Raises InputError where the file is damaged."""

    def place(self, index: int) -> Place:
        """Where the record that was read last came from. `index` counts the records from 0."""

    def digest(self) -> str:
        """The SHA-256 of what was read."""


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
