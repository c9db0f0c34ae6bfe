"""Place/transition nets, to which every other kind is unfolded, and their firing rule."""

import math
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

PAIR_LIMIT = 2_000_000_000
"""Places times transitions, above which a net is huge."""
_NO_PLACE = -1
"""In an index of transitions by place, the key of those that need no token."""

Marking = frozenset[tuple[int, int]]
"""The places that hold tokens, each with their number."""


class Arc(NamedTuple):
    """All that a transition asks of one place, and does to it."""

    place: int
    least: int  # tokens that must be there
    most: float  # finite only for an inhibitor arc
    change: int


Event = tuple[Arc, ...]
"""A transition, or, if it changes nothing, a condition on a marking."""


@dataclass(frozen=True)
class Waypoint:
    """What a path must meet: one of these transitions fires, or one of these conditions holds."""

    transitions: tuple[int, ...] = ()
    conditions: tuple[Event, ...] = ()


Legs = tuple[tuple[int, ...], ...]
"""For each waypoint, the transitions that lead to it from the one before."""


@dataclass(frozen=True, eq=False)
class Net:
    file: str
    places: Sequence[str]
    initial: Marking
    events: Sequence[Event]
    groupings: Sequence[Sequence[object]] = ()  # guesses at which places belong together: a key for each place
    modules: Sequence[str] = ()  # for each place, the outermost module that it lies in, if any

    def arcs(self) -> Iterator[Arc]:
        """Those of all transitions."""
        return chain.from_iterable(self.events)

    @property
    def is_huge(self) -> bool:
        """Whether a bit for each pair of a place and a transition would take too much memory."""
        return len(self.places) * len(self.events) > PAIR_LIMIT

    def enabled(self, tokens: Mapping[int, int]) -> list[int]:
        """The transitions that can fire, in order. Only those that are filed under a marked place are tried."""
        return [index for index in _filed_under(self._needing, tokens) if enables(tokens, self.events[index])]

    def successors(self, marking: Marking) -> Iterator[tuple[int, Marking]]:
        tokens = dict(marking)
        for index in self.enabled(tokens):
            yield index, _changed(tokens, self.events[index], 1)

    def predecessors(self, marking: Marking) -> Iterator[tuple[int, Marking]]:
        tokens = dict(marking)
        for index in _filed_under(self._leaving, tokens):
            before = unfire(tokens, self.events[index])
            if before is not None:
                yield index, before

    @cached_property
    def _needing(self) -> dict[int, list[int]]:
        """The transitions, each by a place that is marked before it fires."""
        return _indexed(map(_marked_before, self.events))

    @cached_property
    def _leaving(self) -> dict[int, list[int]]:
        """The transitions, each by a place that is marked after it has fired."""
        return _indexed(map(_marked_after, self.events))


def event_of(takes: Mapping[int, int], puts: Mapping[int, int], most: Mapping[int, int]) -> Event:
    """Each argument has a number of tokens by place."""
    arcs = (
        Arc(place, takes.get(place, 0), most.get(place, math.inf), puts.get(place, 0) - takes.get(place, 0))
        for place in sorted({*takes, *puts, *most})
    )
    return tuple(arc for arc in arcs if arc.least or arc.change or arc.most < math.inf)


def without_places(event: Event, places: Container[int]) -> Event:
    return tuple(arc for arc in event if arc.place not in places)


def enables(tokens: Mapping[int, int], event: Event) -> bool:
    for place, least, most, _ in event:  # noqa: SIM110 (twice as fast as `all`)
        if not least <= tokens.get(place, 0) <= most:
            return False
    return True


def fire(marking: Marking, event: Event) -> Marking | None:
    tokens = dict(marking)
    return _changed(tokens, event, 1) if enables(tokens, event) else None


def unfire(tokens: Mapping[int, int], event: Event) -> Marking | None:
    """The marking from which the event leads to these tokens."""
    for place, least, most, change in event:
        if not least <= tokens.get(place, 0) - change <= most:
            return None
    return _changed(tokens, event, -1)


def _changed(tokens: Mapping[int, int], event: Event, sign: int) -> Marking:
    changed = dict(tokens)
    for place, _, _, change in event:
        count = changed.pop(place, 0) + sign * change
        if count:
            changed[place] = count
    return frozenset(changed.items())


def _marked_before(event: Event) -> list[int]:
    return [arc.place for arc in event if arc.least]


def _marked_after(event: Event) -> list[int]:
    return [arc.place for arc in event if arc.least + arc.change]


def _indexed(marked: Iterable[list[int]]) -> dict[int, list[int]]:
    """Files each transition under one of the places that must be marked: the one with the shortest list so far."""
    index: dict[int, list[int]] = {}
    for transition, places in enumerate(marked):
        key = min(places, key=lambda place: len(index.get(place, ())), default=_NO_PLACE)
        index.setdefault(key, []).append(transition)
    return index


def _filed_under(index: dict[int, list[int]], places: Iterable[int]) -> list[int]:
    transitions: list[int] = []
    for place in (_NO_PLACE, *places):
        transitions += index.get(place, ())
    return sorted(transitions)
