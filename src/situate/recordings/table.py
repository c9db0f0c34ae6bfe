"""Reads a CSV file as a trace. One pass finds the order of its rows and each object's last; another yields them."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import msgspec

from situate.model.diagnostic import Diagnostic, InputError, Place, warning
from situate.model.specification import Specification
from situate.model.trace import Message, Record
from situate.recordings.columns import Feed, Group, Layout
from situate.recordings.reader import digest_of, header_for
from situate.recordings.settings import RecordingSettings
from situate.recordings.sheet import Clock, Sheet
from situate.recordings.timeline import Gone, Sample, Sent, Timeline, Update, Watched, fresh_until
from situate.recordings.values import (
    Converter,
    Target,
    Unreadable,
    class_named,
    named,
    targets_of_class,
    targets_of_signal,
)

SORT_LIMIT = 5_000_000  # rows, of a file that is not in order of time

Row = tuple[int, int, list[str]]
"""Time, line and cells."""


class Table:
    def __init__(self, path: Path, specification: Specification, settings: RecordingSettings) -> None:
        self._path, self._specification, self._settings = path, specification, settings
        self._layout = layout = Layout(specification, settings)
        self._sheet = sheet = Sheet(path, settings.csv, layout.fit)
        try:
            self.warnings: list[Diagnostic] = layout.arrange(sheet)
        except Unreadable as error:
            raise InputError.at(sheet.place, *error.args) from error
        feeds = [layout.roles["t"], *layout.arguments.values(), *(f for g in layout.groups for f in g.feeds.values())]
        sheet.numeric = {feed.column.index for feed in feeds if feed.column}
        self._timeline = Timeline()
        self._converters: dict[tuple[int, str], tuple[str, list[tuple[str, Feed, Converter | None]]]] = {}
        self._line = 0  # that is being read
        self._spans: dict[str, list[int]] = {}  # the first and the last time of each object
        self._types: dict[str, str] = {}  # as last written

    def records(self) -> Iterator[Record]:
        signals = self._specification.signals if "message" in self._layout.roles else ()
        yield header_for(self._specification, {*signals, *(name for one in self._layout.groups for name in one.feeds)})
        try:
            rows, first, last, origin = self._survey()
            start = first - origin + round(self._settings.start * 1_000_000)
            yield from self._timeline.records(self._updates(rows, first, last, origin), start)
        except Unreadable as error:
            raise InputError.at(Place(self._sheet.name, self._line), *error.args) from error

    def place(self, index: int) -> Place:
        return self._timeline.place

    def digest(self) -> str:
        return digest_of(self._path)

    def _survey(self) -> tuple[Iterator[Row], int, int, int]:
        """The rows in order of time, their first and last time, and the time from which the trace counts."""
        time = self._layout.roles["t"]
        assert time.column is not None
        clock, column = Clock(self._sheet, time.column, time.source, self._settings.csv.time_format), time.column.index

        def timed() -> Iterator[Row]:
            for line, cells in self._sheet.rows():
                self._line = line
                yield clock(cells[column]), line, cells

        count = first = last = previous = 0
        rises = falls = False
        stray = 0  # a line that lies within the span that its object had before
        for t, line, cells in timed():
            first, last = (min(first, t), max(last, t)) if count else (t, t)
            rises, falls = rises or (count > 0 and t > previous), falls or (count > 0 and t < previous)
            count, previous = count + 1, t
            if falls and count > SORT_LIMIT:
                raise Unreadable(f"more than {SORT_LIMIT:,} rows must be in order of time", "sort them")
            for group in self._layout.groups:
                if id := self._id(group, cells):
                    span = self._spans.setdefault(id, [t, t])
                    stray = stray or line * (span[0] < t < span[1])
                    span[:] = min(span[0], t), max(span[1], t)
                    if id not in self._types and (type := group.type.text(cells)):
                        self._types[id] = type
        self._check(count, stray)
        clock.check(first, last, in_order=not falls)
        rows = _sorted(timed(), newest_first=not rises) if falls else timed()
        return rows, first, last, 0 if clock.kind == "a number" else first

    def _check(self, count: int, stray: int) -> None:
        if not count:
            raise InputError.at(self._sheet.place, "there are no rows below the header")
        for group in self._layout.groups:
            if group.id.column is None and group.id.source.value not in self._spans:
                raise InputError.at(self._sheet.place, f"all columns of '{group.id.source.value}' are empty")
        if stray:
            message = "an object's rows go back in time here, and are judged in order of time"
            self.warnings.append(warning(Place(self._sheet.name, stray), message, "keep each run in a file of its own"))
        spelt: dict[str, str] = {}
        for id in self._spans:
            if spelt.setdefault(id.casefold(), id) != id:
                message = f"'{spelt[id.casefold()]}' and '{id}' differ in letter case, and are two objects"
                self.warnings.append(warning(self._path, message))

    def _id(self, group: Group, cells: list[str]) -> str:
        """The object that the row describes with this group of columns, or the empty text."""
        if group.id.column is None:
            feeds = (group.type, *group.feeds.values())
            described = not group.transient or any(feed.column and cells[feed.column.index] for feed in feeds)
            return str(group.id.source.value) if described else ""
        if not (id := group.id.text(cells)) and not self._message_name(cells):
            raise Unreadable("the row has no id", "write the object's id in each of its rows")
        return id

    def _message_name(self, cells: list[str]) -> str:
        return feed.text(cells) if (feed := self._layout.roles.get("message")) else ""

    def _updates(self, rows: Iterator[Row], first: int, last: int, origin: int) -> Iterator[Update]:
        leaving: list[str] = []
        before = step = 0
        for t, instant in groupby(rows, itemgetter(0)):
            # To leave with the next row adds no instant for `next` to see. But an object must not linger over a pause.
            gone = before + 1 if 0 < 2 * step < t - before else t
            yield from (Gone(gone - origin, Place(self._sheet.name, self._line), id) for id in leaving)
            samples: dict[str, Sample] = {}
            sent = []
            for _, self._line, cells in instant:
                place = Place(self._sheet.name, self._line)
                name = self._message_name(cells)
                for number, group in enumerate(self._layout.groups):
                    id = self._id(group, cells) if group.id.column else group.id.text(cells)
                    if (span := self._spans.get(id)) and span[0] <= t <= span[1]:
                        type, values = self._values(number, id, cells, sparse=bool(name))
                        sample = Sample(t - origin, place, id, type, values, fresh_until(t - origin, group.max_age))
                        samples[id] = _joined(samples[id], sample) if id in samples else sample
                if name:
                    sent.append(Sent(t - origin, place, self._message(name, (t - origin) / 1e6, cells)))
            yield from samples.values()
            yield from sent
            leaving = [id for id in samples if self._spans[id][1] == t]
            before, step = t, (t - before) * (t > first)
        yield Watched(last - origin, Place(self._sheet.name))

    def _values(self, number: int, id: str, cells: list[str], sparse: bool) -> tuple[str, dict[str, Any]]:
        """The class and the values of an object. The row of a message says nothing by its empty cells."""
        group = self._layout.groups[number]
        if not (written := group.type.text(cells) or self._types.get(id)):
            hint = "give it in a column 'type', or with its id under [[recording.objects]]"
            raise Unreadable(f"the class of '{id}' is not known", hint)
        self._types[id] = written
        if (number, written) not in self._converters:
            type = class_named(self._specification, written)
            targets = targets_of_class(self._specification, type)
            feeds = [(n, f, self._converter(f, targets[n]) if n in targets else None) for n, f in group.feeds.items()]
            self._converters[number, written] = type, feeds
        type, feeds = self._converters[number, written]
        sparse = sparse or self._settings.csv.empty == "unchanged"
        values = {}
        for name, feed, convert in feeds:
            content = feed.content(cells)
            if convert and not (sparse and content == ""):
                values[name] = convert(content)
        return type, values

    def _message(self, written: str, t: float, cells: list[str]) -> Message:
        try:
            name = named(written, self._specification.signals, "message")
        except Unreadable:
            return Message(t, written)  # the oracle warns of it, as in any trace
        args = {}
        for parameter, target in targets_of_signal(self._specification, name).items():
            if (feed := self._layout.arguments.get(parameter)) is None:
                raise Unreadable(f"there is no column for the parameter '{parameter}' of '{name}'")
            args[parameter] = self._converter(feed, target)(feed.content(cells))
        ends = (self._layout.roles[role].text(cells) if role in self._layout.roles else "" for role in ("from", "to"))
        return Message(t, name, args, *(end or None for end in ends))

    def _converter(self, feed: Feed, target: Target) -> Converter:
        return Converter(feed.source, target, feed.column.unit if feed.column else "", self._sheet.is_decimal)


def _sorted(rows: Iterator[Row], newest_first: bool) -> Iterator[Row]:
    packed = [(t, line, msgspec.msgpack.encode(cells)) for t, line, cells in rows]  # a quarter of the lists' memory
    if newest_first:
        packed.reverse()
    packed.sort(key=itemgetter(0))
    return ((t, line, msgspec.msgpack.decode(cells)) for t, line, cells in packed)


def _joined(earlier: Sample, later: Sample) -> Sample:
    """Only an instant's result is judged, so two rows of one time must not disagree: one would go unseen."""
    for name, value in earlier.values.items():
        if later.values.get(name) in (None, ()):
            later.values[name] = value
        elif value not in (None, (), later.values[name]):
            message = f"line {earlier.place.line} gives '{later.id}' another '{name}' at the same time"
            raise Unreadable(message, "save the times with all their digits, and each run in a file of its own")
    return later
