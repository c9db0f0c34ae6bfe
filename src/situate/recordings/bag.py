"""A ROS 1 or ROS 2 bag, in one file or many, as the messages of its topics in order of time.

The files are read once. The messages that a mapping may need go into a temporary database, from which any number of
readers take them in order or by time, so memory stays flat whatever order the files have.
"""

import sqlite3
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from situate.base.diagnostic import Diagnostic, InputError, Place, warning
from situate.recordings.definitions import MessageDefinitions
from situate.recordings.pieces import Pieces, errors_at, read_piece
from situate.recordings.rhythm import SHORTEST_SILENCE
from situate.recordings.storage import BrokenOff, Channel, Wanted

_SLOT = 250_000_000  # nanoseconds: no pause hides within one
_LONGEST_STALL = 2.5e9  # nanoseconds
_STALLS_SHARE = 0.03  # of the bag's length
_FAST = 5  # messages a second
_SETBACK = 250_000_000  # nanoseconds by which threads may log out of order
_LONG_RUN = 10  # messages in order, which tell a clock's epoch from a file that is merely unsorted


@dataclass(slots=True)
class _OrderedRun:
    """Messages of one topic that follow each other in the file, and in time."""

    start: int
    end: int
    count: int = 1
    before: "_OrderedRun | None" = None


class Bag:
    """Times are in nanoseconds. Only `wanted` topics can be read; whatever the others hold is left alone."""

    def __init__(self, path: Path, pieces: Pieces, definitions: list[Path], wanted: Wanted) -> None:
        self.name = str(path)
        self.warnings: list[Diagnostic] = []
        self.counts: dict[str, int] = {}  # by topic
        self.types: dict[str, str] = {}
        self.is_cut = pieces.is_unfinished
        self.start = self.end = 0
        self.pauses: list[tuple[int, int]] = []  # in which no topic has a message
        self.stalls: list[tuple[int, int]] = []  # those that are the recorder's brief hiccups
        self.setback: Place | None = None  # where the log's clock goes back
        self.database = sqlite3.connect("")  # a temporary file, once it outgrows its cache
        self._path = path
        self._wanted = wanted
        self._pieces = pieces
        self._definitions = MessageDefinitions(self.name, definitions)
        self._channels: dict[Channel, int] = {}
        self._decoders: dict[int, Callable[[bytes], Any]] = {}
        self._slots: dict[int, list[int]] = {}  # the first and the last log time in each
        self._runs: dict[str, _OrderedRun] = {}

    def load(self) -> None:
        self.database.execute("CREATE TABLE messages (topic, channel, logged, data)")
        with errors_at(self._path):
            self.database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", self._rows())
        self.database.execute("CREATE INDEX by_time ON messages (topic, logged)")
        if self._pieces.is_unfinished:
            self.warnings.append(warning(self.name, "the bag has no metadata.yaml, so it counts as cut short"))
        if self.is_cut and not self._slots:
            raise InputError.at(self.name, "cannot read the bag: it breaks off before its first message")
        for topic, listed in self._pieces.listed.items():
            lost = listed - self.counts.get(topic, 0)
            if lost > 0 and self._wanted(topic) and not self.is_cut:
                raise InputError.at(self.name, f"{lost} of the messages that the bag lists for {topic} are not in it")
        if self._slots:
            self._find_pauses()

    def topic(self, name: str) -> str | None:
        """The bag's own spelling, with or without the leading slash."""
        return next((topic for topic in (name, f"/{name}", name.lstrip("/")) if topic in self.types), None)

    def messages(self, topic: str) -> Iterator[tuple[int, Any]]:
        """The log time and the content of each message."""
        query = "SELECT channel, logged, data FROM messages WHERE topic = ? ORDER BY logged, rowid"
        for channel, logged, data in self.database.execute(query, [topic]):
            yield logged, self._decoded(channel, logged, data)

    def latest(self, topic: str, time: int) -> tuple[int, Any] | None:
        """The last message that was logged by then."""
        query = "SELECT channel, logged, data FROM messages WHERE topic = ? AND logged <= ? ORDER BY logged DESC"
        row = self.database.execute(f"{query} LIMIT 1", [topic, time]).fetchone()
        return None if row is None else (row[1], self._decoded(*row))

    def place(self, topic: str, time: int) -> Place:
        return Place(f"{self.name} ({topic} at {(time - self.start) / 1e9:.3f} s)")

    def _decoded(self, number: int, logged: int, data: bytes) -> Any:
        try:
            if number not in self._decoders:
                self._decoders[number] = self._definitions.decoder(list(self._channels)[number])
            return self._decoders[number](data)
        except InputError:
            raise
        except Exception as error:  # rosbags generates its decoders, and they fail in many ways
            place = self.place(list(self._channels)[number].topic, logged)
            raise InputError.at(place, f"cannot read the message: {str(error) or type(error).__name__}") from error

    def _rows(self) -> Iterator[tuple[str, int, int, bytes]]:
        for file in self._pieces.files:
            try:
                for channel, logged, data in read_piece(file, self._wanted):
                    if logged is None:
                        self._channels.setdefault(channel, len(self._channels))
                        self.types[channel.topic] = channel.type
                        self.counts.setdefault(channel.topic, 0)
                        continue
                    self.counts[channel.topic] += 1
                    # Pauses are found from these, without keeping the time of every message.
                    slot = self._slots.setdefault(logged // _SLOT, [logged, logged])
                    slot[:] = min(slot[0], logged), max(slot[1], logged)
                    if self._wanted(channel.topic):
                        self._check_order(channel.topic, logged)
                        yield channel.topic, self._channels[channel], logged, data
            except BrokenOff:
                self.is_cut = True
                self.warnings.append(warning(file, f"{file.name} breaks off, so the run counts as cut short there"))
                return

    def _check_order(self, topic: str, logged: int) -> None:
        """Sorting by time would shuffle what came before a clock was set back with what came after."""
        run = self._runs.get(topic)
        if run is None or logged < run.end - _SETBACK:
            if run:
                run.before = None  # only the last two are needed, and a chain of all would grow with the bag
            self._runs[topic] = _OrderedRun(logged, logged, before=run)
            return
        run.end = max(run.end, logged)
        run.count += 1
        before = run.before
        if self.setback or before is None or min(before.count, run.count) < _LONG_RUN:
            return
        if run.end > before.start:
            self.setback = Place(f"{self.name} ({topic}, {(before.end - before.start) / 1e9:.3f} s into the log)")

    def _find_pauses(self) -> None:
        slots = sorted(self._slots.values())
        self.start, self.end = slots[0][0], slots[-1][1]
        shortest = SHORTEST_SILENCE * 1e9
        length = self.end - self.start
        self.pauses = [(one[1], other[0]) for one, other in pairwise(slots) if other[0] - one[1] > shortest]
        brief = [(start, stop) for start, stop in self.pauses if stop - start <= _LONGEST_STALL]
        # That several fast topics stop and return as one shows the recorder as the cause.
        fast_topics = sum(count >= _FAST * length / 1e9 for count in self.counts.values())
        if fast_topics >= 2 and sum(stop - start for start, stop in brief) <= _STALLS_SHARE * length:
            self.stalls = brief
