"""Reads the blank nodes of one document as class expressions, data ranges, lists and the atoms of rules.

What is malformed becomes `Opaque`, so that the axiom which uses it is listed as left out, and is not read in part.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal

from situate.base.diagnostic import InputError
from situate.ontology.constructs import NESTING_LIMIT
from situate.ontology.terms import (
    BLANK,
    THING,
    Compound,
    Data,
    Facets,
    Opaque,
    Restriction,
    Role,
    RuleAtom,
    Term,
    combined,
    inverted,
    local_name,
)

TERM_LIMIT = 100_000  # nodes in one axiom, counting a shared blank node each time that it is used
BROKEN_LIST = Opaque("a malformed list")

Edges = dict[str, list[str | Data]]
"""The values of one subject, by predicate."""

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
RESTRICTION_KEYS = {
    *("owl:someValuesFrom", "owl:allValuesFrom", "owl:hasValue", "owl:hasSelf", "owl:onClass", "owl:onDataRange"),
    *_CARDINALITIES,
}
_ATOM_PREDICATES = ("swrl:classPredicate", "swrl:propertyPredicate", "swrl:builtin", "swrl:dataRange")
_ATOM_TYPES = {"swrl:SameIndividualAtom": "owl:sameAs", "swrl:DifferentIndividualsAtom": "owl:differentFrom"}
_MALFORMED = Opaque("a malformed restriction")


def inverse_order(values: list[str | Data]) -> list[str | Data]:
    """The properties that a blank node is the inverse of, with the named ones first."""
    return sorted(values, key=lambda value: (isinstance(value, Data) or value.startswith("_:"), str(value)))


class ExpressionReader:
    def __init__(self, nodes: Mapping[str, Edges], path: Path) -> None:
        self._nodes = nodes
        self._path = path
        self._budget = 0

    def allow(self, parts: int) -> None:
        """Sets how many blank nodes may be read from now on."""
        self._budget = parts

    def term(self, node: str | Data, depth: int = 0) -> Term:
        if isinstance(node, Data) or not node.startswith("_:"):
            return node
        self._budget -= 1
        if depth > NESTING_LIMIT or self._budget < 0:
            message = (
                f"an expression contains itself, is nested over {NESTING_LIMIT} deep, or has over {TERM_LIMIT} parts"
            )
            raise InputError.at(self._path, message, "give its parts names, as classes of their own")
        edges = self._edges(node)
        found = list(self.constructed(edges, depth + 1))
        if len(found) > 1:
            return Opaque("a blank node with several definitions")
        if found:
            return found[0]
        if "owl:inverseOf" in edges:
            property = self.term(inverse_order(edges["owl:inverseOf"])[0], depth + 1)
            return inverted(property) if isinstance(property, Role) else Opaque("a malformed inverse")
        return BLANK if RESTRICTION_KEYS.isdisjoint(edges) else _MALFORMED

    def members(self, head: str | Data, depth: int = 0) -> list[Term]:
        nodes = self._list(head)
        return [BROKEN_LIST] if nodes is None else [self.term(node, depth) for node in nodes]

    def constructed(self, edges: Edges, depth: int = 0) -> Iterator[Term]:
        """Each expression that the edges of one node spell out."""
        for key, operator in _OPERATORS.items():
            for value in edges.get(key, ()):
                parts = [self.term(value, depth)] if operator == "not" else self.members(value, depth)
                yield BROKEN_LIST if parts == [BROKEN_LIST] else combined(operator, parts)
        for datatype in edges.get("owl:onDatatype", ()):
            yield Facets(self.term(datatype, depth), tuple(sorted(self._facets(edges), key=repr, reverse=True)))
        if "owl:onProperties" in edges:
            yield Opaque("a restriction on several properties")
        if "owl:onProperty" in edges:
            role, *others = (self.term(node, depth) for node in edges["owl:onProperty"])
            found = list(self._restrictions(role, edges, depth)) if isinstance(role, Role) else []
            yield combined("and", found) if found and not others else _MALFORMED

    def atoms(self, head: str | Data) -> Term:
        """The body or the head of a rule."""
        nodes = self._list(head)
        return BROKEN_LIST if nodes is None else combined("and", [self._atom(self._edges(node)) for node in nodes])

    def _edges(self, node: str | Data) -> Edges:
        return self._nodes.get(str(node), {})

    def _list(self, head: str | Data) -> list[str | Data] | None:
        """None if it is no list, forks, or runs in a circle."""
        members: dict[str | Data, str | Data] = {}
        while head != "rdf:nil":
            cell = self._edges(head)
            firsts, rests = cell.get("rdf:first", []), cell.get("rdf:rest", ["rdf:nil"])
            if head in members or len(firsts) != 1 or len(rests) != 1:
                return None
            members[head] = firsts[0]
            head = rests[0]
        return list(members.values())

    def _facets(self, edges: Edges) -> Iterator[tuple[str, Data]]:
        """A malformed one becomes a facet that nothing can read, so that the datatype still gives its type."""
        malformed = ("owl:withRestrictions", Data("malformed"))
        rows = [{key: values for key, values in edges.items() if key.startswith("xsd:")}]  # as before OWL 2
        for head in edges.get("owl:withRestrictions", ()):
            nodes = self._list(head)
            if nodes is None or not all(map(self._edges, nodes)):
                yield malformed
            rows += map(self._edges, nodes or ())
        for row in rows:
            for key, values in row.items():
                if key != "rdf:type":
                    yield from ((key, value) if isinstance(value, Data) else malformed for value in values)

    def _restrictions(self, role: Role, edges: Edges, depth: int) -> Iterator[Term]:
        for key, values in edges.items():
            for value in values:
                if key == "owl:someValuesFrom":
                    yield Restriction(role, "some", self.term(value, depth))
                elif key == "owl:allValuesFrom":
                    yield Restriction(role, "only", self.term(value, depth))
                elif key == "owl:hasValue":
                    yield Restriction(role, "some", Compound("oneOf", (self.term(value, depth),)))
                elif key == "owl:hasSelf":
                    is_true = isinstance(value, Data) and str(value.value).lower() in ("true", "1")
                    yield Restriction(role, "Self") if is_true else _MALFORMED
                elif key in _CARDINALITIES:
                    yield self._cardinality(role, key, value, edges, depth)

    def _cardinality(self, role: Role, key: str, value: str | Data, edges: Edges, depth: int) -> Term:
        count = str(value.value).strip() if isinstance(value, Data) else ""
        if not count.isdecimal() or len(count) >= 10:
            return Opaque("a cardinality that is no whole number below a billion")
        fillers = {*edges.get("owl:onClass", ()), *edges.get("owl:onDataRange", ())} or {THING}
        if len(fillers) > 1:
            return _MALFORMED
        filler = self.term(fillers.pop(), depth)
        return Restriction(role, _CARDINALITIES[key], THING if filler == "rdfs:Literal" else filler, int(count))

    def _atom(self, edges: Edges) -> Term:
        predicates: list[Term] = []
        for key in _ATOM_PREDICATES:
            predicates += map(self.term, edges.get(key, ()))
        predicates += [name for type, name in _ATOM_TYPES.items() if type in edges.get("rdf:type", ())]
        nodes = [*edges.get("swrl:argument1", ()), *edges.get("swrl:argument2", ())]
        for head in edges.get("swrl:arguments", ()):
            nodes += self._list(head) or ()
        return RuleAtom(predicates[0] if predicates else BLANK, tuple(map(self._argument, nodes)))

    def _argument(self, node: str | Data) -> Term:
        if "swrl:Variable" in self._edges(node).get("rdf:type", ()):
            return f"?{local_name(str(node))}"
        return self.term(node)
