import json

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.cli.app import app
from situate.commands.concretise import concretise_tests
from situate.model import expression as e
from situate.model.context import AbstractTest, ContextObject
from situate.project.loader import open_project
from situate.store.documents import as_json
from situate.store.folder import OutputFolder
from tests.projects import write_project

TEST = AbstractTest(id="a", objects=(ContextObject("cart", "Cart"), ContextObject("other", "Cart")))
SCN = "shape Cart: box(1 m, 0.5 m)"


@pytest.fixture
def project(tmp_path):
    for id in "a", "b":
        save(tmp_path, replace(TEST, id=id))
    return open_project(write_project(tmp_path / "project", ":Cart a owl:Class .", SCN))


def save(tmp_path, test):
    OutputFolder(tmp_path / "out").files.write(f"tests/{test.id}/context.json", as_json(test))


def files(tmp_path, id="a"):
    home = tmp_path / "out" / "tests" / id
    return {path.relative_to(home).as_posix(): path.read_bytes() for path in home.rglob("*") if path.is_file()}


def test_a_project_without_a_simulator_gets_scenes_alone(project, tmp_path):
    done = CliRunner().invoke(app, ["concretise", str(project.folder), "--out", str(tmp_path / "out"), "--json"])
    assert json.loads(done.stdout) == {"version": 1, "target": "scene", "tests": 2, "scenes": 2, "warnings": []}
    cart = json.loads(files(tmp_path)["scene.json"])["objects"][0]
    assert [cart[key] for key in ("id", "type", "shape", "length", "width")] == ["cart", "Cart", "box", 1, 0.5]


def test_the_default_target_is_the_simulator_of_the_project(project, tmp_path):
    write_project(project.folder, ":Cart a owl:Class .", SCN, '[sut.default]\npython = "c.py:C"')
    assert concretise_tests(project.folder, out=tmp_path / "out").target == "mujoco"
    assert "mujoco/world.xml" in files(tmp_path)


def test_our_files_go_with_the_scenes_that_they_were_made_of(project, tmp_path):
    def run(**options):
        concretise_tests(project, out=tmp_path / "out", **options)
        return {name.rpartition("/")[0] or name for name in files(tmp_path)} - {"context.json"}

    assert run(target="gazebo") == {"scene.json", "gazebo"}
    first = files(tmp_path)
    assert run(target="nav2") == run() == {"scene.json", "gazebo", "nav2"}
    assert run(target="gazebo", samples=2) == {"scene-1.json", "scene-2.json", "gazebo/1", "gazebo/2"}
    assert files(tmp_path)["scene-1.json"] == first["scene.json"] != files(tmp_path)["scene-2.json"]
    (tmp_path / "out/tests/a/gazebo/notes.txt").write_text("mine")
    assert run(seed=1) == {"scene.json", "gazebo"} and "gazebo/notes.txt" in files(tmp_path)


def test_only_the_named_tests_are_placed(project, tmp_path):
    concretise_tests(project, out=tmp_path / "out", tests=["b"])
    assert "scene.json" in files(tmp_path, "b") and "scene.json" not in files(tmp_path)


def test_a_test_that_cannot_be_placed_loses_its_scene_and_spares_the_others(project, tmp_path):
    concretise_tests(project, out=tmp_path / "out", tests=["a"])
    save(tmp_path, replace(TEST, spatial=(e.Compare("<", e.Measure("distance", ("cart", "other")), e.Constant(0.1)),)))
    with pytest.raises(InputError, match=r"a/context.json: error: .*distance\(cart, other\) < 0.1"):
        concretise_tests(project, out=tmp_path / "out")
    assert "scene.json" not in files(tmp_path) and "scene.json" in files(tmp_path, "b")


@pytest.mark.parametrize(
    ("test", "options", "message"),
    [
        (replace(TEST, objects=(ContextObject("x", "Gone"),)), {}, "no class 'Gone'"),
        (replace(TEST, subject="nobody"), {}, "no object 'nobody'"),
        (TEST, {"target": "gazbo"}, "did you mean 'gazebo'"),
        (TEST, {"tests": ["c"]}, "no test 'c'"),
        (TEST, {"samples": 0}, "samples must be"),
        (TEST, {"out": "nowhere"}, "situate generate"),
    ],
)
def test_bad_input_is_explained(project, tmp_path, test, options, message):
    save(tmp_path, test)
    with pytest.raises(InputError, match=message):
        concretise_tests(project, **{"out": tmp_path / "out", **options})
