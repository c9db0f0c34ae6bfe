import math
import sqlite3
import sys
from functools import cache

import numpy
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from situate.base.diagnostic import InputError
from tests.recordings.samples import read, recording

LOG = 1_700_000_000  # seconds: log time and header time are decades apart
TRACK = "uint32 id\nuint8 label\ngeometry_msgs/Point position\ngeometry_msgs/Vector3 velocity"
ROBOT = '[[recording.objects]]\ntopic = "/odom"\nid = "r"\ntype = "Robot"\n'
FRAME = '[[recording.objects]]\nframe = "base"\nid = "r"\ntype = "Robot"\n'
TRACKS = """[[recording.objects]]
topic = "/tracks"
each = "tracks"
id = "h{id}"
type = { field = "label", map = { 1 = "Human", 2 = "" } }
"""


@cache
def store(ros1):
    found = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    found.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage"))
    found.register(get_types_from_msg(TRACK, "own/msg/Track"))
    found.register(get_types_from_msg("std_msgs/Header header\nown/Track[] tracks", "own/msg/Tracks"))
    found.register(get_types_from_msg("float64 x\nfloat64 y\nstring theta\nfloat64 linear", "own/msg/Odd"))
    return found


def built(types, name, given):
    """A message with zeros wherever `given` is silent."""

    def field(kind, detail, value):
        if kind == Nodetype.NAME:
            return built(types, detail, value or {})
        if kind == Nodetype.BASE:
            return ("" if detail[0] == "string" else 0) if value is None else value
        (inner, element), length = detail
        if inner == Nodetype.NAME:
            return [built(types, element, part) for part in value or ()]
        return numpy.array(value or [0] * length, dtype=element[0])

    return types.types[name](*(field(*kind, given.get(key)) for key, kind in types.fielddefs[name][1]))


def write_bag(folder, messages, form="mcap"):
    """`messages` are seconds of log time, topic, type and content."""
    path, types = folder / ("run.bag" if form == "bag" else "run"), store(form == "bag")
    plugin = rosbag2.StoragePlugin.MCAP if form == "mcap" else rosbag2.StoragePlugin.SQLITE3
    with rosbag1.Writer(path) if form == "bag" else rosbag2.Writer(path, version=8, storage_plugin=plugin) as writer:
        connections = {}
        for t, topic, name, content in sorted(messages, key=lambda message: message[0]):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, name, typestore=types)
            if content is not None:
                serialise = types.serialize_ros1 if form == "bag" else types.serialize_cdr
                writer.write(
                    connections[topic], LOG * 10**9 + round(t * 1e9), serialise(built(types, name, content), name)
                )
    return path


def header(stamp, frame):
    return {"stamp": {"sec": 100 + int(stamp), "nanosec": round(stamp % 1 * 1e9)}, "frame_id": frame}


def turn(heading):
    return {"z": math.sin(heading / 2), "w": math.cos(heading / 2)}


def odom(t, x=0.0, v=0.0, heading=0.0, stamp=None):
    pose = {"position": {"x": x}, "orientation": turn(heading)}
    content = {"pose": {"pose": pose}, "twist": {"twist": {"linear": {"x": v * 0.6, "y": v * 0.8}}}}
    return t, "/odom", "nav_msgs/msg/Odometry", {"header": header(t if stamp is None else stamp, "odom"), **content}


def tf(t, parent, child, x=0.0, y=0.0, heading=0.0, topic="/tf"):
    transform = {"translation": {"x": x, "y": y}, "rotation": turn(heading)}
    stamped = {"header": header(t, parent), "child_frame_id": child, "transform": transform}
    return t, topic, "tf2_msgs/msg/TFMessage", {"transforms": [stamped]}


def tracks(t, *seen, frame="odom"):
    found = [{"id": id, "label": label, "position": {"x": x}, "velocity": {"y": -2.0}} for id, label, x in seen]
    return t, "/tracks", "own/msg/Tracks", {"header": header(t, frame), "tracks": found}


def command(t, v):
    return t, "/cmd_vel", "geometry_msgs/msg/Twist", {"linear": {"x": v}}


def only(records, *names):
    """Each record's time and id, with those of its values."""
    return [(*r[:2], *(r[-1].get(name) for name in names)) if isinstance(r[-1], dict) else r for r in records]


@pytest.mark.parametrize("form", ["bag", "db3", "mcap"])
def test_odometry_needs_only_topic_id_and_type(tmp_path, form):
    path = write_bag(tmp_path, [command(0, 0), odom(0.5, 1, 0.5), odom(1, 2, -1, heading=1), command(3, 0)], form)
    expected = [
        (0.5, "r", "Robot", {"x": 1, "y": 0, "heading": 0, "speed": 0.5}),
        (1, "r", {"x": 2, "y": 0, "heading": 1, "speed": 1}),
        (3, "end"),
    ]
    assert read(path, ROBOT) == expected
    if form != "bag":
        assert read(path / f"run.{form}", ROBOT) == expected


def test_values_come_from_field_paths_in_the_unit_of_the_trace(tmp_path):
    battery = 0, "/battery", "sensor_msgs/msg/BatteryState", {"percentage": 0.5, "power_supply_status": 1}
    toml = """[[recording.objects]]
        topic = "battery"
        id = "r"
        type = "Robot"
        values.battery = { field = "percentage", scale = 100 }
        values.docked = { field = "power_supply_status", map = { 1 = true, "*" = false } }
        values.height = "cell_voltage[0]"
        values.length = { value = 0.4 }
        [[recording.objects]]
        topic = "/odom"
        id = "c"
        type = "Cart"
        values.speed = "twist.twist.linear.y"
    """
    robot, cart, _ = read(write_bag(tmp_path, [battery, odom(0, v=-10)]), toml)
    assert robot[3] == {"battery": 50, "docked": True, "length": 0.4} and cart[3]["speed"] == 28.8


def test_topics_become_messages(tmp_path):
    flags = [(t, "/halt", "std_msgs/msg/Bool", {"data": t == 2}) for t in (1, 2)]
    toml = """
        [[recording.messages]]
        topic = "/cmd_vel"
        name = "drive"
        args.v = "linear.x"
        [[recording.messages]]
        topic = "/halt"
        name = "stop"
        where.data = true
        [[recording.messages]]
        topic = "/tracks"
        name = "seen"
        each = "tracks"
        args.who = "h{id}"
        [[recording.messages]]
        topic = "/never"
        name = "stop"
        optional = true"""
    assert read(write_bag(tmp_path, [command(0, -0.25), *flags, tracks(3, (4, 1, 0), (5, 1, 0))]), toml) == [
        (0, "drive", {"v": -0.25}),
        (2, "stop", {}),
        (3, "seen", {"who": "h4"}),
        (3, "seen", {"who": "h5"}),
        (3, "end"),
    ]


def test_a_value_older_than_max_age_is_missing(tmp_path):
    path = write_bag(tmp_path, [odom(0, 1), odom(1, 2), odom(3, 3), command(9, 0)])
    expected = [(0, "r", 1), (1, "r", 2), (2.000001, "r", None), (3, "r", 3), (4.000001, "r", None), (9, "end")]
    assert only(read(path, ROBOT + "max_age = 1"), "x") == expected
    assert only(read(path, "[recording]\nmax_age = 1\n" + ROBOT), "x") == expected


def test_start_skips_the_first_seconds_and_keeps_their_values(tmp_path):
    path = write_bag(tmp_path, [odom(0, 1), odom(3, 2)])
    assert only(read(path, "[recording]\nstart = 2\n" + ROBOT), "x") == [(2, "r", 1), (3, "r", 2), (3, "end")]
    with pytest.raises(InputError, match="ends before"):
        read(path, "[recording]\nstart = 4\n" + ROBOT)


def test_a_message_is_not_hidden_by_another_of_the_same_time(tmp_path):
    records = read(write_bag(tmp_path, [odom(0, v=9), odom(0, v=1)]), ROBOT)
    assert only(records, "speed") == [(0, "r", 9), (0.000001, "r", 1), (0.000001, "end")]


def test_header_time_orders_messages_by_their_stamps(tmp_path):
    path = write_bag(
        tmp_path, [odom(0, 1, stamp=5), odom(1, 3, stamp=9), odom(2, 2, stamp=7), odom(3, 4, stamp=11), command(4, 0)]
    )
    records = read(path, '[recording]\ntime = "header"\n' + ROBOT)
    assert only(records, "x") == [(0, "r", 1), (2, "r", 2), (4, "r", 3), (6, "r", 4), (7, "end")]


@pytest.mark.parametrize(("stamp", "complaint"), [(-100, "all 0"), (LOG, "jump ahead")])
def test_header_time_refuses_stamps_that_were_not_set(tmp_path, stamp, complaint):
    with pytest.raises(InputError, match=complaint):
        read(write_bag(tmp_path, [odom(0, stamp=-100), odom(1, stamp=stamp)]), '[recording]\ntime = "header"\n' + ROBOT)


def test_objects_that_share_a_topic_one_to_a_message_stay(tmp_path):
    messages = [(t, "/odom", "own/msg/Track", {"id": t % 2, "position": {"x": t * (1 + t % 2)}}) for t in range(4)]
    records = read(write_bag(tmp_path, messages), ROBOT.replace('"r"', '"r{id}"'))
    assert only(records, "x") == [(0, "r0", 0), (1, "r1", 2), (2, "r0", 2), (3, "r1", 6), (3, "end")]


def test_tracked_objects_come_and_go(tmp_path):
    path = write_bag(tmp_path, [tracks(0, (7, 1, 1.0), (9, 2, 0.0)), tracks(1, (8, 1, 5.0), (7, 1, 2.0)), tracks(2)])
    assert only(read(path, TRACKS + 'values.speed = "velocity"'), "x", "speed") == [
        (0, "h7", 1, 2),
        (1, "h8", 5, 2),
        (1, "h7", 2, 2),
        (2, "h8", "gone"),
        (2, "h7", "gone"),
        (2, "end"),
    ]


def test_a_silent_tracker_is_missing_data_even_when_it_saw_nobody(tmp_path):
    path = write_bag(tmp_path, [tracks(0), tracks(5), command(5.5, 0)])
    expected = [(1.000001, "unrecorded", {"Human"}), (5, "unrecorded", set()), (5.5, "end")]
    assert read(path, TRACKS + "max_age = 1") == expected


@pytest.mark.parametrize("form", ["bag", "mcap"])
def test_a_frame_is_followed_through_the_tree(tmp_path, form):
    moves = [
        tf(0, "odom", "base", 1),
        tf(1, "map", "odom", 10, 0, math.pi / 2),
        tf(2, "odom", "base", 2),
        tf(3, "base", "wheel"),
    ]
    path = write_bag(tmp_path, [*moves, tf(4, "map", "dock", 10, 1, topic="/tf_static")], form)
    assert only(read(path, '[recording]\nframe = "dock"\n' + FRAME), "x", "y", "heading") == [
        (1, "r", 0, 0, 1.570796327),
        (2, "r", 0, 1, 1.570796327),
        (4, "end"),
    ]
    stale = only(read(path, '[recording]\nframe = "map"\nmax_age = 1.5\n' + FRAME), "y")
    assert stale == [(1, "r", 1), (1.500001, "r", None), (2, "r", 2), (2.500001, "r", None), (4, "end")]


def test_poses_in_another_frame_are_brought_into_the_first_object_s(tmp_path):
    mount = tf(0, "base", "lidar", 0.5, topic="/tf_static")
    early, late = tracks(0, (7, 1, 2.0), frame="lidar"), tracks(2, (7, 1, 2.0), frame="lidar")
    path = write_bag(tmp_path, [mount, early, odom(1, 3), tf(1, "odom", "base", 3, 0, math.pi / 2), late])
    assert only(read(path, TRACKS + ROBOT), "x", "y") == [
        (0, "h7", None, None),
        (1, "r", 3, 0),
        (2, "h7", 3, 2.5),
        (2, "end"),
    ]


def test_speed_is_derived_from_stamps_and_only_when_asked_for(tmp_path):
    path = write_bag(
        tmp_path,
        [odom(0, 0, stamp=0), odom(0.01, 1, stamp=1), odom(2, 1, stamp=1), odom(3, 7, stamp=3), tracks(0, (7, 1, 1.0))],
    )
    assert [record[-1]["speed"] for record in read(path, ROBOT + "derive_speed = true")[:-1]] == [1, 1, 1, 3]
    assert "speed" not in read(path, TRACKS)[0][3]


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    silent = 0, "/scan", "sensor_msgs/msg/LaserScan", None
    messages = [odom(0, stamp=50), odom(1, stamp=70), odom(2, stamp=0), command(0, 0), tf(0, "odom", "base"), silent]
    return write_bag(
        tmp_path_factory.mktemp("mixed"), [*messages, tracks(0, (1, 1, 0), (2, 1, 0)), tracks(1, (3, 5, 0))]
    )


@pytest.mark.parametrize(
    ("toml", "complaint"),
    [
        ("", "maps no topic"),
        (ROBOT.replace("/odom", "/odum"), "did you mean '/odom'"),
        (ROBOT.replace("/odom", "/scan"), "'/scan' has no messages"),
        (ROBOT.replace("/odom", "/tracks"), "holds no pose"),
        (ROBOT.replace("Robot", "Robat"), "did you mean 'Robot'"),
        (ROBOT + 'values.sped = "twist"', "did you mean 'speed'"),
        (ROBOT + 'values.speed = "twist.twist.liner.x"', "did you mean 'linear'"),
        (ROBOT + 'values.speed = "twist.covariance"', "not one value"),
        (ROBOT + 'values.speed = { field = "twist.twist.linear", unit = "kg" }', "cannot be given in kg"),
        (ROBOT + 'where.child_frame_id = "other"', "says anything of 'r'"),
        (ROBOT + 'where."header.frame_id" = 1', "never equals 1"),
        (ROBOT + ROBOT, "two entries"),
        (TRACKS, "no entry for '5'"),
        (TRACKS.replace("h{id}", "h"), "two objects with the id 'h'"),
        (FRAME, "needs a fixed frame"),
        ('[recording]\nframe = "odom"\n' + FRAME.replace("base", "bass"), "did you mean 'base'"),
        ('[recording]\nframe = "map"\n' + ROBOT, "no transform joins the frames 'odom' and 'map'"),
        ('[recording]\ntime = "header"\n' + ROBOT, "stamps jump back"),
        ('[recording]\ntime = "header"\n' + ROBOT + ROBOT.replace("/odom", "/cmd_vel"), "different clocks"),
        ('[[recording.messages]]\ntopic = "/cmd_vel"\nname = "drive"', "no field 'v'"),
        ('[[recording.messages]]\ntopic = "/cmd_vel"\nname = "drife"', "did you mean 'drive'"),
    ],
    ids=lambda value: "" if "\n" in value else None,
)
def test_a_mapping_that_does_not_fit_is_an_error(mixed, toml, complaint):
    with pytest.raises(InputError, match=complaint):
        read(mixed, toml)


def test_messages_that_are_listed_and_lost_are_an_error(tmp_path):
    path = write_bag(tmp_path, [odom(0), odom(1)], "db3")
    with sqlite3.connect(path / "run.db3") as database:
        database.execute("DELETE FROM messages WHERE id = 2")
    with pytest.raises(InputError, match="1 of the messages"):
        read(path, ROBOT)


def test_types_that_a_bag_does_not_define_come_from_msg_files(tmp_path):
    path = write_bag(tmp_path, [(0, "/odom", "own/msg/Track", {"position": {"x": 2.0}})], "db3")
    with sqlite3.connect(path / "run.db3") as database:
        database.execute("DELETE FROM message_definitions")
    with pytest.raises(InputError, match="does not define own/msg/Track"):
        read(path, ROBOT)
    (file := tmp_path / "own" / "msg" / "Track.msg").parent.mkdir(parents=True)
    file.write_text(TRACK)
    assert read(path, f"[recording]\ndefinitions = ['{file}']\n" + ROBOT)[0][3] == {"x": 2, "y": 0}


def test_types_may_be_defined_in_idl(tmp_path):
    path = write_bag(tmp_path, [(0, "/odom", "geometry_msgs/msg/Point", {"x": 2.0})], "db3")
    idl = "module geometry_msgs { module msg { struct Point { double x; double y; double z; }; }; };"
    with sqlite3.connect(path / "run.db3") as database:
        text = f"{'=' * 80}\nIDL: geometry_msgs/msg/Point\n{idl}"
        database.execute("UPDATE message_definitions SET encoding = 'ros2idl', encoded_message_definition = ?", [text])
    assert read(path, ROBOT)[0][3] == {"x": 2, "y": 0}


def test_without_the_extra_the_error_says_how_to_install_it(mixed, monkeypatch):
    monkeypatch.setitem(sys.modules, "rosbags", None)
    with pytest.raises(InputError, match=r"pip install .*rosbags"):
        read(mixed, ROBOT)


def test_a_class_that_a_trackers_map_cannot_give_is_unrecorded(tmp_path):
    path = write_bag(tmp_path, [odom(0), tracks(0, (7, 1, 2))])
    unrecorded = next(recording(path, ROBOT + TRACKS).records()).unrecorded
    assert "Crate" in unrecorded and not {"Robot", "Human"} & set(unrecorded)


def test_fields_that_have_only_the_names_of_a_pose_or_a_twist_are_not_taken_for_them(tmp_path):
    path = write_bag(tmp_path, [(0, "/odom", "own/msg/Odd", {"x": 1.0, "theta": "north", "linear": 2.0})])
    assert read(path, ROBOT)[0] == (0, "r", "Robot", {"x": 1, "y": 0})


def test_a_tf_topic_of_another_type_is_refused(tmp_path):
    path = write_bag(tmp_path, [(0, "/tf", *command(0, 1)[2:]), odom(1)])
    with pytest.raises(InputError, match="holds no transforms"):
        read(path, f'[recording]\nframe = "map"\n{ROBOT}')
