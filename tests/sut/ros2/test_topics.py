"""What real nodes hear on each topic, and what becomes of what they publish."""

import json
import sys

import numpy
import pytest

from tests.floor_plans import write_map
from tests.sut.ros2.lane import HERE, PYTHON, SIMULATED, error_of, needs_rclpy, printed, run, verdicts, write_lane

pytestmark = pytest.mark.slow
long = pytest.mark.long

COURIER = [PYTHON, str(HERE / "courier.py"), *SIMULATED]
TYPED = [sys.executable, str(HERE / "typed.py")]

ERRANDS = """
unit Cart.charge: %
output Cart.charge
message goTo(target: Crate, east: cm, north: cm)
message limit(speed: km/h)
action arrived()
mission Fetch(target: Crate) for 5 s { at 0.2 s: send goTo(target, target.x, target.y); done when occurs arrived() }
scenario Arrives {
  trigger { Fleet -> SUT: goTo(k: Crate, _, _) }
  assert within 3 s { SUT -> Fleet: arrived() }
}
base { cart: Cart; cart at (1 m, 1 m, 0 deg) }
test Errand {
  near: Crate; near at (2 m, 1 m, 0 deg)
  Fetch(near)
  at 0.1 s: send limit(1.44 km/h)
  at 0.5 s: drop sensor lidar for 300 ms
}
test Pair {
  other: Cart; other at (1 m, 3 m, 0 deg)
  near: Crate; near at (2 m, 1 m, 0 deg); far: Crate; far at (2.3 m, 3 m, 0 deg)
  Fetch(near)
  drive other on Fetch(far)
}
"""
MAPPED = """
messages = [{ name = "limit", topic = "limit", args.speed = "data" }],
actions = [{ name = "arrived", topic = "there", where.data = true, on_change = true }],
outputs = [{ topic = "battery", values.charge = "data" }]
""".replace("\n", " ")


def records(folder):
    (trace,) = (folder / "out").rglob("trace.jsonl")
    return [json.loads(line) for line in trace.read_text().splitlines()]


def on(topic, heard):
    return [one for one in heard if one["topic"] == topic]


@pytest.fixture(scope="module")
def errand(tmp_path_factory):
    folder = tmp_path_factory.mktemp("errand")
    shades = numpy.full((500, 800), 254, numpy.uint8)  # too large for one datagram, and for a socket's buffer
    shades[:5], shades[5:10] = 205, 0
    write_map(folder, shades, cell=0.01, origin=(0.0, 0.0, 0.0))
    (plan,) = folder.glob("*.yaml")
    (result,) = run(
        write_lane(folder, COURIER, f"{{ {MAPPED} }}", model=f'site "{plan.name}" {{}}\n{ERRANDS}'), "Errand"
    )
    return result, printed(folder), records(folder)


@needs_rclpy
class TestAnErrand:
    def test_the_missions_goal_goes_to_goal_pose_in_metres(self, errand):
        result, heard, _ = errand
        assert verdicts(result) == {"Arrives": "satisfied"}
        assert on("goal_pose", heard) == [{"topic": "goal_pose", "in": "/", "t": 0.2, "frame": "map", "x": 2, "y": 1}]

    def test_odometry_comes_at_each_step_and_shows_the_command(self, errand):
        odometry = on("odom", errand[1])
        assert [one["t"] for one in odometry] == pytest.approx([step / 10 for step in range(len(odometry))])
        assert {(one["frame"], one["child"]) for one in odometry} == {("odom", "base_link")}
        assert (odometry[0]["x"], odometry[0]["y"]) == (1, 1)
        assert max(one["speed"] for one in odometry) == pytest.approx(0.4, abs=0.01)

    def test_a_dropped_lidar_sends_no_scans(self, errand):
        scans = on("scan", errand[1])
        assert [one["t"] for one in scans[:7]] == [0, 0.1, 0.2, 0.3, 0.4, 0.8, 0.9]
        assert (scans[0]["frame"], scans[0]["ahead"]) == ("base_scan", pytest.approx(0.8))

    def test_the_whole_map_comes_before_any_reading(self, errand):
        first = errand[1][0]
        assert (first["topic"], first["width"], first["cells"], first["values"]) == ("map", 800, 400_000, [-1, 0, 100])

    def test_messages_outputs_and_actions_are_mapped_with_their_units(self, errand):
        _, heard, trace = errand
        assert on("limit", heard) == [{"topic": "limit", "data": pytest.approx(0.4)}]
        assert [one["values"]["charge"] for one in trace if "charge" in one.get("values", ())] == [pytest.approx(0.75)]
        assert [one.get("name") for one in trace].count("arrived") == 1


@needs_rclpy
@long
@pytest.mark.parametrize("is_shared", [True, False])
def test_each_of_two_robots_has_its_own_topics(tmp_path, is_shared):
    command = [*COURIER, "-p", "cruise:={cruise}", *(["-r", "__ns:={namespace}"] if is_shared else [])]
    ros2 = f'{{ namespace = "{{id}}", frames.base = "{{id}}/base", {MAPPED} }}' if is_shared else f"{{ {MAPPED} }}"
    (result,) = run(write_lane(tmp_path, command, ros2, "parameters.cruise = 0.45", ERRANDS), "Pair")
    assert verdicts(result) == {"Arrives": "satisfied"}
    assert result.requirements["Arrives"].passed == 2
    heard = printed(tmp_path)
    goals = sorted((one["y"], one["in"]) for one in on("goal_pose", heard))
    assert goals == ([(1, "/cart"), (3, "/other")] if is_shared else [(1, "/"), (3, "/")])
    assert max(one["speed"] for one in on("odom", heard)) == pytest.approx(0.45, abs=0.01)
    if is_shared:
        assert {one["child"] for one in on("odom", heard)} == {"cart/base", "other/base"}


ALERTS = """
action alert(level: Integer)
property Slow for { c: Cart }: always c.speed < 2 m/s
test Short for 0.5 s { cart: Cart; cart at (1 m, 2 m, 0 deg) }
"""


def write_typed(folder, *words, more=""):
    (folder / "lane_msgs" / "msg").mkdir(parents=True)
    (folder / "lane_msgs" / "msg" / "Alert.msg").write_text("string text  # for people\nint32 level\n")
    mapped = 'definitions = ["lane_msgs/msg/*.msg"], actions = [{ name = "alert", topic = "alerts" }]'
    return write_lane(folder, [*TYPED, *words], f'{{ time = "stepped", {mapped} }}', more, ALERTS)


def test_a_node_on_cyclone_gets_the_tree_of_transforms_and_sends_its_own_type(tmp_path):
    (result,) = run(write_typed(tmp_path), "Short")
    assert (result.error, result.motion) == (None, "drove")
    assert [(one["topic"], *one["frames"], one["x"], one["y"]) for one in printed(tmp_path)[:3]] == [
        ("tf_static", "base_link", "base_scan", 0, 0),
        ("tf", "map", "odom", 0, 0),
        ("tf", "odom", "base_link", 1, 2),
    ]
    assert [one["args"] for one in records(tmp_path) if one.get("name") == "alert"] == [{"level": 2}]


@long
def test_a_type_of_the_right_name_with_other_fields_is_named(tmp_path):
    (result,) = run(write_typed(tmp_path, "other", more="step_limit = 2"), "Short")
    assert "has /cmd_vel with another definition of geometry_msgs/msg/Twist" in error_of(result)


@long
@needs_rclpy
def test_a_msg_file_that_is_not_the_nodes_is_named(tmp_path):
    (tmp_path / "std_msgs" / "msg").mkdir(parents=True)
    (tmp_path / "std_msgs" / "msg" / "Float64.msg").write_text("float32 data\n")
    ros2 = f'{{ definitions = ["std_msgs/msg/*.msg"], {MAPPED} }}'
    (result,) = run(write_lane(tmp_path, COURIER, ros2, model=ERRANDS), "Errand")
    assert "the node has another definition of std_msgs/msg/Float64" in error_of(result)


@long
def test_a_run_is_reused_until_a_msg_file_changes(tmp_path):
    def started():
        run(tmp_path, "Short")
        (log,) = tmp_path.rglob("log.txt")
        return log.stat().st_mtime_ns

    write_typed(tmp_path, more="files = []")
    first = started()
    assert started() == first
    (tmp_path / "lane_msgs" / "msg" / "Alert.msg").write_text("string text\nint32 level\n")
    assert started() != first
