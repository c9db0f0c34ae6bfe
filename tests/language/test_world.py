"""The words for sites, missions, behaviours, assumptions, several robots and faults."""

import re

import pytest

from situate.base.diagnostic import InputError
from situate.model import event as ev
from situate.model import expression as e
from situate.model.ranges import drawn
from situate.model.roles import Driver
from situate.model.wording import describe, describe_effect, describe_event
from tests import projects

BUILDING = """
:Robot a owl:Class . :Human a owl:Class . :Staff a owl:Class ; rdfs:subClassOf :Human .
:Station a owl:Class . :Door a owl:Class . :Crate a owl:Class .
:open a owl:DatatypeProperty ; rdfs:domain :Door ; rdfs:range xsd:boolean .
:slots a owl:DatatypeProperty ; rdfs:domain :Station ; rdfs:range xsd:integer .
:warning a owl:DatatypeProperty ; rdfs:domain :Robot ; rdfs:range xsd:boolean .
:battery a owl:DatatypeProperty ; rdfs:domain :Robot ; rdfs:range xsd:double .
:mode a owl:DatatypeProperty ; rdfs:domain :Robot ;
    rdfs:range [ a rdfs:Datatype ; owl:oneOf ( "stopped" "driving" ) ] .
:behind a owl:ObjectProperty ; rdfs:domain :Station ; rdfs:range :Door .
"""
WORDS = """
subject Robot; unit Robot.battery: %; output Robot.warning, Robot.mode
shape Robot: disc(0.3 m); shape Human: disc(0.2 m); shape Door: box(1.3 m, 0.05 m)
message goTo(where: Station, x: m); message eStop(); message reset(); message order(pieces: Integer)
action arrived(where: Station); action requestDoor(door: Door)
"""
SITE = """
site {
  dock: Station; dock at (1 m, 2 m, 90 deg); dock.slots == 3; dock behind gate
  gate: Door; gate at (4 m, 1.2 m); not gate.open
}
base { robot: Robot }
mission Fetch "Go to a station" for 2 min {
  target: Station
  reachable(robot, target)
  at 0.5 s: send goTo(target, target.x)
  done when occurs arrived(target)
}
"""


def specification(text, ontology):
    return projects.specification(ontology, text)


def checked(text):
    return specification(WORDS + SITE + text, BUILDING)


def events_of(text):
    return checked(f"test T {{ other: Robot; h: Human; c: Crate\n{text} }}").tests["T"].events


def names(fragment):
    return [variable.name for variable in fragment.variables]


def test_the_sites_objects_are_individuals_that_the_base_scene_places():
    model = checked("property Shut: always not gate.open")
    dock = model.metamodel.individuals["dock"]
    assert (dock.type, dock.values, dock.links) == ("Station", {"slots": 3}, (("behind", "gate"),))
    assert {"present(gate)", "gate.x == 4 m", "gate.heading == 0 rad"} <= set(
        map(describe, model.base.fragment.conditions)
    )
    gate = model.site.objects[1]
    assert (gate.shape, gate.length, gate.values) == ("box", 1.3, {"open": False})


def test_a_site_makes_a_base_scene_where_there_is_none():
    model = specification("site { dock: Station; dock at (1 m, 2 m) }", BUILDING)
    assert e.Present("dock") in model.base.fragment.conditions


def test_a_mission_addresses_its_own_robot():
    fetch = checked("").missions["Fetch"]
    (assignment,) = fetch.assignments
    assert (names(fetch.fragment), fetch.duration, fetch.title) == (["robot", "target"], 120, "Go to a station")
    assert describe_event(fetch.events[0]) == "at 0.5 s: send goTo(target, target.x) to robot"
    assert (assignment.robot, describe(assignment.done)) == ("robot", "occurs arrived(target) of robot")


def test_a_test_has_the_variables_events_and_time_of_its_mission():
    text = """test Blind expect Stops { Fetch; p: Human; when distance(robot, target) <= 2 m .. 4 m: appear p }
              property Stops for { r: Robot }: always r.speed < 1 m/s"""
    test = checked(text).tests["Blind"]
    assert (sorted(names(test.fragment)), test.duration, test.expect) == (["p", "robot", "target"], 120, ("Stops",))
    assert describe_event(test.events[1]) == "when distance(robot, target) <= 2 m .. 4 m: appear p"
    assert checked("test Short for 9 s { Fetch }").tests["Short"].duration == 9


def test_a_second_robot_has_a_mission_of_its_own():
    test = checked('test Meet { Fetch; other: Robot; drive other by "v-1" on Fetch }').tests["Meet"]
    assert test.drivers == (Driver("other", "v-1"),)
    assert [(one.robot, describe(one.done)) for one in test.assignments] == [
        ("robot", "occurs arrived(target) of robot"),
        ("other", "occurs arrived(target_of_other) of other"),
    ]
    assert describe_effect(test.events[1]) == "send goTo(target_of_other, target_of_other.x) to other"
    assert e.Measure("reachable", ("other", "target_of_other")) in test.fragment.conditions


def test_a_missions_parameters_are_variables_unless_they_are_given():
    model = checked("mission Go(to: Station) { at 0 s: send goTo(to, 0) }\ntest T { Go(dock) }")
    assert names(model.missions["Go"].fragment) == ["robot", "to"]
    assert (names(model.tests["T"].fragment), model.tests["T"].events[0].arguments[0].object) == (["robot"], "dock")


def test_a_mission_gets_a_robot_where_none_is_declared():
    mission = specification(WORDS + "mission Stop { at 1 s: send eStop() }", BUILDING).missions["Stop"]
    assert (mission.fragment.variables, mission.events[0].receiver) == ((e.Variable("robot", "Robot"),), "robot")


def test_each_use_of_a_context_with_parameters_has_its_own_objects():
    model = checked("""
        context Crosses(r: Robot, d: m, start: s) { p: Human; ahead(r, p) == d; at start: appear p }
        test T { Crosses(robot, 2 m, 1 s .. 2 s); Crosses(robot, 2 * 2.5 m, 3 s) }""")
    test = model.tests["T"]
    assert names(test.fragment) == ["robot", "p1", "p2"]
    assert list(map(describe_event, test.events)) == ["at 1 s .. 2 s: appear p1", "at 3 s: appear p2"]
    assert "ahead(robot, p2) == 2 * 2.5 m" in map(describe, test.fragment.conditions)


def test_a_context_with_parameters_is_a_condition_too_and_captures_no_argument():
    model = checked("""
        context Watched(a: Robot) { h: Staff; sees(h, a) }
        property P for { h: Robot }: always Watched(h)""")
    assert describe(model.requirements["P"].formula) == "always exists { h1: Staff; sees(h1, h) }"


def test_an_argument_of_a_wider_class_must_be_of_the_parameters():
    model = checked("context Slow(s: Staff) { s.speed < 1 m/s }\nproperty P for { h: Human }: always Slow(h)")
    assert describe(model.requirements["P"].formula) == "always (h is Staff and h.speed < 1 m/s)"


def test_a_constant_stands_wherever_a_number_does():
    model = checked("""
        const patience = 2 * beat; const beat = 500 ms; const size = 0.4 m; const rounds = 2; const pieces = 3
        shape Crate: box(size, size .. 1 m)
        perceive eStop() when { h: Human } every beat after patience
        scenario S { trigger { A -> B: order(pieces) }; assert within patience { loop rounds { B -> A: arrived(_) } } }
        property P: always (occurs eStop() implies eventually [beat, patience] occurs reset())
        test T for patience { at beat: send eStop(); after patience: drop eStop for beat }""")
    assert (model.shapes["Crate"].width, model.perceptions[0].every, model.perceptions[0].latency) == ((0.4, 1), 0.5, 1)
    scenario = model.requirements["S"]
    assert (scenario.deadline, scenario.assertion[0].most) == (1_000_000, 2)
    assert (scenario.trigger[0].captures, scenario.trigger[0].arguments[0].value) == ((), e.Constant(3))
    assert "eventually [0.5 s, 1 s]" in describe(model.requirements["P"].formula)
    assert [(event.at, event.delay) for event in model.tests["T"].events] == [(0.5, 0), (0, 1)]


@pytest.mark.parametrize(
    "effect",
    [
        "move h at 0.5 m/s .. 1 m/s by (0 m, 0.8 m)",
        "move h to dock",
        "move h following robot by 1.5 m for 10 s",
        "move h patrolling (1 m, -2 m .. 3 m), dock for 60 s",
        "halt h",
        "attach c to robot",
        "detach c",
        "send goTo(dock, dock.x + 1 m) to other",
        "drop sensor lidar for 0 s .. 0.3 s",
        "freeze sensor pose of other for 1 s",
        "delay sensor lidar by 0.2 s",
        "disturb sensor pose by 0.03 m",
        "drop 10 % of requestDoor",
        "drop 5 % .. 10 % of sensor lidar of other for 2 s",
        "delay command by 0.1 s",
        "freeze command speed",
        "repeat goTo",
    ],
)
def test_an_effect_is_described_as_it_was_written(effect):
    assert describe_effect(events_of(f"at 1 s: {effect}")[0]) == effect


def test_ranges_are_drawn_in_the_unit_in_which_the_value_is_stored():
    (event,) = events_of("at 1 s .. 3 s when h.x > -2 m .. 0 m: change dock.slots to 1 .. 4")
    settled = drawn(event, lambda name, low, high: low + 0.25 * (high - low))
    assert describe_event(settled) == "at 1.5 s when h.x > -1.5: change dock.slots to 2"


def test_a_place_that_reads_the_world_is_read_as_the_walk_sets_out():
    computed, plain = events_of("at 0 s: move h to (h.x + 1 m, h.y); at 1 s: move h to (1 m .. 2 m, 0 m)")
    assert (computed.read_once, plain.read_once) == (True, False)


def test_a_range_in_a_pose_is_left_to_placement():
    conditions = checked("test T { h: Human; h at (1 m .. 2 m, dock.y) }").tests["T"].fragment.conditions
    assert list(map(describe, conditions[-3:])) == ["h.x >= 1 m", "h.x <= 2 m", "h.y == dock.y"]


def test_a_behaviours_events_follow_each_other():
    model = checked("""
        behaviour AutoDoor for { d: Door } {
          when occurs requestDoor(d): change d.open to true
          when not exists { r: Robot; gap(r, d) < 1 m }: change d.open to false
        }
        behaviour Drain for { r: Robot } { after 1 s: change r.battery to r.battery - 0.1 % }""")
    assert [event.after for event in model.behaviours["AutoDoor"].events] == [None, 0]
    assert describe_event(model.behaviours["Drain"].events[0]) == "at 1 s: change r.battery to r.battery - 0.1 %"


def test_a_shape_can_depend_on_the_state():
    model = checked("shape d: Door when d.open: area(1.3 m, 0.05 m)")
    (shape,) = model.state_shapes["Door"]
    assert (describe(shape.condition), shape.shape.solid) == ("d.open", False)


def test_requirements_name_assumptions_outputs_commands_and_sendings():
    model = checked("""
        assume Released: always (sent eStop() implies eventually [1 s, 5 s] occurs reset())
        property Halted assuming Released for { r: Robot }:
          always (r.mode == "stopped" implies r.command.speed == 0 m/s and r.turn == 0 and r.command.gear == "park")
        scenario S "title" assuming Released { trigger { sent eStop() }; assert { A -> B: sent reset() } }
        tolerate { drop sensor lidar for 0 s .. 300 ms; repeat goTo }""")
    assert "sent eStop()" in describe(model.assumptions["Released"].formula)
    assert e.Read("r", "command.speed") in e.walk(model.requirements["Halted"].formula)
    scenario = model.requirements["S"]
    assert (scenario.assuming, scenario.trigger[0].sent, scenario.assertion[0].sent) == (("Released",), True, True)
    assert model.tolerated == (
        ev.Drop("lidar", 0.0, channel="sensor", highest=(("duration", 0.3),)),
        ev.Repeat("goTo"),
    )


NEW_WORDS = """const site mission behaviour assume assuming tolerate output expect drive done sent sensor command
               freeze disturb repeat halt attach detach following patrolling on by of touches reachable clearance"""


@pytest.mark.parametrize("word", NEW_WORDS.split())
def test_a_project_may_use_the_new_words_as_names(word):
    ontology = BUILDING + f":{word} a owl:ObjectProperty . :has_{word} a owl:ObjectProperty ."
    model = specification(
        f"""
        message {word}({word}: Robot)
        context {word}_ {{ {word}: Robot; h: Human
          {word} has_{word} h
          h {word} {word}; {word}(h, {word}); {word}.speed > 0; {word} is Robot
          at 1 s: drop {word} for 1 s; at 2 s: delay {word} by 1 s; at 3 s: send {word}({word}); at 4 s: drop {word}
        }}
        scenario {word} {{ initial {word}_; assert {{ {word} -> SUT: {word}({word}) }} }}
        property P for {word}_: always (occurs {word}({word}) or {word} == h)
        """,
        ontology,
    )
    context = model.contexts[f"{word}_"]
    assert e.Linked(word, ("h", word)) in context.fragment.conditions
    assert not e.contains(e.Exists(context.fragment), e.Measure)
    assert [event.channel for event in context.events if not isinstance(event, ev.Send)] == ["signal"] * 3


def test_the_ontologys_own_acceleration_keeps_its_unit():
    ontology = BUILDING + ":acceleration a owl:DatatypeProperty ; rdfs:domain :Robot ; rdfs:range xsd:double ."
    text = (
        "test T { r: Robot; h: Human; r.acceleration > 2; when h.acceleration > 1 m/s^2: change r.acceleration to 3 }"
    )
    assert specification(text, ontology).tests["T"].events[0].value == 3


# The § marks where the error must point.
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("test T { at 1 s: drop §lidar for 300 ms }", "drop sensor lidar"),
        ("test T { at 1 s: drop §eStpo }", "did you mean 'eStop'"),
        ("test T { at 1 s: drop §speed }", "'drop command speed' or 'drop sensor speed'"),
        ("test T { at 1 s: drop §110 % of eStop }", "100 % at most"),
        ("test T { at 1 s: §freeze eStop }", "for sensors and commands"),
        ("test T { at 1 s: §repeat sensor lidar }", "'freeze'"),
        ("test T { at 1 s: drop eStop of §dock }", "a driven robot is of class Robot"),
        ("test T { at §3 s .. 1 s: send eStop() }", "must rise"),
        ("test T { at 1 s: change §robot.warning to true }", "only the controller sets"),
        ("test T { at 1 s: change §robot.turn to 0 }", "measured"),
        ("test T { §robot.warning }", "a test cannot choose 'warning'"),
        ("test T { §robot.command.speed > 0 }", "a command"),
        ("test T { §done when true }", "belongs in a mission"),
        ("test T { §drive robot }", "always driven"),
        ("test T { other: Robot; drive other on §Ftech }", "did you mean 'Fetch'"),
        ("test T { Fetch; §Go }\nmission Go { at 0 s: send eStop() }", "has the mission Fetch already"),
        ("test T expect §Nothing { }", "unknown requirement"),
        ("test T { §dock: Station }", "an object of the site"),
        ("test T { h: Human; at 0 s: move h to §h }", "another object"),
        ("test T { at 0 s: change dock.slots to §1 .. 2.5 }", "whole number"),
        ("context C { §Fetch }", "belongs in a test"),
        ("property P: always §Fetch", "no condition"),
        ("property P assuming §Nothing: always true", "unknown assumption"),
        ("property P for { r: Robot }: always r.speed < §1 m/s .. 2 m/s", "only in an event"),
        ("const slow = 1 m/s .. 2 m/s\nproperty P for { r: Robot }: always r.speed < §slow", "only in an event"),
        ('const m = "stoped"\nproperty P for { r: Robot }: always r.mode == §m', "did you mean 'stopped'"),
        ("§const a = b\nconst b = a", "defined by itself"),
        ("const a = §dock.x", "one fixed number"),
        ("const a = 1 m\ntest T { at §a: send eStop() }", "expected a number in s"),
        ("context C(d: m) { d > 1 m }\ntest T { C(§2 s) }", "expected a number in m"),
        ("context C(d: m) { d > 1 m }\ntest T { §C }", "has 1 parameters"),
        ("context C(h: Human) { h.x > 0 }\ntest T { C(§dock) }", "is of class Human"),
        ("context C(h: Human) { §C(h) }", "defined by itself"),
        ("mission M§(d: m) { }", "parameters are objects"),
        ("§behaviour B for { d: Door } { after 0 s: change d.open to not d.open }", "without end in one instant"),
        ("behaviour B { §d: Door }", "'for { … }'"),
        ("output Robot.§speed", "measured by the simulator"),
        ("output §Door.open", "no controller drives"),
        ("shape d: Door when §d.x > 0: point", "own attributes"),
    ],
)
def test_an_error_has_its_place(text, words):
    whole = WORDS + SITE + text
    assert_error(whole, words)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("site { §dock: Station }", "has no place"),
        ("site { dock: Station; dock at (0 m, 0 m); §dock.slots > 1 }", "must state one value"),
        ("site { dock: Station; dock at (0 m, 0 m); §dock.x == 1 m }", "another value"),
        ("site { dock: Station; dock at (0 m, 0 m); §at 1 s: disappear dock }", "no meaning here"),
        ("site { dock: §Staton }\nproperty P: always present(dock)", "did you mean 'Station'"),
        ("site { §r: Robot }", "declare it in 'base'"),
        ("shape Crate: box(1 m .. 2 m, 1 m); site { §c: Crate; c at (0 m, 0 m) }", "c.length"),
        ('site §"nowhere.yaml"', "nowhere.yaml"),
    ],
)
def test_an_error_in_the_site_has_its_place(text, words):
    assert_error(WORDS + text, words)


def assert_error(text, words):
    with pytest.raises(InputError, match=re.escape(words)) as raised:
        specification(text.replace("§", ""), BUILDING)
    (diagnostic,) = raised.value.diagnostics
    before = text[: text.index("§")]
    assert (diagnostic.place.line, diagnostic.place.column) == (
        before.count("\n") + 1,
        len(before) - before.rfind("\n"),
    )
