"""The example's controllers, in its generated tests."""

import shutil

import pytest
import shapely

from situate.campaign.judging import judge_traces
from situate.commands.concretise import concretise_tests
from situate.commands.generate import generate_tests
from situate.commands.simulate import simulate_tests
from situate.project.loader import open_project
from tests.benches import rows
from tests.projects import VACUUM

pytestmark = pytest.mark.slow

IDLE = """
from controller import Controller
class Idle(Controller):
    def drive(self, sensors):
        return 0.0, 0.0
"""


@pytest.fixture(scope="module")
def vacuum(tmp_path_factory):
    folder = shutil.copytree(VACUUM, tmp_path_factory.mktemp("example") / "vacuum")
    (folder / "idle.py").write_text(IDLE)
    with (folder / "situate.toml").open("a") as settings:
        settings.write('\n[sut.idle]\npython = "idle.py:Idle"\n')
    return open_project(folder)


def suite(project, out, *strategies):
    tests = generate_tests(project, out=out, strategies=strategies).tests
    concretise_tests(project, out=out)
    return {test.id: test for test in tests}


def verdicts(project, out, sut, tests=()):
    runs = simulate_tests(project, out=out, sut=sut, tests=tests).runs
    assert [run.error for run in runs if run.error] == []
    traces = judge_traces(project, [out / run.path for run in runs])
    return {trace.test: {name: one.verdict for name, one in trace.requirements.items()} for trace in traces}


def figure(values):
    x, y, length, width = (values[name] for name in ("x", "y", "length", "width"))
    box = shapely.box(x - length / 2, y - width / 2, x + length / 2, y + width / 2)
    return shapely.affinity.rotate(box, values["heading"], use_radians=True)


def test_the_default_controller_sweeps_most_of_a_furnished_room_in_ten_minutes(vacuum, tmp_path):
    (id,) = (id for id, test in suite(vacuum, tmp_path, "written").items() if test.until == 600)
    (run,) = simulate_tests(vacuum, out=tmp_path, tests=[id]).runs
    trace = (tmp_path / run.path).read_bytes()
    start = {row["id"]: row["values"] for row in rows(trace, "appear")}
    pose, room, track = start.pop("robot"), figure(start.pop("room")), []
    for row in rows(trace, "change", id="robot"):
        pose |= row.get("values", {})
        if row["t"] <= 600:
            track.append((pose["x"], pose["y"]))
    free = room.difference(shapely.union_all([figure(values) for values in start.values()]))
    swept = shapely.LineString(track).simplify(0.001).buffer(pose["length"] / 2)
    assert len(start) >= 4 and swept.intersection(free).area >= 0.7 * free.area


def test_a_controller_that_answers_every_message_but_never_moves_does_not_pass(vacuum, tmp_path):
    suite(vacuum, tmp_path, "minimal")
    assert "violated" in {one["R1"] for one in verdicts(vacuum, tmp_path, "idle").values()}


@pytest.mark.long
def test_any_number_of_workers_gives_the_same_traces(vacuum, tmp_path):
    tests = list(suite(vacuum, tmp_path / "1", "minimal"))
    shutil.copytree(tmp_path / "1", tmp_path / "2")
    files = []
    for jobs in 1, 2:
        out = tmp_path / str(jobs)
        simulate_tests(vacuum, out=out, sut="distracted", jobs=jobs)
        files.append({path.relative_to(out): path.read_bytes() for path in out.glob("runs/*/*/*/trace.jsonl")})
    assert files[0] == files[1] and len(files[0]) == len(tests) > 10


@pytest.mark.long
def test_only_a_combination_of_two_requirements_shows_the_distracted_controllers_flaw(vacuum, tmp_path):
    alone = suite(vacuum, tmp_path / "alone", "minimal")
    seen = verdicts(vacuum, tmp_path / "alone", "distracted")
    assert all("violated" not in seen[id].values() for id in alone)
    assert all(any(one[name] == "satisfied" for one in seen.values()) for name in ("R2", "R3"))
    suite(vacuum, tmp_path / "both", "combine")
    seen = verdicts(vacuum, tmp_path / "both", "distracted")
    caught = [id for id, one in seen.items() if (one["R2"], one["R3"]) == ("violated", "satisfied")]
    assert caught
    for one in verdicts(vacuum, tmp_path / "both", "default", caught).values():
        assert (one["R2"], one["R3"]) == ("satisfied", "satisfied")
