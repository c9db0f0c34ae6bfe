"""Each kind of drive, with the built-in body and with a model, and what lidars see and robots pass under."""

import math

import pytest

from situate.model.event import Disturb
from situate.simulate.adapter import CommandError, SetupError, SimulationError
from tests.bodies import CATALOGUE, MODELS, placed, renderer_with, simulation_of

ROBOTS = ["Plain", "Car", "Omni", "Trolley", "Rover", "Mecanum", "Buggy", "Kiwi"]


def driven(simulation, command, steps):
    for _ in range(steps):
        simulation.step(command)
    return simulation.sense()


@pytest.mark.parametrize("type", ROBOTS)
def test_a_robot_drives_the_arc_that_it_is_told_and_comes_to_rest(type):
    simulation = simulation_of([placed(type, heading=1)])
    before = driven(simulation, {"speed": 0.5, "turn": 0.5}, 5)["pose"]
    after = driven(simulation, {"speed": 0.5, "turn": 0.5}, 20)["pose"]
    slack = 0.1 if type == "Rover" else 0.02  # it skids
    assert after["heading"] - before["heading"] == pytest.approx(1, abs=slack)
    chord = math.hypot(after["x"] - before["x"], after["y"] - before["y"])
    assert chord == pytest.approx(2 * math.sin(0.5), abs=slack + 0.01)
    assert driven(simulation, {}, 10)["speed"] == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize("type", ["Car", "Omni", "Trolley", "Buggy", "Kiwi"])
def test_a_robot_keeps_to_its_acceleration_and_its_top_speed(type):
    simulation = simulation_of([placed(type, -3)])
    assert driven(simulation, {"speed": 9}, 2)["speed"] == pytest.approx(0.4, abs=0.03)
    assert driven(simulation, {"speed": 9}, 8)["speed"] == pytest.approx(1, abs=0.01)


def test_a_model_starts_with_its_wheels_rolling():
    simulation = simulation_of([placed("Trolley", speed=0.8)])
    assert driven(simulation, {"speed": 0.8}, 5)["pose"]["x"] == pytest.approx(0.4, abs=0.002)


@pytest.mark.parametrize("type", ["Omni", "Mecanum", "Kiwi"])
def test_an_omnidirectional_drive_moves_sideways_without_turning(type):
    sensors = driven(simulation_of([placed(type)]), {"lateral": 0.5}, 20)
    assert sensors["pose"] == pytest.approx({"x": 0, "y": 0.94, "heading": 0}, abs=0.01)
    assert sensors["lateral"] == pytest.approx(0.5, abs=0.005)


@pytest.mark.parametrize("type", ["Car", "Buggy"])
def test_a_car_cannot_turn_on_the_spot_nor_more_tightly_than_it_steers(type):
    simulation = simulation_of([placed(type)])
    assert driven(simulation, {"turn": 2, "steering": 1}, 5)["pose"]["heading"] == pytest.approx(0, abs=0.002)
    sensors = driven(simulation, {"speed": 0.4, "steering": 1}, 10)
    assert (sensors["steering"], sensors["turn"]) == pytest.approx((0.6, 0.4 * math.tan(0.6) / 0.4), abs=0.01)


def test_a_command_or_a_fault_for_another_kind_of_drive_is_refused():
    simulation = simulation_of([placed("Trolley")])
    simulation.step({"speed": 0.1, "lateral": 0})
    with pytest.raises(
        CommandError, match="differential drive cannot move sideways; it takes 'speed' in m/s and 'turn'"
    ):
        simulation.step({"lateral": 0.1})
    noise = Disturb(name="lateral", channel="command", by=0.1)
    assert "lateral" in simulation_of([placed("Kiwi")], events=(noise,)).commands_of("kiwi")
    with pytest.raises(SetupError, match="a fault names the command 'lateral'"):
        simulation_of([placed("Trolley")], events=(noise,))


@pytest.mark.parametrize("type", ROBOTS)
def test_a_robot_stops_where_its_footprint_meets_a_solid(type):
    robot = placed(type)
    sensors = driven(simulation_of([robot], placed("Kerb", 1.2)), {"speed": 1}, 10)
    assert sensors["pose"]["x"] + robot.length / 2 == pytest.approx(0.7, abs=0.002)
    assert sensors["bumper"] and all(abs(bearing) < 1 for bearing in sensors["bumper"])


def test_the_floor_does_not_press_the_bumper():
    assert driven(simulation_of([placed("Trolley")]), {"speed": 1}, 3)["bumper"] == []


@pytest.mark.parametrize(
    ("type", "obstacle", "ahead"),
    [
        ("Plain", "Kerb", 1.5),
        ("Plain", "Shelf", 4.995),
        ("Trolley", "Crate", 1.35),
        ("Trolley", "Kerb", 4.845),
        ("Trolley", "Shelf", 4.845),
        ("Trolley", "Barrier", 1.35),
        ("Rover", "Crate", 1.3),
        ("Rover", "Shelf", 4.795),
    ],
)
def test_a_lidar_sees_from_its_mount_and_only_what_is_at_its_height(type, obstacle, ahead):
    assert simulation_of([placed(type)], placed(obstacle, 2)).sense()["lidar"][0] == ahead


def test_an_objects_own_height_counts_where_its_shape_states_none():
    assert simulation_of([placed("Trolley")], placed("Crate", 2, height=0.19)).sense()["lidar"][0] == 4.845


def test_a_narrow_lidar_scans_from_right_to_left_and_says_so():
    simulation = simulation_of([placed("Omni", 0, 1)], placed("Shelf", 2, 1))
    assert simulation.sense()["lidar"] == [3.995, 1.4, 1.995]
    lidar = simulation.lidar_of("omni")
    assert (lidar.x, lidar.z, *lidar.bearings) == pytest.approx((0.1, 0.25, -math.pi / 2, 0, math.pi / 2))


@pytest.mark.parametrize(("type", "passes"), [("Kiwi", True), ("Buggy", True), ("Trolley", False), ("Plain", False)])
def test_a_robot_passes_under_only_what_is_above_its_stated_top(type, passes):
    sensors = driven(simulation_of([placed(type)], placed("Shelf", 1)), {"speed": 1}, 12)
    assert (sensors["pose"]["x"] > 0.9) == passes == (not sensors["bumper"])


def test_a_barrier_lets_a_robot_through_once_it_is_raised():
    barrier = placed("Barrier", 1, raised=False)
    simulation = simulation_of([placed("Trolley")], barrier)
    assert driven(simulation, {"speed": 1}, 8)["pose"]["x"] == pytest.approx(0.3, abs=0.002)
    simulation.put("barrier", barrier.attributes() | {"raised": True})
    assert simulation.sense()["lidar"][0] > 4
    assert driven(simulation, {"speed": 1}, 10)["pose"]["x"] > 1


def test_robots_with_different_models_see_and_stop_each_other():
    simulation = simulation_of(
        [placed("Trolley"), placed("Rover", 1.5, 0, math.pi), placed("Plain", 0, 1, -math.pi / 2)]
    )
    assert simulation.sense_of("trolley")["lidar"][0] == pytest.approx(1.5 - 0.25 - 0.15, abs=0.003)  # the hull's top
    assert simulation.sense_of("rover")["lidar"][0] == 6.295  # its lidar is above the trolley
    assert simulation.sense_of("plain")["lidar"][0] < 0.87
    for _ in range(15):
        simulation.step_all({"trolley": {"speed": 0.5}, "rover": {"speed": 0.5}, "plain": {}})
    poses = simulation.state().objects
    assert poses["rover"]["x"] - poses["trolley"]["x"] == pytest.approx(0.5, abs=0.003)
    assert simulation.sense_of("rover")["bumper"] and not simulation.sense_of("plain")["bumper"]


def test_a_model_can_be_put_elsewhere_and_drives_on_from_there():
    trolley = placed("Trolley")
    simulation = simulation_of([trolley])
    simulation.put("trolley", trolley.attributes() | {"x": 2.0, "y": 1.0, "heading": math.pi / 2})
    assert simulation.sense()["lidar"][0] == 1.845
    assert driven(simulation, {"speed": 0.5}, 10)["pose"] == pytest.approx(
        {"x": 2, "y": 1.44, "heading": 1.57}, abs=0.01
    )


def test_a_model_that_tips_over_fails_the_run(tmp_path):
    text = (
        (MODELS / "trolley.urdf").read_text().replace('<origin xyz="0 0 0.05"/><mass', '<origin xyz="0.5 0 0.3"/><mass')
    )
    (tmp_path / "trolley.urdf").write_text(text)
    renderer = renderer_with({"Thing": "solid", "Trolley": CATALOGUE["Trolley"]}, tmp_path)
    simulation = simulation_of([placed("Trolley")], made_by=renderer)
    with pytest.raises(SimulationError, match="trolley has tipped over"):
        driven(simulation, {}, 20)
