"""Faults of messages, actions, sensors and commands, as the controller and the trace see them."""

import math
import statistics
from functools import partial
from itertools import pairwise
from random import Random

import pytest
from msgspec.structs import replace

from situate.simulate.adapter import SimulationError
from situate.simulate.adapters.mujoco import MujocoSimulation
from situate.simulate.robots.noise import Noise
from tests.benches import rows
from tests.simulate.world_bench import arrivals, changes, played, scene_for

DRIVES = "return {'command': {'speed': 0.3}}"
BEEPS_ONCE = "return {'actions': [{'name': 'beep'}] if t == 0.2 else []}"
ANSWERED = "when occurs beep(): send go()"


@pytest.fixture
def run(play, tmp_path):
    return partial(played, play, tmp_path)


def xs(observations):
    return [one["sensors"]["pose"]["x"] for one in observations]


def test_a_dropped_message_is_sent_and_never_arrives(run):
    one = run("at 0.2 s: drop go for 0.3 s\n at 0.4 s: send go()\n at 0.5 s: send go()")
    assert arrivals(one.cart) == [(0.5, "go")]
    assert rows(one.trace, "sent") == [{"kind": "sent", "t": 0.4, "name": "go", "to": "cart", "lost": True}]
    assert rows(one.trace, "fault") == [
        {"kind": "fault", "t": 0.2, "fault": "drop", "channel": "signal", "name": "go", "duration": 0.3, "share": 1}
    ]


def test_delays_add_up_and_a_repeated_message_comes_again_a_step_later(run):
    one = run("at 0 s: delay go by 0.1 s\n at 0 s: delay go by 0.2 s\n at 0 s: repeat go\n at 0.1 s: send go()")
    assert arrivals(one.cart) == [(0.4, "go"), (0.5, "go")]
    assert [row["t"] for row in rows(one.trace, "sent")] == [0.1]
    assert [row["sent"] for row in rows(one.trace, "message")] == [0.1, 0.1]


@pytest.mark.parametrize(
    ("fault", "delivered", "answered"),
    [
        ("drop go for 0 s", [], [0.3]),
        ("drop beep", [], []),
        ("delay beep by 0.3 s", [0.5], [0.6]),
        ("repeat beep", [0.3], [0.3]),
    ],
)
def test_an_action_is_in_the_trace_when_sent_and_in_the_world_when_it_arrives(run, fault, delivered, answered):
    one = run(f"at 0 s: {fault}\n {ANSWERED}", BEEPS_ONCE)
    assert [(row["t"], "lost" in row) for row in rows(one.trace, "message", name="beep")] == [(0.2, not answered)]
    assert [row["t"] for row in rows(one.trace, "delivered")] == delivered
    assert [time for time, _ in arrivals(one.cart)] == answered


def test_the_sending_of_a_lost_action_can_be_waited_for(run):
    assert arrivals(run("at 0 s: drop beep\n when sent beep(): send go()", BEEPS_ONCE).cart) == [(0.3, "go")]


def test_a_share_is_drawn_from_the_runs_seed_and_not_shifted_by_other_faults(run):
    def lost(lines, seed):
        trace = run(lines, "return {'actions': [{'name': 'beep'}] * 40}", seed=seed).trace
        return ["lost" in row for row in rows(trace, "message")]

    first = lost("at 0 s: drop 25 % of beep", 1)
    assert statistics.mean(first) == pytest.approx(0.25, abs=0.06)
    assert first == lost("at 0 s: drop 50 % of sensor lidar\n at 0 s: drop 25 % of beep", 1)
    assert first != lost("at 0 s: drop 25 % of beep", 2)


def test_a_dropped_sensor_is_absent_for_just_its_time(run):
    seen = run("at 0.2 s: drop sensor lidar for 300 ms").cart
    assert [one["t"] for one in seen if "lidar" not in one["sensors"]] == [0.2, 0.3, 0.4]
    assert all("pose" in one["sensors"] for one in seen)


def test_a_frozen_sensor_repeats_its_last_reading_whatever_the_controller_does_to_it(run):
    true = xs(run("at 5 s: send go()", DRIVES).cart)
    frozen = xs(run("at 0.3 s: freeze sensor pose for 0.3 s", f"sensors['pose'].clear()\n{DRIVES}").cart)
    assert frozen == [*true[:3], true[2], true[2], true[2], *true[6:]] and true[2] < true[3]


def test_a_delayed_sensor_lags_and_never_goes_back_in_time(run):
    true = xs(run("at 5 s: send go()", DRIVES).cart)
    late = xs(run("at 0.3 s: delay sensor pose by 0.2 s for 0.5 s", DRIVES).cart)
    assert late == [*true[:3], true[2], true[2], *true[3:6], *true[8:]]


def test_noise_in_metres_moves_the_place_and_noise_in_degrees_turns_the_heading(run):
    moved = [one["sensors"]["pose"] for one in run("at 0 s: disturb sensor pose by 3 cm", until=15.0).cart]
    assert statistics.stdev(pose["y"] for pose in moved) == pytest.approx(0.03, rel=0.2)
    assert {pose["heading"] for pose in moved} == {0}
    turned = [one["sensors"]["pose"] for one in run("at 0 s: disturb sensor pose by 170 deg").cart]
    assert {pose["x"] for pose in turned} == {0} and all(0 < abs(pose["heading"]) <= math.pi for pose in turned)


def test_noise_leaves_no_negative_range_and_the_trace_has_the_truth(run):
    one = run("at 0 s: disturb sensor lidar by 5 m\n at 0 s: disturb sensor pose by 1 m")
    assert min(min(seen["sensors"]["lidar"]) for seen in one.cart) == 0
    assert not changes(one.trace, "x")


def test_noise_spares_counts_texts_and_numbers_of_other_units():
    reading = [{"id": "a", "index": 1, "x": 2, "speed": 3.0, "gain": 0.5, "way": None}]
    (noisy,) = Noise(0.1, "m", Random(0)).added_to("others", reading, "")
    assert [key for key in noisy if noisy[key] != reading[0][key]] == ["x"]
    (unknown,) = Noise(0.1, "m", Random(0)).added_to("mine", [{"index": 1, "gain": 0.5}], "")
    assert unknown["index"] == 1 and unknown["gain"] != 0.5


@pytest.mark.parametrize(
    ("fault", "sets_off"),
    [
        ("delay command by 0.3 s", 0.5),
        ("freeze command for 0.6 s", 0.6),
        ("freeze command speed for 0.6 s", 0.6),
        ("freeze command turn", 0.2),
        ("drop command for 0.3 s", None),
    ],
)
def test_a_commands_fault_reaches_the_drive_and_the_trace_has_the_command_as_given(run, fault, sets_off):
    one = run(f"at 0 s: {fault}", "return {'command': {'speed': 0.3, 'turn': 0}} if t == 0.2 else {}")
    assert changes(one.trace, "command.speed") == [(0.2, 0.3)]
    moving = [before["t"] for before, after in pairwise(one.cart) if after["sensors"]["speed"] > 0]
    assert min(moving, default=None) == sets_off


def test_a_lost_stop_leaves_the_last_command_in_force(run):
    one = run("at 0.3 s: drop command", "return {'command': {'speed': 0.3 if t < 0.5 else 0}}")
    assert one.cart[-1]["sensors"]["speed"] == pytest.approx(0.3, abs=0.01)


def test_noise_on_a_command_steers_but_does_not_start_a_robot_that_is_told_to_stand(run):
    lines = "at 0 s: disturb command turn by 0.5 rad/s\n at 0 s: disturb command speed by 0.5 m/s"
    one = run(lines, "return {'command': {'speed': 0, 'turn': 0}}")
    assert changes(one.trace, "heading") and max(map(abs, xs(one.cart))) < 1e-6


@pytest.mark.parametrize("is_declared", [True, False])
@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        ("when cart.x > 3 m: drop sensor lidr", "the sensor 'lidr', and there is none; did you mean 'lidar'"),
        ("at 0 s: freeze command sped", "the command 'sped', and there is none; did you mean 'speed'"),
        ("at 0 s: disturb sensor lidar by 1 deg", "sensor 'lidar' .* rad"),
        ("at 0 s: disturb sensor pose by 1 m/s", "sensor 'pose' has no number in m/s"),
    ],
)
def test_a_fault_that_could_hit_nothing_fails_the_run(run, monkeypatch, is_declared, fault, complaint):
    if not is_declared:  # as in an adapter that was written for version 0.2
        monkeypatch.setattr(MujocoSimulation, "sensors", None, raising=False)
        monkeypatch.setattr(MujocoSimulation, "commands", None, raising=False)
    with pytest.raises(SimulationError, match=complaint):
        run(fault, DRIVES)


def test_noise_makes_no_echo_where_a_ray_meets_nothing():
    noise = Noise(0.1, "m", Random(0), reach=5.0)
    scans = [noise.added_to("lidar", [5.0, 4.99, 1.0], "m") for _ in range(50)]
    assert {scan[0] for scan in scans} == {5.0}
    assert max(scan[1] for scan in scans) == 5.0 and len({scan[2] for scan in scans}) == 50


MISSION = "mission Fetch { at 0.2 s: send go() }"


@pytest.mark.parametrize(("at", "times"), [(0.2, [0.2, 0.3]), (0.21, [0.2])])
def test_a_fault_hits_a_missions_message_of_the_same_time(run, at, times):
    one = run(f"Fetch\n at {at} s: repeat go", scn=MISSION)
    assert arrivals(one.cart) == [(time, "go") for time in times]
    assert any("hit nothing" in note for note in one.summary.notes) == (len(times) == 1)


def test_an_event_that_comes_again_answers_each_request(play):
    scene = scene_for("maybe when occurs beep() after 0.1 s: send go()\n after 0 s: change cart.charge to 5 %", until=2)
    scene = replace(scene, events=tuple(replace(event, again=True) for event in scene.events))
    trace, _ = play(scene, "return {'actions': [{'name': 'beep'}] if t in (0.2, 0.8, 1.4) else []}")
    assert [row["t"] for row in rows(trace, "message", name="go")] == [0.4, 1.0, 1.6]
