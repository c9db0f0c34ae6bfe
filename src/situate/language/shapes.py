"""Checks `shape` declarations, and hands them down the class hierarchy."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from situate.base.diagnostic import Diagnostic, suggest, warning
from situate.language.constants import Constants
from situate.language.fragments import Checker
from situate.language.scope import Scope
from situate.language.syntax import Syntax
from situate.model import expression as e
from situate.model.metamodel import ROOT, Metamodel
from situate.model.shape import Point, Shape, Span, StateShape

FORMS = {
    "point": "point",
    "disc": "disc(radius)",
    "box": "box(length, width)",
    "polygon": "polygon((x, y), (x, y), (x, y), …)",
    "area": "area(length, width), or area((x, y), (x, y), (x, y), …)",
    "doorway": "doorway(length, width)",
}


def check_shape(constants: Constants, node: Syntax) -> Shape:
    """Of a `form`, such as `disc(1 m)` or `box(1 m, 2 m) from 0.7 m to 0.75 m`."""
    shape, heights = _footprint(constants, node), node.find("heights")
    if heights is None:
        return shape
    if not shape.solid:
        raise heights.error("only a disc, a box or a polygon has heights")
    bottom, top = (constants.quantity(part, "m") for part in heights.parts)
    if not 0 <= bottom < top:
        raise heights.error("heights rise from the underside to the top, and are measured from the floor")
    return replace(shape, heights=(bottom, top))


def _footprint(constants: Constants, node: Syntax) -> Shape:
    *modifier, word = node.all("NAME")
    form, corners = word.name, node.all("coordinates")
    sizes = [_span(constants, part) for part in node.all("span")]
    if form not in FORMS:
        raise word.error(f"unknown shape '{form}'", suggest(form, FORMS))
    if modifier and (modifier[0].name, form) != ("walled", "area"):
        raise modifier[0].error(
            f"there is no '{modifier[0].name} {form}'", "only an area can be walled: 'walled area(…)'"
        )
    walled = bool(modifier)
    match form, sizes, len(corners):
        case "point", [], 0:
            return Shape()
        case "disc", [(low, high)], 0:
            return Shape("disc", (2 * low, 2 * high), (2 * low, 2 * high))
        case "box" | "area" | "doorway", [length, width], 0:
            return Shape("box" if form == "box" else "area", length, width, walled=walled, doorway=form == "doorway")
        case "polygon" | "area", [], count if count >= 3 and all(len(corner.parts) == 2 for corner in corners):
            import shapely  # slow to load, and few projects have outlines

            points = tuple(_point(constants, corner) for corner in corners)
            outline = shapely.Polygon(points)
            if not outline.is_valid:
                raise word.error("the outline crosses itself, or encloses nothing", "list the corners in their order")
            left, bottom, right, top = outline.bounds
            length, width = (right - left, right - left), (top - bottom, top - bottom)
            return Shape("polygon" if form == "polygon" else "area", length, width, points, walled=walled)
    raise word.error(f"'{form}' does not take these sizes", f"write {FORMS[form]}")


def _point(constants: Constants, node: Syntax) -> Point:
    x, y = (constants.quantity(part, "m") for part in node.parts)
    return x, y


def _span(constants: Constants, node: Syntax) -> Span:
    low, high = constants.bounds(node, "m")
    if not 0 < low <= high:
        raise node.error("a size must be more than 0, and a range must rise")
    return low, high


def check_state_shape(checker: Checker, node: Syntax) -> tuple[str, StateShape]:
    """`shape d: Door when d.open: area(…)`, with the class that it is for."""
    name, written_class, when, form = node.parts
    type = checker.vocabulary.class_at(written_class)
    condition = checker.condition(when.parts[0], Scope(objects={name.name: type}))
    reads_others = e.free_objects(condition) != (name.name,) or e.contains(condition, e.Exists, e.Count, e.Linked)
    if reads_others or e.needs_placing(condition):
        hint = "let a behaviour change an attribute, and read that here"
        raise when.parts[0].error(
            "a shape can depend only on the object's own attributes, and not on where it is", hint
        )
    shape = check_shape(checker.constants, form)
    if shape.length[0] != shape.length[1] or shape.width[0] != shape.width[1]:
        raise form.error("the sizes of a shape that depends on the state cannot be ranges")
    return type, StateShape(name.name, condition, shape)


def inherit_state_shapes(
    metamodel: Metamodel, declared: Iterable[tuple[str, StateShape]]
) -> dict[str, tuple[StateShape, ...]]:
    """Each class has its own before those of its ancestors, and else has them in the order given."""
    shapes: dict[str, list[StateShape]] = defaultdict(list)
    for type, shape in sorted(declared, key=lambda one: -len(metamodel.ancestors(one[0]))):
        for name in metamodel.descendants(type):
            shapes[name].append(shape)
    return {name: tuple(shapes[name]) for name in sorted(shapes)}


def _is_above_another(metamodel: Metamodel, name: str, classes: list[str]) -> bool:
    return any(other != name and metamodel.is_a(other, name) for other in classes)


def inherit_shapes(
    metamodel: Metamodel, declared: Mapping[str, tuple[Shape, Syntax]], warnings: list[Diagnostic]
) -> dict[str, Shape]:
    """Each class has the shape of its nearest ancestor that declares one."""
    shapes: dict[str, Shape] = {}
    if not declared:  # which spares a large ontology the search for every class's ancestors
        return shapes
    for name in sorted([ROOT, *metamodel.classes]):
        above = sorted(declared.keys() & metamodel.ancestors(name))
        nearest = [ancestor for ancestor in above if not _is_above_another(metamodel, ancestor, above)]
        if nearest:
            shapes[name], node = declared[nearest[0]]
            if any(declared[other][0] != shapes[name] for other in nearest):
                message = f"{name} inherits the shapes of {' and '.join(nearest)}, and takes this one"
                warnings.append(warning(node.place, message, f"declare 'shape {name}'"))
    return shapes
