"""Works out `turn` and `acceleration` from the headings and speeds, for the loop and the oracle alike.

A rate is the change since the last sample, divided by the time. Values are rounded or noisy, so a sample that is less
than `LEAST_SPAN` old is passed over for the one before it. An instant costs a little for each object, and nothing in a
project that reads no rate.
"""

import math
from collections import deque
from collections.abc import Collection, Iterable

from situate.model.expression import MOTION_ATTRIBUTES
from situate.semantics.world import Entity, World

LEAST_SPAN = 10_000
"""Microseconds."""
OVERDUE = 2.5
"""A recording's value has stopped changing once it has had no sample for so many of its last intervals."""

_SOURCES = {"turn": "heading", "acceleration": "speed"}

_Samples = deque[tuple[int, float]]


class Rates:
    def __init__(self, world: World, read: Collection[str], *, is_stepped: bool) -> None:
        """Only the rates among the attributes that are `read` are worked out.

        With `is_stepped`, each instant is a sample of every value. Otherwise only those of which `note` is told are,
        since a recording's sources report at different times.
        """
        self.names = [name for name in MOTION_ATTRIBUTES if name in read]
        self._world = world
        self._is_stepped = is_stepped
        self._samples: dict[tuple[Entity, str], _Samples] = {}
        self._noted: set[tuple[Entity, str]] = set()  # the attributes that this instant has a sample of
        self._recorded: set[tuple[Entity, str]] = set()  # the rates that the trace gives itself
        self._derived: dict[str, list[str]] = {}  # by class

    def derived_for(self, entity: Entity) -> list[str]:
        """An attribute of the ontology's own wins."""
        if entity.type not in self._derived:
            own = self._world.specification.metamodel.attributes_of(entity.type)
            self._derived[entity.type] = [name for name in self.names if name not in own]
        return self._derived[entity.type]

    def note(self, entity: Entity, attributes: Iterable[str]) -> None:
        """A record gives these of the object's attributes, changed or not. A rate that it gives is left to it."""
        for name in attributes:
            if name in MOTION_ATTRIBUTES:
                self._recorded.add((entity, name))
            else:
                self._noted.add((entity, name))

    def update(self, now: int) -> list[tuple[Entity, str]]:
        """Once an instant's changes are in; it may be called again after more. Returns the rates that have changed."""
        changed: list[tuple[Entity, str]] = []
        if not self.names:
            return changed
        for entity in self._world.entities.values():
            for name in self.derived_for(entity) if entity.type else ():
                if (entity, name) in self._recorded:
                    continue
                rate = self._rate(entity, name, now)
                if rate != entity.values.get(name):
                    self._world.change(entity.id, {name: rate})
                    changed.append((entity, name))
        self._noted.clear()
        return changed

    def _rate(self, entity: Entity, name: str, now: int) -> float | None:
        source = _SOURCES[name]
        value = entity.values.get(source)
        if value is None:
            self._samples.pop((entity, name), None)
            return None
        if name not in entity.values or (entity, name) not in self._samples:  # the object, or its value, is new
            self._samples[entity, name] = deque([(now, value)])
            return 0.0
        samples = self._samples[entity, name]
        if not self._is_stepped and (entity, source) not in self._noted:
            first, last = samples[0][0], samples[-1][0]
            return 0.0 if now - last > OVERDUE * (last - first) else entity.values[name]

        if samples[-1][0] == now:
            samples.pop()
        samples.append((now, value))
        while len(samples) > 2 and samples[1][0] <= now - LEAST_SPAN:
            samples.popleft()
        then, old = samples[0]
        if then == now:
            return 0.0
        change = math.remainder(value - old, math.tau) if source == "heading" else value - old
        return float(round(change / ((now - then) / 1e6), 9)) + 0.0  # no negative zero
