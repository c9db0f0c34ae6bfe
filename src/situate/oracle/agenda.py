"""Things that are due at a time, in microseconds."""

import heapq
from itertools import count
from typing import Generic, Protocol, TypeVar

from situate.oracle.replay import NEVER, Replay


class _Cancellable(Protocol):
    alive: bool


T = TypeVar("T", bound=_Cancellable)


class Agenda(Generic[T]):
    """What is no longer alive is forgotten, at the latest when it makes up half of the agenda."""

    def __init__(self, replay: Replay) -> None:
        self._replay = replay
        self._heap: list[tuple[int, int, int, T]] = []  # time, rank, order of adding, and the thing
        self._order = count()
        self._tidy_at = 64
        self.due = NEVER

    def add(self, time: int, what: T, rank: int = 0) -> None:
        if len(self._heap) > self._tidy_at:
            self._heap = sorted(entry for entry in self._heap if entry[3].alive)  # a sorted list is a heap
            self._tidy_at = 64 + 2 * len(self._heap)
        heapq.heappush(self._heap, (time, rank, next(self._order), what))
        self.due = self._heap[0][0]
        self._replay.due = min(self._replay.due, time)

    def pop(self) -> list[T]:
        """All that has the earliest time, `due`, and the lowest rank there."""
        heap, found = self._heap, []
        first = heap[0][:2]
        # What is cancelled goes too, so that `due` is the time of something alive.
        while heap and (heap[0][:2] == first or not heap[0][3].alive):
            what = heapq.heappop(heap)[3]
            if what.alive:
                found.append(what)
        self.due = heap[0][0] if heap else NEVER
        return found
