"""Errors and warnings about a user's input, each with its place."""

import difflib
import stat
from collections.abc import Iterable
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import Literal, Self

from msgspec import Struct


class Place(Struct, frozen=True):
    """Where something was written. `line` and `column` count from 1; 0 means unknown."""

    file: str = ""
    line: int = 0
    column: int = 0
    text: str = ""  # the source line

    def __str__(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line, self.line and self.column) if part)


class Diagnostic(Struct, frozen=True):
    message: str
    place: Place = Place()
    hint: str = ""  # the mend
    severity: Literal["error", "warning"] = "error"

    def __str__(self) -> str:
        place = self.place
        lines = [f"{str(place) or 'situate'}: {self.severity}: {self.message}"]
        if place.text.strip():
            start = max(0, place.column - 80)
            lines.append("  " + place.text[start : start + 160].replace("\t", " ").rstrip())
            if place.column:
                lines.append(" " * (place.column - start + 1) + "^")
        if self.hint:
            lines.append(f"  hint: {self.hint}")
        return "\n".join(lines)


class InputError(Exception):
    """Bad input. The command line prints the diagnostics and exits with status 2."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    @classmethod
    def at(cls, place: Place | Path | str, message: str, hint: str = "") -> Self:
        return cls(Diagnostic(message, place if isinstance(place, Place) else Place(str(place)), hint))

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


def warning(place: Place | Path | str, message: str, hint: str = "") -> Diagnostic:
    return Diagnostic(message, place if isinstance(place, Place) else Place(str(place)), hint, "warning")


def nearest(name: str, known: Iterable[str]) -> str | None:
    """The known name of which this one is most likely a misspelling."""
    folded = {candidate.casefold(): candidate for candidate in sorted(known)}
    return next((folded[close] for close in difflib.get_close_matches(name[:200].casefold(), folded, n=1)), None)


def suggest(name: str, known: Iterable[str]) -> str:
    """A hint that offers the known name nearest to a misspelt one, or lists the names where they are few."""
    names = sorted(set(known))
    if close := nearest(name, names):
        return f"did you mean '{close}'?"
    return f"choose from: {', '.join(names)}" if 0 < len(names) <= 12 else ""


def read_bytes(path: Path, limit: int) -> bytes:
    """A user's file of at most `limit` bytes."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # a pipe or a device need never end
            raise InputError.at(path, "this is a folder, not a file" if path.is_dir() else "this is no regular file")
        if status.st_size > limit:
            raise InputError.at(path, f"the file is larger than the limit of {limit / 1e6:g} MB")
        return path.read_bytes()
    except OSError as error:
        raise InputError.at(path, f"cannot read the file: {error.strerror}") from error


def read_text(path: Path, limit: int) -> str:
    """A user's UTF-8 text file of at most `limit` bytes, with its line ends made uniform."""
    try:
        return TextIOWrapper(BytesIO(read_bytes(path, limit)), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        place = Place(str(path), error.object.count(b"\n", 0, error.start) + 1)
        raise InputError.at(place, "the file is not UTF-8 text", "save it with the encoding UTF-8") from error
