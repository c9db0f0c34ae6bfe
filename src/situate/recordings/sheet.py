"""Finds the header and the rows of a CSV file as spreadsheets save it, and reads its times."""

import csv
import gzip
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import islice
from pathlib import Path

from situate.model.diagnostic import InputError, Place
from situate.model.units import Unit, parse_unit
from situate.recordings.reader import LINE_LIMIT
from situate.recordings.settings import CsvSettings, Source
from situate.recordings.values import Unreadable, decimal_mark, folded, read_number

HEADER_LIMIT = 100  # the lines among which the header must be
COLUMN_LIMIT = 20_000
CERTAIN = 3  # the fit of a row that is the header beyond doubt
_SECONDS = (("s", 1),)
_TIME_UNITS = dict.fromkeys(("", "sec", "secs", "seconds", "utc"), Unit(_SECONDS))
_TIME_UNITS |= {"ns": Unit(_SECONDS, 1, 1e9), "μs": Unit(_SECONDS, 1, 1e6), "d": Unit(_SECONDS, 86_400)}
_CLOCK = re.compile(r"(\d+):([0-5]\d):([0-5]\d(?:[.,]\d+)?)")
_BRACKETED_UNIT = re.compile(r"([^(\[]+)[(\[]([^(\[]*)[)\]]")
_SUFFIXED_UNIT = re.compile(r"(?i)(t|time|timestamp)_(s|ms|us|ns)")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Column:
    index: int
    title: str  # as written
    name: str  # without its unit
    unit: str

    @classmethod
    def of(cls, index: int, title: str) -> "Column":
        title = title.lstrip("#\ufeff ")
        if found := _BRACKETED_UNIT.fullmatch(title) or _SUFFIXED_UNIT.fullmatch(title):
            return cls(index, title, found[1].strip(), found[2].strip())
        return cls(index, title, title, "")


def _columns(titles: list[str]) -> list[Column]:
    return [Column.of(index, title) for index, title in enumerate(titles) if title]


class Sheet:
    """`fit` says how much a row looks like the header: the first row that fits best is the header.

    `setting` is how a hint says where to give a setting, with its name and its value to fill in.
    """

    def __init__(
        self,
        path: Path,
        settings: CsvSettings,
        fit: Callable[[list[Column]], int],
        setting: str = "set {} = {} in [recording.csv]",
    ) -> None:
        self.name, self._path, self._settings, self._setting = str(path), path, settings, setting.format
        best, self._delimiter, self._header, self.place = -1, ",", [""], Place(self.name)
        for number, line in enumerate(islice(self._lines(), HEADER_LIMIT), 1):
            for delimiter in ",;\t|" if line.strip() else "":
                if line.count(delimiter) >= COLUMN_LIMIT:
                    message = f"the line has more than the limit of {COLUMN_LIMIT:,} columns"
                    raise InputError.at(Place(self.name, number), message)
                with suppress(csv.Error):
                    row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
                    cells = [cell.strip() for cell in row]
                    if (score := fit(_columns(cells))) > best:
                        best, self._delimiter, self._header = score, delimiter, cells
                        self.place = Place(self.name, number, 0, line.rstrip())
            if best == CERTAIN:
                break
        if best < 0:
            raise InputError.at(path, "the file is empty, or holds no table")
        self.columns = _columns(self._header)
        self.numeric: set[int] = set()  # the columns whose cells may show the decimal mark; the caller fills it
        self._above = self.place.line  # the lines above the first row
        if best:
            self._take_units()

    def _take_units(self) -> None:
        """Measuring tools write a row of units below the header."""
        line, cells = next(self.rows(), (0, []))
        units = ["" if cell == "-" else cell.strip("()[]") for cell in cells]
        if any(unit and parse_unit(unit) for unit in units) and not any(re.match(r"\W*\d", unit) for unit in units):
            self.columns = [replace(column, unit=column.unit or units[column.index]) for column in self.columns]
            self._above = line

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """The line and the cells of each row below the header, blank rows, comments and repeated headers aside."""
        lines = islice(self._lines(), self._above, None)
        reader = csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True)
        width, line = self.columns[-1].index + 1, self._above + 1
        try:
            for row in reader:
                cells = [cell.strip() for cell in row]
                last = self._above + reader.line_num
                # A cell of several lines that look like rows has swallowed them.
                inner = (part for cell in cells for part in cell.splitlines()[1:]) if last > line else ()
                if inner and any(part.count(self._delimiter) >= width - 1 for part in inner):
                    raise csv.Error("a quotation mark is not closed")
                if any(cells) and cells != self._header and not (cells[0].startswith("#") and not any(cells[1:])):
                    if any(cells[width:]):
                        hint = "put quotation marks around a cell that holds the separator, such as a decimal comma"
                        raise InputError.at(Place(self.name, line), "the row has more cells than the header", hint)
                    yield line, cells + [""] * (width - len(cells))
                line = last + 1
        except csv.Error as error:
            hint = "a quotation mark may not be closed" * ("field limit" in str(error))
            raise InputError.at(Place(self.name, line), f"the row is damaged: {error}", hint) from error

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
            with opener(self._path, "rt", encoding=encoding) as file:
                while line := file.readline(LINE_LIMIT):
                    if len(line) == LINE_LIMIT:
                        raise InputError.at(self.name, f"a line is longer than the limit of {LINE_LIMIT / 1e6:g} MB")
                    if "\0" in line:
                        raise UnicodeError
                    yield line
        except UnicodeError as error:
            message = f"the file is not {encoding.upper().removesuffix('-SIG')} text"
            raise InputError.at(self.name, message, hint) from error
        except LookupError as error:
            raise InputError.at(self.name, f"unknown encoding '{encoding}'", hint) from error
        except (OSError, EOFError, zlib.error) as error:
            message = f"cannot read the file: {getattr(error, 'strerror', '') or error}"
            raise InputError.at(self.name, message) from error


class Clock:
    """Reads the cells of the time column as microseconds."""

    def __init__(self, sheet: Sheet, column: Column, source: Source, format: str | None) -> None:
        self.kind = ""  # all cells must be of one
        self._sheet, self._format, self._scale = sheet, format, source.scale
        self._unit = source.unit or column.unit
        self._latest = ("", 0)

    def __call__(self, text: str) -> int:
        if not text:
            raise Unreadable("the row has no time")
        if text != self._latest[0]:
            kind, t = self._read(text)
            if kind != (self.kind or kind):
                raise Unreadable(f"the time '{text}' is {kind}, but the first one is {self.kind}")
            self.kind, self._latest = kind, (text, t)
        return self._latest[1]

    def check(self, first: int, last: int, in_order: bool) -> None:
        """Refuses times that, taken together, may mean something else."""
        if self.kind == "a time of day" and not in_order and last - first > 12 * 3600e6:
            message, hint = "the times of day may run past midnight", "write them with their dates"
        elif self.kind == "a number" and not self._unit and 40_000e6 < first < last < min(first + 3e6, 50_000e6):
            message, hint = "the times may be seconds, or a spreadsheet's days", "name the column 't (s)' or 't (d)'"
        else:
            return
        raise InputError.at(self._sheet.name, message, hint)

    def _read(self, text: str) -> tuple[str, int]:
        if not self._format and (number := read_number(text, self._sheet.is_decimal)) is not None:
            if abs(seconds := self._seconds.to_si(number * self._scale)) > 8e9:
                raise Unreadable(f"the time {text} is too large", "name the column with its unit: 't (ms)', 't (ns)'")
            return "a number", round(seconds * 1_000_000)
        if not self._format and (clock := _CLOCK.fullmatch(text[:40])):
            seconds = int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", "."))
            return "a time of day", round(seconds * 1_000_000)
        try:
            moment = datetime.strptime(text, self._format) if self._format else datetime.fromisoformat(_as_iso(text))
        except (ValueError, re.error) as error:
            message = f"'{text}' is not a time" + f" of the form {self._format}" * bool(self._format)
            hint = 'set time_format = "%d/%m/%Y %H:%M:%S" or the like in [recording.csv]'
            raise Unreadable(message, hint if re.search(r"\d", text) else "remove the row") from error
        kind = "a date with a time zone" if moment.tzinfo else "a date with no time zone"
        return kind, (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)

    @cached_property
    def _seconds(self) -> Unit:
        text = folded(self._unit)
        unit = _TIME_UNITS.get(text) or parse_unit(text)
        if unit is None or unit.dimension != _SECONDS:
            raise Unreadable(f"'{self._unit}' is not a unit of time", "choose from: ns, us, ms, s, min, h, d")
        return unit


def _as_iso(text: str) -> str:
    """31.12.2024 and 2024/12/31 can be read in one way only."""
    return re.sub(r"^(\d\d)\.(\d\d)\.(\d{4})", r"\3-\2-\1", re.sub(r"^(\d{4})/(\d\d)/(\d\d)", r"\1-\2-\3", text))
