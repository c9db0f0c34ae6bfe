"""Adds to a test the events by which it keeps the assumptions.

A run's times differ from its rehearsal's, so a reply is tied to its cause: it follows the event that sends the
message, or waits with `when` for the state. Each is marked `maybe`, since its cause may never come. Events are only
appended or delayed, so their indices stay. A reply can be the cause of another, for a few rounds.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, product
from random import Random

from msgspec.structs import replace

from situate.coverage.assumptions import Clause, LeastGap, Precedence, Response
from situate.coverage.faults import at_its_worst
from situate.coverage.lasting import is_positional, unforeseen_effects
from situate.coverage.outputs import reads_output
from situate.coverage.triggers import is_state
from situate.generate.replies import Reply
from situate.model import expression as e
from situate.model.context import AbstractTest
from situate.model.event import (
    Appear,
    Change,
    Delay,
    Disappear,
    Event,
    Fault,
    Link,
    Send,
    Unlink,
    Walking,
    objects_of,
    rename_event,
)
from situate.model.expression import Argument, Expression, Fragment, Value, Variable
from situate.model.metamodel import Parameter
from situate.model.specification import Specification
from situate.semantics.matcher import evaluate
from situate.semantics.three_valued import partial_truth
from situate.semantics.world import world_of

MARGIN = 0.2
"""Seconds that an event keeps from a deadline, as it happens only at the simulator's next step."""
WALKING_TIME = 4.0
OPEN_WINDOW = 1.5
"""Seconds allowed for a reply that is a walk, and taken for one that has no deadline."""
REPEATS = 4
"""How often a reply is spelt out whose cause is not the test's own doing. In a run, the last comes again and again."""
MAX_EVENTS = 400
ROUNDS = 3

Names = Mapping[str, str]


class Keeper:
    """Completes one test."""

    def __init__(self, specification: Specification, test: AbstractTest, until: float, random: Random) -> None:
        self._specification = specification
        self._test = test
        self._until = until
        self._random = random
        self._world = world_of(specification, test)
        self.events = list(test.events)
        self._lineages: dict[int, dict[int | None, tuple[float, float]]] = {}  # from `_since_ancestors`, by the index
        self._answered: set[tuple[Response, object]] = set()  # with the index of a cause, or a condition to wait for

    def keep(self, clauses: Sequence[Clause], replies: Mapping[Response, Reply]) -> None:
        for clause in clauses:
            if isinstance(clause, Precedence):
                self._precede(clause)
        for clause in clauses:
            if isinstance(clause, LeastGap):
                self._space_out(clause)
        for _ in range(ROUNDS):
            count = len(self.events)
            for clause in clauses:
                if isinstance(clause, Response) and clause in replies:
                    self._answer(clause, replies[clause])
            if len(self.events) == count:
                break

    def _precede(self, clause: Precedence) -> None:
        """The missing message takes the later one's moment, which is put off a little."""
        least, most = clause.window
        gap = round(least + min(1.0, (most - least) / 2), 6)
        for index, names in list(self._sends(clause.later, clause.scope)):
            earlier = e.rename(clause.earlier, names)
            assert isinstance(earlier, e.Occurs)
            if any(self._is_within(before, index, clause.window) for before, _ in self._sends(earlier, clause.scope)):
                continue
            later = self.events[index]
            assert isinstance(later, Send)
            unbound = {variable.name for variable in clause.scope.variables} - names.keys()
            arguments = tuple(argument for argument in earlier.arguments if argument.object not in unbound)
            if send := self._with_all_arguments(replace(later, name=earlier.name, arguments=arguments, sender=None)):
                self.events.append(replace(send, maybe=True))
                self._delay(index, gap)

    def _space_out(self, clause: LeastGap) -> None:
        for later, names in list(self._sends(clause.later, clause.scope)):
            earlier = e.rename(clause.earlier, names)
            assert isinstance(earlier, e.Occurs)
            for before, _ in self._sends(earlier, clause.scope):
                least, _ = self._offset(before, later)
                if before != later and 0 <= least <= clause.seconds and (least or before < later):
                    self._delay(later, clause.seconds - least + MARGIN)

    def _answer(self, clause: Response, reply: Reply) -> None:
        variables = (*clause.scope.variables, *reply.variables)
        acted_on = {name for event in reply.events for name in objects_of(event)}
        if reply.leaver:  # who leaves does so whichever other object is the cause
            leaver = [variable for variable in variables if variable.name == reply.leaver]
            if all(self._may_leave(names[reply.leaver]) for names in self._bindings(leaver, {})) and leaver:
                reply = Reply((Disappear(reply.leaver),), reply.variables, reply.needed)
                acted_on = {leaver[0].name}
        own = [variable for variable in variables if variable.name in acted_on]
        others = tuple(variable for variable in variables if variable.name not in acted_on)
        match (*clause.cause, *clause.scope.conditions, *reply.needed):
            case (e.Occurs() as message,) if not self._comes_by_itself(message.name) and not _has_values(message):
                for index, bound in list(self._sends(message, clause.scope)):
                    for names in self._bindings(own, bound):
                        self._follow(clause, index, self._events_of(reply, names))
            case conditions:
                for names in self._bindings(own, {}):
                    self._await(clause, Fragment(others, conditions), names, self._events_of(reply, names))

    def _follow(self, clause: Response, cause: int, events: list[Event]) -> None:
        sent = self.events[cause]
        assert isinstance(sent, Send)
        # The reply goes to the robot that got the message.
        events = [
            replace(one, receiver=one.receiver or sent.receiver) if isinstance(one, Send) else one for one in events
        ]
        if not events or not self._is_new(clause, (cause, *events)):
            return
        twins = [index for index, event in enumerate(self.events) if _effect(event) == events[0]]
        if len(events) == 1 and any(self._is_within(cause, twin, clause.window) for twin in twins):
            return
        is_last = all(event.after != cause for event in self.events)
        self._append(events, self._timed(replace(events[0], after=cause), clause.window, may_be_early=is_last))

    def _await(self, clause: Response, cause: Fragment, names: Names, events: list[Event]) -> None:
        conditions = cause.conditions
        wanted = set(e.free_objects(clause.reply)) - {variable.name for variable in cause.variables}
        if (
            is_state(clause.reply)
            and conditions
            and not any(e.contains(one, e.Occurs) for one in conditions)
            and wanted
        ):
            conditions = tuple(dict.fromkeys((*conditions, e.negate(clause.reply))))
        elif is_state(clause.reply) and not conditions and not clause.is_once:
            conditions = (e.negate(clause.reply),)
        apart = [
            e.Not(e.Same((one.name, name)))
            for one, name in product(cause.variables, names)
            if self._may_be(one, names[name])
        ]
        whole = e.Exists(Fragment(cause.variables, (*conditions, *apart))) if cause.variables else e.all_of(conditions)
        when = e.rename(whole, names)
        count = self._occasions(when, [one.type for one in cause.variables]) if events else 0
        if not count or not self._is_new(clause, (when, *events)):
            return
        first = replace(events[0], when=None if when == e.TRUE else when)
        least, most = clause.window
        if clause.is_once:
            count = 1
        elif isinstance(first, Send) and is_state(when) and math.isfinite(most):  # it is due anew while the state lasts
            period = max(most - min(MARGIN, (most - least) / 2), most / 2) - least
            count = math.ceil((self._until + most) / max(period, MARGIN / 2))
            for index in range(count):
                after = len(self.events) - 1 if index else None
                self._append(events, replace(first, after=after, delay=round(period if index else least + period, 6)))
            return
        elif isinstance(first, Disappear):
            count = max(1, sum(isinstance(one, Appear) and one.object == first.object for one in self.events))
        for index in range(count):
            after = len(self.events) - 1 if index else None
            timed = self._timed(replace(first, after=after), clause.window, may_be_early=False)
            # Else a robot that asks without end would break the assumption, and be excused for it.
            self._append(events, replace(timed, again=index == count - 1 and count >= REPEATS))

    def _append(self, events: list[Event], first: Event) -> None:
        """`first` is the first of the events, with its timing."""
        if len(self.events) < len(self._test.events) + MAX_EVENTS:
            self.events.append(replace(first, maybe=True))
            for event in events[1:]:
                self.events.append(replace(event, after=len(self.events) - 1, maybe=True, again=first.again))

    def _timed(self, event: Event, window: tuple[float, float], *, may_be_early: bool) -> Event:
        """At one end of the window, or anywhere in its later half. An early reply could cut a trigger short."""
        least, most = window
        if math.isinf(most):
            most = least + OPEN_WINDOW
        faults = [one for one in self.events if isinstance(one, Fault) and one.channel == "signal"]
        if isinstance(event, Send):  # it is to arrive in time, and not only to leave
            delays = (at_its_worst(one) for one in faults if one.name == event.name)
            most = max(least, most - sum(one.by for one in delays if isinstance(one, Delay)))
        most -= min(WALKING_TIME if isinstance(event, Walking) else MARGIN, (most - least) / 2)
        middle, most = round((least + most) / 2, 6), round(most, 6)
        spans = [(most, most), (middle, most)]
        if least and may_be_early and not faults:  # a fault can make the cause come later than it was sent
            spans = [(most, most), (least, most), (least, least)]
        low, high = self._random.choice(spans)
        return replace(event, delay=low, highest=(("delay", high),) if high > low else ())

    def _delay(self, index: int, seconds: float) -> None:
        self.events[index] = _delayed(self.events[index], seconds)
        self._lineages.clear()

    def _is_new(self, clause: Response, cause: object) -> bool:
        is_new = (clause, cause) not in self._answered
        self._answered.add((clause, cause))
        return is_new

    def _occasions(self, when: Expression, types: list[str]) -> int:
        """How often the condition may come true in a run. `types` are those of the objects that it needs."""
        specification = self._specification
        if not all(map(self._world.instances, types)):
            return 0
        body = e.And(when.fragment.conditions) if isinstance(when, e.Exists) and types else when
        if partial_truth(body, self._is_silent) is False:
            return 0
        messages = {node.name for node in e.walk(when) if isinstance(node, e.Occurs)}
        if messages and not any(map(self._comes_by_itself, messages)):
            return sum(isinstance(event, Send) and event.name in messages for event in self.events)
        if messages or is_positional(when) or reads_output(specification, when):
            return REPEATS
        variables = tuple(Variable(item.id, item.type) for item in self._test.objects)
        effects = unforeseen_effects(specification)
        effects.add(Fragment(variables), tuple(self.events))
        named = tuple(variable for variable in variables if variable.name in e.free_objects(when))
        if effects.touch(e.Exists(Fragment(named, (when,)))):
            return REPEATS
        return 1 if evaluate(self._world, when) else 0

    def _is_silent(self, atom: Expression) -> bool | None:
        """False for a message that cannot come in this test, and else unknown."""
        if not isinstance(atom, e.Occurs) or self._comes_by_itself(atom.name):
            return None
        return None if any(isinstance(event, Send) and event.name == atom.name for event in self.events) else False

    def _comes_by_itself(self, name: str) -> bool:
        """Whether a robot, a perception rule or a behaviour can send the message."""
        specification = self._specification
        if specification.signals[name].kind == "action" or any(rule.name == name for rule in specification.perceptions):
            return True
        for behaviour in specification.behaviours.values():
            if any(isinstance(event, Send) and event.name == name for event in behaviour.events):
                return True
        return False

    def _sends(self, message: e.Occurs, scope: Fragment) -> Iterator[tuple[int, dict[str, str]]]:
        """The index of each event that sends the message, with the objects that the scope's variables stand for."""
        variables = {variable.name: variable for variable in scope.variables}
        for index, event in enumerate(self.events):
            if not isinstance(event, Send) or event.name != message.name:
                continue
            sent = {argument.parameter: argument.object for argument in event.arguments}
            pairs = [(argument.object, sent.get(argument.parameter)) for argument in message.arguments]
            names = {name: id for name, id in (*pairs, (message.robot, event.receiver)) if name and id}
            if all(
                self._may_be(variables[name], id) if name in variables else name == id for name, id in names.items()
            ):
                yield index, names

    def _may_be(self, variable: Variable, id: str) -> bool:
        return variable.type in self._world.entity(id).classes

    def _may_leave(self, id: str) -> bool:
        """What is in every test stays, and walks away instead."""
        base = self._specification.base.fragment.variables if self._specification.base else ()
        return id not in self._specification.metamodel.individuals and all(one.name != id for one in base)

    def _bindings(self, variables: Sequence[Variable], bound: Names) -> Iterator[dict[str, str]]:
        free = [variable for variable in variables if variable.name not in bound]
        for objects in islice(product(*(self._world.instances(variable.type) for variable in free)), MAX_EVENTS):
            if len(set(objects)) == len(objects):
                yield {**bound, **{variable.name: item.id for variable, item in zip(free, objects, strict=True)}}

    def _events_of(self, reply: Reply, names: Names) -> list[Event]:
        """None at all where the test lacks an object for them, or one of them is not its to bring about."""
        events = []
        for general in reply.events:
            event: Event | None = rename_event(general, names)
            if isinstance(event, Send):
                event = self._with_all_arguments(event)
            if event is None or not self._is_possible(event):
                return []
            events.append(event)
        return events

    def _is_possible(self, event: Event) -> bool:
        if not all(self._world.entity(id).present for id in objects_of(event)):
            return False
        match event:
            case Appear(id):  # as an object's first event, it would keep it away from the start
                return any(isinstance(one, Appear | Disappear) and one.object == id for one in self.events)
            case Link(source, relation, target):  # likewise
                is_there = target in self._world.links.targets(source, relation)
                return not is_there or Unlink(source, relation, target) in map(_effect, self.events)
            case Change(id, attribute):
                return not self._specification.is_output(self._world.entity(id).type, attribute)
            case Disappear(id):
                return id not in self._test.subjects
        return not (isinstance(event, Walking) and event.object in self._test.subjects)

    def _with_all_arguments(self, send: Send) -> Send | None:
        given = {argument.parameter: argument for argument in send.arguments}
        arguments = []
        for parameter in self._specification.signals[send.name].parameters:
            if parameter.name in given:
                arguments.append(given[parameter.name])
            elif not parameter.is_object:
                arguments.append(Argument(parameter.name, value=e.Constant(self._plain_value(parameter))))
            elif anyone := next(iter(self._world.instances(parameter.type)), None):
                arguments.append(Argument(parameter.name, anyone.id))
            else:
                return None
        return replace(send, arguments=tuple(arguments))

    def _plain_value(self, parameter: Parameter) -> Value:
        if parameter.enumeration:
            return self._specification.metamodel.enumerations[parameter.enumeration].values[0]
        plain: dict[str, Value] = {"boolean": True, "integer": 1, "real": 1.0, "string": parameter.name}
        return plain[parameter.type]

    def _is_within(self, earlier: int, later: int, window: tuple[float, float]) -> bool:
        least, most = self._offset(earlier, later)
        return earlier != later and window[0] <= least and most <= window[1] - MARGIN / 2

    def _offset(self, earlier: int, later: int) -> tuple[float, float]:
        """The least and the most time from one event to the other, in any run."""
        starts = self._since_ancestors(earlier)
        for ancestor, (least, most) in self._since_ancestors(later).items():
            if ancestor in starts:  # the nearest that they have in common
                return round(least - starts[ancestor][1], 6), round(most - starts[ancestor][0], 6)
        return -math.inf, math.inf

    def _since_ancestors(self, index: int) -> dict[int | None, tuple[float, float]]:
        """The least and most time since the event itself, each that it follows, and the start, which is None."""
        if index in self._lineages:
            return self._lineages[index]
        least = most = 0.0
        since: dict[int | None, tuple[float, float]] = {index: (0.0, 0.0)}
        current: int | None = index
        while current is not None and len(since) <= len(self.events):
            event, highest = self.events[current], dict(self.events[current].highest)
            least += event.delay + (event.at if event.after is None else 0)
            most += highest.get("delay", event.delay) + highest.get("at", event.at)
            if event.when is not None or isinstance(event, Walking):
                most = math.inf
            current = event.after
            since[current] = least, most
        self._lineages[index] = since
        return since


def _delayed(event: Event, seconds: float) -> Event:
    highest = tuple((name, round(high + seconds, 6) if name == "delay" else high) for name, high in event.highest)
    return replace(event, delay=round(event.delay + seconds, 6), highest=highest)


def _effect(event: Event) -> Event:
    return replace(event, at=0.0, after=None, when=None, delay=0.0, maybe=False, highest=(), again=False)


def _has_values(message: e.Occurs) -> bool:
    return any(argument.value is not None for argument in message.arguments)
