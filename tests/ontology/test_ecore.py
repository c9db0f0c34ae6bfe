"""Ecore and XMI, out and in."""

import csv
from dataclasses import replace
from pathlib import Path

import pytest
from lxml import etree
from msgspec.structs import replace as changed

from situate.base.diagnostic import InputError
from situate.model import event as ev
from situate.model import expression as e
from situate.model.context import AbstractTest, ContextLink, ContextObject
from situate.model.event import Appear, Change, Delay, Disappear, Drop, Link, Move, Send, Unlink
from situate.model.roles import Assignment, Driver
from situate.model.specification import Specification
from situate.model.wording import describe
from situate.ontology.ecore import CORE_FOLDER, write_ecore
from situate.ontology.loader import load_ontology
from situate.ontology.xmi import XmiWriter
from situate.ontology.xmi_input import read_xmi
from tests.projects import metamodel, specification

# What pyecore writes badly or EMF rejects: odd and similar names, diamonds, zeros, first literals, large numbers.
AWKWARD = """
:Context a owl:Class ; rdfs:comment "bell \\u0007 <&>" . :Event a owl:Class .
:Foo_Bar a owl:Class . :FooBar a owl:Class .
:Left a owl:Class . :Right a owl:Class . :Both rdfs:subClassOf :Left, :Right . :situate a owl:Class .
:delete a owl:DatatypeProperty ; rdfs:domain [ owl:unionOf (:Left :Right) ] ; rdfs:range xsd:integer .
:eClass a owl:DatatypeProperty ; rdfs:range xsd:boolean . :objectId a owl:DatatypeProperty ; rdfs:range xsd:string .
:Speed a owl:DatatypeProperty ; rdfs:range xsd:double . :speed a owl:DatatypeProperty ; rdfs:range xsd:integer .
:kind a owl:DatatypeProperty ; rdfs:range [ owl:oneOf ("1st class" "name" "Name" "a-b") ] .
:href a owl:ObjectProperty, owl:FunctionalProperty ; rdfs:domain :Left ; rdfs:range :Event ; owl:inverseOf :back .
:near a owl:SymmetricProperty .
"""
SEEN = "message seen(who: Event, n: Integer); action halt(); property P: always true"
NEAR = e.Compare("<=", e.Measure("distance", ("my bot", "e")), e.Constant(1.5, "1.5 m"))
TEST = AbstractTest(
    objects=(
        ContextObject(
            "my bot", "Both", {"Speed": 0.0, "delete": 2**40, "eClass": False, "kind": "1st class", "objectId": "<é>"}
        ),
        ContextObject("e", "Event", {"kind": "name"}),
        ContextObject("f", "Foo_Bar"),
    ),
    links=(ContextLink("my bot", "href", "e"), ContextLink("my bot", "near", "f"), ContextLink("e", "back", "my bot")),
    spatial=(NEAR,),
    subject="my bot",
    until=9.0,
    drivers=(Driver("f", "v-1"),),
    assignments=(Assignment("Fetch", "my bot", e.Occurs("halt", robot="my bot")),),
    expect=("P",),
    events=(
        Appear("e", when=NEAR, delay=0.5),
        Move("e", (NEAR,), 1.0, after=0),
        Change("my bot", "delete", 0, at=2.0),
        Change("my bot", "eClass", True),
        Link("e", "near", "f"),
        Unlink("e", "near", "f"),
        Send("seen", (e.Argument("who", "e"), e.Argument("n", value=e.Constant(2))), sender="f"),
        Drop("seen", 3.0),
        Delay("seen", 1.0),
        Disappear("e", after=1),
        Change("my bot", "Speed", e.Arithmetic("+", (e.Read("my bot", "turn"), e.Range(1.0, 2.0)))),
        Move("e", (NEAR,), read_once=True, at=1.0, highest=(("at", 3.0),)),
        ev.MoveBy("e", e.Constant(0.0), e.Constant(0.8), 0.5),
        ev.Approach("e", "f"),
        ev.Follow("e", "my bot", 0.0, duration=2.0),
        ev.Patrol("e", ("f", (e.Constant(1.0), e.Constant(2.0)))),
        ev.Halt("e", maybe=True, again=True),
        ev.Attach("e", "f"),
        ev.Detach("e"),
        Drop("halt", share=0.1, robot="f"),
        Delay("", 0.2, channel="command"),
        ev.Repeat("seen"),
        ev.Freeze("lidar", 0.0, channel="sensor", highest=(("duration", 0.3),)),
        ev.Disturb("pose", 0.03, unit="m", channel="sensor"),
    ),
)

ECLIPSE = """<?xml version="1.0" encoding="UTF-8"?>
<ecore:EPackage xmi:version="2.0" xmlns:xmi="http://www.omg.org/XMI" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xmlns:ecore="http://www.eclipse.org/emf/2002/Ecore" name="farm" nsURI="http://example.org/farm" nsPrefix="farm">
  <eClassifiers xsi:type="ecore:EClass" name="Named" abstract="true">
    <eOperations name="greet"/>
    <eStructuralFeatures xsi:type="ecore:EAttribute" name="name" iD="true" eType="ECORE#//EString"/>
  </eClassifiers>
  <eClassifiers xsi:type="ecore:EClass" name="Farm" eSuperTypes="#//Named">
    <eStructuralFeatures xsi:type="ecore:EReference" name="fields" lowerBound="1" upperBound="3" eType="#//Field"
        containment="true" eOpposite="#//Field/farm"/>
    <eStructuralFeatures xsi:type="ecore:EReference" name="machines" upperBound="-1" eType="#//Tractor"
        containment="true"/>
    <eStructuralFeatures xsi:type="ecore:EReference" name="next" eType="#//Farm" containment="false"/>
    <eStructuralFeatures xsi:type="ecore:EAttribute" name="size" eType="ECORE#//EDouble" defaultValueLiteral="2.5"/>
  </eClassifiers>
  <eClassifiers xsi:type="ecore:EClass" name="Field" eSuperTypes="#//Named">
    <eStructuralFeatures xsi:type="ecore:EReference" name="farm" eType="#//Farm" eOpposite="#//Farm/fields"/>
    <eStructuralFeatures xsi:type="ecore:EReference" name="next" upperBound="-1" eType="#//Field"/>
    <eStructuralFeatures xsi:type="ecore:EAttribute" name="size" eType="ECORE#//EInt"/>
    <eStructuralFeatures xsi:type="ecore:EAttribute" name="crop" eType="#//plants/Crop"/>
  </eClassifiers>
  <eClassifiers xsi:type="ecore:EClass" name="Tractor">
    <eStructuralFeatures xsi:type="ecore:EReference" name="on" eType="#//Field"/>
    <eStructuralFeatures xsi:type="ecore:EAttribute" name="x" eType="ECORE#//EDouble"/>
  </eClassifiers>
  <eSubpackages name="plants" nsURI="http://example.org/farm/plants" nsPrefix="plants">
    <eClassifiers xsi:type="ecore:EEnum" name="Crop">
      <eLiterals name="wheat"/><eLiterals name="barley" value="1"/>
    </eClassifiers>
  </eSubpackages>
</ecore:EPackage>""".replace("ECORE", "ecore:EDataType http://www.eclipse.org/emf/2002/Ecore")
INSTANCE = """<?xml version="1.0" encoding="UTF-8"?>
<farm:Farm xmi:version="2.0" xmlns:xmi="http://www.omg.org/XMI" xmlns:farm="http://example.org/farm" name="home">
  <fields name="north" next="south" size="3" crop="barley"/>
  <fields name="south"/>
  <machines on="//@fields.1" x="4.0"/>
</farm:Farm>"""


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def iris(ecore, tag):
    return {str(iri) for iri in etree.fromstring(ecore).xpath(f"//{tag}/eAnnotations/details[@key='iri']/@value")}


def test_the_core_ecore_is_the_one_made_from_the_core_ontology():
    core = load_ontology(CORE_FOLDER / "core.ttl")
    assert write_ecore(core.metamodel) == (CORE_FOLDER / "core.ecore").read_bytes()
    assert core.account == ()


def test_eclipse_accepts_awkward_names_and_values_and_every_kind_of_event(tmp_path, emf_check):
    ecore = write(tmp_path / "metamodel.ecore", write_ecore(metamodel(AWKWARD)))
    emf_check("--strict", ecore, write(tmp_path / "tests/a/context.xmi", XmiWriter(metamodel(AWKWARD)).write(TEST)))


def test_a_test_comes_back_from_its_xmi(tmp_path):
    with_relation = changed(TEST, links=(*TEST.links, ContextLink("e", "notAReference", "f")))
    path = write(tmp_path / "a.xmi", XmiWriter(metamodel(AWKWARD)).write(with_relation))
    assert changed(read_xmi(specification(AWKWARD, SEEN), path), id="", names=(), why="") == TEST


def test_a_built_in_value_is_in_the_unit_that_the_project_declares(tmp_path):
    path = write(tmp_path / "a.xmi", '<Left objectId="a" speed="36"/>')
    test = read_xmi(specification(AWKWARD, "unit Left.speed: km/h"), path)
    assert list(map(describe, test.spatial)) == ["a.speed == 10.0"]


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        (b'= 1.5 m"', b'= 9 m"', "not as situate wrote it"),
        (b'message="seen"', b'message="sen"', "did you mean 'seen'"),
        (b'message="seen"', b'message="halt"', "no message 'halt'"),
        (b'parameter="n"', b'parameter="m"', r"takes the arguments \(who, n\)"),
        (b'"who" object="//@objects.1"', b'"who" object="//@objects.2"', "needs an object of class Event"),
    ],
)
def test_a_bad_edit_of_a_generated_test_is_refused(tmp_path, right, wrong, words):
    content = XmiWriter(metamodel(AWKWARD)).write(TEST).replace(right, wrong)
    with pytest.raises(InputError, match=words):
        read_xmi(specification(AWKWARD, SEEN), write(tmp_path / "a.xmi", content))


@pytest.mark.parametrize("gone", [e.IsA("e", "Gone"), e.Has("e", "Gone"), e.Linked("Gone", ("e", "f"))])
def test_a_condition_on_a_term_that_the_model_no_longer_has_is_refused(tmp_path, gone):
    content = XmiWriter(metamodel(AWKWARD)).write(changed(TEST, spatial=(e.Not(gone),)))
    with pytest.raises(InputError, match="names 'Gone', which the model does not have"):
        read_xmi(specification(AWKWARD, SEEN), write(tmp_path / "a.xmi", content))


def test_our_own_ecore_gives_the_same_classes_and_features_again(tmp_path):
    before = load_ontology(Path(__file__).parent / "depot" / "depot.ttl").metamodel
    loaded = load_ontology(write(tmp_path / "a.ecore", write_ecore(before)))
    after = loaded.metamodel
    assert after.classes == {name: replace(one, definition=None) for name, one in before.classes.items()}
    assert [(a.name, a.iris, a.domain, a.type, a.enumeration) for a in after.attributes] == [
        (a.name, a.iris, a.domain, a.type, a.enumeration) for a in before.attributes
    ]
    assert (after.enumerations, after.references["carries"]) == (before.enumerations, before.references["carries"])
    assert sum("has the" in loss.axiom for loss in loaded.account) == len(before.constraints) + 1


def test_an_ecore_file_from_eclipse_stands_in_for_an_ontology(tmp_path):
    loaded = load_ontology(write(tmp_path / "farm.ecore", ECLIPSE))
    farm = loaded.metamodel
    assert (farm.concrete("Named"), farm.enumerations["Crop"].values) == (("Farm", "Field"), ("barley", "wheat"))
    assert (farm.attributes_of("Farm")["size"].type, farm.attributes_of("Field")["size"].type) == ("real", "integer")
    assert (farm.references["fields"].inverses, farm.references["fields"].inverse_functional) == (("farm",), True)
    assert [(one.name, one.hard) for one in farm.constraints] == [
        ("Farm_fields_max", False),
        ("Farm_fields_min", False),
        ("next_domain", True),
    ]
    assert [loss.axiom for loss in loaded.account] == ['Named has the "operation greet"']


def test_an_ecore_file_may_refer_to_another(tmp_path):
    write(tmp_path / "farm.ecore", ECLIPSE)
    start = ECLIPSE[: ECLIPSE.index("<eClassifiers")].replace("farm", "orchard")
    own = '<eClassifiers xsi:type="ecore:EClass" name="Orchard" eSuperTypes="farm.ecore#//Field"/></ecore:EPackage>'
    assert "crop" in load_ontology(write(tmp_path / "orchard.ecore", start + own)).metamodel.attributes_of("Orchard")
    with pytest.raises(InputError, match=r"cannot find the package 'gone\.ecore'"):
        load_ontology(write(tmp_path / "orchard.ecore", start + own.replace("farm", "gone")))


@pytest.mark.slow
def test_the_sample_files_are_ones_that_eclipse_accepts(tmp_path, emf_check):
    emf_check(write(tmp_path / "farm.ecore", ECLIPSE), write(tmp_path / "a.xmi", INSTANCE))


def test_an_instance_from_eclipse_is_a_test_with_the_defaults_that_eclipse_leaves_out(tmp_path):
    ecore, instance = write(tmp_path / "farm.ecore", ECLIPSE), write(tmp_path / "a.xmi", INSTANCE)
    test = read_xmi(Specification(metamodel=load_ontology(ecore).metamodel), instance)
    assert {one.id: one.values for one in test.objects} == {
        "farm1": {"name": "home", "size": 2.5},
        "field1": {"crop": "barley", "name": "north", "size": 3},
        "field2": {"crop": "wheat", "name": "south", "size": 0},
        "tractor1": {},
    }
    assert {f"{link.source} {link.relation} {link.target}" for link in test.links} == {
        "farm1 fields field1", "farm1 fields field2", "farm1 machines tractor1",
        "field1 next field2", "tractor1 on field2",
    }  # fmt: skip
    assert list(map(describe, test.spatial)) == ["tractor1.x == 4.0"]


@pytest.mark.parametrize(
    ("right", "wrong", "line", "words"),
    [
        ("crop=", "corp=", 3, "did you mean 'crop'"),
        ("barley", "barly", 3, "did you mean 'barley'"),
        ('size="3"', 'size="3.5"', 3, "outside the range"),
        ("@fields.1", "@fields.7", 5, "refers to nothing"),
        ("//@fields.1", "home", 5, "cannot join Farm"),
        ("farm:Farm", "farm:Named", 2, "abstract"),
    ],
)
def test_a_bad_instance_is_an_error_with_its_line(tmp_path, right, wrong, line, words):
    farm = load_ontology(write(tmp_path / "farm.ecore", ECLIPSE)).metamodel
    with pytest.raises(InputError, match=words) as caught:
        read_xmi(Specification(metamodel=farm), write(tmp_path / "a.xmi", INSTANCE.replace(right, wrong)))
    assert caught.value.diagnostics[0].place.line == line


@pytest.mark.slow
@pytest.mark.long
def test_the_public_ontologies_keep_every_class_and_property_and_eclipse_accepts_them(shared, emf_check, tmp_path):
    corpus = shared / "corpus" / "ontologies"
    rows = list(csv.DictReader((corpus / "EXPECTED.tsv").read_text(encoding="utf-8").splitlines(), delimiter="\t"))
    assert len(rows) == 7
    for row in rows:
        ontology = load_ontology(corpus / row["name"] / row["entry_file"])
        declared = {
            subject
            for document in ontology.documents
            for subject, predicate, kind in document.triples
            if predicate == "rdf:type" and kind in ("owl:Class", "rdfs:Class") and subject.startswith("http")
        }
        ecore = write(tmp_path / f"{row['name']}.ecore", write_ecore(ontology.metamodel)).read_bytes()
        assert (len(ontology.files), len(declared)) == (int(row["files_in_closure"]), int(row["classes_closure"]))
        assert declared <= iris(ecore, "eClassifiers"), row["name"]
        features = {iri for iri in iris(ecore, "eStructuralFeatures") if not iri.startswith("urn:situate:")}
        assert len(features) == int(row["object_properties"]) + int(row["data_properties"]), row["name"]
    emf_check("--strict", *sorted(tmp_path.glob("*.ecore")))
