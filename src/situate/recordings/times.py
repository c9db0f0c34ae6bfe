"""Reads the time column of a CSV file, and refuses one that may mean something else."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property

from situate.base.diagnostic import InputError, Place
from situate.base.units import Unit, parse_unit
from situate.model.trace import microseconds
from situate.recordings.settings import Source
from situate.recordings.sheet import Column, Sheet
from situate.recordings.values import Unreadable, folded, read_number

_SECONDS = (("s", 1),)
_TIME_UNITS = dict.fromkeys(("", "sec", "secs", "seconds", "utc"), Unit(_SECONDS))
_TIME_UNITS |= {"ns": Unit(_SECONDS, 1, 1e9), "μs": Unit(_SECONDS, 1, 1e6), "d": Unit(_SECONDS, 86_400)}
_CLOCK = re.compile(r"(\d+):([0-5]\d):([0-5]\d(?:[.,]\d+)?)")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DOUBTFUL_STEPS = {1000: 2, 100: 3, 10: 9, 2: 200}
"""By a step in seconds: how many such steps look like a logger's fractions, and not like a table by hand."""
_DOUBTFUL_STAMPS = {2: 9}
"""The same for the title `timestamp`, which loggers use for any unit."""


class Clock:
    """Reads the cells of the time column as microseconds."""

    def __init__(self, sheet: Sheet, column: Column, source: Source, format: str | None) -> None:
        self.kind = ""  # all cells must be of one
        self._sheet = sheet
        self._format = format
        self._scale = source.scale
        self._unit = source.unit or column.unit
        self._title = column.title
        self._latest = ("", 0)  # the rows of one instant have the same text, which is read once

    def __call__(self, text: str) -> int:
        if not text:
            raise Unreadable("the row has no time")
        if text != self._latest[0]:
            kind, t = self._read(text)
            if self.kind and kind != self.kind:
                raise Unreadable(f"the time '{text}' is {kind}, but the first one is {self.kind}")
            self.kind, self._latest = kind, (text, t)
        return self._latest[1]

    def check_steps(self, steps: "Steps", first: int) -> None:
        """Refuses numbers with no unit that lie too far apart to be taken for seconds."""
        is_date = 1e15 < first < 4e15  # as Unix time, between the years 2001 and 2096
        if self.kind == "a number" and not self._unit and self._scale == 1 and steps.are_doubtful(is_date):
            message = (
                f"the unit of '{self._title}' is in doubt: as seconds, the rows would be {steps.example:g} s apart"
            )
            titles = ", ".join(f"'{self._title} ({unit})'" for unit in ("s", "ms", "us"))
            hint = f'name the column {titles}, or set t = {{ field = "{self._title}", unit = "ms" }} or the like'
            raise InputError.at(self._sheet.place, message, f"{hint} in [recording.csv.columns]")

    def check(self, first: int, last: int, in_order: bool) -> None:
        """Refuses times that, taken together, may mean something else."""
        if self.kind == "a time of day" and not in_order and last - first > 12 * 3600e6:
            message, hint = "the times of day may run past midnight", "write them with their dates"
        elif self.kind == "a number" and not self._unit and 40_000e6 < first < last < min(first + 3e6, 50_000e6):
            # A spreadsheet counts days from 1900, so to it these are a few days between 2009 and 2036.
            message, hint = "the times may be seconds, or a spreadsheet's days", "name the column 't (s)' or 't (d)'"
        else:
            return
        raise InputError.at(self._sheet.name, message, hint)

    def _read(self, text: str) -> tuple[str, int]:
        """The kind of time, and the time."""
        if not self._format:
            number = read_number(text, self._sheet.is_decimal)
            if number is not None:
                seconds = self._seconds.to_si(number * self._scale)
                if abs(seconds) > 8e9:
                    hint = "name the column with its unit: 't (ms)', 't (ns)'"
                    raise Unreadable(f"the time {text} is too large", hint)
                return "a number", microseconds(seconds)
            if clock := _CLOCK.fullmatch(text[:40]):
                seconds = int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", "."))
                return "a time of day", microseconds(seconds)
        try:
            moment = datetime.strptime(text, self._format) if self._format else datetime.fromisoformat(_as_iso(text))
        except (ValueError, re.error) as error:
            message = f"'{text}' is not a time"
            if self._format:
                message += f" of the form {self._format}"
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
    text = re.sub(r"^(\d{4})/(\d\d)/(\d\d)", r"\1-\2-\3", text)
    return re.sub(r"^(\d\d)\.(\d\d)\.(\d{4})", r"\3-\2-\1", text)


class Steps:
    """Counts the steps between a table's times, which come in order, by their size."""

    def __init__(self, title: str) -> None:
        self._needed = _DOUBTFUL_STEPS | (_DOUBTFUL_STAMPS if folded(title) == "timestamp" else {})
        self._counts = dict.fromkeys(self._needed, 0)
        self._total = 0
        self._last: int | None = None
        self.example = 0.0  # the last long step, in seconds

    def add(self, t: int) -> None:
        if self._last is not None and t != self._last:
            self._total += 1
            step = (t - self._last) / 1e6
            for size in self._counts:
                if step >= size:
                    self._counts[size] += 1
                    self.example = step
        self._last = t

    def are_doubtful(self, is_date: bool) -> bool:
        """`is_date`: as seconds, the times would be dates of our day, which vouches for all but the longest steps."""
        sizes = [max(self._counts)] if is_date else list(self._counts)
        return any(self._counts[size] >= max(self._needed[size], self._total / 2) for size in sizes)


@dataclass(slots=True)
class _TimeHistory:
    latest: int  # of all its times
    previous: int
    rises: int = 0
    falls: int = 0
    fall: tuple[int, int] = (0, 0)  # the line of the last one, and how far it led back
    setback: tuple[int, int] | None = None  # the first fall from which the rows went on
    stray: int = 0  # the line of the first fall


class RowOrder:
    """Tells a clock that was set back from rows that are merely out of order, by the rows of each object or message.

    After a clock was set back, the rows go on rising from there. A late row is followed by one that is on time, and
    shuffled rows fall about as often as they rise.
    """

    def __init__(self) -> None:
        self._histories: dict[str, _TimeHistory] = {}

    def add(self, owner: str, t: int, line: int) -> None:
        history = self._histories.get(owner)
        if history is None:
            self._histories[owner] = _TimeHistory(t, t)
        elif t < history.previous:
            history.falls += 1
            history.fall = line, history.previous - t
            history.stray = history.stray or line
            history.previous = t
        elif t > history.previous:
            history.rises += 1
            if t <= history.latest and history.setback is None:
                history.setback = history.fall
            history.latest = max(history.latest, t)
            history.previous = t

    def check(self, file: str) -> None:
        for owner, history in self._histories.items():
            if history.setback and history.rises >= 2 * history.falls:
                line, length = history.setback
                message = f"the clock goes back by {length / 1e6:g} s here, and the rows of '{owner}' go on from there"
                hint = "keep each run in a file of its own; if it is one run, set sort = true in [recording.csv]"
                raise InputError.at(Place(file, line), message, hint)

    def stray(self) -> int:
        """The first line that is out of its object's order, or 0. Newest first is an order too."""
        return min(
            (history.stray for history in self._histories.values() if history.stray and history.rises), default=0
        )
