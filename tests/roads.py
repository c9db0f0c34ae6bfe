"""A small project for SUMO, whose names have nothing in common with the example's, and scenes for it."""

import math

from situate.model.scene import Scene, SceneObject
from situate.project.loader import open_project
from tests.projects import write_project

TURTLE = """
:Square a owl:Class . :Taxi a owl:Class . :Van a owl:Class . :Guest a owl:Class .
:roads a owl:DatatypeProperty ; rdfs:domain :Square ; rdfs:range xsd:string .
:towards a owl:DatatypeProperty ; rdfs:range xsd:string .
"""

SCN = """
subject Taxi
shape Square: area(20 m, 20 m)
shape Taxi: box(4 m, 2 m)
shape Van: box(6 m, 2 m)
shape Guest: disc(0.25 m)
"""

TOML = """
[sut.default]
python = "controller.py:Controller"
[simulation]
simulator = "sumo"
[target.sumo.catalogue]
Square = { type = "junction", arms = "roads", lane_width = 4, arm_length = 100 }
Taxi = { type = "vehicle", exit = "towards" }
Van = { type = "vehicle", exit = "towards", class = "delivery" }
Guest = "walker"
"""

HEADINGS = {"N": -math.pi / 2, "E": math.pi, "S": math.pi / 2, "W": 0.0}


def project_with(folder, toml=TOML):
    write_project(folder, TURTLE, SCN, toml)
    (folder / "controller.py").write_text("")
    return open_project(folder)


def vehicle(type, entry, distance, exit, id=None, **values):
    heading = HEADINGS[entry]
    place = complex(-distance, -2) * complex(math.cos(heading), math.sin(heading))
    pose = {"x": place.real, "y": place.imag, "heading": heading, "length": 4.0 if type == "Taxi" else 6.0}
    return SceneObject(
        id=id or type.lower(), type=type, shape="box", width=2.0, values={"towards": exit, **values}, **pose
    )


def guest(x, y):
    return SceneObject(id="guest", type="Guest", shape="disc", x=x, y=y, length=0.5, width=0.5)


def scene_of(*others, taxi=None, arms="NESW", **more):
    square = SceneObject(
        id="square", type="Square", shape="area", x=0.0, y=0.0, length=20.0, width=20.0, values={"roads": arms}
    )
    return Scene(test="t", objects=(square, taxi or vehicle("Taxi", "S", 40, "N"), *others), subject="taxi", **more)
