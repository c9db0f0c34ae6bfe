"""MuJoCo in a map, with several robots, shapes that depend on state, and loads."""

import math

import numpy
import pytest
from msgspec.structs import replace

from situate.model.roles import Driver
from situate.project.loader import open_project
from situate.semantics import geometry
from situate.semantics.world import world_of
from situate.simulate.adapter import CommandError, SceneSetup, SetupError
from situate.simulate.adapters.mujoco import MujocoSimulation
from tests.benches import PYTHON, job_of, rows, scene_of, thing
from tests.floor_plans import in_world, roomless, two_rooms, write_site

FAST = (
    PYTHON + '[target.mujoco.catalogue]\nThing = "solid"\nCart = { type = "drive", max_speed = 9, acceleration = 50 }'
)
OPENS = "shape c: Crate when c.open: {}\n"


def simulation_of(folder, scene, scn="", **more):
    project = open_project(write_site(folder, scn, **more))
    files = job_of(project, scene).files
    setup = SceneSetup(specification=project.specification, scene=scene, files=files, step=0.1, seed=0)
    simulation = MujocoSimulation(setup)
    simulation.state()
    return simulation, project.specification


def drive(simulation, seconds, **speeds):
    for _ in range(round(seconds / 0.1)):
        simulation.step_all({id: {"speed": speed} for id, speed in speeds.items()})
    return simulation.state().objects


def as_box(cart):
    return replace(cart, shape="box", length=0.6, width=0.4)


@pytest.mark.parametrize("speed", [0.8, 9])
@pytest.mark.parametrize("is_box", [False, True])
def test_a_wall_of_one_cell_is_seen_and_stops_a_robot_at_any_speed(tmp_path, speed, is_box):
    cart = thing("Cart", *in_world(2.5, 2))
    cart, shape = (as_box(cart), "box(0.6 m, 0.4 m)") if is_box else (cart, "disc(0.2 m)")
    simulation, _ = simulation_of(tmp_path, roomless(cart), toml=FAST, shades=two_rooms(), cart=shape)
    assert simulation.sense()["lidar"][::9] == [1.5, 1.95, 2.45, 1.95]
    pose = drive(simulation, 2, cart=speed)["cart"]
    assert (pose["x"], pose["y"]) == pytest.approx(in_world(4 - cart.length / 2, 2)[:2], abs=0.01)
    bumps = simulation.sense()["bumper"]
    assert bumps and all(abs(bearing) < 0.7 for bearing in bumps)


@pytest.mark.parametrize("is_box", [False, True])
def test_a_robot_that_blunders_among_specks_never_sinks_into_one(tmp_path, is_box):
    random, shades = numpy.random.default_rng(1), two_rooms()
    shades[random.random(shades.shape) < 0.05] = 0
    shades[25:55, 25:55] = 254
    cart = thing("Cart", *in_world(2, 2))
    cart, shape = (as_box(cart), "box(0.6 m, 0.4 m)") if is_box else (cart, "disc(0.2 m)")
    simulation, specification = simulation_of(tmp_path, roomless(cart), shades=shades, cart=shape)
    world, depths = world_of(specification, roomless(cart)), []
    for _ in range(8):
        command = {"speed": float(random.choice([-1, 1])), "turn": random.uniform(-1, 1)}
        for _ in range(12):
            simulation.step(command)
            world.change("cart", simulation.state().objects["cart"])
            depths.append(world.floor.walls.depth(geometry.footprint(world.entity("cart"))))
    assert 0 <= max(depths) < 0.005


def test_a_robot_that_starts_in_the_maps_wall_is_refused(tmp_path):
    with pytest.raises(SetupError, match="cart starts inside something"):
        simulation_of(tmp_path, roomless(thing("Cart", *in_world(3.9, 2))), shades=two_rooms())


def test_two_driven_robots_see_and_stop_each_other_and_each_feels_its_own_contacts(tmp_path):
    others = thing("Cart", 3, 0, math.pi, id="other"), thing("Cart", 0, 2, id="third")
    scene = scene_of(*others, drivers=(Driver("other"), Driver("third")))
    simulation, _ = simulation_of(tmp_path, scene, toml=FAST)
    assert simulation.sense_of("cart")["lidar"][0] == simulation.sense_of("other")["lidar"][0] == 2.8
    poses = drive(simulation, 1, cart=9, other=9, third=0.5)
    assert [poses[id]["x"] for id in poses] == pytest.approx([1.3, 1.7, 0.5], abs=0.03)
    bumps = [simulation.sense_of(id)["bumper"] for id in poses]
    assert bumps == [[pytest.approx(0, abs=0.01)], [pytest.approx(0, abs=0.01)], []]
    assert drive(simulation, 1.5, cart=0, other=0, third=9)["third"]["x"] == pytest.approx(4.8, abs=0.01)
    with pytest.raises(CommandError) as refusal:
        simulation.step_all({"cart": {}, "other": {"steering": 1}, "third": {}})
    assert refusal.value.robot == "other"


def test_a_robot_cannot_push_another_through_the_maps_wall(tmp_path):
    carts = thing("Cart", *in_world(2.5, 2)), thing("Cart", *in_world(3.7, 2), id="other")
    simulation, _ = simulation_of(tmp_path, roomless(*carts, drivers=(Driver("other"),)), toml=FAST, shades=two_rooms())
    pose = drive(simulation, 1, cart=9, other=0)["other"]
    assert (pose["x"], pose["y"]) == pytest.approx(in_world(3.8, 2)[:2], abs=0.01)


@pytest.mark.parametrize(("form", "seen", "stop"), [("area(1 m, 1 m)", 4.995, 4.8), ("disc(0.1 m)", 1.9, 1.7)])
@pytest.mark.parametrize("starts_open", [False, True])
def test_physics_and_lidar_follow_the_shape_of_an_objects_state(tmp_path, form, seen, stop, starts_open):
    crate = thing("Crate", 2, open=starts_open)
    simulation, _ = simulation_of(tmp_path, scene_of(crate), OPENS.format(form), toml=FAST)
    ranges = [simulation.sense()["lidar"][0]]
    for is_open in False, True:
        simulation.put("crate", crate.attributes() | {"open": is_open})
        ranges.append(simulation.sense()["lidar"][0])
    assert ranges == [seen if starts_open else 1.5, 1.5, seen]
    assert drive(simulation, 1, cart=9)["cart"]["x"] == pytest.approx(stop, abs=0.01)


def test_a_door_that_becomes_a_doorway_opens_a_rooms_wall_only_while_it_is_open(tmp_path):
    door = thing("Crate", 5, open=False)
    scn = OPENS.format("doorway(1 m, 2 m)")
    simulation, _ = simulation_of(tmp_path, scene_of(door, cart=thing("Cart", 0, 0.75)), scn, toml=FAST)
    assert drive(simulation, 1, cart=9)["cart"]["x"] == pytest.approx(4.8, abs=0.01)
    simulation.put("crate", door.attributes() | {"open": True})
    assert simulation.sense()["lidar"][0] == 8
    assert drive(simulation, 1, cart=2)["cart"]["x"] > 6


def test_a_robot_whose_own_shape_grows_meets_walls_sooner_and_does_not_see_itself(tmp_path):
    cart = thing("Cart", *in_world(2.5, 2), charge=0)
    scn = "shape c: Cart when c.charge > 50 %: box(1 m, 0.4 m)\n"
    simulation, _ = simulation_of(tmp_path, roomless(cart), scn, toml=FAST, shades=two_rooms())
    simulation.put("cart", cart.attributes() | {"charge": 80})
    assert simulation.sense()["lidar"][0] == 1.5
    pose = drive(simulation, 1, cart=2)["cart"]
    assert (pose["x"], pose["y"]) == pytest.approx(in_world(3.5, 2)[:2], abs=0.01)


def test_a_robots_shape_follows_what_its_controller_says(play):
    scn = "output Cart.charge\nshape c: Cart when c.charge > 50 %: disc(0.5 m)\n"
    trace, _ = play(scene_of(thing("Crate", 2)), "return {'command': {'speed': 1}, 'values': {'charge': 80}}", scn)
    places = [row["values"]["x"] for row in rows(trace, "change", id="cart") if "x" in row["values"]]
    assert places[-1] == pytest.approx(1, abs=0.01)


def test_a_load_neither_blinds_nor_stops_its_carrier_until_it_is_put_down_and_left(tmp_path):
    crate, other = thing("Crate", 1), thing("Cart", 3, 0, math.pi, id="other")
    simulation, _ = simulation_of(tmp_path, scene_of(crate, other, drivers=(Driver("other"),)), toml=FAST)
    simulation.attach("crate", "cart")
    assert [simulation.sense_of(id)["lidar"][0] for id in ("cart", "other")] == [2.8, 1.5]
    poses = drive(simulation, 1, cart=1, other=2)
    assert [poses[id]["x"] for id in poses] == pytest.approx([1, 1.7], abs=0.05)
    simulation.attach("crate", None)
    assert simulation.sense_of("cart")["bumper"] == []
    assert drive(simulation, 1, cart=-1, other=0)["cart"]["x"] == pytest.approx(0, abs=0.1)
    assert simulation.sense_of("cart")["lidar"][0] == pytest.approx(0.5, abs=0.1)
    assert drive(simulation, 1, cart=1, other=0)["cart"]["x"] == pytest.approx(0.3, abs=0.01)


def test_hundreds_of_fixed_solids_fit_into_mujocos_memory(tmp_path):
    crates = [thing("Crate", 2 + index % 30 * 1.5, index // 30 * 1.5, id=f"crate{index}") for index in range(750)]
    simulation, _ = simulation_of(tmp_path, roomless(thing("Cart", 1), *crates))
    assert drive(simulation, 0.8, cart=1)["cart"]["x"] == pytest.approx(1.3, abs=0.01)


@pytest.mark.parametrize("degrees", [0, 45, 90, 180])
def test_a_robot_gathers_speed_and_brakes_as_its_catalogue_says_whichever_way_it_first_faced(tmp_path, degrees):
    simulation, _ = simulation_of(tmp_path, roomless(thing("Cart", 0, 0, math.radians(degrees))))
    for turn in (1.5, 1.5, 1.5, 1.5, 1.5, 0, 0, 0):
        simulation.step({"turn": turn})
    speeds = [drive(simulation, 0.1, cart=speed)["cart"]["speed"] for speed in [1] * 10 + [0] * 3]
    assert speeds[:3] + speeds[-3:] == pytest.approx([0.2, 0.4, 0.6, 0.8, 0.6, 0.4], abs=0.005)
