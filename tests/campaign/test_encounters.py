"""Timed tests in an output folder, in the example with SUMO."""

import shutil
from pathlib import Path

import pytest

import situate
from situate.campaign.further import FurtherTests
from situate.model.timed import is_timed
from tests.campaign.test_further import run_for

pytestmark = pytest.mark.slow

JUNCTIONS = Path(__file__).parents[2] / "scenarios/junctions"
RECKLESS = """
from driver import Driver as Sound

class Driver(Sound):
    def step(self, observation):
        reply = super().step(observation)
        return reply | {"command": {"speed": 16.0}} if observation["sensors"]["others"] else reply
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr("situate.generate.strategies.encounters.TESTS", 3)
    monkeypatch.setattr("situate.campaign.encounters.TIMED_TESTS", 7)
    folder = shutil.copytree(JUNCTIONS, tmp_path / "junctions")
    (folder / "criteria.scn").unlink()
    with (folder / "situate.toml").open("a") as file:
        file.write('\n[sut.changed]\npython = "changed.py:Driver"\nfiles = []\n')
    (folder / "changed.py").write_text(RECKLESS)
    return folder


def timed(results):
    return {trace.test for trace in results.traces if is_timed(trace.test)}


@pytest.mark.long
def test_each_system_has_its_own_timed_tests_and_a_failed_one_is_run_again_after_a_change(folder):
    out = folder / "out"
    sound = situate.run_project(folder, out=out)
    assert len(timed(sound)) == 7 and sound.status(allow_untested=True) == 0
    written = {trace.path: (out / trace.path).stat().st_mtime_ns for trace in sound.traces}

    reckless = situate.run_project(folder, out=out, sut="changed")
    verdicts = {trace.test: {one.verdict for one in trace.requirements.values()} for trace in reckless.traces}
    failed = {test for test in timed(reckless) if "violated" in verdicts[test]}
    assert failed and not reckless.unrun
    assert not situate.measure_coverage(folder, out=out, sut="default").doubts

    again = situate.run_project(folder, out=out)
    assert {trace.path: (out / trace.path).stat().st_mtime_ns for trace in again.traces} == written

    (folder / "changed.py").write_text("from driver import Driver\n")
    mended = situate.run_project(folder, out=out, sut="changed")
    assert timed(mended) == timed(sound) | failed
    assert mended.status(allow_untested=True) == 0


@pytest.mark.slow
@pytest.mark.long
def test_fresh_tests_are_timed_encounters_and_a_second_call_has_others(folder, monkeypatch):
    played, count = [], FurtherTests._count
    monkeypatch.setattr(FurtherTests, "_count", lambda *given: (played.append(given[1].test), count(*given)))
    for _ in range(2):
        results = run_for(monkeypatch, folder, 4, shrink=False)
        assert not (results.unrun or results.stopped or results.further.failed)
    assert len(played) == results.further.tests >= 8
    assert all(is_timed(test.id) for test in played)
    # Each call needs undisturbed runs to time its parties against, so those may come again.
    with_parties = [test.id for test in played if len(test.objects) > 2]
    assert len(set(with_parties)) == len(with_parties) >= 4
