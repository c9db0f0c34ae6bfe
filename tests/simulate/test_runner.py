import math

import pytest
from msgspec.structs import replace

from situate.model import event as e
from situate.model.context import ContextLink
from situate.model.expression import Argument, Compare, Constant, Measure, Occurs, Read
from situate.simulate.adapter import SimulationError
from tests.benches import GREETS, PYTHON, rows, scene_of, thing

FORWARD = "return {'command': {'speed': 0.5}}"


def apart(operator, metres, a="cart", b="guest"):
    return Compare(operator, Measure("distance", (a, b)), Constant(metres))


def times(trace, kind, **wanted):
    return [row["t"] for row in rows(trace, kind, **wanted)]


def state(trace, id, t=math.inf):
    values = {}
    for row in rows(trace, id=id):
        if row["t"] <= t:
            values |= row.get("values", {})
    return values


def test_the_controller_sees_only_the_time_its_id_its_sensors_and_its_messages(play):
    body = """
    assert set(observation) == {'t', 'id', 'sensors', 'messages'} and observation['id'] == 'cart'
    assert messages == ([{'name': 'seen', 'args': {'who': 'guest', 'range': 1.5}, 'from': None}] if t == 0 else [])
    return {'actions': [{'name': 'greet', 'args': {'who': m['args']['who']}} for m in messages]}
    """
    trace, played = play(scene_of(thing("Guest", 1.5)), body)
    assert [(row["name"], row.get("from"), row.get("to")) for row in rows(trace, "message")] == [
        ("seen", None, "cart"),
        ("greet", "cart", None),
    ]
    assert rows(trace)[-1] == {"kind": "end", "t": 2.0} and not played.missed


def test_every_step_is_an_instant_even_if_nothing_moves(play):
    trace, _ = play(scene_of(until=0.5))
    assert sorted({row["t"] for row in rows(trace)}) == [0, 0.1, 0.2, 0.3, 0.4, 0.5]


def test_what_has_not_moved_keeps_its_planned_pose_to_the_last_digit(play):
    trace, _ = play(scene_of(thing("Crate", math.e, 1 / 3, 1 / 7), cart=thing("Cart", 1 / 9)))
    assert not any(row.get("values") for row in rows(trace, "change"))


def test_a_command_stays_in_force(play):
    trace, _ = play(scene_of(), "return {'command': {'speed': 0.5}} if t == 0 else {}")
    assert state(trace, "cart")["speed"] == pytest.approx(0.5)


def test_what_is_hidden_is_not_perceived(play):
    trace, _ = play(scene_of(thing("Crate", 0.9), thing("Guest", 1.8)))
    assert not rows(trace, "message")


def test_a_rule_can_repeat_and_lag(play):
    rule = "perceive go() when { g: Guest } every 0.5 s after 0.2 s"
    trace, _ = play(scene_of(thing("Guest", 4), until=1.5), scn=rule)
    assert times(trace, "message") == [0.2, 0.7, 1.2]


def test_a_dropped_message_leaves_no_record_and_a_delayed_one_comes_late(play):
    faults = e.Drop("go", 0.5, at=0.5), e.Delay("go", 0.3, 0.2, at=1.0)
    sends = (e.Send("go", at=t) for t in (0.4, 0.5, 0.9, 1.0, 1.2))
    trace, _ = play(scene_of(events=(*faults, *sends)))
    assert times(trace, "message") == [0.4, 1.2, 1.3]


def test_events_follow_each_other_at_the_first_step_that_is_due(play):
    events = (
        e.Change("cart", "charge", 7, at=0.3),
        e.Send("seen", (Argument("who", "guest"), Argument("range", value=Read("guest", "x"))), after=0, delay=0.15),
        e.Disappear("guest", after=1, delay=0.1),
    )
    trace, _ = play(scene_of(thing("Guest", 4), events=events))
    assert times(trace, "change", values={"charge": 7}) == [0.3]
    assert times(trace, "message", args={"who": "guest", "range": 4}) == [0.5]
    assert times(trace, "disappear") == [0.6]


def test_an_event_can_wait_for_an_action(play):
    body = "return {'actions': [{'name': 'beep'}] * (t == 0.7)}"
    trace, _ = play(scene_of(events=(e.Send("go", when=Occurs("beep")),)), body)
    assert times(trace, "message", name="go") == [0.8]


def test_an_object_appears_when_the_subject_nears_its_planned_place(play):
    scene = scene_of(thing("Guest", 2, 1), events=(e.Appear("guest", when=apart("<=", 1.5)),), until=3.0)
    trace, _ = play(scene, FORWARD)
    (t,) = times(trace, "appear", id="guest")
    before, then = (math.dist((state(trace, "cart", at)["x"], 0), (2, 1)) for at in (t - 0.05, t))
    assert before > 1.5 >= then
    assert (state(trace, "guest")["x"], state(trace, "guest")["y"]) == (2, 1)


def test_an_object_appears_elsewhere_if_the_subject_has_left_its_conditions_behind(play):
    scene = scene_of(thing("Guest", -0.9), events=(e.Appear("guest", at=4),), spatial=(apart("<=", 1),), until=4.0)
    trace, _ = play(scene, FORWARD)
    cart, guest = state(trace, "cart", 4), state(trace, "guest")
    assert cart["x"] > 1.5 and 0.45 <= math.dist((cart["x"], cart["y"]), (guest["x"], guest["y"])) <= 1
    assert play(replace(scene, test="renamed"), FORWARD)[0] == trace


def test_an_event_that_finds_no_room_is_an_error(play):
    scene = scene_of(thing("Guest", 1), events=(e.Appear("guest"),), spatial=(apart("<=", 0.1),))
    with pytest.raises(SimulationError, match=r"not set up as planned: event 1 \(appear guest\) found no room"):
        play(scene)


def test_a_walker_catches_up_with_the_subject_and_touches_nothing(play):
    events = e.Move("guest", (apart("<=", 0.8),), 1.5), e.Send("go", after=0)
    scene = scene_of(thing("Guest", -4), thing("Crate", -2), events=events, until=8.0)
    trace, _ = play(scene, FORWARD)
    (arrival,) = times(trace, "message", name="go")
    cart, guest = state(trace, "cart", arrival), state(trace, "guest", arrival)
    assert math.dist((cart["x"], cart["y"]), (guest["x"], guest["y"])) <= 0.8 and guest["speed"] == 0
    for step in range(80):
        guest = state(trace, "guest", step / 10)
        assert math.hypot(max(abs(guest["x"] + 2) - 0.5, 0), max(abs(guest["y"]) - 0.5, 0)) >= 0.25


@pytest.mark.parametrize(("heading", "stop"), [(0, 4.7), (math.pi, 0.45)])
def test_an_object_with_a_speed_goes_on_until_it_meets_a_wall_or_the_subject(play, heading, stop):
    trace, _ = play(scene_of(thing("Guest", 3, 0, heading, speed=1.0), until=4.0))
    assert state(trace, "guest")["x"] == pytest.approx(stop) and state(trace, "guest")["speed"] == 0


def test_links_come_with_their_objects_and_their_events(play):
    link = "guest", "carries", "crate"
    events = e.Appear("guest", at=0.2), e.Disappear("guest", at=0.4), e.Appear("guest", at=0.6), e.Unlink(*link, at=1)
    scene = scene_of(thing("Guest", 4), thing("Crate", -3), links=(ContextLink(*link),), events=events)
    trace, _ = play(scene)
    assert times(trace, "link") == [0.2, 0.6] and times(trace, "unlink") == [1]
    trace, _ = play(replace(scene, events=(e.Link(*link, at=0.5),)))
    assert times(trace, "link") == [0.5]


def test_a_run_goes_on_for_the_deadlines(play):
    trace, _ = play(scene_of(), scn=GREETS)
    assert times(trace, "end") == [3]


@pytest.mark.parametrize(
    "requirement",
    [
        "scenario Late { trigger { U -> SUT: go() }\n assert within 100 s { SUT -> U: beep() } }",
        "property Late: always (occurs go() implies eventually [0 s, 100 s] occurs beep())",
    ],
)
def test_a_long_deadline_lengthens_only_the_runs_in_which_it_is_pending(play, requirement):
    def end(events, beep):
        body = f"return {{'actions': [{{'name': 'beep'}}] * (t == {beep})}}"
        return times(play(scene_of(events=events), body, requirement)[0], "end")[0]

    go = (e.Send("go", at=1),)
    assert end((), 0) == 2
    assert 9 <= end(go, 9) <= 20
    assert 101 <= end(go, -1) <= 102


def test_a_long_deadline_that_has_passed_does_not_lengthen_the_run(play):
    late = "property Late: always (occurs go() implies eventually [0 s, 10 s] occurs beep())"
    trace, _ = play(scene_of(events=(e.Send("go", at=1),), until=12), scn=late)
    assert times(trace, "end") == [12]


def test_a_test_with_no_length_of_its_own_outlasts_its_timed_events(play):
    trace, _ = play(scene_of(events=(e.Send("go", at=30),), until=None))
    assert times(trace, "message") == [30] and times(trace, "end") == [32]


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("1 / 0", r"at 0 s the controller raised ZeroDivisionError: division by zero \(controller.py:8\)"),
        ("import json; json.loads('')", r"raised JSONDecodeError.*\(controller.py:8\)"),
        ("sys.exit(0)", "raised SystemExit"),
        ("return None", "Expected `object`, got `null`"),
        ("return {'speed': 1}", "unknown field `speed`"),
        ("return {'command': {'speed': float('nan')}}", "NaN, infinity or null"),
        ("return {'command': {'speed': 'fast'}}", "sent a bad command"),
        ("return {'command': {'sped': 1}}", "unknown field `sped`.*takes 'speed'"),
        ("return {'command': {'speed': object()}}", "not JSON"),
        ("return {'actions': [{'name': 'bep'}]}", "not declared; did you mean 'beep'"),
        ("return {'actions': [{'name': 'go'}]}", "not declared"),
        ("return {'actions': [{'name': 'greet'}]}", r"where it takes \['who'\]"),
        ("return {'actions': [{'name': 'greet', 'args': {'who': 'nobody'}}]}", "not the id of an object"),
    ],
)
def test_a_controller_that_makes_no_sense_fails_the_run(play, body, complaint):
    with pytest.raises(SimulationError, match=complaint):
        play(scene_of(), body)


def test_a_misspelt_class_gets_a_suggestion(play):
    with pytest.raises(SimulationError, match="has no class 'Controler'; did you mean 'Controller'"):
        play(scene_of(), toml=PYTHON.replace(":Controller", ":Controler"))


def test_a_controller_may_answer_with_numpy_values(play):
    trace, _ = play(
        scene_of(), "import numpy; return {'command': {'speed': numpy.float32(0.5), 'turn': numpy.zeros(1)[0]}}"
    )
    assert state(trace, "cart")["x"] > 0.5
