"""Plays a scene's events with no simulator and no system under test, to see which goals a run can tick.

The events and the perception rules are played by the runner's own parts. The subject stands still, except that it does
whatever an event waits for it to do.
"""

from msgspec.structs import replace

from situate.coverage.triggers import reads_motion
from situate.generate.stimuli import speed_for
from situate.generate.timeline import candidate_numbers
from situate.model import expression as e
from situate.model.event import Event, Move
from situate.model.scene import Scene
from situate.model.specification import Specification
from situate.model.trace import TRACE_VERSION, End, Header, Message, Record, microseconds
from situate.placement.live import plan_walk
from situate.simulate.events import EventPlayer
from situate.simulate.perception import Inbox
from situate.simulate.recorder import Recorder

STEP = 100_000
"""Microseconds between the instants of a walk."""
MAX_INSTANTS = 3000
HOPS = 100


def rehearse(specification: Specification, scene: Scene, expected: tuple[Event, ...], until: float) -> list[Record]:
    recorder = Recorder(specification, (placed.id for placed in scene.objects))
    inbox = Inbox(recorder, scene.subject)
    understudy = _Understudy(replace(scene, events=scene.events + expected), recorder, inbox)
    player = understudy.player
    for _ in range(MAX_INSTANTS):
        recorder.measure_travel()
        player.play()
        recorder.world.messages.clear()
        inbox.perceive()
        inbox.deliver()
        recorder.mark_instant()
        if (due := understudy.next_time(len(scene.events))) is None or due > microseconds(until):
            break
        seconds, recorder.now, recorder.t = (due - recorder.now) / 1e6, due, due / 1e6
        player.move(seconds)
    return [Header(version=TRACE_VERSION, until=until, si=True, simulator="rehearsal"), *recorder.records, End(until)]


class _Understudy:
    """Skips the time in which nothing happens, and plays the subject's part."""

    def __init__(self, scene: Scene, recorder: Recorder, inbox: Inbox) -> None:
        self._scene, self._recorder, self._world, self._inbox = scene, recorder, recorder.world, inbox
        self._granted: int | None = None
        self.player = EventPlayer(scene, recorder, inbox, prompt=self._prompt)

    def next_time(self, expected: int) -> int | None:
        """The events from the index `expected` on are the subject's part, which goes before those that wait for it."""
        now, player, waiting = self._recorder.now, self.player, self.player.waiting()
        times = [*(one.time for one in waiting.values()), self._inbox.next_arrival or now]
        asking = [index for index, one in waiting.items() if not one.is_cued and one.time <= now]
        moves = (one.event for one in waiting.values() if isinstance(one.event, Move) and not one.is_blocked)
        walking = {*player.walking, *(move.object for move in moves if move.when is None)}
        own = [index for index, one in waiting.items() if self._is_subjects(one.event.when, walking)]
        is_owing = any(index >= expected and (one.is_cued or index in own) for index, one in waiting.items())
        self._granted = next((index for index in asking if index in own and (index >= expected or not is_owing)), None)
        if self._granted is not None:
            self._pace(self._scene.events[self._granted].when or e.TRUE)
        if player.walking or self._granted is not None or (asking and (player.coasting or self._world.messages)):
            times.append(now + STEP)
        return min((time for time in times if time > now), default=None)

    def _prompt(self, index: int) -> bool:
        if index != self._granted or self._inbox.next_arrival is not None:
            return False
        self._oblige(self._scene.events[index].when or e.TRUE)
        return True

    def _is_subjects(self, when: e.Expression | None, walking: set[str]) -> bool:
        """Whether the condition is up to the subject, and not to an object that is still on its way."""
        if when is None or not walking.isdisjoint(names := e.free_objects(when)):
            return False
        signals = self._world.specification.signals
        awaited = (signals[node.name].kind for node in e.walk(when) if isinstance(node, e.Occurs))
        return self._scene.subject in names or "action" in awaited

    def _pace(self, when: e.Expression) -> None:
        """The subject covers the distance that is waited for, to and fro, in the microseconds after this instant."""
        subject, recorder = self._scene.subject or "", self._recorder
        if e.Measure("travelled", (subject,)) in e.walk(when):
            x, hop = self._world.entity(subject).values["x"], max(candidate_numbers(when)) / HOPS
            for count in range(1, HOPS + 1):
                recorder.t = (recorder.now + count) / 1e6
                recorder.change(subject, {"x": x + hop * (count % 2)})
                recorder.measure_travel()

    def _oblige(self, when: e.Expression) -> None:
        specification, subject, parts = self._world.specification, self._scene.subject, list(e.conjuncts(when))
        for part in parts:
            if isinstance(part, e.Occurs) and specification.signals[part.name].kind == "action":
                self._inbox.send(Message(0.0, part.name, self._inbox.arguments(part.arguments, {}), subject))
        if subject is None:
            return
        own = [part for part in parts if subject in e.free_objects(part) and e.is_spatial(part)]
        places = tuple(part for part in own if not reads_motion(part, subject))
        if places and (walk := plan_walk(self._world, 0, Move(subject, places), self.player.random)):
            x, y = walk.waypoints[-1]
            self._recorder.change(subject, {"x": x, "y": y, "heading": walk.heading})
        if paces := [part for part in own if part not in places and e.free_objects(part) == (subject,)]:
            self._recorder.change(subject, {"speed": speed_for(specification, subject, e.all_of(paces)) or 0.0})
