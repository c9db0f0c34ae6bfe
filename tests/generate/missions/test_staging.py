import math

import pytest

from situate.generate.generator import run_strategies
from situate.generate.plan import Phase, Plan
from situate.generate.suite import Suite, SuiteOptions
from situate.model.event import Appear, Change, Disappear, Send
from situate.model.trace import Appeared, Changed, Message
from situate.model.wording import describe
from situate.placement.scene import place
from tests.generate.missions.nursery import APART, GLASSHOUSE, SITE, TURTLE, aimed_at, rehearsed, suite_of
from tests.projects import specification


def moments(records, robot="barrow"):
    """Each record, with the robot's values at its time."""
    values = {}
    for record in records:
        if isinstance(record, Appeared | Changed) and record.id == robot:
            values = values | record.values
        yield record, values


def messages(records):
    return [record.name for record in records if isinstance(record, Message)]


@pytest.mark.parametrize("model", [SITE, GLASSHOUSE], ids=["site", "no site"])
def test_each_trigger_is_covered_by_a_test_whose_mission_is_done(model):
    suite = suite_of(model, "minimal")
    assert all(suite.is_covered(name) for name in suite.aimed)
    for test in suite.tests.values():
        assert [assignment.robot for assignment in test.assignments] == ["barrow"]
        assert messages(rehearsed(suite, test))[-1] == "arrived"


def test_a_message_comes_while_the_robot_drives_and_is_taken_back_before_it_arrives():
    suite = suite_of(SITE, "minimal")
    test = aimed_at(suite, "Beeps is triggered")
    hold = next(event for event in test.events if isinstance(event, Send) and event.name == "hold")
    assert describe(hold.when).startswith("travelled(barrow) >= ")
    assert [name for name in messages(rehearsed(suite, test)) if name != "knock"][:2] == ["goTo", "hold"]
    assert any(isinstance(event, Send) and event.name == "resume" for event in test.events)


def test_a_person_appears_where_the_robot_can_still_stop_and_leaves_again():
    suite = suite_of(SITE, "minimal")
    test = aimed_at(suite, "Slows is triggered")
    appear = next(event for event in test.events if isinstance(event, Appear))
    seen = [pair for pair in moments(rehearsed(suite, test)) if getattr(pair[0], "id", "") == appear.object]
    record, robot = seen[0]
    distance = math.dist((record.values["x"], record.values["y"]), (robot["x"], robot["y"]))
    assert 0.45 + 0.6 <= distance <= 2
    leaving = next(event for event in test.events if isinstance(event, Disappear))
    assert (leaving.after, leaving.when) == (test.events.index(appear), None)


def test_a_trigger_in_a_place_is_reached_by_a_way_through_it_and_the_gate_opens_on_request():
    suite = suite_of(SITE, "minimal")
    test = aimed_at(suite, "Crawls is triggered")
    assert [type(event) for event in test.events] == [Send]
    places = [robot["x"] for _, robot in moments(rehearsed(suite, test)) if robot]
    assert places[0] * places[-1] < 0
    assert "knock" in messages(rehearsed(suite, test))


def test_an_area_that_the_test_brings_is_laid_on_the_way():
    suite = suite_of(GLASSHOUSE, "minimal")
    scene = place(suite.specification, aimed_at(suite, "Wades is triggered"), 0)
    puddle, barrow = (next(item for item in scene.objects if item.type == type) for type in ("Puddle", "Barrow"))
    assert math.dist((puddle.x, puddle.y), (barrow.x, barrow.y)) > 0.75


def test_the_stand_in_drives_each_leg_of_a_mission():
    suite = suite_of(GLASSHOUSE, "minimal")
    records = rehearsed(suite, aimed_at(suite, "undisturbed"))
    assert messages(records) == ["goTo", "arrived", "goTo", "arrived"]
    assert records[0].until >= 8


def test_a_value_that_drains_is_set_just_past_its_bound_and_no_output_is_set():
    suite = suite_of(SITE, "minimal")
    (change,) = [event for event in aimed_at(suite, "Moans is triggered").events if isinstance(event, Change)]
    assert change.attribute == "charge" and 19 <= change.value < 20
    assert not any("beeping" in item.values for test in suite.tests.values() for item in test.objects)


def test_disturbances_that_would_leave_no_time_to_arrive_get_no_test():
    suite = suite_of(SITE, "minimal")

    def holds(count):
        return Plan(phases=tuple(Phase(time=2.0 * number, events=(Send("hold"),)) for number in range(count)))

    assert suite.probe(holds(2)).assignments
    assert suite.probe(holds(20)).reason


def test_without_missions_a_test_waits_for_an_output_and_never_sets_it():
    model = """
    subject Barrow
    output Barrow.beeping
    property Warns for { r: Barrow; g: Gardener }: always (distance(r, g) <= 2 m implies r.beeping)
    property Stands for { r: Barrow }: always (r.beeping implies r.speed <= 0.1 m/s)
    """
    suite = suite_of(model, "minimal")
    assert suite.is_covered("Warns is triggered") and suite.is_covered("Stands is triggered")
    events = [event for test in suite.tests.values() for event in test.events]
    assert [(type(event), event.when) for event in events] == [(Appear, None)]


def test_a_written_test_keeps_its_robots_missions_and_expectations():
    written = "test Two expect Slows { Carry; other: Barrow; contains(house, other); drive other on Carry }"
    (test,) = suite_of(SITE + written, "written").tests.values()
    assert (test.subjects, test.expect) == (("barrow", "other"), ("Slows",))
    assert sorted(assignment.robot for assignment in test.assignments) == ["barrow", "other"]


@pytest.mark.slow
def test_random_tests_have_missions_with_varied_targets_and_starts():
    suite = Suite(specification(TURTLE, SITE), SuiteOptions(budget=8))
    run_strategies(suite, ["random"], [], (), None)
    scenes = [place(suite.specification, test, 0) for test in suite.tests.values()]
    assert len(scenes) == 8 and all(scene.assignments for scene in scenes)
    assert {scene.events[0].arguments[0].object for scene in scenes} == {"east", "west"}
    assert len({(item.x, item.y) for scene in scenes for item in scene.objects if item.type == "Barrow"}) > 4


@pytest.mark.slow
def test_robots_meet_in_each_way_and_every_robot_has_a_mission():
    suite = suite_of(SITE + APART, "minimal missions")
    meetings = [name for name, goal in suite.goals.items() if goal.kind == "meetings"]
    assert "robots meet head-on at gate" in meetings
    assert all(map(suite.is_covered, [*meetings, "Apart is triggered"]))
    for test in suite.tests.values():
        robots = {item.id for item in test.objects if item.type == "Barrow"}
        assert robots == set(test.subjects) == {assignment.robot for assignment in test.assignments}
    scene = place(suite.specification, aimed_at(suite, "head-on at gate"), 0)
    one, other = (item for item in scene.objects if item.type == "Barrow")
    assert one.x * other.x < 0
    assert one.values["charge"] == other.values["charge"] == 80


@pytest.mark.slow
def test_a_phase_is_brought_about_by_the_trigger_of_the_requirement_that_demands_it():
    suite = suite_of(SITE + APART, "minimal missions")
    test = aimed_at(suite, "Slows in Carry while beeping")
    appear = next(event for event in test.events if isinstance(event, Appear) and "beeping" in describe(event.when))
    assert test.events[appear.after].name == "hold"


def test_a_mission_without_routes_is_also_disturbed_early_lest_it_be_over_by_then():
    model = """subject Barrow\nshape Barrow: disc(0.2 m)\nbase { barrow: Barrow }\nmessage go()\nmessage beep()
    mission Roam for 6 s { at 0 s: send go() }"""
    suite = Suite(specification(TURTLE, model), SuiteOptions())
    plan = Plan(phases=(Phase(time=0.0, events=(Send("beep"),)),))
    late, early = (staged.lead for staged in suite.stager.stagings(plan))
    assert early == plan.lead < late
