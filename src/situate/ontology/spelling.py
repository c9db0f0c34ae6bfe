"""Finds the words of OWL's own namespaces that OWL does not have. RDF takes `rdfs:subclassOf` without a complaint."""

from collections.abc import Iterator

from situate.model.diagnostic import Diagnostic, suggest, warning
from situate.ontology.account import Account
from situate.ontology.axioms import Axiom
from situate.ontology.syntax import Document
from situate.ontology.terms import Opaque, local_name

_VOCABULARY = {
    "rdf:": """type first rest nil value subject predicate object language direction langRange langString Property List
        Statement Bag Seq Alt XMLLiteral PlainLiteral CompoundLiteral HTML JSON""",
    "rdfs:": """subClassOf subPropertyOf domain range label comment seeAlso isDefinedBy member Class Resource Literal
        Datatype Container ContainerMembershipProperty""",
    "owl:": """Ontology OntologyProperty imports versionIRI versionInfo priorVersion backwardCompatibleWith
        incompatibleWith deprecated DeprecatedClass DeprecatedProperty Class Thing Nothing NamedIndividual DataRange
        real rational ObjectProperty DatatypeProperty AnnotationProperty FunctionalProperty InverseFunctionalProperty
        SymmetricProperty AsymmetricProperty ReflexiveProperty IrreflexiveProperty TransitiveProperty topObjectProperty
        topDataProperty bottomObjectProperty bottomDataProperty equivalentClass equivalentProperty disjointWith
        disjointUnionOf propertyDisjointWith inverseOf propertyChainAxiom hasKey sameAs differentFrom AllDifferent
        AllDisjointClasses AllDisjointProperties members distinctMembers unionOf intersectionOf complementOf oneOf
        datatypeComplementOf onDatatype withRestrictions Restriction onProperty onProperties onClass onDataRange
        someValuesFrom allValuesFrom hasValue hasSelf cardinality minCardinality maxCardinality qualifiedCardinality
        minQualifiedCardinality maxQualifiedCardinality Axiom Annotation annotatedSource annotatedProperty
        annotatedTarget NegativePropertyAssertion sourceIndividual assertionProperty targetIndividual targetValue""",
}
_WORDS = frozenset(prefix + word for prefix, words in _VOCABULARY.items() for word in words.split())
_PREFIXES = tuple(_VOCABULARY)


def _is_other(word: str) -> bool:
    """A member of an RDF container, or a namespace itself, which `rdfs:isDefinedBy` may name."""
    return word.startswith("rdf:_") or word in _PREFIXES


def misspellings(document: Document, account: Account) -> Iterator[Diagnostic]:
    """One warning for each word. The statements that use it go into the account."""
    found = set()
    for subject, predicate, value in document.triples:
        for word in predicate, value:
            if isinstance(word, str) and word.startswith(_PREFIXES) and word not in _WORDS and not _is_other(word):
                found.add(word)
                one, other = (Opaque("a blank node") if str(end)[:2] == "_:" else end for end in (subject, value))
                account.left_out(Axiom(one, predicate, (other,)), f"OWL has no '{word}'")
    for word in sorted(found):
        alike = [known for known in _WORDS if local_name(known)[0].lower() == local_name(word)[:1].lower()]
        hint = suggest(word, [known for known in alike if local_name(known) == local_name(word)] or alike)
        yield warning(document.mention(word), f"OWL has no '{word}', so what it states is left out", hint)
