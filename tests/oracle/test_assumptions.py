from contextlib import nullcontext

import pytest

from situate.base.diagnostic import InputError
from tests.oracle import fleet
from tests.oracle.home import START, judged

RELEASED = "assume A: always (occurs order(_) implies eventually [1 s, 5 s] occurs reset())\n"
SCENARIO = "scenario S assuming A { trigger { Env -> SUT: seen(_) }; assert within 4 s { SUT -> Env: stop() } }"
PROPERTY = "property S assuming A: always (occurs seen(_) implies eventually [0 s, 4 s] occurs stop())"


def outcome(scn, trace, **header):
    one = judged(scn, trace, **header).requirements["S"]
    return f"{one.verdict} {one.passed} {one.failed} {one.open} excused {one.excused}"


@pytest.mark.parametrize("scn", [SCENARIO, PROPERTY])
@pytest.mark.parametrize(
    ("trace", "expected"),
    [
        ("1 order(1); 3 seen(h)", "untriggered 0 0 0 excused 1"),
        ("1 order(1); 2 seen(h)", "untriggered 0 0 0 excused 1"),  # both deadlines run out together
        ("1 order(1); 1.9 seen(h)", "violated 0 1 0 excused 0"),
        ("1 order(1); 3 seen(h); 6 reset()", "violated 0 1 0 excused 0"),
        ("1 order(1); 1.5 reset(); 3 seen(h)", "untriggered 0 0 0 excused 1"),  # too early
        ("1 order(1); 3 seen(h); 6.5 stop()", "untriggered 0 0 0 excused 1"),  # an answer after the break is no pass
        ("1 order(1); 7 seen(h)", "untriggered 0 0 0 excused 0"),
        ("1 order(1); 2 seen(h); 3 stop(); 7 seen(h)", "satisfied 1 0 0 excused 0"),
        ("1 order(1); 2 seen(h); 3 stop(); 5 seen(h)", "satisfied 1 0 0 excused 1"),
        ("15 seen(h); 18 order(1)", "violated 0 1 0 excused 0"),  # an assumption that is open excuses nothing
    ],
)
def test_a_break_ends_the_demands_and_leaves_what_was_certain_before(scn, trace, expected):
    assert outcome(RELEASED + scn, f"{trace}; 20 end") == expected


def test_the_result_says_what_broke_when_and_no_other_requirement_is_excused():
    other = SCENARIO.replace("S assuming A", "T")
    result = judged(f"{RELEASED}{SCENARIO}\n{other}", "1 order(1); 3 seen(h); 20 end")
    assert [(one.name, one.t, one.failure.triggered) for one in result.broken_assumptions] == [("A", 6, 1)]
    assert [(one.verdict, one.excused_by) for one in result.requirements.values()] == [
        ("untriggered", "A"),
        ("violated", None),
    ]


def test_a_break_for_any_binding_excuses_a_failure_of_the_same_instant():
    scn = "assume A for { h: Human }: always h.x < 3 m\nproperty S assuming A for { r: Robot }: always r.speed < 1 m/s"
    assert outcome(scn, "2 r speed=2; 2 +k Human x=4; 9 end") == "satisfied 1 0 0 excused 0"
    assert outcome(scn, "2 r speed=2; 2.1 +k Human x=4; 9 end") == "violated 0 1 0 excused 0"
    assert outcome(scn, "0 +k Human x=4; 9 end") == "untriggered 0 0 0 excused 0"


def test_without_a_deadline_the_end_breaks_it_and_excuses_what_the_end_would_fail():
    scn = RELEASED.replace("[1 s, 5 s]", "") + SCENARIO.replace("within 4 s", "")
    assert outcome(scn, "1 order(1); 3 seen(h); 9 end") == "untriggered 0 0 0 excused 1"
    assert outcome(scn, "1 order(1); 3 seen(h); 8 reset(); 9 end") == "violated 0 1 0 excused 0"


@pytest.mark.parametrize("scn", [SCENARIO, PROPERTY])
def test_an_assumption_that_the_trace_cannot_show_excuses_nothing(scn):
    result = judged(RELEASED + scn, "1 order(1); 3 seen(h); 20 end", unrecorded=("reset",))
    assert result.requirements["S"].verdict == "violated" and not result.broken_assumptions
    assert "'reset' is not recorded" in result.warnings[0]


def test_only_data_that_was_missing_before_the_break_counts():
    scn = RELEASED + "property S assuming A for { r: Robot }: always r.speed < 1 m/s"
    assert outcome(scn, "1 order(1); 7 r speed=null; 9 end").startswith("satisfied")
    assert outcome(scn, "1 order(1); 2 r speed=null; 3 r speed=0; 9 end").startswith("inconclusive")


def test_a_look_back_past_the_start_stays_open():
    scn = RELEASED + "property S assuming A for { r: Robot }: always historically [0 s, 2 s] r.speed < 1 m/s"
    assert outcome(scn, "1 order(1); 9 end") == "inconclusive 0 0 1 excused 0"


def test_another_robots_message_does_not_keep_an_assumption():
    result = fleet.judged(RELEASED + SCENARIO, "1 order(1) to=q; 3 reset() to=r; 9 end")
    assert [one.failure.robot for one in result.broken_assumptions] == ["q"]


def test_a_test_does_not_pass_unless_what_it_expects_is_triggered():
    def departures(trace):
        return judged(RELEASED + SCENARIO, f"{trace}; 20 end", START, expect=("S",)).departures

    assert departures("3 seen(h); 4 stop()") == []
    assert departures("4 stop()") == ["the test expects S, which was not triggered"]
    assert departures("1 order(1); 3 seen(h)") == ["the test expects S, which was only excused, as A was broken"]


@pytest.mark.parametrize(
    ("demand", "is_refused"),
    [
        ("r.speed < 1 m/s", True),
        ("occurs order(_) implies eventually [0 s, 1 s] occurs stop()", True),
        ("occurs reset() implies once occurs stop()", False),  # the world keeps it by waiting
        ("occurs stop() implies eventually [0 s, 1 s] occurs reset()", False),
        ("clearance(r) > 0 m", False),
    ],
)
def test_a_requirement_cannot_assume_what_the_robot_alone_decides(demand, is_refused):
    scn = f"subject Robot\nassume A for {{ r: Robot }}: always ({demand})\n"
    judged(scn + SCENARIO.replace(" assuming A", ""), "9 end")
    with pytest.raises(InputError, match="only the robot decides") if is_refused else nullcontext():
        judged(scn + SCENARIO, "9 end")


APART = [
    "assume A for { r: Robot; h: Human }: always distance(r, h) > 0.5 m",
    "assume A: always not exists { r: Robot; h: Human; distance(r, h) <= 0.5 m }",
]


@pytest.mark.parametrize("assumption", APART)
@pytest.mark.parametrize(
    ("moves", "is_excused"),
    [
        pytest.param("2 r x=0.3; 2.5 r x=0.6; 3 r x=0.95", False, id="the robot runs into a person who stands"),
        pytest.param("2 h x=0.7; 2.5 h x=0.4; 3 h x=0.05", True, id="a person steps up to it"),
        pytest.param("2 r x=0.3; 2 h y=0.5; 2.5 r x=0.6; 2.5 h y=0; 3 r x=0.95", False, id="one crosses"),
        pytest.param("2 r x=0.1; 2 h x=0.8; 2.5 r x=0.15; 2.5 h x=0.2", True, id="one is faster"),
        pytest.param("2 r x=0.1; 2.4 +k Human x=0.7 y=0; 2.5 r x=0.3; 3 r x=0.65", True, id="one appears before it"),
        pytest.param("1 +k Human x=-1 y=0; 2 r x=-0.3; 2.5 r x=-0.6; 3 r x=-0.95", False, id="one appeared long ago"),
    ],
)
def test_a_robot_is_not_excused_by_a_break_of_its_own(assumption, moves, is_excused):
    keeps_away = "property S assuming A for { r: Robot; h: Human }: always distance(r, h) > 0.1 m"
    result = judged(f"subject Robot\n{assumption}\n{keeps_away}", f"{moves}; 9 end")
    assert bool(result.broken_assumptions) == is_excused
    assert result.requirements["S"].verdict == ("satisfied" if is_excused else "violated")
    assert any("by its own motion" in warning for warning in result.warnings) != is_excused


def steps(count, *objects):
    """At 10 Hz from 1.1 s on. Each of the objects is a function from the seconds since 1 s to its record."""
    return "; ".join(f"{1 + step / 10:.1f} {one(step / 10)}" for step in range(1, count + 1) for one in objects)


SHAPES = "subject Robot; shape Robot: box(2 m, 0.2 m); shape Human: disc(0.1 m)\n"
GAP = "for { r: Robot; h: Human }: always gap(r, h) > 0.3 m"
BREAKS = {
    "it hits one who has just stopped fleeing": (
        GAP,
        "x=1.45 y=0",
        steps(9, lambda t: f"r x={t / 2}", lambda t: f"h x={1.45 + min(t, 0.3)}"),
        False,
    ),
    "one walks into it just after it has stopped": (
        GAP,
        "x=2.4 y=0",
        steps(12, lambda t: f"r x={min(t, 0.5)}", lambda t: f"h x={2.4 - t / 2}"),
        True,
    ),
    "it creeps": (GAP, "x=1.403 y=0", steps(9, lambda t: f"r x={t / 200}"), False),
    "it swings round": (GAP, "x=0 y=1", steps(15, lambda t: f"r heading={t}"), False),
    "it turns a little as one walks up": (
        GAP,
        "x=0 y=1",
        steps(9, lambda t: f"r heading={t / 50}", lambda t: f"h y={1 - t}"),
        True,
    ),
    "it hits a long thing while a person is nearer to its centre": (
        "for { r: Robot }: always not exists { z: Thing; z != r; gap(r, z) < 0.3 m }",
        "x=0 y=1.2",
        "0 +c Crate x=2.45 y=0 heading=0 length=2; " + steps(5, lambda t: f"r x={t / 2}", lambda t: f"h y={1.2 - t}"),
        False,
    ),
    "its load hits one": (
        "for { c: Crate; h: Human }: always gap(c, h) > 0.3 m",
        "x=3 y=0",
        "0 +c Crate x=1.5 y=0 heading=0 length=1 attached.to=r; "
        + steps(9, lambda t: f"r x={t}", lambda t: f"c x={1.5 + t}"),
        False,
    ),
    "it passes one, by coordinates": (
        "for { r: Robot; h: Human }: always h.x - r.x > 1 m",
        "x=1.5 y=0",
        steps(9, lambda t: f"r x={t}"),
        False,
    ),
    "it speeds up towards one who strolls": (
        "for { r: Robot; h: Human }: always timeToCollision(r, h) > 2 s",
        "x=4 y=0 heading=3.14 speed=0.1",
        steps(9, lambda t: f"h x={4 - t / 10}") + "; 2 r speed=2",
        False,
    ),
    "one walks into its side as it drives slowly": (
        "for { r: Robot }: always clearance(r) > 0.3 m",
        "x=0 y=1",
        steps(9, lambda t: f"r x={t / 10}", lambda t: f"h y={1 - t}"),
        True,
    ),
    "it flees from one who is to come": (
        "for { r: Robot; h: Human }: always eventually [0 s, 2 s] gap(r, h) < 0.3 m",
        "x=2 y=0",
        steps(20, lambda t: f"r x={-t}", lambda t: f"h x={2 - t / 2}"),
        False,
    ),
}


@pytest.mark.parametrize(("assumption", "person", "moves", "is_worlds"), BREAKS.values(), ids=BREAKS)
def test_a_break_is_laid_to_whoever_would_have_brought_it_about_first(assumption, person, moves, is_worlds):
    start = f"0 +r Robot x=0 y=0 heading=0 speed=0; 0 +h Human {person}"
    result = judged(f"{SHAPES}assume A {assumption}", f"{moves}; 9 end", start)
    assert bool(result.broken_assumptions) == is_worlds
    assert any("by its own motion" in warning for warning in result.warnings) != is_worlds
