"""Reads a trigger as a timeline of moments: what must become true, be sent or be waited for, one after the other.

A message that a perception rule makes is replaced by that rule's fragment, so a trigger has a timeline for each choice
of rules. A timeline is a guess: whatever cannot be planned ahead is left out, and the rehearsal shows whether the
requirement is triggered all the same. Times are in seconds.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice, pairwise, product

from situate.base.units import unit_named
from situate.coverage.triggers import Trigger, is_state, subject_variable
from situate.generate.plan import SUBJECT
from situate.model import expression as e
from situate.model.event import Event, Send, rename_event
from situate.model.expression import Argument, Expression, Fragment, Value, Variable
from situate.model.metamodel import Parameter
from situate.model.scenario import Interim, Let, Lifeline, MessageStep
from situate.model.specification import Perception, Specification
from situate.semantics.matcher import evaluate
from situate.semantics.paths import Guard, Watch
from situate.semantics.world import World

SPACING = 0.5
MAX_TIMELINES = 4
MAX_ARGUMENT_TRIES = 2000


@dataclass(frozen=True, kw_only=True)
class TriggerMoment:
    becomes: tuple[Expression, ...] = ()  # hold together now, and did not just before
    actors: tuple[str, ...] = ()  # the variables that `becomes` is about, the most telling first
    holds: tuple[Expression, ...] = ()
    send: Send | None = None  # for an action, what a rehearsal puts in the subject's mouth
    awaited: tuple[Expression, ...] = ()  # an action of the subject
    latency: float = 0.0  # from `becomes` to the step's match
    pause: float = 0.0  # must pass afterwards


@dataclass(frozen=True, kw_only=True)
class TriggerTimeline:
    groups: tuple[tuple[Variable, ...], ...]  # groups of distinct variables
    moments: tuple[TriggerMoment, ...]
    events: tuple[Event, ...] = ()  # the user's own word on how the start comes about
    opening: frozenset[str] = frozenset()  # the variables of `initial`
    spacing: float = SPACING  # between moments
    standing: bool = False  # the first moment is a state, which may as well hold from the start

    def lasting(self, seconds: float) -> "TriggerTimeline":
        """The timeline with so much time from its first step to its last, as far as its pauses allow."""
        first, *rest = self.moments
        spare = seconds - first.pause - sum(moment.latency + moment.pause for moment in rest)
        if not rest or spare < 0:
            return self
        # Whole steps of a simulator, with what is left over in the first gap.
        spacing = math.floor(spare / len(rest) * 10 + 1e-6) / 10
        first = replace(first, pause=round(first.pause + spare - spacing * len(rest), 6))
        return replace(self, moments=(first, *rest), spacing=spacing)

    def strengthened(self, fragment: Fragment, index: int, *, becomes: bool = False) -> "TriggerTimeline":
        """The timeline with more that must hold, or become true, at one of its moments."""
        moments, moment = list(self.moments), self.moments[index]
        if becomes:
            moments[index] = replace(moment, becomes=tuple(dict.fromkeys((*moment.becomes, *fragment.conditions))))
        else:
            moments[index] = replace(moment, holds=(*moment.holds, *fragment.conditions))
        return replace(self, groups=(*self.groups, fragment.variables), moments=tuple(moments))


def names_for(specification: Specification, trigger: Trigger, tag: str = "") -> dict[str, str]:
    """What a plan calls the trigger's variables. The tag keeps two plans from sharing any but the subject."""
    subject = subject_variable(specification, trigger)
    names = {}
    for variable in trigger.variables:
        names[variable.name] = SUBJECT if variable.name == subject else f"({tag}){variable.name}"
    return names


def renamed(fragment: Fragment, names: Mapping[str, str]) -> Fragment:
    """The fragment in other names, with a condition for each conjunct."""
    variables = (Variable(names.get(variable.name, variable.name), variable.type) for variable in fragment.variables)
    whole = e.rename(e.And(fragment.conditions), names)
    return Fragment(tuple(variables), tuple(_parts(whole)))


def timelines(
    specification: Specification, trigger: Trigger, tag: str = "", events: tuple[Event, ...] = ()
) -> Iterator[TriggerTimeline]:
    """One timeline for each choice of the perception rules that can make the trigger's messages."""
    names = names_for(specification, trigger, tag)
    types = {variable.name: variable.type for variable in trigger.variables}
    choices = (
        _rules(specification, step, types) if isinstance(step, MessageStep) else [None] for step in trigger.steps
    )
    for rules in islice(product(*choices), MAX_TIMELINES):
        timeline = _TriggerReader(specification, trigger, names, tag).read(rules)
        yield replace(timeline, events=tuple(rename_event(event, names) for event in events))


def candidate_numbers(condition: Expression, unit: str = "") -> list[float]:
    """Numbers, in `unit`, among which one is likely to meet the condition: around and between those that it names."""
    constants = (node.value for node in e.walk(condition) if isinstance(node, e.Constant))
    marks = sorted({unit_named(unit).from_si(value) for value in constants if not isinstance(value, bool | str)})
    numbers = [(low + high) / 2 for low, high in pairwise(marks)]
    for mark in marks:
        numbers += [mark * 1.25, mark * 0.75, mark + 1, mark - 1, mark]
    return [*numbers, 1, 0, -1]


def _parts(condition: Expression) -> Iterator[Expression]:
    return (part for part in e.conjuncts(condition) if part != e.TRUE)


def _rules(specification: Specification, step: MessageStep, types: Mapping[str, str]) -> list[Perception | None]:
    """The rules that can make the message, and last None: it is sent, or is the subject's own."""

    def fits(rule: Perception) -> bool:
        rule_types = {variable.name: variable.type for variable in rule.fragment.variables}
        rule_objects = {argument.parameter: argument.object for argument in rule.arguments}
        for argument in step.arguments:
            wanted = types.get(argument.object or "")
            offered = rule_types.get(rule_objects.get(argument.parameter) or "")
            if wanted and offered and not specification.metamodel.overlaps(wanted, offered):
                return False
        return True

    if step.sender.is_variable:  # a rule's message comes from nobody
        return [None]
    rules = [rule for rule in specification.perceptions if rule.name == step.name and fits(rule)]
    return [*rules, None]


class _TriggerReader:
    """Reads one path of a trigger, once."""

    def __init__(self, specification: Specification, trigger: Trigger, names: Mapping[str, str], tag: str) -> None:
        self._specification = specification
        self._trigger = trigger
        self._names = names
        self._tag = tag
        self._groups = [renamed(Fragment(trigger.variables), names).variables]
        self._values: dict[str, Expression] = {}  # of the names that messages capture and `let` remembers

    def read(self, rules: tuple[Perception | None, ...]) -> TriggerTimeline:
        """`rules` has, for each step, the perception rule that is to make its message."""
        initial = renamed(self._trigger.initial, self._names)
        moments: list[TriggerMoment] = []
        for step, rule in zip(self._trigger.steps, rules, strict=True):
            # A step that waits for nothing adds to the moment before it, or to an empty one.
            last = moments[-1] if moments else TriggerMoment()
            match step:
                case MessageStep():
                    moments.append(self._message(step, rule))
                case Interim(fragment=fragment):
                    conditions = self._conditions(*fragment.conditions)
                    own = [self._names[variable.name] for variable in fragment.variables]
                    moments.append(TriggerMoment(becomes=conditions, actors=_actors(own, conditions)))
                case Guard(condition=condition):
                    moments[-1:] = [replace(last, holds=(*last.holds, *self._conditions(condition)))]
                case Let():
                    moments[-1:] = [replace(last, holds=(*last.holds, *self._pinned(step)))]
                case Watch(duration=int(duration)):
                    moments[-1:] = [replace(last, pause=last.pause + duration / 1e6)]
        if not moments:  # with no steps, it is `initial` that has to become true
            actors = _actors([variable.name for variable in reversed(initial.variables)], ())
            moment = TriggerMoment(becomes=initial.conditions, actors=actors)
            return TriggerTimeline(groups=tuple(self._groups), moments=(moment,), standing=True)
        moments[0] = replace(moments[0], holds=(*initial.conditions, *moments[0].holds))
        opening = frozenset(variable.name for variable in initial.variables)
        return TriggerTimeline(groups=tuple(self._groups), moments=tuple(moments), opening=opening)

    def _conditions(self, *conditions: Expression) -> tuple[Expression, ...]:
        """In the timeline's names. One that reads a value that is not known ahead is left to the rehearsal."""

        def with_values(node: Expression) -> Expression:
            if isinstance(node, e.Remembered):
                return self._values.get(node.name, node)
            return e.map_children(node, with_values)

        whole = with_values(e.rename(e.And(conditions), self._names))
        return tuple(filter(is_state, _parts(whole)))

    def _pinned(self, let: Let) -> tuple[Expression, ...]:
        """Fixes a measure that later steps compare with, with room to go either way, so that they can be planned."""
        uses: list[Expression] = []
        for step in self._trigger.steps:
            if isinstance(step, Interim):
                uses += [part for part in step.fragment.conditions if let.name in _remembered(part)]
        if not uses or not e.is_spatial(let.value):
            return ()
        largest = max(map(abs, candidate_numbers(e.And(tuple(uses)))))
        self._values[let.name] = e.Constant(round(2 * largest, 6))
        return self._conditions(e.Compare("==", let.value, self._values[let.name]))

    def _message(self, step: MessageStep, rule: Perception | None) -> TriggerMoment:
        occurs = e.rename(e.Occurs(step.name, step.arguments), self._names)
        assert isinstance(occurs, e.Occurs)
        given = {argument.parameter: argument for argument in occurs.arguments}
        if rule is not None:
            return self._perceived(step, rule, given)
        signal = self._specification.signals[step.name]
        free = [parameter for parameter in signal.parameters if parameter.name not in given and not parameter.is_object]
        values = self._free_values(step, free)
        self._capture(step, values)
        holds = tuple(part for part in self._conditions(step.where or e.TRUE) if e.free_objects(part))
        arguments = tuple(self._argument(parameter, given, values) for parameter in signal.parameters)
        send = Send(step.name, arguments, self._object_at(step.sender), self._object_at(step.receiver))
        if signal.kind == "action":
            known = tuple(one for one in occurs.arguments if one.value is None or is_state(one.value))
            # An action is the subject's unless the step names another robot as its sender.
            robot = send.sender if send.sender != SUBJECT and self._specification.missions else None
            return TriggerMoment(awaited=(e.Occurs(step.name, known, robot=robot),), send=send, holds=holds)
        return TriggerMoment(send=send, holds=holds)

    def _object_at(self, lifeline: Lifeline) -> str | None:
        return self._names.get(lifeline.name, lifeline.name) if lifeline.is_variable else None

    def _capture(self, step: MessageStep, values: Mapping[str, Expression]) -> None:
        for parameter, name in step.captures:
            if parameter in values:
                self._values[name] = values[parameter]

    def _argument(
        self, parameter: Parameter, given: Mapping[str, Argument], values: Mapping[str, Expression]
    ) -> Argument:
        if parameter.name in given:
            argument = given[parameter.name]
            if argument.object in self._names.values():  # the message may take a narrower class than the variable's
                self._groups.append((Variable(argument.object or "", parameter.type),))
            return argument
        if parameter.is_object:
            anyone = Variable(self._new_prefix(), parameter.type)
            self._groups.append((anyone,))
            return Argument(parameter.name, anyone.name)
        return Argument(parameter.name, value=values[parameter.name])

    def _new_prefix(self) -> str:
        """Of the names in the next group."""
        return f"({self._tag} {len(self._groups)})"

    def _perceived(self, step: MessageStep, rule: Perception, given: Mapping[str, Argument]) -> TriggerMoment:
        """The rule's fragment becomes true for the step's objects."""
        names = {variable.name: self._new_prefix() + variable.name for variable in rule.fragment.variables}
        reported = [argument.object for argument in rule.arguments if argument.object in names]
        # Of the objects that the message does not report, one is the observer.
        unreported = tuple(variable for variable in rule.fragment.variables if variable.name not in reported)
        observer = subject_variable(self._specification, Trigger(Fragment(unreported)))
        if observer and SUBJECT not in (argument.object for argument in given.values()):
            names[observer] = SUBJECT
        for made in rule.arguments:
            wanted = given.get(made.parameter)
            if made.object in names and wanted and wanted.object:
                names[made.object] = wanted.object
        fragment = renamed(rule.fragment, names)
        self._groups.append(fragment.variables)

        values = {made.parameter: e.rename(made.value, names) for made in rule.arguments if made.value is not None}
        self._capture(step, values)
        equalities = [
            e.Compare("==", values[parameter], argument.value)
            for parameter, argument in given.items()
            if parameter in values and argument.value is not None
        ]
        holds = (*filter(is_state, equalities), *self._conditions(step.where or e.TRUE))
        actors = _actors([names[name] for name in reported if name], fragment.conditions)
        actors += tuple(variable.name for variable in fragment.variables if variable.name not in actors)
        return TriggerMoment(becomes=fragment.conditions, actors=actors, holds=holds, latency=rule.latency)

    def _free_values(self, step: MessageStep, parameters: list[Parameter]) -> dict[str, Expression]:
        """Values for a message that is sent, which meet what the trigger says of them."""
        captured = {name: parameter for parameter, name in step.captures}
        about = [part for part in self._stated() if _remembered(part) and _remembered(part) <= captured.keys()]
        closed = e.all_of(part for part in about if not e.free_objects(part))
        chosen = self._constants_for(parameters, closed, captured)
        values: dict[str, Expression] = {name: e.Constant(value) for name, value in chosen.items()}
        # A value that is compared with an object's is sent as an expression, since that object's is not known yet.
        for part in about:
            match part:
                case e.Compare(operator, e.Remembered(name), other) if e.free_objects(other) and is_state(other):
                    value = e.rename(other, self._names)
                    if operator not in ("<=", "==", ">="):
                        value = e.Arithmetic("-" if operator == "<" else "+", (value, e.Constant(1)))
                    values[captured[name]] = value
        return values

    def _stated(self) -> Iterator[Expression]:
        """The conjuncts of the trigger's guards and `where` clauses."""
        for step in self._trigger.steps:
            if isinstance(step, Guard):
                yield from e.conjuncts(step.condition)
            elif isinstance(step, MessageStep) and step.where:
                yield from e.conjuncts(step.where)

    def _constants_for(
        self, parameters: list[Parameter], condition: Expression, captured: Mapping[str, str]
    ) -> dict[str, Value]:
        """The first combination of candidates that meets the condition, or else the first of all."""
        candidates = {parameter.name: self._candidates(parameter, condition) for parameter in parameters}
        world = World(self._specification)
        for combination in islice(product(*candidates.values()), MAX_ARGUMENT_TRIES):
            values = dict(zip(candidates, combination, strict=True))
            if evaluate(world, condition, {name: values.get(parameter) for name, parameter in captured.items()}):
                return values
        return {name: own[0] for name, own in candidates.items()}

    def _candidates(self, parameter: Parameter, condition: Expression) -> list[Value]:
        if parameter.enumeration:
            return [*self._specification.metamodel.enumerations[parameter.enumeration].values]
        if parameter.type == "boolean":
            return [True, False]
        if parameter.type == "string":
            named = (node.value for node in e.walk(condition) if isinstance(node, e.Constant))
            return [*(value for value in named if isinstance(value, str)), parameter.name]
        numbers = candidate_numbers(condition, parameter.unit)
        if parameter.type == "integer":
            return list(dict.fromkeys(round(number) for number in numbers))
        return list(dict.fromkeys(round(float(number), 9) for number in numbers))


def _actors(first: list[str], conditions: tuple[Expression, ...]) -> tuple[str, ...]:
    """In `robot nearBy being`, it is the later object that a test can best bring in."""
    return tuple(dict.fromkeys([*first, *reversed(e.free_objects(e.And(conditions)))]))


def _remembered(condition: Expression) -> set[str]:
    return {node.name for node in e.walk(condition) if isinstance(node, e.Remembered)}
