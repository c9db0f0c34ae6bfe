"""Searches that visit one state at a time: for the nets that no decision diagram suits, and as a cross-check.

Time and memory go with the number of states. To count them, a marking is packed into one integer with a field for each
place, so that firing a transition is one addition. The top bit of each field is 0 in every stored marking, and no
transition adds enough to carry beyond it. So a place that outgrows its field sets that bit, and the count starts again
with wider fields.

Which transitions are enabled is a set of bits too. It is the intersection of what each chunk of the marking allows, and
that is remembered for each content of a chunk.
"""

import math
import random
from collections import deque
from collections.abc import Sequence

from situate.base.diagnostic import InputError
from situate.protocol.net import PAIR_LIMIT, Event, Legs, Marking, Net, Waypoint, enables, fire
from situate.protocol.space.budget import Budget

_CHUNK = 60
"""Bits of a packed marking that are looked up at once."""
_WALK_LENGTH = 1000

_Node = tuple[Marking, int]


class BreadthFirst:
    """Counts states. After `Exhausted`, `count` goes on from where it was."""

    def __init__(self, net: Net, budget: Budget) -> None:
        if net.is_huge:
            message = f"breadth-first search has a limit of {PAIR_LIMIT:,} for places times transitions"
            raise InputError.at(net.file, message, "use saturation")
        self._net, self._budget = net, budget
        self._largest_change = max((arc.change for arc in net.arcs()), default=0)
        largest = max(self._largest_change, 1, *(count for _, count in net.initial))
        self._restart(largest.bit_length() + 1)  # one more for the top bit, which shows an overflow

    def count(self) -> int:
        while not self._explored():
            self._restart(2 * self._width)
        return len(self._seen)

    def _restart(self, width: int) -> None:
        net, self._width = self._net, width
        # What each transition adds to a packed marking, and the top bits of all fields.
        self._changes = [_packed_change(event, width) for event in net.events]
        self._overflow = sum(1 << (width * (place + 1) - 1) for place in range(len(net.places)))
        self._fields = max(1, _CHUNK // width)  # in a chunk
        # For each chunk, its tests: the transition, the field's shift, and the least and the most tokens.
        self._tests: list[list[tuple[int, int, int, float]]] = [[] for _ in range(0, len(net.places), self._fields)]
        for index, event in enumerate(net.events):
            for place, least, most, _ in event:
                if least or most < math.inf:
                    self._tests[place // self._fields].append((index, place % self._fields * width, least, most))
        self._allowed: list[dict[int, int]] = [{} for _ in self._tests]
        initial = sum(count << (width * place) for place, count in net.initial)
        self._seen, self._queue = {initial}, deque([initial])

    def _explored(self) -> bool:
        """False if a field is too narrow."""
        seen, queue, changes, overflow = self._seen, self._queue, self._changes, self._overflow
        bits = self._fields * self._width
        mask = (1 << bits) - 1
        everything = (1 << len(changes)) - 1
        size = len(self._allowed)
        while queue:
            rest = marking = queue[0]
            enabled = everything
            for chunk, allowed in enumerate(self._allowed):
                some = allowed.get(rest & mask)
                if some is None:
                    some = allowed[rest & mask] = everything ^ self._blocked(chunk, rest & mask)
                enabled &= some
                rest >>= bits
            # This may end the turn, so the marking leaves the queue only afterwards.
            self._budget.spend(2 + size + enabled.bit_count() * (8 + size) // 12)
            queue.popleft()
            while enabled:
                index = enabled.bit_length() - 1
                enabled ^= 1 << index
                after = marking + changes[index]
                if after not in seen:
                    if after & overflow:
                        return False
                    self._budget.left -= 3 + size // 3
                    seen.add(after)
                    queue.append(after)
        return True

    def _blocked(self, chunk: int, content: int) -> int:
        """The transitions that these places disable, as bits."""
        self._budget.spend(len(self._tests[chunk]) // 2 + len(self._changes) // 200)
        mask, blocked = (1 << self._width) - 1, 0
        for index, shift, least, most in self._tests[chunk]:
            if not least <= (content >> shift) & mask <= most:
                blocked |= 1 << index
        return blocked


def _packed_change(event: Event, width: int) -> int:
    return sum(arc.change << (width * arc.place) for arc in event)


def shortest_by_breadth(net: Net, start: Marking, waypoints: Sequence[Waypoint], budget: Budget) -> Legs | None:
    """Searches the pairs of a marking and the number of waypoints met. To meet one early never costs a step."""
    came_from: dict[_Node, tuple[_Node, int] | None] = {}  # the node before, and the transition
    queue = deque[_Node]()
    firing = [frozenset(waypoint.transitions) for waypoint in waypoints]

    def reach(marking: Marking, met: int, origin: tuple[_Node, int] | None) -> _Node | None:
        """Queues the node if it is new. Returns it if it has met all waypoints."""
        budget.spend(8 + len(marking) // 2)
        while met < len(waypoints) and waypoints[met].conditions:
            tokens = dict(marking)
            if not any(enables(tokens, condition) for condition in waypoints[met].conditions):
                break
            met += 1
        node = (marking, met)
        if node not in came_from:
            came_from[node] = origin
            queue.append(node)
        return node if met == len(waypoints) else None

    end = reach(start, 0, None)
    while queue and not end:
        marking, met = node = queue.popleft()
        for transition, after in net.successors(marking):
            end = reach(after, met + 1 if transition in firing[met] else met, (node, transition))
            if end:
                break
    if not end:
        return None
    legs: list[list[int]] = [[] for _ in waypoints]
    while origin := came_from[end]:
        end, transition = origin
        _, met = end
        legs[met].append(transition)
    return tuple(tuple(reversed(leg)) for leg in legs)


def refuse_if_unbounded(net: Net, budget: Budget) -> None:
    """Walks at random. Steps that end with more tokens than they began with, and no fewer, can be taken for ever.

    That is a proof, unless an inhibitor arc tests a place that has grown. To find none proves nothing.
    """
    choose = random.Random(budget.left).choice
    capped = {arc.place for arc in net.arcs() if arc.most < math.inf}
    while budget.left > 0:
        marking = net.initial
        most_tokens = 0
        walked: list[Marking] = []
        for _ in range(_WALK_LENGTH):
            tokens = dict(marking)
            following = net.enabled(tokens)
            budget.left -= (1 + len(following)) * (8 + len(marking) // 4)
            total = sum(tokens.values())
            if total > most_tokens:  # looking back is costly, and growth without end sets records again and again
                most_tokens = total
                budget.left -= len(walked)
                _refuse_growth(net, marking, walked, capped)
            if not following or budget.left < 0:
                break
            walked.append(marking)
            marking = fire(marking, net.events[choose(following)]) or frozenset()


def _refuse_growth(net: Net, marking: Marking, walked: list[Marking], capped: set[int]) -> None:
    tokens = dict(marking)
    for earlier in walked:
        if all(tokens.get(place, 0) >= count for place, count in earlier):
            grown = {place for place, _ in marking - earlier}
            if not grown & capped:
                message = f"the net is unbounded: the place '{net.places[min(grown)]}' can grow for ever"
                raise InputError.at(net.file, message, "let what fills it wait for a free slot or a reply")
