import math
import os
import shutil
import subprocess
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from xml.etree import ElementTree

import pytest
import shapely
import xmlschema
import yaml
from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.model import event as ev
from situate.model import expression as e
from situate.placement.scene import place
from situate.targets.render import Renderer
from situate.targets.settings import TargetSettings
from tests.placement.cases import by_id, case, figure

ODD = "Zoë \"<b>&'猫"
FLAT = f"""
    room: Room; hall: Hall; door: Door; lane: Zone
    room at (0 m, 0 m, 0 deg); hall at (3 m, 0 m, 0 deg); door at (3 m, 1 m, 0 deg); lane at (0 m, -5 m, 30 deg)
    robot: Robot; `{ODD}`: Person; world: Crate; `猫`: Wedge; `犬`: Sofa; n: Noise; late: Child
    robot inside room; `{ODD}` inside hall; world inside room; `猫` inside room; `犬` inside room; late inside room
    at 1.5 s: move `{ODD}` until distance(robot, `{ODD}`) < 1 m
    after 1 s: send ping()
    when distance(robot, late) <= 1.5 m and (robot.speed > 0.1 m/s or gap(robot, world) < 1 m): appear late
    after 2 s: disappear late
    when sees(robot, n): disappear n
    at 3 s: drop ping for 1 s
"""
CATALOGUES = {
    "gazebo": {"Thing": "primitive", "Person": {"height": 1.7}},
    "openscenario": {
        "Thing": "object",
        "Robot": "vehicle",
        "Person": "pedestrian",
        "Zone": {"type": "road", "lanes": 3},
    },
    "nav2": {"Thing": "obstacle", "Sofa": "unmapped"},
}


@cache
def scene():
    specification, test = case(FLAT)
    objects = tuple(replace(item, values={"label": ODD}) if item.id == "world" else item for item in test.objects)
    named = e.Compare("==", e.Read("world", "label"), e.Constant(ODD * 2))
    events = (*test.events, ev.Change("world", "label", ODD * 2, at=4), ev.Disappear("world", when=named))
    return place(specification, replace(test, id=ODD, objects=objects, events=events), 1)


def export(target, placed=None, **settings):
    settings = TargetSettings(**{"catalogue": CATALOGUES[target], **settings})
    renderer = Renderer(case(FLAT)[0], target, {target: settings}, Path("situate.toml"))
    return renderer.render(placed or scene()), "\n".join(map(str, renderer.warnings))


def scenes():
    return [(scene(), {}), (scene(), {"catalogue": {}}), (place(*case("n: Noise"), 0), {})]


def sdf_complaints(text, folder):
    if not shutil.which("ign") and "SITUATE_SHARED" not in os.environ:
        pytest.skip("'ign sdf' is not installed")
    (folder / "world.sdf").write_text(text, encoding="utf-8")
    done = subprocess.run(["ign", "sdf", "-k", folder / "world.sdf"], capture_output=True, text=True, timeout=60)
    lines = (done.stdout + done.stderr).splitlines()
    return [line for line in lines if "Error [" in line or "Warning" in line] + ["invalid"] * ("Valid." not in lines)


def test_gazebo_accepts_the_world(tmp_path):
    for placed, settings in scenes():
        text = export("gazebo", placed, **settings)[0]["world.sdf"]
        assert sdf_complaints(text, tmp_path) == []
    assert sdf_complaints(text.replace('name="n"', 'name="_ground"'), tmp_path)


def test_gazebo_models_stand_where_the_scene_says():
    world = ElementTree.fromstring(export("gazebo")[0]["world.sdf"])
    models = {tag.get("id"): model for model in world.iter("model") for tag in model.iter("{urn:situate}object")}
    for id, item in by_id(scene()).items():
        pose = [float(number) for number in models[id].findtext("pose").split()]
        assert pose == [item.x, item.y, -100 if id == "late" else 0, 0, 0, item.heading]
    body = models[ODD].find(".//collision[@name='body_collision']")
    top = float(body.findtext("pose").split()[2]) + float(body.findtext(".//length")) / 2
    assert top == pytest.approx(1.7)
    assert models["room"].find(".//collision") is None


def test_gazebo_plays_timed_events_and_warns_of_the_rest():
    files, warnings = export("gazebo")
    cues = [cue for cue in ElementTree.fromstring(files["world.sdf"]).iter("plugin") if cue.find("input") is not None]
    times = {
        cue.findtext("output"): int(cue.findtext("input/match[1]")) + int(cue.findtext("input/match[2]")) / 1e9
        for cue in cues
        if cue.find("input/match") is not None
    }
    walker = by_id(scene())[ODD]
    way = shapely.LineString([(walker.x, walker.y), *scene().walks[0].waypoints])
    assert [time for text, time in times.items() if "ping()" in text] == [pytest.approx(2.5 + way.length, abs=1e-3)]
    waiting = [(cue.find("input").get("topic"), cue.findtext("delay_ms")) for cue in cues if cue.findtext("delay_ms")]
    assert ("/situate/trigger/event2", "2000") in waiting
    assert "sees(robot, n)" in warnings and "/situate/trigger/event4" in warnings and "'drop'" in warnings


@cache
def schema(name):
    return xmlschema.XMLSchema11(str(distribution("scenariogeneration").locate_file(f"schemas/{name}.xsd")))


def test_asam_schemas_accept_the_scenario_and_the_road():
    for placed, settings in scenes():
        files = export("openscenario", placed, **settings)[0]
        schema("OpenSCENARIO_1_2").validate(files["scenario.xosc"])
        schema("opendrive_17_core").validate(files["road.xodr"])
    assert not schema("OpenSCENARIO_1_2").is_valid(files["scenario.xosc"].replace("TeleportAction", "Teleport"))


def test_openscenario_refers_only_to_what_it_declares():
    root = ElementTree.fromstring(export("openscenario")[0]["scenario.xosc"])
    for reference, tag in (
        ("entityRef", "ScenarioObject"),
        ("variableRef", "VariableDeclaration"),
        ("storyboardElementRef", "Event"),
    ):
        declared = [element.get("name") for element in root.iter(tag)]
        used = {element.get(reference) for element in root.iter() if reference in element.attrib}
        assert used and used <= set(declared) and len(set(declared)) == len(declared)


def test_openscenario_holds_every_event_with_its_trigger():
    files, warnings = export("openscenario")
    root = ElementTree.fromstring(files["scenario.xosc"])
    move, send, appear, leave, unseen, _, change, relabelled = root.iter("Event")
    assert move.find(".//SimulationTimeCondition").get("value") == "1.5"
    assert float(move.findall(".//WorldPosition")[-1].get("x")) == scene().walks[0].waypoints[-1][0]
    assert send.find(".//StoryboardElementStateCondition").get("storyboardElementRef") == move.get("name")
    groups = [[one[0].tag for one in group.iter("EntityCondition")] for group in appear.iter("ConditionGroup")]
    assert groups == [["DistanceCondition", "SpeedCondition"], ["DistanceCondition", "RelativeDistanceCondition"]]
    assert {condition.get("delay") for condition in leave.iter("Condition")} == {"2.0"}
    assert "late" not in [private.get("entityRef") for private in root.iter("Private")]
    assert change.find(".//SetAction").get("value") == relabelled.find(".//VariableCondition").get("value") == ODD * 2
    assert (
        f"'sees(robot, n)'; its event waits for the variable {unseen.find('.//VariableCondition').get('variableRef')}"
        in warnings
    )
    assert "'send' event" in warnings and "'drop' event" in warnings


def test_a_road_covers_its_area():
    road = ElementTree.fromstring(export("openscenario")[0]["road.xodr"]).find("road[@name='lane']")
    start = road.find(".//geometry")
    assert (float(start.get("x")), float(start.get("y"))) == pytest.approx((-math.sqrt(3) / 2, -5.5))
    left, right = (
        sum(float(width.get("a")) for width in road.findall(f".//{side}//width")) for side in ("left", "right")
    )
    offset = float(road.find(".//laneOffset").get("a"))
    assert (offset + left, offset - right) == pytest.approx((1, -1))


def test_the_nav2_map_shows_what_stands_still():
    files, warnings = export("nav2")
    meta, (kind, columns, rows, top, *cells) = yaml.safe_load(files["map.yaml"]), files["map.pgm"].split()
    assert (kind, top, len(cells)) == ("P2", "255", int(columns) * int(rows))

    def occupied(x, y):
        column, row = (int((value - meta["origin"][axis]) / meta["resolution"]) for axis, value in enumerate((x, y)))
        return (255 - int(cells[(int(rows) - 1 - row) * int(columns) + column])) / 255 > meta["occupied_thresh"]

    items = by_id(scene())
    shown = {id for id, item in items.items() if item.shape in ("box", "disc", "polygon") and occupied(item.x, item.y)}
    assert shown == {"猫"}
    assert all(occupied(*corner) for corner in figure(items["猫"]).exterior.coords)
    assert occupied(-3, 0) and occupied(3, -1) and occupied(7, 2) and not occupied(3, 1)
    pose = yaml.safe_load(files["amcl.yaml"])["amcl"]["ros__parameters"]["initial_pose"]
    assert (pose["x"], pose["yaw"]) == (items["robot"].x, items["robot"].heading)
    assert "no events" in warnings and "a Person that moves" in warnings


@pytest.mark.parametrize(
    ("target", "settings", "message"),
    [
        ("nav2", {"parameters": {"resolution": 0}}, "resolution is above 0"),
        ("nav2", {"parameters": {"resolution": 1e-5}}, "coarser resolution"),
        ("gazebo", {"catalogue": {"Thing": {"type": "primitive", "height": -1}}}, "above 0"),
        ("gazebo", {"catalogue": {"Thing": "include"}}, "needs a uri"),
        ("openscenario", {"catalogue": {"Thing": {"type": "vehicle", "category": "cart"}}}, "one of bicycle"),
        ("openscenario", {"catalogue": {"Thing": "road"}}, "rectangular area"),
    ],
)
def test_settings_that_would_give_a_broken_file_are_errors(target, settings, message):
    with pytest.raises(InputError, match=message):
        export(target, **settings)
