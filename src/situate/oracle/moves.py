"""Keeps how each object's pose, speed and size were changing last, and can play that on for some of them.

Rates are read off the values themselves, since many traces have no speeds.
"""

import math
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from situate.semantics.world import Entity, World

MOVING = frozenset(("x", "y", "heading", "speed", "length", "width"))
RECENT = 1_000_000
"""Microseconds for which a move counts as going on, at most."""
_OVERDUE = 3  # a move has ended if no other follows in so many times its own duration


class _Move(NamedTuple):
    """The latest change of one value. Times are in microseconds."""

    time: int
    duration: int
    before: float
    after: float


class Moves:
    def __init__(self, world: World, attributes: Iterable[str]) -> None:
        self._world, self._attributes = world, MOVING.intersection(attributes)
        self._latest: dict[Entity, dict[str, _Move]] = {}
        self.now = 0

    def note(self, entities: Iterable[Entity]) -> None:
        """These may have changed just now."""
        for entity in entities:
            moves = self._latest.setdefault(entity, {})
            for name in self._attributes:
                value, last = entity.values.get(name), moves.get(name)
                if value is None:
                    moves.pop(name, None)
                elif last is None:
                    moves[name] = _Move(self.now, RECENT, value, value)
                elif value != last.after:
                    # One that has stood for long has not crept all that time.
                    duration = min(max(self.now - last.time, 1), RECENT)
                    moves[name] = _Move(self.now, duration, last.after, value)
            if not moves:
                del self._latest[entity]

    def rate(self, entity: Entity, name: str) -> float:
        """In a second; 0 if the value is at rest, or missing."""
        move = self._latest.get(entity, {}).get(name)
        if move is None or self.now - move.time > min(_OVERDUE * move.duration, RECENT):
            return 0.0
        change = move.after - move.before
        return (math.remainder(change, math.tau) if name == "heading" else change) * 1e6 / move.duration

    def velocity(self, entity: Entity) -> complex:
        return complex(self.rate(entity, "x"), self.rate(entity, "y"))

    def moving(self) -> list[Entity]:
        return [entity for entity, moves in self._latest.items() if any(self.rate(entity, name) for name in moves)]

    @contextmanager
    def played(self, movers: Collection[Entity] = (), seconds: float = 0.0) -> Iterator[None]:
        """Meanwhile the world is as it was just before now, except that the movers have gone on for so long."""
        world, proximity = self._world, self._world.proximity
        world.proximity = None
        for entity, moves in self._latest.items():
            for name, move in moves.items():
                start = move.before if move.time == self.now else move.after
                entity.values[name] = start + self.rate(entity, name) * seconds if entity in movers else start
        try:
            yield
        finally:
            for entity, moves in self._latest.items():
                entity.values.update({name: move.after for name, move in moves.items()})
            world.proximity = proximity
