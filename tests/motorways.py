"""A small project for highway-env, and scenes for it written out by hand."""

from situate.model.scene import Scene, SceneObject
from situate.project.loader import open_project
from tests.projects import write_project

TURTLE = """
:Road a owl:Class . :Ego a owl:Class . :Car a owl:Class . :Follower a owl:Class . :Walker a owl:Class .
:wrecked a owl:DatatypeProperty ; rdfs:domain :Ego ; rdfs:range xsd:boolean .
:pace a owl:DatatypeProperty ; rdfs:domain :Car ; rdfs:range xsd:double .
:lane a owl:DatatypeProperty ; rdfs:domain :Car ; rdfs:range xsd:integer .
"""

SCN = """
subject Ego
shape Road: area(200 m, 7 m)
shape Ego: box(4 m, 2 m)
shape Car: box(4 m, 2 m)
shape Follower: box(4 m, 2 m)
shape Walker: disc(0.25 m)
unit Car.pace: km/h
property Apart for { e: Ego; w: Walker }: always gap(e, w) > 0 m
"""

TOML = """
[simulation]
simulator = "highway"
step = 0.2
[sut.default]
python = "idle.py:Idle"
[target.highway.catalogue]
Thing = "body"
Road = "road"
Ego = { type = "vehicle", crashed = "wrecked" }
Car = { type = "vehicle", target_speed = "pace", target_lane = "lane" }
Follower = "idm"
"""


def project_with(folder, toml=TOML, scn=SCN):
    write_project(folder, TURTLE, scn, toml)
    (folder / "idle.py").write_text("class Idle:\n    def step(self, observation):\n        return {}\n")
    return open_project(folder)


def car(type, x=0, y=0, heading=0, speed=0, **values):
    shape, length, width = ("disc", 0.5, 0.5) if type == "Walker" else ("box", 4.0, 2.0)
    pose = {"x": float(x), "y": float(y), "heading": float(heading), "length": length, "width": width}
    return SceneObject(id=type.lower(), type=type, shape=shape, values={"speed": float(speed), **values}, **pose)


def scene_of(*others, speed=0, until=2.0, **more):
    road = SceneObject(id="road", type="Road", shape="area", x=50.0, y=1.75, length=200.0, width=7.0)
    return Scene(test="t", objects=(road, car("Ego", speed=speed), *others), subject="ego", until=until, **more)
