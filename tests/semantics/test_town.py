"""Places on the lanes of a road network."""

import pytest
import shapely

from situate.semantics.town import StartLine


@pytest.mark.parametrize("front", [20, 51, 54, 57, 61, 90])
def test_a_long_vehicle_is_found_on_its_lane_also_across_a_corner(front):
    line = StartLine(shapely.LineString([(0, 0), (50, 0), (50, 50)]), 12.0)
    assert line.front_near(*line.pose(front)) == pytest.approx(front)
