from itertools import pairwise

import situate
from situate.campaign.pipeline import Request
from situate.campaign.scene_suite import abstract_tests
from situate.campaign.workspace import ignore_progress
from situate.generate.rehearsal import rehearse
from situate.model.context import AbstractTest, ContextObject
from situate.model.event import Appear, Change, Disappear, Drop, Move, Send
from situate.oracle.judge import judge
from situate.placement.scene import place
from situate.search.assessing.assessment import interval
from situate.search.assessing.baseline import matched
from situate.search.assessing.cutting import cut_down
from situate.search.reductions import without_events
from situate.simulate.job import earliest_times
from tests.projects import specification, write_project

PLAIN = specification(":Cart a owl:Class .")
CLASSES = ":Cart a owl:Class . :Crate a owl:Class ; owl:disjointWith :Cart ."
HALL = """
subject Cart
shape Cart: disc(0.3 m)
shape Crate: disc(0.2 m)
message go()
message stop()
message release()
action arrived()
site { shelf: Crate; shelf at (5 m, 5 m, 0 deg) }
base { cart: Cart; cart at (0 m, 0 m, 0 deg); at 0.2 s: send release() }
mission Fetch for 60 s {
  at 0.5 s: send go()
  done when distance(cart, shelf) <= 1 m
}
assume Released: always (occurs stop() implies eventually [1 s, 3 s] occurs release())
tolerate { drop go for 1 s .. 2 s }
test Busy {
  Fetch
  box: Crate; box at (-4 m, 0 m, 0 deg)
"""


def cart(charge, *events, until=None):
    return AbstractTest(objects=(ContextObject("cart", "Cart", {"charge": charge}),), events=events, until=until)


def test_random_partners_have_the_same_lengths_and_kinds_of_event():
    generated = [cart(50, Send("go"), Change("cart", "charge", 5), until=2.0 + index % 7) for index in range(40)]
    drawn = [cart(80, Move("cart", at=1), Send("go", after=0, delay=8), until=10.0)] * 30
    partners = matched(PLAIN, generated, drawn, 6.0, seed=0)
    assert [test.until for test in partners] == [test.until for test in generated]
    events = [(test, event) for test in partners for event in test.events]
    assert {type(event) for _, event in events} == {Send, Change}
    assert {event.value for _, event in events if isinstance(event, Change)} == {5, 50, 80}
    assert all(event.at + event.delay <= test.until for test, event in events)


def test_a_busy_test_gets_a_partner_as_busy_whose_objects_come_and_go_by_turns():
    visits = [kind("cart", at=index) for index in range(10) for kind in (Appear, Disappear)]
    (partner,) = matched(PLAIN, [cart(50, *visits, until=30.0)], [cart(80, until=5.0)], 6.0, seed=0)
    assert len(partner.events) >= 20 and 20 < partner.events[-1].at <= 30
    assert all(type(one) is not type(other) and one.at <= other.at for one, other in pairwise(partner.events))


def test_the_base_scenes_events_keep_their_times_in_a_longer_partner():
    model = specification(":Cart a owl:Class .", "message go()\nbase { cart: Cart; at 1 s: send go() }")
    start = Send("go", at=1)
    drawn = [cart(80, start, Send("go", at=2), until=5.0)]
    (partner,) = matched(model, [cart(50, start, until=50.0)], drawn, 6.0, seed=0)
    assert [event.at for event in partner.events[:2]] == [1, 20]


def test_a_dense_missions_partner_keeps_the_mission_the_assumptions_and_the_site(tmp_path):
    effects = "appear box", "send stop()", "disappear box", "drop go for 2 s", "send release()"
    row = "".join(f"  at {1 + index / 10:g} s: {effects[index % 5]}\n" for index in range(100))
    project = situate.open_project(write_project(tmp_path, CLASSES, HALL + row + "}"))
    hall = project.specification
    generated, _ = abstract_tests(project, Request(strategies=["written"]), 0, (), ignore_progress)
    drawn, _ = abstract_tests(project, Request(strategies=["random"], budget=2), 0, (), ignore_progress)
    (model,), (partner,) = generated, matched(hall, generated, drawn, 6.0, seed=0)
    assert [one.mission for one in partner.assignments] == ["Fetch"] and partner.until == model.until
    assert [event.at for event in partner.events if isinstance(event, Send) and event.name == "go"] == [0.5]
    assert len(partner.events) >= len(model.events)
    assert {type(event) for event in partner.events} == {Appear, Disappear, Send, Drop}
    assert all(getattr(event, "object", None) not in ("shelf", "cart") for event in partner.events)
    times = zip(partner.events, earliest_times(partner.events), strict=True)
    drops = [time for event, time in times if isinstance(event, Drop)]
    assert all(later - earlier > 2 for earlier, later in pairwise(drops))
    records = rehearse(hall, place(hall, partner, 0), (), partner.until)
    assert not judge(hall, records).broken_assumptions
    assert max(event.at for event in partner.events) < 30  # the mission is done long before its time is up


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
