"""Keeps the objects that are carried or pushed at their places on their carriers.

The trace says who carries what by the value `CARRIER`. An object that is put down inside its carrier's footprint keeps
that value, though it no longer moves, until the two have come apart: so they never seem to collide.
"""

import math
from collections.abc import Callable, Collection, Mapping
from typing import Any

from situate.model.expression import CARRIER, MOTION_ANGLE
from situate.semantics import geometry
from situate.semantics.world import Entity
from situate.simulate.adapter import Simulation, State, Values
from situate.simulate.recorder import Recorder, measured

_ORIGIN = {"x": 0.0, "y": 0.0, "heading": 0.0}


class Loads:
    def __init__(self, recorder: Recorder, put: Callable[[str, Values], None]) -> None:
        self._recorder = recorder
        self._world = recorder.world
        self._put = put
        self._poses: dict[str, dict[str, float]] = {}  # of each load, as its carrier sees it; carriers come first
        self._parting: dict[str, None] = {}

    @property
    def ids(self) -> Collection[str]:
        """Of the objects that move with a carrier."""
        return self._poses.keys()

    def attach(self, id: str, carrier: str, simulation: Simulation) -> None:
        world = self._world
        self._parting.pop(id, None)
        self._poses[id] = carried_pose(world.entity(id).values, world.entity(carrier).values, _ORIGIN)
        self._recorder.change(id, {CARRIER: carrier})
        self._poses = dict(sorted(self._poses.items(), key=lambda item: len(world.chain_of(world.entity(item[0])))))
        _tell(simulation, id, carrier)

    def take_pose(self, id: str) -> None:
        """An event has put the object elsewhere. It is carried there from now on, and its own loads go with it."""
        if id in self._poses:
            values = self._world.entity(id).values
            self._poses[id] = carried_pose(values, self._world.entity(values[CARRIER]).values, _ORIGIN)
        self.follow()

    def detach(self, id: str, simulation: Simulation) -> None:
        if self._poses.pop(id, None) is None:
            return
        self._parting[id] = None
        self._recorder.change(id, {"speed": 0.0, MOTION_ANGLE: 0.0})
        _tell(simulation, id, None)
        self._free_parted()

    def remove(self, id: str, simulation: Simulation) -> None:
        """The object is about to disappear. What it carries stays behind."""
        carried = [
            load for load in (*self._poses, *self._parting) if self._world.entity(load).values.get(CARRIER) == id
        ]
        for load in (id, *carried):
            self.detach(load, simulation)
            if load in self._parting:
                self._free(load)

    def release_if_parting(self, id: str, former_carrier: str) -> None:
        """One that was put down may carry its former carrier in turn."""
        if id in self._parting and self._world.entity(id).values[CARRIER] == former_carrier:
            self._free(id)

    def _free_parted(self) -> None:
        for id in list(self._parting):
            load, *carriers = self._world.chain_of(self._world.entity(id))
            if not load.present:  # the simulator has taken it away
                del self._parting[id]
            elif not any(geometry.gap(load, carrier) <= 0 for carrier in carriers):
                self._free(id)

    def _free(self, id: str) -> None:
        del self._parting[id]
        self._recorder.change(id, {CARRIER: None})

    def mover_of(self, id: str) -> str:
        """The object that it moves with, in the end."""
        while id in self._poses:
            id = self._world.entity(id).values.get(CARRIER, "")
        return id

    def follow(self, before_moving: Callable[[Entity, Values], None] | None = None, *, of: str | None = None) -> None:
        """Puts each load, or each of one object's, where its carrier has taken it."""
        for id, pose in self._poses.items():
            load = self._world.entity(id)
            if not load.present or of not in (None, self.mover_of(id)):
                continue
            carrier = self._world.entity(load.values[CARRIER]).values
            if "x" in carrier:
                values = measured(load, _on(carrier, pose))
                if before_moving:
                    before_moving(load, values)
                self._recorder.change(id, values)
                self._put(id, load.values)

    def settle(self) -> None:
        """At the end of a step."""
        self.follow()
        self._free_parted()

    def added_to(self, state: State) -> State:
        """The simulator's state with the loads of what it drives, so that their contacts are found too."""
        if not self._poses:
            return state
        between = [(seconds, self._with_loads(objects)) for seconds, objects in state.between]
        return State(self._with_loads(state.objects), state.links, between)

    def _with_loads(self, objects: Mapping[str, Any]) -> dict[str, Any]:
        found = dict(objects)
        for id, pose in self._poses.items():
            carrier = self._world.entity(id).values.get(CARRIER, "")
            if found.get(carrier):
                found[id] = _on({**self._world.entity(carrier).values, **found[carrier]}, pose)
        return found


def carried_pose(load: Mapping[str, Any], before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, float]:
    """The pose of a load whose carrier goes from the one pose to the other."""
    turn = after.get("heading", 0.0) - before.get("heading", 0.0)
    offset = complex(load["x"] - before["x"], load["y"] - before["y"]) * complex(math.cos(turn), math.sin(turn))
    heading = math.remainder(load.get("heading", 0.0) + turn, math.tau)
    return {"x": after["x"] + offset.real, "y": after["y"] + offset.imag, "heading": heading}


def _on(carrier: Mapping[str, Any], pose: Mapping[str, float]) -> dict[str, float]:
    """It moves where its carrier does, whichever way it faces."""
    speed = carrier.get("speed", 0.0)
    angle = math.remainder(carrier.get(MOTION_ANGLE, 0.0) - pose["heading"], math.tau) if speed else 0.0
    return {**carried_pose(pose, _ORIGIN, carrier), "speed": speed, MOTION_ANGLE: angle}


def _tell(simulation: Simulation, id: str, carrier: str | None) -> None:
    """An adapter that has the method keeps a load from colliding with its carrier."""
    attach = getattr(simulation, "attach", None)
    if attach:
        attach(id, carrier)
