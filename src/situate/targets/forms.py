"""The shapes that an object may have in a run, where its shape depends on its state."""

from typing import NamedTuple

from situate.model.event import Change
from situate.model.expression import Expression, Node
from situate.model.scene import Scene, SceneObject
from situate.model.shape import Point, Shape, ShapeKind, Span
from situate.model.specification import Specification
from situate.semantics.world import Entity, world_of


class Form(NamedTuple):
    when: Expression | None  # None for the shape that the object has if no condition holds
    shape: ShapeKind
    length: float
    width: float
    points: tuple[Point, ...]
    solid: bool
    walled: bool
    doorway: bool
    heights: Span | None = None


def forms_of(specification: Specification, placed: SceneObject) -> tuple[Form, ...]:
    """The first whose condition holds counts, and the last has none. An object with only one shape has no forms."""
    stated = specification.state_shapes.get(placed.type)
    if not stated:
        return ()
    forms = [_form(one.condition, one.shape, placed) for one in stated]
    return (*forms, _form(None, specification.shapes.get(placed.type, Shape()), placed))


def form_index(specification: Specification, entity: Entity) -> int:
    """Which of its forms the object has now."""
    shapes = [one.shape for one in specification.state_shapes[entity.type]]
    return shapes.index(entity.shape) if entity.shape in shapes else len(shapes)


def form_changes(specification: Specification, scene: Scene) -> dict[int, int]:
    """The form that each change to a plain value leaves its object in, if the events come in their written order."""
    if not specification.state_shapes:
        return {}
    world, forms = world_of(specification, scene), {}
    for index, event in enumerate(scene.events):
        if isinstance(event, Change) and not isinstance(event.value, Node) and world.entity(event.object).state_shapes:
            entity = world.entity(event.object)
            before = form_index(specification, entity)
            world.change(event.object, {event.attribute: event.value})
            if form_index(specification, entity) != before:
                forms[index] = form_index(specification, entity)
    return forms


def _form(when: Expression | None, shape: Shape, placed: SceneObject) -> Form:
    length = shape.length[0] if shape.length[0] == shape.length[1] else placed.length
    width = shape.width[0] if shape.width[0] == shape.width[1] else placed.width
    return Form(when, shape.kind, length, width, shape.points, shape.solid, shape.walled, shape.doorway, shape.heights)
