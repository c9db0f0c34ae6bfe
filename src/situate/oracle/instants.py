"""Plays a trace's records into a world, one instant at a time, for what shows a run and does not judge it."""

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
            yield Instant(now, record.t, own, end_instant(replay, microseconds(now)))
            own = []
        now = record.t
        own.append(record)
        play(replay, record)
    if now is not None:
        yield Instant(now, math.inf, own, end_instant(replay, microseconds(now)))


def play(replay: Replay, record: Record) -> None:
    """Passes over a record that leaves the world as it is, such as a message. Raises BadRecord."""
    if isinstance(record, Header):
        replay.begin(record)
    elif isinstance(record, Changed):
        replay.change(record)
    elif isinstance(record, Appeared | Disappeared | LinkMade | LinkBroken):
        replay.restructure(record)


def end_instant(replay: Replay, time: int) -> Changes:
    """Call it once all records of that microsecond have been played."""
    replay.derive_rates(time)
    return replay.settle()
