"""Goes through a run's trace instant by instant, and keeps both its text and the world that it describes."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import msgspec

from situate.model.specification import Specification
from situate.model.trace import (
    Appeared,
    Changed,
    Disappeared,
    Header,
    LinkBroken,
    LinkMade,
    Record,
    microseconds,
)
from situate.oracle.replay import BadRecord, Replay

_decode = msgspec.json.Decoder(Record).decode


@dataclass
class Instant:
    time: int = 0  # microseconds
    lines: list[bytes] = field(default_factory=list)
    records: list[Record] = field(default_factory=list)

    @property
    def changed(self) -> list[str]:
        """The ids of the objects that came, went or changed."""
        ids = (record.id for record in self.records if isinstance(record, Appeared | Changed | Disappeared))
        return list(dict.fromkeys(ids))


class Instants:
    """While an instant is being looked at, `world` is as that leaves it, in SI units."""

    def __init__(self, specification: Specification, trace: bytes) -> None:
        self._replay, self._trace = Replay(specification), trace
        self.world = self._replay.world

    @property
    def header(self) -> Header:
        return self._replay.header

    def __iter__(self) -> Iterator[Instant]:
        """Every line is in one of them. One that makes no sense has no record, and is left for the oracle to refuse."""
        instant = Instant()
        for line in self._trace.splitlines(keepends=True):
            try:
                record = _decode(line)
                time = instant.time if isinstance(record, Header) else microseconds(record.t)
                if time > instant.time:
                    yield self._settled(instant)
                    instant = Instant(time)
                self._apply(record)
                instant.records.append(record)
            except (msgspec.DecodeError, BadRecord):
                pass
            instant.lines.append(line)
        yield self._settled(instant)

    def _apply(self, record: Record) -> None:
        if isinstance(record, Header):
            self._replay.begin(record)
        elif isinstance(record, Changed):
            self._replay.change(record)
        elif isinstance(record, Appeared | Disappeared | LinkMade | LinkBroken):
            self._replay.restructure(record)

    def _settled(self, instant: Instant) -> Instant:
        self._replay.derive_rates(instant.time)
        self._replay.settle()
        return instant
