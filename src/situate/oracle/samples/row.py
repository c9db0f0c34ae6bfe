"""Gathers a row of instants that only give new values to attributes that have one."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

from situate.model.trace import Changed, Record
from situate.oracle.fields import HUGE
from situate.oracle.replay import LAST_PRECISE_SECOND, Replay

MOST_INSTANTS, MOST_RECORDS = 4096, 32_768

Numbered = tuple[int, Record]


class Series(NamedTuple):
    """The values of one attribute of one object. Those that `Replay.plain_values` describes need no other check."""

    kind: type | None
    least: float
    values: list[Any]  # as the World holds them, but 1 may stand for 1.0
    instants: list[int]  # counted from the row's first


@dataclass
class Row:
    """Its last instant may be incomplete, or even empty."""

    first: int  # the index of its first record in the trace
    records: list[Changed] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)  # the place of each instant's first record
    seconds: list[float] = field(default_factory=list)  # of each instant
    series: dict[str, dict[str, Series]] = field(default_factory=dict)  # by id and attribute

    def numbered(self, first: int, stop: int) -> Iterator[Numbered]:
        """The records of these instants."""
        start = self.starts[first] if first < len(self.starts) else len(self.records)
        end = self.starts[stop] if stop < len(self.starts) else len(self.records)
        return enumerate(self.records[start:end], self.first + start)


def gather(replay: Replay, first: Numbered, rest: Iterator[Numbered]) -> tuple[Row, Numbered | None]:
    """The row from `first` on, and the record that stopped it. It changes nothing in the world.

    Each record is checked before the next is read, since a reader knows the place of its latest records alone.
    """
    row, seconds, instant = Row(first[0]), -math.inf, -1
    records, starts, times, by_id = row.records, row.starts, row.seconds, row.series
    value: Any
    for numbered in chain([first], rest):
        record = numbered[1]
        if type(record) is not Changed or record.way is not None:
            return row, numbered
        if record.t != seconds:
            # It has to lie in a later microsecond, however it is rounded.
            if not (record.t > seconds + 2e-6 and abs(record.t) < LAST_PRECISE_SECOND):
                return row, numbered
            if instant == MOST_INSTANTS or len(records) > MOST_RECORDS:
                return row, numbered
            seconds = record.t
            instant += 1
            starts.append(len(records))
            times.append(seconds)
        try:
            own = by_id[record.id]
            for name, value in record.values.items():
                kind, least, values, instants = own[name]
                if type(value) is float or (type(value) is int and kind is float):
                    if not least <= value < HUGE:
                        raise KeyError
                elif type(value) is not kind:
                    raise KeyError
                values.append(value)
                instants.append(instant)
        except KeyError:  # it is the first of its object or attribute, or needs the full check
            if not _add_checked(replay, row, record):
                return row, numbered
        records.append(record)
    return row, None


def _add_checked(replay: Replay, row: Row, record: Changed) -> bool:
    """False if the record has no place in a row."""
    entity = replay.world.entities.get(record.id)
    if entity is None or not entity.present or entity.state_shapes:
        return False
    values = replay.like_values(entity, record.values)
    if values is None:
        return False
    own = row.series.setdefault(record.id, {})
    for name, value in values.items():
        if name not in own:
            own[name] = Series(*replay.plain_values(entity, name), [], [])
        own[name].values.append(value)
        own[name].instants.append(len(row.starts) - 1)
    return True
