"""Changes that outdate runs without touching the system under test, and files that must not."""

import sys

import pytest

import situate
from tests.benches import GREETS, PYTHON, project_with, scene_of, thing, write_scenes

TARGET = '[target.mujoco]\ntemplates = "templates"\nparameters = { site = "north" }\n'


def simulated(folder, toml, out):
    (folder / "templates").mkdir()
    (folder / "templates/notes.txt.j2").write_text("dry")
    project = project_with(folder, scn=GREETS, toml=toml)
    situate.simulate_tests(project, out=write_scenes(project, out, scene_of(thing("Guest", 3))), jobs=1)


def test_a_change_to_the_targets_table_or_templates_outdates_runs(tmp_path):
    simulated(tmp_path, PYTHON + TARGET, out := tmp_path / "out")
    for name, old, new in ("templates/notes.txt.j2", "dry", "wet"), ("situate.toml", "north", "south"):
        assert not situate.write_report(tmp_path, out=out).outdated
        before = (tmp_path / name).read_text()
        (tmp_path / name).write_text(before.replace(old, new))
        assert situate.write_report(tmp_path, out=out).outdated
        (tmp_path / name).write_text(before)


def test_a_project_that_is_its_own_output_folder_is_not_outdated_by_its_results(tmp_path):
    (tmp_path / "idle.py").write_text("import sys\nfor _ in sys.stdin: print('{}', flush=True)")
    simulated(tmp_path, f"[sut.default]\ncommand = {[sys.executable, 'idle.py']}", tmp_path)
    assert not situate.write_report(tmp_path, out=tmp_path).outdated
    (tmp_path / "results.json").unlink()
    with pytest.raises(situate.InputError):
        situate.run_project(tmp_path / "nowhere", out=tmp_path)
    assert "was refused" in (tmp_path / "junit.xml").read_text()
