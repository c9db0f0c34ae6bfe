"""People: the kinds of walk, how they get past each other, and how they treat a robot."""

import math
from functools import partial
from random import Random

import numpy
import pytest

from situate.simulate.adapter import SimulationError
from tests.simulate.building import hall, played, put, rehearsed, two_halls_and_a_passage

PARKED = put("cart", "Cart", -8, 3)
DRIVES = "return {'command': {'speed': 0.5}}"
POLITE = "return {'command': {'speed': 0.5 if min(sensors['lidar'][:2] + sensors['lidar'][-1:]) > 0.7 else 0}}"
GIVES_WAY = "behaviour GivesWay for { g: Guest; c: Cart } { when timeToCollision(g, c) < 2 s: move g by (0 m, 0.8 m) }"


@pytest.fixture
def run(play, tmp_path):
    return partial(played, tmp_path)


def guest(id, x=0.0, y=0.0, heading=0.0):
    return put(id, "Guest", x, y, heading)


def test_a_step_aside_goes_ahead_and_to_the_left_and_replaces_the_walk(run):
    lines = "at 0 s: move ann to (0 m, 3 m)\n at 1 s: move ann by (0.5 m, 1 m)"
    one = run(lines, PARKED, guest("ann"))
    assert one.end("ann") == pytest.approx((-1, 1.5), abs=1e-4) and not one.missed
    assert one.changes("ann", "heading")[-1][1] == pytest.approx(math.pi / 2, abs=1e-4)


def test_a_place_is_read_as_the_walk_sets_out(run):
    lines = "at 1 s: move ann to (cart.x + 1 m, ann.y + 1 m)"
    one = run(lines, put("cart", "Cart", -2, -2), guest("ann"), body=DRIVES)
    assert one.end("ann") == pytest.approx((one.track("cart")[1.0][0] + 1, 1)) and not one.missed


def test_one_walks_onto_a_spot_and_up_to_a_solid_and_beside_a_spot_that_is_taken(run):
    lines = "at 0 s: move ann to spot\n at 0 s: move bob to crate\n at 3 s: move cy to spot"
    people = guest("ann"), guest("bob", 0, -2), guest("cy", 0, 2)
    one = run(lines, PARKED, *people, put("spot", "Spot", 2), put("crate", "Crate", 3, -2), until=7)
    assert one.end("ann") == (2, 0) and not one.missed
    assert one.gaps("bob", "crate")[7.0] == pytest.approx(0.3, abs=0.01)
    assert 0 < one.gaps("cy", "ann")[7.0] < 0.1


def test_one_walks_up_to_an_object_that_moves(run):
    one = run("at 0 s: move ann to cart\n after 0 s: halt ann", put("cart", "Cart"), guest("ann", -1, 2), body=DRIVES)
    assert not one.missed and 0.2 < min(one.gaps("ann", "cart").values()) <= 0.42


def test_a_follower_keeps_its_gap_until_its_time_is_up(run):
    lines = "at 0 s: move ann following cart by 1 m for 5 s"
    one = run(lines, put("cart", "Cart"), guest("ann", -2), body=DRIVES, until=7)
    assert all(0.95 <= gap <= 1.25 for t, gap in one.gaps("ann", "cart").items() if 2 <= t <= 5)
    assert one.track("ann")[5.0] == one.end("ann") and not one.missed


def test_a_patrol_goes_round_until_it_is_halted(run):
    lines = "at 0 s: move ann patrolling (1 m, 0 m), spot\n after 4.5 s: halt ann"
    one = run(lines, PARKED, guest("ann"), put("spot", "Spot", 1, 1), until=6)
    track = one.track("ann")
    assert [track[t] for t in (1, 2, 3, 4)] == [pytest.approx(place, abs=0.11) for place in [(1, 0), (1, 1)] * 2]
    assert track[4.5] == one.end("ann") and one.changes("ann", "speed")[-1] == (4.5, 0) and not one.missed


def test_a_patrol_that_has_no_way_is_missed(run):
    one = run(
        "at 0 s: move ann patrolling (30 m, 0 m), (0 m, 0 m)", PARKED, guest("ann"), hall(), hall(3, 3, 30, id="far")
    )
    assert one.missed == ["event 1 (move ann) found no way to go on"]


def test_a_written_walk_does_not_move_a_driven_robot_unless_it_names_the_place(run):
    with pytest.raises(SimulationError, match="would move cart, which is a driven robot"):
        run("at 0 s: move cart to ann", PARKED, guest("ann"))


def test_a_person_who_has_stepped_aside_goes_on(run):
    lines = "at 0 s: move ann to (-4 m, 0 m)\n after 0 s: halt ann"
    one = run(lines, put("cart", "Cart", -3), guest("ann", 2, 0, math.pi), scn=GIVES_WAY, body=DRIVES, until=10)
    assert min(y for _, y in one.track("ann").values()) <= -0.79
    assert one.end("ann") == (-4, 0) and min(one.gaps("ann", "cart").values()) > 0.2 and not one.missed


def test_an_interrupted_walk_is_not_missed_but_what_waits_for_it_is(run):
    lines = "at 0 s: move ann to (-4 m, 0 m)\n after 0 s: halt ann"
    one = run(lines, put("cart", "Cart", -3), guest("ann", 2, 0, math.pi), scn=GIVES_WAY, body=DRIVES, until=3)
    assert one.missed == ["event 2 (halt ann) had not happened by 3 s: the walk before it was cut short"]


def test_a_behaviour_steps_aside_as_far_as_the_wall_allows(run):
    scn = "behaviour B for { g: Guest } { when g.x < 1 m: move g by (0 m, 2 m) }"
    one = run("", put("cart", "Cart", -5), guest("ann"), hall(12, 2), scn=scn, until=2)
    assert one.end("ann") == pytest.approx((0, 0.7), abs=0.05)


def test_a_behaviour_goes_to_the_nearest_place_at_which_its_condition_holds(run):
    scn = "behaviour B for { g: Guest; c: Cart } { when distance(g, c) < 2 m: move g until distance(g, c) >= 2 m }"
    x, y = run("", put("cart", "Cart", -1), guest("ann"), scn=scn, until=3).end("ann")
    assert math.hypot(x + 1, y) >= 2 and math.hypot(x, y) < 1.3


def test_a_routine_leaves_a_written_walk_alone_and_goes_on_afterwards(run):
    scn = "behaviour Rounds for { g: Guest } { after 0 s: move g patrolling (1 m, 0 m), (0 m, 0 m) }"
    one = run("at 0.5 s: move ann to (0.5 m, 2 m)", PARKED, guest("ann"), scn=scn, until=6)
    assert one.track("ann")[2.6] == (0.5, 2) and one.end("ann")[1] == 0 and not one.missed


def test_a_halted_routine_does_not_start_again(run):
    scn = "behaviour Rounds for { g: Guest } { after 0 s: move g patrolling (3 m, 0 m), (0 m, 0 m) }"
    assert run("at 1 s: halt ann", PARKED, guest("ann"), scn=scn, until=3).end("ann") == (1, 0)


def test_a_walker_waits_at_a_shut_door_until_it_opens(run):
    scn = "behaviour B for { d: Door; g: Guest } { after 1 s when gap(d, g) < 0.3 m: change d.open to true }"
    things = put("cart", "Cart", -4), guest("ann", -1), put("gate", "Door", open=False), hall(10, 1.2)
    one = run("at 0 s: move ann to (1 m, 0 m)", *things, scn=scn)
    assert one.track("ann")[1.2] == one.track("ann")[1.4] and one.deepest_overlap() < 0
    assert one.end("ann") == (1, 0) and not one.missed


def crossing(walls, starts, until=40.0, middle=0.0, **more):
    """Each walks to a little beyond its mirror image. Returns the rehearsal, and those who have not arrived."""
    people = [guest(f"p{index}", *start) for index, start in enumerate(starts)]
    goals = {one.id: (2 * middle - one.x + math.copysign(0.6, middle - one.x), one.y) for one in people}
    lines = "\n".join(f"at 0 s: move {id} to ({x} m, {y} m)" for id, (x, y) in goals.items())
    one = rehearsed(lines, *walls, *people, until=until, **more)
    return one, [id for id, goal in goals.items() if math.dist(one.end(id), goal) > 1e-3]


@pytest.mark.parametrize("width", [1.2, 1.5, 8])
def test_two_who_meet_head_on_get_past_each_other(width):
    one, stuck = crossing([hall(20, width)], [(-2, 0), (2, 0)], until=9)
    assert not stuck and one.deepest_overlap() < 0
    assert min(one.least_wall_gap("p0"), one.least_wall_gap("p1")) > 0.24


def test_in_a_passage_for_one_the_walker_who_has_less_far_to_go_back_does():
    one, stuck = crossing(two_halls_and_a_passage(0.8), [(-3, 0), (5, 0)], until=22)
    assert not stuck and one.deepest_overlap() < 0
    forwards = [x for x, _ in one.track("p0").values()]
    assert forwards == sorted(forwards)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_two_groups_get_through_one_passage(seed):
    random = Random(seed)
    rows = [(-1, -1.6), (1, -0.8), (-1, 0), (1, 0.8), (-1, 1.6)][: random.randint(3, 5)]
    starts = [(side * round(random.uniform(3, 6), 2), y) for side, y in rows]
    one, stuck = crossing(two_halls_and_a_passage(random.choice([0.7, 0.9, 1.3])), starts, until=90)
    assert not stuck and one.deepest_overlap() < 0


def passage_on_a_map():
    """12 m by 4 m, with a passage of 0.8 m from x = 4 m to x = 8 m, at y = 2 m."""
    shades = numpy.full((80, 240), 254, numpy.uint8)
    shades[[0, -1]] = shades[:, [0, -1]] = shades[:32, 80:160] = shades[48:, 80:160] = 0
    return shades


@pytest.mark.slow
def test_on_a_map_people_go_round_the_walls_and_give_way_in_a_passage():
    one, stuck = crossing([], [(2, 1), (10, 3)], shades=passage_on_a_map(), middle=6, until=25)
    assert not stuck and one.deepest_overlap() < 0
    assert min(one.least_wall_gap("p0"), one.least_wall_gap("p1")) > 0.2


def test_a_careful_walker_lets_a_robot_pass_where_a_written_place_is_played_as_written(run):
    things = put("cart", "Cart", -1.2), guest("ann", 0, -2), put("spot", "Spot", 0, 2)
    careful = run("at 0.3 s: move ann to spot", *things, body=DRIVES, until=8)
    assert min(careful.gaps("ann", "cart").values()) > 0.2 and careful.end("ann") == (0, 2)
    written = run("at 0.3 s: move ann to (0 m, 2 m)", *things, body=DRIVES, until=8)
    assert min(written.gaps("ann", "cart").values()) < 0.02


@pytest.mark.slow
def test_a_careful_walker_backs_out_of_a_passage_for_a_robot_that_waits(run):
    things = put("cart", "Cart", -2.5), guest("ann", 2.5), put("spot", "Spot", -4), *two_halls_and_a_passage(0.8)
    one = run("at 0 s: move ann to spot", *things, body=POLITE, until=27)
    assert one.end("cart")[0] > 4 and one.end("ann") == (-4, 0) and one.deepest_overlap() < 0
