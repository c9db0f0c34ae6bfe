"""Small projects in a map, for the tests of simulators, exports and pictures."""

import math

import numpy
from PIL import Image

from situate.model.scene import Scene
from tests.benches import PYTHON, SCN, TURTLE, controller
from tests.projects import write_project

MORE_TURTLE = """
:open a owl:DatatypeProperty ; rdfs:domain :Crate ; rdfs:range xsd:boolean .
:lit a owl:DatatypeProperty ; rdfs:domain :Cart ; rdfs:range xsd:boolean .
"""
ORIGIN = 2.0, -1.0, 0.5
CELL = 0.05


def in_world(x, y, heading=0.0):
    """A pose in the frame of the map."""
    left, bottom, yaw = ORIGIN
    return left + x * math.cos(yaw) - y * math.sin(yaw), bottom + x * math.sin(yaw) + y * math.cos(yaw), heading + yaw


def two_rooms():
    """6 m by 4 m, by row from the bottom. A wall of one cell stands at x = 4 m, and a patch at the top is unknown."""
    shades = numpy.full((80, 120), 254, numpy.uint8)
    shades[[0, -1]] = shades[:, [0, 80, -1]] = 0
    shades[70:75, 10:20] = 205
    return shades


def write_map(folder, shades, cell=CELL, origin=ORIGIN):
    folder.mkdir(parents=True, exist_ok=True)
    Image.fromarray(shades[::-1]).save(folder / "floor.pgm")
    thresholds = "negate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
    (folder / "floor.yaml").write_text(f"image: floor.pgm\nresolution: {cell}\norigin: {list(origin)}\n{thresholds}")


def write_site(folder, scn="", toml=PYTHON, shades=None, body="return {}", cart="disc(0.2 m)"):
    """The project of `tests.benches`, whose crates can be open and carts lit. With `shades`, it has a map."""
    scn = SCN.replace("Cart: disc(0.2 m)", f"Cart: {cart}") + scn
    if shades is not None:
        write_map(folder, shades)
        scn += "" if 'site "' in scn else '\nsite "floor.yaml"\n'
    write_project(folder, TURTLE + MORE_TURTLE, scn, toml)
    (folder / "controller.py").write_text(controller(body), encoding="utf-8")
    return folder


def roomless(*objects, **more):
    return Scene(test="t", objects=objects, subject="cart", until=2.0, **more)
