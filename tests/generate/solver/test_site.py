import pytest

from situate.generate.plan import written_plan
from situate.generate.solver.demand import Demand, Infeasible, Solution
from situate.generate.solver.search import Solver
from situate.model.wording import describe
from tests.generate.building import ANSWER, building

SHELVES = "\n".join(f"shelf{n}: Shelf; shelf{n} at ({n % 10} m, {10 + n // 10} m, 0 deg)" for n in range(100))


def solve(test, seed=0):
    stated = building(f"test T {{ {test} }}")
    return Solver(stated, seed=seed).solve(written_plan(stated, stated.tests["T"]).demand())


def chosen(solution, name):
    return next(binding[name] for binding in solution.bindings if name in binding)


def test_every_context_has_the_sites_objects_with_their_stated_values():
    solution = Solver(building("")).solve(Demand())
    objects = {item.id: item.values for item in solution.context.objects}
    assert list(objects) == ["robot", "west", "east", "far", "gate"]
    assert objects["gate"] == {"open": False}
    assert solution.minimal


def test_seeds_choose_different_ones_of_the_sites_objects():
    assert {chosen(solve("s: Station", seed=seed), "s") for seed in range(12)} == {"west", "east", "far"}


@pytest.mark.parametrize(
    ("condition", "station"),
    [("distance(robot, s) > 8 m", "far"), ("s.x < 0 m", "west"), ("gap(s, gate) < 2 m", "east"), ("s == far", "far")],
)
def test_where_the_sites_objects_stand_decides_which_one_fits(condition, station):
    for seed in range(3):
        solution = solve(f"s: Station; {condition}", seed=seed)
        assert chosen(solution, "s") == station
        assert not any(station in describe(condition) for condition in solution.context.spatial)


@pytest.mark.parametrize("test", ["s: Station; s.x > 50 m", "s: Door; s.open", "s: Door; t: Door"])
def test_no_object_is_made_up_where_none_of_the_sites_fits(test):
    answer = solve(test)
    assert isinstance(answer, Infeasible) and "stands for one of the site's objects" in answer.reason


@pytest.mark.parametrize(
    "test",
    [
        "s: Station; s at (1 m, 1 m, 0 deg)",
        "s: Station; s at (1 m .. 2 m, 1 m .. 2 m)",
        "s: Station; at 1 s: appear s",
        "s: Robot; drive s",
        "s: Person",
    ],
)
def test_what_appears_is_driven_or_has_a_pose_is_a_new_object(test):
    solution = solve(test)
    assert chosen(solution, "s") not in ("robot", "west", "east", "far")


def test_counts_take_in_the_sites_objects():
    solution = solve("count { s: Station } == 5")
    assert sum(item.type == "Station" for item in solution.context.objects) == 5
    assert isinstance(solve("count { s: Station } == 2"), Infeasible)


def test_a_hundred_objects_add_little_work():
    rules = """
        hard constraint Free: not exists { s: Shelf; p: Person; gap(s, p) < 0.5 m }
        hard constraint Aisles: not exists { s: Shelf; t: Shelf; distance(s, t) < 0.9 m }
        test T { s: Shelf; p: Person; distance(robot, s) > 21 m }
    """
    stated = building(rules, SHELVES)
    solver = Solver(stated)
    solution = solver.solve(written_plan(stated, stated.tests["T"]).demand())
    assert chosen(solution, "s") == "shelf99" and len(solution.context.objects) == 106 and solution.minimal
    assert solver.spent < 0.05


def test_more_objects_are_added_to_those_of_a_large_site():
    solution = Solver(building("", SHELVES)).solve(Demand(least=108))
    assert len(solution.context.objects) == 108


@pytest.mark.parametrize(
    "condition",
    ["r.warning", 'r.mode == "stopped"', "r.command.speed > 1 m/s", "r.turn > 1 rad/s", "r.acceleration < 0 m/s^2"],
)
def test_no_context_has_a_value_that_the_robot_decides(condition):
    stated = building(f"""
        hard constraint Moded: not exists {{ r: Robot; not has(r.mode) }}
        scenario S {{ initial {{ r: Robot; {condition}; r.battery > 90 % }}; {ANSWER} }}
    """)
    solution = Solver(stated).solve(Demand(fragments=(stated.requirements["S"].initial,)))
    assert isinstance(solution, Solution)
    robot = solution.context.objects[0]
    assert list(robot.values) == ["battery"] and robot.values["battery"] > 90


def test_touches_clearance_and_reachable_are_left_to_placement():
    solution = solve("p: Person; reachable(robot, p); not touches(p, gate); clearance(p) > 1 m")
    spatial = {describe(condition) for condition in solution.context.spatial}
    assert {"reachable(robot, person1)", "not touches(person1, gate)", "clearance(person1) > 1 m"} <= spatial
