"""Plays a scene's timed and conditional events."""

from collections.abc import Callable, Collection, Container
from random import Random
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from situate.model import event as e
from situate.model.expression import Value, all_of
from situate.model.scene import Scene, SceneObject
from situate.model.trace import Message, Missed, microseconds
from situate.placement.live import aim, plan_walk
from situate.semantics.links import Triple
from situate.semantics.matcher import evaluate
from situate.simulate.adapter import SimulationError, Values
from situate.simulate.missed import name_of
from situate.simulate.motion import PATIENCE, Walker, coast
from situate.simulate.perception import Inbox
from situate.simulate.recorder import Recorder
from situate.targets.view import OUTLINE

LAST_CALL = 2_000_000
"""An event that is due this many microseconds before `until` must have found room by then."""


class Waiting(NamedTuple):
    """An event that has yet to happen, and follows none that has yet to."""

    event: e.Event
    time: int  # microseconds; it is not tried before
    is_cued: bool  # its `at` and `when` have been met
    is_blocked: bool  # it has found no room


class EventPlayer:
    def __init__(
        self,
        scene: Scene,
        recorder: Recorder,
        inbox: Inbox,
        put: Callable[[str, Values | None], None] = lambda id, values: None,
        *,
        steered: Container[str] = (),
        prompt: Callable[[int], bool] = lambda index: False,
    ) -> None:
        """Puts the scene's start on the recorder. `put` tells the simulator of each later change.

        Only the simulator can move the `steered` objects. `prompt` is asked about each event that waits for its `when`
        alone, and cues it by answering True.
        """
        self._scene, self._recorder, self._world, self._inbox, self._put = scene, recorder, recorder.world, inbox, put
        self._steered, self._prompt = steered, prompt
        # Not by the run's seed or the test's id: repeats, and a test kept under a new id, meet the same events.
        self.random = Random(msgspec.json.encode((scene.seed, scene.spatial)))
        self._planned = {placed.id: placed for placed in scene.objects}
        self._pending = dict(enumerate(scene.events))
        self._due: dict[int, int] = {}
        self._retry: dict[int, int] = {}  # of the events that found no room
        self._happened: set[int] = set()
        self._first_tried: dict[int, int] = {}
        self._late: dict[int, str] = {}  # those that happened, but not as written, with what to say of each
        self._called_off: set[int] = set()  # the walks that the test itself ended, by a Disappear
        self._walkers: dict[str, Walker] = {}
        self._coasting: dict[str, None] = {}
        first: dict[Triple, e.Event] = {}
        for event in scene.events:
            if isinstance(event, e.Link | e.Unlink):
                first.setdefault((event.source, event.relation, event.target), event)
        links = ((link.source, link.relation, link.target) for link in scene.links)
        self._links = dict.fromkeys(link for link in links if not isinstance(first.get(link), e.Link))
        late = e.late_objects(scene.events)
        for placed in scene.objects:
            if placed.id not in late:
                self._enter(placed)
        recorder.link(self._links, True)

    @property
    def walking(self) -> Collection[str]:
        return self._walkers.keys()

    @property
    def coasting(self) -> Collection[str]:
        return self._coasting.keys()

    def waiting(self) -> dict[int, Waiting]:
        """By the events' indices."""
        times = self._due | self._retry
        return {
            index: Waiting(event, times.get(index, microseconds(event.at)), index in self._due, index in self._retry)
            for index, event in self._pending.items()
            if self._is_next(event)
        }

    def paces(self) -> dict[str, float]:
        """The speed of each object that walks or coasts."""
        paces = {id: self._world.entity(id).values.get("speed", 0.0) for id in self._coasting}
        return paces | {id: walker.speed for id, walker in self._walkers.items()}

    def move(self, seconds: float) -> bool:
        """Whether an object that coasts has met a solid."""
        for id, walker in list(self._walkers.items()):
            self._change(id, walker.advance(self._world, self._recorder.now, seconds))
            if walker.arrived:
                self._happened.add(self._walkers.pop(id).index)
        has_any_met = False
        for id in list(self._coasting):
            entity = self._world.entity(id)
            if id in self._recorder.driven or id in self._walkers or not entity.values.get("speed"):
                del self._coasting[id]
            else:
                values, has_met = coast(self._world, entity, seconds)
                self._change(id, values)
                has_any_met |= has_met
        return has_any_met

    def cue(self) -> None:
        """Between two steps: notes the events whose conditions hold, so that they happen at the next step."""
        for index, event in self._pending.items():
            self._cue(index, event)

    def play(self) -> None:
        """Conditions on messages read those of the step before, as the controller has yet to answer this one."""
        now = self._recorder.now
        for index, event in list(self._pending.items()):
            self._cue(index, event)
            if index not in self._due or now < self._retry.get(index, self._due[index]):
                continue
            first_tried = self._first_tried.setdefault(index, now)
            if not self._is_free(event):
                continue
            if not self._perform(index, event):
                self._retry[index] = now + PATIENCE
                continue
            if self._is_steered(event):
                if isinstance(event, e.Move) and event.speed is not None:
                    self._late[index] = f"was not played at {event.speed:g} m/s, as the simulator drives that object"
            elif now - first_tried >= PATIENCE:
                cause = "it had found no room" if index in self._retry else "its object was absent or still walking"
                self._late[index] = f"came at {now / 1e6:g} s instead of {first_tried / 1e6:g} s, as {cause}"
            del self._pending[index]
            self._retry.pop(index, None)

    def review(self, *, is_required: bool) -> list[Missed]:
        """At the run's `until`: the events that came late or never, but not those that only wait for such a one.

        Raises if an event that the test needs has long found no room, which is the scene's fault.
        """
        missed = []
        for index, event in enumerate(self._scene.events):
            if event.maybe:
                continue
            name, is_stuck = name_of(index, event), index in self._retry
            if is_required and is_stuck and self._due[index] + LAST_CALL <= self._recorder.now:
                raise SimulationError(f"the scene was not set up as planned: {name} found no room")
            if index in self._late:
                missed.append(Missed(index, f"{name} {self._late[index]}", is_required))
            elif index not in self._happened and self._is_owed(index, event):
                text = f"{name} had not happened by {self._recorder.t:g} s: {self._hindrance(index, event)}"
                missed.append(Missed(index, text, is_required))
        return missed

    def _is_owed(self, index: int, event: e.Event) -> bool:
        if event.after in self._called_off:  # no other event is to blame for this one
            assert event.after is not None
            return not self._scene.events[event.after].maybe
        return index not in self._called_off and self._is_next(event)

    def _hindrance(self, index: int, event: e.Event) -> str:
        if not self._is_next(event):
            return "the walk before it was cut short"
        if index in self._retry:
            return "it found no room"
        if index not in self._pending or (index in self._first_tried and self._is_steered(event)):
            return "it had not arrived"
        if index in self._first_tried:
            return "its object was absent or still walking"
        if index not in self._due and microseconds(event.at) <= self._recorder.now:
            return "its condition never held"
        return "it was not yet due"

    def _cue(self, index: int, event: e.Event) -> None:
        now = self._recorder.now
        if index in self._due or now < microseconds(event.at) or not self._is_next(event):
            return
        if self._is_cued(event) or self._prompt(index):
            self._due[index] = now + microseconds(event.delay)

    def _is_steered(self, event: e.Event) -> bool:
        return isinstance(event, e.Move) and event.object in self._steered

    def _is_next(self, event: e.Event) -> bool:
        return event.after is None or event.after in self._happened

    def _is_cued(self, event: e.Event) -> bool:
        if event.when is None:
            return True
        if not isinstance(event, e.Appear) or self._world.entity(event.object).present:
            return bool(evaluate(self._world, event.when))
        placed = self._planned[event.object]
        self._world.appear(placed.id, placed.type, placed.attributes())
        for link in self._links_of(placed.id):
            self._world.links.add(*link)
        holds = evaluate(self._world, event.when)
        self._world.disappear(placed.id)
        return bool(holds)

    def _is_free(self, event: e.Event) -> bool:
        """A walk waits for its object to be there, and to end the walk before; for a steered one, to arrive."""
        if not isinstance(event, e.Move):
            return True
        if not self._world.entity(event.object).present or event.object in self._walkers:
            return False
        return event.object not in self._steered or bool(evaluate(self._world, all_of(event.until)))

    def _perform(self, index: int, event: e.Event) -> bool:
        """False if there is no room for it now."""
        recorder, world = self._recorder, self._world
        match event:
            case e.Appear(id) if not world.entity(id).present:
                placed = aim(world, self._planned[id], self._scene.spatial, self.random)
                if placed is None:
                    return False
                self._enter(placed)
                recorder.link(self._links_of(id), True)
                self._put(id, world.entity(id).values)
            case e.Disappear(id) if world.entity(id).present:
                if walker := self._walkers.pop(id, None):
                    self._called_off.add(walker.index)
                recorder.disappear(id)
                self._put(id, None)
            case e.Move(id) if id not in self._steered:
                planned = next((walk for walk in self._scene.walks if walk.event == index), None)
                if walk := plan_walk(world, index, event, self.random, planned):
                    self._walkers[id] = Walker(index, event, walk, self.random)
                return walk is not None
            case e.Change(id, attribute, value):
                self._planned[id] = _changed(self._planned[id], attribute, value)
                if world.entity(id).present:
                    self._change(id, {attribute: value})
                    self._coasting[id] = None
            case e.Link(source, relation, target):
                self._links[source, relation, target] = None
                recorder.link([(source, relation, target)], True)
            case e.Unlink(source, relation, target):
                self._links.pop((source, relation, target), None)
                recorder.link([(source, relation, target)], False)
            case e.Send(name, arguments, sender, receiver):
                self._inbox.send(Message(0.0, name, self._inbox.arguments(arguments, {}), sender, receiver))
            case e.Drop() | e.Delay():
                self._inbox.disturb(event)
        self._happened.add(index)
        return True

    def _enter(self, placed: SceneObject) -> None:
        self._recorder.appear(placed.id, placed.type, placed.attributes())
        if placed.values.get("speed"):
            self._coasting[placed.id] = None

    def _links_of(self, id: str) -> list[Triple]:
        present = self._world.entity
        return [link for link in self._links if id in link[::2] and all(present(end).present for end in link[::2])]

    def _change(self, id: str, values: Values) -> None:
        self._recorder.change(id, values)
        self._put(id, self._world.entity(id).values)


def _changed(placed: SceneObject, attribute: str, value: Value) -> SceneObject:
    """The plan for an object that may appear later: it keeps what events did to it."""
    if attribute in OUTLINE:
        return replace(placed, **{attribute: value})
    return replace(placed, values=placed.values | {attribute: value})
