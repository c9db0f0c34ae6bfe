import pytest

from situate.generate.stale_initial import stale_initial
from tests.generate.gatehouse import ANSWER, gatehouse

NEAR, OPENS = "distance(r, p) < 1 m", "{ interim { d.open } }"
TWO_MESSAGES = "{ Env -> SUT: call(); Env -> SUT: goTo(_) }"


def warnings(condition, trigger, more=""):
    initial = f"initial {{ r: Robot; p: Person; d: Door; k: Dock; {condition} }}"
    stated = gatehouse(f"scenario S {{\n{initial}\n{trigger}\n{ANSWER}\n}}\n{more}")
    return list(stale_initial(stated, stated.requirements["S"]))


@pytest.mark.parametrize(
    ("condition", "trigger", "more"),
    [
        (NEAR, f"trigger {OPENS}", ""),
        (NEAR, f"trigger within 1 s {OPENS}", ""),
        (NEAR, f"trigger while {{ p.age > 3 }} {OPENS}", ""),
        (NEAR, f"trigger {TWO_MESSAGES}", ""),
        ("p.age > 3", f"trigger {OPENS}", ""),
        ("r carries p", f"trigger {OPENS}", ""),
        ("d serves k", f"trigger {OPENS}", "test T { at 1 s: unlink gate serves dock }"),
    ],
)
def test_a_condition_that_can_change_while_the_trigger_waits_is_reported(condition, trigger, more):
    (warning,) = warnings(condition, trigger, more)
    assert f"`{condition}`" in warning.message and f"trigger while {{ {condition} }}" in warning.hint


@pytest.mark.parametrize(
    ("condition", "trigger"),
    [
        (NEAR, ""),
        (NEAR, "trigger { Env -> SUT: call() }"),
        (NEAR, "trigger { Env -> SUT: call(); neg for 1 s { Env -> SUT: goTo(_) } }"),
        (NEAR, f"trigger within 2 s {TWO_MESSAGES}"),
        (f"{NEAR}; p.age > 3", f"trigger while {{ {NEAR} }} {OPENS}"),
        (NEAR, "trigger { interim { distance(r, p) > 2 m } }"),
        ("not d.open", f"trigger {OPENS}"),
        ("d serves k; p.length < 1 m", f"trigger {OPENS}"),
    ],
)
def test_a_quick_trigger_a_change_that_is_meant_and_a_fact_of_the_site_are_not_reported(condition, trigger):
    assert warnings(condition, trigger) == []
