"""The junction example on a real street, changed as its README says."""

import re
import shutil
from pathlib import Path

import pytest

import situate

pytestmark = pytest.mark.slow

JUNCTIONS = Path(__file__).parents[2] / "scenarios/junctions"


def test_the_sound_driver_passes_on_fabriksgatan_and_a_flawed_one_does_not(shared, tmp_path):
    folder = shutil.copytree(JUNCTIONS, tmp_path / "town")
    shutil.copy(shared / "corpus/sites/fabriksgatan.xodr", folder / "town.xodr")
    (folder / "town.scn").write_text('site "town.xodr"\n')
    readme, starts = ((folder / name).read_text(encoding="utf-8") for name in ("README.md", "starts.scn"))
    *removed, replaced = re.findall(r"(?m)^-(  .*\n)", readme)
    for line in removed:
        starts = starts.replace(line, "")
    (added,) = re.findall(r"(?m)^\+(  .*\n)", readme)
    (folder / "starts.scn").write_text(starts.replace(replaced, added), encoding="utf-8")

    options = {"out": tmp_path / "out", "criterion": "Encounters", "jobs": 1, "shrink": False}
    sound = situate.run_project(folder, **options)
    boxes = sound.criteria["Encounters"]
    assert sound.status(allow_untested=True) == 0
    assert (boxes.in_run, boxes.infeasible) == (4, 56)  # it has one crossroads
    assert situate.run_project(folder, sut="all-like-cars", **options).status(allow_untested=True) == 1
