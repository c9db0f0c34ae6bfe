"""One ontology, with every kind of axiom and awkward literals, gives one metamodel and one account in every syntax."""

import re
import shutil
from dataclasses import replace
from pathlib import Path
from xml.sax.saxutils import escape

import msgspec
import pytest
import rdflib

from situate.base.diagnostic import Place
from situate.model.wording import describe
from situate.ontology import rdf, rdf_mapping
from situate.ontology.ecore import write_ecore
from situate.ontology.loader import load_ontology
from tests.projects import PREFIXES

HARBOUR = Path(__file__).parent / "harbour"
SYNTAXES = ["ofn", "omn", "owx", "rdf", "ttl", "nt"]


def harbour(syntax):
    if syntax == "nt":
        with rdf._as_written():
            return rdflib.Graph().parse(HARBOUR / "harbour.ttl").serialize(format="nt")
    return (HARBOUR / f"harbour.{syntax}").read_text(encoding="utf-8")


def load(folder, text):
    shutil.copy(HARBOUR / "quay.ttl", folder)
    (folder / "any.owl").write_bytes(text.encode())
    return load_ontology(folder / "any.owl")


def without_places(ontology):
    constraints = tuple(replace(one, place=Place()) for one in ontology.metamodel.constraints)
    account = [msgspec.structs.replace(loss, place=Place()) for loss in ontology.account]
    return replace(ontology.metamodel, constraints=constraints), account, ontology.warnings


@pytest.fixture(scope="module")
def reference():
    return load_ontology(HARBOUR / "harbour.ofn")


def test_the_sample_has_every_construct():
    constructs = {kind for shapes in rdf_mapping._SHAPES.values() for kind in shapes}
    assert constructs - set(re.findall(r"(\w+)\(", harbour("ofn"))) == set()


@pytest.mark.parametrize("syntax", SYNTAXES[1:])
def test_every_syntax_gives_the_same_metamodel_and_account(tmp_path, reference, syntax):
    found = load(tmp_path, harbour(syntax))
    assert without_places(found) == without_places(reference)
    assert write_ecore(found.metamodel) == write_ecore(reference.metamodel)
    assert found.documents[0].iris == ("http://example.org/harbour", "http://example.org/harbour/2")


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_a_byte_order_mark_and_windows_line_ends_change_nothing(tmp_path, reference, syntax):
    saved = "\ufeff" + harbour(syntax).replace("\n", "\r\n")
    assert without_places(load(tmp_path, saved)) == without_places(reference)


def test_the_samples_literals_and_rules_come_through(reference):
    metamodel = reference.metamodel
    assert metamodel.classes["Buoy"].comment == r"""say "a" & 'b' <c> ]]> \n # (no comment"""
    assert metamodel.classes["Crate"].comment == "one\n\ttwo 😀 Größe"
    assert (metamodel.classes["Ship"].label, metamodel.enumerations["Mode"].values) == ("vessel", ("", " ", "auto"))
    assert {name: one.values for name, one in metamodel.individuals.items()} == {
        "ada": {"built": "2001-02-03T04:05:06Z", "draught": 1.5, "fuel": 7, "mode": " ", "sign": ""},
        "bea": {"sign": ' a\\b" '},
        "box": {"mass": 1000.0, "tare": 2.5},
        "north": {},
    }
    assert metamodel.individuals["bea"].links == (("carries", "box"),)
    tows = metamodel.references["tows"]
    assert (tows.domain, tows.range, tows.functional, tows.inverse_functional) == (("Tug",), ("Ship",), False, True)
    conditions = {one.name: describe(one.condition) for one in metamodel.constraints}
    assert conditions["Crate_mass_some"] == "not exists { ?x: Crate; not (has(?x.mass) and ?x.mass > 0.5) }"


def test_the_samples_account_lists_what_is_left_out(reference):
    assert {loss.axiom for loss in reference.account if loss.effect == "left out"} == {
        "[not] NegativePropertyAssertion ada mooredAt north",
        '[not] NegativePropertyAssertion bea sign ""',
        "[a blank node] Type Buoy",
        '[a blank node] sign "B1"',
        "ada near [a blank node]",
        "ada Type near some Buoy",
        "ada SameAs cleo",
        "cleo Type owl:NamedIndividual",
        "sees Type owl:ReflexiveProperty",
        "Ship HasKey mooredAt, sign",
        r'Tug SubClassOf sign only xsd:string[pattern "[A-Z]\d*"]',
        "crew DisjointWith fuel",
        'bea crew "few"',
        "[rule] SWRL Tug(?t) and fuel(?t, ?f) and tows(?t, ?v) and lessThan(?f, 10) and owl:differentFrom(?v, bea)"
        " and xsd:integer(?f) -> owl:sameAs(?t, ada)",
    }


XSD = "http://www.w3.org/2001/XMLSchema#"
TEST = "http://example.org/test"


def documents(text, datatype):
    """In each syntax: an individual with this literal as a value, and after it the axiom that B is an A."""
    quoted = '"' + text.replace("\\", "\\\\").replace('"', '\\"') + f'"^^<{XSD}{datatype}>'
    turtle = quoted.replace("\n", "\\n")
    yield f"""Prefix(:=<{TEST}#>) Ontology(ClassAssertion(:A :a) DataPropertyAssertion(:d :a {quoted})
        SubClassOf(:B :A))"""
    yield f"""Prefix: : <{TEST}#> Ontology: DataProperty: d Individual: a Types: A Facts: d {quoted}
        Class: B SubClassOf: A"""
    yield PREFIXES + f":d a owl:DatatypeProperty . :a a :A ; :d {turtle} . :B rdfs:subClassOf :A ."
    for content in escape(text), f"<![CDATA[{text}]]>", "".join(f"&#{ord(letter)};" for letter in text):
        yield f"""<Ontology xmlns="http://www.w3.org/2002/07/owl#" ontologyIRI="{TEST}">
            <ClassAssertion><Class IRI="#A"/><NamedIndividual IRI="#a"/></ClassAssertion>
            <DataPropertyAssertion><DataProperty IRI="#d"/><NamedIndividual IRI="#a"/>
                <Literal datatypeIRI="{XSD}{datatype}">{content}</Literal></DataPropertyAssertion>
            <SubClassOf><Class IRI="#B"/><Class IRI="#A"/></SubClassOf></Ontology>"""
        for rest in "", ' rdfs:label="in a form that rdflib reads"':
            yield f"""<rdf:RDF xmlns:rdf="{rdf.RDF[1:-1]}" xmlns:rdfs="http://www.w3.org/2000/01/rdf-schema#"
                xmlns:owl="http://www.w3.org/2002/07/owl#" xmlns="{TEST}#" xml:base="{TEST}">
                <owl:DatatypeProperty rdf:about="#d"/>
                <A rdf:about="#a"><d rdf:datatype="{XSD}{datatype}">{content}</d></A>
                <owl:Class rdf:about="#B"{rest}><rdfs:subClassOf rdf:resource="#A"/></owl:Class></rdf:RDF>"""


@pytest.mark.parametrize(
    ("text", "datatype", "value"),
    [
        *[(text, "string", text) for text in ["", " ", "\n", '""', "\\", "\\u0041", "<a>&amp;", "a@en", "\u2028\x85"]],
        (" a \n b ", "token", "a b"),
        ("", "anyURI", ""),
        (" +007\n", "int", 7),
        ("-0", "nonPositiveInteger", 0),
        ("5.", "decimal", 5.0),
        ("-.5E+1", "float", -5.0),
        ("0", "boolean", False),
        *[(text, "double", None) for text in ["", "INF", "NaN", "1e999", "1,5"]],
        *[(text, "integer", None) for text in ["", "1.5", "+" + "9" * 30]],
    ],
)
def test_a_literal_has_one_value_and_the_next_axiom_is_read(tmp_path, text, datatype, value):
    for document in documents(text, datatype):
        ontology = load(tmp_path, document)
        assert ontology.metamodel.individuals["a"].values.get("d") == value, document
        assert ontology.metamodel.classes["B"].parents == ("A",), document
        left_out = [loss.axiom for loss in ontology.account if loss.effect == "left out"]
        assert left_out == ([f'a d "{text}"'] if value is None else []), document
