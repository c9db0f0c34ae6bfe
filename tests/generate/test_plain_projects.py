"""Projects with no subject, no base scene and no perception rules."""

from situate.coverage.measure import measure_trace
from situate.generate.rehearsal import rehearse
from situate.placement.scene import place
from tests.generate.ward import generated
from tests.projects import specification

TURTLE = """
:Truck a owl:Class . :Dock a owl:Class . :Crate a owl:Class .
:charge a owl:DatatypeProperty ; rdfs:domain :Truck ; rdfs:range xsd:integer .
:load a owl:DatatypeProperty ; rdfs:domain :Crate ; rdfs:range [ a rdfs:Datatype ; owl:onDatatype xsd:integer ;
  owl:withRestrictions ( [ xsd:maxInclusive 80 ] ) ] .
"""
VOCABULARY = "shape Truck: disc(1 m)\nmessage call()\naction go()\n"


def scenario(name, initial, trigger=""):
    trigger = f"trigger {{ {trigger} }}" if trigger else ""
    return f"scenario {name} {{\ninitial {{ {initial} }}\n{trigger}\nassert within 1 s {{ SUT -> A: go() }}\n}}\n"


def suite(folder, strategies, text):
    stated = specification(TURTLE, VOCABULARY + text)
    return stated, *generated(folder, strategies, stated=stated)


def broken_in_time(stated, test):
    return set(measure_trace(stated, rehearse(stated, place(stated, test, 0), (), test.until or 20)).broken)


def test_events_break_no_constraint_that_the_test_claims_to_keep(tmp_path):
    rules = "hard constraint One: count { t: Truck } == 1\nconstraint Docked: exists { d: Dock }\n"
    stated, tests, goals = suite(tmp_path, "minimal random", rules + scenario("Low", "t: Truck; t.charge < 15"))
    assert goals["Low is triggered"].status == "covered"
    assert len(tests) > 10
    assert not any(broken_in_time(stated, test) for test in tests)


def test_events_break_a_plain_constraint_where_the_goal_has_no_other_way(tmp_path):
    text = "constraint One: count { d: Dock } == 1\n" + scenario("Gone", "d: Dock", "interim { not present(d) }")
    stated, (test,), goals = suite(tmp_path, "minimal", text)
    assert goals["Gone is triggered"].status == "covered"
    assert broken_in_time(stated, test) == {"One"}


def test_leaving_a_value_out_is_no_way_to_keep_constraints(tmp_path):
    rules = """
    constraint Full: not exists { t: Truck; t.charge < 50 }
    constraint Flat: not exists { t: Truck; t.charge > 40 }
    """
    _, tests, goals = suite(tmp_path, "minimal", rules + scenario("R", "t: Truck"))
    assert not tests
    assert set(goals["R is triggered"].conflict) == {"Full", "Flat"}


def test_a_value_may_be_missing_where_a_constraint_asks_for_that(tmp_path):
    rules = """
    constraint Full: not exists { t: Truck; t.charge < 50 }
    constraint Unmetered: not exists { t: Truck; has(t.charge) }
    """
    _, (test,), _ = suite(tmp_path, "minimal", rules + scenario("R", "t: Truck"))
    assert [item.values for item in test.objects] == [{}]


def test_goals_and_reasons_speak_in_the_users_names(tmp_path):
    text = scenario("R", "a: Truck; b: Truck; distance(a, b) < 1 m", "U -> SUT: call()")
    _, _, goals = suite(tmp_path, "minimal boundary", text)
    assert goals["load_range: at x.load <= 80"].status == "covered"
    assert "`distance(a, b) < 1 m`; it may be that solids would have to overlap" in goals["R is triggered"].reason


def test_a_constraint_is_broken_alone_far_past_even_by_having_no_objects(tmp_path):
    _, tests, goals = suite(tmp_path, "violate", "constraint Two: count { d: Dock } >= 2\n")
    assert goals["Two: far past count { d: Dock } >= 2"].status == "covered"
    assert {sum(item.type == "Dock" for item in test.objects) for test in tests if test.violates == ("Two",)} == {0, 1}


def test_a_bound_is_passed_alone_if_some_requirement_allows_it(tmp_path):
    text = "constraint Few: count { d: Dock } <= 1\nconstraint Apart: not exists { d: Dock; c: Crate }\n"
    text += scenario("Stock", "c: Crate; d: Thing", "U -> SUT: call()") + scenario(
        "Call", "t: Truck", "U -> SUT: call()"
    )
    _, tests, _ = suite(tmp_path, "violate", text)
    past = [test for test in tests if test.why.startswith("Breaks Few: ")]
    assert [(test.violates, "Call is triggered" in test.goals) for test in past] == [(("Few",), True)] * 2


def test_ids_survive_a_further_constraint(tmp_path):
    text = "constraint Few: count { d: Dock } <= 1\n" + scenario("A", "t: Truck") + scenario("B", "c: Crate")
    before, after = (
        {test.id for test in suite(tmp_path, "minimal violate boundary", more + text)[1]}
        for more in ("", "constraint Fleet: count { t: Truck } <= 3\n")
    )
    assert before < after


def test_a_value_that_nothing_reads_can_change(tmp_path):
    assert suite(tmp_path, "complete", "")[2]["event change"].status == "covered"


def test_a_guard_that_contradicts_the_start_is_proved_never_to_be_taken(tmp_path):
    trigger = "U -> SUT: call(); alt [t.charge < 5] { U -> SUT: call() } else { interim { t.charge < 5 } }"
    _, _, goals = suite(tmp_path, "minimal", scenario("R", "t: Truck; t.charge > 50", trigger))
    assert [goal.status for goal in goals.values() if goal.kind == "triggers"] == ["infeasible", "covered"]


def test_a_bound_inside_a_count_is_met_and_passed(tmp_path):
    _, tests, _ = suite(tmp_path, "violate boundary", "constraint Few: count { t: Truck; t.charge < 20 } <= 1\n")
    charges = {test.why: sorted(one.values["charge"] for one in test.objects if one.type == "Truck") for test in tests}
    assert charges["Lies at a bound of Few: at t.charge < 20."] == [20]
    (past,) = (one for why, one in charges.items() if "just past t.charge < 20" in why)
    assert len(past) == 2 and past[-1] == 19


def test_a_value_is_not_past_a_bound_while_another_object_keeps_the_constraint(tmp_path):
    text = "constraint Ready: exists { t: Truck; t.charge >= 10 }\n"
    _, (test,), _ = suite(tmp_path, "minimal", text + scenario("R", "t: Truck; t.charge == 9", "U -> SUT: call()"))
    assert not [goal for goal in test.goals if "past" in goal]


def test_a_difference_is_met_with_no_negative_value(tmp_path):
    _, (test,), _ = suite(tmp_path, "minimal", scenario("R", "a: Truck; b: Truck; a.charge - b.charge > 40"))
    assert min(item.values["charge"] for item in test.objects) >= 0
