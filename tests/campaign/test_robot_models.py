"""Whole runs of robots that have a model."""

import json
import shutil

import pytest

import situate
from situate.base.diagnostic import InputError
from situate.targets.robots import assembly
from tests.benches import PYTHON, controller, rows
from tests.bodies import MODELS, TURTLE, scn_of
from tests.manual import follow
from tests.projects import write_project

SCN = """
subject Rover
base { hall: Hall; hall at (0 m, 0 m, 0 deg); rover: Rover; rover at (0 m, 0 m, 0 deg) }
property Clear for { r: Rover }: always clearance(r) > 0 m
test Under for 2 s { shelf: Shelf; shelf at (1 m, 0 m, 0 deg); shelf.height < 1 m }
"""
TOML = """
[generate]
strategies = ["written"]
[target.mujoco.catalogue]
Thing = "solid"
[target.mujoco.catalogue.Rover]
type = "drive"
model = "rover_description/urdf/rover.urdf.xacro"
wheels = ["front_left", "front_right", "rear_left", "rear_right"]
lidar = "laser"
"""


def rover_project(folder, **shapes):
    write_project(folder, TURTLE, scn_of(**shapes) + SCN, PYTHON + TOML)
    shutil.copytree(MODELS / "rover_description", folder / "rover_description", dirs_exist_ok=True)
    (folder / "controller.py").write_text(controller("return {'command': {'speed': 1}}"))
    return folder


@pytest.mark.slow
def test_an_edit_of_an_included_file_outdates_a_run_and_judging_runs_no_xacro(tmp_path, monkeypatch):
    project, out = rover_project(tmp_path / "p", Shelf="box(1 m, 1 m) from 0.4 m to 0.45 m"), tmp_path / "out"
    assert situate.run_project(project, out=out, jobs=1).status() == 0
    (trace,) = out.glob("runs/*/*/*/trace.jsonl")
    assert max(row.get("values", {}).get("x", 0) for row in rows(trace.read_bytes(), "change", id="rover")) > 1.5
    assert rows(trace.read_bytes(), "appear", id="shelf")[0]["values"]["height"] == 0.05

    monkeypatch.setattr(assembly, "expand", lambda *_: pytest.fail("xacro ran"))
    assert situate.evaluate_traces(project, [trace], out=tmp_path / "judged").status() == 0
    assert situate.write_report(project, out=out).status() == 0
    (project / "rover_description/config/wheels.yaml").write_text("radius: 0.09\nwidth: 0.06\n")
    results = situate.write_report(project, out=out)
    assert results.status() != 0 and results.outdated


def test_a_model_that_does_not_fit_its_shape_stops_a_run_before_any_test_is_made(tmp_path):
    project = rover_project(tmp_path, Rover="disc(0.25 m)")
    with pytest.raises(InputError, match="the shape of Rover is smaller than the model"):
        situate.run_project(project, out=tmp_path / "out", jobs=1)
    assert not list(tmp_path.glob("out/tests/*"))


@pytest.mark.slow
def test_the_burger_drives_the_missions_of_its_how_to(tmp_path, shared):
    (tmp_path / "burger").mkdir()
    for name in "turtlebot3_burger.urdf", "tb3_sandbox.yaml", "tb3_sandbox.pgm":
        shutil.copy(shared / "corpus/sites" / name, tmp_path / "burger")
    follow("docs/how-to/robot-model.md", tmp_path)
    seen = {}
    for run in json.loads((tmp_path / "out/results.json").read_bytes())["traces"]:
        (name,) = json.loads((tmp_path / "out/tests" / run["test"] / "context.json").read_bytes())["names"]
        has_arrived = bool(rows((tmp_path / "out" / run["path"]).read_bytes(), "message", name="arrived"))
        seen[name] = run["requirements"]["HitsNothing"]["verdict"], has_arrived
    assert seen["UnderBench"] == ("satisfied", True)
    assert seen["BinInWay"] == ("satisfied", False)
    assert seen["DoorstopInWay"][0] == "violated"
