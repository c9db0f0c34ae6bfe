"""A text as an editor has it, and the way between the editor's positions and the front end's offsets.

The front end reads a text without its byte order mark, with `\\n` for each line end and with its letters composed
(NFC), and counts characters. An editor counts in the text as it is, and mostly in units of UTF-16. Only the lines
are the same for both.
"""

import os
import re
import unicodedata
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from urllib.parse import unquote, urlsplit

from lsprotocol import types as lsp
from pygls.uris import to_fs_path

from situate.base.diagnostic import Place
from situate.language.syntax import SourceText, Syntax

_LINE_END = re.compile(r"\r\n|\r|\n")
_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
"""For each way of counting that the protocol has, the codec and the bytes of a unit."""
_WORD = re.compile(r'"(?:[^"\\]|\\.)*"|`[^`]*`|\d[\d.]*(?: ?[^\W\d][\w/^*]*)?|:?\w+|[<>=!]=|.')


def real_path(uri: str) -> str:
    """What a text is known by, however an editor spells it. One that is in no file goes by its URI."""
    path = path_of(uri)
    return os.path.realpath(path) if os.path.isabs(path) else path


def path_of(uri: str) -> str:
    if urlsplit(uri).scheme != "file":
        return uri
    if os.name == "posix":  # pygls would cut a name at a `;`, and take `localhost` for a folder
        return unquote(urlsplit(uri).path, errors="surrogateescape")
    return to_fs_path(uri) or uri


@dataclass(frozen=True)
class Document:
    uri: str
    text: str
    encoding: str = "utf-16"
    version: int | None = None  # None for a file that the editor has not opened

    @cached_property
    def lines(self) -> list[str]:
        return _LINE_END.split(self.text)

    @cached_property
    def plain(self) -> str:
        """As the front end reads it."""
        return _plain("\n".join(self.lines))

    def offset(self, position: lsp.Position) -> int:
        """In `plain`. A position beyond the end of its line, or of the text, stands for that end."""
        if position.line >= len(self.lines):
            return len(self.plain)
        before = self._before(position)
        return self._starts[position.line] + len(self._plain_in(position.line, before))

    def position(self, offset: int) -> lsp.Position:
        number = bisect_right(self._starts, offset) - 1
        line, column = self.lines[number], offset - self._starts[number]
        if self._plain_in(number, line) != line:
            # The longest start of the line that comes to so many characters, which keeps a letter with its accents.
            ends = range(len(line) + 1)
            column = bisect_right(ends, column, key=lambda end: len(self._plain_in(number, line[:end]))) - 1
        return lsp.Position(number, self._units(line[:column]))

    def range(self, start: int, end: int) -> lsp.Range:
        return lsp.Range(self.position(start), self.position(end))

    def range_of(self, node: Syntax) -> lsp.Range:
        return self.range(node.start, node.end)

    def span_at(self, place: Place) -> tuple[int, int]:
        """A place is a point. This is the word that starts there, or the line if the column is not known."""
        number = min(max(place.line - 1, 0), len(self.lines) - 1)
        start, line = self._starts[number], self._plain_in(number, self.lines[number])
        if not place.column:
            return start + len(line) - len(line.lstrip()), start + len(line)
        # VS Code draws no mark behind the end of a line, so such an error gets the last character.
        column = min(place.column - 1, max(len(line) - 1, 0))
        word = _WORD.match(line, column)
        return start + column, start + (word.end() if word else column)

    def source(self, file: str) -> SourceText:
        return SourceText(file, self.plain)

    def with_change(self, change: lsp.TextDocumentContentChangeEvent, version: int) -> "Document":
        text = change.text
        if isinstance(change, lsp.TextDocumentContentChangePartial):
            start, end = self._index(change.range.start), self._index(change.range.end)
            text = self.text[:start] + text + self.text[end:]
        return Document(self.uri, text, self.encoding, version)

    def _index(self, position: lsp.Position) -> int:
        """In `text`."""
        starts = [0, *(found.end() for found in _LINE_END.finditer(self.text))]
        return starts[position.line] + len(self._before(position)) if position.line < len(starts) else len(self.text)

    def _before(self, position: lsp.Position) -> str:
        line = self.lines[position.line]
        return line[: bisect_left(range(len(line)), position.character, key=lambda end: self._units(line[:end]))]

    def _units(self, text: str) -> int:
        codec, size = _CODECS[self.encoding]
        return len(text.encode(codec, "surrogatepass")) // size

    @staticmethod
    def _plain_in(number: int, text: str) -> str:
        """Of the start of the line with this number."""
        return _plain(text) if number == 0 else unicodedata.normalize("NFC", text)

    @cached_property
    def _starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line in self.plain.split("\n")[:-1]), initial=0))


def _plain(text: str) -> str:
    # Half of a surrogate pair can be typed, but not saved or sent on.
    return unicodedata.normalize("NFC", text.removeprefix("\ufeff")).encode(errors="replace").decode()
