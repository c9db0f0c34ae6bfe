"""The syntax tree, whose parts know their text and their places."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import final

from situate.base.diagnostic import InputError, Place

TEXT_OR_COMMENT = r"""("(?:[^"\\\n]|\\.)*"|`[^`\n]*`)|#.*"""
"""Where brackets do not count. Group 1 is a text or a quoted name, in which a `#` starts no comment."""

_NO_SEPARATOR = r"(?<=[-{(\[:;,=+*/<>]);|(?<=\band);|(?<=\bor);|;(?= [})\]*+]| (then|else|and|or|implies|until)\b)"
"""In lines that were joined with `;`, those that stand where a line only went on."""


@dataclass(frozen=True)
class SourceText:
    """A file's text, saved or not."""

    file: str
    text: str

    def place(self, offset: int) -> Place:
        line = bisect_right(self._starts, offset)
        return Place(self.file, line, offset - self._starts[line - 1] + 1, self._lines[line - 1])

    @cached_property
    def _lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line in self._lines), initial=0))


@final
@dataclass(frozen=True, slots=True, eq=False)
class Syntax:
    """A rule of the grammar with its parts, or a token. `kind` is the rule's or the token's name."""

    kind: str
    parts: tuple[Syntax, ...]
    source: SourceText
    start: int
    end: int
    spelling: str | None = None  # of a name that was put in place of the written one

    @property
    def text(self) -> str:
        """As written, on one line and without comments."""
        if self.spelling is not None:
            return self.spelling
        text = self.source.text[self.start : self.end]
        if "\n" not in text:
            return text
        text = re.sub(TEXT_OR_COMMENT, r"\1", text)
        text = "; ".join(line.strip() for line in text.split("\n") if line.strip())
        return re.sub(_NO_SEPARATOR, "", text)

    @property
    def name(self) -> str:
        """The name that this is or starts with, without backticks."""
        return self.parts[0].name if self.parts else self.text.strip("`")

    @property
    def string(self) -> str:
        """The value of a `STRING`."""
        return re.sub(r'\\(["\\])', r"\1", self.text[1:-1])

    @property
    def place(self) -> Place:
        return self.source.place(self.start)

    def all(self, *kinds: str) -> list[Syntax]:
        """Its own parts of these kinds, not those further down."""
        return [part for part in self.parts if part.kind in kinds]

    def find(self, *kinds: str) -> Syntax | None:
        return next((part for part in self.parts if part.kind in kinds), None)

    def walk(self) -> Iterator[Syntax]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def made(self, kind: str, *parts: Syntax, spelling: str | None = None) -> Syntax:
        """A node that nobody wrote, whose errors point here."""
        return Syntax(kind, parts, self.source, self.start, self.end, spelling)

    def error(self, message: str, hint: str = "") -> InputError:
        return InputError.at(self.place, message, hint)


def quoted_name(name: str) -> str:
    """As it has to be written, unless it is a keyword."""
    return name if re.fullmatch(r"[^\W\d][\w\u0300-\u036f\u0590-\u1dff]*", name) else f"`{name}`"
