"""Plays a trace's records into a world, one instant at a time."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from situate.model.trace import Appeared, Changed, Disappeared, Header, LinkBroken, LinkMade, Record, microseconds
from situate.oracle.changes import Changes
from situate.oracle.replay import Replay


class Instant(NamedTuple):
    t: float
    following: float  # the time of the next; infinite for the last
    records: list[Record]
    changes: Changes


def instants(replay: Replay, records: Iterable[Record]) -> Iterator[Instant]:
    """While the caller has one, the replay's world is as it was then. Raises BadRecord."""
    now = None
    own: list[Record] = []
    for record in records:
        if isinstance(record, Header):
            replay.begin(record)
            continue
        if now is not None and record.t > now:
            yield _closed(replay, now, record.t, own)
            own = []
        now = record.t
        own.append(record)
        if isinstance(record, Changed):
            replay.change(record)
        elif isinstance(record, Appeared | Disappeared | LinkMade | LinkBroken):
            replay.restructure(record)
    if now is not None:
        yield _closed(replay, now, math.inf, own)


def _closed(replay: Replay, now: float, following: float, records: list[Record]) -> Instant:
    replay.derive_rates(microseconds(now))
    return Instant(now, following, records, replay.settle())
