"""Plays the events of an instant: the scene's timed and conditional ones, then the hook's and the behaviours'.

A scene's event goes through up to four stages. It is *next* once the event before it has happened. It is *cued* when
its `at` and `when` are met too, which fixes the time at which it is due. It is *performed* at the first step from then
on at which there is room for it. It has *happened* at once, but for a walk, which has happened when the walker arrives.

A step looks only at the events whose `at` has come and whose forerunner has been performed. So a test may have
thousands, and a step costs no more for those that lie ahead.
"""

from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from heapq import heappop, heappush
from operator import attrgetter

from situate.model import event as e
from situate.model.expression import Occurs, all_of, conjuncts
from situate.model.scene import Scene
from situate.model.trace import Sent, microseconds
from situate.semantics.matcher import evaluate
from situate.simulate.adapter import Simulation
from situate.simulate.origin import Origin, name_of
from situate.simulate.recorder import Recorder
from situate.simulate.robots.inbox import Inbox
from situate.simulate.walking.motion import Movers
from situate.simulate.walking.walker import PATIENCE, Walker
from situate.simulate.world.behaviours import Behaviours
from situate.simulate.world.effects import Effects
from situate.simulate.world.hook import Hook, HookPlayer
from situate.simulate.world_error import MissingValue

Prompt = Callable[[int], bool]
"""Is asked, by its index, about each event that waits for its `when` alone, and cues it by answering True."""

_ROUNDS_NOTED = 1000
"""Of all events together. They go into the trace's header, which is one line."""

_index_of = attrgetter("index")


@dataclass(slots=True, eq=False)
class EventState:
    """How far one event has come. Times are in microseconds, and None until that stage is reached."""

    index: int
    event: e.Event
    is_steered: bool  # a Move of an object that only the simulator can move, which just waits for its goal to hold
    due: int | None = None
    first_tried: int | None = None
    retry: int | None = None  # it has found no room, and is tried again then
    performed: int | None = None
    walker: Walker | None = None
    is_void: bool = False  # what it was to make or end was so already

    @property
    def has_happened(self) -> bool:
        if self.walker is None:
            return self.performed is not None
        return self.walker.has_arrived or self.walker.is_endless

    @property
    def is_cut_short(self) -> bool:
        """A walk that another event has ended or interrupted, and that has not arrived since."""
        if self.walker is None or self.has_happened:
            return False
        return self.walker.is_called_off or self.walker.was_interrupted

    @property
    def earliest(self) -> int:
        """It is not tried before this time."""
        if self.retry is not None:
            return self.retry
        return microseconds(self.event.at) if self.due is None else self.due


class EventPlayer:
    def __init__(
        self,
        scene: Scene,
        recorder: Recorder,
        inbox: Inbox,
        movers: Movers,
        simulation: Simulation,
        prompt: Prompt | None,
        hook: Hook | None = None,
    ) -> None:
        """Records the scene as it is at the start. Only a rehearsal has a `prompt`."""
        self.recorder = recorder
        self._scene = scene
        self._world = recorder.world
        self._prompt = prompt
        self._effects = effects = Effects(scene, recorder, inbox, movers, simulation)
        self.random = effects.random
        self._behaviours = Behaviours(scene, effects, movers, is_rehearsal=prompt is not None)
        self._hook = hook and HookPlayer(hook, effects)

        self.states = [
            EventState(index, event, is_steered=isinstance(event, e.Move) and event.object in effects.steered)
            for index, event in enumerate(scene.events)
        ]
        # Until it is performed, an event is in one of these three, in turn.
        self._following: dict[int | None, list[EventState]] = defaultdict(list)  # by the event that each waits for
        self._timed: list[tuple[int, int]] = []  # a heap of `at` and index
        self._in_play: list[EventState] = []  # in the scene's order
        for state in self.states:
            self._following[state.event.after].append(state)
        self._release_after(None)
        self._performed = 0
        self.earlier_rounds: list[EventState] = []  # how the events that have started anew had fared
        self._rounds = [] if prompt else _rounds_of(self.states)  # a rehearsal would prompt them without end
        self._traps = [state for state in self.states if _awaits_own_signal(state.event)]
        if self._traps:
            inbox.before_sending = self._begin_faults_for

    @property
    def next_due(self) -> int | None:
        """The next time at which a behaviour does something that waits for the clock alone."""
        return self._behaviours.next_due

    def waiting(self) -> list[EventState]:
        """The events that are next, and have yet to be performed."""
        return [state for state in self.states if state.performed is None and self._is_next(state.event)]

    def cue(self) -> None:
        """Between two steps: notes the events whose conditions hold, so that they happen at the next step."""
        for state in self._each_in_play():
            self._cue(state)
        self._behaviours.cue()

    def play(self) -> None:
        """Performs all that is due. The scene's events and the behaviours can set each other off within the step."""
        self._play_scene()
        if self._hook:
            self._hook.play()
        self._behaviours.begin_step()
        while self._behaviours.play():
            if not self._play_scene():
                break
        self._behaviours.end_step()
        for round in self._rounds:
            if round[-1].has_happened:
                self._start_anew(round)

    def _start_anew(self, round: list[EventState]) -> None:
        for state in round:
            if len(self.earlier_rounds) < _ROUNDS_NOTED:
                self.earlier_rounds.append(replace(state))
            state.due = state.first_tried = state.retry = state.performed = state.walker = None
            self._following[state.event.after].append(state)
        self._release_after(round[0].event.after)

    def _play_scene(self) -> bool:
        """In the scene's order, so one event can set off a later one. Returns whether any was performed."""
        now, count = self.recorder.now, self._performed
        for state in self._each_in_play():
            self._cue(state)
            if state.performed is not None:  # a fault that a message of this step has just begun
                continue
            if state.due is None or now < state.earliest:
                continue
            if state.first_tried is None:
                state.first_tried = now
            if not self._is_ready(state):
                continue
            if self._scene.assignments and isinstance(state.event, e.Send):
                self._begin_faults_due_by(state.due)
            if self._perform(state):
                self._note_performed(state)
            else:
                state.retry = now + PATIENCE
        return self._performed > count

    def _begin_faults_due_by(self, time: int) -> None:
        """A mission's events come before its test's, whose fault of the same time is to hit them all the same."""
        for state in self._each_in_play():
            if isinstance(state.event, e.Fault) and state.event.when is None:
                self._cue(state)
                if state.due is not None and state.due <= time:
                    self._perform(state)
                    state.first_tried = self.recorder.now
                    self._note_performed(state)

    def _each_in_play(self) -> Iterator[EventState]:
        """In the scene's order. Events may come into play and leave it on the way."""
        self._admit_timed()
        index = -1
        while (place := bisect_right(self._in_play, index, key=_index_of)) < len(self._in_play):
            index = self._in_play[place].index
            yield self._in_play[place]

    def _admit_timed(self) -> None:
        while self._timed and self._timed[0][0] <= self.recorder.now:
            _, index = heappop(self._timed)
            insort(self._in_play, self.states[index], key=_index_of)

    def _release_after(self, index: int | None) -> None:
        for state in self._following.pop(index, ()):
            heappush(self._timed, (microseconds(state.event.at), state.index))

    def _note_performed(self, state: EventState) -> None:
        state.performed = self.recorder.now
        self._performed += 1
        self._release_after(state.index)
        self._admit_timed()
        self._in_play.remove(state)

    def _begin_faults_for(self, sending: Sent) -> None:
        """`when sent request(): drop request for 2 s` drops that first request too."""
        now = self.recorder.now
        for state in self._traps:
            event = state.event
            if state.due is not None or now < microseconds(event.at) or not self._is_next(event):
                continue
            if not isinstance(event, e.Fault) or event.name != sending.name:
                continue
            self._world.messages.append(sending)
            holds = self._when_holds(event)
            self._world.messages.pop()
            if holds:
                self._perform(state)
                state.due = state.first_tried = now
                self._note_performed(state)

    def _cue(self, state: EventState) -> None:
        now, event = self.recorder.now, state.event
        if state.due is not None or now < microseconds(event.at) or not self._is_next(event):
            return
        if self._when_holds(event) or (self._prompt and self._prompt(state.index)):
            state.due = now + microseconds(event.delay)

    def _is_next(self, event: e.Event) -> bool:
        return event.after is None or self.states[event.after].has_happened

    def _when_holds(self, event: e.Event) -> bool:
        if event.when is None:
            return True
        if not isinstance(event, e.Appear) or self._world.entity(event.object).present:
            return bool(evaluate(self._world, event.when))
        return self._effects.holds_on_appearing(event.object, event.when)

    def _is_ready(self, state: EventState) -> bool:
        """A walk waits for its object to be there, and to end the walk before; for a steered one, to arrive."""
        event = state.event
        if self._effects.lacks_object(event):
            return False
        if isinstance(event, e.Move) and state.is_steered:
            return bool(evaluate(self._world, all_of(event.until)))
        return not isinstance(event, e.Walking) or not self._effects.walks.must_wait(event, _origin_of(state))

    def _perform(self, state: EventState) -> bool:
        """False if there is no room for it now."""
        event, origin = state.event, _origin_of(state)
        state.is_void = self._effects.is_void(event)
        try:
            if not isinstance(event, e.Walking):
                return self._effects.perform(event, origin)
            if not state.is_steered:
                planned = next((walk for walk in self._scene.walks if walk.event == state.index), None)
                state.walker = self._effects.set_out(event, origin, planned)
                return state.walker is not None
        except MissingValue:
            if self._prompt is None:  # a rehearsal has no controller, and so lacks what that would set
                raise
        return True


def _rounds_of(states: list[EventState]) -> list[list[EventState]]:
    """The rows of events that happen again and again."""
    rounds: dict[int | None, list[EventState]] = {}  # by the index of the last
    for state in states:
        if state.event.again:
            rounds[state.index] = [*rounds.pop(state.event.after, ()), state]
    return list(rounds.values())


def _awaits_own_signal(event: e.Event) -> bool:
    if not isinstance(event, e.Fault) or event.channel != "signal" or event.when is None or event.delay:
        return False
    return any(isinstance(part, Occurs) and part.sent and part.name == event.name for part in conjuncts(event.when))


def _origin_of(state: EventState) -> Origin:
    return Origin("test", name_of(state.index, state.event))
