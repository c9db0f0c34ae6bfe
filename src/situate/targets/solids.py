"""What robots meet and see in a scene, for the targets that have physics: walls around doors, and objects' heights."""

from typing import Any

from situate.model.shape import Span
from situate.semantics.footprint import TOLERANCE
from situate.targets.forms import Form
from situate.targets.site_map import Wall, wall_between
from situate.targets.view import Item, View


def seen_span(item: Item, form: Item | Form) -> Span:
    """The heights between which a lidar sees the object in this form."""
    if form.heights:
        return form.heights
    if item.robot and (item.robot.model or item.is_driven):
        return 0.0, max(item.robot.height, item.height if form is item else 0.0)
    return 0.0, max(float(item.values.get("height", item.parameters.get("height", 0.8))), 0.001)  # type: ignore[arg-type]


def walls_and_closures(view: View, simulator: str) -> tuple[list[Wall], dict[tuple[str, int], list[Wall]]]:
    """The walls that are always there; and for each form of a door, in the door's frame, those that it closes."""
    for item in view.objects:
        if any(form.walled for form in item.forms):
            view.fail(f"{simulator} cannot have the walls of a {item.type} depend on its state; a door's doorway can")
    doors = [item for item in view.objects if any(form.doorway for form in item.forms)]
    if not doors:
        return list(view.room_walls), {}
    import shapely
    from shapely import affinity

    def opening(item: Item, form: Item | Form) -> Any:
        corner = form.length / 2, form.width / 2
        figure = shapely.Polygon(form.points) if form.points else shapely.box(-corner[0], -corner[1], *corner)
        figure = affinity.translate(affinity.rotate(figure, item.heading, (0, 0), use_radians=True), item.x, item.y)
        return figure.buffer(2 * TOLERANCE, join_style="mitre")

    whole = shapely.MultiLineString([(*item.outline, item.outline[0]) for item in view.objects if item.walled])
    for item in view.objects:
        if item.doorway and not item.forms:
            whole = whole.difference(opening(item, item))
    lasting, closures = whole, {}
    for door in doors:
        widest = shapely.union_all([opening(door, form) for form in door.forms if form.doorway])
        lasting = lasting.difference(widest)
        for index, form in enumerate(door.forms):
            closed = whole.intersection(widest.difference(opening(door, form)) if form.doorway else widest)
            closed = affinity.translate(closed, -door.x, -door.y)
            closures[door.id, index] = _stretches(affinity.rotate(closed, -door.heading, (0, 0), use_radians=True))
    return _stretches(lasting), closures


def _stretches(lines: Any) -> list[Wall]:
    import shapely

    walls: list[Wall] = []
    for line in shapely.get_parts(lines):
        corners = list(line.coords)
        walls += map(wall_between, corners, corners[1:])
    return [wall for wall in walls if wall.length > TOLERANCE]
