import numpy as np
import pytest

from situate.generate.encounters.parties import Party
from tests.generate.encounters.crossing import TIMES, track_of, van


def way_from(speed):
    """Speeding up by 2 m/s^2, to 10 m/s."""
    rising = np.minimum(TIMES, (10 - speed) / 2)
    return speed * rising + rising**2 + 10 * (TIMES - rising)


@pytest.mark.parametrize("speed", [0.0, 5.0, 10.0])
@pytest.mark.parametrize("arrival", [2.0, 9.0])
def test_a_party_that_was_seen_from_rest_arrives_on_time_from_another_start(speed, arrival):
    seen = van(-30.0, speed=0.0)
    party = Party(seen, track_of(seen, way_from(0.0)))
    offset = party.offset_for(30.0, arrival, speed)
    real = track_of(party.placed_at(offset, speed), way_from(speed))
    assert np.interp(0.0, real.y, real.t) == pytest.approx(arrival, abs=0.15)
    assert party.forecast("van1", offset, speed, TIMES).y == pytest.approx(real.y, abs=1.0)


def test_a_party_is_never_started_faster_than_it_was_seen_to_go():
    seen = van(speed=0.0)
    assert max(Party(seen, track_of(seen, way_from(0.0))).speeds) == pytest.approx(10.0, abs=0.11)
    assert Party(van(speed=4.0), track_of(van(speed=4.0))).speeds == (4.0,)
