"""What is known of a whole ontology before any of it is mapped: its axioms, entities, hierarchy and names."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import chain

from situate.model.expression import BUILT_IN_ATTRIBUTES
from situate.model.metamodel import ROOT
from situate.ontology.account import LossAccount
from situate.ontology.axioms import Axiom, Axioms
from situate.ontology.datatypes import Datatypes
from situate.ontology.entities import find_entities
from situate.ontology.names import COMMENTS, LABELS, Namer, Naming
from situate.ontology.roles import Roles
from situate.ontology.syntax import OntologyDocument
from situate.ontology.taxonomy import Taxonomy
from situate.ontology.terms import THING, Inverse, Term, expanded, inverted, listed


class OntologyAnalysis:
    """Names are given here, to all terms, so that they do not depend on the part that a project picks."""

    def __init__(self, documents: Sequence[OntologyDocument]) -> None:
        self.iri = next(iter(documents[0].iris), "")
        self.axioms = axioms = Axioms(documents)
        self.account = LossAccount(axioms)
        self.entities = entities = find_entities(axioms)
        self.roles = Roles(axioms)
        self.namer = namer = Namer(axioms, self.iri)
        self.taxonomy = taxonomy = Taxonomy(axioms, entities, self.roles, namer)
        self.datatypes = Datatypes(axioms, entities, self.roles)
        heads = namer.assign([*taxonomy.parents, *entities.datatypes], [ROOT], capital=True)
        self.class_names = heads | {str(iri): heads[head] for iri, head in taxonomy.canonical.items()} | {THING: ROOT}
        self.individual_names = namer.ids(entities.individuals)
        self.property_names = self._name_properties()

    def _name_properties(self) -> dict[str, str]:
        namer = self.namer
        # These keep their names whoever else has them: a number that is spelt like a built-in attribute is that one,
        # and Ecore gives each class its own attributes, so those that ask for a name may share it.
        fixed: dict[str, str] = {}
        for iri in self.entities.data_properties:
            can_be_number = (None, "integer", "real")  # None: nothing tells its type
            is_built_in = namer.spelling(iri) in BUILT_IN_ATTRIBUTES and self.datatypes.type_of(iri) in can_be_number
            if is_built_in or self.axioms.text(iri, "situate:name") not in ("", *BUILT_IN_ATTRIBUTES):
                fixed |= namer.assign([iri])
        others = (self.entities.object_properties | self.entities.data_properties) - fixed.keys()
        return fixed | namer.assign(others, [*BUILT_IN_ATTRIBUTES, *fixed.values()])

    def naming(self, name: str, *iris: str) -> Naming:
        """For an element that stands for these IRIs, with the first label and the first comment that any has."""

        def first_text(predicates: Sequence[str]) -> str:
            texts = (self.axioms.text(iri, *predicates) for iri in iris)
            return next(filter(None, texts), "")

        return Naming(
            name=name, iris=tuple(map(expanded, iris)), label=first_text(LABELS), comment=first_text(COMMENTS)
        )

    @cached_property
    def facts(self) -> dict[str, list[Axiom]]:
        """The links and values that are asserted of each subject."""
        found: dict[str, list[Axiom]] = defaultdict(list)
        for (subject, predicate), values in self.axioms.about.items():
            if predicate in self.property_names:
                found[subject] += [Axiom(subject, predicate, (value,)) for value in values]
        return {subject: sorted(found[subject], key=repr) for subject in sorted(found)}

    @cached_property
    def types(self) -> dict[Term, list[Term]]:
        """What each individual is said to be in, by a class assertion or as a listed member."""
        found: dict[Term, list[Term]] = defaultdict(list)
        for axiom in self.axioms.having("rdf:type"):
            if axiom.object in self.taxonomy.canonical or not isinstance(axiom.object, str):
                found[axiom.subject].append(axiom.object)
        for below, above, _ in self.taxonomy.inclusions:
            for member in listed(below) + listed(above):
                found[member] += [side for side in (below, above) if side in self.taxonomy.canonical]
        return dict(found)

    @cached_property
    def value_sets(self) -> dict[Term, tuple[Term, ...]]:
        """The ranges of object properties that are enumerations, with their members.

        Such a range lists its individuals, and nothing treats those as objects: they have no properties, no other
        class, and no property leads to them that needs more than one value or any rule of its own.
        """
        taxonomy = self.taxonomy
        canonical = taxonomy.canonical
        above: dict[Term, list[Term]] = defaultdict(list)  # the expressions that each class lies within
        for below, term, _ in taxonomy.inclusions:
            if below in canonical and not isinstance(term, str):
                above[canonical[below]].append(term)
        users: dict[Term, list[str]] = defaultdict(list)
        for axiom in self.axioms.having("rdfs:range"):
            if isinstance(axiom.subject, str) and axiom.subject in self.entities.object_properties:
                users[canonical.get(axiom.object, axiom.object)].append(axiom.subject)
        domains = {canonical.get(axiom.object) for axiom in self.axioms.having("rdfs:domain")}
        described = domains | set(above)  # the classes whose objects have properties or restrictions
        parents = set(chain.from_iterable(taxonomy.parents.values()))
        found = {}
        for target, properties in users.items():
            terms = list(dict.fromkeys(above.get(target, [target])))
            members = listed(terms[0])
            if len(terms) > 1 or not members or target in parents or target in domains:
                continue
            lineage = taxonomy.ancestors.get(str(target), frozenset())
            if not described.isdisjoint(lineage - {target}):
                continue
            if all(self._is_value(member, lineage) for member in members) and all(map(self._holds_a_value, properties)):
                found[target] = members
        return found

    def _is_value(self, member: Term, lineage: frozenset[str]) -> bool:
        """Whether nothing is said of the individual but that it is in the enumeration, or in a class above that."""
        types = (self.taxonomy.canonical.get(type) for type in self.types.get(member, ()))
        return isinstance(member, str) and member not in self.facts and all(type in lineage for type in types)

    def _holds_a_value(self, iri: str) -> bool:
        """Whether the object property can become an attribute, which has one value and no rules."""
        uses = self.entities.restrictions.get(iri, ())
        return (
            iri not in self._tied_properties
            and len(self.roles.domains(inverted(iri))) == 1
            and not any(self.roles.has(iri, trait) for trait in ("Symmetric", "Transitive", "InverseFunctional"))
            and not any(use.count > 1 or isinstance(use.role, Inverse) for use in uses)
        )

    @cached_property
    def _tied_properties(self) -> set[Term]:
        """The properties that are tied to others."""
        rules = self.axioms.having(
            "rdfs:subPropertyOf", "owl:equivalentProperty", "owl:inverseOf", "owl:propertyChainAxiom"
        )
        tied: set[Term] = set()
        for rule in rules:
            if rule.object != "owl:topObjectProperty":  # every property lies below that one
                tied.update((rule.subject, *rule.objects))
        return tied
