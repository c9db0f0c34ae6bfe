from random import Random

import pytest

from situate.generate.encounters.forecast import Forecaster
from situate.generate.encounters.parties import Party
from situate.generate.encounters.staging import Staging
from situate.generate.encounters.timing import Stage, Timing
from situate.model.context import ContextLink
from situate.oracle.judge import judge
from tests.generate.encounters.crossing import body, crossing, ego, records_of, scene_of, track_of, van

STATED = crossing()


def timing_on(scene):
    staging, party = Staging(STATED), Party(van(), track_of(van()))
    stage = Stage(scene, {one.id: track_of(one) for one in scene.objects})
    joined = staging.joined(scene, party)
    return joined and Timing(staging, Forecaster(STATED), stage, party, joined)


def margin(stage):
    return judge(STATED, records_of(stage.scene)).requirements["Clear"].margin


@pytest.mark.parametrize(
    ("aim", "least", "most"),
    [("too late to go first", -1.2, 0), ("too soon to go behind", -1.6, 0), ("room to go first", 0, 25)],
)
def test_an_aim_lies_at_the_edge_of_what_the_requirements_allow_a_subject_that_drives_on(aim, least, most):
    timing = timing_on(scene_of(ego()))
    assert least <= margin(timing.staged(timing.arrival_for(aim, Random(0)), 10.0)) < most


def test_a_party_gets_the_links_and_the_values_that_the_model_ties_to_its_start():
    timing = timing_on(scene_of(ego()))
    near, far = (timing.staged(arrival, 10.0).scene for arrival in (3.0, 7.0))
    assert (near.objects[-1].values["start"], far.objects[-1].values["start"]) == ("near", "far")
    assert far.objects[-1].y == pytest.approx(-70, abs=0.5)
    assert far.links == (ContextLink("van1", "meets", "ego"),)


def test_no_party_starts_where_the_base_scene_has_none():
    assert timing_on(scene_of(ego())).staged(11.0, 10.0) is None


def test_a_further_party_keeps_the_constraints_and_its_distance():
    one = timing_on(scene_of(ego())).staged(5.0, 10.0)
    second = timing_on(one.scene)
    assert second.staged(5.6, 10.0) is None
    assert timing_on(second.staged(7.0, 10.0).scene) is None


def test_a_party_that_no_lawful_driver_could_avoid_is_refused():
    too_near = timing_on(scene_of(ego(x=35.0)))
    assert too_near.staged(too_near.middle, 10.0) is None
    assert too_near.staged(8.0, 10.0) is not None


def test_a_hidden_party_is_fair_only_if_there_is_time_to_brake_once_it_shows():
    shed = body("shed", "Shed", 32.0, -17.0, size=(30.0, 30.0))
    assert timing_on(scene_of(ego())).staged(5.0, 10.0) is not None
    assert timing_on(scene_of(ego(), shed)).staged(5.0, 10.0) is None


def test_a_party_is_refused_if_to_brake_for_it_would_let_another_run_into_the_subject():
    follower = body("van9", "Van", -20.0, 0.0, speed=10.0)
    scene, forecaster = scene_of(ego(), follower, van(-50.0)), Forecaster(STATED)
    own, behind, crossing_van = map(track_of, scene.objects)
    assert forecaster.is_fair(scene, own, [crossing_van])
    assert not forecaster.is_fair(scene, own, [behind, crossing_van])
