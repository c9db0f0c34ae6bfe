"""Follows what a simulator drives between two of its states, and makes an instant of each contact on the way.

The instant shows the two objects touching, with their speeds before the impact. The simulator then keeps them apart by
its own physics, or is told to halt them. If it does neither, and the subject goes on into a solid, the run fails.

Only pairs that are near enough to meet are swept, so a step costs one distance for each driven object and each solid.
A map's walls come from its index, whatever their number. What a driven object carries counts as driven too.
"""

import math
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from situate.model.expression import MOTION_ANGLE
from situate.model.metamodel import ROOT
from situate.semantics import footprint as plane
from situate.semantics.walls import room_walls
from situate.semantics.world import Entity
from situate.simulate.adapter import SimulationError, State, Values
from situate.simulate.contact.sweep import (
    AT_ONCE,
    STRIDE,
    Paths,
    TimedPose,
    Trajectory,
    core_of,
    figure_of,
    first_contact,
    radius_of,
    standing,
    wall_trajectory,
)
from situate.simulate.contact.wall_distances import WallDistances
from situate.simulate.loads import Loads
from situate.simulate.recorder import DIGITS, Recorder, measured

_MOST_ACCELERATION = 10.0
"""Metres a second squared. An object that moves much further than its speeds and this allow has been put elsewhere."""
_FASTER = 0.01
"""Metres a second by which a further contact of two objects within one step must be faster, to be worth an instant."""

_line = lru_cache(maxsize=1024)(plane.line)

Halt = Callable[[str, Values], Values]


class _Pair(NamedTuple):
    driven: Trajectory
    other: Trajectory
    is_solid: bool  # both are, and at heights at which they meet
    is_of_map: bool = False  # the other is an edge of the map's walls

    @property
    def key(self) -> tuple[str, str]:
        """All edges of the map count as one wall, however ragged it is."""
        return self.driven.id, "" if self.is_of_map else self.other.id


class Contacts:
    """A step calls `begin_step`, then `expect` with each state of the simulator, and `follow` for each slice.

    Times are in seconds.
    """

    def __init__(
        self,
        recorder: Recorder,
        subjects: Collection[str],
        loads: Loads,
        paths: Paths,
        halt: Halt | None,
        on_contact: Callable[[float], None],
    ) -> None:
        """The driven objects' ways go into `paths`. `on_contact` gets a contact's time, while the world shows it."""
        self._recorder = recorder
        self._world = recorder.world
        self._subjects = subjects
        self._loads = loads
        self._paths = paths
        self._halt = halt
        self._on_contact = on_contact
        self.walls = WallDistances(self._world)
        self.driven: dict[str, Trajectory] = {}
        self.touching: set[str] = set()  # the driven objects that touch a solid, where `follow` has left them
        self._free: dict[str, tuple[TimedPose, TimedPose]] = {}  # of each way, the ends of the part before any contact
        self._halted: dict[str, Values] = {}
        self._shown: dict[tuple[str, str], float] = {}  # the pairs that have met in this step, and how fast
        self._state = State({})
        self._began = 0.0  # the present step

    def begin_step(self) -> None:
        self._shown.clear()
        self._began = self._recorder.t

    def expect(self, state: State, start: float, end: float) -> None:
        """Takes the ways from where the objects are in the world at `start` to where they are in `state` at `end`."""
        self._state = state
        self.driven, self._halted, self._free = {}, {}, {}
        for id, values in state.objects.items():
            entity = self._world.entity(id)
            if values is None or "x" not in entity.values or "y" not in entity.values:
                continue
            figure = figure_of(entity)
            if figure is None:
                continue
            poses = [_pose(start, entity, {})]
            for seconds, objects in state.between:
                if id in objects and poses[-1].t < start + seconds < end - 1e-9:
                    poses.append(_pose(start + seconds, entity, objects[id]))
            poses.append(_pose(end, entity, values))
            if "speed" not in values or not _is_jump(poses):
                self.driven[id] = Trajectory(id, poses, figure)
                self._free[id] = poses[0], poses[-1]
                self._paths.add(self.driven[id])

    def follow(self, start: float, end: float, *, is_last: bool) -> None:
        """Shows the contacts in this part of the ways. With `is_last`, the step's own instant comes at its end."""
        pairs = list(self._near_pairs())
        if not pairs:
            self.touching.clear()
            return
        self._note_touching(pairs, start)
        for pair in pairs:
            if not self._can_halt(pair):
                self._check_passage(pair, start, end)
        if self._halt is None:
            self._note_scraping(pairs, start)
        while found := self._next_contact(pairs, start, end):
            time, pair = found
            start = min(time, end)
            if pair.is_solid:
                self._meet(pair, time)
                if self._can_halt(pair):  # the two have new trajectories
                    pairs = list(self._near_pairs())
            else:
                # An area or a point that is still touched at the step's own instant needs no other.
                if not (is_last and _gap(pair, end) <= 0):
                    self._show(pair, time)
                pairs.remove(pair)
        self._note_touching(pairs, end)

    def place_at(self, time: float) -> None:
        """Puts the driven objects where they are at that time."""
        for id, way in self.driven.items():
            self._place(id, way.pose_at(time), is_exact=id in self.touching)

    def values_at(self, way: Trajectory, time: float) -> Values:
        """An object's pose and speed on its way, for the trace."""
        may_touch = way.id in self.touching or way.id not in self.driven
        return self._recordable(way.id, way.pose_at(time), is_exact=may_touch)

    def before_impact(self, id: str) -> tuple[TimedPose, TimedPose] | None:
        """Where a driven object started its way, and where it was when it first touched a solid or the way ended."""
        ends = self._free.get(id)
        return ends if ends and ends[0].t < ends[1].t else None

    def has_speed(self, id: str) -> bool:
        """Whether the simulator reports a speed for this driven object."""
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
        """Each driven solid with the other solids and the walls; and a subject with all else that has a place."""
        world = self._world
        done = set()  # so that two driven solids make one pair, and not two
        for id, way in self.driven.items():
            own = world.entity(id)
            is_solid, is_subject = own in world.solids, id in self._subjects
            if not is_solid and not is_subject:
                continue
            done.add(id)
            _, x, y, *_ = way.poses[0]
            reach = way.radius + way.length + STRIDE
            for entity in world.instances(ROOT) if is_subject else world.solids:
                if entity is own or entity in world.walled:
                    continue
                other = self._trajectory_near(entity, x, y, reach)
                if other is None or world.are_joined(own, entity):
                    continue
                are_solid = is_solid and entity in world.solids and not entity.passes(own)
                if not (are_solid and entity.id in done):
                    yield _Pair(way, other, are_solid)
            if is_solid and world.walled and not self.walls.is_beyond(id, x, y, reach):
                for wall in room_walls(world):
                    if _line(*wall).distance(x, y) <= reach:
                        yield _Pair(way, wall_trajectory(*wall), True)
            if is_solid and world.floor:
                for edge in world.floor.walls_within(way.footprint_at(way.poses[0].t), way.span):
                    yield _Pair(way, wall_trajectory(*edge), True, is_of_map=True)

    def _trajectory_near(self, entity: Entity, x: float, y: float, reach: float) -> Trajectory | None:
        """The object's, if any part of it can come within reach of the point."""
        way = self.driven.get(entity.id)
        if way:
            start = way.poses[0]
            return way if math.hypot(start.x - x, start.y - y) <= reach + way.radius + way.length else None
        values = entity.values
        if entity.id in self._state.objects or "x" not in values or "y" not in values:  # it has left, or has no place
            return None
        if math.hypot(values["x"] - x, values["y"] - y) > reach + radius_of(entity):
            return None
        return standing(entity)

    def _note_touching(self, pairs: list[_Pair], time: float) -> None:
        self.touching.clear()
        for pair in pairs:
            if pair.is_solid and _gap(pair, time) <= 0:
                self.touching.update((pair.driven.id, pair.other.id))
        for id in self.touching:
            self._end_free_way(id, time)

    def _note_scraping(self, pairs: list[_Pair], time: float) -> None:
        """The step before has shown those that touch the map's walls as this one begins, and how fast."""
        if time > self._began:
            return
        for pair in pairs:
            if pair.is_of_map and pair.driven.id in self.touching and _gap(pair, time) <= 0:
                self._shown[pair.key] = pair.driven.poses[0].speed

    def _only_scrapes(self, pair: _Pair) -> bool:
        """Whether it has met the map's walls in this step, and is never faster than it was then."""
        if not pair.is_of_map or self._halt or pair.key not in self._shown:
            return False
        return max(pose.speed for pose in pair.driven.poses) < self._shown[pair.key] + _FASTER

    def _end_free_way(self, id: str, time: float) -> None:
        if id in self._free and time < self._free[id][1].t:
            way = self.driven[id]
            self._free[id] = self._free[id][0], way.pose_at(time)._replace(t=time, speed=way.impact_speed(time))

    def _next_contact(self, pairs: list[_Pair], start: float, end: float) -> tuple[float, _Pair] | None:
        first: tuple[float, _Pair] | None = None
        for pair in pairs:
            if start < end and (pair.driven.moves or pair.other.moves) and not self._only_scrapes(pair):
                must_halt = pair.is_solid and self._can_halt(pair)
                time = first_contact(pair.driven, pair.other, start, end, or_pressing=must_halt)
                if time is not None and (first is None or time < first[0]):
                    first = time, pair
        return first

    def _can_halt(self, pair: _Pair) -> bool:
        """The simulator does not drive a load, and so cannot stop one."""
        return self._halt is not None and pair.driven.id not in self._loads.ids and pair.other.id not in self._loads.ids

    def _meet(self, pair: _Pair, time: float) -> None:
        ways, key = (pair.driven, pair.other), pair.key
        for way in ways:
            self._end_free_way(way.id, time)
        speed = sum(way.impact_speed(time) for way in ways)
        if not self._can_halt(pair) and key in self._shown and speed < self._shown[key] + _FASTER:
            return  # they only bounce or scrape, which would give an instant for each of the simulator's own steps
        self._shown[key] = speed
        halted: dict[str, TimedPose] = {}
        for way in ways:
            if self._halt and way.id in self.driven and self._can_halt(pair):
                pose = way.pose_at(time)._replace(t=time, speed=0.0)
                halted[way.id] = pose
                arriving = way.impact(time)._replace(t=time)
                self._paths.add(Trajectory(way.id, [arriving, pose._replace(t=time + AT_ONCE)], way.figure))
                changed = self._halt(way.id, _values(pose))
                self._recorder.change(way.id, changed)
                self._halted[way.id] = {**_values(pose), **changed}
        self._show(pair, time)
        for id, pose in halted.items():
            self.driven[id] = Trajectory(id, [pose], self.driven[id].figure)

    def _show(self, pair: _Pair, time: float) -> None:
        """Gives the world the state of the contact."""
        for id, way in self.driven.items():
            pose = way.pose_at(time)
            if id in (pair.driven.id, pair.other.id):
                self._place(id, way.impact(time), is_exact=True)
            else:
                self._place(id, pose, is_exact=id in self.touching or id in self._halted)
        self._on_contact(time)

    def _place(self, id: str, pose: TimedPose, *, is_exact: bool) -> None:
        self._recorder.change(id, self._recordable(id, pose, is_exact=is_exact))

    def _recordable(self, id: str, pose: TimedPose, *, is_exact: bool) -> Values:
        """The pose as the trace is to have it. Rounding could part two objects that touch."""
        values = _values(pose._replace(speed=round(pose.speed, DIGITS)))
        if id in self.driven and not self.has_speed(id):
            del values["speed"]
        else:
            values[MOTION_ANGLE] = round(pose.motion_angle, DIGITS) + 0.0  # no negative zero
        return values if is_exact else measured(self._world.entity(id), values)

    def _check_passage(self, pair: _Pair, start: float, end: float) -> None:
        """Raises if a solid gets as far as the core of a subject or its load. Soft contacts let it into the rim."""
        if not pair.is_solid:
            return
        for subject, solid in (pair.driven, pair.other), (pair.other, pair.driven):
            carrier = self._loads.mover_of(subject.id)
            if carrier not in self._subjects:
                continue
            core = Trajectory(subject.id, subject.poses, core_of(subject.figure))
            time = first_contact(core, solid, start, end)
            if time is None:
                continue
            met = first_contact(subject, solid, start, time)
            if met is not None:
                self._show(pair, met)
            if carrier != subject.id:
                problem = f"at {time:.2f} s {carrier} drove its load {subject.id} into {solid.id}, which is solid"
                raise SimulationError(f"{problem}; the simulator cannot stop a load")
            problem = f"at {time:.2f} s the simulator let {subject.id} drive into {solid.id}, which is solid"
            raise SimulationError(f"{problem}; it must stop what collides, and may need a shorter step for that")


def _gap(pair: _Pair, time: float) -> float:
    return plane.gap(pair.driven.footprint_at(time), pair.other.footprint_at(time))


def _pose(time: float, entity: Entity, values: Values) -> TimedPose:
    """What `values` leave out is as in the world."""
    known: Mapping[str, float] = {**entity.values, **values}  # type: ignore[dict-item]
    heading, speed, angle = known.get("heading", 0.0), known.get("speed", 0.0), known.get(MOTION_ANGLE, 0.0)
    pose = TimedPose(time, known["x"], known["y"], heading, speed, angle)
    if not math.isfinite(sum(pose)):
        measured(entity, _values(pose))  # which names the value in its error
    return pose


def _values(pose: TimedPose) -> dict[str, float]:
    return {"x": float(pose.x), "y": float(pose.y), "heading": float(pose.heading), "speed": float(pose.speed)}


def _is_jump(poses: list[TimedPose]) -> bool:
    """Whether the object was put elsewhere, and so has not passed through what lies between."""
    first, last = poses[0], poses[-1]
    metres = math.hypot(last.x - first.x, last.y - first.y)
    if metres <= 1:
        return False
    seconds, fastest = last.t - first.t, max(pose.speed for pose in poses)
    return metres > 1 + 2 * (fastest + _MOST_ACCELERATION * seconds) * seconds
