"""Each case here would be a false proof, if proofs knew nothing of what a world and a robot do by themselves."""

from dataclasses import replace

import pytest

from situate.coverage.measure import measure_trace
from situate.coverage.summary import summarise
from situate.generate.findings import findings
from situate.generate.suite import Suite, SuiteOptions
from situate.model.trace import Appeared, Changed
from tests.generate.building import ANSWER, building
from tests.generate.ward import generated

CHARGED = "hard constraint Charged: not exists { r: Robot; r.battery < 20 % }\n"
FLAT = "exists { r: Robot; r.battery < 20 % }"
SHUT = "hard constraint Shut: not exists { d: Door; d.open }\n"
OPENS = "behaviour Opens for { d: Door } { when occurs request(d): change d.open to true }"
WIDE = "shape d: Door when d.open: area(3 m, 3 m)"
ERRAND = "mission M for 1 min { at 0 s: send goTo(east); done when distance(robot, east) < 1 m }\n"
TWO_DOORS = "exists { p: Person; count { d: Door; p holds d } > 1 }"


def about(condition, more):
    return building(f"""{more}
        scenario S {{ initial {{ {condition} }}; {ANSWER} }}
        property P: always not ({condition})
        criterion C for {{ t: Thing }}: {{ {condition} }}
    """)


def proofs(stated):
    """All that check, the generator and coverage claim to have proved."""
    suite = Suite(stated, SuiteOptions())
    claims = [name for name, goal in suite.goals.items() if goal.kind in ("triggers", "C") and suite.proofs.of(goal)]
    claims += [outcome.name for outcome in summarise(stated).infeasible]
    return claims + [
        found.message for found in findings(stated) if "can never" in found.message or "cannot fail" in found.message
    ]


@pytest.mark.parametrize(
    ("condition", "more"),
    [
        (FLAT, CHARGED + "behaviour Drain for { r: Robot } { after 1 min: change r.battery to r.battery - 1 % }"),
        (
            FLAT,
            CHARGED.removeprefix("hard ") + "behaviour Drain for { r: Robot } { after 1 min: change r.battery to 5 % }",
        ),
        (FLAT, CHARGED + "test T { at 1 s: change robot.battery to 19.9 % .. 90 % }"),
        (FLAT, CHARGED + "test T { at 1 s: change robot.battery to 50 % - travelled(robot) / 1 m * 10 % }"),
        (FLAT, CHARGED + "test T { when gate.open: change robot.battery to 5 % }\n" + OPENS),
        (FLAT, CHARGED + ERRAND + "test T { M; maybe at 50 s: change robot.battery to 5 % }"),
        ("gate.open", SHUT + OPENS),
        (
            "gate.open",
            SHUT + "mission M for 9 s { when robot.x > 8 m: change gate.open to true; done when occurs ack() }",
        ),
        (
            "not exists { d: Door }",
            "hard constraint Doors: exists { d: Door }\n"
            "behaviour Goes for { d: Door } { when occurs ack(): disappear d }",
        ),
        (TWO_DOORS, "behaviour Grabs for { p: Person; d: Door } { when occurs ack(): link p holds d }"),
        (
            "exists { p: Person; p.length > 1 m }",
            "behaviour Swells for { p: Person } { when occurs ack(): change p.length to 2 m }",
        ),
        ("exists { r: Robot; r.warning }", "hard constraint Dark: not exists { r: Robot; r.warning }"),
        ("exists { r: Robot; not has(r.mode) }", "hard constraint Moded: not exists { r: Robot; not has(r.mode) }"),
        ("exists { r: Robot; r.command.speed > 1 m/s }", ""),
        ("exists { r: Robot; r.turn < 0 rad/s and r.acceleration < 0 m/s^2 }", ""),
        (
            "exists { r: Robot; r.acceleration > 1 m/s^2 }",
            "hard constraint Gentle: not exists { r: Robot; r.acceleration > 1 m/s^2 }",
        ),
        ("exists { d: Door; d.length > 2 m }", WIDE),
        ("exists { d: Door; r: Robot; contains(d, r) }", WIDE),
        ("exists { d: Door; r: Robot; distance(d, r) > 1.5 m; gap(d, r) <= 0 m }", WIDE),
        (
            "exists { p: Person; s: Shelf; distance(p, s) < 0.1 m }",
            "test T { p: Person; s: Shelf; at 1 s: attach s to p }",
        ),
        ("exists { r: Robot; clearance(r) + 1 m <= clearance(r) }", ""),  # it is infinite where nothing else is
        ("distance(west, east) < 1 m", ""),  # a recording may show the site otherwise
        ("not present(gate)", ""),
        ("count { s: Station } > 3", ""),
        ("exists { a: Robot; b: Robot; a.warning and not b.warning }", ""),
        ("exists { p: Person }", "assume Empty: always not exists { p: Person }"),
    ],
)
def test_what_a_world_or_a_robot_can_bring_about_is_never_proved_impossible(condition, more):
    assert proofs(about(condition, more)) == []


@pytest.mark.parametrize(("condition", "more"), [(FLAT, CHARGED), ("gate.open", SHUT), (TWO_DOORS, "")])
def test_a_world_hook_can_break_any_constraint_and_rule(condition, more):
    stated = about(condition, more)
    assert len(proofs(stated)) >= 4
    assert proofs(replace(stated, has_world_hook=True)) == []


@pytest.mark.parametrize(
    ("condition", "more"),
    [
        (FLAT, CHARGED + OPENS),
        (
            "count { r: Robot } > 1",
            "hard constraint One: count { r: Robot } <= 1\nbehaviour Goes for { p: Person } { after 9 s: disappear p }",
        ),
        ('exists { r: Robot; r.mode == "driving" and r.mode == "stopped" }', ""),
    ],
)
def test_a_proof_stands_if_nothing_touches_what_it_rests_on(condition, more):
    assert "S is triggered" in proofs(about(condition, more))


def test_a_messages_arrival_is_not_outrun_by_its_own_sending():
    stated = building(f"scenario S {{ trigger {{ sent eStop(); opt {{ Env -> SUT: eStop() }} }}; {ANSWER} }}")
    assert proofs(stated) == []


def test_a_late_message_can_come_from_an_object_that_has_left():
    stated = building(f"""
        hard constraint One: count {{ p: Person }} <= 1
        scenario S {{ initial {{ p: Person; q: Person }}; trigger {{ p -> SUT: eStop() }}; {ANSWER} }}
        tolerate {{ delay eStop by 1 s }}
    """)
    assert proofs(stated) == []


def test_a_constraint_on_an_output_is_not_proved_unbreakable(tmp_path):
    _, goals = generated(tmp_path, "violate", stated=building("constraint Dark: not exists { r: Robot; r.warning }"))
    assert goals["Dark is broken alone"].status == "unknown"


def test_no_boundary_asks_for_fewer_objects_than_the_site_has(tmp_path):
    _, goals = generated(tmp_path, "boundary violate", stated=building("constraint Few: count { s: Station } <= 3"))
    assert {name: goal.status for name, goal in goals.items() if name.startswith("Few: ")} == {
        f"Few: {zone} count {{ s: Station }} <= 3": "covered" for zone in ("at", "just past", "far past")
    }


@pytest.mark.parametrize(
    ("condition", "more"),
    [("r.warning", ""), ("gate.open", "behaviour Shuts for { d: Door } { after 3 s: change d.open to false }")],
)
def test_an_initial_goes_stale_by_outputs_and_behaviours(condition, more):
    trigger = "trigger while { present(r) } { interim { r.battery < 5 % } }"
    stated = building(f"{more}\nscenario S {{ initial {{ r: Robot; {condition} }}; {trigger}; {ANSWER} }}")
    assert [found.message for found in findings(stated)] == [
        f"S can trigger long after `{condition}` in its `initial` has stopped holding"
    ]


def test_constraints_on_outputs_keep_no_other_from_being_broken_alone(tmp_path):
    stated = building("""
        hard constraint Moded: not exists { r: Robot; not has(r.mode) }
        constraint Dark: not exists { r: Robot; r.warning }
        constraint Empty: not exists { p: Person }
    """)
    assert generated(tmp_path, "violate", stated=stated)[1]["Empty is broken alone"].status == "covered"
    unset = [Appeared(0.0, "robot", "Robot"), Changed(1.0, "robot", {"warning": True})]
    assert measure_trace(stated, unset).broken == ("Dark",)
