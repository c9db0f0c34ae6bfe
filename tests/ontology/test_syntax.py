"""Every syntax gives the same metamodel, bad files get a place, and loading reaches nothing outside the file."""

import sys
from pathlib import Path

import pyhornedowl
import pytest
import rdflib

from situate.model.diagnostic import InputError
from situate.ontology import syntax
from situate.ontology.ecore import write_ecore
from situate.ontology.loader import load_ontology
from tests.projects import PREFIXES

DEPOT = Path(__file__).parent / "depot"
RDF_XML = """<?xml version="1.0" encoding="{encoding}"?>
{doctype}
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:owl="http://www.w3.org/2002/07/owl#"
  xmlns:rdfs="http://www.w3.org/2000/01/rdf-schema#" xml:base="http://example.org/x">
{body}
</rdf:RDF>"""
ENTITIES = "".join(f'<!ENTITY e{n + 1} "' + f"&e{n};" * 10 + '">' for n in range(9))
LAUGHS = f'<!DOCTYPE rdf:RDF [<!ENTITY e0 "ha">{ENTITIES}]>'


def load(folder, content):
    (path := folder / "any.owl").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_ontology(path)


def rdf_xml(body, doctype="", encoding="utf-8"):
    return RDF_XML.format(body=body, doctype=doctype, encoding=encoding).encode(encoding)


def depot(name):
    if (DEPOT / f"depot.{name}").exists():
        return (DEPOT / f"depot.{name}").read_text(encoding="utf-8")
    if name == "owx":
        return pyhornedowl.open_ontology_from_string(depot("ofn"), "ofn").save_to_string("owx")
    return rdflib.Graph().parse(data=depot("ttl"), format="turtle").serialize(format=name)


@pytest.mark.parametrize("name", ["xml", "owx", "nt", "ofn", "omn"])
def test_all_six_syntaxes_give_one_metamodel_whatever_the_extension(tmp_path, name):
    expected, found = load_ontology(DEPOT / "depot.ttl"), load(tmp_path, depot(name))
    assert (len(expected.metamodel.classes), len(expected.metamodel.constraints)) == (6, 5)
    assert found.metamodel == expected.metamodel
    assert write_ecore(found.metamodel) == write_ecore(expected.metamodel)
    assert [loss.axiom for loss in found.account] == [loss.axiom for loss in expected.account]


@pytest.mark.parametrize("name", ["ttl", "xml", "owx", "ofn", "omn"])
def test_a_byte_order_mark_and_windows_line_ends_change_nothing(tmp_path, name):
    saved = ("\ufeff" + depot(name).replace("\n", "\r\n")).encode()
    assert load(tmp_path, saved).metamodel == load_ontology(DEPOT / "depot.ttl").metamodel


@pytest.mark.parametrize("encoding", ["iso-8859-1", "utf-16"])
def test_xml_is_read_in_the_encoding_that_it_declares(tmp_path, encoding):
    content = rdf_xml('<owl:Class rdf:about="#Küche"/>', encoding=encoding)
    assert list(load(tmp_path, content).metamodel.classes) == ["Küche"]


def test_rdf_xml_forms_that_protege_does_not_write_are_read_too(tmp_path):
    body = """<owl:Class rdf:ID="A" rdfs:comment="as an attribute"><rdfs:subClassOf rdf:parseType="Resource">
        <owl:onProperty rdf:resource="#p"/><owl:someValuesFrom rdf:resource="#A"/></rdfs:subClassOf></owl:Class>"""
    metamodel = load(tmp_path, rdf_xml(body)).metamodel
    assert metamodel.classes["A"].comment == "as an attribute"
    assert [constraint.name for constraint in metamodel.constraints] == ["A_p_some_A"]


@pytest.mark.parametrize("entry", ["pizza/pizza.owl", "cora/cora.owl"])
def test_owlready_and_rdflib_read_protege_files_alike(shared, monkeypatch, entry):
    path = shared / "corpus" / "ontologies" / entry
    assert syntax._is_plain(syntax.read_xml(path))
    fast = load_ontology(path).metamodel
    monkeypatch.setattr(syntax, "_is_plain", lambda root: False)
    assert load_ontology(path).metamodel == fast


def test_internal_entities_are_expanded_and_external_ones_are_refused(tmp_path):
    body = '<owl:Class rdf:about="&x;A"><rdfs:comment>&note;</rdfs:comment></owl:Class>'
    doctype = '<!DOCTYPE rdf:RDF [<!ENTITY x "http://example.org/x#"><!ENTITY note {}>]>'
    assert load(tmp_path, rdf_xml(body, doctype.format('"hi"'))).metamodel.classes["A"].comment == "hi"
    (other := tmp_path / "note.txt").write_text("private")
    with pytest.raises(InputError, match="never read") as caught:
        load(tmp_path, rdf_xml(body, doctype.format(f'SYSTEM "{other.as_uri()}"')))
    assert "private" not in str(caught.value)


def test_a_python_module_annotation_is_not_imported(tmp_path, monkeypatch):
    (tmp_path / "named_by_ontology.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    body = """<owl:Ontology rdf:about="" xmlns:o="http://www.lesfleursdunormal.fr/static/_downloads/owlready_ontology.owl#">
        <o:python_module>named_by_ontology</o:python_module></owl:Ontology><owl:Class rdf:about="#A"/>"""
    assert list(load(tmp_path, rdf_xml(body)).metamodel.classes) == ["A"]
    assert "named_by_ontology" not in sys.modules


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        ("@prefix : <urn:x#> .\n:A a owl:Class .", 2, "Turtle.*owl:"),
        ("Prefix: : <urn:x#>\nOntology: <urn:x>\nClass: Ä\n  SubClasOf: B\n", 4, "Manchester.*expected"),
        ("Prefix(:=<urn:x#>)\nOntology(<urn:x>\nSubClassOf(:A q:B)\n)", 3, "functional.*undefined prefix"),
        (
            '<?xml version="1.0"?>\n<Ontology\n xmlns="http://www.w3.org/2002/07/owl#">\n'
            '<Declaration><Clas IRI="#A"/></Declaration></Ontology>',
            4,
            "OWL/XML.*Clas",
        ),
        (rdf_xml("<owl:Class>"), 6, "not well-formed"),
        ("Ontology(\nSubClassOf(<urn:A> " + "ObjectComplementOf(" * 9000, 2, "nested"),
        ("Ontology: <urn:x>\nClass: <urn:A> SubClassOf: " + "<urn:p> some " * 100_000 + "<urn:B>", 0, "nested"),
        ("Ontology(SubClassOf(<urn:A> ObjectMinCardinality(99999999999 <urn:p>)))", 0, "functional.*Overflow"),
        (rdf_xml("<owl:Class><owl:complementOf>" * 200), 5, "limit of 256"),
        (rdf_xml("<owl:Class>&e9;</owl:Class>", LAUGHS), None, "entities expand"),
        (PREFIXES + ':A rdfs:comment "ok", """' + "a\n" * 20_001, 7, "does not end"),
        (PREFIXES + "".join(f":p{n} rdfs:subPropertyOf :p{n + 1} . " for n in range(201)), 7, "limit of 200"),
        (PREFIXES + "".join(f":C{n} rdfs:subClassOf :C{n + 1} .\n" for n in range(200)), 7, "limit of 200"),
        (bytes(range(256)), 2, "not UTF-8"),
        (PREFIXES + ":A rdfs:subClassOf _:n . _:n owl:complementOf _:n .", 0, "contains itself"),
        ('{"@context": "context.jsonld"}', 0, "JSON-LD"),
        ("Ontology: <urn:x>\nClass:\xa0<urn:A>", 2, "non-breaking space"),
        ("", 0, "no statements"),
        ('<html lang="en"></html>', 0, "neither RDF/XML"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_file_is_an_error_with_its_line(tmp_path, capfd, content, line, words):
    with pytest.raises(InputError, match=words) as caught:
        load(tmp_path, content)
    assert line in (caught.value.diagnostics[0].place.line, None)
    assert not capfd.readouterr().err


def test_an_emoji_may_be_written_as_two_escapes(tmp_path):
    content = PREFIXES + r':A a owl:Class ; rdfs:comment "\uD83D\uDE00 \uD83D" .'
    assert load(tmp_path, content).metamodel.classes["A"].comment == "😀 \ufffd"


def test_a_catalog_entry_that_is_no_address_is_passed_over(tmp_path):
    (tmp_path / "catalog-v001.xml").write_text('<catalog><uri name="urn:b" uri="http://["/></catalog>')
    with pytest.raises(InputError, match="cannot find the import <urn:b>"):
        load(tmp_path, PREFIXES + "<http://example.org/test> owl:imports <urn:b> .")


def test_a_decimal_with_a_huge_exponent_is_not_written_out(tmp_path):
    content = PREFIXES + ':A a owl:Class ; rdfs:comment "1e999999"^^xsd:decimal .'
    assert load(tmp_path, content).metamodel.classes["A"].comment == "1e999999"


def test_all_members_of_a_group_of_disjoint_classes_are_disjoint(tmp_path):
    start = "Prefix: : <urn:x#>\nOntology: <urn:x>\nClass: BC SubClassOf: B, C\n"
    assert load(tmp_path, start + "DisjointClasses: A, B, C").metamodel.classes["BC"].abstract
    assert (
        not load(tmp_path, start + "Class: A DisjointWith: B, C\nDisjointClasses: X, Y")
        .metamodel.classes["BC"]
        .abstract
    )


def test_manchester_syntax_has_that_for_and(tmp_path):
    text = """Prefix: : <http://example.org/a#> Ontology: <http://example.org/a>
        ObjectProperty: p Class: B Class: A Annotations: rdfs:label "one that is" SubClassOf: B that p some B"""
    (tmp_path / "a.omn").write_text(text)
    metamodel = load_ontology(tmp_path / "a.omn").metamodel
    assert (metamodel.classes["A"].label, metamodel.classes["A"].parents) == ("one that is", ("B",))
    assert [one.name for one in metamodel.constraints] == ["A_p_some_B"]
