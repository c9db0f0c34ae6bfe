"""Reads off a model what can happen to a robot: its stimuli, and which of them have to do with each other.

A stimulus is a message, or the beginning or the end of a state: that an object is there or near, that a value is past
a threshold, that a link holds, or that a tolerated fault is at work. Only what the model speaks of is a stimulus.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from situate.coverage.agency import Agency
from situate.coverage.missions import has_several_robots, meeting_reach
from situate.coverage.outputs import is_output_name
from situate.coverage.triggers import implication, triggers_of, window_of
from situate.model import expression as e
from situate.model.event import Fault
from situate.model.expression import Expression, Fragment, Variable
from situate.model.metamodel import ROOT
from situate.model.scenario import Alt, Hold, MessageStep, Neg, Requirement, Scenario
from situate.model.specification import Perception, Specification, parts_in
from situate.model.wording import describe

MAX_STIMULI = 600
IT, OTHER, ROBOT = "it", "other", "robot"
"""The variables of a state."""

FaultKey = tuple[str, str, str]
"""A fault's kind, channel and name."""


@dataclass
class Stimulus:
    name: str
    type: str | None = None  # the class of the object that it concerns, unless that is the robot
    end: int | None = None  # if it begins a state: the stimulus that ends it
    ended_by: list[str] = field(default_factory=list)  # if it is a message that stays in force: the signals that end it
    triggers: list[str] = field(default_factory=list)  # the requirements in whose triggers it has a part

    @property
    def lasts(self) -> bool:
        return self.end is not None or bool(self.ended_by)


class Wording:
    """The words of one requirement, assumption or perception rule."""

    def __init__(self, stated: object) -> None:
        self.parts = list(parts_in(stated))[::-1]
        self.types = {part.name: part.type for part in self.parts if isinstance(part, Variable)}
        self.signals = list(dict.fromkeys(part.name for part in self.parts if isinstance(part, e.Occurs | MessageStep)))


class Stimuli:
    """A stimulus is known by its index in `all`. One that ends a state follows the one that begins it."""

    def __init__(self, specification: Specification) -> None:
        self.specification = specification
        self.all: list[Stimulus] = []
        self.messages: dict[str, int] = {}
        self.states: dict[Fragment, int] = {}
        self.faults: dict[FaultKey, int] = {}
        self.actors: dict[str, int] = {}  # the classes whose objects come and go
        self.thresholds: dict[tuple[str, Expression], int] = {}  # by class, and the condition on IT
        self.reaches: dict[str, float] = {}  # by class, the gap within which an object is near
        self.answers: dict[str, list[str]] = {}  # by requirement, the actions that it names
        self.windows = {name: window_of(one) or 0 for name, one in specification.requirements.items()}
        self._agency = Agency(specification)
        self._metamodel = specification.metamodel
        self._rules = [(rule, Wording(rule)) for rule in specification.perceptions if not self._is_briefing(rule)]
        stated = {**specification.assumptions, **specification.requirements}
        self._wordings = {name: Wording(one) for name, one in stated.items()}
        wordings = [*(wording for _, wording in self._rules), *self._wordings.values()]

        self._add_messages(stated.values())
        for wording in wordings:
            self._add_values_and_links(wording)
        self._add_objects(wordings)
        for fault in specification.tolerated:
            if fault_key(fault) not in self.faults and self._has_room():
                self.faults[fault_key(fault)] = self._add_pair(" ".join(fault_key(fault)), "begins", "ends", None)
        for name, requirement in specification.requirements.items():
            self._note_triggers(name, requirement)

    def groups(self) -> Iterator[list[int]]:
        """The stimuli that share a requirement, an output or an object."""
        by_output: dict[str, list[int]] = defaultdict(list)
        for wording in self._wordings.values():
            own = self._named_by(wording)
            yield own
            for output in self._outputs(wording):
                by_output[output] += own
        for rule, wording in self._rules:
            yield [self.messages[rule.name], *self._named_by(wording)] if rule.name in self.messages else []
        for own in by_output.values():
            yield sorted({*own, *self.faults.values()})
        for type in self.actors:
            yield [index for index, one in enumerate(self.all) if self.may_concern(one, type)]

    def rivals(self, name: str) -> set[int]:
        """The stimuli that could hide a wrong answer to this requirement, if it demands a state of the robot.

        Those are what its demand names, and what triggers another requirement on that state.
        """
        requirement, signals = self.specification.requirements[name], self.specification.signals
        states = {output for output in self._outputs(self._wordings[name]) if output not in signals}
        if not states:
            return set()
        demand = requirement.assertion if isinstance(requirement, Scenario) else requirement.formula
        named = self._named_by(Wording(demand))
        rivals = {index for index in named if self.all[index].end or self.all[index].name in self.messages}
        for state in states:
            rivals |= self._demanding[state]
        return rivals

    @cached_property
    def _demanding(self) -> dict[str, set[int]]:
        """For each output, the stimuli that set a deadline for it."""
        outputs = {name: self._outputs(self._wordings[name]) for name, window in self.windows.items() if window}
        demanding: dict[str, set[int]] = defaultdict(set)
        for index, stimulus in enumerate(self.all):
            for name in stimulus.triggers:
                for output in outputs.get(name, ()):
                    demanding[output].add(index)
        return demanding

    def may_concern(self, stimulus: Stimulus, type: str | None) -> bool:
        return stimulus.type is not None and type is not None and self._metamodel.overlaps(stimulus.type, type)

    def _is_briefing(self, rule: Perception) -> bool:
        """Whether it only tells a robot, as it starts, of what is always there."""
        types = [variable.type for variable in rule.fragment.variables]
        return not rule.fragment.conditions and not rule.every and not any(map(self._can_come, types))

    def _can_come(self, type: str) -> bool:
        return type != ROOT and not self._agency.is_robot(type) and not self._agency.is_place(type)

    def _has_room(self) -> bool:
        return len(self.all) < MAX_STIMULI

    def _add_messages(self, stated: Iterable[Requirement]) -> None:
        specification = self.specification
        briefings = {rule.name for rule in specification.perceptions} - {rule.name for rule, _ in self._rules}
        for name, signal in specification.signals.items():
            if signal.kind == "message" and name not in briefings and self._has_room():
                types = [one.type for one in signal.parameters if one.is_object]
                self.messages[name] = len(self.all)
                self.all.append(Stimulus(name, types[0] if types else None))
        endings = [ending for one in stated for ending in _endings(one)]
        endings += [ending for one in specification.assumptions.values() for ending in _replies(one)]
        endings += [ending for one in specification.requirements.values() for ending in _excuses(one)]
        for name, ending in dict.fromkeys(endings):
            # Of `pause` and `resume`, which each excuse the other, only the first is a state.
            is_reverse = ending in self.messages and name in self.all[self.messages[ending]].ended_by
            if name in self.messages and ending != name and not is_reverse:
                self.all[self.messages[name]].ended_by.append(ending)
        for stimulus in self.all:  # a pause is not over once it is acknowledged, if a message ends it
            stimulus.ended_by = [name for name in stimulus.ended_by if name in self.messages] or stimulus.ended_by

    def _add_values_and_links(self, wording: Wording) -> None:
        for type, condition in self.thresholds_in(wording):
            if (type, condition) not in self.thresholds and self._has_room():
                text = describe(e.rename(condition, {IT: type}))
                fragment = Fragment((Variable(IT, type),), (condition,))
                self.thresholds[type, condition] = self._add_state(fragment, text, "becomes true", "becomes false")
        for fragment in self._links_in(wording):
            if fragment not in self.states and self._has_room():
                types = {variable.name: variable.type for variable in fragment.variables}
                self._add_state(fragment, describe(e.rename(fragment.conditions[0], types)), "is made", "is broken")

    def thresholds_in(self, wording: Wording) -> Iterator[tuple[str, Expression]]:
        """Each comparison of one value with a constant. Of two opposites, the first in the model stands for both."""
        for node in wording.parts:
            names = e.free_objects(node) if isinstance(node, e.Compare | e.Read) else ()
            type = self._type_of(wording, names[0]) if len(names) == 1 else None
            if type is None or not isinstance(node, e.Compare | e.Read):
                continue
            condition = e.rename(node, {names[0]: IT})
            reads = [part.attribute for part in e.walk(condition) if isinstance(part, e.Read)]
            attribute = self._metamodel.attributes_of(type).get(reads[0]) if len(reads) == 1 else None
            if attribute is None or e.is_spatial(condition) or is_output_name(self.specification, attribute.name):
                continue
            if attribute.type == "boolean":
                yield type, e.Compare("==", e.Read(IT, attribute.name), e.TRUE)
            elif isinstance(condition, e.Compare) and not e.contains(condition, e.Remembered, e.Count):
                opposite = e.Compare(e.NEGATED[condition.operator], condition.left, condition.right)
                yield type, opposite if (type, opposite) in self.thresholds else condition

    def _links_in(self, wording: Wording) -> Iterator[Fragment]:
        for node in wording.parts:
            if isinstance(node, e.Linked):
                source, target = (self._type_of(wording, name) for name in node.objects)
                if source and target:
                    variables = Variable(IT, source), Variable(OTHER, target)
                    yield Fragment(variables, (e.Linked(node.reference, (IT, OTHER)),))

    def _add_objects(self, wordings: list[Wording]) -> None:
        subject = self.specification.subject
        named = [type for wording in wordings for type in wording.types.values() if self._can_come(type)]
        if any(_is_measure(part, "clearance") for wording in wordings for part in wording.parts):
            solids = [type for type, shape in self.specification.shapes.items() if shape.solid and self._can_come(type)]
            named += [type for type in solids if not self._metamodel.is_a(type, *named)]
        for type in self._distinct(named):
            if self._has_room():
                self.actors[type] = self._add_state(Fragment((Variable(IT, type),)), type, "comes", "goes")
        if subject is None:
            return
        shape = self.specification.shapes.get(subject)
        least = 2 * shape.length[1] if shape else 0.0
        bounds = [bound for wording in wordings for bound in self._bounds_in(wording)]
        if has_several_robots(self._agency):
            bounds.append((subject, meeting_reach(self.specification)))
        places = self._distinct([type for type, _ in bounds if type != ROOT and not self._can_come(type)])
        for type in (*self.actors, *places):
            own = [metres for other, metres in bounds if other == ROOT or self._metamodel.overlaps(type, other)]
            if own and self._has_room():
                self.reaches[type] = max(least, *own)
                near = e.Compare("<=", e.Measure("gap", (IT, ROBOT)), e.Constant(self.reaches[type]))
                variables = Variable(IT, type), Variable(ROBOT, subject)
                self._add_state(Fragment(variables, (near,)), type, "comes near", "is near no more")

    def _distinct(self, types: list[str]) -> list[str]:
        """Less the classes that narrower ones among them make up."""
        concrete = {type: set(self._metamodel.concrete(type)) for type in types}
        kept = []
        for type, own in concrete.items():
            below = (
                concrete[other] for other in self._metamodel.descendants(type) if other in concrete.keys() - {type}
            )
            if own - set().union(*below):
                kept.append(type)
        return kept

    def _bounds_in(self, wording: Wording) -> Iterator[tuple[str, float]]:
        """The class and the length, for each bound on how far an object is from a robot. ROOT stands for any solid."""
        for node in wording.parts:
            match node:
                case e.Compare(
                    _, e.Measure("gap" | "distance" | "clearance", names), e.Constant(int(metres) | float(metres))
                ):
                    types = [self._type_of(wording, name) or ROOT for name in names]
                    others = [type for type in types if not self._agency.is_robot(type)]
                    if len(others) < len(types) and (others or len(types) == 1):
                        yield (others[0] if others else ROOT), metres

    def _type_of(self, wording: Wording, name: str) -> str | None:
        individual = self._metamodel.individuals.get(name)
        return wording.types.get(name) or (individual.type if individual else None)

    def _add_state(self, fragment: Fragment, name: str, begins: str, ends: str) -> int:
        first = fragment.variables[0].type
        is_own = self._agency.is_robot(first) and len(fragment.variables) == 1
        self.states[fragment] = self._add_pair(name, begins, ends, None if is_own else first)
        return self.states[fragment]

    def _add_pair(self, name: str, begins: str, ends: str, type: str | None) -> int:
        index = len(self.all)
        self.all += [Stimulus(f"{name} {begins}", type, end=index + 1), Stimulus(f"{name} {ends}", type)]
        return index

    def _note_triggers(self, name: str, requirement: Requirement) -> None:
        signals = self.specification.signals
        self.answers[name] = [one for one in self._wordings[name].signals if signals[one].kind == "action"]
        for trigger in triggers_of(requirement):
            steps = [step for step in trigger.steps if isinstance(step, MessageStep)]
            wording = Wording(steps or trigger)
            named = self._named_by(wording) if not steps else [self.messages.get(step.name) for step in steps]
            for index in named:
                if index is not None and (steps or self.all[index].lasts) and name not in self.all[index].triggers:
                    self.all[index].triggers.append(name)

    def _named_by(self, wording: Wording) -> list[int]:
        """Messages first."""
        named = [self.messages[name] for name in wording.signals if name in self.messages]
        states = [self.thresholds.get(threshold) for threshold in self.thresholds_in(wording)]
        states += [self.states.get(fragment) for fragment in self._links_in(wording)]
        types = [type for type in wording.types.values() if self._can_come(type)]
        types += [type for type, _ in self._bounds_in(wording)]
        for fragment, index in self.states.items() if types else ():
            is_of_object = not fragment.conditions or e.is_spatial(fragment.conditions[0])
            if is_of_object and self._metamodel.overlaps(fragment.variables[0].type, *types):
                states.append(index)
        for begins in states:
            named += () if begins is None else (begins, begins + 1)
        return list(dict.fromkeys(named))

    def _outputs(self, wording: Wording) -> list[str]:
        """The actions that it names, and what it reads of a robot's own doing."""
        outputs = [name for name in wording.signals if self.specification.signals[name].kind == "action"]
        for node in wording.parts:
            if not isinstance(node, e.Read) or not self._agency.is_robot(wording.types.get(node.owner, ROOT)):
                continue
            if node.attribute in e.BUILT_IN_ATTRIBUTES or is_output_name(self.specification, node.attribute):
                outputs.append(node.attribute)
        return list(dict.fromkeys(outputs))


def fault_key(fault: Fault) -> FaultKey:
    return type(fault).__name__.lower(), fault.channel, fault.name


def _is_measure(part: object, name: str) -> bool:
    return isinstance(part, e.Measure) and part.name == name


def _endings(requirement: Requirement) -> Iterator[tuple[str, str]]:
    """Each message with a signal that ends it: by a `since`, a `hold … until`, or a trigger's `neg`."""
    if isinstance(requirement, Scenario):
        blocks = [part.until for part in parts_in(requirement.assertion) if isinstance(part, Hold)]
        blocks += [part.steps for part in parts_in(requirement.trigger) if isinstance(part, Neg)]
        yield from _after_trigger(requirement, Wording(blocks).signals)
        return
    for node in e.walk(requirement.formula):
        match node:
            case e.Temporal("since", (e.Not(e.Occurs() as ending), beginning)):
                yield from ((name, ending.name) for name in Wording(beginning).signals)


def _replies(assumption: Requirement) -> Iterator[tuple[str, str]]:
    match implication(assumption):
        case (e.Occurs() as cause, e.Temporal("eventually", (e.Occurs() as reply,))):
            yield cause.name, reply.name


def _excuses(requirement: Requirement) -> Iterator[tuple[str, str]]:
    """Each message that triggers the requirement, with one that will do in place of an answer."""
    if isinstance(requirement, Scenario):
        branches = [
            branch for part in parts_in(requirement.assertion) if isinstance(part, Alt) for branch in part.branches
        ]
        alone = [branch.steps[0] for branch in branches if len(branch.steps) == 1]
        yield from _after_trigger(requirement, [step.name for step in alone if isinstance(step, MessageStep)])
    else:
        match implication(requirement):
            case (e.Occurs() as cause, e.Temporal("eventually", (e.Or(operands),))):
                yield from ((cause.name, one.name) for one in operands if isinstance(one, e.Occurs))


def _after_trigger(scenario: Scenario, endings: list[str]) -> Iterator[tuple[str, str]]:
    for step in scenario.trigger[:1]:
        if isinstance(step, MessageStep):
            yield from ((step.name, ending) for ending in endings)
