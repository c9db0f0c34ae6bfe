"""Takes objects and events out of a test or its scene, together with all that depends on them."""

from collections.abc import Collection, Iterable
from itertools import chain
from typing import TypeVar

from msgspec.structs import replace

from situate.model import expression as e
from situate.model.context import AbstractTest
from situate.model.event import Event, Move, objects_of
from situate.model.scene import Scene

T = TypeVar("T", AbstractTest, Scene)


def without_events(test: T, gone: Collection[int]) -> T:
    """What followed a removed event takes over its timing, and so happens about when it did."""
    events = list(test.events)
    numbers: dict[int | None, int] = {}  # the new index of each event that stays
    for index, event in enumerate(test.events):
        if event.after is not None and event.after in gone:
            before = events[event.after]
            event = replace(event, maybe=event.maybe or before.maybe)
            # One with a time of its own keeps that. Any other waits as long as both did together.
            if event.at:
                events[index] = replace(event, after=before.after, at=max(event.at, before.at + before.delay))
            else:
                delay = round(before.delay + event.delay, 6)
                when = before.when if event.when is None else event.when
                events[index] = replace(event, after=before.after, at=before.at, when=when, delay=delay)
        if index not in gone:
            numbers[index] = len(numbers)
    kept = (event for index, event in enumerate(events) if index in numbers)
    return replace(test, events=tuple(replace(event, after=numbers.get(event.after)) for event in kept))


def without_objects(test: T, gone: Collection[str]) -> T:
    def any_gone(ids: Iterable[str | None]) -> bool:
        return any(id in gone for id in ids)

    def remaining(*conditions: e.Expression) -> tuple[e.Expression, ...]:
        parts = chain.from_iterable(map(e.conjuncts, conditions))
        return tuple(part for part in parts if not any_gone(e.free_objects(part)))

    def without_their_conditions(event: Event) -> Event:
        when = remaining(event.when) if event.when else ()
        event = replace(event, when=e.all_of(when) if when else None)
        return replace(event, until=remaining(*event.until)) if isinstance(event, Move) else event

    theirs = {index for index, event in enumerate(test.events) if any_gone(_actors(event))}
    test = without_events(test, theirs)
    return replace(
        test,
        objects=tuple(item for item in test.objects if item.id not in gone),
        links=tuple(link for link in test.links if link.source not in gone and link.target not in gone),
        spatial=remaining(*test.spatial),
        events=tuple(map(without_their_conditions, test.events)),
        drivers=tuple(driver for driver in test.drivers if driver.robot not in gone),
        assignments=tuple(assignment for assignment in test.assignments if assignment.robot not in gone),
    )


def _actors(event: Event) -> tuple[str | None, ...]:
    """The objects without which the event makes no sense."""
    if isinstance(event, Move):
        return (event.object,)
    return objects_of(replace(event, when=None))
