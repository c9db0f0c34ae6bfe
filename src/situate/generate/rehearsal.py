"""Plays a scene ahead of any run, to see which goals a run can tick.

A rehearsal is the simulation loop with a simulator in which nothing moves, and no system under test. The subject
stands still, except that a stand-in does whatever an event waits for the subject to do. The time in which nothing
can happen is skipped, so the cost follows the number of events and the length of the walks, and not the test's length.
Robots with missions do drive: see `missions/rehearsal.py`.
"""

from msgspec.structs import replace

from situate.coverage.outputs import reads_output
from situate.coverage.triggers import reads_motion
from situate.generate.missions.rehearsal import rehearse_missions
from situate.generate.playing import Rehearsed, StillSimulation, outputs_for, telling
from situate.generate.stimuli import speed_for
from situate.generate.timeline import candidate_numbers
from situate.model import expression as e
from situate.model.event import Event, Move, Walking
from situate.model.scene import Scene
from situate.model.specification import Specification
from situate.model.trace import TRACE_VERSION, End, Header, Message, Record, microseconds
from situate.placement.live import plan_walk
from situate.simulate.loop import SimulationLoop
from situate.simulate.world.events import EventState
from situate.sut.controller import Observation
from situate.sut.reply import Reply

STEP = 100_000
"""Microseconds between the instants of a walk."""
MAX_INSTANTS = 3000
HOPS = 100
"""In how many hops the stand-in covers a distance that an event waits for."""


def rehearse(specification: Specification, scene: Scene, expected: tuple[Event, ...], until: float) -> list[Record]:
    """The trace of a rehearsal. `expected` are events that stand for what the subject is expected to do."""
    return play(specification, scene, expected, until).records


def play(specification: Specification, scene: Scene, expected: tuple[Event, ...], until: float) -> Rehearsed:
    """Like `rehearse`, but it also tells whether the scene's missions could be done."""
    if scene.assignments:
        return rehearse_missions(specification, scene, expected, until)
    records = _Rehearsal(specification, scene, expected, microseconds(until)).play()
    driven = scene.subjects if scene.drivers else ()
    header = Header(version=TRACE_VERSION, until=until, si=True, simulator="rehearsal", driven=driven)
    return Rehearsed([header, *records, End(until)])


def _silent_controller(observation: Observation) -> Reply:
    return Reply()


class _Rehearsal:
    """Chooses the loop's next step, and plays the subject's part."""

    def __init__(self, specification: Specification, scene: Scene, expected: tuple[Event, ...], until: int) -> None:
        self._specification = specification
        self._scene = replace(scene, events=scene.events + expected)
        self._first_expected = len(scene.events)
        self._until = until
        self._instants = 0
        self._granted: int | None = None  # the event whose `when` the stand-in brings about at the next step
        self._records: list[Record] = []
        self._simulation = StillSimulation()
        # Slices find contacts with what is driven, which no goal of a rehearsal rests on.
        self._loop = SimulationLoop(
            specification, self._scene, self._simulation, self._keep, prompt=self._prompt, most_slices=1
        )
        self._recorder = self._loop.recorder

    def play(self) -> list[Record]:
        self._loop.start(self._simulation.state(), _silent_controller)
        self._loop.run(_silent_controller, self._next_step)
        return self._records

    def _keep(self, records: list[Record]) -> None:
        self._records += telling(records)

    def _next_step(self, now: int) -> int | None:
        """The next time at which anything can happen."""
        loop = self._loop
        waiting = loop.player.waiting()
        watching = [state for state in waiting if state.due is None and state.earliest <= now]  # for their `when`
        self._granted = self._event_to_grant(waiting, watching)
        if self._granted is not None:
            self._travel_for(self._scene.events[self._granted].when or e.TRUE)

        times = [state.earliest for state in waiting]
        if loop.inbox.next_arrival is not None:
            times.append(loop.inbox.next_arrival)
        if loop.player.next_due is not None:
            times.append(max(loop.player.next_due, now + STEP))
        may_come_true = watching and (loop.movers.coasting or self._recorder.world.messages)
        if loop.movers.walkers or self._granted is not None or may_come_true:
            times.append(now + STEP)

        self._instants += 1
        if self._instants >= MAX_INSTANTS:
            return None
        return min((time for time in times if now < time <= self._until), default=None)

    def _event_to_grant(self, waiting: list[EventState], watching: list[EventState]) -> int | None:
        """The first event that waits for the subject. What is expected of the subject goes before the scene's own."""
        if (
            self._specification.assumptions
        ):  # what keeps one is marked `maybe`: it answers the subject, and asks nothing
            watching = [state for state in watching if not state.event.maybe]
        under_way = set(self._loop.movers.walkers)
        for state in waiting:
            if isinstance(state.event, Walking) and state.event.when is None and state.retry is None:
                under_way.add(state.event.object)
        up_to_subject = {state.index for state in waiting if self._is_up_to_subject(state.event.when, under_way)}
        expected = [state for state in waiting if state.index >= self._first_expected]
        is_owing = any(state.due is not None or state.index in up_to_subject for state in expected)
        for state in watching:
            if state.index in up_to_subject and (state in expected or not is_owing):
                return state.index
        return None

    def _is_up_to_subject(self, when: e.Expression | None, under_way: set[str]) -> bool:
        """Whether the condition is up to a subject, and not to an object that is still on its way."""
        if when is None:
            return False
        names = set(e.free_objects(when))
        if not names.isdisjoint(under_way):
            return False
        return not names.isdisjoint(self._scene.subjects) or any(map(self._is_action, e.walk(when)))

    def _is_action(self, node: e.Expression) -> bool:
        return isinstance(node, e.Occurs) and self._specification.signals[node.name].kind == "action"

    def _travel_for(self, when: e.Expression) -> None:
        """A subject covers the distance that is waited for, to and fro, in the microseconds after this instant."""
        recorder, now = self._recorder, self._recorder.now
        for subject in self._scene.subjects:
            if e.Measure("travelled", (subject,)) not in e.walk(when):
                continue
            home = recorder.world.entity(subject).values["x"]
            away = home + max(candidate_numbers(when)) / HOPS
            for hop in range(1, HOPS + 1):
                recorder.go_to(recorder.now + 1)
                recorder.change(subject, {"x": away if hop % 2 else home})
                recorder.measure_travel()
        recorder.go_to(now)  # the next step counts from the instant itself

    def _prompt(self, index: int) -> bool:
        """Brings about the granted event's `when`, once the subject has received all that is on its way."""
        inbox = self._loop.inbox
        if index != self._granted or inbox.next_arrival is not None:
            return False
        conditions = list(e.conjuncts(self._scene.events[index].when or e.TRUE))
        for condition in conditions:
            if isinstance(condition, e.Occurs) and self._is_action(condition):
                arguments = inbox.arguments(condition.arguments, {})
                inbox.send(Message(0.0, condition.name, arguments, self._loop.controlled))
        for subject in self._scene.subjects:
            own = [one for one in conditions if subject in e.free_objects(one) and e.is_spatial(one)]
            self._move_subject(subject, own)
            shown = [one for one in conditions if reads_output(self._specification, one)]
            self._recorder.change(subject, outputs_for(self._recorder.world, subject, e.all_of(shown)))
        return True

    def _move_subject(self, subject: str, conditions: list[e.Expression]) -> None:
        """Puts it at a place that it could drive to, and gives it a speed, at which the conditions hold."""
        recorder = self._recorder
        of_place = tuple(one for one in conditions if not reads_motion(one, subject))
        if of_place:
            walk = plan_walk(recorder.world, 0, Move(subject, of_place), self._loop.player.random)
            if walk:
                x, y = walk.waypoints[-1]
                recorder.change(subject, {"x": x, "y": y, "heading": walk.heading})
        of_speed = [one for one in conditions if one not in of_place and e.free_objects(one) == (subject,)]
        if of_speed:
            recorder.change(subject, {"speed": speed_for(self._specification, subject, e.all_of(of_speed)) or 0.0})
