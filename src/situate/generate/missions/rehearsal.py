"""Rehearses a scene whose robots have missions: stand-ins drive them, and do what the events wait for them to do.

A stand-in makes no wait come true by a jump. It sends an awaited action, or sets an awaited output, only once the rest
of the condition holds and it is near the objects in question. So a wait that its way does not lead to is missed, as it
would be in a run. The cost follows the length of the ways. Times are in microseconds.
"""

from dataclasses import dataclass

from situate.base.remembering import remembering_last
from situate.coverage.agency import Agency
from situate.coverage.missions import UNDER_WAY
from situate.coverage.outputs import reads_output
from situate.generate.missions.pace import Pace
from situate.generate.missions.stand_in import StandIn
from situate.generate.playing import Rehearsed, StillSimulation, outputs_for, telling
from situate.generate.stimuli import speed_for
from situate.model import expression as e
from situate.model.event import Event, Send
from situate.model.expression import Expression
from situate.model.scene import Scene
from situate.model.specification import Specification
from situate.model.trace import TRACE_VERSION, End, Header, Record, microseconds
from situate.semantics.matcher import evaluate
from situate.simulate.adapter import Commands
from situate.simulate.loop import SimulationLoop
from situate.simulate.stepper import Stepper
from situate.simulate.walking.walker import PATIENCE
from situate.simulate.world.events import EventState
from situate.sut.controller import Observation
from situate.sut.reply import Reply

STEP = 100_000
CRUISE = 400_000
"""Between two instants while something happens, and while the robots only drive."""
HELD = 2_000_000
SLOWED = 500_000
"""For how long a stand-in keeps an output, and a speed, that was waited for."""
MAX_INSTANTS = 3000

_pace_of = remembering_last(Pace)


def rehearse_missions(
    specification: Specification, scene: Scene, expected: tuple[Event, ...], until: float
) -> Rehearsed:
    return _MissionRehearsal(specification, scene, expected, until).play()


@dataclass
class _Expectation:
    """A wait of the plan that no event of the test stands for, or an action with the values that a trigger needs."""

    event: Event
    since: int | None = None  # when the event before it had happened


class _HoppingStepper(Stepper):
    """Goes from step to step, and seeks no contacts between them: stand-ins drive through each other."""

    def step(self, commands: Commands, end: int) -> None:
        recorder, start = self._recorder, self._recorder.now
        recorder.hold_changes()
        recorder.go_to(end)
        recorder.follow(self._simulation.state())
        self._movers.move(start, end, None)
        self._movers.loads.settle()
        recorder.write_changes()


class _MissionRehearsal:
    def __init__(self, specification: Specification, scene: Scene, expected: tuple[Event, ...], until: float) -> None:
        self._specification = specification
        self._scene = scene
        self._agency = agency = Agency(specification)
        self._pace = pace = _pace_of(specification)
        self._until = microseconds(until)
        self._records: list[Record] = []
        self._simulation = StillSimulation()
        self._loop = loop = SimulationLoop(specification, scene, self._simulation, self._keep)
        loop.stepper = _HoppingStepper(self._simulation, loop.recorder, loop.movers, scene.subjects, lambda: None, 1)
        self._recorder = loop.recorder
        self._world = loop.recorder.world
        self._stand_ins = {one.robot: StandIn(agency, pace, scene, loop, one) for one in scene.assignments}
        self._first = self._stand_ins.get(scene.subject or "") or next(iter(self._stand_ins.values()))
        self._expected = [_Expectation(event) for event in expected]
        self._held: dict[tuple[str, str], int] = {}  # until when each robot's output stays set
        self._is_busy = False  # a stand-in has just done something, which the next step must see
        self._instants = 0
        waits = (event.when for mission in specification.missions.values() for event in mission.events)
        self._own_waits = {_outline(when) for when in waits if when}

    def play(self) -> Rehearsed:
        self._loop.start(self._simulation.state(), self._control)
        self._loop.run(self._control, self._next_step)
        stand_ins, scene = self._stand_ins.values(), self._scene
        is_done = self._loop.missions.done_at is not None
        obstacles = [one.obstacle for one in stand_ins if one.obstacle]
        late = (one for one in stand_ins if one.done and one.is_way_known and not one.is_finished)
        obstacles += [f"{one.id} would not be done in time" for one in late]
        missions = {assignment.robot: assignment.mission for assignment in scene.assignments}
        end = self._recorder.t
        header = Header(
            version=TRACE_VERSION,
            until=end,
            si=True,
            simulator="rehearsal",
            driven=scene.subjects,
            missions=tuple(missions.get(id, "") for id in scene.subjects),
        )
        obstacle = obstacles[0] if obstacles and not is_done else ""
        return Rehearsed([header, *self._records, End(end)], obstacle, self._first.is_way_known)

    def _keep(self, records: list[Record]) -> None:
        self._records += telling(records)

    def _control(self, observation: Observation) -> Reply:
        stand_in = self._stand_ins.get(observation["id"] or "")
        if stand_in is None or not self._world.entity(stand_in.id).present:
            return Reply()
        stand_in.hear(observation["messages"])
        self._release_outputs(stand_in)
        watching = [state for state in self._loop.player.waiting() if self._is_watching(state)]
        own = [state.event.when for state in watching if self._is_missions(state, stand_in)]
        if not stand_in.is_finished:
            stand_in.head_for(own[0] if own else stand_in.done)
        self._meet_expectation(stand_in)
        for state in watching:
            if state.event.when not in own or stand_in.has_arrived:
                self._grant(stand_in, state.event.when or e.TRUE, is_missions=state.event.when in own)
        if stand_in.has_arrived and stand_in.is_way_known and not stand_in.is_finished and not self._has_more(stand_in):
            self._finish(stand_in)
        return Reply()

    def _next_step(self, now: int) -> int | None:
        loop, stand_ins = self._loop, self._stand_ins.values()
        self._instants += 1
        waiting = loop.player.waiting()
        if loop.missions.done_at is not None or self._instants >= MAX_INSTANTS or self._is_over(waiting):
            return None
        for state in waiting:
            # A search for room that fails is dear. So the longer it has failed, the less often it is repeated.
            if state.event.maybe and state.retry == now + PATIENCE and state.first_tried is not None:
                state.retry += 2 * (now - state.first_tried)
        times = [state.earliest for state in waiting]
        times += [loop.inbox.next_arrival or 0, loop.player.next_due or 0]
        is_busy = self._is_busy or loop.movers.walkers or self._world.messages
        times.append(now + (STEP if is_busy else CRUISE))
        self._is_busy = False
        # What is due within the present step waits for its end, as in a run.
        later = min(max(time, now + STEP) for time in times if time > now)
        if later > self._until:
            return None
        for stand_in in stand_ins:
            if self._world.entity(stand_in.id).present:
                self._simulation.poses[stand_in.id] = stand_in.advance(now, later)
        return later

    def _is_over(self, waiting: list[EventState]) -> bool:
        """Whether all has been seen, although the loop cannot tell that the missions are done."""
        stand_ins = self._stand_ins.values()
        if any(one.obstacle for one in stand_ins):
            return all(state.event.when is not None or state.event.maybe for state in waiting)
        if self._is_busy or not all(one.has_set_off for one in stand_ins):
            return False
        if all(one.is_finished and one.done for one in stand_ins):
            return True
        is_under_way = any(one.is_way_known and not one.is_finished for one in stand_ins)
        is_awaited = self._expected or self._loop.movers.walkers or any(not state.event.maybe for state in waiting)
        return not is_under_way and not is_awaited and self._world.entity(self._first.id).travelled >= self._pace.near

    def _is_watching(self, state: EventState) -> bool:
        """What is marked `maybe` only answers the robot, and asks nothing of it."""
        is_asking = state.event.when is not None and not state.event.maybe
        return is_asking and state.due is None and state.earliest <= self._recorder.now

    def _is_missions(self, state: EventState, stand_in: StandIn) -> bool:
        """Whether the event is a step of this robot's mission, and no disturbance."""
        when = state.event.when
        return when is not None and _outline(when) in self._own_waits and stand_in.id in e.free_objects(when)

    def _has_more(self, stand_in: StandIn) -> bool:
        """Whether its mission has a further step, or an order is still to come."""
        if self._loop.inbox.next_arrival is not None and self._is_busy:
            return True
        for state in self._loop.player.waiting():
            event = state.event
            is_order = isinstance(event, Send) and event.name in self._agency.orders and event.receiver == stand_in.id
            if (is_order and event.when is None) or (self._is_missions(state, stand_in) and not event.maybe):
                return True
        return False

    def _finish(self, stand_in: StandIn) -> None:
        """Does the first of what ends the mission, unless the plan expects another ending."""
        stand_in.is_finished = self._is_busy = True
        endings = [one.event for one in self._expected if self._is_ending(one.event)]
        if endings and isinstance(endings[0], Send):
            stand_in.act(endings[0].name, endings[0].arguments)
        elif stand_in.done:
            done = stand_in.done
            self._do(stand_in, list(e.conjuncts(done.operands[0] if isinstance(done, e.Or) else done)))

    def _is_ending(self, event: Event) -> bool:
        return isinstance(event, Send) and event.name in self._agency.endings

    def _meet_expectation(self, stand_in: StandIn) -> None:
        now = self._recorder.now
        for expectation in list(self._expected):
            event = expectation.event
            if event.after is not None and not self._loop.player.states[event.after].has_happened:
                continue
            expectation.since = now if expectation.since is None else expectation.since
            if self._is_ending(event) or now < expectation.since + microseconds(event.delay):
                continue
            if not self._world.entity(stand_in.id).travelled:
                continue
            holds = event.when is None or evaluate(self._world, event.when)
            if not holds:
                self._grant(stand_in, event.when or e.TRUE)
            elif not isinstance(event, Send):
                self._expected.remove(expectation)
            elif (event.sender or self._first.id) == stand_in.id and self._is_near(
                stand_in, event.name, event.arguments
            ):
                stand_in.act(event.name, event.arguments, event.receiver)
                self._expected.remove(expectation)
                self._is_busy = True

    def _grant(self, stand_in: StandIn, when: Expression, *, is_missions: bool = False) -> None:
        """Does its part of the condition, if that is all that is lacking."""
        lacking = [part for part in e.conjuncts(when) if not evaluate(self._world, part)]
        if is_missions and len(lacking) == 1 and isinstance(lacking[0], e.Or):
            lacking = list(e.conjuncts(lacking[0].operands[0]))
        if not lacking or not all(self._is_up_to(stand_in, part) for part in lacking):
            return
        expected = {one.event.name for one in self._expected if isinstance(one.event, Send)}
        for part in lacking:
            if isinstance(part, e.Occurs) and not is_missions:
                is_left = part.name in expected or part.name in self._agency.endings
                if is_left or not self._is_near(stand_in, part.name, part.arguments):
                    return
        self._do(stand_in, lacking)

    def _is_up_to(self, stand_in: StandIn, condition: Expression) -> bool:
        if isinstance(condition, e.Occurs):
            return self._agency.is_action(condition) and (condition.robot or self._first.id) == stand_in.id
        if stand_in.id not in e.free_objects(condition):
            return False
        return reads_output(self._specification, condition) or _is_own_speed(condition)

    def _do(self, stand_in: StandIn, conditions: list[Expression]) -> None:
        now = self._recorder.now
        for condition in conditions:
            if isinstance(condition, e.Occurs) and self._agency.is_action(condition):
                stand_in.act(condition.name, condition.arguments)
                self._is_busy = True
        if speeds := [condition for condition in conditions if _is_own_speed(condition)]:
            speed = speed_for(self._specification, stand_in.id, e.all_of(speeds))
            if speed is not None:
                stand_in.slow_to(speed, now + SLOWED)
        if outputs := [condition for condition in conditions if reads_output(self._specification, condition)]:
            values = outputs_for(self._world, stand_in.id, e.all_of(outputs))
            if values and not any((stand_in.id, name) in self._held for name in values):
                self._recorder.change(stand_in.id, values)
                self._held |= {(stand_in.id, name): now + HELD for name in values}
                self._is_busy = True

    def _release_outputs(self, stand_in: StandIn) -> None:
        for (id, name), until in list(self._held.items()):
            if id == stand_in.id and until <= self._recorder.now:
                del self._held[id, name]
                self._recorder.change(id, {name: None})

    def _is_near(self, stand_in: StandIn, action: str, arguments: tuple[e.Argument, ...]) -> bool:
        """Whether it is under way, and near each place that the action names; or if that is left open, near any."""
        given = {argument.parameter: argument.object for argument in arguments}
        for parameter in self._specification.signals[action].parameters:
            if parameter.is_object and self._agency.is_place(parameter.type):
                named = given.get(parameter.name)
                places = [named] if named else [entity.id for entity in self._world.instances(parameter.type)]
                gaps = (evaluate(self._world, e.Measure("gap", (stand_in.id, id))) for id in places)
                if not any(gap is not None and gap <= self._pace.near for gap in gaps):
                    return False
        return self._world.entity(stand_in.id).travelled >= UNDER_WAY


def _is_own_speed(condition: Expression) -> bool:
    leaves = [node for node in e.walk(condition) if isinstance(node, e.Read | e.Measure)]
    is_speed = all(isinstance(node, e.Read) and node.attribute == "speed" for node in leaves)
    return bool(leaves) and is_speed and len(e.free_objects(condition)) == 1


def _outline(condition: Expression) -> frozenset[str]:
    """The words in a condition, which stay as they are when its objects are named and its ranges drawn."""
    nodes = list(e.walk(condition))
    names = {node.name for node in nodes if isinstance(node, e.Occurs | e.Measure)}
    return frozenset(names | {node.attribute for node in nodes if isinstance(node, e.Read)})
