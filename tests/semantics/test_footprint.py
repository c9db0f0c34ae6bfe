import math
from random import Random

import pytest
import shapely

from situate.semantics import footprint as plane
from situate.semantics.footprint import Disc, Outline, Rectangle

ELL = ((0, 0), (4, 0), (4, 1), (1, 1), (1, 4), (0, 4))


def upright(x, y, length, width):
    return Rectangle(x, y, 1.0, 0.0, length / 2, width / 2)


def drawn(random):
    x, y, heading, size = *(random.uniform(-2, 2) for _ in "xy"), random.uniform(-4, 4), random.choice([0.2, 1, 4])
    return random.choice(
        [
            Disc(x, y, size * random.random()),
            Rectangle(x, y, math.cos(heading), math.sin(heading), size * random.random(), size * random.random()),
            plane.outline_at([(px * size / 2 - 1, py * size / 2 - 1) for px, py in ELL], x, y, heading),
        ]
    )


def twin(figure):
    if isinstance(figure, Disc):
        return shapely.Point(figure.x, figure.y).buffer(figure.radius, quad_segs=256)
    return shapely.Polygon(figure.points)


def test_gap_overlap_containment_and_crossing_agree_with_shapely():
    random, contained = Random(0), 0
    for _ in range(1200):
        a, b = drawn(random), drawn(random)
        one, other = twin(a), twin(b)
        assert plane.gap(a, b) == pytest.approx(one.distance(other), abs=1e-4) == plane.gap(b, a)
        assert (plane.overlap(a, b) > 0) == one.intersects(other)
        assert plane.contains(a, b) == one.covers(other)
        contained += plane.contains(a, b)
        ends = [(random.uniform(-3, 3), random.uniform(-3, 3)) for _ in "ab"]
        assert plane.crossing(a, *ends) == one.intersects(shapely.LineString(ends))
    assert contained > 50


@pytest.mark.parametrize("outer", [upright(0.1, 0.1, 0.6, 0.6), Outline(upright(0.1, 0.1, 0.6, 0.6).points)])
def test_a_flush_footprint_is_inside_and_one_a_micrometre_further_is_not(outer):
    for shift, inside in (0, True), (1e-6, False):
        for inner in upright(0.3 + shift, 0.1, 0.2, 0.2), Disc(0.3 + shift, 0.1, 0.1), Disc(0.4 + shift, 0.1, 0):
            assert plane.contains(outer, inner) == inside


def test_a_box_across_a_notch_is_not_inside_although_its_corners_are():
    across = Rectangle(1.5, 1.5, math.sqrt(0.5), -math.sqrt(0.5), 1.5, 0.05)
    assert all(plane.contains(Outline(ELL), Disc(x, y, 0)) for x, y in across.points)
    assert not plane.contains(Outline(ELL), across)
    assert not plane.contains(Outline(ELL), plane.line((2.5, 0.5), (0.5, 2.5)))


def test_an_opening_takes_its_width_out_of_a_wall():
    for door in upright(2, 0, 0.2, 1), upright(2.1, 0, 0.2, 1), upright(2, 0, 0, 1):
        stretches = plane.walls(upright(0, 0, 4, 3), (door, upright(9, 9, 1, 1)))
        assert sum(math.dist(*ends) for ends in stretches) == pytest.approx(13)
