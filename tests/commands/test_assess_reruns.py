"""`assess` with controllers that really are flaky, slow or killed."""

import pytest

import situate
from situate.report.search_wording import assessment_lines
from tests.yard import write_yard

CARTS = """
import os, signal, time
from pathlib import Path

def turn(name):
    '''How many runs have asked before. It outlives the run's process, and no seed fixes it.'''
    with Path(f"{name}.count").open("a") as file:
        file.write(".")
        return file.tell() - 1

class Cart:
    def __init__(self, deaf=0, silent=0, pause=0, slow_runs=1e9, killed=0, name=0):
        self.deaf, self.silent, self.pause, self.slow_runs = deaf, silent, pause, slow_runs
        self.killed, self.name, self.hears = killed, name, None

    def step(self, observation):
        if observation["messages"] and self.hears is None:
            number = turn(self.name)
            self.hears = not self.silent and not (self.deaf and number % self.deaf == self.name % self.deaf)
            if self.pause and number < self.slow_runs:
                time.sleep(self.pause)
            if number < abs(self.killed):
                os.kill(os.getpid() if self.killed > 0 else os.getppid(), signal.SIGKILL)
                time.sleep(5)
        horns = [{"name": "horn", "args": message["args"]} for message in observation["messages"]]
        return {"actions": horns if self.hears else []}
"""


def assess(folder, sound, variant, limit=10, simulation=""):
    """A cart with `deaf = N` misses the worker in every Nth run. Those with `name = 1` count their runs apart."""
    write_yard(folder, "test Parked for 1 s {}")
    (folder / "carts.py").write_text(CARTS)
    with (folder / "situate.toml").open("a") as settings:
        for name, parameters in ("ours", sound), ("variant", variant):
            settings.write(f'[sut.{name}]\npython = "carts.py:Cart"\nstep_limit = {limit}\n')
            settings.write(f"parameters = {{ {parameters} }}\n")
        settings.write(simulation)
    result = situate.assess_suite(
        folder, out=folder / "out", sut="ours", faults=["variant"], mutants=0, seeds=1, jobs=1
    )
    return result, result.details[0]


def reasons(holder):
    return {one.reason for one in holder.set_aside}


def test_a_variant_that_fails_now_and_then_is_not_detected_and_the_result_says_so(tmp_path):
    result, fault = assess(tmp_path, "name = 1", "deaf = 2")
    assert (fault.status, reasons(fault), result.suites["generated"].detected) == ("undetected", {"chance"}, 0)
    assert "did not come every time; the first in" in "\n".join(assessment_lines(result))
    assert "not counted" in result.warnings[-1] and result.reruns > 0


@pytest.mark.slow
@pytest.mark.long
def test_a_failure_is_not_the_faults_if_the_sound_system_has_it_when_it_is_run_again(tmp_path):
    result, fault = assess(tmp_path, "name = 1, deaf = 2", "silent = 1")
    assert (fault.status, reasons(fault)) == ("undetected", {"sound too"})
    assert any("does not repeat its runs" in warning for warning in result.warnings)


@pytest.mark.slow
@pytest.mark.long
def test_a_sound_system_that_fails_by_chance_hides_no_fault_that_fails_every_time(tmp_path):
    result, fault = assess(tmp_path, "name = 5, deaf = 5", "silent = 1")
    assert (fault.status, fault.requirements) == ("detected", ("Horn",))
    assert reasons(result) == {"chance"} and result.suites["generated"].failing == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variant", "limit", "simulation", "status"),
    [
        ("pause = 0.7", 0.5, "", "undetected"),
        ("pause = 60, slow_runs = 1", 100, "[simulation]\ntime_limit = 1.5", "undetected"),
        ("pause = 60, slow_runs = 1, silent = 1", 0.5, "", "detected"),
    ],
)
def test_a_run_that_the_clock_ended_is_judged_by_one_with_more_time(tmp_path, variant, limit, simulation, status):
    _, fault = assess(tmp_path, "name = 1", variant, limit, simulation)
    assert (fault.status, fault.error, reasons(fault)) == (status, None, {"limit"})


@pytest.mark.slow
def test_a_hang_outlasts_the_longer_limit_and_is_a_detection(tmp_path):
    _, fault = assess(tmp_path, "name = 1", "pause = 600", limit=0.1)
    assert fault.status == "detected" and "step_limit" in fault.error


@pytest.mark.slow
@pytest.mark.parametrize(("killed", "words"), [(1, "the run's process"), (-2, "worker process died twice")])
def test_a_run_or_a_worker_that_is_killed_detects_nothing(tmp_path, killed, words):
    _, fault = assess(tmp_path, "name = 1", f"killed = {killed}")
    assert fault.status == "undetected" and words in fault.set_aside[0].failure
