"""Answers questions about a net's states by letting the methods take turns, until one of them has the answer.

Nobody can tell beforehand which method or which order of places suits a net, and the wrong one may take a million times
as long. All are exact, so any may answer. Turns grow by half from round to round, which keeps the total within a modest
factor of what the best method needs alone. They are counted in steps, so the same method wins on every machine.
"""

import gc
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Generic, TypeVar

from situate.base.diagnostic import InputError
from situate.protocol.net import Event, Legs, Marking, Net, Waypoint, enables, without_places
from situate.protocol.settings import STEP_LIMIT, Method
from situate.protocol.space.breadth import BreadthFirst, refuse_if_unbounded, shortest_by_breadth
from situate.protocol.space.budget import Budget, Exhausted
from situate.protocol.space.distance import Distances
from situate.protocol.space.order import orders
from situate.protocol.space.saturation import Saturation

T = TypeVar("T")
R = TypeVar("R")

_FIRST_TURN = 30_000  # steps
_LONGEST_WALK = 300_000  # steps in each round, of the search for a proof that the net is unbounded


def count_states(net: Net, method: Method | None = None, limit: int = STEP_LIMIT) -> int:
    net = _without_constants(net)
    budget = Budget()

    def counters() -> Iterator[Callable[[], int]]:
        # The likeliest order first, then breadth-first search, then the other orders. Each is set up on demand.
        symbolic = (Saturation(net, order, budget).count for order in orders(net) if method != "breadth-first")
        yield from islice(symbolic, 1)
        if method == "breadth-first" or not (method or net.is_huge):
            yield BreadthFirst(net, budget).count
        yield from symbolic

    return _Race(net, counters(), budget, limit).run(lambda counter: counter())


class PathFinder:
    """Keeps its diagrams from one question to the next. The limit holds for each question."""

    def __init__(self, net: Net, method: Method | None = None, limit: int = STEP_LIMIT) -> None:
        budget = Budget()

        def finders() -> Iterator[Callable[[Marking, Sequence[Waypoint]], Legs | None]]:
            symbolic = (Distances(net, order, budget).shortest for order in orders(net) if method != "breadth-first")
            yield from islice(symbolic, 1)
            if method != "saturation":
                yield partial(shortest_by_breadth, net, budget=budget)
            yield from symbolic

        self._net = net
        self._method = method
        self._race = _Race(net, finders(), budget, limit)

    def shortest(self, waypoints: Sequence[Waypoint], start: Marking | None = None) -> Legs | None:
        """A shortest path that meets the waypoints in their order. None proves that there is none."""
        marking = self._net.initial if start is None else start
        if not self._method:
            with suppress(Exhausted):  # a near target is not worth a diagram
                return shortest_by_breadth(self._net, marking, waypoints, Budget(_FIRST_TURN // 4))
        return self._race.run(lambda find: find(marking, waypoints))


class _Race(Generic[T]):
    """Each round has longer turns, and one more runner. The winner starts the next race with a long lead."""

    def __init__(self, net: Net, runners: Iterable[T], budget: Budget, limit: int) -> None:
        self._net = net
        self._budget = budget  # which all runners draw on
        self._limit = limit
        self._waiting = iter(runners)
        self._running: list[T] = []  # the last winner first
        self._lead = 0  # the least steps of the first runner's turn

    def run(self, ask: Callable[[T], R]) -> R:
        # The searches make millions of tuples and no garbage, which the collector would look through again and again.
        # Leaving `without_garbage_collection` would set off one such look before the diagrams are dropped.
        collecting = gc.isenabled()
        gc.disable()
        try:
            return self._run(ask)
        finally:
            if collecting:
                gc.enable()

    def _run(self, ask: Callable[[T], R]) -> R:
        left = self._limit
        turn = _FIRST_TURN
        rounds = 0
        while left > 0:
            rounds += 1
            if rounds > len(self._running):
                self._running += islice(self._waiting, 1)
            runners = self._running[:rounds]
            turn = min(turn, left // len(runners) + 1)
            for index, runner in enumerate(runners):
                steps = min(left, max(2 * turn, self._lead)) if index == 0 else turn
                self._budget.left = steps
                try:
                    answer = ask(runner)
                except Exhausted:
                    left -= steps
                else:
                    self._running.insert(0, self._running.pop(index))
                    spent = self._limit - left + steps - self._budget.left
                    self._lead = max(self._lead, 4 * spent)
                    return answer
            self._budget.left = min(turn // 4, _LONGEST_WALK)
            refuse_if_unbounded(self._net, self._budget)
            turn += turn // 2
        raise InputError.at(
            self._net.file,
            f"the net is unbounded, or too large for the limit of {self._limit:,} steps",
            "use fewer or smaller colours and modules, or raise the limit",
        )


def _without_constants(net: Net) -> Net:
    """Places that never change, such as tables to look things up in, would only tie the others together."""
    changing = sorted({arc.place for arc in net.arcs() if arc.change})
    numbers = {place: number for number, place in enumerate(changing)}
    tokens = dict(net.initial)
    events: dict[Event, None] = {}  # a set that keeps its order
    for event in net.events:
        constant_arcs = without_places(event, numbers)
        if any(arc.change for arc in event) and enables(tokens, constant_arcs):
            renumbered = tuple(arc._replace(place=numbers[arc.place]) for arc in event if arc.place in numbers)
            events[renumbered] = None
    groupings = []
    for keys in net.groupings:
        groupings.append([keys[place] for place in changing])
    return Net(
        net.file,
        [net.places[place] for place in changing],
        frozenset((numbers[place], count) for place, count in net.initial if place in numbers),
        list(events),
        groupings,
        [net.modules[place] for place in changing if net.modules],
    )
