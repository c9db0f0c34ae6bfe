"""Lets one step pass for all that moves: what the simulator drives, and what situate walks or lets coast.

The two kinds take turns, the driven first, each against the other standing still. That is exact while they cannot
meet. Where they can, the step is cut into slices so thin that no walker moves further than its clearance in one.

The trace hears nothing of a step until it is over, since only then is it known where objects came closest. The
contacts and near misses are then written in the order of their times, and last the state at the step's end.
"""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

from situate.model.expression import MOTION_ANGLE
from situate.model.trace import Motion, microseconds
from situate.semantics import geometry
from situate.semantics.world import Entity
from situate.simulate.adapter import Commands, Simulation, SimulationError, State, Values
from situate.simulate.contact.contacts import Contacts
from situate.simulate.contact.near_misses import near_misses
from situate.simulate.contact.sweep import Paths, Trajectory, radius_of
from situate.simulate.motion_angles import with_motion_angles
from situate.simulate.recorder import Recorder
from situate.simulate.robots.drives import Drives
from situate.simulate.robots.own_motion import OwnMotion, least_motion
from situate.simulate.walking.motion import Movers
from situate.simulate.walking.surroundings import CLEARANCE

MOST_SLICES = 500
_THINNEST_SLICE = 100
"""Microseconds."""
_MOST_ACCELERATION = 10.0
"""Metres a second squared that an object is taken to gain at most, in judging whether it can reach a walker."""

_WALKED = ("x", "y", "heading", "speed", MOTION_ANGLE)

_Snapshot = dict[str, Values]
"""The attributes of all that moves, by id."""


class Stepper:
    def __init__(
        self,
        simulation: Simulation,
        recorder: Recorder,
        movers: Movers,
        subjects: Sequence[str],
        on_instant: Callable[[], None],
        most_slices: int,
    ) -> None:
        """`on_instant` is called at each instant between two steps, once that is recorded."""
        self._simulation = simulation
        self._recorder = recorder
        self._movers = movers
        self._subjects = subjects
        self._on_instant = on_instant
        self._most_slices = most_slices
        self._drives = Drives(simulation, subjects)
        self._advance = self._drives.advance
        self._paths = Paths()
        halt = getattr(simulation, "halt", None)
        self._contacts = Contacts(recorder, subjects, movers.loads, self._paths, halt, self._note_contact)
        self._own_motion = {subject: OwnMotion() for subject in subjects}
        self._met: list[tuple[int, _Snapshot]] = []  # the contacts of the present step, with their times
        self._moved_here: list[str] = []  # the objects that walked, coasted or were carried as it began

    @property
    def motion(self) -> Motion | None:
        """What the subjects have done of their own accord so far."""
        return least_motion(self._own_motion.values())

    def step(self, commands: Commands, end: int) -> None:
        """Leaves the recorder at the time `end`, in microseconds, with the step's changes written."""
        recorder, start = self._recorder, self._recorder.now
        self._met.clear()
        self._moved_here = [*self._movers.walkers, *self._movers.coasting, *self._movers.loads.ids]
        walking = list(self._movers.walkers)
        self._paths.clear()
        self._contacts.begin_step()
        recorder.hold_changes()
        try:
            self._move(commands, start, end)
        except SimulationError:
            # The trace of the failed run shows the contacts, so that a violation stands.
            self._write_instants(self._met, start, end)
            raise
        instants = [*self._met, *self._near_misses(start, end)]
        if instants:
            at_end = self._snapshot()
            self._write_instants(instants, start, end)
            self._restore(at_end)
        recorder.go_to(end)
        recorder.follow(self._final_state(walking), exact=self._contacts.touching)
        self._movers.loads.settle()
        recorder.write_changes()

    def _move(self, commands: Commands, start: int, end: int) -> None:
        contacts, count = self._contacts, self._slice_count(end - start)
        times = [start + (end - start) * index // count for index in range(count + 1)]
        if not self._advance:
            # This simulator takes whole steps, and the slices then follow its way through the step.
            self._drives.step(commands)
            self._take_state(start, end)
        for begin, finish in pairwise(times):
            is_last = finish == end
            if self._advance:
                self._advance(commands, (finish - begin) / 1e6)
                self._take_state(begin, finish)
            contacts.follow(begin / 1e6, finish / 1e6, is_last=is_last)
            if self._advance or is_last:
                self._watch_subjects(commands)
            self._recorder.go_to(finish)
            if self._movers.any_move or not is_last:
                contacts.place_at(finish / 1e6)
                # The movers' ways matter only against a driven subject's.
                has_met = self._movers.move(begin, finish, self._paths if contacts.driven else None)
                if has_met and not is_last:
                    self._note_contact(finish / 1e6)

    def _final_state(self, walking: list[str]) -> State:
        """The simulator's. Where a test walks an object that is also driven, the walk has the last word."""
        state = self._contacts.final_state()
        loads = self._movers.loads.ids
        if not walking and not loads:
            return state
        objects = {id: values for id, values in state.objects.items() if id not in loads}
        for id in walking:
            reported = objects.get(id)
            if reported:
                objects[id] = {name: value for name, value in reported.items() if name not in _WALKED}
        return State(objects, state.links)

    def _take_state(self, start: int, end: int) -> None:
        state = with_motion_angles(self._simulation.state(), self._recorder.world, (end - start) / 1e6)
        state = self._movers.loads.added_to(state)
        self._recorder.driven = state.objects
        self._contacts.expect(state, start / 1e6, end / 1e6)

    def _watch_subjects(self, commands: Commands) -> None:
        for subject, own_motion in self._own_motion.items():
            if own_motion.motion == "drove":
                continue
            free_way = self._contacts.before_impact(subject)
            if free_way:
                own_motion.watch(*free_way, commands[subject], has_speed=self._contacts.has_speed(subject))

    def _note_contact(self, seconds: float) -> None:
        self._met.append((microseconds(seconds), self._snapshot()))

    def _snapshot(self) -> _Snapshot:
        world = self._recorder.world
        # An object may get its first angle later in the step, and must not keep that when this is restored.
        return {id: {MOTION_ANGLE: 0.0, **world.entity(id).values} for id in (*self._paths.ids, *self._moved_here)}

    def _restore(self, snapshot: _Snapshot) -> None:
        for id, values in snapshot.items():
            self._recorder.change(id, values)

    def _near_misses(self, start: int, end: int) -> list[tuple[int, _Snapshot]]:
        contacts, world = self._contacts, self._recorder.world
        subjects = [subject for subject in self._subjects if subject in contacts.driven]
        if not subjects:
            return []
        # A driven object that has left, or was put elsewhere, has no way to follow.
        lost = [id for id in self._recorder.driven if id not in contacts.driven]
        moving: dict[str, Trajectory | None] = {**self._paths.trajectories(end / 1e6), **dict.fromkeys(lost)}
        instants = [start, *(min(time, end) for time, _ in self._met), end]
        found = []
        for time in near_misses(world, subjects, moving, instants, contacts.walls):
            snapshot = {id: contacts.values_at(way, time / 1e6) for id, way in moving.items() if way}
            found.append((time, snapshot))
        return found

    def _write_instants(self, instants: list[tuple[int, _Snapshot]], start: int, end: int) -> None:
        recorder = self._recorder
        recorder.undo_changes()
        recorder.go_to(start)
        for time, snapshot in sorted(instants, key=lambda instant: instant[0]):
            self._restore(snapshot)
            recorder.go_between(time, end)
            recorder.write_changes()
            recorder.hold_changes()
            self._on_instant()

    def _slice_count(self, length: int) -> int:
        """Into how many slices a step of so many microseconds is cut."""
        most = min(self._most_slices, length // _THINNEST_SLICE)
        if most <= 1 or not self._movers.any_move:
            return 1
        seconds, fastest = length / 1e6, 0.0
        for id, speed in self._movers.speeds().items():
            if speed > fastest and self._may_meet_any(self._recorder.world.entity(id), speed, seconds):
                fastest = speed
        return max(1, min(math.ceil(fastest * seconds / CLEARANCE - 1e-9), most))

    def _may_meet_any(self, mover: Entity, speed: float, seconds: float) -> bool:
        """Whether a solid that moves as well, or may start to, is within the mover's reach."""
        solids, coasting = self._recorder.world.solids, self._movers.coasting
        if mover not in solids:
            return False
        for other in solids:
            # Walkers wait for each other, so two of them never meet.
            may_collide = other.id in self._recorder.driven or other.id in coasting or mover.id in coasting
            other_speed = other.values.get("speed", 0.0)
            if other is mover or not may_collide or not (other_speed or other.id in self._subjects):
                continue
            reach = (speed + other_speed + _MOST_ACCELERATION * seconds / 2) * seconds + CLEARANCE
            is_near = geometry.distance(mover, other) <= reach + radius_of(mover) + radius_of(other)
            if is_near and not self._recorder.world.are_joined(mover, other):
                return True
        return False
