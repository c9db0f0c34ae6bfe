"""What version 0.2 has stored still opens, under the rules of `test_samples.py`.

`0.2/yard` was made by that release: a project with a kept test, and its output folder `saved` less the report's page.
It uses words of later versions as names.
"""

import shutil
from pathlib import Path

import msgspec
import pytest

import situate
from situate.campaign.scenes import ScenePipeline
from tests.compatibility.test_samples import assert_holds, stored, verdicts

YARD = Path(__file__).parent / "0.2/yard"


@pytest.fixture(scope="module")
def yard():
    return situate.open_project(YARD)


def test_an_output_folder_keeps_its_verdicts_and_is_not_outdated(yard, tmp_path):
    saved = Path(shutil.copytree(YARD / "saved", tmp_path / "saved"))
    recorded = stored(saved / "results.json")
    assert_holds(msgspec.to_builtins(msgspec.convert(recorded, situate.Results)), recorded)
    results = situate.write_report(yard, out=saved)
    assert verdicts(msgspec.to_builtins(results)) == verdicts(recorded)
    assert (results.outdated, results.unrun) == (False, ())


def test_the_suite_is_still_known_to_be_of_this_base_and_these_tests(yard):
    goals = stored(YARD / "saved/goals.json")
    assert list(ScenePipeline(yard).origins(goals["strategies"])) == goals["origins"]


def test_a_written_test_keeps_its_id_so_that_its_kept_scene_takes_its_place(yard, tmp_path):
    (kept,) = map(stored, YARD.glob("kept/*.json"))
    tests = situate.generate_tests(yard, out=tmp_path).tests
    assert [test.id for test in tests if "StepsOut" in test.names] == [kept["test"]["id"]]
    situate.concretise_tests(yard, out=tmp_path, target="scene")
    assert_holds(stored(tmp_path / "tests" / kept["test"]["id"] / "scene.json"), kept["scene"])
