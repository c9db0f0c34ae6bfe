import json

import pytest

import situate
from tests.yard import files_in, write_yard
from tests.yard import situate as command

pytestmark = pytest.mark.slow

CART = """
class Sound:
    def step(self, observation):
        spare = 1
        return {"actions": [{"name": "horn", "args": message["args"]} for message in observation["messages"][0:]]}

class Silent:
    def step(self, observation):
        return {}

class Crashing:
    def step(self, observation):
        raise RuntimeError("flat tyre")
"""


@pytest.fixture
def yard(tmp_path):
    (write_yard(tmp_path) / "cart.py").write_text(CART)
    return tmp_path


def statuses(result):
    return {fault.name: fault.status for fault in result.details}


def test_undetected_faults_stay_in_the_count_and_crashes_are_told_apart(yard):
    done = command("assess", yard, "--out", yard / "out", "--seeds", 2, "--jobs", 1, "--json")
    result = json.loads(done.stdout)
    assert done.returncode == 0 and "gives 2 mutants" in done.stderr
    assert {fault["name"]: fault["status"] for fault in result["details"]} == {
        "silent": "detected",
        "crashing": "crashes",
        "cart.py:4:17: 1 -> 3": "unseen",
        "cart.py:5:110: 0 -> 1": "detected",
    }
    generated, random = result["suites"]["generated"], result["suites"]["random"]
    assert (result["faults"], generated["detected"], generated["by_seed"]) == (3, 2, [2, 2])
    assert (generated["tests"], generated["seconds"]) == (random["tests"], random["seconds"])
    assert (result["kinds"]["mutant"]["faults"], set(result["reduced"])) == (2, {"naive", "antecedent", "ufc"})
    assert (yard / "cart.py").read_text() == CART and result["model"] == situate.open_project(yard).digest


def test_a_crash_that_takes_the_right_test_is_a_detection(yard):
    (yard / "cart.py").write_text(CART.replace("return {}", 'return {} if not observation["messages"] else 1 / 0'))
    with (yard / "parked.scn").open("w") as file:
        file.write("test Parked for 1 s {}")
    result = situate.assess_suite(yard, out=yard / "out", faults=["silent"], mutants=0, seeds=1, jobs=1)
    (fault,) = result.details
    assert (fault.status, result.suites["generated"].detected) == ("detected", 1) and "ZeroDivision" in fault.error


def test_a_claim_of_equivalence_holds_only_while_no_test_refutes_it(yard):
    claims = ["cart.py:4:17: 1 -> 3", "cart.py:5:110: 0 -> 1"]
    result = situate.assess_suite(yard, out=yard / "out", faults=[], mutants=2, seeds=1, equivalent=claims, jobs=1)
    assert statuses(result) == dict(zip(claims, ["equivalent", "detected"], strict=True))
    assert result.faults == 1 and "is not equivalent" in result.warnings[-1]


def test_what_the_system_fails_anyway_detects_nothing(yard):
    with (yard / "situate.toml").open("a") as settings:
        settings.write('[sut.twin]\npython = "cart.py:Silent"\n')
    result = situate.assess_suite(yard, out=yard / "out", sut="silent", faults=["twin"], mutants=0, seeds=1, jobs=1)
    assert (result.faults, result.suites["generated"].detected, result.suites["generated"].failing) == (1, 0, 1)
    assert "fail without any fault" in result.warnings[0]


def test_a_fault_that_the_budget_does_not_reach_is_not_counted(yard):
    result = situate.assess_suite(yard, out=yard / "out", mutants=0, seeds=1, budget=2, jobs=1)
    assert statuses(result) == {"silent": "detected", "crashing": "unassessed"}
    assert result.simulations == 2 and result.faults == 1


@pytest.mark.long
def test_a_module_is_mutated_alike_on_any_number_of_workers(yard):
    settings = yard / "situate.toml"
    settings.write_text(settings.read_text().replace('"cart.py:Sound"', '"cart:Sound"\nfiles = []'))
    for jobs in 1, 2:
        result = situate.assess_suite(yard, out=yard / "out", faults=[], mutants=2, seeds=1, jobs=jobs)
        assert sorted(statuses(result).values()) == ["detected", "unseen"]
        (yard / "out").rename(yard / str(jobs))
    assert files_in(yard / "1") == files_in(yard / "2")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"faults": ["silnet"]}, "did you mean 'silent'"),
        ({"faults": [], "mutants": 0}, "no faults to seed"),
        ({"seeds": 0}, "seeds must be from 1"),
        ({"sut": "crashing", "seeds": 1, "jobs": 1}, "no run finishes"),
    ],
)
def test_bad_input_is_refused(yard, options, message):
    with pytest.raises(situate.InputError, match=message):
        situate.assess_suite(yard, out=yard / "out", **options)
