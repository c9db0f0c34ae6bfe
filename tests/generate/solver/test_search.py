import os
import pickle
import subprocess
import sys
from collections import Counter

import pytest

from situate.generate.solver.demand import Demand, Infeasible, Refusal, Solution, Unknown
from situate.generate.solver.search import Solver
from situate.language.analysis import load_specification
from situate.model.expression import Exists, Fragment, Not, Variable, is_spatial
from situate.model.wording import describe
from situate.ontology.loader import load_ontology
from situate.semantics.matcher import bindings, evaluate
from situate.semantics.world import world_of
from tests.benchmarks.contexts import fewest, ward
from tests.projects import VACUUM, specification

TURTLE = """
:Robot a owl:Class . :Room a owl:Class . :Being a owl:Class . :Crate a owl:Class . :Dock a owl:Class .
:Human a owl:Class ; rdfs:subClassOf :Being . :Cat a owl:Class ; rdfs:subClassOf :Being .
:age a owl:DatatypeProperty ; rdfs:domain :Being ; rdfs:range xsd:nonNegativeInteger .
:mass a owl:DatatypeProperty ; rdfs:range xsd:double .
:pace a owl:DatatypeProperty ; rdfs:domain :Being ; rdfs:range xsd:double .
:name a owl:DatatypeProperty ; rdfs:domain :Being ; rdfs:range xsd:string .
:awake a owl:DatatypeProperty ; rdfs:domain :Being ; rdfs:range xsd:boolean .
:mood a owl:DatatypeProperty ; rdfs:domain :Being ; rdfs:range [ a rdfs:Datatype ; owl:oneOf ( "calm" "cross" ) ] .
:owner a owl:ObjectProperty , owl:FunctionalProperty ; rdfs:domain :Cat ; rdfs:range :Human .
:inside a owl:ObjectProperty ; rdfs:range :Room .
:uses a owl:ObjectProperty ; rdfs:range :Dock .
:above a owl:ObjectProperty , owl:TransitiveProperty , owl:IrreflexiveProperty .
:mainDock a :Dock , owl:NamedIndividual ; :mass 12.5e0 .
"""
WORLD = """
shape Room: area(6 m, 5 m)
shape Robot: disc(0.2 m)
shape Human: disc(0.3 m)
shape Cat: disc(0.1 m)
unit Being.pace: km/h
relation inside(a: Thing, room: Room) = contains(room, a)
relation nearBy(a: Thing, b: Thing) = distance(a, b) <= 1 m
"""


def solve(fragments, rules="", **options):
    fragments = [fragments] if isinstance(fragments, str) else fragments
    contexts = "".join(f"context F{index} {{ {text} }}\n" for index, text in enumerate(fragments))
    stated = specification(TURTLE, WORLD + contexts + rules)
    return Solver(stated).solve(Demand(fragments=tuple(one.fragment for one in stated.contexts.values()), **options))


def ids(solution):
    return [item.id for item in solution.context.objects]


def values(solution):
    return [item.values for item in solution.context.objects]


def spatial(solution):
    return {describe(condition) for condition in solution.context.spatial}


def test_fragments_share_objects_unless_they_are_told_not_to():
    two = ["b: Being", "c: Cat"]
    assert ids(solve(two)) == ["cat1"]
    assert len(ids(solve(two, apart=(((0, "b"), (1, "c")),)))) == 2
    clash = solve(["h: Human", "c: Cat"], shared=(((0, "h"), (1, "c")),))
    assert clash.conflict == ()
    assert "no class is both Human and Cat" in clash.reason


def test_every_context_holds_the_base_scene_and_the_subject():
    rules = "subject Robot\nbase { hall: Room }"
    solution = solve("r: Robot; room: Room", rules)
    assert (ids(solution), solution.subject) == (["hall", "robot1"], "robot1")
    assert solution.bindings == ({"r": "robot1", "room": "hall"},)
    fresh = solve("r: Robot; room: Room", rules, fresh=((0, "r"), (0, "room")))
    assert fresh.bindings == ({"r": "robot2", "room": "room1"},)


def test_a_class_with_a_shape_is_preferred_to_a_vague_one():
    assert {ids(solve("b: Being", seed=seed))[0] for seed in range(8)} == {"human1", "cat1"}


def test_values_are_round_and_only_those_that_are_read():
    rules = "constraint Aged: not exists { b: Being; b.age > 120 }\nproperty P for { c: Cat }: always c.awake"
    assert values(solve("h: Human; h.age < 12; h.mass > 72.3", rules)) == [{"age": 5, "mass": 90.0}]
    assert values(solve("c: Cat", rules))[0].keys() == {"age", "awake"}


def test_seeds_vary_the_values_within_their_bounds():
    ages = {values(solve("h: Human; h.age >= 18; h.age < 65", seed=seed))[0]["age"] for seed in range(10)}
    assert len(ages) > 3
    assert all(18 <= age < 65 for age in ages)


@pytest.mark.parametrize(
    "conditions",
    [
        "a.mass > 0.1; a.mass < 0.1000001",
        "a.mass > 1e15",
        "a.mass < b.mass; b.mass < a.mass + 0.001",
        "a.mass * b.mass == 12; a.mass - b.mass == 1",
        "a.mass / b.mass > 2.5; b.mass > 1",
        "a.age == 3 * b.age; b.age > 6; abs(a.mass - b.mass) == 0.25",
        "a.pace == 50 km/h; b.pace > 2 m/s; b.pace < a.pace",
        'a.name != b.name; a.name != "name1"; a.mood != b.mood; a.awake; not b.awake',
        "not has(a.age); has(b.age)",
        "(if a.awake then a.age else 0) > 3",
        "count { c: Cat; c owner a } == a.age; a.age == 3",
    ],
)
def test_narrow_and_compound_conditions_on_values_are_met(conditions):
    stated = specification(TURTLE, WORLD + f"context F {{ a: Human; b: Human; {conditions} }}")
    fragment = stated.contexts["F"].fragment
    solution = Solver(stated).solve(Demand(fragments=(fragment,)))
    assert isinstance(solution, Solution), solution
    assert any(bindings(world_of(stated, solution.context), fragment))


@pytest.mark.parametrize(
    "conditions",
    [
        "3 * a.mass == b.mass; b.mass == 1",
        "a.mass * a.mass == 2",
        "a.mass > 1e14; a.mass < b.mass",
        "distance(a, b) < 0.1 m",
    ],
)
def test_what_lies_off_the_grid_or_collides_is_not_called_infeasible(conditions):
    assert not isinstance(solve(f"a: Human; b: Human; {conditions}"), Infeasible)


@pytest.mark.parametrize(
    ("conditions", "words"),
    [
        ("a.age > 3; a.age < 4", "age holds one integer"),
        ("a.age < 0", "at least 0"),
        ("a.mass < b.mass; a.mass >= 65; b.mass < 12", "`a.mass < b.mass`"),
        ('a.mood != "calm"; a.mood != "cross"', "mood holds one"),
        ("c: Cat; c owner a; c owner b", "owner links each object to at most one other"),
        ("a above b; b above a", "above never links an object to itself"),
        ("a nearBy b; distance(b, a) > 2 m", "shapes"),
        ("a nearBy b; gap(a, b) > 0.5 m", "shapes"),
        ("a.length > 1 m", "shapes"),
        ("r: Room; contains(a, r)", "shapes"),
    ],
)
def test_a_demand_that_contradicts_itself_is_explained_in_words(conditions, words):
    answer = solve(f"a: Human; b: Human; b.awake; {conditions}")
    assert answer.conflict == ()
    assert words in answer.reason
    assert "awake" not in answer.reason


def test_a_conflict_holds_just_the_constraints_at_fault():
    rules = """
    constraint Owned: not exists { c: Cat; not exists { h: Human; c owner h } }
    constraint Adult: not exists { c: Cat; h: Human; c owner h; h.age < 18 }
    constraint Young: not exists { h: Human; not (h.age < 10) }
    constraint Few: count { c: Cat } <= 3
    """
    assert solve("c: Cat", rules).conflict == ("Adult", "Owned", "Young")


def test_as_few_constraints_are_broken_as_can_be():
    rules = """
    constraint Few: count { c: Cat } <= 1
    constraint Company: exists { c: Cat } implies exists { h: Human }
    hard constraint Roomy: count { c: Cat } <= 2
    """
    everything = ("Few", "Company", "Roomy")
    solution = solve("a: Cat; b: Cat", rules, breakable=everything)
    assert (solution.violates, len(ids(solution))) == (("Few",), 3)
    assert solve("a: Cat; b: Cat; c: Cat", rules, breakable=everything).conflict == ("Roomy",)
    assert solve("h: Human", rules, broken=("Company",)).conflict == ()


def test_a_bound_that_may_be_broken_does_not_enter_a_proof():
    stated = ward(2, 2)
    bare = Fragment((), (Not(Exists(Fragment((Variable("d", "Device"),)))),))
    assert set(Solver(stated).solve(Demand(fragments=(bare,))).conflict) > {"Rooms", "Beds"}
    assert Solver(stated).solve(Demand(fragments=(bare,), breakable=("Beds",))).violates == ("Beds",)


def test_a_named_individual_is_there_only_when_it_is_needed():
    assert ids(solve("r: Robot; d: Dock; r uses d")) == ["robot1", "dock1"]
    solution = solve("r: Robot; r uses mainDock")
    assert dict(zip(ids(solution), values(solution), strict=True)) == {"mainDock": {"mass": 12.5}, "robot1": {}}


def test_spatial_conditions_are_only_those_that_the_claims_need():
    rules = """
    constraint Calm: not exists { r: Robot; count { b: Being; r nearBy b } > 2 }
    constraint Indoors: not exists { c: Cat; not exists { room: Room; c inside room } }
    """
    assert spatial(solve("r: Robot; a: Human; b: Human", rules)) == set()
    solution = solve("r: Robot; a: Human; b: Human; c: Cat; r nearBy a; r nearBy c", rules)
    near = {"robot1 nearBy human1", "robot1 nearBy cat1", "not (robot1 nearBy human2)"}
    assert spatial(solution) == {*near, "cat1 inside room1"}
    assert [(link.source, link.relation, link.target) for link in solution.context.links] == [
        ("cat1", "inside", "room1")
    ]


def test_what_placement_refused_is_avoided_and_proves_nothing():
    fragment, refusals, found = "r: Robot; b: Being; r nearBy b", (), []
    while isinstance(answer := solve(fragment, unplaceable=refusals), Solution):
        found.append(ids(answer)[1])
        refusals += (Refusal(answer.context, answer.context.spatial),)
    assert sorted(found) == ["being1", "cat1", "human1"]
    assert isinstance(answer, Unknown)


def test_a_chain_without_end_is_unknown():
    answer = solve("c: Crate", "constraint Stacked: not exists { a: Crate; not exists { b: Crate; a above b } }")
    assert isinstance(answer, Unknown)
    assert "without end" in answer.reason


def test_work_is_counted_once_for_each_demand():
    solver = Solver(ward(1, 2))
    solver.solve(Demand())
    spent = solver.spent
    solver.solve(Demand())
    assert solver.spent == spent > 0


def test_a_smallest_context_of_a_hundred_objects_is_proved():
    solution = Solver(ward(6, 4)).solve(Demand())
    assert (len(ids(solution)), solution.minimal) == (fewest(6, 4), True)


def test_a_grown_context_keeps_its_constraints():
    stated = ward(1, 2)
    context = Solver(stated).solve(Demand(least=500)).context
    world, counts = world_of(stated, context), Counter(item.type for item in context.objects)
    assert counts.total() == 500
    assert all(evaluate(world, one.condition) for name, one in stated.constraints.items() if name != "Indoors")
    assert len(context.spatial) == counts["Pump"] + counts["Monitor"] > 100


def test_growth_leaves_the_classes_that_are_capped():
    rules = "constraint Few: count { b: Being } <= 20\nconstraint One: count { r: Robot } == 1"
    counts = Counter(item.type for item in solve("c: Crate", rules, least=300).context.objects)
    assert counts.total() == 300
    assert counts["Human"] + counts["Cat"] <= 20
    assert solve("c: Cat", "constraint Few: count { t: Thing } < 300", least=300).conflict == ("Few",)


def test_answers_do_not_depend_on_the_hash_seed():
    stated = load_specification(load_ontology(VACUUM / "home.ttl").metamodel, sorted(VACUUM.glob("*.scn")))
    problems = pickle.dumps([(stated, Demand(least=9, seed=1)), (ward(1, 2), Demand(least=80))])
    script = """
import pickle, sys
from situate.generate.solver.search import Solver
print([Solver(stated).solve(demand) for stated, demand in pickle.load(sys.stdin.buffer)])
"""
    one, other = (
        subprocess.check_output(
            [sys.executable, "-c", script], input=problems, env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    )
    assert one == other
    assert one.count(b"Solution(") == 2


@pytest.mark.parametrize("entry", ["auto/automotive_urban_traffic_ontology.owl", "knowrob/knowrob.owl", "ssn/ssn.ttl"])
def test_the_classes_of_public_ontologies_get_smallest_contexts(shared, entry):
    stated = load_specification(load_ontology(shared / "corpus" / "ontologies" / entry).metamodel, [])
    solver, names = Solver(stated), list(stated.metamodel.classes)
    for name in names[:: len(names) // 10]:
        solution = solver.solve(Demand(fragments=(Fragment((Variable("x", name),)),)))
        world = world_of(stated, solution.context)
        assert solution.minimal
        assert world.instances(name)
        assert all(
            evaluate(world, one.condition) for one in stated.constraints.values() if not is_spatial(one.condition)
        )
