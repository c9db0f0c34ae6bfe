import math
from random import Random

import pytest

from situate.base.diagnostic import InputError
from situate.generate.findings import findings
from situate.generate.generator import run_strategies
from situate.generate.suite import Suite, SuiteOptions
from situate.model.event import Appear, Change, Link, Move, Send
from situate.placement.scene import place
from situate.semantics.matcher import evaluate
from situate.semantics.world import world_of
from tests.generate.ward import MODEL, TURTLE, generated, of_class
from tests.projects import specification

CROWD = """
scenario Crowd {
  initial { a: Person; b: Person; c: Person; d: Person }
  assert within 1 s { SUT -> A: stop() }
}
"""


def aimed_at(tests, words):
    (test,) = [test for test in tests if words in test.why]
    return test


def test_a_minimal_test_has_only_the_objects_that_its_trigger_needs(tmp_path):
    tests, _ = generated(tmp_path, "minimal")
    assert [len(test.objects) for test in tests] == [3, 3]
    assert not any(test.violates for test in tests)


def test_a_trigger_that_breaks_normal_operation_is_infeasible_until_violate_may_break_it(tmp_path):
    goal = generated(tmp_path, "minimal", CROWD)[1]["Crowd is triggered"]
    line = MODEL.split("\n").index("constraint FewPeople: count { p: Person } <= 3") + 1
    assert (goal.status, goal.conflict, goal.sources) == ("infeasible", ("FewPeople",), (f"test.scn:{line}",))
    tests, goals = generated(tmp_path, "minimal violate", CROWD)
    assert goals["Crowd is triggered"].status == "covered"
    assert all("FewPeople" in test.violates for test in tests if "Crowd is triggered" in test.goals)


def test_what_cannot_be_placed_is_not_covered_and_names_the_conditions(tmp_path):
    more = "scenario Far { initial { t: Trolley; p: Person; abs(lateral(t, p)) >= 20 m }; assert { SUT -> A: stop() } }"
    tests, goals = generated(tmp_path, "minimal", more)
    assert goals["Far is triggered"].status != "covered"
    assert "lateral" in goals["Far is triggered"].reason
    assert len(tests) == 2


def test_combine_triggers_each_requirement_inside_the_others_deadline(tmp_path):
    tests, goals = generated(tmp_path, "combine")
    assert all(goal.status == "covered" for goal in goals.values())
    for name, first, deadline in ("Greet during Halt", "Alarm", 1), ("Halt during Greet", "Nurse", 2):
        (test,) = [test for test in tests if name in test.goals]
        one, other = test.events
        assert [item.id for item in of_class(test, first, "Patient" if first == "Nurse" else "")] == [one.object]
        assert other.after == 0
        assert 0 < other.delay < deadline


def test_combine_overlaps_three_requirements(tmp_path):
    more = "message go()\nscenario Go { trigger { U -> SUT: go() }; assert within 1 s { SUT -> A: stop() } }"
    _, goals = generated(tmp_path, "combine", more, combine=3)
    for name in "Go during Greet and Halt", "Greet during Go and Halt", "Halt during Go and Greet":
        assert goals[name].status == "covered"


def test_combine_times_an_event_by_a_walk(tmp_path):
    more = """scenario Nears {
      initial { t: Trolley; p: Person; not (t near p) }; trigger { interim { t near p } }
      assert within 1 s { SUT -> A: stop() } }"""
    tests, goals = generated(tmp_path, "combine", more)
    assert goals["Nears during Halt"].status == goals["Halt during Nears"].status == "covered"
    walk, alarm = aimed_at(tests, "Nears within 1 s of Halt").events
    assert isinstance(walk, Move)
    assert isinstance(alarm, Appear)
    assert alarm.when is not None


def test_violate_breaks_each_constraint_just_past_and_far_past_its_bound_then_pairs(tmp_path):
    tests, _ = generated(tmp_path, "violate")
    crowds = sorted(len(of_class(test, "Nurse", "Patient")) for test in tests if test.violates == ("FewPeople",))
    ages = sorted(min(n.values["age"] for n in of_class(t, "Nurse")) for t in tests if t.violates == ("Adults",))
    assert crowds == [4, 6]
    assert ages[0] <= 9
    assert ages[1:] == [17]
    assert [sorted(test.violates) for test in tests if len(test.violates) > 1] == [["Adults", "FewPeople"]]
    assert all(any(name.endswith("is triggered") for name in test.goals) for test in tests)


def test_a_constraint_that_implies_another_cannot_be_broken_alone(tmp_path):
    tests, goals = generated(tmp_path, "violate", "constraint NoCrowd: count { p: Person } <= 4")
    assert goals["NoCrowd is broken alone"].conflict == ("FewPeople",)
    assert ["FewPeople", "NoCrowd"] in [sorted(test.violates) for test in tests]


def test_boundary_meets_counts_values_distances_and_times(tmp_path):
    more = """message go()
    scenario Twice { trigger within 2 s { U -> SUT: go(); U -> SUT: go() }; assert { SUT -> A: stop() } }"""
    tests, goals = generated(tmp_path, "boundary", more)
    assert all(goal.status == "covered" for goal in goals.values())
    assert not any(test.violates for test in tests)
    assert {2, 3} <= {len(of_class(test, "Nurse", "Patient")) for test in tests}
    assert {18, 19} <= {nurse.values["age"] for test in tests for nurse in of_class(test, "Nurse")}
    assert aimed_at(tests, "Twice: at trigger").events[1].delay == 2
    for seed in range(5):
        scene = place(specification(TURTLE, MODEL + more), aimed_at(tests, "Greet: at distance"), seed)
        (trolley,), (person,) = of_class(scene, "Trolley"), of_class(scene, "Nurse", "Patient")
        assert 1.96 <= math.dist((trolley.x, trolley.y), (person.x, person.y)) <= 2


def test_complete_has_every_class_reference_and_kind_of_event_and_crowds(tmp_path):
    tests, goals = generated(tmp_path, "complete")
    assert all(goal.status == "covered" for goal in goals.values())
    assert {item.type for t in tests for item in t.objects} == {"Ward", "Trolley", "Bed", "Alarm", "Nurse", "Patient"}
    assert {type(event) for test in tests for event in test.events} >= {Appear, Move, Change, Link}
    assert max(len(test.objects) for test in tests) >= 6


def test_requirements_gives_each_disjunct_of_an_antecedent_its_own_test(tmp_path):
    more = """property Care for { t: Trolley; p: Patient }:
      always (p.age < 5 or p.age > 90 implies eventually [0 s, 1 s] occurs stop())"""
    tests, goals = generated(tmp_path, "requirements", more)
    ages = [patient.values["age"] for test in tests if "Care" in test.why for patient in of_class(test, "Patient")]
    assert min(ages) < 5 < 90 < max(ages)
    assert all(goal.status == "covered" for goal in goals.values())
    assert not any(isinstance(event, Send) and event.name == "stop" for test in tests for event in test.events)


def test_mutate_keeps_only_tests_that_tick_something_new_and_beats_chance(tmp_path):
    tests, goals = generated(tmp_path, "mutate", limit_effort=True)
    seen = set()
    for test in tests:
        assert not seen.issuperset(test.goals)
        seen.update(test.goals)
    drawn, _ = generated(tmp_path, "random", budget=len(tests))
    assert len(seen) > len({name for test in drawn for name in test.goals})
    assert {name for name, goal in goals.items() if goal.status == "covered"} == seen


def test_random_gives_as_many_valid_different_tests_as_the_budget(tmp_path):
    tests, _ = generated(tmp_path, "random", budget=12)
    assert len({test.id for test in tests}) == 12
    assert not any(test.violates for test in tests)
    assert len({len(test.objects) for test in tests}) > 2


def test_random_tests_have_links_and_do_not_shun_the_values_that_force_one(tmp_path):
    assert any(test.links for test in generated(tmp_path, "random", budget=12)[0])
    more = """hard constraint Cared: not exists { n: Nurse; p: Patient; p.age > 50; not (n tends p) }
    hard constraint Ages: not exists { p: Person; p.age > 100 }"""
    tests = [test for test in generated(tmp_path, "random", more, budget=40)[0] if of_class(test, "Nurse")]
    old = [patient.values["age"] > 50 for test in tests for patient in of_class(test, "Patient")]
    assert 0.2 < sum(old) / len(old) < 0.8


def test_a_budget_keeps_written_tests_and_triggers_and_reports_the_rest(tmp_path):
    tests, goals = generated(tmp_path, "written minimal combine violate", "test Bare { b: Bed }", budget=2)
    assert "Bare" in tests[0].why
    assert len(tests) == 2
    assert goals["Greet is triggered"].status == goals["Halt is triggered"].status == "covered"
    assert {goal.reason for goal in goals.values() if goal.status == "unknown"} == {"the budget was spent"}


def test_a_written_test_keeps_its_names_and_says_what_it_breaks(tmp_path):
    more = "test Young for 9 s { pupil: Nurse; pupil.age == 16; trolley near pupil; at 2 s: appear pupil }"
    ((test,), _) = generated(tmp_path, "written", more)
    assert (test.violates, test.until, test.events) == (("Adults",), 9, (Appear("pupil", at=2),))
    assert "Greet is triggered" in test.goals


def test_an_impossible_written_test_is_an_error_at_its_place(tmp_path):
    with pytest.raises(InputError, match=r"test.scn:\d+:\d+: error: the test 'Two' cannot be set up.*OneTrolley"):
        generated(tmp_path, "written", "test Two { other: Trolley }")


def test_the_events_of_the_base_scene_are_in_every_test():
    model = MODEL.replace("contains(ward, trolley) }", "contains(ward, trolley); at 1 s: send go() }\nmessage go()")
    suite = Suite(specification(TURTLE, model), SuiteOptions())
    run_strategies(suite, ["minimal", "combine"], [], (), None)
    assert {test.events[0] for test in suite.tests.values()} == {Send("go", at=1)}
    assert suite.is_covered("Greet during Halt")


def test_a_test_does_not_start_by_breaking_a_property(tmp_path):
    more = "property Berth for { t: Trolley; p: Person }: always distance(t, p) >= 1.8 m"
    test = aimed_at(generated(tmp_path, "minimal", more)[0], "Greet")
    for seed in range(10):
        scene = place(specification(TURTLE, MODEL + more), test, seed)
        (trolley,), (person,) = of_class(scene, "Trolley"), of_class(scene, "Nurse", "Patient")
        assert math.dist((trolley.x, trolley.y), (person.x, person.y)) >= 1.8


def random_constraints(random):
    def one():
        kind, other = random.sample(["Nurse", "Patient", "Person", "Bed", "Alarm"], 2)
        return random.choice(
            [
                f"count {{ x: {kind} }} {random.choice(['<=', '>=', '=='])} {random.randint(0, 2)}",
                f"exists {{ x: {kind} }} implies exists {{ y: {other} }}",
                f"not exists {{ p: Person; p.age {random.choice('<>')} {random.randint(10, 60)} }}",
                f"not exists {{ x: {kind}; y: {other}; distance(x, y) < 1.5 m }}",
                "not exists { n: Nurse; count { p: Patient; n tends p } != 1 }",
            ]
        )

    return "".join(f"{'hard ' * (random.random() < 0.2)}constraint C{index}: {one()}\n" for index in range(3))


@pytest.mark.parametrize("seed", range(4))
def test_each_test_breaks_exactly_the_constraints_that_it_claims(seed):
    model = specification(TURTLE, MODEL + random_constraints(Random(seed)))
    suite = Suite(model, SuiteOptions(seed=seed, limit_effort=True))
    run_strategies(suite, ["minimal", "violate", "boundary"], [], (), None)
    assert suite.tests
    for test in suite.tests.values():
        world = world_of(model, place(model, test, seed + 1))
        broken = {name for name, constraint in model.constraints.items() if not evaluate(world, constraint.condition)}
        assert broken == set(test.violates)
        assert not any(model.constraints[name].hard for name in broken)


def test_a_value_that_the_base_scene_fixes_can_still_change():
    model = MODEL.replace("base for 5 s {", "base for 5 s { host: Patient; host.age == 40;")
    more = """message go()
    hard constraint Alone: count { p: Patient } == 1
    scenario Old { initial { p: Patient; p.age > 90 }; trigger { U -> SUT: go() }; assert { SUT -> A: stop() } }"""
    suite = Suite(specification(TURTLE, model + more), SuiteOptions())
    run_strategies(suite, ["minimal"], [], (), None)
    assert suite.is_covered("Old is triggered")
    assert findings(suite.specification) == ()


def test_a_message_that_is_sent_names_an_object_of_its_parameters_class(tmp_path):
    more = """message calls(who: Patient)
    message waves(who: Nurse)
    scenario Either {
      initial { p: Person }
      trigger { alt { U -> SUT: calls(p) } else { U -> SUT: waves(p) } }
      assert { SUT -> A: stop() } }"""
    tests = [test for test in generated(tmp_path, "minimal", more)[0] if "Either" in test.why]
    sent = {test.events[0].name: of_class(test, "Nurse", "Patient")[0].type for test in tests}
    assert sent == {"calls": "Patient", "waves": "Nurse"}
