import json
import shutil
from xml.etree import ElementTree

import pytest

import situate
from situate.store.runs import StoredRuns
from tests.projects import VACUUM, write_project
from tests.yard import CONTROLLERS, files_in, write_yard

pytestmark = pytest.mark.slow

UNANSWERED = """\
{"t": 0, "kind": "appear", "id": "c", "type": "Cart", "values": {"x": 0, "y": 0}}
{"t": 0, "kind": "appear", "id": "w", "type": "Worker", "values": {"x": 1, "y": 0}}
{"t": 1, "kind": "message", "name": "seen", "args": {"who": "w"}}
{"t": 2.5, "kind": "message", "name": "horn", "args": {"who": "w"}}
{"t": 9, "kind": "end"}
"""
NEVER = "scenario Fast { initial { c: Cart; c.speed > 50 m/s }; assert within 1 s { final { c.speed < 1 m/s } } }"


@pytest.fixture(scope="module")
def passed(tmp_path_factory):
    project = write_yard(tmp_path_factory.mktemp("passed"))
    assert situate.run_project(project, out=project / "out", jobs=1).status() == 0
    return project


def outcomes(out):
    suites = ElementTree.parse(out / "junit.xml").getroot()
    return bool(int(suites.get("failures"))), bool(int(suites.get("errors")))


@pytest.mark.parametrize(
    ("sut", "more", "status", "junit"),
    [
        ("sound", "", 0, (False, False)),
        ("silent", NEVER, 1, (True, True)),
        ("crashing", "", 3, (False, True)),
        ("sound", NEVER, 4, (False, True)),
    ],
)
def test_the_status_and_the_junit_file_agree(tmp_path, sut, more, status, junit):
    results = situate.run_project(write_yard(tmp_path, more), out=tmp_path / "out", sut=sut, jobs=1)
    assert results.status() == status
    assert outcomes(tmp_path / "out") == junit
    assert results.status(allow_inconclusive=True, allow_untested=True) == (status if status < 4 else 0)


def test_the_stages_one_by_one_give_what_run_gives(tmp_path):
    project, whole, staged = write_yard(tmp_path), tmp_path / "whole", tmp_path / "staged"
    situate.run_project(project, out=whole, sut="silent", seed=3)
    situate.generate_tests(project, out=staged, seed=3)
    situate.concretise_tests(project, out=staged, seed=3)
    situate.simulate_tests(project, out=staged, sut="silent")
    situate.write_report(project, out=staged)
    assert (whole / "results.json").read_bytes() == (staged / "results.json").read_bytes()
    stored = json.loads((whole / "results.json").read_text())
    assert (stored["version"], stored["seed"], stored["sut"]) == (1, 3, "silent")
    assert stored["simulator"].startswith("mujoco") and len(stored["model"]) == len(stored["traces"][0]["sha256"]) == 64


def test_an_interrupted_campaign_leaves_no_pass_behind(tmp_path):
    def interrupt(stage, done, total):
        if done == 1:
            raise KeyboardInterrupt

    project, out = situate.open_project(write_yard(tmp_path)), tmp_path / "out"
    assert situate.run_project(project, out=out, samples=2, jobs=1).status() == 0
    with pytest.raises(KeyboardInterrupt):
        situate.simulate_tests(project, out=out, jobs=1, progress=interrupt)
    assert outcomes(out) == (False, True) and not (out / "report.html").exists()
    results = situate.write_report(project, out=out, allow_inconclusive=True, allow_untested=True)
    assert results.traces[0].test in results.unrun  # one of its two samples has run
    assert (results.status(allow_inconclusive=True, allow_untested=True), outcomes(out)) == (3, (False, True))


@pytest.mark.parametrize(
    ("file", "old", "new", "status"),
    [
        ("cart.py", "horns}", "[]}", 3),
        ("situate.toml", "cart.py:Sound", "cart.py:Silent", 3),
        ("model.scn", "shape Cart", "shape Thing: disc(1 m)\nshape Cart", 3),
        ("model.scn", "shape Cart", "property Calm for { c: Cart }: always c.speed < 9 m/s\nshape Cart", 0),
    ],
)
def test_runs_do_not_pass_for_a_system_or_a_world_that_has_changed(passed, tmp_path, file, old, new, status):
    project = shutil.copytree(passed, tmp_path / "yard")
    (project / file).write_text((project / file).read_text().replace(old, new))
    assert situate.write_report(project, out=project / "out").status() == status
    assert outcomes(project / "out") == (False, bool(status))


def test_a_controller_in_utf_16_is_told_to_be_saved_anew(tmp_path):
    (write_yard(tmp_path) / "cart.py").write_text(CONTROLLERS, encoding="utf-16")
    with pytest.raises(situate.InputError, match="UTF-8"):
        situate.run_project(tmp_path, out=tmp_path / "out")


def test_the_report_is_about_the_system_that_ran_last(tmp_path):
    project, out = write_yard(tmp_path), tmp_path / "out"
    assert situate.run_project(project, out=out, sut="sound").status() == 0
    situate.simulate_tests(project, out=out, sut="silent")
    assert situate.write_report(project, out=out).status() == 1
    assert situate.write_report(project, out=out, sut="sound").status() == 0


def test_a_recording_stays_in_the_results_and_follows_the_model(tmp_path):
    project, out, field = write_yard(tmp_path), tmp_path / "out", tmp_path / "field.jsonl"
    field.write_text(UNANSWERED)
    assert situate.evaluate_traces(project, field, out=out).status() == 1
    assert situate.run_project(project, out=out).status() == 1
    model = project / "model.scn"
    model.write_text(model.read_text().replace("within 1 s", "within 2 s"))
    assert situate.write_report(project, out=out).status() == 0
    field.unlink()
    model.write_text(model.read_text().replace("within 2 s", "within 1.2 s"))
    assert situate.write_report(project, out=out).status() == 3


def test_until_covered_adds_tests_for_the_boxes_that_no_run_ticked(tmp_path):
    criterion = "criterion Side for { c: Cart; w: Worker; c nearBy w }: { lateral(c, w) > 0 } * { ahead(c, w) > 0 }"
    project = write_yard(tmp_path, criterion)
    before = situate.run_project(project, out=tmp_path / "out")
    after = situate.run_project(project, out=tmp_path / "out", until_covered=True, budget=30)
    assert before.criteria["Side"].in_run < after.criteria["Side"].in_run == 4
    assert len(before.traces) < len(after.traces) <= 30
    assert len({trace.path for trace in after.traces}) == len(after.traces)


def test_until_covered_adds_nothing_for_a_system_that_always_crashes(tmp_path):
    results = situate.run_project(write_yard(tmp_path), out=tmp_path / "out", sut="crashing", until_covered=True)
    assert (len(results.traces), results.status()) == (1, 3)


def test_the_budget_bounds_all_the_tests_of_a_run(tmp_path):
    options = {"out": tmp_path / "out", "strategies": ["boundary"], "jobs": 1}
    assert len(situate.run_project(write_yard(tmp_path), budget=2, **options).traces) == 2
    assert len(situate.run_project(tmp_path, budget=2, until_covered=True, **options).traces) == 2


def test_a_written_test_is_run_and_kept_by_its_name(tmp_path):
    project, out = write_yard(tmp_path, "test Close { w: Worker; distance(cart, w) < 1 m }"), tmp_path / "out"
    (trace,) = situate.run_project(project, out=out, tests=["Close"], jobs=1).traces
    assert "Close" in json.loads((out / "tests" / trace.test / "context.json").read_bytes())["why"]
    assert situate.keep_test(project, "Close", out=out).requirements == ("Horn",)
    with pytest.raises(situate.InputError, match="did you mean 'Close'"):
        situate.simulate_tests(project, out=out, tests=["Clse"])


@pytest.mark.long
def test_the_vacuum_passes_and_covers_its_goals(tmp_path, emf_check):
    results = situate.run_project(VACUUM, out=tmp_path, jobs=2)
    assert results.status() == 0 and len(results.traces) >= 50
    total = results.coverage.total
    assert total.ahead == total.feasible - 2  # two goals lie outside the room, where no test may start
    assert total.in_run >= 0.95 * total.feasible
    emf_check(tmp_path / "metamodel.ecore", *tmp_path.glob("tests/*/context.xmi"))


@pytest.mark.long
def test_the_vacuum_has_the_same_files_on_any_number_of_workers(tmp_path):
    one, two = tmp_path / "one", tmp_path / "two"
    situate.run_project(VACUUM, out=two, jobs=1)
    two.rename(one)  # the report's commands name the folder
    situate.run_project(VACUUM, out=two, jobs=2)
    first, second = ({k: v for k, v in files_in(out).items() if not k.startswith(".")} for out in (one, two))
    assert first and [name for name in first.keys() | second.keys() if first.get(name) != second.get(name)] == []


def test_a_project_whose_ontology_imports_cora_runs(tmp_path, shared, emf_check):
    ward = """
    @prefix cora: <http://purl.org/ieee1872-owl/cora-bare#> .
    <http://example.org/test> owl:imports <http://purl.org/ieee1872-owl/cora> .
    :Courier a owl:Class ; rdfs:subClassOf cora:Robot .
    :Nurse a owl:Class ; owl:disjointWith cora:Robot .
    :Corridor a owl:Class ; owl:disjointWith :Nurse .
    """
    scenarios = """
    subject Courier
    shape Courier: disc(0.3 m); shape Nurse: disc(0.25 m); shape Corridor: walled area(12 m, 3 m)
    message seen(who: Nurse); action horn(who: Nurse)
    perceive seen(n) when { r: Robot; n: Nurse; sees(r, n, 2 m, 180 deg) }
    base for 4 s { corridor: Corridor; courier: Courier; corridor contains courier }
    constraint FewNurses: count { n: Nurse } <= 2
    scenario Warn { initial { r: Robot }; trigger { P -> S: seen(n: Nurse) }; assert within 1 s { S -> A: horn(n) } }
    """
    settings = '[generate]\nstrategies = ["minimal", "combine"]\n[sut.default]\npython = "courier.py:Sound"'
    project = write_project(tmp_path / "ward", ward, scenarios, settings)
    shutil.copytree(shared / "corpus/ontologies/cora", project / "cora", copy_function=shutil.copyfile)
    (project / "courier.py").write_text(CONTROLLERS)
    results = situate.run_project(project, out=tmp_path / "out")
    assert results.status() == 0 and results.requirements["Warn"].satisfied
    emf_check(tmp_path / "out/metamodel.ecore", *tmp_path.glob("out/tests/*/context.xmi"))


def test_run_passes_on_what_the_target_cannot_express(tmp_path):
    project = write_yard(tmp_path)
    (project / "templates").mkdir()
    (project / "templates" / "notes.txt.j2").write_text('{{ warn("there is no rain") }}')
    with (project / "situate.toml").open("a") as settings:
        settings.write('[target.mujoco]\ntemplates = "templates"')
    (trace,) = situate.run_project(project, out=tmp_path / "out", jobs=1).traces
    assert trace.warnings == ("in some scenes of this run, target mujoco: there is no rain",)


def test_tests_run_in_the_generators_order(tmp_path, monkeypatch):
    project, stored = write_yard(tmp_path), []
    write = StoredRuns.write
    monkeypatch.setattr(StoredRuns, "write", lambda runs, id, *rest: (stored.append(id.test), write(runs, id, *rest)))
    situate.run_project(project, out=tmp_path / "out", jobs=1, strategies=["minimal", "dense", "boundary"])
    order = json.loads((tmp_path / "out" / "goals.json").read_text())["order"]
    assert stored == order != sorted(order)
