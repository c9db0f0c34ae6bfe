"""Coloured nets, and their unfolding into the places that can be marked and the transitions that can then fire."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property

from situate.base.diagnostic import InputError, Place
from situate.protocol.colours import Colour, Sort, spell
from situate.protocol.net import Event, Net, event_of
from situate.protocol.terms import Bag, Binding, Term
from situate.protocol.work_limit import NODE_LIMIT, WorkLimit

BINDING_LIMIT = 3_000_000
"""Bindings, whole or partial, that may be tried."""

_COLOURS_A_TRY = 8

Token = tuple[int, Colour]
Grouping = Callable[[int, Colour], object]


@dataclass(frozen=True)
class Inscription:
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
    def agenda(self) -> list[str | Term | Inscription]:
        """Variables to bind and checks to make, each check as early as it can be."""
        checks: list[Term | Inscription] = [*self.guards, *self.takes, *self.fits]
        agenda: list[str | Term | Inscription] = []
        free = dict(self.variables)
        while checks:
            check = min(checks, key=lambda one: math.prod(free[name].size for name in one.variables if name in free))
            agenda += [name for name in sorted(check.variables) if free.pop(name, None)]
            ready = [one.variables.isdisjoint(free) for one in checks]
            agenda += [one for one, is_ready in zip(checks, ready, strict=True) if is_ready]
            checks = [one for one, is_ready in zip(checks, ready, strict=True) if not is_ready]
        return [*agenda, *free]


@dataclass(frozen=True)
class ColouredNet:
    file: str
    places: Sequence[ColouredPlace]
    rules: Sequence[TransitionRule]
    groupings: Sequence[Grouping] = ()  # see Net.groupings


class Unfolding:
    """A binding that needs a token which nothing has made yet waits for it, so no binding is tried twice.

    Every colour counts as possible in the places `fed` from outside.
    """

    def __init__(self, coloured: ColouredNet, fed: Iterable[int] = ()) -> None:
        self.coloured = coloured
        self.numbers: dict[Token, int] = {}
        self._waiting: dict[Token, list[tuple[TransitionRule, int, Binding]]] = defaultdict(list)
        self._ready = deque[tuple[TransitionRule, int, Binding]]()
        hint = "use smaller colour sets, or fewer variables in one transition"
        self._tries = WorkLimit(BINDING_LIMIT, "bindings to try", hint)
        self._places = WorkLimit(NODE_LIMIT, "places when it is unfolded")
        initial = frozenset(
            (self._number((index, colour), place.source), count)
            for index, place in enumerate(coloured.places)
            for colour, count in place.initial.items()
            if count
        )
        for index in fed:
            place = coloured.places[index]
            self._tries.spend(place.sort.size, place.source)
            for colour in place.sort:
                self._number((index, colour), place.source)
        self.firings = self._bindings(coloured.rules)
        events = [self._event(rule, binding) for rule, binding in self.firings]
        self.tokens = list(self.numbers)
        names = [spell(coloured.places[place].name, colour) for place, colour in self.tokens]
        groupings = [[key(*token) for token in self.tokens] for key in coloured.groupings]
        modules = [coloured.places[place].module for place, _ in self.tokens]
        self.net = Net(coloured.file, names, initial, events, groupings, modules)

    def conditions(self, rule: TransitionRule) -> list[tuple[Binding, Event]]:
        """For each binding that the rule's guards allow, the condition that its tokens are there."""
        self._tries.spent, rule = 0, replace(rule, puts=rule.takes, fits=[])
        return [(binding, self._event(rule, binding)) for _, binding in self._bindings([rule])]

    def describe(self, transition: int) -> str:
        rule, binding = self.firings[transition]
        values = [f"{name} = {spell('', binding[name])[1:-1]}" for name in rule.variables if name.isidentifier()]
        return rule.name + f"({', '.join(values)})" * bool(values)

    def _bindings(self, rules: Iterable[TransitionRule]) -> list[tuple[TransitionRule, Binding]]:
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
        for step in range(start, len(rule.agenda)):
            item = rule.agenda[step]
            if isinstance(item, str):
                self._tries.spend(rule.variables[item].size, rule.source)
                for colour in rule.variables[item]:
                    yield from self._completed(rule, step + 1, {**binding, item: colour})
                return
            if isinstance(item, Term):
                if not holds(item, binding):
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
        if len(bag := arc.bag(binding)) >= _COLOURS_A_TRY:
            self._tries.spend(len(bag) // _COLOURS_A_TRY, rule.source)
        return bag

    def _event(self, rule: TransitionRule, binding: Binding) -> Event:
        def weights(arcs: list[Inscription]) -> Iterable[tuple[int, int]]:
            tokens = ((arc.place, *pair) for arc in arcs for pair in self._bag(rule, arc, binding).items())
            return ((self.numbers[p, c], count) for p, c, count in tokens if count and (p, c) in self.numbers)

        takes, puts, most = defaultdict[int, int](int), defaultdict[int, int](int), dict[int, int]()
        for total, arcs in (takes, rule.takes), (puts, rule.puts):
            for place, count in weights(arcs):
                total[place] += count
        with _evaluating(rule):
            for place, count in weights(rule.below):
                most[place] = min(count - 1, most.get(place, count))
        self._tries.spend((len(takes) + len(puts)) // _COLOURS_A_TRY, rule.source)
        return event_of(takes, puts, most)

    def _number(self, token: Token, source: Place) -> int:
        if token not in self.numbers:
            place = self.coloured.places[token[0]]
            if token[1] not in place.sort:
                raise InputError.at(source, f"the token {spell(place.name, token[1])} is not of its place's colour set")
            self.numbers[token] = len(self.numbers)
            self._places.spend(1, source)
            self._ready.extend(self._waiting.pop(token, ()))
        return self.numbers[token]


def holds(guard: Term, binding: Binding) -> bool:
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
