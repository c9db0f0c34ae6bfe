"""Chooses orders of the places for decision diagrams.

A diagram must remember, at each level, whatever the places above say about those below. So its size can differ
exponentially between two orders, and the best is NP-hard to find. Every order gives the same count and the same length
of path: only the time depends on what happens here.

Candidates grow greedily from several places, and are smoothed by FORCE (Aloul, Markov and Sakallah, 2003). The best has
short transitions, and few invariants that span a level (after Amparore, Ciardo, Donatelli and Miner, 2019). Growing a
candidate is quadratic in the levels, and a round of FORCE is about linear in the arcs, so larger nets get fewer
candidates.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from situate.protocol.net import Net

Order = list[list[int]]
"""The places of each level, from the bottom up."""

_Vector = NDArray[np.int64]

_ARCS_FOR_ALL_STARTS = 10_000
"""A net with more gets fewer candidates, in proportion."""
_FORCE_ROUNDS = 200
_FORCE_PATIENCE = 3  # rounds without a gain
_WIDE_EDGE = 50
"""A transition with so many levels says next to nothing about which belong together, and is slow to follow."""


def orders(net: Net) -> Iterator[Order]:
    """The likeliest first. No one order suits every net, so the caller tries them side by side."""
    singly = range(len(net.places))
    first: Order = []
    for keys in (*net.groupings[:1], singly, *net.groupings[1:]):
        order = _arranged(net, keys, starts=6)
        first = first or order
        yield order
    yield first[::-1]
    if len(net.groupings) < 2:
        order = _arranged(net, singly, starts=40)
        if order != first:
            yield order


def _arranged(net: Net, keys: Sequence[object], starts: int) -> Order:
    """Places with the same key share a level. Candidates are grown from so many `starts`."""
    group_of = _numbered(keys)
    groups: Order = [[] for _ in set(group_of)]
    for place, group in enumerate(group_of):
        groups[group].append(place)
    joined: dict[tuple[int, ...], None] = {}  # the groups that each transition touches, without repeats
    for event in net.events:
        touched = {group_of[arc.place] for arc in event}
        if len(touched) > 1:
            joined[tuple(sorted(touched))] = None
    edges = list(joined)
    if not edges:
        return groups
    graph = _Hypergraph(edges, len(groups))
    if net.is_huge:  # its incidence matrix would not fit into memory
        return _in_order(groups, graph.smoothed(np.arange(len(groups))))

    incidence = _incidence(net)
    rows_of: list[list[int]] = []  # of the incidence matrix, for each group
    for places in groups:
        rows_of.append([incidence[place] for place in places])

    def cost(rank: _Vector) -> int:
        return graph.span(rank) * _spanning_invariants(_in_order(rows_of, rank))

    # A group outside all modules is a block of its own.
    owners = [(net.modules and net.modules[places[0]]) or places[0] for places in groups]
    block_of = np.array(_numbered(owners))
    rank = min((_gathered(candidate, block_of) for candidate in _candidates(graph, starts)), key=cost)
    # Saturation finishes the lower levels first, so transitions should end as low as they can.
    upside_down = len(groups) - 1 - rank
    if graph.tops(upside_down).sum() < graph.tops(rank).sum():
        rank = upside_down
    return _in_order(groups, rank)


def _numbered(keys: Iterable[object]) -> list[int]:
    """A number for each key, counted in the order in which they first appear."""
    numbers: dict[object, int] = {}
    return [numbers.setdefault(key, len(numbers)) for key in keys]


def _in_order(groups: Order, rank: _Vector) -> Order:
    return [groups[group] for group in np.argsort(rank)]


def _candidates(graph: "_Hypergraph", starts: int) -> list[_Vector]:
    """The order as written and the grown ones, each also smoothed, and some smoothed random ones."""
    random = np.random.default_rng(starts)
    starts = max(1, min(starts, starts * _ARCS_FOR_ALL_STARTS // len(graph.members)))
    grown = [np.arange(graph.size)]
    grown += [graph.grown(vertex) for vertex in random.permutation(graph.size)[:starts]]
    shuffled = [random.permutation(graph.size) for _ in range(starts // 2)]
    return grown + [graph.smoothed(rank) for rank in grown + shuffled]


def _gathered(rank: _Vector, block_of: _Vector) -> _Vector:
    """Keeps each module in one piece. A place that many share would else draw bits of them all to itself."""
    centres = np.bincount(block_of, rank) / np.bincount(block_of)
    return np.lexsort((rank, block_of, centres[block_of])).argsort()


def _incidence(net: Net) -> list[int]:
    """For each place, a bit for each transition that changes it."""
    rows = [0] * len(net.places)
    for index, event in enumerate(net.events):
        for arc in event:
            if arc.change:
                rows[arc.place] |= 1 << index
    return rows


def _spanning_invariants(levels: list[list[int]]) -> int:
    """A penalty for the place invariants that tie the places below each level to those above.

    The diagram must carry the partial sum of each across that level. Their number is by how much the ranks of the
    two parts of the incidence matrix exceed the rank of the whole.
    """
    below = _matrix_ranks(levels)
    above = _matrix_ranks(levels[::-1])[::-1]
    whole = below[-1]
    return sum((1 + lower + upper - whole) ** 2 for lower, upper in zip(below, above, strict=True))


def _matrix_ranks(levels: Iterable[list[int]]) -> list[int]:
    """The rank of the rows of no level, of the first, of the first two, and so on.

    The elimination is modulo 2, where a row is one integer. That only estimates the true rank, which is enough here.
    """
    basis: dict[int, int] = {}  # by highest bit
    ranks = [0]
    for rows in levels:
        for row in rows:
            while (top := row.bit_length()) in basis:
                row ^= basis[top]
            if row:
                basis[top] = row
        ranks.append(len(basis))
    return ranks


class _Hypergraph:
    """Vertices are groups of places, and edges are transitions. A rank gives each vertex its level."""

    def __init__(self, edges: list[tuple[int, ...]], size: int) -> None:
        self.size = size
        self._edges = edges
        # For NumPy, all edges stand one after another in `members`, each from its entry in `_starts`.
        self._sizes = np.array([len(edge) for edge in edges])
        self._starts = np.cumsum(self._sizes) - self._sizes
        self.members = np.array(list(chain.from_iterable(edges)))
        self._degrees = np.maximum(np.bincount(self.members, minlength=size), 1)
        self._touching: list[list[int]] = [[] for _ in range(size)]
        for index, edge in enumerate(edges):
            for vertex in edge:
                self._touching[vertex].append(index)

    def tops(self, rank: _Vector) -> _Vector:
        """The highest level of each edge."""
        return np.maximum.reduceat(rank[self.members], self._starts)

    def span(self, rank: _Vector) -> int:
        """The sum of the edges' lengths."""
        return int((self.tops(rank) - np.minimum.reduceat(rank[self.members], self._starts)).sum())

    def smoothed(self, rank: _Vector) -> _Vector:
        """FORCE: pulls each vertex to the centre of its edges, for as long as that shortens them."""
        best = rank
        least_span = self.span(rank)
        idle_rounds = 0
        for _ in range(_FORCE_ROUNDS):
            centres = np.add.reduceat(rank[self.members], self._starts) / self._sizes
            pull = np.bincount(self.members, centres.repeat(self._sizes), self.size) / self._degrees
            rank = np.lexsort((rank, pull)).argsort()
            span = self.span(rank)
            if span < least_span:
                best, least_span, idle_rounds = rank, span, 0
            else:
                idle_rounds += 1
                if idle_rounds == _FORCE_PATIENCE:
                    break
        return best

    def grown(self, vertex: int) -> _Vector:
        """Takes next the vertex that is tied most to those taken. A hub ties little, as all are its neighbours."""
        ties = np.zeros(self.size)
        rank = np.arange(self.size)
        degrees = self._degrees.tolist()
        for level in range(self.size):
            rank[vertex] = level
            ties[vertex] = -np.inf  # so that it is never taken again
            for index in self._touching[vertex]:
                edge = self._edges[index]
                if len(edge) < _WIDE_EDGE:
                    for other in edge:
                        ties[other] += 1 / (degrees[vertex] * degrees[other] * (len(edge) - 1))
            vertex = int(ties.argmax())
        return rank
