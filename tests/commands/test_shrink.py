import json
import math
import shutil

import pytest

import situate
from situate.model.scene import Scene
from situate.search.shrinking.rounding import rounder, roundings
from tests.projects import VACUUM, specification, write_project
from tests.yard import CONTROLLERS, files_in, write_yard
from tests.yard import situate as command

pytestmark = pytest.mark.slow

PARTY = """
test Party for 12 s {
  sofa: Sofa; table: Table; plant: Plant; cat: Cat; parent: Adult; kid: Child; tv: UsualNoise; crash: BreakingGlass
  crash.loudness == 83 dB
  parent owns cat
  distance(robot, parent) >= 2 m
  distance(robot, cat) >= 2 m
  robot nearBy kid
  sees(robot, kid)
  at 0.7 s: appear tv
  at 1.1 s: send pause()
  at 2.37 s: appear crash
  after 0.42 s: appear kid
  after 1.3 s: move parent until distance(parent, sofa) <= 1.5 m
  at 6 s: send resume()
}
"""

SHIFT = """
test Shift for 9 s {
  a: Worker; b: Worker; c: Worker
  cart nearBy b
  distance(cart, a) >= 5 m
  distance(cart, c) >= 5 m
  at 2.31 s: appear b
  after 1 s: disappear c
}
"""


@pytest.mark.long
def test_a_crowded_failure_of_distracted_shrinks_to_the_room_the_robot_a_being_and_a_noise(tmp_path):
    project = shutil.copytree(VACUUM, tmp_path / "vacuum")
    (project / "party.scn").write_text(PARTY)
    project, out = situate.open_project(project), tmp_path / "out"
    situate.generate_tests(project, out=out, strategies=["written"])
    (case,) = situate.shrink_failures(project, out=out, sut="distracted", tests=["Party"], jobs=1).cases
    assert (case.requirement, case.before.objects, case.minimal) == ("R2", 10, True)
    values = {item.id: item.values for item in case.objects}
    assert set(values) == {"room", "robot", "kid", "crash"} and values["crash"]["loudness"] % 10 == 0
    assert len(case.events) <= 2 and case.after.seconds < case.before.seconds
    scene = json.loads((out / case.scene).read_text())
    assert all(
        item["x"] == round(item["x"], 2) and round(math.degrees(item["heading"]), 6) % 1 == 0
        for item in scene["objects"]
    )
    for sut, verdict in ("distracted", "violated"), ("default", "satisfied"):
        situate.simulate_tests(project, out=out / "search/shrink", sut=sut, jobs=1)
        (trace,) = situate.write_report(project, out=out / "search/shrink", sut=sut).traces
        assert (trace.requirements["R2"].verdict, trace.broken) == (verdict, ())  # so the child has become an adult


def test_run_shows_a_shrunk_case_in_the_report_and_changes_nothing_else(tmp_path):
    project, files = situate.open_project(write_yard(tmp_path, SHIFT)), {}
    for name, options in {"plain": {"shrink": False}, "one": {"jobs": 1}, "two": {"jobs": 2}}.items():
        assert situate.run_project(project, out=tmp_path / "out", sut="silent", **options).status() == 1
        files[name] = files_in((tmp_path / "out").rename(tmp_path / name))
    assert files["one"] == files["two"]
    changed = {name for name, content in files["plain"].items() if files["one"][name] != content}
    assert changed == {"report.html", ".situate-files"}
    assert b"What it takes" in files["one"]["report.html"] and b"What it takes" not in files["plain"]["report.html"]


def test_two_kinds_from_one_test_get_a_context_each_and_the_waivers_of_the_run_stand(tmp_path):
    more = "test Pair { w: Worker; cart nearBy w }\nproperty Still for { c: Cart }: always c.speed <= 0.05 m/s\n"
    more += "property Unmet for { c: Cart }: always (c.speed > 9 m/s implies c.x > 0 m)"
    project, out = situate.open_project(write_yard(tmp_path, more)), tmp_path / "out"
    options = {"out": out, "sut": "silent", "tests": ["Pair"], "jobs": 1}
    situate.run_project(project, **options, shrink=False, allow_untested=True)
    verdicts = [(out / name).read_bytes() for name in ("junit.xml", "results.json")]
    cases = situate.shrink_failures(project, **options, budget=12).cases
    assert [(out / name).read_bytes() for name in ("junit.xml", "results.json")] == verdicts
    contexts = {
        case.requirement: json.loads((out / case.scene).with_name("context.json").read_text()) for case in cases
    }
    assert {name: len(context["objects"]) for name, context in contexts.items()} == {"Horn": 2, "Still": 1}


def test_a_failure_that_only_a_later_repeat_showed_is_shrunk(tmp_path):
    project, out = write_yard(tmp_path), tmp_path / "out"
    with (project / "cart.py").open("a") as source:
        source.write("import random\nSilent = lambda Silent=Silent: random.choice([Sound, Sound, Silent])()\n")
    traces = situate.run_project(project, out=out, sut="silent", repeats=6, shrink=False, jobs=1).traces
    assert traces[0].requirements["Horn"].verdict == "satisfied"
    assert len(situate.shrink_failures(project, out=out, budget=2).cases) == 1


def test_runs_that_broke_off_are_no_pass(tmp_path):
    result = situate.shrink_failures(write_yard(tmp_path), out=tmp_path / "out", sut="crashing", jobs=1)
    assert result.status() == 3 and "broke off" in result.warnings[0]


def test_the_budget_ends_the_shrinking_and_says_so(tmp_path):
    project, out = write_yard(tmp_path, SHIFT), tmp_path / "out"
    done = command("shrink", project, "--out", out, "--sut", "silent", "--test", "Shift", "--budget", 2, "--json")
    (case,) = json.loads(done.stdout)["cases"]
    assert (done.returncode, case["simulations"], case["minimal"]) == (1, 2, False)


def test_a_failure_that_is_mended_by_now_gives_a_warning_and_no_case(tmp_path):
    project, out = write_yard(tmp_path), tmp_path / "out"
    situate.run_project(project, out=out, sut="silent", shrink=False, jobs=1)
    with (project / "cart.py").open("a") as source:
        source.write("Silent = Sound\n")
    result = situate.shrink_failures(project, out=out)
    assert (result.kinds, result.cases) == (1, ()) and "did not happen again" in result.warnings[0]


@pytest.mark.parametrize(
    "more",
    [
        "always distance(c, w) >= 1.02 m\n test Way { w: Worker; 1 m <= w.x <= 1.3 m; w.y == 0 m }",
        "not always distance(c, w) <= 1.6 m\n test Way for 9 s { w: Worker; w at (1 m, 0 m, 0 deg) }",
    ],
)
def test_a_shrunk_case_is_one_that_a_mended_system_passes(tmp_path, more):
    """Neither a worker who is too near from the start nor a run that is too short to get away is the cart's fault."""
    more = more.replace("w: Worker;", "w: Worker; cart at (0 m, 0 m, 0 deg);")
    project, out = write_yard(tmp_path, f"property Apart for {{ c: Cart; w: Worker }}: {more}"), tmp_path / "out"
    options = {"out": out, "sut": "sound", "tests": ["Way"], "requirement": "Apart", "jobs": 1}
    assert situate.shrink_failures(project, **options).cases[0].minimal
    (project / "cart.py").write_text(CONTROLLERS.replace("0.1", "-0.1"))
    situate.simulate_tests(project, out=out / "search/shrink", sut="sound", jobs=1)
    assert situate.write_report(project, out=out / "search/shrink").requirements["Apart"].verdict == "satisfied"


def test_runs_that_passed_before_the_system_changed_are_no_pass(tmp_path):
    project, out = write_yard(tmp_path), tmp_path / "out"
    assert situate.shrink_failures(project, out=out, sut="sound", jobs=1).status() == 0
    (project / "cart.py").write_text(CONTROLLERS + "Sound = Silent\n")
    with pytest.raises(situate.InputError, match="has changed since"):
        situate.shrink_failures(project, out=out)


def test_an_unknown_requirement_is_refused(tmp_path):
    with pytest.raises(situate.InputError, match="did you mean 'Horn'"):
        situate.shrink_failures(write_yard(tmp_path), out=tmp_path / "out", requirement="horm")


@pytest.mark.parametrize(
    ("number", "expected"), [(2.37, [0, 2, 2.5, 2.4]), (83, [0, 100, 80, 85]), (-0.3, [0]), (0.0, []), (10, [0])]
)
def test_numbers_get_rounder_until_they_are_themselves(number, expected):
    assert list(rounder(number)) == expected


def test_the_arguments_of_a_message_are_rounded_but_for_a_goals_coordinates():
    text = "message goTo(x: m, volume: dB)\ntest T { at 0 s: send goTo(3.27 m, 61.3 dB) }"
    model = specification(":Cart a owl:Class .", text)
    scene = Scene(objects=(), events=model.tests["T"].events)
    rounded = [one for rounding in roundings(model, scene, [0]) for one in rounding(scene)]
    values = [[argument.value.value for argument in one.events[0].arguments] for one in rounded]
    assert values == [[3.27, 0], [3.27, 100], [3.27, 60], [3.27, 61]]


ERRAND = """
subject Cart; shape Cart: disc(0.3 m); message go(); message unload()
base { cart: Cart; cart at (0 m, 0 m) }
mission Errand for 9 s { at 0 s: send go(); at 4 s: send unload(); done when travelled(cart) >= 5 m }
property Eastward for { c: Cart }: always c.x >= -0.05 m
test Westward { Errand; cart.heading == 170 deg }
"""


def test_a_shrunk_mission_lasts_until_its_own_events_and_its_text_keeps_what_the_base_leaves_open(tmp_path):
    project = write_project(tmp_path, ":Cart a owl:Class .", ERRAND, '[sut.default]\npython = "cart.py:Silent"')
    (project / "cart.py").write_text(CONTROLLERS)
    situate.generate_tests(project, out=tmp_path / "out", strategies=["written"])
    (case,) = situate.shrink_failures(project, out=tmp_path / "out", jobs=1).cases
    assert case.after.seconds == 5
    assert "cart.heading == 170 deg" in case.text and "#" not in case.text
