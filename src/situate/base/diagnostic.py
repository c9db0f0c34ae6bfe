"""Errors and warnings about a user's input, each with its place."""

import difflib
from collections.abc import Iterable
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


def nearest(name: str, known: Iterable[str], likeness: float = 0.6) -> str | None:
    """The known name of which this one is most likely a misspelling. `likeness` is the least that counts, up to 1."""
    folded = {candidate.casefold(): candidate for candidate in sorted(known)}
    close = difflib.get_close_matches(name[:200].casefold(), folded, n=1, cutoff=likeness)
    return folded[close[0]] if close else None


def suggest(name: str, known: Iterable[str]) -> str:
    """A hint that offers the known name nearest to a misspelt one, or lists the names where they are few."""
    names = sorted(set(known))
    if close := nearest(name, names):
        return f"did you mean '{close}'?"
    return f"choose from: {', '.join(names)}" if 0 < len(names) <= 12 else ""
