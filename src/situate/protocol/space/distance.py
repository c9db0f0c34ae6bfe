"""Shortest paths, by saturating an edge-valued diagram of every state's distance (Ciardo and Siminiceanu, 2002).

This is `saturation` with a number on each edge. The numbers along a state's path add up to its distance from the start.
Where plain saturation takes the union of two sets, this takes the minimum of two distance functions, and each firing
adds 1.

Invariants: a stored node is saturated, so no event at or below its level leads to a state more cheaply than the node
says. And its least edge is 0, as the common part is moved to the edge above. So functions that differ by a constant
share a node, and the number on an edge is the least distance of any state below it.

The diagram holds no paths. One is found backwards from the nearest goal state, by stepping each time to a predecessor
that is one nearer. That costs a look-up for each predecessor on the path. The diagram costs more than the reachable
set, since states of different distance share fewer nodes, but serves all questions with the same start.

A path through waypoints has one diagram for each. The next diagram starts from all states that meet the waypoint, each
at the distance that it has, so the whole path is shortest, and not only each leg.
"""

from collections import deque
from collections.abc import Sequence

from situate.protocol.net import Event, Legs, Marking, Net, Waypoint, unfire
from situate.protocol.space.budget import Budget
from situate.protocol.space.levels import Levels, TransitionRelation
from situate.protocol.space.order import Order

_Edge = tuple[int, int]
"""A distance and a node. The least distance below a node is 0."""

_NONE = (0, 0)  # no state
_END = (0, 1)  # the terminal


class Distances:
    """Answers questions for shortest paths in one net, under one order of its places."""

    def __init__(self, net: Net, order: Order, budget: Budget) -> None:
        self._net = net
        self._levels = Levels(net, order, budget)
        self._budget = budget
        self._children: list[dict[int, _Edge]] = [{}, {}]  # of each node, by local state
        self._nodes: dict[tuple[tuple[int, _Edge], ...], int] = {}
        self._minima: dict[tuple[int, int, int], int] = {}  # by two nodes, and how much further the second is
        self._images: list[_Edge] = [_NONE]  # the relations hold indices into this
        self._roots: dict[Marking, _Edge] = {}  # by start

    def shortest(self, start: Marking, waypoints: Sequence[Waypoint]) -> Legs | None:
        """None proves that there is no such path."""
        relations = [self._relation_of(waypoint) for waypoint in waypoints]
        if not all(waypoint.conditions or waypoint.transitions for waypoint in waypoints):
            return None
        # roots[n] has the distances of the paths that have met the first n waypoints. The transition that meets a
        # waypoint is not counted: every path has it, so the order of paths stands.
        roots = [self._from(start)]
        offset, node = roots[0]
        for relation in relations[:-1]:
            further, node = self._image(relation, node, self._levels.height)
            if not node:
                return None
            offset += further
            roots.append((offset, node))
        nearest = self._nearest(relations[-1], node, self._levels.height, {})
        if nearest is None:
            return None
        further, end = nearest
        return self._trace_back(waypoints, roots, end, offset + further)

    def _relation_of(self, waypoint: Waypoint) -> TransitionRelation:
        firings = [self._net.events[transition] for transition in waypoint.transitions]
        return self._levels.relation([*waypoint.conditions, *firings])

    def _trace_back(self, waypoints: Sequence[Waypoint], roots: list[_Edge], marking: Marking, distance: int) -> Legs:
        """The path that meets the last waypoint with this marking. Legs and their steps are gathered last first."""
        legs: list[list[int]] = []
        for index in reversed(range(len(waypoints))):
            entry = self._entry(waypoints[index], roots[index], marking, distance)
            # The last waypoint is met at the very end. For another, walk back along the leg that follows it.
            while entry is None:
                distance -= 1
                transition, marking = self._step_back(roots[index + 1], marking, distance)
                legs[-1].append(transition)
                entry = self._entry(waypoints[index], roots[index], marking, distance)
            fired, marking = entry
            legs.append(fired)
        while distance:
            distance -= 1
            transition, marking = self._step_back(roots[0], marking, distance)
            legs[-1].append(transition)
        return tuple(tuple(reversed(leg)) for leg in reversed(legs))

    def _entry(
        self, waypoint: Waypoint, root: _Edge, marking: Marking, distance: int
    ) -> tuple[list[int], Marking] | None:
        """How the waypoint is met on arriving at this marking, and the marking before."""
        tokens = dict(marking)
        options: list[tuple[list[int], Event]] = [([], condition) for condition in waypoint.conditions]
        options += [([transition], self._net.events[transition]) for transition in waypoint.transitions]
        for fired, event in options:
            before = unfire(tokens, event)
            if before is not None and self._distance(root, before) == distance:
                return fired, before
        return None

    def _step_back(self, root: _Edge, marking: Marking, distance: int) -> tuple[int, Marking]:
        """A transition into the marking from one at this distance, and that marking."""
        return next(step for step in self._net.predecessors(marking) if self._distance(root, step[1]) == distance)

    def _distance(self, root: _Edge, marking: Marking) -> int | None:
        total, node = root
        for local in reversed(self._levels.split(marking)[1:]):
            distance, node = self._children[node].get(local, _NONE)
            total += distance
        return total if node else None

    def _nearest(
        self,
        relation: TransitionRelation,
        node: int,
        level: int,
        known: dict[tuple[int, int], tuple[int, Marking] | None],
    ) -> tuple[int, Marking] | None:
        """The least distance at which the relation applies, and the marking that it leads to."""
        if not level:
            return 0, frozenset()
        key = (id(relation), node)
        if key in known:
            return known[key]
        best = None
        for local, (distance, child) in sorted(self._children[node].items(), key=lambda edge: edge[1][0]):
            if best and distance >= best[0]:
                break  # no state below this edge or a later one is nearer
            moves = relation[local] if level == relation.level else ((local, relation),)
            for target, rest in moves:
                below = self._nearest(rest, child, level - 1, known)
                if below and (best is None or distance + below[0] < best[0]):
                    best = distance + below[0], below[1] | self._levels.markings[target]
        known[key] = best
        return best

    def _from(self, start: Marking) -> _Edge:
        """The diagram of all distances from this marking."""
        if start not in self._roots:
            root = _END
            for level, local in enumerate(self._levels.split(start)[1:], 1):
                root = self._saturated({local: root}, level)
            self._roots[start] = root
        return self._roots[start]

    def _saturated(self, children: dict[int, _Edge], level: int) -> _Edge:
        """Fires the events that start at this level until no distance falls any more."""
        relation = self._levels.starting_at[level]
        queue, waiting = deque(children if relation.level else ()), set(children)
        while queue:
            local = queue.popleft()
            waiting.remove(local)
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

    def _image(self, relation: TransitionRelation, node: int, level: int) -> _Edge:
        """What one firing of the relation, and saturation after it, lead to. The caller counts that firing."""
        if relation is self._levels.identity:
            return 0, node
        index = relation.images.get(node)
        if index is not None:
            return self._images[index]
        self._budget.spend(6 + 2 * len(self._children[node]))
        children: dict[int, _Edge] = {}
        for local, (distance, child) in self._children[node].items():
            moves = relation[local] if level == relation.level else ((local, relation),)
            for target, rest in moves:
                further, new = self._image(rest, child, level - 1)
                if new:
                    children[target] = self._minimum(children.get(target, _NONE), distance + further, new)
        image = self._saturated(children, level) if children else _NONE
        relation.images[node] = len(self._images)
        self._images.append(image)
        return image

    def _minimum(self, old: _Edge, far: int, other: int) -> _Edge:
        """For each state, the lesser of its distances by the edge `old` and by the edge (`far`, `other`)."""
        near, one = old
        if not one:
            return far, other
        if far < near:
            near, one, far, other = far, other, near, one
        if one == other:
            return near, one
        key = (one, other, far - near)
        node = self._minima.get(key)
        if not node:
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
