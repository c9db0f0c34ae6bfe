import json

import pytest
from click.testing import CliRunner

from situate.base.diagnostic import InputError
from situate.cli.app import app
from situate.commands.coverage import measure_coverage
from situate.commands.evaluate import evaluate_traces
from situate.commands.generate import generate_tests
from situate.coverage.summary import BoxCounts
from tests.coverage.depot import DEPOT
from tests.projects import write_project

MODEL = """
criterion X for { h: Hall } during { t: Truck }: h.floor * h.lit
hard constraint Seen: not exists { h: Hall; h.floor == "icy" and not h.lit }
constraint Light: not exists { v: Vehicle; v.load > 7 }
property Loaded for { t: Truck }: always (t.load > 8 implies t.trailer)
"""

RECORDING = """\
{"t": 0, "kind": "appear", "id": "h", "type": "Hall", "values": {"floor": "dry", "lit": true}}
{"t": 1, "kind": "change", "id": "h", "values": {"floor": "wet"}}
{"t": 1, "kind": "appear", "id": "t", "type": "Truck", "values": {"load": 9, "trailer": true}}
{"t": 2, "kind": "change", "id": "h", "values": {"lit": false}}
{"t": 3, "kind": "end"}
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "field.jsonl").write_text(RECORDING)
    return write_project(tmp_path, DEPOT, MODEL)


def coverage(project, *options):
    return CliRunner().invoke(app, ["coverage", str(project), "--out", str(project / "out"), *options])


def test_a_recording_is_counted_with_no_output_folder(project):
    results = evaluate_traces(project, [project / "field.jsonl"])
    assert results.criteria == {"X": BoxCounts(boxes=6, infeasible=1, ahead=0, in_run=2)}
    assert results.traces[0].broken == ("Light",)
    assert set(results.coverage.witnesses.values()) == {str(project / "field.jsonl")}


def test_the_gate_is_on_the_tests_until_there_are_traces(project):
    generate_tests(project, out=project / "out", criterion="X")
    assert coverage(project, "--metric", "situation", "--fail-under", "100").exit_code == 0
    assert coverage(project, "--metric", "X", "--fail-under", "100").exit_code == 0
    assert coverage(project, "--fail-under", "100").exit_code == 1
    evaluate_traces(project, [project / "field.jsonl"], out=project / "out")
    assert coverage(project, "--metric", "situation", "--fail-under", "40").exit_code == 0
    failed = coverage(project, "--metric", "situation", "--fail-under", "41", "--json")
    assert failed.exit_code == 1
    assert json.loads(failed.stdout)["criteria"] == {"X": {"boxes": 6, "infeasible": 1, "ahead": 5, "in_run": 2}}
    shown = coverage(project).stdout.split("Not covered in any run")[1]
    assert "box X: h.floor = dry, h.lit = true" in shown and "h.floor = wet" not in shown


def test_a_hand_written_test_ticks_boxes(project):
    write_project(project, DEPOT, MODEL + 'test Mine { h: Hall; h.floor == "wet"; h.lit }')
    generate_tests(project, out=project / "out", strategies=["written"])
    left = measure_coverage(project, out=project / "out").uncovered
    assert "box X: h.floor = wet, h.lit = true" not in [gap.name for gap in left]


def test_an_empty_folder_and_a_misspelt_metric_are_errors(project):
    with pytest.raises(InputError, match="no tests or results"):
        measure_coverage(project, out=project / "out")
    evaluate_traces(project, [project / "field.jsonl"], out=project / "out")
    with pytest.raises(InputError, match="did you mean 'situation'"):
        measure_coverage(project, out=project / "out", metrics=["situations"])


def test_tests_of_an_older_model_and_tests_put_into_the_folder_are_counted_anew(project):
    generate_tests(project, out=project / "out", criterion="X")
    write_project(project, DEPOT, MODEL.replace("for { h: Hall }", 'for { h: Hall; h.floor == "dry" }'))
    assert measure_coverage(project, out=project / "out").criteria["X"].ahead == 2
    write_project(project, DEPOT, MODEL + "criterion Y for { v: Vehicle }: type(v)")
    assert measure_coverage(project, out=project / "out").criteria["Y"].ahead == 1
    (project / "out/tests/mine").mkdir()
    cart = {"id": "c", "type": "Cart", "values": {"load": 9}}
    (project / "out/tests/mine/context.json").write_text(json.dumps({"objects": [cart]}))
    assert measure_coverage(project, out=project / "out").criteria["Y"].ahead == 2
