"""The table `ros2`: what `situate check` says of it, and how messages become ROS messages."""

import math
import shutil

import pytest

from situate.base.diagnostic import InputError
from situate.commands.check import check_project
from situate.model.lidar import Lidar
from situate.project.loader import open_project
from situate.ros import standard
from situate.ros.types import encoded, standard_types
from situate.sut.ros2.carriers import carrier_of
from situate.sut.ros2.mappings import BadMapping, Mappings, at_key
from situate.sut.ros2.outgoing import blank
from situate.sut.ros2_settings import filled_in
from tests.sut.ros2.lane import write_lane

MODEL = """
unit Cart.charge: %
output Cart.charge
message stop()
message goTo(target: Crate)
message park(east: cm, north: cm, facing: deg)
message see(who: Crate, distance: m, level: Integer)
action horn(level: Integer)
mission Fetch for 5 s { target: Crate; at 0 s: send goTo(target) }
base { cart: Cart }
property Slow for { c: Cart }: always c.speed < 2 m/s
"""


def project_with(folder, ros2, more=""):
    return write_lane(folder, [shutil.which("true")], ros2, more, MODEL)


def mappings_of(folder, ros2):
    project = open_project(project_with(folder, ros2))
    return Mappings(project.settings.sut["default"].ros2, project.specification, folder, "Cart")


def entry(kind, keys):
    return f'{{ {kind} = [{{ topic = "t", {keys} }}] }}'


@pytest.mark.parametrize(
    ("ros2", "problem"),
    [
        ('{ topic.scan = "a" }', "did you mean 'topics'"),
        ('{ topics.scna = "a" }', "did you mean 'scan'"),
        ('{ topics.scan = "my scan" }', "'scan' is 'my scan', which is no name in ROS 2"),
        ('{ frames.base = "/base" }', "no frame's name"),
        ('{ time = "lockstep" }', "stepped"),
        ('{ definitions = ["*.msg"] }', "no file matches '*.msg'"),
        ('{ goal = "goto" }', "did you mean 'goTo'"),
        ('{ goal = "stop" }', "does not say where the goal is"),
        ('{ goal = { name = "park", x = "est", y = "north" } }', "did you mean 'east'"),
        (entry("messages", 'name = "stpo"'), "did you mean 'stop'"),
        (entry("messages", 'name = "see", args.whom = "data"'), "no parameter 'whom'"),
        (entry("messages", 'name = "see", args.distance = { field = "data", unit = "s" }'), "cannot be given in s"),
        (entry("messages", 'name = "stop", type = "std_msgs/Bol"'), "did you mean 'std_msgs/msg/Bool'"),
        (entry("messages", 'name = "stop", type = "my_msgs/msg/Stop"'), "ros2.definitions"),
        (entry("messages", 'name = "stop", type = "std_msgs/Bool", where.date = true'), "did you mean 'data'"),
        (entry("messages", 'name = "stop", type = "std_msgs/UInt8", where.data = 256'), "cannot hold 256"),
        (entry("messages", 'name = "see", type = "geometry_msgs/Twist", args.level = "linear"'), "not one value"),
        (entry("actions", 'name = "stop"'), "a message to the robot, and no action"),
        (entry("actions", 'name = "horn", type = "std_msgs/Int32"'), "there is no field 'level'"),
        (entry("outputs", 'values.charg = "data"'), "did you mean 'charge'"),
    ],
)
def test_a_bad_key_is_an_error_with_its_line(tmp_path, ros2, problem):
    with pytest.raises(InputError) as caught:
        check_project(project_with(tmp_path, ros2))
    assert problem in str(caught.value)
    assert "situate.toml:5:" in str(caught.value)


def test_a_parameter_that_no_node_gets_is_an_error(tmp_path):
    with pytest.raises(InputError, match="the parameter 'cruise' reaches no node"):
        check_project(project_with(tmp_path, "{}", "parameters.cruise = 1"))


def test_check_warns_of_what_the_nodes_have_no_topic_for(tmp_path):
    warnings = " ".join(map(str, check_project(project_with(tmp_path, "{}")).warnings))
    assert "no topic carries the action 'horn'" in warnings
    assert "no topic carries the output 'charge'" in warnings


def test_a_command_keeps_the_braces_that_are_not_ours():
    words = ["a:={speed}", "${speed}", "{node}/{id}"]
    assert filled_in(words, {"speed": 1.0, "id": "cart"}) == ("a:=1.0", "${speed}", "{node}/cart")


def sent(folder, keys, type, **args):
    """After a trip through CDR."""
    mappings = mappings_of(folder, entry("messages", f'name = "see", {keys}'))
    with at_key("messages", 0):
        made = mappings.writers["messages", 0].made(args, mappings.types, type, 1_500_000, "map")
    return mappings.types.deserialize_cdr(encoded(made), type)


def test_a_message_fills_its_fields_and_its_header(tmp_path):
    keys = 'args.distance = { field = "pose.position.x", unit = "cm" }, args.level = "pose.orientation"'
    made = sent(tmp_path, keys, "geometry_msgs/msg/PoseStamped", who="crate", distance=1.5, level=1)
    assert (made.header.stamp.sec, made.header.stamp.nanosec, made.header.frame_id) == (1, 500_000_000, "map")
    assert (made.pose.position.x, made.pose.orientation.z) == pytest.approx((150, math.sin(0.5)))


def test_a_sequence_grows_to_the_elements_that_are_named(tmp_path):
    keys = 'args.level = "data[2]", where."layout.dim[0].label" = "x"'
    made = sent(tmp_path, keys, "std_msgs/msg/Int32MultiArray", level=7)
    assert (made.data.tolist(), made.layout.dim[0].label) == ([0, 0, 7], "x")


def test_a_map_is_read_backwards(tmp_path):
    keys = 'args.level = { field = "data", map = { low = 1, high = 2 } }'
    assert sent(tmp_path, keys, "std_msgs/msg/String", level=2).data == "high"
    with pytest.raises(BadMapping, match="no entry that gives 3"):
        sent(tmp_path, keys, "std_msgs/msg/String", level=3)


def test_a_goal_is_an_objects_place_or_two_lengths(tmp_path):
    here, places = {"x": 1.0, "y": 1.0}, {"crate": {"x": 1.0, "y": 4.0}}
    goals = mappings_of(tmp_path, "{}").goals
    assert list(goals) == ["goTo"]
    assert goals["goTo"].pose({"target": "crate"}, here, places.get) == {"x": 1, "y": 4, "heading": math.pi / 2}
    goals = mappings_of(tmp_path, '{ goal = { name = "park", heading = "facing" } }').goals
    pose = goals["park"].pose({"east": 200, "north": 50, "facing": 180}, here, places.get)
    assert pose == pytest.approx({"x": 2, "y": 0.5, "heading": math.pi})


def test_a_scan_has_the_lidars_fan_and_no_echo_at_its_reach():
    scan = standard.scan(0, [1.0, 3.3, 3.299], Lidar.spread(3, 3.3, math.pi), standard.Frames())
    assert (scan.angle_min, scan.angle_max, scan.angle_increment) == (-math.pi / 2, math.pi / 2, math.pi / 2)
    assert scan.ranges.tolist() == pytest.approx([1.0, math.inf, 3.299])


@pytest.mark.slow
@pytest.mark.long
def test_every_standard_type_can_be_made_and_carried():
    store = standard_types()
    for type in store.fielddefs:
        assert store.deserialize_cdr(encoded(blank(store, type)), type).__msgtype__ == type
        assert carrier_of(type, store).__idl__.get_type_id()
