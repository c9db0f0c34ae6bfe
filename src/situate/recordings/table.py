"""Reads a CSV file as a trace. One pass finds the order of its rows and each object's last; another yields them.

The first pass is needed because a table has no word for leaving, and its rows may be in any order. An object is present
from its first row to its last, or for good (see `presence`). Rows in order of time take memory only for each object.
Others are sorted in memory.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import msgspec

from situate.base.diagnostic import Diagnostic, InputError, Place, warning
from situate.model.specification import Specification
from situate.model.trace import Message, Record, microseconds
from situate.recordings.columns import ColumnLayout, Feed, Group
from situate.recordings.presence import TableObject, staying_among
from situate.recordings.recording import digest_of, header_for
from situate.recordings.settings import RecordingSettings
from situate.recordings.sheet import Sheet
from situate.recordings.silence import HINT, SilenceWarnings, SilenceWatch, SourcePolicy
from situate.recordings.timeline import Gone, RecordingEnd, Sample, Sent, Timeline, Update
from situate.recordings.times import Clock, RowOrder, Steps
from situate.recordings.values import (
    Converter,
    Unreadable,
    ValueTarget,
    class_named,
    named,
    targets_of_class,
    targets_of_signal,
)

SORT_LIMIT = 5_000_000  # rows, of a file that is not in order of time
_SILENCE_HINT = f"{HINT}; an object that leaves takes transient = true"

Row = tuple[int, int, list[str]]
"""Time, line and cells."""


class CsvRecording:
    def __init__(self, path: Path, specification: Specification, settings: RecordingSettings) -> None:
        self._path = path
        self._specification = specification
        self._settings = settings
        self._layout = layout = ColumnLayout(specification, settings)
        self._sheet = sheet = Sheet(path, settings.csv, layout.fit, may_break_off=True)
        try:
            self.warnings: list[Diagnostic] = layout.arrange(sheet)
        except Unreadable as error:
            raise InputError.at(sheet.place, *error.args) from error
        feeds = [layout.roles["t"], *layout.arguments.values()]
        for group in layout.groups:
            feeds += group.feeds.values()
        sheet.numeric = {feed.column.index for feed in feeds if feed.column}
        self._timeline = Timeline(specification)
        self._declared = {entry.id: entry for entry in settings.objects if not entry.topic and not entry.frame}
        self._policies: dict[tuple[int, str], SourcePolicy] = {}  # by group and id
        self._counts: Counter[str] = Counter()  # the rows of each object
        # By group and class as written: the class, and each attribute's feed and converter. None if the class lacks it.
        self._converters: dict[tuple[int, str], tuple[str, list[tuple[str, Feed, Converter | None]]]] = {}
        self._line = 0  # that is being read
        self._spans: dict[str, list[int]] = {}  # the first and the last time of each object
        self._types: dict[str, str] = {}  # as last written

    def records(self) -> Iterator[Record]:
        signals = self._specification.signals if "message" in self._layout.roles else ()
        recorded = set(signals)
        for group in self._layout.groups:
            recorded.update(group.feeds)
        yield header_for(self._specification, recorded)
        try:
            rows, first, last, origin = self._first_pass()
            start = first - origin + microseconds(self._settings.start)
            metamodel = self._specification.metamodel
            everything = (*signals, *metamodel.references, *metamodel.classes)
            watch: SilenceWatch[Place] = SilenceWatch(
                SilenceWarnings(self._sheet.name, self.warnings, _SILENCE_HINT), everything
            )
            yield from self._timeline.records(self._updates(rows, first, last, origin), watch, start)
        except Unreadable as error:
            raise InputError.at(Place(self._sheet.name, self._line), *error.args) from error

    def place(self, index: int) -> Place:
        return self._timeline.place

    def digest(self) -> str:
        return digest_of(self._path)

    def _first_pass(self) -> tuple[Iterator[Row], int, int, int]:
        """The rows in order of time, their first and last time, and the time from which the trace counts."""
        time = self._layout.roles["t"]
        assert time.column is not None
        clock = Clock(self._sheet, time.column, time.source, self._settings.csv.time_format)
        column = time.column.index

        def timed() -> Iterator[Row]:
            for line, cells in self._sheet.rows():
                self._line = line
                yield clock(cells[column]), line, cells

        count = first = last = previous = 0
        rises = falls = False
        order = RowOrder()
        steps = Steps(time.column.name)
        for t, line, cells in timed():
            if count:
                first, last = min(first, t), max(last, t)
                rises = rises or t > previous
                falls = falls or t < previous
            else:
                first = last = t
            count += 1
            previous = t
            if falls and count > SORT_LIMIT:
                raise Unreadable(f"more than {SORT_LIMIT:,} rows must be in order of time", "sort them")
            steps.add(t)
            self._note_objects(t, line, cells, order)
        self._check(count)
        clock.check(first, last, in_order=not falls)
        if not self._settings.csv.sort:
            order.check(self._sheet.name)
            if stray := order.stray():
                message = "an object's rows go back in time here, and are judged in order of time"
                hint = "keep each run in a file of its own"
                self.warnings.append(warning(Place(self._sheet.name, stray), message, hint))
        rows = timed()
        if falls:
            packed = _sorted(rows, newest_first=not rises)
            steps = Steps(time.column.name)  # those between unsorted rows meant nothing
            for t, _, _ in packed:
                steps.add(t)
            rows = ((t, line, msgspec.msgpack.decode(cells)) for t, line, cells in packed)
        clock.check_steps(steps, first)
        return rows, first, last, 0 if clock.kind == "a number" else first

    def _note_objects(self, t: int, line: int, cells: list[str], order: RowOrder) -> None:
        if message := self._message_name(cells):
            order.add(message, t, line)
        for group in self._layout.groups:
            if id := self._id(group, cells):
                span = self._spans.setdefault(id, [t, t])
                span[:] = min(span[0], t), max(span[1], t)
                self._counts[id] += 1
                if not message:  # messages are often added below the samples
                    order.add(id, t, line)
                if id not in self._types and (type := group.type.text(cells)):
                    self._types[id] = type

    def _check(self, count: int) -> None:
        if self._sheet.cut:
            self.warnings.append(warning(self._sheet.cut, "the last row breaks off: the table counts as cut short"))
        if not count:
            message = (
                "the file breaks off in its first row" if self._sheet.cut else "there are no rows below the header"
            )
            raise InputError.at(self._sheet.place, message)
        for group in self._layout.groups:
            if group.id.column is None and group.id.source.value not in self._spans:
                raise InputError.at(self._sheet.place, f"all columns of '{group.id.source.value}' are empty")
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
        id = group.id.text(cells)
        if not id and not self._message_name(cells):
            raise Unreadable("the row has no id", "write the object's id in each of its rows")
        return id

    def _message_name(self, cells: list[str]) -> str:
        feed = self._layout.roles.get("message")
        return feed.text(cells) if feed else ""

    def _staying(self, first: int) -> set[str]:
        objects = []
        for id, (start, stop) in self._spans.items():
            entry = self._declared.get(id)
            if type := _class_or_none(self._specification, self._types.get(id, "")):
                objects.append(TableObject(id, type, start - first, stop - first, self._counts[id], entry))
        return staying_among(objects, self._specification)

    def _policy(self, number: int, id: str) -> SourcePolicy:
        if (number, id) not in self._policies:
            references = self._specification.metamodel.references
            links = tuple(name for name in self._layout.groups[number].feeds if name in references)
            self._policies[number, id] = SourcePolicy(*self._settings.freshness(self._declared.get(id)), links=links)
        return self._policies[number, id]

    def _updates(self, rows: Iterator[Row], first: int, last: int, origin: int) -> Iterator[Update]:
        leaving: list[str] = []  # those whose last row was at the instant before
        before = 0  # the time of that instant
        step = 0  # and how long after its forerunner it came
        staying = self._staying(first)
        is_cut = self._sheet.cut is not None
        for t, instant in groupby(rows, itemgetter(0)):
            # To leave with the next row adds no instant for `next` to see. But an object must not linger over a pause.
            gone = before + 1 if 0 < 2 * step < t - before else t
            if is_cut and t == last:
                leaving = []  # their rows may be among those that were lost
            yield from (Gone(gone - origin, Place(self._sheet.name, self._line), id) for id in leaving)
            samples: dict[str, Sample] = {}
            sent = []
            for _, line, cells in instant:
                self._line = line
                place = Place(self._sheet.name, line)
                name = self._message_name(cells)
                for number, group in enumerate(self._layout.groups):
                    id = self._id(group, cells) if group.id.column else group.id.text(cells)
                    span = self._spans.get(id)
                    if span and span[0] <= t <= span[1]:
                        type, values = self._values(number, id, cells, sparse=bool(name))
                        sample = Sample(t - origin, place, id, type, values, policy=self._policy(number, id))
                        samples[id] = _joined(samples[id], sample) if id in samples else sample
                if name:
                    sent.append(Sent(t - origin, place, self._message(name, (t - origin) / 1e6, cells)))
            yield from samples.values()
            yield from sent
            leaving = [id for id in samples if self._spans[id][1] == t and id not in staying]
            step = t - before if t > first else 0
            before = t
        yield RecordingEnd(last - origin, Place(self._sheet.name), is_cut)

    def _values(self, number: int, id: str, cells: list[str], sparse: bool) -> tuple[str, dict[str, Any]]:
        """The class and the values of an object. The row of a message says nothing by its empty cells."""
        group = self._layout.groups[number]
        written = group.type.text(cells) or self._types.get(id)
        if not written:
            hint = "give it in a column 'type', or with its id under [[recording.objects]]"
            raise Unreadable(f"the class of '{id}' is not known", hint)
        self._types[id] = written
        if (number, written) not in self._converters:
            type = class_named(self._specification, written)
            targets = targets_of_class(self._specification, type, group.feeds)
            feeds = [
                (name, feed, self._converter(feed, targets[name]) if name in targets else None)
                for name, feed in group.feeds.items()
            ]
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
            feed = self._layout.arguments.get(parameter)
            if feed is None:
                raise Unreadable(f"there is no column for the parameter '{parameter}' of '{name}'")
            args[parameter] = self._converter(feed, target)(feed.content(cells))
        ends = (self._layout.roles[role].text(cells) if role in self._layout.roles else "" for role in ("from", "to"))
        sender, receiver = ends
        return Message(t, name, args, sender or None, receiver or None)

    def _converter(self, feed: Feed, target: ValueTarget) -> Converter:
        return Converter(feed.source, target, feed.column.unit if feed.column else "", self._sheet.is_decimal)


def _sorted(rows: Iterator[Row], newest_first: bool) -> list[tuple[int, int, bytes]]:
    packed = [(t, line, msgspec.msgpack.encode(cells)) for t, line, cells in rows]  # a quarter of the lists' memory
    if newest_first:
        packed.reverse()  # the sort is stable, so this decides the order within an instant
    packed.sort(key=itemgetter(0))
    return packed


def _class_or_none(specification: Specification, written: str) -> str | None:
    """An unknown class is reported with its row, later."""
    try:
        return class_named(specification, written)
    except Unreadable:
        return None


def _joined(earlier: Sample, later: Sample) -> Sample:
    """Only an instant's result is judged, so two rows of one time must not disagree: one would go unseen."""
    for name, value in earlier.values.items():
        if later.values.get(name) in (None, ()):
            later.values[name] = value
        elif value not in (None, (), later.values[name]):
            message = f"line {earlier.place.line} gives '{later.id}' another '{name}' at the same time"
            raise Unreadable(message, "save the times with all their digits, and each run in a file of its own")
    return later
