"""What is surely so, where a solid's place or state is missing."""

import pytest

from situate.language.analysis import analyse
from situate.model.metamodel import Attribute, Class, Metamodel
from situate.semantics.certainty import Certainty
from situate.semantics.matcher import evaluate
from situate.semantics.unknowns import unshown, with_unknowns
from situate.semantics.world import World

METAMODEL = Metamodel(
    classes={name: Class(name=name) for name in ("Robot", "Door", "Crate")},
    attributes=(Attribute(name="open", type="boolean", domain=("Door",)),),
)
SHAPES = """
    shape Robot: disc(0.5 m)
    shape Crate: box(1 m, 1 m)
    shape Door: area(0.2 m, 2 m)
    shape d: Door when not d.open: box(0.2 m, 2 m)
"""
SHUT, OPEN, UNSET = {"open": False}, {"open": True}, {}
PLACED, UNPLACED = {"x": 3, "y": 0, "heading": 0}, {}


@pytest.mark.parametrize(
    ("condition", "door", "crate", "truth"),
    [
        ("clearance(r) > 0.1 m", SHUT, PLACED, False),
        ("clearance(r) > 0.1 m", OPEN, PLACED, True),
        ("clearance(r) > 0.1 m", UNSET, PLACED, None),
        ("clearance(r) > 0.1 m", OPEN, UNPLACED, None),
        ("clearance(r) > 0.1 m", SHUT, UNPLACED, False),
        ("sees(r, c)", SHUT, PLACED, False),
        ("sees(r, c)", OPEN, PLACED, True),
        ("sees(r, c)", UNSET, PLACED, None),
        ("touches(r, d)", SHUT, PLACED, True),
        ("touches(r, d)", UNSET, PLACED, None),
        ("touches(r, c)", UNSET, PLACED, False),
        ("touches(r, c)", SHUT, UNPLACED, None),
        ("gap(r, d) < 1 m", UNSET, PLACED, None),
        ("reachable(r, c)", SHUT, PLACED, True),
        ("reachable(r, c)", UNSET, PLACED, None),
        ("reachable(r, d)", OPEN, UNPLACED, None),
    ],
)
def test_a_measure_is_unknown_just_where_the_missing_value_could_matter(condition, door, crate, truth):
    text = f"{SHAPES}context C {{ r: Robot; d: Door; c: Crate; {condition} }}"
    specification = analyse(METAMODEL, {"case.scn": text}).checked()
    world = World(specification)
    world.appear("r", "Robot", {"x": 0, "y": 0})
    world.appear("d", "Door", {"x": 0.6, "y": 0, "heading": 0, **door})
    world.appear("c", "Crate", crate)
    (stated,) = specification.contexts["C"].fragment.conditions
    readable = with_unknowns(stated, unshown(specification, frozenset()))
    surely = [evaluate(world, Certainty(METAMODEL.attributes).surely(readable, value)) for value in (True, False)]
    assert surely == [truth is True, truth is False]
