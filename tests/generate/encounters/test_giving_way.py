import numpy as np
import pytest
from msgspec.structs import replace

from situate.generate.encounters.giving_way import delayed, following
from tests.generate.encounters.crossing import TIMES, body, ego, track_of

OWN = track_of(ego())


def test_a_delayed_subject_is_everywhere_so_much_later():
    assert delayed(OWN, 3.0).at(50.0, TIMES) == pytest.approx(8.0)


def test_it_keeps_its_distance_from_a_slower_leader():
    leader = track_of(body("van1", "Van", 20.0, 0.0, speed=4.0))
    gaps = leader.x - following(OWN, leader).x - 4
    assert gaps.min() == pytest.approx(2.5 + 1.2 * 4, abs=0.1)


def test_a_faster_leader_does_not_hold_it_up():
    leader = track_of(body("van1", "Van", 30.0, 0.0, speed=12.0))
    assert following(OWN, leader).x == pytest.approx(OWN.x)


def test_it_speeds_up_again_once_the_leader_has_turned_off():
    way = 4.0 * TIMES
    straight = track_of(replace(ego(20.0), id="van1"), way)
    leader = type(straight)("van1", "Van", 4, 2, TIMES, 20 + way.clip(0, 16), (way - 16).clip(0), straight.heading)
    speeds = following(OWN, leader).speed
    assert np.interp(4.0, TIMES, speeds) == pytest.approx(4.0, abs=0.1) and speeds[-1] == pytest.approx(10.0)
