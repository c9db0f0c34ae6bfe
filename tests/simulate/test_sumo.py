"""The SUMO adapter and its target, beyond what every adapter must do."""

import math
import sys
from contextlib import closing
from itertools import pairwise

import pytest
from msgspec.structs import replace

import situate
from situate.base.diagnostic import InputError
from situate.model.event import Appear, Disappear, Move
from situate.model.expression import Compare, Constant, Read
from situate.model.roles import Driver
from situate.simulate.adapter import CommandError, SceneSetup, SimulationError
from situate.simulate.adapters.sumo import SumoSimulation
from situate.simulate.runner import check_start
from tests.benches import job_of, play_on_workers, rows
from tests.roads import HEADINGS, TOML, guest, project_with, scene_of, vehicle


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return project_with(tmp_path_factory.mktemp("roads"))


def start(project, scene):
    files = job_of(project, scene).files
    return closing(
        SumoSimulation(SceneSetup(specification=project.specification, scene=scene, files=files, step=0.1, seed=1))
    )


def play(project, scene, speed, steps):
    """What the subject senses after each step."""
    with start(project, scene) as simulation:
        check_start(scene, simulation.state().objects)
        return [simulation.step({"speed": speed}) or simulation.sense() for _ in range(steps)]


def speeds(sensed):
    return [one["others"][0]["speed"] for one in sensed]


@pytest.mark.parametrize("entry", "NESW")
@pytest.mark.parametrize("exit", "NESW")
def test_every_way_leads_smoothly_into_the_right_hand_lane_of_its_exit(project, entry, exit):
    scene = scene_of(taxi=vehicle("Taxi", entry, 20, exit, speed=5.0))
    track = [one["own"] for one in play(project, scene, 5, 120)]
    last, outward = track[-1], HEADINGS[exit] + math.pi
    assert math.remainder(last["heading"] - outward, math.tau) == pytest.approx(0, abs=1e-6)
    assert last["x"] * math.sin(outward) - last["y"] * math.cos(outward) == pytest.approx(2)
    assert [one["way"]["to_line"] for one in track] == pytest.approx([7.5 - step / 2 for step in range(120)])
    assert all(0.3 < math.hypot(a["x"] - b["x"], a["y"] - b["y"]) < 0.6 for a, b in pairwise(track))


def test_the_roads_follow_the_junction_and_ids_may_be_any_text(project):
    turn, id = complex(math.cos(0.5), math.sin(0.5)), '<Лада & "co">'
    scene = scene_of(vehicle("Van", "E", 30, "S", id=id), taxi=vehicle("Taxi", "S", 40, "E"), arms="ES")
    places = ((one, complex(one.x, one.y) * turn + complex(7, -3)) for one in scene.objects)
    moved = tuple(replace(one, x=place.real, y=place.imag, heading=one.heading + 0.5) for one, place in places)
    (sensed,) = play(project, replace(scene, objects=moved), 0, 1)
    assert [(one["id"], one["class"], one["way"]["entry"]) for one in sensed["others"]] == [(id, "delivery", "E")]


def test_sumo_does_not_brake_for_the_controller_nor_clear_away_its_crash(project):
    scene = scene_of(vehicle("Van", "S", 25, "N"), taxi=vehicle("Taxi", "S", 40, "N", speed=20.0))
    sensed = play(project, scene, 20, 30)
    assert {one["own"]["speed"] for one in sensed} == {20}
    assert sensed[-1]["own"]["y"] > sensed[-1]["others"][0]["y"]


def test_the_engine_and_the_brakes_limit_the_subject(project):
    scene = scene_of(taxi=vehicle("Taxi", "S", 40, "N", speed=10.0))
    assert [play(project, scene, wanted, 10)[-1]["own"]["speed"] for wanted in (0, 99)] == pytest.approx([5.5, 12.6])
    with start(project, scene) as simulation, pytest.raises(CommandError, match="not negative"):
        simulation.step({"speed": -1})


def test_a_vehicle_gives_way_to_the_subject_unless_the_catalogue_says_not(project, tmp_path):
    scene = scene_of(vehicle("Van", "E", 45, "W", speed=10.0), taxi=vehicle("Taxi", "S", 40, "N", speed=10.0))
    heedless = project_with(tmp_path, TOML.replace('class = "delivery"', "heeds_subject = false"))
    assert min(speeds(play(project, scene, 10, 50))) < 8
    assert min(speeds(play(heedless, scene, 10, 50))) >= 10


def test_a_vehicle_stops_for_a_walker_in_its_lane(project):
    sensed = play(project, scene_of(vehicle("Van", "E", 80, "W"), guest(40.0, 2.0)), 0, 150)
    van, walker = sensed[-1]["others"]
    assert van["speed"] < 0.1 and 43 < van["x"] < 50
    assert (walker["class"], walker["x"], walker["way"]) == ("pedestrian", 40, None)


def test_a_profile_sets_attributes_of_the_vehicle_type(tmp_path):
    toml = TOML.replace('class = "delivery"', 'profile = "mood"') + "[target.sumo.parameters.profiles]\n"
    project = project_with(tmp_path, toml + "calm = { speedFactor = 0.5 }")
    assert speeds(play(project, scene_of(vehicle("Van", "E", 90, "W", mood="calm")), 0, 50))[-1] == pytest.approx(6.95)
    with pytest.raises(InputError, match="profiles needs a table of vType attributes for 'wild'"):
        job_of(project, scene_of(vehicle("Van", "E", 90, "W", mood="wild")))


def test_a_vehicle_leaves_at_the_end_of_its_road_and_the_subject_may_not(project):
    with start(project, scene_of(vehicle("Van", "E", 20, "W", speed=13.0))) as simulation:
        reports = [simulation.step({"speed": 0}) or simulation.state().objects for _ in range(110)]
        assert [report["van"] for report in reports if "van" in report][-1] is None and "van" not in reports[-1]
        with pytest.raises(SimulationError, match="arm_length"):
            for _ in range(200):
                simulation.step({"speed": 30})


def test_what_sumo_cannot_follow_fails_the_run(project):
    van = vehicle("Van", "E", 30, "W")
    for change, message in ({"y": 9.0}, "off its lane"), ({"towards": "N"}, "cannot change van.towards"):
        with start(project, scene_of(van)) as simulation, pytest.raises(SimulationError, match=message):
            simulation.put("van", van.attributes() | change)


def test_a_move_of_a_vehicle_waits_until_sumo_has_driven_it_there(project):
    (project.folder / "controller.py").write_text("class Controller:\n    def step(self, observation): return {}")
    past = Compare("<", Read("van", "x"), Constant(0))
    events = Move("van"), Move("van", (past,), after=0), Disappear("van", after=1)
    plain = scene_of(vehicle("Van", "E", 30, "W", speed=10.0), until=4.0)
    alone, moved = play_on_workers(project, (job_of(project, replace(plain, events=own)) for own in ((), events)))
    track = rows(moved.trace, "change", id="van")
    assert moved.error is None and not moved.notes and track == rows(alone.trace, "change", id="van")[: len(track)]
    assert track[-2]["values"]["x"] >= 0 > track[-1]["values"]["x"]
    assert rows(moved.trace, "disappear")[0]["t"] == track[-1]["t"]


def test_a_drivers_chance_does_not_depend_on_the_runs_before_it_in_the_process(tmp_path):
    toml = TOML.replace('class = "delivery"', 'profile = "mood"') + "[target.sumo.parameters.profiles]\n"
    project = project_with(tmp_path, toml + "moody = { sigma = 1, speedDev = 0.3 }")
    vans = [vehicle("Van", entry, 60, "S", id=entry, mood="moody") for entry in "EWN"]
    first, _, again = (play(project, scene_of(*own, guest(30.0, 30.0)), 5, 60) for own in (vans, vans[1:], vans))
    assert first == again and len({round(b - a, 6) for a, b in pairwise(speeds(first))}) > 20


def test_a_late_vehicle_has_its_speed_at_once_and_a_walker_can_come_back(project):
    van, walker = vehicle("Van", "E", 60, "W", speed=7.0), guest(20.0, 20.0)
    with start(project, scene_of(van, walker, events=(Appear("van", at=1),))) as simulation:
        for id, values in ("guest", None), ("guest", walker.attributes()), ("van", van.attributes()):
            simulation.step({})
            simulation.put(id, values)
        assert [one["speed"] for one in simulation.sense()["others"]] == [7, 0]
        simulation.step({})
        assert simulation.state().objects["van"]["speed"] == pytest.approx(7.26)


@pytest.mark.parametrize(
    ("scene", "message"),
    [
        (scene_of(replace(vehicle("Van", "E", 30, "W"), y=5.0)), "van of t is on no lane"),
        (scene_of(vehicle("Van", "E", 11, "W")), "van of t is on no lane"),
        (scene_of(vehicle("Van", "E", 30, "N"), arms="NS"), "van of t is on no lane"),
        (scene_of(arms="SE"), "has the exit 'N', but the arms are S, E"),
        (scene_of(arms="tee"), "name them by the letters"),
        (scene_of(replace(vehicle("Van", "E", 30, "W"), values={})), "no attribute 'towards'"),
        (replace(scene_of(), objects=scene_of().objects[1:]), "one object of the type 'junction'"),
    ],
)
def test_a_scene_that_does_not_fit_the_roads_is_refused(project, scene, message):
    with pytest.raises(InputError, match=message):
        job_of(project, scene)


def test_a_missing_extra_gives_the_command_that_installs_it(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "libsumo", None)
    monkeypatch.delitem(sys.modules, "situate.simulate.adapters.sumo")
    with pytest.raises(InputError) as refusal:
        situate.check_project(project)
    assert "[sumo]" in (hint := refusal.value.diagnostics[0].hint) and "pip install" in hint


def test_each_of_two_driven_vehicles_follows_its_own_command_and_senses_the_other(project):
    scene = scene_of(vehicle("Van", "E", 60, "W"), taxi=vehicle("Taxi", "S", 60, "N"), drivers=(Driver("van"),))
    with start(project, scene) as simulation:
        for _ in range(20):
            simulation.step_all({"taxi": {"speed": 2}, "van": {"speed": 3}})
        sensed = [simulation.sense_of(id) for id in ("taxi", "van")]
    assert [(one["own"]["speed"], one["others"][0]["speed"]) for one in sensed] == [(2, 3), (3, 2)]
