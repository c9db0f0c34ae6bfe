"""Bans and triggers where a message comes before its object does, or before the ban's own first step."""

import pytest

from tests.oracle.home import outcome


def verdict(assertion, trace, trigger="", type="Human"):
    text = f"scenario S {{ initial {{ r: Robot; h: {type} }}; {trigger}; assert {assertion} }}"
    return outcome(text, f"{trace}; 9 end").split()[0]


@pytest.mark.parametrize(
    ("trace", "expected"),
    [
        ("1 seen(h); 3 reset(); 4 stop()", "violated"),
        ("1 reset(); 2 seen(h); 3 reset(); 4 stop()", "violated"),
        ("1 reset(); 2 seen(h); 4 stop()", "satisfied"),
    ],
)
def test_an_earlier_message_does_not_switch_off_a_ban_with_consider(trace, expected):
    assert verdict("{ neg { consider(reset, stop, seen) { A -> B: reset(); A -> B: stop() } } }", trace) == expected


@pytest.mark.parametrize(
    "steps",
    [
        "neg { A -> B: alert(h) }; hold { r.speed < 1 m/s }",
        "neg { A -> B: alert(h) }; final { r.speed < 1 m/s }",
        "neg for 3 s { A -> B: alert(h) }",
        "par { neg { A -> B: alert(h) } } and { neg { A -> B: stop() } }",
    ],
)
def test_a_ban_beside_other_steps_sees_an_object_that_is_about_to_appear(steps):
    assert verdict(f"{{ {steps} }}", "1 alert(k); 1.1 +k Human", type="Being") == "violated"
    assert verdict(f"{{ {steps} }}", "1 seen(k); 1.1 +k Human", type="Being") == "satisfied"


def test_a_ban_that_a_message_ends_is_not_broken_behind_that_message():
    trace = "0.5 stop(); 1 alert(k); 1.1 +k Human; 2 stop()"
    assert verdict("{ neg { A -> B: alert(h) }; A -> B: stop() }", trace) == "satisfied"


@pytest.mark.parametrize("answer", ["A -> B: stop()", "A -> B: stop(); interim { true }"])
@pytest.mark.parametrize(("type", "expected"), [("Animal", "satisfied"), ("Human", "inconclusive")])
def test_a_newcomer_that_turns_out_to_be_of_another_class_has_triggered_nothing(answer, type, expected):
    trace = f"1 seen(h); 1.5 stop(); 3 seen(k); 3.1 +k {type}"
    assert verdict(f"within 1 s {{ {answer} }}", trace, "trigger { A -> B: seen(h) }") == expected
