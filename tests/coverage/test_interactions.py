from random import Random

import msgspec

from situate.coverage import stimulus_observer
from situate.coverage.interactions import KINDS, InteractionCounter, InteractionSpace, Occurrence, space_of
from situate.coverage.measure import measure_trace
from situate.coverage.summary import summarise
from situate.model.context import AbstractTest
from situate.model.trace import Appeared, Changed, Disappeared, End, FaultBegan, Header, LinkMade, Message
from situate.report.coverage_table import print_coverage
from tests.projects import specification

TURTLE = """
:Robot a owl:Class . :Person a owl:Class . :Crate a owl:Class . :Statue a owl:Class .
:battery a owl:DatatypeProperty ; rdfs:domain :Robot ; rdfs:range xsd:double .
:warning a owl:DatatypeProperty ; rdfs:domain :Robot ; rdfs:range xsd:boolean .
:carries a owl:ObjectProperty ; rdfs:domain :Robot ; rdfs:range :Crate .
"""
MODEL = """
subject Robot
shape Robot: disc(0.2 m)
shape Person: disc(0.2 m)
output Robot.warning
message pause()
message resume()
message seen(who: Person)
action ack()
action greet(who: Person)
perceive seen(p) when { r: Robot; p: Person; distance(r, p) <= 2 m }
tolerate { drop sensor lidar for 1 s }
scenario Pauses { trigger { U -> SUT: pause() }
  assert within 5 s { alt { SUT -> U: ack() } else { U -> SUT: resume() } } }
scenario Greets { trigger { U -> SUT: seen(p: Person) } assert within 1 s { SUT -> U: greet(p) } }
property Light for { r: Robot; c: Crate }: always (r carries c implies eventually [0 s, 1 s] r.battery >= 10)
"""
STATED = specification(TURTLE, MODEL)
SPACE = InteractionSpace(STATED)


def trace(*records, until=None):
    robot = Appeared(0, "robot", "Robot", {"x": 0.0, "y": 0.0, "heading": 0.0, "battery": 50.0, "warning": False})
    return [Header(version=1, until=until), robot, *records, End(99)]


def found(*records, until=None):
    return SPACE.union([measure_trace(STATED, trace(*records, until=until)).interactions])


def of_kind(kind, *records):
    return {number for number in found(*records) if SPACE.counts([number])[kind]}


def stimuli(*records):
    singles = of_kind("stimuli", *records)
    return {one.name for one, number in zip(SPACE.stimuli.all, SPACE.singles, strict=True) if number in singles}


def person(time, id, x):
    return Appeared(time, id, "Person", {"x": x, "y": 0.0, "heading": 0.0})


def seen(time, id):
    return Message(time, "seen", {"who": id})


def test_the_stimuli_are_what_the_model_speaks_of():
    assert {one.name for one in SPACE.stimuli.all} == {
        *("pause", "resume", "seen"),
        *("Person comes", "Person goes", "Person comes near", "Person is near no more", "Crate comes", "Crate goes"),
        *("Robot.battery >= 10 becomes true", "Robot.battery >= 10 becomes false"),
        *("Robot carries Crate is made", "Robot carries Crate is broken"),
        *("drop sensor lidar begins", "drop sensor lidar ends"),
    }


def test_a_trace_shows_objects_values_links_and_faults_as_they_begin_and_end():
    assert stimuli(person(1, "a", 9.0)) == {"Person comes"}
    assert stimuli(person(0, "a", 9.0), Changed(1, "a", {"x": 1.0})) == {"Person comes near"}
    assert stimuli(person(0, "a", 1.0), Disappeared(1, "a")) == {"Person goes", "Person is near no more"}
    assert stimuli(Changed(1, "robot", {"battery": 9.0})) == {"Robot.battery >= 10 becomes false"}
    assert stimuli(Appeared(0, "c", "Crate"), LinkMade(1, "robot", "carries", "c")) == {"Robot carries Crate is made"}
    fault = FaultBegan(1, "drop", "sensor", "lidar", duration=1.0)
    assert stimuli(fault, Changed(3, "robot", {"x": 1.0})) == {"drop sensor lidar begins", "drop sensor lidar ends"}


def test_a_value_that_goes_missing_or_stays_on_its_side_is_no_stimulus():
    assert not stimuli(Changed(1, "robot", {"battery": 11.0}), Changed(2, "robot", {"battery": None}))


def test_nothing_counts_after_the_tests_end():
    assert not found(Message(3, "pause"), until=2)


def test_pairs_differ_by_their_order_and_by_the_class_of_their_gap():
    def pair(gap, first="pause", second="resume"):
        return frozenset(of_kind("pairs", Message(1, first), Message(1 + gap, second)))

    assert len({pair(0), pair(0.1), pair(1), pair(5), pair(0, "resume", "pause"), pair(1, "resume", "pause")}) == 6
    assert pair(0.1) == pair(0.5) != pair(0.6) == pair(2)
    assert len(pair(10)) == 1 and not pair(10.1)


def test_a_pair_about_one_object_differs_from_one_about_two():
    people = person(0, "a", 9.0), person(0, "b", 8.0)
    assert of_kind("pairs", *people, seen(1, "a"), seen(2, "a")) != of_kind(
        "pairs", *people, seen(1, "a"), seen(2, "b")
    )
    assert of_kind("pairs", *people, seen(1, "a"), seen(2, "a")) == of_kind(
        "pairs", *people, seen(1, "b"), seen(2, "b")
    )


def test_only_stimuli_that_share_something_make_triples():
    assert len(of_kind("triples", Message(1, "pause"), Message(2, "resume"), Message(3, "pause"))) == 1
    assert not of_kind("triples", person(0, "a", 9.0), Message(1, "pause"), seen(2, "a"), Message(3, "pause"))


def test_a_message_is_in_force_however_long_ago_until_the_one_that_ends_it():
    def forces(*records):
        return of_kind("in force", Changed(0, "robot", {"battery": 5.0}), *records)

    paused = Message(1, "pause")
    assert len(forces(paused, person(60, "a", 9.0))) == 1
    assert forces(paused, Message(2, "resume"), person(60, "a", 9.0)) == forces(paused, Message(2, "resume"))


def test_a_trigger_comes_again_after_it_was_cancelled_or_answered_or_both():
    def again(*between):
        return frozenset(of_kind("again", Message(1, "pause"), *between, Message(3, "pause")))

    cancel, answer = Message(2.5, "resume"), Message(2, "ack")
    assert not again()
    assert len({again(), again(cancel), again(answer), again(answer, cancel)}) == 4


def test_a_phase_counts_if_it_held_before_the_stimulus_and_not_if_it_is_the_answer():
    warns = Changed(1, "robot", {"warning": True})
    assert of_kind("in phases", warns, Message(2, "pause"))
    assert not of_kind("in phases", warns, Message(1, "pause"), Message(1, "ack"))
    assert of_kind("in phases", Message(1, "ack"), Message(3, "pause"))
    assert not of_kind("in phases", Message(1, "ack"), Message(3.1, "pause"))


def test_no_row_of_stimuli_has_more_interactions_than_are_conceivable():
    random, counter, time = Random(1), InteractionCounter(SPACE), 0
    for _ in range(6000):
        time += random.choice((0, 100_000, 1_000_000, 3_000_000))
        index = random.randrange(len(SPACE.stimuli.all))
        type = SPACE.stimuli.all[index].type
        counter.phases = range(len(SPACE.phases))
        counter.occur(Occurrence(time, index, type and type + random.choice("12")))
    counts = SPACE.counts(counter.found)
    assert all(0 < counts[kind] <= SPACE.totals[kind] for kind in KINDS)
    assert counts["pairs"] > 0.95 * SPACE.totals["pairs"]
    assert SPACE.union([SPACE.encoded(counter.found)]) == counter.found
    assert len(SPACE.encoded(counter.found)) < len(counter.found) / 2


def independent(count):
    scenario = "message m{0}()\naction a{0}()\n"
    scenario += "scenario S{0} {{ trigger {{ U -> SUT: m{0}() }} assert {{ SUT -> U: a{0}() }} }}\n"
    return specification(":Robot a owl:Class .", "".join(map(scenario.format, range(count))))


def test_the_interactions_of_independent_requirements_grow_in_step_with_them():
    assert InteractionSpace(independent(160)).totals.total() == 4 * InteractionSpace(independent(40)).totals.total()


def test_interactions_of_another_model_or_a_damaged_text_count_for_nothing():
    text = measure_trace(STATED, trace(Message(1, "pause"))).interactions
    assert SPACE.union([text]) and not space_of(independent(3)).union([text])
    assert not SPACE.union([text[:9] + "?" + text[10:-3], "", "x"])


def test_a_long_trace_is_counted_only_up_to_the_limit(monkeypatch):
    monkeypatch.setattr(stimulus_observer, "MAX_STIMULI", 3)
    assert stimuli(*(Message(time, "pause") for time in (1, 2, 3)), Message(4, "resume")) == {"pause"}


def test_coverage_counts_them_ahead_and_in_the_runs_and_keeps_them_out_of_its_total(capsys):
    one = measure_trace(STATED, trace(Message(1, "pause")))
    both = measure_trace(STATED, trace(Message(1, "pause"), Message(2, "resume")))
    coverage = summarise(STATED, tests=[AbstractTest(interactions=one.interactions)], traces=[one, both])
    row = coverage.interactions["stimuli"]
    assert (row.goals, row.ahead, row.in_run) == (15, 1, 2)
    assert coverage.total.goals == summarise(STATED).total.goals
    assert coverage.of(["interaction"]).total.goals == SPACE.totals.total()
    assert len(msgspec.json.encode(coverage.interactions)) < 500
    print_coverage(coverage)
    assert any(line.split()[:5] == ["stimuli", "15", "0", "1", "6.6"] for line in capsys.readouterr().out.splitlines())
