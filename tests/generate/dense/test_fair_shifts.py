"""Shifts and company leave a sound controller a way to pass, also in projects that are unlike the examples."""

from itertools import islice

import pytest

from situate.coverage.agency import Agency
from situate.generate.dense.barring import makes_way_when_asked
from situate.generate.missions.pace import Pace
from situate.generate.strategies.dense import fresh_tests
from situate.model.event import Appear, Delay, Disappear, Drop, Fault
from tests.generate.dense.test_busy_shifts import ASKING, SEEING
from tests.generate.dense.test_dense_missions import PATIENT
from tests.generate.dense.test_shifts import maker_of, sends
from tests.generate.missions.nursery import TURTLE
from tests.projects import specification

pytestmark = pytest.mark.slow


def faults(test):
    return [event for event in test.events if isinstance(event, Fault)]


def test_no_test_ends_amid_a_job_if_the_arrival_has_no_deadline():
    model = PATIENT.replace("within 90 s ", "") + SEEING + ASKING
    maker = maker_of(model)
    rows = islice(fresh_tests(specification(TURTLE, model), seed=0, duration=20), 1)
    assert maker.busy_shift(60) is None
    for test in *rows, maker.shift(60), *maker.with_one_object():
        assert len(sends(test, "goTo")) == 1 and test.assignments[0].done is not None


@pytest.mark.parametrize(
    ("demand", "may_end"), [("gap(r, east) <= 0 m", False), ("occurs arrived(_)", False), ("r.beeping", True)]
)
def test_it_may_if_what_has_no_deadline_takes_no_driving(demand, may_end):
    model = PATIENT + f"property Sometime for {{ r: Barrow }}: always (r.charge < 20 implies eventually {demand})"
    assert Pace(specification(TURTLE, model)).may_end_amid_job == may_end


def test_one_who_steps_into_the_way_leaves_even_if_there_is_time_for_only_one_stay():
    slowly = PATIENT.replace("[0 s, 1 s] r.speed", "[0 s, 5 s] r.speed").replace("within 90 s", "within 49 s")
    (test,) = (one for one in maker_of(slowly + SEEING).with_one_object() if "again and again" in one.why)
    comings = [event for event in test.events if isinstance(event, Appear | Disappear)]
    assert len(comings) <= 4 and isinstance(comings[-1], Disappear)


def test_no_obstacle_comes_just_as_the_commands_fail():
    tests = maker_of(PATIENT + "tolerate { freeze command for 2 s; drop sensor lidar for 1 s }").with_one_object()
    assert {fault.channel for test in tests for fault in faults(test)} == {"sensor"}


def test_a_fault_that_would_use_up_the_deadline_is_left_out():
    maker = maker_of(PATIENT + "tolerate { drop sensor pose for 50 s; drop sensor lidar for 1 s }")
    tests = maker.busy_shift(100), maker.shift(60), maker.shift(60), *maker.with_one_object()
    assert {fault.name for test in tests for fault in faults(test)} == {"lidar"}


@pytest.mark.parametrize(
    ("fault", "kind", "is_once"), [("delay knock by 1 s", Delay, True), ("drop knock", Drop, False)]
)
def test_faults_that_would_add_up_do_not_wait_for_the_same_action(fault, kind, is_once):
    maker = maker_of(PATIENT + f"tolerate {{ {fault} for 2 s }}")
    *_, third = (maker.busy_shift(60) for _ in range(3))
    assert {type(one) for one in faults(third)} == {kind} and (len(faults(third)) == 1) == is_once


def test_a_busy_shift_has_no_message_about_one_who_may_have_left():
    greeting = (
        "message greet(who: Gardener)\n"
        "property Greets for { r: Barrow }: always (occurs greet(_) implies eventually [0 s, 1 s] r.beeping)\n"
    )
    test = maker_of(PATIENT + SEEING + greeting).busy_shift(200)
    comers = {event.object for event in test.events if isinstance(event, Appear)}
    assert comers and comers.isdisjoint(send.arguments[0].object for send in sends(test, "greet"))


def test_one_with_no_shape_bars_the_gate_and_no_hedge():
    model = PATIENT.replace("shape Gardener: disc(0.2 m)\n", "") + SEEING + ASKING
    whys = [test.why for test in maker_of(model).with_one_object() if " bars " in test.why]
    assert len(whys) == 1 and "bars gate" in whys[0]


@pytest.mark.parametrize(
    ("events", "makes_way"),
    [
        ("when occurs shoo() of r: move g until distance(g, r) > 3 m", True),
        ("when occurs shoo() of r: change r.charge to 1; after 2 s: disappear g", True),
        ("when occurs arrived(_) of r: move g until distance(g, r) > 3 m", False),
        ("when occurs knock(gate) of r: move g until distance(g, r) > 3 m", False),
        ("when occurs shoo() of r: move g following r", False),
        ("when occurs shoo() of r: change r.charge to 1; after 1 min: disappear g", False),
        ("when occurs shoo() of r: change r.charge to 1; when gate.open: disappear g", False),
    ],
)
def test_only_one_who_leaves_soon_at_a_plain_request_may_bar_a_place(events, makes_way):
    model = PATIENT + f"action shoo()\nbehaviour Answers for {{ g: Gardener; r: Barrow }} {{ {events} }}"
    assert makes_way_when_asked(Agency(specification(TURTLE, model)), "Gardener") == makes_way
