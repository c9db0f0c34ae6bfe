"""Commands, outputs and rates in recordings."""

import pytest

from situate.base.diagnostic import InputError
from tests.recordings.samples import judged
from tests.recordings.test_ros import ROBOT, command, odom, write_bag

DECLARED = '[[recording.objects]]\nid = "r"\ntype = "Robot"\n'
HALTED = "output Robot.docked\nproperty P for { r: Robot }: always (r.docked implies r.command.speed < 0.3 m/s)"


def verdict(folder, text, scn, toml=DECLARED):
    (folder / "run.csv").write_text(text)
    return judged(folder / "run.csv", toml, f"subject Robot\n{scn}")[0]


def test_a_table_gives_outputs_and_commands_in_any_unit(tmp_path):
    rows = "\n0,no,3\n1,yes,1\n"
    assert verdict(tmp_path, "t,r.docked,r.command.speed" + rows, HALTED) == "violated"
    assert verdict(tmp_path, "t,r.docked,r.command.speed (km/h)" + rows, HALTED) == "satisfied"
    mapped = DECLARED + 'values = { "command.speed" = { field = "v", unit = "km/h" }, "command.gear" = "docked" }'
    assert verdict(tmp_path, "t,docked,v" + rows, HALTED, mapped) == "satisfied"
    assert verdict(tmp_path, "t,r.docked\n0,no\n1,yes\n", HALTED) == "inconclusive"


def test_a_command_that_is_compared_with_a_number_has_to_be_one(tmp_path):
    with pytest.raises(InputError, match=r"run.csv:3.*must be a number"):
        verdict(tmp_path, "t,r.docked,r.command.speed\n0,no,3\n1,yes,fast\n", HALTED)


def test_a_bag_gives_a_command_from_its_own_topic(tmp_path):
    messages = [one for step in range(20) for one in (odom(step / 10), command(step / 10, step / 10))]
    toml = f'{ROBOT}{ROBOT.replace("/odom", "/cmd_vel")}values = {{ "command.speed" = "linear.x" }}'
    scn = "property P for { r: Robot }: always (has(r.command.speed) implies r.command.speed < 1.5 m/s)"
    path = write_bag(tmp_path, messages)
    assert [judged(path, toml, one)[0] for one in (scn, scn.replace("1.5", "2"))] == ["violated", "satisfied"]


def test_rates_are_derived_unless_the_recording_has_them(tmp_path):
    scn = "property P for { r: Robot }: always (r.acceleration < 2 m/s^2 and abs(r.turn) < 1 rad/s)"
    assert verdict(tmp_path, "t,speed,heading\n0,0,3.1\n0.5,0.5,-3.1\n1,1,-3\n", scn) == "satisfied"
    assert verdict(tmp_path, "t,speed,heading\n0,0,0\n0.5,0.5,0\n1,2,0\n", scn) == "violated"
    assert verdict(tmp_path, "t,speed,heading,acceleration\n0,0,0,1\n0.5,0.5,0,1\n1,2,0,1\n", scn) == "satisfied"
    assert verdict(tmp_path, "t,speed\n0,0\n0.5,0.5\n1,1\n", scn) == "inconclusive"
