"""Poses are transformed as tf2 does it, and a bag with /clock is judged in simulated time."""

import math

import pytest

from situate.base.diagnostic import InputError
from situate.recordings.poses import Pose3D
from tests.recordings.samples import judged, read
from tests.recordings.test_ros import FRAME, ROBOT, TRACKS, command, header, odom, only, tf, tracks, write_bag

TENTHS = [k / 10 for k in range(41)]
IN_ODOM, IN_MAP = '[recording]\nframe = "odom"\n', '[recording]\nframe = "map"\n'
DRIVE = [tf(t, "odom", "base", t) for t in TENTHS]  # at 1 m/s


def logged_at(t, message):
    return t, *message[1:]


def on(topic, message):
    return message[0], topic, *message[2:]


def snapshot(stamp, logged, x=1.0, frame="base"):
    return logged_at(logged, tracks(stamp, (7, 1, x), frame=frame))


def places(path, toml):
    return [record[-1].get("x") for record in read(path, toml) if isinstance(record[-1], dict)]


@pytest.mark.parametrize("form", ["bag", "mcap"])
@pytest.mark.parametrize("delay", [0, 0.5], ids=["transforms on time", "transforms late"])
def test_a_pose_is_transformed_at_its_own_stamp_between_two_transforms(tmp_path, form, delay):
    moves = [logged_at(move[0] + delay, move) for move in DRIVE]
    path = write_bag(tmp_path, [*moves, snapshot(1.25, 1.26), snapshot(2.03, 2.9)], form)
    assert places(path, IN_ODOM + TRACKS) == [2.25, 3.03]


def test_a_turn_is_interpolated_the_shorter_way():
    def facing(heading):
        return Pose3D(rotation=(0, 0, math.sin(heading / 2), math.cos(heading / 2)))

    assert facing(0.2).toward(facing(1.0), 0.25).heading == pytest.approx(0.4)
    assert facing(3.0).toward(facing(-3.0), 0.25).heading == pytest.approx(3.0 + (2 * math.pi - 6) / 4)


def test_a_pose_with_no_stamp_takes_the_latest_transform(tmp_path):
    assert places(write_bag(tmp_path, [*DRIVE, snapshot(-100, 2.05)]), IN_ODOM + TRACKS) == [3]


def test_a_pose_is_missing_where_its_transforms_are(tmp_path):
    moves = [move for move in DRIVE if 0.5 <= move[0] <= 1.5 or move[0] >= 3.5]
    path = write_bag(tmp_path, [*moves, *(snapshot(t, t) for t in (0, 1, 2.5, 3.75, 9))])
    assert places(path, IN_ODOM + TRACKS) == [None, 2, None, 4.75, None]
    assert "no transform is known" in judged(path, IN_ODOM + TRACKS, "property P: always true")[1]


def test_a_correction_that_is_dated_ahead_holds_from_when_it_is_published(tmp_path):
    corrections = [logged_at(t, tf(t + 1, "map", "odom", 10)) for t in TENTHS]
    path = write_bag(tmp_path, [*DRIVE, *corrections])
    assert places(path, IN_MAP + FRAME)[:2] == [10, 10.1]


def test_a_robot_that_drives_long_before_it_is_localised_has_no_place_meanwhile(tmp_path):
    moves = [tf(k / 10, "odom", "base") for k in range(100)] + [tf(k / 10, "map", "odom") for k in range(90, 100)]
    first, *_ = read(write_bag(tmp_path, moves), IN_MAP + FRAME)
    assert first == (5.1, "r", "Robot", {})


def test_a_static_transform_that_is_published_anew_changes_from_then_on(tmp_path):
    mounts = [tf(t, "odom", "lidar", x, topic="/tf_static") for t, x in ((0.5, 1), (1, 1), (2, 5))]
    path = write_bag(tmp_path, [*mounts, *(snapshot(t, t, frame="lidar") for t in (0, 1.5, 3))])
    assert places(path, IN_ODOM + TRACKS) == [2, 2, 6]
    assert only(read(path, IN_ODOM + FRAME.replace("base", "lidar")), "x") == [(0, "r", 1), (2, "r", 5), (3, "end")]


def test_transforms_that_come_twice_or_overtaken_are_no_motion(tmp_path):
    again = [logged_at(move[0] + 0.25, move) for move in DRIVE[:-3]]
    late = logged_at(2.06, tf(1.95, "odom", "base", 1.95))
    records = read(write_bag(tmp_path, [*DRIVE, *again, late]), IN_ODOM + FRAME + "derive_speed = true")
    assert only(records, "x", "speed")[:-1] == [(t, "r", t, 1) for t in TENTHS]


def test_a_frame_whose_odometry_dies_at_once_has_no_place(tmp_path):
    path = write_bag(tmp_path, [*DRIVE[:3], *(tf(t, "map", "odom") for t in range(13))])
    assert places(path, IN_MAP + FRAME) == [0, 0.1, 0.2, None]


def test_a_stale_transform_that_is_republished_is_a_silence(tmp_path):
    path = write_bag(tmp_path, [*DRIVE[:10], *(logged_at(t, DRIVE[9]) for t in TENTHS[10:])])
    assert places(path, IN_ODOM + FRAME)[-2:] == [0.9, None]


def test_stamps_of_transforms_that_begin_again_are_an_error(tmp_path):
    path = write_bag(tmp_path, [*DRIVE, *(logged_at(t + 5, tf(t, "odom", "base", 9)) for t in TENTHS)])
    with pytest.raises(InputError, match="frame 'base' jump back"):
        read(path, IN_ODOM + FRAME)


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    messages = []
    for name, x in ("a", 0), ("b", 10):
        messages += [tf(0, "map", "odom", x, topic=f"/{name}/tf_static"), on(f"/{name}/odom", odom(1, 1))]
        messages.append(tf(1, "odom", "base", 1, topic=f"/{name}/tf"))
    return write_bag(tmp_path_factory.mktemp("fleet"), [*messages, on("/c/odom", odom(1, 1))])


def robot(name):
    return ROBOT.replace("/odom", f"/{name}/odom").replace('"r"', f'"{name}"')


def test_each_robot_s_namespace_has_its_own_tree(fleet):
    assert places(fleet, IN_MAP + robot("a") + robot("b")) == [1, 11]
    assert places(fleet, robot("b") + robot("a")) == [1, -9]  # both say "odom", and mean two frames
    assert places(fleet, IN_MAP + FRAME + 'namespace = "/b"') == [11]


@pytest.mark.parametrize("entries", [FRAME, robot("a") + robot("c")], ids=["whose frame", "no tree of its own"])
def test_a_robot_is_never_placed_by_another_s_tree(fleet, entries):
    with pytest.raises(InputError, match=r"no transform joins(.|\n)*/a/tf"):
        read(fleet, IN_MAP + entries)


def test_the_only_tree_serves_whatever_its_namespace(tmp_path):
    assert places(write_bag(tmp_path, [on("/a/tf", move) for move in DRIVE]), IN_ODOM + FRAME) == TENTHS


@pytest.mark.parametrize("entry", [FRAME, ROBOT], ids=["frame", "topic"])
@pytest.mark.parametrize("speed", [0, 1])
def test_a_correction_of_localisation_moves_the_place_and_is_no_motion(tmp_path, entry, speed):
    messages = [tf(t, "map", "odom", 3.0 * (t >= 2), heading=0.5 * (t >= 3)) for t in TENTHS]
    messages += [message for t in TENTHS for message in (tf(t, "odom", "base", speed * t), odom(t, speed * t))]
    path, toml = write_bag(tmp_path, messages), IN_MAP + entry + "derive_speed = true"
    records = read(path, toml)[:-1]
    assert {record[-1]["speed"] for record in records} == {speed} and records[20][-1]["x"] == 3 + 2 * speed
    for bound, verdict in (4 * speed + 0.001, "satisfied"), (4 * speed - 0.001, "violated"):
        assert judged(path, toml, f"property P for {{ r: Robot }}: always travelled(r) <= {bound} m")[0] == verdict


def localised(t, x):
    return t, "/odom", "geometry_msgs/msg/PoseStamped", {"header": header(t, "map"), "pose": {"position": {"x": x}}}


@pytest.mark.parametrize("ahead", [0, 1])
@pytest.mark.parametrize(("apart", "top_speed"), [(0, 1), (0.5, 31)], ids=["the robot", "another"])
def test_a_jump_of_a_localiser_s_own_pose_is_no_motion(tmp_path, ahead, apart, top_speed):
    corrections = [logged_at(t + 0.01, tf(t + ahead, "map", "odom", 3.0 * (t >= 2))) for t in TENTHS]
    poses = [localised(t, t + 3.0 * (t >= 2) + apart) for t in TENTHS]
    path = write_bag(tmp_path, [*DRIVE, *corrections, *poses])
    records = read(path, ROBOT + "derive_speed = true")[:-1]
    assert max(record[-1]["speed"] for record in records) == top_speed and records[-1][-1]["x"] == 7 + apart
    verdict, _ = judged(path, ROBOT, "property P for { r: Robot }: always travelled(r) <= 4.001 m")
    assert verdict == ("violated" if apart else "satisfied")


def test_a_localiser_s_pose_gives_the_motion_where_no_odometry_does(tmp_path):
    stand_in = [move for t in TENTHS for move in (tf(t, "map", "odom", t), tf(t, "odom", "base"))]
    for name, others in ("stand-in", stand_in), ("no transforms", [on("/tf", command(1, 0))]):
        (tmp_path / name).mkdir()
        path = write_bag(tmp_path / name, [*others, *(localised(t, t) for t in TENTHS)])
        assert {record[-1]["speed"] for record in read(path, ROBOT + "derive_speed = true")[:-1]} == {1}


def test_the_odometry_s_frame_may_have_another_name(tmp_path):
    moves = [move for t in TENTHS for move in (tf(t, "map", "local", 3.0 * (t >= 2)), tf(t, "local", "base", t))]
    records = read(write_bag(tmp_path, moves), f'{IN_MAP}odometry_frame = "local"\n{FRAME}derive_speed = true')
    assert {record[-1]["speed"] for record in records[:-1]} == {1}


@pytest.mark.parametrize("topic", ["/tf", "/tf_static"])
def test_where_the_odometry_is_a_stand_in_the_localiser_gives_the_motion(tmp_path, topic):
    moves = [move for t in TENTHS for move in (tf(t, "map", "odom", t), tf(t, "odom", "base", topic=topic))]
    records = read(write_bag(tmp_path, moves), IN_MAP + FRAME + "derive_speed = true")
    assert {record[-1]["speed"] for record in records[:-1]} == {1}


def tick(logged, t):
    return logged, "/clock", "rosgraph_msgs/msg/Clock", {"clock": header(t, "")["stamp"]}


DRIVES = '[[recording.messages]]\ntopic = "/cmd_vel"\nname = "drive"\nargs.v = "linear.x"\n'


def simulation(wall):
    """Four simulated seconds, with a command that has no header between two ticks. `wall` gives the log times."""
    messages = [message for t in TENTHS for message in (tick(wall(t), t), odom(wall(t), t, stamp=t))]
    return [*messages, command(wall(3.05), 1)]


@pytest.mark.parametrize("time", ["", '[recording]\ntime = "header"\n'], ids=["default", "header"])
@pytest.mark.parametrize(
    "wall", [lambda t: t / 4, lambda t: t * 20, lambda t: t + 30 * (t > 2)], ids=["quick", "slow", "paused"]
)
def test_a_bag_with_a_clock_is_judged_in_simulated_time(tmp_path, wall, time):
    path = write_bag(tmp_path, [*simulation(wall), (wall(4) + 9, "/rosout", "std_msgs/msg/Bool", {})])
    expected = sorted([*((t, "r", t) for t in TENTHS), (3.05, "drive", None)])
    assert only(read(path, time + ROBOT + DRIVES), "x") == [*expected, (4, "end")]


def test_log_time_can_still_be_asked_for(tmp_path):
    assert read(write_bag(tmp_path, simulation(lambda t: t / 4)), f'[recording]\ntime = "log"\n{ROBOT}')[-1][0] == 1


@pytest.mark.parametrize(
    ("ticks", "toml", "complaint"),
    [
        ([tick(t, t % 2) for t in TENTHS], "", "clock goes back, from 101.900 s to 100.000 s"),
        ([tick(t, t) for t in TENTHS[:10]], "", "/clock stops at 100.900 s"),
        ([], '[recording]\ntime = "clock"\n', "no /clock"),
    ],
    ids=["reset", "lost", "none"],
)
def test_a_clock_that_cannot_be_followed_is_an_error(tmp_path, ticks, toml, complaint):
    with pytest.raises(InputError, match=complaint):
        read(write_bag(tmp_path, [*ticks, *map(odom, TENTHS)]), toml + ROBOT)
