from situate.coverage.goals import list_goals
from situate.coverage.measure import measure_trace
from situate.coverage.summary import summarise
from situate.model.trace import Appeared, Changed, End, Header, Message
from tests.generate.missions.nursery import SITE, TURTLE
from tests.projects import specification

STATED = specification(TURTLE, SITE)


def measured(*records):
    header = Header(version=1, until=9, si=True, driven=("barrow",), missions=("Carry",))
    start = Appeared(0, "barrow", "Barrow", {"x": -4.0, "y": 0.0, "heading": 0.0, "speed": 0.0, "charge": 80.0})
    return measure_trace(STATED, [header, start, Changed(1, "barrow", {"x": -3.0}), *records, End(9)])


def beeps(t):
    return Changed(t, "barrow", {"beeping": True})


def hold(t):
    return Message(t, "hold", receiver="barrow")


def later(t):
    return Changed(t, "barrow", {"x": -2.0})


def test_a_phase_counts_only_if_it_held_before_the_trigger():
    assert "Beeps in Carry while beeping" in measured(beeps(2), hold(3), later(5)).covered
    answered = measured(beeps(3), hold(3), later(5)).covered
    assert "Beeps in Carry" in answered and "Beeps in Carry while beeping" not in answered


def test_the_phase_of_an_action_lasts_two_seconds():
    gate = Appeared(2, "gate", "Gate", {"x": 0.0, "y": 0.0, "heading": 0.0, "open": False})
    knock = Message(2, "knock", {"gate": "gate"}, sender="barrow")
    assert "Beeps in Carry after knock" in measured(gate, knock, hold(4), later(5)).covered
    assert "Beeps in Carry after knock" not in measured(gate, knock, hold(4.1), later(5)).covered


def test_a_phase_that_no_run_shows_has_no_goals_in_the_report():
    def gaps(trace):
        return [gap.name for gap in summarise(STATED, traces=[trace]).uncovered if gap.kind == "phases"]

    assert gaps(measured(hold(3), later(5))) == []
    assert gaps(measured(hold(3), beeps(3.5), later(5))) == ["Beeps in Carry while beeping"]


def test_a_trigger_that_is_tied_to_a_place_has_no_goals_for_phases():
    names = [goal.name for goal in list_goals(STATED) if goal.name.startswith("Crawls in")]
    assert names == ["Crawls in Carry"]
