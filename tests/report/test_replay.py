"""What a run's replay holds, and the bounds of the page that holds it."""

import base64
import json
import zlib
from dataclasses import replace
from itertools import accumulate

import pytest
from lxml import html

import situate
from situate.coverage.goals import list_goals
from situate.model.roads import Lane, RoadNetwork
from situate.report import packing, page_data
from situate.report.goal_wording import goal_words
from situate.report.publish import write_page
from situate.report.replay import reading
from situate.report.replay.ground import roads_of
from situate.report.replay.reader import ReplayReader
from situate.store.folder import OutputFolder
from tests.report.conftest import replay_of


def unpacked(page, id):
    return json.loads(zlib.decompress(base64.b64decode(page.get_element_by_id(id).text)))


def test_a_failure_has_its_demand_and_what_led_to_it(out):
    run = replay_of(out, "Snubbed")
    (finding,) = run.findings
    assert (finding.requirement, finding.t, finding.end, finding.binding) == ("Greets", 0.5, 1.5, {"g": "shy"})
    assert [(cause.role, run.marks[cause.mark].text[:9]) for cause in finding.causes] == [
        ("the last event with shy", "event 1, "),
        ("set it off", "seen(shy,"),
        ("was in force", "drop sens"),
        ("came meanwhile", "note(</sc"),
    ]


def test_an_event_that_never_came_names_the_condition_to_blame_and_how_near_it_was(out):
    run = replay_of(out, "Welcome")
    appearing, leaving = (mark for mark in run.marks if mark.kind == "event")
    assert (appearing.t, appearing.is_amiss, leaving.t, leaving.is_amiss) == (1, False, 3, True)
    curve = run.curves[0]
    assert (curve.title, curve.limits) == ("distance(cart, bold) in m", [(0.1, "0.1 m")])
    assert "`distance(cart, bold) < 0.1 m` never held; it came nearest at" in leaving.remark
    assert f"= {min(curve.series.values):.4g} m" in leaving.remark and "cart.lit" not in leaving.remark


def test_the_frames_are_the_traces_own_instants_and_values(out):
    trace = next(trace for trace in OutputFolder(out).results().traces if "Survey" in trace.names)
    _, *records = map(json.loads, (out / trace.path).read_text().splitlines())
    run = replay_of(out, "Survey")
    assert run.frames == sorted({record["t"] for record in records})
    series = next(track for track in run.tracks if track.id == "cart").values["x"]
    drawn = {run.frames[frame]: value for frame, value in zip(accumulate(series.steps), series.values, strict=True)}
    assert drawn == {
        one["t"]: one["values"]["x"] for one in records if one.get("id") == "cart" and "x" in one["values"]
    }


def test_demands_are_noted_with_the_run_and_a_trace_without_such_notes_gives_the_same(own_out):
    assert "demands" not in json.loads((own_out / "results.json").read_text())["traces"][0]
    folder = OutputFolder(own_out)
    assert all(map(ReplayReader(situate.open_project(own_out.parent), folder).stored_demands, folder.results().traces))
    noted = replay_of(own_out, "Welcome").requirements
    assert any(lane.demands and lane.closest for lane in noted)
    for receipt in own_out.glob("runs/*/*/*/run.json"):
        receipt.unlink()
    assert replay_of(own_out, "Welcome").requirements == noted


def test_a_trace_that_has_changed_or_is_gone_is_not_shown_under_its_old_verdicts(own_out):
    first, second = (
        own_out / trace.path for trace in OutputFolder(own_out).results().traces if "Snubbed" in trace.names
    )
    first.write_bytes(second.read_bytes())
    second.unlink()
    assert "changed since it was judged" in replay_of(own_out, "Snubbed", 1).problem
    assert "cannot be read" in replay_of(own_out, "Snubbed", 2).problem


def test_a_long_recording_is_thinned_to_its_end_and_keeps_the_instant_of_its_failure(out, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "FRAMES", 100)
    records = [{"kind": "appear", "t": 0, "id": "cart", "type": "Cart", "values": {"x": 0, "y": 0, "speed": 0}}]
    for step in range(1, 1000):
        values = {"x": step / 100, "speed": 0.7 if step == 777 else 0.1}
        records.append({"kind": "change", "t": step / 10, "id": "cart", "values": values})
    (tmp_path / "field.jsonl").write_text(
        "".join(f"{json.dumps(one)}\n" for one in [*records, {"kind": "end", "t": 100}])
    )
    situate.evaluate_traces(out.parent, [tmp_path / "field.jsonl"], out=tmp_path / "out")
    run = unpacked(html.parse(tmp_path / "out/report.html").getroot(), "replay-0")
    assert len(run["frames"]) < 200 and {0, 77.7, 77.8, 100} <= set(run["frames"])
    assert max(later - earlier for earlier, later in zip(run["frames"], run["frames"][1:], strict=False)) < 1.2
    assert 0.7 in run["tracks"][0]["values"]["speed"]["values"] and "too large to draw whole" in run["notes"][0]
    assert run["tracks"][0]["lidar"] is None  # the catalogue's is the simulator's, and not the real cart's


@pytest.mark.parametrize("limit", [("MOST_REPLAYS", 2), ("MOST_RECORDS", 60), ("MOST_BYTES", None)])
def test_past_its_bounds_the_page_holds_the_failing_runs_and_says_how_to_see_the_rest(own_out, monkeypatch, limit):
    name, most = limit
    two = sum(len(html.parse(own_out / "report.html").getroot().get_element_by_id(f"replay-{n}").text) for n in (0, 1))
    monkeypatch.setattr(packing, name, most or two + 200)
    monkeypatch.setattr(page_data, "MOST_ROWS", 5)
    folder = OutputFolder(own_out)
    write_page(situate.open_project(own_out.parent), folder, folder.results())
    page = html.parse(folder.page).getroot()
    rows = unpacked(page, "run-list")["runs"]
    assert len(rows) == 5 and [row["label"] for row in rows if "replay" in row] == ["Snubbed/1", "Snubbed/2"]
    told = " ".join(page.get_element_by_id("bound").text_content().split())
    assert "not those of the other 4" in told and "leaves out the best 1" in told
    assert f"situate view {own_out.parent} --out {own_out}" in told


def test_a_goal_or_box_with_a_failing_run_is_not_green(out):
    page = html.parse(out / "report.html").getroot()
    states = {goal["name"]: goal["state"] for goal in unpacked(page, "run-list")["goals"]}
    assert (states["Greets is triggered"], states["class Crate"]) == ("failing", "covered")
    boxes = {cell.get("class") for cell in page.xpath("//table[@class='heat']//td[a]")}
    assert boxes == {"failing", "run", "missed"}


def test_goals_are_worded_without_the_terms_of_coverage_theory(out):
    specification = situate.open_project(out.parent).specification
    words = {goal.name: goal_words(specification, goal) for goal in list_goals(specification)}
    assert words["Greets antecedent: triggered"] == "A run triggers Greets (“Greet each guest”), and keeps it"
    assert words["event appear"] == "An object appears during the run"
    assert not [text for text in words.values() if any(term in text for term in ("ufc", "naive", "antecedent"))]
    assert len(set(words.values())) == len(words)


def test_an_approach_names_those_that_it_gives_way_to():
    def lane(id, *shape, **more):
        return Lane(id=id, road=id, shape=shape, width=3.0, **more)

    main, side = lane("N_in", (0, 30), (0, 5), successors=("down",)), lane("E_in", (30, 0), (5, 0), successors=("in",))
    down = lane("down", (0, 5), (0, -5), junction="j", yields_to=())
    entering = lane("in", (5, 0), (2, 0), junction="j", successors=("across",))
    across = replace(entering, id="across", successors=(), yields_to=("down",))
    lanes = {one.id: one for one in (main, side, down, entering, across)}
    roads = roads_of(RoadNetwork(digest="", file="", lanes=lanes))
    assert [(one.name, one.x, one.y, one.gives_way_to) for one in roads.approaches] == [
        ("N", 0, 5, []),
        ("E", 5, 0, ["N"]),
    ]
    assert [one.gives_way for one in roads.lanes] == [None, None, False, None, True]
