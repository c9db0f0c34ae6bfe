"""The direction in which a recorded robot moves, from a twist, a speed's sign or its positions."""

import json
import math
from random import Random

import pytest

from situate.model.expression import MOTION_ANGLE
from tests.recordings.samples import judged, recording
from tests.recordings.test_ros import ROBOT, header, turn, write_bag

GENTLE = "property P for { r: Robot; h: Human }: always closingSpeed(r, h) < 0.8 m/s"
IN_OTHER_UNITS = "unit Robot.heading: deg\nunit Robot.speed: km/h\n"
TIMES = [step / 10 for step in range(11)]


def table(folder, rows):
    """Each row has the robot's time, x, y, heading and speed. A person stands far to the north."""
    lines = ["t,r.type,r.x,r.y,r.heading,r.speed,h.type,h.x,h.y,h.heading,h.speed"]
    lines += [f"{t},Robot,{x:.4f},{y:.4f},{heading:.4f},{speed},Human,0,500,0,0" for t, x, y, heading, speed in rows]
    (folder / "run.csv").write_text("\n".join(lines))
    return folder / "run.csv"


def json_lines(folder, rows):
    """The same as a trace, which does not state the angle."""
    person = {"x": 0, "y": 500, "heading": 0, "speed": 0}
    lines = [{"t": 0, "kind": "appear", "id": "h", "type": "Human", "values": person}]
    for t, x, y, heading, speed in rows:
        start = {"kind": "change"} if t else {"kind": "appear", "type": "Robot"}
        lines.append({"t": t, "id": "r", **start, "values": {"x": x, "y": y, "heading": heading, "speed": speed}})
    lines.append({"t": rows[-1][0], "kind": "end"})
    (folder / "run.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    return folder / "run.jsonl"


def angles(path, toml=""):
    of_robot = (record for record in recording(path, toml, GENTLE).records() if getattr(record, "id", "") == "r")
    return [record.values[MOTION_ANGLE] for record in of_robot]


def odometry(t, y, heading, linear):
    pose = {"position": {"y": y}, "orientation": turn(heading)}
    content = {"header": header(t, "odom"), "pose": {"pose": pose}, "twist": {"twist": {"linear": linear}}}
    return t, "/odom", "nav_msgs/msg/Odometry", content


@pytest.mark.parametrize(
    ("rows", "verdict"),
    [
        pytest.param([(t, 0, t, 0, 1) for t in TIMES], "violated", id="slides at the person"),
        pytest.param([(t, 0, t, 0, 1) for t in (0, 1)], "violated", id="in two rows"),
        pytest.param([(t, 0, t, 3 * t + 3, 1) for t in TIMES[:6]], "violated", id="while it spins"),
        pytest.param([(t, 0, t, -math.pi / 2, -1) for t in TIMES[:2]], "violated", id="reverses at them"),
        pytest.param([(t, 0, -t, math.pi / 2, -1) for t in TIMES], "satisfied", id="backs away"),
        pytest.param([(t, t, 0, 0, 1) for t in TIMES], "satisfied", id="drives past"),
        pytest.param([(t, t, 3 * (t > 0.5), 0, 1) for t in TIMES], "satisfied", id="its place jumps"),
    ],
)
def test_a_table_is_judged_by_where_the_robot_goes(tmp_path, rows, verdict):
    assert judged(table(tmp_path, rows), "", GENTLE)[0] == verdict


@pytest.mark.parametrize(
    ("rows", "units", "verdict"),
    [
        pytest.param([(t, 0, t, 0, 1) for t in TIMES], "", "violated", id="slides at the person"),
        pytest.param([(t, 0, t, -math.pi / 2, 1) for t in TIMES], "", "violated", id="reverses at them"),
        pytest.param([(t, t, 0, 0, 1) for t in TIMES], "", "satisfied", id="drives past"),
        pytest.param([(t, 0, t, 180, 3.6) for t in TIMES], IN_OTHER_UNITS, "violated", id="slides, in other units"),
        pytest.param([(t, -t, 0, 180, 3.6) for t in TIMES], IN_OTHER_UNITS, "satisfied", id="drives, in other units"),
    ],
)
def test_so_is_a_trace_that_states_no_angle(tmp_path, rows, units, verdict):
    assert judged(json_lines(tmp_path, rows), "", units + GENTLE)[0] == verdict


@pytest.mark.parametrize("noise", [0.005, 0.02, 0.05])
def test_noisy_positions_do_not_turn_a_robot_that_drives_ahead(tmp_path, noise):
    random = Random(1)
    rows = [(step / 10, step / 20 + random.gauss(0, noise), random.gauss(0, noise), 0, 0.5) for step in range(1000)]
    assert set(angles(table(tmp_path, rows))) == {0}


def test_an_odometrys_twist_gives_the_angle_at_once(tmp_path):
    path = write_bag(tmp_path, [odometry(t, t, 0, {"y": 1.0}) for t in TIMES])
    assert angles(path, ROBOT) == pytest.approx([math.pi / 2] * len(TIMES))


def test_the_positions_overrule_a_twist_that_is_in_the_worlds_frame(tmp_path):
    path = write_bag(tmp_path, [odometry(t, t, math.pi / 2, {"y": 1.0}) for t in TIMES])
    assert angles(path, ROBOT)[3:] == pytest.approx([0] * (len(TIMES) - 3))


@pytest.mark.parametrize(("later", "verdict"), [({}, "satisfied"), ({MOTION_ANGLE: 1.57}, "violated")])
def test_an_angle_that_a_trace_states_is_believed_and_a_change_of_that_alone_is_judged(tmp_path, later, verdict):
    still = {"x": 0, "y": 5, "heading": 0, "speed": 0}
    records = [
        {"t": 0, "kind": "appear", "id": "h", "type": "Human", "values": still},
        {"t": 0, "kind": "appear", "id": "r", "type": "Robot", "values": still | {"y": 0, "speed": 1, MOTION_ANGLE: 0}},
        {"t": 1, "kind": "change", "id": "r", "values": {"y": 1}},
        {"t": 1.1, "kind": "change", "id": "r", "values": later},
        {"t": 1.1, "kind": "end"},
    ]
    (tmp_path / "run.jsonl").write_text("\n".join(map(json.dumps, records)))
    assert judged(tmp_path / "run.jsonl", "", GENTLE) == (verdict, "")
