"""The reachable states as a multi-valued decision diagram, by saturation (Ciardo, Lüttgen and Siminiceanu, 2001)."""

from collections import defaultdict, deque

from situate.protocol.net import Net
from situate.protocol.space.budget import Budget
from situate.protocol.space.levels import Levels, Relation
from situate.protocol.space.order import Order

_Edges = tuple[tuple[int, int], ...]


class Saturation:
    """Node 0 is the empty set, and node 1 the terminal. Every node is closed under the transitions at and below it."""

    def __init__(self, net: Net, order: Order, budget: Budget) -> None:
        self._levels, self._budget = Levels(net, order, budget), budget
        self._initial = self._levels.split(net.initial)
        self._edges: list[_Edges] = [(), ()]
        self._nodes: dict[_Edges, int] = {}  # also maps what was saturated once to its result
        self._unions: dict[int, int] = {}

    def count(self) -> int:
        root = 1
        for level in range(1, self._levels.height + 1):
            root = self._saturated({self._initial[level]: root}, level)
        paths = {root: 1}
        for _ in range(self._levels.height):
            below: dict[int, int] = defaultdict(int)
            for node, count in paths.items():
                for _, child in self._edges[node]:
                    below[child] += count
            paths = below
        return paths[1]

    def _saturated(self, children: dict[int, int], level: int) -> int:
        relation, identity = self._levels.starting_at[level], self._levels.identity
        if not relation.level:
            return self._node(children)
        before = tuple(sorted(children.items()))
        if node := self._nodes.get(before):
            return node
        queue, waiting, unions = deque(children), set(children), self._unions
        while queue:
            waiting.remove(local := queue.popleft())
            moves = relation[local]
            self._budget.spend(1 + len(moves))
            for target, rest in moves:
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

    def _image(self, relation: Relation, node: int, level: int) -> int:
        edges, identity = self._edges[node], self._levels.identity
        self._budget.spend(4 + len(edges))
        children: dict[int, int] = {}
        for local, child in edges:
            for target, rest in relation[local] if level == relation.level else ((local, relation),):
                new = child if rest is identity else rest.images.get(child)
                if new is None:
                    new = self._image(rest, child, level - 1)
                if new and (old := children.setdefault(target, new)) != new:
                    children[target] = self._union(old, new)
        relation.images[node] = image = self._saturated(children, level) if children else 0
        return image

    def _union(self, one: int, other: int) -> int:
        key = one << 32 | other if one < other else other << 32 | one
        if node := self._unions.get(key):
            return node
        children = dict(self._edges[one])
        for local, new in self._edges[other]:
            if (old := children.setdefault(local, new)) != new:
                children[local] = self._union(old, new)
        self._unions[key] = node = self._node(children)
        self._budget.spend(3 + len(children))
        return node

    def _node(self, children: dict[int, int]) -> int:
        edges = tuple(sorted(children.items()))
        if (node := self._nodes.setdefault(edges, len(self._edges))) == len(self._edges):
            self._edges.append(edges)
        return node
