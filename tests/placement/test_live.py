import copy
import math
from random import Random

import shapely
from msgspec.structs import replace

from situate.placement.live import fits, place_appearing, plan_walk
from situate.placement.scene import place
from situate.semantics.ways import free_path
from situate.semantics.world import world_of
from tests.placement.cases import by_id, case, figure

MEETING = "room: Room; robot: Robot; p: Person; robot at (-2 m, 0 m); p inside room; "
MEETING += "distance(robot, p) <= 1 m; room at (0 m, 0 m, 0 deg)"


def live(items, absent=()):
    specification, test = case(items)
    scene = place(specification, test, 0)
    world = world_of(specification, scene)
    for id in absent:
        world.disappear(id)
    return scene, world


def test_an_object_keeps_its_planned_pose_while_that_fits():
    scene, world = live(MEETING, ["p"])
    assert place_appearing(world, by_id(scene)["p"], scene.spatial, Random(0)) == by_id(scene)["p"]


def test_an_object_appears_near_the_subject_where_that_has_moved_but_not_on_top_of_it():
    scene, world = live(MEETING, ["p"])
    planned = by_id(scene)["p"]
    for x, y in (2.8, 2.3), (planned.x, planned.y):
        world.change("robot", {"x": x, "y": y})
        before = copy.deepcopy(world.entity("robot").values)
        assert not fits(world, planned, scene.spatial)
        aimed = place_appearing(world, planned, scene.spatial, Random(0))
        assert 0.42 <= math.dist((aimed.x, aimed.y), (x, y)) <= 1 and figure(by_id(scene)["room"]).contains(
            figure(aimed)
        )
        assert fits(world, aimed, scene.spatial)
        assert world.entity("robot").values == before and not world.entity("p").present


def test_an_object_waits_where_there_is_no_place():
    scene, world = live(MEETING, ["p"])
    world.change("robot", {"x": 20})
    assert place_appearing(world, by_id(scene)["p"], scene.spatial, Random(0)) is None


def test_a_condition_on_an_absent_object_does_not_bind():
    scene, world = live(MEETING, ["p", "robot"])
    assert fits(world, replace(by_id(scene)["p"], x=2.5, y=0), scene.spatial)


def test_a_walk_keeps_its_end_while_that_is_good_and_else_takes_another():
    scene, world = live(MEETING + "; at 1 s: move p until gap(robot, p) > 2 m and distance(robot, p) < 3 m")
    (move,), (planned,) = scene.events, scene.walks
    assert plan_walk(world, 0, move, Random(0), planned) == planned
    world.change("robot", dict(zip("xy", planned.waypoints[-1], strict=True)))
    assert 2.42 < math.dist(plan_walk(world, 0, move, Random(0), planned).waypoints[-1], planned.waypoints[-1]) < 3
    world.disappear("robot")
    assert plan_walk(world, 0, move, Random(0), planned) is None


def test_a_path_needs_a_gap_as_wide_as_the_walker():
    items = "room: Room; s: Screen; p: Person; room at (0 m, 0 m, 0 deg); s at (0.5 m, 0 m, 0 deg); p at (0 m, -1 m)"
    scene, world = live(items)
    way = shapely.LineString([(0, -1), *free_path(world, "p", (0, 1))])
    assert way.distance(figure(by_id(scene)["s"])) >= 0.25 and way.length < 5.6
    world.change("s", {"x": -0.51})
    assert free_path(world, "p", (0, 1))
    world.change("s", {"x": -0.04, "length": 5.2})
    assert free_path(world, "p", (0, 1)) is None


def test_a_walker_that_touches_an_obstacle_can_leave():
    _, world = live("c: Crate; p: Person; c at (0 m, 0 m, 0 deg); p at (0.65 m, 0 m)")
    assert free_path(world, "p", (3, 0)) == ((3, 0),)
    assert free_path(world, "p", (-0.65, 0))[-1] == (-0.65, 0)
