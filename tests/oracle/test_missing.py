import pytest

from situate.model.trace import Header
from situate.oracle.judge import judge
from tests.oracle.home import START, TURTLE, judged, outcome, records
from tests.projects import specification

ALERT = """scenario S {
  initial { r: Robot; b: Being; not (b.speed > 1 m/s) }; trigger { A -> B: seen(b) }
  assert within 1 s { B -> A: alert(b) }
}"""


def test_a_lacking_attribute_keeps_a_requirement_from_passing_and_is_named():
    result = judged(ALERT, "1 seen(h); 1 alert(h); 9 end")
    assert (result.requirements["S"].verdict, result.covered) == ("inconclusive", ())
    assert result.warnings == ("'h' (Human) has no value for 'speed' at 0 s, so these cannot be satisfied: S",)


def test_failures_of_the_lacking_object_count_as_open_even_if_it_lacks_only_later():
    trace = "0 h speed=0; 0 +k Human speed=0; 1 seen(h); 1 seen(k); 8 h speed=null; 9 end"
    one = judged(ALERT, trace).requirements["S"]
    assert (one.verdict, one.failed, one.open, [f.binding["b"] for f in one.failures]) == ("violated", 1, 1, ["k"])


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


def test_a_message_about_an_object_that_never_appeared_gets_a_warning():
    assert "names 'nobody'" in judged(ALERT, "0 h speed=0; 1 seen(nobody); 9 end").warnings[0]


@pytest.mark.parametrize(
    "requirement",
    [
        "property P for { b: Being }: always (has(b.age) implies always [0 s, 5 s] not (b.age > 3))",
        "property P for { b: Being; has(b.age) }: always not eventually [0 s, 5 s] b.age > 3",
        "scenario S { initial { b: Being; has(b.age) }; assert within 5 s { neg { interim { b.age > 3 } } } }",
    ],
)
def test_a_guard_does_not_excuse_a_value_that_is_lost_after_it_was_read(requirement):
    assert outcome(requirement, "1 h age=1; 2 h age=null; 9 end").startswith("inconclusive")
    assert outcome(requirement, "1 h age=1; 1 +k Human; 9 end").startswith("satisfied")


def test_a_guard_does_not_excuse_a_value_that_was_missing_where_the_past_is_read():
    requirement = "property P for { b: Being }: always (has(b.age) implies not once b.age > 3)"
    assert outcome(requirement, "1 h age=1; 9 end").startswith("inconclusive")
    assert outcome(requirement, "0 h age=1; 1 +k Human; 9 end").startswith("satisfied")


@pytest.mark.parametrize(
    ("requirement", "expected"),
    [
        ("property P: always not occurs stop()", "inconclusive 1 0 0"),
        ("property P: always (occurs stop() implies false)", "untriggered 0 0 0"),
        ("property P: always not (occurs stop() or occurs reset())", "violated 0 1 0"),
        ("property P: eventually occurs stop()", "inconclusive 0 0 1"),
        ("scenario S { trigger { A -> B: stop() }; assert { A -> B: reset() } }", "untriggered 0 0 0"),
        ("scenario S { trigger { A -> B: reset() }; assert { A -> B: stop() } }", "inconclusive 0 0 1"),
        ("scenario S { trigger { A -> B: reset() }; assert { neg { A -> B: stop() } } }", "inconclusive 1 0 0"),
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
    result = judged(requirement, "1 r x=1; 9 end")
    assert [one.verdict for one in result.requirements.values()] == [verdict]
    assert [" is 0 / 0" in text for text in result.warnings] == [True] * (verdict == "inconclusive")
