"""Follows what a simulator drives between two of its states, and makes an instant of each contact on the way.

The instant shows the two objects touching, with their speeds before the impact. The simulator then keeps them apart by
its own physics, or is told to halt them. If it does neither, and the subject goes on into a solid, the run fails.

Only pairs that are near enough to meet are swept, so a step costs one distance for each driven object and each solid.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from situate.model.metamodel import ROOT
from situate.semantics import footprint as plane
from situate.semantics import geometry
from situate.semantics.world import Entity
from situate.simulate.adapter import SimulationError, State, Values
from situate.simulate.recorder import DIGITS, Recorder, measured
from situate.simulate.sweep import STRIDE, Body, Pose, core_of, figure_of, first_contact, radius_of, wall_body

_HARDEST = 10.0
"""Metres a second squared. An object that moves much further than its speeds and this allow has been put elsewhere."""
_FASTER = 0.01
"""Metres a second by which a further contact of two objects within one step must be faster, to be worth an instant."""

_line = lru_cache(maxsize=1024)(plane.line)

Halt = Callable[[str, Values], Values]


class _Pair(NamedTuple):
    driven: Body
    other: Body
    is_solid: bool  # both are


class Contacts:
    def __init__(
        self, recorder: Recorder, subject: str | None, halt: Halt | None, on_instant: Callable[[], None]
    ) -> None:
        """`on_instant` is called when the recorder shows a contact, at the time of that."""
        self._recorder, self._world, self._subject = recorder, recorder.world, subject
        self._halt, self._on_instant = halt, on_instant
        self.driven: dict[str, Body] = {}
        self.touching: set[str] = set()  # the driven objects that touch a solid, where `follow` has left them
        self._free: dict[str, tuple[Pose, Pose]] = {}  # of each way, the ends of the part before any contact
        self._halted: dict[str, Values] = {}
        self._shown: dict[tuple[str, str], float] = {}  # the pairs that have met in this step, and how fast
        self._state = State({})

    def begin_step(self) -> None:
        self._shown.clear()

    def expect(self, state: State, start: float, end: float) -> None:
        """Takes the ways from where the objects are in the world at `start` to where they are in `state` at `end`."""
        self._state, self.driven, self._halted, self._free = state, {}, {}, {}
        for id, values in state.objects.items():
            entity = self._world.entity(id)
            if values is None or not entity.present or (figure := figure_of(entity)) is None:
                continue
            if "x" not in entity.values or "y" not in entity.values:
                continue
            poses = [_pose(start, entity, {})]
            for seconds, objects in state.between:
                if id in objects and poses[-1].t < start + seconds < end - 1e-9:
                    poses.append(_pose(start + seconds, entity, objects[id]))
            poses.append(_pose(end, entity, values))
            if "speed" not in values or not _is_jump(poses):
                self.driven[id] = Body(id, poses, figure)
                self._free[id] = poses[0], poses[-1]

    def follow(self, start: float, end: float, *, is_last: bool) -> None:
        """Shows the contacts in this part of the ways. With `is_last`, the step's own instant comes at its end."""
        pairs = list(self._near_pairs())
        if not pairs:
            self.touching.clear()
            return
        self._note_touching(pairs, start)
        if self._halt is None:
            for pair in pairs:
                self._check_passage(pair, start, end)
        while found := self._next_contact(pairs, start, end):
            time, pair = found
            start = min(time, end)
            if pair.is_solid:
                self._meet(pair, time, end)
                pairs = list(self._near_pairs()) if self._halt else pairs
            else:
                if not (is_last and _gap(pair, end) <= 0):
                    self._show(pair, time, end)
                pairs.remove(pair)
        self._note_touching(pairs, end)

    def place_at(self, time: float) -> None:
        """Puts the driven objects where they are at that time."""
        for id, body in self.driven.items():
            self._place(id, body.pose_at(time), is_exact=id in self.touching)

    def before_impact(self, id: str) -> tuple[Pose, Pose] | None:
        """Where a driven object started its way, and where it was when it first touched a solid or the way ended."""
        ends = self._free.get(id)
        return ends if ends and ends[0].t < ends[1].t else None

    def has_speed(self, id: str) -> bool:
        return "speed" in (self._state.objects[id] or ())

    def final_state(self) -> State:
        """The simulator's, but for the objects that have been halted since."""
        if not self._halted:
            return self._state
        objects = dict(self._state.objects)
        for id, values in self._halted.items():
            objects[id] = {**(objects[id] or {}), **values}
        return State(objects, self._state.links)

    def _near_pairs(self) -> Iterator[_Pair]:
        """Each driven solid with the other solids and the walls; and the subject with all else that has a place."""
        world, done = self._world, set[str]()
        walls = geometry.walls(world) if world.walled else []
        for id, body in self.driven.items():
            is_solid = world.entity(id) in world.solids
            if not is_solid and id != self._subject:
                continue
            done.add(id)
            _, x, y, _, _ = body.poses[0]
            reach = body.radius + body.length + STRIDE
            for entity in world.instances(ROOT) if id == self._subject else world.solids:
                are_solid = is_solid and entity in world.solids
                if entity.id == id or (are_solid and entity.id in done) or entity in world.walled:
                    continue
                if other := self._body_near(entity, x, y, reach):
                    yield _Pair(body, other, are_solid)
            for wall in walls if is_solid else ():
                if _line(*wall).distance(x, y) <= reach:
                    yield _Pair(body, wall_body(*wall), True)

    def _body_near(self, entity: Entity, x: float, y: float, reach: float) -> Body | None:
        if body := self.driven.get(entity.id):
            start = body.poses[0]
            return body if math.hypot(start.x - x, start.y - y) <= reach + body.radius + body.length else None
        values = entity.values
        if entity.id in self._state.objects or "x" not in values or "y" not in values:  # it has left, or has no place
            return None
        if math.hypot(values["x"] - x, values["y"] - y) > reach + radius_of(entity):
            return None
        figure = figure_of(entity)
        return figure and Body(entity.id, [_pose(0.0, entity, {})], figure)

    def _note_touching(self, pairs: list[_Pair], time: float) -> None:
        self.touching.clear()
        for pair in pairs:
            if pair.is_solid and _gap(pair, time) <= 0:
                self.touching.update((pair.driven.id, pair.other.id))
        for id in self.touching:
            self._end_free_way(id, time)

    def _end_free_way(self, id: str, time: float) -> None:
        if id in self._free and time < self._free[id][1].t:
            body = self.driven[id]
            self._free[id] = self._free[id][0], body.pose_at(time)._replace(t=time, speed=body.impact_speed(time))

    def _next_contact(self, pairs: list[_Pair], start: float, end: float) -> tuple[float, _Pair] | None:
        first: tuple[float, _Pair] | None = None
        for pair in pairs:
            if start < end and (pair.driven.moves or pair.other.moves):
                must_halt = pair.is_solid and self._halt is not None
                time = first_contact(pair.driven, pair.other, start, end, or_pressing=must_halt)
                if time is not None and (first is None or time < first[0]):
                    first = time, pair
        return first

    def _meet(self, pair: _Pair, time: float, end: float) -> None:
        bodies, key = (pair.driven, pair.other), (pair.driven.id, pair.other.id)
        for id in key:
            self._end_free_way(id, time)
        speed = sum(body.impact_speed(time) for body in bodies)
        if self._halt is None and key in self._shown and speed < self._shown[key] + _FASTER:
            return
        self._shown[key] = speed
        halted: dict[str, Pose] = {}
        for body in bodies:
            if self._halt and body.id in self.driven:
                halted[body.id] = pose = body.pose_at(time)._replace(speed=0.0)
                changed = self._halt(body.id, _values(pose))
                self._recorder.change(body.id, changed)
                self._halted[body.id] = {**_values(pose), **changed}
        self._show(pair, time, end)
        for id, pose in halted.items():
            self.driven[id] = Body(id, [pose], self.driven[id].figure)

    def _show(self, pair: _Pair, time: float, end: float) -> None:
        for id, body in self.driven.items():
            pose = body.pose_at(time)
            if id in (pair.driven.id, pair.other.id):
                self._place(id, pose._replace(speed=body.impact_speed(time)), is_exact=True)
            else:
                self._place(id, pose, is_exact=id in self.touching or id in self._halted)
        self._recorder.go_between(time, end)
        self._on_instant()

    def _place(self, id: str, pose: Pose, *, is_exact: bool) -> None:
        """Rounding could part two objects that touch."""
        values = _values(pose._replace(speed=round(pose.speed, DIGITS)))
        if not self.has_speed(id):
            del values["speed"]
        self._recorder.change(id, values if is_exact else measured(self._world.entity(id), values))

    def _check_passage(self, pair: _Pair, start: float, end: float) -> None:
        if not pair.is_solid or self._subject not in (pair.driven.id, pair.other.id):
            return
        subject, solid = pair[:2] if pair.driven.id == self._subject else (pair.other, pair.driven)
        time = first_contact(Body(subject.id, subject.poses, core_of(subject.figure)), solid, start, end)
        if time is None:
            return
        # The trace of the failed run shows the contact, so that a violation stands.
        if (met := first_contact(subject, solid, start, time)) is not None:
            self._show(pair, met, end)
        problem = f"at {time:.2f} s the simulator let {subject.id} drive into {solid.id}, which is solid"
        raise SimulationError(f"{problem}; it must stop what collides, and may need a shorter step for that")


def _gap(pair: _Pair, time: float) -> float:
    return plane.gap(pair.driven.footprint_at(time), pair.other.footprint_at(time))


def _pose(time: float, entity: Entity, values: Values) -> Pose:
    """What `values` leave out is as on the recorder."""
    known: Mapping[str, float] = {**entity.values, **values}  # type: ignore[dict-item]
    pose = Pose(time, known["x"], known["y"], known.get("heading", 0.0), known.get("speed", 0.0))
    if not math.isfinite(sum(pose)):
        measured(entity, _values(pose))  # which names the value in its error
    return pose


def _values(pose: Pose) -> dict[str, float]:
    return {"x": float(pose.x), "y": float(pose.y), "heading": float(pose.heading), "speed": float(pose.speed)}


def _is_jump(poses: list[Pose]) -> bool:
    first, last = poses[0], poses[-1]
    seconds, fastest = last.t - first.t, max(pose.speed for pose in poses)
    return math.hypot(last.x - first.x, last.y - first.y) > 1 + 2 * (fastest + _HARDEST * seconds) * seconds
