"""Gives an abstract test coordinates, or names the conditions that leave it none.

A scene is a function of a seed and of named numbers between 0 and 1, its parameters, which a search can vary. Before
a scene is handed out, the matcher reads all conditions on it afresh: so a fault of the placer cannot make a wrong one.
"""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import chain
from random import Random
from typing import NamedTuple

import msgspec

from situate.coverage.outputs import without_outputs
from situate.model.context import AbstractTest
from situate.model.event import Move
from situate.model.expression import Expression, Not, Value, conjuncts, needs_placing
from situate.model.scene import Scene, SceneObject
from situate.model.shape import Shape
from situate.model.specification import Specification
from situate.model.wording import describe
from situate.placement.diagnosis import contradictory, narrow, overfull
from situate.placement.doorways import doorway_preferences
from situate.placement.formula import NEVER, Formula, ground, loosened, settled
from situate.placement.layout import Body
from situate.placement.passing import as_demanded
from situate.placement.plan import PlacementPlan
from situate.placement.ranges import range_names, with_values
from situate.placement.search import PlacementSearch
from situate.placement.site import placed_site_objects, with_site_objects, world_in_site
from situate.placement.walks import NoWay, plan_walks
from situate.semantics.matcher import compile_expression, evaluate
from situate.semantics.ways import bounding_radius
from situate.semantics.world import World, world_of

EFFORT = 12_000
"""Evaluations that may be spent on failed steps before a test is refused; each object adds some."""

SEED_STRIDE = 1_000_003
"""Between the seeds of samples, so that runs with neighbouring seeds share no scene."""

PREFERRING_TRIES = 3
"""How many searches must fail before the doorways are left to lie anywhere."""

MOST_NAMED = 8
"""Conditions in one message."""

LAYOUTS = 12
"""How many layouts are tried for one whose walks are all free."""

UNWEDGING_TRIES = 3
"""How many further layouts are tried for one in which no robot starts wedged."""

_needs_placing = lru_cache(maxsize=1 << 16)(needs_placing)  # each test asks again, of each constraint


class Unplaceable(Exception):
    """The search found no scene. That is no proof that there is none."""

    def __init__(
        self,
        reason: str,
        conditions: tuple[Expression, ...] = (),
        constraints: tuple[str, ...] = (),
        events: tuple[int, ...] = (),
    ) -> None:
        super().__init__(reason, conditions, constraints, events)
        self.reason = reason
        self.conditions = conditions  # those at fault among the test's `spatial`
        self.constraints = constraints  # those that cannot be kept, or broken, as the test claims
        self.events = events  # the indices of walks that have no free way

    def __str__(self) -> str:
        return self.reason


class _Demand(NamedTuple):
    """A spatial condition of the test, or what it claims of a constraint."""

    condition: Expression
    constraint: str | None = None


def place(
    specification: Specification, test: AbstractTest, seed: int, parameters: Mapping[str, float] | None = None
) -> Scene:
    """A scene for the test, or raises Unplaceable. Parameters that are not given follow from the seed."""
    return Placer(specification, test).place(seed, parameters)


class Placer:
    """Prepares a test once, for any number of scenes."""

    def __init__(self, specification: Specification, test: AbstractTest) -> None:
        self._specification = specification
        self._test = test = with_site_objects(specification, test)
        self._fixed = placed_site_objects(specification, test)
        self._ranges = tuple(range_names(specification, test.events))
        self._demands = [_Demand(condition) for condition in test.spatial]
        world = world_in_site(specification, test)
        for name, constraint in without_outputs(specification).constraints.items():
            claim = Not(constraint.condition) if name in test.violates else constraint.condition
            if _needs_placing(claim) or not evaluate(world, claim):  # most of an ontology's hold wherever things are
                self._demands.append(_Demand(claim, name))
        conditions = as_demanded(world, test, test.spatial)
        conditions += [demand.condition for demand in self._demands[len(conditions) :]]
        self._formulas = [ground(condition, world) for condition in conditions]
        if self._fixed:
            self._formulas = [settled(formula, world, self._fixed) for formula in self._formulas]
        self._plan = self._with_doorways(self._plan_of(self._formulas, world))
        self._checks = [compile_expression(loosened(condition)) for condition in conditions]
        # Tests differ under one seed, or the subject would start at one spot in all of them.
        self._salt = zlib.crc32(msgspec.json.encode((test.objects, test.spatial), order="sorted"), test.variation)

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        """The names of the numbers, each from 0 to 1, of which a scene is a function."""
        return (*chain.from_iterable(step.names.values() for step in self._plan.steps), *self._ranges)

    def place(self, seed: int, parameters: Mapping[str, float] | None = None) -> Scene:
        """Placing again with a scene's own seed and parameters gives that scene."""
        given = dict(parameters or {})
        unknown = given.keys() - set(self.parameters)
        wrong = unknown or {name for name, value in given.items() if not 0 <= value <= 1}
        if wrong:
            raise ValueError(f"not parameters of this test between 0 and 1: {', '.join(sorted(wrong))}")
        if self._refusal:
            raise self._unplaceable(*self._refusal)
        return self._place(seed, given)

    def samples(self, seed: int, count: int) -> Iterator[Scene]:
        """The first is the scene of the seed itself. Where a search fails by bad luck, another seed is taken."""
        found = failed = 0
        while found < count:
            try:
                scene = self.place(seed + (found + failed) * SEED_STRIDE)
            except Unplaceable:
                failed += 1
                if failed > 2 + 10 * found:  # each scene that was found is a reason to keep trying
                    raise
            else:
                found += 1
                yield scene

    def _place(self, seed: int, given: dict[str, float]) -> Scene:
        random = self._random(seed)
        for_ranges = Random(f"ranges {seed} {self._salt}")
        is_complete = len(given) == len(self.parameters)
        effort = EFFORT + 100 * len(self._plan.steps)
        fault = Unplaceable("")
        for attempt in range(LAYOUTS):
            if given and attempt == 0:
                search = self._search(random, given, effort)
            else:
                search = self._search_unwedged(random, effort)
            shares = {name: for_ranges.random() for name in self._ranges}
            shares |= {name: given[name] for name in self._ranges if name in given}
            scene = self._scene(seed, given if is_complete else search.parameters() | shares)
            if search.has_adjusted and search.failures and not is_complete:
                # What was adjusted depends on the order of going back, which the parameters do not record.
                try:
                    return self._place(seed, scene.parameters)
                except Unplaceable:
                    scene = msgspec.structs.replace(scene, parameters=given)
            try:
                return self._checked(scene, search)
            except Unplaceable as error:
                fault = error
        raise fault

    def _search_unwedged(self, random: Random, effort: int) -> PlacementSearch:
        """A robot that must start beside one thing is not put against a second as well, unless all tries do that."""
        start = random.getstate()
        search = self._search(random, {}, effort)
        try:
            for _ in range(UNWEDGING_TRIES):
                if not self._plan.layout.has_wedged_robot():
                    break
                search = self._search(random, {}, effort)
        except Unplaceable:  # the first layout was a lucky one, and is made again
            random.setstate(start)
            return self._search(random, {}, effort)
        return search

    def _search(self, random: Random, given: Mapping[str, float], effort: int) -> PlacementSearch:
        """One that has placed all bodies. A map's sealed pockets are used only if there is no place outside them."""
        layout = self._plan.layout
        attempts = [(False, effort // 4), (True, effort)] if layout.ground else [(True, effort)]
        for allows_pockets, allowed in attempts:
            layout.allows_pockets = allows_pockets
            search = PlacementSearch(self._plan, random, given, allowed)
            if search.run():
                return search
        raise self._unplaceable(narrow(self._formulas, search, self._plan_of), "no place meets")

    def _random(self, seed: int) -> Random:
        return Random(seed << 32 | self._salt)

    def _with_doorways(self, plain: PlacementPlan) -> PlacementPlan:
        """The plan with the most preferences on doorways that a search can meet."""
        for preferences in doorway_preferences(plain):
            plan = self._plan_of([*self._formulas, *preferences])
            if any(PlacementSearch(plan, Random(seed), {}, EFFORT).run() for seed in range(PREFERRING_TRIES)):
                return plan
        return plain

    def _plan_of(self, formulas: Sequence[Formula], world: World | None = None) -> PlacementPlan:
        test = self._test
        ids = dict.fromkeys(item.id for item in test.objects if item.id not in self._fixed)
        return PlacementPlan(
            world or world_in_site(self._specification, test), formulas, ids, test.subjects, resize=True
        )

    @cached_property
    def _refusal(self) -> tuple[list[int], str] | None:
        """What needs no search to be refused."""
        for index, formula in enumerate(self._formulas):
            if formula is NEVER:
                return [index], "no place meets"
        if pair := contradictory(self._formulas, self._plan):
            return pair, "no place meets"
        crowd = overfull(self._formulas, self._plan)
        return (crowd, "the objects cover more ground than there is for") if crowd else None

    def _scene(self, seed: int, parameters: dict[str, float]) -> Scene:
        test, bodies = self._test, self._plan.layout.bodies
        objects = []
        for item in test.objects:
            objects.append(
                self._fixed.get(item.id)
                or _placed(bodies[item.id], item.values, self._specification.shapes.get(item.type))
            )
        return Scene(
            test=test.id,
            seed=seed,
            objects=tuple(objects),
            links=test.links,
            events=with_values(test.events, parameters) if self._ranges else test.events,
            spatial=test.spatial,
            subject=test.subject,
            until=test.until,
            parameters=parameters,
            drivers=test.drivers,
            assignments=test.assignments,
            expect=test.expect,
        )

    def _checked(self, scene: Scene, search: PlacementSearch) -> Scene:
        """The scene with its walks, once the matcher has read it afresh."""
        world, layout = world_of(self._specification, scene), self._plan.layout
        broken = [index for index, holds in enumerate(self._checks) if not holds(world)]
        if broken:
            raise self._unplaceable(broken, "no place meets")
        # A doorway that gave way may have closed a wall on something.
        if search.has_adjusted and not all(layout.admits(body, tidy=False) for body in self._plan.index):
            raise Unplaceable("no layout keeps the solid objects apart")
        if not any(isinstance(event, Move) for event in scene.events):
            return scene
        try:
            return msgspec.structs.replace(scene, walks=plan_walks(scene, world, self._random(scene.seed)))
        except NoWay as error:
            id, goal = error.move.object, " and ".join(map(describe, error.move.until)) or "it can stand"
            wide = f", {2 * bounding_radius(world, id):.2f} m wide," if world.entity(id) in world.solids else ""
            raise Unplaceable(f"{id} has no free way{wide} to a place where {goal}", events=(error.index,)) from None

    def _unplaceable(self, indices: Sequence[int], lead: str) -> Unplaceable:
        demands = [self._demands[index] for index in indices]
        conditions = tuple(demand.condition for demand in demands if demand.constraint is None)
        constraints = tuple(demand.constraint for demand in demands if demand.constraint is not None)
        words: list[str] = []
        for condition in conditions:
            words += map(describe, conjuncts(condition))
        words += [f"{'breaking' if name in self._test.violates else 'keeping'} {name}" for name in constraints]
        if len(words) > MOST_NAMED:
            words[MOST_NAMED:] = [f"and {len(words) - MOST_NAMED} more"]
        reason = f"{lead}: {'; '.join(words) or 'the shapes'}"
        world = self._plan.layout.world
        if world.floor:
            reason += " (objects stand on the map's free cells, and solids do not pass through each other)"
        elif len(world.solids) + len(world.walled) > 1:
            reason += " (solids and walls do not pass through each other)"
        return Unplaceable(reason, conditions, constraints)


def _placed(body: Body, stated: Mapping[str, Value], own: Shape | None) -> SceneObject:
    """It has its class's `own` shape and size. A world gives it those of its state."""
    values, shape = body.entity.values, own or Shape()
    if body.entity.shape is not own:
        values = values | {"length": shape.length[0], "width": shape.width[0]}
    chosen: dict[str, Value] = {name: values[name] for name in ("height", "speed") if name in body.ranges}
    return SceneObject(
        id=body.id,
        type=body.entity.type,
        # An object with no shape that a condition has given a size is no solid, and so an area.
        shape="area" if body.entity.shape is None and body.radius else shape.kind,
        x=values["x"],
        y=values["y"],
        heading=values["heading"],
        length=values["length"],
        width=values["width"],
        values={**stated, **chosen},
        points=shape.points,
        walled=shape.walled,
        doorway=shape.doorway,
    )
