"""Random axioms and mangled files give a result or a diagnostic, and nothing worse."""

import copy
import random
import re

import pytest
from lxml import etree

from situate.base.diagnostic import InputError
from situate.language.analysis import analyse
from situate.ontology.loader import load_ontology
from situate.ontology.xmi import XmiWriter
from situate.ontology.xmi_input import read_xmi
from situate.semantics.matcher import evaluate
from situate.semantics.world import World
from tests.ontology.test_ecore import AWKWARD, ECLIPSE, SEEN, TEST
from tests.ontology.test_six_syntaxes import harbour
from tests.projects import PREFIXES, specification

# Each word in capitals stands for one of its choices. The names overlap, so that terms are used in two ways.
GRAMMAR = {
    "AXIOM": [
        *("CLASS rdfs:subClassOf CLASS", "CLASS owl:equivalentClass CLASS", "CLASS owl:disjointWith CLASS"),
        *("ROLE rdfs:domain CLASS", "ROLE rdfs:range CLASS", "ROLE rdfs:range DATA", "ROLE a KIND"),
        *("ROLE rdfs:subPropertyOf ROLE", "ROLE owl:inverseOf ROLE", "ROLE owl:propertyChainAxiom ( ROLE ROLE )"),
        *(
            ":i a CLASS",
            ":i :p VALUE",
            ":A :x VALUE",
            ":T owl:equivalentClass DATA",
            ":B owl:disjointUnionOf ( CLASS )",
        ),
    ],
    "CLASS": [
        *(":A", ":B", ":C") * 4,
        *("owl:Thing", "owl:Nothing", "<urn:situate:core#Object>", "<urn:situate:core#Message>", ":p", "[]"),
        *("[ owl:unionOf ( CLASS CLASS ) ]", "[ owl:intersectionOf ( CLASS CLASS ) ]", "[ owl:unionOf ( ) ]"),
        *("[ owl:complementOf CLASS ]", "[ owl:oneOf ( :i VALUE ) ]", "[ owl:onProperty ROLE ; owl:hasValue VALUE ]"),
        *("[ owl:onProperty ROLE ; owl:someValuesFrom CLASS ]", "[ owl:onProperty ROLE ; owl:allValuesFrom DATA ]"),
        "[ owl:onProperty ROLE ; owl:qualifiedCardinality VALUE ; owl:onClass CLASS ]",
    ],
    "ROLE": [":p", ":q", ":x", ":A", "[ owl:inverseOf :p ]"],
    "KIND": [f"owl:{kind}Property" for kind in ("Object", "Datatype", "Functional", "Symmetric", "Transitive")],
    "DATA": [
        *("xsd:int", "xsd:string", "xsd:boolean", ":T", "[ owl:oneOf ( VALUE VALUE ) ]"),
        *("[ owl:datatypeComplementOf DATA ]", "[ owl:onDatatype DATA ; owl:withRestrictions ( [ FACET VALUE ] ) ]"),
    ],
    "FACET": ["xsd:minInclusive", "xsd:maxExclusive", "xsd:pattern"],
    "VALUE": ["0", "2", "-2.5", "1e400", "true", '"a"', '""', '"a"^^xsd:int', ":i", ":j"],
}
ROUNDS = 30
ODD_VALUES = ["", "#", "#/", "#//", "/0", "//@x.1", "-1", "nan", "1e999", "²", "a%00b#//x", "x" * 300 + "#//A"]


def derived(word, rng):
    choice = rng.choice(GRAMMAR[word])
    return " ".join(derived(part, rng) if part in GRAMMAR else part for part in choice.split())


def mangled(content, rng):
    root = etree.fromstring(content)
    elements = list(root.iter(etree.Element))
    pairs = [pair for element in elements for pair in element.items()]
    element, (key, value) = rng.choice(elements), rng.choice(pairs)
    key = rng.choice([*element.keys(), key])
    match rng.randrange(6):
        case 0:
            element.attrib.pop(key, None)
        case 1:
            element.tag = rng.choice(elements).tag
        case 2:
            element.append(copy.deepcopy(rng.choice(elements)))
        case _:
            element.set(key, rng.choice([value, rng.choice(ODD_VALUES)]))
    return etree.tostring(root)


def refusals(path, contents, read):
    refused = 0
    for content in contents:
        path.write_bytes(content)
        try:
            read(path)
        except InputError as error:
            assert all(diagnostic.place.file for diagnostic in error.diagnostics)
            refused += 1
    return refused


def load_and_match(path):
    world = World(analyse(load_ontology(path).metamodel, {}).checked())
    for name in world.specification.metamodel.concrete("Thing"):
        world.appear(name, name, {})
    assert all(evaluate(world, one.condition) in (True, False) for one in world.specification.constraints.values())


def test_random_axioms_give_a_metamodel_whose_constraints_can_be_matched(tmp_path):
    rng = random.Random(1)
    texts = (PREFIXES + "".join(derived("AXIOM", rng) + " .\n" for _ in range(8)) for _ in range(100))
    assert refusals(tmp_path / "a.ttl", map(str.encode, texts), load_and_match) < 5


def with_a_word_changed(text, rng):
    words = re.findall(r'"[^"]*"|\w+|\s+|.', text)
    words[rng.randrange(len(words))] = rng.choice(["", rng.choice(words)])
    return "".join(words).encode()


@pytest.mark.parametrize("syntax", ["ofn", "omn", "owx"])
def test_a_mangled_ontology(tmp_path, syntax):
    rng, text = random.Random(1), re.sub(r".*Import.*\n", "", harbour(syntax))
    if syntax == "owx":
        contents = (mangled(text.encode(), rng) for _ in range(ROUNDS))
    else:
        contents = (with_a_word_changed(text, rng) for _ in range(ROUNDS))
    assert 0.1 < refusals(tmp_path / "a.owl", contents, load_and_match) / ROUNDS < 0.9


def test_mangled_ecore(tmp_path):
    rng = random.Random(1)
    contents = (mangled(ECLIPSE.encode(), rng) for _ in range(150))
    assert 10 < refusals(tmp_path / "a.ecore", contents, load_and_match) < 100


def test_mangled_xmi(tmp_path):
    rng, model = random.Random(1), specification(AWKWARD, SEEN)
    content = XmiWriter(model.metamodel).write(TEST)
    contents = (mangled(content, rng) for _ in range(300))
    assert 100 < refusals(tmp_path / "a.xmi", contents, lambda path: read_xmi(model, path)) < 280
