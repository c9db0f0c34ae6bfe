"""Files that users have stored keep opening, with all that they hold and with the same verdicts.

`0.1/` was made by that release: three projects, each with the output folder `saved` less its pages, pictures and most
journals, and a PNML net. Samples are never regenerated or edited after their release. If one fails, mend the product;
for a new format, add the samples of the new release beside these.
"""

import json
import shutil
from pathlib import Path

import msgspec
import pytest

import situate

SAMPLES = Path(__file__).parent / "0.1"


@pytest.fixture(scope="module")
def yard():
    return situate.open_project(SAMPLES / "yard")


@pytest.fixture
def saved(tmp_path):
    return Path(shutil.copytree(SAMPLES / "yard/saved", tmp_path / "saved"))


def stored(path):
    return json.loads(path.read_bytes())


def verdicts(results):
    """Of each trace and requirement: the verdict, with when and for whom it failed."""
    return {
        (trace["test"], name): (one["verdict"], [(fail["triggered"], fail["binding"]) for fail in one["failures"]])
        for trace in results["traces"]
        for name, one in trace["requirements"].items()
    }


def assert_holds(new, old, path=""):
    """All that `old` says, though `new` may have further keys."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert key in new, f"{path}.{key}"
            assert_holds(new[key], value, f"{path}.{key}")
    elif isinstance(old, list):
        for number, (one, other) in enumerate(zip(new, old, strict=True)):
            assert_holds(one, other, f"{path}[{number}]")
    else:
        assert new == old, path


@pytest.mark.parametrize(
    ("pattern", "kind"),
    [
        ("*/saved/results.json", situate.Results),
        ("yard/kept/*.json", situate.Kept),
        ("yard/saved/search/*/shrunk.json", situate.Shrinkage),
        ("yard/saved/search/*/falsify.json", situate.Falsified),
        ("yard/saved/search/*/repair.json", situate.Repaired),
        ("yard/saved/search/*/weights.json", situate.WeightCoverage),
        ("yard/saved/search/*/assessment.json", situate.Assessment),
        ("yard/saved/search/*/explanations/*.json", situate.Explanation),
    ],
)
def test_a_result_opens_whole_as_its_public_type(pattern, kind):
    files = list(SAMPLES.glob(pattern))
    assert files
    for file in files:
        assert_holds(json.loads(msgspec.json.encode(msgspec.json.decode(file.read_bytes(), type=kind))), stored(file))


@pytest.mark.parametrize("name", ["yard", "lock"])
def test_traces_and_recordings_get_their_recorded_verdicts(name, yard):
    out = SAMPLES / name / "saved"
    recorded = stored(out / "results.json")
    paths = [out / trace["path"] for trace in recorded["traces"]]
    results = situate.evaluate_traces(yard if name == "yard" else SAMPLES / name, paths)
    assert verdicts(msgspec.to_builtins(results)) == verdicts(recorded)
    assert [list(trace.broken) for trace in results.traces] == [trace["broken"] for trace in recorded["traces"]]


def test_an_output_folder_is_reported_on_and_its_list_of_files_is_heeded(yard, saved):
    recorded = stored(saved / "results.json")
    results = situate.write_report(yard, out=saved)
    assert verdicts(msgspec.to_builtins(results)) == verdicts(recorded)
    assert_holds(msgspec.to_builtins(results.criteria), recorded["criteria"])
    assert results.seed == recorded["seed"]
    page = (saved / "report.html").read_text(encoding="utf-8")
    assert all(part in page for part in ("situate falsify", "situate assess", "What goes with"))
    (saved / "junit.xml").write_text("edited")
    with pytest.raises(situate.InputError, match="will not overwrite"):
        situate.write_report(yard, out=saved)


def test_a_newer_situate_does_not_outdate_the_runs(yard, saved):
    for receipt in saved.glob("runs/*/*/*/run.json"):
        receipt.write_text(json.dumps(stored(receipt) | {"bench": "as an older situate worked it out"}))
    results = situate.write_report(yard, out=saved)
    assert (results.outdated, results.unrun) == (False, ())


def test_scenes_run_to_their_recorded_verdicts(yard, saved):
    recorded = verdicts(stored(saved / "results.json"))
    shutil.rmtree(saved / "runs")
    situate.simulate_tests(yard, out=saved, jobs=1)
    now = verdicts(msgspec.to_builtins(situate.write_report(yard, out=saved)))
    assert {key: verdict for key, (verdict, _) in now.items()} == {key: one[0] for key, one in recorded.items()}


def test_tests_are_placed_again_with_all_their_parts_and_a_users_template(yard, saved):
    situate.concretise_tests(yard, out=saved, target="notes")
    for test in (SAMPLES / "yard/saved/tests").iterdir():
        context, scene = stored(test / "context.json"), stored(saved / "tests" / test.name / "scene.json")
        assert_holds(scene, {key: context[key] for key in ("objects", "events", "subject")})
        notes = (saved / "tests" / test.name / "notes/notes.txt").read_text()
        assert notes.startswith(f"north: cart among {len(context['objects'])} objects, with 4 walls")


def test_a_project_still_has_its_written_drawn_and_kept_tests(yard, tmp_path):
    """The drawn one is an .xmi file."""
    generated = {test.id: test for test in situate.generate_tests(yard, out=tmp_path).tests}
    (kept,) = map(stored, SAMPLES.glob("yard/kept/*.json"))
    assert_holds(stored(tmp_path / "tests" / kept["test"]["id"] / "context.json")["objects"], kept["test"]["objects"])
    assert sorted(len(test.events) for test in generated.values()) == [0, 0, 6]


def test_a_saved_metamodel_serves_as_the_ontology(tmp_path):
    shutil.copy(SAMPLES / "yard/saved/metamodel.ecore", tmp_path)
    (tmp_path / "situate.toml").write_text('[model]\nontology = "metamodel.ecore"')
    (tmp_path / "slow.scn").write_text("property Light for { c: Cart }: always c.load <= 50")
    (trace,) = (SAMPLES / "yard/saved/search/falsify").glob("runs/*/*/1/trace.jsonl")
    assert situate.evaluate_traces(tmp_path, trace).requirements["Light"].verdict == "violated"


def test_a_repairs_table_still_mends_the_failure(yard, saved):
    table = saved / "search/repair/repair.json"
    found = situate.falsify_tests(yard, out=saved, tests=["StepsOut"], adaptive=table, random=True, budget=2, jobs=1)
    assert (found.simulations, found.errors, found.failures) == (2, 0, ())


def test_a_table_of_runs_is_explained_whole(saved):
    (before,) = map(stored, saved.glob("search/repair/explanations/*.json"))
    after = situate.explain_outcome(saved / "search/repair", outcome=before["outcome"], lowest=True)
    assert (after.rows, after.mean) == (before["rows"], pytest.approx(before["mean"]))


def test_a_nets_folder_is_counted_and_its_system_is_still_understood(tmp_path):
    out = Path(shutil.copytree(SAMPLES / "lock/saved", tmp_path / "saved"))
    (sequence,) = map(stored, out.glob("tests/*/sequence.json"))
    assert situate.measure_coverage(SAMPLES / "lock", out=out).total.ahead == len(sequence["goals"])
    standings = situate.run_protocol(SAMPLES / "lock", out=out).requirements
    assert [name for name, standing in standings.items() if standing.verdict != "satisfied"] == ["net.invalid"]


def test_a_pnml_net_with_its_marks_has_its_states():
    space = situate.explore_net(SAMPLES / "nets/queue.net", to=["Full"])
    assert (space.states, space.path) == ("4", ("Put",) * 3)


def test_the_results_of_ros_recordings_are_reported_with_their_bags(tmp_path):
    out = Path(shutil.copytree(SAMPLES / "field/saved", tmp_path / "saved"))
    recorded = stored(out / "results.json")["traces"]
    results = situate.write_report(SAMPLES / "field", out=out)
    assert [trace["requirements"]["Halts"]["verdict"] for trace in recorded] == ["satisfied", "violated"]
    for new, old in zip(msgspec.to_builtins(results.traces), recorded, strict=True):
        assert (new["path"], new["sha256"], new["duration"]) == (old["path"], old["sha256"], old["duration"])
        assert verdicts({"traces": [new]}) == verdicts({"traces": [old]})
    assert (results.status(), results.sut, results.outdated) == (1, None, False)


def test_a_written_test_of_an_old_folder_still_answers_to_its_name(yard, saved):
    (run,) = situate.simulate_tests(yard, out=saved, tests=["StepsOut"], jobs=1).runs
    assert run.names == ("StepsOut",)
    assert situate.write_report(yard, out=saved).outdated is False
