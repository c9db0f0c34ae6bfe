"""A class for each kind of robot, with the model-written URDF, xacro and MJCF files of `tests/robots`."""

import tomllib
from functools import cache
from pathlib import Path

from situate.model.roles import Driver
from situate.model.scene import Scene, SceneObject
from situate.simulate.adapter import SceneSetup
from situate.simulate.adapters.mujoco import MujocoSimulation
from situate.targets.render import Renderer
from situate.targets.settings import TargetSettings
from tests.projects import specification

MODELS = Path(__file__).parent / "robots"

SHAPES = {
    "Plain": "disc(0.2 m)",
    "Car": "box(0.6 m, 0.3 m)",
    "Omni": "disc(0.2 m) from 0 m to 0.3 m",
    "Trolley": "box(0.4 m, 0.3 m) from 0 m to 0.26 m",
    "Rover": "box(0.6 m, 0.44 m) from 0 m to 0.32 m",
    "Mecanum": "box(0.6 m, 0.44 m) from 0 m to 0.32 m",
    "Buggy": "box(0.56 m, 0.38 m) from 0 m to 0.12 m",
    "Kiwi": "disc(0.19 m) from 0 m to 0.18 m",
    "Hall": "walled area(10 m, 6 m)",
    "Crate": "box(1 m, 1 m)",
    "Kerb": "box(1 m, 1 m) from 0 m to 0.05 m",
    "Shelf": "polygon((0.5 m, 0.5 m), (-0.5 m, 0.5 m), (-0.5 m, -0.5 m), (0.5 m, -0.5 m)) from 0.24 m to 0.28 m",
    "Barrier": "box(1 m, 1 m) from 0.1 m to 0.25 m",
}
RAISED = "shape b: Barrier when b.raised: box(1 m, 1 m) from 2 m to 2.15 m\n"
TURTLE = " ".join(f":{name} a owl:Class ." for name in SHAPES)
TURTLE += ":raised a owl:DatatypeProperty ; rdfs:domain :Barrier ; rdfs:range xsd:boolean ."

_ROVER = """type = "drive", model = "rover_description/urdf/rover.urdf.xacro", lidar = "laser", \
wheels = ["front_left", "front_right", "rear_left", "rear_right"]"""
CATALOGUE = tomllib.loads(f"""
Thing = "solid"
Plain = "drive"
Car = {{ type = "drive", drive = "car", wheelbase = 0.4 }}
Omni = {{ type = "drive", drive = "omni", lidar = [0.1, 0, 0.25], field_of_view = 3.14159265, rays = 3 }}
Trolley = {{ type = "drive", model = "trolley.urdf", wheels = ["left", "right"], lidar = "laser" }}
Rover = {{ {_ROVER} }}
Mecanum = {{ {_ROVER}, drive = "omni" }}
Kiwi = {{ type = "drive", drive = "omni", model = "kiwi/kiwi.xml", wheels = ["a", "b", "c"], lidar = "laser" }}

[Buggy]
type = "drive"
drive = "car"
model = "buggy.xml"
wheels = ["rear_left", "rear_right"]
steering = ["steer_left", "steer_right"]
lidar = "laser"
""")


def scn_of(**shapes):
    return "".join(f"shape {name}: {shape}\n" for name, shape in (SHAPES | shapes).items()) + RAISED


@cache
def model_of(**shapes):
    return specification(TURTLE, scn_of(**shapes))


def renderer_with(catalogue, folder=MODELS, **shapes):
    return Renderer(model_of(**shapes), "mujoco", {"mujoco": TargetSettings(catalogue)}, folder / "situate.toml")


@cache
def renderer():
    """Shared, so that each model is read once."""
    return renderer_with(CATALOGUE)


def placed(type, x=0.0, y=0.0, heading=0.0, id=None, **values):
    shape = model_of().shapes[type]
    pose = {"x": float(x), "y": float(y), "heading": float(heading), "length": shape.length[0], "width": shape.width[0]}
    outline = {"shape": shape.kind, "points": shape.points, "walled": shape.walled}
    return SceneObject(id=id or type.lower(), type=type, values=values, **pose, **outline)


def scene_with(robots, *others, **more):
    drivers = tuple(Driver(robot.id) for robot in robots[1:])
    return Scene(test="t", objects=(placed("Hall"), *robots, *others), subject=robots[0].id, drivers=drivers, **more)


def simulation_of(robots, *others, made_by=None, **more):
    scene = scene_with(robots, *others, **more)
    files = (made_by or renderer()).render(scene)
    setup = SceneSetup(specification=model_of(), scene=scene, files=files, step=0.1, seed=0, driven=scene.subjects)
    simulation = MujocoSimulation(setup)
    simulation.state()
    return simulation
