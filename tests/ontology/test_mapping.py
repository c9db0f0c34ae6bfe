"""What each kind of axiom becomes, and what the account says of the rest."""

import itertools
import random

import pytest

from situate.base.diagnostic import InputError
from situate.model.context import Context, ContextLink, ContextObject
from situate.model.metamodel import Parameter
from situate.model.specification import Specification
from situate.model.wording import describe
from situate.ontology.loader import load_ontology
from situate.ontology.settings import OntologySettings
from situate.semantics.matcher import evaluate
from situate.semantics.world import world_of
from tests.projects import PREFIXES


@pytest.fixture
def load(tmp_path):
    def loaded(turtle, **settings):
        (path := tmp_path / "model.ttl").write_text(PREFIXES + turtle, encoding="utf-8")
        return load_ontology(path, OntologySettings(**settings))

    return loaded


def on(property, rest):
    return f"[ a owl:Restriction ; owl:onProperty {property} ; {rest} ]"


def bounds(datatype, **facets):
    rows = " ".join(f"[ xsd:{facet} {value} ]" for facet, value in facets.items())
    return f"[ a rdfs:Datatype ; owl:onDatatype xsd:{datatype} ; owl:withRestrictions ( {rows} ) ]"


def constraints(ontology):
    return {one.name: "hard " * one.hard + describe(one.condition) for one in ontology.metamodel.constraints}


def losses(ontology):
    return {loss.axiom: loss.effect for loss in ontology.account}


def test_equivalent_classes_and_cycles_become_one_class_that_keeps_every_iri(load):
    classes = load(
        ":A rdfs:subClassOf :B . :B rdfs:subClassOf :A . :C owl:equivalentClass :B . :D rdfs:subClassOf :C, :E ."
    ).metamodel.classes
    assert list(classes) == ["A", "D", "E"]
    assert (classes["A"].aliases, len(classes["A"].iris), classes["D"].parents) == (("B", "C"), 3, ("A", "E"))


def test_a_union_lies_above_its_members_and_has_no_objects_of_its_own(load):
    ontology = load(
        ":Cat rdfs:subClassOf :Animal . :Dog rdfs:subClassOf :Animal ."
        " :Pet owl:equivalentClass [ owl:unionOf (:Cat :Dog) ] ."
    )
    classes = ontology.metamodel.classes
    assert (classes["Pet"].abstract, classes["Pet"].parents, classes["Cat"].parents) == (True, ("Animal",), ("Pet",))
    assert (classes["Pet"].definition, constraints(ontology), ontology.account) == (None, {}, ())


def test_a_subclass_outside_a_covering_axiom_keeps_its_objects_and_is_in_the_account(load):
    ontology = load(":Person owl:disjointUnionOf (:Man :Woman) . :Child rdfs:subClassOf :Person .")
    assert ontology.metamodel.concrete("Person") == ("Child", "Man", "Woman")
    assert losses(ontology) == {"Person SubClassOf Man or Woman": "weakened"}


def test_a_class_below_disjoint_classes_has_no_objects_and_a_warning(load):
    ontology = load(
        "[] a owl:AllDisjointClasses ; owl:members (:A :B :C) .\n:X rdfs:subClassOf :A, :C . :Y rdfs:subClassOf :X ."
    )
    assert ontology.metamodel.concrete("A") == ("A",)
    assert [("'X'" in found.message, found.place.line) for found in ontology.warnings] == [(True, 8)]


def test_a_defined_class_is_a_predicate_with_other_definitions_filled_in(load):
    ontology = load(f""":age a owl:DatatypeProperty, owl:FunctionalProperty ;
            rdfs:domain :Person ; rdfs:range xsd:integer .
        :guards rdfs:domain :Adult ; rdfs:range :Person .
        :Adult owl:equivalentClass [ owl:intersectionOf (:Person
            {on(":age", "owl:someValuesFrom " + bounds("integer", minInclusive=18))}) ] .
        :Ward owl:equivalentClass {on("[ owl:inverseOf :guards ]", "owl:someValuesFrom :Adult")} .""")
    ward = ontology.metamodel.classes["Ward"].definition
    assert (ward.base, describe(ward.condition)) == (
        "Person",
        "exists { ?y: Person; ?y guards ?x; ?y is Adult or has(?y.age) and ?y.age >= 18 }",
    )
    assert ontology.metamodel.references["guards"].domain == ("Person",)
    assert constraints(ontology)["guards_domain"].startswith("hard not exists { ?x: Person; exists")


def test_a_definition_that_refers_to_itself_ends_and_is_in_the_account(load):
    ontology = load(
        f":Train owl:equivalentClass [ owl:intersectionOf (:Car {on(':pulls', 'owl:someValuesFrom :Train')}) ] ."
    )
    assert (
        describe(ontology.metamodel.classes["Train"].definition.condition)
        == "exists { ?y: Car; ?x pulls ?y; ?y is Train }"
    )
    assert list(losses(ontology).values()) == ["weakened"]


def test_domains_may_be_unions_missing_inherited_or_at_odds(load):
    ontology = load(""":AB rdfs:subClassOf :A, :B . :free a owl:ObjectProperty .
        :either rdfs:domain [ owl:unionOf (:A :C) ] . :both rdfs:domain :A, :B ; rdfs:range :C .
        :odd rdfs:domain :A, :C .
        :sub rdfs:subPropertyOf :both . :back owl:inverseOf :sub .""")
    ends = {name: (*one.domain, "->", *one.range) for name, one in ontology.metamodel.references.items()}
    assert {name: " ".join(words) for name, words in ends.items()} == {
        "back": "C -> AB", "both": "AB -> C", "either": "A C -> Thing", "free": "Thing -> Thing",
        "odd": "A C -> Thing", "sub": "AB -> C",
    }  # fmt: skip
    assert losses(ontology) == {"odd Domain A": "weakened", "odd Domain C": "weakened"}


def test_the_rules_of_properties_reach_their_inverses_and_subproperties(load):
    references = load(""":in a owl:TransitiveProperty ; owl:inverseOf :holds .
        :on rdfs:subPropertyOf :in ; a owl:FunctionalProperty .
        :bears owl:inverseOf :on . :near a owl:SymmetricProperty .
        :by owl:propertyChainAxiom (:in [ owl:inverseOf :in ]) .""").metamodel.references
    assert (references["holds"].transitive, references["on"].transitive, references["near"].symmetric) == (
        True,
        False,
        True,
    )
    assert (references["bears"].inverse_functional, references["bears"].parents) == (True, ("holds",))
    assert (references["holds"].inverses, references["by"].chains) == (("in",), (("in", "holds"),))


def test_links_that_a_subproperty_or_a_chain_implies_fit_the_wider_reference(load):
    ontology = load(""":p rdfs:domain :A . :sub rdfs:subPropertyOf :p ; rdfs:domain :B .
        :twice owl:propertyChainAxiom (:p :p) ; rdfs:domain :A .""")
    assert [one.domain for one in ontology.metamodel.references.values()] == [("A", "B"), ("B",), ("A", "B")]
    assert losses(ontology) == {"sub Domain A": "left out"}


def test_xsd_bounds_are_never_broken_and_facets_describe_normal_operation(load):
    ontology = load(f""":level a owl:DatatypeProperty, owl:FunctionalProperty ; rdfs:domain :Tank ; rdfs:range :Level .
        :Level a rdfs:Datatype ; owl:equivalentClass {bounds("unsignedByte", minExclusive=0, maxInclusive=100)} .""")
    (level,) = ontology.metamodel.attributes
    assert (level.type, level.minimum, level.maximum) == ("integer", 0, 255)
    assert constraints(ontology) == {
        "level_range": "not exists { ?x: Tank; not (has(?x.level) implies ?x.level > 0 and ?x.level <= 100) }"
    }


def test_an_enumerated_class_of_individuals_is_an_enumeration_of_strings(load):
    ontology = load(f""":Floor owl:equivalentClass [ owl:oneOf (:wood :tile) ] . :wood a :Floor .
        :floor a owl:ObjectProperty, owl:FunctionalProperty ; rdfs:domain :Room ; rdfs:range :Floor .
        :Bath rdfs:subClassOf :Room, {on(":floor", "owl:hasValue :tile")} .""")
    metamodel = ontology.metamodel
    assert (metamodel.attributes[0].enumeration, metamodel.enumerations["Floor"].values) == ("Floor", ("tile", "wood"))
    assert (list(metamodel.classes), metamodel.individuals, ontology.account) == (["Bath", "Room"], {}, ())
    assert constraints(ontology) == {
        "Bath_floor_value_tile": 'not exists { ?x: Bath; not (has(?x.floor) and ?x.floor == "tile") }'
    }


def test_listed_individuals_that_have_properties_stay_objects(load):
    ontology = load(""":Dock owl:oneOf (:east :west) . :at rdfs:range :Dock . :east :slots 2 ; :faces :west .
        :slots a owl:DatatypeProperty, owl:FunctionalProperty . :faces a owl:ObjectProperty .""")
    east = ontology.metamodel.individuals["east"]
    assert (east.type, east.values, east.links) == ("Dock", {"slots": 2}, (("faces", "west"),))
    assert list(constraints(ontology).values()) == ["not exists { ?x: Dock; not (?x == east or ?x == west) }"]


def test_messages_and_actions_come_from_the_core_vocabulary(load):
    metamodel = load("""@prefix situate: <urn:situate:core#> .
        <http://example.org/test> owl:imports <urn:situate:core> .
        :Person rdfs:subClassOf situate:Object . :seen rdfs:subClassOf situate:Message .
        :halt rdfs:subClassOf situate:Action .
        :who rdfs:domain :seen ; rdfs:range :Person ; situate:position 1 .
        :away rdfs:domain :seen ; rdfs:range xsd:double ; situate:position 2 ; situate:unit "cm" .""").metamodel
    assert {name: signal.kind for name, signal in metamodel.signals.items()} == {"halt": "action", "seen": "message"}
    found = [Parameter(p.name, p.type, p.is_object, p.unit) for p in metamodel.signals["seen"].parameters]
    assert found == [Parameter("who", "Person", True), Parameter("away", "real", False, "cm")]
    assert (list(metamodel.classes), metamodel.attributes, metamodel.references) == (["Person"], (), {})


def test_names_are_identifiers_from_iris_or_labels_with_a_prefix_where_they_clash(load):
    metamodel = load("""<http://example.org/test#E-Bike> a owl:Class . <http://example.org/test#6DPose> a owl:Class .
        :Robot a owl:Class . <http://example.org/cora/1.0/Robot> a owl:Class . :Thing a owl:Class . :मानव a owl:Class .
        <http://example.org/obo/BFO_0000040> a rdfs:Class ; rdfs:label "Ding"@de, "material entity"@en .
        <http://example.org/obo/RO_0002131> a owl:ObjectProperty ; rdfs:label "overlaps with" .
        :Arm2 a owl:Class ; rdfs:label "second arm" . :length a owl:ObjectProperty .""").metamodel
    assert list(metamodel.classes) == [
        "Arm2",
        "E_Bike",
        "MaterialEntity",
        "Robot",
        "_6DPose",
        "cora_Robot",
        "test_Thing",
        "मानव",
    ]
    assert (list(metamodel.references), metamodel.class_named("E-Bike")) == (["overlapsWith", "test_length"], "E_Bike")


@pytest.mark.parametrize(
    ("turtle", "axiom"),
    [
        (":A owl:hasKey (:p) .", "A HasKey p"),
        (":p a owl:ReflexiveProperty .", "p Type owl:ReflexiveProperty"),
        (":a a :A ; owl:sameAs :b .", "a SameAs b"),
        (":a a :A, :B .", "a Type B"),
        (":a a :A, owl:Nothing .", "a Type owl:Nothing"),
        (":a a :A ; :d [] .", "a d [a blank node]"),
        (":a a :A . [] :p :a .", "[a blank node] p a"),
        ("[] a owl:NamedIndividual .", "[a blank node] Type owl:NamedIndividual"),
        (":a a :A ; <urn:other#q> :a .", "a q a"),
        (":a :undeclared :b .", "a undeclared b"),
        (":A a owl:Class ; owl:maxCardinality 1 .", "A owl:maxCardinality 1"),
        (":A rdfs:subClassOf xsd:int .", "A SubClassOf xsd:int"),
        (":A a owl:Class . :p rdfs:range xsd:int .", "p Range xsd:int"),
        (":d a owl:InverseFunctionalProperty .", "d Type owl:InverseFunctionalProperty"),
        (":p rdfs:subPropertyOf owl:bottomObjectProperty .", "p SubPropertyOf owl:bottomObjectProperty"),
        (":A a owl:Class . owl:topObjectProperty rdfs:domain :A .", "owl:topObjectProperty Domain A"),
        (":A rdfs:subClassOf [ owl:unionOf :B ] .", "A SubClassOf [a malformed list]"),
        ("[] a owl:AllDisjointClasses ; owl:members :A, :B .", "[a malformed list] DisjointWith [a malformed list]"),
        (
            ":A rdfs:subClassOf [ owl:intersectionOf (:B :C) ; owl:complementOf :D ] .",
            "A SubClassOf [a blank node with several definitions]",
        ),
        (":a a :A ; :d 'x', 'y' .", 'a d "y"'),
        (":a a :A ; :p [] .", "a p [a blank node]"),
        (f":A rdfs:subClassOf {on(':d', 'owl:minCardinality 2')} .", "A SubClassOf d min 2"),
        (
            f":A rdfs:subClassOf {on(':d', 'owl:allValuesFrom ' + bounds('string', maxLength=3))} .",
            "A SubClassOf d only xsd:string[maxLength 3]",
        ),
        (f":p rdfs:range :B . :A rdfs:subClassOf {on(':p', 'owl:someValuesFrom :A')} .", "A SubClassOf p some A"),
        (":A rdfs:subClassOf [ owl:unionOf (:B :C) ] .", "A SubClassOf B or C"),
        (":A rdfs:subClassOf [ a owl:Restriction ; owl:onProperty :p ] .", "A SubClassOf [a malformed restriction]"),
        (":q owl:propertyChainAxiom (:p [ owl:inverseOf :p ]) .", "q SuperPropertyOf p o inverse(p)"),
        (
            "@prefix s: <http://www.w3.org/2003/11/swrl#> ."
            " [] a s:Imp ; s:body ([ s:classPredicate :A ]) ; s:head ([ s:classPredicate :B ]) .",
            "[rule] SWRL A -> B",
        ),
    ],
)
def test_an_axiom_with_no_closed_world_reading_is_in_the_account(load, turtle, axiom):
    declarations = (
        ":p a owl:ObjectProperty . :d a owl:DatatypeProperty, owl:FunctionalProperty ; rdfs:range xsd:string ."
    )
    ontology = load(f"{declarations} {turtle}")
    assert losses(ontology) == {axiom: "left out"}
    assert constraints(ontology) == {}


CHAIN = f""":Car rdfs:subClassOf :Machine, {on(":has", "owl:someValuesFrom :Wheel")},
        {on(":has", "owl:maxCardinality 9")} .
    :Van rdfs:subClassOf :Car . :Wheel rdfs:subClassOf {on(":has", "owl:someValuesFrom :Atom")} .
    :spin rdfs:domain :Atom ."""


def test_roots_pick_a_part_and_cut_the_mandatory_references_that_leave_it(load):
    ontology = load(CHAIN, roots=["Car", "http://example.org/test#Wheel"])
    assert (ontology.metamodel.concrete("Thing"), list(ontology.metamodel.references)) == (
        ("Car", "Van", "Wheel"),
        ["has"],
    )
    assert list(constraints(ontology)) == ["Car_has_max", "Car_has_some_Wheel"]
    assert losses(ontology)["Wheel SubClassOf has some Atom"] == "left out"


def test_classes_properties_and_constraints_can_be_excluded(load):
    ontology = load(CHAIN, exclude=["Van", "spin", "Car_has_max"])
    assert ("Van" in ontology.metamodel.classes, "spin" in ontology.metamodel.references) == (False, False)
    assert list(constraints(ontology)) == ["Car_has_some_Wheel", "Wheel_has_some_Atom"]


@pytest.mark.parametrize("key", ["roots", "exclude"])
def test_a_misspelt_setting_gets_a_suggestion(load, key):
    with pytest.raises(InputError, match="did you mean 'Wheel'"):
        load(CHAIN, **{key: ["Weel"]})


def test_a_hierarchy_past_the_limit_is_refused(load):
    with pytest.raises(InputError, match="deeper than the limit"):
        load(" ".join(f":C{n + 1} rdfs:subClassOf :C{n} ." for n in range(300)))


def random_expression(rng, depth):
    """As Turtle, and as the plain test of an object that OWL's semantics gives in a finite world."""
    kind = rng.choice(["class", "data", *["not", "and", "or", "some", "only", "min", "max", "exactly"] * bool(depth)])
    if kind == "class":
        name = rng.choice("ABC")
        return f":{name}", lambda world, x: name in {"A": "A", "B": "AB", "C": "C"}[world[0][x]]
    if kind == "data":
        low, word = rng.randrange(3), rng.choice(["some", "all"])
        text = on(":n", f"owl:{word}ValuesFrom {bounds('integer', minInclusive=low)}")
        return text, lambda world, x: world[1][x] >= low if x in world[1] else word == "all"
    (text, one), (other_text, other) = random_expression(rng, depth - 1), random_expression(rng, depth - 1)
    if kind == "not":
        return f"[ owl:complementOf {text} ]", lambda world, x: not one(world, x)
    if kind in ("and", "or"):
        key, join = ("intersectionOf", all) if kind == "and" else ("unionOf", any)
        return f"[ owl:{key} ({text} {other_text}) ]", lambda world, x: join([one(world, x), other(world, x)])
    step, count = rng.choice([1, -1]), rng.randrange(3)
    cardinality = {"min": "minQ", "max": "maxQ", "exactly": "q"}.get(kind)
    rest = (
        f"owl:{cardinality}ualifiedCardinality {count} ; owl:onClass"
        if cardinality
        else f"owl:{kind.replace('only', 'all')}ValuesFrom"
    )

    def holds(world, x):
        fits = [one(world, y) for y in world[0] if (x, y)[::step] in world[2]]
        return {
            "some": any(fits),
            "only": all(fits),
            "min": sum(fits) >= count,
            "max": sum(fits) <= count,
            "exactly": sum(fits) == count,
        }[kind]

    return on(":p" if step == 1 else "[ owl:inverseOf :p ]", f"{rest} {text}"), holds


def test_constraints_mean_what_their_axioms_mean_in_a_finite_world(load):
    rng, outcomes = random.Random(1), []
    for _ in range(150):
        (left, is_left), (right, is_right) = random_expression(rng, 2), random_expression(rng, 2)
        ontology = load(f""":B rdfs:subClassOf :A . :C a owl:Class . :p rdfs:range :A . :Mark a owl:Class .
            :n a owl:DatatypeProperty, owl:FunctionalProperty ; rdfs:domain :B ; rdfs:range xsd:integer .
            [ owl:intersectionOf ({left} [ owl:complementOf :Mark ]) ] rdfs:subClassOf {right} .""")
        assert ontology.account == ()
        for _ in range(8):
            types = {id: rng.choice("ABC") for id in "rst"}
            values = {id: rng.randrange(3) for id in types if types[id] == "B" and rng.random() < 0.7}
            links = [(a, b) for a, b in itertools.product(types, repeat=2) if types[b] != "C" and rng.random() < 0.4]
            objects = tuple(ContextObject(id, types[id], {"n": values[id]} if id in values else {}) for id in types)
            context = Context(objects=objects, links=tuple(ContextLink(a, "p", b) for a, b in links))
            world, plain = world_of(Specification(metamodel=ontology.metamodel), context), (types, values, links)
            outcomes.append(all(is_right(plain, x) for x in types if is_left(plain, x)))
            assert all(evaluate(world, one.condition) for one in ontology.metamodel.constraints) == outcomes[-1]
    assert 0.2 < sum(outcomes) / len(outcomes) < 0.8


def test_an_ontologys_own_thing_gets_a_warning_where_it_is_not_the_root(load):
    assert load(":Box rdfs:subClassOf :Thing .").warnings == ()
    (found,) = load(":Box rdfs:subClassOf :Thing . :Room a owl:Class .").warnings
    assert "named 'test_Thing'" in found.message


@pytest.mark.parametrize(
    ("turtle", "meant"),
    [
        (":B rdfs:subclassOf :A .", "rdfs:subClassOf"),
        (":B owl:subClassOf :A .", "rdfs:subClassOf"),
        (":p a owl:DataProperty .", "owl:DatatypeProperty"),
        (":A rdfs:subClassOf [ owl:onProperty :p ; owl:maxCardinality 1 ; owl:onclass :A ] .", "owl:onClass"),
    ],
)
def test_a_misspelt_word_of_owl_is_not_passed_over(load, turtle, meant):
    ontology = load(f":A a owl:Class .\n{turtle}")
    assert [(one.place.line, one.hint) for one in ontology.warnings] == [(8, f"did you mean '{meant}'?")]
    assert [loss.reason[:10] for loss in ontology.account] == ["OWL has no"]


@pytest.mark.parametrize("word", ["rdfs:subclassOf", "owl:subClassOf", "rdfs:subClasOf", "rdfs:subCalssOf"])
def test_a_slip_in_a_word_of_owl_does_not_cut_a_class_from_its_parent(load, word):
    assert load(f":Child {word} :Person .").metamodel.classes["Child"].parents == ("Person",)


@pytest.mark.parametrize("turtle", [":A rdfs:superClassOf :B .", ":p a owl:AntisymmetricProperty ."])
def test_a_word_that_only_resembles_one_of_owls_is_left_out(load, turtle):
    declarations = ":A a owl:Class . :B a owl:Class . :p a owl:ObjectProperty ."
    plain, ontology = load(declarations).metamodel, load(declarations + turtle)
    assert ontology.metamodel == plain
    assert [loss.reason.endswith("is left out") for loss in ontology.account] == [True]


@pytest.mark.parametrize(
    ("odd", "plain"),
    [
        ("[ owl:inverseOf :p ] a owl:FunctionalProperty .", ":p a owl:InverseFunctionalProperty ."),
        ("[ owl:inverseOf :p, :q ] .", ":p owl:equivalentProperty :q ."),
        ("[ owl:inverseOf :p ] rdfs:subPropertyOf [ owl:inverseOf :q ] .", ":p rdfs:subPropertyOf :q ."),
        ("[ owl:inverseOf :p ] rdfs:range [ owl:complementOf :A ] .", ":p rdfs:domain [ owl:complementOf :A ] ."),
        (
            ":C owl:unionOf (:A :B), (:D :E) .",
            ":C owl:equivalentClass [ owl:unionOf (:A :B) ], [ owl:unionOf (:D :E) ] .",
        ),
        (
            f":T a rdfs:Datatype ; owl:equivalentClass :U, {bounds('int', minInclusive=1)} . :U a rdfs:Datatype ."
            " :d rdfs:range :U .",
            f":d rdfs:range {bounds('int', minInclusive=1)} .",
        ),
        ("<http://example.org/test> rdfs:subClassOf :A .", ":test rdfs:subClassOf :A ."),
    ],
)
def test_an_axiom_in_a_rare_form_has_the_effect_of_its_plain_one(load, odd, plain):
    def effect(turtle):
        declarations = ":A a owl:Class . :B a owl:Class . :p a owl:ObjectProperty . :q a owl:ObjectProperty ."
        ontology = load(declarations + turtle)
        parents = {name: one.parents for name, one in ontology.metamodel.classes.items()}
        return parents, ontology.metamodel.references, constraints(ontology), losses(ontology)

    assert effect(odd) == effect(plain) != effect("")


def test_a_class_that_is_disjoint_with_everything_can_have_no_objects(load):
    assert list(constraints(load(":A owl:disjointWith owl:Thing .")).values()) == ["hard not exists { ?x: A }"]


def test_the_facts_of_an_individual_that_is_left_out_are_listed_too(load):
    ontology = load(":p a owl:ObjectProperty . :a a owl:NamedIndividual ; :p :b . :b a :B .")
    assert losses(ontology) == {"a Type owl:NamedIndividual": "left out", "a p b": "left out"}


def test_an_anonymous_individual_is_no_value_of_an_enumeration(load):
    ontology = load(":floor a owl:ObjectProperty ; rdfs:domain :Room ; rdfs:range [ owl:oneOf (:wood []) ] .")
    assert ontology.metamodel.enumerations == {}
    assert "an individual needs a name" in [loss.reason for loss in ontology.account]


def test_the_bounds_of_a_messages_parameter_are_in_the_account(load):
    ontology = load(f""":seen rdfs:subClassOf <urn:situate:core#Message> .
        :away rdfs:domain :seen ; rdfs:range {bounds("double", minInclusive=0)} .""")
    assert losses(ontology) == {"away Range xsd:double[>= 0]": "weakened"}


def test_an_anonymous_individual_is_in_the_account(load):
    assert [loss.reason for loss in load(":A a owl:Class . [] a :A .").account] == ["an individual needs a name"]


def test_a_plain_rdf_property_is_an_attribute_where_its_values_are_literals(load):
    metamodel = load(":age a rdf:Property . :knows a rdf:Property . :ann a :Person ; :age 41 ; :knows :ann .").metamodel
    assert [(one.name, one.type) for one in metamodel.attributes] == [("age", "integer")]
    assert list(metamodel.references) == ["knows"]


def test_schema_orgs_includes_give_domains_and_ranges(load):
    metamodel = load("""@prefix s: <https://schema.org/> .
        :axles a rdf:Property ; s:domainIncludes :Car ; s:rangeIncludes s:Number, s:Integer .
        :owns a rdf:Property ; s:domainIncludes :Person, :Firm ; s:rangeIncludes :Car, s:Text .
        :hosts a owl:ObjectProperty ; s:domainIncludes :Car .""").metamodel
    assert [(one.name, one.domain, one.type) for one in metamodel.attributes] == [("axles", ("Car",), "real")]
    assert [(one.name, one.domain, one.range) for one in metamodel.references.values()] == [
        ("hosts", ("Thing",), ("Thing",)),
        ("owns", ("Firm", "Person"), ("Car",)),
    ]


def test_the_largest_float_is_no_bound(load):
    facets = "owl:withRestrictions ( [ xsd:minInclusive 0 ] [ xsd:maxInclusive 1.7976931348623157E308 ] )"
    (one,) = load(f":A a owl:Class . :d rdfs:range [ owl:onDatatype xsd:double ; {facets} ] .").metamodel.constraints
    assert [word in describe(one.condition) for word in (">= 0", "<=")] == [True, False]


@pytest.mark.parametrize(
    "turtle",
    [
        ":d rdfs:range :D0 . :D40 owl:equivalentClass xsd:int ."
        + "".join(
            f":D{n} a rdfs:Datatype ; owl:equivalentClass"
            f" [ owl:unionOf ( :D{n + 1} [ owl:datatypeComplementOf :D{n + 1} ] ) ] . "
            for n in range(40)
        ),
        "[] a owl:AllDisjointProperties ; owl:members (" + " ".join(f":p{n}" for n in range(201)) + ") .",
        ":A rdfs:subClassOf "
        + "[ owl:onProperty :p ; owl:minCardinality 2 ; owl:onClass " * 45
        + ":A"
        + "]" * 45
        + ".",
    ],
    ids=["doubling datatypes", "disjoint pairs", "deep condition"],
)
def test_what_would_grow_past_a_limit_is_left_out(load, turtle):
    ontology = load(f":A a owl:Class . {turtle}")
    assert not ontology.metamodel.constraints
    assert any(loss.effect == "left out" and " than " in loss.reason for loss in ontology.account)
