"""The words of OWL's own namespaces, and which of them a misspelt one stands for."""

from collections.abc import Iterator
from functools import lru_cache

from situate.ontology.terms import Data, local_name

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


def _prefixed_words() -> Iterator[str]:
    for prefix, words in _VOCABULARY.items():
        for word in words.split():
            yield prefix + word


WORDS = frozenset(_prefixed_words())
_PREFIXES = tuple(_VOCABULARY)
_SHORTEST_GUESS = 6  # letters; a shorter word that is one letter off may well be another word


def is_unknown(word: str | Data) -> bool:
    """The members of an RDF container are known, and so is a namespace itself, which `rdfs:isDefinedBy` may name."""
    if isinstance(word, Data) or not word.startswith(_PREFIXES):
        return False
    return word not in WORDS and not word.startswith("rdf:_") and word not in _PREFIXES


@lru_cache(maxsize=256)
def meant_by(word: str) -> str | None:
    """The one word that differs from an unknown one only in its prefix, in case, or by one slip of the keyboard."""
    typed = local_name(word).lower()
    alike = sorted(known for known in WORDS if local_name(known).lower() == typed)
    if not alike and len(typed) >= _SHORTEST_GUESS:
        alike = sorted(known for known in WORDS if _is_one_slip(typed, local_name(known).lower()))
    names = {local_name(known) for known in alike}  # owl:Class and rdfs:Class are one word here
    return alike[0] if len(names) == 1 else None


def _is_one_slip(typed: str, word: str) -> bool:
    """Whether a letter was added, dropped or changed, or two were swapped."""
    while typed and word and typed[0] == word[0]:
        typed, word = typed[1:], word[1:]
    is_swap = typed[:2] == word[:2][::-1] and typed[2:] == word[2:]
    return is_swap or typed[1:] == word or typed == word[1:] or typed[1:] == word[1:]
