import pytest

from situate.oracle.obligations import obligations
from tests.oracle.home import home, judged


def texts(scn, metric):
    return [one.text for one in obligations(home(scn)) if one.metric == metric]


def covered(scn, trace, metric):
    names = judged(scn, trace).covered
    assert set(names) <= {one.name for one in obligations(home(scn))}
    return [name.partition(": ")[2] for name in names if f" {metric}: " in name]


def always(condition, scope="r: Robot"):
    return f"property P for {{ {scope} }}: always ({condition})"


EITHER = always("r.x > 1 m or r.y > 1 m implies r.speed <= 0")


def test_a_disjunction_in_the_antecedent_has_two_causes_and_each_disjunct_is_wanted_alone():
    assert texts(EITHER, "ufc") == [
        "(r.x > 1 m or r.y > 1 m) and r.speed <= 0",
        "not (r.x > 1 m) and not (r.y > 1 m) and not (r.speed <= 0)",
    ]
    assert covered(EITHER, "1 r x=2 y=2", "disjunct") == []
    assert covered(EITHER, "1 r y=2", "disjunct") == ["triggered with not (r.x > 1 m) and r.y > 1 m"]


def test_a_trace_that_never_triggers_covers_only_the_naive_obligation_and_a_violating_one_none():
    assert judged(EITHER, "9 end").covered == ("P naive: not violated",)
    assert covered(EITHER, "1 r x=2", "antecedent") == ["triggered"]
    assert judged(EITHER, "1 r x=2; 2 r speed=1").covered == ()


def test_the_witness_must_be_seen_while_the_rest_need_only_not_be_violated():
    property = always("r.x > 1 m implies eventually [0 s, 5 s] occurs stop()")
    seen, unbroken = texts(property, "ufc")
    assert covered(property, "1 r x=2", "ufc") == [unbroken]
    assert covered(property, "1 r x=2; 2 stop()", "ufc") == [seen]


@pytest.mark.parametrize(
    "hidden",
    [
        "relation aside(a: Robot) = a.x > 1 m or a.y > 1 m\n" + always("aside(r)"),
        always("max(r.x, r.y) > 1 m"),
        always("abs(r.x) > 1 m"),
        always("(if r.y > 1 m then r.y else r.x) > 1 m"),
        always("exists { h: Human; h.x > 1 m or h.y > 1 m }"),
    ],
)
def test_hiding_a_disjunction_does_not_lower_the_count(hidden):
    assert len(texts(hidden, "ufc")) == len(texts(always("r.x > 1 m or r.y > 1 m"), "ufc")) == 2
    assert len(covered(hidden, "0 r x=2; 0 h x=2", "ufc")) == 1


def test_a_condition_counts_the_same_in_the_scope_as_in_the_antecedent():
    scoped, implied = always("r.speed <= 0", "r: Robot; r.x > 1 m"), always("r.x > 1 m implies r.speed <= 0")
    assert texts(scoped, "ufc") == texts(implied, "ufc")
    assert covered(scoped, "1 r speed=1", "ufc") == ["not (r.x > 1 m) and not (r.speed <= 0)"]


SCENARIO = """scenario S {
  initial { r: Robot; b: Being; r nearBy b or r follows b }
  trigger {
    alt { A -> B: seen(b) } else { A -> B: reset() }
    neg for 1 s { A -> B: lost(b) }
  }
  assert within 1 s {
    opt [r.speed > 0] { B -> A: stop() }
    B -> A: alert(b)
  }
}"""


def test_every_branch_of_a_scenario_is_an_obligation():
    first, kept, cancels, second, taken, skipped = texts(SCENARIO, "branch")
    assert second == "trigger alt { A -> B: seen(b) } else { A -> B: reset() }"
    assert covered(SCENARIO, "1 seen(h); 2.5 alert(h)", "branch") == [first, kept, skipped]
    assert covered(SCENARIO, "1 r speed=1; 1 reset(); 2.5 stop(); 3 alert(h)", "branch") == [kept, second, taken]
    assert covered(SCENARIO, "1 seen(h); 1.5 lost(h); 9 end", "branch") == [cancels]


def test_a_scenario_wants_each_disjunct_alone_and_a_near_miss_that_goes_unanswered():
    near, _ = texts(SCENARIO, "disjunct")
    assert covered(SCENARIO, "1 seen(h); 2.5 alert(h)", "disjunct") == [near]
    miss = "no answer to initial with not (r nearBy b) and not (r follows b)"
    assert covered(SCENARIO, "1 h x=9; 1 seen(h); 9 end", "ufc") == [miss]
    assert covered(SCENARIO, "1 h x=9; 1 seen(h); 2.5 alert(h); 9 end", "ufc") == []


def test_each_condition_of_a_forbidden_context_is_wanted_as_the_one_that_keeps_it_away():
    scenario = "scenario S { initial { r: Robot }; assert { neg { interim { r.x > 1 m; r.speed > 0 } } } }"
    _, moving, _ = texts(scenario, "ufc")
    assert covered(scenario, "1 r speed=1", "ufc") == [moving]
