"""Type-checks the site: its map or road network, and the objects that are in every test and recording.

Those objects become named individuals, so that every stage can name them as it does the ontology's. Their names are
declared before anything else is checked, and their values are read once expressions can be.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from situate.base.references import referenced
from situate.language.calls import from_si
from situate.language.constants import folded
from situate.language.fragments import Checker
from situate.language.scope import Scope
from situate.language.settings import refuse_choice_of_outputs
from situate.language.syntax import Syntax
from situate.language.vocabulary import ProjectVocabulary
from situate.model import expression as e
from situate.model.context import ContextLink
from situate.model.expression import BUILT_IN_ATTRIBUTES, Expression, Value
from situate.model.metamodel import ROOT, Individual, Metamodel
from situate.model.occupancy import OccupancyMap
from situate.model.roads import RoadNetwork
from situate.model.scene import SceneObject
from situate.model.shape import Shape
from situate.model.site import Site
from situate.model.specification import Setting
from situate.semantics.entities import Entity


def declare_site_objects(vocabulary: ProjectVocabulary, node: Syntax) -> None:
    metamodel = vocabulary.metamodel
    individuals = dict(metamodel.individuals)
    for item in _items(node):
        if item.kind == "declaration":
            type = vocabulary.class_at(item.parts[1])
            if item.name in individuals:
                hint = (
                    "" if item.name in vocabulary.site_objects else "for the ontology's individual, give only its pose"
                )
                raise item.error(f"'{item.name}' is declared twice", hint)
            if type == ROOT or metamodel.classes[type].abstract:
                raise item.parts[1].error(f"no object has just the class {type}", "name one of its subclasses")
            if vocabulary.subject and metamodel.is_a(type, vocabulary.subject):
                raise item.error("a robot is no fixed part of the site", "declare it in 'base'")
            individuals[item.name] = Individual(name=item.name, type=type)
            vocabulary.site_objects[item.name] = item
    for item in _items(node):
        if item.kind == "pose" and item.name in metamodel.individuals:
            vocabulary.site_objects[item.name] = item
    vocabulary.metamodel = replace(metamodel, individuals=individuals)


def check_site(checker: Checker, node: Syntax) -> Site:
    values: dict[str, dict[str, Value]] = defaultdict(dict)
    links: list[ContextLink] = []
    for item in _items(node):
        if item.kind == "declaration":
            continue
        body = item.made("fragment", item)
        fragment = checker.fragment(body, Scope())
        refuse_choice_of_outputs(checker, fragment, body, Scope())
        for condition in e.conjuncts(e.And(fragment.conditions)):
            if not set(e.free_objects(condition)) <= checker.vocabulary.site_objects.keys():
                raise item.error("this speaks of an object that is not the site's", "give that object a pose here")
            if isinstance(condition, e.Linked):
                links.append(ContextLink(condition.objects[0], condition.reference, condition.objects[1]))
                continue
            read, value = _stated_value(condition, item)
            if values[read.owner].setdefault(read.attribute, value) != value:
                raise item.error(f"{read.owner}.{read.attribute} has another value already")
    objects = [_placed(checker, place, values[name]) for name, place in checker.vocabulary.site_objects.items()]
    roads = _roads(node)
    map = None if roads else _map(node)
    if map:
        for placed in objects:
            _check_on_map(map, placed, checker.vocabulary.site_objects[placed.id])
    return Site(map=map, roads=roads, objects=tuple(objects), links=tuple(links), place=node.place)


def with_site(metamodel: Metamodel, site: Site) -> Metamodel:
    """Its individuals get the values and links that the site states. Their poses go to the base scene."""
    individuals = dict(metamodel.individuals)
    for placed in site.objects:
        known = individuals[placed.id]
        values = {
            name: value for name, value in {**known.values, **placed.values}.items() if name not in BUILT_IN_ATTRIBUTES
        }
        links = tuple((link.relation, link.target) for link in site.links if link.source == placed.id)
        individuals[placed.id] = replace(known, values=values, links=(*known.links, *links))
    return replace(metamodel, individuals=individuals)


def site_as_setting(site: Site, shapes: Mapping[str, Shape]) -> Setting:
    """What the site adds to the base scene."""
    conditions: list[Expression] = []
    for placed in site.objects:
        conditions.append(e.Present(placed.id))
        shape, fixed = shapes.get(placed.type), {"x": placed.x, "y": placed.y, "heading": placed.heading}
        if shape is None and (placed.length or placed.width):
            fixed |= {"length": placed.length, "width": placed.width}
        if shape and shape.length[0] != shape.length[1]:
            fixed["length"] = placed.length
        if shape and shape.width[0] != shape.width[1]:
            fixed["width"] = placed.width
        fixed |= {name: float(placed.values[name]) for name in ("height", "speed") if name in placed.values}
        for name, value in fixed.items():
            text = f"{value:.12g} {BUILT_IN_ATTRIBUTES[name]}"
            conditions.append(e.Compare("==", e.Read(placed.id, name), e.Constant(value, text)))
    return Setting(name="base", place=site.place, fragment=e.Fragment((), tuple(conditions)))


def _items(site: Syntax) -> tuple[Syntax, ...]:
    body = site.find("fragment")
    return body.parts if body else ()


def _roads(site: Syntax) -> RoadNetwork | None:
    file = site.find("STRING")
    if file is None or not file.string.lower().endswith((".xodr", ".xml")):
        return None
    from situate.language.road_network import read_network  # its libraries are slow to load

    return read_network(referenced(Path(site.source.file).parent, file.string), file.place)


def _map(site: Syntax) -> OccupancyMap | None:
    file = site.find("STRING")
    if file is None:
        return None
    from situate.language.ros_map import read_map  # its libraries are slow to load

    return read_map(referenced(Path(site.source.file).parent, file.string), file.place)


def _check_on_map(map: OccupancyMap, placed: SceneObject, node: Syntax) -> None:
    """It may reach into walls, as a door does. A solid may be all wall, as a shelf that the map shows is."""
    from situate.semantics.floor import floor_of

    floor, entity = floor_of(map), Entity(placed.id)
    entity.shape, entity.values = Shape(placed.shape, points=placed.points), placed.attributes()
    figure = entity.footprint()
    if figure is None or not floor.barred.covers(placed.x, placed.y) or floor.barred.edges_near(figure, 0.0):
        return
    is_in_wall = floor.walls.covers(placed.x, placed.y)
    if is_in_wall and entity.shape.solid:
        return
    column, row = floor.walls.frame.to_grid(placed.x, placed.y)
    if 0 <= column < map.columns and 0 <= row < map.rows:
        where = f"on {'an occupied' if is_in_wall else 'an unknown'} cell of the map"
    else:
        where = "off the map"
    x, y = floor.walls.frame.to_world(map.columns, map.rows)
    hint = f"the map reaches from ({map.origin[0]:g} m, {map.origin[1]:g} m) to ({x:.2f} m, {y:.2f} m)"
    raise node.error(f"'{placed.id}' lies {where}", hint)


def _stated_value(condition: Expression, item: Syntax) -> tuple[e.Read, Value]:
    """Of `gate.open`, `not gate.open` or `dock.power == 2 kW`, in the unit in which it is stored."""
    match e.map_children(condition, folded):
        case e.Compare("==", e.Read() as read, e.Constant(value)):
            return read, value
        case e.Compare("==", e.Converted(e.Read() as read, unit), e.Constant(value)):
            return read, from_si(float(value), unit)
        case e.Not(e.Compare("==", e.Read() as read, e.TRUE)):
            return read, False
    hint = "it takes poses, links, and values such as 'gate.open == false'; other conditions belong in 'base'"
    raise item.error("the site is fixed, so this must state one value", hint)


def _placed(checker: Checker, node: Syntax, stated: dict[str, Value]) -> SceneObject:
    individual = checker.metamodel.individuals[node.name]
    values = dict(stated)
    if "x" not in values or "y" not in values:
        raise node.error(f"'{node.name}' has no place in the site", f"write '{node.name} at (x, y)'")
    for name, attribute in checker.metamodel.attributes_of(individual.type).items():
        if attribute.type == "integer" and name in values and name not in BUILT_IN_ATTRIBUTES:
            if not float(values[name]).is_integer():
                raise node.error(f"{node.name}.{name} is a whole number")
            values[name] = int(values[name])
    shape = checker.vocabulary.shapes.get(individual.type)
    length, width = _sizes(node, shape, values)
    shape = shape or Shape()
    return SceneObject(
        id=node.name,
        type=individual.type,
        shape=shape.kind,
        x=float(values["x"]),
        y=float(values["y"]),
        heading=float(values.get("heading", 0.0)),
        length=length,
        width=width,
        values={name: value for name, value in values.items() if name not in ("x", "y", "heading", "length", "width")},
        points=shape.points,
        walled=shape.walled,
        doorway=shape.doorway,
    )


def _sizes(node: Syntax, shape: Shape | None, values: dict[str, Value]) -> tuple[float, float]:
    if shape is None:
        return float(values.get("length", 0.0)), float(values.get("width", 0.0))
    if shape.kind == "disc" and "length" in values:
        values = {"width": values["length"], **values}
    sizes = []
    for name, (low, high) in ("length", shape.length), ("width", shape.width):
        if low != high and name not in values:
            raise node.error(f"its shape leaves the {name} of '{node.name}' open", f"write '{node.name}.{name} == …'")
        size = float(values.get(name, low))
        if not low <= size <= high:
            raise node.error(f"its shape does not allow '{node.name}' a {name} of {size:g} m")
        sizes.append(size)
    return sizes[0], sizes[1]
