from itertools import combinations, product
from random import Random
from statistics import geometric_mean

import msgspec
import pytest

from situate.commands.generate import generate_tests
from situate.generate.covering import array
from situate.generate.strategies import criteria
from tests.benchmarks.covering import MODELS, check, read_casa, write_model
from tests.coverage.depot import DEPOT
from tests.projects import write_project


@pytest.fixture(autouse=True)
def short_search(monkeypatch):
    monkeypatch.setattr(array, "EFFORT", 1_000_000)


def generate(project):
    result = generate_tests(project, out=project / "out", criterion="X")
    return result.tests, {
        goal.name.removeprefix("box X: "): goal for goal in result.goals if goal.metric == "situation"
    }


def depot(folder, scn):
    return generate(write_project(folder, DEPOT, scn))


def having(status, goals):
    return {name: goal.conflict for name, goal in goals.items() if goal.status == status}


@pytest.mark.parametrize("learnt", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_boxes_and_minimal_conflicts_agree_with_brute_force(tmp_path, monkeypatch, seed, learnt):
    if learnt:
        monkeypatch.setattr(criteria, "exclusions", lambda *_: [])
    random, sizes = Random(seed), [2, 2, 3, 2, 2]
    forbidden = [[(f, random.randrange(sizes[f])) for f in random.sample(range(5), 2 + (n > 4))] for n in range(7)]
    tests, goals = generate(write_model(tmp_path, sizes, 2, forbidden))

    def boxes(constraints):
        rows = product(*map(range, sizes))
        valid = [row for row in rows if not any(all(row[f] == v for f, v in forbidden[n]) for n in constraints)]
        return {f"c.p{f} = v{row[f]}, c.p{g} = v{row[g]}" for row in valid for f, g in combinations(range(5), 2)}

    values = [test.objects[0].values for test in tests]
    shown = {f"c.{f} = {row[f]}, c.{g} = {row[g]}" for row in values for f, g in combinations(sorted(row), 2)}
    assert shown == having("covered", goals).keys() == boxes(range(7))
    assert having("infeasible", goals).keys() == boxes([]) - shown
    for name, conflict in having("infeasible", goals).items():
        numbers = {int(constraint[1:]) for constraint in conflict}
        assert name not in boxes(numbers)
        assert all(name in boxes(numbers - {number}) for number in numbers)


def test_a_hazard_gets_a_violating_test_and_ordinary_boxes_get_ordinary_tests(tmp_path):
    tests, goals = depot(
        tmp_path,
        """
        criterion X for { h: Hall; v: Vehicle; v parkedIn h }: 2 of (h.floor, h.lit, type(v), bins(v.load, 0, 5, 10))
        constraint NoIce: not exists { h: Hall; h.floor == "icy" and not h.lit }
        constraint Light: not exists { c: Cart; c.load > 4 }
        hard constraint Grip: not exists { t: Truck; h: Hall; t parkedIn h; h.floor == "wet" }
        """,
    )
    assert having("infeasible", goals) == {"h.floor = wet, type(v) = Truck": ("Grip",)}
    assert not having("unknown", goals)
    ordinary = {name.removeprefix("box X: ") for test in tests if not test.violates for name in test.goals}
    assert having("covered", goals).keys() - ordinary == {
        "h.floor = icy, h.lit = false",
        "type(v) = Cart, bins(v.load, 0, 5, 10) = 5 .. 10",
    }
    assert {test.violates for test in tests} == {(), ("NoIce",), ("Light",)}


def test_a_factor_that_some_objects_lack_does_not_rule_out_their_other_boxes(tmp_path):
    tests, goals = depot(tmp_path, "criterion X for { h: Hall; v: Vehicle }: 2 of (type(v), v.trailer, h.floor, h.lit)")
    assert having("infeasible", goals) == {f"type(v) = Cart, v.trailer = {value}": () for value in ("true", "false")}
    assert not having("unknown", goals)
    assert len(tests) <= 10


def test_during_is_staged_where_it_can_be_and_a_box_that_it_contradicts_stays(tmp_path):
    tests, goals = depot(tmp_path, 'criterion X for { h: Hall } during { t: Truck; h.floor != "icy" }: h.floor')
    assert len(having("covered", goals)) == 3
    floors = {item.values["floor"]: len(test.objects) for test in tests for item in test.objects if item.type == "Hall"}
    assert floors == {"dry": 2, "wet": 2, "icy": 1}


def test_each_hit_is_a_different_test(tmp_path):
    tests, goals = depot(tmp_path, "criterion X for { h: Hall } hits 4: h.floor * h.lit")
    assert len(having("covered", goals)) == 6
    assert all(sum(f"box X: {name}" in test.goals for test in tests) >= 4 for name in goals)


def test_a_box_that_cannot_be_placed_costs_no_other_box(tmp_path):
    _, goals = depot(
        tmp_path,
        """
        shape Hall: area(4 m, 3 m)
        shape Vehicle: disc(0.2 m)
        criterion X for { h: Hall; a: Cart; b: Truck; contains(h, a); contains(h, b) }:
          2 of (bins(distance(a, b), 0 m, 1 m, 6 m, 9 m), h.floor, h.lit)
        """,
    )
    assert having("covered", goals).keys() == {name for name in goals if "= 6 m .. 9 m" not in name}


@pytest.mark.long
def test_the_standard_models_are_smaller_than_picts_and_near_the_best_published(tmp_path, monkeypatch, shared):
    monkeypatch.undo()
    ratios = []
    for number, (name, (sizes, strength, pict, best)) in enumerate(MODELS.items()):
        sizes, forbidden = (sizes, []) if sizes else read_casa(shared / "corpus" / "covering", name)
        project = write_model(tmp_path / str(number), sizes, strength, forbidden)
        output = msgspec.to_builtins(generate_tests(project, out=project / "out", criterion="X"))
        check(output, sizes, strength, forbidden)
        assert len(output["tests"]) <= pict, name
        ratios.append(len(output["tests"]) / best)
    assert geometric_mean(ratios) <= 1.15


def test_a_during_that_needs_a_way_travelled_gets_its_objects_and_values_but_not_its_geometry(tmp_path):
    turtle = """:Cart a owl:Class . :Crate a owl:Class ; owl:disjointWith :Cart .
    :lit a owl:DatatypeProperty ; rdfs:domain :Cart ; rdfs:range xsd:boolean .
    :full a owl:DatatypeProperty ; rdfs:domain :Crate ; rdfs:range xsd:boolean ."""
    scn = "criterion X for { c: Cart } during { k: Crate; k.full; travelled(c) > 1 m; distance(c, k) < 1 m }: c.lit"
    tests, _ = generate(write_project(tmp_path, turtle, scn))
    crates = [(one.values, test.spatial) for test in tests for one in test.objects if one.type == "Crate"]
    assert crates == [({"full": True}, ())] * 2
