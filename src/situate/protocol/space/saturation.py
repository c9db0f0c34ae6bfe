"""Counts the reachable states in a decision diagram, by saturation (Ciardo, Lüttgen and Siminiceanu, 2001).

A breadth-first search over diagrams builds the set of states within n steps for each n, and those sets are far more
ragged than the final one. Saturation works from the bottom level up instead. At each node it fires the events whose
highest level is that node's until they add nothing, and saturates at once each node that this creates below.

Invariant: every stored node is saturated, which means that its set of states is closed under all events that lie wholly
at or below its level. A union of closed sets is closed, so a union needs no further firing. The root is closed under
all events and holds only what was reached from the initial marking, so it is the reachable set.

The cost goes with the number of nodes, not of states, and that depends on the order of the places (see `order`). An
unbounded net never finishes, so the budget ends the search. The caches hold only finished results, and the next call of
`count` soon gets back to where this one stopped.
"""

from collections import defaultdict, deque

from situate.protocol.net import Net
from situate.protocol.space.budget import Budget
from situate.protocol.space.levels import Levels, TransitionRelation
from situate.protocol.space.order import Order

_Edges = tuple[tuple[int, int], ...]
"""A node's local states in order, each with its child. Edges to the empty set are left out."""


class Saturation:
    """Nodes are numbers: 0 is the empty set, and 1 the terminal. No path skips a level."""

    def __init__(self, net: Net, order: Order, budget: Budget) -> None:
        self._levels, self._budget = Levels(net, order, budget), budget
        self._initial = self._levels.split(net.initial)
        self._edges: list[_Edges] = [(), ()]
        self._nodes: dict[_Edges, int] = {}  # also maps what was saturated once to its result
        self._unions: dict[int, int] = {}  # by both nodes packed into one number, which is cheaper than a pair

    def count(self) -> int:
        root = 1
        for level in range(1, self._levels.height + 1):
            root = self._saturated({self._initial[level]: root}, level)
        # Each path is one state. Count the paths that lead to each node, a level at a time.
        paths = {root: 1}
        for _ in range(self._levels.height):
            below: dict[int, int] = defaultdict(int)
            for node, count in paths.items():
                for _, child in self._edges[node]:
                    below[child] += count
            paths = below
        return paths[1]

    def _saturated(self, children: dict[int, int], level: int) -> int:
        """The node for these saturated children, once it is closed under the events that start at this level."""
        relation, identity = self._levels.starting_at[level], self._levels.identity
        if not relation.level:
            return self._node(children)
        before = tuple(sorted(children.items()))
        if node := self._nodes.get(before):
            return node
        # The local states whose child has grown since the events last fired from them.
        queue, waiting, unions = deque(children), set(children), self._unions
        while queue:
            local = queue.popleft()
            waiting.remove(local)
            moves = relation[local]
            self._budget.spend(1 + len(moves))
            for target, rest in moves:
                # This loop takes most of the time, so it looks into the caches itself, and calls only on a miss.
                child = children[local]
                new = child if rest is identity else rest.images.get(child)
                if new is None:
                    new = self._image(rest, child, level - 1)
                old = children.get(target, 0)
                if new and new != old:
                    if old:
                        new = unions.get(old << 32 | new if old < new else new << 32 | old) or self._union(old, new)
                    if new != old:
                        children[target] = new
                        if target not in waiting:
                            waiting.add(target)
                            queue.append(target)
        self._nodes[before] = node = self._node(children)
        return node

    def _image(self, relation: TransitionRelation, node: int, level: int) -> int:
        """The saturated node of the states that one firing of the relation leads to from the node's."""
        edges, identity = self._edges[node], self._levels.identity
        self._budget.spend(4 + len(edges))
        children: dict[int, int] = {}
        for local, child in edges:
            # Above its own level, a relation leaves each local state as it is.
            moves = relation[local] if level == relation.level else ((local, relation),)
            for target, rest in moves:
                new = child if rest is identity else rest.images.get(child)
                if new is None:
                    new = self._image(rest, child, level - 1)
                if new:
                    old = children.setdefault(target, new)
                    if old != new:
                        children[target] = self._union(old, new)
        relation.images[node] = image = self._saturated(children, level) if children else 0
        return image

    def _union(self, one: int, other: int) -> int:
        key = one << 32 | other if one < other else other << 32 | one
        if node := self._unions.get(key):
            return node
        children = dict(self._edges[one])
        for local, new in self._edges[other]:
            old = children.setdefault(local, new)
            if old != new:
                children[local] = self._union(old, new)
        self._unions[key] = node = self._node(children)
        self._budget.spend(3 + len(children))
        return node

    def _node(self, children: dict[int, int]) -> int:
        """Equal nodes get the same number, so two sets are compared by comparing two numbers."""
        edges = tuple(sorted(children.items()))
        node = self._nodes.setdefault(edges, len(self._edges))
        if node == len(self._edges):
            self._edges.append(edges)
        return node
