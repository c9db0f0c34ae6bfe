"""Turns restrictions into named constraints, and lists those that have no closed-world reading.

Each constraint says that no object breaches an axiom. The breach is built as a condition, and if that folds to false,
the classes already rule it out and no constraint is needed. Tests may break a soft constraint on purpose. A hard one,
such as disjointness, says what cannot exist.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations, product
from math import comb

from situate.model import expression as e
from situate.model.expression import FALSE, TRUE, Expression, Variable
from situate.model.metamodel import ROOT, Constraint
from situate.ontology.analysis import OntologyAnalysis
from situate.ontology.axioms import Axiom
from situate.ontology.classes import Classes
from situate.ontology.conditions import FIRST, ClassConditions, check_nesting
from situate.ontology.features import OUTSIDE, Features
from situate.ontology.folding import exists, opposite
from situate.ontology.names import UsedNames, identifier
from situate.ontology.terms import (
    NOTHING,
    THING,
    Compound,
    Inverse,
    Restriction,
    Term,
    UnmappedError,
    listed,
    local_name,
    parts_of,
    subterms,
)

PAIR_LIMIT = 20_000
"""In one group of disjoint terms, the pairs that each need a constraint."""

_EVERYTHING = (THING, "rdfs:Resource")


class Constraints:
    def __init__(
        self, analysis: OntologyAnalysis, classes: Classes, features: Features, conditions: ClassConditions
    ) -> None:
        self._analysis = analysis
        self._classes = classes
        self._features = features
        self._conditions = conditions
        self._found: dict[Expression, Constraint] = {}  # by condition, as several axioms may say the same
        self._names = UsedNames()
        self._disjoint_classes()
        self._disjoint_properties()
        self._domains_and_ranges()
        for below, above, axiom in analysis.taxonomy.inclusions:
            self._inclusion(below, above, axiom)

    def __iter__(self) -> Iterator[Constraint]:
        return iter(sorted(self._found.values(), key=lambda constraint: constraint.name))

    def _add(
        self, words: list[str], part: Axiom, stated: Axiom, breach: Callable[[], Expression], hard: bool = False
    ) -> None:
        """The constraint that there is no breach, unless there can be none."""
        try:
            condition = check_nesting(opposite(breach()))
        except UnmappedError as error:
            self._analysis.account.left_out(part, str(error), stated)
            return
        if condition != TRUE and condition not in self._found:
            name = self._names.claim(identifier("_".join(filter(None, words))))
            self._found[condition] = Constraint(name, condition, hard, self._analysis.axioms.place(stated))

    def _word(self, term: Term) -> str:
        """For a constraint's name, such as `hasPart_some_Wheel`. Empty where there is nothing to say."""
        analysis = self._analysis
        if isinstance(term, str):
            return analysis.class_names.get(term) or analysis.individual_names.get(term, "")
        words = []
        if isinstance(term, Restriction):
            if isinstance(term.role, Inverse):
                words.append("inverse")
            words.append(analysis.property_names.get(term.property, ""))
            is_value = term.kind == "some" and len(listed(term.filler)) == 1
            words.append("value" if is_value else term.kind)
            filler = listed(term.filler)[0] if is_value else term.filler
            if isinstance(filler, str) and filler != THING:
                words.append(self._word(filler))
        elif isinstance(term, Compound):
            words = [term.operator, *map(self._word, term.parts[:2])]
        return "_".join(filter(None, words))

    def _inclusion(self, below: Term, above: Term, stated: Axiom) -> None:
        taxonomy = self._analysis.taxonomy
        classes = self._classes
        conditions = self._conditions
        head = taxonomy.canonical.get(below)
        part = Axiom(below, "rdfs:subClassOf", (above,))
        if self._holds_already(below, above, stated):
            return
        # What a class's one definition says, those that are in it by that definition meet anyway.
        is_own = head and taxonomy.definitions.get(head) == [stated]
        variable = Variable(FIRST, str(classes.name(below))) if is_own else conditions.variable(below)

        def breach() -> Expression:
            demand = conditions.of(above, variable)
            members = parts_of(above, "or")
            if head and demand != TRUE and len(members) > 1 and all(map(classes.is_exact, members)):
                raise UnmappedError("an object has one class, and this one lies below none of the union's members")
            if demand == FALSE and (head or below == THING):
                outside = any(term in taxonomy.canonical and not classes.name(term) for term in subterms(above))
                raise UnmappedError(
                    OUTSIDE if outside else "no object could meet it, as no one class is all that it asks for"
                )
            return exists(variable, conditions.of(below, variable), opposite(demand))

        self._add([self._word(below), self._word(above)], part, stated, breach)

    def _holds_already(self, below: Term, above: Term, stated: Axiom) -> bool:
        taxonomy, classes = self._analysis.taxonomy, self._classes
        if above in _EVERYTHING or (below, above) in classes.coverings:
            return True
        if below == THING and above in taxonomy.canonical:
            return True  # the hierarchy says it
        if below in taxonomy.canonical:
            name = classes.name(below)
            has_objects = name is not None and classes.can_be(name, ROOT)
            if not has_objects or above in taxonomy.canonical or taxonomy.is_exclusion(above):
                return True
        # An expression lies within the class that it defines.
        return stated.predicate == "owl:equivalentClass" and above == stated.subject and above in taxonomy.canonical

    def _is_plain(self, term: Term) -> bool:
        """Whether it is a named class without a definition."""
        return term == NOTHING or (term in self._analysis.taxonomy.canonical and not self._classes.is_defined(term))

    def _disjoint_classes(self) -> None:
        """Between plain classes it holds by itself, as an object has one class."""
        for members, axiom in self._analysis.taxonomy.disjoint:
            # Only a pair with a defined class or an expression in it needs a constraint.
            loose = [index for index, member in enumerate(members) if not self._is_plain(member)]
            if not self._check_pair_limit(axiom, len(loose), len(members)):
                continue
            pairs = {(min(pair), max(pair)) for pair in product(loose, range(len(members))) if pair[0] != pair[1]}
            for first, second in sorted(pairs):
                one, other = members[first], members[second]
                overlap = Compound("and", (one, other))
                if self._classes.bound(overlap):
                    part = axiom if len(members) == 2 else Axiom(one, "owl:disjointWith", (other,))
                    self._forbid([self._word(one), "disjoint", self._word(other)], part, overlap, overlap, hard=True)

    def _disjoint_properties(self) -> None:
        for axiom in self._analysis.axioms.having("owl:propertyDisjointWith"):
            members = (axiom.subject, *axiom.objects)
            if not self._check_pair_limit(axiom, len(members), len(members)):
                continue
            for one, other in combinations(map(self._features.reference, members), 2):
                if one and other:
                    breach = partial(_linked_by_both, one.name, other.name)
                    self._add([one.name, "disjoint", other.name], axiom, axiom, breach, hard=True)
                else:
                    self._analysis.account.left_out(axiom, "only references of the metamodel can be disjoint")

    def _check_pair_limit(self, axiom: Axiom, loose: int, members: int) -> bool:
        """Whether the group is within the limit. If not, the account lists it as left out.

        `loose` of the members need a constraint against each other member.
        """
        if loose * (members - loose) + comb(loose, 2) <= PAIR_LIMIT:
            return True
        self._analysis.account.left_out(axiom, f"it needs more than the limit of {PAIR_LIMIT} constraints")
        return False

    def _domains_and_ranges(self) -> None:
        """What a domain or range says beyond classes and types. Bounds on numbers describe normal operation."""
        features = self._features
        for axiom in self._analysis.axioms.having("rdfs:domain", "rdfs:range"):
            iri = str(axiom.subject)
            feature = features.attributes.get(iri) or features.references.get(iri)
            if feature is None:
                continue
            if axiom.predicate == "rdfs:range" and iri in features.attributes:
                continue
            role = iri if axiom.predicate == "rdfs:domain" else Inverse(iri)
            words = (term for term in subterms(axiom.object) if isinstance(term, str) and term not in _EVERYTHING)
            if not self._classes.is_exact(axiom.object) or not all(map(self._is_plain, words)):
                outside = Compound("and", (Restriction(role, "some"), Compound("not", (axiom.object,))))
                self._forbid([feature.name, local_name(axiom.predicate)], axiom, axiom.object, outside, hard=True)
        for iri, attribute in features.attributes.items():
            if iri not in self._analysis.entities.data_properties:
                continue
            owners = Compound("or", tuple(self._analysis.roles.domains(iri)[:1] or [THING]))
            for term in self._analysis.datatypes.ranges(iri):
                outside = Compound("not", (Restriction(iri, "only", term),))
                axiom = Axiom(iri, "rdfs:range", (term,))
                self._forbid([attribute.name, "range"], axiom, owners, outside, hard=bool(listed(term)))

    def _forbid(self, words: list[str], axiom: Axiom, scope: Term, breach: Term, hard: bool) -> None:
        """Adds the constraint that no object lies within `breach`. Only those within `scope` could."""
        variable = self._conditions.variable(scope)
        self._add(words, axiom, axiom, lambda: exists(variable, self._conditions.of(breach, variable)), hard)


def _linked_by_both(one: str, other: str) -> Expression:
    links = e.Linked(one, (FIRST, "?y")), e.Linked(other, (FIRST, "?y"))
    return exists(Variable(FIRST, ROOT), exists(Variable("?y", ROOT), *links))
