"""Plays a scene's timed and conditional events.

An event goes through up to four stages. It is *next* once the event before it has happened. It is *cued* when its
`at` and `when` are met too, which fixes the time at which it is due. It is *performed* at the first step from then on
at which there is room for it. It has *happened* at once, but for a walk, which has happened when the walker arrives.
"""

from collections.abc import Callable, Container
from dataclasses import dataclass
from random import Random

import msgspec
from msgspec.structs import replace

from situate.model import event as e
from situate.model.expression import Value, all_of
from situate.model.scene import Scene, SceneObject
from situate.model.trace import Message, microseconds
from situate.placement.live import place_appearing, plan_walk
from situate.semantics.links import Triple
from situate.semantics.matcher import evaluate
from situate.simulate.adapter import Simulation
from situate.simulate.inbox import Inbox
from situate.simulate.motion import PATIENCE, Movers, Walker
from situate.simulate.recorder import Recorder
from situate.targets.view import OUTLINE

Prompt = Callable[[int], bool]
"""Is asked, by its index, about each event that waits for its `when` alone, and cues it by answering True."""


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
    is_called_off: bool = False  # a walk that the test itself ended, by a Disappear

    @property
    def has_happened(self) -> bool:
        return self.performed is not None and (self.walker is None or self.walker.has_arrived)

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
    ) -> None:
        """Records the scene as it is at the start. The simulation is told of each later change."""
        self.recorder = recorder
        self._scene = scene
        self._world = recorder.world
        self._inbox = inbox
        self._movers = movers
        self._put = simulation.put
        self._prompt = prompt
        # Not by the run's seed or the test's id: repeats, and a test kept under a new id, meet the same events.
        self.random = Random(msgspec.json.encode((scene.seed, scene.spatial)))

        steered: Container[str] = getattr(simulation, "steered", ())
        self.states = [
            EventState(index, event, is_steered=isinstance(event, e.Move) and event.object in steered)
            for index, event in enumerate(scene.events)
        ]
        self._pending = list(self.states)  # those that have yet to be performed

        # An object that appears takes its values and its links from these two, which the events keep up to date.
        self._planned = {placed.id: placed for placed in scene.objects}
        self._links = dict.fromkeys(_initial_links(scene))
        late = e.late_objects(scene.events)
        for placed in scene.objects:
            if placed.id not in late:
                self._enter(placed)
        recorder.link(self._links)

    def waiting(self) -> list[EventState]:
        """The events that are next, and have yet to be performed."""
        return [state for state in self._pending if self._is_next(state.event)]

    def cue(self) -> None:
        """Between two steps: notes the events whose conditions hold, so that they happen at the next step."""
        for state in self._pending:
            self._cue(state)

    def play(self) -> None:
        """Performs what is due, in the scene's order: so one event can set off a later one within the step."""
        now = self.recorder.now
        for state in list(self._pending):
            self._cue(state)
            if state.due is None or now < state.earliest:
                continue
            if state.first_tried is None:
                state.first_tried = now
            if not self._is_ready(state):
                continue
            if self._perform(state):
                state.performed = now
                self._pending.remove(state)
            else:
                state.retry = now + PATIENCE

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
        # In its own `when`, an object that is yet to appear stands at its planned pose. The trace does not show that.
        placed = self._planned[event.object]
        self._world.appear(placed.id, placed.type, placed.attributes())
        for link in self._links_of(placed.id):
            self._world.links.add(*link)
        holds = evaluate(self._world, event.when)
        self._world.disappear(placed.id)
        return bool(holds)

    def _is_ready(self, state: EventState) -> bool:
        """A walk waits for its object to be there, and to end the walk before; for a steered one, to arrive."""
        event = state.event
        if not isinstance(event, e.Move):
            return True
        if not self._world.entity(event.object).present or event.object in self._movers.walkers:
            return False
        return not state.is_steered or bool(evaluate(self._world, all_of(event.until)))

    def _perform(self, state: EventState) -> bool:
        """False if there is no room for it now."""
        event = state.event
        state.is_void = self._is_void(event)
        match event:
            case e.Appear(id) if not state.is_void:
                return self._appear(id)
            case e.Disappear(id) if not state.is_void:
                self._disappear(id)
            case e.Move() if not state.is_steered:
                return self._set_out(state, event)
            case e.Change(id, attribute, value):
                self._change(id, attribute, value)
            case e.Link(source, relation, target):
                self._links[source, relation, target] = None
                self.recorder.link([(source, relation, target)])
            case e.Unlink(source, relation, target):
                self._links.pop((source, relation, target), None)
                self.recorder.unlink([(source, relation, target)])
            case e.Send(name, arguments, sender, receiver):
                self._inbox.send(Message(0.0, name, self._inbox.arguments(arguments, {}), sender, receiver))
            case e.Drop() | e.Delay():
                self._inbox.add_fault(event)
        return True

    def _is_void(self, event: e.Event) -> bool:
        match event:
            case e.Appear(id):
                return self._world.entity(id).present
            case e.Disappear(id):
                return not self._world.entity(id).present
            case e.Link(source, relation, target):
                return (source, relation, target) in self._links
            case e.Unlink(source, relation, target):
                return (source, relation, target) not in self._links
        return False

    def _appear(self, id: str) -> bool:
        placed = place_appearing(self._world, self._planned[id], self._scene.spatial, self.random)
        if placed is None:
            return False
        self._enter(placed)
        self.recorder.link(self._links_of(id))
        self._put(id, self._world.entity(id).values)
        return True

    def _enter(self, placed: SceneObject) -> None:
        self.recorder.appear(placed.id, placed.type, placed.attributes())
        if placed.values.get("speed"):
            self._movers.let_coast(placed.id)

    def _disappear(self, id: str) -> None:
        walker = self._movers.walkers.pop(id, None)
        if walker:
            self.states[walker.index].is_called_off = True
        self.recorder.disappear(id)
        self._put(id, None)

    def _set_out(self, state: EventState, move: e.Move) -> bool:
        planned = next((walk for walk in self._scene.walks if walk.event == state.index), None)
        walk = plan_walk(self._world, state.index, move, self.random, planned)
        if walk is None:
            return False
        state.walker = Walker(state.index, move, walk, self.random)
        self._movers.walkers[move.object] = state.walker
        return True

    def _change(self, id: str, attribute: str, value: Value) -> None:
        planned = self._planned[id]
        if attribute in OUTLINE:
            self._planned[id] = replace(planned, **{attribute: value})
        else:
            self._planned[id] = replace(planned, values=planned.values | {attribute: value})
        if self._world.entity(id).present:
            self.recorder.change(id, {attribute: value})
            self._put(id, self._world.entity(id).values)
            self._movers.let_coast(id)  # in case it has gained a speed

    def _links_of(self, id: str) -> list[Triple]:
        """The object's links to those that are present."""
        links = []
        for source, relation, target in self._links:
            if id in (source, target) and self._world.entity(source).present and self._world.entity(target).present:
                links.append((source, relation, target))
        return links


def _initial_links(scene: Scene) -> list[Triple]:
    """A scene lists all links of its test. One whose first event makes it is not there at the start."""
    first: dict[Triple, e.Event] = {}
    for event in scene.events:
        if isinstance(event, e.Link | e.Unlink):
            first.setdefault((event.source, event.relation, event.target), event)
    links = [(link.source, link.relation, link.target) for link in scene.links]
    return [link for link in links if not isinstance(first.get(link), e.Link)]
