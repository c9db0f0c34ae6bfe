import pytest

from situate.base.diagnostic import InputError
from situate.generate.findings import findings
from situate.generate.rehearsal import rehearse
from situate.model.event import Change, Send
from situate.model.trace import Changed
from situate.model.wording import describe_effect
from situate.oracle.judge import judge
from situate.placement.scene import place
from tests.generate.building import ANSWER, building
from tests.generate.ward import generated

STOPS = f"scenario S {{ trigger {{ Env -> SUT: eStop() }}; {ANSWER} }}\n"
TWICE = f"scenario S {{ trigger {{ Env -> SUT: eStop(); Env -> SUT: eStop() }}; {ANSWER} }}\n"
RESETS = f"scenario S {{ trigger {{ Env -> SUT: reset() }}; {ANSWER} }}\n"
NEAR = (
    f"scenario S {{ initial {{ r: Robot }}; trigger {{ interim {{ p: Person; distance(r, p) < 1 m }} }}; {ANSWER} }}\n"
)
LOW = f"scenario S {{ initial {{ r: Robot }}; trigger {{ interim {{ r.battery < 10 % }} }}; {ANSWER} }}\n"
OPENS = f"scenario S {{ trigger {{ interim {{ gate.open }} }}; {ANSWER} }}\n"
RELEASED = "assume A: always (occurs eStop() implies eventually [1 s, 5 s] occurs reset())\n"


def broken(stated, test, seed=0):
    """By the oracle, in a run that is long enough for every deadline."""
    header, *records = rehearse(stated, place(stated, test, seed), (), 20.0)
    steps = [Changed(tenth / 10, "robot") for tenth in range(1, 200)]
    result = judge(stated, [header, *sorted([*records, *steps], key=lambda record: record.t)])
    return [one.name for one in result.broken_assumptions]


def effects(test):
    return [describe_effect(event) for event in test.events]


@pytest.mark.parametrize(
    ("model", "added"),
    [
        (STOPS + RELEASED, "send reset()"),
        (TWICE + RELEASED, "send reset()"),
        (STOPS + "assume A: always (occurs eStop() implies eventually occurs reset())", "send reset()"),
        (STOPS + "assume A: always not (occurs eStop() and always [0 s, 3 s] not occurs reset())", "send reset()"),
        (STOPS + "assume A: always (occurs eStop() implies eventually [0 s, 2 s] occurs goTo(_))", "send goTo(west)"),
        (
            STOPS + "assume A: always (occurs eStop() implies eventually [0 s, 2 s] gate.open)",
            "change gate.open to true",
        ),
        (
            NEAR + "assume A for { p: Person }: always (present(p) implies eventually [0 s, 4 s] not present(p))",
            "disappear person1",
        ),
        (
            NEAR + "assume A: always (exists { p: Person } implies eventually [0 s, 4 s] not exists { p: Person })",
            "disappear person1",
        ),
        (
            NEAR + "assume A for { r: Robot; p: Person }:\n"
            "always (distance(r, p) < 1 m implies eventually [0 s, 8 s] distance(r, p) > 2 m)",
            "move person1 until distance(robot, person1) > 2 m",
        ),
        (
            NEAR + "assume A for { r: Robot; p: Person }: always not historically [0 s, 3 s] distance(r, p) < 1 m",
            "disappear person1",
        ),
        (
            LOW
            + "assume A for { r: Robot }: always (r.battery < 10 % implies eventually [0 s, 3 s] r.battery == 50 %)",
            "change robot.battery to 50.0",
        ),
        (
            OPENS + "assume A for { d: Door }: always (d.open implies eventually [0 s, 3 s] not d.open)",
            "change gate.open to false",
        ),
        (RESETS + "assume A: always (occurs reset() implies once [0 s, 9 s] occurs eStop())", "send eStop()"),
        (TWICE + "assume A: always (occurs eStop() implies not once [1 ms, 3 s] occurs eStop())", "send eStop()"),
        (TWICE + "assume A: always (occurs eStop() implies always [1 ms, 3 s] not occurs eStop())", "send eStop()"),
        (
            TWICE + "assume A: always (occurs eStop() implies not previous once [0 s, 3 s] occurs eStop())",
            "send eStop()",
        ),
    ],
)
def test_a_generated_test_keeps_an_assumption_and_another_breaks_it_on_purpose(tmp_path, model, added):
    stated = building(model)
    (keeping, breaking), goals = generated(tmp_path, "minimal assumptions", stated=stated)
    assert {goal.status for goal in goals.values()} == {"covered"}
    assert "S is triggered" in keeping.goals and added in effects(keeping)
    assert keeping.breaks == () and broken(stated, keeping) == []
    assert breaking.breaks == ("A",) and broken(stated, breaking) == ["A"]
    assert breaking.why == "Breaks the assumption A on purpose."


def test_replies_come_at_both_ends_of_their_window_and_between(tmp_path):
    stated, delays = building(STOPS + RELEASED), set()
    for seed in range(8):
        (test,), _ = generated(tmp_path, "minimal", stated=stated, seed=seed)
        delays.add((test.events[1].delay, test.events[1].highest))
    assert delays == {(1.0, ()), (4.8, ()), (1.0, (("delay", 4.8),))}


def test_a_reply_that_the_test_has_already_is_not_added_again(tmp_path):
    model = f"""
        scenario S {{ trigger {{ Env -> SUT: eStop(); Env -> SUT: reset() }}; {ANSWER} }}
        assume A: always (occurs eStop() implies eventually [0 s, 5 s] occurs reset())
    """
    (test,), _ = generated(tmp_path, "minimal", stated=building(model))
    assert effects(test) == ["send eStop()", "send reset()"]


def test_a_heartbeat_is_sent_to_the_end_of_the_test(tmp_path):
    stated = building(STOPS + "assume A: always eventually [0 s, 2 s] occurs reset()")
    (test,), _ = generated(tmp_path, "minimal", stated=stated)
    assert sum(event.delay for event in test.events if effects(test)[test.events.index(event)] == "send reset()") > 12


@pytest.mark.parametrize(
    ("behaviour", "replies"),
    [("", True), ("behaviour B for { d: Door } { when occurs request(d): change d.open to true }", False)],
)
def test_an_action_is_answered_by_the_test_unless_a_behaviour_does_that(tmp_path, behaviour, replies):
    assumption = "assume A for { d: Door }: always (occurs request(d) implies eventually [0 s, 2 s] d.open)\n"
    (test,), _ = generated(tmp_path, "minimal", stated=building(STOPS + assumption + behaviour))
    assert any(isinstance(event, Change) and event.maybe and event.when for event in test.events) == replies
    assert any(event.again for event in test.events) == replies


def test_a_reply_that_waits_for_the_robot_earns_its_test_no_goal(tmp_path):
    model = f"""
        scenario Opened {{ trigger {{ interim {{ gate.open }} }}; {ANSWER} }}
        assume A for {{ d: Door }}: always (occurs request(d) implies eventually [0 s, 2 s] d.open)
    """
    tests, _ = generated(tmp_path, "minimal", stated=building(STOPS + model))
    (stop,) = [test for test in tests if "S is triggered" in test.goals]
    assert "Opened is triggered" not in stop.goals


def test_a_perceived_reply_is_made_true_and_not_merely_sent(tmp_path):
    model = """
        message charged()
        perceive charged() when { r: Robot; r.battery == 80 % }
        assume A: always (occurs eStop() implies eventually [0 s, 5 s] occurs charged())
    """
    (test,), _ = generated(tmp_path, "minimal", stated=building(STOPS + model))
    assert effects(test) == ["send eStop()", "change robot.battery to 80.0"]


def test_a_goal_that_needs_a_banned_message_gets_no_test_and_no_proof(tmp_path):
    tests, goals = generated(tmp_path, "minimal", stated=building(STOPS + "assume Calm: always not occurs eStop()"))
    assert not any(isinstance(event, Send) for test in tests for event in test.events)
    assert goals["S is triggered"].status == "unknown"
    assert "it would break the assumption Calm" in goals["S is triggered"].reason


def test_a_written_test_may_break_an_assumption_and_is_said_to(tmp_path):
    (test,), _ = generated(tmp_path, "written", stated=building(RELEASED + "test T { at 1 s: send eStop() }"))
    assert effects(test) == ["send eStop()"]
    assert test.breaks == ("A",) and test.why.endswith("It breaks the assumption A.")


def test_a_missions_own_stop_is_released_too(tmp_path):
    mission = "mission M for 9 s { at 1 s: send eStop(); done when occurs ack() }"
    (test,), _ = generated(tmp_path, "minimal", stated=building(RELEASED + mission))
    assert effects(test) == ["send eStop() to robot", "send reset() to robot"] and test.breaks == ()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (
            "assume A for { r: Robot }: always (r.battery > 5 % and r.battery < 4 %)",
            "no test can keep the assumption A: ",
        ),
        ("assume A: always gate.open", "no test can keep the assumption A: "),
        (
            "assume B: eventually [0 s, 3 s] occurs reset()\nassume A: always not occurs reset()",
            "no test can keep the assumption A together with B: ",
        ),
        (
            "mission M for 9 s { at 1 s: send eStop(); done when occurs ack() }\nassume A: always not occurs eStop()",
            "no test of the mission M can keep the assumption A: ",
        ),
    ],
)
def test_an_assumption_that_no_test_can_keep_is_an_error_with_its_place(tmp_path, model, message):
    stated = building(model)
    (error,) = findings(stated)
    assert error.severity == "error" and error.message.startswith(message)
    assert error.place.line == stated.assumptions["A"].place.line > 0
    with pytest.raises(InputError, match=message):
        generated(tmp_path, "minimal", stated=stated)


@pytest.mark.parametrize(
    ("formula", "reason"),
    [
        ("occurs eStop() implies eventually [0 s, 1 s] occurs ack()", "only the system under test can keep"),
        ("occurs reset() implies next next gate.open", "has none of the forms"),
    ],
)
def test_check_says_why_it_cannot_take_care_of_an_assumption(tmp_path, formula, reason):
    stated = building(STOPS + f"assume A: always ({formula})")
    (found,) = findings(stated)
    assert found.severity == "warning" and reason in found.message
    assert generated(tmp_path, "minimal", stated=stated)[1]["S is triggered"].status == "covered"


def test_a_reply_that_a_tolerated_fault_delays_still_arrives_in_time(tmp_path):
    stated = building(STOPS + RELEASED + "tolerate { delay reset by 1 s }")
    for seed in range(3):
        tests, _ = generated(tmp_path, "faults", stated=stated, seed=seed)
        delayed = [test for test in tests if "send eStop()" in effects(test)]
        assert delayed and all(broken(stated, test) == [] for test in delayed)
