import pytest

from situate.coverage.measure import measure_trace
from situate.model import trace as t
from tests.oracle.fleet import TWO, judged, outcome, with_faults
from tests.oracle.home import START, home

STEPS = "trigger { Env -> SUT: reset() }; assert within 1 s { SUT -> Env: stop() }"
FORMULA = "always (occurs reset() implies eventually [0 s, 1 s] occurs stop())"
STOPS = [
    f"scenario S {{ {STEPS} }}",
    f"scenario S {{ initial {{ r: Robot }}; {STEPS} }}",
    f"scenario S {{ initial {{ q: Robot; q.speed < 1 m/s or q.x > 9 m }}; {STEPS} }}",
    "scenario S { initial { a: Robot }; trigger { Env -> a: reset() }; assert within 1 s { a -> Env: stop() } }",
    f"property S: {FORMULA}",
    f"property S for {{ r: Robot }}: {FORMULA}",
    "property S for { a: Robot }: always (occurs reset() of a implies eventually [0 s, 1 s] occurs stop() of a)",
    "property S for { a: Robot }: always (occurs reset() implies eventually [0 s, 1 s] (occurs stop() or a.x > 9 m))",
]


@pytest.mark.parametrize("scn", STOPS)
def test_one_robots_action_never_answers_anothers_demand(scn):
    assert outcome(scn, "1 reset() to=q; 1.5 stop() from=q; 9 end") == "satisfied 1 0 0"
    assert outcome(scn, "1 reset() to=q; 1.5 stop() from=r; 9 end") == "violated 0 1 0"
    assert outcome(scn, "1 reset() to=q; 1.5 stop() from=r to=q; 9 end") == "violated 0 1 0"


@pytest.mark.parametrize("scn", STOPS)
def test_a_message_with_no_receiver_goes_to_each_and_the_failure_names_the_robot(scn):
    one = judged(scn, "1 reset(); 1.5 stop() from=r; 9 end").requirements["S"]
    assert (one.passed, one.failed) == (1, 1)
    assert list(one.failures[0].binding.values()) == ["q"]


@pytest.mark.parametrize("scn", STOPS)
@pytest.mark.parametrize("trace", ["1 reset() to=q; 1.5 stop()", "1 reset() to=q; 1.5 stop() from=SUT"])
def test_an_action_that_does_not_say_whose_it_is_neither_passes_nor_fails(scn, trace):
    result = judged(scn, f"{trace}; 9 end")
    assert result.requirements["S"].verdict == "inconclusive"
    assert "does not say which driven robot's it is" in result.warnings[-1]


def test_a_misspelt_driven_robot_keeps_the_trace_from_passing():
    trace = "1 reset() to=r; 1 reset() to=q; 1.5 stop() from=r; 9 end"
    assert outcome(STOPS[0], trace, driven=("r", "Q")) == "inconclusive 1 0 0"


def test_a_requirement_that_binds_an_undriven_robot_is_judged_for_each_driven_one():
    scn = "scenario S { initial { o: Robot; o.x > 8 m }; assert within 1 s { SUT -> Env: stop() } }"
    one = judged(scn, "0 +p Robot x=9 y=0; 0.5 stop() from=r; 9 end").requirements["S"]
    assert (one.passed, [failure.binding for failure in one.failures]) == (1, [{"o": "p", "SUT": "q"}])


def test_one_that_binds_two_driven_robots_is_judged_for_each():
    scn = "scenario S { initial { a: Robot; b: Robot; a.x < b.x }; assert within 1 s { SUT -> Env: stop() } }"
    assert outcome(scn, "0.5 stop() from=r; 9 end") == "violated 1 1 0"
    assert outcome(scn.replace("SUT ->", "a ->"), "0.5 stop() from=r; 9 end") == "satisfied 1 0 0"


def test_a_robot_that_the_triggers_interim_declares_is_the_one_that_has_to_answer():
    scn = "scenario S { trigger { interim { a: Robot; a.speed > 1 m/s } }; assert within 1 s { SUT -> Env: stop() } }"
    assert outcome(scn, "1 q speed=2; 1.5 stop() from=q; 9 end") == "satisfied 1 0 0"
    assert outcome(scn, "1 q speed=2; 1.5 stop() from=r; 9 end") == "violated 0 1 0"


def test_a_requirement_without_messages_is_judged_once():
    assert outcome("property S for { h: Human }: always h.x < 2 m", "9 end") == "satisfied 1 0 0"


def test_two_robots_that_wait_for_each_other_are_found():
    scn = """property S for { a: Robot; b: Robot }:
      always not always [0 s, 5 s] (distance(a, b) < 2 m and a.speed == 0 m/s and b.speed == 0 m/s)"""
    assert outcome(scn, "1 q x=1; 9 end", until=3) == "violated 0 2 0"
    assert outcome(scn, "1 q x=1; 4 q x=3; 9 end", until=3) == "satisfied 2 0 0"


@pytest.mark.parametrize(
    "scn",
    [
        "scenario S { trigger { Peer -> SUT: stop() }; assert within 1 s { SUT -> Env: done(1) } }",
        "scenario S { initial { a: Robot }; trigger { a -> SUT: stop() }; assert within 1 s { SUT -> a: done(1) } }",
        """scenario S { initial { a: Robot; b: Robot }
          trigger { a -> b: stop() }; assert within 1 s { b -> a: done(1) } }""",
    ],
)
def test_an_action_for_another_robot_is_a_message_there_once_it_arrives(scn):
    asked, answered = "1 stop() from=r to=q", "3.5 done(1) from=q to=r lost=true; 9 end"
    assert outcome(scn, f"{asked}; 3 stop() from=r to=q as=delivered; {answered}", deliveries=True) == "satisfied 1 0 0"
    assert outcome(scn, f"{asked} lost=true; 9 end", deliveries=True) == "untriggered 0 0 0"
    assert outcome(scn, f"{asked}; {answered}") == "violated 0 1 0"  # with no word of deliveries, it arrives at once


@pytest.mark.parametrize(("start", "driven"), [(START, ()), (TWO, ("r", "q"))])
@pytest.mark.parametrize(
    "scn",
    [
        "scenario S { trigger { Env -> SUT: WORD reset() }; assert within 1 s { SUT -> Env: stop() } }",
        "property S: always (WORD reset() implies eventually [0 s, 1 s] occurs stop())",
    ],
)
def test_sent_counts_from_the_sending_and_otherwise_the_arrival_counts(scn, start, driven):
    usual = "occurs" if scn.startswith("property") else ""

    def both(trace):
        return [outcome(scn.replace("WORD", word), f"{trace}; 9 end", start, driven) for word in ("sent", usual)]

    assert both("1 reset() to=r; 1.5 stop() from=r lost=true") == ["satisfied 1 0 0"] * 2
    assert both("1 reset() to=r as=sent") == ["violated 0 1 0", "untriggered 0 0 0"]
    late = "1 reset() to=r as=sent; 3 reset() to=r left=1; 3.5 stop() from=r"
    assert both(late) == ["violated 0 1 0", "satisfied 1 0 0"]


def test_of_means_the_only_robot_where_a_record_names_none():
    assert outcome(STOPS[6], "1 reset(); 1.5 stop(); 9 end", START, ()) == "satisfied 1 0 0"


@pytest.mark.parametrize("scn", STOPS)
def test_two_robots_cover_the_goals_that_one_does(scn):
    def covered(start, driven):
        trace = with_faults(f"{start}; 1 reset() to=r; 1.5 stop() from=r; 9 end")
        result = measure_trace(home(f"subject Robot\n{scn}"), [t.Header(version=1, driven=driven), *trace])
        return {name for name in result.covered if name.startswith("S ")}

    assert covered(TWO, ("r", "q")) >= covered(START, ("r",)) >= {"S is triggered", "S antecedent: triggered"}
