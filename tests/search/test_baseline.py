from itertools import pairwise

from situate.model.context import AbstractTest, ContextObject
from situate.model.event import Appear, Change, Disappear, Move, Send
from situate.search.assessment import interval
from situate.search.baseline import cut_down, matched
from situate.search.reductions import without_events


def cart(charge, *events, until=None):
    return AbstractTest(objects=(ContextObject("cart", "Cart", {"charge": charge}),), events=events, until=until)


def test_random_partners_have_the_same_lengths_and_kinds_of_event():
    generated = [cart(50, Send("go"), Change("cart", "charge", 5), until=2.0 + index % 7) for index in range(40)]
    drawn = [cart(80, Move("cart", at=1), Send("go", after=0, delay=8), until=10.0)] * 30
    partners = matched(generated, drawn, 6.0, seed=0)
    assert [test.until for test in partners] == [test.until for test in generated]
    events = [(test, event) for test in partners for event in test.events]
    assert {type(event) for _, event in events} == {Send, Change}
    assert {event.value for _, event in events if isinstance(event, Change)} == {5, 50, 80}
    assert all(event.at + event.delay <= test.until for test, event in events)


def test_a_busy_test_gets_a_partner_as_busy_whose_objects_come_and_go_by_turns():
    visits = [kind("cart", at=index) for index in range(10) for kind in (Appear, Disappear)]
    (partner,) = matched([cart(50, *visits, until=30.0)], [cart(80, until=5.0)], 6.0, seed=0)
    assert len(partner.events) >= 20 and 20 < partner.events[-1].at <= 30
    assert all(type(one) is not type(other) and one.at <= other.at for one, other in pairwise(partner.events))


def test_a_suite_is_cut_down_to_cheap_tests_that_tick_everything():
    ticks = {0: "abc", 1: "ab", 2: "c", 3: "a", 4: ""}
    assert cut_down(ticks, [600, 1, 1, 1, 1]) == [1, 2]


def test_what_followed_a_removed_event_keeps_its_time():
    test = cart(1, Send("a", at=1), Send("b", after=0, delay=2), Appear("x", after=1, delay=0.5), Send("c", after=2))
    assert without_events(test, {0, 1}).events == (Appear("x", at=1, delay=2.5), Send("c", after=0))


def test_intervals_are_students_and_stay_within_what_can_be():
    assert interval([10, 12, 14, 11, 13], 0, 30) == (10.04, 13.96)
    assert interval([0, 1], 0, 3) == (0, 3)
    assert interval([4], 0, 9) is None
