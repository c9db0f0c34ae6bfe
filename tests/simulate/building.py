"""Plays a few lines of a written test among people, doors and walls, and reads the trace back instant by instant."""

import io
from itertools import combinations, groupby
from pathlib import Path
from tempfile import TemporaryDirectory

from situate.campaign.systems import config_of
from situate.generate.rehearsal import rehearse
from situate.model.scene import Scene, SceneObject
from situate.model.trace import Appeared, Changed, Disappeared
from situate.project.loader import open_project
from situate.semantics import footprint as plane
from situate.semantics import geometry
from situate.semantics.walls import gap_to_walls
from situate.semantics.world import World
from situate.simulate.runner import decode_records, run
from tests.benches import PYTHON, controller, job_of
from tests.floor_plans import write_map
from tests.projects import write_project

TURTLE = """
:Hall a owl:Class . :Gap a owl:Class . :Door a owl:Class . :Crate a owl:Class . :Spot a owl:Class .
:Agent a owl:Class . :Cart rdfs:subClassOf :Agent ; a owl:Class . :Guest rdfs:subClassOf :Agent ; a owl:Class .
:open a owl:DatatypeProperty ; rdfs:domain :Door ; rdfs:range xsd:boolean .
:uses a owl:DatatypeProperty ; rdfs:domain :Door ; rdfs:range xsd:nonNegativeInteger .
:charge a owl:DatatypeProperty ; rdfs:domain :Cart ; rdfs:range xsd:decimal .
:lit a owl:DatatypeProperty ; rdfs:domain :Agent ; rdfs:range xsd:boolean .
:holds a owl:ObjectProperty ; rdfs:domain :Guest ; rdfs:range :Crate .
"""
SCN = """
subject Cart
shape Hall: walled area(0.5 m .. 40 m, 0.5 m .. 40 m)
shape Gap: doorway(0.1 m .. 3 m, 0.1 m .. 3 m)
shape Cart: disc(0.2 m)
shape Guest: disc(0.25 m)
shape Crate: box(0.4 m, 0.4 m)
shape Door: box(0.1 m, 1.2 m)
shape d: Door when d.open: area(0.1 m, 1.2 m)
unit Cart.charge: %
output Cart.lit
action request(door: Door)
message chime(door: Door, uses: Number)
"""
_SHAPES = {
    "Cart": ("disc", 0.4, 0.4),
    "Guest": ("disc", 0.5, 0.5),
    "Crate": ("box", 0.4, 0.4),
    "Door": ("box", 0.1, 1.2),
    "Spot": ("point", 0.0, 0.0),
}


def put(id, type, x=0.0, y=0.0, heading=0.0, **values):
    shape, length, width = _SHAPES[type]
    pose = {"x": float(x), "y": float(y), "heading": float(heading)}
    return SceneObject(id=id, type=type, shape=shape, length=length, width=width, values=values, **pose)


def hall(length=20.0, width=8.0, x=0.0, y=0.0, id="hall"):
    sizes = {"length": float(length), "width": float(width)}
    return SceneObject(id=id, type="Hall", shape="area", x=float(x), y=float(y), walled=True, **sizes)


def two_halls_and_a_passage(width, length=4.0):
    """The passage runs along the x axis, with its middle at the origin."""
    parts = [hall(length, width, id="passage")]
    for name, side in ("west", -1), ("east", 1):
        parts.append(hall(6, 6, side * (length / 2 + 3), id=name))
        opening = {"x": side * length / 2, "y": 0.0, "length": 0.2, "width": width - 1e-3}
        parts.append(SceneObject(id=f"{name}Gap", type="Gap", shape="area", doorway=True, **opening))
    return parts


def requests_at(*times):
    """The body of a controller that asks for the door `gate`."""
    return f"return {{'actions': [{{'name': 'request', 'args': {{'door': 'gate'}}}}] * {list(times)}.count(t)}}"


class Played:
    def __init__(self, specification, records, missed=()):
        self.specification, self.records = specification, records
        self.missed = [one.reason for one in missed]

    def changes(self, id, attribute):
        """The time and the value of each, as the instant's last record has it."""
        found = {}
        for record in self.records:
            if isinstance(record, Changed) and record.id == id and attribute in record.values:
                found[record.t] = record.values[attribute]
        return list(found.items())

    def instants(self):
        """The time and the world. It is one world, which changes."""
        world = World(self.specification)
        for t, records in groupby((one for one in self.records if hasattr(one, "t")), lambda record: record.t):
            for record in records:
                if isinstance(record, Appeared):
                    world.appear(record.id, record.type, record.values)
                elif isinstance(record, Changed):
                    world.change(record.id, record.values)
                elif isinstance(record, Disappeared):
                    world.disappear(record.id)
            yield t, world

    def track(self, id):
        """The object's x and y, by time."""
        poses = ((t, world.entity(id).values) for t, world in self.instants())
        return {t: (values["x"], values["y"]) for t, values in poses if values}

    def end(self, id):
        return list(self.track(id).values())[-1]

    def gaps(self, one, other):
        return {t: geometry.gap(world.entity(one), world.entity(other)) for t, world in self.instants()}

    def deepest_overlap(self):
        """Of any two solids, at any instant. Negative if none ever touch."""
        depths = [-1.0]
        for _, world in self.instants():
            depths += [plane.overlap(a.footprint(), b.footprint()) for a, b in combinations(world.solids, 2)]
        return max(depths)

    def least_wall_gap(self, id):
        """Of its centre."""
        worlds = (world for _, world in self.instants())
        return min(gap_to_walls(world, plane.Disc(*world.entity(id).footprint()[:2], 0.0)) for world in worlds)


def prepare(folder, lines, objects, scn="", body="return {}", toml="", until=5.0, shades=None, **more):
    """The project and the scene. `cart` is the subject, and without a map there is a hall unless one is given."""
    objects = list(objects)
    if shades is not None:
        write_map(folder, shades, origin=(0.0, 0.0, 0.0))
        scn += '\nsite "floor.yaml"'
    elif not any(one.type == "Hall" for one in objects):
        objects.append(hall())
    variables = "; ".join(f"{one.id}: {one.type}" for one in objects)
    write_project(folder, TURTLE, f"{SCN}{scn}\ntest T {{ {variables}\n{lines}\n}}", PYTHON + toml)
    (folder / "controller.py").write_text(controller(body), encoding="utf-8")
    project = open_project(folder)
    test = project.specification.tests["T"]
    subject = "cart" if any(one.id == "cart" for one in objects) else None
    roles = {"subject": subject, "drivers": test.drivers, "assignments": test.assignments}
    return project, Scene(test="T", objects=tuple(objects), events=test.events, until=until, **roles, **more)


def played(folder, lines, *objects, **more):
    """In MuJoCo. The test must use the fixture `play`, which tidies up after the controller."""
    project, scene = prepare(folder, lines, objects, **more)
    sink = io.BytesIO()
    summary = run(config_of(project), job_of(project, scene), sink)
    return Played(project.specification, decode_records(sink.getvalue()), summary.missed)


def rehearsed(lines, *objects, **more):
    with TemporaryDirectory() as folder:
        project, scene = prepare(Path(folder), lines, objects, **more)
    return Played(project.specification, rehearse(project.specification, scene, (), scene.until))
