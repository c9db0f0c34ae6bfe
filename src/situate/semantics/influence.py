"""What a controller can have a say in, and what only the test decides.

A controller has its actions, outputs and commands, and by its motion a say in all geometry, since it can push things
and stand in people's way. The world passes that on: what an event does is influenced if its condition, its value or an
event before it is. That is repeated until nothing is added, which takes at most as many rounds as there are events.

In doubt a thing counts as influenced. So whatever is not stays the same under every controller, provided that only the
specification's own events change the world.
"""

from collections.abc import Callable, Iterator, Mapping

from situate.model import event as ev
from situate.model import expression as e
from situate.model.expression import COMMAND, MOTION_ATTRIBUTES, Expression, Fragment
from situate.model.metamodel import ROOT
from situate.model.scenario import Property, Scenario
from situate.model.specification import PRESENCE, Specification
from situate.model.wording import describe

_MOTION = ("x", "y", "heading", "speed")
_PAST = ("historically", "once", "since", "previous")

Types = Mapping[str, str]
"""The class of each variable."""


class Influence:
    def __init__(self, specification: Specification) -> None:
        self._specification = specification
        declared = {attribute.name for attribute in specification.metamodel.attributes}
        self.attributes = {*_MOTION, *(MOTION_ATTRIBUTES.keys() - declared), *(specification.simulated or ())}
        self.attributes.update(name for _, name in specification.outputs)
        if specification.state_shapes:
            self.attributes.update(("length", "width"))
        self._signals = {name for name, signal in specification.signals.items() if signal.kind == "action"}
        self._relations: set[str] = set()
        self._transient: set[str] = set()  # the classes of the objects that come or go
        size = None
        while size != self._size():
            size = self._size()
            self._add_answers()

    def reaches(self, node: Expression) -> bool:
        """Whether a controller may have a say in the expression's value."""
        return any(map(self._reaches_itself, e.walk(node)))

    def _reaches_itself(self, node: Expression) -> bool:
        """The same, the node's children aside."""
        comes_or_goes = bool(self._transient) or PRESENCE in self.attributes
        match node:
            case e.Read(_, name) | e.Has(_, name):
                return name in self.attributes or name.startswith(COMMAND) or self._goes_with_its_object(name)
            case e.Measure():
                return True
            case e.Occurs(name):
                return name in self._signals
            case e.Linked():
                return comes_or_goes or bool(self._relations)  # one link may imply others
            case e.Present() | e.IsA():
                return comes_or_goes
            case e.Exists(fragment) | e.Count(fragment):
                return self.reaches_presence(fragment)
        return False

    def reaches_presence(self, fragment: Fragment) -> bool:
        """Whether a controller may have a say in which objects there are for its variables."""
        overlaps = self._specification.metamodel.overlaps
        return any(PRESENCE in self.attributes or overlaps(one.type, *self._transient) for one in fragment.variables)

    def _goes_with_its_object(self, name: str) -> bool:
        metamodel = self._specification.metamodel
        domains = [attribute.domain for attribute in metamodel.attributes if attribute.name == name]
        return any(metamodel.overlaps(type, *domain) for type in self._transient for domain in domains)

    def _size(self) -> int:
        return sum(map(len, (self.attributes, self._signals, self._relations, self._transient)))

    def _add_answers(self) -> None:
        """What a controller may change the whether, when or how of."""
        specification = self._specification
        for rule in specification.perceptions:
            if self.reaches(e.And((e.Exists(rule.fragment), e.Occurs("", rule.arguments)))):
                self._signals.add(rule.name)
        for behaviour in specification.behaviours.values():
            # It goes round, so each event comes after every other. And a robot that takes its time meets more rounds.
            is_answer = specification.missions or self.reaches(e.Exists(behaviour.scope))
            if is_answer or any(map(self._is_answer, behaviour.events)):
                for event in behaviour.events:
                    self._add(event, _types(behaviour.scope))
        for fragment, row in _rows(specification):
            answers: set[int] = set()
            for index, event in enumerate(row):
                if event.after in answers or self._is_answer(event):
                    answers.add(index)
                    self._add(event, _types(fragment))

    def _is_answer(self, event: ev.Event) -> bool:
        """A walk ends later if the robot is in the way."""
        return isinstance(event, ev.Walking) or self.reaches(e.And(tuple(ev.expressions_of(event))))

    def _add(self, event: ev.Event, types: Types) -> None:
        match event:
            case ev.Change():
                self.attributes.add(event.attribute)
            case ev.Send() | ev.Drop() | ev.Delay() | ev.Repeat():
                self._signals.add(event.name)
            case ev.Link() | ev.Unlink():
                self._relations.add(event.relation)
            case ev.Appear(object=name) | ev.Disappear(object=name):
                individual = self._specification.metamodel.individuals.get(name)
                self._transient.add(types.get(name, individual.type if individual else ROOT))


def stated_events(specification: Specification) -> Iterator[tuple[ev.Event, Types]]:
    """Every event that the project states, with the classes of the variables around it."""
    behaviours = [(one.scope, one.events) for one in specification.behaviours.values()]
    for fragment, row in (*behaviours, *_rows(specification)):
        yield from ((event, _types(fragment)) for event in row)


def _rows(specification: Specification) -> Iterator[tuple[Fragment, tuple[ev.Event, ...]]]:
    """The events that happen once."""
    settings = [*specification.contexts.values(), *specification.tests.values(), *specification.missions.values()]
    yield from ((one.fragment, one.events) for one in (*settings, specification.base) if one)
    yield from ((one.initial, one.events) for one in specification.requirements.values() if isinstance(one, Scenario))


def _types(fragment: Fragment) -> Types:
    return {variable.name: variable.type for variable in fragment.variables}


def robots_part(specification: Specification, assumption: Property) -> str | None:
    """The first thing that the assumption demands and that a controller has a direct say in, in words."""
    robots = _robots_in(specification, assumption, specification.metamodel.overlaps)
    for node in e.walk(e.And(tuple(demands_of(assumption.formula)))):
        is_shared = isinstance(node, e.Measure) and not robots.isdisjoint(node.objects)
        if is_shared or is_robots_own(specification, node, robots):
            return describe(node)
    return None


def robots_own_demand(specification: Specification, assumption: Property) -> str | None:
    """The first demand of the assumption in which nothing but a controller has a say, in words.

    One that looks back, as in "only after the robot has asked", is the world's to keep, by waiting.
    """
    robots = _robots_in(specification, assumption, specification.metamodel.is_a)
    for demand in demands_of(assumption.formula):
        nodes = list(e.walk(demand))
        if any(isinstance(node, e.Temporal) and node.operator in _PAST for node in nodes):
            continue
        atoms = [node for node in nodes if isinstance(node, e.Occurs) or e.own_objects(node)]
        if atoms and all(is_robots_own(specification, atom, robots) for atom in atoms):
            return describe(demand)
    return None


def _robots_in(specification: Specification, assumption: Property, fits: Callable[[str, str], bool]) -> set[str]:
    """The names whose class `fits` that of the subject."""
    subject = specification.subject
    return {one.name for one in _variables_in(specification, assumption) if subject and fits(one.type, subject)}


def types_in(specification: Specification, requirement: Property) -> Types:
    """Of each name that may stand for an object in it."""
    return {one.name: one.type for one in _variables_in(specification, requirement)}


def _variables_in(specification: Specification, requirement: Property) -> Iterator[e.Variable]:
    yield from (e.Variable(name, one.type) for name, one in specification.metamodel.individuals.items())
    yield from requirement.scope.variables if requirement.scope else ()
    for node in e.walk(requirement.formula):
        if isinstance(node, e.Exists | e.Count):
            yield from node.fragment.variables


def is_robots_own(specification: Specification, node: Expression, robots: set[str]) -> bool:
    """Whether it is an action, or an output, a command or the motion of one of these robots."""
    match node:
        case e.Occurs(name):
            return specification.signals[name].kind == "action"
        case e.Read(owner, name) | e.Has(owner, name) if owner in robots:
            outputs = (output for _, output in specification.outputs)
            return name in (*_MOTION, *MOTION_ATTRIBUTES, *outputs) or name.startswith(COMMAND)
        case e.Measure("travelled", (owner,)):
            return owner in robots
    return False


def demands_of(formula: Expression) -> Iterator[Expression]:
    """The formula without the left sides of its outer implications."""
    match formula:
        case e.Implies():
            yield from demands_of(formula.right)
        case e.And() | e.Temporal("always"):
            for operand in formula.operands:
                yield from demands_of(operand)
        case _:
            yield formula
