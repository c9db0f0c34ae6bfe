"""Prepares a search: what is to be chosen for each object, in which order, and which conditions fall due when."""

import heapq
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import combinations

from situate.model import expression as e
from situate.model.metamodel import ROOT
from situate.placement.formula import (
    ALWAYS,
    AtLeast,
    Atom,
    Check,
    Formula,
    assume,
    atoms,
    check,
    conjuncts,
    objects_of,
)
from situate.placement.layout import Body, Layout
from situate.placement.region import INF, OPEN, Region, Vicinity, bound_of
from situate.semantics.matcher import evaluate
from situate.semantics.world import World

BRANCH_LIMIT = 16


@dataclass(eq=False)
class Condition:
    formula: Formula
    bodies: list[Body]
    reads: set[tuple[str, str]]  # object, and attribute or `frame`
    sight: bool  # it reads `sees`, which any solid can change
    exactly: Check
    nearly: Check
    due: int = 0  # the index of the step from which it can be tested


@dataclass(eq=False)
class Step:
    """The placing of one body."""

    body: Body
    conditions: list[Condition] = field(default_factory=list)
    regions: list[Region] = field(default_factory=list)  # one for each way in which a disjunction can hold
    rooms: list[Body] = field(default_factory=list)  # where it goes if no condition gives it a container
    names: dict[str, str] = field(default_factory=dict)  # of its parameters: without the id, and with it
    usual: dict[str, float] = field(default_factory=dict)  # the parameters' values that are tried first


class Plan:
    """Bodies that are not `free` stand already. Of the free ones, `resize` lets it choose more than the pose."""

    def __init__(
        self, world: World, formulas: Iterable[Formula], free: Collection[str], subjects: Collection[str], resize: bool
    ) -> None:
        self.layout = layout = Layout(
            world, (Body(one) for one in world.instances(ROOT) if one.id in free or _stands(one.values))
        )
        for subject in layout.bodies.keys() & subjects:
            layout.bodies[subject].subject = True
        self.conditions = [self._condition(formula) for formula in _simplified(formulas)]
        self.of_sight = [condition for condition in self.conditions if condition.sight]
        self.touching: dict[Body, list[Condition]] = {body: [] for body in layout.bodies.values()}
        for condition in self.conditions:
            for body in condition.bodies:
                self.touching[body].append(condition)
        self._pins: dict[tuple[str, str], float] = {}
        self.contents: dict[Body, list[Body]] = defaultdict(list)
        self._read_atoms()
        self.reads = {read for condition in self.conditions for read in condition.reads}
        for body in layout.bodies.values():
            if body.id in free:
                self._open(body, resize)
            else:
                body.refresh()
                layout.put(body)
        self._relative = not layout.standing and not any(name in ("x", "y") for _, name in self.reads)
        self.steps = [Step(body) for body in self._order([layout.bodies[id] for id in free])]
        self.index = {step.body: index for index, step in enumerate(self.steps)}
        last_solid = max((self.index[body] for body in self.index if body.shape.solid or body.area), default=0)
        for condition in self.conditions:
            watched = (
                isinstance(condition.formula, Atom)
                and condition.formula.positive
                and condition.formula.measures("sees")
            )
            least = last_solid if condition.sight and not watched else 0
            condition.due = max([least, *(self.index.get(body, 0) for body in condition.bodies)])
            if self.steps:
                self.steps[condition.due].conditions.append(condition)
        self.vicinity = self._vicinity()
        areas = [body for body in layout.bodies.values() if body.area and not body.shape.doorway]
        rooms = [body for body in areas if body.shape.walled] or [body for body in areas if body in self.contents]
        rooms = rooms or sorted(areas, key=lambda body: -body.greatest_radius)[:1]
        for step in self.steps:
            self._prepare(step, rooms)

    def adjustable(self, body: Body) -> list[str]:
        """The attributes that may be changed to mend a condition. Areas stay upright unless a condition turns them."""
        upright = body.area and self.reads.isdisjoint([(body.id, "heading"), (body.id, "frame")])
        return [name for name in self._unpinned(body) if not (upright and name == "heading")]

    def pin(self, body: Body) -> None:
        """Mending leaves a stated coordinate alone, so it must be right from the start."""
        body.entity.values.update({name: self._pins[body.id, name] for name in "xy" if (body.id, name) in self._pins})
        body.refresh()

    def wider(self, step: Step) -> Iterator[Region]:
        """Where to start mending if the step's own regions are empty: in the body's container, or else anywhere."""
        own = [condition.formula for condition in step.conditions if len(condition.bodies) == 1]
        within = [c.formula for c in step.conditions if isinstance(c.formula, Atom) and c.formula.measures("contains")]
        return (Region(step.body, formulas, self.layout, self.vicinity) for formulas in (own + within, own))

    def _condition(self, formula: Formula) -> Condition:
        reads, sight = set(), False
        for atom in atoms(formula):
            for node in e.walk(atom.expression):
                if isinstance(node, e.Read | e.Has):
                    owners = (node.owner,) if node.owner in self.layout.bodies else atom.objects
                    reads |= {(owner, node.attribute) for owner in owners}
                elif isinstance(node, e.Measure):
                    sight |= node.name == "sees"
                    if node.name in ("closingSpeed", "timeToCollision"):
                        reads |= {(owner, "speed") for owner in atom.objects}
                    elif node.name in ("ahead", "lateral", "bearing"):
                        reads.add((node.objects[0], "frame"))
        bodies = [self.layout.bodies[id] for id in objects_of(formula) if id in self.layout.bodies]
        return Condition(formula, bodies, reads, sight, check(formula, True), check(formula, False))

    def _read_atoms(self) -> None:
        """Finds the pinned attributes, the lines of sight, and the bodies that are meant to share ground."""
        containers: dict[Body, list[Body]] = defaultdict(list)
        for condition in self.conditions:
            bodies, atom = condition.bodies, condition.formula
            for part in atoms(atom):
                if part.positive and part.measures("contains") and len(part.objects) == 2:
                    self._share([self.layout.bodies[id] for id in part.objects if id in self.layout.bodies])
            if not isinstance(atom, Atom):
                continue
            if len(bodies) == 1 and (bound := bound_of(atom, bodies[0].id)):
                (name, _), operator, limit = bound
                if operator == "==" and not e.free_objects(limit):
                    self._pins[bodies[0].id, name] = evaluate(self.layout.world, limit)
            elif len(bodies) == 2 and atom.positive and atom.measures("sees"):
                self.layout.sights.append((bodies[0], bodies[1]))
            elif len(bodies) == 2 and atom.positive and atom.measures("contains"):
                containers[bodies[1]].append(bodies[0])
                self.contents[bodies[0]].append(bodies[1])
        for body in containers:
            around = dict.fromkeys(containers[body])
            pending = list(around)
            while pending:
                pending += (further := [outer for outer in containers.get(pending.pop(), ()) if outer not in around])
                around |= dict.fromkeys(further)
            self._share([body, *around])
        self._share([body for body in self.layout.bodies.values() if body.area and self.pinned(body)])

    @staticmethod
    def _share(bodies: list[Body]) -> None:
        for a, b in combinations(bodies, 2):
            a.may_overlap.add(b.id)
            b.may_overlap.add(a.id)

    def pinned(self, body: Body) -> bool:
        return (body.id, "x") in self._pins and (body.id, "y") in self._pins

    def _open(self, body: Body, resize: bool) -> None:
        shape, values = body.shape, body.entity.values
        if resize:
            values.update(length=shape.length[0], width=shape.width[0], speed=0.0)
            for name, (low, high) in ("length", shape.length), ("width", shape.width):
                if low < high and not shape.points and (name == "length" or shape.kind != "disc"):
                    body.ranges[name] = low, high
            unshaped = ("length", "width") if body.entity.shape is None else ()
            body.ranges |= {
                name: (0.0, INF) for name in (*unshaped, "height", "speed") if (body.id, name) in self.reads
            }
        body.ranges |= {"heading": OPEN, "x": OPEN, "y": OPEN}
        values.pop("x", None)

    def _order(self, free: list[Body]) -> list[Body]:
        """Areas come first, from the largest, but that a room leads on to its doorways, and those to their other rooms.

        Then comes the body with most conditions on those before it, and so on.
        """
        waiting = {condition: {body for body in condition.bodies if body.ranges} for condition in self.conditions}
        due, adjoining = dict.fromkeys(free, 0), set[Body]()
        position = {body: index for index, body in enumerate(free)}

        def rank(body: Body) -> tuple[bool, bool, int, int, float, int]:
            ties = (-(body in adjoining), 0) if body.area else (-due[body], -len(self.touching[body]))
            return not body.area, not self.pinned(body), *ties, -body.greatest_radius, position[body]

        queue, order = sorted(map(rank, free)), dict[Body, None]()
        while queue:
            if (body := free[heapq.heappop(queue)[-1]]) not in order:
                order[body] = None
                for condition in self.touching[body]:
                    waiting[condition].discard(body)
                    if len(waiting[condition]) == 1:
                        (last,) = waiting[condition]
                        due[last] += 1
                        if body.shape.doorway or last.shape.doorway:
                            adjoining.add(last)
                        heapq.heappush(queue, rank(last))
        return list(order)

    def _vicinity(self) -> Vicinity:
        """Around the origin, unless the bodies with fixed places lie far from it."""
        contained = {body for bodies in self.contents.values() for body in bodies}
        reach = 2 + 1.6 * math.hypot(*(body.greatest_radius for body in self.touching if body not in contained))
        centre = []
        for name in "x", "y":
            fixed = [value for (_, attribute), value in self._pins.items() if attribute == name]
            fixed += [body.entity.values[name] for body in self.layout.standing]
            middle = (min(fixed) + max(fixed)) / 2 if fixed else 0.0
            centre.append(middle if abs(middle) > reach / 2 else 0.0)
        return Vicinity(centre[0], centre[1], reach)

    def _prepare(self, step: Step, rooms: list[Body]) -> None:
        body, due = step.body, [condition.formula for condition in step.conditions]
        branches = [
            list(conjuncts(part))
            for formula in due
            if isinstance(formula, AtLeast)
            for part in formula.parts
            if body.id in objects_of(part)
        ]
        step.regions = [Region(body, due + more, self.layout, self.vicinity) for more in ([], *branches[:BRANCH_LIMIT])]
        if not body.area and not step.regions[0].containers and not self.pinned(body):
            banned = {a.objects[0] for a in due if isinstance(a, Atom) and not a.positive and a.measures("contains")}
            step.rooms = [room for room in rooms if room.id not in banned] if banned else rooms
        names = self._unpinned(body) + ["branch"] * bool(branches) + ["room"] * bool(step.rooms)
        step.names = {name: f"{body.id}.{name}" for name in names}
        if "heading" in names and "heading" not in self.adjustable(body):
            step.usual["heading"] = 0.5
        if "x" in names and "y" in names and body.area and step is self.steps[0] and not step.conditions:
            step.usual |= {"x": 0.5, "y": 0.5}

    def _unpinned(self, body: Body) -> list[str]:
        """Rooms stand upright unless their heading is stated. Without coordinates, the first area is the origin."""
        fixed = {"heading"} if body.shape.walled and (body.id, "heading") not in self.reads else set()
        if body.area and body is self.steps[0].body and self._relative:
            fixed |= {"x", "y"}
        return [name for name in body.ranges if name not in fixed and (body.id, name) not in self._pins]


def _stands(values: dict[str, object]) -> bool:
    return "x" in values and "y" in values


def _simplified(formulas: Iterable[Formula]) -> list[Formula]:
    """The conjuncts, each once, and without what the plain atoms among them settle."""
    parts = dict.fromkeys(part for formula in formulas for part in conjuncts(formula))
    left = (part if isinstance(part, Atom) else assume(part, parts) for part in parts)
    return list(dict.fromkeys(part for formula in left if formula is not ALWAYS for part in conjuncts(formula)))
