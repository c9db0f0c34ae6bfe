"""A project on a road network, from its junctions to the files that are played."""

import math
import re
from contextlib import closing
from xml.etree import ElementTree

import pytest
import shapely
from msgspec.structs import replace

import situate
from situate.base.diagnostic import InputError, Place
from situate.campaign.placing import renderer_of
from situate.language.road_network import read_network
from situate.model import expression as e
from situate.model.context import AbstractTest, ContextObject
from situate.model.event import Appear
from situate.placement.on_roads import on_its_lane
from situate.placement.scene import Unplaceable, place
from situate.project.loader import open_project
from situate.report.plan_svg import scene_svg
from situate.search.shrinking.rounding import roundings
from situate.semantics.junctions import survey
from situate.semantics.matcher import evaluate
from situate.semantics.world import world_of
from situate.simulate.adapter import SceneSetup
from situate.simulate.adapters.sumo import SumoSimulation
from situate.simulate.runner import check_start
from tests.targets.test_exports import schema
from tests.towns import CROSS, NET, TOML, junction, opendrive, road, town_project

AHEAD = e.Measure("ahead", ("taxi", "square"))
NEAR = e.Compare(">=", AHEAD, e.Constant(28.0)), e.Compare("<=", AHEAD, e.Constant(30.0))


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return town_project(tmp_path_factory.mktemp("town"))


def abstract(arms="NESW", entry="S", exit="W", spatial=NEAR, *others):
    objects = ContextObject("square", "Square", {"roads": arms}), ContextObject("taxi", "Taxi", route(entry, exit))
    return AbstractTest(id="t", objects=(*objects, *others), spatial=spatial, subject="taxi")


def route(entry, exit):
    return {"origin": entry, "towards": exit}


def off_lane(project, id, x, y):
    return shapely.LineString(project.specification.site.roads.lanes[id].shape).distance(shapely.Point(x, y))


def started(project, scene):
    files = renderer_of(project, "sumo").render(scene)
    setup = SceneSetup(specification=project.specification, scene=scene, files=files, step=0.2, seed=1)
    return closing(SumoSimulation(setup))


def test_junctions_are_classed_by_their_arms_however_they_are_turned(project):
    cross, tee = survey(project.specification.site.roads).junctions
    assert (cross.shape, len(cross.ways), tee.shape, len(tee.ways)) == ("NESW", 12, "ESW", 6)
    assert (cross.x, cross.y, tee.x, tee.y) == pytest.approx((1000, 500, 0, -300), abs=0.01)
    assert cross.heading == pytest.approx(math.radians(20), abs=0.03)


@pytest.mark.parametrize(
    ("arms", "entry", "exit", "is_possible"),
    [
        ("NESW", "N", "S", True),
        ("SEW", "S", "E", True),
        ("NS", "N", "S", False),
        ("SEW", "N", "S", False),
        ("NESW", "S", "S", False),
    ],
)
def test_hard_constraints_allow_just_the_junctions_and_ways_of_the_network(project, arms, entry, exit, is_possible):
    world = world_of(project.specification, abstract(arms, entry, exit))
    assert all(evaluate(world, one.condition) for one in project.specification.constraints.values()) == is_possible


def test_boxes_without_a_junction_are_infeasible_and_the_others_get_tests(tmp_path):
    project = town_project(tmp_path, "criterion Shapes for { s: Square }: s.roads")
    situate.generate_tests(project, criterion="Shapes", out=tmp_path / "out")
    goals = (tmp_path / "out" / "goals.json").read_text()
    assert goals.count("keeps JunctionsOfTheNetwork") == 1 and r"s.roads == \"NS\"" in goals


def test_no_box_is_infeasible_for_want_of_a_junction_if_one_was_left_out(tmp_path):
    network = opendrive(CROSS, junction("bend", 900j, (0, 90)))
    project = town_project(tmp_path, "criterion Shapes for { s: Square }: s.roads", network)
    goals = situate.generate_tests(project, criterion="Shapes", out=tmp_path / "out").goals
    assert sorted(goal.status for goal in goals if goal.kind == "Shapes") == ["covered", "unknown", "unknown"]
    assert all("'bend'" in goal.reason for goal in goals if goal.status == "unknown")


@pytest.mark.parametrize("spatial", [NEAR, (e.Compare("==", AHEAD, e.Constant(29.0)),)], ids=["range", "equality"])
def test_a_vehicle_is_placed_on_the_curved_lane_of_its_entry(project, spatial):
    scene = place(project.specification, abstract(spatial=spatial), 1)
    square, taxi = scene.objects
    assert (square.x, square.y, square.length) == (1000, 500, 20)
    assert off_lane(project, "cross3/0/1", taxi.x, taxi.y) < 0.06
    assert 28 <= evaluate(world_of(project.specification, scene), AHEAD) <= 30
    assert place(project.specification, abstract(spatial=spatial), 1, scene.parameters) == scene


def test_a_vehicle_starts_round_a_corner_only_if_it_must(tmp_path):
    project = town_project(tmp_path, network=NET.replace("2,-90 2,-8", "100,-45 2,-45 2,-8"))
    distance = e.Measure("distance", ("taxi", "square"))
    for least, is_round_the_corner in (20.0, False), (60.0, True):
        test = abstract("SEW", "S", "E", (e.Compare(">=", distance, e.Constant(least)),))
        assert {place(project.specification, test, seed).objects[1].x > 3 for seed in range(8)} == {is_round_the_corner}


def test_a_stated_pose_is_kept_on_the_lane_and_refused_beside_it(project):
    taxi = place(project.specification, abstract(), 1).objects[1]

    def pinned(dx):
        pose = {"x": taxi.x + dx, "y": taxi.y, "heading": taxi.heading}
        return abstract(spatial=tuple(e.Compare("==", e.Read("taxi", k), e.Constant(v)) for k, v in pose.items()))

    assert place(project.specification, pinned(0), 2).objects[1] == taxi
    with pytest.raises(Unplaceable):
        place(project.specification, pinned(1), 2)


def test_a_start_that_was_moved_straight_back_returns_to_its_lane(project):
    scene = place(project.specification, abstract(), 1)
    taxi = scene.objects[1]
    moved = replace(taxi, x=taxi.x - 15 * math.cos(taxi.heading), y=taxi.y - 15 * math.sin(taxi.heading))
    bent = on_its_lane(project.specification, scene, moved, 5)
    assert (
        off_lane(project, "cross3/0/1", moved.x, moved.y) > 1 > 0.06 > off_lane(project, "cross3/0/1", bent.x, bent.y)
    )
    assert on_its_lane(project.specification, scene, moved, 0.5) is None


def test_a_walker_heads_across_its_skewed_arm_in_a_junction_that_has_grown_to_fit(project):
    scene = place(
        project.specification, abstract("SEW", "E", "W", NEAR, ContextObject("guest", "Guest", {"origin": "S"})), 1
    )
    square, _, guest = scene.objects
    arm = math.radians(255)
    assert square.length == square.width > 23
    assert math.cos(guest.heading - arm) == pytest.approx(0, abs=1e-6)
    out = (guest.x - square.x) * math.cos(arm) + (guest.y - square.y) * math.sin(arm)
    assert out == pytest.approx(square.length / 2 - 1.5)
    with pytest.raises(InputError, match="guest of t does not head across its arm"):
        renderer_of(project, "sumo").render(replace(scene, objects=(*scene.objects[:2], replace(guest, y=guest.y + 3))))


def test_shrinking_rounds_no_pose_off_its_lane(project):
    scene = place(project.specification, abstract(), 1)
    assert not list(roundings(project.specification, scene, ()))


def test_sumo_drives_along_the_real_lanes_and_straight_on_where_they_end(project):
    scene = place(project.specification, abstract(), 1)
    with started(project, scene) as simulation:
        check_start(scene, simulation.state().objects)
        track = [simulation.step({"speed": 8}) or simulation.sense()["own"] for _ in range(90)]
    lanes = "cross3/0/1", "cross3cross2/0/-1", "cross2/0/-1"
    assert all(min(off_lane(project, id, one["x"], one["y"]) for id in lanes) < 0.3 for one in track[:55])
    assert off_lane(project, lanes[-1], track[-1]["x"], track[-1]["y"]) > 20
    assert track[-1]["heading"] == pytest.approx(track[-5]["heading"], abs=1e-3)


def test_a_vehicle_can_appear_on_a_curved_lane(project):
    far = e.Compare("<=", e.Measure("distance", ("van", "square")), e.Constant(50.0))
    test = abstract("NESW", "S", "W", (*NEAR, far), ContextObject("van", "Van", route("E", "W")))
    scene = place(project.specification, replace(test, events=(Appear("van", at=1),)), 1)
    van = scene.objects[-1]
    with started(project, scene) as simulation:
        simulation.put("van", van.attributes())
        (seen,) = simulation.sense()["others"]
    assert (seen["x"], seen["y"], seen["way"]["entry"]) == (
        pytest.approx(van.x, abs=0.02),
        pytest.approx(van.y, abs=0.02),
        "E",
    )


def test_a_vehicle_off_its_lane_is_not_played(project):
    scene = place(project.specification, abstract(), 1)
    square, taxi = scene.objects
    with pytest.raises(InputError, match="taxi of t is not on the lane from S to W of 'cross'"):
        renderer_of(project, "sumo").render(replace(scene, objects=(square, replace(taxi, x=taxi.x + 1))))


def test_a_sumo_network_keeps_its_right_of_way_and_its_limits(tmp_path):
    project = town_project(tmp_path, network=NET)
    assert "'a_b' are tested with their traffic lights switched off" in str(project.warnings)
    scene = place(project.specification, abstract("SEW", "S", "E"), 1)
    net = ElementTree.fromstring(renderer_of(project, "sumo").render(scene)["road.net.xml"])
    assert {one.get("from"): one.get("state") for one in net.iterfind("connection[@via]")} == {"S_in": "m", "W_in": "M"}
    with started(project, scene) as simulation:
        assert simulation.sense()["speed_limit"] == 8
        assert 3.5 < simulation.sense()["own"]["way"]["limit"] < 5  # a radius of about 6 m, with a corner


def test_an_export_carries_the_users_opendrive_file_and_routes_the_vehicles(project):
    files = renderer_of(project, "openscenario").render(place(project.specification, abstract(), 1))
    schema("OpenSCENARIO_1_2").validate(files["scenario.xosc"])
    scenario = ElementTree.fromstring(files["scenario.xosc"])
    assert files.keys() == {"scenario.xosc", scenario.find(".//LogicFile").get("filepath")}
    assert CROSS in files["site-map/road.xodr"]
    end = scenario.findall(".//Route//WorldPosition")[-1]
    assert off_lane(project, "cross2/0/-1", float(end.get("x")), float(end.get("y"))) < 0.01


def test_a_sumo_network_is_exported_as_opendrive_with_the_same_junction(tmp_path):
    project = town_project(tmp_path, network=NET)
    scene = place(project.specification, abstract("SEW", "S", "E"), 1)
    text = renderer_of(project, "openscenario").render(scene)["site-map/road.xodr"]
    schema("opendrive_17_core").validate(text)
    (tmp_path / "back.xodr").write_text(text)
    networks = project.specification.site.roads, read_network(tmp_path / "back.xodr", Place())
    (own,), (back,) = (survey(network).junctions for network in networks)
    assert (back.x, back.y, back.ways.keys()) == (own.x, own.y, own.ways.keys())


def test_a_plan_draws_the_lanes_in_sight(project):
    picture = ElementTree.fromstring(scene_svg(project.specification, place(project.specification, abstract(), 1), []))
    surfaces = picture.find(".//*[@class='lanes']")[0]
    assert len(surfaces) == 8 + 12


def test_a_test_can_name_its_junction(tmp_path):
    network = opendrive(CROSS, junction("other", 0j, (0, 90, 180, 270)))
    project = town_project(tmp_path, network=network, toml=TOML.replace("arm_length", 'name = "label", arm_length'))
    for name, x in ("other", 0), ("cross", 1000):
        test = abstract()
        square = replace(test.objects[0], values={"roads": "NESW", "label": name})
        assert place(project.specification, replace(test, objects=(square, test.objects[1])), 1).objects[0].x == x


def test_junctions_at_which_no_test_can_play_are_named(tmp_path):
    star, vast = junction("star", 0j, range(0, 360, 72)), junction("vast", 500j, (0, 90, 180, 270), reach=20)
    warnings = str(
        town_project(tmp_path, network=opendrive(CROSS, star, vast, junction("bend", 900j, (0, 90)))).warnings
    )
    assert re.search("'star': their roads do not fit.*'bend': Square.roads has no value.*'vast'.*side of 39", warnings)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"network": opendrive(road("a", "<line/>", 50))}, "model.scn:3.*has no junction"),
        ({"toml": TOML.replace('entry = "origin", ', "")}, "Taxi needs an entry"),
        ({"toml": TOML.replace('"origin"', '"orign"')}, "no attribute 'orign'.*origin"),
    ],
)
def test_a_project_that_cannot_play_on_its_network_is_an_error(tmp_path, changes, message):
    with pytest.raises(InputError, match=f"(?s){message}"):
        town_project(tmp_path, **changes)


def test_a_missing_network_is_an_error_at_the_site_and_a_changed_one_changes_the_project(tmp_path):
    before = town_project(tmp_path).digest
    assert town_project(tmp_path, network=opendrive(CROSS)).digest != before
    assert town_project(tmp_path, toml=TOML.replace(', exit = "towards"', "")).digest != before
    (tmp_path / "town.xodr").unlink()
    with pytest.raises(InputError, match=r"(?s)model.scn:3.*there is no file"):
        open_project(tmp_path)
