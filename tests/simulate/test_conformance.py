"""What every simulator adapter must do. A new one adds its case to `CASES`."""

import json
import math
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

import pytest
from msgspec.structs import replace

from situate.model.event import Appear
from situate.simulate.adapter import CommandError, SceneSetup, simulators
from situate.simulate.runner import check_start
from tests import motorways, roads
from tests.benches import job_of, project_with, scene_of, thing
from tests.gazebo import GAZEBO


class Case(NamedTuple):
    project: Callable  # opens a project for this simulator, given an empty folder
    scene: Callable  # of that project: a subject at rest with room ahead, and last, a solid object that it senses
    forward: dict  # a command that drives ahead
    stop: dict


CASES = {
    "gazebo": Case(
        lambda folder: project_with(folder, toml=GAZEBO),
        lambda project: scene_of(thing("Crate", 3, 1), cart=thing("Cart", 1, -1, 0.7)),
        {"speed": 0.5},
        {"speed": 0},
    ),
    "highway": Case(
        motorways.project_with,
        lambda project: motorways.scene_of(motorways.car("Car", 40, 3.5)),
        {"acceleration": 1},
        {"acceleration": -3},
    ),
    "mujoco": Case(
        project_with,
        lambda project: scene_of(thing("Crate", 3, 1), cart=thing("Cart", 1, -1, 0.7)),
        {"speed": 0.5},
        {"speed": 0},
    ),
    "sumo": Case(
        roads.project_with,
        lambda project: roads.scene_of(roads.vehicle("Van", "E", 30, "W")),
        {"speed": 3},
        {"speed": 0},
    ),
}
BUILT_IN = [
    pytest.param(name, marks=[pytest.mark.gazebo] if name == "gazebo" else [])
    for name, entry in simulators().items()
    if entry.dist.name == "situate"
]


@pytest.fixture(scope="module", params=BUILT_IN)
def subject(request, tmp_path_factory):
    case = CASES[request.param]
    project = case.project(tmp_path_factory.mktemp(request.param))
    adapter = simulators()[request.param].load()

    def start(scene):
        files = job_of(project, scene).files
        return closing(
            adapter(SceneSetup(specification=project.specification, scene=scene, files=files, step=0.1, seed=1))
        )

    return start, case.scene(project), case


def drive(simulation, scene, command, steps):
    """The subject's attributes after each step."""
    track = []
    for _ in range(steps):
        simulation.sense()
        simulation.step(command)
        track.append(dict(simulation.state().objects[scene.subject]))
    return track


def test_it_names_its_version_and_starts_as_planned(subject):
    start, scene, _ = subject
    with start(scene) as simulation:
        assert simulation.version()
        check_start(scene, simulation.state().objects)


def test_its_sensors_and_reports_are_plain_json(subject):
    start, scene, case = subject
    with start(scene) as simulation:
        simulation.state()
        for value in simulation.sense(), drive(simulation, scene, case.forward, 2):
            assert value and repr(json.loads(json.dumps(value, allow_nan=False))) == repr(value)


def test_the_subject_moves_along_its_heading_at_the_speed_that_is_reported_and_stops(subject):
    start, scene, case = subject
    with start(scene) as simulation:
        simulation.state()
        *_, before, after = drive(simulation, scene, case.forward, 15)
        dx, dy = after["x"] - before["x"], after["y"] - before["y"]
        assert after["speed"] > 0.1 and math.hypot(dx, dy) / 0.1 == pytest.approx(after["speed"], rel=0.15)
        assert math.remainder(math.atan2(dy, dx) - after["heading"], math.tau) == pytest.approx(0, abs=0.05)
        assert 0 <= drive(simulation, scene, case.stop, 50)[-1]["speed"] < 0.01


def test_the_same_seed_gives_the_same_run(subject):
    start, scene, case = subject
    runs = []
    for _ in range(2):
        with start(scene) as simulation:
            simulation.state()
            runs.append((drive(simulation, scene, case.forward, 10), simulation.sense()))
    assert runs[0] == runs[1]


def test_an_object_is_sensed_only_while_it_is_present_and_where_it_was_put(subject):
    start, scene, case = subject
    other = scene.objects[-1]

    def sensed(scene, *puts):
        with start(scene) as simulation:
            simulation.state()
            for values in puts:
                simulation.put(other.id, values)
                drive(simulation, scene, case.stop, 1)
            drive(simulation, scene, case.stop, 3 - len(puts))
            return simulation.sense()

    late, without = replace(scene, events=(Appear(other.id, at=9),)), sensed(replace(scene, objects=scene.objects[:-1]))
    ahead = {"x": other.x + math.cos(other.heading), "y": other.y + math.sin(other.heading)}
    assert sensed(late) == without
    assert sensed(late, other.attributes()) != without
    assert sensed(late, other.attributes(), None) == without
    assert sensed(late, other.attributes(), other.attributes() | ahead) != sensed(late, other.attributes())


def test_it_takes_an_empty_command_and_refuses_an_unknown_one(subject):
    start, scene, _ = subject
    with start(scene) as simulation:
        simulation.state()
        simulation.step({})
        with pytest.raises(CommandError):
            simulation.step({"no such control": 1})
