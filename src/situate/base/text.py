"""Reads users' files and streams. This is the one place that knows of byte order marks and line ends.

Windows editors, spreadsheets and PowerShell put a mark before UTF-8 text. It is never part of the text.
"""

import codecs
import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import IO

from situate.base.diagnostic import InputError, Place
from situate.base.observations import probe

_UNSAVED = ContextVar[tuple[Mapping[str, str], set[str]] | None]("unsaved", default=None)


@contextmanager
def with_unsaved(texts: Mapping[str, str]) -> Iterator[set[str]]:
    """Inside, an editor's texts are read in place of the files at these real paths.

    The set gathers the real paths of all files that are read, so that the editor knows which to watch.
    """
    read: set[str] = set()
    token = _UNSAVED.set((texts, read))
    try:
        yield read
    finally:
        _UNSAVED.reset(token)


def _unsaved(path: Path) -> bytes | None:
    editing = _UNSAVED.get()
    if editing is None:
        return None
    texts, read = editing
    real = os.path.realpath(path)
    read.add(real)
    return texts[real].encode(errors="replace") if real in texts else None


@probe
def read_again(path: Path) -> bytes:
    """A file that `read_bytes` has accepted."""
    unsaved = _unsaved(path)
    return path.read_bytes() if unsaved is None else unsaved


@probe
def read_bytes(path: Path, limit: int) -> bytes:
    """A user's file of at most `limit` bytes."""
    too_large = f"the file is larger than the limit of {limit / 1e6:g} MB"
    if (unsaved := _unsaved(path)) is not None:
        if len(unsaved) > limit:
            raise InputError.at(path, too_large)
        return unsaved
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # a pipe or a device need never end
            raise InputError.at(path, "this is a folder, not a file" if path.is_dir() else "this is no regular file")
        if status.st_size > limit:
            raise InputError.at(path, too_large)
        return path.read_bytes()
    except OSError as error:
        raise InputError.at(path, f"cannot read the file: {error.strerror}") from error


def read_text(path: Path, limit: int) -> str:
    """A user's UTF-8 text file of at most `limit` bytes."""
    try:
        return decode(read_bytes(path, limit))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        hint = "save it with the encoding UTF-8"
        raise InputError.at(Place(str(path), line), "the file is not UTF-8 text", hint) from error


def decode(content: bytes, errors: str = "strict") -> str:
    """UTF-8 text without its mark, and with `\\n` for each line end. `errors` is as for `bytes.decode`."""
    return TextIOWrapper(BytesIO(without_mark(content)), encoding="utf-8", errors=errors).read()


def decode_lines(stream: IO[bytes], encoding: str = "utf-8", limit: int = -1) -> Iterator[str]:
    """Like `decode`, line by line and in any encoding, for a file that may be too large to hold.

    A line of more than `limit` characters comes in pieces, of which the first has at least that length.
    """
    with TextIOWrapper(stream, encoding=encoding) as lines:
        first = lines.readline(limit + 1 if limit > 0 else -1).removeprefix("\ufeff")  # one more for the mark
        if first:
            yield first
        while line := lines.readline(limit):
            yield line


def without_mark(start: bytes) -> bytes:
    """The start of a UTF-8 stream, for a reader that takes bytes."""
    return start.removeprefix(codecs.BOM_UTF8)
