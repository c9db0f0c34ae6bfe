"""Tells whether a robot has broken an assumption on geometry by its own motion.

`always gap(r, h) > 0.5 m` is broken both by a person who steps up to the robot, and by a robot that runs into a
person. The second must excuse nothing. So each side is moved on alone from just before the break, and the break is laid
to the side that brings it about first. A robot's side includes what it carries.

Where no condition has turned at the break, as at a deadline, it is laid to whoever was changing their distance faster.
"""

import math
from collections.abc import Collection, Iterator, Mapping
from itertools import product
from typing import NamedTuple

from situate.model import expression as e
from situate.model.expression import Expression
from situate.model.scenario import Property
from situate.oracle.changes import Changes, reads_of
from situate.oracle.moves import MOVING, RECENT, Moves
from situate.oracle.replay import Replay
from situate.semantics.geometry import distance
from situate.semantics.influence import demands_of, types_in
from situate.semantics.matcher import evaluate
from situate.semantics.world import Entity

_STANDING = 0.01
"""Metres a second."""
_SECONDS_PLAYED = [2.0**power for power in range(-10, 2)]
_HALVINGS = 40  # of the time in which both sides bring it about, before that counts as a tie


class _Condition(NamedTuple):
    """A comparison or a geometric truth value, for some objects."""

    atom: Expression
    objects: dict[str, Entity]


class OwnBreaks:
    def __init__(self, replay: Replay) -> None:
        self._replay = replay
        assumptions = replay.specification.assumptions
        self._atoms = {name: _atoms_on_motion(one) for name, one in assumptions.items()}
        read = reads_of(tuple(atom for atoms in self._atoms.values() for atom in atoms))
        self._is_needed = any(self._atoms.values())
        self._moves = Moves(replay.world, read.attributes)
        self._appeared: dict[Entity, int] = {}  # when, for those that came after the start

    def instant(self, time: int, changes: Changes) -> None:
        if not self._is_needed:
            return
        self._moves.now = time
        self._moves.note(changes.entities)
        for entity in changes.population:
            if entity.present and not changes.first:
                self._appeared[entity] = time
            else:
                self._appeared.pop(entity, None)

    def culprit(self, assumption: Property, binding: Mapping[str, str], time: int) -> Entity | None:
        """The robot that has broken the assumption for this binding, just now."""
        self._moves.now = time
        atoms = self._atoms[assumption.name]
        conditions = [one for atom in atoms for one in self._conditions(assumption, atom, binding)]
        with self._moves.played():
            before = list(map(self._holds, conditions))
        turned = [one for one, held in zip(conditions, before, strict=True) if self._holds(one) != held]
        if turned:
            return next(filter(None, map(self._who_turned, turned)), None)
        for measure in (node for atom in atoms for node in e.walk(atom) if isinstance(node, e.Measure)):
            if robot := self._faster_robot(self._conditions(assumption, measure, binding)):
                return robot
        return None

    def _conditions(self, assumption: Property, atom: Expression, binding: Mapping[str, str]) -> Iterator[_Condition]:
        """A name that the binding lacks is an individual's, or stands for any object of its class."""
        world, specification = self._replay.world, self._replay.specification
        names = e.free_objects(atom)
        candidates: list[Collection[Entity]] = []
        for name in names:
            if name in binding or name in specification.metamodel.individuals:
                candidates.append([world.entity(binding.get(name, name))])
            else:
                candidates.append(world.instances(types_in(specification, assumption)[name]))
        for entities in product(*candidates):
            if len(set(entities)) == len(entities):
                yield _Condition(atom, dict(zip(names, entities, strict=True)))

    def _holds(self, condition: _Condition) -> bool:
        return bool(evaluate(self._replay.world, *condition))

    def _robot_of(self, entity: Entity) -> Entity | None:
        """The robot that it is, or that carries it."""
        driven, subject = self._replay.header.driven, self._replay.specification.subject
        chain = self._replay.world.chain_of(entity)
        return next((one for one in chain if (one.id in driven if driven else subject in one.classes)), None)

    def _is_newcomer(self, entity: Entity) -> bool:
        return not self._robot_of(entity) and self._moves.now - self._appeared.get(entity, -math.inf) <= RECENT

    # A condition has turned at the break

    def _who_turned(self, condition: _Condition) -> Entity | None:
        """None if it was the world."""
        named = condition.objects.values()
        moving = self._moves.moving()
        if not reads_of((condition.atom,), tuple(condition.objects)).classes:  # no other object has a say
            moving = [entity for entity in moving if entity in named]
        own = [entity for entity in moving if self._robot_of(entity)]
        if not own or any(map(self._is_newcomer, named)):
            return None
        if not self._is_first(condition, own, [entity for entity in moving if entity not in own]):
            return None
        return self._robot_of(next((entity for entity in own if entity in named), own[0]))

    def _is_first(self, condition: _Condition, own: list[Entity], others: list[Entity]) -> bool:
        """Whether the robot's side alone would turn it sooner than the others alone. Also if it takes them both."""
        truth = self._holds(condition)

        def turns(movers: list[Entity], seconds: float) -> bool:
            with self._moves.played(movers, seconds):
                return self._holds(condition) == truth

        too_soon = 0.0
        for late_enough in _SECONDS_PLAYED:
            if turns(others, late_enough):
                break
            if turns(own, late_enough):
                return True
            too_soon = late_enough
        else:
            return True
        for _ in range(_HALVINGS):  # the others turn it between these two times
            middle = (too_soon + late_enough) / 2
            if turns(others, middle):
                late_enough = middle
            elif turns(own, middle):
                return True
            else:
                too_soon = middle
        return False

    # None has

    def _faster_robot(self, measured: Iterator[_Condition]) -> Entity | None:
        """Of the two nearest objects that a geometric function is taken of, and of which one is a robot."""
        groups = [list(one.objects.values()) for one in measured]
        groups = [group for group in groups if any(map(self._robot_of, group)) and distance(group[0], group[-1]) >= 0]
        nearest = min(groups, key=lambda group: distance(group[0], group[-1]), default=[])
        other = next((entity for entity in nearest if not self._robot_of(entity)), None)
        for entity in nearest:
            if entity is not other and self._is_faster(entity, other):
                return self._robot_of(entity)
        return None

    def _is_faster(self, entity: Entity, other: Entity | None) -> bool:
        """Along the line between the two. Without another object, as for `clearance`, it is enough to move."""
        own = self._moves.velocity(entity)
        if other is None:
            return abs(own) > _STANDING
        if self._is_newcomer(other):
            return False
        others = self._moves.velocity(other)
        line = complex(other.values["x"] - entity.values["x"], other.values["y"] - entity.values["y"])
        if abs(others) <= _STANDING or not line:
            return abs(own) > max(abs(others), _STANDING)
        return abs((own / line).real) > abs((others / line).real)


def _atoms_on_motion(assumption: Property) -> list[Expression]:
    atoms = (atom for demand in demands_of(assumption.formula) for atom in _atoms(demand))
    return [atom for atom in atoms if not MOVING.isdisjoint(reads_of((atom,)).attributes)]


def _atoms(node: Expression) -> Iterator[Expression]:
    if isinstance(node, e.Compare | e.Measure):
        yield node
    else:
        for child in e.children(node):
            yield from _atoms(child)
