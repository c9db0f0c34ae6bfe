"""Pictures and the report of a project with a map, a door, two robots, a mission, faults and an assumption."""

import json
from xml.etree import ElementTree

import pytest

import situate
from situate.report.wording import details, headline
from tests.floor_plans import in_world, two_rooms, write_site
from tests.report.conftest import at

pytestmark = pytest.mark.slow


WORLD = f"""
site "floor.yaml" {{ gate: Crate; {at("gate", 3, 1)}; gate.open == false }}
shape c: Crate when c.open: area(1 m, 1 m)
output Cart.lit
message stop()
message resume()
base {{ cart: Cart; {at("cart", 1, 1)} }}
behaviour Opens for {{ c: Crate }} {{ when occurs beep(): change c.open to true }}
mission Fetch "Get going" for 3 s {{ at 0.2 s: send go() }}
assume Released: always (occurs stop() implies eventually [0 s, 0.5 s] occurs resume())
tolerate {{ drop sensor lidar for 1 s }}
property Lit for {{ c: Cart }}: always (c.speed > 0.4 m/s implies c.lit or c.command.speed < 0.1 m/s or sent resume())
scenario Rests assuming Released {{ trigger {{ sent stop() }}
  assert within 1 s {{ SUT -> World: greet(_) }} }}
scenario Greets {{ trigger {{ P -> SUT: seen(g: Guest, _) }}
  assert within 1 s {{ SUT -> A: greet(g) }} }}
test Meet expect Greets {{
  Fetch
  other: Cart; {at("other", 1, 3)}
  drive other
  at 0 s: delay go by 0.3 s
  at 0 s: drop stop of other
  at 0.3 s: send go() to other
  at 0.4 s: send stop()
}}
"""
DRIVES = """
if any(message["name"] == "go" for message in messages):
    return {"command": {"speed": 0.5}, "actions": [{"name": "beep"}], "values": {"lit": True}}
return {"values": {"lit": False}} if t == 0 or t > 1.25 and observation["id"] == "cart" else {}
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    project = write_site(tmp_path_factory.mktemp("site"), WORLD, shades=two_rooms(), body=DRIVES)
    results = situate.run_project(project, out=project / "out", strategies=["written"], jobs=1, shrink=False)
    situate.draw_project(project, out=project / "out")
    return project / "out", results


@pytest.fixture
def page(browser, run):
    page = browser.new_page(offline=True)
    page.goto((run[0] / "report.html").as_uri())
    yield page
    page.close()


def test_the_page_holds_the_map_once_and_its_walls_lie_where_the_robots_meet_them(page):
    assert page.locator("#site-map").count() == 1
    is_wall = """(use, [x, y]) => {
        const [robot] = [...use.parentNode.querySelectorAll("[data-track]")].filter(one => one.textContent === "cart");
        const [, left, top] = JSON.parse(robot.dataset.track)[0];
        const place = new DOMPoint(left, top).matrixTransform(use.transform.baseVal.consolidate().matrix.inverse());
        return document.querySelector("#site-map").lastChild.isPointInFill(new DOMPoint(place.x + x, place.y + y));
    }"""
    plan = page.locator("#failure-1 use")
    assert [plan.evaluate(is_wall, [cells, 0]) for cells in (59.5, 60.5, 61.5)] == [False, True, False]


def test_the_replay_draws_a_door_by_its_state(page):
    gate = page.locator("#failure-1 [data-track]", has_text="gate").locator("polygon:visible")
    assert "dasharray" in gate.get_attribute("style")
    page.focus("#failure-1 input[type=range]")
    page.keyboard.press("Home")
    assert "dasharray" not in gate.get_attribute("style")


def test_a_failure_shows_faults_lost_and_late_messages_outputs_and_the_tests_roles(page):
    card = page.text_content("#failure-1")
    told = (
        "drop stop of other",
        "stop() is lost",
        "go(), sent at 0.2 s",
        "the assumption Released",
        "cart.command.speed",
    )
    assert [part for part in told if part not in card] == []
    assert page.locator("#failure-1 .happened g > title").all_text_contents() == ["false", "true", "false"]
    assert "cart is on the mission Fetch. other is driven by the same system. It expects Greets." in card


def test_excused_demands_and_unmet_expectations_are_told_as_such(run):
    _, results = run
    assert "1 run did not trigger what the test expects" in headline(results) and "event late" not in headline(results)
    assert any(
        "Released was broken at 0.9 s" in line and "excuses Rests" in line for line in details(results.traces[0])
    )


@pytest.mark.parametrize(
    ("file", "shown"),
    [
        ("site.svg", "gate"),
        ("missions/Fetch.svg", "at 0.2 s: send go() to cart"),
        ("behaviours/Opens.svg", "change c.open to true"),
        ("assumptions/Released.svg", "occurs stop()"),
        ("requirements/Rests.svg", "assuming Released"),
        ("requirements/Rests.svg", "sent stop()"),
        ("tests/Meet.svg", "other is driven by the same system"),
        ("tolerate.svg", "drop sensor lidar for 1 s"),
    ],
)
def test_draw_shows_each_part_of_the_world(run, file, shown):
    assert shown in " ".join(ElementTree.parse(run[0] / "pictures" / file).getroot().itertext())


def test_a_recording_is_replayed_in_the_site(run, tmp_path):
    values = dict(zip(("x", "y", "heading"), in_world(1, 1), strict=True)) | {"speed": 1, "lit": False}
    records = [
        {"kind": "appear", "t": 0, "id": "real", "type": "Cart", "values": values | {"command.speed": 1}},
        {"kind": "end", "t": 1},
    ]
    (tmp_path / "drive.jsonl").write_text("\n".join(map(json.dumps, records)))
    situate.evaluate_traces(run[0].parent, [tmp_path / "drive.jsonl"], out=tmp_path / "out")
    html = (tmp_path / "out" / "report.html").read_text()
    assert 'href="#site-map"' in html and ">gate</text>" in html
