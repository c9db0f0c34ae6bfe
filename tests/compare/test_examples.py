"""`situate compare` on the examples: a robot with missions, and traffic with its timed tests."""

import pytest

import situate
from situate.model.timed import is_timed
from tests.campaign.test_encounters import folder  # noqa: F401
from tests.test_depot import DEPOT, GOALS, promised_violations, simplest_for

pytestmark = [pytest.mark.slow, pytest.mark.long]


def test_the_depots_flaw_is_named(tmp_path):
    situate.generate_tests(DEPOT, out=tmp_path, strategies=["minimal"])
    tests = simplest_for(tmp_path, GOALS["dark-while-braking"])
    comparison = situate.compare_systems(DEPOT, "default", "dark-while-braking", out=tmp_path, tests=tests, jobs=1)
    assert {case.requirement for case in comparison.newly_failing} == {promised_violations()["dark-while-braking"]}
    assert "becomes" in comparison.changes[0].parting.why
    assert comparison.missions[0].old_done > 0


def test_each_system_meets_the_tests_that_were_timed_from_the_other(folder):  # noqa: F811
    comparison = situate.compare_systems(folder, "default", "changed", out=folder / "out", jobs=1)
    old, new = ({test.name for test in (folder / "out/runs" / sut).iterdir()} for sut in ("default", "changed"))
    assert old == new and sum(map(is_timed, old)) > 7
    assert comparison.tests == len(old) and not comparison.doubts
    assert not [change for change in comparison.changes if change.cause == "unpaired"]
    assert any(is_timed(case.test) for case in comparison.newly_failing)
