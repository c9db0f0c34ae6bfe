"""`falsify`, `repair` and `weights` in MuJoCo, on a cart that brakes too late."""

import csv
import json
import shutil
import subprocess
import sys
from contextlib import contextmanager
from itertools import combinations

import pytest

import situate
from situate.campaign.workspace import Workspace
from situate.search import starting
from situate.search.evaluator import Candidate
from situate.search.space import SceneSpace, WeightSpace, first_scene
from situate.store.folder import OutputFolder
from tests import yard
from tests.benches import PYTHON, controller, project_with, scene_of, thing

pytestmark = pytest.mark.slow

MODEL = """
base for 2 s { cart: Cart; cart at (0 m, 0 m, 0 deg) }
test Blocked { crate: Crate; 1.2 m <= crate.x <= 2.2 m; -1.5 m <= crate.y <= 1.5 m; crate.heading == 0 deg }
test Free { guest: Guest; guest at (1 m, 1.2 m, 0 deg) }
property Clear for { c: Cart; k: Crate }: always gap(c, k) > 0.02 m
property Arrives for { c: Cart; g: Guest }: eventually [0 s, 1.9 s] c.x >= 1.3 m
objective Near for { c: Cart; k: Crate }: lowest gap(c, k)
objective Fast for { c: Cart }: highest c.speed
"""

SETTINGS = """files = []
parameters = { cruise = 0.8, caution = 0.25, idle = 1 }
tunable = { cruise = [0, 8], caution = [0, 1], idle = [0, 2] }
[generate]
strategies = ["written"]
"""

BRAKES = (
    "return {'command': {'speed': self.parameters['cruise'] * (min(sensors['lidar']) > self.parameters['caution'])}}"
)


@contextmanager
def open_evaluator(project, out, name, *, budget, **options):
    with Workspace(project, out, **options) as workspace, starting.open_evaluator(workspace, name, budget) as evaluator:
        yield evaluator


def suite_of(project, out, names, seed):
    return starting.tests_of(Workspace(project, out, seed=seed), names)


def cart(folder, body=BRAKES, model=MODEL, settings=SETTINGS):
    source = controller(body).replace("import os, random, sys, time", "")
    return project_with(folder, source, model, PYTHON + settings)


@pytest.fixture(scope="module")
def falsified(tmp_path_factory):
    project, out = cart(tmp_path_factory.mktemp("cart")), tmp_path_factory.mktemp("out")
    return project, out, situate.falsify_tests(project, out=out, budget=60, objectives=["Near"], jobs=1)


@pytest.fixture
def copied(falsified, tmp_path):
    return falsified[0], shutil.copytree(falsified[1], tmp_path / "out")


def test_falsify_keeps_failures_that_differ_and_a_record_of_every_run(falsified):
    _, out, result = falsified
    folder = out / "search" / "falsify"
    assert result.status() == 1 and [list(one.violated) for one in result.failures] == [["Clear"]] * 3
    scenes = [json.loads((folder / one.scene).read_text())["parameters"] for one in result.failures]
    assert all(max(abs(a[name] - b[name]) for name in a) >= 0.25 for a, b in combinations(scenes, 2))
    table = list(csv.DictReader((folder / "runs.csv").read_text().splitlines()))
    assert len(table) == result.simulations <= 60
    assert sum(row["violated.Clear"] == "1" for row in table) == result.tests[0].failing
    assert all(1.2 <= float(row["scene.crate.x"]) <= 2.2 for row in table if row["objective.Near"])
    curve = json.loads((folder / "history.json").read_text())["curves"]["Blocked"]
    assert curve[-1][1] == min(float(row["objective.Near"] or 9) for row in table) == result.tests[0].worst["Near"]
    assert result.tests[1].simulations == 1, "a test that leaves nothing open is run once"


def test_the_kept_failures_replay_with_the_ordinary_commands(copied):
    project, out = copied
    folder = out / "search" / "falsify"
    before = {name: trace for name, trace in yard.files_in(folder / "runs").items() if name.endswith(".jsonl")}
    assert not any(run.reused for run in situate.simulate_tests(project, out=folder, jobs=1).runs)
    assert before.items() <= yard.files_in(folder / "runs").items()
    assert situate.write_report(project, out=folder).requirements["Clear"].violated == 3


def test_an_interrupted_search_resumes_to_the_same_files_on_any_number_of_workers(falsified, tmp_path):
    project, out, result = falsified
    simulated = []

    def interrupt(stage, done, total):
        if stage == "falsify" and done == 4:
            raise KeyboardInterrupt

    options = {"out": tmp_path, "budget": 60, "objectives": ["Near"]}
    with pytest.raises(KeyboardInterrupt):
        situate.falsify_tests(project, **options, jobs=1, progress=interrupt)
    assert situate.falsify_tests(project, **options, jobs=2, progress=lambda *call: simulated.append(call)) == result
    assert sum(total == 60 for _, _, total in simulated) == result.simulations - 4
    files, expected = (yard.files_in(folder / "search" / "falsify") for folder in (tmp_path, out))
    assert files | {".situate-files": 0} == expected | {".situate-files": 0}


def test_the_journal_is_not_used_once_the_controller_or_a_requirement_has_changed(tmp_path):
    def scored(**changes):
        with open_evaluator(cart(tmp_path, **changes), tmp_path / "out", "try", budget=1, jobs=1) as evaluator:
            first, again = evaluator.run([Candidate(scene_of(thing("Crate", 1.5)))] * 2 + [Candidate(scene_of())])
            assert first == again and not evaluator.reused
            return first

    assert scored().violated == ["Clear"]
    assert scored(model=MODEL.replace("> 0.02 m", ">= 0 m")).passed
    assert scored(body="return {}").objectives == {"Fast": 0, "Near": 0.8}


@pytest.mark.long
def test_a_repair_holds_in_an_ordinary_run_and_its_table_serves_a_further_search(copied, tmp_path):
    project, out = copied
    result = situate.repair_weights(project, out=out, objective="Near", budget=150, jobs=1)
    assert result.status() == 0 and len(result.failures) >= 3 and result.guards >= 1
    assert result.weights["caution"] > 0.25 and "idle" not in result.weights, "going slower would break Arrives"
    weights = ", ".join(f"{name} = {value}" for name, value in (result.present | result.weights).items())
    mended = cart(tmp_path, settings=SETTINGS.replace("cruise = 0.8, caution = 0.25, idle = 1", weights))
    shutil.copytree(out / "search" / "falsify", both := tmp_path / "both")
    free = next(path.parent for path in out.glob("tests/*/context.json") if "Free" in path.read_text())
    shutil.copytree(free, both / "tests" / free.name)
    situate.concretise_tests(mended, out=both, tests=[free.name])
    situate.simulate_tests(mended, out=both, jobs=1)
    assert situate.write_report(mended, out=both).status() == 0

    assert len(result.table) == len(result.failures)
    table = out / "search" / "repair" / "repair.json"
    situate.falsify_tests(project, out=out, tests=["Blocked"], adaptive=table, budget=8, failures=9, jobs=1)
    allowed = [result.present | row.weights for row in result.table]
    for row in csv.DictReader((out / "search" / "falsify" / "runs.csv").read_text().splitlines()):
        assert {name: float(row[f"weight.{name}"]) for name in result.present} in allowed


def test_weights_that_only_keep_a_requirement_from_triggering_are_no_repair(tmp_path):
    model = MODEL.partition("\ntest")[0] + "\ntest Drive { cart.speed == 0 m/s }\n"
    project = cart(tmp_path, model=model + "property Beeps for { c: Cart }: always (c.x > 1 m implies occurs beep())")
    result = situate.repair_weights(project, out=tmp_path / "out", budget=16, jobs=1)
    assert (result.status(), result.table) == (1, ()) and "triggered less" in result.warnings[0]


def test_only_a_failure_that_a_small_change_avoids_is_kept_as_avoidable(copied):
    project, out = copied
    options = {"out": out, "tests": ["Blocked"], "avoidable": True, "failures": 1, "budget": 30, "jobs": 1}
    (failure,) = situate.falsify_tests(project, **options).failures
    assert not failure.weights and 0 < WeightSpace(project.settings.sut["default"]).size(failure.avoided_by) <= 0.2
    unavoidable = situate.falsify_tests(project, **options, change=0.002)
    assert not unavoidable.failures and unavoidable.status() == 1
    suite = OutputFolder(out).search("falsify").suite
    assert not suite.ids() and len(suite.ids(retired=True)) == 1, "the earlier search's failure is not lost"


def test_weights_can_be_drawn_along_with_the_scenes(copied):
    project, out = copied
    result = situate.falsify_tests(project, out=out, tests=["Free"], weights=True, random=True, budget=9, jobs=1)
    table = list(csv.DictReader((out / "search" / "falsify" / "runs.csv").read_text().splitlines()))
    assert len({row["weight.caution"] for row in table}) == len(table) > 2
    assert all(failure.weights for failure in result.failures)


def test_weight_coverage_shows_the_weights_that_matter_and_fails_for_one_that_does_not(copied):
    project, out = copied
    done = yard.situate("weights", project.folder, "--out", out, "--budget", 40, "--jobs", 1, "--json")
    weights = json.loads(done.stdout)["weights"]
    assert done.returncode == 4 and not any(weights["idle"].values()) and all(weights["cruise"].values())
    assert (out / "search" / "weights" / weights["caution"]["path"]["scene"]).is_file()


def test_chance_in_the_controller_covers_no_weight(tmp_path):
    project = cart(tmp_path, "import os; return {'command': {'speed': os.urandom(1)[0] / 255}}")
    result = situate.cover_weights(project, out=tmp_path / "out", budget=14, search=False, jobs=1)
    assert result.status() == 4 and not any(result.weights["idle"].values()) and "two runs differ" in result.warnings[0]


def test_a_failure_that_goes_by_itself_is_neither_repaired_nor_avoidable(tmp_path):
    """The cart bolts in its very first run, and never again."""
    body = f"""
        import os
        if not t:
            self.bolts = not os.path.exists({str(tmp_path / "warm")!r})
            os.makedirs({str(tmp_path / "warm")!r}, exist_ok=True)
        return {{'command': {{'speed': 0.8 * self.bolts}}}}
    """
    model = MODEL.partition("\ntest")[0] + "\ntest Wait { cart.speed == 0 m/s }\n"
    project = cart(tmp_path, body, model + "property Stays for { c: Cart }: always c.x < 0.1 m")
    repaired = situate.repair_weights(project, out=tmp_path / "one", budget=6, jobs=1)
    assert (repaired.status(), repaired.table) == (3, ()) and "may be luck" in repaired.warnings[-1]
    (tmp_path / "warm").rmdir()
    found = situate.falsify_tests(project, out=tmp_path / "two", avoidable=True, failures=1, budget=6, jobs=1)
    assert (found.status(), found.failures) == (1, ()) and "seemed to avoid" in found.warnings[-1]


def test_tests_that_the_budget_does_not_reach_are_reported(copied):
    project, out = copied
    assert "1 of the 2 tests were never run" in situate.falsify_tests(project, out=out, budget=1, jobs=1).warnings[0]


def test_runs_that_break_off_are_no_pass(tmp_path):
    project = cart(tmp_path, "raise RuntimeError('flat tyre')")
    result = situate.falsify_tests(project, out=tmp_path / "out", jobs=1)
    assert result.status() == 3 and "flat tyre" in result.warnings[0] and result.simulations < 30
    assert situate.repair_weights(project, out=tmp_path / "out", jobs=1).status() == 3


@pytest.mark.parametrize(
    ("formula", "waiver", "status"),
    [
        ("always (c.x > 9 m implies occurs beep())", "allow_untested", 4),
        ("always c.height > 0 m", "allow_inconclusive", 3),
    ],
)
def test_finding_no_failure_of_a_requirement_that_was_never_judged_is_no_pass(tmp_path, formula, waiver, status):
    project = cart(tmp_path, model=f"{MODEL}property Idle for {{ c: Cart }}: {formula}")
    result = situate.falsify_tests(project, out=tmp_path / "out", tests=["Free"], requirement="Idle", jobs=1)
    assert (result.status(), result.untested) == (status, ("Idle",)) and result.status(**{waiver: True}) != status


def test_falsify_finds_a_failure_that_takes_a_value_within_the_tests_range(tmp_path):
    model = MODEL.replace("test Free {", "test Free { 10 % <= cart.charge <= 90 %;")
    model += "property Charged for { c: Cart }: always (c.charge > 85 % implies c.speed < 0.1 m/s)"
    project, out = cart(tmp_path, model=model), tmp_path / "out"
    (failure,) = situate.falsify_tests(project, out=out, tests=["Free"], failures=1, budget=30, jobs=1).failures
    scene = json.loads((out / "search" / "falsify" / failure.scene).read_text())
    assert 85 < next(one for one in scene["objects"] if one["id"] == "cart")["values"]["charge"] <= 90


def test_parameters_that_the_test_pins_are_not_searched(falsified):
    project, out, _ = falsified
    (test,) = suite_of(project, out, ["Blocked"], 0)
    assert SceneSpace(project.specification, test, 0).names == ["crate.x", "crate.y"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tests": ["Blocket"]}, "did you mean 'Blocked'"),
        ({"objectives": ["near"]}, "did you mean 'Near'"),
        ({"requirement": "Near"}, "no requirement 'Near'"),
        ({"avoidable": True, "weights": True}, "only one of"),
        ({"budget": 0}, "budget must be"),
        ({"change": float("nan")}, "above 0"),
        ({"adaptive": "nowhere.json"}, "cannot read"),
    ],
)
def test_bad_options_are_refused_and_lose_nothing(copied, options, message):
    project, out = copied
    before = yard.files_in(out)
    with pytest.raises(situate.InputError, match=message):
        situate.falsify_tests(project, out=out, **options)
    assert yard.files_in(out) == before


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("idle = [", "idel = [", "did you mean 'idle'"),
        ("[0, 8]", "[8, 0]", "from a lower number"),
        ("[0, 8]", "[1, 8]", "outside its range"),
        ("tunable", "# tunable", "no tunable parameters"),
        ("lowest gap(c, k)", "lowest c.speed > 0", "expected a number"),
        ("objective Near", "objective Clear", "is a requirement"),
    ],
)
def test_faulty_ranges_and_objectives_are_named(tmp_path, old, new, message):
    with pytest.raises(situate.InputError, match=message):
        project = cart(tmp_path, model=MODEL.replace(old, new), settings=SETTINGS.replace(old, new))
        situate.repair_weights(project, out=tmp_path / "out")


@pytest.mark.parametrize(
    ("library", "module"), [("pymoo", "search.optimiser"), ("highway_env", "simulate.adapters.highway")]
)
def test_a_missing_extra_gives_the_command_that_installs_it(library, module):
    code = f"import sys; sys.modules['{library}'] = None; import situate.{module}"
    assert (
        "install the extra [search]"
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )


@pytest.mark.long
def test_the_planner_passes_its_suite_and_one_repair_removes_an_avoidable_collision_of_each_test(tmp_path):
    situate.init_project(project := tmp_path / "planner", example="planner")
    out = tmp_path / "out"
    assert situate.run_project(project, out=out).status() == 0
    found = situate.falsify_tests(project, out=out, avoidable=True, requirement="NoCollision", failures=1, budget=1000)
    assert len({failure.test for failure in found.failures}) == 7
    done = yard.situate("repair", project, "--out", out)
    assert done.returncode == 0 and "failing scenes: 7; others: 7" in done.stdout
    with open_evaluator(opened := situate.open_project(project), out, "timid", budget=1, jobs=1) as evaluator:
        scene = first_scene(opened.specification, *suite_of(opened, out, ["Oncoming"], 0), 0)
        (timid,) = evaluator.run([Candidate(scene, {"proximity": 5, "progress": 0.2, "deceleration": 0.2})])
    assert timid.violated == ["Progress"], "too much caution is no repair"


def test_a_run_that_read_an_unlisted_file_is_not_resumed(tmp_path):
    reading = (
        "class Controller:\n    def step(self, o):\n        return {'command': {'speed': float(open(PACE).read())}}"
    )
    project = project_with(tmp_path, f"PACE = {str(tmp_path / 'pace.txt')!r}\n{reading}")
    for pace in "0.1", "0.5":
        (tmp_path / "pace.txt").write_text(pace)
        with open_evaluator(project, tmp_path / "out", "try", budget=1, jobs=1, resume=True) as evaluator:
            (score,) = evaluator.run([Candidate(scene_of())])
            assert score.error is None and not evaluator.reused
