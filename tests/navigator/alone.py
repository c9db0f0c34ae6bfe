"""Plays a scene with a navigator in its makers' own simulator, with nothing of situate or of the example's glue."""

import math
import subprocess
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import yaml

START, GOAL = (-4, 0), (4, 0)
MRPT_CONFIGURATION = Path("/usr/share/mrpt/config_files/navigation-ptgs/reactive2d_config.ini")
MRPT_LIBRARIES = "nav maps obs kinematics poses math config system core serialization rtti containers img"


class Solid(NamedTuple):
    is_disc: bool
    x: float
    y: float
    heading: float
    length: float
    width: float
    leaves: float = 1000.0


class Layout(NamedTuple):
    heading: float
    solids: list[Solid]
    has_hall: bool


class Step(NamedTuple):
    time: float
    x: float
    y: float
    speed: float
    turn: float
    touches: bool = False


def arrives(steps):
    return any(math.dist((step.x, step.y), GOAL) <= 0.6 for step in steps)


def travelled(steps):
    return sum(math.dist((one.x, one.y), (other.x, other.y)) for one, other in pairwise(steps))


def most_swings(steps, field, least, seconds):
    """How often, within any such time, the value goes from `least` or more to as much below zero, and back."""
    signs = [(step.time, getattr(step, field) > 0) for step in steps if abs(getattr(step, field)) >= least]
    flips = [time for (_, before), (time, now) in pairwise(signs) if before != now]
    return max((sum(0 <= time - first <= seconds for time in flips) // 2 for first in flips), default=0)


def play_in_irsim(layout, folder, seconds=60, kinematics="diff", **behaviour):
    import irsim

    obstacles = []
    for solid in layout.solids:
        box = {"name": "rectangle", "length": solid.length, "width": solid.width}
        shape = {"name": "circle", "radius": solid.width / 2} if solid.is_disc else box
        obstacles.append({"shape": shape, "state": [solid.x, solid.y, solid.heading]})
    if layout.has_hall:
        corners = [[-6, -3], [6, -3], [6, 3], [-6, 3], [-6, -3]]
        obstacles.append({"shape": {"name": "linestring", "vertices": corners}, "state": [0, 0, 0]})
    robot = {
        "kinematics": {"name": kinematics},
        "shape": {"name": "circle", "radius": 0.25},
        "state": [*START, layout.heading],
        "goal": [*GOAL, 0],
        "behavior": {"name": "rvo", **behaviour},
    }
    world = {"world": {"width": 20, "height": 20, "offset": [-10, -10]}, "robot": [robot], "obstacle": obstacles}
    (file := folder / "world.yaml").write_text(yaml.safe_dump(world))
    simulation = irsim.make(str(file), display=False, disable_all_plot=True, log_level="ERROR")
    assert all(solid.leaves >= seconds for solid in layout.solids)
    steps = []
    while len(steps) < 10 * seconds and not simulation.done():  # it is done at the goal, and at a collision
        simulation.step()
        own = simulation.robot
        steps.append(Step(len(steps) / 10, *own.state[:2, 0], *own.velocity[:, 0], own.collision))
    return steps


def compile_mrpt(folder):
    includes = [f"-I{path}" for path in (*Path("/usr/include/mrpt").glob("*/include"), "/usr/include/eigen3")]
    libraries = [f"-lmrpt-{name}" for name in MRPT_LIBRARIES.split()]
    source = Path(__file__).with_name("mrpt_alone.cpp")
    subprocess.run(["g++", "-std=c++17", *includes, source, "-o", folder / "alone", *libraries], check=True)


def play_in_mrpt(layout, folder, **settings):
    """`folder` has the compiled program. `settings` replace those of MRPT's configuration."""
    assert not layout.has_hall
    lines = MRPT_CONFIGURATION.read_text().splitlines()
    for key, value in settings.items():
        index = next(index for index, line in enumerate(lines) if line.split("=")[0].strip() == key)
        lines[index] = f"{key} = {value}"
    (configuration := folder / "changed.ini").write_text("\n".join(lines))
    numbers = [*START, layout.heading, *GOAL, *(float(number) for solid in layout.solids for number in solid)]
    command = [folder / "alone", configuration, folder]
    printed = subprocess.run(command, input=" ".join(map(str, numbers)), capture_output=True, text=True, check=True)
    return [Step(*map(float, line.split()[1:])) for line in printed.stdout.splitlines() if line.startswith("step ")]
