"""A scene as templates see it: each field of `View` is a template variable."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple, NoReturn

from msgspec.structs import asdict

from situate.model.context import ContextLink
from situate.model.event import Appear, Attach, Change, Disappear, Event, Walking, late_objects, rename_event
from situate.model.expression import Expression, Fragment, Value, rename
from situate.model.ranges import drawn_behaviour
from situate.model.roles import Assignment
from situate.model.scene import Scene, SceneObject
from situate.model.shape import Point, ShapeKind, Span
from situate.model.specification import Specification
from situate.semantics import geometry
from situate.semantics.footprint import Disc, extent
from situate.semantics.matcher import bindings
from situate.semantics.walls import room_walls
from situate.semantics.world import World, world_of
from situate.targets.catalogue import Catalogue, Entry
from situate.targets.forms import Form, form_changes, form_index, forms_of
from situate.targets.robots.description import Robot
from situate.targets.robots.fleet import Fleet
from situate.targets.robots.settings import DRIVE_TYPE
from situate.targets.site_map import SiteMap, Wall, wall_between
from situate.targets.walks import TimedWaypoint, timed_walks

if TYPE_CHECKING:
    from situate.semantics.town import Town

OUTLINE = ("x", "y", "heading", "length", "width")
"""The attributes that make an object's footprint."""

_UNLISTED = Entry("", {})
_OF_FORM = ("shape", "length", "width", "points", "walled", "doorway")


@dataclass(frozen=True, kw_only=True)
class Item:
    """One object of the scene."""

    id: str
    name: str  # unique in the scene, of ASCII letters, digits and `_` alone
    type: str
    classes: tuple[str, ...]
    model: str  # the catalogue's simulator type; empty for a point or an area that it does not list
    parameters: Mapping[str, object]
    shape: ShapeKind
    x: float
    y: float
    heading: float
    length: float
    width: float
    height: float  # from its underside to its top: its shape's, else its own, else the catalogue's, else 0
    elevation: float = 0.0  # of its underside
    heights: Span | None = None  # of its underside and its top, where its shape states them
    robot: Robot | None = None  # of a `drive` and of all that is driven, in a target that has drives
    speed: float
    values: Mapping[str, Value]
    points: tuple[Point, ...]  # of a polygon, around its own pose
    outline: tuple[Point, ...]  # its corners in the world; none for a disc or a point
    solid: bool
    walled: bool
    doorway: bool
    is_subject: bool
    is_driven: bool = False  # by a system under test: the subject, and each further robot
    sut: str | None = None  # the [sut] table that drives it, if not the one that is being tested
    in_site: bool = False
    forms: tuple[Form, ...] = ()  # if its shape depends on its state; the fields above then show that at the start
    form: int = 0  # the index of that one
    late: bool  # absent at the start
    scripted: bool  # it has a speed, or some event or behaviour makes it appear, move or disappear

    def attributes(self) -> dict[str, Value]:
        return {**self.values, **{name: getattr(self, name) for name in OUTLINE}}


class Reaction(NamedTuple):
    """A behaviour for one choice of objects, which its conditions and events name by their ids."""

    name: str
    conditions: tuple[Expression, ...]  # it applies while these hold
    events: tuple[Event, ...]


class Bounds(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float


@dataclass(frozen=True, kw_only=True)
class View:
    test: str
    seed: int
    until: float | None
    objects: tuple[Item, ...]
    by_id: Mapping[str, Item]
    subject: Item | None
    driven: tuple[Item, ...]  # the subject first
    missions: tuple[Assignment, ...]
    behaviours: tuple[Reaction, ...]
    site_map: SiteMap | None
    site_roads: "Town | None" = None
    walls: tuple[Wall, ...]  # those of the rooms, and then the edges of the map's occupied cells
    room_walls: tuple[Wall, ...]
    bounds: Bounds
    links: tuple[ContextLink, ...]
    events: tuple[Event, ...]
    walks: Mapping[int, tuple[TimedWaypoint, ...]]  # by the index of each event whose walk can be planned
    parameters: Mapping[str, object]
    form_changes: Mapping[int, int]  # by the index of each event that gives its object another form: that form's
    is_played: bool = False  # situate's own loop will run the files, and play the events itself
    warn: Callable[[str], str]  # tells the user of something that the target cannot express; returns empty text
    fail: Callable[[str], NoReturn]


def view_of(
    specification: Specification,
    scene: Scene,
    catalogue: Catalogue,
    fleet: Fleet | None,
    parameters: Mapping[str, object],
    site_map: SiteMap | None,
    warn: Callable[[str], str],
    fail: Callable[[str], NoReturn],
) -> View:
    world = world_of(specification, scene)
    reactions = tuple(_reactions(specification, scene, world))
    events = [*scene.events, *chain.from_iterable(reaction.events for reaction in reactions)]
    items = {item.id: item for item in _items(specification, scene, world, catalogue, fleet, _moved_by(events))}
    changed = {event.object for event in events if isinstance(event, Change)}
    reshaped = {event.object for event in scene.events if isinstance(event, Change) and event.attribute in OUTLINE}
    for item in items.values():
        if world.walled and (item.walled or item.doorway) and (item.scripted or item.id in reshaped):
            warn(f"the walls stay as they are planned, whatever happens to a {item.type}")
    of_rooms = tuple(wall_between(*ends) for ends in room_walls(world))
    return View(
        test=scene.test,
        seed=scene.seed,
        until=scene.until,
        objects=tuple(items.values()),
        by_id=items,
        subject=next((item for item in items.values() if item.is_subject), None),
        driven=tuple(items[id] for id in scene.subjects if id in items),
        missions=scene.assignments,
        behaviours=reactions,
        site_map=site_map,
        site_roads=_town(specification),
        walls=(*of_rooms, *site_map.edges) if site_map else of_rooms,
        room_walls=of_rooms,
        bounds=_bounds(world, scene, site_map),
        links=scene.links,
        events=scene.events,
        walks=timed_walks(specification, scene, changed | {one.id for one in items.values() if _may_move(one)}),
        parameters=parameters,
        form_changes=form_changes(specification, scene),
        warn=warn,
        fail=fail,
    )


def _items(
    specification: Specification, scene: Scene, world: World, catalogue: Catalogue, fleet: Fleet | None, moved: set[str]
) -> Iterator[Item]:
    late = late_objects(scene.events)
    suts = {driver.robot: driver.sut for driver in scene.drivers}
    of_site = {placed.id for placed in specification.site.objects} if specification.site else set()
    for placed, name in zip(scene.objects, _names(scene.objects), strict=True):
        entity = world.entity(placed.id)
        solid, figure = entity in world.solids, geometry.footprint(entity)
        # A simulator can do without an area or a point. Without a solid, the test would be another.
        forms = forms_of(specification, placed)
        may_be_solid = solid or any(form.solid for form in forms)
        entry = catalogue.require(placed.type) if may_be_solid else catalogue.find(placed.type) or _UNLISTED
        fields = asdict(placed)
        if forms:
            index = form_index(specification, entity)
            fields |= {name: getattr(forms[index], name) for name in _OF_FORM} | {"forms": forms, "form": index}
        is_robot = entry.type == DRIVE_TYPE or placed.id in scene.subjects
        robot = fleet.robot(placed.type, placed.length) if fleet and is_robot else None
        height = entity.values.get("height", entry.parameters.get("height", 0.0))
        if robot and not robot.is_plain:
            height = robot.height
        heights = entity.shape.heights if entity.shape else None
        yield Item(
            **fields,
            name=name,
            classes=tuple(sorted(entity.classes)),
            model=entry.type,
            parameters=entry.parameters,
            height=heights[1] - heights[0] if heights else height,
            elevation=heights[0] if heights else 0.0,
            heights=heights,
            robot=robot,
            speed=entity.values["speed"],
            outline=() if figure is None or isinstance(figure, Disc) else figure.points,
            solid=solid,
            is_subject=placed.id == scene.subject,
            is_driven=placed.id in scene.subjects,
            sut=suts.get(placed.id),
            in_site=placed.id in of_site,
            late=placed.id in late,
            scripted=placed.id in moved or entity.values["speed"] > 0,
        )


def _town(specification: Specification) -> "Town | None":
    if not (specification.site and specification.site.roads):
        return None
    from situate.semantics.town import Town  # its libraries load only for a road network

    return Town(specification)


def _reactions(specification: Specification, scene: Scene, world: World) -> Iterator[Reaction]:
    for behaviour in specification.behaviours.values():
        events = drawn_behaviour(behaviour, scene.parameters)
        for binding in bindings(world, Fragment(behaviour.scope.variables)):
            ids = {name: entity.id for name, entity in binding.items()}
            conditions = tuple(rename(condition, ids) for condition in behaviour.scope.conditions)
            yield Reaction(behaviour.name, conditions, tuple(rename_event(event, ids) for event in events))


def _moved_by(events: Iterable[Event]) -> set[str]:
    return {event.object for event in events if isinstance(event, Walking | Attach | Appear | Disappear)}


def _may_move(item: Item) -> bool:
    return item.scripted or item.is_driven


def _names(objects: tuple[SceneObject, ...]) -> list[str]:
    """No name starts with `_`, which leaves such names to the templates."""
    names: dict[str, None] = {}
    for index, placed in enumerate(objects):
        name = re.sub(r"[^A-Za-z0-9]+", "_", placed.id).strip("_")
        name = name if name[:1].isalpha() else f"object{name}"
        while name in names or name == "world":  # which simulators keep for themselves
            name += f"_{index}"
        names[name] = None
    return list(names)


def _bounds(world: World, scene: Scene, site_map: SiteMap | None) -> Bounds:
    figures = [geometry.footprint(world.entity(placed.id)) for placed in scene.objects]
    boxes = [extent(figure) for figure in figures if figure]
    for walk in scene.walks:
        boxes += [(x, y, x, y) for x, y in walk.waypoints]
    if site_map:
        boxes += [(x, y, x, y) for x, y in site_map.outline]
    if not boxes:
        return Bounds(0.0, 0.0, 0.0, 0.0)
    lefts, bottoms, rights, tops = zip(*boxes, strict=True)
    return Bounds(min(lefts), min(bottoms), max(rights), max(tops))
