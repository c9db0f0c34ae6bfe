import pytest

from situate.model.expression import Constant
from situate.model.wording import describe
from situate.semantics.matcher import evaluate
from situate.semantics.world import World
from tests.projects import specification

HOME = """
:Robot a owl:Class . :Room a owl:Class . :Küche rdfs:subClassOf :Room ; a owl:Class .
:Being a owl:Class . :Human a owl:Class ; rdfs:subClassOf :Being . :Dog a owl:Class ; rdfs:subClassOf :Being .
:age a owl:DatatypeProperty ; rdfs:domain :Human ; rdfs:range xsd:integer .
:limit a owl:DatatypeProperty ; rdfs:domain :Robot ; rdfs:range xsd:double .
:awake a owl:DatatypeProperty ; rdfs:range xsd:boolean .
:next a owl:ObjectProperty . :at a owl:ObjectProperty . :hold a owl:ObjectProperty .
:inside a owl:ObjectProperty ; owl:inverseOf :houses . :houses a owl:ObjectProperty .
"""
WORDS = """
shape Room: area(6 m, 5 m)
shape Robot: disc(17 cm)
unit Robot.limit: km/h
relation nearBy(a: Thing, b: Thing) = distance(a, b) <= 1 m
relation inside(a: Thing, room: Room) = contains(room, a)
relation apart(a: Thing, b: Thing) = not (a nearBy b)
relation watched(a: Thing) = exists { o: Human; o != a; o nearBy a }
relation adult(h: Human) = h.age >= 18
context Pair { a: Being; b: Being; a nearBy b }
"""


def holds(condition):
    spec = specification(HOME, f"{WORDS}\nconstraint It: {condition}")
    world = World(spec)
    world.appear("room", "Küche", {"x": 0, "y": 0, "heading": 0})
    world.appear("r", "Robot", {"x": 0, "y": 0, "heading": 0, "speed": 10, "limit": 36})
    world.appear("h", "Human", {"x": 0.5, "y": 0, "age": 8})
    world.appear("d", "Dog", {"x": 9, "y": 0})
    world.links.add("r", "at", "room")
    return evaluate(world, spec.constraints["It"].condition)


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("count { a: Being; b: Being } == 2", True),
        ("exists { a: Human; b: Human }", False),
        ("exists { a: Human; exists { b: Human } }", True),
        ("exists { a: Human; exists { b: Human; b != a } }", False),
        ("exists { a: Human; exists Pair }", False),
        ("exists { r: Robot; r.speed == r.limit and r.limit == 36 km/h }", True),
        ("exists { r: Robot; r.length == 34 cm }", True),
        ("exists { r: Robot; 20 m/r.speed == 2 s }", True),
        ("exists { r: Robot; 1 m/s < r.speed <= 10 m/s }", True),
        ("exists { r: Robot; min(r.speed, 3 m/s) * 2 s == 6 m and -r.speed < 0 }", True),
        ("exists { r: Robot; (if r.speed > 0 then 1 m else 2 m) == 1 m }", True),
        ("exists { r: Robot; k: Küche; r inside k; k houses r; k contains r }", True),
        ("exists { d: Dog; k: Room; k houses d }", False),
        ("exists { o: Robot; watched(o) }", True),
        ("exists { o: Human; watched(o) }", False),
        ("exists { b: Dog; b.speed != 0 }", False),
        ("exists { b: Being; not adult(b); b is Dog }", True),
        ("exists { r: Robot; d: Dog; r apart d }", True),
        ("exists { r: Robot; h: Human; sees(r, h, 1 m, 90 deg) }", True),
        ("exists { r: Robot; h: Human; sees(r, h, 40 cm) }", False),
        ("exists { at: Robot; hold: Room; at at hold; not (at next hold); not (at hold hold) }", True),
        ("exists { `not`: Robot; `not`.speed > 0 }", True),
        ("exists { h: Human; h.awake }", False),
        ("exists { h: Human; h.awake or (if true then h.awake else true) or h.awake == false }", False),
        ("true or true and false", True),
        ("false implies false implies false", True),
        ("not false and false", False),
        ("1 + 2 * 3 - 4 / 2 == 5", True),
        ("\n  (true\n  and exists {\n r: Robot # a robot and\n\n r.speed > 0 })\n  or false", True),
    ],
)
def test_a_condition_means_what_the_manual_says(condition, expected):
    assert holds(condition) is expected


@pytest.mark.parametrize(
    "formula",
    [
        "always (r nearBy h implies eventually [0 s, 1.5 s] r.speed <= 0.2 m/s)",
        "not (r nearBy h) until (adult(h) or h.age - (1 - 2) > 3) and once present(h)",
        "(true implies false) implies count { o: Being; o != h; has(o.x) } > 1",
    ],
)
def test_a_formula_is_described_as_it_was_written(formula):
    spec = specification(HOME, f"{WORDS}\nproperty P for {{ r: Robot; h: Human }}:\n {formula}")
    assert describe(spec.requirements["P"].formula) == formula


def test_a_defined_class_can_be_a_variables_class():
    turtle = f"""{HOME} :Minor a owl:Class ; owl:equivalentClass [ a owl:Class ; owl:intersectionOf ( :Human
      [ a owl:Restriction ; owl:onProperty :age ; owl:someValuesFrom [ a rdfs:Datatype ; owl:onDatatype xsd:integer ;
        owl:withRestrictions ( [ xsd:maxExclusive 18 ] ) ] ] ) ] ."""
    spec = specification(turtle, "constraint It: count { m: Minor } == 1")
    world = World(spec)
    world.appear("young", "Human", {"age": 8})
    world.appear("old", "Human", {"age": 80})
    assert evaluate(world, spec.constraints["It"].condition)


def test_one_and_true_are_different_constants():
    world = World(specification(HOME))
    assert [repr(evaluate(world, Constant(value))) for value in (True, 1, 1.0)] == ["True", "1", "1.0"]
