"""The routes of a project: its missions with chosen targets and starts, each with the way that a stand-in drives.

They come from the model alone, so every system gets the same tests. Each target gets a few starts, and each of the
site's objects that no way passes gets some near it. The cost is that of some twenty placements and rehearsals.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, product
from random import Random
from typing import Any

from msgspec.structs import replace

from situate.coverage.agency import Agency
from situate.generate.missions.pace import Pace
from situate.generate.missions.rehearsal import rehearse_missions
from situate.generate.missions.way import SPACING, Section, Way, WayPoint
from situate.generate.plan import Plan, written_plan
from situate.model import expression as e
from situate.model.context import AbstractTest
from situate.model.event import Send, late_objects
from situate.model.expression import Expression, Fragment
from situate.model.scene import Scene
from situate.model.shape import Point
from situate.model.specification import Setting
from situate.model.trace import Appeared, Changed, Record
from situate.placement.scene import Placer, Unplaceable
from situate.semantics.matcher import evaluate
from situate.semantics.ways import free_path, half_width
from situate.semantics.world import World, world_of

MAX_TARGETS = 8
"""Choices of targets for one mission."""
ROUTES = 12
"""Of one mission, before those that lead past a place."""
MAX_PLACES = 12
TRIES_FOR_PLACE = 3
ROOM_TO_START = 0.1
"""Metres."""


@dataclass(frozen=True, eq=False)
class Route:
    """Its scene calls the mission's objects by the names of their variables."""

    agency: Agency
    pace: Pace
    mission: Setting
    targets: Mapping[str, str]  # the site's object for each of the mission's variables that stands for one
    scene: Scene
    way: Way

    @property
    def robot(self) -> str:
        return self.scene.subject or ""

    @cached_property
    def is_simple(self) -> bool:
        """Whether it is one robot's way to one destination, which can as well start anywhere along it."""
        events = self.mission.events
        is_timed = all(event.when is None and event.after is None for event in events)
        return is_timed and sum(isinstance(event, Send) for event in events) <= 1 and len(self.scene.subjects) == 1

    def places(self, type: str) -> list[str]:
        """The ids of the objects of this class that are there in each test on the route, robots aside."""
        is_a, late = self.agency.specification.metamodel.is_a, late_objects(self.scene.events)
        own = (item for item in self.scene.objects if item.id in self.named and item.id not in late)
        return [item.id for item in own if is_a(item.type, type) and not self.agency.is_robot(item.type)]

    @cached_property
    def named(self) -> frozenset[str]:
        """The objects of the site, the base scene and the mission. The solver may have added others."""
        return frozenset((*self.agency.site, *(variable.name for variable in self.mission.fragment.variables)))

    def where(self, condition: Expression) -> list[Section]:
        """The sections of the way in which the condition holds."""
        if condition not in self._found:
            self._found[condition] = self.way.sections(self.holds(condition, point) for point in self.way.points)
        return self._found[condition]

    def near(self, id: str, gap: float = 0.0) -> list[Section]:
        return self.where(e.Compare("<=", e.Measure("gap", (self.robot, id)), e.Constant(gap)))

    @cached_property
    def passed(self) -> list[tuple[str, Section]]:
        """The site's objects that the way leads through or up to, in order."""
        ids = list(self.agency.site)[: 4 * MAX_PLACES]
        return sorted(((id, section) for id in ids for section in self.near(id)), key=lambda pair: pair[1])

    @cached_property
    def narrows(self) -> list[Section]:
        """Where a second robot could pass on neither side."""
        is_free = e.Compare(">", e.Measure("clearance", (self.robot,)), e.Constant(0.0))

        def is_narrow(point: WayPoint) -> bool:
            left, ahead = self.pace.width * math.sin(point.heading), self.pace.width * math.cos(point.heading)
            sides = (point._replace(x=point.x - sign * left, y=point.y + sign * ahead) for sign in (1, -1))
            return not any(self.holds(is_free, side) for side in sides)

        return self.way.sections(map(is_narrow, self.way.points))

    def holds(self, condition: Expression, point: WayPoint, speed: float | None = None) -> bool:
        self._put(point, self.pace.speed if speed is None else speed)
        return bool(evaluate(self._world, condition))

    def can_start(self, point: WayPoint, *, as_subject: bool = True) -> bool:
        """Whether the conditions of the mission and of the base scene let a robot start there."""
        start = point._replace(travelled=0.0, x=round(point.x, 2), y=round(point.y, 2))
        conditions = self._subjects_start if as_subject else self._peers_start
        return all(self.holds(condition, start, 0.0) for condition in conditions)

    @cached_property
    def _subjects_start(self) -> list[Expression]:
        return self._start_conditions(as_subject=True)

    @cached_property
    def _peers_start(self) -> list[Expression]:
        return self._start_conditions(as_subject=False)

    def _start_conditions(self, *, as_subject: bool) -> list[Expression]:
        specification = self.agency.specification
        of_base = specification.base.fragment.conditions if specification.base else ()
        conditions = []
        for one in filter(e.is_spatial, self.mission.fragment.conditions):
            condition = e.rename(one, self.targets)
            # What the base scene asks of the subject's start is wise for any robot, unless it fixes that start.
            if as_subject or one not in of_base or self._holds_further_on(condition):
                conditions.append(condition)
        conditions += [one.condition for one in specification.constraints.values() if e.is_spatial(one.condition)]
        has_room = e.Compare(">=", e.Measure("clearance", (self.robot,)), e.Constant(ROOM_TO_START))
        return [has_room, *conditions]

    def _holds_further_on(self, condition: Expression) -> bool:
        further = (point for point in self.way.points if point.travelled > self.pace.near)
        return any(self.holds(condition, point._replace(travelled=0.0), 0.0) for point in further)

    def start_before(self, travelled: float) -> float:
        """The last point up to that far along the way at which the subject can start instead."""
        if self.is_simple:
            # Every second point only, so that tests share their ways, which are dear to find.
            for point in reversed(self.way.points[2 : max(round(travelled / SPACING) + 1, 0) : 2]):
                if self.can_start(point):
                    return point.travelled
        return 0.0

    def way_from(self, point: WayPoint) -> Way | None:
        """From another start to the same destination."""
        world = self._world
        self._put(point, 0.0)
        changing = self.agency.specification.state_shapes
        ignored = [one for one in world.solids if one.type in changing or self._stands_at_end(one.id)]
        own = world.entity(self.robot).footprint()
        radius = max(half_width(own), 1e-3) if own else None
        corners = free_path(world, self.robot, self.way.destination, ignoring=ignored, radius=radius)
        return Way([point.place, *corners]) if corners else None

    def _stands_at_end(self, id: str) -> bool:
        return id in e.free_objects(e.rename(self.mission.assignments[0].done or e.TRUE, self.targets))

    def _put(self, point: WayPoint, speed: float) -> None:
        self._world.change(self.robot, {"x": point.x, "y": point.y, "heading": point.heading, "speed": speed})
        self._world.entity(self.robot).travelled = point.travelled

    @cached_property
    def _world(self) -> World:
        return world_of(self.agency.specification, self.scene)

    @cached_property
    def _found(self) -> dict[Expression, list[Section]]:
        return {}


def find_routes(
    agency: Agency, pace: Pace, make: Callable[[Plan], AbstractTest | None], seed: int, usual: float
) -> list[Route]:
    """`make` gives the test for a literal plan, and `usual` is the duration of one that does not say."""
    finder = _RouteFinder(agency, pace, seed, usual)
    tests: list[tuple[Setting, dict[str, str], AbstractTest]] = []
    for mission in agency.specification.missions.values():
        own = list(islice(_undisturbed(agency, mission, make, finder.random), MAX_TARGETS))
        tests += [(mission, targets, test) for targets, test in own]
        for targets, test in own:
            finder.add(mission, targets, test, math.ceil(ROUTES / len(own)))
    for id in list(agency.site)[:MAX_PLACES]:
        for mission, targets, test in finder.random.sample(tests, min(len(tests), TRIES_FOR_PLACE)):
            if any(route.near(id, pace.near) for route in finder.routes):
                break
            near = e.Compare("<=", e.Measure("gap", (test.subject or "", id)), e.Constant(2 * pace.near))
            finder.add(mission, targets, replace(test, spatial=(*test.spatial, near)), 2)
    # A way that is over at once leaves no time to disturb the robot.
    long_enough = [route for route in finder.routes if route.way.length >= 2 * pace.near]
    served = {route.mission.name for route in long_enough}
    return long_enough + [route for route in finder.routes if route.mission.name not in served]


def _undisturbed(
    agency: Agency, mission: Setting, make: Callable[[Plan], AbstractTest | None], random: Random
) -> Iterator[tuple[dict[str, str], AbstractTest]]:
    """The mission's test for each choice of the site's objects that its conditions allow."""
    plan = written_plan(agency.specification, mission)
    variables = [one for one in plan.fragment.variables if one.name not in plan.fresh and not agency.is_robot(one.type)]
    sited = [variable for variable in variables if agency.site_objects(variable.type)]
    options = [agency.site_objects(variable.type) for variable in sited]
    if math.prod(map(len, options)) <= 4 * MAX_TARGETS:
        choices = list(product(*options))
        random.shuffle(choices)
    else:
        choices = list(dict.fromkeys(tuple(map(random.choice, options)) for _ in range(4 * MAX_TARGETS)))
    for choice in choices:
        pins = [Fragment((one,), (e.Same((one.name, id)),)) for one, id in zip(sited, choice, strict=True)]
        if len(set(choice)) == len(choice) and (test := make(plan.holding(*pins))):
            yield {variable.name: id for variable, id in zip(sited, choice, strict=True)}, test


class _RouteFinder:
    def __init__(self, agency: Agency, pace: Pace, seed: int, usual: float) -> None:
        self.routes: list[Route] = []
        self.random = Random(f"{seed} routes")
        self._agency = agency
        self._pace = pace
        self._usual = usual

    def add(self, mission: Setting, targets: Mapping[str, str], test: AbstractTest, starts: int) -> None:
        """A mission that leaves its start little freedom gets fewer routes."""
        specification = self._agency.specification
        placer = Placer(specification, test)
        seen: list[Point] = []
        for _ in range(starts):
            try:
                scene = placer.place(self.random.getrandbits(30))
            except Unplaceable:
                return
            own = [(item.x, item.y) for item in scene.objects if item.id not in self._agency.site]
            if seen and all(math.dist(new, old) < self._pace.near / 2 for new, old in zip(own, seen, strict=True)):
                continue
            seen = own
            rehearsed = rehearse_missions(specification, scene, (), test.until or self._usual)
            if not rehearsed.is_way_known:
                return
            way = _way_of(scene.subject, rehearsed.records)
            if way.points and not rehearsed.obstacle:
                self.routes.append(Route(self._agency, self._pace, mission, targets, scene, way))


def _way_of(robot: str | None, records: list[Record]) -> Way:
    values: dict[str, Any] = {}
    corners: list[Point] = []
    for record in records:
        if isinstance(record, Appeared | Changed) and record.id == robot:
            values |= record.values
            corners.append((values["x"], values["y"]))
    return Way(corners)
