"""A simulator that runs as a command, and passes over what it does not know."""

import io
import json
from contextlib import nullcontext

import pytest

from situate.campaign.systems import config_of
from situate.project.loader import open_project
from situate.simulate.adapter import SimulationError
from situate.simulate.command.external import run_command
from tests.benches import job_of, project_with, thing
from tests.floor_plans import in_world, roomless, two_rooms, write_site
from tests.simulate.world_bench import WORDS, scene_for

TOML = '[sut.any]\n[sut.v1]\ncommand = ["old"]\n[simulation]\ncommand = ["cp", "left", "{trace}"]'
CARTS = [
    {"t": 0, "kind": "appear", "id": id, "type": "Cart", "values": {"x": 0, "y": y}}
    for id, y in (("cart", 0), ("other", 2))
]
BLIND = {"kind": "fault", "fault": "drop", "channel": "sensor", "name": "lidar"}
MOVES = [{"t": t, "kind": "change", "id": "other", "values": {"x": t}} for t in (1, 2)]


def go(t):
    return {"t": t, "kind": "message", "name": "go"}


@pytest.fixture
def audited(tmp_path):
    """The header of the run in which the simulator leaves these records."""

    def audited(lines, records=(), scn="", end=4, is_generated=False, **header):
        stated = f"{WORDS}base {{ cart: Cart }}\n{scn}\ntest T {{ other: Cart; drive other by v1 }}"
        project = project_with(tmp_path / "project", scn=stated, toml=TOML)
        trace = [{"kind": "header", "version": 1, **header}, *CARTS, *records, {"t": end, "kind": "end"}]
        (project.folder / "left").write_text("\n".join(map(json.dumps, trace)))
        job = job_of(project, scene_for(lines, scn, until=4.0), is_generated=is_generated)
        return run_command(config_of(project), job, io.BytesIO(), tmp_path)[1]

    return audited


@pytest.mark.parametrize(
    ("lines", "records", "is_missed"),
    [
        ("at 1 s: drop sensor lidar", [], True),
        ("at 1 s: drop sensor lidar", [{"t": 1, **BLIND}], False),
        ("at 1 s: drop sensor lidar", [{"t": 3, **BLIND}], True),
        ("at 1 s: drop sensor pose", [{"t": 1, **BLIND}], True),
        ("at 1 s: drop sensor lidar for 1 s\n at 3 s: drop sensor lidar", [{"t": 1, **BLIND}], True),
        ("at 1 s: drop go\n at 2 s: send go()", [], False),
        ("at 1 s: drop go\n at 2 s: send go()", [go(2)], True),
        ("at 1 s: delay go by 1 s\n at 2 s: send go()", [go(3)], False),
        ("at 1 s: delay go by 1 s\n at 2 s: send go()", [go(2)], True),
        ("at 1 s: drop beep", [], True),
    ],
)
def test_a_fault_counts_only_if_the_trace_tells_of_it_or_shows_its_effect(audited, lines, records, is_missed):
    assert any(one.is_required for one in audited(lines, records).missed) == is_missed


def test_a_generated_test_does_not_pass_without_its_fault_either(audited):
    assert [one.is_required for one in audited("at 1 s: drop sensor lidar", is_generated=True).missed] == [True]


def test_a_further_robot_must_be_shown_to_be_driven(audited, tmp_path):
    for lines, records in ("drive other", []), ("drive other by v1", MOVES):
        with pytest.raises(SimulationError, match="does not show that other was driven"):
            audited(lines, records)
    audited("drive other", MOVES)
    audited("drive other by v1", driven=["cart", "other"])
    assert json.loads((tmp_path / "drivers.json").read_text())["other"]["command"] == ["old"]


def test_a_behaviour_that_applies_must_be_said_to_be_played(audited):
    drain = "behaviour Drain for { c: Cart } { after 1 s: change c.charge to 1 % }"
    with pytest.raises(SimulationError, match="does not say that Drain was played"):
        audited("cart.x < 9 m", scn=drain)
    audited("cart.x < 9 m", scn=drain, behaviours=["Drain"])
    audited("cart.x < 9 m", scn="behaviour Leaves for { g: Guest } { after 1 s: disappear g }")


def test_a_trace_may_end_once_it_shows_the_mission_done(audited):
    mission = "mission Fetch { done when occurs arrived() }"
    arrival = {"t": 2, "kind": "message", "name": "arrived", "from": "cart"}
    assert audited("Fetch", [arrival], mission, end=2).until == 2
    with pytest.raises(SimulationError, match="before the test's 4 s are over"):
        audited("Fetch", [], mission, end=2)


@pytest.mark.parametrize(
    ("x", "is_open", "complaint"),
    [(3.85, False, ""), (4.0, False, "in a wall of the site's map"), (2.0, False, "in door"), (2.0, True, "")],
)
def test_a_robot_in_the_maps_wall_or_a_shut_door_shows_that_the_simulator_lacks_it(tmp_path, x, is_open, complaint):
    scn = "shape c: Crate when c.open: area(0.4 m, 0.4 m)"
    project = open_project(write_site(tmp_path / "project", scn, TOML, shades=two_rooms()))
    start, door, end = (dict(zip("xy", in_world(place, 1.0), strict=False)) for place in (1.0, 2.0, x))
    trace = [
        {"t": 0, "kind": "appear", "id": "cart", "type": "Cart", "values": start},
        {"t": 0, "kind": "appear", "id": "door", "type": "Crate", "values": {**door, "heading": 0, "open": is_open}},
        {"t": 1, "kind": "change", "id": "cart", "values": end},
        {"t": 2, "kind": "end"},
    ]
    (project.folder / "left").write_text("\n".join(map(json.dumps, trace)))
    job = job_of(project, roomless(thing("Cart", id="cart", **start)))
    with pytest.raises(SimulationError, match=complaint) if complaint else nullcontext():
        run_command(config_of(project), job, io.BytesIO(), tmp_path)
