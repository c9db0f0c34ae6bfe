"""What a bag shows, as its makers' reader decodes it from the definitions in the file."""

import json
import math
import re
import shutil
from collections import defaultdict

import pytest
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from ruamel.yaml import YAML

import situate
from situate.bags.file import TopicNames
from situate.bags.readings import Sensed
from situate.bags.writer import bag_of
from situate.model.verdict import TraceResult
from tests.benches import rows
from tests.yard import situate as command_line

STANDARD = {
    "/clock": "rosgraph_msgs/msg/Clock",
    "/odom": "nav_msgs/msg/Odometry",
    "/scan": "sensor_msgs/msg/LaserScan",
    "/tf": "tf2_msgs/msg/TFMessage",
    "/tf_static": "tf2_msgs/msg/TFMessage",
    "/cmd_vel": "geometry_msgs/msg/Twist",
    "/rosout": "rcl_interfaces/msg/Log",
    "/situate/objects": "visualization_msgs/msg/MarkerArray",
    "/situate/values/cart/speed": "std_msgs/msg/Float64",
    "/situate/actions/beep": "std_msgs/msg/String",
}


def read(bag, *topics):
    """By topic, the time and the content of each message."""
    found = defaultdict(list)
    with bag.open("rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
        for _, channel, message, content in reader.iter_decoded_messages(topics or None):
            found[channel.topic].append((message.log_time / 1e9, content))
    return found


def scans(bag):
    return {time: scan.ranges for time, scan in read(bag, "/scan")["/scan"]}


@pytest.fixture
def without_bags(campaign, tmp_path):
    return shutil.copytree(campaign.out, tmp_path / "out", ignore=shutil.ignore_patterns("*.mcap"))


def test_the_file_is_indexed_and_has_standard_types_and_the_usual_qos(campaign):
    with campaign.bag("Plain").open("rb") as file:
        reader = make_reader(file)
        summary = reader.get_summary()
        assert reader.get_header().profile == "ros2"
    channels = {channel.topic: channel for channel in summary.channels.values()}
    assert {topic: summary.schemas[channels[topic].schema_id].name for topic in STANDARD} == STANDARD
    assert all(index.message_index_length for index in summary.chunk_indexes)
    qos = {topic: YAML(typ="safe").load(channels[topic].metadata["offered_qos_profiles"]) for topic in STANDARD}
    assert (qos["/tf_static"][0]["durability"], qos["/scan"][0]["durability"]) == (1, 2)


def test_the_topics_show_what_the_trace_says(campaign):
    topics, trace = read(campaign.bag("Plain")), (campaign.out / campaign.runs["Plain"].path).read_bytes()
    (values,) = [row["values"] for row in rows(trace, "change", id="cart", t=1.0) if "x" in row.get("values", {})]
    odometry, transform = dict(topics["/odom"])[1.0], dict(topics["/tf"])[1.0].transforms[-1]
    assert odometry.pose.pose.position.x == transform.transform.translation.x == pytest.approx(values["x"], abs=1e-4)
    assert 2 * math.asin(odometry.pose.pose.orientation.z) == pytest.approx(values["heading"], abs=1e-4)
    assert dict(topics["/situate/values/cart/x"])[1.0].data == values["x"]
    assert {(twist.linear.x, twist.angular.z) for _, twist in topics["/cmd_vel"]} == {(0.5, 0.2)}
    assert topics["/scan"][0][1].ranges[0] == pytest.approx(2 - 0.25)  # the guest stands straight ahead
    assert [(time, json.loads(text.data)["from"]) for time, text in topics["/situate/actions/beep"]] == [(0.2, "cart")]

    def drawn(topic, time):
        return {marker.ns: marker for marker in dict(topics[topic])[time].markers if marker.action == 0}

    assert (drawn("/situate/objects", 0.4)["Guest"].pose.position.x, "Guest" in drawn("/situate/objects", 0.5)) == (
        2,
        0,
    )
    assert drawn("/situate/scenery", 0)["Crate"].scale.x == 1
    assert len(drawn("/situate/walls", 0)["walls"].points) == 8


def test_the_bag_shows_what_faults_left_of_the_sensors_and_tells_of_faults_and_failures(campaign):
    ranges, topics = scans(campaign.bag("Faulty")), read(campaign.bag("Faulty"), "/rosout", "/odom")
    assert ranges[0.2] == ranges[0.5] != ranges[0.6]
    assert {0.7, 0.8}.isdisjoint({*ranges, *dict(topics["/odom"])})
    assert (0.3, "fault: freeze lidar, for 0.3 s") in [(time, line.msg) for time, line in topics["/rosout"]]
    for test, told in ("Racing", "Slow is violated"), ("Crashing", "status 7"):
        assert any(told in line.msg and line.level == 40 for _, line in read(campaign.bag(test), "/rosout")["/rosout"])
    assert max(scans(campaign.bag("Crashing"))) == 0.6  # the reading at which the controller died


def test_each_further_robot_has_its_own_topics_in_one_tree_of_frames(campaign):
    topics = read(campaign.bag("Two"), "/tf", "/tf_static", "/other/scan", "/other/cmd_vel")
    messages = [content for topic in ("/tf", "/tf_static") for _, content in topics[topic]]
    parents = {one.child_frame_id: one.header.frame_id for content in messages for one in content.transforms}
    for prefix in "", "other/":
        chain = [f"{prefix}base_scan", f"{prefix}base_link", f"{prefix}odom", "map"]
        assert [parents[frame] for frame in chain[:-1]] == chain[1:]
    assert (topics["/other/scan"][0][1].header.frame_id, len(topics["/tf_static"])) == ("other/base_scan", 1)


@pytest.mark.parametrize("test", ["Plain", "Two", "Loaded"])
def test_scans_and_odometry_that_are_worked_out_afterwards_are_the_runs_own_and_say_so(campaign, without_bags, test):
    (saved,) = situate.save_bags(campaign.project, [test], out=without_bags).bags
    bag = without_bags / saved.trace.replace("trace.jsonl", "run.mcap")
    assert (saved.scans, saved.path) == ("recomputed", str(bag))
    recomputed, recorded = scans(bag), scans(campaign.bag(test))
    assert recomputed.keys() == recorded.keys()
    assert all(recomputed[time] == pytest.approx(recorded[time], abs=0.02) for time in recorded)
    topics = read(bag, "/odom", "/rosout")
    twist = topics["/odom"][-1][1].twist.twist
    assert (twist.linear.x, twist.linear.y, twist.angular.z) == pytest.approx((0.5, 0, 0.2), abs=0.02)
    assert "worked out from the trace" in topics["/rosout"][0][1].msg


def test_by_default_the_failing_runs_are_saved(campaign, without_bags):
    saved = situate.save_bags(campaign.project, out=without_bags).bags
    assert {bag.trace for bag in saved} == {campaign.runs[test].path for test in ("Racing", "Crashing", "Missed")}


def test_a_bag_with_recorded_scans_is_kept_and_no_foreign_file_is_overwritten(campaign, rewritten, tmp_path):
    file = tmp_path / "faulty.mcap"
    assert situate.save_bags(campaign.project, ["Faulty"], out=campaign.out, to=file).bags[0].scans == "recorded"
    assert file.read_bytes() == campaign.bag("Faulty").read_bytes()
    for tests, options, refusal in (
        (["Plain"], {"to": rewritten(file)}, "will not overwrite it"),
        (["Plain", "Two"], {"to": tmp_path / "two.mcap"}, "a bag holds one run, and not 2"),
        (["Plain"], {"to": tmp_path / "plain.bag"}, "must end in .mcap"),
        (["Plain"], {"run": 2}, "has no run 2"),
        (["Plane"], {}, "did you mean 'Plain'"),
    ):
        with pytest.raises(situate.InputError, match=refusal):
            situate.save_bags(campaign.project, tests, out=campaign.out, **options)


def test_names_become_topics_that_ros_allows_and_stay_apart():
    names = TopicNames()
    parts = [names(name) for name in ("a b", "a-b", "a_b_2", "7", "größe", "../", "a b")]
    assert all(re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9])*", part) for part in parts)
    assert len(set(parts)) == 6


def test_a_run_that_broke_off_before_its_first_instant_has_a_bag_that_does_not_pass(campaign, tmp_path):
    trace = b'{"kind":"header","version":1,"test":"t","driven":["cart"],"error":"it never started"}\n'
    (tmp_path / "run.mcap").write_bytes(bag_of(campaign.project.specification, trace, TraceResult(), Sensed()))
    results = campaign.judged(tmp_path / "run.mcap")
    assert (results.status(allow_inconclusive=True), results.traces[0].error) == (3, "it never started")


@pytest.mark.slow
@pytest.mark.long
def test_the_command_line_saves_a_bag_and_judges_it(campaign, without_bags, tmp_path):
    saved = command_line("bag", campaign.project.folder, "Racing", "--out", without_bags, "--to", tmp_path / "r.mcap")
    assert (saved.returncode, saved.stdout) == (0, f"{tmp_path / 'r.mcap'} (scans worked out from the trace)\n")
    assert command_line("evaluate", campaign.project.folder, tmp_path / "r.mcap").returncode == 1
