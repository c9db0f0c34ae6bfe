"""What the report says and draws, read from its HTML."""

import json
import shlex

import pytest
from lxml import html
from msgspec.structs import replace

import situate
from situate.campaign.summing import results_of
from situate.model.verdict import Judgement, TraceResult
from situate.report.publish import write_page
from situate.report.reproducer import Reproducer
from situate.store.folder import OutputFolder
from tests.projects import write_project
from tests.yard import CLASSES, write_yard

MODEL = """
shape Cart: box(2 m, 1 m)
unit Cart.x: mm
unit Cart.heading: deg
action horn()
message beat()
property Slow for { c: Cart }: always c.speed <= 18 km/h
scenario Quiet { initial { c: Cart }; assert within 3 s { neg { SUT -> Horn: horn() } } }
criterion Fast for { c: Cart } hits 2: { c.speed > 1 m/s }
"""


def record(path, speed=6.0, messages=()):
    values = {"x": 0.0, "y": 0.0, "heading": 90.0, "speed": 0.0}
    records = [
        {"kind": "appear", "t": 0, "id": "cart", "type": "Cart", "values": values},
        {"kind": "change", "t": 1, "id": "cart", "values": {"x": 3000.0, "speed": speed}},
        *({"kind": "message", "t": t, "name": name} for t, name in messages),
        {"kind": "end", "t": 5},
    ]
    path.write_text("".join(f"{json.dumps(one)}\n" for one in records))
    return path


def page_of(out):
    return html.fromstring((out / "report.html").read_text(encoding="utf-8"))


def text_of(page, id):
    return " ".join(page.get_element_by_id(id).text_content().split())


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return situate.open_project(write_project(tmp_path_factory.mktemp("project"), CLASSES, MODEL))


def test_a_replay_is_in_metres_and_plots_the_value_against_its_limit(project, tmp_path):
    situate.evaluate_traces(project, record(tmp_path / "drive.jsonl"), out=tmp_path)
    page = page_of(tmp_path)
    (_, start, _, angle), (_, end, _, _) = json.loads(page.xpath("//@data-track")[0])
    corners = [pair.split(",") for pair in page.xpath("//*[@data-track]//polygon/@points")[0].split()]
    length = 2 * max(float(x) for x, _ in corners)
    assert angle == -90 and (end - start) / length == pytest.approx(3 / 2, abs=0.01)
    plot = page.find_class("happened")[0].text_content()
    assert "cart.speed in m/s" in plot and "18 km/h" in plot
    assert shlex.split(page.xpath("//pre")[0].text)[-1] == str(tmp_path / "drive.jsonl")


def test_failures_in_one_trace_each_have_their_own_stretch_of_it(project, tmp_path):
    situate.evaluate_traces(project, record(tmp_path / "drive.jsonl", messages=[(2.9, "horn")]), out=tmp_path)
    sliders = page_of(tmp_path).xpath("//input[@type='range']")
    assert [[float(one.get(key)) for key in ("min", "value", "max")] for one in sliders] == [[0, 0, 4.5], [0, 1, 2.5]]


def test_chatter_does_not_push_out_the_forbidden_message(project, tmp_path):
    chatter = [(1 + number / 200, ("beat", "noise")[number % 2]) for number in range(300)]
    situate.evaluate_traces(project, record(tmp_path / "drive.jsonl", 1.0, [*chatter, (2.9, "horn")]), out=tmp_path)
    happened = page_of(tmp_path).find_class("happened")[0]
    assert "--bad" in happened.xpath(".//text[. = 'horn()']/@style")[0]
    assert "261 further messages not shown" in happened.text_content()


def test_a_recording_is_judged_again_once_it_changes_and_stands_when_it_is_gone(project, tmp_path):
    assert situate.evaluate_traces(project, record(tmp_path / "drive.jsonl", 1.0), out=tmp_path).status() == 0
    record(tmp_path / "drive.jsonl")
    assert situate.write_report(project, out=tmp_path).status() == 1
    (tmp_path / "drive.jsonl").unlink()
    assert situate.write_report(project, out=tmp_path).status() == 1
    assert "There is no replay" in text_of(page_of(tmp_path), "failure-1")


def test_copies_of_a_trace_are_one_hit_in_a_heat_map(project, tmp_path):
    situate.evaluate_traces(project, [record(tmp_path / name) for name in ("a.jsonl", "b.jsonl")], out=tmp_path)
    assert [
        cell.text.strip() for cell in page_of(tmp_path).xpath("//table[@class='heat']//td[@class='failing']/a")
    ] == ["1 / 0"] * 2


@pytest.mark.parametrize(
    ("complete", "said", "unsaid"), [(True, "kept test", "broke off"), (False, "broke off", "kept")]
)
def test_a_kept_test_that_lapsed_is_told_from_a_run_that_broke_off(project, tmp_path, complete, said, unsaid):
    verdicts = dict.fromkeys(("Quiet", "Slow"), Judgement(verdict="satisfied" if complete else "inconclusive"))
    trace = TraceResult(path="runs/a/t1/1/trace.jsonl", error="some cause", complete=complete, requirements=verdicts)
    write_page(project, OutputFolder(tmp_path), results_of(project, [trace]))
    answer = text_of(page_of(tmp_path), "answer")
    assert said in answer and "some cause" in answer and unsaid not in answer and "Record for longer" not in answer


def test_the_command_reaches_the_sample_and_the_repeat_that_failed(project):
    runs = [
        TraceResult(
            path=f"runs/a/t1/{number + 1}/trace.jsonl", test="t1", sut="a", scene=f"scene-{number % 2 + 1}.json"
        )
        for number in range(6)
    ]
    results = replace(results_of(project, runs), seed=7)
    assert Reproducer(results, "p", "o")(runs[2]).endswith("--seed 7 --test t1 --samples 2 --repeats 2")
    assert Reproducer(replace(results, seed=None), "p", "o")(runs[2]).startswith("situate evaluate")


def test_the_answer_warns_of_tests_that_were_not_run_and_of_an_edited_controller(tmp_path):
    project, out = situate.open_project(write_yard(tmp_path)), tmp_path / "out"
    (test,) = (one.id for one in situate.generate_tests(project, out=out).tests if one.goals and "Horn" in one.why)
    (out / "tests/mine").mkdir()
    (out / "tests/mine/context.json").write_text('{"id": "mine"}')
    situate.run_project(project, out=out, tests=[test], jobs=1)
    assert not situate.write_report(project, out=out).outdated
    assert "1 of the folder's 2 tests has no trace" in text_of(page_of(out), "answer")
    (tmp_path / "cart.py").write_text((tmp_path / "cart.py").read_text().replace("horns}", "[]}"))
    assert situate.write_report(project, out=out).status() == 3
    assert "have changed since these runs" in text_of(page_of(out), "answer")
