import pytest

from situate.oracle.foregone import why_foregone
from tests.oracle.home import home, judged

LIT = "0 +r Robot x=0 y=0 speed=0 lit=true; 0 +h Human x=1 y=0 age=30"
MOVES = "1 r speed=1; 1 seen(h); 1.5 stop()"
WARNS = "property S for { r: Robot }: always (r.speed > 0 m/s implies r.lit)"
CHOSEN = [
    WARNS,
    "property S for { r: Robot }: always r.lit",
    "property S for { r: Robot }: always (r.speed < 2 m/s or r.lit)",
    "property S for { r: Robot; r.speed > 0 m/s }: eventually [0 s, 1 s] r.lit",
    "property S for { r: Robot }: always not (occurs stop() and not r.lit)",
    "property S for { r: Robot }: always (r.speed > 5 m/s implies always [0 s, 20 s] r.lit)",
    "property S: always not exists { r: Robot; r.speed > 0 m/s; not r.lit }",
    "scenario S { initial { r: Robot }; trigger { Env -> SUT: seen(_) }; assert within 1 s { interim { r.lit } } }",
    "scenario S { initial { r: Robot }; trigger { SUT -> Env: stop() }; assert { hold { r.lit } for 1 s } }",
    "scenario S { trigger { interim { r: Robot; r.speed > 0 m/s } }; assert within 1 s { final { r.lit } } }",
    "scenario S { initial { r: Robot }; assert within 2 s { alt { SUT -> Env: stop() } else { interim { r.lit } } } }",
]


def is_foregone(scn, trace=MOVES, start=LIT, simulator="any"):
    one = judged(f"subject Robot\n{scn}", f"{trace}; 9 end", start, simulator=simulator, until=5).requirements["S"]
    return one.foregone


@pytest.mark.parametrize("scn", CHOSEN)
def test_what_the_test_has_chosen_meets_it_unless_that_is_an_output(scn):
    assert is_foregone(scn)
    assert not is_foregone(scn, simulator=None)  # in a recording, the robot may have set it
    assert not is_foregone(f"output Robot.lit\n{scn}")
    assert not is_foregone(f"behaviour B for {{ r: Robot }} {{ when occurs stop(): change r.lit to false }}\n{scn}")


def test_a_run_in_which_the_robot_had_to_keep_still_could_have_failed():
    assert not is_foregone(WARNS, f"{MOVES}; 2 r speed=0; 3 r lit=false")


def test_a_deadline_that_the_run_need_not_wait_for_could_have_been_missed():
    scn = "scenario S { initial { r: Robot }; assert within 60 s { interim { r.speed > 0 m/s or not r.lit } } }"
    assert not is_foregone(scn)


def test_a_behaviour_that_heeds_no_robot_gives_it_no_say():
    assert is_foregone(f"behaviour B for {{ r: Robot }} {{ after 1 s: change r.lit to true }}\n{WARNS}")


def test_the_choice_of_an_object_is_a_say():
    scn = "scenario S { trigger { SUT -> Env: alert(b: Being) }; assert within 0 s { interim { b.age > 18 } } }"
    assert is_foregone(scn, "1 alert(h)")
    assert not is_foregone(scn, "0 +k Human age=5; 1 alert(h)")


def test_a_message_is_the_tests_choice_unless_a_perception_rule_sends_it():
    scn = "property S: always not occurs lost(_)"
    assert is_foregone(scn)
    assert not is_foregone(f"perceive lost(b) when {{ r: Robot; b: Being; distance(r, b) > 9 m }}\n{scn}")


def test_the_reason_names_the_output_to_declare():
    specification = home(f"subject Robot\n{WARNS}")
    assert "declare `output Robot.lit`" in why_foregone(specification, specification.requirements["S"])
