"""Parses text with one of the grammars, into a tree whose parts know their places."""

from __future__ import annotations

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate
from pathlib import Path
from typing import final

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken
from lark.lark import PostLex

from situate.base.diagnostic import InputError, Place
from situate.base.text import read_text
from situate.language.mistakes import syntax_error
from situate.model.expression import NESTING_LIMIT

SIZE_LIMIT = 5_000_000


_OPEN_ENDED = re.compile(
    r"[-:,=+*/<>]|[<>=!]=|and|or|implies|not|then|else|until|since|always|eventually|next|historically|once|previous"
)
"""The tokens after which a line goes on."""

_NO_SEPARATOR = r"(?<=[-{(\[:;,=+*/<>]);|(?<=\band);|(?<=\bor);|;(?= [})\]*+]| (then|else|and|or|implies|until)\b)"
"""In lines that were joined with `;`, those that stand where a line only went on."""


@dataclass(frozen=True)
class _Source:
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
    source: _Source
    start: int
    end: int

    @property
    def text(self) -> str:
        """As written, on one line and without comments."""
        text = self.source.text[self.start : self.end]
        if "\n" not in text:
            return text
        text = re.sub(r'("(?:[^"\\\n]|\\.)*"|`[^`\n]*`)|#.*', r"\1", text)
        text = "; ".join(line.strip() for line in text.split("\n") if line.strip())
        return re.sub(_NO_SEPARATOR, "", text)

    @property
    def name(self) -> str:
        """The name that this is or starts with, without backticks."""
        return self.parts[0].name if self.parts else self.text.strip("`")

    @property
    def string(self) -> str:
        return re.sub(r'\\(["\\])', r"\1", self.text[1:-1])

    @property
    def place(self) -> Place:
        return self.source.place(self.start)

    def all(self, *kinds: str) -> list[Syntax]:
        return [part for part in self.parts if part.kind in kinds]

    def find(self, *kinds: str) -> Syntax | None:
        return next((part for part in self.parts if part.kind in kinds), None)

    def walk(self) -> Iterator[Syntax]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def error(self, message: str, hint: str = "") -> InputError:
        return InputError.at(self.place, message, hint)


def parse_file(path: Path, grammar: str = "scenario") -> Syntax:
    return parse(read_text(path, SIZE_LIMIT), str(path), grammar)


def parse(text: str, file: str, grammar: str = "scenario") -> Syntax:
    source = _Source(file, unicodedata.normalize("NFC", text))
    parser = _parser(grammar)
    try:
        return _converted(parser.parse(source.text), source, 0)
    except UnexpectedCharacters as error:
        offset, found, accepted = error.pos_in_stream or 0, error.char, set[str]()
    except UnexpectedToken as error:
        offset, found, accepted = error.token.start_pos or 0, str(error.token), error.accepts
        if error.token.type == "$END":
            offset, found = len(source.text.rstrip()), ""
    raise syntax_error(parser, source.text, source.place(offset), found, accepted)


class _LineJoiner(PostLex):
    """Drops the line ends after which, or inside which, a line plainly goes on."""

    always_accept = ("NAME", "_SEPARATOR")

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        brackets, open_ended = ["{"], False
        for token in stream:
            if token.startswith("\n") and (open_ended or brackets[-1] != "{"):
                continue
            if token in ("(", "[", "{"):
                brackets.append(str(token))
            elif token in (")", "]", "}") and len(brackets) > 1:
                brackets.pop()
            open_ended = token.type != "NAME" and bool(_OPEN_ENDED.fullmatch(token))
            yield token


@cache
def _parser(grammar: str) -> Lark:
    return Lark.open_from_package(
        "situate.grammars", f"{grammar}.lark", parser="lalr", postlex=_LineJoiner(), propagate_positions=True
    )


def _converted(node: Tree[Token] | Token, source: _Source, depth: int) -> Syntax:
    if isinstance(node, Token):
        return Syntax(node.type, (), source, node.start_pos or 0, node.end_pos or 0)
    start, end = (0, 0) if node.meta.empty else (node.meta.start_pos, node.meta.end_pos)
    if depth > NESTING_LIMIT:
        raise InputError.at(source.place(start), f"this is nested deeper than the limit of {NESTING_LIMIT}")
    parts = tuple(_converted(child, source, depth + 1) for child in node.children)
    return Syntax(str(node.data), parts, source, start, end)
