"""The target `mujoco`: a planar world in which the subject is a differential drive."""

from situate.model.shape import Point
from situate.targets.target import TEMPLATES, Target
from situate.targets.view import View

_DRIVE = {
    "height": 0.1,
    "colour": [0.2, 0.4, 0.8],
    "max_speed": 1.0,
    "max_turn": 3.0,
    "acceleration": 2.0,
    "rays": 36,
    "range": 8.0,
}


def _convex_parts(points: tuple[Point, ...]) -> list[list[Point]]:
    """MuJoCo collides convex meshes only, so any other polygon becomes triangles."""
    import shapely

    polygon = shapely.Polygon(points)
    is_convex = polygon.equals(polygon.convex_hull)
    parts = [polygon] if is_convex else shapely.get_parts(shapely.constrained_delaunay_triangles(polygon))
    return [part.exterior.coords[:-1] for part in parts]


def _variables(view: View) -> dict[str, object]:
    return {
        "drive": _DRIVE | dict(view.subject.parameters if view.subject else {}),
        "convex_parts": {item.id: _convex_parts(item.points) for item in view.objects if item.shape == "polygon"},
    }


TARGET = Target(
    templates=TEMPLATES / "mujoco",
    types={"solid": {"height": 0.8, "colour": [0.6, 0.6, 0.6]}, "drive": _DRIVE},
    default_type="solid",
    parameters={"timestep": 0.025},
    variables=_variables,
)
