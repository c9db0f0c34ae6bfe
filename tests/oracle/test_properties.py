import pytest

from tests.oracle.home import judged, outcome


def of_robot(formula):
    return f"property P for {{ r: Robot }}: {formula}"


SLOW = "r.speed <= 1 m/s"


@pytest.mark.parametrize(
    ("formula", "trace", "verdict"),
    [
        (f"always {SLOW}", "9 end", "satisfied"),
        (f"always {SLOW}", "9 reset()", "inconclusive"),
        (f"always [0 s, 5 s] {SLOW}", "5.1 r speed=2", "satisfied"),
        (f"always [2 s, 3 s] {SLOW}", "1 r speed=2; 8 r speed=0", "violated"),
        (f"eventually [2 s, 3 s] {SLOW}", "8 r speed=2", "satisfied"),
        (f"always [1 s, 5 s] eventually [0 s, 1 s] not ({SLOW})", "9 end", "violated"),
        ("eventually [2 s, 3 s] occurs stop()", "1 stop(); 9 end", "violated"),
        ("always [0.5 s, 2 s] occurs stop()", "1 stop(); 2 stop(); 9 end", "satisfied"),
        ("eventually occurs stop()", "9 end", "violated"),
        ("eventually occurs stop()", "9 reset()", "inconclusive"),
        ("eventually [0 s, 10 s] occurs stop()", "9 end", "inconclusive"),
        (f"{SLOW} until occurs reset()", "2 r speed=2; 2 reset()", "satisfied"),
        (f"{SLOW} until occurs reset()", "9 end", "violated"),
        (f"next {SLOW}", "9 end", "inconclusive"),
        (f"previous {SLOW}", "9 end", "violated"),
        (f"always (occurs stop() implies {SLOW})", "9 end", "untriggered"),
        (
            f"always (occurs stop() implies historically [0 s, 1 s] {SLOW})",
            "1 r speed=2; 8 r speed=0; 8.5 stop()",
            "violated",
        ),
        ("always (occurs stop() implies once [0 s, 1 s] occurs reset())", "1 reset(); 8 stop()", "violated"),
        (
            "always (occurs reset() implies eventually [0 s, 1 s] occurs stop())",
            "1 stop(); 1 reset(); 9 end",
            "satisfied",
        ),
    ],
)
def test_a_formula_means_what_the_manual_says(formula, trace, verdict):
    assert outcome(of_robot(formula), trace).split()[0] == verdict


def test_with_no_binding_a_property_is_untriggered():
    assert outcome("property P for { a: Animal }: always a.x < 1 m", "9 end") == "untriggered 0 0 0"


def test_what_is_demanded_inside_the_scope_reaches_past_it():
    property = "property P for { r: Robot; h: Human; r nearBy h }: always eventually [0 s, 3 s] occurs alert(h)"
    assert outcome(property, "1 -h; 2 alert(h); 9 end") == "satisfied 1 0 0"
    assert outcome(property, "1 -h; 9 end") == "violated 0 1 0"


def test_the_past_of_a_binding_reaches_back_to_before_its_objects_appeared():
    property = "property P for { r: Robot; a: Animal }: once (r.speed > 1 m/s and not present(a))"
    assert outcome(property, "1 r speed=2; 2 r speed=0; 3 +a Animal") == "satisfied 1 0 0"


def test_a_failure_has_the_first_instant_whose_demand_was_not_met():
    formula = "always (eventually [0 s, 5 s] occurs stop() and r.x < 1 m)"
    (failure,) = judged(of_robot(formula), "2 r x=1; 9 end").requirements["P"].failures
    assert (failure.triggered, failure.binding) == (0, {"r": "r"})


@pytest.mark.parametrize(
    ("formula", "margin"),
    [
        (f"always {SLOW}", -0.5),
        ("always r.speed <= 1.5 m/s", 0),
        ("always r.speed <= 7.2 km/h", 0.5),
        ("eventually r.speed > 1 m/s", 0.5),
        ("always (occurs stop() implies eventually [0 s, 2 s] r.speed <= 1.3 m/s)", 0.9),
        ("always not exists { h: Human; distance(r, h) < 0.25 m }", 0.75),
        ("always not occurs reset()", None),
    ],
)
def test_the_margin_says_how_near_a_property_came_to_failing(formula, margin):
    trace = "1 r speed=1.5; 1 stop(); 2 r speed=1.2; 3 r speed=0.4; 4 r speed=0; 9 end"
    assert judged(of_robot(formula), trace).requirements["P"].margin == margin


def test_nested_windows_over_many_instants_stay_flat():
    formula = "(eventually [0 s, 900 s] r.x < 0 m) until [0 s, 900 s] (eventually [0 s, 900 s] r.y < 0 m)"
    trace = "; ".join(f"{time} reset()" for time in range(1, 30)) + "; 30 r y=-1"
    assert outcome(of_robot(formula), trace) == "satisfied 1 0 0"


def test_a_binding_that_is_out_of_scope_throughout_the_window_has_passed_nothing():
    late = of_robot(f"always [5 s, 6 s] {SLOW}")
    assert outcome(late, "1 -r; 9 end") == "untriggered 0 0 0"
    assert outcome(late, "1 r speed=2; 9 end", until=2) == "untriggered 0 0 0"
    assert outcome(late, "5.5 -r; 9 end") == "satisfied 1 0 0"


BEAT = "eventually [0 s, 1 s] occurs stop()"


@pytest.mark.parametrize(
    ("formula", "trace", "silence"),
    [
        (f"always {BEAT}", "1 stop(); 9 end", "1 s and 9 s"),
        (f"(always r.x < 1 m) and always {BEAT}", "1 stop(); 9 end", "1 s and 9 s"),
        ("always not historically [0 s, 1 s] not occurs stop()", "0 stop(); 5 stop(); 6 end", "0 s and 5 s"),
        (f"always (r.x < 1 m implies {BEAT})", "1 stop(); 9 end", "1 s and 9 s"),
        ("always (occurs reset() implies always [2 s, 3 s] occurs stop())", "1 reset(); 9 end", "1 s and 9 s"),
        (f"always {BEAT}", "1 stop(); 2 stop(); 3 end", None),
        (f"always (r.x < 1 m implies {BEAT})", "1 stop(); 1 r x=2; 9 end", None),
        (f"always (occurs reset() implies {BEAT} or r.x > 1 m)", "1 reset(); 2 stop(); 9 end", None),
        ("always [2 s, 3 s] not occurs stop()", "9 end", None),
    ],
)
def test_a_silence_in_which_no_instant_could_miss_a_message_gets_a_warning(formula, trace, silence):
    result = judged(of_robot(formula), trace)
    assert result.requirements["P"].verdict == "satisfied"
    assert [text.partition("between ")[2].partition(";")[0] for text in result.warnings] == [silence] * bool(silence)


def test_a_message_that_is_demanded_of_the_one_before_is_missed_in_a_silence():
    beats = of_robot("always (occurs stop() implies eventually [1 ms, 1 s] occurs stop())")
    assert outcome(beats, "0 stop(); 1 stop(); 9 end").startswith("violated")
