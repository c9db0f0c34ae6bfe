"""Ontologies with so many restrictions that the chase goes first."""

from collections import Counter

import pytest

from situate.commands.generate import generate_tests
from situate.generate.solver.circuit import Circuit
from situate.generate.solver.demand import Demand, Infeasible, Solution
from situate.generate.solver.search import MANY_CONSTRAINTS, Solver
from situate.generate.suite import TRIES
from situate.model.expression import is_spatial
from situate.semantics.matcher import bindings, evaluate
from situate.semantics.world import world_of
from tests.projects import specification, write_project


def needs(owner, property, what, kind="owl:someValuesFrom"):
    return f":{owner} rdfs:subClassOf [ a owl:Restriction ; owl:onProperty :{property} ; {kind} :{what} ] .\n"


def machines(count):
    """Rings of five classes, in which each needs an object of the next."""
    classes = "".join(f":M{n} a owl:Class .\n" for n in range(count))
    rings = "".join(needs(f"M{n}", "feeds", f"M{n - n % 5 + (n + 1) % 5}") for n in range(count))
    return f":feeds a owl:ObjectProperty .\n{classes}{rings}"


ONE = "owl:qualifiedCardinality 1 ; owl:onClass"
PLANT = f"""
:has a owl:ObjectProperty . :runsOn a owl:ObjectProperty .
:load a owl:DatatypeProperty ; rdfs:domain :Truck ; rdfs:range xsd:double .
:Robot a owl:Class . :Truck a owl:Class . :Engine a owl:Class . :Fuel a owl:Class . :Cart a owl:Class .
:Diesel rdfs:subClassOf :Engine . :Tanker rdfs:subClassOf :Truck . :Barrow rdfs:subClassOf :Cart .
:Wheel a owl:Class . :Tyre rdfs:subClassOf :Wheel . :Toy rdfs:subClassOf :Truck . :oil a :Fuel , owl:NamedIndividual .
{needs("Truck", "has", "Engine")}{needs("Tanker", "has", "Diesel")}{needs("Diesel", "runsOn", "oil", "owl:hasValue")}
{needs("Toy", "has", "Wheel", "owl:allValuesFrom")}
{needs("Barrow", "has", "Wheel", ONE)}{needs("Cart", "has", "Tyre")}
{machines(MANY_CONSTRAINTS)}"""
MODEL = """
subject Robot
shape Robot: disc(0.2 m)
shape Truck: box(2 m, 1 m)
base { robot: Robot; robot at (0 m, 0 m, 0 deg) }
constraint Light: not exists { t: Truck; t.load > 10 }
context Ring { m: M7 }
context Tanker { r: Robot; t: Tanker; t.load > 9; distance(r, t) < 5 m }
context Barrow { b: Barrow }
context Toy { t: Toy }
context Sum { a: Truck; b: Truck; a.load + b.load == 13.25; a.load - b.load == 1 }
"""


@pytest.fixture(scope="module")
def plant():
    return specification(PLANT, MODEL)


def solved(plant, name, **options):
    fragment = plant.contexts[name].fragment
    solution = Solver(plant).solve(Demand(fragments=(fragment,), **options))
    assert isinstance(solution, Solution)
    world = world_of(plant, solution.context)
    broken = [name for name, one in plant.constraints.items() if not evaluate(world, one.condition)]
    assert broken == list(solution.violates) == list(options.get("broken", ()))
    assert solution.context.spatial and all(map(is_spatial, solution.context.spatial))
    assert name == "Tanker" or any(bindings(world, fragment))
    return solution


def types(solution):
    return Counter(item.type for item in solution.context.objects if item.id != "robot")


def test_an_endless_chain_is_closed_by_an_object_that_is_there(plant):
    assert types(solved(plant, "Ring", minimal=False)) == Counter(f"M{n}" for n in range(5, 10))


def test_values_individuals_and_spatial_conditions_come_with_the_objects(plant):
    solution = solved(plant, "Tanker", minimal=False)
    assert types(solution) == Counter(["Tanker", "Diesel", "Fuel"])
    objects = {item.id: item for item in solution.context.objects}
    assert "oil" in objects and 9 < objects[solution.bindings[0]["t"]].values["load"] <= 10
    assert solution.subject == solution.bindings[0]["r"] == "robot"


def test_a_partner_gets_a_narrower_class_where_there_is_no_room_for_a_second(plant):
    assert types(solved(plant, "Barrow", minimal=False)) == Counter(["Barrow", "Tyre"])


def test_what_the_chase_cannot_do_is_left_to_the_search(plant):
    loads = [item.values["load"] for item in solved(plant, "Sum", minimal=False).context.objects if item.values]
    assert sorted(loads) == [6.125, 7.125]


def test_a_smallest_context_is_still_proved_smallest(plant):
    solution = solved(plant, "Ring")
    assert solution.minimal and len(solution.context.objects) == 6


def test_a_proof_names_just_the_restrictions_that_contradict_each_other(plant):
    proof = Solver(plant).solve(Demand(fragments=(plant.contexts["Toy"].fragment,)))
    assert isinstance(proof, Infeasible)
    assert sorted(proof.conflict) == ["Toy_has_only_Wheel", "Truck_has_some_Engine"]


def test_a_restriction_that_another_implies_can_be_broken_only_with_it(plant):
    solved(plant, "Barrow", broken=("Tanker_has_some_Diesel",))
    stated = specification(PLANT + needs("Tanker", "has", "Engine"))
    proof = Solver(stated).solve(Demand(broken=("Tanker_has_some_Engine",)))
    assert isinstance(proof, Infeasible) and proof.conflict in [("Truck_has_some_Engine",), ("Tanker_has_some_Diesel",)]


def test_the_work_for_one_demand_does_not_grow_with_the_ontology(monkeypatch):
    monkeypatch.setattr(Circuit, "solve", lambda *_: pytest.fail("CP-SAT was called"))
    spent = []
    for count in MANY_CONSTRAINTS, 4 * MANY_CONSTRAINTS:
        solver = Solver(specification(machines(count)))
        assert solver.solve(Demand(broken=("M7_feeds_some_M8",))).violates == ("M7_feeds_some_M8",)
        spent.append(solver.spent)
    assert spent[0] == spent[1] > 0


@pytest.mark.slow
def test_the_default_suite_breaks_each_of_many_restrictions(tmp_path):
    count = TRIES + 5
    project = write_project(tmp_path, machines(count), toml='[generate]\nstrategies = ["violate"]\n')
    generated = generate_tests(project, out=tmp_path / "out")
    statuses = Counter((goal.kind, goal.status) for goal in generated.goals)
    assert statuses["violations", "covered"] == count
