"""Shortest paths, by saturating an edge-valued diagram of every state's distance (Ciardo and Siminiceanu, 2002)."""

from collections import deque
from collections.abc import Sequence

from situate.protocol.net import Legs, Marking, Net, Waypoint, unfire
from situate.protocol.space.budget import Budget
from situate.protocol.space.levels import Levels, Relation
from situate.protocol.space.order import Order

_Edge = tuple[int, int]
"""A distance and a node. The least distance below a node is 0."""

_NONE, _END = (0, 0), (0, 1)


class Distances:
    """Each stage's diagram starts from the distances at which the stage before is met: the whole path is shortest."""

    def __init__(self, net: Net, order: Order, budget: Budget) -> None:
        self._net, self._levels, self._budget = net, Levels(net, order, budget), budget
        self._children: list[dict[int, _Edge]] = [{}, {}]
        self._nodes: dict[tuple[tuple[int, _Edge], ...], int] = {}
        self._minima: dict[tuple[int, int, int], int] = {}
        self._images: list[_Edge] = [_NONE]  # the relations hold indices into this
        self._roots: dict[Marking, _Edge] = {}

    def shortest(self, start: Marking, waypoints: Sequence[Waypoint]) -> Legs | None:
        """None proves that there is no such path."""
        levels, events = self._levels, self._net.events
        relations = [
            levels.relation([*waypoint.conditions, *(events[t] for t in waypoint.transitions)])
            for waypoint in waypoints
        ]
        if not all(waypoint.conditions or waypoint.transitions for waypoint in waypoints):
            return None
        roots = [self._from(start)]
        for relation in relations[:-1]:
            distance, node = self._image(relation, roots[-1][1], levels.height)
            if not node:
                return None
            roots.append((roots[-1][0] + distance, node))
        nearest = self._nearest(relations[-1], roots[-1][1], levels.height, {})
        if nearest is None:
            return None
        distance, marking = roots[-1][0] + nearest[0], nearest[1]
        legs: list[list[int]] = []
        for waypoint, root in zip(waypoints[::-1], roots[::-1], strict=True):
            # The transition that meets a stage costs nothing here: every path has it, so the order of paths stands.
            later = roots[len(waypoints) - len(legs)] if legs else root
            while (entry := self._entry(waypoint, root, marking, distance)) is None:
                transition, marking = self._step_back(later, marking, distance := distance - 1)
                legs[-1].append(transition)
            legs.append(entry[0])
            marking = entry[1]
        while distance:
            transition, marking = self._step_back(roots[0], marking, distance := distance - 1)
            legs[-1].append(transition)
        return tuple(tuple(leg[::-1]) for leg in legs[::-1])

    def _entry(
        self, waypoint: Waypoint, root: _Edge, marking: Marking, distance: int
    ) -> tuple[list[int], Marking] | None:
        """How the stage is met on arriving at this marking, and the marking before."""
        tokens = dict(marking)
        ways = [(list[int](), one) for one in waypoint.conditions] + [
            ([t], self._net.events[t]) for t in waypoint.transitions
        ]
        for fired, event in ways:
            if (before := unfire(tokens, event)) is not None and self._distance(root, before) == distance:
                return fired, before
        return None

    def _step_back(self, root: _Edge, marking: Marking, distance: int) -> tuple[int, Marking]:
        return next(step for step in self._net.predecessors(marking) if self._distance(root, step[1]) == distance)

    def _distance(self, root: _Edge, marking: Marking) -> int | None:
        total, node = root
        for local in self._levels.split(marking)[:0:-1]:
            distance, node = self._children[node].get(local, _NONE)
            total += distance
        return total if node else None

    def _nearest(
        self, relation: Relation, node: int, level: int, known: dict[tuple[int, int], tuple[int, Marking] | None]
    ) -> tuple[int, Marking] | None:
        """The least distance at which the relation applies, and the marking that it leads to."""
        if not level:
            return 0, frozenset()
        if (key := (id(relation), node)) not in known:
            best = None
            for local, (distance, child) in sorted(self._children[node].items(), key=lambda edge: edge[1][0]):
                if best and distance >= best[0]:
                    break
                for target, rest in relation[local] if level == relation.level else ((local, relation),):
                    below = self._nearest(rest, child, level - 1, known)
                    if below and not (best and best[0] <= distance + below[0]):
                        best = distance + below[0], below[1] | self._levels.markings[target]
            known[key] = best
        return known[key]

    def _from(self, start: Marking) -> _Edge:
        if start not in self._roots:
            root = _END
            for level, local in enumerate(self._levels.split(start)[1:], 1):
                root = self._saturated({local: root}, level)
            self._roots[start] = root
        return self._roots[start]

    def _saturated(self, children: dict[int, _Edge], level: int) -> _Edge:
        relation = self._levels.starting_at[level]
        queue, waiting = deque(children if relation.level else ()), set(children)
        while queue:
            waiting.remove(local := queue.popleft())
            moves = relation[local]
            self._budget.spend(1 + 2 * len(moves))
            for target, rest in moves:
                distance, child = children[local]
                further, new = self._image(rest, child, level - 1)
                if new:
                    old = children.get(target, _NONE)
                    children[target] = least = self._minimum(old, distance + further + 1, new)
                    if least != old and target not in waiting:
                        waiting.add(target)
                        queue.append(target)
        lowest = min(children.values())[0]
        if lowest:
            children = {local: (distance - lowest, child) for local, (distance, child) in children.items()}
        return lowest, self._node(children)

    def _image(self, relation: Relation, node: int, level: int) -> _Edge:
        if relation is self._levels.identity:
            return 0, node
        if (index := relation.images.get(node)) is not None:
            return self._images[index]
        self._budget.spend(6 + 2 * len(self._children[node]))
        children: dict[int, _Edge] = {}
        for local, (distance, child) in self._children[node].items():
            for target, rest in relation[local] if level == relation.level else ((local, relation),):
                further, new = self._image(rest, child, level - 1)
                if new:
                    children[target] = self._minimum(children.get(target, _NONE), distance + further, new)
        image = self._saturated(children, level) if children else _NONE
        relation.images[node] = len(self._images)
        self._images.append(image)
        return image

    def _minimum(self, old: _Edge, far: int, other: int) -> _Edge:
        near, one = old
        if not one:
            return far, other
        if far < near:
            near, one, far, other = far, other, near, one
        if one == other:
            return near, one
        if not (node := self._minima.get(key := (one, other, far - near))):
            children = dict(self._children[one])
            for local, (distance, child) in self._children[other].items():
                children[local] = self._minimum(children.get(local, _NONE), distance + far - near, child)
            self._minima[key] = node = self._node(children)
            self._budget.spend(4 + 2 * len(children))
        return near, node

    def _node(self, children: dict[int, _Edge]) -> int:
        node = self._nodes.setdefault(tuple(sorted(children.items())), len(self._children))
        if node == len(self._children):
            self._children.append(children)
        return node
