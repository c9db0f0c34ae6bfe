"""The example's drivers, in its generated tests."""

import math
from pathlib import Path

import pytest
from msgspec.structs import replace

import situate
from situate.coverage.encounters import members
from situate.model.context import AbstractTest
from situate.model.scene import Scene
from situate.model.timed import is_timed
from situate.store.documents import read_json
from tests.benches import job_of, play_on_workers, rows

pytestmark = pytest.mark.slow

JUNCTIONS = Path(__file__).parents[2] / "scenarios/junctions"


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    project, out = situate.open_project(JUNCTIONS), tmp_path_factory.mktemp("junctions")
    results = situate.run_project(project, out=out)
    scenes = {trace.test: read_json(out / "tests" / trace.test / "scene.json", Scene) for trace in results.traces}
    return project, out, results, scenes


def encounters(trace):
    return {goal for goal in trace.covered if goal.startswith("box Encounters:")}


def least_speed(trace):
    """Of the ego, once it has gone 10 m."""
    (start,) = (row["values"] for row in rows(trace, "appear", id="ego"))
    ego, speeds = dict(start), []
    for row in rows(trace, "change", id="ego"):
        ego |= row.get("values", {})
        if speeds or math.hypot(ego["x"] - start["x"], ego["y"] - start["y"]) >= 10:
            speeds.append(ego["speed"])
    return min(speeds)


@pytest.mark.long
def test_the_sound_driver_passes_and_ticks_every_box(campaign):
    _, _, results, _ = campaign
    assert results.status() == 0
    assert not any(trace.broken or trace.warnings for trace in results.traces)
    assert (results.criteria["Encounters"].in_run, results.criteria["ShapesAndPeers"].in_run) == (60, 19)
    assert all(one.in_run == one.boxes - one.infeasible for one in results.criteria.values())


@pytest.mark.long
def test_a_timed_party_mostly_arrives_as_forecast_and_there_are_third_parties(campaign):
    project, out, results, _ = campaign
    made = met = 0
    for trace in results.traces:
        if is_timed(trace.test):
            test = read_json(out / "tests" / trace.test / "context.json", AbstractTest)
            if len(test.objects) > 3:  # a further party changes when the subject is due for the first
                continue
            arrivals = members(project.specification)["arrivals"].intersection(test.goals)
            made, met = made + len(arrivals), met + len(arrivals.intersection(trace.covered))
    assert made >= 8 and met >= 0.7 * made
    assert results.coverage.encounters["third parties"].in_run >= 5


@pytest.mark.long
def test_without_the_peer_the_ego_would_not_have_slowed_in_any_run_that_ticks_an_encounter(campaign):
    project, out, results, scenes = campaign
    ticking = [trace for trace in results.traces if encounters(trace)]
    assert len(set().union(*map(encounters, ticking))) == 60
    jobs = []
    for scene in (scenes[trace.test] for trace in ticking):
        kept = tuple(one for one in scene.objects if one.type in ("Junction", "Ego"))
        assert len(kept) == len(scene.objects) - 1
        jobs.append(job_of(project, replace(scene, objects=kept, links=(), spatial=())))
    outcomes = play_on_workers(project, (jobs))
    for trace, alone in zip(ticking, outcomes, strict=True):
        assert alone.error is None
        assert least_speed((out / trace.path).read_text()) <= 2.5 and least_speed(alone.trace) >= 3.9, trace.test


@pytest.mark.long
@pytest.mark.parametrize(("sut", "peer"), [("ignores-length", "HGV"), ("all-like-cars", "Pedestrian")])
def test_a_flawed_driver_is_caught_by_one_kind_of_peer_and_not_by_cars(campaign, sut, peer):
    project, out, results, _ = campaign

    def status(type):
        box = f"box Encounters: j.layout = N, type(p) = {type}"
        tests = [trace.test for trace in results.traces if box in trace.covered]
        assert tests
        return situate.run_project(project, out=out, sut=sut, tests=tests).status(allow_untested=True)

    assert (status("Car"), status(peer)) == (0, 1)
