"""`situate compare` on real runs: of two systems in one folder, and of two folders."""

import json
import shutil

import msgspec
import pytest

import situate
from situate.compare.terminal import print_comparison
from tests import yard

MORE = """
property Slow "<script>alert(1)</script>" for { c: Cart }: always c.speed < 0.5 m/s
mission Leave for 3 s { done when cart.x > 0.2 m }
test Leaves { Leave; cart at (0 m, 0 m, 0 deg); ann: Worker; ann at (0 m, 1.5 m, 0 deg); at 0.3 s: appear ann }
"""
HASTY = """
class Hasty(Sound):
    def step(self, observation):
        return super().step(observation) | {"command": {"speed": 0.4}}
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = yard.write_yard(tmp_path_factory.mktemp("compare") / "yard", MORE)
    (folder / "cart.py").write_text(yard.CONTROLLERS + HASTY)
    with (folder / "situate.toml").open("a") as settings:
        settings.write('[sut.hasty]\npython = "cart.py:Hasty"\n')
    return folder


@pytest.fixture(scope="module")
def compared(project):
    """The silent cart against the sound one."""
    return situate.compare_systems(project, "sound", "silent", out=project / "out", strategies=["written"], jobs=1)


@pytest.fixture(scope="module")
def folders(project, compared, tmp_path_factory):
    """One with the silent cart's results and one with the sound one's, as CI keeps them: without hidden files."""
    tmp_path = tmp_path_factory.mktemp("folders")
    both = shutil.copytree(project / "out", tmp_path / "both")
    for sut in "silent", "sound":
        situate.write_report(project, out=both, sut=sut)
        shutil.copytree(both, tmp_path / sut, ignore=shutil.ignore_patterns(".*"))
    return tmp_path / "silent", tmp_path / "sound"


def test_the_flaw_is_named_with_where_the_runs_part(project, compared, capsys):
    assert compared.status() == 1
    assert {case.requirement for case in compared.newly_failing} == {"Horn"}
    assert not (compared.mended or compared.undecided or compared.doubts)
    stored = json.loads((project / "out/compare.json").read_bytes())
    assert stored["newly_failing"] == [{"test": case.test, "requirement": "Horn"} for case in compared.newly_failing]
    assert msgspec.convert(stored, situate.Comparison) == compared
    assert json.loads((project / "out/results.json").read_bytes())["sut"] == "silent"
    assert "<script>alert" not in (project / "out/compare.html").read_text()

    print_comparison(compared)
    printed = capsys.readouterr().out
    assert "Newly failing: Horn" in printed
    assert "the runs part at 0.3 s, at (0.03 m, 0.00 m): only the old run has “horn(ann)”" in printed


@pytest.mark.slow
def test_two_folders_are_compared_and_left_as_they_are(project, compared, folders, tmp_path):
    silent, sound = folders
    before = yard.files_in(silent), yard.files_in(sound)
    worse = situate.compare_folders(sound, silent, out=tmp_path / "out")
    assert (worse.status(), worse.changes) == (1, compared.changes)
    better = situate.compare_folders(silent, sound, project=project, out=tmp_path / "out")
    assert (better.status(), better.mended, better.newly_failing) == (0, compared.newly_failing, ())
    assert (yard.files_in(silent), yard.files_in(sound)) == before

    for arguments, words in [
        ({"new": silent}, "are the same"),
        ({"new": tmp_path}, "no results.json"),
        ({"new": sound, "suts": ["silent"]}, "not of 'silent'"),
    ]:
        with pytest.raises(situate.InputError, match=words):
            situate.compare_folders(silent, out=tmp_path / "out", **arguments)
    assert not (tmp_path / "out/compare.json").exists()


def edit(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_bytes()) | changes))


@pytest.mark.slow
def test_no_damage_to_the_new_folder_reads_as_mended(compared, folders, tmp_path):
    silent, sound = folders
    case = compared.newly_failing[0]
    run = f"runs/sound/{case.test}/1"
    damages = {
        "gone": lambda new: (new / run / "trace.jsonl").unlink(),
        "changed since": lambda new: (new / run / "trace.jsonl").write_text(""),
        "no receipt": lambda new: (new / run / "run.json").unlink(),
        "out of date": lambda new: edit(new / run / "run.json", superseded=True),
        "same scene and seed": lambda new: edit(new / run / "run.json", seed=1),
        "run is out of date": lambda new: edit(new / f"tests/{case.test}/scene.json", seed=99),
        "different models": lambda new: edit(new / "results.json", model="other"),
        "only the old system": lambda new: edit(new / "results.json", traces=[], unfinished="it was killed"),
    }
    for words, damage in damages.items():
        new = shutil.copytree(sound, tmp_path / words)
        damage(new)
        comparison = situate.compare_folders(silent, new, out=tmp_path / "out")
        assert comparison.status(allow_inconclusive=True, allow_untested=True) == 3, words
        assert case not in comparison.mended, words
        assert words in " ".join([*comparison.doubts, *(change.reason for change in comparison.changes)])


@pytest.mark.slow
def test_a_new_folder_from_before_an_edit_is_in_doubt(project, folders, tmp_path):
    edited = shutil.copytree(project, tmp_path / "edited", ignore=shutil.ignore_patterns("out"))
    assert situate.compare_folders(*folders, project=edited, out=tmp_path / "out").status() == 0
    (edited / "cart.py").write_text(yard.CONTROLLERS.replace("horns}", "[]}"))
    comparison = situate.compare_folders(*folders, project=edited, out=tmp_path / "out")
    assert (comparison.status(), comparison.doubts) == (
        3,
        ("the new folder's runs are not of the project as it is now",),
    )


@pytest.mark.slow
def test_margins_and_mission_times_move_and_earlier_runs_are_reused(project, compared, tmp_path):
    out = shutil.copytree(project / "out", tmp_path / "out")
    written = {file: file.stat().st_ino for file in [*out.glob("runs/sound/*/1/trace.jsonl"), out / "goals.json"]}
    comparison = situate.compare_systems(
        project, "sound", "hasty", out=out, strategies=["written"], repeats=2, resume=True, jobs=1
    )
    assert {file: file.stat().st_ino for file in written} == written
    assert (comparison.status(), comparison.pairs) == (0, 2 * comparison.tests)
    margins = {shift.name: shift for shift in comparison.margins}
    assert (margins["Slow"].old_worst, margins["Slow"].new_worst) == pytest.approx((0.4, 0.1), abs=0.02)
    assert (margins["Slow"].worse, margins["Slow"].better) == (comparison.tests, 0)
    assert (margins["Horn"].unit, margins["Horn"].largest) == ("s", None)
    (leave,) = comparison.missions
    assert leave.runs == leave.new_done == leave.old_done == 2
    assert (leave.times.old_worst, leave.times.new_worst) == pytest.approx((2.0, 0.6), abs=0.25)


@pytest.mark.slow
def test_a_crash_is_no_mending_on_the_command_line(project, compared, tmp_path):
    out = shutil.copytree(project / "out", tmp_path / "out")
    options = "--out", out, "--strategy", "written", "--jobs", 1, "--json"
    done = yard.situate("compare", project, "--sut", "silent", "--sut", "crashing", *options)
    printed = json.loads(done.stdout)
    assert (done.returncode, printed["newly_failing"], printed["mended"]) == (3, [], [])
    assert all("did not finish" in change["reason"] for change in printed["changes"])
    assert len(printed["undecided"]) == compared.tests

    with pytest.raises(situate.InputError, match="silnet"):
        situate.compare_systems(project, "sound", "silnet", out=out)
    assert not (out / "compare.html").exists()
