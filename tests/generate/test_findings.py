import pytest

from situate.generate.findings import findings
from situate.project.loader import open_project
from tests.generate.ward import MODEL, TURTLE
from tests.projects import VACUUM, specification

NEGATIVE, OLD = "{ interim { p.age < 0 } }", "interim { p.age > 9 }"


def found(more):
    return findings(specification(TURTLE, MODEL + more))


def test_a_sound_model_has_no_findings():
    assert found("") == ()
    assert findings(open_project(VACUUM).specification) == ()


def test_contradictory_constraints_are_an_error_that_names_only_those_at_fault():
    (finding,) = found("constraint Busy: count { n: Nurse } >= 4")
    assert finding.severity == "error"
    assert all(name in finding.hint for name in ("Busy", "FewPeople", "test.scn:"))
    assert "Adults" not in str(finding)


def test_constraints_that_leave_a_class_no_object_are_reported():
    (finding,) = found("constraint Young: not exists { n: Nurse; n.age > 15 }")
    assert all(name in str(finding) for name in ("class Nurse", "Adults", "Young"))


@pytest.mark.parametrize(
    ("start", "words"),
    [
        ("initial { a: Trolley; b: Trolley }", "X can never trigger: "),
        ("trigger { P -> SUT: seen(_); opt { P -> SUT: rings(_) } }", "a shorter path"),
        ("initial { n: Nurse; n.age < 10 }", "X can never trigger in normal operation"),
        ("initial { p: Person }; trigger { interim { p.age > 5 and p.age < 3 } }", "X can never trigger: "),
        (
            "initial { p: Person }; trigger { alt { interim { p.age < 0 } } else { P -> SUT: seen(p) } }",
            "trigger by alt",
        ),
    ],
)
def test_a_scenario_that_cannot_trigger_is_reported(start, words):
    (finding,) = found(f"scenario X {{ {start}; assert {{ SUT -> A: stop() }} }}")
    assert words in finding.message


@pytest.mark.parametrize(
    ("requirement", "cannot_fail"),
    [
        ("scenario X { initial { p: Person; p.age > 9 }; assert { interim { p.age > 5 } } }", True),
        ("scenario X { initial { p: Person; p.age > 5 }; assert { interim { p.age > 9 } } }", False),
        ("scenario X { initial { p: Person; p.age > 9 }; assert { final { p.age > 5 } } }", False),
        ("scenario X { initial { n: Nurse }; assert { interim { n.age >= 18 } } }", False),
        ("scenario X { initial { p: Person }; assert { neg { interim { p.age < 0 } } } }", True),
        ("property X for { p: Person }: always (p.age > 9 implies eventually [0 s, 1 s] p.age > 5)", True),
        ("property X for { p: Person }: always (p.age > 9 implies eventually [1 s, 2 s] p.age > 5)", False),
        ("property X for { t: Trolley }: always (t.speed > 1 m/s or t.speed <= 1 m/s)", True),
        ("property X for { t: Trolley }: always t.speed <= 1 m/s", False),
        ("property X for { p: Person; w: Ward }: always contains(w, p)", False),
        ("property X for { p: Person }: always (p.age > 9 implies once [0 s, 5 s] p.age > 5)", True),
        ("property X for { p: Person }: always historically [0 s, 5 s] p.age >= 0", False),
        ("property X: always exists { w: Ward }", False),  # the base scene's ward may leave
        ("scenario X { initial { p: Person }; assert within 1 s { final { p.age >= 0 } } }", False),  # so may p
        ("scenario X { trigger { P -> SUT: seen(p: Person) }; assert { interim { p.age >= 0 } } }", False),
        (f"scenario X {{ initial {{ p: Person }}; assert within 2 s {{ neg for 2 s {NEGATIVE} }} }}", True),
        (f"scenario X {{ initial {{ p: Person }}; assert within 1 s {{ neg for 2 s {NEGATIVE} }} }}", False),
        (
            f"scenario X {{ initial {{ p: Person; p.age > 9 }}\n"
            f"assert within 3 s {{ neg for 2 s {NEGATIVE}; {OLD} }} }}",
            False,
        ),
        (
            f"scenario X {{ initial {{ p: Person }}; trigger {{ P -> SUT: rings(_); {OLD} }}; assert {{ {OLD} }} }}",
            True,
        ),
        (
            f"scenario X {{ initial {{ p: Person }}; trigger {{ P -> SUT: rings(_)\n"
            f"par {{ P -> SUT: seen(p) }} and {{ {OLD} }} }}"
            f"; assert {{ {OLD} }} }}",
            False,
        ),
    ],
)
def test_a_requirement_that_cannot_fail_is_reported(requirement, cannot_fail):
    assert [one.message.startswith("X cannot fail") for one in found(requirement)] == [True] * cannot_fail
