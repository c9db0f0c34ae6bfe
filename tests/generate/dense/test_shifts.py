from functools import cache
from itertools import pairwise

import pytest

from situate.generate.dense.maker import DenseMaker
from situate.generate.suite import Suite, SuiteOptions
from situate.model.event import Appear, Disappear, Drop, Send
from situate.model.wording import describe
from situate.placement.scene import place
from tests.generate.dense.test_dense_missions import EXCUSED, PATIENT
from tests.generate.missions.nursery import APART, GLASSHOUSE, SITE, TURTLE
from tests.projects import specification

pytestmark = pytest.mark.slow

BLINKING = PATIENT + "tolerate { drop sensor lidar for 1 s }\n"
FOR_TWO = EXCUSED.replace("  east: Bench;", "  third: Bench; third at (5 m, 2 m, 0 deg)\n  east: Bench;") + APART


def maker_of(model, **options):
    suite = Suite(specification(TURTLE, model), SuiteOptions(**options))
    return DenseMaker(suite, (), suite.random("dense")).shifts


@cache
def shifts(model, count=3):
    maker = maker_of(model)
    return [maker.shift(150) for _ in range(count)]


def sends(test, name):
    return [event for event in test.events if isinstance(event, Send) and event.name == name]


def lineage(test, event):
    """The event, the one that it follows, and so on."""
    yield event
    while event.after is not None:
        event = test.events[event.after]
        yield event


def arrivals_awaited(test, event):
    return sum(getattr(one.when, "name", None) == "arrived" for one in lineage(test, event))


def test_each_further_order_waits_for_one_more_arrival():
    for test in shifts(BLINKING):
        awaited = [arrivals_awaited(test, order) for order in sends(test, "goTo")]
        assert len(awaited) > 2 and awaited == list(range(len(awaited)))


def test_an_arrival_at_another_bench_brings_no_order_that_would_excuse_it():
    waits = 0
    for test in shifts(BLINKING):
        for before, order in pairwise(sends(test, "goTo")):
            ending = next(one.when for one in lineage(test, order) if getattr(one.when, "name", None) == "arrived")
            assert ending.arguments[0].object == before.arguments[0].object
            waits += 1
    assert waits > 6


def test_a_robot_is_called_back_only_if_a_new_order_excuses_it():
    assert ["called back" in test.why for test in shifts(EXCUSED)] == [False, True, False]
    assert not any("called back" in test.why for test in shifts(BLINKING))


def test_jobs_are_interrupted_as_the_robot_halts():
    cues = [describe(one.when) for test in shifts(EXCUSED) for one in test.events if one.when]
    assert any("gap(barrow, east) <= 0 m and barrow.speed <= " in cue for cue in cues)


def test_one_shift_works_each_message_many_times_in_a_row():
    assert [len(sends(test, "hold")) >= 35 for test in shifts(BLINKING)] == [False, False, True]


def test_jobs_are_interrupted_at_the_gate_and_at_the_bench():
    cues = " ".join(describe(one.when) for test in shifts(BLINKING) for one in test.events if one.when)
    assert "gap(barrow, gate) <= 0 m" in cues and "gap(barrow, east)" in cues


def test_faults_come_in_several_jobs_of_a_shift():
    jobs = [
        (number, arrivals_awaited(test, event))
        for number, test in enumerate(shifts(BLINKING))
        for event in test.events
        if isinstance(event, Drop)
    ]
    assert len(set(jobs)) > len({number for number, _ in jobs})


def test_somebody_takes_the_target_and_leaves_whatever_the_robot_does():
    test = shifts(BLINKING)[1]
    came = next(index for index, event in enumerate(test.events) if isinstance(event, Appear))
    objects = {one.id: one for one in place(specification(TURTLE, BLINKING), test, 0).objects}
    taker, target = objects[test.events[came].object], objects[sends(test, "goTo")[0].arguments[0].object]
    assert abs(complex(taker.x - target.x, taker.y - target.y)) <= 0.21
    assert any(isinstance(one, Disappear) and one.after == came and one.when is None for one in test.events)


def test_a_mission_of_several_steps_is_interrupted_once_and_ends_as_it_says():
    (test,) = shifts(GLASSHOUSE.replace("within 40 s", "within 90 s"), 1)
    assert len(sends(test, "goTo")) == 2 < len(test.events) and test.assignments[0].done is not None


def test_a_tight_deadline_gets_no_shift():
    assert shifts(SITE.replace("within 40 s", "within 25 s"), 1) == [None]


@cache
def meetings():
    return list(maker_of(FOR_TWO).meetings())


def test_in_a_meeting_one_robot_alone_is_held_and_let_go():
    held = {test.why.rpartition("interrupts ")[2]: test for test in meetings() if sends(test, "hold")}
    assert len(held) == 4
    for moment, test in held.items():
        robot = test.subjects[moment == "the one that waits."]
        assert len(test.subjects) == 2 and not test.breaks
        assert {one.receiver for one in (*sends(test, "hold"), *sends(test, "resume"))} == {robot}
    assert len(sends(held["the first, again and again."], "hold")) > 2


def test_two_robots_swap_their_targets_and_meet_again():
    (swapped,) = (test for test in meetings() if len(sends(test, "goTo")) == 4)
    assert len({(order.receiver, order.arguments) for order in sends(swapped, "goTo")}) == 4


def test_each_robot_is_diverted_whichever_end_it_comes_from():
    diverted = set()
    for test in meetings():
        if len(orders := sends(test, "goTo")) == 3:
            robot = orders[-1].receiver
            start = next(one for one in place(specification(TURTLE, FOR_TWO), test, 0).objects if one.id == robot)
            diverted.add((robot == test.subject, start.x > 0))
    assert len(diverted) == 4
