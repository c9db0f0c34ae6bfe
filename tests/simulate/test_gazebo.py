"""Gazebo in the loop. These tests need Gazebo, and run only with `pytest -m gazebo`."""

import json
import math
import os
import shutil
import signal
from pathlib import Path

import pytest
from msgspec.structs import replace

import situate
from situate.model.event import Appear, MoveBy
from situate.model.expression import Constant
from situate.model.roles import Driver
from situate.simulate.adapter import CommandError, SimulationError
from tests import bodies
from tests.benches import rows, scene_of, thing
from tests.bodies import placed
from tests.floor_plans import in_world, roomless, two_rooms
from tests.gazebo import GAZEBO, renderer_with, setup_in, setup_of, started
from tests.manual import follow

pytestmark = pytest.mark.gazebo

BRISK = (
    '[target.gazebo.catalogue]\nThing = "solid"\nCart = { type = "drive", max_speed = 2, acceleration = 10, rays = 4 }'
)
OPENS = "shape c: Crate when c.open: {}\n"


def drive(simulation, seconds, **speeds):
    for _ in range(round(seconds / 0.1)):
        simulation.step_all({id: {"speed": speed} for id, speed in speeds.items()})
    return simulation.state().objects


def ahead(simulation, id="cart"):
    return simulation.sense_of(id)["lidar"][0]


def about(value, by=0.006):
    return pytest.approx(value, abs=by)


@pytest.mark.parametrize(
    ("obstacles", "stop"), [((), 4.8), ((thing("Guest", 4),), 3.55), ((thing("Crate", 4, 0, math.pi / 4),), 3.0929)]
)
def test_an_impact_is_in_the_trace_with_its_speed_and_presses_the_bumper(play, obstacles, stop):
    """The way is a whole number of strides, so a timestep ends right at the solid."""
    body = "return {'command': {'speed': 1}, 'actions': [{'name': 'beep'} for b in sensors['bumper'] if abs(b) < 0.05]}"
    trace, _ = play(scene_of(*obstacles, cart=thing("Cart", stop - 0.8), until=1.3), body, toml=GAZEBO)
    values = {}
    for row in rows(trace, id="cart"):
        values |= row["values"]
        if values["x"] >= stop - 1e-4:
            break
    assert (row["t"], values["x"], values["speed"]) == about((1.05, stop, 1))
    assert rows(trace, "message", name="beep")[0]["t"] == 1.1
    assert max(row["values"].get("x", 0) for row in rows(trace, id="cart")) < stop + 0.006


def test_what_appears_is_seen_at_once_and_who_walks_up_to_a_robot_does_not_move_it(play):
    events = Appear("guest", at=0.3), MoveBy("guest", Constant(2.0), Constant(0.0), at=0.4)
    body = "assert t > 0.35 or abs(sensors['lidar'][0] - (0.75 if t > 0.25 else 4.995)) < 0.005, sensors\nreturn {}"
    trace, _ = play(scene_of(thing("Guest", 1, 0, math.pi), events=events, until=3.5), body, toml=GAZEBO)
    assert [row["values"]["x"] for row in rows(trace, id="guest") if "x" in row["values"]][-1] == about(-1)
    assert all(abs(row["values"].get(axis, 0)) < 0.001 for row in rows(trace, id="cart") for axis in "xy")


def test_a_robot_starts_at_its_speed_and_its_odometry_knows_only_what_its_wheels_did(tmp_path):
    cart = thing("Cart", 1, -1, 2, speed=0.6)
    with started(setup_in(tmp_path, scene_of(cart=cart))) as simulation:
        sensors = simulation.sense()
        assert sensors["speed"] == about(0.6)
        for name in "pose", "odometry":
            assert sensors[name] == about({"x": 1, "y": -1, "heading": 2}, 1e-6)
        for _ in range(10):
            simulation.step({"speed": 9, "turn": 1})
        sensors = simulation.sense()
        assert (sensors["speed"], sensors["turn"], sensors["pose"]["heading"]) == about((1, 1, 3), 0.02)
        assert sensors["odometry"] == about(sensors["pose"], 0.01)
        simulation.put("cart", cart.attributes() | {"x": -3.0, "heading": 0.0})
        moved = simulation.sense()
        assert moved["pose"] == about({"x": -3, "y": -1, "heading": 0}) and moved["lidar"][0] == about(7.995)
        assert moved["odometry"] == about(sensors["odometry"], 0.02)


def test_no_wheel_trips_on_the_flat_ground(tmp_path):
    headings = math.pi, 0.7, -math.pi / 2
    carts = [thing("Cart", -1.5659438, 0.8253889, math.pi), thing("Cart", 0, 0, 0.7, id="b")]
    scene = roomless(*carts, thing("Cart", 3, -2, -math.pi / 2, id="c"), drivers=(Driver("b"), Driver("c")))
    with started(setup_in(tmp_path, scene)) as simulation:
        poses = drive(simulation, 12, cart=0.3, b=0.3, c=0.3)
        assert [math.sin(pose["heading"] - was) for pose, was in zip(poses.values(), headings, strict=True)] == about(
            [0, 0, 0], 1e-4
        )


def test_parts_of_a_step_add_up_to_the_step(tmp_path):
    with started(setup_in(tmp_path, scene_of(cart=thing("Cart", speed=1)))) as simulation:
        for _ in range(3 * 70):
            simulation.advance({"speed": 1}, 0.1 / 70)
        assert simulation.state().objects["cart"]["x"] == about(0.3, 0.001)


@pytest.mark.parametrize("is_box", [False, True])
def test_a_wall_of_one_cell_is_seen_and_stops_a_robot(tmp_path, is_box):
    cart, shape = thing("Cart", *in_world(2.5, 2)), "disc(0.2 m)"
    if is_box:
        cart, shape = replace(cart, shape="box", length=0.6, width=0.4), "box(0.6 m, 0.4 m)"
    with started(setup_in(tmp_path, roomless(cart), toml=BRISK, shades=two_rooms(), cart=shape)) as simulation:
        assert simulation.sense()["lidar"] == about([1.5, 1.95, 2.45, 1.95])
        pose = drive(simulation, 1, cart=2)["cart"]
        assert (pose["x"], pose["y"]) == about(in_world(4 - cart.length / 2, 2)[:2], 0.01)
        assert math.dist((pose["x"], pose["y"]), in_world(2.5, 2)[:2]) >= 1.5 - cart.length / 2  # or no trace shows it
        bumps = simulation.sense()["bumper"]
        assert bumps and all(abs(bearing) < 0.7 for bearing in bumps)


def test_driven_robots_see_and_stop_each_other_and_each_has_its_own_sensors(tmp_path):
    others = thing("Cart", 1.5, 0, math.pi, id="other"), thing("Cart", 0, 2, id="third")
    scene = scene_of(*others, drivers=(Driver("other"), Driver("third")))
    with started(setup_in(tmp_path, scene, toml=BRISK)) as simulation:
        assert [ahead(simulation, id) for id in ("cart", "other", "third")] == about([1.3, 1.3, 4.995])
        poses = drive(simulation, 0.7, cart=1, other=1, third=0.5)
        assert [poses[id]["x"] for id in poses] == about([0.55, 0.95, 0.337], 0.02)
        bumps = [simulation.sense_of(id)["bumper"] for id in poses]
        assert bumps[0] and bumps[1] and not bumps[2] and max(map(abs, bumps[0] + bumps[1])) < 0.2
        with pytest.raises(CommandError) as refusal:
            simulation.step_all({"cart": {}, "other": {"lateral": 1}, "third": {}})
        assert refusal.value.robot == "other"


def test_a_door_that_becomes_a_doorway_opens_a_rooms_wall_only_while_it_is_open(tmp_path):
    door, scn = thing("Crate", 5, open=False), OPENS.format("doorway(1 m, 2 m)")
    with started(setup_in(tmp_path, scene_of(door, cart=thing("Cart", 4, 0.75)), scn, BRISK)) as simulation:
        assert drive(simulation, 0.6, cart=2)["cart"]["x"] == about(4.8)
        ranges = []
        for is_open in True, False, True:
            simulation.put("crate", door.attributes() | {"open": is_open})
            ranges.append(ahead(simulation))
        assert ranges == about([8, 0.195, 8])
        assert drive(simulation, 0.5, cart=2)["cart"]["x"] > 5.4


def test_a_load_neither_blinds_nor_stops_its_carrier_until_it_is_put_down_and_left(tmp_path):
    scene = scene_of(thing("Crate", 1), thing("Cart", 3, 0, math.pi, id="other"), drivers=(Driver("other"),))
    with started(setup_in(tmp_path, scene, toml=BRISK)) as simulation:
        simulation.attach("crate", "cart")
        assert [ahead(simulation), ahead(simulation, "other")] == about([2.8, 1.5])
        poses = drive(simulation, 1, cart=1, other=2)
        assert [poses[id]["x"] for id in poses] == about([0.95, 1.7], 0.02)
        simulation.attach("crate", None)
        assert simulation.sense()["bumper"] == []
        assert drive(simulation, 1.1, cart=-1, other=0)["cart"]["x"] == about(0.05, 0.02)
        assert ahead(simulation) == about(0.45, 0.02)
        assert drive(simulation, 0.7, cart=1, other=0)["cart"]["x"] == about(0.3)


@pytest.mark.parametrize(("robot", "x"), [("Trolley", 0.3), ("Rover", 0.2)])
def test_a_model_drives_and_turns_on_its_wheels_and_hits_what_its_lidar_passes_over(robot, x):
    with started(setup_of([placed(robot, id="cart")], placed("Kerb", 1))) as simulation:
        lidar = simulation.lidar_of("cart")
        assert lidar.frame == "laser" and ahead(simulation) > 3
        assert drive(simulation, 1.5, cart=0.3)["cart"]["x"] == about(x) and simulation.sense()["bumper"]
        drive(simulation, 1, cart=-0.5)
        for _ in range(10):
            simulation.step({"turn": 1})
        assert simulation.sense()["turn"] == about(1, 0.15)


@pytest.mark.parametrize(
    "lidar", [{"rays": 1}, {"rays": 180}, {"rays": 61, "field_of_view": 4.0, "lidar": [0.1, -0.05, 0.15, 0.5]}]
)
def test_its_lidar_sees_what_mujocos_does(lidar):
    catalogue = {"Thing": "solid", "Plain": {"type": "drive", "range": 4, **lidar}}
    robots, others = [placed("Plain", 1, -0.5, 0.3)], (placed("Crate", 3, 0.3, 0.2), placed("Kerb", 1, 1))
    expected = bodies.simulation_of(robots, *others, made_by=bodies.renderer_with(catalogue)).sense()["lidar"]
    with started(setup_of(robots, *others, made_by=renderer_with(catalogue))) as simulation:
        ranges = simulation.sense()["lidar"]
    off = [abs(seen - wanted) > 0.01 + 0.01 * wanted for seen, wanted in zip(ranges, expected, strict=True)]
    assert sum(off) <= len(off) // 20  # rays that graze an edge


@pytest.mark.parametrize(("robot", "half"), [("Plain", 0.2), ("Car", 0.3), ("Shelf", 0.5)])
def test_a_disc_a_box_and_a_polygon_get_as_far_as_touching_each_kind_of_solid(robot, half):
    solids = [placed("Shelf", 0.5, -2.3, id="polygon"), placed("Crate", 0.5, -0.9), placed("Omni", 0.2, 0.6, id="disc")]
    starts = [(-half - 0.2, solid.y + 0.05 * (solid.id != "disc")) for solid in solids] + [(4.8 - half, 2)]
    robots = [placed(robot, *start, id=f"r{index}") for index, start in enumerate(starts)]
    made_by = renderer_with({"Thing": "solid"}, Shelf=bodies.SHAPES["Shelf"].partition(" from")[0])
    with started(setup_of(robots, *solids, made_by=made_by)) as simulation:
        poses = drive(simulation, 1, **{one.id: 0.5 for one in robots})
    ways = [poses[one.id]["x"] - one.x for one in robots]
    assert all(0.2 <= way < 0.205 for way in ways), ways


def test_a_robot_passes_under_only_what_its_shape_fits_under():
    robots = [placed("Trolley", id="cart"), placed("Plain", 0, 2, id="other")]
    barriers = [placed("Barrier", 1, y, id=f"barrier{y}", raised=True) for y in (0, 2)]
    with started(setup_of(robots, *barriers, placed("Shelf", 2.2))) as simulation:
        poses = drive(simulation, 2, cart=1, other=1)
        assert [poses[id]["x"] for id in poses] == about([1.5, 0.3])  # the second states no height


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("<pose>3.0 0.0 0 ", "<pose>3.5 0.0 0 ", r"crate starts at \(3.50 m, 0.00 m, 0.00 rad\), not at \(3.00 m"),
        ("<size>1.0 1.0 ", "<size>5.7 1.0 ", "cart starts inside something"),
        ("<mass>10.0", "<mass>heavy", "Gazebo .*Error reading element <mass>"),
        ("gz-sim-contact-system", "gz-sim-no-such-system", "cannot load world.sdf: .*no-such-system"),
    ],
)
def test_a_world_that_is_not_the_scene_fails_the_run(play, old, new, complaint):
    def edited(files):
        assert old in files["world.sdf"]
        return {"world.sdf": files["world.sdf"].replace(old, new)}

    with pytest.raises(SimulationError, match=complaint):
        play(scene_of(thing("Crate", 3)), toml=GAZEBO, files=edited)


def test_a_scene_needs_no_subject(play):
    trace, _ = play(replace(scene_of(thing("Guest", 1)), subject=None), "assert not sensors\nreturn {}", toml=GAZEBO)
    assert rows(trace, "message", name="seen") and rows(trace, "end")


def test_two_runs_at_once_do_not_hear_each_other_and_leave_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.setenv("GZ_PARTITION", "shared")
    setup = setup_in(tmp_path, scene_of())
    with started(setup) as one, started(setup) as other:
        for _ in range(5):
            other.step({})
            one.step({"speed": 1})
        assert [run.sense()["odometry"]["x"] for run in (one, other)] == about([0.25, 0])
        processes = [run._gazebo.process for run in (one, other)]
        folders = [Path(f"/proc/{process.pid}") for process in processes]
        assert len({(folder / "ns/net").readlink() for folder in (*folders, Path("/proc/self"))}) == 3
        os.kill(processes[1].pid, signal.SIGKILL)
        with pytest.raises(SimulationError, match="Gazebo was ended by a signal"):
            other.step({})
    assert not any(folder.exists() for folder in folders)
    assert not any(Path(process.args[-1]).parent.exists() for process in processes)


def test_gazebo_ends_when_its_run_hangs_up(tmp_path):
    with started(setup_in(tmp_path, scene_of())) as simulation:
        simulation._gazebo.process.stdin.close()
        assert simulation._gazebo.process.wait(120) == 0


def test_the_burger_drives_the_missions_of_its_how_to(tmp_path, shared):
    project, out = tmp_path / "burger", tmp_path / "out"
    project.mkdir()
    for name in "turtlebot3_burger.urdf", "tb3_sandbox.yaml", "tb3_sandbox.pgm":
        shutil.copy(shared / "corpus/sites" / name, project)
    follow("docs/how-to/robot-model.md", tmp_path, without="situate")
    with (project / "situate.toml").open("a") as settings:
        settings.write('\n[simulation]\nsimulator = "gazebo"\ntime_limit = 600\n')
    situate.run_project(project, out=out, strategies=["written"], shrink=False, jobs=2)
    seen = {}
    for run in json.loads((out / "results.json").read_bytes())["traces"]:
        (name,) = json.loads((out / "tests" / run["test"] / "context.json").read_bytes())["names"]
        trace = (out / run["path"]).read_bytes()
        assert rows(trace, "end") and json.loads(trace.splitlines()[0])["simulator"].startswith("gazebo 10.")
        seen[name] = run["requirements"]["HitsNothing"]["verdict"], bool(rows(trace, "message", name="arrived"))
    assert seen["UnderBench"] == ("satisfied", True)
    assert seen["BinInWay"] == ("satisfied", False)
    assert seen["DoorstopInWay"][0] == "violated"
