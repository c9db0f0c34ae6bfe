import json
import math

import pytest

from situate import InputError, check_project, concretise_tests, generate_tests, keep_test, run_project
from situate.report.wording import headline
from tests.yard import situate, write_yard

pytestmark = pytest.mark.slow

CHANCY = """
import random

class Silent:
    def step(self, observation):
        return {"command": {"speed": random.random() / 10}}
"""


def edit(file, old, new):
    text = file.read_text()
    assert old in text
    file.write_text(text.replace(old, new))


def placed(project, out, id, seed=5):
    generate_tests(project, out=out, seed=seed)
    concretise_tests(project, out=out, seed=seed)
    return json.loads((out / "tests" / id / "scene.json").read_text())


def poses(scene):
    return [(one["id"], one["x"], one["y"], one["heading"]) for one in scene["objects"]]


@pytest.fixture
def unrun(tmp_path):
    """A project that keeps a test which was never run, and the content of its file."""
    project = write_yard(tmp_path / "yard")
    (test,) = generate_tests(project, out=tmp_path / "first").tests
    assert keep_test(project, test.id, out=tmp_path / "first").requirements == ("Horn",)
    return project, test.id, json.loads((project / "kept" / f"{test.id}.json").read_text())


def test_a_kept_failure_comes_back_under_any_seed_and_must_go_on_triggering(tmp_path):
    project, out, later = write_yard(tmp_path / "yard"), tmp_path / "out", tmp_path / "later"
    (project / "cart.py").write_text((project / "cart.py").read_text() + CHANCY)
    (failed,) = run_project(project, out=out, sut="silent", seed=3, shrink=False).traces
    done = situate("keep", project, failed.test, "--out", out)
    assert (done.returncode, done.stdout.split()[:5]) == (0, [failed.test, "is", "kept", "for", "Horn"]), done.stderr
    (again,) = run_project(project, out=later, sut="silent", seed=8, tests=[failed.test], shrink=False).traces
    assert again.sha256 == failed.sha256
    assert run_project(project, out=later, sut="sound").status() == 0
    assert keep_test(project, failed.test, out=later).requirements == ("Horn",)

    edit(project / "model.scn", "<= 2 m", "<= 0.56 m")
    results = run_project(project, out=later, sut="sound")
    assert results.requirements["Horn"].satisfied and results.status(allow_inconclusive=True, allow_untested=True) == 3
    assert [one.test for one in results.traces if "no longer triggers Horn" in (one.error or "")] == [failed.test]
    assert "kept for" in headline(results)


def test_a_shrunk_case_is_kept_with_the_chance_of_its_run(tmp_path):
    project, out = write_yard(tmp_path / "yard"), tmp_path / "out"
    (project / "cart.py").write_text((project / "cart.py").read_text() + CHANCY)
    (failed,) = run_project(project, out=out, sut="silent").traces
    id = keep_test(project, failed.test, out=out / "search/shrink").test.id
    (again,) = run_project(project, out=out, sut="silent", tests=[id], shrink=False).traces
    shrunk = out / "search/shrink/runs/silent" / failed.test / "1/trace.jsonl"
    assert id != failed.test
    assert (out / again.path).read_text().splitlines()[1:] == shrunk.read_text().splitlines()[1:]

    run_project(project, out=out, sut="silent", tests=[failed.test], shrink=False)
    concretise_tests(project, out=out, seed=2, tests=[failed.test])
    with pytest.raises(InputError, match="placed anew since its run"):
        keep_test(project, failed.test, out=out)


def test_the_scene_stays_when_the_ontology_grows(unrun, tmp_path):
    project, id, kept = unrun
    ontology = project / "model.ttl"
    ontology.write_text(
        ontology.read_text()
        + "\n:age a owl:DatatypeProperty, owl:FunctionalProperty ; rdfs:domain :Worker ; rdfs:range xsd:integer ."
        + ":Worker rdfs:subClassOf [ a owl:Restriction ; owl:onProperty :age ; owl:cardinality 1 ] ."
    )
    scene = placed(project, tmp_path / "out", id)
    assert sorted(poses(scene)) == sorted(poses(kept["scene"]))
    assert [one["type"] for one in scene["objects"] if "age" in one["values"]] == ["Worker"]


@pytest.mark.parametrize(
    "new",
    [
        "disc(0.4 m)",
        "disc(0.25 m)\nhard constraint Apart: not exists { w: Worker; c: Cart; abs(distance(w, c) - THEN m) < 1 cm }",
    ],
)
def test_a_scene_that_no_longer_fits_is_placed_anew(unrun, tmp_path, new):
    project, id, kept = unrun
    then = math.dist(*(pose[1:3] for pose in poses(kept["scene"])))
    edit(project / "model.scn", "disc(0.25 m)", new.replace("THEN", f"{then:.3f}"))
    scene = placed(project, tmp_path / "out", id)
    assert scene["objects"] != kept["scene"]["objects"]
    assert scene["objects"] == placed(project, tmp_path / "out", id, seed=6)["objects"]


@pytest.mark.parametrize(("old", "new"), [("Worker", "Hand"), ("scenario Horn", "scenario Hoot")])
def test_a_name_that_is_gone_is_an_error_in_the_kept_file(unrun, tmp_path, old, new):
    project, id, _ = unrun
    for file in project / "model.scn", project / "model.ttl":
        file.write_text(file.read_text().replace(old, new))
    for command in check_project, lambda project: generate_tests(project, out=tmp_path / "out"):
        with pytest.raises(InputError, match=rf"{id}.json.*there is no \w+ '{old.split()[-1]}'"):
            command(project)


def test_a_kept_file_is_never_overwritten(unrun, tmp_path):
    project, id, kept = unrun
    kept["scene"]["objects"][0]["x"] += 0.01
    (file := project / "kept" / f"{id}.json").write_text(json.dumps(kept))
    with pytest.raises(InputError, match="kept already"):
        keep_test(project, id, out=tmp_path / "first")
    assert json.loads(file.read_text()) == kept
