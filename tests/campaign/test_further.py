"""`situate run -x` and `situate run --for`. No test here asserts how much gets done in a given time."""

import json
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest

import situate
from situate.campaign import failures, further
from situate.campaign.further import STAGE
from situate.store.folder import OutputFolder
from tests.campaign.test_nets import GATE, NET
from tests.yard import CONTROLLERS, write_yard

pytestmark = pytest.mark.slow

WRITTEN = "".join(
    f"test Near{index} {{ w: Worker; distance(cart, w) <= 1.{index} m; distance(cart, w) >= 1 m }}\n"
    for index in range(1, 5)
)
# It fails in every second run, by the run's seed.
MOODY = """
import random
class Moody(Sound):
    def __init__(self):
        self.luck = random.random()
    def step(self, observation):
        return Silent().step(observation) if self.luck < 0.5 else super().step(observation)
"""
# Its first run fails, and each later one hangs.
SLEEPY = """
import os, pathlib, time
class Silent(Silent):
    def __init__(self):
        if os.path.exists("pid"):
            pathlib.Path("pid").write_text(str(os.getpid()))
            os.link("pid", "sleeper")
            time.sleep(1000)
        pathlib.Path("pid").touch()
"""


class Clock:
    """Stands still until so many fresh tests have been counted, and then leaps to the end of any limit."""

    def __init__(self, monkeypatch, tests):
        self.left, self.now = tests, 0.0
        monkeypatch.setattr("situate.base.time_limit.TimeLimit.spent", property(lambda _: self.now))
        count = further.FurtherTests._count

        def counting(*arguments):
            count(*arguments)
            self.left -= 1
            if self.left <= 0:
                self.now = 3600 - 20  # there is time for the report, and none to shrink

        monkeypatch.setattr(further.FurtherTests, "_count", counting)


def run_for(monkeypatch, project, tests, **options):
    with monkeypatch.context() as patching:
        Clock(patching, tests)
        return situate.run_project(project, out=project / "out", jobs=1, run_for="1h", **options)


def junit_errors(out):
    return [error.get("message") for error in ElementTree.parse(out / "junit.xml").iter("error")]


def test_the_first_failure_ends_the_run_and_is_shrunk(tmp_path):
    project, out, news = write_yard(tmp_path, WRITTEN), tmp_path / "out", []
    results = situate.run_project(project, out=out, sut="silent", jobs=1, fail_fast=True, news=news.append)
    assert (results.status(), len(results.traces), len(results.unrun)) == (1, 1, 4)
    new, shrinkage = news
    assert (new.requirement, new.trace.path, len(shrinkage.cases)) == ("Horn", results.traces[0].path, 1)
    assert len(list(out.glob("runs/*/*/*/trace.jsonl"))) == 1
    assert "the command stopped at its first failure" in junit_errors(out)
    assert "stopped early" in (out / "report.html").read_text()
    assert [case["requirement"] for case in json.loads((out / "search/shrink/shrunk.json").read_text())["cases"]] == [
        "Horn"
    ]
    assert len(situate.write_report(project, out=out).unrun) == 4


def test_the_run_that_is_under_way_ends_with_the_first_failure(tmp_path, soon, all_gone):
    project, sleeper = write_yard(tmp_path, WRITTEN), tmp_path / "sleeper"
    (project / "cart.py").write_text(CONTROLLERS + SLEEPY)
    options = {"sut": "silent", "jobs": 1, "fail_fast": True, "shrink": False}
    results = situate.run_project(project, out=tmp_path / "out", news=lambda _: soon(sleeper.exists), **options)
    assert (results.status(), [trace.error for trace in results.traces]) == (1, [None])
    all_gone([sleeper.read_text()])


def test_stopping_at_a_failure_changes_nothing_where_none_comes(tmp_path):
    project = write_yard(tmp_path)
    results = situate.run_project(project, out=tmp_path / "out", jobs=1, fail_fast=True)
    assert (results.status(), results.stopped, results.further) == (0, "", None)


def test_a_second_call_goes_on_with_new_tests_and_passing_runs_are_only_counted(tmp_path, monkeypatch):
    project, played = write_yard(tmp_path), []
    count = further.FurtherTests._count
    monkeypatch.setattr(further.FurtherTests, "_count", lambda *given: (played.append(given[1]), count(*given)))
    first = run_for(monkeypatch, project, 6)
    assert first.status() == 0 and first.further.tests >= 6 > first.further.kept
    assert len(first.traces) == len(OutputFolder(project / "out").suite.ids()) == 1 + first.further.kept
    assert "Fresh tests" in (project / "out/report.html").read_text()

    stages = set()
    second = run_for(monkeypatch, project, 4, progress=lambda stage, *_: stages.add(stage))
    assert "generate" not in stages and STAGE in stages
    assert second.further.tests == second.further.growth[-1].tests == len(played) >= 10
    assert len({repr(test.trial.job.scene.objects) for test in played}) == len(played)
    assert situate.write_report(project, out=project / "out").further == second.further

    (project / "cart.py").write_text(CONTROLLERS + "# another system now\n")
    assert situate.write_report(project, out=project / "out").further is None


@pytest.mark.parametrize(("strategy", "why"), [("minimal", "placed anew"), ("dense", "A dense test")])
@pytest.mark.long
def test_few_failures_of_a_kind_are_kept_and_each_happens_again(tmp_path, monkeypatch, strategy, why):
    monkeypatch.setattr(failures, "KEPT_OF_A_KIND", 4)  # the dense suite alone fails three times
    project, news = write_yard(tmp_path), []
    settings = project / "situate.toml"
    settings.write_text(settings.read_text().replace("minimal", strategy))
    results = run_for(monkeypatch, project, 8, sut="silent", news=news.append)
    assert results.status() == 1 and results.further.failed > results.further.kept >= 1
    assert [new.requirement for new in news if isinstance(new, situate.NewFailure)] == ["Horn"]
    kept = OutputFolder(project / "out").further().kept[0]
    assert why in OutputFolder(project / "out").suite.read(kept).why
    (trace,) = (trace for trace in results.traces if trace.test == kept)
    again = situate.run_project(project, out=project / "out", sut="silent", jobs=1, tests=[kept], shrink=False)
    assert [one.sha256 for one in again.traces] == [trace.sha256]


def test_a_failure_that_only_a_fresh_test_finds_ends_the_run_and_outlasts_a_plain_one(tmp_path, monkeypatch):
    project, out = write_yard(tmp_path), tmp_path / "out"
    (project / "cart.py").write_text(CONTROLLERS + MOODY)
    settings = project / "situate.toml"
    settings.write_text(settings.read_text() + '[sut.moody]\npython = "cart.py:Moody"\n')
    options = {"sut": "moody", "shrink": False}
    seed = next(seed for seed in range(20) if not situate.run_project(project, out=out, seed=seed, **options).status())
    results = run_for(monkeypatch, project, 1000, fail_fast=True, seed=seed, **options)
    assert (results.status(), results.further.failed, results.unrun) == (1, 1, ())
    assert situate.run_project(project, out=out, seed=seed, **options).status() == 1
    assert OutputFolder(out).results().status() == 1


@pytest.mark.parametrize(("stage", "runs"), [("generate", 0), ("simulate", 1)])
def test_a_suite_that_is_longer_than_the_time_is_no_pass(tmp_path, monkeypatch, stage, runs):
    project, out, clock = write_yard(tmp_path, WRITTEN), tmp_path / "out", Clock(monkeypatch, 1)

    def progress(own, done, total):
        if own == stage and done:
            clock.now = 3600

    results = situate.run_project(project, out=out, jobs=1, run_for=3600, progress=progress)
    assert (results.status(allow_inconclusive=True, allow_untested=True), len(results.traces)) == (3, runs)
    assert results.stopped == "the time was up before the suite had run" and results.stopped in junit_errors(out)
    assert OutputFolder(out).results().status() == situate.write_report(project, out=out).status() == 3


def test_a_net_gets_random_walks_which_a_sound_system_passes(tmp_path, monkeypatch):
    settings = '[protocol]\nnet = "gate.net"\n[sut.default]\npython = "gate.py:Gate"'
    tiring = GATE.replace(
        "        KNOCKS.append(line)\n", "        KNOCKS.append(line)\n        assert len(KNOCKS) < MOST\n"
    )
    for name, text in ("situate.toml", settings), ("gate.net", NET), ("temper.txt", "long"):
        (tmp_path / name).write_text(text)
    (tmp_path / "gate.py").write_text(tiring + "MOST = 10_000\n")
    assert run_for(monkeypatch, tmp_path, 12).status() == 0
    (tmp_path / "gate.py").write_text(tiring + "MOST = 30\n")
    results = run_for(monkeypatch, tmp_path, 1000, fail_fast=True, shrink=False)
    assert (results.status(), results.further.failed, results.unrun) == (1, 1, ())


def test_ctrl_c_keeps_what_is_done_and_leaves_no_pass(tmp_path):
    project, out = write_yard(tmp_path), tmp_path / "out"
    command = [sys.executable, "-m", "situate", "run", project, "--out", out, "--jobs", "1", "--for", "10 min"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        for _ in process.stderr:
            if any(tally.further.tests for tally in OutputFolder(out).further().systems.values()):
                break
        process.send_signal(signal.SIGINT)
        process.stderr.read()
    results = OutputFolder(out).results()
    assert (process.returncode, results.status(), results.stopped) == (130, 3, "the command was interrupted")
    assert results.further.tests and (out / "report.html").exists()


def test_fresh_tests_cannot_follow_a_chosen_test(tmp_path):
    with pytest.raises(situate.InputError, match="give --test or --for, not both"):
        situate.run_project(write_yard(tmp_path), out=tmp_path / "out", tests=["Near1"], run_for="1h")
