import pytest

from situate.coverage.goals import list_goals
from situate.model.wording import describe
from tests.projects import specification

TURTLE = """
:Car a owl:Class .
:seats a owl:DatatypeProperty ; rdfs:domain :Car ; rdfs:range xsd:integer .
:pace a owl:DatatypeProperty ; rdfs:domain :Car ; rdfs:range xsd:double .
"""


def zones(model):
    goals = (goal for goal in list_goals(specification(TURTLE, model)) if hasattr(goal, "zone"))
    return {goal.zone: " and ".join(map(describe, goal.tick.fragment.conditions)) for goal in goals}


@pytest.mark.parametrize("rule", ["c.seats >= 10", "c.seats > 9", "9.5 < c.seats", "not (c.seats <= 9)"])
def test_a_whole_bound_is_the_last_allowed_value_however_it_is_written(rule):
    found = zones(f"constraint C: not exists {{ c: Car; {rule} }}")
    assert {zone: text.replace(".0", "") for zone, text in found.items()} == {
        "at": "c.seats == 9",
        "just inside": "c.seats == 8",
        "just past": "c.seats == 10",
        "far past": "c.seats >= 14",
    }


def test_zones_are_in_the_unit_in_which_the_value_is_stored():
    assert zones("unit Car.pace: km/h\nhard constraint C: not exists { c: Car; c.pace > 10 m/s }") == {
        "at": "c.pace == 36.0",
        "just inside": "c.pace >= 35.28 and c.pace <= 35.82",
    }


def test_a_zone_keeps_the_conditions_under_which_its_comparison_decides():
    found = zones("hard constraint C: not exists { c: Car; c.seats > 4 and has(c.pace) }")
    assert found["at"] == "has(c.pace) and c.seats == 4"


def test_no_zone_has_a_negative_count_or_the_subjects_speed():
    assert set(zones("constraint C: count { c: Car } >= 1")) == {"at", "just inside", "just past"}
    assert zones("subject Car\nconstraint C: not exists { c: Car; c.speed > 1 m/s }") == {}


def test_a_trigger_whose_time_the_subject_chooses_is_never_the_later_of_two():
    model = """subject Car
    message go()
    action done()
    scenario Told { trigger { U -> SUT: go() }; assert within 1 s { SUT -> U: done() } }
    scenario Fast { initial { c: Car; c.speed > 1 m/s }; assert within 1 s { SUT -> U: done() } }"""
    names = [goal.name for goal in list_goals(specification(TURTLE, model)) if goal.kind == "overlaps"]
    assert names == ["Told during Fast"]
