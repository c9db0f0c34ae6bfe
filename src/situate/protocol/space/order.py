"""Orders of the places for decision diagrams, by the FORCE heuristic (Aloul, Markov and Sakallah, 2003)."""

from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from situate.protocol.net import Net

Order = list[list[int]]
"""The places of each level, from the bottom up."""

_Vector = NDArray[np.int64]


def orders(net: Net) -> Iterator[Order]:
    """The likeliest first. No one order suits every net, so the caller tries them side by side."""
    singly = range(len(net.places))
    first: Order = []
    for keys in (*net.groupings[:1], singly, *net.groupings[1:]):
        order = _arranged(net, keys, starts=8)
        first = first or order
        yield order
    yield first[::-1]
    if not net.groupings:
        yield _arranged(net, singly, starts=60)


def _arranged(net: Net, keys: Sequence[object], starts: int) -> Order:
    numbers: dict[object, int] = {}
    group_of = [numbers.setdefault(key, len(numbers)) for key in keys]
    groups: Order = [[] for _ in numbers]
    for place, group in enumerate(group_of):
        groups[group].append(place)
    joined = dict.fromkeys(tuple(sorted({group_of[arc.place] for arc in event})) for event in net.events)
    edges = [edge for edge in joined if len(edge) > 1]
    if not edges:
        return groups
    graph = _Hypergraph(edges, len(groups))
    random = np.random.default_rng(starts)
    starts = max(2, min(starts, starts * 5000 // len(graph.members)))
    beginnings = [np.arange(len(groups))]
    for start in range(1, starts):
        beginnings.append(
            graph.swept(int(random.integers(len(groups)))) if start % 2 else random.permutation(len(groups))
        )
    _, rank = min(map(graph.settled, beginnings), key=lambda found: found[0])
    # Saturation finishes the lower levels first, so transitions should end as low as they can.
    rank = min(rank, len(groups) - 1 - rank, key=lambda one: int(graph.tops(one).sum()))
    return [groups[group] for group in np.argsort(rank)]


class _Hypergraph:
    """Vertices are groups of places, and edges are transitions. A rank gives each vertex its level."""

    def __init__(self, edges: list[tuple[int, ...]], size: int) -> None:
        self._edges, self._size = edges, size
        self._sizes = np.array([len(edge) for edge in edges])
        self._starts = np.cumsum(self._sizes) - self._sizes
        self.members = np.array([vertex for edge in edges for vertex in edge])
        self._degrees = np.maximum(np.bincount(self.members, minlength=size), 1)
        self._touching: list[list[int]] = [[] for _ in range(size)]
        for index, edge in enumerate(edges):
            for vertex in edge:
                self._touching[vertex].append(index)

    def tops(self, rank: _Vector) -> _Vector:
        return np.maximum.reduceat(rank[self.members], self._starts)

    def settled(self, rank: _Vector) -> tuple[int, _Vector]:
        """Pulls each vertex to the centre of its edges, over and over. Returns the least total span, and its rank."""
        best, idle = (self._span(rank), rank), 0
        for _ in range(200):
            centres = np.add.reduceat(rank[self.members], self._starts) / self._sizes
            pull = np.bincount(self.members, centres.repeat(self._sizes), self._size) / self._degrees
            rank = np.lexsort((rank, pull)).argsort()
            span = self._span(rank)
            best, idle = ((span, rank), 0) if span < best[0] else (best, idle + 1)
            if idle == 3:
                break
        return best

    def swept(self, start: int) -> _Vector:
        """Breadth first. Hubs are passed last, as they would make all that they touch look like neighbours."""
        hub = 4 * float(np.median(self._degrees))
        seen: dict[int, None] = {}
        used: set[int] = set()
        for root in (start, *range(self._size)):
            queue, hubs = deque([root] * (root not in seen)), deque[int]()
            seen[root] = None
            while queue or hubs:
                for edge in self._touching[(queue or hubs).popleft()]:
                    for vertex in () if edge in used else self._edges[edge]:
                        if vertex not in seen:
                            seen[vertex] = None
                            (hubs if len(self._touching[vertex]) > hub else queue).append(vertex)
                    used.add(edge)
        return np.array(list(seen)).argsort()

    def _span(self, rank: _Vector) -> int:
        return int((self.tops(rank) - np.minimum.reduceat(rank[self.members], self._starts)).sum())
