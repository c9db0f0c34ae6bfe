"""Tells what each IRI stands for. Real ontologies leave terms undeclared, and use one IRI in two ways."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from situate.ontology.axioms import Axioms, is_data
from situate.ontology.terms import Inverse, Restriction, Term, is_standard, listed, subterms

_LINK_TYPES = ["Object", "Transitive", "Symmetric", "Asymmetric", "Reflexive", "Irreflexive", "InverseFunctional"]
_RELATIVES = ("rdfs:subPropertyOf", "owl:equivalentProperty")


@dataclass(frozen=True)
class Entities:
    classes: set[str]
    datatypes: set[str]
    object_properties: set[str]
    data_properties: set[str]
    annotation_properties: set[str]
    individuals: set[str]
    restrictions: dict[str, list[Restriction]]  # wherever they occur, by property


def find_entities(axioms: Axioms) -> Entities:
    typed: dict[Term, set[str]] = defaultdict(set)
    for axiom in axioms.having("rdf:type"):
        if isinstance(axiom.subject, str) and not is_standard(axiom.subject):
            typed[axiom.object].add(axiom.subject)
    restrictions: dict[str, list[Restriction]] = defaultdict(list)
    for axiom in axioms:
        for term in (inner for outer in (axiom.subject, *axiom.objects) for inner in subterms(outer)):
            if isinstance(term, Restriction):
                restrictions[term.property].append(term)
    datatypes = typed["rdfs:Datatype"] | {
        axiom.subject
        for axiom in axioms.having("owl:equivalentClass")
        if isinstance(axiom.subject, str) and not is_standard(axiom.subject) and is_data(axiom.object)
    }
    links, data, annotations = _properties(axioms, typed, restrictions, datatypes)

    classes = typed["owl:Class"] | typed["rdfs:Class"]
    individuals = typed["owl:NamedIndividual"] | typed["owl:Thing"]
    for axiom in axioms.having(
        "rdfs:subClassOf", "owl:equivalentClass", "owl:disjointWith", "rdfs:domain", "rdfs:range", "rdf:type"
    ):
        terms = [axiom.subject, *axiom.objects]
        if axiom.predicate in ("rdfs:domain", "rdfs:range"):
            is_of_objects = axiom.subject in links or (axiom.subject in data and axiom.predicate == "rdfs:domain")
            terms = terms[1:] * is_of_objects
        elif axiom.predicate == "rdf:type":
            terms = [] if isinstance(axiom.object, str) and is_standard(axiom.object) else terms[1:]
            individuals.update(_named([axiom.subject] * len(terms)))
        for term in (inner for outer in terms for inner in _of_objects(outer, data)):
            classes.update(_named([term]))
            individuals.update(_named(list(listed(term))))
    for (subject, predicate), values in axioms.about.items():
        is_term = subject in classes or subject in links or subject in data or subject in datatypes
        if (predicate in links or predicate in data) and (subject in individuals or not is_term):
            individuals.update(_named([subject, *(values if predicate in links else ())]))
    return Entities(classes - datatypes, datatypes, links, data, annotations, individuals, restrictions)


def _properties(
    axioms: Axioms, typed: dict[Term, set[str]], restrictions: dict[str, list[Restriction]], datatypes: set[str]
) -> tuple[set[str], set[str], set[str]]:
    """The object, data and annotation properties. One that is declared as neither, or as both, goes by its use."""
    links = set[str]().union(*(typed[f"owl:{kind}Property"] for kind in _LINK_TYPES))
    data = typed["owl:DatatypeProperty"]
    annotations = typed["owl:AnnotationProperty"] - links - data - set(restrictions)
    used = typed["rdf:Property"] | typed["owl:FunctionalProperty"] | _named(list(restrictions))
    for axiom in axioms.having(*_RELATIVES, "owl:inverseOf", "owl:propertyChainAxiom"):
        if axiom.subject not in annotations:
            used |= _named([axiom.subject, *axiom.objects])
    used |= _named([axiom.subject for axiom in axioms.having("rdfs:domain", "rdfs:range")])
    unsure = (used - links - data - annotations) | (links & data)
    links, data = links - unsure, data - unsure
    asserted: dict[str, list[Term]] = defaultdict(list)
    for (_, predicate), values in axioms.about.items():
        asserted[predicate] += values
    for iri in unsure:
        fillers = [*axioms.objects(iri, "rdfs:range"), *(use.filler for use in restrictions.get(iri, ()))]
        if not fillers and all(map(is_data, asserted[iri])):
            fillers = asserted[iri]
        if iri.startswith("situate:") or any(is_data(filler) or filler in datatypes for filler in fillers):
            data.add(iri)
    for axiom in axioms.having(*_RELATIVES):
        if axiom.subject in data or axiom.object in data:
            data |= _named([axiom.subject, axiom.object]) & unsure
    return links | (unsure - data), data, annotations


def _of_objects(term: Term, data_properties: set[str]) -> Iterator[Term]:
    """The term and the class expressions within it, without data ranges."""
    within = list(subterms(term))
    ranges = {
        inner
        for use in within
        if isinstance(use, Restriction) and use.property in data_properties
        for inner in subterms(use.filler)
    }
    return (inner for inner in within if inner not in ranges)


def _named(terms: list[Term]) -> set[str]:
    iris = (term.property if isinstance(term, Inverse) else term for term in terms)
    return {iri for iri in iris if isinstance(iri, str) and not is_standard(iri)}
