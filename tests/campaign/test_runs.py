import errno
import os
import shutil
from concurrent.futures import Future
from importlib.metadata import EntryPoint
from pathlib import Path
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.campaign.executor import Executor
from situate.campaign.fingerprint import Fingerprint
from situate.campaign.judging import TraceJudge, judge_traces
from situate.campaign.runs import SuiteRunner
from situate.campaign.sources import environment
from situate.campaign.summing import flaky_tests
from situate.campaign.systems import config_of
from situate.campaign.workers import Workers
from situate.campaign.workspace import Workspace
from situate.commands.simulate import simulate_tests
from situate.simulate.adapter import simulators
from tests.benches import GREETS, PYTHON, controller, project_with, scene_of, thing, write_scenes

KNOWN = PYTHON + 'parameters = { gain = 1 }\nfiles = ["maps"]\n'
GREETER = "return {'actions': [{'name': 'greet', 'args': {'who': m['args']['who']}} for m in messages]}"
SCENES = [scene_of(thing("Guest", 1), test="a"), scene_of(thing("Guest", 3), test="b")]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A project with a finished campaign in its folder `out`."""
    folder = tmp_path_factory.mktemp("finished")
    (folder / "maps").mkdir()
    (folder / "maps/floor.txt").write_text("one")
    (folder / "tuning.py").write_text("GAIN = 1")
    project = project_with(folder, controller(GREETER, "import tuning"), GREETS, KNOWN)
    campaign = simulate_tests(project, out=write_scenes(project, folder / "out", *SCENES), jobs=1)
    assert [(run.path, run.error, run.reused) for run in campaign.runs] == [
        (f"runs/default/{test}/1/trace.jsonl", None, False) for test in "ab"
    ]
    return folder


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


def reused(folder, resume=False, software=None):
    """The tests that a campaign would not run again. The others' workers die at once, as only the choice matters."""
    workspace = Workspace(folder, folder / "out")
    judge = TraceJudge.of(workspace.project)

    def perform_here(task):
        is_run = task.func.__name__ == "_play_and_judge"
        (future := Future()).set_result(None if is_run else task(SimpleNamespace(judge=judge)))
        return future

    workers = Workers(perform_here, lambda: 1, {software or environment("mujoco")})
    workspace.executor = Executor(workspace.setup, workers, judge, resume=resume)
    with workspace.lock():
        finished = SuiteRunner(workspace).run_tests(workspace.folder.suite.ids())
    return "".join(one.run.test for one in finished if one.run.reused)


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("file", "old", "new", "kept"),
    [
        ("model.scn", "subject", "# a comment\nsubject", "ab"),
        ("model.scn", "SUT -> A: greet(g)", "SUT -> A: beep()", "ab"),
        ("model.scn", "within 1 s", "within 0.5 s", "ab"),
        ("model.scn", "within 1 s", "within 2 s", ""),
        ("model.scn", "1 s { SUT -> A: greet(g)", "60 s { SUT -> A: beep()", "b"),
        ("model.scn", "g, 2 m", "g, 4 m", ""),
        ("model.scn", "disc(0.25 m)", "disc(0.3 m)", ""),
        ("controller.py", "import tuning", "import tuning  ", ""),
        ("tuning.py", "1", "2", ""),
        ("maps/floor.txt", "one", "two", ""),
        ("situate.toml", "gain = 1", "gain = 2", ""),
        ("situate.toml", "[sut", "[simulation]\nstep = 0.05\n[sut", ""),
        ("situate.toml", "[sut", "[simulation]\ntime_limit = 5\nrepeats = 2\n[sut", "ab"),
        ("out/tests/a/scene.json", '"until": 2.0', '"until": 1.0', "b"),
        ("out/tests/b/mujoco/world.xml", 'kv="200"', 'kv="100"', "a"),
    ],
)
def test_a_run_is_reused_only_while_all_that_shapes_it_is_the_same(copy, file, old, new, kept):
    edit(copy / file, old, new)
    assert reused(copy) == kept


def test_a_run_of_other_software_is_not_reused(copy):
    assert reused(copy, resume=True, software="another") == ""


def test_an_edited_trace_is_neither_reused_nor_overwritten(copy):
    edit(copy / "out/runs/default/a/1/trace.jsonl", "greet", "beep")
    with pytest.raises(InputError, match="will not overwrite"):
        reused(copy)


def test_a_run_that_failed_is_not_reused(copy):
    edit(copy / "tuning.py", "1", "2")
    assert reused(copy) == reused(copy) == ""


def test_after_a_full_disk_an_unlisted_controller_goes_on_only_when_asked_and_no_old_trace_is_left(copy, monkeypatch):
    edit(copy / "situate.toml", 'files = ["maps"]', "")
    write = Path.write_bytes

    def fill_up(path, content):
        if path.parent.parent.name == "b":
            write(path, content[:50])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, content)

    with monkeypatch.context() as patch, pytest.raises(InputError, match="No space left"):
        patch.setattr(Path, "write_bytes", fill_up)
        simulate_tests(copy, out=copy / "out", jobs=1)
    assert not list(copy.glob("out/runs/default/b/*/*"))
    runs = simulate_tests(copy, out=copy / "out", resume=True).runs
    assert [(run.reused, run.error) for run in runs] == [(True, None), (False, None)]
    assert reused(copy, resume=True) == "ab" and reused(copy) == ""


def test_a_controller_that_is_edited_during_a_campaign_leaves_nothing_to_reuse(copy):
    edit(copy / "tuning.py", "1", "2")

    def meddle(stage, done, total):
        if done == 0:
            edit(copy / "tuning.py", "2", "3")

    simulate_tests(copy, out=copy / "out", jobs=1, progress=meddle)
    edit(copy / "tuning.py", "3", "2")
    assert reused(copy) == ""


@pytest.mark.parametrize(
    ("reads", "file"), [("open('gain.txt').read()", "gain.txt"), ("import lib.gain", "lib/gain.py")]
)
def test_a_controller_that_reads_more_than_it_lists_is_told_so_and_not_reused(copy, reads, file):
    (copy / "lib").mkdir()
    (copy / file).write_text("1")
    edit(copy / "controller.py", "import tuning", f"{reads}; open('maps/floor.txt'); open('own.log', 'w')")
    (run,) = simulate_tests(copy, out=copy / "out", tests=["a"]).runs
    assert run.notes == (f"the run will not be reused: it read {file}, which sut.default.files does not list",)
    assert reused(copy) == ""


def test_a_program_on_the_path_is_part_of_the_controller(copy, tmp_path, monkeypatch):
    (program := tmp_path / "pilot").write_text("#!/bin/sh\nwhile read -r line; do echo '{}'; done\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    edit(copy / "situate.toml", 'python = "controller.py:Controller"', 'command = ["pilot"]')
    simulate_tests(copy, out=copy / "out", jobs=1)
    assert reused(copy) == "ab"
    edit(program, "{}", "[]")
    assert reused(copy) == ""


def test_a_package_that_is_installed_again_under_its_version_is_other_software(tmp_path, monkeypatch):
    (tmp_path / "pilot-1.0.dist-info").mkdir()
    (record := tmp_path / "pilot-1.0.dist-info/RECORD").write_text("pilot.py,sha256=one,9")
    monkeypatch.syspath_prepend(tmp_path)
    before = environment("mujoco")
    edit(record, "one", "two")
    assert environment("mujoco") != before


def test_every_module_of_an_editable_adapter_is_part_of_the_software(tmp_path, monkeypatch):
    (tmp_path / "toy").mkdir()
    for name in "__init__", "adapter", "physics":
        (tmp_path / f"toy/{name}.py").write_text("GRAVITY = 9")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(simulators(), "toy", EntryPoint("toy", "toy.adapter:Toy", "situate.simulators"))
    before = environment("toy")
    edit(tmp_path / "toy/physics.py", "9", "10")
    assert environment("toy") != before


def test_resuming_does_not_reuse_a_run_whose_unlisted_data_has_changed(copy):
    edit(copy / "situate.toml", 'files = ["maps"]', "")
    edit(copy / "controller.py", "import tuning", "open('maps/floor.txt').read()")
    simulate_tests(copy, out=copy / "out", jobs=1)
    assert reused(copy, resume=True) == "ab"
    edit(copy / "maps/floor.txt", "one", "two")
    assert reused(copy, resume=True) == ""


def test_running_one_test_leaves_no_run_of_an_older_controller_to_be_reported(copy):
    simulate_tests(copy, out=copy / "out", tests=["a"])
    assert (copy / "out/runs/default/b/1/trace.jsonl").exists()
    edit(copy / "tuning.py", "1", "2")
    simulate_tests(copy, out=copy / "out", tests=["a"])
    assert [path.name for path in copy.glob("out/runs/default/*")] == ["a"]


def test_a_users_folder_among_the_tests_is_no_test(copy):
    (copy / "out/tests/old").mkdir()
    (copy / "out/tests/old/notes.txt").write_text("mine")
    assert reused(copy) == "ab"


def test_repeats_show_a_flaky_test_as_flaky(tmp_path):
    project = project_with(tmp_path, controller(f"if random.random() < 0.5: return {{}}\n{GREETER}"), GREETS)
    out = write_scenes(project, tmp_path / "out", *SCENES)
    runs = simulate_tests(project, out=out, repeats=8, jobs=1).runs
    (flaky,) = flaky_tests(judge_traces(project, [out / run.path for run in runs]))
    assert (flaky.test, flaky.requirement, list(flaky.verdicts)) == ("a", "Greets", ["satisfied", "violated"])
    assert sum(flaky.verdicts.values()) == 8


@pytest.mark.parametrize(
    ("file", "old", "new", "complaint"),
    [
        ("situate.toml", "controller.py", "control.py", "control.py: error: cannot read the controller"),
        ("controller.py", "class", "klass", r"controller.py:3:\d+: error: invalid syntax"),
        ("situate.toml", '"maps"', '"mops"', "no file matches 'mops'"),
        ("situate.toml", "[sut", '[simulation]\nsimulator = "mujuco"\n[sut', "did you mean 'mujoco'"),
        ("situate.toml", "[sut", '[simulation]\ntarget = "nav2"\n[sut', "no files for the target 'nav2'"),
        ("situate.toml", "[sut", "[simulation]\nstep = nan\n[sut", "simulation.step"),
        ("situate.toml", "sut.default", 'sut."../up"', "cannot be the name of a folder"),
        ("situate.toml", 'python = "controller.py:Controller"', 'command = ["sh x"]', "an item of its own"),
        ("situate.toml", ":Controller", "", "names a file and a class"),
        ("out/tests/b/scene.json", '"Guest"', '"Ghost"', "there is no class 'Ghost'"),
    ],
)
def test_bad_input_is_refused_before_any_trace_is_lost(copy, file, old, new, complaint):
    edit(copy / file, old, new)
    with pytest.raises(InputError, match=complaint):
        simulate_tests(copy, out=copy / "out")
    assert len(list(copy.glob("out/runs/default/*/1/trace.jsonl"))) == 2


def test_a_run_that_was_reused_after_an_edit_is_not_outdated_by_an_upgrade(copy):
    (copy / "more.scn").write_text("property Slow for { c: Cart }: always c.speed < 1 m/s")
    assert all(run.reused for run in simulate_tests(copy, out=copy / "out", jobs=1).runs)
    workspace = Workspace(copy, copy / "out")
    fingerprint = Fingerprint(config_of(workspace.project))
    for run in workspace.folder.runs_of("default"):
        receipt = replace(workspace.folder.runs.receipt(run), config="as an older situate worked it out")
        assert not fingerprint.is_outdated(receipt)
