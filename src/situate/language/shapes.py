"""Checks `shape` declarations, and hands them down the class hierarchy."""

from collections.abc import Mapping

from situate.base.diagnostic import Diagnostic, suggest, warning
from situate.language.syntax import Syntax
from situate.language.types import quantity
from situate.model.metamodel import ROOT, Metamodel
from situate.model.shape import Shape, Span

_FORMS = {
    "point": "point",
    "disc": "disc(radius)",
    "box": "box(length, width)",
    "polygon": "polygon((x, y), (x, y), (x, y), …)",
    "area": "area(length, width), or area((x, y), (x, y), (x, y), …)",
    "doorway": "doorway(length, width)",
}


def check_shape(node: Syntax) -> Shape:
    *modifier, word = node.all("NAME")[1:]
    form, corners, sizes = word.name, node.all("coordinates"), [_span(part) for part in node.all("span")]
    if form not in _FORMS:
        raise word.error(f"unknown shape '{form}'", suggest(form, _FORMS))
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

            points = tuple((quantity(corner.parts[0], "m"), quantity(corner.parts[1], "m")) for corner in corners)
            outline = shapely.Polygon(points)
            if not outline.is_valid:
                raise word.error("the outline crosses itself, or encloses nothing", "list the corners in their order")
            left, bottom, right, top = outline.bounds
            length, width = (right - left, right - left), (top - bottom, top - bottom)
            return Shape("polygon" if form == "polygon" else "area", length, width, points, walled=walled)
    raise word.error(f"'{form}' does not take these sizes", f"write {_FORMS[form]}")


def _span(node: Syntax) -> Span:
    low, high = quantity(node.parts[0], "m"), quantity(node.parts[-1], "m")
    if not 0 < low <= high:
        raise node.error("a size must be more than 0, and a range must rise")
    return low, high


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
