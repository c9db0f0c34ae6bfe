"""Starts Gazebo's adapter on a scene, for the tests that are marked `gazebo`."""

from contextlib import contextmanager
from functools import cache

from situate.project.loader import open_project
from situate.simulate.adapter import SceneSetup
from situate.simulate.adapters.gazebo import GazeboSimulation
from situate.targets.render import Renderer
from situate.targets.settings import TargetSettings
from tests import bodies
from tests.benches import PYTHON, job_of
from tests.floor_plans import write_site

GAZEBO = PYTHON + '[simulation]\nsimulator = "gazebo"\n'


def renderer_with(catalogue, is_played=True, **shapes):
    """For the classes of `tests.bodies`. The catalogue is MuJoCo's."""
    targets = {"mujoco": TargetSettings(catalogue)}
    return Renderer(bodies.model_of(**shapes), "gazebo", targets, bodies.MODELS / "situate.toml", is_played=is_played)


@cache
def renderer(is_played=True):
    return renderer_with(bodies.CATALOGUE, is_played)


def setup_in(folder, scene, scn="", toml="", **more):
    """In the project of `tests.floor_plans`."""
    project = open_project(write_site(folder, scn, GAZEBO + toml, **more))
    files = job_of(project, scene).files
    return SceneSetup(specification=project.specification, scene=scene, files=files, step=0.1, seed=0)


def setup_of(robots, *others, made_by=None):
    """With the classes of `tests.bodies`."""
    scene = bodies.scene_with(robots, *others)
    files = (made_by or renderer()).render(scene)
    return SceneSetup(specification=bodies.model_of(), scene=scene, files=files, step=0.1, seed=0)


@contextmanager
def started(setup):
    simulation = GazeboSimulation(setup)
    try:
        simulation.state()
        yield simulation
    finally:
        simulation.close()
