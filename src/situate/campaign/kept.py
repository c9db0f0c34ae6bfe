"""Fits a kept test and its scene to the model as it is now."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace as changed

from situate.base.diagnostic import InputError, suggest
from situate.coverage.outputs import without_outputs
from situate.model.context import AbstractTest, ContextObject
from situate.model.event import Change, late_objects
from situate.model.expression import BUILT_IN_ATTRIBUTES, Expression, Measure, free_objects, is_spatial, walk
from situate.model.scene import Scene, SceneObject
from situate.model.shape import Shape
from situate.model.specification import Specification
from situate.placement.formula import loosened
from situate.placement.passing import as_demanded
from situate.placement.site import fixed_objects, placed_site_objects, with_site_objects
from situate.semantics.footprint import TOLERANCE, overlap
from situate.semantics.matcher import evaluate
from situate.semantics.world import world_of
from situate.store.kept import Kept
from situate.store.validation import problems_of

if TYPE_CHECKING:  # only `kept_test` needs the solver, which `check` is not to load
    from situate.generate.suite import Suite

_HINT = "edit the file to follow the model, or delete it"
_READ_WALLS = frozenset(("sees", "clearance", "reachable"))


def check_kept(specification: Specification, kept: Kept, file: Path) -> None:
    """Raises InputError where the model lacks what the test names: leaving it out could pass for a pass."""
    if kept.sequence is not None:
        raise InputError.at(file, "the kept test is a net's sequence, and this project has no net", "delete it")
    problem = next(_problems(specification, kept), None)
    if problem:
        raise InputError.at(file, f"the kept test no longer fits the model: {problem}", _HINT)


def kept_test(suite: "Suite", kept: Kept, file: Path) -> AbstractTest:
    """The test as it was, while its scene fits. Else the solver completes it, like one that is written by hand."""
    from situate.generate.plan import written_plan
    from situate.generate.strategies.minimal import as_setting

    specification = suite.specification
    test = _in_present_site(specification, kept.test)
    check_kept(specification, kept, file)
    scene = kept_scene(specification, kept, test)
    if scene:
        broken = _broken(specification, scene)
        # Any other new breach may be for want of a value or a link that the solver can add.
        if all(name in test.violates or is_spatial(specification.constraints[name].condition) for name in broken):
            test = changed(test, violates=broken)
            adopted = suite.adopt(test)
            rehearsed = adopted if isinstance(adopted, AbstractTest) else AbstractTest()
            return changed(test, goals=rehearsed.goals, interactions=rehearsed.interactions, pairs=rehearsed.pairs)
    result = suite.probe(written_plan(specification, as_setting(specification, test)))
    if not isinstance(result, AbstractTest):
        raise InputError.at(file, f"the kept test cannot be set up any more: {result.reason}", _HINT)
    has_subject = any(one.id in test.subjects for one in result.objects)
    return changed(result, id=test.id, why=test.why, subject=test.subject if has_subject else result.subject)


def kept_scene(specification: Specification, kept: Kept, test: AbstractTest) -> Scene | None:
    """The scene that was kept, with the values and links of `test`, if it is still a valid placement of that."""
    scene, items = kept.scene, {(item.id, item.type): item for item in test.objects}
    placed = {one.id: one for one in scene.objects} | placed_site_objects(specification, test)
    if items.keys() != {(one.id, one.type) for one in placed.values()} or test.events != scene.events:
        return None
    objects = tuple(changed(one, values=one.values | items[one.id, one.type].values) for one in placed.values())
    scene = changed(scene, test=test.id, objects=objects, links=test.links)
    classes, shapes = specification.metamodel.classes, specification.shapes
    if any(one.type in classes and classes[one.type].abstract for one in objects):
        return None
    fixed = fixed_objects(specification)
    if not all(_has_shape(one, shapes.get(one.type)) for one in objects if one.id not in fixed):
        return None
    if specification.site and not _fits_site(specification, scene):
        return None
    return None if any(specification.constraints[name].hard for name in _broken(specification, scene)) else scene


def context_of(specification: Specification, scene: Scene, why: str) -> AbstractTest:
    """The abstract test that a scene is a placement of."""
    world, objects = world_of(specification, scene), []
    for item in scene.objects:
        values = {name: value for name, value in item.values.items() if name not in BUILT_IN_ATTRIBUTES}
        objects.append(ContextObject(item.id, item.type, values))
    constraints = without_outputs(specification).constraints.items()
    return AbstractTest(
        id=scene.test,
        why=why,
        objects=tuple(objects),
        links=scene.links,
        spatial=scene.spatial,
        violates=tuple(name for name, one in constraints if not evaluate(world, loosened(one.condition))),
        events=scene.events,
        subject=scene.subject,
        until=scene.until,
        drivers=scene.drivers,
        assignments=scene.assignments,
        expect=scene.expect,
    )


def _in_present_site(specification: Specification, test: AbstractTest) -> AbstractTest:
    """With all of the site's objects, and with the values that the site now states of them."""
    test, fixed = with_site_objects(specification, test), fixed_objects(specification)
    objects = []
    for item in test.objects:
        stated = fixed[item.id].values if item.id in fixed else {}
        values = {name: value for name, value in stated.items() if name not in BUILT_IN_ATTRIBUTES}
        objects.append(changed(item, values=item.values | values))
    return changed(test, objects=tuple(objects))


def _fits_site(specification: Specification, scene: Scene) -> bool:
    """Whether its own objects stand clear of the site's walls and solids, and as its conditions on the site demand.

    An object that appears later finds a new place in the run, if it must.
    """
    world, fixed, late = world_of(specification, scene), fixed_objects(specification), late_objects(scene.events)
    figures = {solid.id: figure for solid in world.solids if solid.id not in late and (figure := solid.footprint())}
    fixtures = [figure for id, figure in figures.items() if id in fixed]
    for id in figures.keys() - fixed.keys():
        if world.floor and not world.floor.is_free(figures[id]):
            return False
        if any(overlap(figures[id], fixture) > TOLERANCE for fixture in fixtures):
            return False
    on_site = [condition for condition in scene.spatial if _reads_site(condition, fixed)]
    return all(evaluate(world, loosened(condition)) for condition in as_demanded(world, scene, on_site))


def _reads_site(condition: Expression, fixed: Collection[str]) -> bool:
    measures = (node.name for node in walk(condition) if isinstance(node, Measure))
    return any(name in fixed for name in free_objects(condition)) or not _READ_WALLS.isdisjoint(measures)


def _broken(specification: Specification, scene: Scene) -> tuple[str, ...]:
    world = world_of(specification, scene)
    constraints = without_outputs(specification).constraints.items()
    return tuple(
        name
        for name, one in constraints
        if not evaluate(world, one.condition) and not evaluate(world, loosened(one.condition))
    )


def _has_shape(placed: SceneObject, shape: Shape | None) -> bool:
    if shape is None:
        return placed.shape in ("point", "area") and not (placed.points or placed.walled or placed.doorway)
    sizes = () if shape.points else ((placed.length, shape.length), (placed.width, shape.width))
    form = placed.shape, placed.points, placed.walled, placed.doorway
    return form == (shape.kind, shape.points, shape.walled, shape.doorway) and all(
        low - TOLERANCE <= size <= high + TOLERANCE for size, (low, high) in sizes
    )


def _problems(specification: Specification, kept: Kept) -> Iterator[str]:
    """Each check relies on those before it."""
    requirements, scene, test = specification.requirements, kept.scene, kept.test
    for name in kept.requirements:
        if name not in requirements:
            problem, hint = f"there is no requirement '{name}'", suggest(name, requirements)
            yield f"{problem} ({hint})" if hint else problem
    yield from problems_of(scene, specification)
    yield from problems_of(test, specification)
    objects: tuple[SceneObject | ContextObject, ...] = (*scene.objects, *test.objects)
    for one in objects:
        later = [event.attribute for event in test.events if isinstance(event, Change) and event.object == one.id]
        for name in (*one.values, *later):
            if name not in (*BUILT_IN_ATTRIBUTES, *specification.metamodel.attributes_of(one.type)):
                yield f"the class {one.type} has no attribute '{name}'"
