"""Runs the vacuum's minimal suite in MuJoCo and in Gazebo, and compares verdicts, ways and CPU time.

    python tests/benchmarks/simulators.py FOLDER [SUT]

Gazebo is found as for any run. The projects and their output stay in FOLDER.
"""

import json
import math
import os
import shutil
import subprocess
import sys
from pathlib import Path

VACUUM = Path(__file__).parents[2] / "scenarios" / "vacuum"
SIMULATORS = "mujoco", "gazebo"


def run_suite(folder, simulator, sut):
    """Returns the CPU time of the whole command."""
    project = shutil.copytree(VACUUM, folder / simulator)
    with (project / "situate.toml").open("a") as settings:
        settings.write(f'\n[simulation]\nsimulator = "{simulator}"\ntime_limit = 900\n')
    options = ["--strategy", "minimal", "--sut", sut, "--no-shrink", "--jobs", "1", "--out", project / "out"]
    before = sum(os.times()[2:4])
    subprocess.run([Path(sys.executable).with_name("situate"), "run", project, *options], capture_output=True)
    return sum(os.times()[2:4]) - before


def runs_in(out):
    """By test: each requirement's verdict, and the robot's place at each instant."""
    runs = {}
    for run in json.loads((out / "results.json").read_bytes())["traces"]:
        header, *records = map(json.loads, (out / run["path"]).read_bytes().splitlines())
        assert not header.get("error"), header["error"]
        values, places = {}, {}
        for record in records:
            if record.get("id") == "robot":
                values |= record.get("values", {})
            if "x" in values:
                places[record["t"]] = values["x"], values["y"]
        runs[run["test"]] = {name: one["verdict"] for name, one in run["requirements"].items()}, places
    return runs


def compare(mujoco, gazebo):
    assert mujoco.keys() == gazebo.keys()
    seconds = 0.0
    for test, (verdicts, places) in mujoco.items():
        other_verdicts, other_places = gazebo[test]
        apart = max(math.dist(places[t], other_places[t]) for t in places.keys() & other_places.keys())
        violated = [name for name, verdict in verdicts.items() if verdict == other_verdicts.get(name) == "violated"]
        print(f"{test}: at most {apart:.3f} m apart; violated in both: {' '.join(violated) or 'nothing'}")
        for name in sorted(verdicts.keys() | other_verdicts.keys()):
            one, other = (side.get(name, "untriggered") for side in (verdicts, other_verdicts))
            if one != other:
                print(f"  {name} is {one} in MuJoCo, and {other} in Gazebo")
        seconds += max(other_places)
    print(f"{len(mujoco)} tests, {seconds:.0f} simulated seconds")


if __name__ == "__main__":
    folder, sut = Path(sys.argv[1]), sys.argv[2] if len(sys.argv) > 2 else "default"
    for simulator in SIMULATORS:
        print(f"{simulator}: {run_suite(folder, simulator, sut):.1f} s of CPU time")
    compare(*(runs_in(folder / simulator / "out") for simulator in SIMULATORS))
