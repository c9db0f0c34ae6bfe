"""Exports of a site's map, further robots, shapes that depend on state, behaviours and the newer walks."""

import io
import math
from xml.etree import ElementTree

import mujoco
import numpy
import pytest
import yaml
from PIL import Image

import situate
from situate.base.diagnostic import InputError
from situate.campaign.placing import renderer_of
from situate.language.ros_map import read_map
from situate.model import event as ev
from situate.model import expression as e
from situate.model.occupancy import OCCUPIED
from situate.model.roles import Assignment, Driver
from situate.project.loader import open_project
from tests.benches import PYTHON, thing
from tests.floor_plans import CELL, in_world, roomless, two_rooms, write_site
from tests.targets.test_exports import schema, sdf_complaints

WORLD = """
shape c: Crate when c.open: area(1 m, 1 m)
behaviour Opens for { c: Crate; r: Cart } { when distance(r, c) < 1 m: change c.open to true
  after 2 s .. 4 s: change c.open to false }
behaviour Drain for { r: Cart } { after 1 s: change r.charge to r.charge - 1 % }
"""
OBJECTS = (
    thing("Cart", *in_world(1, 1), id="other", charge=9),
    thing("Cart", *in_world(1, 2), charge=9),
    thing("Crate", *in_world(3, 1), open=False),
    thing("Guest", *in_world(2, 3)),
)


def export(folder, target, scn=WORLD, toml="", has_map=True, **more):
    project = open_project(write_site(folder, scn, PYTHON + toml, two_rooms() if has_map else None))
    renderer = renderer_of(project, target)
    files = renderer.render(roomless(*OBJECTS, drivers=(Driver("other"),), **more))
    for name, text in files.items():
        (folder / target / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / target / name).write_text(text, encoding="utf-8")
    return files, "\n".join(map(str, renderer.warnings))


def stop_at(x, y):
    return tuple(map(e.Constant, in_world(x, y)[:2]))


def range_ahead(model, x, y, z):
    """From a place in the map's frame, along its x."""
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    *start, heading = in_world(x, y)
    ray = numpy.array((math.cos(heading), math.sin(heading), 0))
    return mujoco.mj_ray(model, data, numpy.array((*start, z)), ray, None, True, -1, numpy.zeros(1, numpy.int32))


def test_mujoco_loads_the_exported_world_by_itself_with_the_maps_walls(tmp_path):
    export(tmp_path, "mujoco")
    model = mujoco.MjModel.from_xml_path(str(tmp_path / "mujoco" / "world.xml"))
    assert [range_ahead(model, 1.5, y, 0.02) for y in (2, 1)] == pytest.approx([2.5, 1], abs=1e-5)
    assert model.actuator("speed:other").id > model.actuator("speed").id


def test_gazebos_world_has_the_map_as_a_mesh_and_a_topic_for_each_robot(tmp_path):
    files, warnings = export(tmp_path, "gazebo", events=(ev.Change("crate", "open", True, at=1),))
    assert sdf_complaints(files["world.sdf"], tmp_path) == []
    world = ElementTree.fromstring(files["world.sdf"])
    mesh = tmp_path / "gazebo" / world.findtext(".//model[@name='_map']//collision//uri")
    body = '<worldbody><geom type="mesh" mesh="walls"/></worldbody>'
    model = mujoco.MjModel.from_xml_string(f'<mujoco><asset><mesh file="{mesh}"/></asset>{body}</mujoco>')
    assert range_ahead(model, 1.5, 2, 0.5) == pytest.approx(2.5, abs=1e-3)
    assert [world.findtext(f".//model[@name='{name}']/plugin/topic") for name in ("cart", "other")] == [
        "/cmd_vel",
        "/other/cmd_vel",
    ]
    assert "behaviour Opens" in warnings and "behaviour Drain" in warnings

    # The change sets off the plugin that sinks the closed crate, and raises the open one.
    (topic,) = [one.get("topic") for one in world.iter("output") if one.get("type") == "gz.msgs.Empty"]
    requests = [one.get("reqMsg") for one in world.findall(f".//input[@topic='{topic}']/../service")]
    assert {request.split("'")[1]: "z: -100" in request for request in requests} == {
        "crate": True,
        "_crate_form0": False,
    }
    assert world.find(".//model[@name='_crate_form0']//collision") is None


def test_nav2_gets_the_sites_own_map_with_the_fixed_solids_but_no_door(tmp_path):
    files, warnings = export(tmp_path, "nav2")
    given, written = (read_map(path, None) for path in (tmp_path / "floor.yaml", tmp_path / "nav2" / "map.yaml"))
    assert (written.origin, written.resolution, written.columns) == (given.origin, given.resolution, given.columns)
    before, after = (numpy.frombuffer(one.cells, numpy.uint8).reshape(80, 120) for one in (given, written))
    rows, columns = numpy.nonzero(before != after)
    assert (after[rows, columns] == OCCUPIED).all() and len(rows) * CELL**2 >= math.pi * 0.25**2
    assert numpy.hypot((columns + 0.5) * CELL - 2, (rows + 0.5) * CELL - 3).max() < 0.3  # the guest alone
    assert Image.open(io.BytesIO(files["map.pgm"].encode())).getpixel((12, 7)) == 205
    poses = {name: node["ros__parameters"]["initial_pose"] for name, node in yaml.safe_load(files["amcl.yaml"]).items()}
    assert (poses["amcl"]["y"], poses["/other/amcl"]["y"]) == (OBJECTS[1].y, OBJECTS[0].y)
    assert "a Crate that is no obstacle in some state" in warnings


def test_openscenario_has_the_map_the_behaviours_and_the_missions_end(tmp_path):
    done = e.Compare("<", e.Measure("distance", ("cart", "guest")), e.Constant(0.6))
    events = ev.Halt("guest", at=1), ev.Attach("crate", "cart"), ev.Follow("guest", "cart"), ev.Freeze("pose")
    files, warnings = export(tmp_path, "openscenario", events=events, assignments=(Assignment("Go", "cart", done),))
    schema("OpenSCENARIO_1_2").validate(files["scenario.xosc"])
    root = ElementTree.fromstring(files["scenario.xosc"])
    sizes = [one.find(".//Dimensions") for one in root.iter("ScenarioObject") if one.get("name").startswith("_map")]
    area = sum(float(size.get("length")) * float(size.get("width")) for size in sizes)
    assert area == pytest.approx((two_rooms() == 0).sum() * CELL**2)
    repeating = [group for group in root.iter("ManeuverGroup") if group.get("maximumExecutionCount") != "1"]
    assert [len(group.findall(".//Event")) for group in repeating] == [1, 1, 2, 2]
    assert {one.get("delay") for one in repeating[-1].findall(".//Event[2]//Condition")} == {"3.0"}
    assert [one.get("value") for one in root.iter("AddValue")] == ["-1.0", "-1.0"]
    assert {one.get("storyboardElementRef") for one in root.iter("StoryboardElementStateCondition")} <= {
        one.get("name") for one in root.iter("Event")
    }
    assert root.find("Storyboard/StopTrigger//RelativeDistanceCondition").get("value") == "0.6"
    assert all(f"'{kind}' event" in warnings for kind in ("attach", "follow", "freeze"))
    assert "'halt'" not in warnings and "Crate keeps its first" in warnings


@pytest.mark.parametrize(
    ("event", "end", "seconds"),
    [
        (ev.MoveBy("guest", e.Constant(1.0), e.Constant(-0.5), 0.5), (3, 2.5), math.hypot(1, 0.5) / 0.5),
        (ev.Patrol("guest", (stop_at(3, 3), stop_at(2, 3)), None, 2.5), (2.5, 3), 2.5),
        (ev.Approach("guest", "crate"), (2.575, 1.85), 1.286),
    ],
)
def test_walks_whose_ends_are_known_beforehand_are_planned(tmp_path, event, end, seconds):
    renderer = renderer_of(open_project(write_site(tmp_path, shades=two_rooms())), "gazebo")
    last = renderer.view(roomless(*OBJECTS, events=(event,))).walks[0][-1]
    assert (last.x, last.y, last.time) == pytest.approx((*in_world(*end)[:2], seconds), abs=0.02)


def test_gazebo_reports_a_walk_that_only_the_run_can_plan_and_does_not_guess_what_follows_it(tmp_path):
    events = ev.Approach("guest", "cart"), ev.Disappear("guest", after=0)
    _, warnings = export(tmp_path, "gazebo", "", events=events)
    assert "cannot play the event 'approach'" in warnings and "/situate/trigger/event1" in warnings


@pytest.mark.parametrize("target", ["highway", "sumo"])
def test_simulators_of_roads_refuse_a_map(tmp_path, target):
    type = {"highway": "body", "sumo": "walker"}[target]
    with pytest.raises(InputError, match="cannot have the site's map"):
        export(tmp_path, target, "", f'[target.{target}.catalogue]\nThing = "{type}"')


def test_a_template_that_knows_only_walls_gets_the_map_and_is_told_what_else_it_leaves_out(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "a.txt.j2").write_text("{{ walls|sum('length')|round(3) }} {{ subject.id }}")
    files, warnings = export(tmp_path, "own", toml='[target.own]\ntemplates = "mine"\ncatalogue = { Thing = "any" }')
    assert files == {"a.txt": f"{round(2 * (6 + 4) + 2 * (3.95 + 3.9) + 2 * (1.9 + 3.9), 3)} cart"}
    assert "map" not in warnings.replace(str(tmp_path), "")
    assert all(part in warnings for part in ("further robots", "depend on state", "the behaviours"))


@pytest.mark.slow
def test_the_scenes_of_a_folder_share_one_copy_of_the_map(tmp_path):
    specks = numpy.where(numpy.random.default_rng(0).random((200, 200)) < 0.1, 0, 254).astype(numpy.uint8)
    specks[:40, :40] = 254
    project = write_site(tmp_path / "p", "test T { cart: Cart }", shades=specks)
    out = tmp_path / "out"
    situate.generate_tests(project, out=out, strategies=["written"])
    situate.concretise_tests(project, out=out, samples=3)
    copies = list(out.glob("tests/*/mujoco/*/site-map/walls.xml"))
    assert len(copies) == 3 and len({path.stat().st_ino for path in copies}) == 1
