"""Whatever becomes of a command, the output folder shows no false pass and loses no failing trace."""

import json
import os
import shutil
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest

import situate
from situate.store.folder import OutputFolder
from situate.store.results import PASSED, UNTESTED
from tests.projects import write_project

pytestmark = pytest.mark.slow

SCENARIOS = """
subject Bell
shape Bell: disc(0.1 m)
message press()
action ring()
base for 2 s { bell: Bell }
scenario Rings { trigger { Guest -> SUT: press() }; assert within 0.4 s { SUT -> Guest: ring() } }
test Brisk { at 0.2 s: send press() }
test `Door: later` { at 1.2 s: send press() }
"""
LATER = "Door: later"
SETTINGS = '[generate]\nstrategies = []\n[sut.default]\npython = "bell.py:Bell"\n'
BELL = """
import os, time
AWAKE = {awake}
class Bell:
    def step(self, seen):
        if "NAP" in os.environ:
            open(os.environ["NAP"], "w").close()
            time.sleep(99)
        return {{"actions": [{{"name": "ring"}} for _ in seen["messages"] if seen["t"] < AWAKE]}}
"""


def bell(folder, awake=9, settings=SETTINGS):
    write_project(folder, ":Bell a owl:Class .", SCENARIOS, settings)
    (folder / "bell.py").write_text(BELL.format(awake=awake))
    return folder


def run(project, **options):
    return situate.run_project(project, out=project / "out", jobs=1, shrink=False, **options)


def report(project):
    return situate.write_report(project, out=project / "out", allow_untested=True)


def cases(project):
    """Each case of the JUnit file with its outcome."""
    found = ElementTree.parse(project / "out/junit.xml").iter("testcase")
    return {case.get("name"): case[0].tag if len(case) else "passed" for case in found}


def shows_no_pass(project):
    stored = json.loads((project / "out/results.json").read_text())
    is_withdrawn = stored["unfinished"] and not stored["requirements"] and not stored["traces"]
    return is_withdrawn and set(cases(project).values()) == {"error"} and not (project / "out/report.html").exists()


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    sound, sleepy = bell(tmp_path_factory.mktemp("sound")), bell(tmp_path_factory.mktemp("sleepy"), awake=1)
    assert (run(sound).status(), run(sleepy, repeats=2).status()) == (0, 1)
    return sound, sleepy


@pytest.fixture
def passed(originals, tmp_path):
    return shutil.copytree(originals[0], tmp_path / "passed")


@pytest.fixture
def failed(originals, tmp_path):
    """Both runs of the later test have failed."""
    return shutil.copytree(originals[1], tmp_path / "failed")


def failing_traces(project):
    paths = (project / "out").glob("runs/*/*/*/trace.jsonl")
    return sorted(path for path in paths if b'"ring"' not in path.read_bytes())


def test_written_tests_go_by_their_names(passed, failed):
    assert cases(passed) == {"Brisk": "passed", LATER: "passed", "Rings is tested": "passed"}
    assert cases(failed)[f"{LATER} (run 2)"] == "failure"
    with pytest.raises(situate.InputError, match="there is no test 'Door'"):
        situate.keep_test(failed, "Door", out=failed / "out")


def test_equal_written_tests_keep_both_names(tmp_path):
    edit(bell(tmp_path) / "model.scn", "1.2 s", "0.2 s")
    (test,) = situate.generate_tests(tmp_path, out=tmp_path / "out").tests
    assert test.names == ("Brisk", LATER)
    assert OutputFolder(tmp_path / "out").suite.select([LATER]) == [test.id]


@pytest.mark.parametrize(
    ("file", "old", "new", "options"),
    [
        ("bell.py", "class", "klass", {}),
        ("model.scn", "subject", "subjekt", {}),
        ("situate.toml", "[sut", "[sot", {}),
        ("out/plan.json", "{", "", {}),
        ("bell.py", "9", "9", {"tests": ["Never"]}),
        ("bell.py", "9", "9", {"strategies": ["none"]}),
    ],
)
def test_a_refused_run_leaves_no_pass_and_deletes_no_trace(passed, file, old, new, options):
    edit(passed / file, old, new)
    with pytest.raises(situate.InputError):
        run(passed, **options)
    assert shows_no_pass(passed) and len(list(passed.glob("out/runs/*/*/*/trace.jsonl"))) == 2


@pytest.mark.parametrize(("ending", "status"), [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_run_that_is_ended_leaves_no_pass_and_every_failing_trace(failed, soon, ending, status):
    """Meanwhile it holds the folder, and shows that it is alive."""
    before, mark = failing_traces(failed), failed.parent / "asleep"
    command = [sys.executable, "-m", "situate", "run", failed, "--out", failed / "out", "--jobs", "1"]
    with subprocess.Popen(command, env=os.environ | {"NAP": str(mark)}, stderr=subprocess.PIPE, text=True) as process:
        soon(mark.exists)
        with pytest.raises(situate.InputError, match="another situate command is writing"):
            report(failed)
        assert any(line.startswith("simulate: 0 of 2") for line in process.stderr)
        process.send_signal(ending)
    assert process.returncode == status and shows_no_pass(failed)
    assert failing_traces(failed) == before
    results = report(failed)
    assert results.outdated and len(results.unrun) == 1 and results.requirements["Rings"].violated


@pytest.mark.parametrize("sut", ["default", "other"])
def test_older_runs_do_not_pass_for_those_of_a_campaign_that_was_cancelled_before_its_first(passed, sut):
    def cancel(stage, done, total):
        raise KeyboardInterrupt

    edit(passed / "situate.toml", 'Bell"', 'Bell"\n[sut.other]\npython = "bell.py:Bell"')
    with pytest.raises(KeyboardInterrupt):
        run(passed, sut=sut, progress=cancel)
    assert situate.measure_coverage(passed, out=passed / "out").doubts
    results = report(passed)
    assert (results.sut, results.status(allow_untested=True)) == (sut, 3)
    assert cases(passed)["the run has finished"] == "error"


def test_the_failures_stand_if_a_run_is_cancelled_while_it_shrinks_them(failed):
    def cancel(stage, done, total):
        if stage == "shrink":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        situate.run_project(failed, out=failed / "out", jobs=1, progress=cancel)
    assert cases(failed)[f"{LATER} (run 1)"] == "failure"


def test_one_test_alone_passes_while_the_folder_still_shows_the_others(failed, tmp_path):
    assert run(failed, tests=["Brisk"]).status() == 0
    assert cases(failed)[f"{LATER} (run 1)"] == "failure"
    fresh = bell(tmp_path / "fresh", awake=1)
    assert run(fresh, tests=["Brisk"]).status() == 0
    assert cases(fresh)["every test has run"] == "skipped"
    assert report(fresh).status(allow_untested=True) == 3


def test_a_failing_test_that_leaves_the_suite_counts_until_the_project_changes_and_stays_until_it_has_run(failed):
    before = failing_traces(failed)
    quick = run(failed, budget=1)
    assert (quick.status(), [trace.names for trace in quick.traces], len(quick.retired)) == (0, [("Brisk",)], 2)
    assert cases(failed)["the suite is the project's whole suite"] == "skipped"
    assert failing_traces(failed) == before and report(failed).status() == 1

    edit(failed / "model.scn", "1.2 s", "0.6 s")
    assert run(failed).status() == report(failed).status() == 0
    assert failing_traces(failed) == before and cases(failed)["every earlier failure has been run again"] == "skipped"

    edit(failed / "bell.py", "AWAKE = 1", "AWAKE = 9")
    assert run(failed, tests=[before[0].parts[-3]], repeats=2).status() == 0
    situate.generate_tests(failed, out=failed / "out")
    assert not failing_traces(failed) and len(list(failed.glob("out/tests/*"))) == 2


def test_a_whole_run_plays_an_earlier_failure_again_until_the_system_is_mended(tmp_path):
    project = bell(tmp_path, awake=0.25)
    (project / "model.scn").write_text(SCENARIOS.partition("test `Door")[0])
    assert run(project, strategies=["minimal"]).status() == 1

    edit(project / "bell.py", "AWAKE = 0.25", "AWAKE = 0.26")
    again = run(project)
    assert (again.status(), again.retired, len(again.traces)) == (1, (), 2)

    edit(project / "bell.py", "AWAKE = 0.26", "AWAKE = 9")
    assert not run(project).retired and not failing_traces(project)


def test_fewer_repeats_keep_the_failing_traces_of_the_others(failed):
    before = failing_traces(failed)
    assert len(run(failed).traces) == 3
    assert failing_traces(failed) == before and len(list(failed.glob("out/runs/*/*/*/trace.jsonl"))) == 3


def test_fewer_repeats_than_the_project_asks_for_are_no_complete_pass(passed):
    edit(passed / "situate.toml", "[sut", "[simulation]\nrepeats = 2\n[sut")
    results = report(passed)
    assert (results.status(), results.narrowed) == (0, "--repeats 1")
    assert cases(passed)["the suite is the project's whole suite"] == "skipped"


@pytest.mark.parametrize(
    ("old", "new", "is_outdated"),
    [
        ("1.2 s", "1.3 s", True),
        ("test Brisk", "test Third { at 0.1 s: send press() }\ntest Brisk", True),
        ("base for 2 s", "base for 3 s", True),
        ("within 0.4 s { SUT -> Guest: ring() } }", "within 0.5 s { SUT -> Guest: ring() } }\n", False),
        ("test Brisk { at 0.2 s: send press() }\n", "", False),
    ],
)
def test_runs_are_out_of_date_once_a_test_is_written_that_they_lack(passed, old, new, is_outdated):
    edit(passed / "model.scn", old, new)
    assert report(passed).outdated == is_outdated


def test_a_missing_repeat_is_a_missing_run(failed):
    shutil.rmtree(failing_traces(failed)[-1].parent)
    assert len(report(failed).unrun) == 1


def test_runs_are_out_of_date_once_their_tests_are_placed_anew(passed):
    situate.concretise_tests(passed, out=passed / "out")
    assert cases(passed)["Brisk"] == "passed"
    situate.concretise_tests(passed, out=passed / "out", seed=1)
    assert not (passed / "out/junit.xml").exists() and report(passed).outdated


def test_the_stages_place_a_test_to_the_same_bytes_as_a_worker(tmp_path):
    edit(bell(tmp_path) / "model.scn", "at 0.2 s: send", "when bell.speed < 1 m/s: send")
    run(tmp_path, tests=["Brisk"])
    situate.concretise_tests(tmp_path, out=tmp_path / "out", tests=["Brisk"])
    assert cases(tmp_path)["Brisk"] == "passed"


def test_every_reader_of_runs_knows_that_they_are_out_of_date(passed):
    edit(passed / "bell.py", "AWAKE = 9", "AWAKE = 0")
    assert situate.measure_coverage(passed, out=passed / "out").doubts == ("the runs are out of date",)
    with pytest.raises(situate.InputError, match="has changed since"):
        situate.shrink_failures(passed, out=passed / "out")
    assert report(passed).status() == 3


PROGRAM = """
import json, sys
awake = float(open("data/awake.txt").read())
for line in sys.stdin:
    seen = json.loads(line)
    open("diary.txt", "a").write(line)
    print(json.dumps({"actions": [{"name": "ring"} for _ in seen["messages"] if seen["t"] < awake]}), flush=True)
"""


def test_a_program_that_lists_no_files_is_outdated_by_its_data_but_not_by_its_own_output_or_by_notes(tmp_path):
    project = bell(
        tmp_path, settings=SETTINGS.replace('python = "bell.py:Bell"', f"command = {[sys.executable, 'main.py']}")
    )
    (project / "data").mkdir()
    for name, text in ("main.py", PROGRAM), ("data/awake.txt", "9"), ("diary.txt", "old"), ("README.md", "old"):
        (project / name).write_text(text)
    assert run(project).status() == 0
    edit(project / "README.md", "old", "new")
    assert report(project).status() == 0
    edit(project / "data/awake.txt", "9", "0")
    assert report(project).outdated
    assert run(project, resume=True, tests=["Brisk"]).status() == 1


def test_data_outside_the_project_outdates_a_run_that_read_it_even_if_that_cannot_be_reused(tmp_path):
    project = bell(tmp_path / "project", awake="float(open('../awake.txt').read())", settings=SETTINGS + "files = []")
    (tmp_path / "awake.txt").write_text("9")
    assert run(project, tests=["Brisk"]).status() == 0 and not report(project).outdated
    (tmp_path / "awake.txt").write_text("0")
    assert report(project).outdated


@pytest.mark.parametrize(
    ("reading", "is_outdated"),
    [
        ("from lxml import etree; etree.parse('gains')", True),
        ("import sqlite3; sqlite3.connect('gains')", True),
        ("import decimal, numpy.fft, shapely", False),
    ],
)
def test_data_that_native_code_may_have_read_outdates_a_run(tmp_path, reading, is_outdated):
    edit(bell(tmp_path) / "bell.py", "import os, time", f"import os\n{reading}")
    (tmp_path / "gains").write_text("<low/>")
    assert run(tmp_path, budget=1).status() == 0
    (tmp_path / "gains").write_text("<high/>")
    assert report(tmp_path).outdated == is_outdated


def test_a_recording_is_not_credited_to_the_system_that_ran(passed, tmp_path):
    trace = next(passed.glob("out/runs/*/*/*/trace.jsonl")).read_text().replace('"sut":"default"', '"sut":"other"')
    (tmp_path / "field.jsonl").write_text(trace)
    situate.evaluate_traces(passed, tmp_path / "field.jsonl", out=passed / "out")
    assert report(passed).sut == "default"
    page = (passed / "out/report.html").read_text()
    assert "2 traces of <b>default</b>" in page and "and 1 recording" in page


def test_a_requirement_that_only_the_tests_choice_meets_is_untested_until_it_is_an_output(tmp_path):
    turtle = ":Robot a owl:Class . :warning a owl:DatatypeProperty ; rdfs:domain :Robot ; rdfs:range xsd:boolean ."
    scn = """subject Robot; shape Robot: disc(0.2 m)
      base for 1 s { robot: Robot }
      property Warns for { r: Robot }: always (r.speed > 0.01 m/s implies r.warning)
    """

    def run(more, values):
        folder = write_project(tmp_path / str(len(more)), turtle, scn + more, '[sut.default]\npython = "c.py:C"\n')
        reply = {"command": {"speed": 1}, "values": values}
        (folder / "c.py").write_text(f"class C:\n    def step(self, observation):\n        return {reply}\n")
        return situate.run_project(situate.open_project(folder), out=folder / "out", tests=["T"], jobs=1)

    chosen = run("test T { robot.warning }", {})
    assert chosen.status() == UNTESTED
    assert "declare `output Robot.warning`" in chosen.requirements["Warns"].why_untested
    assert run("output Robot.warning; test T expect Warns { }", {"warning": True}).status() == PASSED
