"""A context under construction: a list of steps, of which the last ones can be taken back."""

from collections.abc import Mapping
from typing import NamedTuple

from situate.generate.solver.decoding import broken_link_rules
from situate.generate.solver.vocabulary import Vocabulary
from situate.model.context import ContextLink
from situate.model.expression import Value
from situate.semantics.world import World

_STEPS_PER_REPLAYED = 0.1


class OutOfSteps(Exception):
    """The work on one sketch has passed its limit."""


class Classified(NamedTuple):
    """A new object, or a narrower class for one that is there, with the values that it gains."""

    id: str
    type: str
    values: Mapping[str, Value]


class Assigned(NamedTuple):
    id: str
    attribute: str
    value: Value


Step = Classified | Assigned | ContextLink


class Sketch:
    """Steps are taken back by playing the others into a new world, so only ids outlast that, and no entity does."""

    def __init__(self, vocabulary: Vocabulary, most_work: float) -> None:
        self._vocabulary = vocabulary
        self._most_work = most_work
        self.work = 0.0
        self.steps: list[Step] = []
        self._world: World | None = None
        self._bits: dict[str, int] = {}  # the class of each object

    @property
    def world(self) -> World:
        if self._world is None:
            self.spend(_STEPS_PER_REPLAYED * len(self.steps))
            self._world, self._bits = World(self._vocabulary.specification), {}
            last_classes = {step.id: step.type for step in self.steps if isinstance(step, Classified)}
            for id, type in last_classes.items():
                self._appear(self._world, id, type)
            for step in self.steps:
                self._play(self._world, step)
        return self._world

    def spend(self, work: float) -> None:
        self.work += work
        if self.work > self._most_work:
            raise OutOfSteps

    def take(self, step: Step) -> None:
        self.spend(1)
        world = self.world
        self.steps.append(step)
        if isinstance(step, Classified):
            if world.entity(step.id).present:  # in a world, an object keeps its class
                self._world = None
                return
            self._appear(world, step.id, step.type)
        self._play(world, step)

    def back_to(self, length: int) -> None:
        if length < len(self.steps):
            del self.steps[length:]
            self._world = None

    def link(self, source: str, reference: str, target: str) -> bool:
        """Takes the step, and says whether the rules of references allow it."""
        self.take(ContextLink(source, reference, target))
        return not any(broken_link_rules(self._vocabulary, self.world.links, self._bits, [(source, reference, target)]))

    def is_assigned(self, id: str, attribute: str) -> bool:
        return any(isinstance(step, Assigned) and (step.id, step.attribute) == (id, attribute) for step in self.steps)

    def _appear(self, world: World, id: str, type: str) -> None:
        world.appear(id, type, {})
        self._bits[id] = self._vocabulary.bit[type]

    def _play(self, world: World, step: Step) -> None:
        match step:
            case Classified(id, _, values):
                world.change(id, {**values, **world.entity(id).values})
            case Assigned(id, attribute, value):
                world.change(id, {attribute: value})
            case ContextLink(source, reference, target):
                world.links.add(source, reference, target)
