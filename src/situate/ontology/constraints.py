"""Turns restrictions into named constraints, and lists those that have no closed-world reading."""

from collections.abc import Callable, Iterator
from itertools import combinations
from math import comb

from situate.model import expression as e
from situate.model.expression import FALSE, TRUE, Expression, Variable
from situate.model.metamodel import ROOT, Constraint
from situate.ontology.analysis import OntologyAnalysis
from situate.ontology.axioms import Axiom
from situate.ontology.classes import Classes
from situate.ontology.conditions import FIRST, ClassConditions, shallow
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
        self._analysis, self._classes, self._features, self._conditions = analysis, classes, features, conditions
        self._found: dict[Expression, Constraint] = {}
        self._names = UsedNames()
        self._disjoint_classes()
        self._disjoint_properties()
        self._ends()
        for below, above, axiom in analysis.taxonomy.inclusions:
            self._inclusion(below, above, axiom)

    def __iter__(self) -> Iterator[Constraint]:
        return iter(sorted(self._found.values(), key=lambda constraint: constraint.name))

    def _add(
        self, words: list[str], part: Axiom, stated: Axiom, breach: Callable[[], Expression], hard: bool = False
    ) -> None:
        """The constraint that there is no breach, unless there can be none."""
        try:
            condition = shallow(opposite(breach()))
        except UnmappedError as error:
            self._analysis.account.left_out(part, str(error), stated)
            return
        if condition != TRUE and condition not in self._found:
            name = self._names.claim(identifier("_".join(filter(None, words))))
            self._found[condition] = Constraint(name, condition, hard, self._analysis.axioms.place(stated))

    def _word(self, term: Term) -> str:
        analysis = self._analysis
        if isinstance(term, str):
            return analysis.class_names.get(term) or analysis.individual_names.get(term, "")
        if isinstance(term, Restriction):
            one = listed(term.filler) if term.kind == "some" else ()
            kind, filler = ("value", one[0]) if len(one) == 1 else (term.kind, term.filler)
            words = ["inverse" * isinstance(term.role, Inverse), analysis.property_names.get(term.property, ""), kind]
            return "_".join(
                filter(None, [*words, self._word(filler) if isinstance(filler, str) and filler != THING else ""])
            )
        return (
            "_".join([term.operator, *filter(None, map(self._word, term.parts[:2]))])
            if isinstance(term, Compound)
            else ""
        )

    def _inclusion(self, below: Term, above: Term, stated: Axiom) -> None:
        taxonomy, classes, conditions = self._analysis.taxonomy, self._classes, self._conditions
        head, part = taxonomy.canonical.get(below), Axiom(below, "rdfs:subClassOf", (above,))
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
        classes = self._classes
        for members, axiom in self._analysis.taxonomy.disjoint:
            loose = [i for i, member in enumerate(members) if not self._is_plain(member)]
            if not self._has_few_pairs(axiom, len(loose), len(members)):
                continue
            for first, second in sorted({(min(i, j), max(i, j)) for i in loose for j in range(len(members)) if i != j}):
                one, other = members[first], members[second]
                if classes.bound(both := Compound("and", (one, other))):
                    part = axiom if len(members) == 2 else Axiom(one, "owl:disjointWith", (other,))
                    self._forbid([self._word(one), "disjoint", self._word(other)], part, both, both, hard=True)

    def _disjoint_properties(self) -> None:
        for axiom in self._analysis.axioms.having("owl:propertyDisjointWith"):
            members = (axiom.subject, *axiom.objects)
            if not self._has_few_pairs(axiom, len(members), len(members)):
                continue
            for one, other in combinations(map(self._features.reference, members), 2):
                if one and other:
                    links = (e.Linked(reference.name, (FIRST, "?y")) for reference in (one, other))
                    breach = exists(Variable(FIRST, ROOT), exists(Variable("?y", ROOT), *links))
                    self._add([one.name, "disjoint", other.name], axiom, axiom, lambda: breach, hard=True)  # noqa: B023
                else:
                    self._analysis.account.left_out(axiom, "only references of the metamodel can be disjoint")

    def _has_few_pairs(self, axiom: Axiom, loose: int, members: int) -> bool:
        """`loose` of the members need a constraint against each other member."""
        if loose * (members - loose) + comb(loose, 2) <= PAIR_LIMIT:
            return True
        self._analysis.account.left_out(axiom, f"it needs more than the limit of {PAIR_LIMIT} constraints")
        return False

    def _ends(self) -> None:
        """What a domain or range says beyond classes and types. Bounds on numbers describe normal operation."""
        features, datatypes = self._features, self._analysis.datatypes
        for axiom in self._analysis.axioms.having("rdfs:domain", "rdfs:range"):
            iri = str(axiom.subject)
            if (feature := features.attributes.get(iri) or features.references.get(iri)) is None:
                continue
            if axiom.predicate == "rdfs:range" and iri in features.attributes:
                continue
            role = iri if axiom.predicate == "rdfs:domain" else Inverse(iri)
            words = (term for term in subterms(axiom.object) if isinstance(term, str) and term not in _EVERYTHING)
            if not self._classes.is_exact(axiom.object) or not all(map(self._is_plain, words)):
                outside = Compound("and", (Restriction(role, "some"), Compound("not", (axiom.object,))))
                self._forbid([feature.name, local_name(axiom.predicate)], axiom, axiom.object, outside, hard=True)
        for iri, attribute in features.attributes.items():
            for term in datatypes.ranges(iri) if iri in self._analysis.entities.data_properties else ():
                outside = Compound("not", (Restriction(iri, "only", term),))
                owners = Compound("or", tuple(self._analysis.roles.domains(iri)[:1] or [THING]))
                self._forbid(
                    [attribute.name, "range"], Axiom(iri, "rdfs:range", (term,)), owners, outside, bool(listed(term))
                )

    def _forbid(self, words: list[str], axiom: Axiom, scope: Term, breach: Term, hard: bool) -> None:
        variable = self._conditions.variable(scope)
        self._add(words, axiom, axiom, lambda: exists(variable, self._conditions.of(breach, variable)), hard)
