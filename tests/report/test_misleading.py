"""What a reader could take for more, or for less, than the runs show."""

import shlex

import pytest
from lxml import html
from msgspec.structs import replace

import situate
from situate.campaign.summing import results_of
from situate.model.context import AbstractTest
from situate.model.verdict import Judgement, TraceResult
from situate.report.aims import Aims
from situate.report.junit import Waivers, junit
from situate.report.publish import write_page
from situate.report.wording import headline
from situate.search.shrinking.shrunk import Shrinkage
from situate.store.folder import OutputFolder
from tests import yard

MORE = """
message ping()
action pong()
scenario Pong { trigger { P -> SUT: ping() }; assert within 2 s { SUT -> P: pong() } }
criterion Fast for { c: Cart }: { c.speed > 1 m/s }
test Near { w: Worker; cart nearBy w }
test Pinged { at 0.5 s: send ping() }
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return situate.open_project(yard.write_yard(tmp_path_factory.mktemp("yard"), MORE))


def run_of(test, covered=(), **verdicts):
    judgements = {name: Judgement(verdict=verdicts.get(name, "untriggered")) for name in ("Horn", "Pong")}
    path = f"runs/a/{test}/1/trace.jsonl"
    return TraceResult(path=path, test=test, sut="a", complete=True, requirements=judgements, covered=covered)


def page_in(out):
    return html.fromstring((out / "report.html").read_text(encoding="utf-8"))


def page_of(project, results, out):
    write_page(project, OutputFolder(out), results)
    return page_in(out)


def test_one_failing_run_among_passing_ones_shows_in_its_box_and_in_the_totals(project, tmp_path):
    slow, fast = sorted(gap.name for gap in results_of(project, []).coverage.uncovered if gap.kind == "Fast")
    runs = [run_of("a", (slow, fast), Horn="satisfied"), run_of("b", (slow,), Pong="violated")]
    coverage = page_of(project, results_of(project, runs), tmp_path).get_element_by_id("coverage")
    boxes = {cell[0].get("title"): cell.get("class") for cell in coverage.xpath(".//table[@class='heat']//td[a]")}
    assert boxes == {slow: "failing", fast: "run"}
    assert coverage.xpath(".//a[@class='failed']/text()") == ["1", "1"]  # of the criterion, and of all


@pytest.mark.parametrize("doubt", [{"unmoved": ("Horn",)}, {"outdated": True}])
def test_a_requirement_is_not_green_where_the_answer_doubts_it(project, tmp_path, doubt):
    results = results_of(project, [run_of("a", Horn="satisfied")])
    assert len(page_of(project, results, tmp_path).find_class("badge satisfied")) == 2  # its card, and the evidence
    assert not page_of(project, replace(results, **doubt), tmp_path).find_class("badge satisfied")


@pytest.mark.parametrize(
    ("part", "why"),
    [
        ({"narrowed": "--budget 1"}, "the suite is narrowed by --budget 1"),
        ({"unrun": ("b",)}, "only part of the suite has run"),
        ({"stopped": "the time was up"}, "only part of the suite has run"),
        ({"seed": None, "simulator": "mujoco"}, "only the cases that a search has kept"),
    ],
)
def test_part_of_a_suite_does_not_call_a_requirement_never_tested(project, tmp_path, part, why):
    whole = replace(results_of(project, [run_of("a", Horn="satisfied")]), seed=0)
    results = replace(whole, **part)
    answer = page_of(project, results, tmp_path).get_element_by_id("answer").text_content()
    assert "never tested" not in answer and "Check the trigger" not in answer and "not tested here" in answer
    assert why in answer and why in headline(results) and why in junit(results, Waivers()).decode()


def test_the_whole_suite_does_call_it_so(project, tmp_path):
    results = replace(results_of(project, [run_of("a", Horn="satisfied")]), seed=0)
    assert page_of(project, results, tmp_path).findtext(".//h1") == "1 of 2 requirements was never tested"


def test_a_run_that_misses_the_aim_of_its_test_says_so(project):
    aims, why = Aims(project.specification), "Triggers Pong within 1 s of Horn."
    aimed = ("Pong during Horn", "class Worker")
    assert aims.unmet(why, aimed, run_of("a")) == "This run did not bring about “Pong during Horn”."
    assert aims.unmet(why, aimed, run_of("a", aimed[:1])) == ""
    quoted = aims.unmet("Triggers Pong in Go after stop.", ("Pong in Go", "Pong in Go after stop", *aimed), run_of("a"))
    assert quoted == "This run did not bring about “Pong in Go after stop”."
    assert aims.unmet("Drawn at random.", aimed, run_of("a")) == ""


def test_the_table_of_runs_says_so_too(project, tmp_path):
    test = AbstractTest(id="a", why="The smallest test in which Pong is triggered.", goals=("Pong is triggered",))
    OutputFolder(tmp_path).suite.write(test)
    page = page_of(project, results_of(project, [run_of("a")]), tmp_path)
    assert "This run did not bring about “Pong is triggered”." in page.get_element_by_id("matrix").text_content()


@pytest.mark.slow
def test_an_overlap_does_not_claim_that_the_answer_is_still_due(project, tmp_path):
    tests = situate.generate_tests(project, out=tmp_path, strategies=["combine"]).tests
    reasons = " ".join(test.why for test in tests)
    assert "Triggers Pong within 1 s of Horn, whether or not" in reasons and "awaits its answer" not in reasons


@pytest.mark.slow
def test_a_command_for_one_test_leaves_the_other_shrunk_cases(project, tmp_path):
    search = OutputFolder(tmp_path).search("shrink")
    options = {"out": tmp_path, "sut": "silent", "jobs": 1}

    def shrunk():
        cases = search.summary(Shrinkage).cases
        texts = (search.path / "shrunk.scn").read_text()
        assert all(case.text in texts and (tmp_path / case.trace).is_file() for case in cases)
        assert sorted(case.test for case in cases) == search.suite.ids()
        assert len(page_in(tmp_path).find_class("shrunk")) == 2
        return {case.requirement: case for case in cases}

    situate.run_project(project, strategies=["written"], **options)
    before = shrunk()
    command = shlex.split(page_in(tmp_path).xpath("//*[@id='failure-1']//pre")[0].text)
    situate.run_project(project, tests=[command[command.index("--test") + 1]], **options)
    assert shrunk() == before
    own = situate.shrink_failures(project, requirement="Pong", **options)
    assert [case.requirement for case in own.cases] == ["Pong"]
    assert shrunk()["Horn"] == before["Horn"] and search.summary(Shrinkage).kinds == 2
