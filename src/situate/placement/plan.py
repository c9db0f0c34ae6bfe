"""Prepares a search: what is to be chosen for each object, in which order, and which conditions fall due when.

Objects are placed one at a time, and a condition is *due* at the last of those that it names. There it can bound that
object's region, and be tested. The order is the usual one of constraint search, the most constrained first, so that
a dead end shows early. A plan is made once for a test, in about the time that it takes to read its conditions, and
serves any number of scenes.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, combinations
from typing import TYPE_CHECKING

from situate.model import expression as e
from situate.model.metamodel import ROOT
from situate.model.shape import Shape
from situate.placement.bounds import bound_of
from situate.placement.conditions import PlacementCondition, conditions_of, demands
from situate.placement.formula import AtLeast, Formula, SpatialAtom, atoms, conjuncts, objects_of
from situate.placement.layout import Body, Layout
from situate.placement.parts import INF, OPEN
from situate.placement.region import Region, Vicinity
from situate.placement.site import fixed_objects
from situate.semantics.footprint import Disc, Outline
from situate.semantics.matcher import evaluate
from situate.semantics.ways import half_width
from situate.semantics.world import World

if TYPE_CHECKING:
    from situate.placement.ground import Ground
    from situate.placement.on_roads import OnRoads

USUAL_RADIUS = 0.2
"""Metres, of what gets about on a map if a test drives no solid."""

BRANCH_LIMIT = 16
"""How many parts of disjunctions get a region of their own, for one body."""


@dataclass(eq=False)
class PlacementStep:
    """The placing of one body."""

    body: Body
    conditions: list[PlacementCondition] = field(default_factory=list)
    guards: list[PlacementCondition] = field(default_factory=list)  # due earlier, but this body could break them
    regions: list[Region] = field(default_factory=list)  # one for each way in which a disjunction can hold
    rooms: list[Body] = field(default_factory=list)  # where it goes if no condition gives it a container
    names: dict[str, str] = field(default_factory=dict)  # of its parameters: without the id, and with it
    usual: dict[str, float] = field(default_factory=dict)  # the parameters' values that are tried first

    @property
    def finds_ways(self) -> bool:
        return any(demands(condition.formula, "reachable") for condition in self.conditions + self.guards)


class PlacementPlan:
    """Bodies that are not `free` stand already. Of the free ones, `resize` lets it choose more than the pose.

    With `is_start`, road users keep to the places on the site's road network at which they may start.
    """

    def __init__(
        self,
        world: World,
        formulas: Iterable[Formula],
        free: Collection[str],
        subjects: Collection[str],
        resize: bool,
        is_start: bool = True,
    ) -> None:
        entities = [entity for entity in world.instances(ROOT) if entity.id in free or _stands(entity.values)]
        self.layout = Layout(world, map(Body, entities))
        bodies = self.layout.bodies
        for subject in bodies.keys() & subjects:
            bodies[subject].is_subject = bodies[subject].is_driven = True

        self.conditions = conditions_of(formulas, self.layout)
        self.of_sight = [condition for condition in self.conditions if condition.sight]
        self.touching: dict[Body, list[PlacementCondition]] = {body: [] for body in bodies.values()}  # those naming it
        self.reads: set[tuple[str, str]] = set()
        for condition in self.conditions:
            self.reads |= condition.reads
            for body in condition.bodies:
                self.touching[body].append(condition)
        self._pins: dict[tuple[str, str], float] = {}  # the attributes that a condition sets to a number
        self.contents: dict[Body, list[Body]] = defaultdict(list)  # what each container must contain
        self._read_atoms()
        self.roads = self._roads(world) if is_start else None

        for body in bodies.values():
            if body.id in free:
                self._open(body, resize)
                body.is_pinned = self.pinned(body)
            else:
                body.refresh()
                self.layout.put(body)
        # With no coordinate given, any shift of a scene is as good as any other.
        has_coordinates = any(name in ("x", "y") for _, name in self.reads)
        self._is_relative = not (self.layout.standing or world.floor or self.roads or has_coordinates)
        self._fixed = fixed_objects(world.specification).keys()

        self.steps = [PlacementStep(body) for body in self._order([bodies[id] for id in free])]
        self.index = {step.body: index for index, step in enumerate(self.steps)}
        self._assign_conditions()
        self.vicinity = self._vicinity()
        self.layout.ground = self.ground_for([body for body in bodies.values() if body.is_driven])
        rooms = self._rooms()
        for step in self.steps:
            self._prepare(step, rooms)

    def _roads(self, world: World) -> "OnRoads | None":
        if not (world.specification.site and world.specification.site.junction_roles):
            return None
        from situate.placement.on_roads import OnRoads  # its libraries load only for a road network

        return OnRoads(world, self._pins)

    def roads_of(self, body: Body) -> "OnRoads | None":
        """The site's road network, if that says where the body may stand."""
        return self.roads if self.roads and self.roads.holds(body) else None

    def ground_for(self, travellers: list[Body]) -> "Ground | None":
        """The part of the map in which the narrowest of them gets about: where they and the site's objects are."""
        floor = self.layout.world.floor
        if floor is None:
            return None
        from situate.placement.ground import ground_of  # numpy loads only for a map

        anchors = [body.figure for body in self.layout.standing if body.id in self._fixed]
        for body in travellers:
            if self.pinned(body):
                anchors.append(Disc(self._pins[body.id, "x"], self._pins[body.id, "y"], 0.0))
            elif "x" in body.entity.values:
                anchors.append(Disc(body.entity.values["x"], body.entity.values["y"], 0.0))
        radius = min((_half_width(body.shape) for body in travellers if body.shape.solid), default=USUAL_RADIUS)
        return ground_of(floor, radius, anchors)

    def adjustable(self, body: Body) -> list[str]:
        """The attributes that may be changed to meet a condition. Areas stay upright unless a condition turns them."""
        upright = body.is_area and self.reads.isdisjoint([(body.id, "heading"), (body.id, "frame")])
        keeps_heading = upright or self.roads_of(body)
        return [name for name in self._unpinned(body) if not (keeps_heading and name == "heading")]

    def pin(self, body: Body) -> None:
        """Adjusting leaves a stated coordinate alone, so it must be right from the start."""
        for name in "x", "y":
            if (body.id, name) in self._pins:
                body.entity.values[name] = self._pins[body.id, name]
        body.refresh()

    def wider(self, step: PlacementStep) -> Iterator[Region]:
        """Where to start adjusting if the step's own regions are empty: in the body's container, or else anywhere."""
        own = [condition.formula for condition in step.conditions if len(condition.bodies) == 1]
        within = [condition.formula for condition in step.conditions if demands(condition.formula, "contains")]
        yield Region(step.body, own + within, self.layout, self.vicinity)
        yield Region(step.body, own, self.layout, self.vicinity)

    def _read_atoms(self) -> None:
        """Finds the pinned attributes, the lines of sight, and the bodies that are meant to share ground."""
        containers: dict[Body, list[Body]] = defaultdict(list)
        for condition in self.conditions:
            bodies, formula = condition.bodies, condition.formula
            for atom in atoms(formula):
                if demands(atom, "contains") and len(atom.objects) == 2:
                    self._share([self.layout.bodies[id] for id in atom.objects if id in self.layout.bodies])
            if len(bodies) == 1 and isinstance(formula, SpatialAtom):
                self._note_pin(bodies[0], formula)
            elif len(bodies) == 2 and demands(formula, "sees"):
                self.layout.sights.append((bodies[0], bodies[1]))
            elif len(bodies) == 2 and demands(formula, "contains"):
                outer, inner = bodies
                containers[inner].append(outer)
                self.contents[outer].append(inner)
        for body in containers:
            self._share([body, *_all_containers(body, containers)])
        # Areas with written coordinates overlap only if their author wants that.
        self._share([body for body in self.layout.bodies.values() if body.is_area and self.pinned(body)])

    def _note_pin(self, body: Body, atom: SpatialAtom) -> None:
        bound = bound_of(atom, body.id)
        if bound:
            (name, _), operator, limit = bound
            if operator == "==" and not e.free_objects(limit):
                self._pins[body.id, name] = evaluate(self.layout.world, limit)

    @staticmethod
    def _share(bodies: list[Body]) -> None:
        for a, b in combinations(bodies, 2):
            a.may_overlap.add(b.id)
            b.may_overlap.add(a.id)

    def pinned(self, body: Body) -> bool:
        return (body.id, "x") in self._pins and (body.id, "y") in self._pins

    def _open(self, body: Body, resize: bool) -> None:
        """Gives a free body the ranges of all that is to be chosen for it."""
        shape, values = body.shape, body.entity.values
        if resize:
            values.update(length=shape.length[0], width=shape.width[0], speed=0.0)
            for name, (low, high) in ("length", shape.length), ("width", shape.width):
                if low < high and not shape.points and (name == "length" or shape.kind != "disc"):
                    body.ranges[name] = low, high
            # These are chosen only if a condition reads them.
            optional = ["length", "width", "height", "speed"] if body.entity.shape is None else ["height", "speed"]
            body.ranges |= {name: (0.0, INF) for name in optional if (body.id, name) in self.reads}
            if shape.heights and "height" in body.ranges:
                body.ranges["height"] = (round(shape.heights[1] - shape.heights[0], 9),) * 2
        body.ranges |= {"heading": OPEN, "x": OPEN, "y": OPEN}
        values.pop("x", None)  # without a place, it hides nothing from `sees`

    def _order(self, free: list[Body]) -> list[Body]:
        """Areas come first, from the largest, but that a room leads on to its doorways, and those to their other rooms.

        Then comes the body with most conditions on those before it, and so on.
        """
        unplaced = {}  # of each condition, the free bodies that are not in the order yet
        for condition in self.conditions:
            unplaced[condition] = {body for body in condition.bodies if body.ranges}
        due = dict.fromkeys(free, 0)  # how many conditions wait for this body alone
        adjoining: set[Body] = set()
        position = {body: index for index, body in enumerate(free)}

        def rank(body: Body) -> tuple[bool, bool, int, int, float, int]:
            if body.is_area:
                urgency, ties = int(body in adjoining), 0
            else:
                urgency, ties = due[body], len(self.touching[body])
            return not body.is_area, not self.pinned(body), -urgency, -ties, -body.greatest_radius, position[body]

        # A body whose rank rises is queued again, and its older entry is passed over when that comes up.
        queue = sorted(map(rank, free))
        order: dict[Body, None] = {}
        while queue:
            body = free[heapq.heappop(queue)[-1]]
            if body in order:
                continue
            order[body] = None
            for condition in self.touching[body]:
                unplaced[condition].discard(body)
                if len(unplaced[condition]) == 1:
                    (last,) = unplaced[condition]
                    due[last] += 1
                    if body.shape.doorway or last.shape.doorway:
                        adjoining.add(last)
                    heapq.heappush(queue, rank(last))
        return list(order)

    def _assign_conditions(self) -> None:
        """Gives each condition to the step at which it is due."""
        occluders = [index for body, index in self.index.items() if body.shape.solid or body.is_area]
        # The cheap ones are tested first.
        for condition in sorted(self.conditions, key=lambda one: demands(one.formula, "reachable")):
            formula = condition.formula
            condition.due = max((self.index.get(body, 0) for body in condition.bodies), default=0)
            if isinstance(formula, SpatialAtom) and formula.wants_room:
                # It waits for the areas, as a doorway can mend it. Then each further solid has to keep it.
                condition.due = max([condition.due, *(index for index in occluders if self.steps[index].body.is_area)])
                for index in occluders:
                    if index > condition.due:
                        self.steps[index].guards.append(condition)
            # The layout keeps later solids out of a demanded line of sight. Other uses of `sees` wait for them all.
            elif condition.sight and not demands(formula, "sees"):
                condition.due = max([condition.due, *occluders])
            if self.steps:
                self.steps[condition.due].conditions.append(condition)

    def _rooms(self) -> list[Body]:
        """Where objects go that have no container: the walled areas, else those with contents, else the largest.

        A map takes the place of all but a test's own walled areas. A site's unwalled areas, as stations, are no rooms.
        """
        areas = [body for body in self.layout.bodies.values() if body.is_area and not body.shape.doorway]
        walled = [body for body in areas if body.shape.walled]
        if self.layout.world.floor:
            return [body for body in walled if body.id not in self._fixed]
        filled = [body for body in areas if body in self.contents]
        loose = [body for body in areas if body.id not in self._fixed]
        return walled or filled or sorted(loose, key=lambda body: -body.greatest_radius)[:1]

    def _vicinity(self) -> Vicinity:
        """Around the origin, unless the bodies with fixed places lie far from it."""
        contained = set(chain.from_iterable(self.contents.values()))
        # Room for all that is in no container, with some to spare.
        reach = 2 + 1.6 * math.hypot(*(body.greatest_radius for body in self.touching if body not in contained))
        centre = []
        spans = [0.0]  # of the site's objects
        for name in "x", "y":
            fixed = [value for (_, attribute), value in self._pins.items() if attribute == name]
            fixed += [body.entity.values[name] for body in self.layout.standing]
            middle = (min(fixed) + max(fixed)) / 2 if fixed else 0.0
            centre.append(middle if abs(middle) > reach / 2 else 0.0)
            site = [body.entity.values[name] for body in self.layout.standing if body.id in self._fixed]
            spans += [abs(value - centre[-1]) for value in site]
        return Vicinity(centre[0], centre[1], max(reach, *spans))

    def _prepare(self, step: PlacementStep, rooms: list[Body]) -> None:
        """Gives the step its regions and its parameters."""
        body, due = step.body, [condition.formula for condition in step.conditions]
        branches: list[list[Formula]] = []
        for formula in due:
            if isinstance(formula, AtLeast):
                branches += [list(conjuncts(part)) for part in formula.parts if body.id in objects_of(part)]
        step.regions = [Region(body, due + more, self.layout, self.vicinity) for more in ([], *branches[:BRANCH_LIMIT])]

        roads = self.roads_of(body)
        if not body.is_area and not step.regions[0].containers and not self.pinned(body) and not roads:
            denied = [formula for formula in due if isinstance(formula, SpatialAtom) and not formula.positive]
            banned = {atom.objects[0] for atom in denied if atom.measures("contains")}
            step.rooms = [room for room in rooms if room.id not in banned] if banned else rooms

        names = self._unpinned(body)
        if roads:
            names = [name for name in names if name not in roads.settled(body)]
        if branches:
            names.append("branch")
        if step.rooms:
            names.append("room")
        step.names = {name: f"{body.id}.{name}" for name in names}
        if not roads:
            self._set_usual(step)

    def _set_usual(self, step: PlacementStep) -> None:
        """The middle of their ranges: an area stands upright, and the first one at the centre of the vicinity."""
        body, names = step.body, step.names
        if "heading" in names and "heading" not in self.adjustable(body):
            step.usual["heading"] = 0.5
        is_first_area = body.is_area and step is self.steps[0]
        is_free = "x" in names and "y" in names and not step.conditions
        if is_first_area and is_free and not self.layout.world.floor:
            step.usual |= {"x": 0.5, "y": 0.5}

    def _unpinned(self, body: Body) -> list[str]:
        """Rooms stand upright unless their heading is stated. Without coordinates, the first area is the origin."""
        fixed = {"heading"} if body.shape.walled and (body.id, "heading") not in self.reads else set()
        if body.is_area and body is self.steps[0].body and self._is_relative:
            fixed |= {"x", "y"}
        return [name for name in body.ranges if name not in fixed and (body.id, name) not in self._pins]


def _half_width(shape: Shape) -> float:
    """Of the least size that the shape allows."""
    return half_width(Outline(shape.points)) if shape.points else min(shape.length[0], shape.width[0]) / 2


def _stands(values: dict[str, object]) -> bool:
    return "x" in values and "y" in values


def _all_containers(body: Body, containers: Mapping[Body, list[Body]]) -> set[Body]:
    """The body's containers, theirs, and so on."""
    found: set[Body] = set()
    pending = [body]
    while pending:
        for outer in containers.get(pending.pop(), ()):
            if outer not in found:
                found.add(outer)
                pending.append(outer)
    return found
