"""Reads schema.org's `domainIncludes` and `rangeIncludes` as a domain and a range that are unions."""

from collections.abc import Iterator, Mapping
from itertools import chain, product

from situate.ontology.terms import Data, Term, combined, is_standard

_NAMESPACES = ("http://schema.org/", "https://schema.org/")
INCLUDES = {namespace + word for namespace, word in product(_NAMESPACES, ("domainIncludes", "rangeIncludes"))}
_XSD_TYPES = {
    "Boolean": "xsd:boolean",
    "Integer": "xsd:integer",
    **dict.fromkeys(("Number", "Float"), "xsd:double"),
    **dict.fromkeys(("Text", "URL", "Date", "DateTime", "Time"), "xsd:string"),
}
_DATATYPES = {namespace + name: _XSD_TYPES[name] for namespace, name in product(_NAMESPACES, _XSD_TYPES)}


def included_ends(edges: Mapping[str, list[str | Data]]) -> Iterator[tuple[str, Term]]:
    """Of a property that has no domain or no range. One that takes both objects and values leads to objects."""
    for predicate, word in ("rdfs:domain", "domainIncludes"), ("rdfs:range", "rangeIncludes"):
        stated = chain.from_iterable(edges.get(namespace + word, ()) for namespace in _NAMESPACES)
        members = [_DATATYPES.get(iri, iri) for iri in stated if isinstance(iri, str) and not iri.startswith("_:")]
        if members and predicate not in edges:
            classes = [iri for iri in members if not is_standard(iri)]
            yield predicate, combined("or", list(classes or members))
