"""Reads the triples of an ontology and its imports as OWL axioms, in an order that no syntax changes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from msgspec import Struct

from situate.model.diagnostic import InputError, Place
from situate.ontology.schema_org import INCLUDES, included_ends
from situate.ontology.syntax import NESTING_LIMIT, Document
from situate.ontology.terms import (
    THING,
    Combination,
    Data,
    Facets,
    Inverse,
    Opaque,
    Restriction,
    Term,
    combined,
    is_standard,
    listed,
)

TERM_LIMIT = 100_000  # nodes in one axiom, counting a shared blank node each time that it is used

_OPERATORS: dict[str, Literal["and", "or", "not", "oneOf"]] = {
    "owl:intersectionOf": "and",
    "owl:unionOf": "or",
    "owl:complementOf": "not",
    "owl:datatypeComplementOf": "not",
    "owl:oneOf": "oneOf",
}
_CARDINALITIES: dict[str, Literal["min", "max", "exactly"]] = {
    "owl:minCardinality": "min",
    "owl:minQualifiedCardinality": "min",
    "owl:maxCardinality": "max",
    "owl:maxQualifiedCardinality": "max",
    "owl:cardinality": "exactly",
    "owl:qualifiedCardinality": "exactly",
}
_CONSTRUCTORS = {*_OPERATORS, "owl:onProperty", "owl:onDatatype"}
_LOGICAL = {
    *("rdf:type", "rdfs:subClassOf", "rdfs:subPropertyOf", "rdfs:domain", "rdfs:range", "owl:equivalentClass"),
    *("owl:disjointWith", "owl:disjointUnionOf", "owl:equivalentProperty", "owl:propertyDisjointWith"),
    *("owl:inverseOf", "owl:propertyChainAxiom", "owl:hasKey", "owl:sameAs"),
}
_GROUPS = {"owl:AllDisjointClasses": "owl:disjointWith", "owl:AllDisjointProperties": "owl:propertyDisjointWith"}
_SYMMETRIC = {"owl:equivalentClass", "owl:equivalentProperty", "owl:inverseOf", *_GROUPS.values()}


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

    def __init__(self, documents: Sequence[Document]) -> None:
        self.about: dict[tuple[str, str], dict[Term, None]] = defaultdict(dict)
        self._entry = documents[0]
        self._sources: dict[Axiom, Document] = {}
        self._homes: dict[str, Document] = {}
        for document in documents:
            for axiom in _Reader(document).axioms():
                if axiom.predicate in _LOGICAL or not isinstance(axiom.subject, str):
                    self._sources.setdefault(axiom, document)
                else:
                    self.about[axiom.subject, axiom.predicate][axiom.object] = None
                if isinstance(axiom.subject, str):
                    self._homes.setdefault(axiom.subject, document)
        self._by_predicate: dict[str, list[Axiom]] = defaultdict(list)
        self._by_subject: dict[tuple[Term, str], list[Term]] = defaultdict(list)
        for axiom in sorted(self._sources, key=repr):
            self._by_predicate[axiom.predicate].append(axiom)
            self._by_subject[axiom.subject, axiom.predicate].append(axiom.object)

    def __iter__(self) -> Iterator[Axiom]:
        return (axiom for axioms in self._by_predicate.values() for axiom in axioms)

    def having(self, *predicates: str) -> list[Axiom]:
        return [axiom for predicate in predicates for axiom in self._by_predicate.get(predicate, ())]

    def objects(self, subject: Term, predicate: str) -> list[Term]:
        return self._by_subject.get((subject, predicate), [])

    def text(self, iri: str, *predicates: str) -> str:
        """The first of these annotations that the term has, in English where there is a choice."""
        for predicate in predicates:
            if texts := [data for data in self.about.get((iri, predicate), ()) if isinstance(data, Data)]:
                best = min(texts, key=lambda data: (data.language[:2] != "en", data.language, str(data.value)))
                return str(best.value).strip()
        return ""

    def place(self, of: Axiom | str) -> Place:
        subject = of if isinstance(of, str) else of.subject if isinstance(of.subject, str) else ""
        home = self._sources.get(of) if isinstance(of, Axiom) else None
        return (home or self._homes.get(subject, self._entry)).place(subject)


class _Reader:
    """Blank nodes belong to one document, so each is read on its own."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._nodes: dict[str, dict[str, list[str | Data]]] = defaultdict(dict)
        self._budget = 0
        for subject, predicate, value in document.triples:
            self._nodes[subject].setdefault(predicate, []).append(value)

    def axioms(self) -> Iterator[Axiom]:
        for subject, edges in self._nodes.items():
            self._budget = TERM_LIMIT + 10 * len(self._document.triples) * ("owl:members" in edges)
            types = edges.get("rdf:type", [])
            if not {"owl:Ontology", "owl:Axiom", "owl:Annotation", "owl:AllDifferent"}.isdisjoint(types):
                continue
            if group := next((_GROUPS[kind] for kind in _GROUPS if kind in types), None):
                yield from _axiom(group, [self._term(m, 0) for m in self._list(edges.get("owl:members", [""])[0])])
            elif "swrl:Imp" in types:
                atoms = (self._atoms(edges.get(side, [""])[0]) for side in ("swrl:body", "swrl:head"))
                yield Axiom(Opaque("rule"), "swrl:Imp", tuple(atoms))
            elif "owl:NegativePropertyAssertion" in types:
                keys = ("owl:sourceIndividual", "owl:assertionProperty", "owl:targetIndividual", "owl:targetValue")
                terms = (self._term(value, 0) for key in keys for value in edges.get(key, ()))
                yield Axiom(Opaque("not"), "owl:NegativePropertyAssertion", tuple(terms))
            else:
                yield from self._statements(subject, edges)

    def _statements(self, subject: str, edges: dict[str, list[str | Data]]) -> Iterator[Axiom]:
        is_blank = subject.startswith("_:")
        if not is_blank and not _CONSTRUCTORS.isdisjoint(edges):  # OWL 1 puts these on the named class itself
            yield Axiom(subject, "owl:equivalentClass", (self._expression(edges, 0),))
        if not is_blank and edges.get("rdf:type") == ["rdf:Property"]:
            yield from (Axiom(subject, predicate, (term,)) for predicate, term in included_ends(edges))
            edges = {predicate: values for predicate, values in edges.items() if predicate not in INCLUDES}
        for predicate, values in edges.items():
            if predicate not in _LOGICAL:
                if not is_blank and (predicate in ("rdfs:label", "rdfs:comment") or not is_standard(predicate)):
                    yield from (Axiom(subject, predicate, (self._term(value, 0),)) for value in values)
                continue
            for value in values:
                if is_blank and (predicate == "owl:inverseOf" or (predicate == "rdf:type" and is_standard(str(value)))):
                    continue  # part of an expression
                left = self._term(subject, 0)
                if predicate in ("owl:propertyChainAxiom", "owl:hasKey", "owl:disjointUnionOf"):
                    members = [self._term(member, 0) for member in self._list(value)]
                    if predicate == "owl:disjointUnionOf":
                        yield from _axiom("owl:equivalentClass", [left, combined("or", members)])
                        yield from _axiom("owl:disjointWith", members)
                    else:
                        yield from _axiom(predicate, [left, *members])
                else:
                    yield from _axiom(predicate, [left, self._term(value, 0)])

    def _atoms(self, row: str | Data) -> Term:
        atoms = (self._nodes.get(str(atom), {}) for atom in self._list(row))
        keys = ("swrl:classPredicate", "swrl:propertyPredicate", "swrl:builtin")
        return combined("and", [self._term(name, 0) for atom in atoms for key in keys for name in atom.get(key, ())])

    def _list(self, head: str | Data) -> list[str | Data]:
        cells: dict[str, str | Data] = {}
        while isinstance(head, str) and head not in cells and "rdf:first" in (cell := self._nodes.get(head, {})):
            cells[head], head = cell["rdf:first"][0], cell.get("rdf:rest", ["rdf:nil"])[0]
        return list(cells.values())

    def _term(self, node: str | Data, depth: int) -> Term:
        if isinstance(node, Data) or not node.startswith("_:"):
            return node
        self._budget -= 1
        if depth > NESTING_LIMIT or self._budget < 0:
            message = (
                f"an expression contains itself, is nested over {NESTING_LIMIT} deep, or has over {TERM_LIMIT} parts"
            )
            raise InputError.at(self._document.path, message, "give its parts names, as classes of their own")
        return self._expression(self._nodes.get(node, {}), depth + 1)

    def _expression(self, edges: dict[str, list[str | Data]], depth: int) -> Term:
        def terms(nodes: Iterable[str | Data]) -> list[Term]:
            return [self._term(node, depth) for node in nodes]

        for key, operator in _OPERATORS.items():
            if key in edges:
                return combined(operator, terms(edges[key][:1] if operator == "not" else self._list(edges[key][0])))
        if "owl:onDatatype" in edges:
            rows = (self._nodes.get(str(row), {}) for row in self._list(edges.get("owl:withRestrictions", [""])[0]))
            facets = [(key, v) for row in rows for key, values in row.items() for v in values if isinstance(v, Data)]
            return Facets(terms(edges["owl:onDatatype"])[0], tuple(sorted(facets, key=repr, reverse=True)))
        if "owl:onProperty" in edges:
            role, *others = terms(edges["owl:onProperty"])
            found = list(self._restrictions(role, edges, depth)) if isinstance(role, str | Inverse) else []
            return combined("and", found) if found and not others else Opaque("a malformed restriction")
        if isinstance(inverse := edges.get("owl:inverseOf", [None])[0], str):
            return Inverse(inverse)
        return Opaque("a blank node")

    def _restrictions(self, role: str | Inverse, edges: dict[str, list[str | Data]], depth: int) -> Iterator[Term]:
        for key, values in edges.items():
            for value in values:
                if key in ("owl:someValuesFrom", "owl:allValuesFrom"):
                    yield Restriction(role, "some" if "some" in key else "only", self._term(value, depth))
                elif key == "owl:hasValue":
                    yield Restriction(role, "some", Combination("oneOf", (self._term(value, depth),)))
                elif key == "owl:hasSelf":
                    yield Restriction(role, "Self")
                elif key in _CARDINALITIES:
                    count = str(value.value).strip() if isinstance(value, Data) else ""
                    filler = self._term((edges.get("owl:onClass") or edges.get("owl:onDataRange") or [THING])[0], depth)
                    if count.isdecimal() and len(count) < 10:
                        yield Restriction(
                            role, _CARDINALITIES[key], THING if filler == "rdfs:Literal" else filler, int(count)
                        )
                    else:
                        yield Opaque("a cardinality that is no whole number below a billion")


def _axiom(predicate: str, terms: list[Term]) -> Iterator[Axiom]:
    if predicate in _SYMMETRIC:
        terms = sorted(terms, key=lambda term: (not isinstance(term, str), repr(term)))
    if len(terms) > 1:
        yield Axiom(terms[0], predicate, tuple(terms[1:]))


def is_data(term: Term) -> bool:
    """Whether the term shows by itself that it stands for data values, and not for objects."""
    match term:
        case str():
            return term.startswith("xsd:") or term in _DATATYPES
        case Combination(_, parts):
            return any(isinstance(part, Data) if listed(term) else is_data(part) for part in parts)
    return isinstance(term, Data | Facets)


_DATATYPES = {"rdfs:Literal", "rdf:PlainLiteral", "rdf:langString", "rdf:XMLLiteral", "owl:real", "owl:rational"}
