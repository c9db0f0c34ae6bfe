"""Tells whether a robot has broken an assumption on geometry by its own motion.

`always gap(r, h) > 0.5 m` is broken both by a person who steps up to the robot, and by a robot that runs into a
person. The second must excuse nothing. So the break is laid to whichever of the two was changing their distance
faster. That is read off the positions, since many traces have no speeds.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product

from situate.model import expression as e
from situate.model.scenario import Property
from situate.oracle.changes import Changes
from situate.oracle.replay import Replay
from situate.semantics.influence import demands_of, types_in
from situate.semantics.world import Entity

_RECENT = 1_000_000
"""Microseconds for which a move, or an object's appearing, counts as going on."""
_STANDING = 0.01
"""Metres a second."""


@dataclass(frozen=True)
class _Move:
    """An object's latest. Places and velocities are complex numbers."""

    time: int
    place: complex
    velocity: complex = 0j


class OwnBreaks:
    def __init__(self, replay: Replay) -> None:
        self._replay = replay
        self._measures = {name: _measures(one) for name, one in replay.specification.assumptions.items()}
        self._is_needed = any(self._measures.values())
        self._moves: dict[Entity, _Move] = {}
        self._appeared: dict[Entity, int] = {}  # when, for those that came after the start

    def instant(self, time: int, changes: Changes) -> None:
        if not self._is_needed:
            return
        for entity in changes.entities:
            self._note_place(entity, time)
        for entity in changes.population:
            if entity.present and not changes.first:
                self._appeared[entity] = time
            else:
                self._appeared.pop(entity, None)

    def culprit(self, assumption: Property, binding: Mapping[str, str], time: int) -> Entity | None:
        """The robot that has broken the assumption for this binding, just now."""
        for measure in self._measures[assumption.name]:
            candidates = [self._candidates(assumption, name, binding) for name in measure.objects]
            nearest = min(self._with_a_robot(candidates), key=self._distance, default=())
            for robot in filter(self._is_robot, nearest):
                others = [entity for entity in nearest if not self._is_robot(entity)]
                if self._is_faster(robot, others[0] if others else None, time):
                    return robot
        return None

    def _note_place(self, entity: Entity, time: int) -> None:
        if "x" not in entity.values or "y" not in entity.values:
            self._moves.pop(entity, None)
            return
        place, last = complex(entity.values["x"], entity.values["y"]), self._moves.get(entity)
        if last is None:
            self._moves[entity] = _Move(time, place)
        elif place != last.place:
            # One that has stood for long has not crept all that time.
            seconds = min(max(time - last.time, 1), _RECENT) / 1e6
            self._moves[entity] = _Move(time, place, (place - last.place) / seconds)

    def _candidates(self, assumption: Property, name: str, binding: Mapping[str, str]) -> list[Entity]:
        """A name that the binding lacks is an individual's, or stands for any object of its class."""
        world, specification = self._replay.world, self._replay.specification
        if name in binding or name in specification.metamodel.individuals:
            entities = [world.entity(binding.get(name, name))]
        else:
            entities = list(world.instances(types_in(specification, assumption)[name]))
        return [entity for entity in entities if entity in self._moves]

    def _with_a_robot(self, candidates: list[list[Entity]]) -> Iterator[tuple[Entity, ...]]:
        for entities in product(*candidates):
            if len(set(entities)) == len(entities) and any(map(self._is_robot, entities)):
                yield entities

    def _distance(self, entities: tuple[Entity, ...]) -> float:
        return abs(self._moves[entities[0]].place - self._moves[entities[-1]].place)

    def _is_robot(self, entity: Entity) -> bool:
        driven = self._replay.header.driven
        return entity.id in driven if driven else self._replay.specification.subject in entity.classes

    def _is_faster(self, robot: Entity, other: Entity | None, time: int) -> bool:
        """Along the line between the two. Without another object, as for `clearance`, it is enough to move."""
        own = self._velocity(robot, time)
        if other is None:
            return abs(own) > _STANDING
        if time - self._appeared.get(other, -math.inf) <= _RECENT:
            return False
        others = self._velocity(other, time)
        line = self._moves[other].place - self._moves[robot].place
        if abs(others) <= _STANDING or not line:
            return abs(own) > max(abs(others), _STANDING)
        return abs((own / line).real) > abs((others / line).real)

    def _velocity(self, entity: Entity, time: int) -> complex:
        move = self._moves[entity]
        return move.velocity if time - move.time <= _RECENT else 0j


def _measures(assumption: Property) -> list[e.Measure]:
    demanded = e.And(tuple(demands_of(assumption.formula)))
    return [node for node in e.walk(demanded) if isinstance(node, e.Measure)]
