"""Many recordings get the results that each gets alone, wherever they are judged, and a bad one costs no other."""

import gzip
import json
import lzma
import subprocess
import sys
from pathlib import Path

import pytest

from situate.base.diagnostic import InputError
from situate.campaign import recording_tasks
from situate.commands.evaluate import PartlyJudgedError, evaluate_traces
from situate.commands.report import write_report
from situate.recordings.folders import recordings_in
from tests.clusters import Cluster
from tests.commands.test_evaluate import APPEAR, CLEAR, END, ODOMETRY, SLOW, TURTLE, change, written
from tests.projects import VACUUM, write_project
from tests.recordings.test_ros import odom, write_bag

SCENE = {"objects": [{"id": "c", "type": "Crate", "x": 9, "y": 0, "heading": 0, "length": 2, "width": 2}]}
NAMES = ["a.jsonl", "b.jsonl", "c.jsonl.gz", "monday/d.csv", "monday/run", "monday/torn.mcap"]


@pytest.fixture
def field(tmp_path, monkeypatch):
    """A folder of recordings, of which b and torn are damaged."""
    monkeypatch.chdir(tmp_path)
    write_project(Path("project"), TURTLE, SLOW + CLEAR, ODOMETRY)
    (folder := Path("field")).joinpath("monday").mkdir(parents=True)
    written(folder / "a.jsonl", APPEAR + change(1, speed=0.5) + END)
    written(folder / "b.jsonl", APPEAR + change(1, speed="fast") + END)
    (folder / "c.jsonl.gz").write_bytes(gzip.compress((APPEAR + change(2, speed=2) + END).encode()))
    written(folder / "monday/d.csv", "t,id,type,x,y,speed\n0,r,Robot,0,0,0\n9,r,Robot,7,0,1\n")
    write_bag(folder / "monday", [odom(k / 10, k / 10, 0.7) for k in range(20)])
    written(folder / "monday/torn.mcap", "no bag")
    written(folder / "scene.json", json.dumps(SCENE))
    written(folder / "notes.txt", "It rained.")
    return folder


def partly(*paths, **options):
    with pytest.raises(PartlyJudgedError) as caught:
        evaluate_traces("project", paths, scene="field/scene.json", **options)
    return caught.value.results, caught.value.diagnostics


def test_each_recording_of_a_folder_gets_the_result_that_it_gets_alone(field, monkeypatch):
    monkeypatch.setattr(subprocess, "Popen", None)  # so little is not worth a worker
    results, errors = partly(field)
    assert [trace.path for trace in results.traces] == [str(field / name) for name in NAMES]
    assert [str(error.place) for error in errors] == ["field/b.jsonl:2", "field/monday/torn.mcap"]
    for trace in results.traces:
        if trace.error is None:
            assert (trace,) == evaluate_traces("project", trace.path, scene=field / "scene.json").traces
    assert (results.requirements["Slow"].satisfied, results.requirements["Slow"].violated) == (3, 1)


def test_a_bad_recording_keeps_a_folder_from_passing_until_it_is_mended_or_deleted(field):
    written(field / "e.jsonl", "no trace")
    partly(field / "a.jsonl", field / "b.jsonl", field / "e.jsonl", out="out")
    assert "<error" in Path("out/junit.xml").read_text()
    (field / "e.jsonl").unlink()
    assert write_report("project", out="out").status() == 3
    written(field / "b.jsonl", APPEAR + END)
    results = write_report("project", out="out")
    assert (results.status(), len(results.traces)) == (0, 2)


def test_a_name_that_leads_nowhere_is_refused_before_any_work(field):
    (field / "empty").mkdir()
    for name, complaint in ("f.jsonl", "no such file"), ("empty", "holds no recording"):
        with pytest.raises(InputError, match=complaint):
            evaluate_traces("project", [field / "a.jsonl", field / name], progress=pytest.fail)


def test_a_folder_has_its_traces_and_unfinished_bags_but_not_what_is_hidden_or_no_trace(tmp_path):
    written(tmp_path / "a.json", APPEAR + END)
    written(tmp_path / "results.json", '{"version": 1, "kind": "other"}')
    written(tmp_path / "._a.jsonl", "\0")
    (tmp_path / "circle").symlink_to(tmp_path)
    bag = write_bag(tmp_path, [odom(0)], "db3")
    (bag / "metadata.yaml").unlink()
    assert recordings_in(tmp_path) == [tmp_path / "a.json", bag]


TOO_FAST = APPEAR + change(1, speed=2) + END


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("z.json", TOO_FAST.replace('"x": 0', '"x": NaN', 1).encode()),
        ("z.json", TOO_FAST[9:].encode()),
        ("z.json", TOO_FAST.encode("utf-16")),
        ("z.jsonl.xz", lzma.compress(TOO_FAST.encode())),
        ("z.jsonl.1", TOO_FAST.encode()),
        ("z.csv.2.gz", b""),
    ],
    ids=["NaN", "torn start", "UTF-16", "xz", "rotated", "rotated and packed"],
)
def test_no_recording_is_left_out_for_being_odd(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    written(tmp_path / "scene.json", json.dumps({"kind": "message", **SCENE}, indent=2))
    written(tmp_path / "notes.txt.xz", "")
    assert recordings_in(tmp_path) == [tmp_path / name]


def test_a_link_that_leads_nowhere_costs_no_other_recording_its_result(field):
    (field / "gone.json").symlink_to("nowhere")
    (field / "gone.jsonl").symlink_to("elsewhere")
    results, _ = partly(field)
    assert len(results.traces) == len(NAMES) + 2


def test_a_bag_hides_none_that_was_recorded_in_its_folder(tmp_path):
    outer = write_bag(tmp_path, [odom(0)])
    inner = write_bag(outer, [odom(0)])
    assert recordings_in(tmp_path) == recordings_in(outer) == [outer, inner]


@pytest.mark.slow
def test_workers_give_the_same_results_and_the_command_shows_them_with_the_errors(field):
    results, errors = partly(field, jobs=1)
    assert partly(field, jobs=2) == (results, errors)
    command = [sys.executable, "-m", "situate", "evaluate", "project", "field", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    printed = json.loads(done.stdout)
    assert (done.returncode, len(printed["traces"]), len(printed["errors"])) == (2, len(NAMES), 2)
    assert "field/b.jsonl:2: error" in done.stderr


@pytest.mark.slow
@pytest.mark.long
def test_a_cluster_gives_the_same_results_whether_or_not_it_sees_the_files(field, tmp_path, monkeypatch):
    alone = partly(field, jobs=1)
    net_traces = [written(field / f"{name}.ndjson", END) for name in "xy"]
    with Cluster(tmp_path / "cluster", 1) as cluster:
        by_net = evaluate_traces(VACUUM.with_name("fleet"), net_traces, scheduler=cluster.address)
        assert by_net == evaluate_traces(VACUUM.with_name("fleet"), net_traces, jobs=1)
        for trace in net_traces:
            trace.unlink()
        judged_here, outcome_of = [], recording_tasks.outcome_of
        monkeypatch.setattr(
            recording_tasks, "outcome_of", lambda *given: judged_here.append(given[1]) or outcome_of(*given)
        )
        monkeypatch.setattr(recording_tasks, "SENT_AT_ONCE", 0)
        assert partly(field, scheduler=cluster.address) == alone
        assert not judged_here
        monkeypatch.setattr(recording_tasks, "_stamp", lambda file: (0, 0))  # the workers have other files there
        monkeypatch.setattr(recording_tasks, "SENT_AT_ONCE", 10**6)
        assert partly(field, scheduler=cluster.address) == alone
        assert not judged_here
        monkeypatch.setattr(recording_tasks, "SENT_AT_ONCE", 300)
        assert partly(field, scheduler=cluster.address) == alone
        assert judged_here == [field / "monday/run"]
