"""Several driven robots, what they say about themselves, and their missions."""

from functools import partial

import pytest

from situate.simulate.adapter import SimulationError
from situate.simulate.adapters.mujoco import MujocoSimulation
from tests.benches import rows, scene_of, thing
from tests.simulate.world_bench import arrivals, changes, played

CHARGE = "output Cart.charge"
FETCH = "mission Fetch for 9 s { at 0.1 s: send go()\n done when occurs arrived() }"
ARRIVES = "return {'actions': [{'name': 'arrived'}] if t == {'cart': %s, 'other': 0.6}[observation['id']] else []}"


@pytest.fixture
def run(play, tmp_path):
    return partial(played, play, tmp_path)


def test_each_robot_obeys_its_own_controller(run):
    one = run("drive other", "return {'command': {'speed': 0.3 if observation['id'] == 'other' else 0}}")
    assert not changes(one.trace, "x") and changes(one.trace, "x", "other")[-1][1] > 0.2
    assert one.other[0]["sensors"]["pose"]["y"] == 2 and not one.summary.notes


def test_an_action_for_another_robot_arrives_there_at_the_next_step_in_both_directions(run):
    body = """
peer = 'cart' if observation['id'] == 'other' else 'other'
return {'actions': [{'name': 'pass_by', 'to': peer}, {'name': 'beep'}] if t == 0.2 else []}"""
    one = run("drive other", body)
    assert one.cart[3]["messages"] == [{"name": "pass_by", "args": {}, "from": "other"}]
    assert arrivals(one.cart) == arrivals(one.other) == [(0.3, "pass_by")]
    assert [(row["t"], row["to"]) for row in rows(one.trace, "delivered")] == [(0.3, "other"), (0.3, "cart")]
    lossy = run("drive other\n at 0 s: drop pass_by of other", body)
    assert not arrivals(lossy.cart) and arrivals(lossy.other) == [(0.3, "pass_by")]


def test_a_message_goes_to_its_receiver_or_else_to_each_robot_with_a_record_each(run):
    one = run("drive other\n at 0.1 s: send go()\n at 0.2 s: send go() to other")
    assert arrivals(one.cart) == [(0.1, "go")] and arrivals(one.other) == [(0.1, "go"), (0.2, "go")]
    assert [row["to"] for row in rows(one.trace, "message")] == ["cart", "other", "other"]


@pytest.mark.parametrize(
    ("rule", "lines", "for_cart", "for_other"),
    [
        ("perceive go() when { c: Cart; c.y > 1 m }", "drive other", 0, 1),
        ("perceive go() when { c: Cart; c.y > 1 m }", "other.y > 0 m", 0, 0),
        ("perceive go() when { h: Hall }", "drive other", 1, 1),
        ("message near(c: Cart)\nperceive near(b) when { b: Cart; a: Cart; a.y > b.y }", "drive other", 0, 1),
        ("message near(c: Cart)\nperceive near(b) when { b: Cart; b.y > 1 m }", "other.y > 0 m", 1, 0),
    ],
)
def test_a_perception_goes_to_the_robot_that_perceives(run, rule, lines, for_cart, for_other):
    one = run(lines, scn=rule, until=0.2)
    assert (len(arrivals(one.cart)), len(arrivals(one.other))) == (for_cart, for_other)


def test_a_sensors_fault_hits_every_robot_unless_it_names_one(run):
    one = run("drive other\n at 0 s: drop sensor lidar\n at 0 s: drop sensor pose of other", until=0.1)
    assert {"lidar", "pose"} & set(one.cart[0]["sensors"]) == {"pose"}
    assert not {"lidar", "pose"} & set(one.other[0]["sensors"])


@pytest.mark.parametrize(
    ("failure", "complaint"),
    [
        ("1 / 0", "raised ZeroDivisionError"),
        ("os._exit(7)", "exited with status 7"),
        ("return {'command': {'fly': 1}}", "sent a bad command"),
    ],
)
def test_an_error_names_the_robot_whose_controller_made_it(run, failure, complaint):
    with pytest.raises(SimulationError, match=f"at 0.2 s the controller of other {complaint}"):
        run("drive other", f"if t == 0.2 and observation['id'] == 'other': {failure}\nreturn {{}}")


def test_a_simulator_for_one_robot_says_that_it_cannot_drive_two(run, monkeypatch):
    monkeypatch.delattr(MujocoSimulation, "step_all")
    with pytest.raises(SimulationError, match="drives one robot only, and the test drives cart, other"):
        run("drive other")


def test_a_robot_that_nobody_drives_is_noted_and_its_messages_reach_no_other(run):
    one = run("at 0.1 s: send go() to other")
    assert one.summary.notes == ("other stood still, as nothing drives it; 'drive other' gives it a controller",)
    assert not arrivals(one.cart)


def test_a_message_to_a_robot_that_nobody_drives_is_seen_by_the_world_but_asks_nothing_of_the_subject(run):
    one = run("at 0.1 s: send go() to other\n when occurs go() of other: change other.charge to 5 %")
    assert not rows(one.trace, "message") and rows(one.trace, "sent", name="go", to="other", lost=True)
    assert changes(one.trace, "charge", "other") == [(0.2, 5)]


def test_an_output_is_missing_until_it_is_set_and_recorded_only_when_it_changes(run):
    one = run(
        "when cart.charge == 7 %: send go()",
        "return {'values': {'charge': 7.0 if t < 0.6 else None}} if t > 0.25 else {}",
        CHARGE,
    )
    assert changes(one.trace, "charge") == [(0.3, 7), (0.6, None)]
    assert arrivals(one.cart) == [(0.4, "go")]


def test_a_scene_cannot_set_an_output(play):
    trace, _ = play(scene_of(cart=thing("Cart", charge=50), until=0.1), scn=CHARGE)
    assert b"charge" not in trace


@pytest.mark.parametrize(
    ("scn", "values", "complaint"),
    [
        ("", "{'charge': 1}", "which is no output; declare it with 'output Cart.charge'"),
        (CHARGE, "{'charg': 1}", "which is no output; did you mean 'charge'"),
        (CHARGE, "{'x': 1}", "which is no output"),
        (CHARGE, "{'charge': True}", "not of the type integer"),
        (CHARGE, "{'charge': 1.5}", "not of the type integer"),
        (CHARGE, "{'charge': [1]}", "not of the type integer"),
        (CHARGE, "{'charge': 1e308}", "not at most"),
    ],
)
def test_only_declared_outputs_can_be_set_and_only_to_their_type(run, scn, values, complaint):
    with pytest.raises(SimulationError, match=complaint):
        run("at 0 s: send go()", f"return {{'values': {values}}}", scn)


def test_the_trace_has_each_change_of_the_command_unrounded(run):
    body = "return {'command': {'speed': 1e-7, 'turn': 1} if t < 0.5 else {'speed': 0}}"
    one = run("when cart.command.speed == 0 m/s: send go()", body)
    assert changes(one.trace, "command.speed") == [(0, 1e-7), (0.5, 0)]
    assert changes(one.trace, "command.turn") == [(0, 1), (0.5, None)]
    assert arrivals(one.cart) == [(0.6, "go")]


def test_events_see_turn_and_acceleration_and_the_trace_is_spared_them(run):
    lines = "when cart.turn > 0.2 rad/s: send go()\n when cart.acceleration < -0.1 m/s^2: send go()"
    one = run(lines, "return {'command': {'speed': 0.3 if t < 0.7 else 0, 'turn': 0 if t < 0.3 else 1}}")
    assert arrivals(one.cart) == [(0.4, "go"), (0.8, "go")]
    assert not changes(one.trace, "turn") and not changes(one.trace, "acceleration")


@pytest.mark.parametrize(("arrival", "until"), [(0.4, 0.4), (1.0, 1.0), (1.1, 1.0), (None, 1.0)])
def test_a_test_ends_when_its_mission_is_done_or_else_after_its_time(run, arrival, until):
    scn = f"{FETCH}\nproperty P: always (occurs arrived() implies eventually [0 s, 0.5 s] occurs beep())"
    one = run("Fetch", ARRIVES % arrival, scn)
    assert one.summary.until == until
    assert until + 0.5 <= rows(one.trace, "end")[0]["t"] <= until + 0.7


@pytest.mark.parametrize(("arrival", "until"), [(0.3, 0.6), (0.8, 0.8), (None, 1.0)])
def test_one_robots_arrival_does_not_end_anothers_mission(run, arrival, until):
    assert run("Fetch\n drive other on Fetch", ARRIVES % arrival, FETCH).summary.until == until
