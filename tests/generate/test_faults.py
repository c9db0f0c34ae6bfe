import pytest

from situate import measure_coverage, run_project
from situate.model.event import Fault
from situate.model.wording import describe_event
from tests.generate.building import ANSWER, TURTLE, building, text
from tests.generate.ward import generated
from tests.projects import write_project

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


CONTROLLER = """
class Controller:
    is_stopped = False

    def step(self, observation):
        names = [message["name"] for message in observation["messages"]]
        self.is_stopped = "eStop" in names or (self.is_stopped and "reset" not in names)
        actions = [{"name": "ack"}] if "eStop" in names else []
        if round(observation["t"], 2) == 3:
            actions.append({"name": "request", "args": {"d": "gate"}})
        return {"command": {"speed": 0 if self.is_stopped else 0.2}, "actions": actions}
"""


@pytest.mark.slow
def test_faults_and_broken_assumptions_come_about_in_real_runs(tmp_path):
    model = """
        assume Released: always (occurs eStop() implies eventually [1 s, 5 s] occurs reset())
        property GoesOn assuming Released for { r: Robot }:
          always (occurs eStop() implies eventually [1 s, 8 s] r.speed > 0.1 m/s)
        tolerate { drop sensor lidar for 0 s .. 0.3 s; repeat eStop; drop request for 1 s }
    """
    toml = '[sut.default]\npython = "c.py:Controller"\n[target.mujoco.catalogue]\nRobot = "drive"\n'
    toml += 'Door = "solid"\nPerson = "solid"\n'
    project = write_project(tmp_path / "project", TURTLE, text(REQUIREMENTS + model), toml)
    (project / "c.py").write_text(CONTROLLER)
    results = run_project(project, out=tmp_path / "out", strategies=["assumptions", "faults"])
    assert not any(judged.failed for trace in results.traces for judged in trace.requirements.values())
    assert sum(bool(trace.broken_assumptions) for trace in results.traces) == 1
    kinds = measure_coverage(project, out=tmp_path / "out").kinds["robustness"]
    assert (kinds["faults"].in_run, kinds["faults"].goals, kinds["broken assumptions"].in_run) == (13, 13, 1)
