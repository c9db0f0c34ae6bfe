"""Reading URDF, xacro and MJCF files, and what is refused."""

import math
import shutil

import pytest
import trimesh

from situate.base.diagnostic import InputError
from situate.targets.render import Renderer
from situate.targets.robots import expansion
from situate.targets.robots.packages import find_package
from situate.targets.robots.stored import model_files
from situate.targets.settings import TargetSettings
from tests.bodies import CATALOGUE, MODELS, TURTLE, placed, renderer, renderer_with, scene_with, scn_of
from tests.projects import specification

BODY = '<geometry><box size="0.4 0.26 0.2"/></geometry>'


def robot_of(type, made_by=None):
    return (made_by or renderer()).view(scene_with([placed(type)])).subject.robot


def changed(type, folder=MODELS, shape=None, **keys):
    """The renderer for one entry with other keys. None takes a key away."""
    entry = {name: value for name, value in (CATALOGUE[type] | keys).items() if value is not None}
    return renderer_with({"Thing": "solid", type: entry}, folder, **({type: shape} if shape else {}))


def edited(folder, type, old, new, **keys):
    name = CATALOGUE[type]["model"]
    shutil.copytree(MODELS, folder, dirs_exist_ok=True)
    text = (folder / name).read_text()
    assert old in text
    (folder / name).write_text(text.replace(old, new))
    return changed(type, folder, **keys)


def test_a_xacro_is_read_with_all_that_it_includes_and_its_fixed_joints_are_followed():
    robot = robot_of("Rover")
    model, lidar = robot.model, robot.lidar
    assert (lidar.x, lidar.y, lidar.z, lidar.heading, lidar.frame) == (0.2, 0, 0.3, 0, "laser")
    assert [(wheel.x, wheel.y, wheel.radius) for wheel in model.wheels[:2]] == [(0.18, 0.19, 0.1), (0.18, -0.19, 0.1)]
    assert (model.mass, model.root_height, model.height) == (16, 0.1, 0.32)
    assert "xacro" not in model.urdf and '<joint name="rear_left"' in model.urdf
    names = "config/wheels.yaml", "meshes/hull.stl", "urdf/rover.urdf.xacro", "urdf/wheel.xacro"
    files = renderer().render(scene_with([placed("Rover")]))
    assert sorted(model_files(files)) == [f"rover_description/{name}" for name in names]
    assert str(MODELS) not in "".join(files.values())


def test_xacro_takes_arguments_and_refuses_one_that_the_model_lacks():
    assert robot_of("Rover", changed("Rover", args={"mast": 0.15})).lidar.z == 0.25
    with pytest.raises(InputError, match="the model has no argument 'must'"):
        changed("Rover", args={"must": 0.15}).check_robots()


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("$(find rover_description)", "$(find other)", "cannot find the package 'other'; add packages ="),
        ("$(find rover_description)/urdf/wheel", "$(find other)/*", "cannot find the package 'other'"),
        ("package://rover_description", "file://$(find other)", "link 'base_link': cannot find the package 'other'"),
        ("urdf/wheel.xacro", "urdf/tyre.xacro", "there is no file .*tyre.xacro"),
        ("${pi / 2}", "${pie / 2}", "rover.urdf.xacro: error: xacro: .*'pie'"),
    ],
)
def test_an_error_of_xacro_names_its_cause(tmp_path, old, new, complaint):
    with pytest.raises(InputError, match=complaint):
        edited(tmp_path, "Rover", old, new).check_robots()


@pytest.mark.slow
def test_a_xacro_that_computes_without_end_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(expansion, "CPU_SECONDS", 1)
    with pytest.raises(InputError, match="did not finish within the limit of 1 s"):
        edited(tmp_path, "Rover", "${pi / 2}", "${python.sum(python.range(10**15))}").check_robots()


def test_a_package_is_found_where_it_is_stated_around_the_model_or_installed(tmp_path, monkeypatch):
    model = tmp_path / "src/checkout/urdf/a/b/robot.urdf"
    for folder, name in ("src/checkout", "own"), ("src/other", "other"), ("ros/share/installed", "installed"):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "package.xml").write_text(f"<package><name>{name}</name></package>")
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "ros"))
    found = [find_package(name, model, {}).name for name in ("own", "other", "installed")]
    assert found == ["checkout", "other", "installed"]
    assert find_package("own", model, {"own": tmp_path}) == tmp_path


def test_mjcf_is_read_in_the_frame_of_the_robots_body_with_its_includes():
    buggy = robot_of("Buggy")
    assert (buggy.wheelbase, buggy.rear_axle, buggy.lidar.x, buggy.lidar.z) == (0.4, -0.2, 0.2, 0.1)
    assert [(wheel.is_driven, wheel.steering) for wheel in buggy.model.wheels][1:3] == [
        (True, ""),
        (False, "steer_left"),
    ]
    assert sorted(robot_of("Kiwi").model.files) == ["kiwi/kiwi.xml", "kiwi/wheels.xml"]


@pytest.mark.parametrize("format", ["stl", "obj", "dae"])
def test_a_collision_mesh_counts_with_its_scale_and_its_unit(tmp_path, format):
    content = trimesh.creation.box((50, 26, 20)).export(file_type=format)
    scale = "0.01 0.01 0.01"
    if format == "dae":
        content, scale = content.replace(b"<up_axis>", b'<unit name="centimeter" meter="0.01"/><up_axis>'), "1 1 1"
    (tmp_path / f"body.{format}").write_bytes(content.encode() if isinstance(content, str) else content)
    mesh = f'<geometry><mesh filename="body.{format}" scale="{scale}"/></geometry>'
    with pytest.raises(InputError, match=r"sticks out of it by 0\.050 m"):
        edited(tmp_path, "Trolley", BODY, mesh).check_robots()


def test_a_collision_mesh_of_mjcf_counts_and_must_be_there(tmp_path):
    solid = edited(tmp_path, "Buggy", ' contype="0" conaffinity="0"', "")
    with pytest.raises(InputError, match=r"there is no collision mesh .*shell\.stl"):
        solid.check_robots()
    (tmp_path / "meshes").mkdir()
    trimesh.creation.box((0.7, 0.1, 0.02)).export(tmp_path / "meshes/shell.stl")
    with pytest.raises(InputError, match=r"sticks out of it by 0\.070 m"):
        solid.check_robots()


@pytest.mark.parametrize(
    ("shape", "complaint"),
    [
        ("disc(0.2 m)", "sticks out of it by 0.039 m"),
        ("box(0.4 m, 0.26 m)", "sticks out of it by 0.020 m"),  # the wheels do
        ("box(0.3 m .. 0.5 m, 0.3 m)", "sticks out of it by 0.050 m"),
        ("polygon((1 m, 1 m), (-1 m, 1 m), (-1 m, -1 m), (1 m, -1 m), (0.1 m, 0 m))", "sticks out"),
        ("box(0.4 m, 0.3 m) from 0 m to 0.2 m", "does not reach from the floor to the model's top, at 0.260 m"),
        ("box(0.4 m, 0.3 m) from 0.1 m to 1 m", "does not reach from the floor"),
        ("area(1 m, 1 m)", "Trolley has no solid shape"),
    ],
)
def test_a_shape_that_does_not_hold_the_model_is_refused_with_one_that_does(shape, complaint):
    with pytest.raises(InputError, match=complaint) as error:
        changed("Trolley", shape=shape).render(scene_with([placed("Trolley")]))
    assert "'shape Trolley: box(0.4 m, 0.3 m) from 0 m to 0.26 m'" in str(error.value)


def with_mast(folder, link, joint='type="fixed">'):
    """The trolley, whose shape is 0.26 m high, with a further link at that height."""
    place = '<parent link="base_link"/><child link="mast"/><origin xyz="0 0 0.2"/>'
    mast = f'<link name="mast">{link}</link><joint name="mast" {joint}{place}</joint></robot>'
    return edited(folder, "Trolley", "</robot>", mast)


POLE = '<geometry><cylinder radius="0.01" length="0.4"/></geometry>'
LIFT = 'type="prismatic"><axis xyz="0 0 1"/><limit lower="0.3" upper="0.8"/>'
FOLDED = 'type="revolute"><axis xyz="0 1 0"/><limit lower="-2" upper="-1.5708"/>'


@pytest.mark.parametrize(
    ("link", "joint", "top"),
    [
        (f"<visual>{POLE}</visual>", 'type="fixed">', "0.460"),
        ('<visual><geometry><mesh filename="pole.stl"/></geometry></visual>', 'type="fixed">', "0.460"),
        (f"<collision>{POLE}</collision>", LIFT, "0.760"),
        (f'<collision><origin xyz="0.5 0 0" rpy="0 1.5708 0"/>{POLE}</collision>', FOLDED, "0.960"),
        (f'<collision><origin quat_xyzw="0.7071 0 0 0.7071"/>{BODY}</collision>', 'type="fixed">', "0.390"),
    ],
    ids=["only visual", "a visual mesh", "a lift's lowest", "an arm's limit", "a quaternion"],
)
def test_a_shape_must_reach_the_top_of_all_that_the_real_robot_has(tmp_path, link, joint, top):
    trimesh.creation.box((0.02, 0.02, 0.4)).export(tmp_path / "pole.stl")
    with pytest.raises(InputError, match=f"the model's top, at {top} m"):
        with_mast(tmp_path, link, joint).check_robots()


def test_a_visual_may_be_a_little_larger_than_the_collision_shape_that_stands_for_it(tmp_path):
    def with_visual(length):
        visual = f'<visual><geometry><box size="{length} 0.1 0.1"/></geometry></visual>'
        return edited(tmp_path, "Trolley", "<inertial>", f"{visual}<inertial>")

    with_visual(0.42).check_robots()
    with pytest.raises(InputError, match=r"sticks out of it by 0\.100 m"):
        with_visual(0.6).check_robots()


def test_a_link_whose_size_is_not_known_gets_a_warning(tmp_path):
    urdf = with_mast(tmp_path / "urdf", '<visual><geometry><mesh filename="lost.stl"/></geometry></visual>')
    shell = '<geom type="mesh" mesh="shell" contype="0" conaffinity="0" mass="0"/>'
    mjcf = edited(tmp_path / "mjcf", "Buggy", shell, f'<body name="mast">{shell}</body>')
    for one in urdf, mjcf:
        one.check_robots()
        assert "has no collision shape for 'mast', and no visual" in one.warnings[0].message


def test_a_geom_of_mjcf_that_is_only_visual_counts_for_the_shape(tmp_path):
    with pytest.raises(InputError, match=r"the model's top, at 0\.360 m"):
        edited(
            tmp_path, "Buggy", 'type="mesh" mesh="shell"', 'type="cylinder" size="0.01 0.15" pos="0 0 0.15"'
        ).check_robots()


def test_a_shape_must_hold_a_wheel_as_it_steers_and_a_caster_as_it_swivels(tmp_path):
    with pytest.raises(InputError, match=r"sticks out of it by 0\.03"):
        changed("Buggy", shape="box(0.56 m, 0.3 m)").check_robots()
    with pytest.raises(InputError, match=r"sticks out of it by 0\.036 m"):
        edited(tmp_path, "Trolley", 'xyz="-0.14 0 0"', 'xyz="0.19 0 0"').check_robots()


def test_a_robot_without_a_model_cannot_float_over_what_is_low():
    with pytest.raises(InputError, match="the shape of Omni starts above the floor"):
        changed("Omni", shape="disc(0.2 m) from 0.05 m to 0.3 m").check_robots()


@pytest.mark.parametrize("type", ["Trolley", "Buggy"])
def test_a_model_from_a_windows_editor_is_the_same_robot(tmp_path, type):
    name = CATALOGUE[type]["model"]
    (tmp_path / name).write_text((MODELS / name).read_text(), encoding="utf-8-sig", newline="\r\n")
    saved, clean = robot_of(type, changed(type, tmp_path)).model, robot_of(type).model
    assert (saved.parts, saved.wheels, saved.outline) == (clean.parts, clean.wheels, clean.outline)


def test_the_joints_and_links_within_other_programs_tags_are_not_the_robots(tmp_path):
    tags = '<ros2_control name="base"><joint name="left"/></ros2_control><gazebo><link name="laser"/></gazebo></robot>'
    assert (
        robot_of("Trolley", edited(tmp_path, "Trolley", "</robot>", tags)).model.parts
        == robot_of("Trolley").model.parts
    )


def test_a_shape_that_is_much_too_large_or_too_high_gets_a_warning():
    fitting, large, high = (
        changed("Kiwi"),
        changed("Trolley", shape="disc(0.5 m)"),
        changed("Kiwi", shape="disc(0.2 m)"),
    )
    for one in fitting, large, high:
        one.check_robots()
    assert not fitting.warnings
    assert "much larger than trolley.urdf" in large.warnings[0].message
    assert "Kiwi meets what kiwi/kiwi.xml could pass under" in high.warnings[0].message


@pytest.mark.parametrize(
    ("type", "keys", "complaint"),
    [
        ("Trolley", {"wheels": None}, "those that turn are: .*left"),
        ("Trolley", {"wheels": ["left", "rihgt"]}, "no joint 'rihgt' that turns; did you mean 'right'"),
        ("Trolley", {"wheels": ["left"]}, "on the left and on the right"),
        ("Trolley", {"wheels": ["left", "swivel"]}, "its axis is not level"),
        ("Trolley", {"wheels": "left"}, "'wheels' must be a list of joints"),
        ("Trolley", {"lidar": "lazer"}, "no link 'lazer' for the lidar; did you mean 'laser'"),
        ("Trolley", {"lidar": "left_wheel"}, "a lidar scans level"),
        ("Trolley", {"lidar": None}, "needs 'lidar'"),
        ("Trolley", {"model": "lost.urdf"}, "lost.urdf: error: cannot read the file"),
        ("Trolley", {"model": "rover_description/package.xml"}, "this is <package>"),
        ("Trolley", {"drive": "omni"}, "cannot drive it in all directions"),
        ("Trolley", {"drive": "car"}, "a car needs 'steering'"),
        ("Trolley", {"args": {"a": 1}}, "'args' are for xacro"),
        ("Kiwi", {"drive": "differential"}, "does not roll along x"),
        ("Buggy", {"steering": ["front_left"]}, "cannot steer"),
        ("Omni", {"drive": "tank"}, "'drive' is \"differential\""),
        ("Omni", {"field_of_view": 270}, "270 degrees are 4.712"),
        ("Omni", {"lidar": [0.3, 0, 0.1]}, "is outside the shape of Omni"),
        ("Omni", {"lidar": [0, 0, 0.5]}, "is outside the shape of Omni"),
        ("Omni", {"lidar": [0, 0, math.nan]}, "'lidar' must be"),
        ("Omni", {"lidar": "laser"}, "without a 'model'"),
        ("Omni", {"wheelbase": 1}, 'are for drive = "car"'),
    ],
)
def test_a_catalogue_that_does_not_fit_the_robot_is_refused(type, keys, complaint):
    with pytest.raises(InputError, match=complaint):
        changed(type, **keys).check_robots()


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("0.4 0.26 0.2", "0,4 0,26 0,2", r"trolley.urdf:7: error: link 'base_link': 'size' of <box> must be 3 numbers"),
        ('<child link="fork"/>', '<child link="frok"/>', "joint 'swivel': there is no link 'frok'"),
        ('<link name="fork"/>', '<link name="fork"/><link name="loose"/>', "base_footprint and loose are not joined"),
        (BODY, '<geometry><mesh filename="body.stl"/></geometry>', "there is no collision mesh"),
        (BODY, '<geometry><mesh filename="https://example.org/body.stl"/></geometry>', "is not fetched"),
        ('<mass value="8"/>', '<mass value="0"/>', "the chassis has no mass"),
        ('izz="0.15"', 'izz="15"', "no real body has the inertia"),
        ("0.15 0 -0.033", "0.15 0 -0.08", "the wheels do not reach the floor, as 'base_link' hangs 0.050 m"),
        ("</robot>", "", "not well-formed XML"),
    ],
)
def test_a_broken_urdf_is_refused_at_its_place(tmp_path, old, new, complaint):
    with pytest.raises(InputError, match=complaint):
        edited(tmp_path, "Trolley", old, new).check_robots()


def test_plain_robots_need_no_further_file():
    assert list(renderer().render(scene_with([placed("Plain")]))) == ["world.xml"]


def test_templates_that_leave_out_what_overhangs_cannot_be_run(tmp_path):
    (tmp_path / "flat").mkdir()
    (tmp_path / "flat/world.txt.j2").write_text("{% for item in objects %}{{ item.x }}{% endfor %}")
    targets = {"flat": TargetSettings({"Thing": "any"}, templates="flat")}
    flat = Renderer(specification(TURTLE, scn_of()), "flat", targets, tmp_path / "situate.toml", is_played=True)
    with pytest.raises(InputError, match="leave out what overhangs"):
        flat.render(scene_with([placed("Plain")], placed("Shelf", 2)))
