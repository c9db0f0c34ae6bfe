"""Every syntax gives the same metamodel, bad files get a place, and loading reaches nothing outside the file."""

import sys
from pathlib import Path

import pytest
import rdflib

from situate.base.diagnostic import InputError
from situate.base.xml import read_xml
from situate.ontology import rdf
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
    return rdflib.Graph().parse(data=depot("ttl"), format="turtle").serialize(format=name)


@pytest.mark.parametrize("name", ["xml", "nt", "ofn", "omn"])
def test_the_syntax_is_told_by_content_whatever_the_extension(tmp_path, name):
    expected, found = load_ontology(DEPOT / "depot.ttl"), load(tmp_path, depot(name))
    assert (len(expected.metamodel.classes), len(expected.metamodel.constraints)) == (6, 5)
    assert found.metamodel == expected.metamodel
    assert write_ecore(found.metamodel) == write_ecore(expected.metamodel)
    assert [loss.axiom for loss in found.account] == [loss.axiom for loss in expected.account]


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


@pytest.mark.parametrize("entry", ["pizza/pizza.owl", "cora/sumo-cora.owl"])
def test_owlready_and_rdflib_read_protege_files_alike(shared, monkeypatch, entry):
    path = shared / "corpus" / "ontologies" / entry
    assert rdf._is_plain(read_xml(path))
    fast = load_ontology(path).metamodel
    monkeypatch.setattr(rdf, "_is_plain", lambda root: False)
    assert load_ontology(path).metamodel == fast


@pytest.mark.parametrize("base", ["http://example.org/x/", "urn:example:x", "package://arm/x.owl"])
@pytest.mark.parametrize("rest", ["", ' rdfs:label="in a form that rdflib reads"'])
def test_rdf_xml_keeps_each_iri_as_it_is(tmp_path, base, rest):
    body = f"""<owl:Ontology rdf:about="{base}"/><owl:Class rdf:about="#A"{rest}/>
        <owl:Class rdf:ID="B"><rdfs:subClassOf rdf:resource="{base}#A"/></owl:Class>"""
    metamodel = load(
        tmp_path, rdf_xml(body).replace(b'base="http://example.org/x"', f'base="{base}"'.encode())
    ).metamodel
    assert (metamodel.iri, metamodel.classes["A"].iris) == (base, (f"{base}#A",))
    assert metamodel.classes["B"].parents == ("A",)


def test_a_language_that_is_no_proper_tag_does_not_fail_the_file(tmp_path):
    body = """<owl:Class rdf:ID="A" rdfs:comment="as an attribute">
        <rdfs:label xml:lang="en_GB">lorry</rdfs:label><rdfs:label xml:lang="?">truck</rdfs:label></owl:Class>"""
    assert load(tmp_path, rdf_xml(body)).metamodel.classes["A"].label == "lorry"


def test_an_annotated_axiom_counts_though_it_does_not_stand_by_itself(tmp_path):
    body = """<owl:Axiom><owl:annotatedSource rdf:resource="#A"/>
        <owl:annotatedProperty rdf:resource="http://www.w3.org/2000/01/rdf-schema#subClassOf"/>
        <owl:annotatedTarget><owl:Restriction><owl:onProperty rdf:resource="#p"/><owl:someValuesFrom rdf:resource="#A"/>
        </owl:Restriction></owl:annotatedTarget></owl:Axiom>"""
    assert [one.name for one in load(tmp_path, rdf_xml(body)).metamodel.constraints] == ["A_p_some_A"]


def test_the_use_of_an_undeclared_property_shows_its_type_in_functional_syntax(tmp_path):
    text = """Prefix(:=<urn:x#>) Ontology(DataPropertyDomain(:age :Person) AnnotationPropertyDomain(:note :Person)
        ClassAssertion(:Person :ann) ObjectPropertyAssertion(:knows :ann :ann))"""
    metamodel = load(tmp_path, text).metamodel
    assert ([one.name for one in metamodel.attributes], list(metamodel.references)) == (["age"], ["knows"])
    assert metamodel.individuals["ann"].links == (("knows", "ann"),)


def test_manchester_syntax_restricts_a_data_property_that_only_an_import_declares(tmp_path):
    (tmp_path / "base.ttl").write_text(PREFIXES + ":age a owl:DatatypeProperty ; rdfs:range xsd:integer .")
    text = """Prefix: : <http://example.org/test#> Ontology: <urn:x> Import: <http://example.org/test>
        Class: A SubClassOf: age min 1, age only integer[< 5]"""
    metamodel = load(tmp_path, text).metamodel
    assert ([one.name for one in metamodel.constraints], metamodel.references) == (["A_age_min", "A_age_only"], {})


def test_manchester_names_may_look_like_its_words_and_numbers(tmp_path):
    text = """Prefix: : <urn:x#> Ontology: DataProperty: value Range: float DataProperty: length Range: double
        Class: 6DPose SubClassOf: order some nothing, value value -1.5f, length some double[> 1e-3] Class: string"""
    metamodel = load(tmp_path, text).metamodel
    assert list(metamodel.classes) == ["_6DPose", "nothing", "string"]
    assert ([one.type for one in metamodel.attributes], len(metamodel.constraints)) == (["real", "real"], 3)


@pytest.mark.parametrize(
    "expression", ["ObjectMinCardinality(99999999999 :p)", "DataSomeValuesFrom(:d :e xsd:int)", "ObjectOneOf(_:a)"]
)
def test_an_expression_that_has_no_reading_is_left_out_and_the_rest_is_read(tmp_path, expression):
    ontology = load(tmp_path, f"Prefix(:=<urn:x#>) Ontology(SubClassOf(:A {expression}) SubClassOf(:B :A))")
    assert ontology.metamodel.classes["B"].parents == ("A",)
    assert [loss.effect for loss in ontology.account if loss.axiom.startswith("A SubClassOf")] == ["left out"]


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
        ("Ontology(\nSubClassOf(<urn:A> " + "ObjectComplementOf(" * 9000, 2, "found the end"),
        ("Ontology(\nSubClassOf(<urn:A> " + "ObjectComplementOf(" * 2000 + "<urn:B>" + ")" * 2002, 2, "nested"),
        ("Ontology: <urn:x>\nClass: <urn:A> SubClassOf: " + "<urn:p> some " * 2000 + "<urn:B>", 2, "nested"),
        ("Ontology(\nSubClasOf(<urn:A> <urn:B>))", 2, "did you mean 'SubClassOf'"),
        ("Ontology(\n\nSubClassOf(<urn:A> <urn:B> <urn:C>))", 3, r"takes \(class, class\), but has 3"),
        ('Ontology(\nSubClassOf(<urn:A> "B"))', 2, "needs its class here, and not a literal"),
        ('Ontology(\nAnnotation(rdfs:label "open))', 2, "a text does not end"),
        ("Ontology(Declaration(Class(<urn:A>)))\nSubClassOf(<urn:A> <urn:B>)", 2, "expected the end"),
        ("Ontology: <urn:x>\nClass: <urn:A>\nDomain: <urn:B>", 3, "has no section 'Domain:'"),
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
