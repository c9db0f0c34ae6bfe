"""Errors and warnings about a user's input, each with its place."""

import difflib
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, Self

from msgspec import Struct

_QUOTED_WIDTH = 160
_MOST_CHOICES = 12


class Place(Struct, frozen=True):
    """Where something was written. `line` and `column` count from 1; 0 means unknown."""

    file: str = ""
    line: int = 0
    column: int = 0
    text: str = ""  # the source line

    def __str__(self) -> str:
        parts = (self.file, self.line, self.column) if self.line else (self.file,)
        return ":".join(str(part) for part in parts if part)


class Diagnostic(Struct, frozen=True):
    message: str
    place: Place = Place()
    hint: str = ""  # what to do about it
    severity: Literal["error", "warning"] = "error"

    def __str__(self) -> str:
        place = self.place
        lines = [f"{str(place) or 'situate'}: {self.severity}: {self.message}"]
        if place.text.strip():
            start = max(0, place.column - _QUOTED_WIDTH // 2)  # a long line is cut to the part around the column
            lines.append("  " + place.text[start : start + _QUOTED_WIDTH].replace("\t", " ").rstrip())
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
        return cls(Diagnostic(message, _as_place(place), hint))

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


def warning(place: Place | Path | str, message: str, hint: str = "") -> Diagnostic:
    return Diagnostic(message, _as_place(place), hint, "warning")


def _as_place(place: Place | Path | str) -> Place:
    return place if isinstance(place, Place) else Place(str(place))


def nearest(name: str, known: Iterable[str], likeness: float = 0.6) -> str | None:
    """The known name of which this one is most likely a misspelling. `likeness` is the least that counts, up to 1."""
    folded = {candidate.casefold(): candidate for candidate in sorted(known)}
    # Comparing takes quadratic time, and a name from a file may be of any length.
    close = difflib.get_close_matches(name[:200].casefold(), folded, n=1, cutoff=likeness)
    return folded[close[0]] if close else None


def suggest(name: str, known: Iterable[str]) -> str:
    """A hint that offers the known name nearest to a misspelt one, or lists the names where they are few."""
    names = sorted(set(known))
    if close := nearest(name, names):
        return f"did you mean '{close}'?"
    return f"choose from: {', '.join(names)}" if 0 < len(names) <= _MOST_CHOICES else ""
