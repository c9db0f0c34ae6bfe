"""Placement in a site, and the functions that read its walls."""

import math
from itertools import pairwise
from random import Random

import pytest
import shapely
from msgspec.structs import replace

from situate.commands.generate import generate_tests
from situate.language.analysis import analyse
from situate.model.context import AbstractTest, ContextObject
from situate.model.expression import CARRIER
from situate.model.metamodel import Attribute, Class, Metamodel
from situate.model.roles import Driver
from situate.placement.live import place_appearing
from situate.placement.scene import Placer, Unplaceable
from situate.project.loader import open_project
from situate.semantics import geometry
from situate.semantics.walls import gap_to_walls
from situate.semantics.world import world_of
from tests.floor_plans import write_site
from tests.placement.cases import assert_physical, by_id, case, figure
from tests.semantics.maps import drawn, write

# Cells of 0.5 m. The hall has a sealed shelf and an unknown patch; a corridor with a gate leads to the store.
PLAN = """
    ##########################
    #..........########......#
    #..#####...########......#
    #..#...#.................#
    #..#...#.................#
    #..#####...########......#
    #..........########......#
    #.......??.########......#
    #.......??.########......#
    ##########################
"""
ROWS = PLAN.split()[::-1]
FREE = shapely.union_all(
    [shapely.box(x / 2, y / 2, x / 2 + 0.5, y / 2 + 0.5) for y in range(10) for x in range(26) if ROWS[y][x] == "."]
)
SHELF = shapely.box(2, 2.5, 3.5, 3.5)
FLAGS = tuple(Attribute(name=name, type="boolean", domain=("Gate",)) for name in ("open", "locked"))
NAMES = "Robot", "Person", "Crate", "Gate", "Dock", "Zone", "Truck"
METAMODEL = Metamodel(classes={name: Class(name=name) for name in NAMES}, attributes=FLAGS)
WORLD = """
    subject Robot
    shape Robot: box(0.8 m, 0.5 m)
    shape Person: disc(0.2 m)
    shape Crate: box(0.9 m, 0.8 m)
    shape Truck: disc(0.55 m)
    shape Zone: area(1 m, 1 m)
    shape Gate: box(0.1 m, 1.2 m)
    shape g: Gate when g.open: area(0.05 m, 1.2 m)
    site "floor.yaml" {
      store: Dock; store at (11 m, 2 m)
      gate: Gate; gate at (7.5 m, 3 m, 0 deg); gate.open == false
    }
"""
OPENS = "behaviour Opens for { g: Gate; not g.locked } { after 1 s .. 2 s: change g.open to true }"
IN_HALL = "robot: Robot; robot at (4.8 m, 3 m, 0 deg)"


@pytest.fixture(scope="module")
def placer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    write(folder, drawn(PLAN, 0.5))

    def make(items, more="", locked=False, **fields):
        text = f"{WORLD}{more}\ntest T {{ {items} }}"
        specification = analyse(METAMODEL, {str(folder / "case.scn"): text}).checked()
        written = specification.tests["T"]
        objects = [ContextObject(variable.name, variable.type) for variable in written.fragment.variables]
        objects.append(ContextObject("gate", "Gate", {"open": False, "locked": locked}))
        test = AbstractTest(
            objects=tuple(objects),
            spatial=written.fragment.conditions,
            events=written.events,
            subject="robot",
            **fields,
        )
        made = Placer(specification, test)
        made.specification = specification
        return made

    return make


def world_for(placer, items):
    made = placer(items)
    world = world_of(made.specification, made.place(0))
    return world, world.entities


def test_objects_stand_on_free_cells_all_over_the_map_but_not_in_its_pockets(placer):
    scenes = list(placer("robot: Robot; p: Person; c: Crate; d: Dock; z: Zone").samples(0, 40))
    for scene in scenes:
        assert_physical(scene)
        objects = by_id(scene)
        assert (objects["store"].x, objects["gate"].y) == (11, 3)
        for id in "robot", "p", "c", "d", "z":
            assert FREE.buffer(1e-6).covers(figure(objects[id])), id
            assert not SHELF.intersects(figure(objects[id])), id
    assert {by_id(scene)["p"].x // 4.5 for scene in scenes} == {0, 1, 2}


def test_a_near_object_is_not_put_into_a_pocket_to_hide_it(placer):
    for scene in placer("robot: Robot; p: Person; distance(robot, p) <= 2.5 m; not sees(robot, p)").samples(0, 10):
        assert not SHELF.intersects(figure(by_id(scene)["p"]))


@pytest.mark.parametrize("where", ["p at (2.7 m, 3 m)", "p at (2.3 m .. 3.2 m, 2.8 m .. 3.2 m)"])
def test_a_pocket_is_used_where_the_test_demands_it(placer, where):
    assert SHELF.covers(figure(by_id(placer(f"robot: Robot; p: Person; {where}").place(0))["p"]))


@pytest.mark.parametrize("where", ["(7 m, 1 m)", "(4.5 m, 1 m)", "(20 m, 1 m)", "(0.6 m, 1 m)"])
def test_nothing_is_placed_on_a_wall_on_an_unknown_cell_or_off_the_map(placer, where):
    with pytest.raises(Unplaceable, match="free cells"):
        placer(f"robot: Robot; p: Person; p at {where}").place(0)


def test_a_scene_in_a_site_follows_from_its_parameters(placer):
    made = placer("robot: Robot; p: Person; distance(robot, p) < 2 m; at 1 s .. 3 s: appear p", OPENS)
    for scene in made.samples(0, 5):
        assert made.place(scene.seed, scene.parameters) == scene


def test_ranges_are_drawn_as_parameters_and_roles_are_kept(placer):
    roles = {"drivers": (Driver("other"),), "expect": ("Stops",)}
    items = "robot: Robot; other: Robot; p: Person; when distance(robot, p) < 2 m .. 4 m: disappear p"
    made = placer(f"{items}; after 1 s .. 3 s: appear p", OPENS, **roles)
    assert made.parameters[-3:] == ("events.0.range1", "events.1.delay", "behaviour.Opens.0.delay")
    scene = made.place(0, {"events.0.range1": 0.25, "events.1.delay": 1.0})
    assert (scene.events[0].when.right.value, scene.events[1].delay, scene.events[1].highest) == (2.5, 3.0, ())
    assert (scene.drivers, scene.expect) == tuple(roles.values())
    assert len({scene.parameters["behaviour.Opens.0.delay"] for scene in made.samples(0, 3)}) == 3


def test_walls_hide_and_unknown_cells_do_not(placer):
    world, o = world_for(placer, "robot: Robot; robot at (1.2 m, 1.2 m, 0 deg); p: Person; p at (5.25 m, 1 m)")
    assert geometry.sees(world, o["robot"], o["p"])
    assert not geometry.sees(world, o["robot"], o["store"])


def test_clearance_is_the_gap_to_the_nearest_wall_or_solid(placer):
    world, o = world_for(placer, "robot: Robot; robot at (7 m, 3 m, 0 deg)")
    assert geometry.clearance(world, o["robot"]) == pytest.approx(0.05)
    world.change("gate", {"open": True})
    assert geometry.clearance(world, o["robot"]) == pytest.approx(0.25)
    world.change("robot", {"y": 3.25 - 1e-12})
    assert geometry.clearance(world, o["robot"]) == 0


def test_a_door_is_touched_only_while_it_is_shut(placer):
    world, o = world_for(placer, "robot: Robot; robot at (7.05 m, 3 m, 0 deg)")
    assert geometry.touches(world, o["robot"], o["gate"])
    world.change("gate", {"open": True})
    world.change("robot", {"x": 7.5})
    assert not geometry.touches(world, o["robot"], o["gate"])


def test_a_gap_that_contradicts_a_clearance_is_named_with_it(placer):
    made = placer("robot: Robot; p: Person; clearance(robot) >= 0.6 m; p.x > 2 m; distance(p, robot) <= 0.5 m")
    with pytest.raises(Unplaceable, match=r"meets: clearance\(robot\) >= 0.6 m; distance\(p, robot\) <= 0.5 m \("):
        made.place(0)


@pytest.mark.parametrize(
    ("pose", "words"), [("7 m, 1 m", "an occupied"), ("4.5 m, 1 m", "an unknown"), ("-3 m, 1 m", "off the map")]
)
def test_an_object_of_the_site_needs_a_free_cell(tmp_path, pose, words):
    write(tmp_path, drawn(PLAN, 0.5))
    (error,) = analyse(METAMODEL, {str(tmp_path / "case.scn"): WORLD.replace("11 m, 2 m", pose)}).errors
    assert words in error.message
    assert "store at" in error.place.text


def test_a_load_is_not_in_contact_with_its_carrier(placer):
    world, o = world_for(placer, "robot: Robot; robot at (11 m, 1.5 m, 90 deg); c: Crate; touches(robot, c); c.y > 2 m")
    assert geometry.touches(world, o["robot"], o["c"])
    assert geometry.clearance(world, o["robot"]) == 0
    world.change("c", {CARRIER: "robot"})
    assert not geometry.touches(world, o["robot"], o["c"])
    of_load = gap_to_walls(world, o["c"].footprint())
    assert 0 < of_load < gap_to_walls(world, o["robot"].footprint()) == pytest.approx(0.6)
    assert geometry.clearance(world, o["robot"]) == pytest.approx(of_load)


def test_a_shape_follows_its_state_both_ways(placer):
    world, o = world_for(placer, f"{IN_HALL}; p: Person; p at (10.4 m, 3 m)")
    for is_open in True, False, True, None:
        world.change("gate", {"open": is_open})
        world.change("gate", dict(o["gate"].values))  # as a simulator that reports all values does
        assert (o["gate"] in world.solids, o["gate"].values["length"]) == ((False, 0.05) if is_open else (True, 0.1))
        assert geometry.sees(world, o["robot"], o["p"]) == bool(is_open)
        assert geometry.reachable(world, o["robot"], o["store"]) == bool(is_open)


def test_a_way_has_to_be_wide_enough(placer):
    world, o = world_for(placer, f"{IN_HALL}; t: Truck; t at (1.2 m, 1.2 m); p: Person; p at (11 m, 4 m)")
    world.change("gate", {"open": True})
    assert geometry.reachable(world, o["robot"], o["store"])
    world.change("t", {"x": 11, "y": 1.2})
    assert geometry.reachable(world, o["t"], o["p"])
    assert not geometry.reachable(world, o["t"], o["robot"])
    world.change("p", {"x": 8.5, "y": 3})
    assert not geometry.reachable(world, o["robot"], o["store"])
    assert geometry.reachable(world, o["robot"], o["p"])


@pytest.mark.parametrize(
    ("items", "more", "locked", "is_placed"),
    [
        ("", "", False, False),
        ("", OPENS, False, True),
        ("", OPENS, True, False),
        ("at 3 s: change gate.open to true", "", False, True),
        ("at 3 s: change gate.open to false", "", False, False),
        ("p: Person; p at (6.5 m, 3 m)", OPENS, False, False),
        ("p: Person; p at (6.5 m, 3 m); at 2 s: disappear p", OPENS, False, True),
    ],
)
def test_a_goal_is_reachable_past_what_can_get_out_of_the_way(placer, items, more, locked, is_placed):
    made = placer(f"{IN_HALL}; reachable(robot, store); {items}", more, locked)
    if is_placed:
        assert not by_id(made.place(0))["gate"].values["open"]
    else:
        with pytest.raises(Unplaceable, match="reachable"):
            made.place(0)


def test_a_goal_is_unreachable_behind_a_door_that_is_shut_at_the_start(placer):
    for scene in placer("robot: Robot; not reachable(robot, store)", OPENS).samples(0, 8):
        assert by_id(scene)["robot"].x < 7.5


def test_no_further_object_blocks_a_demanded_way_or_takes_demanded_room(placer):
    crates = "; ".join(f"c{n}: Crate" for n in range(4))
    made = placer(f"robot: Robot; robot.x < 5 m; reachable(robot, store); clearance(robot) >= 0.4 m; {crates}", OPENS)
    for scene in made.samples(0, 8):
        world = world_of(made.specification, scene)
        world.change("gate", {"open": True})
        assert geometry.reachable(world, world.entity("robot"), world.entity("store"))
        assert geometry.clearance(world, world.entity("robot")) >= 0.4


def test_room_at_the_start_is_not_asked_of_what_appears_later(placer):
    scene = placer("robot: Robot; clearance(robot) >= 0.6 m; p: Person; gap(robot, p) < 0.3 m; at 2 s: appear p").place(
        0
    )
    assert figure(by_id(scene)["robot"]).distance(figure(by_id(scene)["p"])) < 0.31


@pytest.mark.parametrize(
    ("bound", "least", "most"), [("== 0 m", 0, 1e-9), ("< 0.02 m", 0, 0.02), ("== 0.7 m", 0.7, 0.7)]
)
def test_a_robot_is_put_as_near_to_a_wall_as_demanded(placer, bound, least, most):
    made = placer(f"robot: Robot; p: Person; clearance(robot) {bound}")
    for scene in made.samples(0, 4):
        world = world_of(made.specification, scene)
        assert least - 1e-8 <= geometry.clearance(world, world.entity("robot")) <= most + 1e-8
        assert FREE.buffer(1e-6).covers(figure(by_id(scene)["robot"]))


def test_a_walk_goes_round_walls_and_through_a_door_that_opens(placer):
    scene = placer(
        "robot: Robot; robot at (11 m, 1 m, 0 deg); p: Person; p at (1 m, 3 m); at 1 s: move p to (11 m, 4 m)", OPENS
    ).place(0)
    way = shapely.LineString([(1, 3), *scene.walks[0].waypoints])
    assert FREE.buffer(-0.199).covers(way)
    assert way.length < 12.5


def test_somebody_who_steps_aside_goes_no_further_than_need_be(placer):
    made = placer(f"{IN_HALL}; p: Person; p at (5.6 m, 3 m); at 1 s: move p until distance(p, robot) >= 1.5 m", OPENS)
    for scene in made.samples(0, 8):
        assert sum(math.dist(*leg) for leg in pairwise([(5.6, 3), *scene.walks[0].waypoints])) < 4.5


@pytest.mark.parametrize("x", [5.0, 6.0, 7.3, 8.5])
def test_somebody_appears_before_a_robot_under_way_in_a_corridor_and_a_door(placer, x):
    made = placer(
        "robot: Robot; p: Person; sees(robot, p); 0 m < ahead(robot, p) <= 1.8 m; distance(robot, p) <= 1.8 m"
    )
    scene = made.place(0)
    world = world_of(made.specification, scene)
    world.disappear("p")
    world.change("gate", {"open": True})
    world.change("robot", {"x": x, "y": 3.0, "heading": 0.0, "speed": 1.0})
    robot = figure(replace(by_id(scene)["robot"], x=x, y=3.0, heading=0.0))
    for seed in range(5):
        person = place_appearing(world, by_id(scene)["p"], scene.spatial, Random(seed))
        assert FREE.covers(figure(person))
        assert x < person.x <= x + 1.8
        assert figure(person).distance(robot) >= 0.3


def test_a_door_of_the_site_comes_back_into_its_frame_once_that_is_vacant(placer):
    made = placer(IN_HALL)
    scene = made.place(0)
    world, gate = world_of(made.specification, scene), by_id(scene)["gate"]
    world.disappear("gate")
    assert place_appearing(world, gate, scene.spatial, Random(0)) == gate
    world.change("robot", {"x": 7.5})
    assert place_appearing(world, gate, scene.spatial, Random(0)) is None


def test_a_robot_starts_with_a_fair_margin_unless_the_test_demands_less():
    for bound, least in ("< 1 m", 0.3), ("< 0.2 m", 0.05):
        for scene in Placer(*case(f"room: Room; robot: Robot; c: Crate; gap(robot, c) {bound}")).samples(0, 30):
            assert figure(by_id(scene)["robot"]).distance(figure(by_id(scene)["c"])) >= least


@pytest.mark.parametrize(
    ("events", "is_free"),
    [
        ("at 1 s: disappear s; after 8 s: appear s; at 2 s: move p to (2 m, 0 m)", True),
        ("at 2 s: move p to (2 m, 0 m); at 1 s: disappear s", True),
        ("at 2 s: move p to (2 m, 0 m); when p.speed > 0 m/s: disappear s", True),
        ("at 5 s: move p to (2 m, 0 m); at 1 s: disappear s; after 1 s: appear s", False),
    ],
)
def test_a_walk_is_planned_for_the_world_as_it_is_then(events, is_free):
    room = "room: Room; room at (0 m, 0 m); s: Screen; s at (0 m, 0 m, 90 deg); p: Person; p at (-2 m, 0 m)"
    made = Placer(*case(f"{room}; {events}"))
    if is_free:
        assert made.place(0).walks[0].waypoints == ((2, 0),)
    else:
        with pytest.raises(Unplaceable, match="no free way"):
            made.place(0)


@pytest.mark.parametrize(("door", "is_open"), [("", False), ("d: Hatch; d at (3 m, 0 m, 0 deg)", True)])
def test_without_a_map_a_way_leads_through_doorways_alone(door, is_open):
    places = "room at (0 m, 0 m); robot at (0 m, 0 m); c at (3.4 m, 1.5 m, 0 deg); z at (4 m, -2 m, 0 deg)"
    specification, test = case(f"room: Room; robot: Robot; c: Crate; z: Zone; {places}; {door}")
    world = world_of(specification, Placer(specification, test).place(0))
    robot, crate, zone, room = map(world.entity, ("robot", "c", "z", "room"))
    assert [geometry.reachable(world, *ends) for ends in ((robot, crate), (robot, zone), (crate, room))] == [
        is_open
    ] * 3
    assert geometry.reachable(world, robot, room)


@pytest.mark.slow
def test_the_generator_keeps_a_test_whose_way_and_room_hold_only_as_demanded(tmp_path):
    scn = """
        shape k: Crate when k.open: area(1 m, 1 m)
        site { hall: Hall; hall at (0 m, 0 m) }
        test T {
          cart: Cart; cart at (-4 m, 2 m); clearance(cart) >= 0.6 m
          g: Guest; gap(cart, g) < 0.3 m; at 1 s: appear g
          goal: Guest; goal at (4.7 m, 2.7 m); reachable(cart, goal)
          k: Crate; k at (3.9 m, 2.5 m, 0 deg); not k.open; at 2 s: change k.open to true
          l: Crate; l at (4.5 m, 1.45 m, 0 deg); not l.open
        }
    """
    project = open_project(write_site(tmp_path, scn, '[generate]\nstrategies = ["written"]\n'))
    generate_tests(project, out=tmp_path / "out")
    assert len(list(tmp_path.glob("out/tests/*/context.json"))) == 1
