"""Shows a row's instants to those who have to see them, and jumps over the rest."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import reduce
from itertools import pairwise, starmap
from operator import add
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from situate.oracle.replay import Replay
from situate.oracle.samples.row import Numbered, Row
from situate.semantics.world import Entity

if TYPE_CHECKING:
    from situate.oracle.samples.columns import Samples

FEWEST_INSTANTS = 32
"""In a row. Arrays have a fixed cost, which so many share."""
_SHARING = 4  # objects. Each has arrays of its own, so a row with many at each instant has to be longer
FEWEST_RECORDS = 2000
"""In all such rows so far. A trace with fewer is judged in less time than numpy takes to load."""
PAUSES = 16, 1 << 18
"""In records: the first and the longest wait for another row, after rows that have saved nothing."""


@runtime_checkable
class Skimmer(Protocol):
    """A monitor, or an observer that need not see each instant of a dense signal."""

    def skim(self, samples: Samples) -> Collection[int]:
        """Takes in a row of instants, and returns those for which it still wants a call of `instant`.

        With any at all, it may be called for others too. It may raise `Unreadable`, which stands for all of them.
        """


class SampleLane:
    def __init__(self, replay: Replay, close: Callable[[], None]) -> None:
        """`close` judges the open instant."""
        self._replay, self._close = replay, close
        self.opens_at = 0  # the index of the first record at which a row is worth gathering
        self.done: set[int] = set()  # by `id`, the monitors and observers that need none of the instants under way
        self._pause = PAUSES[0]
        self._offered = 0  # records

    def accepts(self, row: Row) -> bool:
        records_an_instant = len(row.records) // max(1, len(row.starts))
        if len(row.starts) <= FEWEST_INSTANTS * max(1, records_an_instant // _SHARING):
            self._wait_after(row)
            return False
        self._offered += len(row.records)
        return self._offered >= FEWEST_RECORDS

    def through(
        self, row: Row, monitors: Iterable[Skimmer], observers: Iterable[object], *, shows_all: bool
    ) -> Iterator[Numbered]:
        """The records that have to go the ordinary way. The instant before the row has to be closed.

        Those of its last instant always do, as more may follow in that.
        """
        from situate.oracle.samples.columns import Samples  # numpy loads only now

        count = len(row.starts) - 1
        samples = Samples(self._replay.world, row, count)
        shown = set(samples.instants if shows_all else ())
        for monitor in monitors:
            shown.update(self._wanted(monitor, samples))
        has_saved = samples.was_read and bool(self.done)
        for observer in observers:
            if len(shown) < count:
                shown.update(self._wanted(observer, samples) if isinstance(observer, Skimmer) else samples.instants)
        if has_saved or len(shown) < count:
            self._pause = PAUSES[0]
        else:
            self._wait_after(row)

        places = {entity.id: _places(samples, entity) for entity in samples.changed}
        reached = 0
        for instant in (*sorted(shown), count):
            if instant > reached:
                self._close()
                self._jump(row, places, reached, instant)
            if instant == count:
                self._close()
                self._catch_up(samples)
            yield from row.numbered(instant, instant + 1)
            reached = instant + 1

    def _wanted(self, skimmer: Skimmer, samples: Samples) -> Collection[int]:
        from situate.oracle.samples.columns import Unreadable

        try:
            wanted = skimmer.skim(samples)
        except Unreadable:
            return samples.instants
        if not wanted:
            self.done.add(id(skimmer))
        return wanted

    def _wait_after(self, row: Row) -> None:
        self.opens_at = row.first + len(row.records) + self._pause
        self._pause = min(2 * max(self._pause, len(row.records)), PAUSES[1])

    def _jump(self, row: Row, places: dict[str, list[tuple[float, float]]], first: int, stop: int) -> None:
        """Leaves the world as these instants would."""
        for id, own in row.series.items():
            entity, way = self._replay.world.entity(id), places[id][first : stop + 1]
            if way:  # in the order in which the steps would be added one by one
                entity.travelled = reduce(add, starmap(math.dist, pairwise(way)), entity.travelled)
                entity.was_at = way[-1]
            latest: dict[str, Any] = {}
            for name, series in own.items():
                if count := bisect_left(series.instants, stop):
                    latest[name] = series.values[count - 1]
            self._replay.jump(entity, latest)
        self._replay.settle()

    def _catch_up(self, samples: Samples) -> None:
        """The bindings that monitors share may have missed some turns."""
        self._replay.match_again(samples.changed)
        self.done.clear()


def _places(samples: Samples, entity: Entity) -> list[tuple[float, float]]:
    """The object's place before the row and at each instant, if it has any that the row moves."""
    if samples.changed[entity].isdisjoint(("x", "y")) or not entity.values.keys() >= {"x", "y"}:
        return []
    xs, ys = (samples.listed(samples.column(entity, name)) for name in ("x", "y"))
    return list(zip(xs, ys, strict=True))
