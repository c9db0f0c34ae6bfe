"""The navigator example: generated tests find weaknesses of two published navigators, and each of them repeats.

The `long` tests of MRPT need `apt-get install --no-install-recommends g++ libmrpt-nav-dev mrpt-common`.
"""

import os
import subprocess
from pathlib import Path

import pytest

import situate
from situate.model.event import Disappear
from situate.store.folder import OutputFolder
from tests.navigator import alone
from tests.sut.ros2.lane import PYTHON, needs_rclpy

EXAMPLE = Path(__file__).parents[2] / "scenarios" / "navigator"
OF_IRSIM = {"HitsCrateIndoors": "HitsNothing", "CreepsIndoors": "Arrives", "Weaves": "NoWeaving"}
OF_MRPT = {"Shuttles": "NoShuttling", "GoesFarRound": "NoLongDetour"}
OUTDOORS = "HitsCrateOutdoors"  # of ir-sim too, but only the long tests run it

needs_mrpt = pytest.mark.skipif(not alone.MRPT_CONFIGURATION.exists(), reason="MRPT is not installed")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("navigator")
    situate.init_project(folder, example="navigator")
    return folder


@pytest.fixture(scope="module")
def with_shim(project):
    subprocess.run(["sh", project / "build.sh"], check=True)
    return project


@pytest.fixture(scope="module")
def layouts(project):
    """Of the tests in found.scn, by their names."""
    out = project / "layouts"
    situate.generate_tests(project, out=out, strategies=["written"])
    situate.concretise_tests(project, out=out, target="scene")
    suite, layouts = OutputFolder(out).suite, {}
    for name, id in suite.ids_by_name([*OF_IRSIM, *OF_MRPT, OUTDOORS]).items():
        scene = suite.read_scene(id, suite.scene_files(id)[0])
        leaving = {event.object: event.at for event in scene.events if isinstance(event, Disappear)}
        solids = []
        for item in scene.objects:
            if item.type in ("Post", "Crate"):
                solid = alone.Solid(item.type == "Post", item.x, item.y, item.heading, item.length, item.width)
                solids.append(solid._replace(leaves=leaving.get(item.id, solid.leaves)))
        heading = next(item.heading for item in scene.objects if item.id == "robot")
        layouts[name] = alone.Layout(heading, solids, any(item.type == "Hall" for item in scene.objects))
    return layouts


def violated(trace):
    assert trace.error is None, trace.error
    return {name for name, one in trace.requirements.items() if one.verdict == "violated"}


def run_written(project, sut, tests):
    options = {"strategies": ["written"], "tests": list(tests), "shrink": False, "jobs": 1}
    results = situate.run_project(project, out=project / f"out-{sut}", sut=sut, **options)
    return {trace.names[0]: trace for trace in results.traces}


def test_the_readme_shows_each_found_test_as_it_is():
    _, *tests = (EXAMPLE / "found.scn").read_text().strip().split("\n\n")
    assert [text.split()[1] for text in tests] == [*OF_IRSIM, *OF_MRPT, OUTDOORS]
    assert all(text in (EXAMPLE / "README.md").read_text() for text in tests)


@pytest.mark.slow
def test_the_planner_passes_the_found_tests(project):
    traces = run_written(project, "planner", [*OF_IRSIM, *OF_MRPT])
    assert len(traces) == 5
    for trace in traces.values():
        assert not violated(trace) and not trace.missed
        assert trace.requirements["Arrives"].verdict == "satisfied"


@pytest.mark.slow
def test_the_weaknesses_of_irsim_repeat(project):
    traces = run_written(project, "ir-sim", OF_IRSIM)
    for name, requirement in OF_IRSIM.items():
        assert requirement in violated(traces[name])


@pytest.mark.slow
def test_irsim_fails_indoors_in_its_own_simulator_and_not_without_the_walls(layouts, tmp_path):
    hits, creeps = layouts["HitsCrateIndoors"], layouts["CreepsIndoors"]
    assert alone.play_in_irsim(hits, tmp_path)[-1].touches
    steps = alone.play_in_irsim(creeps, tmp_path)
    assert not alone.arrives(steps) and max(step.speed for step in steps[-300:]) < 0.06
    for layout in hits._replace(has_hall=False), creeps._replace(has_hall=False), creeps._replace(solids=[]):
        steps = alone.play_in_irsim(layout, tmp_path)
        assert alone.arrives(steps) and not steps[-1].touches


@pytest.mark.slow
def test_irsim_weaves_in_its_own_simulator_in_each_mode(layouts, tmp_path):
    def swings(layout, mode):
        return alone.most_swings(alone.play_in_irsim(layout, tmp_path, 15, mode=mode), "turn", 0.35, 5)

    assert min(swings(layouts["Weaves"], mode) for mode in ("rvo", "hrvo", "vo")) >= 20
    assert swings(layouts["Weaves"]._replace(solids=[]), "rvo") == 0


@pytest.mark.slow
@pytest.mark.long
def test_irsim_hits_a_crate_outdoors_where_the_planner_arrives(project):
    assert "HitsNothing" in violated(run_written(project, "ir-sim", [OUTDOORS])[OUTDOORS])
    sound = run_written(project, "planner", [OUTDOORS])[OUTDOORS]
    assert not violated(sound) and sound.requirements["Arrives"].verdict == "satisfied"


@pytest.mark.slow
@pytest.mark.long
def test_irsim_hits_it_in_its_own_simulator_only_if_it_drives_while_it_turns(layouts, tmp_path, monkeypatch):
    from irsim.lib.behavior import behavior_methods

    last = alone.play_in_irsim(layouts[OUTDOORS], tmp_path)[-1]
    assert last.touches and last.speed == pytest.approx(0.8, abs=0.05)
    steps = alone.play_in_irsim(layouts[OUTDOORS], tmp_path, kinematics="omni")
    assert alone.arrives(steps) and not steps[-1].touches

    steer = behavior_methods.vel_world2diff

    def turn_first(heading, velocity):
        command = steer(heading, velocity)
        if command[1, 0]:
            command[0, 0] = 0
        return command

    monkeypatch.setattr(behavior_methods, "vel_world2diff", turn_first)
    steps = alone.play_in_irsim(layouts[OUTDOORS], tmp_path)
    assert alone.arrives(steps) and not steps[-1].touches


@needs_mrpt
@pytest.mark.slow
@pytest.mark.long
@pytest.mark.parametrize("sut", ["mrpt", pytest.param("mrpt-ros2", marks=needs_rclpy)])
def test_the_weaknesses_of_mrpt_repeat_and_it_passes_where_irsim_fails(with_shim, sut, monkeypatch):
    if sut == "mrpt-ros2":
        monkeypatch.setenv("PATH", str(Path(PYTHON).parent), prepend=os.pathsep)
    traces = run_written(with_shim, sut, [*OF_MRPT, "CreepsIndoors"])
    expected = {name: {requirement} for name, requirement in OF_MRPT.items()} | {"CreepsIndoors": set()}
    assert {name: violated(trace) for name, trace in traces.items()} == expected


@needs_mrpt
@pytest.mark.slow
@pytest.mark.long
def test_mrpt_fails_in_its_own_simulator_and_not_with_other_settings(layouts, tmp_path):
    def swings(layout, **settings):
        steps = alone.play_in_mrpt(layout, tmp_path, **settings)
        assert alone.arrives(steps)
        return alone.most_swings(steps, "speed", 0.1, 15)

    alone.compile_mrpt(tmp_path)
    shuttles, far = layouts["Shuttles"], layouts["GoesFarRound"]
    assert swings(shuttles) >= 50
    assert swings(shuttles._replace(solids=[])) == 0
    assert swings(shuttles, PTG_COUNT=2) == 0
    assert swings(shuttles, score4_formula="100*hysteresis") == 0
    assert alone.travelled(alone.play_in_mrpt(far, tmp_path)) > 24
    steps = alone.play_in_mrpt(far, tmp_path, PTG2_score_priority=1)
    assert alone.arrives(steps) and alone.travelled(steps) < 12


@pytest.mark.slow
@pytest.mark.long
@pytest.mark.parametrize(
    ("sut", "requirements"),
    [("planner", ()), ("ir-sim", OF_IRSIM.values()), pytest.param("mrpt", OF_MRPT.values(), marks=needs_mrpt)],
)
def test_generated_tests_find_the_weaknesses_and_the_planner_passes_them_all(project, sut, requirements, request):
    if sut == "mrpt":
        request.getfixturevalue("with_shim")
    options = {"strategies": ["minimal", "clutter"], "shrink": False, "jobs": 1}
    results = situate.run_project(project, out=project / "generated", sut=sut, **options)
    assert not any(trace.names for trace in results.traces)
    assert set().union(*map(violated, results.traces)) >= set(requirements)
    assert results.status() == (1 if requirements else 0)
