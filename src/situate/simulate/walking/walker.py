"""One walk under way: the walker follows its route, waits for what steps into it, goes round, or gives way.

A walker never comes up against a solid: it stops `CLEARANCE` short. When two block each other, one goes round while the
other waits. If neither can, the one with the shorter way aside takes that, and waits there until the other has passed.
Whoever then stands in its way gives way too. So there is always one of them who gets on, if there is any room at all.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from situate.model import event as e
from situate.model.scene import WALKING_SPEED
from situate.model.shape import Point
from situate.model.trace import microseconds
from situate.semantics import geometry
from situate.semantics.world import Entity
from situate.simulate.adapter import Values
from situate.simulate.contact.sweep import radius_of
from situate.simulate.origin import Origin
from situate.simulate.recorder import measured
from situate.simulate.walking.destinations import Beside, Destination, Route
from situate.simulate.walking.giving_way import DETOUR, Passage, way_aside
from situate.simulate.walking.surroundings import (
    BERTH,
    ROLLING,
    Surroundings,
    Way,
    along,
    length_of,
    place_of,
    point_on_course,
)

PATIENCE = 500_000
"""Microseconds between two searches for a place or a way."""
STANDING: Values = {"speed": 0.0}

_STALEMATE = 2_000_000
"""Microseconds for which a careful walker and a robot stand face to face, before the walker gives way."""
_FACE_TO_FACE = 1.5
"""Metres between them, at most."""
_LONG = 5_000_000
"""Microseconds after which a walker stops waiting for one who does not move, and any detour will do."""
_ROBOTS_WAY = 20.0
"""Metres for which a robot is taken to go straight on."""

Step = tuple[Values, list[Point]]
"""The attributes that a walker has after a step, and the waypoints that it passes in it."""


@dataclass
class _Aside:
    """A walker is giving way to `other`, which was last seen to move at that time, to that place."""

    other: Entity
    place: Point
    time: int


class Walker:
    """Times are in microseconds."""

    def __init__(
        self,
        event: e.Walking,
        origin: Origin,
        destinations: Sequence[Destination],
        around: Surroundings,
        others: Mapping[str, "Walker"],
        now: int,
    ) -> None:
        """A patrol has several destinations. `others` are all who walk at the time, by id."""
        self.event, self.origin, self.around = event, origin, around
        self._destinations = list(destinations)  # the present one first
        self._others = others
        self.speed = event.speed or WALKING_SPEED
        self.is_lasting = isinstance(event, e.Follow | e.Patrol)
        duration = event.duration if isinstance(event, e.Follow | e.Patrol) else None
        self._ends = math.inf if duration is None else now + microseconds(duration)
        # A test may send somebody right in front of the robot. Every other walk looks out for it.
        self.is_careful = origin.kind != "test" or not isinstance(event, e.Move | e.MoveBy)

        self.has_arrived = False  # or its time is up
        self.is_called_off = False
        self.was_interrupted = False

        self._ahead: list[Point] = []  # the waypoints that it has yet to pass
        self._heading: float | None = None  # at the last of them
        self._is_at_end = False  # of a route to its destination
        self._is_on_first_plan = True
        self._retry = now  # when it may look for a new way
        self._moved = now  # when it last got on
        self._blocker: Entity | None = None
        self._waited = -math.inf  # when it last let another walker have a moment to get out of its way
        self._aside: _Aside | None = None
        self._gave_way_at: Point | None = None  # where the robot stood to which it last gave way

    @property
    def is_over(self) -> bool:
        return self.has_arrived or self.is_called_off

    @property
    def is_endless(self) -> bool:
        return self.is_lasting and self._ends == math.inf

    def is_at_goal(self) -> bool:
        destination = self._destinations[0]
        return destination.is_reached(self.around, is_at_end=self._is_at_end, is_on_first_plan=self._is_on_first_plan)

    def is_lost(self) -> bool:
        """Whether it has no way to a destination that is there, and would have none if everybody made room."""
        destination = self._destinations[0]
        if self._ahead or self.is_at_goal() or (isinstance(destination, Beside) and not destination.target.present):
            return False
        ignoring = {*self.around.to_ignore(is_hopeful=True), *self.around.robots()}
        return destination.plan(self.around, ignoring, is_careful=False) is None

    def set_out(self) -> bool:
        """Plans its way, and says whether there is one."""
        return self._take(self._route(is_hopeful=False) or self._route(is_hopeful=True))

    def interrupt(self) -> None:
        """It will go on from wherever it is then, and no longer at the moment that a test chose."""
        self.was_interrupted = self.is_careful = True
        self._ahead, self._aside = [], None
        self._is_at_end = self._is_on_first_plan = False

    def advance(self, now: int, seconds: float) -> Step:
        """Walks for the time that ends now."""
        if now > self._ends:
            self.has_arrived = True
            return STANDING, []
        if self._aside and self._goes_on_giving_way(self._aside, now):
            return self._step(now, seconds) or (STANDING, [])
        if self.is_at_goal() and not self._next_destination(now):
            return STANDING, []
        self._aim(now)
        if step := self._step(now, seconds):
            return step
        self._overcome_hindrance(now)
        return STANDING, []

    def _next_destination(self, now: int) -> bool:
        """Whether there is one to walk to now. A follower waits for its target to move on."""
        self._ahead, self._blocker = [], None
        if not self.is_lasting:
            self.has_arrived = True
        elif len(self._destinations) > 1:
            self._destinations.append(self._destinations.pop(0))
            self._is_at_end, self._retry = False, now
            return True
        else:
            self._give_way_to_robot(now)
        return False

    def _aim(self, now: int) -> None:
        """Plans for a walker that has no route, or whose destination has moved."""
        has_moved = self._destinations[0].has_moved()
        if self._ahead and not has_moved:
            return
        if now >= self._retry or (has_moved and self._is_at_end):
            self._is_at_end = self._is_on_first_plan = False
            self._retry = now + PATIENCE
            if not self.set_out():
                self._ahead = []
                self._put_off(now)

    def _put_off(self, now: int) -> None:
        """A search that keeps failing is the dearest kind, so it is made less often."""
        self._retry = now + (PATIENCE if now - self._moved < _LONG else 4 * PATIENCE)

    def _route(self, *, is_hopeful: bool) -> Route | None:
        ignoring = self.around.to_ignore(is_hopeful=is_hopeful)
        if is_hopeful and ignoring == self.around.to_ignore(is_hopeful=False):
            return None
        return self._destinations[0].plan(self.around, ignoring, is_careful=self.is_careful)

    def _take(self, route: Route | None) -> bool:
        if route:
            self._ahead, self._heading = list(route.way), route.heading
            self._blocker = None
        return route is not None

    def _step(self, now: int, seconds: float) -> Step | None:
        """None if it cannot take one."""
        self._blocker = None
        if not self._ahead:
            return None
        around, metres = self.around, self.speed * seconds
        pose, passed = along(around.entity, self._ahead, metres)
        is_last = passed == len(self._ahead)
        if is_last and self._heading is not None:
            pose["heading"] = self._heading
        corners, end = self._ahead[:passed], (pose["x"], pose["y"])
        points = [around.place, *corners, end]
        if around.entity in around.world.solids and any(around.is_walled_off(*leg) for leg in pairwise(points)):
            return None
        self._blocker = around.solid_in_way(self._ahead, min(metres, length_of(points[0], points[1:])), pose)
        if not self._blocker and self.is_careful:
            self._blocker = around.robot_cut_off(end)
        if self._blocker:
            return None
        self._ahead, self._moved = self._ahead[passed:], now
        self._is_at_end = is_last and not self._aside
        # The last pose stays exact, as rounding could take it out of the goal.
        values = pose if is_last else measured(around.entity, pose)
        return {**values, "speed": self.speed}, corners

    def _overcome_hindrance(self, now: int) -> None:
        self._is_on_first_plan = False
        destination = self._destinations[0]
        if isinstance(destination, Beside) and self._blocker is destination.target and self.around.has_load:
            self._ahead, self._is_at_end = [], True  # its trolley has got there first
            return
        if self._give_way_to_robot(now) or not self._ahead or now < self._retry:
            return
        other = self._walker_in_way()
        if other and other._is_under_way and now - self._waited > 3 * PATIENCE:
            # If both looked for a way round at once, they could choose the same side.
            self._waited, self._retry = now, now + PATIENCE
            return
        self._put_off(now)
        route = self._route(is_hopeful=False)
        if other is None:
            self._take(route or self._route(is_hopeful=True))
        elif route and self._is_short(route.way):
            self._take(route)
        elif not self._settle_with(other, now) and now - self._moved >= _LONG:
            self._take(route or self._route(is_hopeful=True))

    @property
    def _is_under_way(self) -> bool:
        return bool(self._ahead) and self._blocker is None

    def _is_short(self, way: Way) -> bool:
        return length_of(self.around.place, way) <= length_of(self.around.place, self._ahead) + DETOUR

    def _walker_in_way(self) -> "Walker | None":
        return self._others.get(self._blocker.id) if self._blocker else None

    def _waits_for(self, walker: "Walker") -> bool:
        """Whether it is blocked by that one, or by one who is, and so on."""
        next_one = self._walker_in_way()
        for _ in self._others:
            if next_one is None or next_one is walker:
                break
            next_one = next_one._walker_in_way()
        return next_one is walker

    @property
    def _passage(self) -> Passage:
        return Passage([self.around.place, *self._ahead], self.around.radius)

    def _settle_with(self, other: "Walker", now: int) -> bool:
        """Has one of two walkers give way, unless the other is only in a queue. Returns whether one does."""
        if other._aside:
            if other._aside.other is self.around.entity:
                if other._ahead:
                    return False
                # It has not gone far enough, perhaps as a third has taken the room beside it.
                way = way_aside(other.around, [self._passage], self.around, can_go_round=False)
                return other._step_aside(way, self.around.entity, now)
            if not other._waits_for(self):
                return False
            # The other is backing out, and this one is behind it.
            passages = [self._passage_of(other._aside.other), other._passage]
            way = way_aside(self.around, passages, other.around, can_go_round=False)
            return self._step_aside(way, other._aside.other, now)
        if other._ahead and not other._waits_for(self):
            return False
        own = way_aside(self.around, [other._passage], other.around, can_go_round=True) if other._ahead else None
        others = way_aside(other.around, [self._passage], self.around, can_go_round=True)
        if own and (not others or length_of(self.around.place, own) < length_of(other.around.place, others)):
            return self._step_aside(own, other.around.entity, now)
        return other._step_aside(others, self.around.entity, now)

    def _give_way_to_robot(self, now: int) -> bool:
        """A careful walker that stands before a waiting robot gets out of its way, once for each such place."""
        if not self.is_careful or now - self._moved < _STALEMATE:
            return False
        own = self.around.entity
        for robot in self.around.robots():
            passage = self._passage_of(robot)
            is_waiting = robot.values.get("speed", 0.0) <= ROLLING and geometry.gap(own, robot) <= _FACE_TO_FACE
            is_before = (
                geometry.ahead(robot, own) > 0
                and abs(geometry.lateral(robot, own)) < passage.radius + self.around.radius
            )
            is_new = self._gave_way_at is None or math.dist(self._gave_way_at, place_of(robot)) > BERTH
            if is_waiting and is_before and is_new:
                self._gave_way_at = place_of(robot)
                way = way_aside(self.around, [passage], self.around, can_go_round=False)
                return self._step_aside(way, robot, now)
        return False

    def _passage_of(self, other: Entity) -> Passage:
        walker = self._others.get(other.id)
        if walker:
            return walker._passage
        return Passage([place_of(other), point_on_course(other, _ROBOTS_WAY)], radius_of(other) + BERTH)

    def _step_aside(self, way: Way | None, other: Entity, now: int) -> bool:
        if way:
            self._take(Route(way))
            self._aside = _Aside(other, place_of(other), now)
            self._is_at_end = self._is_on_first_plan = False
        return way is not None

    def _goes_on_giving_way(self, aside: _Aside, now: int) -> bool:
        """Until the other has passed, or neither has moved for long."""
        other = aside.other
        is_coming = other.id in self._others or other in self.around.robots()
        if is_coming and math.dist(aside.place, place_of(other)) > BERTH:
            aside.place, aside.time = place_of(other), now
        if is_coming and now - max(aside.time, self._moved) < _LONG:
            if self._ahead:
                self._go_round_on_way_aside(now)
                return True
            if not self._passage_of(other).has_passed(self.around.place, self.around.radius):
                return True
        self._aside, self._ahead, self._retry = None, [], now
        return False

    def _go_round_on_way_aside(self, now: int) -> None:
        if self._blocker and now >= self._retry:
            self._retry = now + PATIENCE
            way = self.around.way_to(self._ahead[-1], self.around.to_ignore(is_hopeful=False), is_careful=False)
            if way and self._is_short(way):
                self._take(Route(way))
