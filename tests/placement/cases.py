"""Abstract tests from a line of the scenario language, and checks of scenes that use shapely alone."""

from functools import cache
from itertools import combinations

import shapely
from shapely import affinity

from situate.language.analysis import analyse
from situate.model.context import AbstractTest, ContextObject
from situate.model.metamodel import Class, Metamodel

SHAPES = {
    "Room": "walled area(6 m, 5 m)",
    "Hall": "walled area((0 m, 0 m), (8 m, 0 m), (8 m, 2 m), (2 m, 2 m), (2 m, 6 m), (0 m, 6 m))",
    "Door": "doorway(1 m, 1 m)",
    "Hatch": "doorway(0.1 m, 1.2 m)",
    "Bay": "walled area((0 m, 0 m), (5 m, 1 m), (6 m, 5 m), (3 m, 7 m), (-1 m, 4 m))",
    "Zone": "area(2 m, 2 m)",
    "Yard": "area(80 m, 80 m)",
    "Robot": "disc(0.17 m)",
    "Person": "disc(0.25 m)",
    "Crate": "box(0.8 m, 0.6 m)",
    "Sofa": "box(1 m .. 2 m, 0.8 m)",
    "Wedge": "polygon((-0.4 m, -0.3 m), (0.6 m, 0 m), (-0.4 m, 0.3 m))",
    "Screen": "box(5 m, 0.1 m)",
}
CLASSES = {name: Class(name=name) for name in (*SHAPES, "Noise")} | {"Child": Class(name="Child", parents=("Person",))}
PRELUDE = "".join(f"shape {name}: {shape}\n" for name, shape in SHAPES.items())
PRELUDE += "relation inside(a: Thing, b: Thing) = contains(b, a)\nmessage ping()\naction beep()\n"


@cache
def case(items, more="", violates=()):
    """The specification, and the test whose objects are the items' variables. An object `robot` is its subject."""
    text = f"{PRELUDE}{more}\ntest T {{ {items} }}"
    specification = analyse(Metamodel(classes=CLASSES), {"case.scn": text}).checked()
    written = specification.tests["T"]
    objects = tuple(ContextObject(variable.name, variable.type) for variable in written.fragment.variables)
    subject = "robot" if any(item.id == "robot" for item in objects) else None
    spatial = written.fragment.conditions
    return specification, AbstractTest(
        id="t", objects=objects, spatial=spatial, events=written.events, subject=subject, violates=violates
    )


def many(type, count, container):
    return "; ".join(f"{type.lower()}{n}: {type}; {type.lower()}{n} inside {container}" for n in range(count))


def by_id(scene):
    return {item.id: item for item in scene.objects}


def figure(item):
    if item.shape in ("disc", "point"):
        return shapely.Point(item.x, item.y).buffer(item.length / 2 or 1e-12, quad_segs=32)
    upright = shapely.box(-item.length / 2, -item.width / 2, item.length / 2, item.width / 2)
    turned = affinity.rotate(shapely.Polygon(item.points) or upright, item.heading, origin=(0, 0), use_radians=True)
    return affinity.translate(turned, item.x, item.y)


def walls(scene):
    outlines = shapely.union_all([figure(item).boundary for item in scene.objects if item.walled])
    return outlines.difference(shapely.union_all([figure(item) for item in scene.objects if item.doorway]))


def assert_physical(scene):
    solids = {item.id: figure(item).buffer(-1e-6) for item in scene.objects if item.shape in ("disc", "box", "polygon")}
    assert [(a, b) for a, b in combinations(solids, 2) if solids[a].intersects(solids[b])] == []
    lines = walls(scene)
    assert [id for id in solids if solids[id].intersects(lines)] == []
