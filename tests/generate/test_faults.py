import pytest

from situate.model.event import Fault
from situate.model.wording import describe_event
from tests.generate.building import ANSWER, building
from tests.generate.ward import generated

REQUIREMENTS = f"""
scenario Stops {{ trigger {{ Env -> SUT: eStop() }}; {ANSWER} }}
property Slows for {{ r: Robot; p: Person }}: always (distance(r, p) < 1 m implies r.speed <= 0.3 m/s)
property Limit for {{ r: Robot }}: always r.speed <= 1 m/s
"""


def faults_of(test):
    return [event for event in test.events if isinstance(event, Fault)]


def suite(tmp_path, fault, more=""):
    tests, goals = generated(
        tmp_path, "minimal faults", stated=building(f"{REQUIREMENTS}{more}\ntolerate {{ {fault} }}")
    )
    return [test for test in tests if faults_of(test)], {
        name: goal for name, goal in goals.items() if goal.kind == "faults"
    }


@pytest.mark.parametrize(
    "fault",
    [
        "drop sensor lidar for 0.3 s",
        "delay sensor lidar by 0.2 s",
        "disturb command turn by 0.1 rad/s",
        "repeat eStop",
        "delay eStop by 0.2 s",
        "drop 10 % of request",
        "drop request for 2 s",
    ],
)
def test_a_tolerated_fault_is_injected_during_each_requirement(tmp_path, fault):
    tests, goals = suite(tmp_path, fault)
    assert {name: goal.status for name, goal in goals.items()} == {
        f"{fault} during {name}": "covered" for name in ("Limit", "Slows", "Stops")
    }
    assert len(tests) <= 3  # the fault alone serves the invariant
    assert all(len(faults_of(test)) == 1 for test in tests)


def test_a_range_is_tried_at_its_harsh_end_and_left_open_once(tmp_path):
    tests, goals = suite(tmp_path, "drop sensor lidar for 0 s .. 0.3 s")
    first, (mild,), *further = map(faults_of, tests)
    assert {(fault.duration, fault.highest) for (fault,) in (first, *further)} == {(0.3, ())}
    assert (mild.duration, mild.highest) == (0.0, (("duration", 0.3),))
    assert goals["drop sensor lidar for 0 s .. 0.3 s at its worst"].status == "covered"


def test_no_strategy_injects_a_fault_that_is_not_tolerated(tmp_path):
    stated = building(f"{REQUIREMENTS}tolerate {{ freeze sensor pose for 1 s }}")
    everything = "minimal combine violate boundary requirements assumptions faults mutate"
    tests, _ = generated(tmp_path, everything, stated=stated, limit_effort=True)
    injected = [describe_event(fault).partition(": ")[2] for test in tests for fault in faults_of(test)]
    assert set(injected) == {"freeze sensor pose for 1 s"}
