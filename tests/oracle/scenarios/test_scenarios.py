from cProfile import Profile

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


@pytest.mark.parametrize(
    ("assertion", "trace", "wanted"),
    [
        ("within 1 s { A -> B: stop() }", "3 reset(); 3.5 stop(); 9 end", PASS),
        ("within 1 s { A -> B: stop() }", "3 reset(); 3.5 end", PASS),
        ("within 1 s { A -> B: stop() }", "3 reset(); 9 end", "violated 1 1 0"),
        ("{ A -> B: stop() }", "3 reset(); 9 end", PASS),
        ("{ A -> B: stop(); final { r.x == 0 } }", "3 reset(); 9 end", PASS),
        ("{ neg { A -> B: lost(_) }; A -> B: stop() }", "3 reset(); 4 lost(h); 9 end", "violated 1 1 0"),
    ],
)
def test_a_trigger_after_until_counts_only_if_it_fails_for_certain(assertion, trace, wanted):
    scenario = f"scenario S {{ initial {{ r: Robot }}; trigger {{ A -> B: reset() }}; assert {assertion} }}"
    assert outcome(scenario, f"2 reset(); 2.5 stop(); {trace}", until=2) == wanted


def test_what_happens_after_until_covers_nothing():
    scenario, trace = answered("{ interim { r.x > 0 m } }"), "3 r x=1; 3.5 stop(); 9 end"
    result = judged(scenario, trace, until=2)
    assert (result.requirements["S"].verdict, result.covered) == ("untriggered", judged(scenario, "9 end").covered)
    assert len(judged(scenario, trace).covered) > len(result.covered)


IGNORED = "A -> B: seen(_); neg for 1 s { A -> B: alert(_) }"
SPEEDS = "interim { r.speed > 0 }; hold { r.speed > 0 } for 1 s"


@pytest.mark.parametrize(
    ("ban", "trace", "wanted"),
    [
        (IGNORED, "2 seen(h); 2.5 alert(h); 4 seen(h)", FAIL),
        (IGNORED, "2 seen(h); 2.5 alert(h); 4 seen(h); 5 alert(h)", PASS),
        (SPEEDS, "2 r speed=1; 2.5 r speed=0; 3 r speed=1", FAIL),
        (SPEEDS, "2 r speed=1; 2.5 r speed=0; 3 r speed=1; 3.5 r speed=0", PASS),
        ("A -> B: order(n); A -> B: done(n)", "2 order(1); 3 order(2); 4 done(2)", FAIL),
        (
            "A -> B: seen(_); neg { A -> B: lost(_) }; A -> B: reset()",
            "2 seen(h); 3 lost(h); 4 seen(h); 5 reset()",
            FAIL,
        ),
        ("A -> B: seen(_); let x = r.x; interim { r.x > x }", "2 seen(h); 3 r x=-2; 4 seen(h); 5 r x=-1", FAIL),
        (f"{BOTH}; hold {{ r.x == 0 }} for 1 s", "2 seen(h); 2 lost(h); 2.5 r x=1; 3 r x=0; 4 lost(h)", FAIL),
        (
            "A -> B: seen(b: Being); neg for 1 s { A -> B: alert(b) }",
            "2 +k Human; 2 seen(h); 2 alert(h); 3 seen(h); 3 alert(k)",
            FAIL,
        ),
        (f"A -> B: reset(); neg for 4 s {{ {IGNORED} }}", "1 reset(); 2 seen(h); 2 alert(h); 3 seen(h)", PASS),
        ("hold { r.speed > 0 } for 2 s", "1.5 r speed=1; 2 r speed=0; 3 r speed=1", FAIL),
        ("hold { r.speed > 0 } for 2 s", "1.5 r speed=1; 3 r speed=0; 3.5 r speed=1; 5 r speed=0", PASS),
        ("neg for 2 s { A -> B: seen(_) }", "2 seen(h); 5 seen(h)", FAIL),
        ("neg for 2 s { A -> B: seen(_) }", "3 seen(h); 5 seen(h)", PASS),
        ("interim { r.x > 0 }; hold { r.speed > 0 } for 2 s", "2 r x=1; 3 r speed=1", FAIL),
        ("interim { r.x > 0 }; hold { r.speed > 0 } for 2 s", "2 r x=1; 2.5 r x=0; 3 r speed=1", PASS),
        ("interim { r.x > 0 }; neg for 1 s { A -> B: reset() }", "2 r x=1; 2.5 reset()", PASS),
        ("neg { A -> B: seen(_) }; A -> B: alert(_)", "2 seen(h); 3 alert(h)", PASS),
    ],
)
def test_a_ban_sees_every_way_of_breaking_it(ban, trace, wanted):
    assert outcome(after_stop(f"neg {{ {ban} }}"), f"1 stop(); {trace}; 9 end") == wanted


def test_a_neg_in_a_trigger_sees_every_way_too():
    scenario = answered(f"{{ A -> B: reset(); neg for 5 s {{ {IGNORED} }} }}")
    assert outcome(scenario, "1 reset(); 2 seen(h); 2 alert(h); 3 seen(h); 9 end") == NONE


@pytest.mark.parametrize(
    "ban", [IGNORED, "A -> B: seen(_); neg { A -> B: alert(_); A -> B: lost(_) }; A -> B: reset()"]
)
def test_the_work_for_a_ban_grows_no_faster_than_the_trace(ban):
    def calls(rounds):
        lines = (f"{time} stop(); {time} seen(h); {time} alert(h)" for time in range(1, rounds + 1))
        trace, profile = f"{'; '.join(lines)}; {rounds + 9} end", Profile()
        assert profile.runcall(outcome, after_stop(f"neg {{ {ban} }}", ""), trace) == f"satisfied {rounds} 0 0"
        return sum(entry.callcount for entry in profile.getstats())

    calls(1)
    assert calls(240) < 5 * calls(60)


def banned(steps):
    return after_stop(f"neg {{ {steps} }}")


@pytest.mark.parametrize(
    ("scenario", "trace", "wanted"),
    [
        (banned("A -> B: alert(p: Human)"), "2 -h; 3 alert(h)", FAIL),
        (banned("A -> B: alert(p: Animal)"), "2 -h; 3 alert(h)", PASS),
        (banned("A -> B: alert(p: Being)"), "3 alert(k); 3.1 +k Human", FAIL),
        (banned("A -> B: alert(p: Being)"), "3 alert(nobody)", FAIL),
        (banned("A -> B: alert(p: Human)"), "3 alert(nobody)", OPEN),
        (banned("A -> B: alert(p: Human) where r nearBy p"), "2 -h; 3 alert(h)", OPEN),
        (banned("A -> B: alert(p: Human) where r nearBy p and r.speed > 0"), "2 -h; 3 alert(h)", PASS),
        (banned("A -> B: alert(p: Human) where present(p)"), "2 -h; 3 alert(h)", PASS),
        (banned("A -> B: alert(p: Being); interim { r nearBy p }"), "3 alert(nobody)", OPEN),
        (banned("A -> B: seen(p: Human); A -> B: alert(p) where p.x > 0"), "2 seen(h); 2.5 -h; 3 alert(h)", OPEN),
        (banned("A -> B: reset(); neg for 1 s { A -> B: alert(p: Human) }"), "2 -h; 2 reset(); 2 alert(h)", FAIL),
        (after_stop("A -> B: alert(p: Human)"), "2 -h; 3 alert(h)", FAIL),
    ],
)
def test_a_message_about_an_absent_object_can_break_a_ban_but_not_answer_a_step(scenario, trace, wanted):
    assert outcome(scenario, f"1 stop(); {trace}; 9 end") == wanted


@pytest.mark.parametrize(
    ("being", "ban", "trace", "wanted"),
    [
        ("Being", "A -> B: alert(b)", "3 alert(k); 3.01 +k Human", "violated 2 1 0"),
        ("Human", "A -> B: alert(b)", "3 alert(k); 3.01 +k Human", "inconclusive 2 0 1"),
        ("Being", "A -> B: seen(b); A -> B: alert(b)", "3 seen(k); 3.01 +k Human; 4 alert(k)", "violated 2 1 0"),
        ("Being", "A -> B: seen(b); A -> B: alert(b)", "3 seen(k); 3.01 +k Human", "satisfied 2 0 0"),
    ],
)
def test_a_ban_for_each_object_holds_from_a_message_that_comes_before_the_object(being, ban, trace, wanted):
    scenario = f"scenario S {{ initial {{ b: {being} }}; assert {{ neg {{ {ban} }} }} }}"
    assert outcome(scenario, f"{trace}; 9 end") == wanted


def alerted(initial, trigger, assertion="B -> A: alert(b)"):
    return f"scenario S {{ initial {{ {initial} }}; trigger {trigger}; assert within 1 s {{ {assertion} }} }}"


SEEN, NEAR = "{ A -> B: seen(b) }", "r: Robot; b: Being; r nearBy b"
LEFT, EARLY = "2 -h; 3 seen(h)", "3 seen(k); 3.01 +k Human x=1 y=0"


@pytest.mark.parametrize(
    ("scenario", "trace", "wanted"),
    [
        (alerted("b: Human", SEEN), LEFT, "violated 1 1 0"),
        (alerted("b: Human", SEEN), f"{LEFT}; 3.5 alert(h)", "satisfied 2 0 0"),
        (alerted("r: Robot", "{ A -> B: seen(b: Being) }"), EARLY, "violated 1 1 0"),
        (alerted("b: Human", SEEN), EARLY, "inconclusive 1 0 1"),
        (alerted("b: Human", SEEN), f"{EARLY}; 3.5 alert(k)", PASS),
        (alerted(NEAR, SEEN), LEFT, "inconclusive 1 0 1"),
        (alerted(NEAR, SEEN), f"{LEFT}; 3.5 alert(h)", PASS),
        (alerted(f"{NEAR}; present(b)", SEEN), LEFT, PASS),
        (alerted(f"{NEAR}; r.speed == 0", SEEN), f"2 r speed=1; {LEFT}", PASS),
        (alerted("r: Robot; b: Being; exists { o: Human; r nearBy o }", SEEN), LEFT, "inconclusive 1 0 1"),
        (alerted("r: Robot", "while { r nearBy b } { A -> B: seen(b: Being) }"), EARLY, "inconclusive 1 0 1"),
        (alerted("r: Robot; b: Being", SEEN, "final { r nearBy b }"), LEFT, "inconclusive 1 0 1"),
        (alerted("r: Robot; b: Being", SEEN, "final { r nearBy b }"), EARLY, "satisfied 2 0 0"),
        (alerted("r: Robot; b: Being", SEEN, "hold { not (b.x > 5 m) }"), "3 seen(nobody)", "inconclusive 1 0 1"),
        (alerted("b: Human", "{ b -> B: seen(_) }"), "2 -h; 3 seen(r) from=h", "violated 1 1 0"),
    ],
)
def test_a_message_about_an_absent_object_triggers_as_far_as_is_known(scenario, trace, wanted):
    assert outcome(scenario, f"0.5 seen(h) from=h; 1 alert(h); {trace}; 9 end") == wanted


def test_an_activation_that_an_absent_object_leaves_open_says_so():
    (warning,) = judged(alerted(NEAR, SEEN), f"{LEFT}; 9 end").warnings
    assert warning.startswith("a message named 'h', which had left by 3 s, so whether S was met cannot be told")


@pytest.mark.parametrize(
    ("trigger", "trace", "warns"),
    [
        ("{ interim { r.speed > 0 } }", "2 r x=1; 60 r speed=1", True),
        ("{ A -> B: seen(_); A -> B: lost(_) }", "1 seen(h); 2 r x=1; 60 lost(h)", True),
        ("{ interim { r.speed > 0 } }", "55 r x=1; 60 r speed=1", False),
        ("{ interim { r.speed > 0 } }", "2 r x=1; 30 r x=0; 60 r speed=1", False),
        ("{ interim { r.x > 0 } }", "60 r x=1", False),
        ("while { r.y == 0 } { interim { r.speed > 0 } }", "2 r x=1; 60 r speed=1", False),
    ],
)
def test_a_trigger_that_completes_long_after_initial_has_lapsed_gets_a_warning(trigger, trace, warns):
    result = judged(answered(trigger, "r: Robot; r.x == 0"), f"{trace}; 60 stop(); 70 end")
    assert result.requirements["S"].verdict == "satisfied"
    assert ["last held at 2 s" in text and "trigger while" in text for text in result.warnings] == [True] * warns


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
