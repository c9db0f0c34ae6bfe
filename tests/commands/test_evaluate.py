import csv
import json
import select
import subprocess
import sys
import threading
import time

import pytest

from situate.base.diagnostic import InputError
from situate.campaign.judging import TraceJudge
from situate.commands.evaluate import evaluate_traces
from situate.commands.report import write_report
from situate.project.loader import open_project
from situate.store.folder import OutputFolder
from tests.projects import write_project

TURTLE = ":Robot a owl:Class . :Crate a owl:Class ."
SLOW = "property Slow for { r: Robot }: always r.speed <= 1 m/s\n"
CLEAR = """
shape Robot: disc(0.5 m)
shape Crate: box(2 m, 2 m)
property Clear for { r: Robot; c: Crate }: always gap(r, c) >= 1 m
"""
APPEAR = '{"t": 0, "kind": "appear", "id": "r", "type": "Robot", "values": {"x": 0, "y": 0, "speed": 0}}\n'
END = '{"t": 9, "kind": "end"}\n'
ODOMETRY = '[[recording.objects]]\ntopic = "/odom"\nid = "robot"\ntype = "Robot"\n'


def change(t, **values):
    return json.dumps({"t": t, "kind": "change", "id": "r", "values": values}) + "\n"


def written(path, text):
    path.write_text(text)
    return path


def verdicts(results):
    return {name: judgement.verdict for name, judgement in results.traces[0].requirements.items()}


@pytest.fixture
def project(tmp_path):
    return write_project(tmp_path / "project", TURTLE, SLOW + "constraint Near: not exists { r: Robot; r.x > 50 m }")


@pytest.mark.parametrize(
    ("speed", "verdict", "status"), [(1, "satisfied", 0), (2, "violated", 1), ("NaN", "inconclusive", 3)]
)
def test_a_table_and_a_trace_get_the_same_verdict(project, tmp_path, speed, verdict, status):
    trace = written(tmp_path / "run.jsonl", APPEAR + change(9, speed=float(speed)) + END)
    table = written(tmp_path / "run.csv", f"t,id,type,speed\n0,r,Robot,0\n9,r,Robot,{speed}\n")
    for path in trace, table:
        results = evaluate_traces(project, [path])
        assert (verdicts(results), results.status(), results.traces[0].complete) == ({"Slow": verdict}, status, True)


def test_verdicts_wait_for_a_folder_that_another_command_has_taken_meanwhile(project, tmp_path):
    trace, is_held = written(tmp_path / "run.jsonl", APPEAR + change(9, speed=2) + END), threading.Event()

    def hold():
        with OutputFolder(tmp_path / "out").lock():
            written(tmp_path / "out/notes.txt", "in use")
            is_held.set()
            time.sleep(0.3)

    def start_other(*_):
        threading.Thread(target=hold).start()
        is_held.wait()

    evaluate_traces(project, trace, out=tmp_path / "out", progress=start_other)
    assert verdicts(OutputFolder(tmp_path / "out").results()) == {"Slow": "violated"}


def test_an_added_trace_that_lies_where_a_run_would_stays_in_later_reports(project, tmp_path):
    (home := tmp_path / "out/runs/field/monday/1").mkdir(parents=True)
    evaluate_traces(project, written(home / "trace.jsonl", APPEAR + change(9, speed=2) + END), out=tmp_path / "out")
    assert verdicts(write_report(project, out=tmp_path / "out")) == {"Slow": "violated"}


def test_a_cut_off_line_leaves_the_trace_incomplete_with_a_warning(project, tmp_path):
    [result] = evaluate_traces(project, written(tmp_path / "run.jsonl", APPEAR + change(1, speed=2)[:-9])).traces
    assert not result.complete
    assert result.warnings[0].startswith("line 2: the last line breaks off")


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("run.jsonl", APPEAR + "\n" + change(2) + change(1) + END, 4),
        ("run.jsonl", APPEAR + END + change(10), 3),
        ("run.csv", "t,id,type,length\n1,r,Robot,-1\n0,r,Robot,1\n", 2),
    ],
    ids=["time goes back", "after the end", "sorted rows"],
)
def test_a_record_that_the_oracle_refuses_is_an_error_at_its_line(project, tmp_path, name, text, line):
    scene = written(tmp_path / "scene.json", '{"objects": [{"id": "c", "type": "Crate", "x": 0, "y": 0}]}')
    for fixed in None, scene:
        with pytest.raises(InputError) as caught:
            evaluate_traces(project, [written(tmp_path / name, text)], scene=fixed)
        place = caught.value.diagnostics[0].place
        assert (place.file, place.line) == (str(tmp_path / name), line)


def test_a_scene_adds_the_fixed_objects_that_the_recording_lacks(tmp_path):
    project = open_project(write_project(tmp_path, TURTLE, CLEAR))
    objects = [{"id": "c", "type": "Crate", "x": 5, "y": 0}, {"id": "r", "type": "Robot", "x": 5, "y": 0}]
    scene = written(tmp_path / "scene.json", json.dumps({"objects": objects}))

    def verdict(x, scene):
        trace = written(tmp_path / "run.jsonl", '{"kind": "header", "version": 1}\n' + APPEAR + change(1, x=x) + END)
        return verdicts(evaluate_traces(project, [trace], scene=scene))["Clear"]

    assert [verdict(2.6, None), verdict(2.4, scene), verdict(2.6, scene)] == ["untriggered", "satisfied", "violated"]
    with pytest.raises(InputError, match=r"scene\.json: error: unknown class 'Crat'"):
        verdict(0, written(scene, scene.read_text().replace("Crate", "Crat")))


def test_out_adds_to_the_folder_and_lists_broken_constraints(project, tmp_path):
    fast = written(tmp_path / "fast.jsonl", APPEAR + change(1, speed=2, x=60) + END)
    slow = written(tmp_path / "slow.csv", "t,id,type,x,speed\n0,r,Robot,0,0\n")
    statuses = [evaluate_traces(project, [path], out=tmp_path / "out").status() for path in (fast, slow, slow)]
    stored = json.loads((tmp_path / "out" / "results.json").read_text())["traces"]
    assert statuses == [1, 0, 0]
    assert [(trace["requirements"]["Slow"]["verdict"], trace["broken"]) for trace in stored] == [
        ("violated", ["Near"]),
        ("satisfied", []),
    ]
    assert "slow.csv" in (tmp_path / "out" / "report.html").read_text()


def test_a_violation_on_standard_input_is_printed_before_the_trace_ends(project):
    command = [sys.executable, "-c", "from situate.cli.main import main; main()", "evaluate", project, "-", "--json"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:
        process.stdin.write(APPEAR + change(1.5, speed=2) + change(2, speed=0))
        process.stdin.flush()
        assert select.select([process.stderr], [], [], 120)[0]
        assert process.stderr.readline().startswith("<stdin>: Slow violated (triggered at 1.5 s, r = r)")
        output, _ = process.communicate(END, timeout=120)
    assert process.returncode == 1
    assert json.loads(output)["traces"][0]["complete"]


@pytest.mark.parametrize("name", ["roomba_walker/", "nav2_turtlebot.mcap"])
def test_the_top_speed_and_path_of_a_public_recording_are_bracketed(shared, tmp_path, name):
    folder = shared / "corpus" / "recordings"
    rows = csv.DictReader((folder / "SOURCES.tsv").read_text().splitlines(), delimiter="\t")
    facts = next(row["facts"] for row in rows if row["file"] == name)
    speed, path = (float(facts.partition(words)[2].split()[0]) for words in ("max speed", "odom path"))
    bounds = {
        "AboveTop": f"r.speed <= {speed + 2e-6:f} m/s",
        "BelowTop": f"r.speed <= {speed - 2e-6:f} m/s",
        "AbovePath": f"travelled(r) <= {path + 0.001:f} m",
        "BelowPath": f"travelled(r) <= {path - 0.001:f} m",
    }
    scn = "".join(f"property {title} for {{ r: Robot }}: always {bound}\n" for title, bound in bounds.items())
    project = open_project(write_project(tmp_path, TURTLE, scn, ODOMETRY))
    results = evaluate_traces(project, [folder / name])
    assert verdicts(results) == {title: "satisfied" if "Above" in title else "violated" for title in bounds}
    *_, end = TraceJudge.of(project).open(folder / name).records()
    if name == "roomba_walker/":  # it has a /clock, which runs from 0.094 s to 26.398 s
        assert end.t == pytest.approx(26.304)
        project = open_project(write_project(tmp_path, TURTLE, scn, f'[recording]\ntime = "log"\n{ODOMETRY}'))
        *_, end = TraceJudge.of(project).open(folder / name).records()
    assert f"; {end.t:.3f} s;" in facts


def test_a_ban_on_objects_that_no_topic_gives_does_not_pass(shared, tmp_path):
    scn = "property Alone: always not exists { g: Ghost }\nproperty There: always count { r: Robot } <= 1"
    project = write_project(tmp_path, f"{TURTLE}\n:Ghost a owl:Class .", scn, ODOMETRY)
    results = evaluate_traces(project, [shared / "corpus/recordings/roomba_walker"])
    assert verdicts(results) == {"Alone": "inconclusive", "There": "satisfied"}


def test_every_setting_for_recordings_makes_stored_verdicts_stale(tmp_path):
    entry = '[[recording.messages]]\ntopic = "/a"\nname = "a"\n'
    settings = ["", 'time = "log"', 'time = "clock"', 'log = "changes"', "csv.sort = true", entry]
    settings += [f"{entry}max_age = 0", f"{entry}on_change = true", ODOMETRY, f'{ODOMETRY}namespace = ""']
    digests = {open_project(write_project(tmp_path, TURTLE, SLOW, f"[recording]\n{one}")).digest for one in settings}
    assert len(digests) == len(settings)
