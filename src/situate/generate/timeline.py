"""Reads a trigger as a course of moments: what must become true, be sent or be waited for, one after the other."""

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
from situate.model.scenario import Interim, Let, MessageStep
from situate.model.specification import Perception, Specification
from situate.semantics.matcher import evaluate
from situate.semantics.paths import Guard, Watch
from situate.semantics.world import World

SPACING = 0.5
MAX_COURSES = 4
MAX_GUESSES = 2000


@dataclass(frozen=True, kw_only=True)
class Moment:
    becomes: tuple[Expression, ...] = ()  # hold together now, and did not just before
    actors: tuple[str, ...] = ()  # the variables that `becomes` is about, the most telling first
    holds: tuple[Expression, ...] = ()
    send: Send | None = None  # for an action, what a rehearsal puts in the subject's mouth
    awaited: tuple[Expression, ...] = ()  # an action of the subject
    latency: float = 0.0  # from `becomes` to the step's match
    pause: float = 0.0  # must pass afterwards


@dataclass(frozen=True, kw_only=True)
class Course:
    casts: tuple[tuple[Variable, ...], ...]  # groups of distinct variables
    moments: tuple[Moment, ...]
    events: tuple[Event, ...] = ()  # the user's own word on how the start comes about
    opening: frozenset[str] = frozenset()  # the variables of `initial`
    spacing: float = SPACING  # between moments
    standing: bool = False  # the first moment is a state, which may as well hold from the start

    def lasting(self, seconds: float) -> "Course":
        """The course with so much time from its first step to its last, as far as its pauses allow."""
        first, *rest = self.moments
        spare = seconds - first.pause - sum(moment.latency + moment.pause for moment in rest)
        if not rest or spare < 0:
            return self
        # Whole steps of a simulator, with what is left over in the first gap.
        spacing = math.floor(spare / len(rest) * 10 + 1e-6) / 10
        first = replace(first, pause=round(first.pause + spare - spacing * len(rest), 6))
        return replace(self, moments=(first, *rest), spacing=spacing)

    def strengthened(self, fragment: Fragment, index: int, *, becomes: bool = False) -> "Course":
        """The course with more that must hold, or become true, at one of its moments."""
        moments, moment = list(self.moments), self.moments[index]
        if becomes:
            moments[index] = replace(moment, becomes=tuple(dict.fromkeys((*moment.becomes, *fragment.conditions))))
        else:
            moments[index] = replace(moment, holds=(*moment.holds, *fragment.conditions))
        return replace(self, casts=(*self.casts, fragment.variables), moments=tuple(moments))


def names_for(specification: Specification, trigger: Trigger, tag: str = "") -> dict[str, str]:
    """What a course calls the trigger's variables. The tag keeps two courses from sharing any but the subject."""
    subject = subject_variable(specification, trigger)
    return {v.name: SUBJECT if v.name == subject else f"({tag}){v.name}" for v in trigger.variables}


def renamed(fragment: Fragment, names: Mapping[str, str]) -> Fragment:
    variables = tuple(
        Variable(names.get(variable.name, variable.name), variable.type) for variable in fragment.variables
    )
    return Fragment(variables, tuple(part for one in fragment.conditions for part in _parts(e.rename(one, names))))


def courses(
    specification: Specification, trigger: Trigger, tag: str = "", events: tuple[Event, ...] = ()
) -> Iterator[Course]:
    """One course for each choice of the perception rules that can make the trigger's messages."""
    names = names_for(specification, trigger, tag)
    types = {variable.name: variable.type for variable in trigger.variables}
    choices = (
        _rules(specification, step, types) if isinstance(step, MessageStep) else [None] for step in trigger.steps
    )
    for rules in islice(product(*choices), MAX_COURSES):
        course = _Reader(specification, trigger, names, tag).read(rules)
        yield replace(course, events=tuple(rename_event(event, names) for event in events))


def candidate_numbers(condition: Expression, unit: str = "") -> list[float]:
    """Numbers, in `unit`, among which one is likely to meet the condition: around and between those that it names."""
    constants = (node.value for node in e.walk(condition) if isinstance(node, e.Constant))
    marks = sorted({unit_named(unit).from_si(one) for one in constants if not isinstance(one, bool | str)})
    between = ((low + high) / 2 for low, high in pairwise(marks))
    around = (near for mark in marks for near in (mark * 1.25, mark * 0.75, mark + 1, mark - 1, mark))
    return [*between, *around, 1, 0, -1]


def _parts(condition: Expression) -> Iterator[Expression]:
    return (part for part in e.conjuncts(condition) if part != e.TRUE)


def _rules(specification: Specification, step: MessageStep, types: Mapping[str, str]) -> list[Perception | None]:
    """The rules that can make the message, and last None: it is sent, or is the subject's own."""

    def fits(rule: Perception) -> bool:
        own = {variable.name: variable.type for variable in rule.fragment.variables}
        made = {argument.parameter: argument.object for argument in rule.arguments}
        pairs = ((types.get(a.object or ""), own.get(made.get(a.parameter) or "")) for a in step.arguments)
        return all(specification.metamodel.overlaps(one, other) for one, other in pairs if one and other)

    if step.sender.is_variable:  # a rule's message comes from nobody
        return [None]
    return [*(rule for rule in specification.perceptions if rule.name == step.name and fits(rule)), None]


class _Reader:
    def __init__(self, specification: Specification, trigger: Trigger, names: Mapping[str, str], tag: str) -> None:
        self._specification, self._trigger, self._names, self._tag = specification, trigger, names, tag
        self._casts = [renamed(Fragment(trigger.variables), names).variables]
        self._values: dict[str, Expression] = {}  # of the names that messages capture

    def read(self, rules: tuple[Perception | None, ...]) -> Course:
        initial = renamed(self._trigger.initial, self._names)
        moments: list[Moment] = []
        for step, rule in zip(self._trigger.steps, rules, strict=True):
            last = moments[-1] if moments else Moment()
            match step:
                case MessageStep():
                    moments.append(self._message(step, rule))
                case Interim(fragment=fragment):
                    conditions = self._conditions(*fragment.conditions)
                    own = [self._names[variable.name] for variable in fragment.variables]
                    moments.append(Moment(becomes=conditions, actors=self._actors(own, conditions)))
                case Guard(condition=condition):
                    moments[-1:] = [replace(last, holds=(*last.holds, *self._conditions(condition)))]
                case Let():
                    moments[-1:] = [replace(last, holds=(*last.holds, *self._pinned(step)))]
                case Watch(duration=int(duration)):
                    moments[-1:] = [replace(last, pause=last.pause + duration / 1e6)]
        if not moments:
            actors = self._actors([variable.name for variable in initial.variables[::-1]], ())
            moment = Moment(becomes=initial.conditions, actors=actors)
            return Course(casts=tuple(self._casts), moments=(moment,), standing=True)
        moments[0] = replace(moments[0], holds=(*initial.conditions, *moments[0].holds))
        opening = frozenset(variable.name for variable in initial.variables)
        return Course(casts=tuple(self._casts), moments=tuple(moments), opening=opening)

    def _actors(self, first: list[str], conditions: tuple[Expression, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*first, *reversed(e.free_objects(e.And(conditions)))]))

    def _conditions(self, *conditions: Expression) -> tuple[Expression, ...]:
        """In the course's names. One that reads a value that is not known ahead is left to the rehearsal."""

        def filled(node: Expression) -> Expression:
            return self._values.get(node.name, node) if isinstance(node, e.Remembered) else e.map_children(node, filled)

        return tuple(filter(is_state, _parts(filled(e.rename(e.And(conditions), self._names)))))

    def _pinned(self, let: Let) -> tuple[Expression, ...]:
        """Fixes a measure that later steps compare with, with room to go either way, so that they can be planned."""
        later = (one.fragment.conditions for one in self._trigger.steps if isinstance(one, Interim))
        uses = e.And(tuple(part for conditions in later for part in conditions if let.name in _remembered(part)))
        if not uses.operands or not e.is_spatial(let.value):
            return ()
        self._values[let.name] = e.Constant(round(2 * max(map(abs, candidate_numbers(uses))), 6))
        return self._conditions(e.Compare("==", let.value, self._values[let.name]))

    def _message(self, step: MessageStep, rule: Perception | None) -> Moment:
        occurs = e.rename(e.Occurs(step.name, step.arguments), self._names)
        assert isinstance(occurs, e.Occurs)
        given = {argument.parameter: argument for argument in occurs.arguments}
        if rule is not None:
            return self._perceived(step, rule, given)
        signal = self._specification.signals[step.name]
        values = self._free_values(step, [p for p in signal.parameters if p.name not in given and not p.is_object])
        self._values |= {name: values[parameter] for parameter, name in step.captures if parameter in values}
        holds = tuple(part for part in self._conditions(step.where or e.TRUE) if e.free_objects(part))
        sender, receiver = (
            self._names.get(end.name, end.name) if end.is_variable else None for end in (step.sender, step.receiver)
        )
        arguments = []
        for parameter in signal.parameters:
            if parameter.name in given:
                arguments.append(argument := given[parameter.name])
                if argument.object in self._names.values():  # the message may take a narrower class than the variable's
                    self._casts.append((Variable(argument.object or "", parameter.type),))
            elif parameter.is_object:
                self._casts.append((anyone := Variable(f"({self._tag} {len(self._casts)})", parameter.type),))
                arguments.append(Argument(parameter.name, anyone.name))
            else:
                arguments.append(Argument(parameter.name, value=values[parameter.name]))
        send = Send(step.name, tuple(arguments), sender, receiver)
        if signal.kind == "action":
            asked = tuple(a for a in occurs.arguments if a.value is None or is_state(a.value))
            return Moment(awaited=(e.Occurs(step.name, asked),), send=send, holds=holds)
        return Moment(send=send, holds=holds)

    def _perceived(self, step: MessageStep, rule: Perception, given: Mapping[str, Argument]) -> Moment:
        """The rule's fragment becomes true for the step's objects."""
        own = {
            variable.name: f"({self._tag} {len(self._casts)}){variable.name}" for variable in rule.fragment.variables
        }
        told = [argument.object for argument in rule.arguments if argument.object in own]
        observer = Fragment(tuple(variable for variable in rule.fragment.variables if variable.name not in told))
        subject = subject_variable(self._specification, Trigger(observer))
        if subject and SUBJECT not in (argument.object for argument in given.values()):
            own[subject] = SUBJECT
        for made in rule.arguments:
            if made.object in own and (wanted := given.get(made.parameter)) and wanted.object:
                own[made.object] = wanted.object
        fragment = renamed(rule.fragment, own)
        self._casts.append(fragment.variables)
        values = {made.parameter: e.rename(made.value, own) for made in rule.arguments if made.value is not None}
        self._values |= {name: values[parameter] for parameter, name in step.captures if parameter in values}
        equal = [e.Compare("==", values[p], a.value) for p, a in given.items() if p in values and a.value is not None]
        holds = (*filter(is_state, equal), *self._conditions(step.where or e.TRUE))
        actors = self._actors([own[name] for name in told if name], fragment.conditions)
        actors += tuple(variable.name for variable in fragment.variables if variable.name not in actors)
        return Moment(becomes=fragment.conditions, actors=actors, holds=holds, latency=rule.latency)

    def _free_values(self, step: MessageStep, parameters: list[Parameter]) -> dict[str, Expression]:
        """Values for a message that is sent, which meet what the trigger says of them."""
        said = [getattr(one, "where", None) or getattr(one, "condition", e.TRUE) for one in self._trigger.steps]
        captured = {name: parameter for parameter, name in step.captures}
        about = [part for part in e.conjuncts(e.And(tuple(said))) if set() < _remembered(part) <= captured.keys()]
        closed = e.all_of(part for part in about if not e.free_objects(part))
        options = [self._options(parameter, closed) for parameter in parameters]
        world, names = World(self._specification), [parameter.name for parameter in parameters]
        rows = (dict(zip(names, row, strict=True)) for row in islice(product(*options), MAX_GUESSES))
        good = (row for row in rows if evaluate(world, closed, {name: row.get(p) for name, p in captured.items()}))
        chosen = next(good, None) or {name: own[0] for name, own in zip(names, options, strict=True)}
        values: dict[str, Expression] = {name: e.Constant(one) for name, one in chosen.items()}
        for part in about:
            match part:
                case e.Compare(operator, e.Remembered(name), other) if e.free_objects(other) and is_state(other):
                    other = e.rename(other, self._names)
                    step_aside = e.Arithmetic("-" if operator == "<" else "+", (other, e.Constant(1)))
                    values[captured[name]] = other if operator in ("<=", "==", ">=") else step_aside
        return values

    def _options(self, parameter: Parameter, condition: Expression) -> list[Value]:
        if parameter.enumeration:
            return [*self._specification.metamodel.enumerations[parameter.enumeration].values]
        if parameter.type == "boolean":
            return [True, False]
        if parameter.type == "string":
            named = (node.value for node in e.walk(condition) if isinstance(node, e.Constant))
            return [*(value for value in named if isinstance(value, str)), parameter.name]
        numbers = candidate_numbers(condition, parameter.unit)
        return [*dict.fromkeys(round(n) if parameter.type == "integer" else round(float(n), 9) for n in numbers)]


def _remembered(condition: Expression) -> set[str]:
    return {node.name for node in e.walk(condition) if isinstance(node, e.Remembered)}
