"""Scenarios use an ontology's terms as its author wrote and meant them."""

import pytest

from situate.base.diagnostic import InputError
from situate.model.context import Context, ContextObject
from situate.model.trace import Appeared, End
from situate.model.wording import describe
from situate.oracle.judge import judge
from situate.semantics.matcher import evaluate
from situate.semantics.world import world_of
from tests.projects import specification

BIKES = """
:E-Bike a owl:Class . :Rider a owl:Class . :Dock a owl:Class . :dock-1 a owl:NamedIndividual, :Dock .
:max-load a owl:DatatypeProperty ; rdfs:domain :E-Bike ; rdfs:range xsd:int .
:is-at a owl:ObjectProperty ; rdfs:domain :E-Bike ; rdfs:range :Dock .
:gears a owl:DatatypeProperty ; rdfs:domain :E-Bike ; rdfs:range [ owl:oneOf (7 1 3) ] .
:Colour owl:equivalentClass [ owl:oneOf (:red :blue) ] .
:colour a owl:ObjectProperty ; rdfs:domain :E-Bike ; rdfs:range :Colour .
:speed a owl:DatatypeProperty ;
    rdfs:range [ owl:onDatatype xsd:double ; owl:withRestrictions ([ xsd:maxInclusive 18 ]) ] .
:Fast owl:equivalentClass [ owl:intersectionOf (:E-Bike [ owl:onProperty :speed ;
    owl:someValuesFrom [ owl:onDatatype xsd:double ; owl:withRestrictions ([ xsd:minExclusive 9 ]) ] ]) ] .
"""


def conditions(words, scn=""):
    return specification(BIKES, f"{scn}\ncontext C {{ b: `E-Bike`; {words} }}").contexts["C"].fragment.conditions


def test_backticks_quote_a_property_or_an_individual_as_the_ontology_spells_it():
    written = conditions("b.`max-load` > 1 kg; b `is-at` `dock-1`", "unit `E-Bike`.`max-load`: g")
    assert written == conditions("b.max_load > 1 kg; b is_at `dock-1`", "unit E_Bike.max_load: g")


def test_a_relation_replaces_the_property_that_it_spells():
    (related,) = conditions("d: Dock; b is_at d", "relation `is-at`(b: Thing, d: Dock) = distance(b, d) < 1 m")
    assert describe(related.body) == "distance(b, d) < 1 m"


def test_an_enumeration_of_individuals_can_be_used_as_the_object_property_that_it_was():
    assert conditions("b colour red") == conditions('b.colour == "red"')
    with pytest.raises(InputError, match="did you mean 'red'"):
        conditions("b colour redd")
    with pytest.raises(InputError, match="is an enumeration"):
        conditions("c: Colour")


def test_listed_numbers_are_a_factor():
    layout = specification(BIKES, "criterion K for { b: E_Bike }: b.gears").criteria["K"].layout
    assert [describe(level.condition) for level in layout.levels] == ["b.gears == 1", "b.gears == 3", "b.gears == 7"]


@pytest.mark.parametrize(
    ("type", "metres_a_second", "normal", "fast"),
    [("E_Bike", 2, True, False), ("E_Bike", 5, True, True), ("E_Bike", 6, False, True), ("Rider", 6, True, False)],
)
def test_the_ontologys_bounds_are_in_the_unit_of_the_objects_class(type, metres_a_second, normal, fast):
    checked = specification(BIKES, "unit E_Bike.speed: km/h; constraint SomeFast: exists { f: Fast }")
    world = world_of(checked, Context(objects=(ContextObject("a", type, {"speed": metres_a_second}),)))
    holds = [evaluate(world, checked.constraints[name].condition) for name in ("speed_range", "SomeFast")]
    assert holds == [normal, fast]


@pytest.mark.parametrize(
    ("condition", "shapeless"),
    [("gap(b, r) < 1 m", ["Rider"]), ("r inside d", ["Dock"]), ("b contains r", []), ("distance(r, d) < 1 m", [])],
)
def test_a_footprint_that_no_shape_gives_is_a_warning(condition, shapeless):
    text = "shape E_Bike: box(2 m, 1 m); relation inside(a: Thing, b: Thing) = contains(b, a)\n"
    warnings = specification(BIKES, text + f"context C {{ b: E_Bike; r: Rider; d: Dock; {condition} }}").warnings
    assert [one.message.partition(" has no shape")[0] for one in warnings] == shapeless


@pytest.mark.parametrize(
    "steps",
    [
        "SUT -> A: stop(); SUT -> A: mode(stop)",
        "alt { SUT -> A: mode(slow) } else { SUT -> A: stop(); SUT -> A: mode(slow) }",
    ],
)
def test_a_value_without_its_quotes_does_not_match_everything(steps):
    with pytest.raises(InputError, match="for that value, or _ for any"):
        specification(BIKES, f"action stop(); action mode(name: String); scenario S {{ assert {{ {steps} }} }}")


@pytest.mark.parametrize(("lifeline", "hints"), [("bkie", ["did you mean 'bike'?"]), ("Bike", []), ("bike", [])])
def test_a_lifeline_that_is_nearly_a_variable_is_a_warning(lifeline, hints):
    text = f"action stop(); scenario S {{ initial {{ bike: E_Bike }}; assert {{ {lifeline} -> A: stop() }} }}"
    assert [one.hint for one in specification(BIKES, text).warnings] == hints


CHILDREN = """:age a owl:DatatypeProperty ; rdfs:domain :Person ; rdfs:range xsd:integer . :Cart a owl:Class .
:Child owl:equivalentClass [ owl:intersectionOf (:Person [ owl:onProperty :age ;
    owl:someValuesFrom [ owl:onDatatype xsd:integer ; owl:withRestrictions ([ xsd:maxExclusive 12 ]) ] ]) ] ."""


@pytest.mark.parametrize(
    ("type", "values", "verdict"),
    [
        ("Person", {"speed": 3}, "inconclusive"),
        ("Person", {"speed": 3, "age": 5}, "violated"),
        ("Person", {"speed": 3, "age": 50}, "satisfied"),
        ("Cart", {"speed": 3}, "satisfied"),
    ],
)
def test_an_object_that_lacks_what_a_definition_compares_never_passes(type, values, verdict):
    checked = specification(CHILDREN, "property P for { c: Child }: always c.speed < 1 m/s")
    known = Appeared(t=0, id="a", type="Child", values={"speed": 0})
    result = judge(checked, [known, Appeared(t=0, id="b", type=type, values=values), End(t=1)])
    assert result.requirements["P"].verdict == verdict


def test_a_defined_subclass_does_not_take_the_box_of_its_parent():
    layout = specification(CHILDREN, "criterion K for { p: Person }: type(p)").criteria["K"].layout
    assert [level.label for level in layout.levels] == ["Child", "Person"]


def test_requirements_are_in_the_order_of_their_numbers():
    text = "action stop\n" + "\n".join(f"property R{number}: eventually occurs stop" for number in (10, 2, 1))
    assert list(specification(BIKES, text).requirements) == ["R1", "R2", "R10"]
