"""Place/transition nets, to which every other kind is unfolded, and their firing rule."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

PAIR_LIMIT = 2_000_000_000

Marking = frozenset[tuple[int, int]]
"""The places that hold tokens, each with their number."""


class Arc(NamedTuple):
    """All that a transition asks of one place, and does to it."""

    place: int
    least: int
    most: float
    change: int


Event = tuple[Arc, ...]
"""A transition, or, if it changes nothing, a condition on a marking."""


@dataclass(frozen=True)
class Waypoint:
    """A waypoint of a path: one of these transitions fires, or one of these conditions holds."""

    transitions: tuple[int, ...] = ()
    conditions: tuple[Event, ...] = ()


Legs = tuple[tuple[int, ...], ...]
"""For each stage, the transitions that lead to it from the one before."""


@dataclass(frozen=True, eq=False)
class Net:
    file: str
    places: Sequence[str]
    initial: Marking
    events: Sequence[Event]
    groupings: Sequence[Sequence[object]] = ()  # guesses at which places belong together: a key for each place
    modules: Sequence[str] = ()  # for each place, the outermost module that it lies in, if any

    @property
    def is_huge(self) -> bool:
        """Whether a bit for each pair of a place and a transition would take too much memory."""
        return len(self.places) * len(self.events) > PAIR_LIMIT

    def enabled(self, tokens: Mapping[int, int]) -> list[int]:
        candidates = sorted(index for place in (-1, *tokens) for index in self._needing.get(place, ()))
        return [index for index in candidates if enables(tokens, self.events[index])]

    def successors(self, marking: Marking) -> Iterator[tuple[int, Marking]]:
        tokens = dict(marking)
        for index in self.enabled(tokens):
            yield index, _changed(tokens, self.events[index], 1)

    def predecessors(self, marking: Marking) -> Iterator[tuple[int, Marking]]:
        tokens = dict(marking)
        for index in sorted(index for place in (-1, *tokens) for index in self._leaving.get(place, ())):
            if (before := unfire(tokens, self.events[index])) is not None:
                yield index, before

    @cached_property
    def _needing(self) -> dict[int, list[int]]:
        return _indexed([arc.place for arc in event if arc.least] for event in self.events)

    @cached_property
    def _leaving(self) -> dict[int, list[int]]:
        return _indexed([arc.place for arc in event if arc.least + arc.change] for event in self.events)


def event_of(takes: Mapping[int, int], puts: Mapping[int, int], most: Mapping[int, int]) -> Event:
    arcs = (
        Arc(place, takes.get(place, 0), most.get(place, math.inf), puts.get(place, 0) - takes.get(place, 0))
        for place in sorted({*takes, *puts, *most})
    )
    return tuple(arc for arc in arcs if arc.least or arc.change or arc.most < math.inf)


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
        if count := changed.pop(place, 0) + sign * change:
            changed[place] = count
    return frozenset(changed.items())


def _indexed(marked: Iterable[list[int]]) -> dict[int, list[int]]:
    """Files each transition under one of the places that must be marked: the one with the shortest list, or -1."""
    index: dict[int, list[int]] = {}
    for transition, places in enumerate(marked):
        index.setdefault(min(places, key=lambda place: len(index.get(place, ())), default=-1), []).append(transition)
    return index
