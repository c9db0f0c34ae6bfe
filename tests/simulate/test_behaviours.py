"""Behaviours in runs and rehearsals: their rounds, the requests that they answer, and what they may not do."""

from functools import partial

import pytest

from situate.base.diagnostic import InputError
from situate.simulate.adapter import SimulationError
from tests.simulate.building import played, put, rehearsed, requests_at

AUTO_DOOR = """behaviour AutoDoor for { d: Door } {
  when occurs request(d): change d.open to true
  after 1 s: change d.open to false
}"""
COUNTS = "behaviour Counts for { d: Door } { when occurs request(d): change d.uses to d.uses + 1 }"
DRAIN = "behaviour Drain for { c: Cart } { after 1 s: change c.charge to c.charge - 0.1 % }"
CART = put("cart", "Cart", -3, charge=50.0)
GATE = put("gate", "Door", open=False, uses=0)


@pytest.fixture
def run(play, tmp_path):
    return partial(played, tmp_path)


def test_a_door_answers_every_request_and_only_its_own(run):
    other = put("side", "Door", 3, open=False)
    one = run("", CART, GATE, other, scn=AUTO_DOOR, body=requests_at(0, 2, 4, 6, 8, 10), until=12)
    opened = [round(t + 0.1, 1) for t in (0, 2, 4, 6, 8, 10)]
    assert [t for t, is_open in one.changes("gate", "open") if is_open] == opened
    assert len(one.changes("gate", "open")) == 12 and not one.changes("side", "open")


def test_requests_while_the_door_is_open_keep_it_open_for_one_more_round(run):
    one = run("", CART, GATE, scn=AUTO_DOOR, body=requests_at(0, 0.3, 0.6, 0.9))
    assert one.changes("gate", "open") == [(0.1, True), (1.1, True), (2.1, False)]


def test_a_condition_beside_the_request_can_turn_it_down(run):
    scn = AUTO_DOOR.replace("request(d):", "request(d) and not d.open:")
    one = run("", CART, GATE, scn=scn, body=requests_at(0, 0.5))
    assert one.changes("gate", "open") == [(0.1, True), (1.1, False)]


def test_each_request_counts_also_in_consecutive_steps_and_within_one(run):
    one = run("", CART, GATE, scn=COUNTS, body=requests_at(0, 0.1, 0.2, 0.2), until=1)
    assert one.changes("gate", "uses") == [(0.1, 1), (0.2, 2), (0.3, 4)]


def test_one_request_serves_one_event_of_a_round(run):
    scn = AUTO_DOOR.replace("after 1 s:", "when occurs request(d):")
    one = run("", CART, GATE, scn=scn, body=requests_at(0, 0.5, 1), until=2)
    assert one.changes("gate", "open") == [(0.1, True), (0.6, False), (1.1, True)]


@pytest.mark.parametrize(
    ("fault", "counted"),
    [
        ("at 0 s: drop request for 0.5 s", [1.1]),
        ("at 0 s: delay request by 0.3 s", [0.6, 1.4]),
        ("when sent request(_): drop request for 0.5 s", [1.1]),
    ],
)
def test_it_sees_an_action_when_that_arrives(run, fault, counted):
    one = run(fault, CART, GATE, scn=COUNTS, body=requests_at(0.2, 1), until=2)
    assert [t for t, _ in one.changes("gate", "uses")] == counted


def test_a_state_has_to_become_true_anew_but_a_request_counts_meanwhile(run):
    scn = COUNTS.replace("request(d):", "request(d) or d.open:")
    lines = (
        "at 0.2 s: change gate.open to true\n at 1 s: change gate.open to false\n after 1 s: change gate.open to true"
    )
    one = run(lines, CART, GATE, scn=scn, body=requests_at(0.5), until=3)
    assert one.changes("gate", "uses") == [(0.2, 1), (0.6, 2), (2.0, 3)]


def test_a_round_that_has_begun_outlasts_its_binding(run):
    scn = "behaviour B for { d: Door } { when occurs request(d): disappear d\n after 1 s: appear d }"
    one = run("", CART, GATE, scn=scn, body=requests_at(0, 2), until=4)
    absent = [t for t, world in one.instants() if not world.entity("gate").present]
    assert (absent[0], absent[9], absent[10], absent[-1]) == (0.1, 1.0, 2.1, 3.0)


def test_a_round_that_has_not_begun_lapses_with_its_binding(run):
    scn = "behaviour Shuts for { d: Door; d.open } { after 1 s: change d.open to false }"
    lines = (
        "at 0.1 s: change gate.open to true\n at 0.5 s: change gate.open to false\n at 0.8 s: change gate.open to true"
    )
    assert run(lines, CART, GATE, scn=scn, until=3).changes("gate", "open")[-1] == (1.8, False)


@pytest.mark.parametrize("step", [0.1, 0.3, 2.0])
def test_a_battery_drains_alike_at_any_step(run, step):
    one = run("", CART, scn=DRAIN, toml=f"[simulation]\nstep = {step}", until=6)
    assert one.changes("cart", "charge")[-1] == (6.0, 49.4)


def test_a_rehearsal_has_the_behaviours():
    assert rehearsed("", CART, scn=DRAIN, until=3).changes("cart", "charge") == [(1, 49.9), (2, 49.8), (3, 49.7)]


@pytest.mark.parametrize(("parameters", "time"), [({}, 2.0), ({"behaviour.Drain.0.delay": 0.25}, 1.5)])
def test_a_range_takes_the_share_that_the_scene_has_drawn(run, parameters, time):
    one = run("", CART, scn=DRAIN.replace("1 s", "1 s .. 3 s"), parameters=parameters, until=2)
    assert one.changes("cart", "charge") == [(time, 49.9)]


def test_a_test_and_a_behaviour_set_each_other_off_within_one_step(run):
    one = run("when gate.uses == 1: change gate.open to true", CART, GATE, scn=COUNTS, body=requests_at(0), until=1)
    assert one.changes("gate", "open") == [(0.1, True)]


def test_behaviours_that_set_each_other_off_without_end_are_an_error_with_a_place(run):
    scn = """behaviour Opens for { d: Door } { when not d.open: change d.open to true }
             behaviour Shuts for { d: Door } { when d.open: change d.open to false }"""
    wanted = r"at 0 s the behaviour Opens fires without end in one instant, in turn with Shuts \(.*model.scn:\d+:\d+\)"
    with pytest.raises(SimulationError, match=wanted):
        run("", CART, GATE, scn=scn)
    with pytest.raises(InputError) as caught:
        rehearsed("", CART, GATE, scn=scn)
    assert "behaviour Opens" in caught.value.diagnostics[0].place.text


@pytest.mark.parametrize(
    ("effect", "words"),
    [
        ("change a.lit to true", "it is an output"),
        ("change a.x to 1 m", "would move cart, which is a driven robot"),
        ("move a by (0 m, 1 m)", "would move cart, which is a driven robot"),
        ("disappear a", "would move cart, which is a driven robot"),
    ],
)
def test_a_variable_that_fits_the_robot_neither_moves_it_nor_sets_its_outputs(run, effect, words):
    with pytest.raises((SimulationError, InputError), match=words):
        run("", CART, scn=f"behaviour B for {{ a: Agent }} {{ after 0.1 s: {effect} }}")


def test_expressions_are_read_when_the_event_happens(run):
    lines = """at 0.1 s: change gate.uses to 4
               at 0.2 s: change gate.uses to gate.uses * 2
               at 0.2 s: send chime(gate, gate.uses)"""
    one = run(lines, CART, GATE, until=1)
    assert one.changes("gate", "uses") == [(0.1, 4), (0.2, 8)]
    assert [record.args for record in one.records if getattr(record, "name", "")] == [{"door": "gate", "uses": 8}]


def test_a_computed_value_stays_within_its_datatype(run):
    lines = "at 0.1 s: change gate.uses to 2\n at 0.2 s: change gate.uses to gate.uses - 5"
    assert run(lines, CART, GATE, until=1).changes("gate", "uses")[-1] == (0.2, 0)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("change gate.uses to (gate.uses + 1) / 2", "cannot change gate.uses to 0.5, as 'uses' is a whole number"),
        ("change gate.uses to side.uses + 1", "cannot change gate.uses, as side.uses has no value"),
        ("change gate.uses to 1 / gate.uses", "cannot change gate.uses, as 1 / gate.uses is infinite"),
        ("change gate.open to (if gate.uses > 0 then gate.open else side.open)", "as side.open has no value"),
    ],
)
def test_a_result_that_the_attribute_cannot_hold_fails_the_run_in_clear_words(run, line, words):
    with pytest.raises(SimulationError, match=r"at 0\.1 s event 1 \(change gate") as caught:
        run(f"at 0.1 s: {line}", CART, GATE, put("side", "Door", 3))
    assert words in str(caught.value)


def test_a_door_waits_until_whoever_stands_in_it_has_left(run):
    lines = (
        "at 0.1 s: change gate.open to true\n after 0 s: move guest to (0 m, 0 m)\n at 3 s: move guest to (2 m, 0 m)"
    )
    scn = "behaviour Shuts for { d: Door; d.open } { after 1.5 s: change d.open to false }"
    one = run(lines, CART, GATE, put("guest", "Guest", -1), scn=scn, until=6)
    assert one.changes("gate", "open")[-1] == (3.3, False)
    assert one.deepest_overlap() < 1e-3 and one.end("guest") == (2, 0) and not one.missed


def test_a_door_does_not_shut_on_a_robot_nor_right_before_one(run):
    scn = "behaviour Shuts for { d: Door; d.open } { after 1.5 s: change d.open to false }"
    cart, gate = put("cart", "Cart", -1.2), put("gate", "Door", open=True)
    one = run("", cart, gate, scn=scn, body="return {'command': {'speed': 0.5}}", until=4)
    ((shut, _),) = one.changes("gate", "open")
    assert one.track("cart")[shut][0] >= 0.25 and one.deepest_overlap() < 0


def test_a_door_that_has_waited_for_a_robot_closes_only_once_its_condition_holds_again(run):
    scn = """behaviour Shuts for { d: Door; d.open } {
      after 1.5 s: change d.uses to 1
      when not exists { c: Cart; gap(c, d) <= 0.15 m }: change d.open to false
    }"""
    cart, gate = put("cart", "Cart", -1.2), put("gate", "Door", open=True, uses=0)
    one = run("", cart, gate, scn=scn, body="return {'command': {'speed': 0.5}}", until=5)
    ((shut, _),) = one.changes("gate", "open")
    assert one.track("cart")[shut][0] > 0.25 + 0.15


def test_a_written_change_that_waits_for_room_is_late(run):
    cart, gate = put("cart", "Cart"), put("gate", "Door", open=True)
    one = run("at 0.1 s: change gate.open to false", cart, gate, body="return {'command': {'speed': 0.3}}", until=3)
    assert one.missed == ["event 1 (change gate) came at 1.1 s instead of 0.1 s, as it had found no room"]


def test_to_change_a_robots_battery_does_not_disturb_its_driving(run):
    body = "return {'command': {'speed': 0.77, 'turn': 0.31}}"
    drained = run("", CART, scn=DRAIN.replace("1 s", "0.1 s"), body=body, until=3)
    assert drained.track("cart") == run("", CART, body=body, until=3).track("cart")
