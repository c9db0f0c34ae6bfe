"""Gathers a row of instants that only give new values to attributes that have one."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from situate.model.trace import Changed, Record
from situate.oracle.replay import HUGE, LAST_PRECISE_SECOND, Replay
from situate.semantics.world import Entity

MOST_INSTANTS, MOST_RECORDS = 4096, 32_768

Numbered = tuple[int, Record]


@dataclass(slots=True)
class Series:
    """The records of one object."""

    entity: Entity
    least: dict[str, float]  # see `Replay.least_values`
    instants: list[int] = field(default_factory=list)  # counted from the row's first
    values: list[dict[str, Any]] = field(default_factory=list)  # as the World holds them, but 1 may stand for 1.0


@dataclass
class Row:
    first: int  # the index of its first record in the trace
    records: list[Changed] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)  # the place of each instant's first record
    series: dict[str, Series] = field(default_factory=dict)  # by id

    def numbered(self, first: int, stop: int) -> Iterator[Numbered]:
        """The records of these instants."""
        start, end = (self.starts[one] if one < len(self.starts) else len(self.records) for one in (first, stop))
        return enumerate(self.records[start:end], self.first + start)


def gather(replay: Replay, first: Numbered, rest: Iterator[Numbered]) -> tuple[Row, Numbered | None]:
    """The row from `first` on, and the record that stopped it. It changes nothing in the world.

    Each record is checked before the next is read, since a reader knows the place of its latest records alone.
    """
    row, seconds, instant = Row(first[0]), -math.inf, -1
    records, starts, by_id = row.records, row.starts, row.series
    for numbered in chain([first], rest):
        record = numbered[1]
        if type(record) is not Changed or record.way is not None:
            return row, numbered
        series = by_id.get(record.id)
        if series is None:
            entity = replay.world.entities.get(record.id)
            if entity is None or not entity.present or entity.state_shapes:
                return row, numbered
            series = by_id[record.id] = Series(entity, replay.least_values(entity))
        values = record.values
        for name, value in values.items():
            is_number = type(value) is float or type(value) is int
            if not (is_number and series.least.get(name, math.inf) <= value < HUGE):  # type: ignore[operator]
                checked = replay.like_values(series.entity, values)
                if checked is None:
                    return row, numbered
                values = checked
                break
        if record.t != seconds:
            # It has to lie in a later microsecond, however it is rounded.
            is_later = record.t > seconds + 2e-6 and abs(record.t) < LAST_PRECISE_SECOND
            if not is_later or instant == MOST_INSTANTS or len(records) > MOST_RECORDS:
                return row, numbered
            seconds = record.t
            instant += 1
            starts.append(len(records))
        records.append(record)
        series.instants.append(instant)
        series.values.append(values)
    return row, None
