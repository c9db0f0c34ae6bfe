"""What version 0.3 has stored still opens, under the rules of `test_samples.py`. No test here generates anything.

`0.3/hall` was made by that release: a project with a site, a mission, two robots and a kept test, and its output folder
`saved` less the report's page, the metamodel and the journal. There the system `hasty` has failed and crashed, and both
were shrunk; `careful` has then passed `run --for`. `0.3/evidence.zip` is a bundle of the hasty runs and of a recording.
"""

import json
import shutil
import zipfile
from pathlib import Path

import msgspec
import pytest

import situate
from situate.evidence import checking
from situate.model.context import AbstractTest
from situate.model.scene import Scene
from situate.store.further import FurtherFile
from situate.store.runs import Receipt
from tests.compatibility.test_samples import assert_holds, stored, verdicts

HALL = Path(__file__).parent / "0.3/hall"
BUNDLE = HALL.with_name("evidence.zip")


@pytest.fixture(scope="module")
def hall():
    return situate.open_project(HALL)


@pytest.fixture
def saved(tmp_path):
    return Path(shutil.copytree(HALL / "saved", tmp_path / "saved"))


@pytest.mark.parametrize(
    ("pattern", "kind"),
    [
        ("kept/*.json", situate.Kept),
        ("saved/results.json", situate.Results),
        ("saved/further.json", FurtherFile),
        ("saved/search/shrink/shrunk.json", situate.Shrinkage),
        ("saved/**/context.json", AbstractTest),
        ("saved/**/scene*.json", Scene),
        ("saved/**/run.json", Receipt),
    ],
)
def test_a_file_opens_whole(pattern, kind):
    files = list(HALL.glob(pattern))
    assert files
    for file in files:
        assert_holds(json.loads(msgspec.json.encode(msgspec.json.decode(file.read_bytes(), type=kind))), stored(file))


def test_an_output_folder_keeps_its_verdicts_and_its_count_of_fresh_tests(hall, saved):
    recorded = stored(saved / "results.json")
    results = situate.write_report(hall, out=saved, sut="careful")
    assert verdicts(msgspec.to_builtins(results)) == verdicts(recorded)
    assert_holds(json.loads(msgspec.json.encode(results.further)), recorded["further"])
    assert (results.status(), results.model, results.requirements["Arrives"].excused) == (0, recorded["model"], 1)


def test_the_shrunk_cases_are_in_the_report(hall, saved):
    assert situate.write_report(hall, out=saved, sut="hasty").status() == 1
    page = (saved / "report.html").read_text(encoding="utf-8")
    assert page.count("Open this case") == 2 and "The controller crashed" in page


def test_the_shrunk_cases_are_tests_of_the_language(tmp_path):
    project = shutil.copytree(HALL, tmp_path / "hall", ignore=shutil.ignore_patterns("saved"))
    shutil.copy(HALL / "saved/search/shrink/shrunk.scn", project)
    assert {"Crashes", "FailsWarns"} <= situate.open_project(project).specification.tests.keys()


@pytest.mark.slow
def test_scenes_run_to_their_recorded_verdicts(hall, saved):
    recorded = verdicts(stored(saved / "results.json"))
    shutil.rmtree(saved / "runs")
    situate.simulate_tests(hall, out=saved, sut="careful", jobs=1)
    assert verdicts(msgspec.to_builtins(situate.write_report(hall, out=saved))) == recorded


def test_a_bundle_has_its_verdicts_confirmed_and_gets_a_report(tmp_path, monkeypatch):
    monkeypatch.setattr(checking, "build_digest", lambda: "a later one")
    with zipfile.ZipFile(BUNDLE) as archive:
        recorded = json.loads(archive.read("out/results.json"))
    verification = situate.verify_bundle(BUNDLE, report=tmp_path / "checked.html")
    assert (verification.problems, verification.status(allow_unconfirmed=True)) == ((), 0)
    assert verdicts(msgspec.to_builtins(verification.results)) == verdicts(recorded)
    assert [source.label for source in verification.results.sources][1:] == ["Night shift"]
    assert "1 of 3 requirements is violated" in (tmp_path / "checked.html").read_text(encoding="utf-8")
