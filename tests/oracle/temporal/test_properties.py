import pytest

from situate.model.trace import Unrecorded
from situate.oracle.judge import judge
from situate.oracle.temporal import settlement
from situate.oracle.temporal.history import History
from situate.oracle.temporal.monitor import PropertyMonitor
from situate.oracle.temporal.summaries import Summaries
from tests.oracle.home import START, TURTLE, VOCABULARY, home, judged, outcome, records
from tests.projects import specification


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
        ("always [0.5 s, 2 s] occurs stop()", "1 stop(); 2 stop(); 9 end", "violated"),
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
    assert outcome(late, "9 end", until=2) == "untriggered 0 0 0"
    assert outcome(late, "5.5 -r; 9 end") == "satisfied 1 0 0"


def verdict(formula, trace, **header):
    return outcome(of_robot(formula), trace, **header).split()[0]


def reason(formula, trace):
    (failure,) = judged(of_robot(formula), trace).requirements["P"].failures
    return failure.reason


BEAT = "eventually [0 s, 1 s] occurs stop()"


@pytest.mark.parametrize(
    ("formula", "trace"),
    [
        (f"always {BEAT}", "1 stop(); 60 stop(); 60 end"),
        (f"(always r.x < 1 m) and always {BEAT}", "1 stop(); 9 end"),
        ("always not historically [0 s, 1 s] not occurs stop()", "0 stop(); 5 stop(); 6 end"),
        (f"always (r.x < 1 m implies {BEAT})", "1 stop(); 9 end"),
        (f"always ({BEAT} and (occurs reset() implies next true))", "1 stop(); 9 end"),
        ("always (occurs reset() implies always [2 s, 3 s] occurs stop())", "1 reset(); 9 end"),
        ("always (occurs stop() implies eventually [1 ms, 1 s] occurs stop())", "0 stop(); 1 stop(); 9 end"),
        ("always once [0 s, 3 s] r.speed <= 0 m/s", "2 r speed=1; 9 r speed=0; 12 end"),
    ],
)
def test_the_time_between_records_counts(formula, trace):
    assert verdict(formula, trace) == "violated"


def test_a_heartbeat_may_take_its_whole_period_and_no_microsecond_more():
    assert verdict(f"always {BEAT}", "1 stop(); 2 stop(); 3 stop(); 3.5 end") == "inconclusive"
    assert verdict(f"always {BEAT}", "1 stop(); 2 stop(); 3 stop(); 3 end", until=2) == "satisfied"
    assert verdict(f"always {BEAT}", "1 stop(); 2.000001 stop(); 3 stop(); 3 end", until=2) == "violated"


def test_a_value_that_takes_over_from_another_leaves_no_gap():
    trace = "2 r speed=1 x=5; 9 end"
    assert verdict("r.speed <= 0 m/s until r.x > 1 m", trace) == "satisfied"
    assert verdict("always (r.x > 1 m since r.speed <= 0 m/s)", trace) == "satisfied"


@pytest.mark.parametrize(
    "formula",
    [
        "always (previous occurs reset() implies occurs stop())",
        "always (occurs reset() implies next occurs stop())",
        "always (r.x > 1 m and not previous r.x > 1 m implies occurs stop())",
    ],
)
def test_next_and_previous_speak_of_records(formula):
    assert verdict(formula, "1 reset(); 5 r x=2; 5 stop(); 9 end") == "satisfied"
    assert verdict(formula, "1 reset(); 5 r x=2; 6 stop(); 9 end") == "violated"


@pytest.mark.parametrize(
    "formula",
    [
        "always (occurs stop() implies historically [0 s, 2 s] r.speed <= 0 m/s)",
        "always (occurs stop() implies not once [0 s, 2 s] r.speed > 0 m/s)",
        "always (occurs stop() implies historically [1 s, 2 s] not occurs reset())",
        "always (occurs stop() implies not (true since [0 s, 2 s] r.speed > 0 m/s))",
    ],
)
def test_a_window_that_reaches_before_the_start_is_not_met_for_free(formula):
    assert verdict(formula, "2 stop(); 9 end") == "satisfied"
    result = judged(of_robot(formula), "0.1 stop(); 9 end")
    assert result.requirements["P"].verdict == "inconclusive"
    assert "looks back past the trace's start" in result.warnings[0]


def test_the_past_without_an_interval_begins_with_the_trace():
    assert verdict("always (occurs stop() implies historically r.speed <= 0 m/s)", "0.1 stop(); 9 end") == "satisfied"


def test_once_needs_its_witness_in_the_trace():
    assert verdict("always (occurs stop() implies once [0 s, 2 s] occurs reset())", "1 stop(); 9 end") == "violated"


def test_a_simulated_run_had_no_messages_before_its_start_and_a_recording_may_have():
    halts = "always (once [0 s, 2 s] occurs reset() implies r.speed <= 0 m/s)"
    trace = "0.5 r speed=1; 4 r speed=0; 4 reset(); 9 end"
    assert verdict(halts, trace, simulator="mujoco") == "satisfied"
    assert verdict(halts, trace) == "inconclusive"
    assert verdict(halts.replace("(once", "(once [2 s, 2 s] true and once"), trace) == "satisfied"


@pytest.mark.parametrize(
    ("formula", "trace", "text"),
    [
        (f"always {SLOW}", "2 r speed=2; 3 r speed=3; 9 end", "did not hold at 2 s (r.speed = 2 m/s)"),
        (
            f"always (occurs stop() implies historically [0 s, 2 s] {SLOW})",
            "1 r speed=2; 5 r speed=0; 5 stop(); 9 end",
            "did not hold at 5 s (r.speed = 2 m/s at 3 s)",
        ),
        (
            f"always (occurs stop() implies always [0 s, 2 s] {SLOW})",
            "1 stop(); 2 r speed=2; 2.5 r speed=0; 9 end",
            "did not hold at 1 s, as was clear by 2 s (r.speed = 2 m/s at 2 s)",
        ),
        (
            "always not (exists { h: Human; once h.x > 5 m } or exists { h: Human; once h.x > 2 m })",
            "1 h x=3; 9 end",
            "did not hold at 1 s (h.x = 3 m)",
        ),
        (f"always {BEAT}", "1 stop(); 9 end", "did not hold just after 1 s, as was clear by 2 s"),
    ],
)
def test_the_reason_shows_the_value_that_made_it_fail(formula, trace, text):
    assert reason(formula, trace).endswith(text)


LONG = "; ".join(f"{time} r x={time}" for time in range(10, 900))


def test_the_reason_survives_a_long_trace():
    future = f"always (occurs stop() implies always ({SLOW} and r.x >= 0 m))"
    assert "at 1 s, as was clear by 950 s (r.speed = 2 m/s at 950 s" in reason(
        future, f"1 stop(); {LONG}; 950 r speed=2; 960 end"
    )
    past = f"always (occurs stop() implies historically ({SLOW} and r.x >= 0 m))"
    assert "at 950 s (r.speed = 2 m/s at 1 s" in reason(past, f"1 r speed=2; 2 r speed=0; {LONG}; 950 stop()")


def test_a_violation_after_until_stands_and_an_open_demand_there_counts_for_nothing():
    assert outcome(of_robot(f"always {SLOW}"), "5 r speed=2; 9 end", until=2) == "violated 0 1 0"
    for window, late in ("[0 s, 2 s]", "violated"), ("[0 s, 20 s]", "satisfied"), ("", "satisfied"):
        for ask in "occurs reset()", "occurs reset() and true":  # the first has a fast lane
            answered = f"always ({ask} implies eventually {window} occurs stop())"
            assert verdict(answered, "1 reset(); 1 stop(); 5 reset(); 9 end", until=2) == late
            assert verdict(answered, "5 reset(); 5 stop(); 9 end", until=2) == "untriggered"


def test_a_violation_stands_if_a_value_is_missing_at_another_time():
    assert verdict(f"always {SLOW}", "1 r speed=5; 2 r speed=null; 9 end") == "violated"
    assert verdict(f"always {SLOW}", "1 r speed=null; 2 r speed=5; 9 end") == "violated"
    assert verdict(f"always {SLOW}", "1 r speed=null; 2 r speed=0; 9 end") == "inconclusive"
    stops = f"always (occurs stop() implies eventually [0 s, 2 s] {SLOW})"
    assert verdict(stops, "0 r speed=5; 1 stop(); 2 r speed=null; 2.5 r speed=5; 9 end") == "inconclusive"
    assert verdict(stops, "0 r speed=5; 1 stop(); 4 r speed=null; 9 end") == "violated"


@pytest.mark.parametrize(
    "ban",
    [
        "property P for { b: Being }: always not occurs alert(b)",
        "property P: always not occurs alert(b: Being)",
        "property P: always not exists { b: Being; once [0 s, 0 s] occurs alert(b) }",
        "property P for { b: Being }: always (occurs alert(b) implies eventually [0 s, 1 s] occurs stop())",
    ],
)
@pytest.mark.parametrize("trace", ["2.9 -h; 3 alert(h); 9 end", "3 alert(k); 3.01 +k Human; 9 end"])
def test_a_ban_sees_a_message_about_an_absent_object(ban, trace):
    assert outcome(ban, trace).startswith("violated")


def test_nothing_but_its_class_is_known_of_an_absent_object_that_a_message_names():
    trace = "2.9 -h; 3 alert(h); 9 end"
    near = "property P for { r: Robot; b: Being }: always not (occurs alert(b) and r nearBy b)"
    assert outcome(near, trace) == "inconclusive 0 0 1"
    assert outcome("property P: always not occurs alert(a: Animal)", trace) == "satisfied 1 0 0"
    assert outcome("property P: always not occurs alert(a: Animal)", "3 alert(k); 9 end") == "inconclusive 0 0 1"
    present = "property P for { b: Being }: always not (occurs alert(b) and present(b))"
    assert outcome(present, trace) == "satisfied 1 0 0"


def verdict_with_alice(property, trace):
    model = specification(f"{TURTLE} :alice a owl:NamedIndividual, :Human .", VOCABULARY + property)
    return judge(model, records(f"{START}; {trace}")).requirements["P"].verdict


def test_a_ban_sees_a_message_about_a_named_individual_that_has_just_left():
    ban = of_robot("always not (occurs alert(alice) and r nearBy alice)")
    visit = "0 +alice Human x=1 y=0; 1 -alice; 1 -h"
    assert verdict_with_alice(ban, f"{visit}; 1.1 alert(alice); 9 end") == "inconclusive"
    assert verdict_with_alice(ban, f"{visit}; 1.1 alert(h); 9 end") == "satisfied"


def test_a_named_individual_was_itself_before_it_appeared():
    property = "property P for { b: Human }: always (b == alice implies historically b == alice)"
    assert verdict_with_alice(property, "1 +alice Human; 9 end") == "satisfied"


@pytest.mark.parametrize(
    ("comparison", "messages", "expected"),
    [
        ("<= 0", "1 alert(gone)", "violated"),
        ("<= 1", "1 alert(gone); 1 alert(gone)", "satisfied"),
        ("<= 1", "1 alert(h); 1 alert(gone)", "violated"),
        ("!= 1", "1 alert(gone)", "violated"),
        ("!= 1", "1 alert()", "inconclusive"),
        ("<= 0", "1 alert(stranger)", "inconclusive"),
        (">= 1", "1 alert()", "inconclusive"),
        (">= 1", "1 alert(gone)", "satisfied"),
        (">= 2", "1 alert(gone)", "violated"),
    ],
)
def test_a_count_of_messages_has_bounds_where_an_object_is_absent_or_an_argument_missing(
    comparison, messages, expected
):
    formula = f"always (occurs stop() implies count {{ b: Human; occurs alert(b) }} {comparison})"
    assert verdict(formula, f"0 +gone Human; 0.9 -gone; 1 stop(); {messages}; 9 end") == expected


def test_a_misspelt_message_excuses_its_own_instant_alone():
    beats = "always eventually [0 s, 1 s] occurs reset()"
    assert verdict(beats, "1 Reset(); 2 reset(); 2 end", until=1) == "inconclusive"
    assert verdict(beats, "1 Reset(); 60 reset(); 60 end") == "violated"


@pytest.mark.parametrize(
    ("property", "expected"),
    [
        ("for { r: Robot }: always exists { a: Animal; once r nearBy a }", "inconclusive"),
        ("for { r: Robot; h: Human; not (r follows h) }: always r.x > 5 m", "inconclusive"),
        ("for { r: Robot; not exists { a: Animal; r nearBy a } }: always r.x > 5 m", "inconclusive"),
        ("for { r: Robot; h: Human; r follows h }: always r.x > 5 m", "untriggered"),
        ("for { r: Robot; r.x < 1 m or exists { a: Animal; r nearBy a } }: always r.x > 5 m", "violated"),
    ],
)
def test_no_failure_rests_on_what_is_unrecorded(property, expected):
    assert outcome(f"property P {property}", "9 end", unrecorded=("Animal", "follows")).split()[0] == expected


def test_a_fragment_is_in_doubt_only_while_its_links_are_unrecorded():
    model = home("property P for { r: Robot; h: Human; not (r follows h) }: always r.x < 1 m")

    def verdict_after(rest):
        silence = [Unrecorded(1, ("follows",)), *records("2 r x=5"), Unrecorded(3, ())]
        return judge(model, [*records(START), *silence, *records(rest)]).requirements["P"].verdict

    assert verdict_after("3 r x=0; 9 end") == "inconclusive"
    assert verdict_after("4 r x=0; 9 end") == "violated"


@pytest.mark.parametrize(
    ("trace", "expected"),
    [
        ("0 +q Robot y=0 speed=0; 1 r x=2", "violated"),
        ("0 r speed=null; 0.5 r speed=0; 1 r x=2", "violated"),
        ("0.5 r x=null; 1 r x=2", "inconclusive"),
    ],
)
def test_only_a_gap_in_its_own_fragment_leaves_open_when_a_window_began(trace, expected):
    property = "property P for { r: Robot; r.x > 1 m }: eventually [0 s, 1 s] r.speed > 1 m/s"
    assert outcome(property, f"{trace}; 9 end").split()[0] == expected


def test_zero_by_zero_in_the_fragment_neither_fails_nor_passes():
    property = "property P for { b: Being; not (b.x / b.y > 9) }: always b.x > 1 m"
    assert outcome(property, "0 +k Human x=0 y=0; 0 h x=2 y=1; 9 end") == "inconclusive 1 0 0"


def test_exists_may_hold_temporal_operators():
    formula = "always (occurs stop() implies exists { b: Being; historically [0 s, 2 s] r nearBy b })"
    relay = "0 +k Human x=9 y=0; 4 h x=9; 4 k x=1"
    assert verdict(formula, "3 stop(); 9 end") == "satisfied"
    assert verdict(formula, f"{relay}; 5 stop(); 9 end") == "violated"  # somebody was near, but no one of them so long
    assert verdict(formula, f"{relay}; 6 stop(); 9 end") == "satisfied"


def test_an_object_that_comes_back_has_its_own_past():
    property = "property P for { b: Being }: always (occurs alert(b) implies once b.x > 5 m)"
    crowd = "; ".join(f"{time} +p{time} Human x=0; {time}.5 -p{time}" for time in range(3, 90))
    trace = f"1 h x=9; 2 -h; {crowd}; 95 +h Human x=0; 95 +p7 Human x=0; 96 alert(h); 96 alert(p7); 99 end"
    one = judged(property, trace).requirements["P"]
    assert (one.passed, [failure.binding for failure in one.failures]) == (1, [{"b": "p7"}])


@pytest.fixture
def sizes(monkeypatch):
    """Of the history, after each instant."""
    found, instant = [], PropertyMonitor.instant

    def recorded(monitor, time, changes):
        instant(monitor, time, changes)
        found.append(monitor._history.size)

    monkeypatch.setattr(PropertyMonitor, "instant", recorded)
    return found


@pytest.mark.parametrize(
    "formula",
    [
        "always (distance(a, b) < 1 m implies once [0 s, 1 s] distance(a, b) > 2 m)",
        "always (distance(a, b) < 1 m implies once (a.x > 5 m and b.x > 5 m))",
        "always (distance(a, b) < 1 m implies exists { c: Human; once [0 s, 2 s] distance(a, c) > 2 m })",
    ],
)
def test_the_history_holds_only_the_objects_that_still_matter(formula, sizes):
    crowd = "; ".join(f"{time} +p{time} Human x=0 y=0; {time}.5 -p{time}" for time in range(1, 400))
    judge(home(f"property P for {{ a: Human; b: Human }}: {formula}"), records(crowd), witnesses=False)
    assert max(sizes[400:]) <= 1.5 * max(sizes[:400])


@pytest.mark.parametrize(
    "formula",
    [
        "always (r.x > 0 m implies eventually r.x < 0 m)",
        "always r.x >= 0 m and always (r.x > 5 m implies always r.x > 1 m)",
        "r.x >= 0 m until historically [0 s, 5 s] r.x < 0 m",
    ],
)
def test_a_demand_without_an_interval_keeps_no_history(formula, sizes):
    drive = "; ".join(f"{time} r x={3000 - time}" for time in range(1, 2000))
    judge(home(of_robot(formula)), records(f"{START}; {drive}"), witnesses=False)
    assert max(sizes[1000:]) <= 1.5 * max(sizes[:1000])


def work_for_a_crowd(property, people, monkeypatch):
    """How many conditions are read and summaries looked up, while people pass a robot one after the other."""
    lines = ["0 +r Robot x=0 y=0 speed=0"]
    for time in range(1, people):
        lines += [f"{time} +p{time} Human x=1 y=0 speed=0", f"{time}.2 seen(p{time})", f"{time}.4 r x={time % 3 / 9}"]
        lines += [f"{time}.6 -p{time - 1}"] if time > 1 else []
    work, read, of = [], History._read, Summaries.of

    def counted_read(history, tracks, tick):
        work.append(len(tracks))
        read(history, tracks, tick)

    def counted_of(*arguments):
        work.append(1)
        return of(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(History, "_read", counted_read)
        patch.setattr(Summaries, "of", counted_of)
        judge(home(f"property P {property}"), records("; ".join(lines)), witnesses=False)
    return sum(work)


@pytest.mark.parametrize(
    "property",
    [
        "for { a: Human; b: Human }: always historically (a nearBy b implies a.speed < 1 m/s)",
        "for { a: Human; b: Human }: always (a.x > 5 m implies (not (a nearBy b) since occurs seen(a)))",
        "for { r: Robot }: always exists { h: Human; eventually distance(r, h) > 3 m }",
        "for { r: Robot }: always exists { h: Human; once [0 s, 3600 s] r nearBy h }",
        "for { r: Robot; h: Human }: eventually (occurs lost(h) and r nearBy h)",
        "for { r: Robot; h: Human }: always eventually (r.x < 1 m or distance(r, h) > 3 m)",
        "for { a: Human; b: Human }: always once (a.x > 0 m or b.x > 0 m)",
    ],
)
def test_people_who_have_left_cost_no_time(property, monkeypatch):
    assert work_for_a_crowd(property, 200, monkeypatch) < 5 * work_for_a_crowd(property, 50, monkeypatch)


def test_demands_that_wait_for_the_end_do_not_delay_the_news_of_a_failure():
    demand = "r.speed < 1 m/s and eventually occurs lost(h)"
    model = home(f"property P for {{ r: Robot; h: Human }}: always (r.x > 0 m implies {demand})")
    lines = ["0 +r Robot x=0 speed=0"]
    for time in range(1, 300):
        lines += [f"{time} +p{time} Human", f"{time}.2 r x=1", f"{time}.4 r x=0", f"{time}.6 -p{time}"]
    lines += ["300 +h Human", "301 r x=1 speed=2", *(f"{time} reset()" for time in range(302, 400))]
    taken, announced = [], []

    def fed():
        for record in records("; ".join(lines)):
            taken.append(record.t)
            yield record

    judge(model, fed(), witnesses=False, on_failure=lambda *_: announced.append(taken[-1]))
    assert announced == [302]


def test_the_search_for_a_witness_gives_up_before_it_holds_every_pair_that_ever_was(monkeypatch):
    monkeypatch.setattr(settlement, "_MANY_SUMMARIES", 100)
    property = "property P for { a: Human; b: Human }: always (a nearBy b implies once (a.x > 4 m or b.x > 1 m))"
    crowd = "; ".join(f"{n} +p{n} Human x=2 y=0; {n}.5 p{n} x=5; {n}.6 -p{n - 1}" for n in range(1, 120))
    result = judged(property, f"{crowd}; 200 end", start="0 +p0 Human x=2 y=0")
    assert result.requirements["P"].verdict == "satisfied"
    assert "counts as not covered" in result.warnings[0]


def test_an_absent_object_stands_only_for_the_variable_that_its_message_gives_it():
    ban = "property P for { a: Being; b: Being }: always not occurs alert(b)"
    failures = (
        judged(ban, "1 +k Human; 1 +m Human; 2 -k; 2 -m; 3 alert(k); 3 alert(m); 9 end").requirements["P"].failures
    )
    assert [failure.binding for failure in failures] == [{"a": "h", "b": "k"}, {"a": "h", "b": "m"}]
