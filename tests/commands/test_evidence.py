"""A run passes only on evidence: its events came, its subject moved, and there was a requirement to judge by."""

import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest

import situate
from situate.campaign.unmoved import unmoved_requirements
from situate.report.terminal import print_results
from tests import benches
from tests.benches import PYTHON, controller, project_with
from tests.projects import specification

pytestmark = pytest.mark.slow

BASE = "base for 1 s { hall: Hall; cart: Cart; hall at (0 m, 0 m, 0 deg); cart at (0 m, 0 m, 0 deg) }\n"
SLOW = "property Slow for { c: Cart }: always c.speed <= 0.6 m/s\n"
NEVER = "test Far { guest: Guest; guest at (3 m, 2 m, 0 deg); when cart.x > 4 m: disappear guest }\n"
PLAIN = "test Plain { guest: Guest; guest at (3 m, 2 m, 0 deg) }\n"
WRITTEN = PYTHON + 'files = []\n[generate]\nstrategies = ["written"]\n'
WAIVED = {"allow_inconclusive": True, "allow_untested": True}


def driving(folder, scn, speed=0.5, toml=WRITTEN):
    return project_with(folder, controller(f"return {{'command': {{'speed': {speed}}}}}"), BASE + scn, toml)


def run(project, **options):
    return situate.run_project(project, out=project.folder / "out", jobs=1, shrink=False, **options)


def said(project, results, capsys):
    """The errors in junit.xml, the page, and the terminal's text."""
    print_results(results)
    errors = ElementTree.parse(project.folder / "out/junit.xml").getroot().iter("error")
    page = (project.folder / "out/report.html").read_text(encoding="utf-8")
    return " ".join(error.get("message") for error in errors), page, capsys.readouterr().out


def test_a_written_test_whose_event_never_came_does_not_pass_by_any_command_or_option(tmp_path, capsys):
    project = driving(tmp_path, SLOW + NEVER)
    results = run(project, **WAIVED)
    assert all("event 1 (disappear guest) had not happened" in text for text in said(project, results, capsys))
    assert situate.simulate_tests(project, out=tmp_path / "out", jobs=1).runs[0].reused
    (tmp_path / "out/results.json").unlink()
    reported = situate.write_report(project, out=tmp_path / "out")
    evaluated = situate.evaluate_traces(project, tmp_path / "out" / results.traces[0].path)
    assert [one.status(**WAIVED) for one in (results, reported, evaluated)] == [3, 3, 3]
    searched = situate.falsify_tests(project, out=tmp_path / "out", budget=2, jobs=1)
    assert (searched.departed, searched.status(**WAIVED)) == (("Far",), 3)


def test_an_event_that_may_stay_away_lets_the_test_pass_also_once_it_is_drawn_in_eclipse(tmp_path):
    project = driving(tmp_path, SLOW + NEVER.replace("when", "maybe when"))
    assert run(project).status() == 0
    drawn = next(tmp_path.glob("out/tests/*/context.xmi")).read_text()
    for text, status in (drawn, 0), (drawn.replace('maybe="true"', 'maybe="false"'), 3):
        (tmp_path / "drawn.xmi").write_text(text)
        assert run(driving(tmp_path, SLOW, toml='tests = ["drawn.xmi"]\n' + WRITTEN)).status() == status


def test_a_violation_stands_without_the_event_and_its_kept_test_does_not_ask_for_it(tmp_path):
    project = driving(tmp_path, SLOW + NEVER, speed=1)
    assert run(project).status() == 1
    kept = situate.keep_test(project, "Far", out=tmp_path / "out")
    assert run(driving(tmp_path, SLOW)).status() == 0
    file = tmp_path / "kept" / f"{kept.test.id}.json"
    file.write_text(json.dumps(json.loads(file.read_text())).replace('"maybe": true', '"maybe": false'))
    assert run(driving(tmp_path, SLOW)).status() == 3


def test_a_generated_test_whose_event_stays_away_passes_and_covers_only_what_it_did(tmp_path):
    late = "scenario Late { initial { c: Cart }\n trigger { interim { c.speed > 0.9 m/s }; U -> SUT: go() }\n"
    project = driving(tmp_path, SLOW + late + "assert within 1 s { SUT -> U: beep() } }", toml=PYTHON)
    results = run(project, strategies=["minimal"])
    (trace,) = (trace for trace in results.traces if trace.missed)
    assert "Late is triggered" not in trace.covered and results.untested == ["Late"]
    assert results.status(allow_untested=True) == 0


def test_a_subject_that_never_moved_has_not_met_a_requirement_on_its_motion(tmp_path, capsys):
    project = driving(tmp_path, SLOW + PLAIN, speed=0)
    results = run(project)
    assert (results.unmoved, results.status(), results.status(allow_untested=True)) == (("Slow",), 4, 0)
    assert all("never moved" in text for text in said(project, results, capsys))
    assert situate.write_report(project, out=tmp_path / "out").status() == 4
    assert situate.falsify_tests(project, out=tmp_path / "out", budget=2, jobs=1).status() == 4


def test_a_project_without_a_requirement_does_not_pass(tmp_path, capsys):
    project = driving(tmp_path, PLAIN)
    results = run(project, **WAIVED)
    assert all("no requirement" in text for text in said(project, results, capsys))
    reported = situate.write_report(project, out=tmp_path / "out")
    evaluated = situate.evaluate_traces(project, tmp_path / "out" / results.traces[0].path)
    assert [one.status(**WAIVED) for one in (results, reported, evaluated)] == [3, 3, 3]


def test_under_pytest_each_of_these_is_an_error(tmp_path):
    driving(tmp_path / "missed", SLOW + NEVER)
    driving(tmp_path / "parked", SLOW + PLAIN, speed=0)
    driving(tmp_path / "empty", PLAIN)
    command = [sys.executable, "-m", "pytest", "-q", "--continue-on-collection-errors"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert "2 passed, 3 errors" in done.stdout, done.stdout
    assert all(words in done.stdout for words in ("did not run as written", "never moved", "has no requirement"))


def scenario(assertion):
    initial = "initial { c: Cart; g: Guest; gap(c, g) <= 1 m }"
    return f"scenario R {{ {initial}; trigger {{ U -> SUT: go() }}; assert within 1 s {{ {assertion} }} }}"


def always(formula):
    return f"property R for {{ c: Cart; g: Guest }}: always ({formula})"


@pytest.mark.parametrize(
    ("requirement", "enough"),
    [
        (always("gap(c, g) > 0 m"), "drove"),
        (always("c.speed > 1 m/s implies occurs beep()"), "drove"),
        (always("occurs go() implies abs(c.x) < 1 m"), "drove"),
        ("property R: always not exists { t: Thing; g: Guest; gap(t, g) <= 0 m }", "drove"),
        (scenario("SUT -> U: beep(); final { c.speed <= 0 m/s }"), "drove"),
        (scenario("neg { interim { gap(c, g) <= 0 m } }"), "drove"),
        (scenario("hold { distance(c, g) > 0.5 m } for 1 s"), "drove"),
        (always("eventually [0 s, 1 s] abs(bearing(c, g)) < 1 rad"), "turned"),
        (always("gap(c, g) < 1 m implies eventually [0 s, 1 s] occurs beep()"), "none"),
        (always("gap(c, g) < 1 m implies c.charge > 5 %"), "none"),
        (always("g.speed < 2 m/s"), "none"),
        (scenario("SUT -> U: beep()"), "none"),
        (scenario("alt { SUT -> U: beep() } else { interim { gap(c, g) > 1 m } }"), "none"),
    ],
)
def test_only_a_requirement_on_the_subjects_motion_needs_it_to_move(requirement, enough):
    model, motions = specification(benches.TURTLE, benches.SCN + requirement), ["none", "turned", "drove"]
    assert next(one for one in motions if not unmoved_requirements(model, ["none", one])) == enough
    assert not unmoved_requirements(model, [None])
