from functools import cache
from itertools import pairwise

import pytest

from situate.generate.settings import ClutterSettings
from situate.model import expression as e
from situate.model.event import Appear, Change, Disappear, Drop, Follow, late_objects
from situate.model.wording import describe
from situate.placement.scene import place
from tests.generate.dense.test_dense_missions import EXCUSED, PATIENT
from tests.generate.dense.test_shifts import BLINKING, FOR_TWO, arrivals_awaited, maker_of, sends
from tests.generate.missions.nursery import GLASSHOUSE, TURTLE
from tests.projects import specification

pytestmark = pytest.mark.slow

SEEING = """
message seen(who: Gardener)
perceive seen(g) when { r: Barrow; g: Gardener; distance(r, g) <= 2 m }
behaviour Dodges for { g: Gardener; r: Barrow } { when distance(g, r) < 0.6 m: move g until distance(g, r) > 1 m }
"""

ASKING = """
action shoo()
behaviour Leaves for { g: Gardener; r: Barrow } { when occurs shoo() of r: move g until distance(g, r) > 3 m }
assume Free for { g: Gardener; t: Gate }:
  always (gap(g, t) <= 0.4 m implies eventually [0 s, 9 s] not (gap(g, t) <= 0.4 m))
"""

RECHARGING = """
message low()
message full()
perceive low() when { r: Barrow; r.charge < 20 }
perceive full() when { r: Barrow; r.charge >= 30 }
scenario Recharges { trigger { A -> SUT: low() } assert within DEADLINE { A -> SUT: full() } }
"""


@cache
def busy(model, *, has_peer=False):
    return maker_of(model).busy_shift(200, has_peer=has_peer)


def latest_marks(test):
    """For each stretch of the way that has an interruption, the metres at which it comes at the latest."""
    cues = (event.when for event in test.events if isinstance(event.when, e.Or))
    return sorted({cue.operands[-1].right.value for cue in cues if "travelled" in describe(cue.operands[-1])})


def test_each_order_waits_for_one_more_arrival_and_for_nothing_else():
    test = busy(BLINKING)
    awaited = [arrivals_awaited(test, order) for order in sends(test, "goTo")]
    assert len(awaited) > 10 and awaited == list(range(len(awaited)))
    assert {type(test.events[order.after]).__name__ for order in sends(test, "goTo")[1:]} == {"Send"}


def test_a_robot_that_is_stuck_is_interrupted_no_more():
    test = busy(BLINKING)
    assert len(sends(test, "hold")) > 5
    for hold in sends(test, "hold"):
        while hold.when is None:
            hold = test.events[hold.after]
        assert all("travelled" in describe(case) for case in hold.when.operands)


def test_a_nearer_deadline_gets_fewer_interruptions():
    def least_gap(model):
        return min(later - earlier for earlier, later in pairwise(latest_marks(busy(model))))

    assert least_gap(BLINKING) < 3 < least_gap(BLINKING.replace("within 90 s", "within 42 s"))


def test_faults_leave_the_robot_time_to_recover():
    times = [event.at for event in busy(BLINKING).events if isinstance(event, Drop)]
    assert len(times) > 15 and min(later - earlier for earlier, later in pairwise(times)) >= 6.9


@pytest.mark.parametrize(("deadline", "is_diverted"), [("90 s", True), ("30 s", False)])
def test_the_battery_runs_low_only_if_its_deadline_leaves_time_for_the_interruptions(deadline, is_diverted):
    test = busy(EXCUSED + RECHARGING.replace("DEADLINE", deadline))
    assert any(isinstance(event, Change) for event in test.events) == is_diverted


def test_the_subject_is_never_sent_to_where_the_other_robot_rests():
    test = busy(FOR_TWO, has_peer=True)
    subject, peer = test.subjects
    targets = {subject: [], peer: []}
    for order in sends(test, "goTo"):
        targets[order.receiver].append(order.arguments[0].object)
    assert len(targets[peer]) > 2 and len(set(targets[subject])) == 2
    assert targets[peer][-1] not in targets[subject]
    assert {hold.receiver for hold in sends(test, "hold")} == {subject}


def test_whoever_comes_leaves_the_other_robot_room_to_stop_too():
    test = busy(FOR_TWO, has_peer=True)
    conditions = [describe(condition) for condition in test.spatial]
    assert late_objects(test.events)
    for id in late_objects(test.events):
        assert f"gap({test.subjects[1]}, {id}) >= 0.63 m" in conditions


def test_two_robots_with_two_targets_get_no_busy_shift_and_nor_does_a_mission_of_several_steps():
    assert busy(FOR_TWO.replace("  third: Bench; third at (5 m, 2 m, 0 deg)\n", ""), has_peer=True) is None
    assert busy(GLASSHOUSE.replace("within 40 s", "within 90 s")) is None


@pytest.mark.parametrize("clutter", [None, ClutterSettings(["Gardener"])])
def test_something_stays_in_the_way_only_if_the_settings_allow_it(clutter):
    maker = maker_of(PATIENT, clutter=clutter)
    _, second = maker.busy_shift(30), maker.busy_shift(30)
    gardeners = {item.id for item in second.objects if item.type == "Gardener"}
    assert bool(gardeners - set(late_objects(second.events))) == bool(clutter)


def test_company_stays_for_long_and_leaves_in_time():
    """Nothing makes the gardener leave when asked, so it bars no gate."""
    escorted, stood_by, hindered = maker_of(PATIENT + SEEING).with_one_object()
    assert any(isinstance(event, Follow) for event in escorted.events)
    came = next(index for index, event in enumerate(stood_by.events) if isinstance(event, Appear))
    assert (sends(stood_by, "goTo")[1].after, sends(stood_by, "goTo")[1].delay) == (came, 40)
    for test in escorted, stood_by, hindered:
        last = max(event.delay for event in test.events if isinstance(event, Disappear))
        assert 30 < last < 60


def test_an_obstacle_comes_in_the_step_in_which_the_sensor_fails():
    (test,) = maker_of(BLINKING).with_one_object()
    drops = [event for event in test.events if isinstance(event, Drop)]
    assert len(drops) == 3
    assert all(isinstance(test.events[drop.after], Appear) and drop.delay == 0 for drop in drops)


def test_one_who_makes_way_when_asked_bars_the_gate_just_outside_what_the_assumption_keeps_free():
    model = PATIENT + SEEING + ASKING
    (test,) = (one for one in maker_of(model).with_one_object() if "bars gate" in one.why)
    gardener = next(one for one in place(specification(TURTLE, model), test, 0).objects if one.type == "Gardener")
    assert (abs(gardener.x), gardener.y) == pytest.approx((0.05 + 0.4 + 0.2 + 0.03, 0), abs=0.01)
    leavings = [event for event in test.events if isinstance(event, Disappear)]
    assert len(leavings) > 1 and all(event.when is not None for event in leavings) and not test.breaks


def test_one_who_might_not_listen_bars_nothing():
    model = PATIENT + SEEING + ASKING.replace("when occurs shoo() of r:", "when occurs shoo() of r and r.charge > 90:")
    assert not any("bars" in test.why for test in maker_of(model).with_one_object())
