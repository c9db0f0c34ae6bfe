from collections import Counter
from functools import cache
from itertools import islice, pairwise
from pathlib import Path

import pytest

from situate.coverage.interactions import space_of
from situate.coverage.measure import measure_trace
from situate.generate.dense import rows
from situate.generate.dense.challenges import Challenges
from situate.generate.dense.switches import Switch
from situate.generate.order import in_order_of_promise
from situate.generate.rehearsal import rehearse
from situate.generate.strategies.dense import fresh_tests
from situate.model.event import Appear, Change, Disappear, Drop, Link, Send, Unlink
from situate.model.expression import FALSE, Measure
from situate.placement.scene import place
from situate.project.loader import open_project
from situate.semantics.matcher import evaluate
from situate.semantics.world import world_of
from tests.generate.ward import MODEL, TURTLE, generated
from tests.projects import VACUUM, specification

BUTTONS = """
message pause()
message resume()
action ack()
scenario Pauses {
  trigger { U -> SUT: pause() }
  assert within 1 s { alt { SUT -> U: ack() } else { U -> SUT: resume() } }
}
"""


@cache
def stated(more=""):
    return specification(TURTLE, MODEL + more)


@cache
def dense(more="", count=2):
    tests = list(islice(fresh_tests(stated(more), seed=0, duration=20), count))
    assert len(tests) == count
    return tests


def events(more, *kinds, count=2):
    return [event for test in dense(more, count) for event in test.events if isinstance(event, kinds)]


def times_of(test, name):
    return [event.at for event in test.events if isinstance(event, Send) and event.name == name]


def rehearsed(more, test):
    return measure_trace(stated(more), rehearse(stated(more), place(stated(more), test, 0), (), test.until))


def test_objects_return_and_stimuli_come_at_once_and_after_quiet_stretches():
    tests = [test for test in dense(BUTTONS, 4) if not any(event.when for event in test.events)]
    times = [sorted(event.at for event in test.events) for test in tests]
    gaps = [round(later - earlier, 1) for own in times for earlier, later in pairwise(own)]
    assert {0.0, 0.1} <= set(gaps) and sum(gap > 2 for gap in gaps) >= 5
    comings = [(test.id, event.object) for test in tests for event in test.events if isinstance(event, Appear)]
    assert max(map(comings.count, comings)) >= 3


def test_a_dense_test_ends_with_all_switched_off():
    for test in dense(BUTTONS, 4):
        played = [event for event in test.events if event.when != FALSE]  # an unused object is kept away by one such
        comings = [type(event) for event in played if isinstance(event, Appear | Disappear)]
        assert comings.count(Appear) == comings.count(Disappear)
        assert [event.name for event in test.events if isinstance(event, Send)][-1:] != ["pause"]


@pytest.mark.slow
def test_choosing_among_candidates_gives_more_interactions_a_second_than_taking_any(monkeypatch):
    vacuum = open_project(VACUUM).specification

    def interactions_a_second(candidates):
        monkeypatch.setattr(rows, "CANDIDATES", candidates)
        tests = list(islice(fresh_tests(vacuum, seed=1, duration=20), 3))
        return len(space_of(vacuum).union(test.interactions for test in tests)) / sum(test.until for test in tests)

    assert interactions_a_second(rows.CANDIDATES) > 1.1 * interactions_a_second(1)


def test_fresh_tests_repeat_from_the_seed_and_turn_to_what_has_not_been_had():
    had = [test.interactions for test in dense(BUTTONS, 4)[:2]]  # all four leave little to be had in so small a model
    first, second = (next(fresh_tests(stated(BUTTONS), seed=0, duration=20, had=own)) for own in ([], had))
    space = space_of(stated(BUTTONS))
    assert first == dense(BUTTONS, 4)[0]
    assert len(space.union([second.interactions]) - space.union(had)) > 20


def test_no_constraint_is_broken_at_any_instant_even_where_a_crowd_takes_turns():
    more = "constraint Attended: exists { p: Patient } implies exists { n: Nurse }"
    tests = dense(more, 4)
    assert any("FewPeople" in test.violates for test in tests)
    assert any(item.type == "Patient" for test in tests for item in test.objects)
    assert not any(rehearsed(more, test).broken for test in tests)


def test_an_object_appears_no_nearer_than_the_robot_can_stop_which_a_speed_limit_shortens():
    def gaps(more):
        for test in dense(more):
            worlds = (world_of(stated(more), place(stated(more), test, seed)) for seed in range(8))
            people = [item.id for item in test.objects if item.type in ("Nurse", "Patient")]
            yield from (evaluate(world, Measure("gap", ("trolley", id))) for world in worlds for id in people)

    slow = "property Slow for { t: Trolley }: always t.speed <= 0.3 m/s"
    assert min(gaps("")) >= 0.629 > min(gaps(slow)) >= 0.119


def test_nothing_appears_before_a_vehicle_at_road_speed():
    more = BUTTONS + "property Limit for { t: Trolley }: always t.speed <= 14 m/s"
    assert events(more, Send) and not events(more, Appear)


def test_a_perceived_message_is_never_sent_and_one_that_allows_no_time_neither():
    more = BUTTONS + "message cut()\nproperty Cut for { t: Trolley }: always (occurs cut() implies t.speed == 0 m/s)"
    assert {event.name for event in events(more, Send)} == {"pause", "resume"}


def test_a_trigger_waits_while_its_scenario_forbids_a_second_answer():
    more = """message call()\naction reply()
    scenario Once { trigger { U -> SUT: call() } assert within 2 s { SUT -> U: reply(); neg { SUT -> U: reply() } } }"""
    clocked = [test for test in dense(more, 6) if not any(event.when for event in test.events)]
    gaps = [later - earlier for test in clocked for earlier, later in pairwise(times_of(test, "call"))]
    assert len(gaps) > 5 and min(gaps) > 2


def test_assumptions_are_kept():
    more = BUTTONS + "assume Released: always (occurs pause() implies eventually [1 s, 2 s] occurs resume())"
    assert any(times_of(test, "pause") for test in dense(more))
    assert not any(test.breaks or rehearsed(more, test).broken_assumptions for test in dense(more))


def test_values_cross_their_thresholds_and_links_are_made_and_broken():
    more = """message old(who: Patient)\nperceive old(p) when { p: Patient; p.age >= 80 }
    scenario Tended { initial { n: Nurse; p: Patient }
      trigger { interim { n tends p } } assert { SUT -> A: stop() } }"""
    ages = [event.value for event in events(more, Change, count=3)]
    assert min(ages) < 80 <= max(ages)
    assert {type(event) for event in events(more, Link, Unlink, count=3)} == {Link, Unlink}


def test_a_tolerated_fault_comes_again_only_after_time_to_recover():
    more = "tolerate { drop sensor lidar for 1 s }"
    starts = [event.at for event in dense(more, 3)[2].events if isinstance(event, Drop)]
    assert len(starts) >= 2 and all(later - earlier >= 7 for earlier, later in pairwise(starts))


def test_the_default_suite_folds_overlaps_into_dense_tests_which_run_first():
    tests, goals = generated(Path(), "minimal dense combine", BUTTONS)
    apart, goals_apart = generated(Path(), "minimal combine", BUTTONS)
    assert {name for name in goals_apart if goals[name].status == "covered"} == goals_apart.keys()
    assert 2 * sum("awaits" in test.why for test in tests) < sum("awaits" in test.why for test in apart)
    assert sum("The smallest test in which" in test.why for test in tests) == 3
    ordered = in_order_of_promise(stated(BUTTONS), tests, 20)
    assert ordered[0].why.startswith("A dense test") and sorted(test.id for test in ordered) == sorted(
        test.id for test in tests
    )


WARMTH = """
message warm()
perceive warm() when { t: Trolley; p: Person; gap(t, p) <= 0.9 m } every 0.3 s
scenario Slows { initial { t: Trolley } trigger { P -> SUT: seen(p: Person) }
  assert within 1 s { final { t.speed <= 0.1 m/s } } }
scenario Feels { initial { t: Trolley } trigger { P -> SUT: warm() }
  assert within 0.5 s { final { t.speed <= 0.1 m/s } } }
"""


def test_some_objects_are_noticed_by_the_farther_sense_alone_so_that_the_nearer_masks_nothing():
    (test,) = dense(WARMTH, 1)
    worlds = [world_of(stated(WARMTH), place(stated(WARMTH), test, seed)) for seed in range(6)]
    people = [item.id for item in test.objects if item.type in ("Nurse", "Patient")]
    gaps = [[evaluate(world, Measure("gap", ("trolley", id))) for world in worlds] for id in people]
    assert any(min(own) > 0.9 and max(own) <= 1.5 for own in gaps)


def test_a_challenge_is_worth_less_if_it_is_masked_is_cut_short_or_has_been_had():
    stimuli = space_of(stated(WARMTH)).stimuli
    seen, warm, rings = (
        Switch(name, Send(name), when_on=[(stimuli.messages[name], None)]) for name in ("seen", "warm", "rings")
    )
    challenges = Challenges(stimuli)

    def features(follower, gap, end=5.0):
        row = rows.Row({}, 0.0, [], Counter(), {})
        row.toggle(seen)
        row.wait(gap)
        row.toggle(follower)
        return challenges.features(challenges.marks([], row), 2, end, is_cued=False)

    clear = challenges.worth(features(rings, 0.5))
    assert clear == challenges.worth(features(rings, 1.5))
    assert challenges.worth(features(warm, 0.5)) < challenges.worth(features(warm, 1.5))
    assert challenges.worth(features(rings, 0.5, end=0.8)) < clear
    challenges.note(features(rings, 0.5))
    assert challenges.worth(features(rings, 0.5)) < challenges.worth(features(rings, 0.1)) < clear


def test_the_opening_runs_first_however_little_it_promises():
    tests = dense(BUTTONS, 4)
    last = in_order_of_promise(stated(BUTTONS), tests, 20)[-1]
    assert in_order_of_promise(stated(BUTTONS), tests, 20, [last.id])[0] == last
