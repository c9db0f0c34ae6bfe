"""The target `highway`: straight roads, and who drives how on them, for highway-env."""

from collections.abc import Sequence

from situate.targets.forms import Form
from situate.targets.target import TEMPLATES, Target
from situate.targets.view import Item, View

_LIMITS = {"max_acceleration": 3.0, "max_braking": 8.0}
_TARGETS = {"target_speed": "", "target_lane": ""}
_SUBJECT = {"max_steering": 0.6, "range": 150.0, "crashed": ""}
_TYPES: dict[str, dict[str, object]] = {
    "body": {},
    "vehicle": {**_LIMITS, **_TARGETS, **_SUBJECT},
    "idm": {**_LIMITS, **_TARGETS},
    "road": {"lanes": 2, "speed_limit": 20.0},
}


def _check_road(view: View, item: Item) -> None:
    lanes = item.parameters.get("lanes")
    if item.shape != "area" or item.points or item.scripted or item.forms:
        view.fail(f"{item.id} cannot be a road: that takes a shape area(length, width) which stays where it is")
    if type(lanes) is not int or not 1 <= lanes <= 100:
        view.fail(f"{item.id} cannot have {lanes} lanes: give a whole number from 1 to 100")


def _check_shape(view: View, item: Item) -> None:
    forms: Sequence[Item | Form] = item.forms or (item,)
    if item.is_driven and not all(form.solid and form.length and form.width for form in forms):
        role = "the subject" if item.is_subject else "the driven vehicle"
        view.fail(f"highway-env needs a solid shape for {role}, {item.id}")
    if item.points or any(form.solid and form.points for form in item.forms):
        view.fail(f"highway-env has no shape for the polygon {item.id}: make it a box or a disc")


def _variables(view: View) -> dict[str, object]:
    roads = [item for item in view.objects if item.model == "road"]
    members = [item for item in view.objects if _is_member(item)]
    if view.site_map:
        view.fail("highway-env has only straight roads, and cannot have the site's map; use MuJoCo for a building")
    if not roads:
        view.fail('highway-env needs a road: give an area\'s class the type "road" in [target.highway.catalogue]')
    for item in roads:
        _check_road(view, item)
    for item in members:
        _check_shape(view, item)
    if view.walls:
        view.warn("highway-env's drivers and sensors do not see walls: vehicles crash into them")
    return {"roads": [_entry(item) for item in roads], "members": [_entry(item) for item in members]}


def _is_member(item: Item) -> bool:
    may_be_solid = item.solid or any(form.solid for form in item.forms)
    return (may_be_solid or item.is_driven) and item.model != "road"


def _entry(item: Item) -> dict[str, object]:
    """The adapter reads all that is no road alike, so each such entry has every parameter of a vehicle."""
    defaults = _TYPES["road" if item.model == "road" else "vehicle"]
    return {"id": item.id, "type": item.model, **defaults, **item.parameters}


TARGET = Target(
    templates=TEMPLATES / "highway",
    types=_TYPES,
    default_type="body",
    parameters={"timestep": 0.1},
    variables=_variables,
)
