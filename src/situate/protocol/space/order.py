"""Orders of the places for decision diagrams.

Candidates grow greedily from several places, and are smoothed by FORCE (Aloul, Markov and Sakallah, 2003). The best
has short transitions, and few invariants that span a level (after Amparore, Ciardo, Donatelli and Miner, 2019).
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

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
        order = _arranged(net, keys, starts=6)
        first = first or order
        yield order
    yield first[::-1]
    if len(net.groupings) < 2 and (order := _arranged(net, singly, starts=40)) != first:
        yield order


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
    graph, random = _Hypergraph(edges, len(groups)), np.random.default_rng(starts)
    if net.is_huge:
        return [groups[group] for group in np.argsort(graph.settled(np.arange(len(groups))))]
    changes = [0] * len(net.places)
    for index, event in enumerate(net.events):
        for arc in event:
            changes[arc.place] |= bool(arc.change) << index

    def cost(rank: _Vector) -> int:
        levels = [[changes[place] for place in groups[group]] for group in np.argsort(rank)]
        below, above = _ranks(levels), _ranks(levels[::-1])[::-1]
        return graph.span(rank) * sum((1 + low + high - below[-1]) ** 2 for low, high in zip(below, above, strict=True))

    starts = max(1, min(starts, starts * 10_000 // len(graph.members)))
    grown = [np.arange(len(groups)), *map(graph.grown, random.permutation(len(groups))[:starts])]
    shuffled = [random.permutation(len(groups)) for _ in range(starts // 2)]
    blocks: dict[object, int] = {}
    owners = ((net.modules and net.modules[places[0]]) or places[0] for places in groups)
    block_of = np.array([blocks.setdefault(owner, len(blocks)) for owner in owners])

    def gathered(rank: _Vector) -> _Vector:
        """Keeps each module in one piece. A place that many share would else draw bits of them all to itself."""
        centres = np.bincount(block_of, rank) / np.bincount(block_of)
        return np.lexsort((rank, block_of, centres[block_of])).argsort()

    rank = min(map(gathered, [*grown, *map(graph.settled, grown + shuffled)]), key=cost)
    # Saturation finishes the lower levels first, so transitions should end as low as they can.
    rank = min(rank, len(groups) - 1 - rank, key=lambda one: int(graph.tops(one).sum()))
    return [groups[group] for group in np.argsort(rank)]


def _ranks(levels: Iterable[list[int]]) -> list[int]:
    """The rank, modulo 2, of the rows of no level, of the first, of the first two, and so on."""
    basis: dict[int, int] = {}

    def adds(row: int) -> bool:
        while (top := row.bit_length()) in basis:
            row ^= basis[top]
        if row:
            basis[top] = row
        return bool(row)

    return list(accumulate((sum(map(adds, rows)) for rows in levels), initial=0))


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

    def span(self, rank: _Vector) -> int:
        return int((self.tops(rank) - np.minimum.reduceat(rank[self.members], self._starts)).sum())

    def settled(self, rank: _Vector) -> _Vector:
        """Pulls each vertex to the centre of its edges, for as long as that shortens them."""
        best, least, idle = rank, self.span(rank), 0
        for _ in range(200):
            centres = np.add.reduceat(rank[self.members], self._starts) / self._sizes
            pull = np.bincount(self.members, centres.repeat(self._sizes), self._size) / self._degrees
            rank = np.lexsort((rank, pull)).argsort()
            span = self.span(rank)
            best, least, idle = (rank, span, 0) if span < least else (best, least, idle + 1)
            if idle == 3:
                break
        return best

    def grown(self, vertex: int) -> _Vector:
        """Takes next the vertex that is tied most to those taken. A hub ties little, as all are its neighbours."""
        ties, rank, degrees = np.zeros(self._size), np.arange(self._size), self._degrees.tolist()
        for level in range(self._size):
            rank[vertex], ties[vertex] = level, -np.inf
            for edge in (self._edges[index] for index in self._touching[vertex]):
                for other in edge if len(edge) < 50 else ():
                    ties[other] += 1 / (degrees[vertex] * degrees[other] * (len(edge) - 1))
            vertex = int(ties.argmax())
        return rank
