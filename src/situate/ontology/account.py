"""The account of what a metamodel does not say, though its ontology does."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from situate.base.diagnostic import Place
from situate.ontology.axioms import Axiom, Axioms
from situate.ontology.terms import is_standard, local_name, written

# For each predicate: Protégé's word, and what stands between its objects.
_WORDS = {
    "rdf:type": ("Type", ""),
    "rdfs:subClassOf": ("SubClassOf", ""),
    "owl:equivalentClass": ("EquivalentTo", ""),
    "owl:disjointWith": ("DisjointWith", ", "),
    "rdfs:domain": ("Domain", ""),
    "rdfs:range": ("Range", ""),
    "rdfs:subPropertyOf": ("SubPropertyOf", ""),
    "owl:equivalentProperty": ("EquivalentTo", ""),
    "owl:propertyDisjointWith": ("DisjointWith", ", "),
    "owl:inverseOf": ("InverseOf", ""),
    "owl:propertyChainAxiom": ("SuperPropertyOf", " o "),
    "owl:hasKey": ("HasKey", ", "),
    "owl:sameAs": ("SameAs", ""),
    "owl:NegativePropertyAssertion": ("NegativePropertyAssertion", " "),
    "situate:code": ("has the", ""),
    "swrl:Imp": ("SWRL", " -> "),
}


class Loss(Struct, frozen=True):
    effect: Literal["left out", "weakened"]
    axiom: str  # much as Protégé shows it
    reason: str
    place: Place


class LossAccount:
    """Gathers the losses while the ontology is mapped. One that is met twice is listed once."""

    def __init__(self, axioms: Axioms) -> None:
        self._axioms = axioms
        self._entries: dict[tuple[Literal["left out", "weakened"], Axiom, str], Axiom] = {}

    def left_out(self, axiom: Axiom, reason: str, within: Axiom | None = None) -> None:
        """`within` is the axiom as it was stated, where only a part of it is concerned."""
        self._entries["left out", axiom, reason] = within or axiom

    def weakened(self, axiom: Axiom, reason: str, within: Axiom | None = None) -> None:
        self._entries["weakened", axiom, reason] = within or axiom

    def losses(self, names: Mapping[str, str]) -> tuple[Loss, ...]:
        found = (
            Loss(effect, self.written(axiom, names), reason, self._axioms.place(stated))
            for (effect, axiom, reason), stated in self._entries.items()
        )
        return tuple(sorted(found, key=lambda loss: (loss.effect, loss.reason, loss.axiom)))

    @staticmethod
    def written(axiom: Axiom, names: Mapping[str, str]) -> str:
        def name(iri: str) -> str:
            return iri if is_standard(iri) else names.get(iri) or local_name(iri)

        word, separator = _WORDS.get(axiom.predicate, (name(axiom.predicate), ""))
        return f"{written(axiom.subject, name)} {word} {separator.join(written(term, name) for term in axiom.objects)}"
