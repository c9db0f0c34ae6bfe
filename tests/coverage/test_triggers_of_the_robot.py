"""Which triggers take the robot's own doing."""

import pytest

from situate.coverage.triggers import needs_robots_doing, triggers_of
from tests.oracle.home import home

ANSWER = "assert within 1 s { SUT -> Env: done(1) }"


@pytest.mark.parametrize(
    ("requirement", "is_robots"),
    [
        (f"scenario R {{ trigger {{ Env -> SUT: reset() }}; {ANSWER} }}", False),
        (f"scenario R {{ trigger {{ Env -> SUT: reset(); SUT -> Env: stop() }}; {ANSWER} }}", True),
        (f"scenario R {{ initial {{ r: Robot }}; trigger {{ interim {{ r.turn >= 20 deg/s }} }}; {ANSWER} }}", True),
        (f"scenario R {{ initial {{ r: Robot }}; trigger {{ interim {{ h: Human; r nearBy h }} }}; {ANSWER} }}", False),
        ("property R for { r: Robot }: always r.speed < 1 m/s", False),
        ("property R for { r: Robot }: always (r.speed > 1 m/s implies r.lit)", True),
    ],
)
def test_an_action_or_a_motion_is_the_robots_and_a_message_or_a_meeting_is_not(requirement, is_robots):
    specification = home(f"subject Robot\n{requirement}")
    (trigger,) = triggers_of(specification.requirements["R"])
    assert needs_robots_doing(specification, trigger) == is_robots
