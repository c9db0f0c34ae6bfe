import os
from contextlib import closing
from multiprocessing import Pipe
from pathlib import Path

import pytest

from situate.project.loader import open_project
from situate.protocol.conformance import Conformance
from situate.protocol.generator import generate
from situate.protocol.harness import Conversation
from situate.protocol.link import SutConnection
from situate.protocol.sequence import SendInput
from situate.protocol.settings import STEP_LIMIT
from tests.yard import files_in, situate

FLEET = Path(__file__).parents[2] / "scenarios/fleet"
FLAWS = {  # each with words from the reason of a test that is made for it, and the check that fails
    "fragile": ("a line cut short", "net.alive"),
    "trusting": ("target just too low", "net.invalid"),
    "stuck": ("target huge ", "net.alive"),
    "forgetful": ("position repeated", "net.invalid"),
    "hasty": ("grant early in the state link[1].vehicle.Idle", "net.recovery"),
    "optimistic": ("> charge is true, left - right = 1", "net.valid"),
    "nervous": ("an empty line after the state link[1].vehicle.OnItsLastCharge", "net.recovery"),
}


@pytest.fixture(scope="module")
def fleet():
    project = open_project(FLEET)
    return project, *generate(project.system, STEP_LIMIT)


def played(project, sut, tests):
    ours, theirs = Pipe()
    with ours, theirs, closing(SutConnection(project.settings.sut[sut], FLEET, ours.fileno())) as link:
        for test in tests:
            run, judge = Conversation(project.system, link, test, 0), Conformance(project.system)
            link.end(run.breakdown)
            assert not run.error
            yield list(judge.watch(run.records)), judge.failures


def test_all_six_kinds_and_all_wrong_timings_are_generated(fleet):
    _, tests, goals = fleet
    assert len({test.kind for test in tests}) == 6
    faults = {step.fault.split(" ", 1)[-1] for test in tests for step in test.steps if isinstance(step, SendInput)}
    assert faults == {"", "early", "late", "repeated", "out of order"}
    boundary = "condition link[1].vehicle.Accept: abs(target - here) <= charge is "
    assert {f"{boundary}true, left - right = 0", f"{boundary}false, left - right = 1"} <= {goal.name for goal in goals}


def test_the_sound_vehicle_passes_over_a_socket_and_reaches_every_marked_state_and_boundary(fleet):
    project, tests, goals = fleet
    runs = list(played(project, "sound", tests))
    assert not any(failures for _, failures in runs)
    reached = {record.args.get("goal") for records, _ in runs for record in records[:-1]}
    assert {goal.name for goal in goals if goal.kind in ("states", "conditions") and not goal.reason} <= reached


@pytest.mark.parametrize("sut", FLAWS)
def test_each_flawed_vehicle_is_caught_over_a_socket(fleet, sut):
    project, tests, _ = fleet
    words, check = FLAWS[sut]
    assert any(check in failures for _, failures in played(project, sut, [one for one in tests if words in one.why]))


@pytest.mark.slow
@pytest.mark.parametrize(("sut", "status"), [("sound", 0), ("nervous", 1)])
@pytest.mark.long
def test_one_command_does_it_all(tmp_path, sut, status):
    assert situate("run", FLEET, "--sut", sut, "--out", tmp_path).returncode == status
    assert situate("report", FLEET, "--out", tmp_path).returncode == status
    assert ('id="failure-1"' in (tmp_path / "report.html").read_text()) == bool(status)


@pytest.mark.slow
@pytest.mark.long
def test_the_sequences_do_not_depend_on_the_hash_seed(tmp_path):
    for seed in "12":
        situate("protocol", "generate", FLEET, "--out", tmp_path / seed, env=os.environ | {"PYTHONHASHSEED": seed})
    assert files_in(tmp_path / "1") == files_in(tmp_path / "2") != {}
