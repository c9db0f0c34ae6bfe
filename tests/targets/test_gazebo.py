"""The worlds that are written for Gazebo. Only the tests that play an export need Gazebo itself."""

import json
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy
import pytest

from situate.base.diagnostic import InputError
from situate.campaign.placing import renderer_of
from situate.model.event import Appear, Follow, MoveBy
from situate.model.expression import Constant
from situate.project.loader import open_project
from situate.simulate.adapters import gazebo_process
from situate.targets.gazebo_bodies import hull_mesh
from situate.targets.render import Renderer
from situate.targets.settings import TargetSettings
from tests import bodies
from tests.benches import scene_of, thing
from tests.bodies import placed, scene_with
from tests.floor_plans import write_site
from tests.gazebo import renderer
from tests.targets.test_exports import sdf_complaints

AHEAD = Constant(1.0), Constant(0.0)


def world_of(scene, is_played=True):
    return ElementTree.fromstring(renderer(is_played).render(scene)["world.sdf"])


def meet(world, one, other):
    def mask(name):
        masks = world.findall(f".//model[@name='{name}']//collide_bitmask")
        return numpy.bitwise_or.reduce([int(mask.text) for mask in masks])

    return bool(mask(one) & mask(other))


def sees(world, robot, other):
    mask = int(world.findtext(f".//model[@name='{robot}']//visibility_mask"))
    return any(int(flags.text) & mask for flags in world.findall(f".//model[@name='{other}']//visibility_flags"))


def test_a_world_for_the_loop_is_valid_and_has_no_events_and_no_warnings_of_them():
    events = Appear("crate", at=1), Follow("crate", "trolley")
    world = world_of(scene_with([placed("Trolley")], placed("Crate", 2), events=events))
    assert world.findtext(".//model[@name='crate']/static") == "true"
    assert world.find(".//input") is None and not renderer().warnings


def test_a_models_wheels_and_lidar_are_where_its_file_has_them(tmp_path):
    scene = scene_with([placed("Trolley"), placed("Plain", 2)], placed("Shelf", 0, 2), placed("Barrier", 0, -2))
    text = renderer().render(scene)["world.sdf"]
    assert sdf_complaints(text, tmp_path) == []
    model, robot = ElementTree.fromstring(text).find(".//model[@name='trolley']"), renderer().view(scene).subject.robot
    left, right = robot.model.wheels

    def place(path):
        return [float(number) for number in model.findtext(f"{path}/pose").split()[:3]]

    assert place("link[@name='left0']") == [left.x, left.y, left.radius]
    assert place(".//sensor[@name='lidar']") == [robot.lidar.x, robot.lidar.y, robot.lidar.z]
    assert float(model.findtext("plugin/wheel_separation")) == pytest.approx(left.y - right.y)


def test_robots_meet_and_see_what_the_requirements_say_that_they_do():
    robots = [placed("Trolley"), placed("Plain", 2)]
    world = world_of(scene_with(robots, placed("Barrier", 0, 2, raised=True), placed("Kerb", 0, -2)))
    others = "barrier", "kerb", "_walls", "_ground", "plain"
    assert [meet(world, "trolley", other) for other in others] == [False, True, True, True, True]
    assert meet(world, "plain", "barrier")  # it states no height
    assert [sees(world, "trolley", other) for other in ("trolley", "plain", "_ground", "hall")] == [0, 1, 0, 0]
    # A wall that had a thickness would stop a robot before the trace shows a contact.
    assert float(world.findtext(".//model[@name='_walls']//collision//size").split()[1]) < 1e-5


def test_in_an_export_what_moves_has_a_static_twin_only_if_it_is_known_where_it_stands():
    events = MoveBy("crate", *AHEAD, at=1), Follow("kerb", "plain")
    world = world_of(scene_with([placed("Plain")], placed("Crate", 2), placed("Kerb", 0, 2), events=events), False)
    assert meet(world, "crate", "_ground") and meet(world, "plain", "crate") and meet(world, "plain", "_crate_anchor")
    assert not meet(world, "crate", "_crate_anchor") and world.find(".//model[@name='_kerb_anchor']") is None
    requests = [one.get("reqMsg") for one in world.iter("service") if "_crate_anchor" in one.get("reqMsg")]
    assert ["z: -100" in request for request in requests] == [True, False] and "x: 3.0" in requests[1]


@pytest.mark.parametrize("robot", ["Car", "Omni"])
def test_drives_that_gazebo_lacks_are_refused(robot):
    with pytest.raises(InputError, match=f"differential drives only, and {robot} has"):
        world_of(scene_with([placed(robot)]))


def test_its_own_catalogue_comes_before_mujocos_and_the_loop_cannot_drive_an_include():
    own = TargetSettings({"Thing": {"type": "include", "uri": "model://mine"}})
    targets = {"mujoco": TargetSettings(bodies.CATALOGUE), "gazebo": own}
    included = Renderer(bodies.model_of(), "gazebo", targets, Path("situate.toml"), is_played=True)
    with pytest.raises(InputError, match="cannot drive Plain, which is an include"):
        included.render(scene_with([placed("Plain")]))


def test_a_disc_is_a_ball_only_above_the_ground_that_lets_it_through(tmp_path):
    (tmp_path / "mine").mkdir()
    own_ground = "{% block ground %}<include><uri>model://floor</uri></include>{% endblock %}"
    (tmp_path / "mine/world.sdf.j2").write_text("{% extends 'gazebo/world.sdf.j2' %}" + own_ground)
    mine = Renderer(bodies.model_of(), "gazebo", {"gazebo": TargetSettings(templates="mine")}, tmp_path / "a.toml")
    texts = [one.render(scene_with([placed("Plain")]))["world.sdf"] for one in (renderer(), mine)]
    plates = [ElementTree.fromstring(text).find(".//collision[@name='plate_collision']/geometry/*") for text in texts]
    assert [plate.tag for plate in plates] == ["sphere", "cylinder"]


def test_a_hull_is_closed_and_faces_outwards():
    corners = [(x, y, z) for x in (0, 0.3) for y in (0, 0.2) for z in (0, 0.1)]
    faces = [line.split()[1:] for line in hull_mesh(corners).splitlines() if line.startswith("f ")]
    triangles = numpy.array([[corners[int(word.split("/")[0]) - 1] for word in face] for face in faces]) + 1
    assert numpy.linalg.det(triangles).sum() / 6 == pytest.approx(0.3 * 0.2 * 0.1)


def play_export(folder, scene, seconds, speed):
    files = renderer_of(open_project(write_site(folder)), "gazebo").render(scene)
    (folder / "world.sdf").write_text(files["world.sdf"], encoding="utf-8")
    prefix, script = gazebo_process.find_prefix(), Path(__file__).with_name("play_in_gazebo.py")
    arguments = gazebo_process.SERVER, folder / "world.sdf", str(seconds), str(speed), "cart", "guest"
    command, environment = [prefix / "bin/python3", "-I", script, *arguments], gazebo_process.environment_for(prefix)
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600, check=True)
    (folder / "played.txt").write_text(done.stdout + done.stderr)  # to look at after a failure
    tracks = json.loads(done.stdout.splitlines()[-1])
    assert all(abs(pose["z"]) < 0.002 and pose["tilt"] < 0.01 for track in tracks.values() for pose in track)
    return ([pose["x"] for pose in tracks[name]] for name in ("cart", "guest"))


@pytest.mark.gazebo
def test_in_an_export_a_person_who_walks_into_a_robot_is_held_up_and_neither_floats(tmp_path):
    walk = MoveBy("guest", Constant(3.0), Constant(0.0), at=0.2)
    cart, guest = play_export(tmp_path, scene_of(thing("Guest", -1), events=(walk,)), 4.5, 0)
    assert max(map(abs, cart)) < 0.002
    assert sum(x == pytest.approx(-0.45, abs=0.005) for x in guest) > 5 and guest[-1] == pytest.approx(2, abs=0.01)


@pytest.mark.gazebo
def test_in_an_export_a_robot_follows_cmd_vel_and_cannot_push_a_person_who_stands(tmp_path):
    cart, guest = play_export(tmp_path, scene_of(thing("Guest", 1), events=(MoveBy("guest", *AHEAD, at=9),)), 2.5, 0.5)
    assert cart[-1] == pytest.approx(0.55, abs=0.005) and guest[-1] == pytest.approx(1, abs=0.005)
