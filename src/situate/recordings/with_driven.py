"""Works out which robots were driven in a recording whose header does not say.

They are the objects of the subject's class that some message is from or to. Where the project's tests drive several
robots, they are all objects of that class, since a robot that never answers is the one to find. So they are if a
message names one of them, while an action does not say whose it is.

The judging depends on the answer from its first record on. So a recording is taken to have one robot until it shows
another, and is then read again. A pipe cannot be, so its first records are kept.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import NoReturn

from msgspec.structs import replace

from situate.base.diagnostic import InputError, Place
from situate.model.specification import Specification
from situate.model.trace import TRACE_VERSION, Appeared, Changed, Delivered, Header, Message, Record, Sent
from situate.recordings.recording import Recording

KEPT_LIMIT = 100_000
"""Records of a pipe, within which each driven robot has to show."""


class MoreRobots(Exception):
    """The records so far were given for too few robots. Start again with `records`."""


class WithDriven:
    """A recording whose header lists the driven robots, if there are several."""

    def __init__(
        self, open: Callable[[], Recording], specification: Specification, stated: Iterable[str], *, is_stream: bool
    ) -> None:
        """`stated` are the robots of the project's settings."""
        self._open, self._recording, self._specification = open, open(), specification
        self._driven = tuple(stated)
        self._is_settled = bool(self._driven) or not (specification.subject and specification.signals)
        self._is_stream = is_stream
        self._rest: Iterator[Record] | None = None  # of the recording, once it has been started
        self._kept: list[Record] = []  # of a pipe
        self._robots: dict[str, None] = {}  # of the subject's class
        self._named: set[str | None] = set()
        self._actions = frozenset(name for name, signal in specification.signals.items() if signal.kind == "action")
        self._has_anonymous_action = False
        self._shift = 0  # 1 if the header is not the recording's own
        self.warnings = self._recording.warnings

    def records(self) -> Iterator[Record]:
        """They may raise MoreRobots."""
        if self._rest is None:
            self._rest = self._recording.records()
        records: Iterator[Record] = chain(self._kept.copy(), self._rest)
        first = next(records, None)
        if first is None:
            return records
        header = first if isinstance(first, Header) else None
        if header and (header.driven or header.is_simulated):
            return chain([first], records)
        records = chain([first], records)
        if not self._is_settled:
            records = self._watched(records)
        if not self._driven:
            return records
        self._shift = 0 if header else 1
        if header:
            next(records)
        return chain([replace(header or Header(version=TRACE_VERSION), driven=self._driven)], records)

    def settle(self) -> None:
        """Reads a file to its end, so that `records` raises nothing."""
        if self._is_stream or self._is_settled:
            return
        for record in self._open().records():
            if isinstance(record, Header) and (record.driven or record.is_simulated):
                break
            self._note(record)
        driven = self._shown()
        self._driven, self._is_settled = driven if len(driven) > 1 else (), True
        self._recording, self._rest = self._open(), None
        self.warnings = self._recording.warnings

    def doubt(self) -> str | None:
        """A warning, once the records have been read."""
        if len(self._robots) < 2 or self._driven or not self._named:
            return None
        text = f"of {len(self._robots)} objects of class {self._specification.subject}, only one counts as driven"
        return f'{text}; if there were more, give each message its "from" or "to", or list them in recording.driven'

    def place(self, index: int) -> Place:
        return self._recording.place(max(0, index - self._shift))

    def digest(self) -> str:
        return self._recording.digest()

    def _watched(self, records: Iterator[Record]) -> Iterator[Record]:
        plain: set[str] = set()  # the names of the messages that have been seen with no `from` and no `to`
        for index, record in enumerate(self._keeping(records) if self._is_stream else records):
            # Nearly all records are of these two kinds, so they are spared a call.
            if type(record) is Changed:
                yield record
                continue
            if type(record) is Message and record.sender is None and record.receiver is None:
                if record.name in plain:
                    yield record
                    continue
                if record.name in self._specification.signals:
                    plain.add(record.name)
            if self._note(record) and len(self._shown()) > max(1, len(self._driven)):
                self._start_again(index)
            yield record

    def _keeping(self, records: Iterator[Record]) -> Iterator[Record]:
        for index, record in enumerate(records):
            if index == len(self._kept) < KEPT_LIMIT:
                self._kept.append(record)
            yield record

    def _start_again(self, index: int) -> NoReturn:
        if self._is_stream and index >= KEPT_LIMIT:
            message = f"a further driven robot shows only after {KEPT_LIMIT:,} records of a pipe"
            raise InputError.at(self._recording.place(index), message, 'list them as "driven" in the header')
        self._driven = self._shown()
        self.settle()
        raise MoreRobots

    def _note(self, record: Record) -> bool:
        """Whether it tells anything new."""
        if isinstance(record, Message | Sent | Delivered):
            if record.sender is None and record.name in self._actions:
                self._actions = frozenset()  # one is enough
                self._has_anonymous_action = True
                self._named.update((None, record.receiver))
                return True
            if record.sender in self._named and record.receiver in self._named:
                return False
            self._named.update((record.sender, record.receiver))
            return True
        if isinstance(record, Appeared) and record.id not in self._robots:
            metamodel = self._specification.metamodel
            type = metamodel.class_named(record.type)
            if type and metamodel.is_a(type, self._specification.subject or ""):
                self._robots[record.id] = None
                return True
        return False

    def _shown(self) -> tuple[str, ...]:
        named = tuple(id for id in self._robots if id in self._named)
        is_unclear = bool(named) and self._has_anonymous_action  # it may be any robot's
        return tuple(self._robots) if is_unclear or self._specification.drives_several else named
