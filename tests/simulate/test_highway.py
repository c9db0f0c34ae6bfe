"""What highway-env's adapter does beyond conformance."""

import io
import math

import pytest
from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.campaign.scene_player import Ending, recorded_run
from situate.campaign.systems import config_of
from situate.model.event import Change, Move
from situate.model.expression import Compare, Constant, Read
from situate.model.roles import Driver
from situate.search.score import score_trace
from situate.simulate.adapter import SceneSetup, SimulationError
from situate.simulate.adapters.highway import HighwaySimulation
from situate.simulate.runner import run
from tests.benches import job_of, rows
from tests.motorways import SCN, TOML, car, project_with, scene_of


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return project_with(tmp_path_factory.mktemp("motorway"))


def play(project, scene):
    config, job, sink = config_of(project), job_of(project, scene), io.BytesIO()
    run(config, job, sink)
    return recorded_run(config, job, "highway", Ending(), sink.getvalue()).trace


def last(trace, id):
    return {name: value for row in rows(trace, id=id) for name, value in row.get("values", {}).items()}


@pytest.mark.parametrize("x", [20, 21.7, 23.4, 25.1, 26.8])
def test_a_fast_car_cannot_pass_through_a_walker_between_two_steps(project, x):
    trace = play(project, scene_of(car("Walker", x, 1.2), speed=45))
    assert score_trace(project.specification, trace, "ego").violated == ["Apart"]
    assert last(trace, "ego")["wrecked"] and last(trace, "ego")["speed"] == 0


def test_a_near_miss_is_no_collision(project):
    trace = play(project, scene_of(car("Walker", 20, 1.27), speed=30))
    assert score_trace(project.specification, trace, "ego").passed
    assert last(trace, "ego")["x"] == pytest.approx(60) and not last(trace, "ego")["wrecked"]


def test_the_instant_of_a_collision_shows_the_speed_of_impact_and_its_jolt_is_no_feature(project):
    trace = play(project, scene_of(car("Walker", 9), speed=10))
    changes = [row["values"] for row in rows(trace, "change", id="ego") if "values" in row]
    crash = next(index for index, values in enumerate(changes) if values.get("wrecked"))
    assert "speed" not in changes[crash] and changes[crash + 1] == {"speed": 0}
    assert score_trace(project.specification, trace, "ego").features["deceleration"] == 0


def test_a_vehicle_makes_for_the_lane_and_the_speed_that_its_attributes_ask_for(project):
    events = Change("car", "lane", 1, at=0.4), Change("car", "pace", 18.0, at=0.4)
    state = last(play(project, scene_of(car("Car", 10, speed=10, lane=0), events=events, until=5.0)), "car")
    assert (state["y"], state["speed"]) == pytest.approx((3.5, 5), abs=0.05)


def test_a_vehicle_keeps_a_speed_that_an_event_gives_it_past_the_end_of_the_road(project):
    scene = scene_of(car("Car", 140, speed=10), events=(Change("car", "speed", 20.0, at=0.4),))
    state = last(play(project, scene), "car")
    assert (state["x"], state["y"], state["speed"]) == pytest.approx((176, 0, 20))


def test_a_vehicle_against_its_lane_goes_straight_on(project):
    state = last(play(project, scene_of(car("Car", 60, 3.5, math.pi, 10))), "car")
    assert (state["x"], state["y"]) == pytest.approx((40, 3.5))


def test_an_idm_vehicle_does_not_run_into_the_subject(project):
    assert not last(play(project, scene_of(car("Follower", -30, speed=12), until=5.0)), "ego")["wrecked"]
    assert last(play(project, scene_of(car("Car", -30, speed=12), until=5.0)), "ego")["wrecked"]


def test_the_subject_hits_a_walker_whom_the_runner_moves(project):
    goal = Compare("==", Read("walker", "x"), Constant(30.0)), Compare("==", Read("walker", "y"), Constant(0.0))
    scene = scene_of(car("Walker", 30, -2), speed=10, until=4.0, events=(Move("walker", goal),))
    assert score_trace(project.specification, play(project, scene), "ego").violated == ["Apart"]


def test_a_lane_that_is_not_there_fails_the_run(project):
    with pytest.raises(SimulationError, match="cannot change to lane 2"):
        play(project, scene_of(car("Car", 20, lane=2)))


@pytest.mark.parametrize(
    ("old", "new", "error", "message"),
    [
        ('Road = "road"', "", InputError, "needs a road"),
        ('Road = "road"', 'Road = { type = "road", lanes = 0 }', InputError, "cannot have 0 lanes"),
        ('"wrecked"', '"wreck"', SimulationError, "attribute 'wreck'"),
    ],
)
def test_a_faulty_catalogue_is_named(tmp_path, old, new, error, message):
    with pytest.raises(error, match=message):
        play(project_with(tmp_path, TOML.replace(old, new)), scene_of())


def test_an_idm_vehicle_stops_at_the_gap_of_highway_envs_own_cars_whatever_the_lengths(tmp_path):
    project = project_with(tmp_path, TOML.replace('Road = "road"', 'Road = { type = "road", lanes = 1 }'))

    def final_gap(own, ahead):
        follower = replace(car("Follower", 40 - own / 2, 1.75, speed=12), length=own)
        leader = replace(car("Car", 100 + ahead / 2, 1.75), length=ahead)
        return 100 - last(play(project, scene_of(follower, leader, until=15.0)), "follower")["x"] - own / 2

    usual = final_gap(5.0, 5.0)
    assert 4 < usual < 5.5
    for lengths in (18.0, 4.0), (4.0, 25.0), (1.0, 1.0):
        assert final_gap(*lengths) == pytest.approx(usual, abs=0.01)


def test_an_idm_vehicle_does_not_change_lanes_into_the_side_of_a_lorry(project):
    lorry = replace(car("Car", 64, 3.5, speed=3), id="lorry", length=40.0)
    scene = scene_of(car("Follower", 50, speed=3), car("Walker", 63), lorry, until=3.0)
    assert last(play(project, scene), "follower")["y"] == pytest.approx(0, abs=0.01)


def test_a_wall_stops_a_vehicle(tmp_path):
    project = project_with(tmp_path, scn=SCN.replace("Road: area", "Road: walled area"))
    scene = scene_of(speed=40, until=5.0)
    scene = replace(scene, objects=(replace(scene.objects[0], walled=True), scene.objects[1]))
    ego = last(play(project, scene), "ego")
    assert ego["wrecked"] and ego["x"] == pytest.approx(148, abs=0.001)


def test_each_of_two_driven_vehicles_follows_its_own_command_and_senses_the_other(project):
    scene = scene_of(replace(car("Ego", 30), id="other"), drivers=(Driver("other"),))
    files = job_of(project, scene).files
    setup = SceneSetup(specification=project.specification, scene=scene, files=files, step=1.0, seed=0)
    simulation = HighwaySimulation(setup)
    simulation.step_all({"ego": {"acceleration": 1}, "other": {"acceleration": 2}})
    sensed = [simulation.sense_of(id) for id in ("ego", "other")]
    assert [one["own"]["speed"] for one in sensed] == pytest.approx([1, 2])
    assert [one["others"][0]["speed"] for one in sensed] == pytest.approx([2, 1])
