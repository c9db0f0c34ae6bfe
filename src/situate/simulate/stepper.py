"""Lets one step pass for all that moves: what the simulator drives, and what situate walks or lets coast.

The two kinds take turns, the driven first, each against the other standing still. That is exact while they cannot
meet. Where they can, the step is cut into slices so thin that no walker moves further than its clearance in one.
"""

import math
from collections.abc import Callable, Mapping

from situate.model.trace import microseconds
from situate.semantics import geometry
from situate.simulate.adapter import Simulation
from situate.simulate.contacts import Contacts
from situate.simulate.events import EventPlayer
from situate.simulate.motion import CLEARANCE
from situate.simulate.own_motion import OwnMotion
from situate.simulate.recorder import Recorder
from situate.simulate.sweep import radius_of
from situate.sut.reply import Json

MOST_SLICES = 500
_BRISK = 10.0
"""Metres a second squared that an object is taken to gain at most, in judging whether it can reach a walker."""


class Stepper:
    def __init__(
        self,
        simulation: Simulation,
        recorder: Recorder,
        player: EventPlayer,
        subject: str | None,
        step: float,
        on_contact: Callable[[], None],
    ) -> None:
        """`on_contact` is called at each instant between two steps."""
        self._simulation, self._recorder, self._player, self._subject = simulation, recorder, player, subject
        self._step, self._on_contact = microseconds(step), on_contact
        self._advance = getattr(simulation, "advance", None)
        self._contacts = Contacts(recorder, subject, getattr(simulation, "halt", None), on_contact)
        self.own_motion = OwnMotion()

    def step(self, command: Mapping[str, Json]) -> None:
        """Leaves the recorder at the next step's time, with its changes written."""
        recorder, contacts, slices = self._recorder, self._contacts, self._slices()
        times = [recorder.now + self._step * index // slices for index in range(slices + 1)]
        contacts.begin_step()
        recorder.hold_changes()
        if not self._advance:
            self._simulation.step(command)
            self._take_state(times[0], times[-1])
        for index in range(1, slices + 1):
            start, end, is_last = times[index - 1], times[index], index == slices
            if self._advance:
                self._advance(command, (end - start) / 1e6)
                self._take_state(start, end)
            contacts.follow(start / 1e6, end / 1e6, is_last=is_last)
            if self._advance or is_last:
                self._watch_subject(command)
            recorder.go_to(end)
            if is_last:
                recorder.follow(contacts.final_state(), exact=contacts.touching)
            else:
                contacts.place_at(recorder.t)
            has_met = self._player.move((end - start) / 1e6)
            if has_met and not is_last:
                self._on_contact()
        recorder.write_changes(go_on_holding=False)

    def _take_state(self, start: int, end: int) -> None:
        state = self._simulation.state()
        self._recorder.driven = state.objects
        self._contacts.expect(state, start / 1e6, end / 1e6)

    def _watch_subject(self, command: Mapping[str, Json]) -> None:
        contacts, subject = self._contacts, self._subject or ""
        if self.own_motion.motion == "drove":
            return
        if way := contacts.before_impact(subject):
            self.own_motion.watch(*way, command, has_speed=contacts.has_speed(subject))

    def _slices(self) -> int:
        world, player, seconds = self._recorder.world, self._player, self._step / 1e6
        fastest = 0.0
        for id, pace in player.paces().items():
            mover = world.entity(id)
            for other in world.solids if mover in world.solids and pace > fastest else ():
                # Walkers wait for each other, so two of them never meet.
                is_blind = other.id in self._recorder.driven or other.id in player.coasting or id in player.coasting
                speed = other.values.get("speed", 0.0)
                if other is mover or not is_blind or not (speed or other.id == self._subject):
                    continue
                reach = (pace + speed + _BRISK * seconds / 2) * seconds + CLEARANCE
                if geometry.distance(mover, other) <= reach + radius_of(mover) + radius_of(other):
                    fastest = pace
        return max(1, min(math.ceil(fastest * seconds / CLEARANCE - 1e-9), MOST_SLICES, self._step // 100))
