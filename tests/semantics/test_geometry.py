import math
from itertools import product

import pytest

from situate.semantics import geometry
from situate.semantics.world import World
from tests.placement.cases import case


def world_with(**objects):
    world = World(case("n: Noise")[0])
    for id, (type, *pose) in objects.items():
        world.appear(id, type, dict(zip(("x", "y", "heading", "speed"), pose, strict=False)))
    return world


def test_direction_is_measured_in_the_first_objects_frame():
    world = world_with(a=("Robot", 1, 1, math.pi / 2), b=("Person", -2, 5))
    measured = [
        geometry.FUNCTIONS[name](world.entity("a"), world.entity("b"))
        for name in ("distance", "gap", "ahead", "lateral", "bearing")
    ]
    assert measured == pytest.approx([5, 4.58, 4, 3, math.atan2(3, 4)])


@pytest.mark.parametrize(
    ("other", "closing", "seconds"),
    [((2.42, 0, math.pi, 3), 4, 0.5), ((2.42, 0, 0, 3), -2, math.inf), ((0.3, 0, 0, 3), -2, 0)],
)
def test_time_to_collision_is_the_gap_over_the_closing_speed(other, closing, seconds):
    world = world_with(a=("Robot", 0, 0, 0, 1), b=("Person", *other))
    a, b = world.entity("a"), world.entity("b")
    assert (geometry.closing_speed(a, b), geometry.time_to_collision(a, b)) == pytest.approx((closing, seconds))


@pytest.mark.parametrize("id", ["absent", "half"])
def test_a_missing_value_gives_no_number_and_no_truth(id):
    world = world_with(a=("Room", 0, 0, 0, 0), half=("Crate", 1))
    a, b = world.entity("a"), world.entity(id)
    for name in "distance", "gap", "ahead", "lateral", "bearing", "closingSpeed", "timeToCollision":
        assert math.isnan(geometry.FUNCTIONS[name](a, b))
    assert not geometry.contains(a, b) and not geometry.sees(world, a, b)


@pytest.mark.parametrize(
    ("between", "seen"),
    [
        ({}, True),
        ({"c": ("Crate", 2, 0.29, 0)}, False),
        ({"c": ("Crate", 2, 0.31, 0)}, True),
        ({"c": ("Wedge", 2, 0.1, 0)}, False),
        ({"c": ("Zone", 2, 0, 0), "n": ("Noise", 2, 0)}, True),
        ({"room": ("Room", 0, 0, 0)}, False),
        ({"room": ("Room", 0, 0, 0), "door": ("Door", 3, 0.4, 0)}, True),
        ({"room": ("Room", 0, 0, 0), "door": ("Door", 3, 0.6, 0)}, False),
    ],
)
def test_solids_and_walls_block_the_view_and_doorways_open_it(between, seen):
    world = world_with(a=("Robot", 0, 0), b=("Person", 4, 0), **between)
    a, b = world.entity("a"), world.entity("b")
    assert geometry.sees(world, a, b) == geometry.sees(world, b, a) == seen


def test_sight_that_grazes_a_solid_is_the_same_in_both_directions():
    for x, y in product((0.3, 0.8, 1.1), (0.25, 0.7, 2, 3.3)):
        world = world_with(solid=("Robot", 3, 0), on_its_rim=("Noise", 3, 0.17), other=("Noise", x, y))
        a, b = world.entity("on_its_rim"), world.entity("other")
        assert geometry.sees(world, a, b) == geometry.sees(world, b, a)
