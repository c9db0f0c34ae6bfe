"""What a controller can have a say in, and what only the test decides.

A controller has its actions, outputs and commands, and by its motion a say in all geometry, since it can push things
and stand in people's way. The world passes that on: what an event does is influenced if its condition, its value or an
event before it is. That is repeated until nothing is added, which takes at most as many rounds as there are events.

In doubt a thing counts as influenced. So whatever is not stays the same under every controller, provided that only the
specification's own events change the world.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from situate.model import event as ev
from situate.model import expression as e
from situate.model.expression import COMMAND, MOTION_ATTRIBUTES, Expression
from situate.model.scenario import Scenario
from situate.model.specification import Specification

_MOTION = ("x", "y", "heading", "speed")


@dataclass
class Influence:
    attributes: set[str] = field(default_factory=set)
    signals: set[str] = field(default_factory=set)
    links: bool = False
    population: bool = False  # which objects are present

    def reaches(self, node: Expression) -> bool:
        """Whether a controller may have a say in the expression's value."""
        return any(map(self._reaches_itself, e.walk(node)))

    def _reaches_itself(self, node: Expression) -> bool:
        match node:
            case e.Read(_, attribute) | e.Has(_, attribute):
                return self.population or attribute in self.attributes or attribute.startswith(COMMAND)
            case e.Measure():
                return True
            case e.Occurs(name):
                return name in self.signals
            case e.Linked():
                return self.population or self.links
            case e.Present() | e.IsA() | e.Related() | e.Exists() | e.Count():
                return self.population
        return False

    def _size(self) -> int:
        return len(self.attributes) + len(self.signals) + self.links + self.population

    def _take(self, event: ev.Event) -> None:
        match event:
            case ev.Change():
                self.attributes.add(event.attribute)
            case ev.Send() | ev.Drop() | ev.Delay() | ev.Repeat():
                self.signals.add(event.name)
            case ev.Link() | ev.Unlink():
                self.links = True
            case ev.Appear() | ev.Disappear():
                self.population = True


def direct_influence(specification: Specification) -> Influence:
    """What a controller does itself, and geometry."""
    declared = {attribute.name for attribute in specification.metamodel.attributes}
    attributes = {*_MOTION, *(MOTION_ATTRIBUTES.keys() - declared), *(name for _, name in specification.outputs)}
    actions = {name for name, signal in specification.signals.items() if signal.kind == "action"}
    return Influence(attributes, actions)


def influence_of(specification: Specification) -> Influence:
    """With all that the world does in answer."""
    influence = direct_influence(specification)
    if specification.state_shapes:
        influence.attributes.update(("length", "width"))
    size = -1
    while size < influence._size():
        size = influence._size()
        for rule in specification.perceptions:
            read = (*rule.fragment.conditions, e.Occurs("", rule.arguments))
            if influence.population or influence.reaches(e.And(read)):
                influence.signals.add(rule.name)
        for event in list(_answers(specification, influence)):
            influence._take(event)
    return influence


def _answers(specification: Specification, influence: Influence) -> Iterator[ev.Event]:
    """The events of which a controller may change whether, when or how they happen."""
    for behaviour in specification.behaviours.values():
        # It goes round, so each event comes after every other. And a robot that takes its time meets more rounds.
        is_answer = specification.missions or influence.reaches(e.And(behaviour.scope.conditions))
        if is_answer or any(_is_answer(event, influence) for event in behaviour.events):
            yield from behaviour.events
    settings = [*specification.contexts.values(), *specification.tests.values(), *specification.missions.values()]
    rows = [one.events for one in (*settings, specification.base) if one]
    rows += [one.events for one in specification.requirements.values() if isinstance(one, Scenario)]
    for row in rows:
        answers: set[int] = set()
        for index, event in enumerate(row):
            if event.after in answers or _is_answer(event, influence):
                answers.add(index)
                yield event


def _is_answer(event: ev.Event, influence: Influence) -> bool:
    """A walk ends later if the robot is in the way."""
    return isinstance(event, ev.Walking) or influence.reaches(e.And(tuple(ev.expressions_of(event))))
