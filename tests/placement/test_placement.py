import math
import pickle
from collections import Counter
from itertools import combinations
from random import Random

import pytest
import shapely
from msgspec.structs import replace

from situate.model import expression as e
from situate.model.wording import describe
from situate.placement.scene import Placer, Unplaceable, place
from situate.semantics.matcher import evaluate
from situate.semantics.world import world_of
from tests.placement.cases import assert_physical, by_id, case, figure, many, walls

ROBOT = "room: Room; robot: Robot; robot inside room; "
PAIR = ROBOT + "p: Person; p inside room; "
FLAT = "a: Room; b: Room; a at (0 m, 0 m, 0 deg); b at (6 m, 0 m, 0 deg); "
FLAT += "robot: Robot; robot inside a; p: Person; p inside b; "
DOOR = "door: Door; door at (3 m, 1 m, 0 deg); "
WALK = "at 1 s: move p until distance(robot, p) < 1 m"


def scenes(items, count, more="", violates=()):
    placer = Placer(*case(items, more, violates))
    return [placer.place(seed) for seed in range(count)]


def refusal(items, more="", violates=()):
    with pytest.raises(Unplaceable) as caught:
        place(*case(items, more, violates), 0)
    return caught.value


def apart(a, b):
    return math.hypot(a.x - b.x, a.y - b.y)


@pytest.mark.parametrize(
    "items",
    [
        PAIR + "distance(robot, p) <= 1 m; " + many("Crate", 20, "room"),
        PAIR + "distance(robot, p) == 1 m",
        PAIR + "distance(robot, p) >= 1 m; distance(robot, p) <= 1 m",
        PAIR + "distance(robot, p) > 0.999 m; distance(robot, p) < 1 m",
        PAIR + "distance(robot, p) >= 7.15 m",
        PAIR + "gap(robot, p) == 0 m",
        PAIR + "ahead(robot, p) == 2 m; abs(lateral(robot, p)) < 1 cm",
        PAIR + "abs(bearing(robot, p)) < 1 deg; abs(bearing(p, robot)) < 1 deg",
        PAIR + "closingSpeed(robot, p) > 1 m/s; robot.speed == 0 m/s; p.height > 1.8 m",
        PAIR + "timeToCollision(robot, p) < 0.5 s; timeToCollision(robot, p) > 0.49 s",
        PAIR + "c: Crate; c inside room; not sees(robot, p)",
        PAIR + "sees(robot, p); distance(robot, p) > 4 m; " + many("Crate", 15, "room"),
        PAIR + "count { c: Crate; distance(c, robot) < 1.2 m } == 4; " + many("Crate", 8, "room"),
        PAIR + "q: Person; distance(robot, p) <= 1 m; distance(p, q) <= 1 m; distance(robot, q) >= 1.999 m",
        PAIR + "robot.x > 0 m implies p.x < -2.5 m; max(robot.y, p.y) < -2 m; robot.heading == 90 deg",
        ROBOT + "s: Sofa; s inside room; s.x == 1 m; s.y == 2 m; s.length >= 1.9 m",
        ROBOT + "s: Sofa; s inside room; s.x == 100 m; s.y == 20 m",
        ROBOT + "s: Screen; t: Screen; s inside room; t inside room; z: Zone; z inside room; not (robot inside z)",
        "h: Hall; robot: Robot; p: Person; robot inside h; p inside h; not sees(robot, p); " + many("Wedge", 5, "h"),
        "a: Room; b: Room; robot: Robot; p: Person; robot inside a; p inside b; distance(robot, p) < 1 m",
        "a: Zone; b: Zone; n: Noise; n inside a; n inside b; m: Noise; distance(m, n) > 500 m",
        FLAT + DOOR + "sees(robot, p)",
        FLAT + DOOR + "c: Person; c at (3 m, 1 m)",
    ],
)
def test_every_seed_gives_a_scene_that_meets_the_conditions_exactly(items):
    for scene in scenes(items, 4):
        world = world_of(case(items)[0], scene)
        assert [describe(condition) for condition in scene.spatial if not evaluate(world, condition)] == []
        assert_physical(scene)


def test_equalities_that_floating_point_cannot_meet_hold_to_a_nanometre():
    for scene in scenes(PAIR + "s: Sofa; gap(robot, s) == 0.3 m; robot.x + p.x == 1 m; robot.x - p.x == 3 m", 4):
        items = by_id(scene)
        centre = shapely.Point(items["robot"].x, items["robot"].y)
        assert (figure(items["s"]).distance(centre), centre.x) == pytest.approx((0.47, 2), abs=2e-9)


def test_a_room_is_filled_beyond_what_dropping_crates_at_random_reaches():
    assert_physical(scenes(PAIR + many("Crate", 34, "room"), 1)[0])


def test_conditions_read_off_some_scene_are_placed():
    """Each holds in a known scene, by a narrow margin, so a refusal is the placer's fault."""
    specification, test = case(PAIR + "s: Sofa; c: Crate; n: Noise; s inside room; c inside room; n inside room")
    random = Random(1)
    for seed in range(25):
        world, conditions = world_of(specification, place(specification, test, seed)), []
        for _ in range(6):
            a, b = random.sample(["robot", "p", "s", "c", "n"], 2)
            name = random.choice(["distance", "gap", "ahead", "lateral", "bearing", "x", "heading", "length"])
            quantity = e.Measure(name, (a, b)) if name in e.MEASURES else e.Read(a, name)
            error = e.Arithmetic("abs", (e.Arithmetic("-", (quantity, e.Constant(evaluate(world, quantity)))),))
            conditions.append(e.Compare("<=", error, e.Constant(random.choice([0.01, 0.1, 1.0]))))
        assert_physical(place(specification, replace(test, spatial=(*test.spatial, *conditions)), seed + 100))


def test_samples_spread_evenly_over_the_feasible_region():
    samples = [by_id(scene) for scene in scenes(PAIR + "distance(robot, p) <= 1 m; s: Sofa; s inside room", 2000)]
    robots, people = [one["robot"] for one in samples], [one["p"] for one in samples]
    for bins, count in (
        (Counter((robot.x // (2.83 / 2), robot.y // (2.33 / 2)) for robot in robots), 16),
        (Counter(robot.heading // (math.pi / 4) for robot in robots), 8),
        (Counter(math.atan2(p.y - r.y, p.x - r.x) // (math.pi / 4) for r, p in zip(robots, people, strict=True)), 8),
        (Counter(one["s"].length // 0.25 for one in samples), 4),
    ):
        assert len(bins) == count and max(bins.values()) < 1.7 * min(bins.values())


def test_each_side_of_a_disjunction_is_sampled():
    items = "a: Zone; b: Zone; n: Noise; a.x == -40 m; b.x == 40 m; n inside a or n inside b or n.x == 0 m"
    assert {round(by_id(scene)["n"].x / 40) for scene in scenes(items, 30)} == {-1, 0, 1}


def test_unrelated_areas_lie_apart_and_loose_objects_lie_in_rooms():
    for scene in scenes("a: Room; b: Room; c: Hall; z: Zone; robot: Robot; s: Sofa; n: Noise", 10):
        shapes = {item.id: figure(item) for item in scene.objects}
        assert not any(shapes[a].intersects(shapes[b]) for a, b in combinations("abcz", 2))
        assert all(any(shapes[room].contains(shapes[id]) for room in "abc") for id in ("robot", "s", "n"))
        assert_physical(scene)


def test_an_area_without_walls_serves_as_the_room():
    for scene in scenes("z: Zone; robot: Robot", 10):
        assert figure(scene.objects[0]).contains(figure(scene.objects[1]))


def test_a_constraint_with_too_many_bindings_to_spell_out_is_kept():
    rule = "constraint Apart: not exists { a: Robot; b: Robot; not (distance(a, b) > 5 m) }"
    (scene,) = scenes(f"yard: Yard; {many('Robot', 80, 'yard')}", 1, rule)
    assert min(apart(a, b) for a, b in combinations(scene.objects[1:], 2)) > 5


def test_loose_objects_without_a_room_stay_together_and_at_rest():
    for scene in scenes("robot: Robot; c: Crate; n: Noise; c.speed <= 1 m/s", 10):
        assert max(apart(a, b) for a, b in combinations(scene.objects, 2)) < 10
        assert by_id(scene)["c"].attributes()["speed"] == 0


def test_many_objects_are_indexed_without_missing_an_overlap():
    items = (
        f"room: Room; hall: Hall; {many('Robot', 60, 'room')}; {many('Screen', 1, 'room')}; {many('Wedge', 8, 'hall')}"
    )
    assert_physical(scenes(items, 1)[0])


def test_constraints_are_kept_and_broken_as_the_test_claims():
    items = PAIR + "q: Person; q inside room"
    rule = "constraint Apart: not exists { r: Robot; h: Person; distance(r, h) < 3 m }"
    for violates in (), ("Apart",):
        for scene in scenes(items, 10, rule, violates):
            robot, p, q = (by_id(scene)[id] for id in ("robot", "p", "q"))
            assert (min(apart(robot, p), apart(robot, q)) < 3) == bool(violates)
    assert refusal(items + "; distance(robot, p) < 1 m", rule).constraints == ("Apart",)
    assert refusal(items, "constraint Alone: count { h: Person } <= 1").constraints == ("Alone",)


@pytest.mark.parametrize(
    ("harmless", "at_fault"),
    [
        (PAIR, ["distance(robot, p) <= 0.3 m"]),
        (PAIR, ["p.x > 1 m", "p.x < 1 m"]),
        ("room: Room; robot: Robot; p: Person; ", ["robot inside room", "p inside room", "distance(robot, p) >= 8 m"]),
        ("z: Zone; s: Screen; room: Room; ", ["s inside z"]),
        (PAIR + "q: Person; ", ["distance(robot, p) < 1 m", "distance(p, q) < 1 m", "distance(robot, q) > 3 m"]),
    ],
)
def test_an_impossible_scene_names_just_the_conditions_at_fault(harmless, at_fault):
    error = refusal(f"{harmless}{many('Crate', 4, 'room')}; {'; '.join(at_fault)}")
    assert list(map(describe, error.conditions)) == at_fault
    assert all(text in str(pickle.loads(pickle.dumps(error))) for text in at_fault)


def test_an_overfull_room_is_refused_by_its_area():
    error = refusal(ROBOT + many("Crate", 100, "room"))
    assert "more ground" in str(error) and len(error.conditions) == 63


def test_a_walk_goes_through_the_doorway_and_around_solids():
    for scene in scenes(f"{FLAT}{DOOR}{many('Crate', 6, 'a')}; {WALK}", 5):
        items, (walk,) = by_id(scene), scene.walks
        way = shapely.LineString([(items["p"].x, items["p"].y), *walk.waypoints])
        others = [figure(item) for item in scene.objects if item.shape != "area" and item.id != "p"]
        assert min(way.distance(obstacle) for obstacle in (walls(scene), *others)) > 0.245
        assert math.dist(walk.waypoints[-1], (items["robot"].x, items["robot"].y)) < 1


def test_a_walk_to_stated_coordinates_ends_there():
    assert scenes(PAIR + "at 0 s: move p to (1 m, 0.1 m)", 1)[0].walks[0].waypoints[-1] == (1, 0.1)


def test_a_walk_through_a_wall_is_refused():
    error = refusal(FLAT + "at 1 s: move p until p inside a")
    assert error.events == (0,) and "no free way, 0.50 m wide," in str(error)


def test_a_walk_ends_within_the_hard_constraints():
    rule = "hard constraint North: not exists { h: Person; h.y < 2 m }"
    assert all(
        scene.walks[0].waypoints[-1][1] >= 2 for scene in scenes(PAIR + "at 0 s: move p until p.x > 0 m", 8, rule)
    )


def test_a_doorway_without_coordinates_joins_the_rooms_that_it_touches():
    items = "a: Room; b: Room; d: Door; gap(a, d) == 0 m; gap(b, d) == 0 m; p: Person; p inside b"
    for scene in scenes(items + "; at 0 s: move p until p inside a", 2):
        assert figure(by_id(scene)["a"]).contains(shapely.Point(scene.walks[0].waypoints[-1]))


@pytest.mark.parametrize(
    ("items", "rooms"),
    [
        ("a: Room", 1),
        ("a: Hall", 1),
        ("a: Bay", 1),
        ("a: Room; a at (0 m, 0 m, 30 deg)", 1),
        ("a: Room; a at (0 m, 0 m, 0 deg); d at (1 m, 2.52 m)", 1),
        ("a: Room; b: Hall; gap(a, d) == 0 m; gap(b, d) == 0 m", 2),
        ("a: Room; b: Room; a at (0 m, 0 m, 0 deg); b at (0 m, 5 m, 180 deg); gap(a, d) == 0 m; gap(b, d) == 0 m", 2),
    ],
)
def test_a_doorway_opens_its_walls_by_its_longer_side(items, rooms):
    for scene in scenes(f"d: Hatch; {items}", 4):
        door, *others = map(figure, scene.objects)
        assert [room.boundary.intersection(door).length for room in others] == pytest.approx([1.2] * rooms)


def test_rooms_are_joined_one_by_one_through_their_doorways():
    wings = (f"r{n}: Room; d{n}: Hatch; gap(d{n}, r{n}) == 0 m; gap(d{n}, hall) == 0 m; " for n in range(3))
    items = f"hall: Hall; {''.join(wings)}p: Person; p inside r0; at 0 s: move p until p inside r2"
    for scene in scenes(items, 2):
        way = shapely.LineString([(by_id(scene)["p"].x, by_id(scene)["p"].y), *scene.walks[0].waypoints])
        assert way.intersects(figure(by_id(scene)["hall"])) and way.distance(walls(scene)) > 0.245


@pytest.mark.parametrize(
    "more", ["distance(robot, p) <= 1 m", "distance(robot, p) >= 7 m", "gap(robot, crate0) == 0 m"]
)
def test_a_scene_is_a_function_of_its_seed_and_parameters(more):
    specification, test = case(f"{PAIR}{many('Crate', 8, 'room')}; {more}")
    first, second = scenes(f"{PAIR}{many('Crate', 8, 'room')}; {more}", 2)
    assert first.objects != second.objects and all(0 <= value <= 1 for value in first.parameters.values())
    assert place(specification, test, 1) == second == place(specification, test, 1, second.parameters)


def test_a_small_change_of_a_parameter_mostly_makes_a_small_change():
    placer, random = Placer(*case(PAIR + "distance(robot, p) <= 1 m; " + many("Crate", 12, "room"))), Random(0)
    moves = []
    for seed in range(60):
        scene, name = placer.place(seed), random.choice(placer.parameters)
        near = placer.place(seed, scene.parameters | {name: abs(scene.parameters[name] - 0.02)})
        moves.append(max(apart(a, b) for a, b in zip(scene.objects, near.objects, strict=True)))
    assert sum(move < 0.3 for move in moves) >= 57 and sum(move > 0 for move in moves) >= 30


def test_any_parameters_give_a_valid_scene_and_others_are_refused():
    placer = Placer(*case(PAIR + "distance(robot, p) <= 1 m; " + many("Crate", 4, "room")))
    for value in 0, 0.5, 1:
        assert_physical(placer.place(0, dict.fromkeys(placer.parameters, value)))
    for wrong in {"robot.x": 1.5}, {"robot.z": 0.5}:
        with pytest.raises(ValueError, match="robot"):
            placer.place(0, wrong)


def test_a_robot_that_must_touch_one_thing_is_not_wedged_against_another():
    for scene in scenes(ROBOT + many("Crate", 6, "room") + "; s: Sofa; s inside room; gap(robot, s) <= 2 mm", 40):
        objects = by_id(scene)
        robot = figure(objects["robot"])
        others = [figure(item) for item in scene.objects if item.type == "Crate"]
        assert min(robot.distance(other) for other in [*others, figure(objects["room"]).exterior]) > 0.049
