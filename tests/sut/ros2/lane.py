"""A project for ROS 2 nodes: a cart in a lane, with a crate ahead. It also runs them, and reads what came of it."""

import json
import os
from pathlib import Path

import pytest

from situate.commands.run import run_project
from tests.projects import write_project

HERE = Path(__file__).parent
PYTHON = os.environ.get("SITUATE_RCLPY", "")
needs_rclpy = pytest.mark.skipif(not PYTHON, reason="SITUATE_RCLPY does not name a Python with rclpy; see .ci/run")

SIMULATED = ("--ros-args", "-p", "use_sim_time:=true")

CLASSES = """
:Cart a owl:Class . :Crate a owl:Class ; owl:disjointWith :Cart .
:charge a owl:DatatypeProperty ; rdfs:domain :Cart ; rdfs:range xsd:decimal .
"""
SHAPES = """
subject Cart
shape Cart: disc(0.2 m)
shape Crate: box(0.4 m, 0.4 m)
"""
LANE = """
message stop()
property KeepsClear for { c: Cart; k: Crate }: always gap(c, k) > 0.3 m
scenario Stops {
  initial { c: Cart }
  trigger { Operator -> SUT: stop() }
  assert within 1 s { interim { c.speed < 0.01 m/s } }
}
test Crate for 2.5 s { cart: Cart; crate: Crate; cart at (0 m, 0 m, 0 deg); crate at (1.5 m, 0 m, 0 deg) }
test Halt for 1 s { cart: Cart; cart at (0 m, 0 m, 0 deg); at 0.5 s: send stop() }
"""


def driver(*words):
    return [PYTHON, str(HERE / "driver.py"), *words]


def write_lane(folder, command, ros2="{}", more="", model=LANE):
    settings = f"[sut.default]\ncommand = {json.dumps(command)}\nros2 = {ros2}\n{more}"
    return write_project(folder, CLASSES, SHAPES + model, settings)


def run(folder, *tests, jobs=1, **options):
    """The results of these written tests' runs."""
    results = run_project(folder, out=folder / "out", tests=tests, jobs=jobs, shrink=False, **options)
    return results.traces


def verdicts(result):
    assert result.error is None, result.error
    return {name: one.verdict for name, one in result.requirements.items() if one.verdict != "untriggered"}


def error_of(result):
    """Of a run that has failed, and has been blamed for no requirement."""
    assert "violated" not in {one.verdict for one in result.requirements.values()}
    assert not result.complete
    return result.error


def printed(folder):
    """The lines of JSON in the log of the only run."""
    (log,) = (folder / "out").rglob("log.txt")
    return [json.loads(line) for line in log.read_text().splitlines() if line.startswith("{")]
