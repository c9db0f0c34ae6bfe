"""Plays the behaviours: for each binding of a behaviour's scope, its events in a row, round after round.

The scope decides whether a round begins. Once the first event has happened, the round goes on to its end, so a door
that has opened also closes. Each round waits for the first `when` to become true anew, which every message that it
asks for does. Those that come during a round are answered together by the next.

Times count from when an event was due, and not from the step that played it, so a battery drains alike at any step.
A step costs one search for each scope and one condition for each binding, and as much again after any change.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from situate.model import event as e
from situate.model.expression import Expression, Occurs, Or, contains, walk
from situate.model.ranges import drawn_behaviour
from situate.model.scene import Scene
from situate.model.specification import Behaviour
from situate.model.trace import Message, Sent, microseconds
from situate.semantics.matcher import compile_expression, compile_search
from situate.semantics.world import Entity, World
from situate.simulate.origin import Origin
from situate.simulate.walking.motion import Movers
from situate.simulate.walking.walker import PATIENCE, Walker
from situate.simulate.world.effects import Effects
from situate.simulate.world_error import MissingValue, WorldError

MOST_ROUNDS = 1000
"""Of one binding in one instant, besides one for each millisecond since the step before."""

Messages = list[Message | Sent]


class Behaviours:
    """A step calls `begin_step`, then `play` as often as it likes, then `end_step`."""

    def __init__(self, scene: Scene, effects: Effects, movers: Movers, *, is_rehearsal: bool) -> None:
        self._recorder = effects.recorder
        self._world = effects.recorder.world
        self._new_instance = partial(_Instance, effects, movers, is_rehearsal)
        behaviours = self._world.specification.behaviours.values()
        self._rows = [_Row(behaviour, scene.parameters) for behaviour in behaviours]
        self._last_step = 0
        self._rounds: Counter[tuple[str, tuple[Entity, ...]]] = Counter()  # in this step, by behaviour and binding

    @property
    def next_due(self) -> int | None:
        times = (instance.next_due for instance in self._instances())
        return min((time for time in times if time is not None), default=None)

    def cue(self) -> None:
        """Between two steps. The messages in the world are kept for the next step."""
        for row in self._rows:
            self._bind(row, ())
            for instance in row.instances.values():
                instance.cue()

    def begin_step(self) -> None:
        self._rounds.clear()
        if self._world.messages:
            for row in self._rows:
                messages = row.of_interest(self._world.messages)
                for instance in row.instances.values():
                    instance.unheard = list(messages)

    def play(self) -> bool:
        """Until nothing more is due. Returns whether any event has happened."""
        has_played = False
        while self._play_once():
            has_played = True
        return has_played

    def end_step(self) -> None:
        self._last_step = self._recorder.now
        for instance in self._instances():
            if instance.unheard:
                instance.keep_requests()

    def _instances(self) -> Iterator["_Instance"]:
        for row in self._rows:
            yield from row.instances.values()

    def _play_once(self) -> bool:
        """Takes each binding as far as the end of its round at most."""
        has_played = False
        for row in self._rows:
            self._bind(row, self._world.messages)
            for instance in row.instances.values():
                if instance.play():
                    has_played = True
                    self._count_round(instance)
        return has_played

    def _bind(self, row: "_Row", messages: Sequence[Message | Sent]) -> None:
        holding = dict.fromkeys(row.search(self._world))
        for objects in [objects for objects, one in row.instances.items() if not one.has_begun]:
            if objects not in holding:
                del row.instances[objects]
        for objects in holding:
            if objects not in row.instances:
                row.instances[objects] = self._new_instance(row, objects, row.of_interest(messages))

    def _count_round(self, instance: "_Instance") -> None:
        self._rounds[instance.key] += 1
        most = MOST_ROUNDS + (self._recorder.now - self._last_step) // 1000
        if self._rounds[instance.key] <= most:
            return
        behaviour = instance.behaviour
        busy = dict.fromkeys(name for (name, _), count in self._rounds.items() if count > most / 2)
        others = [name for name in busy if name != behaviour.name]
        problem = f"at {self._recorder.t:g} s the behaviour {behaviour.name} fires without end in one instant"
        if others:
            problem += f", in turn with {' and '.join(others)}"
        raise WorldError.at(behaviour.place, problem, "let it wait, as in 'after 0.1 s when …'")


class _Row:
    """One behaviour, with the values that this scene has drawn for its ranges."""

    def __init__(self, behaviour: Behaviour, shares: Mapping[str, float]) -> None:
        self.behaviour = behaviour
        self.events = drawn_behaviour(behaviour, shares)
        self.search = compile_search(behaviour.scope)
        self.instances: dict[tuple[Entity, ...], _Instance] = {}
        nodes = (node for event in self.events if event.when for node in walk(event.when))
        self._signals = {node.name for node in nodes if isinstance(node, Occurs)}

    def of_interest(self, messages: Sequence[Message | Sent]) -> Messages:
        return [message for message in messages if message.name in self._signals]


class _Condition:
    """A `when`, which is asked with messages of the caller's choice in the place of the world's."""

    def __init__(self, world: World, when: Expression) -> None:
        self._world = world
        self._whole = compile_expression(when)
        # Of `occurs request(d) or somebodyNear`, the request counts also while somebody is near.
        self._listening = [compile_expression(part) for part in _alternatives(when) if contains(part, Occurs)]

    @property
    def listens(self) -> bool:
        return bool(self._listening)

    def holds(self, messages: Messages) -> bool:
        world = self._world
        own, world.messages = world.messages, messages
        holds = self._whole(world)
        world.messages = own
        return bool(holds)

    def takes_from(self, messages: Messages) -> bool:
        """Whether one of the messages makes it true, or all together do. It takes those out: none counts twice."""
        if not messages or not self._listening:
            return False
        for index, message in enumerate(messages):
            if self._is_set_off_by([message]):
                del messages[index]
                return True
        if len(messages) > 1 and self._is_set_off_by(messages):
            messages.clear()
            return True
        return False

    def _is_set_off_by(self, messages: Messages) -> bool:
        world = self._world
        own, world.messages = world.messages, messages
        holding = [part for part in self._listening if part(world)]
        world.messages = []
        is_set_off = not all(part(world) for part in holding)
        world.messages = own
        return is_set_off


def _alternatives(condition: Expression) -> Iterator[Expression]:
    if isinstance(condition, Or):
        for operand in condition.operands:
            yield from _alternatives(operand)
    else:
        yield condition


class _Instance:
    """A behaviour for one binding. Times are in microseconds."""

    def __init__(
        self,
        effects: Effects,
        movers: Movers,
        is_rehearsal: bool,
        row: _Row,
        objects: tuple[Entity, ...],
        unheard: Messages,
    ) -> None:
        self._effects, self._movers, self._is_rehearsal = effects, movers, is_rehearsal
        self._recorder = effects.recorder
        self.behaviour = row.behaviour
        self.key = row.behaviour.name, objects
        ids = {variable.name: one.id for variable, one in zip(row.behaviour.scope.variables, objects, strict=True)}
        self._events = [e.rename_event(event, ids) for event in row.events]
        self._conditions = [_Condition(self._recorder.world, one.when) if one.when else None for one in self._events]
        self._is_routine = not any(self._conditions)

        self.unheard = unheard  # the messages of this step that it has not answered
        self._index = 0  # of the event that is next, or is a walk under way
        self._since = self._recorder.now  # when the event before that was due, or its walk ended
        self._due: int | None = None
        self._has_waited = False  # for room, or for its turn to walk
        self._walker: Walker | None = None
        self._origin = self._new_origin()
        self._walked: dict[str, None] = {}  # the objects that this round holds
        self._is_armed = True  # the first `when` has been false since the round before, if there was one
        self._is_asked_again = False
        self._set_off_at = -1
        self._is_retired = False

    @property
    def has_begun(self) -> bool:
        return self._index > 0 or self._walker is not None

    @property
    def next_due(self) -> int | None:
        now = self._recorder.now
        if self._walker or self._is_retired:
            return None
        if self._due is not None:
            return self._due if self._due > now else now + PATIENCE
        start = microseconds(self._events[self._index].at)
        return start if start > now else None

    def cue(self) -> None:
        """Fixes the time at which the next event is due, if that can be known now."""
        if self._due is not None or self._is_retired:
            return
        event, condition, now = self._events[self._index], self._conditions[self._index], self._recorder.now
        start = max(self._since, microseconds(event.at))
        if condition is None:
            self._due = start + microseconds(event.delay)
        elif now >= start and self._is_met(condition):
            self._due = now + microseconds(event.delay)

    def _is_met(self, condition: _Condition) -> bool:
        if self._index > 0:
            return condition.takes_from(self.unheard) or condition.holds(self.unheard)
        if not condition.takes_from(self.unheard) and not self._is_asked_again:
            if not condition.holds(self.unheard):
                self._is_armed = True
                return False
            if not self._is_armed:
                return False
        self._is_armed = self._is_asked_again = False
        self._set_off_at = self._recorder.now
        return True

    def keep_requests(self) -> None:
        """At the end of a step. Those that came together with the one that set the round off are answered by it."""
        first, is_busy = self._conditions[0], self.has_begun or self._due is not None
        if first and is_busy and self._set_off_at < self._recorder.now and first.takes_from(self.unheard):
            self._is_asked_again = True
        self.unheard = []

    def play(self) -> bool:
        """Goes on as far as it can within its round. Returns whether it has got any further."""
        has_played = False
        while True:
            if self._walker is None:
                self.cue()
                if self._due is None or self._due > self._recorder.now:
                    return has_played
                if self._has_lost_its_moment() or not self._perform(self._events[self._index]):
                    self._has_waited = True
                    return has_played
                has_played = True
            if self._walker and not self._is_done_with(self._walker):
                return has_played
            assert self._due is not None
            self._since = self._recorder.now if self._walker or self._has_waited else self._due
            self._index += 1
            last_walk, self._walker, self._due, self._has_waited = self._walker, None, None, False
            if self._index == len(self._events):
                self._end_round(last_walk)
                return True

    def _has_lost_its_moment(self) -> bool:
        """Whether the event has waited for room, and its `when` no longer holds.

        A door that is to close "when nobody is near" must not close on the heels of the robot that it has waited for.
        A message has had its say once, and so has the condition that set the round off or began a delay.
        """
        event, condition = self._events[self._index], self._conditions[self._index]
        if not self._has_waited or self._index == 0 or event.delay or isinstance(event, e.Walking):
            return False
        return condition is not None and not condition.listens and not condition.holds([])

    def _perform(self, event: e.Event) -> bool:
        """False if it has to wait. What concerns an object that has left is passed over."""
        effects = self._effects
        if effects.lacks_object(event):
            return True
        try:
            if not isinstance(event, e.Walking):
                return effects.perform(event, self._origin)
            if effects.walks.must_wait(event, self._origin):
                return False
            self._walker = effects.set_out(event, self._origin)
            self._walked[event.object] = None
        except MissingValue:
            # A rehearsal has no controller, and so lacks what that would set.
            entities = map(self._recorder.world.entity, e.objects_of(event))
            if not self._is_rehearsal and all(entity.present for entity in entities):
                raise
            return not isinstance(event, e.Walking) or not self._is_routine  # which would start again at once
        return True

    def _is_done_with(self, walker: Walker) -> bool:
        """The events after a walk with no end do not wait for it. As the last, it keeps the round from ending."""
        return walker.is_over or (walker.is_endless and self._index + 1 < len(self._events))

    def _end_round(self, last_walk: Walker | None) -> None:
        self._origin.is_holding = False
        for id in self._walked:
            self._movers.resume(id)
        self._index, self._origin, self._walked = 0, self._new_origin(), {}
        if last_walk and last_walk.is_endless:
            # Somebody has ended it on purpose, and it must not start again by itself.
            self._is_asked_again = False
            self._is_retired = self._is_routine
        first = self._conditions[0]
        if first:  # now, before another behaviour can make it true again
            self._is_armed = not first.holds([])

    def _new_origin(self) -> Origin:
        name = f"the behaviour {self.behaviour.name}"
        return Origin("routine" if self._is_routine else "reaction", name, self.behaviour.place, is_holding=True)
