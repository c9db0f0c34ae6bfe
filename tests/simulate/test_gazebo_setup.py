"""What Gazebo's adapter decides and refuses without Gazebo."""

import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

import situate
from situate.base.diagnostic import InputError
from situate.simulate.adapter import SetupError, SimulationError
from situate.simulate.adapters.gazebo import GazeboSimulation
from situate.simulate.adapters.gazebo_process import Request, environment_for, find_prefix
from situate.simulate.adapters.gazebo_scenery import Scenery
from tests.benches import project_with
from tests.bodies import placed
from tests.gazebo import GAZEBO, renderer, setup_of


@pytest.mark.parametrize(
    ("stated", "complaint"),
    [
        ("", "Gazebo was not found.*micromamba create.*SITUATE_GAZEBO=FOLDER"),
        ("{empty}", "has no bin/python3"),
        ("envs/gazebo", "must be an absolute path"),
        (sys.prefix, r"cannot load Gazebo Sim 10 \(ModuleNotFoundError"),
    ],
    ids=["unset", "empty", "relative", "another Python"],
)
def test_a_run_without_gazebo_stops_at_once_and_says_how_to_get_it(tmp_path, monkeypatch, stated, complaint):
    monkeypatch.setenv("SITUATE_GAZEBO", stated.format(empty=tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=complaint):
        situate.run_project(project_with(tmp_path / "project", toml=GAZEBO), out=tmp_path / "out", jobs=1)
    assert not list(tmp_path.glob("out/tests/*"))


def test_an_activated_environment_is_found_by_its_command(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/gz").touch(0o755)
    monkeypatch.delenv("SITUATE_GAZEBO", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert find_prefix() == tmp_path


def test_the_users_settings_cannot_lead_its_transport_off_loopback_or_into_another_run(monkeypatch):
    for name in "GZ_IP", "GZ_RELAY", "GZ_PARTITION", "GZ_TRANSPORT_IMPLEMENTATION", "GZ_SIM_RESOURCE_PATH":
        monkeypatch.setenv(name, "mine")
    one, other = environment_for(Path()), environment_for(Path())
    assert [name for name, value in one.items() if value == "mine"] == ["GZ_SIM_RESOURCE_PATH"]
    assert one["GZ_IP"] == "127.0.0.1" and one["GZ_PARTITION"] != other["GZ_PARTITION"]


def test_an_export_is_not_run_as_it_would_play_the_events_twice():
    setup = setup_of([placed("Plain")])
    with pytest.raises(SetupError, match="not written for situate to run"):
        GazeboSimulation(replace(setup, files=renderer(is_played=False).render(setup.scene)))


@pytest.fixture
def scenery():
    setup = setup_of([placed("Plain")], placed("Barrier", 2, raised=False))
    return Scenery(setup, ElementTree.fromstring(setup.files["world.sdf"]).find("world"), {"plain": 8})


def test_one_model_of_an_object_is_in_place_and_the_others_are_parked(scenery):
    def heights_after(**values):
        scenery.put("barrier", placed("Barrier", 2).attributes() | values if values else None)
        request = Request()
        scenery.add_changes(request)
        return {name: place[2] for name, place in request.put.items()}

    assert heights_after(raised=True) == {"barrier": -100, "_barrier_form0": 0}
    assert heights_after() == {"_barrier_form0": -100}
    scenery.attach("barrier", "plain")
    assert heights_after(raised=False) == {"_barrier_form0": -100, "_barrier_load8": 0}


def test_what_gazebo_cannot_do_is_an_error(scenery):
    with pytest.raises(SimulationError, match="cannot change the size of barrier"):
        scenery.put("barrier", placed("Barrier").attributes() | {"length": 2.0})
    with pytest.raises(SimulationError, match="cannot change the walls of hall"):
        scenery.put("hall", None)
    with pytest.raises(SimulationError, match="cannot have plain carried"):
        scenery.attach("plain", "barrier")
