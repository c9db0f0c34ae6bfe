"""Whole runs in Gazebo pass and convict the same controllers as in MuJoCo, be they classes or ROS 2 nodes."""

import shutil

import pytest
from rosbags.highlevel import AnyReader

import situate
from tests.benches import rows
from tests.projects import VACUUM
from tests.sut.ros2.lane import SIMULATED, driver, needs_rclpy, run, verdicts, write_lane

pytestmark = pytest.mark.gazebo

SIMULATION = '\n[simulation]\nsimulator = "{}"\ntime_limit = 600\n'
FLAWS_SHOW = """
test Paused for 3 s { robot at (-1.5 m, 0 m, 0 deg); at 1 s: send pause(); at 2.5 s: send resume() }
test Drained for 3 s {
  robot at (-1.5 m, 0 m, 0 deg); robot.battery == 10 %
  person: Adult; person at (-0.2 m, 0.2 m, 0 deg)
}
"""


@pytest.mark.parametrize(
    ("sut", "expected"),
    [
        ("default", {"Paused": set(), "Drained": set()}),
        ("eager", {"Paused": {"R7"}, "Drained": set()}),
        ("hurried", {"Paused": set(), "Drained": {"R4", "R14"}}),
    ],
)
def test_the_vacuums_controllers_get_the_same_verdicts_in_both_simulators(tmp_path, sut, expected):
    found = {}
    for simulator in "mujoco", "gazebo":
        project = shutil.copytree(VACUUM, tmp_path / simulator)
        (project / "flaws.scn").write_text(FLAWS_SHOW)
        with (project / "situate.toml").open("a") as settings:
            settings.write(SIMULATION.format(simulator))
        results = run(project, *expected, sut=sut, strategies=["written"])
        found[simulator] = {result.names[0]: verdicts(result) for result in results}
    assert found["gazebo"] == found["mujoco"]
    for test, violated in expected.items():
        assert {name for name, verdict in found["gazebo"][test].items() if verdict == "violated"} == violated


def lane_in_gazebo(folder, *words):
    return write_lane(folder, driver(*words, *SIMULATED), more=SIMULATION.format("gazebo"))


def scans_in(bag):
    with AnyReader([bag]) as reader:
        messages = reader.messages([one for one in reader.connections if one.topic == "/scan"])
        return [reader.deserialize(data, connection.msgtype) for connection, _, data in messages]


def ahead_in(scan):
    return scan.ranges[round(-scan.angle_min / scan.angle_increment)]


@needs_rclpy
def test_a_sound_node_passes_on_two_workers_and_its_scans_can_be_recomputed_for_a_bag(tmp_path):
    results = run(lane_in_gazebo(tmp_path, "timer"), "Crate", jobs=2, repeats=2)
    assert [verdicts(one) for one in results] == [{"KeepsClear": "satisfied"}] * 2
    assert {one.motion for one in results} == {"drove"}

    bag, _ = situate.save_bags(tmp_path, ["Crate"], out=tmp_path / "out").bags
    assert bag.scans == "recomputed", bag.problem
    first, *_, last = scans_in(min(tmp_path.rglob("run.mcap")))
    trace = min(tmp_path.rglob("trace.jsonl")).read_bytes()
    driven = max(row.get("values", {}).get("x", 0) for row in rows(trace, id="cart"))
    assert driven > 0.3
    assert [ahead_in(first), ahead_in(last)] == pytest.approx([1.3, 1.3 - driven], abs=0.01)


@needs_rclpy
def test_a_blind_node_is_convicted_and_its_bag_gets_the_same_verdict(tmp_path):
    (result,) = run(lane_in_gazebo(tmp_path, "timer", "blind"), "Crate")
    assert verdicts(result) == {"KeepsClear": "violated"}

    (bag,) = tmp_path.rglob("run.mcap")
    first, *_, last = scans_in(bag)
    assert [ahead_in(first), ahead_in(last)] == pytest.approx([1.3, 0.2], abs=0.02)
    (judged,) = situate.evaluate_traces(tmp_path, [bag], out=tmp_path / "judged").traces
    assert verdicts(judged) == verdicts(result)
