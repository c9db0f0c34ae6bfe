from functools import cache
from itertools import islice

import pytest

from situate.generate.strategies.dense import fresh_tests
from situate.model.event import Appear, Change, Disappear, Send
from situate.model.expression import And, Or, free_objects
from tests.generate.missions.nursery import SITE, TURTLE
from tests.projects import specification

PATIENT = SITE.replace("within 40 s", "within 90 s")
EXCUSED = PATIENT.replace(
    "{ SUT -> A: arrived(b) }", "{ alt { SUT -> A: arrived(b) } else { A -> SUT: goTo(_, _, _) } }"
)

pytestmark = pytest.mark.slow


@cache
def dense(model, count=3):
    return list(islice(fresh_tests(specification(TURTLE, model), seed=0, duration=20), count))


def further_orders(model):
    orders = ([one for one in test.events if isinstance(one, Send) and one.name == "goTo"] for test in dense(model))
    return [order for own in orders for order in own[1:]]


def waits_for_arrival(order):
    return getattr(order.when, "name", None) == "arrived"


def test_the_robot_gets_a_new_order_after_each_and_the_way_clears_again():
    assert len(dense(PATIENT)) == 3
    for test in dense(PATIENT):
        kinds = [type(event) for event in test.events]
        assert test.assignments[0].mission == "Carry" and test.assignments[0].done is None
        assert kinds.count(Appear) == kinds.count(Disappear) > 0 and not test.breaks
    assert {order.arguments[0].object for order in further_orders(PATIENT)} == {"east", "west"}


def test_an_order_is_replaced_only_if_that_excuses_the_robot():
    assert all(map(waits_for_arrival, further_orders(PATIENT)))
    assert not all(map(waits_for_arrival, further_orders(EXCUSED)))


def test_a_value_that_drifts_is_set_just_past_its_bound_and_may_stay_there():
    charges = [[event.value for event in test.events if isinstance(event, Change)] for test in dense(PATIENT)]
    assert {value for own in charges for value in own} == {19.2, 80}
    assert any(own[-1:] == [19.2] for own in charges)


def test_a_deadline_that_leaves_no_time_for_disturbances_gets_no_dense_test():
    assert not dense(SITE.replace("within 40 s", "within 25 s"))


def test_whoever_comes_is_bound_to_a_zone_around_the_robot():
    for test in dense(PATIENT):
        zones = [condition for condition in test.spatial if isinstance(condition, Or)]
        comers = {event.object for event in test.events if isinstance(event, Appear)}
        assert comers <= set(free_objects(And(tuple(zones))))
