"""Coloured nets, and their unfolding into the places that can be marked and the transitions that can then fire.

The unfolded net has a place for each pair of a coloured place and a colour, and a transition for each binding of a
rule's variables. Most of these can never be marked or fire, so they are found by a fixed point: start from the initial
tokens, find the bindings whose input tokens are all known, add the tokens that they put, and repeat.

This ignores how many tokens there are, whether they are there together, and inhibitor arcs. So it keeps a superset of
what can happen, and the unfolded net has exactly the coloured net's behaviour.

Variables are bound one at a time, and each guard or input arc is checked as soon as its variables are. A partial
binding that needs an unknown token is parked under that token, and goes on if it appears. So no binding is tried twice,
and the cost is the number of partial bindings that pass their checks, times the colours of the next variable.
"""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import starmap

from situate.base.diagnostic import InputError, Place
from situate.protocol.colours import Colour, Sort, spell, spell_value
from situate.protocol.net import Event, Net, event_of
from situate.protocol.terms import Bag, Binding, Term
from situate.protocol.work_limit import NODE_LIMIT, WorkLimit

BINDING_LIMIT = 3_000_000
"""Bindings, whole or partial, that may be tried."""

_COLOURS_A_TRY = 8
"""So many colours of a multiset count as one binding."""

Token = tuple[int, Colour]
"""A coloured place and a colour: one place of the unfolded net."""
Grouping = Callable[[int, Colour], object]
"""Gives the same key to the tokens that should share a level of a decision diagram."""


@dataclass(frozen=True)
class Inscription:
    """An arc of a coloured transition: the multiset that it moves under each binding."""

    place: int
    variables: frozenset[str]
    bag: Callable[[Binding], Bag]


@dataclass(frozen=True)
class ColouredPlace:
    name: str
    sort: Sort
    initial: Bag
    source: Place
    module: str = ""  # the outermost that it lies in


@dataclass(frozen=True, eq=False)
class TransitionRule:
    """A coloured transition."""

    name: str
    source: Place
    modules: tuple[str, ...] = ()  # those that it lies in, the outermost first
    variables: dict[str, Sort] = field(default_factory=dict)
    guards: list[Term] = field(default_factory=list)
    fits: list[Term] = field(default_factory=list)  # guards that nobody wrote: what it puts is of the place's sort
    takes: list[Inscription] = field(default_factory=list)
    puts: list[Inscription] = field(default_factory=list)
    below: list[Inscription] = field(default_factory=list)  # it fires only with fewer tokens than these

    @cached_property
    def binding_order(self) -> list[str | Term | Inscription]:
        """Variables to bind and checks to make, each check as early as it can be."""
        checks: list[Term | Inscription] = [*self.guards, *self.takes, *self.fits]
        order: list[str | Term | Inscription] = []
        free = dict(self.variables)

        def combinations(check: Term | Inscription) -> int:
            return math.prod(free[name].size for name in check.variables if name in free)

        while checks:
            cheapest = min(checks, key=combinations)
            for name in sorted(cheapest.variables):
                if name in free:
                    del free[name]
                    order.append(name)
            order += [check for check in checks if check.variables.isdisjoint(free)]
            checks = [check for check in checks if not check.variables.isdisjoint(free)]
        return [*order, *free]


@dataclass(frozen=True)
class ColouredNet:
    file: str
    places: Sequence[ColouredPlace]
    rules: Sequence[TransitionRule]
    groupings: Sequence[Grouping] = ()  # see Net.groupings


_PartialBinding = tuple[TransitionRule, int, Binding]
"""A rule, how far its `binding_order` has got, and the variables that are bound by then."""


class Unfolding:
    """`net` is the result. `tokens` says what each of its places stands for, and `firings` each of its transitions.

    Every colour counts as possible in the places `fed` from outside.
    """

    def __init__(self, coloured: ColouredNet, fed: Iterable[int] = ()) -> None:
        self.coloured = coloured
        self.numbers: dict[Token, int] = {}  # of the unfolded places
        self._waiting: dict[Token, list[_PartialBinding]] = defaultdict(list)
        self._ready = deque[_PartialBinding]()
        hint = "use smaller colour sets, or fewer variables in one transition"
        self._tries = WorkLimit(BINDING_LIMIT, "bindings to try", hint)
        self._places = WorkLimit(NODE_LIMIT, "places when it is unfolded")
        initial = []
        for index, place in enumerate(coloured.places):
            for colour, count in place.initial.items():
                if count:
                    initial.append((self._number((index, colour), place.source), count))
        for index in fed:
            place = coloured.places[index]
            self._tries.spend(place.sort.size, place.source)
            for colour in place.sort:
                self._number((index, colour), place.source)
        self.firings = self._bindings(coloured.rules)
        events = [self._event(rule, binding) for rule, binding in self.firings]
        self.tokens = list(self.numbers)
        names = [spell(coloured.places[place].name, colour) for place, colour in self.tokens]
        groupings = [list(starmap(key, self.tokens)) for key in coloured.groupings]
        modules = [coloured.places[place].module for place, _ in self.tokens]
        self.net = Net(coloured.file, names, frozenset(initial), events, groupings, modules)

    def conditions(self, rule: TransitionRule) -> list[tuple[Binding, Event]]:
        """For each binding that the rule's guards allow, the condition that its tokens are there."""
        self._tries.spent = 0
        rule = replace(rule, puts=rule.takes, fits=[])  # it puts back what it takes, and so makes no new token
        return [(binding, self._event(rule, binding)) for _, binding in self._bindings([rule])]

    def describe(self, transition: int) -> str:
        rule, binding = self.firings[transition]
        # The variables that stand for a `_` have names that nobody can write.
        values = [f"{name} = {spell_value(binding[name])}" for name in rule.variables if name.isidentifier()]
        return f"{rule.name}({', '.join(values)})" if values else rule.name

    def _bindings(self, rules: Iterable[TransitionRule]) -> list[tuple[TransitionRule, Binding]]:
        """The fixed point. Each new token moves the bindings that waited for it to `_ready`."""
        found: list[tuple[TransitionRule, Binding]] = []
        self._ready.extend((rule, 0, {}) for rule in rules)
        transitions = WorkLimit(NODE_LIMIT, "transitions when it is unfolded")
        while self._ready:
            rule, step, binding = self._ready.popleft()
            with _evaluating(rule):
                for whole in self._completed(rule, step, binding):
                    transitions.spend(1, rule.source)
                    found.append((rule, whole))
                    self._put(rule, whole)
        return found

    def _completed(self, rule: TransitionRule, start: int, binding: Binding) -> Iterator[Binding]:
        """The whole bindings that extend this one, and need only known tokens."""
        for step in range(start, len(rule.binding_order)):
            item = rule.binding_order[step]
            if isinstance(item, str):
                self._tries.spend(rule.variables[item].size, rule.source)
                for colour in rule.variables[item]:
                    yield from self._completed(rule, step + 1, {**binding, item: colour})
                return
            if isinstance(item, Term):
                if not _holds(item, binding):
                    return
                continue
            for colour, count in self._bag(rule, item, binding).items():
                if count and (item.place, colour) not in self.numbers:
                    self._waiting[item.place, colour].append((rule, step, binding))
                    return
        yield binding

    def _put(self, rule: TransitionRule, binding: Binding) -> None:
        for arc in rule.puts:
            for colour, count in self._bag(rule, arc, binding).items():
                if count:
                    self._number((arc.place, colour), rule.source)

    def _bag(self, rule: TransitionRule, arc: Inscription, binding: Binding) -> Bag:
        """A large multiset takes as long as many bindings."""
        bag = arc.bag(binding)
        if len(bag) >= _COLOURS_A_TRY:
            self._tries.spend(len(bag) // _COLOURS_A_TRY, rule.source)
        return bag

    def _event(self, rule: TransitionRule, binding: Binding) -> Event:
        def weights(arcs: list[Inscription]) -> Iterator[tuple[int, int]]:
            for arc in arcs:
                for colour, count in self._bag(rule, arc, binding).items():
                    # Only an inhibitor arc can name an unknown token. It is never there, so it inhibits nothing.
                    if count and (arc.place, colour) in self.numbers:
                        yield self.numbers[arc.place, colour], count

        takes: dict[int, int] = defaultdict(int)
        for place, count in weights(rule.takes):
            takes[place] += count
        puts: dict[int, int] = defaultdict(int)
        for place, count in weights(rule.puts):
            puts[place] += count
        most: dict[int, int] = {}
        with _evaluating(rule):
            for place, count in weights(rule.below):
                most[place] = min(count - 1, most.get(place, count))
        self._tries.spend((len(takes) + len(puts)) // _COLOURS_A_TRY, rule.source)
        return event_of(takes, puts, most)

    def _number(self, token: Token, source: Place) -> int:
        """The token's place in the unfolded net. A new one wakes the bindings that waited for it."""
        if token not in self.numbers:
            index, colour = token
            place = self.coloured.places[index]
            if colour not in place.sort:
                raise InputError.at(source, f"the token {spell(place.name, colour)} is not of its place's colour set")
            self.numbers[token] = len(self.numbers)
            self._places.spend(1, source)
            self._ready.extend(self._waiting.pop(token, ()))
        return self.numbers[token]


def _holds(guard: Term, binding: Binding) -> bool:
    """A guard that divides by zero is false, as guards are not checked in the order in which they were written."""
    try:
        return bool(guard.value(binding))
    except ZeroDivisionError:
        return False


@contextmanager
def _evaluating(rule: TransitionRule) -> Iterator[None]:
    try:
        yield
    except ZeroDivisionError:
        raise InputError.at(rule.source, f"'{rule.name}' divides by zero", "rule that out in a guard") from None
    except RecursionError:
        raise InputError.at(rule.source, f"'{rule.name}' has too many variables, or terms nested too deeply") from None
