"""Draws the ranges in a test's events and in the behaviours, as named parameters of a scene."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from situate.model.event import Event
from situate.model.ranges import drawn
from situate.model.specification import Specification


def range_names(specification: Specification, events: Sequence[Event]) -> Iterator[str]:
    """`events.INDEX.RANGE` for each range of the test, and `behaviour.NAME.INDEX.RANGE` for those of the behaviours."""
    rows = {"events": events} | {f"behaviour.{name}": one.events for name, one in specification.behaviours.items()}
    for prefix, row in rows.items():
        for index, event in enumerate(row):
            yield from (f"{prefix}.{index}.{name}" for name in _ranges_in(event))


def with_values(events: Sequence[Event], shares: Mapping[str, float]) -> tuple[Event, ...]:
    """A test's events without ranges. A share of 0 gives a range's lowest value, and 1 its highest."""

    def choose(index: int, name: str, low: float, high: float) -> float:
        return min(low + shares[f"events.{index}.{name}"] * (high - low), high)

    return tuple(drawn(event, partial(choose, index)) for index, event in enumerate(events))


def _ranges_in(event: Event) -> list[str]:
    names = []

    def note(name: str, low: float, high: float) -> float:
        names.append(name)
        return low

    drawn(event, note)
    return names
