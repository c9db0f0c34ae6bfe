"""Finds the header and the rows of a CSV file as spreadsheets save it.

Nothing says which line is the header, or which separator the file has. So each of the first lines is split by each
separator, and the caller scores how much the result looks like its header. The rows are read from the file anew for
each pass, so memory does not follow its length.
"""

import csv
import gzip
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import IO, cast

from situate.base.diagnostic import InputError, Place
from situate.base.text import decode_lines
from situate.base.units import parse_unit
from situate.recordings.recording import LINE_LIMIT
from situate.recordings.settings import CsvSettings
from situate.recordings.values import Unreadable, decimal_mark

HEADER_LIMIT = 100  # the lines among which the header must be
COLUMN_LIMIT = 20_000
CERTAIN = 3  # the fit of a row that is the header beyond doubt
_HABIT = 10  # rows, after which one that ends otherwise than all of them is no mere whim
_BRACKETED_UNIT = re.compile(r"([^(\[]+)[(\[]([^(\[]*)[)\]]")
_SUFFIXED_UNIT = re.compile(r"(?i)(t|time|timestamp)_(s|ms|us|ns)")
_DECIMALS = re.compile(r"[-+]?\d*(?:[.,](\d*))?")


@dataclass(frozen=True)
class Column:
    index: int
    title: str  # as written
    name: str  # without its unit
    unit: str

    @classmethod
    def of(cls, index: int, title: str) -> "Column":
        # A header may be a comment, or the start of a file that a title was put before.
        title = title.lstrip("#\ufeff ")
        if found := _BRACKETED_UNIT.fullmatch(title) or _SUFFIXED_UNIT.fullmatch(title):
            return cls(index, title, found[1].strip(), found[2].strip())
        return cls(index, title, title, "")


def _columns(titles: list[str]) -> list[Column]:
    return [Column.of(index, title) for index, title in enumerate(titles) if title]


class _RowEndings:
    """How the rows so far have ended. Editors too leave out the last line end, so that alone shows no cut."""

    def __init__(self, width: int) -> None:
        self._fewest = width  # cells
        self._filled = self._empty = 0  # last cells
        self._decimals: set[int] = set()  # that last cells have had

    def note(self, cells: list[str]) -> None:
        self._fewest = min(self._fewest, len(cells))
        if not cells[-1]:
            self._empty += 1
            return
        self._filled += 1
        if 0 not in self._decimals:  # after that, decimals show nothing
            self._decimals.add(_decimals(cells[-1]) or 0)

    def are_broken_by(self, cells: list[str]) -> bool:
        """Whether the row has fewer cells, or its last cell fewer decimals, than any before it."""
        if len(cells) < self._fewest:
            return True
        is_habit = self._filled >= _HABIT
        if not cells[-1]:
            return is_habit and not self._empty
        decimals = _decimals(cells[-1])
        usual = min(self._decimals, default=0)
        if decimals is None or decimals >= usual:
            return False
        # Four decimals in all are enough to tell a fixed format from numbers that happen to be as long.
        is_fixed = len(self._decimals) == 1 and self._filled >= 2 and self._filled * usual >= 4
        return is_fixed or (is_habit and decimals == 0)


def _decimals(cell: str) -> int | None:
    """None for what is no number."""
    found = _DECIMALS.fullmatch(cell) if cell else None
    return len(found[1] or "") if found else None


class Sheet:
    """`fit` says how much a row looks like the header: the first row that fits best is the header.

    `setting` is how a hint says where to give a setting, with its name and its value to fill in. A log `may_break_off`:
    then a last row that is cut is left out, and `cut` says where it was.
    """

    def __init__(
        self,
        path: Path,
        settings: CsvSettings,
        fit: Callable[[list[Column]], int],
        setting: str = "set {} = {} in [recording.csv]",
        *,
        may_break_off: bool = False,
    ) -> None:
        self.cut: Place | None = None
        self._may_break_off = may_break_off
        self.name = str(path)
        self._path = path
        self._settings = settings
        self._setting = setting.format
        self._delimiter = ","
        self._header = [""]
        self.place = Place(self.name)  # of the header
        best = self._find_header(fit)
        if best < 0:
            raise InputError.at(path, "the file is empty, or holds no table")
        self.columns = _columns(self._header)
        self.numeric: set[int] = set()  # the columns whose cells may show the decimal mark; the caller fills it
        self._above = self.place.line  # the lines above the first row
        if best:
            self._take_units()

    def _find_header(self, fit: Callable[[list[Column]], int]) -> int:
        """Takes the line and the separator that fit best. Returns their fit, or -1 if no line has any text."""
        best = -1
        for number, line in enumerate(islice(self._lines(), HEADER_LIMIT), 1):
            if not line.strip():
                continue
            for delimiter in ",;\t|":
                if line.count(delimiter) >= COLUMN_LIMIT:
                    message = f"the line has more than the limit of {COLUMN_LIMIT:,} columns"
                    raise InputError.at(Place(self.name, number), message)
                with suppress(csv.Error):
                    row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
                    cells = [cell.strip() for cell in row]
                    score = fit(_columns(cells))
                    if score > best:
                        best = score
                        self._delimiter = delimiter
                        self._header = cells
                        self.place = Place(self.name, number, 0, line.rstrip())
            if best == CERTAIN:
                break
        return best

    def _take_units(self) -> None:
        """Measuring tools write a row of units below the header."""
        line, cells = next(self.rows(), (0, []))
        units = ["" if cell == "-" else cell.strip("()[]") for cell in cells]
        if any(unit and parse_unit(unit) for unit in units) and not any(re.match(r"\W*\d", unit) for unit in units):
            self.columns = [replace(column, unit=column.unit or units[column.index]) for column in self.columns]
            self._above = line

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """The line and the cells of each row below the header, blank rows, comments and repeated headers aside."""
        last_line = ""

        def lines() -> Iterator[str]:
            nonlocal last_line
            for text in islice(self._lines(), self._above, None):
                last_line = text
                yield text

        reader = csv.reader(lines(), delimiter=self._delimiter, skipinitialspace=True)
        width = self.columns[-1].index + 1
        line = self._above + 1  # at which the next row starts
        endings = _RowEndings(len(self._header))
        try:
            for row in reader:
                cells = [cell.strip() for cell in row]
                last = self._above + reader.line_num
                if last > line and self._has_swallowed_rows(cells, width):
                    raise csv.Error("a quotation mark is not closed")
                is_comment = bool(cells) and cells[0].startswith("#") and not any(cells[1:])
                if any(cells) and cells != self._header and not is_comment:
                    is_unended = self._may_break_off and not last_line.endswith("\n")
                    if is_unended and (last_line.count('"') % 2 or endings.are_broken_by(cells)):
                        self.cut = Place(self.name, line)
                        return
                    endings.note(cells)
                    if any(cells[width:]):
                        hint = "put quotation marks around a cell that holds the separator, such as a decimal comma"
                        raise InputError.at(Place(self.name, line), "the row has more cells than the header", hint)
                    yield line, cells + [""] * (width - len(cells))
                line = last + 1
        except csv.Error as error:
            hint = "a quotation mark may not be closed" if "field limit" in str(error) else ""
            raise InputError.at(Place(self.name, line), f"the row is damaged: {error}", hint) from error

    def _has_swallowed_rows(self, cells: list[str], width: int) -> bool:
        """Whether a cell has further lines that look like rows."""
        further_lines = chain.from_iterable(cell.splitlines()[1:] for cell in cells)
        return any(line.count(self._delimiter) >= width - 1 for line in further_lines)

    def is_decimal(self, text: str) -> bool:
        """Whether the mark in a number such as 1.234 is the decimal one, rather than one between thousands."""
        mark = text[-4]
        if self._settings.decimal:
            return mark == self._settings.decimal
        if self._marks == {mark} or (not self._marks and mark == "." and self._delimiter == ","):
            return True
        readings = f"{text.replace(',', '.')} or {text.replace(mark, '')}"
        raise Unreadable(f"'{text}' may be {readings}", self._setting("decimal", '"." or ","'))

    @cached_property
    def _marks(self) -> set[str]:
        """The decimal marks that any number in the file shows beyond doubt."""
        found: set[str] = set()
        for _, cells in self.rows():
            for mark in {".", ","} - found:
                found.update(decimal_mark(cells[index]) for index in self.numeric if mark in cells[index])
        return found - {""}

    def _lines(self) -> Iterator[str]:
        encoding = self._settings.encoding
        hint = 'save it as "CSV UTF-8", or ' + self._setting("encoding", '"cp1252", "utf-16" or the like')
        opener = gzip.open if self._path.suffix.lower() == ".gz" else open
        try:
            with opener(self._path, "rb") as file:
                for line in decode_lines(cast(IO[bytes], file), encoding, LINE_LIMIT):
                    if len(line) >= LINE_LIMIT:
                        raise InputError.at(self.name, f"a line is longer than the limit of {LINE_LIMIT / 1e6:g} MB")
                    if "\0" in line:
                        # A file system fills the end of a file with zeros when the power fails.
                        if not self._may_break_off or "\0" in line.rstrip("\0"):
                            raise UnicodeError
                        self.cut = Place(self.name)
                        return
                    yield line
        except EOFError as error:
            if not self._may_break_off:
                raise InputError.at(self.name, f"cannot read the file: {error}") from error
            self.cut = Place(self.name)
        except UnicodeError as error:
            if self._may_break_off and getattr(error, "reason", "") == "unexpected end of data":
                self.cut = Place(self.name)
                return
            message = f"the file is not {encoding.upper().removesuffix('-SIG')} text"
            raise InputError.at(self.name, message, hint) from error
        except LookupError as error:
            raise InputError.at(self.name, f"unknown encoding '{encoding}'", hint) from error
        except (OSError, zlib.error) as error:
            message = f"cannot read the file: {getattr(error, 'strerror', '') or error}"
            raise InputError.at(self.name, message) from error
