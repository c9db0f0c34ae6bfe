import pytest

from situate.model.trace import Message
from situate.oracle.judge import judge
from tests.oracle.home import START, home, judged, outcome, records

PASS, FAIL, OPEN, NONE = "satisfied 1 0 0", "violated 0 1 0", "inconclusive 0 0 1", "untriggered 0 0 0"


def after_stop(steps, within="within 5 s"):
    return f"scenario S {{ initial {{ r: Robot }}; trigger {{ A -> B: stop() }}; assert {within} {{ {steps} }} }}"


def answered(trigger, initial="r: Robot"):
    return f"scenario S {{ initial {{ {initial} }}; trigger {trigger}; assert within 1 s {{ A -> B: stop() }} }}"


STAYS = "hold { r.speed == 0 } until A -> B: reset()"
BOTH = "par { A -> B: seen(_) } and { A -> B: lost(_) }"


@pytest.mark.parametrize(
    ("steps", "trace", "wanted"),
    [
        (STAYS, "9 end", PASS),
        (STAYS, "3 end", OPEN),
        (STAYS, "2 reset(); 3 r speed=1; 9 end", PASS),
        (STAYS, "2 r speed=1; 3 reset(); 9 end", FAIL),
        (f"{STAYS}; A -> B: alert(_)", "9 end", PASS),
        (f"{STAYS}; A -> B: alert(_)", "2 reset(); 9 end", FAIL),
        ("hold { r.x < 5 m } until { interim { r.x >= 5 m } }", "2 r x=5; 9 end", PASS),
        ("hold { r.speed == 0 } for 2 s", "3.1 r speed=1", PASS),
        ("hold { r.speed == 0 } for 2 s", "3 r speed=1", FAIL),
        ("hold { r.speed == 0 }; A -> B: reset()", "2 reset(); 4 r speed=1", FAIL),
        ("neg for 5 s { A -> B: reset() }", "6 end", PASS),
        ("neg for 1 s { A -> B: reset() }; A -> B: alert(_)", "2 alert(h); 9 end", FAIL),
        (BOTH, "2 lost(h); 3 seen(h)", PASS),
        (BOTH, "2 lost(h); 9 end", FAIL),
        ("par { hold { r.speed == 0 } for 4 s } and { A -> B: alert(_) }", "4.5 alert(h); 9 end", PASS),
        ("loop 2 .. 3 { A -> B: alert(_) }", "2 alert(h); 9 end", FAIL),
        ("loop 2 .. 3 { A -> B: alert(_) }", "2 alert(h); 2 alert(h)", PASS),
        ("consider(drive) { opt { A -> B: drive(0) } }", "2 drive(0); 3 reset(); 9 end", PASS),
        ("consider(drive) { opt { A -> B: drive(0) } }", "9 end", PASS),
        ("consider(drive) { opt { A -> B: drive(0) } }", "2 drive(1); 9 end", FAIL),
        (f"consider(seen, lost) {{ {BOTH} }}", "2 lost(h); 3 seen(h); 9 end", PASS),
        (f"consider(seen, lost) {{ {BOTH} }}", "2 lost(h); 2 lost(h); 3 seen(h); 9 end", FAIL),
        ("neg { A -> B: drive(v) where v > 0 }", "2 drive(0); 3 drive(0.1)", FAIL),
        ("neg { A -> B: seen(_) }; A -> B: seen(_)", "2 seen(h)", PASS),
        ("let x = r.x; final { abs(r.x - x) <= 0.5 m }", "2 r x=0.6; 9 end", FAIL),
        ("r -> B: reset()", "2 reset() from=h; 9 end", FAIL),
        ("r -> B: reset()", "2 reset() from=r", PASS),
        ("A -> B: seen(b: Being); A -> B: alert(b)", "2 +k Human; 2 seen(h); 3 seen(k); 4 alert(k)", PASS),
        ("A -> B: seen(b: Being); A -> B: alert(b)", "2 +k Human; 2 seen(h); 4 alert(k); 9 end", FAIL),
        ("interim { other: Robot }", "9 end", FAIL),
    ],
)
def test_an_assert_part_means_what_the_manual_says(steps, trace, wanted):
    assert outcome(after_stop(steps), f"1 stop(); {trace}") == wanted


@pytest.mark.parametrize(
    ("trigger", "trace", "wanted"),
    [
        ("{ A -> B: reset(); A -> B: seen(b: Being) }", "1 reset(); 2 +k Human; 3 seen(k); 4 seen(h); 5 seen(h)", 2),
        ("{ interim { b: Being; r nearBy b } }", "2 +k Human x=0 y=1; 3 h x=5; 4 h x=1", 3),
        ("while { r.speed > 0 } { A -> B: seen(_); A -> B: lost(_) }", "1 r speed=1; 1 seen(h); 2 lost(h)", 1),
        ("while { r.x < 1 m } { A -> B: seen(_); A -> B: lost(_) }", "1 seen(h); 2 r x=1; 3 r x=0; 4 lost(h)", 0),
        ("while { r nearBy b } { A -> B: seen(b: Being); A -> B: reset() }", "1 seen(h); 2 h x=9; 3 reset()", 0),
        ("while { r nearBy b } { A -> B: seen(b: Being); A -> B: reset() }", "1 seen(h); 3 reset()", 1),
        ("{ hold { r.speed > 0 } for 2 s }", "1 r speed=1; 2 r speed=0; 3 r speed=1", 1),
        (f"{{ {BOTH} }}", "1 lost(h); 2 seen(h)", 1),
        ("{ A -> B: order(n); A -> B: done(n) }", "1 order(1); 2 order(2); 3 done(3); 4 done(2)", 1),
    ],
)
def test_a_trigger_makes_so_many_activations(trigger, trace, wanted):
    assert outcome(answered(trigger), f"{trace}; 20 end").split()[2] == str(wanted)


def test_starts_that_complete_together_keep_their_own_remembered_values():
    scenario = "scenario S { trigger { A -> B: order(n); A -> B: reset() }; assert within 1 s { B -> A: done(n) } }"
    assert outcome(scenario, "1 order(1); 2 order(2); 3 reset(); 3 done(1); 9 end") == "violated 1 1 0"


def test_after_until_nothing_new_is_demanded_and_earlier_demands_are_settled():
    trace = "1 reset(); 1 stop(); 2 reset(); 2.5 stop(); 2.6 reset(); 9 end"
    assert outcome(answered("{ A -> B: reset() }"), trace, until=2) == "satisfied 2 0 0"


def test_a_run_that_broke_off_never_passes_and_keeps_its_violations():
    scenario = answered("{ A -> B: reset() }")
    assert outcome(scenario, "1 reset(); 1 stop()", error="crashed") == "inconclusive 1 0 0"
    assert outcome(scenario, "", start="", error="crashed") == "inconclusive 0 0 0"
    assert outcome(scenario, "1 reset(); 5 stop()", error="crashed") == FAIL


@pytest.mark.parametrize(
    ("steps", "trace", "reason"),
    [
        ("A -> B: seen(_); A -> B: lost(_)", "2 seen(h)", "`A -> B: lost(_)` did not come by the deadline (6 s)"),
        (BOTH, "2 seen(h)", "`A -> B: lost(_)` did not come by the deadline (6 s)"),
        ("final { r.x < 1 m }", "2 r x=3", "`final { r.x < 1 m }` did not hold at the deadline (6 s) (r.x = 3 m)"),
        ("neg { A -> B: reset() }", "2.5 reset()", "the forbidden `A -> B: reset()` happened at 2.5 s"),
        (STAYS, "2 r speed=1", "was broken at 2 s (r.speed = 1 m/s)"),
    ],
)
def test_a_failure_says_which_objects_when_and_which_step(steps, trace, reason):
    (failure,) = judged(after_stop(steps), f"1 stop(); {trace}; 9 end").requirements["S"].failures
    assert (failure.triggered, failure.binding) == (1, {"r": "r"})
    assert failure.reason.endswith(reason)


def test_a_failure_is_told_as_soon_as_a_record_makes_it_certain():
    told, heard = [], []

    def trace():
        yield from records(f"{START}; 1 reset(); 2 seen(h); 2.1 seen(h)")
        heard.extend(told)
        yield Message(9, "stop")

    judge(
        home(answered("{ A -> B: reset() }")), trace(), on_failure=lambda name, one: told.append((name, one.triggered))
    )
    assert heard == told == [("S", 1)]


def test_counts_stay_exact_while_only_the_first_failures_of_a_binding_are_listed():
    trace = "; ".join(f"{time} seen(h)" for time in range(1, 301)) + "; 400 +k Human; 400 seen(k); 500 end"
    one = judged(answered("{ A -> B: seen(b) }", "b: Being"), trace).requirements["S"]
    assert (one.failed, len(one.failures), one.failures[-1].binding) == (301, 101, {"b": "k"})
