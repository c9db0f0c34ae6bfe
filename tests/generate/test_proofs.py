import pytest

from situate.commands.generate import generate_tests
from situate.generate.findings import findings
from tests.generate.gatehouse import ANSWER, MODEL, TURTLE, gatehouse
from tests.generate.ward import generated
from tests.projects import write_project

INDOORS = "hard constraint Indoors: not exists { r: Robot; abs(r.x) > 1 m }\n"
YOUNG = "hard constraint Young: not exists { p: Person; p.age > 50 }\n"
TWO_DOCKS = "count { d: Dock; gate serves d } > 1"


def infeasible(folder, strategies, more):
    _, goals = generated(folder, strategies, stated=gatehouse(more))
    return {name: goal.conflict for name, goal in goals.items() if goal.status == "infeasible"}


def messages(more):
    return [finding.message for finding in findings(gatehouse(more))]


@pytest.mark.parametrize(
    ("condition", "more"),
    [
        ("exists { r: Robot; r.x > 2 m }", ""),
        ("not exists { p: Person; p.age == 30 }", ""),
        ("not exists { p: Person }", ""),
        ("not exists { r: Robot }", ""),
        ("gate.open", ""),
        ("present(gate) and present(dock) and not (gate serves dock)", ""),
        ("exists { r: Robot; r.x > 2 m }", INDOORS),
        ("exists { p: Person; p.age > 50 }", YOUNG + "test Ages { at 1 s: change host.age to 60 }"),
        (TWO_DOCKS, "test Links { present(gate); d: Dock; d != dock; at 1 s: link gate serves d }"),
        ("exists { p: Person; p.length > 1 m }", "test Grows { at 1 s: change host.length to 2 m }"),
    ],
)
def test_what_a_run_can_come_to_is_never_proved_impossible(tmp_path, condition, more):
    more += f"""
        scenario S {{ initial {{ {condition} }}; {ANSWER} }}
        property P: always not ({condition})
        criterion C for {{ t: Thing }}: {{ {condition} }}
    """
    assert messages(more) == []
    assert infeasible(tmp_path, "minimal criteria", more) == {}


@pytest.mark.parametrize(
    ("condition", "more", "conflict"),
    [
        ("exists { p: Person; p.age > 50 }", YOUNG, ("Young",)),
        ("exists { p: Person; p.age > 50 }", YOUNG + "test Ages { at 1 s: change host.age to 40 }", ("Young",)),
        ("gate.open", "hard constraint Shut: not gate.open and not exists { r: Robot; r.x > 1 m }", ("Shut",)),
        ("exists { p: Person; p.age < 0 }", "", ()),
        (TWO_DOCKS, "", ()),
    ],
)
def test_a_proof_from_lasting_facts_stands_and_names_its_constraints(tmp_path, condition, more, conflict):
    more += f"""
        scenario S {{ initial {{ {condition} }}; {ANSWER} }}
        property P: always not ({condition})
        criterion C for {{ t: Thing }}: {{ {condition} }}
    """
    assert list(infeasible(tmp_path, "minimal criteria", more).values()) == [conflict] * 2
    cannot_fail, never = messages(more)
    assert cannot_fail.startswith("P cannot fail") and never.startswith("S can never trigger:")
    assert all(name in cannot_fail and name in never for name in conflict)


@pytest.mark.parametrize(("more", "is_proved"), [("true", False), ("p is Person", False), ("p.age > 3", True)])
def test_a_message_about_an_object_that_has_left_can_trigger(more, is_proved):
    found = messages(f"""
        message lost(p: Person)
        hard constraint One: count {{ p: Person }} <= 1
        scenario S {{ initial {{ p: Person; q: Person; {more} }}; trigger {{ Env -> SUT: lost(p) }}; {ANSWER} }}
    """)
    assert [message.startswith("S can never trigger") for message in found] == ([True] if is_proved else [])


@pytest.mark.parametrize(
    "antecedent",
    [
        "exists { p: Person; p.age > 40; once [0 s, 2 s] occurs waves(p) }",
        "exists { p: Person; historically [0 s, 1 s] p.age > 40 }",
        "exists { r: Person; once occurs waves(r) } and exists { r: Dock; once occurs goTo(r) }",
    ],
)
def test_a_temporal_operator_inside_exists_gets_its_test_and_no_proof(tmp_path, antecedent):
    more = f"""
        message waves(p: Person)
        property P for {{ r: Robot }}: always ({antecedent} implies eventually [0 s, 1 s] occurs ack())
    """
    _, goals = generated(tmp_path, "minimal boundary requirements", stated=gatehouse(more))
    assert goals["P is triggered"].status == "covered"
    assert "infeasible" not in {goal.status for goal in goals.values()}
    assert messages(more) == []


def test_a_property_that_bans_a_message_can_trigger_on_an_object_that_has_left(tmp_path):
    more = """
        message lost(p: Person)
        hard constraint One: count { p: Person } <= 1
        property P for { p: Person; q: Person }: always not occurs lost(p)
    """
    assert messages(more) == []
    assert infeasible(tmp_path, "minimal requirements", more) == {}


def test_no_kind_of_goal_is_proved_from_the_base_scene(tmp_path):
    more = """
        constraint Few: count { p: Person } <= 1
        constraint Company: exists { p: Person }
        constraint Near: not exists { r: Robot; r.x > 1 m }
        hard constraint OneRobot: count { r: Robot } == 1
    """
    stated = gatehouse(more)
    _, goals = generated(tmp_path, "violate boundary", stated=stated)
    proved = {name: goal.conflict for name, goal in goals.items() if goal.status == "infeasible"}
    assert proved == {"Company and Few are broken": (), "Few: just inside count { p: Person } <= 1": ("Company",)}
    assert goals["Company is broken alone"].reason.startswith("no test can start so")


def test_a_branch_is_infeasible_only_if_every_path_that_takes_it_is(tmp_path):
    more = f"""scenario S {{
        initial {{ p: Person }}
        trigger {{
            alt {{ Env -> SUT: call() }} else {{ Env -> SUT: goTo(_) }}
            alt {{ interim {{ p.age < 0 }} }} else {{ SUT -> Env: ack(); interim {{ p.age * p.age == 2 }} }}
        }}
        {ANSWER}
    }}"""
    (name,) = infeasible(tmp_path, "requirements", more)
    assert name.startswith("S branch: trigger alt") and "p.age < 0" in name


def test_a_trigger_that_a_plain_constraint_on_positions_stands_against_still_gets_its_test(tmp_path):
    more = f"""
        constraint Near: not exists {{ p: Person; p.x > 3 m }}
        scenario S {{ initial {{ p: Person; p.x > 4 m }}; {ANSWER} }}
    """
    tests, goals = generated(tmp_path, "minimal violate", stated=gatehouse(more))
    assert goals["S is triggered"].status == "covered"
    assert any("S is triggered" in test.goals and test.violates == ("Near",) for test in tests)


@pytest.mark.parametrize(
    ("more", "individual"),
    [
        (f"scenario S {{ trigger {{ Env -> SUT: goTo(dock) }}; {ANSWER} }}", "dock"),
        (f"scenario S {{ initial {{ gate.open }}; {ANSWER} }}", "gate"),
        (f"scenario S {{ trigger {{ interim {{ gate.open }} }}; {ANSWER} }}", "gate"),
        (f"scenario S {{ trigger {{ Env -> SUT: call(); interim {{ not present(gate) }} }}; {ANSWER} }}", "gate"),
        ("test T { at 1 s: change gate.open to true }", "gate"),
        ("test T { at 1 s: send goTo(dock) }", "dock"),
        ("test T { at 1 s: unlink gate serves dock }", "gate"),
        ("test T { at 1 s: appear dock }", "dock"),
        ("test T { present(gate); at 1 s: send call() }", "gate"),
    ],
)
def test_a_test_holds_the_individuals_that_it_asks_for_or_acts_on(tmp_path, more, individual):
    project = write_project(tmp_path, TURTLE, MODEL + more)
    made = generate_tests(project, out=tmp_path / "out", strategies=["written", "minimal"])
    (test,) = made.tests
    assert test.events and individual in [item.id for item in test.objects]
    assert {goal.status for goal in made.goals} == {"covered"}


@pytest.mark.parametrize(
    ("formula", "is_proved"),
    [
        ("r.x <= 0.1 m implies r.x * 3 <= 0.3 m", False),  # 0.1 * 3 is a little more than 0.3
        ("r.x <= 0.1 m implies r.x + 0.2 m <= 0.3 m", False),
        ("timeToCollision(r, p) + 1 s > timeToCollision(r, p)", False),  # it can be infinite
        ("r.x <= 0.1 m implies r.x * 3 <= 0.31 m", True),
        ("r.x + p.x < 0.3 m implies r.x + p.x <= 0.3 m", True),
        ("p.age <= 1 implies p.age * 3 <= 3", True),
    ],
)
def test_a_proof_allows_for_the_floating_point_arithmetic_of_a_run(formula, is_proved):
    found = messages(f"property P for {{ r: Robot; p: Person }}: always ({formula})")
    assert any(message.startswith("P cannot fail") for message in found) == is_proved


@pytest.mark.parametrize("demand", [f"not {TWO_DOCKS}", "not exists { p: Person; p.length > 1 m }"])
def test_cannot_fail_says_when_it_rests_on_rules_that_a_trace_can_break(demand):
    (message,) = messages(f"property P: always ({demand})")
    assert message.startswith("P cannot fail in a run that keeps the model's rules for links and sizes:")
