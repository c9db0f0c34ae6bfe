"""Objects that are carried or pushed."""

import math
from functools import partial

import pytest

from situate.semantics import geometry
from situate.simulate.adapter import SimulationError
from tests.simulate.building import played, put

DRIVES = "return {'command': {'speed': 0.5}}"


@pytest.fixture
def run(play, tmp_path):
    return partial(played, tmp_path)


def test_a_pushed_crate_keeps_its_place_before_a_robot_that_turns_and_does_not_hinder_it(run):
    body = "return {'command': {'speed': 0.5, 'turn': 0.5}}"
    free = run("", put("cart", "Cart"), body=body, until=3)
    one = run("at 0 s: attach crate to cart", put("cart", "Cart"), put("crate", "Crate", 0.4), body=body, until=3)
    assert one.track("cart") == free.track("cart")
    for _, world in one.instants():
        cart, crate = world.entity("cart"), world.entity("crate")
        assert (geometry.ahead(cart, crate), geometry.lateral(cart, crate)) == pytest.approx((0.4, 0), abs=1e-3)
        assert not geometry.touches(world, cart, crate) and geometry.clearance(world, cart) > 1


def test_a_crate_that_is_put_down_on_the_robot_stays_and_touches_nothing(run):
    lines = "at 0 s: attach crate to cart\n at 0.1 s: change crate.x to cart.x\n at 1 s: detach crate"
    one = run(lines, put("cart", "Cart"), put("crate", "Crate", 1), body=DRIVES, until=3)
    assert one.track("crate")[1.0] == one.end("crate") == pytest.approx(one.track("cart")[1.0], abs=1e-3)
    assert one.end("cart")[0] > 1.3 and one.changes("crate", "attached.to")[-1][1] is None
    assert all(geometry.clearance(world, world.entity("cart")) > 0 for _, world in one.instants())


def test_the_contact_of_a_load_is_an_instant(run):
    things = put("cart", "Cart"), put("crate", "Crate", 0.4), put("ann", "Guest", 1.51)
    one = run("at 0 s: attach crate to cart", *things, body=DRIVES, until=1.6)
    time = min(t for t, gap in one.gaps("crate", "ann").items() if gap == 0)
    assert one.track("crate")[time][0] == pytest.approx(1.06, abs=1e-3) and round(time, 1) != time


def test_a_person_pushes_a_crate_round_another_and_leaves_it_behind(run):
    lines = "at 0 s: attach crate to ann\n after 0 s: move ann to (4 m, 0 m)\n after 0 s: disappear ann"
    things = put("cart", "Cart", -5), put("ann", "Guest"), put("crate", "Crate", 0.5), put("bob", "Guest", 2)
    one = run(lines, *things, until=7)
    assert not one.missed and one.deepest_overlap() < 0
    assert math.dist(one.end("crate"), (4, 0)) == pytest.approx(0.5, abs=1e-3)
    assert one.changes("crate", "attached.to")[-1][1] is None


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (
            "at 0 s: attach crate to ann\n at 0 s: attach ann to crate",
            "cannot attach ann to crate, which moves with ann",
        ),
        ("at 0 s: attach cart to ann", "would move cart, which is a driven robot"),
    ],
)
def test_a_ring_of_carriers_or_a_carried_robot_fails_the_run(run, lines, words):
    with pytest.raises(SimulationError, match=words):
        run(lines, put("cart", "Cart", -5), put("ann", "Guest"), put("crate", "Crate", 1))


def test_a_robot_cannot_drive_its_load_through_a_solid(run):
    things = put("cart", "Cart"), put("crate", "Crate", 0.4), put("post", "Crate", 1.0)
    with pytest.raises(SimulationError, match="cart drove its load crate into post"):
        run("at 0 s: attach crate to cart", *things, body=DRIVES, until=2)


def test_a_robots_clearance_counts_its_load(run):
    things = put("cart", "Cart"), put("crate", "Crate", 0.4), put("post", "Crate", 1.0)
    *_, (_, world) = run("at 0 s: attach crate to cart", *things, until=0.1).instants()
    assert geometry.clearance(world, world.entity("cart")) == pytest.approx(0.2)
