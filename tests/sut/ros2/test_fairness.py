"""Nodes that did not get the test as it was meant neither pass nor are blamed, and no fault hides in the timing."""

import json
import sys

import pytest

from situate.commands.evaluate import evaluate_traces
from tests.sut.ros2.lane import HERE, LANE, PYTHON, SIMULATED, error_of, needs_rclpy, run, verdicts, write_lane

pytestmark = [pytest.mark.slow, pytest.mark.long, needs_rclpy]

HALT = 'messages = [{ name = "stop", topic = "halt" }]'


def porter(*words):
    return [PYTHON, str(HERE / "porter.py"), *words]


def launched(*programs):
    return [sys.executable, str(HERE / "launcher.py"), json.dumps(programs)]


def test_a_node_under_an_event_loop_passes_on_two_workers(tmp_path):
    results = run(write_lane(tmp_path, launched((0, porter(*SIMULATED)))), "Crate", jobs=2, repeats=2)
    assert [verdicts(one) for one in results] == [{"KeepsClear": "satisfied"}] * 2
    assert {one.motion for one in results} == {"drove"}


def test_a_node_on_a_launchers_timer_is_waited_for_and_the_bag_convicts_it_too(tmp_path):
    command = launched((0, porter(*SIMULATED)), (15, porter("governor", *SIMULATED)))
    (result,) = run(write_lane(tmp_path, command), "Crate")
    assert verdicts(result) == {"KeepsClear": "violated"}
    (bag,) = tmp_path.rglob("run.mcap")
    (again,) = evaluate_traces(tmp_path, [bag], out=tmp_path / "again").traces
    assert again.requirements == result.requirements


@pytest.mark.parametrize(
    ("fault", "problem"),
    [
        ("inactive", "published nothing on /cmd_vel in the whole run"),
        ("needs-imu", "it may be waiting for /imu, which nothing publishes"),
        ("cloud", "reads /points as sensor_msgs/msg/PointCloud2, which nothing publishes, and not /scan"),
        ("filters", "publishes /scan itself"),
    ],
)
def test_a_node_that_is_not_wholly_connected_does_not_pass(tmp_path, fault, problem):
    (result,) = run(write_lane(tmp_path, porter(fault, *SIMULATED), more="step_limit = 4"), "Crate")
    assert problem in error_of(result)


@pytest.mark.parametrize("ros2", ["{}", '{ topics.goal_pose = "" }'])
def test_a_goal_that_no_node_reads_voids_the_run_unless_none_is_meant_to(tmp_path, ros2):
    model = """
    message goTo(x: m, y: m)
    mission Go for 1 s { at 0.2 s: send goTo(0 m, 1 m) }
    property Arrives for { c: Cart }: eventually c.y > 0.3 m
    test Errand { cart: Cart; cart at (0 m, 0 m, 0 deg); Go() }
    """
    (result,) = run(write_lane(tmp_path, porter(*SIMULATED), ros2, model=model), "Errand")
    if ros2 == "{}":
        assert "reads no /goal_pose, and so cannot get the goal goTo" in error_of(result)
    else:
        assert verdicts(result) == {"Arrives": "violated"}


def test_what_no_topic_carries_is_not_judged(tmp_path):
    model = f"""{LANE}
    action horn()
    scenario Honks {{ initial {{ c: Cart }} assert within 1 s {{ SUT -> Operator: horn() }} }}
    property Quiet: always not occurs horn()
    """
    (result,) = run(write_lane(tmp_path, porter("halts", *SIMULATED), model=model), "Halt")
    assert verdicts(result) == {"Honks": "inconclusive", "Quiet": "inconclusive"}
    assert "the message 'stop' is not recorded" in " ".join(result.warnings)


@pytest.mark.parametrize(("ros2", "verdict"), [("{}", "violated"), ("{ cmd_vel_timeout = 0.5 }", "satisfied")])
def test_the_last_command_of_a_silent_node_holds_unless_the_drive_has_a_timeout(tmp_path, ros2, verdict):
    (result,) = run(write_lane(tmp_path, porter("falls-silent", *SIMULATED), ros2), "Crate")
    assert verdicts(result) == {"KeepsClear": verdict}
    assert result.motion == "drove"


def test_a_world_in_real_time_does_not_wait_while_a_node_computes(tmp_path):
    model = LANE.replace("within 1 s", "within 0.3 s").replace("c.speed < 0.01", "c.command.speed < 0.01")
    (result,) = run(
        write_lane(tmp_path, porter("halts", "ponders"), f"{{ {HALT}, max_lag = 60 }}", model=model), "Halt"
    )
    assert verdicts(result) == {"Stops": "violated"}


def test_an_omnidirectional_drive_obeys_linear_y(tmp_path):
    model = f"{LANE}property Slides for {{ c: Cart }}: eventually (c.y > 0.3 m and c.x < 0.01 m)"
    catalogue = '[target.mujoco.catalogue]\nCart = { type = "drive", drive = "omni" }'
    (result,) = run(write_lane(tmp_path, porter("sideways", *SIMULATED), more=catalogue, model=model), "Halt")
    assert verdicts(result) == {"Slides": "satisfied"}
