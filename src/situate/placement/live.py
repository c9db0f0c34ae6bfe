"""Places one object in a world that stands already: when it appears, or sets out to walk. The world is never changed.

Conditions that do not name the object, or that name an absent one, are passed over. Hard constraints are added.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from random import Random

from msgspec.structs import replace

from situate.model.event import Move
from situate.model.expression import Expression, Value, all_of, free_objects, needs_placing
from situate.model.metamodel import ROOT
from situate.model.scene import SceneObject, Walk
from situate.placement.formula import NEVER, conjuncts, ground, objects_of
from situate.placement.plan import PlacementPlan
from situate.placement.search import PlacementSearch
from situate.placement.site import fixed_objects
from situate.semantics.footprint import TOLERANCE, Disc, contains, overlap
from situate.semantics.ways import free_path
from situate.semantics.world import Entity, World

EFFORT = 1
"""One round of draws and adjusting: there is no other object to go back to."""

ENDS = 12
"""How many ends are tried for a walk."""

COSTLY_END = 4
"""An end counts as so many if no draw met its conditions, which takes a hundred times as long."""

NEARBY = (1.0, 2.0, 3.5, 6.0, 12.0)
"""Metres within which an end is looked for first, so that nobody crosses a building only to step aside."""

Pose = tuple[float, float, float]


def fits(world: World, item: SceneObject, conditions: Iterable[Expression]) -> bool:
    """Whether the object can appear at its pose: its conditions hold, and it overlaps no solid and no wall."""
    if item.id in fixed_objects(world.specification):
        return _is_place_vacant(world, item)
    return _LivePlacement(world, item.id, item.type, item.attributes(), conditions).holds(item.x, item.y, item.heading)


def place_appearing(
    world: World, item: SceneObject, conditions: Iterable[Expression], random: Random
) -> SceneObject | None:
    """The object as it is if it fits, else at a new pose, or None if none was found. The site's have only their own."""
    if item.id in fixed_objects(world.specification):
        return item if _is_place_vacant(world, item) else None
    placement = _LivePlacement(world, item.id, item.type, item.attributes(), conditions)
    is_fitting = placement.holds(item.x, item.y, item.heading, tidy=item.shape == "point")  # not on top of a solid
    unfairness = placement.unfairness() if is_fitting else math.inf
    pose = placement.draw(random) if unfairness else None
    if pose is None or placement.unfairness() >= unfairness:
        return item if is_fitting else None
    x, y, heading = pose
    return replace(item, x=x, y=y, heading=heading)


def _is_place_vacant(world: World, item: SceneObject) -> bool:
    """For one of the site's objects, which may overlap the walls and the others of the site."""
    alone = World(world.specification)
    entity = alone.appear(item.id, item.type, item.attributes())
    figure, fixed = entity.footprint(), fixed_objects(world.specification)
    if entity not in alone.solids or figure is None:
        return True
    others = (other.footprint() for other in world.solids if other.id not in fixed)
    return all(overlap(figure, other) <= TOLERANCE for other in others if other)


def plan_walk(
    world: World,
    index: int,
    move: Move,
    random: Random,
    planned: Walk | None = None,
    *,
    ignoring: Collection[Entity] = (),
) -> Walk | None:
    """A free way for the Move event at `index` to a pose where its `until` holds: the planned one, if it can.

    The way may lead through the solids that it is `ignoring`, and end on them.
    """
    walker = world.entity(move.object)
    if not walker.present:
        return None
    placement = _LivePlacement(world, walker.id, walker.type, walker.values, move.until, strict=True)
    placement.overlook(other.id for other in world.solids if other in ignoring or world.are_joined(walker, other))
    blocked: set[tuple[float, float]] = set()
    for x, y, heading in _ends(placement, random, planned):
        if (x, y) in blocked:
            continue
        blocked.add((x, y))
        way = free_path(world, walker.id, (x, y), ignoring=ignoring)
        if way:
            # It keeps facing the way that it came, unless the conditions ask for another heading.
            last_x, last_y = way[-2] if len(way) > 1 else (walker.values["x"], walker.values["y"])
            onward = math.atan2(y - last_y, x - last_x)
            return Walk(index, way, onward if placement.holds(x, y, onward) else heading)
    return None


def _ends(placement: "_LivePlacement", random: Random, planned: Walk | None) -> Iterator[Pose]:
    """The poses at which a walk may end, in the order in which they are tried."""
    planned_end = (*planned.waypoints[-1], planned.heading) if planned and planned.waypoints else None
    is_plan_good = planned_end is not None and placement.holds(*planned_end)
    if planned_end and is_plan_good:
        yield planned_end
    yield from placement.draw_nearby(random)
    attempt = int(is_plan_good)
    while attempt < ENDS:
        stays = attempt < ENDS // 2  # in its own room, where the conditions leave it the choice
        end = placement.draw(random, stay=stays)
        if end is not None:
            yield end
        elif not (stays and placement.has_rooms):
            return  # no other room is left to try
        attempt += COSTLY_END if placement.was_costly else 1


class _LivePlacement:
    """A plan of one step, in a copy of the live world."""

    def __init__(
        self,
        live: World,
        id: str,
        type: str,
        values: Mapping[str, Value],
        conditions: Iterable[Expression],
        strict: bool = False,
    ) -> None:
        """With `strict`, the conditions are the object's own, so one that cannot hold is not passed over."""
        world = World(live.specification)
        self._world = world
        world.links = live.links
        for entity in live.instances(ROOT):
            if entity.id != id:
                world.appear(entity.id, entity.type, entity.values).travelled = entity.travelled
        world.appear(id, type, values).travelled = live.entity(id).travelled
        stated = []
        for condition in conditions:
            names = free_objects(condition)
            is_relevant = id in names or not names
            if is_relevant and (strict or all(world.entity(name).present for name in names)):
                stated.append(condition)
        own = ground(all_of(stated), world)
        hard = (one.condition for one in live.specification.constraints.values() if one.hard)
        parts = [*conjuncts(own), *conjuncts(ground(all_of(filter(needs_placing, hard)), world))]
        self._possible = not strict or own is not NEVER
        self._plan = PlacementPlan(
            world, (part for part in parts if id in objects_of(part)), [id], (), resize=False, is_start=not strict
        )
        self._step = step = self._plan.steps[0]
        step.body.is_subject = True  # which gives it some clearance, where it can have that
        step.body.entity.values.update(values)
        step.body.refresh()
        self._start = Disc(step.body.x, step.body.y, 0.0)
        specification, layout = world.specification, self._plan.layout
        # Without these, objects appear and walk where they did in the runs that users have kept.
        self._is_lifelike = bool(specification.site or specification.missions or specification.behaviours)
        self._is_fair = self._is_lifelike and not strict  # a walker takes nobody by surprise
        robots = world.instances(specification.subject) if specification.subject and self._is_fair else ()
        driven = [layout.bodies[robot.id] for robot in robots if robot.id in layout.bodies]
        for body in driven:
            layout.let_drive(body)
        layout.ground = self._plan.ground_for([step.body, *driven])
        self._rooms = step.rooms
        self._homes = [room for room in step.rooms if contains(room.figure, step.body.figure)] or step.rooms
        self.has_rooms = bool(step.rooms)
        self.was_costly = False  # the last draw

    def overlook(self, ids: Iterable[str]) -> None:
        """These still count for the conditions, but the object may stand where they do."""
        layout = self._plan.layout
        for id in ids:
            if id in layout.bodies:
                layout.lift(layout.bodies[id])

    def holds(self, x: float, y: float, heading: float, tidy: bool = False) -> bool:
        step, layout = self._step, self._plan.layout
        layout.lift(step.body)
        step.body.entity.values.update(x=x, y=y, heading=heading)
        step.body.refresh()
        if not self._possible or not layout.admits(step.body, tidy):
            return False
        return all(one.nearly(self._world) for one in step.conditions)

    def unfairness(self) -> int:
        """Of the pose that was last tested or drawn."""
        return self._plan.layout.unfairness(self._step.body) if self._is_fair else 0

    def draw(self, random: Random, stay: bool = False) -> Pose | None:
        """With `stay`, an object that may be in any room stays in its own."""
        self._step.rooms = self._homes if stay else self._rooms
        search = self._search(random)
        is_found = self._possible and search.run()
        self.was_costly = self._is_lifelike and (search.has_adjusted or not is_found)
        return self._pose if is_found else None

    def draw_nearby(self, random: Random) -> Iterator[Pose]:
        """Poses that lie further and further from where the object was."""
        if not self._possible or not self._is_lifelike or self._step.body.is_pinned:
            return
        layout = self._plan.layout
        for reach in NEARBY:
            self._step.rooms = self._homes
            layout.focus = self._start._replace(radius=reach)
            is_found = self._search(random).glance()
            layout.focus = None
            if is_found:
                yield self._pose

    def _search(self, random: Random) -> PlacementSearch:
        return PlacementSearch(self._plan, random, {}, EFFORT, fair=self._is_fair)

    @property
    def _pose(self) -> Pose:
        values = self._step.body.entity.values
        return values["x"], values["y"], values["heading"]
