"""The shapes that an object may have in a run, where its shape depends on its state."""

from typing import NamedTuple

from situate.model.expression import Expression
from situate.model.scene import SceneObject
from situate.model.shape import Point, Shape, ShapeKind
from situate.model.specification import Specification
from situate.semantics.world import Entity


class Form(NamedTuple):
    when: Expression | None  # None for the shape that the object has if no condition holds
    shape: ShapeKind
    length: float
    width: float
    points: tuple[Point, ...]
    solid: bool
    walled: bool
    doorway: bool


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


def _form(when: Expression | None, shape: Shape, placed: SceneObject) -> Form:
    length = shape.length[0] if shape.length[0] == shape.length[1] else placed.length
    width = shape.width[0] if shape.width[0] == shape.width[1] else placed.width
    return Form(when, shape.kind, length, width, shape.points, shape.solid, shape.walled, shape.doorway)
