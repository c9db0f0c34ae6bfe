"""Reads the triples of an ontology and its imports as OWL axioms, in a form and an order that no syntax changes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

from msgspec import Struct

from situate.base.diagnostic import Place
from situate.ontology.expressions import (
    BROKEN_LIST,
    RESTRICTION_KEYS,
    TERM_LIMIT,
    Edges,
    ExpressionReader,
    inverse_order,
)
from situate.ontology.schema_org import INCLUDES, included_ends
from situate.ontology.syntax import OntologyDocument
from situate.ontology.terms import (
    BLANK,
    FACETS,
    NOTHING,
    THING,
    Compound,
    Data,
    Facets,
    Inverse,
    Opaque,
    Role,
    Term,
    combined,
    inverted,
    is_datatype,
    is_standard,
    listed,
)

TRAITS = {
    f"owl:{trait}Property"
    for trait in (
        "Functional",
        "InverseFunctional",
        "Reflexive",
        "Irreflexive",
        "Symmetric",
        "Asymmetric",
        "Transitive",
    )
}
_ANNOTATED = ("owl:annotatedSource", "owl:annotatedProperty", "owl:annotatedTarget")
_NEGATIVE = ("owl:sourceIndividual", "owl:assertionProperty", "owl:targetIndividual", "owl:targetValue")
MISPLACED = {*RESTRICTION_KEYS, *FACETS, "owl:withRestrictions", "owl:members", *_NEGATIVE, "swrl:body", "swrl:head"}
"""Parts of larger things. One that stands alone, as in `:Car owl:cardinality 4`, is the predicate of an axiom."""

EXTREME_PROPERTIES = {
    "owl:topObjectProperty",
    "owl:topDataProperty",
    "owl:bottomObjectProperty",
    "owl:bottomDataProperty",
}
_LOGICAL = {
    *("rdf:type", "rdfs:subClassOf", "rdfs:subPropertyOf", "rdfs:domain", "rdfs:range", "owl:equivalentClass"),
    *("owl:disjointWith", "owl:disjointUnionOf", "owl:equivalentProperty", "owl:propertyDisjointWith"),
    *("owl:inverseOf", "owl:propertyChainAxiom", "owl:hasKey", "owl:sameAs"),
    *EXTREME_PROPERTIES,
}
_GROUPS = {"owl:AllDisjointClasses": "owl:disjointWith", "owl:AllDisjointProperties": "owl:propertyDisjointWith"}
_SYMMETRIC = {"owl:equivalentClass", "owl:equivalentProperty", "owl:inverseOf", "owl:sameAs", *_GROUPS.values()}
_OF_INVERSE = {
    "rdfs:domain": "rdfs:range",
    "rdfs:range": "rdfs:domain",
    "owl:inverseOf": "owl:equivalentProperty",
    "owl:equivalentProperty": "owl:inverseOf",
    "owl:FunctionalProperty": "owl:InverseFunctionalProperty",
    "owl:InverseFunctionalProperty": "owl:FunctionalProperty",
}
"""What a word that is said of an inverse says of the property itself."""


class Axiom(Struct, frozen=True):
    """There are several objects in a chain, a key, and a group of disjoint classes or properties."""

    subject: Term
    predicate: str
    objects: tuple[Term, ...]

    @property
    def object(self) -> Term:
        return self.objects[0]


class Axioms:
    """`about` holds the values of labels, comments and other predicates that are not OWL's own, by subject."""

    def __init__(self, documents: Sequence[OntologyDocument]) -> None:
        self.about: dict[tuple[str, str], dict[Term, None]] = defaultdict(dict)
        self._entry = documents[0]
        self._sources: dict[Axiom, OntologyDocument] = {}
        self._homes: dict[str, OntologyDocument] = {}  # the first that says anything of each IRI
        for document in documents:
            for axiom in _AxiomReader(document).axioms():
                if axiom.predicate in _LOGICAL or axiom.predicate in MISPLACED or not isinstance(axiom.subject, str):
                    self._sources.setdefault(axiom, document)
                else:
                    self.about[axiom.subject, axiom.predicate][axiom.object] = None
                if isinstance(axiom.subject, str):
                    self._homes.setdefault(axiom.subject, document)
        self._sources = _anchored(self._sources)
        self._by_predicate: dict[str, list[Axiom]] = defaultdict(list)
        self._by_subject: dict[tuple[Term, str], list[Term]] = defaultdict(list)
        for axiom in sorted(self._sources, key=repr):
            self._by_predicate[axiom.predicate].append(axiom)
            self._by_subject[axiom.subject, axiom.predicate].append(axiom.object)

    def __iter__(self) -> Iterator[Axiom]:
        return chain.from_iterable(self._by_predicate.values())

    def having(self, *predicates: str) -> list[Axiom]:
        found: list[Axiom] = []
        for predicate in predicates:
            found += self._by_predicate.get(predicate, ())
        return found

    def objects(self, subject: Term, predicate: str) -> list[Term]:
        return self._by_subject.get((subject, predicate), [])

    def text(self, iri: str, *predicates: str) -> str:
        """The first of these annotations that the term has, in English where there is a choice."""
        for predicate in predicates:
            texts = [data for data in self.about.get((iri, predicate), ()) if isinstance(data, Data)]
            if texts:
                best = min(texts, key=lambda data: (data.language[:2] != "en", data.language, str(data.value)))
                return str(best.value).strip()
        return ""

    def place(self, of: Axiom | str) -> Place:
        """Of an axiom or an IRI, as nearly as it can be told."""
        if isinstance(of, str):
            return self._homes.get(of, self._entry).place(of)
        subject = of.subject if isinstance(of.subject, str) else ""
        document = self._sources.get(of) or self._homes.get(subject, self._entry)
        return document.place(subject)


def _anchored(sources: dict[Axiom, OntologyDocument]) -> dict[Axiom, OntologyDocument]:
    """The axioms, with each expression that equals a named class said to equal that class itself.

    RDF has `EquivalentClasses(A x y)` as `A = x` and `x = y`, or as `A = x` and `A = y`, as the writer chooses.
    """
    between: dict[Term, list[Axiom]] = defaultdict(list)  # the equivalences of two expressions, by either
    anchors: list[Axiom] = []
    for axiom in sources:
        if axiom.predicate == "owl:equivalentClass" and isinstance(axiom.subject, str):
            anchors.append(axiom)
        elif axiom.predicate == "owl:equivalentClass":
            between[axiom.subject].append(axiom)
            between[axiom.object].append(axiom)
    anchors.sort(key=repr)
    found = dict(sources)
    for anchor in anchors:  # grows as it is read
        for axiom in between.pop(anchor.object, ()):
            if axiom in found:
                other = axiom.object if axiom.subject == anchor.object else axiom.subject
                anchors.append(Axiom(anchor.subject, axiom.predicate, (other,)))
                found.setdefault(anchors[-1], found.pop(axiom))
    return found


class _AxiomReader:
    """Blank nodes belong to one document, so each is read on its own."""

    def __init__(self, document: OntologyDocument) -> None:
        self._document = document
        self._nodes: dict[str, Edges] = defaultdict(dict)
        for subject, predicate, value in document.triples:
            self._nodes[subject].setdefault(predicate, []).append(value)
        self._add_annotated()
        self._expressions = ExpressionReader(self._nodes, document.path)

    def _add_annotated(self) -> None:
        """An annotated axiom should also stand by itself. Protégé reads one that does not."""
        stated = set(self._document.triples)
        for edges in list(self._nodes.values()):
            if "owl:Axiom" in edges.get("rdf:type", ()) and all(key in edges for key in _ANNOTATED):
                subject, predicate, value = (edges[key][0] for key in _ANNOTATED)
                if (
                    isinstance(subject, str)
                    and isinstance(predicate, str)
                    and (subject, predicate, value) not in stated
                ):
                    self._nodes[subject].setdefault(predicate, []).append(value)

    def axioms(self) -> Iterator[Axiom]:
        expressions = self._expressions
        for subject, edges in self._nodes.items():
            types = edges.get("rdf:type", [])
            group = next((kind for kind in _GROUPS if kind in types), None)
            # A group may list every class of the file, so its limit grows with the file.
            expressions.allow(TERM_LIMIT + (10 * len(self._document.triples) if group else 0))
            if _says_nothing(edges):
                continue
            if group:
                for head in edges.get("owl:members", [""]):
                    yield from _disjoint(_GROUPS[group], expressions.members(head))
            elif "swrl:Imp" in types:
                sides = (expressions.atoms(edges.get(side, ["rdf:nil"])[0]) for side in ("swrl:body", "swrl:head"))
                yield Axiom(Opaque("rule"), "swrl:Imp", tuple(sides))
            elif "owl:NegativePropertyAssertion" in types:
                values = chain.from_iterable(edges.get(key, ()) for key in _NEGATIVE)
                terms = tuple(map(expressions.term, values)) or (BLANK,)
                yield Axiom(Opaque("not"), "owl:NegativePropertyAssertion", terms)
            else:
                yield from self._statements(subject, edges)

    def _statements(self, subject: str, edges: Edges) -> Iterator[Axiom]:
        term = self._expressions.term
        is_blank = subject.startswith("_:")
        if not is_blank:
            for expression in self._expressions.constructed(edges):  # OWL 1 puts these on the named class itself
                yield Axiom(subject, "owl:equivalentClass", (expression,))
        if not is_blank and edges.get("rdf:type") == ["rdf:Property"]:
            yield from (Axiom(subject, predicate, (end,)) for predicate, end in included_ends(edges))
            edges = {predicate: values for predicate, values in edges.items() if predicate not in INCLUDES}
        for predicate, values in edges.items():
            if is_blank and predicate == "owl:inverseOf":
                values = inverse_order(values)[1:]  # the first says what the node stands for
            elif is_blank and predicate == "rdf:type":
                values = [value for value in values if not _is_type_of_expression(value)]
            if predicate in _LOGICAL:
                for value in values:
                    yield from self._logical(term(subject), predicate, value)
            elif _is_kept(predicate, edges, is_blank):
                yield from (Axiom(term(subject), predicate, (term(value),)) for value in values)

    def _logical(self, subject: Term, predicate: str, value: str | Data) -> Iterator[Axiom]:
        if predicate == "owl:disjointUnionOf":
            members = self._expressions.members(value)
            yield _normal(subject, "owl:equivalentClass", combined("or", members))
            yield from _disjoint("owl:disjointWith", members)
        elif predicate in ("owl:propertyChainAxiom", "owl:hasKey"):
            members = self._expressions.members(value) or [Opaque("an empty list")]
            if predicate == "owl:hasKey":
                members.sort(key=repr)
            yield Axiom(subject, predicate, tuple(members))
        else:
            yield _normal(subject, predicate, self._expressions.term(value))


def _says_nothing(edges: Edges) -> bool:
    """Whether the node is an annotation or a header, or says that individuals differ, as all do here."""
    types = edges.get("rdf:type", [])
    if "owl:Ontology" in types:  # unless its IRI is also that of a class or a property
        is_declared = any(str(type).endswith(("Class", "Property")) and is_standard(str(type)) for type in types)
        return not is_declared and _LOGICAL.intersection(edges) <= {"rdf:type", "owl:sameAs"}
    return not {"owl:Axiom", "owl:Annotation", "owl:AllDifferent"}.isdisjoint(types)


def _is_type_of_expression(type: str | Data) -> bool:
    """Such as owl:Restriction. The other types of a blank node are axioms about an inverse or an individual."""
    is_of_individual = type in (THING, NOTHING, "owl:NamedIndividual") or is_data(type)
    return isinstance(type, str) and is_standard(type) and not is_of_individual and type not in TRAITS


def _is_kept(predicate: str, edges: Edges, is_blank: bool) -> bool:
    """Whether a predicate that is not logical is an assertion, a label, a comment, or one of `MISPLACED`.

    A blank restriction or datatype that lacks a part needs no axiom of its own: it shows in the one that uses it.
    """
    if predicate in ("rdfs:label", "rdfs:comment"):
        return not is_blank
    if predicate in RESTRICTION_KEYS:
        return not is_blank and "owl:onProperty" not in edges and "owl:onProperties" not in edges
    if predicate in FACETS or predicate == "owl:withRestrictions":
        return not is_blank and "owl:onDatatype" not in edges
    return predicate in MISPLACED or not is_standard(predicate)


def _order(term: Term) -> tuple[bool, bool, str]:
    """The ontology's own names come first, then OWL's, then expressions."""
    return not isinstance(term, str), isinstance(term, str) and is_standard(term), repr(term)


def _disjoint(predicate: str, members: list[Term]) -> Iterator[Axiom]:
    if members == [BROKEN_LIST]:
        yield Axiom(BROKEN_LIST, predicate, (BROKEN_LIST,))
    elif len(members) > 1:
        first, *others = sorted(members, key=_order)
        yield Axiom(first, predicate, tuple(others))


def _normal(subject: Term, predicate: str, value: Term) -> Axiom:
    """One form for the ways to say one thing: in a fixed order, and of a named property rather than of its inverse."""
    if predicate in ("owl:inverseOf", "owl:equivalentProperty"):
        if isinstance(subject, Inverse):
            subject, predicate = subject.property, _OF_INVERSE[predicate]
        if isinstance(value, Inverse):
            value, predicate = value.property, _OF_INVERSE[predicate]
    elif isinstance(subject, Inverse):
        if predicate in ("rdfs:domain", "rdfs:range"):
            subject, predicate = subject.property, _OF_INVERSE[predicate]
        elif predicate == "rdf:type" and value in TRAITS:
            subject, value = subject.property, _OF_INVERSE.get(str(value), value)
        elif predicate == "rdfs:subPropertyOf" and isinstance(value, Role):
            subject, value = subject.property, inverted(value)
    if predicate in _SYMMETRIC:
        subject, value = sorted([subject, value], key=_order)
    return Axiom(subject, predicate, (value,))


def is_data(term: Term) -> bool:
    """Whether the term shows by itself that it stands for data values, and not for objects."""
    match term:
        case str():
            return is_datatype(term)
        case Compound(_, parts):
            return any(isinstance(part, Data) if listed(term) else is_data(part) for part in parts)
    return isinstance(term, Data | Facets)
