"""Shapes that state their heights, and so may pass over and under each other."""

import pytest

from situate.base.diagnostic import InputError
from situate.semantics import geometry
from situate.semantics.world import world_of
from tests.bodies import TURTLE, model_of, placed, scene_with
from tests.projects import specification


@pytest.mark.parametrize(
    ("robot", "obstacle", "meets"),
    [
        ("Kiwi", "Shelf", False),
        ("Trolley", "Shelf", True),
        ("Plain", "Shelf", True),
        ("Kiwi", "Kerb", True),
        ("Kiwi", "Crate", True),
    ],
)
def test_solids_touch_unless_both_state_heights_that_lie_apart(robot, obstacle, meets):
    world = world_of(model_of(), scene_with([placed(robot, id="a")], placed(obstacle, 0.6, id="b")))
    a, b = world.entity("a"), world.entity("b")
    assert geometry.touches(world, a, b) == geometry.touches(world, b, a) == meets
    assert (geometry.clearance(world, a) == 0) == meets
    assert geometry.gap(a, b) == 0


@pytest.mark.parametrize(("robot", "is_free"), [("Kiwi", True), ("Trolley", False)])
def test_what_a_robot_fits_under_blocks_neither_its_view_nor_its_way(robot, is_free):
    row = [placed("Shelf", 2, y, id=f"shelf{y}") for y in range(-3, 4)]
    world = world_of(model_of(), scene_with([placed(robot, id="a")], placed("Crate", 4), *row))
    a, crate = world.entity("a"), world.entity("crate")
    assert geometry.sees(world, a, crate) == geometry.sees(world, crate, a) == is_free
    assert geometry.reachable(world, a, crate) == is_free


@pytest.mark.parametrize(
    ("form", "complaint"),
    [
        ("area(1 m, 1 m) from 0 m to 1 m", "only a disc, a box or a polygon has heights"),
        ("disc(1 m) from 1 m to 0.5 m", "heights rise"),
        ("disc(1 m) from -1 m to 0.5 m", "heights rise"),
        ("disc(1 m) from 0 m to 2 s", "2 s"),
    ],
)
def test_heights_that_make_no_sense_are_refused(form, complaint):
    with pytest.raises(InputError, match=complaint):
        specification(TURTLE, f"shape Crate: {form}")
