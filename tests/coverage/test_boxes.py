import pytest

from situate.base.diagnostic import InputError
from situate.coverage.boxes import box_goals, boxes_of, ticked_ahead
from situate.coverage.exclusions import exclusions
from situate.semantics.world import World
from tests.coverage.depot import DEPOT
from tests.projects import specification


def names(criterion):
    return [goal.name.removeprefix("box X: ") for goal in box_goals(specification(DEPOT, f"criterion X {criterion}"))]


@pytest.mark.parametrize(
    ("layout", "boxes"),
    [
        ("h.floor + h.lit", 3 + 2),
        ("h.floor * h.lit", 3 * 2),
        ("2 of (h.floor, h.lit, type(v))", 6 + 6 + 4),
        ("(h.floor + h.lit) * type(v)", 6 + 4),
        ("2 of (h.floor * h.lit, type(v), { v.load > 5 })", 12 + 12 + 4),
        ("h.floor * h.lit + h.lit * h.floor * type(v)", 6 + 12),
        ("h.floor * (h.floor + h.lit)", 3 + 6),
        ("bins(v.load, 0, 5, 10, 20)", 3),
    ],
)
def test_layouts_give_each_box_once(layout, boxes):
    found = names(f"for {{ h: Hall; v: Vehicle }}: {layout}")
    assert len(set(found)) == len(found) == boxes


def test_boxes_below_the_cutoff_are_not_asked_for_but_one_exactly_at_it_is():
    found = names('for { h: Hall } cutoff 0.07: h.floor likely ("dry": 0.7, "wet": 0.29) * h.lit likely ("false": 0.1)')
    assert found == ["h.floor = dry, h.lit = true", "h.floor = dry, h.lit = false", "h.floor = wet, h.lit = true"]


def test_too_many_boxes_are_refused_at_the_criterion():
    factors = ", ".join(f"{{ v.load > {number} }}" for number in range(200))
    with pytest.raises(InputError, match=r"test.scn:1.*more than the limit of 1,000,000 boxes"):
        names(f"for {{ v: Vehicle }}: 20 of ({factors})")


def test_every_binding_ticks_ahead_whatever_during_says_and_a_missing_value_ticks_nothing():
    model = specification(DEPOT, "criterion X for { v: Vehicle } during { h: Hall }: type(v) * { v.load > 5 }")
    world = World(model)
    for id, type, values in ("a", "Cart", {"load": 9}), ("b", "Truck", {"load": 1}), ("c", "Cart", {}):
        world.appear(id, type, values)
    assert ticked_ahead(model, world) == [
        "box X: type(v) = Cart, { v.load > 5 } = true",
        "box X: type(v) = Truck, { v.load > 5 } = false",
    ]


@pytest.mark.parametrize(
    ("constraint", "excluded"),
    [
        ('not exists { a: Hall; a.floor == "icy" and a.lit }', ["h.floor = icy, h.lit = true"]),
        ('not exists { a: Hall; not (a.lit implies a.floor != "icy") }', ["h.floor = icy, h.lit = true"]),
        ('count { a: Hall; a.floor != "dry" } == 0', ["h.floor = icy", "h.floor = wet"]),
        ('exists { t: Truck } implies not exists { a: Hall; a.floor == "wet" }', ["h.floor = wet, type(v) = Truck"]),
        ("not exists { c: Cart; a: Hall; c parkedIn a }", ["type(v) = Cart"]),
        ("not exists { c: Cart; c.load > 3 }", []),
        ("not exists { a: Hall; b: Hall; a.lit }", []),
        ("count { a: Hall; a.lit } <= 1", []),
        ("exists { a: Hall; a.lit }", []),
    ],
)
def test_exclusions_are_the_levels_that_break_a_constraint_in_every_context(constraint, excluded):
    criterion = "criterion X for { h: Hall; v: Vehicle; v parkedIn h }: 2 of (h.floor, h.lit, type(v))"
    model = specification(DEPOT, f"{criterion}\nconstraint C: {constraint}")
    boxes = boxes_of(model, "X")
    assert [boxes.describe(cells) for cells, _ in exclusions(model, boxes)] == excluded
