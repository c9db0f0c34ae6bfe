"""Goes through a run's trace instant by instant, and keeps both its text and the world that it describes."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import msgspec

from situate.model.specification import Specification
from situate.model.trace import Appeared, Changed, Disappeared, Header, Record, microseconds
from situate.oracle.fields import BadRecord
from situate.oracle.instants import end_instant, play
from situate.oracle.replay import Replay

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
                    end_instant(self._replay, instant.time)
                    yield instant
                    instant = Instant(time)
                play(self._replay, record)
                instant.records.append(record)
            except (msgspec.DecodeError, BadRecord):
                pass
            instant.lines.append(line)
        end_instant(self._replay, instant.time)
        yield instant
