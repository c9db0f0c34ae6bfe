"""Results say what they are evidence of."""

import shutil

import pytest

import situate
from situate.base.today import today
from situate.campaign.provenance import system_digest
from situate.campaign.systems import config_of
from situate.report.wording import evidence_lines
from tests.benches import PYTHON, controller, project_with


def test_results_name_the_date_the_project_and_the_system_with_its_parameters(handover):
    results, (system,) = handover.results, handover.results.systems
    assert (results.date, results.project) == (today(), "robot")
    assert (system.name, system.parameters, system.runs, system.first_run) == ("default", {"pace": 0.5}, 2, today())
    assert f"SHA-256 {system.sha256[:12]}, with pace = 0.5: 2 runs on {today()}" in evidence_lines(results)[1]


def test_field_recordings_stand_apart_from_runs_and_from_a_runs_bag(handover):
    simulator = handover.results.simulator
    assert [
        (one.origin, one.label, one.traces, one.requirements["Slow"].verdict) for one in handover.results.sources
    ] == [
        ("simulation", f"runs of default in {simulator}", 2, "violated"),
        ("simulation", f"saved runs of default in {simulator}", 1, "satisfied"),
        ("field", "Ward 3", 1, "satisfied"),
    ]


def test_a_label_and_the_runs_system_outlast_changes_to_the_project(handover, tmp_path, monkeypatch):
    shutil.copytree(handover.home / "common", tmp_path / "common")
    project = shutil.copytree(handover.folder, tmp_path / "robot")
    (project / "common.scn").write_text("property Moves for { c: Cart }: always c.speed >= 0 m/s")
    (project / "controller.py").write_text(controller())
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    results = situate.write_report(project, out=project / "out")
    assert (results.date, results.outdated, results.systems) == ("1970-01-02", True, handover.results.systems)
    assert [trace.label for trace in results.traces] == [trace.label for trace in handover.results.traces]


def test_a_recording_of_another_simulator_can_be_marked_as_one(handover):
    (trace,) = situate.evaluate_traces(handover.project, handover.home / "ward.jsonl", simulated=True).traces
    assert (trace.origin, trace.label) == ("simulation", "recordings")


@pytest.mark.parametrize(
    ("change", "is_same"),
    [
        ({"toml": PYTHON + "parameters = { pace = 2.0 }\n[simulation]\nstep = 0.2", "scn": "message more()"}, True),
        ({"source": controller("return {'command': {}}")}, False),
        ({"toml": PYTHON.replace(":Controller", ":Other")}, False),
    ],
)
def test_the_systems_hash_follows_its_code_and_not_its_place_parameters_or_model(tmp_path, change, is_same):
    projects = project_with(tmp_path / "one"), project_with(tmp_path / "other", **change)
    one, other = (system_digest(config_of(project)) for project in projects)
    assert (one == other) == is_same
