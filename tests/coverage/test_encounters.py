from dataclasses import replace

import numpy as np
import pytest

from situate.coverage.encounters import members, ticked_at_start
from situate.coverage.measure import measure_trace
from situate.coverage.summary import GoalCounts, summarise
from situate.model.context import AbstractTest
from tests.generate.encounters.crossing import TIMES, body, crossing, ego, records_of, scene_of, van

STATED = crossing()


def shown(*objects, stated=STATED, **ways):
    covered = measure_trace(stated, records_of(scene_of(*objects), ways)).covered
    return {name.removeprefix("encounter: ") for name in covered if name.startswith("encounter: ")}


@pytest.mark.parametrize(
    ("start", "arrival"),
    [
        (-12.0, "first by over 3 s"),
        (-30.0, "first by 1 s to 3 s"),
        (-55.0, "within 1 s"),
        (-70.0, "second by 1 s to 3 s"),
    ],
)
def test_a_trace_ticks_who_is_first_and_by_how_much(start, arrival):
    speeds = "Van at its top speed while the subject is fast"
    assert shown(ego(), van(start)) == {f"Van from the right, {arrival}", speeds, "Van in view"}


def test_a_subject_that_gives_way_counts_as_it_was_due():
    waits = np.minimum(10 * TIMES, 40) + 10 * np.maximum(TIMES - 8, 0)
    names = shown(ego(), van(-50.0), ego=waits)
    assert {"Van from the right, within 1 s", "Van at its top speed while the subject stands"} <= names


def test_there_is_no_encounter_with_what_stands_is_long_gone_or_keeps_to_another_lane():
    oncoming = body("van1", "Van", 100.0, 3.5, np.pi, speed=10.0)
    assert shown(ego(), van(speed=0.0)) == shown(ego(), van(-115.0)) == shown(ego(), oncoming) == set()


def test_a_party_behind_a_solid_is_hidden():
    assert "Van hidden" in shown(ego(), van(-60.0), body("shed", "Shed", 32.0, -17.0, size=(30.0, 30.0)))


def test_a_follower_and_a_gap_in_a_stream_are_told_apart():
    assert "Van, then Van just behind it" in shown(ego(), van(-15.0), van(-35.0, "van2"))
    assert "Van, then Van with the subject between them" in shown(ego(), van(-35.0), van(-65.0, "van2"))


def test_they_are_counted_ahead_and_in_runs_and_stay_out_of_the_total():
    scene = scene_of(ego(), van(-55.0))
    test = AbstractTest(goals=tuple(ticked_at_start(STATED, scene, 12.0)))
    trace = measure_trace(STATED, records_of(scene))
    coverage = summarise(STATED, tests=[test], traces=[trace])
    assert coverage.encounters["arrivals"] == GoalCounts(len(members(STATED)["arrivals"]), 0, 1, 1)
    assert coverage.encounters["views"] == GoalCounts(4, 0, 0, 1)
    assert coverage.total == summarise(replace(STATED, has_traffic=False), tests=[test], traces=[trace]).total
    assert coverage.of(["encounter"]).total.in_run == 3


def test_a_project_without_traffic_has_none():
    stated = replace(STATED, has_traffic=False)
    assert shown(ego(), van(-55.0), stated=stated) == set()
    assert summarise(stated).encounters == {}
