"""Tells what each IRI stands for. Real ontologies leave terms undeclared, and use one IRI in two ways."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from situate.ontology.axioms import Axiom, Axioms, is_data
from situate.ontology.terms import Inverse, Restriction, Term, is_standard, listed, subterms

_LINK_TYPES = ["Object", "Transitive", "Symmetric", "Asymmetric", "Reflexive", "Irreflexive", "InverseFunctional"]
_RELATIVES = ("rdfs:subPropertyOf", "owl:equivalentProperty")
_ABOUT_CLASSES = ("rdfs:subClassOf", "owl:equivalentClass", "owl:disjointWith", "rdfs:domain", "rdfs:range", "rdf:type")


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
    typed: dict[Term, set[str]] = defaultdict(set)  # the IRIs that are declared with each type
    for axiom in axioms.having("rdf:type"):
        if isinstance(axiom.subject, str) and not is_standard(axiom.subject):
            typed[axiom.object].add(axiom.subject)
    restrictions = _restrictions(axioms)
    datatypes = set(typed["rdfs:Datatype"])
    for axiom in axioms.having("owl:equivalentClass"):
        if isinstance(axiom.subject, str) and not is_standard(axiom.subject) and is_data(axiom.object):
            datatypes.add(axiom.subject)
    links, data, annotations = _properties(axioms, typed, restrictions, datatypes)

    # Whatever stands where a class or an individual must is one, declared or not.
    classes = typed["owl:Class"] | typed["rdfs:Class"]
    individuals = typed["owl:NamedIndividual"] | typed["owl:Thing"]
    for axiom in axioms.having(*_ABOUT_CLASSES):
        for expression in _class_expressions(axiom, links, data):
            if axiom.predicate == "rdf:type":
                individuals.update(_named([axiom.subject]))
            for term in _of_objects(expression, data):
                classes.update(_named([term]))
                individuals.update(_named(list(listed(term))))
    for (subject, predicate), values in axioms.about.items():
        # A property on a class or on another property is a mere note, unless that is an individual too.
        is_term = subject in classes or subject in links or subject in data or subject in datatypes
        if (predicate in links or predicate in data) and (subject in individuals or not is_term):
            individuals.update(_named([subject]))
            if predicate in links:
                individuals.update(_named(list(values)))
    return Entities(classes - datatypes, datatypes, links, data, annotations, individuals, restrictions)


def _restrictions(axioms: Axioms) -> dict[str, list[Restriction]]:
    found: dict[str, list[Restriction]] = defaultdict(list)
    for axiom in axioms:
        for part in (axiom.subject, *axiom.objects):
            for term in subterms(part):
                if isinstance(term, Restriction):
                    found[term.property].append(term)
    return found


def _class_expressions(axiom: Axiom, links: set[str], data: set[str]) -> tuple[Term, ...]:
    """The parts of the axiom that stand for classes of objects."""
    if axiom.predicate in ("rdfs:domain", "rdfs:range"):
        is_of_objects = axiom.subject in links or (axiom.subject in data and axiom.predicate == "rdfs:domain")
        return axiom.objects if is_of_objects else ()
    if axiom.predicate == "rdf:type":
        is_declaration = isinstance(axiom.object, str) and is_standard(axiom.object)
        return () if is_declaration else axiom.objects
    return (axiom.subject, *axiom.objects)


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
    # A property holds data if its range or a restriction says so. Where there is neither, its values decide.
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
    ranges: set[Term] = set()
    for use in within:
        if isinstance(use, Restriction) and use.property in data_properties:
            ranges.update(subterms(use.filler))
    return (inner for inner in within if inner not in ranges)


def _named(terms: list[Term]) -> set[str]:
    """The IRIs among the terms, without OWL's own."""
    iris = (term.property if isinstance(term, Inverse) else term for term in terms)
    return {iri for iri in iris if isinstance(iri, str) and not is_standard(iri)}
