"""The depot example, with generated tests alone."""

import json
import re
import shutil
import tomllib

import pytest
from PIL import Image

import situate
from tests.manual import ROOT, blocks

DEPOT = ROOT / "scenarios/depot"

GOALS = {
    "reports-early": "ReportsTruly is triggered",
    "hurries-in-passage": "robots meet head-on at passage",
    "forgets-job": "Stops is triggered",
    "dark-while-braking": "Stops is triggered",
    "restarts-for-job": 'Delivers in Deliver while mode is "stopped"',
    "meets-halfway": "robots meet head-on at passage",
    "skips-blind-steps": "drop sensor lidar for 0.5 s .. 2 s during StaysStopped",
    "asks-once": "drop requestDoor for 1 s .. 4 s at its worst",
}
"""For each flawed system, a goal whose tests should expose it. Only those are run, to save time."""


def promised_violations():
    """The README's table: the requirement that each flawed system violates."""
    text = (DEPOT / "README.md").read_text(encoding="utf-8")
    return dict(re.findall(r"^\| `([a-z-]+)` \|.*\| `([A-Z]\w+)` \|$", text, re.MULTILINE))


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("depot")
    situate.generate_tests(DEPOT, out=folder)
    return folder


def contexts(out):
    return [json.loads(file.read_bytes()) for file in sorted(out.glob("tests/*/context.json"))]


def simplest_for(out, goal):
    """The ids of the three tests with the fewest events among those that tick the goal and keep the assumptions."""
    tests = [test for test in contexts(out) if goal in test["goals"] and not test["breaks"]]
    tests.sort(key=lambda test: len(test["events"]))
    return [test["id"] for test in tests[:3]]


def verdicts(results, requirement):
    return {trace.requirements[requirement].verdict for trace in results.traces}


def first_to_convict(out, sut):
    for test in simplest_for(out, GOALS[sut]):
        results = situate.run_project(DEPOT, out=out, sut=sut, tests=[test], shrink=False, jobs=1)
        if "violated" in verdicts(results, promised_violations()[sut]):
            return test
    return None


def test_the_readme_lists_each_flawed_system():
    systems = tomllib.loads((DEPOT / "situate.toml").read_text(encoding="utf-8"))["sut"]
    assert promised_violations().keys() == GOALS.keys() == systems.keys() - {"default"}


def test_the_map_is_what_its_script_draws():
    from scenarios.depot.draw_map import draw

    with Image.open(DEPOT / "depot.png") as image:
        assert image.tobytes() == draw().tobytes()


@pytest.mark.slow
def test_no_test_is_written_and_each_has_a_mission(out):
    tests = contexts(out)
    assert tests
    assert [test["id"] for test in tests if test["names"] or not test["assignments"]] == []


@pytest.mark.slow
@pytest.mark.long
def test_a_further_robot_starts_clear_of_the_passage_as_the_subject_does(tmp_path):
    situate.generate_tests(DEPOT, out=tmp_path, seed=4)  # which has a route too short for a later start
    situate.concretise_tests(DEPOT, out=tmp_path, seed=4)
    objects = [one for file in tmp_path.glob("tests/*/scene*.json") for one in json.loads(file.read_bytes())["objects"]]
    further = [one for one in objects if one["id"] == "robot1"]
    assert len(further) > 20
    assert [one for one in further if 5.5 < one["x"] < 9.5 and 2 < one["y"] < 3.1] == []


@pytest.mark.slow
def test_generated_tests_convict_each_flawed_system_and_pass_the_sound_one(out):
    convicting = {sut: first_to_convict(out, sut) for sut in GOALS}
    assert [sut for sut, test in convicting.items() if test is None] == []

    sound = situate.run_project(DEPOT, out=out, tests=sorted(set(convicting.values())), shrink=False)
    assert sound.status(allow_untested=True) == 0
    assert {trace.motion for trace in sound.traces} == {"drove"}
    by_test = {trace.test: trace for trace in sound.traces}
    for sut, requirement in promised_violations().items():
        assert by_test[convicting[sut]].requirements[requirement].verdict == "satisfied"


@pytest.mark.slow
def test_the_same_requirements_run_in_a_real_warehouse(shared, tmp_path):
    project = shutil.copytree(DEPOT, tmp_path / "depot")
    for name in "depot.yaml", "depot.pgm":
        shutil.copyfile(shared / "corpus/sites" / name, project / name)
    (site,) = (text for language, text in blocks("scenarios/depot/README.md") if language == "scn")
    (project / "site.scn").write_text(site, encoding="utf-8")
    results = situate.run_project(project, out=tmp_path / "out", strategies=["minimal"], budget=2, shrink=False)
    assert results.status(allow_untested=True) == 0
    assert verdicts(results, "Delivers") == {"satisfied"}
