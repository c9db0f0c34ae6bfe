import pytest

from situate.model.trace import End, Header, Message, Unrecorded
from situate.oracle.judge import judge
from tests.oracle.home import START, TURTLE, home, judged, outcome, records
from tests.projects import specification

ALERT = """scenario S {
  initial { r: Robot; b: Being; not (b.speed > 1 m/s) }; trigger { A -> B: seen(b) }
  assert within 1 s { B -> A: alert(b) }
}"""


def test_a_lacking_attribute_keeps_a_requirement_from_passing_and_is_named():
    result = judged(ALERT, "1 seen(h); 1 alert(h); 9 end")
    assert (result.requirements["S"].verdict, result.covered) == ("inconclusive", ())
    assert result.warnings == ("'h' (Human) has no value for 'speed' at 0 s, so these cannot be satisfied: S",)


def test_only_the_failure_that_a_missing_value_could_have_averted_is_open():
    trace = "0 h speed=0; 0 +k Human speed=0; 1 seen(h); 1 seen(k); 1.5 h speed=null; 5 seen(h); 9 end"
    one = judged(ALERT, trace).requirements["S"]
    failures = [(failure.triggered, failure.binding["b"]) for failure in one.failures]
    assert (one.verdict, one.open, failures) == ("violated", 1, [(1, "h"), (1, "k")])


def test_a_request_whose_scope_lacks_a_value_is_open_in_the_fast_lane_of_a_property_too():
    property = """property P for { b: Being; not (b.speed > 1 m/s) }:
      always (occurs seen(b) implies eventually [0 s, 1 s] occurs alert(b))"""
    assert outcome(property, "1 seen(h); 9 end") == "inconclusive 0 0 1"


def test_only_the_result_of_an_instant_counts():
    trace = "0 h speed=0; 1 h speed=null; 1 h speed=0; 1 seen(h); 1 alert(h); 2 +k Human; 2 -k; 9 end"
    assert outcome(ALERT, trace) == "satisfied 1 0 0"


@pytest.mark.parametrize(
    ("condition", "lacking"),
    [
        ("not (b.age < 3)", True),
        ("has(b.age) implies b.age > 3", False),
        ("not has(b.age) or b.age > 3", False),
        ("has(b.age) or not (b.age > 3)", True),
        ("has(b.x) implies not (b.age > 3)", True),
        ("b is Animal implies b.age > 3", False),
        ("b is Human implies not (b.age > 3)", True),
        ("(if has(b.age) then b.age else 9) > 3", False),
        ("not exists { a: Animal; a.age > 3 }", False),
        ("not exists { a: Human; a.age > 3 }", True),
        ("distance(r, b) > 0", False),
        ("not (ahead(r, b) > 1 m)", True),
        ("not (closingSpeed(r, b) > 1 m/s)", True),
    ],
)
def test_guards_narrow_what_is_read(condition, lacking):
    verdict = outcome(f"property P for {{ r: Robot; b: Being }}: always true and always ({condition})", "9 end")
    assert verdict.split()[0] == ("inconclusive" if lacking else "satisfied")


@pytest.mark.parametrize("condition", ["sees(r, h)", "not exists { c: Crate; gap(r, c) < 1 m }"])
def test_footprints_and_lines_of_sight_need_sizes_and_headings(condition):
    property = f"property P for {{ r: Robot; h: Human }}: always {condition}"
    assert outcome(property, "0 +c Crate x=5 y=5 heading=0 length=1; 9 end") == "satisfied 1 0 0"
    result = judged(property, "0 +c Crate x=5 y=5 heading=0; 9 end")
    assert result.requirements["P"].verdict == "inconclusive"
    assert "'c' (Crate) has no value for 'length'" in result.warnings[0]


@pytest.mark.parametrize(
    ("step", "message", "slot"),
    [
        ("A -> B: drive(v) where v > 0", "drive()", "v"),
        ("A -> B: drive(v) where v > 0", "drive(null)", "v"),
        ("A -> B: alert(h)", "alert()", "who"),
        ("h -> B: reset()", "reset()", "from"),
    ],
)
def test_a_message_without_what_a_step_needs_does_not_slip_through_a_neg(step, message, slot):
    result = judged(
        f"scenario S {{ initial {{ h: Human }}; assert {{ neg {{ {step} }} }} }}", f"1 {message}; 9 end", START
    )
    assert result.requirements["S"].verdict == "inconclusive"
    assert f"has no '{slot}' at 1 s" in result.warnings[0]


@pytest.mark.parametrize(
    "requirement",
    [
        "property P for { b: Being }: always (has(b.age) implies always [0 s, 5 s] not (b.age > 3))",
        "property P for { b: Being; has(b.age) }: always not eventually [0 s, 5 s] b.age > 3",
        "scenario S { initial { b: Being; has(b.age) }; assert within 5 s { neg { interim { b.age > 3 } } } }",
    ],
)
def test_a_guard_does_not_excuse_a_value_that_is_lost_after_it_was_read(requirement):
    assert outcome(requirement, "1 h age=1; 2 h age=null; 9 end", until=4).startswith("inconclusive")
    assert outcome(requirement, "1 h age=1; 1 +k Human; 9 end", until=4).startswith("satisfied")


def test_a_guard_does_not_excuse_a_value_that_was_missing_where_the_past_is_read():
    requirement = "property P for { b: Being }: always (has(b.age) implies not once b.age > 3)"
    assert outcome(requirement, "1 h age=1; 9 end").startswith("inconclusive")
    assert outcome(requirement, "0 h age=1; 1 +k Human; 9 end").startswith("satisfied")


@pytest.mark.parametrize(
    ("requirement", "expected"),
    [
        ("property P: always not occurs stop()", "inconclusive 0 0 1"),
        ("property P: always (occurs stop() implies false)", "untriggered 0 0 0"),
        ("property P: always not (occurs stop() or occurs reset())", "violated 0 1 0"),
        ("property P: eventually occurs stop()", "inconclusive 0 0 1"),
        ("scenario S { trigger { A -> B: stop() }; assert { A -> B: reset() } }", "untriggered 0 0 0"),
        ("scenario S { trigger { A -> B: reset() }; assert { A -> B: stop() } }", "inconclusive 0 0 1"),
        ("scenario S { trigger { A -> B: reset() }; assert { neg { A -> B: stop() } } }", "inconclusive 0 0 1"),
        (
            "scenario S { trigger { alt { A -> B: reset() } else { A -> B: stop() } }; assert { A -> B: done(_) } }",
            "violated 0 1 0",
        ),
    ],
)
def test_a_message_that_is_not_recorded_is_missing_data(requirement, expected):
    assert outcome(requirement, "1 reset(); 9 end", unrecorded=("stop",)) == expected
    result = judged(requirement, "1 reset(); 9 end", unrecorded=("stop",))
    assert result.covered == ()
    assert "the message 'stop' is not recorded" in result.warnings[0]


@pytest.mark.parametrize(
    ("unrecorded", "verdict"), [(("follows",), "satisfied"), (("follows", "leads"), "inconclusive")]
)
def test_a_link_is_recorded_if_one_that_implies_it_is(unrecorded, verdict):
    turtle = TURTLE + ":leads a owl:ObjectProperty ; owl:inverseOf :follows ."
    model = specification(turtle, "property P for { r: Robot; h: Human }: always not r follows h")
    result = judge(model, [Header(version=1, unrecorded=unrecorded), *records(f"{START}; 9 end")])
    assert result.requirements["P"].verdict == verdict


def test_a_change_may_spell_an_attribute_as_the_ontology_does():
    turtle = TURTLE + ":max-load a owl:DatatypeProperty ; rdfs:domain :Robot ; rdfs:range xsd:double ."
    model = specification(turtle, "property P for { r: Robot }: always r.max_load < 2")
    result = judge(model, records("0 +r Robot max-load=1; 1 r max-load=3; 9 end"))
    assert (result.requirements["P"].verdict, result.warnings) == ("violated", ())


def test_a_message_about_an_object_that_never_appears_gets_a_warning():
    ban = "property P for { b: Being }: always not occurs alert(b)"
    assert "alert names 'H', which never appears" in judged(ban, "1 alert(H); 9 end").warnings[0]
    assert judged(ban, "1 alert(k); 1 +k Human; 9 end").warnings == ()


STEEP = "r.y / r.x > 2"


@pytest.mark.parametrize(
    ("requirement", "verdict"),
    [
        (f"property P for {{ r: Robot }}: always not ({STEEP})", "inconclusive"),
        ("property P for { r: Robot }: always (r.y / r.x <= 2 and r.y / r.x >= 0)", "inconclusive"),
        (f"property P for {{ r: Robot }}: always [0 s, 1 s] not eventually [0 s, 1 s] {STEEP}", "inconclusive"),
        (f"property P: always not exists {{ r: Robot; {STEEP} }}", "inconclusive"),
        (f"scenario S {{ initial {{ r: Robot }}; assert {{ neg {{ interim {{ {STEEP} }} }} }} }}", "inconclusive"),
        (
            f"scenario S {{ initial {{ h: Human }}; assert {{ neg {{ interim {{ r: Robot; {STEEP} }} }} }} }}",
            "inconclusive",
        ),
        (
            "scenario S { initial { r: Robot }; assert { neg { A -> B: drive(v) where v / r.speed > 1 } } }",
            "inconclusive",
        ),
        (f"property P for {{ r: Robot }}: always (r.x != 0 implies not ({STEEP}))", "satisfied"),
        (f"property P for {{ r: Robot; r.x > 0 }}: always not ({STEEP})", "satisfied"),
        (f"property P: always not exists {{ r: Robot; r.x > 0; {STEEP} }}", "satisfied"),
        ("property P for { r: Robot }: always (if r.x == 0 then 0 else r.y / r.x) <= 2", "satisfied"),
        ("property P for { r: Robot; h: Human }: always not (h.x / r.x > 2)", "violated"),
    ],
)
def test_zero_divided_by_zero_is_missing_data_unless_a_guard_rules_it_out(requirement, verdict):
    result = judged(requirement, "1 r x=1; 2 drive(0); 9 end")
    assert [one.verdict for one in result.requirements.values()] == [verdict]
    assert [" is 0 / 0" in text for text in result.warnings] == [True] * (verdict == "inconclusive")


def from_start(steps, within="within 5 s"):
    return f"scenario S {{ initial {{ r: Robot; h: Human }}; assert {within} {{ {steps} }} }}"


@pytest.mark.parametrize(
    ("steps", "form"),
    [
        ("let whole = r.x; hold { not (r.y / whole > 0.9) }", "0 / 0"),
        ("let share = r.y / r.x; hold { not (share > 0.9) }", "0 / 0"),
        ("let whole = r.x; hold { not exists { b: Being; b.y / whole > 0.9 } }", "0 / 0"),
        ("let whole = r.x; opt [r.y / whole > 0.9] { A -> B: stop() }; A -> B: drive(_)", "0 / 0"),
        ("A -> B: order(n); neg { A -> B: done(m) where m / n > 2 }", "0 / 0"),
        ("A -> B: order(n); neg { A -> B: drive(n / n * 1 m/s) }", "0 / 0"),
        ("A -> B: order(n); let v = n / n * 1 m/s; neg { A -> B: drive(v) }", "0 / 0"),
        ("let far = h.x / r.x; hold { not (h.x / r.y - far > 1) }", "infinity - infinity"),
        ("hold { not (h.x / r.y - h.x / r.x > 1) }", "infinity - infinity"),
        ("A -> B: order(n); hold { not (n * (h.x / r.x) > 1) }", "0 * infinity"),
    ],
)
def test_arithmetic_without_a_value_is_missing_data_wherever_it_stands(steps, form):
    result = judged(from_start(steps), "1 order(0); 2 done(0); 3 drive(1); 9 end")
    assert result.requirements["S"].verdict == "inconclusive"
    assert [f"is {form}" in text for text in result.warnings] == [True]


def test_a_guard_on_a_remembered_divisor_rules_out_zero_by_zero():
    steps = "A -> B: order(n); neg { A -> B: done(m) where n > 0 and m / n > 2 }"
    assert outcome(from_start(steps), "1 order(0); 2 done(0); 9 end") == "satisfied 1 0 0"


FAIL, OPEN = "violated 0 1 0", "inconclusive 0 0 1"
GAP = "1 r speed=null; 2 r speed=0"
MOVES = "interim { r.speed > 0 }"


@pytest.mark.parametrize(
    ("steps", "trace", "wanted"),
    [
        ("hold { r.speed == 0 }", GAP, OPEN),
        ("hold { r.speed == 0 }", f"{GAP}; 3 r speed=1", FAIL),
        ("hold { r.speed == 0 } until A -> B: stop()", f"{GAP}; 3 r speed=1", FAIL),
        ("hold { r.speed == 0; r.x == 0 }", "1 r speed=null; 3 r x=1", FAIL),
        (MOVES, GAP, OPEN),
        (MOVES, "6 r speed=null", FAIL),
        (f"A -> B: stop(); {MOVES}", f"{GAP}; 3 stop()", FAIL),
        (f"{MOVES}; A -> B: stop()", GAP, FAIL),
        (f"{MOVES}; A -> B: stop()", f"0.5 stop(); {GAP}", FAIL),
        (f"{MOVES}; A -> B: stop()", f"{GAP}; 3 stop()", OPEN),
        (f"{MOVES}; neg {{ A -> B: stop() }}", f"{GAP}; 3 r speed=1; 4 stop()", FAIL),
        (f"{MOVES}; neg {{ A -> B: stop() }}", "1 r speed=null; 2 stop(); 3 r speed=1", OPEN),
        (f"{MOVES}; neg for 1 s {{ A -> B: stop() }}", f"{GAP}; 3 r speed=1; 3.5 stop()", OPEN),
        (f"{MOVES}; neg for 3 s {{ A -> B: stop() }}", f"{GAP}; 3 r speed=1; 3.5 stop()", FAIL),
        ("final { r.speed > 0 }", GAP, FAIL),
        ("final { r.speed > 0 }", "4 r speed=null", OPEN),
        ("A -> B: stop(); alt [r.speed > 0] { A -> B: reset() } else { A -> B: lost(h) }", f"{GAP}; 1.5 stop()", FAIL),
        ("A -> B: stop(); let v = r.speed; A -> B: drive(v)", f"{GAP}; 1.5 stop(); 3 drive(7)", OPEN),
        ("A -> B: stop(); let v = r.speed; A -> B: drive(v)", f"{GAP}; 1.5 stop()", FAIL),
        ("A -> B: alert(h)", "1 alert()", OPEN),
        ("interim { sees(r, h) }; neg { A -> B: stop() }", "1 +c Crate x=5 y=5; 2 stop()", FAIL),
        ("neg { interim { sees(r, h) } }", "0 +c Crate x=5 y=5", OPEN),
    ],
)
def test_a_failure_stands_unless_the_missing_value_could_have_averted_it(steps, trace, wanted):
    in_order = sorted(trace.split(";"), key=lambda line: float(line.split()[0]))
    assert outcome(from_start(steps), ";".join([*in_order, "9 end"])) == wanted


ANSWER = "assert within 1 s { B -> A: stop() }"
FAST = "r.speed > 1 m/s"


@pytest.mark.parametrize(
    ("parts", "trace", "verdict"),
    [
        (f"}}; trigger {{ interim {{ {FAST} }} }}; {ANSWER}", f"{GAP}; 4 r speed=2", "violated"),
        (f"}}; trigger {{ interim {{ {FAST} }} }}; {ANSWER}", GAP, "inconclusive"),
        (f"}}; trigger {{ interim {{ {FAST} }} }}; {ANSWER}", "1 r speed=null; 4 r speed=2", "violated"),
        (f"}}; trigger {{ interim {{ {FAST} }} }}; {ANSWER}", "1 r speed=null; 2 stop(); 4 r speed=2", "inconclusive"),
        (f"; not ({FAST}) }}; {ANSWER}", f"0.5 stop(); {GAP}", "inconclusive"),
        (f"; {FAST} }}; {ANSWER}", "1 r speed=null; 4 r speed=2", "violated"),
        (f"; {FAST} }}; assert {{ hold {{ r.x < 1 m }} }}", "1 r speed=null; 2 r speed=2; 8 r x=1", "violated"),
        (
            f"; {FAST} }}; assert within 2 s {{ hold {{ r.x < 1 m }} }}",
            "1 r speed=null; 4 r speed=2; 5 r x=1",
            "inconclusive",
        ),
        (f"; r.speed == 0 }}; trigger {{ interim {{ r.x > 1 m }} }}; {ANSWER}", f"{GAP}; 4 r x=2", "violated"),
        (
            f"}}; trigger while {{ r.speed == 0 }} {{ interim {{ r.x > 1 m }} }}; {ANSWER}",
            f"{GAP}; 4 r x=2",
            "inconclusive",
        ),
    ],
)
def test_a_trigger_counts_if_it_came_whatever_the_missing_value_was(parts, trace, verdict):
    assert outcome(f"scenario S {{ initial {{ r: Robot {parts} }}", f"{trace}; 9 end").split()[0] == verdict


ANSWERED = f"scenario S {{ trigger {{ A -> B: reset() }}; {ANSWER} }}"
BANNED = "scenario S { trigger { A -> B: reset() }; assert within 1 s { neg { B -> A: stop() } } }"
CANCELLED = f"scenario S {{ trigger {{ A -> B: reset(); neg for 1 s {{ A -> B: lost(_) }} }}; {ANSWER} }}"


@pytest.mark.parametrize(
    ("scenario", "name", "trace", "wanted"),
    [
        (ANSWERED, "stop", "1 reset()", FAIL),
        (ANSWERED, "stop", "2.5 reset()", OPEN),
        (ANSWERED, "stop", "3.5 reset()", OPEN),
        (ANSWERED, "stop", "4 reset()", FAIL),
        (ANSWERED, "stop", "2.5 reset(); 2.7 stop()", "inconclusive 1 0 0"),
        (ANSWERED, "reset", "5 reset()", FAIL),
        (ANSWERED, "reset", "5 stop()", "inconclusive 0 0 0"),
        (BANNED, "stop", "3.5 reset(); 4.2 stop()", FAIL),
        (BANNED, "stop", "3.5 reset()", OPEN),
        (CANCELLED, "lost", "2.5 reset()", OPEN),
        (CANCELLED, "lost", "1.5 reset()", FAIL),
    ],
)
def test_a_message_that_is_unrecorded_for_a_while_excuses_only_what_it_could_have_averted(
    scenario, name, trace, wanted
):
    gap = [Unrecorded(3, (name,)), Unrecorded(4)]
    result = judge(home(scenario), sorted([*gap, *records(f"{trace}; 9 end")], key=lambda record: record.t))
    one = result.requirements["S"]
    assert f"{one.verdict} {one.passed} {one.failed} {one.open}" == wanted
    assert result.warnings == (
        f"the message '{name}' is not recorded for part of the run, so these cannot be satisfied: S",
    )


@pytest.mark.parametrize(
    ("steps", "unrecorded", "wanted"),
    [
        ("interim { r follows h }", "follows", OPEN),
        ("hold { r follows h }", "follows", OPEN),
        ("interim { r follows h }; A -> B: stop()", "follows", FAIL),
        ("interim { a: Animal }", "Animal", OPEN),
        ("final { count { a: Animal } > 0 }", "Animal", OPEN),
        ("A -> B: seen(a: Animal)", "Animal", OPEN),
        ("neg { interim { a: Animal } }; A -> B: stop()", "Animal", FAIL),
    ],
)
def test_unrecorded_links_and_classes_excuse_only_the_steps_that_read_them(steps, unrecorded, wanted):
    assert outcome(from_start(steps), "1 seen(a); 9 end", unrecorded=(unrecorded,)) == wanted


NEVER_ALERTS = ["property P: always not occurs alert(_)", "scenario P { assert { neg { A -> B: alert(_) } } }"]


@pytest.mark.parametrize("ban", NEVER_ALERTS)
@pytest.mark.parametrize("written", ["Alert", "ALERT", "alert_", "alret", "allert", "/robot/alert", "hmi::Alert"])
def test_a_misspelt_message_keeps_a_requirement_about_it_from_passing(ban, written):
    result = judged(f"{ban}\nproperty Other: always not occurs stop()", f"1 {written}(); 9 end")
    assert [one.verdict for one in result.requirements.values()] == ["satisfied", "inconclusive"]
    assert f"'{written}' at 1 s may be a misspelt 'alert', so these cannot be satisfied: P" in result.warnings[-1]


@pytest.mark.parametrize("written", ["heartbeat", "unalert", "alert_cleared", "alarm"])
def test_an_unrelated_undeclared_message_is_only_a_warning(written):
    result = judged(NEVER_ALERTS[1], f"1 {written}(); 9 end")
    assert (result.requirements["P"].verdict, len(result.warnings)) == ("satisfied", 1)


def test_a_misspelt_answer_excuses_the_request_before_it_and_no_later_one():
    assert outcome(ANSWERED, "1 reset(); 1.5 Stop(); 3 reset(); 9 end") == "violated 0 1 1"


@pytest.mark.parametrize(
    ("condition", "trace", "verdict"),
    [
        ("r.speed < 1 m/s", "1 r Speed=5", "inconclusive"),
        ("r.speed < 1 m/s", "1 r speeed=5; 2 r speed=3", "violated"),
        ("r.speed < 1 m/s", "1 r speed=0 speed2=5", "satisfied"),
        ("r.speed < 1 m/s", "1 h Speed=5; 1 r z=5 max_speed=5", "satisfied"),
        ("has(r.lit) implies not r.lit", "1 r Lit=true", "inconclusive"),
    ],
)
def test_a_misspelt_attribute_is_a_missing_value(condition, trace, verdict):
    assert outcome(from_start(f"hold {{ {condition} }}"), f"{trace}; 9 end").split()[0] == verdict


def test_a_misspelt_argument_is_a_missing_one():
    trace = [*records(START), Message(1, "alert", {"whom": "h"}), End(9)]
    result = judge(home(from_start("neg { A -> B: alert(h) }")), trace)
    assert result.requirements["S"].verdict == "inconclusive"
    assert "alert has no parameter 'whom'; did you mean 'who'?" in result.warnings


@pytest.mark.parametrize(
    ("requirement", "id", "verdict"),
    [
        (from_start("neg { A -> B: alert(h) }"), "H", "inconclusive"),
        (from_start("neg { A -> B: alert(h) }"), "track17", "inconclusive"),
        (from_start("neg { A -> B: alert(h) }"), "k", "satisfied"),
        ("property S for { h: Human }: always (occurs alert(h) implies h.x > 0 m)", "people/h", "inconclusive"),
        (f"scenario S {{ initial {{ h: Human }}; trigger {{ A -> B: seen(h) }}; {ANSWER} }}", "track17", "satisfied"),
    ],
)
def test_an_id_that_never_appears_does_not_slip_past_a_ban(requirement, id, verdict):
    trace = f"0 +k Animal; 0.5 -k; 1 seen(h); 1.5 stop(); 2 stop(); 3 alert({id}); 4 stop(); 4.5 stop(); 9 end"
    assert outcome(requirement, trace).split()[0] == verdict


def test_an_object_may_have_come_and_gone_while_its_class_was_unrecorded():
    model = home("property P for { r: Robot; b: Being }: always distance(r, b) > 0.5 m")
    silence = [Unrecorded(2, ("Animal",)), Unrecorded(4, ())]
    assert judge(model, [*records(START), *records("9 end")]).requirements["P"].verdict == "satisfied"
    result = judge(model, [*records(START), *silence, *records("9 end")])
    assert (result.requirements["P"].verdict, result.covered) == ("inconclusive", ())
    assert "objects of class Animal are not recorded for part of the run" in result.warnings[0]


@pytest.mark.parametrize(("simulator", "verdict"), [(None, "inconclusive"), ("mujoco", "untriggered")])
def test_a_trace_that_never_shows_an_individual_meets_no_ban_on_it(simulator, verdict):
    turtle = TURTLE + ":stairs a owl:NamedIndividual, :Crate ."
    model = specification(turtle, "property P for { r: Robot }: always not (distance(r, stairs) < 1 m)")
    result = judge(model, [Header(version=1, simulator=simulator), *records(f"{START}; 9 end")])
    assert result.requirements["P"].verdict == verdict
