"""Turns restrictions into named constraints, and accounts for the axioms that have no closed-world reading."""

from collections.abc import Callable, Iterator
from itertools import combinations
from math import comb

from situate.model import expression as e
from situate.model.expression import FALSE, TRUE, Expression, Variable
from situate.model.metamodel import ROOT, Constraint
from situate.ontology.axioms import Axiom
from situate.ontology.classes import Classes
from situate.ontology.conditions import FIRST, Conditions, shallow
from situate.ontology.features import OUTSIDE, Features
from situate.ontology.folding import exists, opposite
from situate.ontology.names import Taken, identifier
from situate.ontology.survey import Survey
from situate.ontology.terms import (
    THING,
    Combination,
    Inverse,
    Opaque,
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

_NO_READING = {
    "owl:hasKey": "keys are not kept: objects are told apart by their ids",
    "owl:sameAs": "individuals with different names are different objects",
    "owl:NegativePropertyAssertion": "an individual holds what is asserted of it, and a test may add to that",
    "swrl:Imp": "rules are not run; state it as a relation or a constraint in a .scn file",
}


class Constraints:
    def __init__(self, survey: Survey, classes: Classes, features: Features, conditions: Conditions) -> None:
        self._survey, self._classes, self._features, self._conditions = survey, classes, features, conditions
        self._found: dict[Expression, Constraint] = {}
        self._names = Taken()
        self._disjoint_classes()
        self._disjoint_properties()
        self._ends()
        for below, above, axiom in survey.taxonomy.inclusions:
            self._inclusion(below, above, axiom)
        self._account()

    def __iter__(self) -> Iterator[Constraint]:
        return iter(sorted(self._found.values(), key=lambda constraint: constraint.name))

    def _add(
        self, words: list[str], part: Axiom, stated: Axiom, breach: Callable[[], Expression], hard: bool = False
    ) -> None:
        """The constraint that there is no breach, unless there can be none."""
        try:
            condition = shallow(opposite(breach()))
        except UnmappedError as error:
            self._survey.account.left_out(part, str(error), stated)
            return
        if condition != TRUE and condition not in self._found:
            name = self._names.claim(identifier("_".join(filter(None, words))))
            self._found[condition] = Constraint(name, condition, hard, self._survey.axioms.place(stated))

    def _word(self, term: Term) -> str:
        survey = self._survey
        if isinstance(term, str):
            return survey.class_names.get(term) or survey.individual_names.get(term, "")
        if isinstance(term, Restriction):
            one = listed(term.filler) if term.kind == "some" else ()
            kind, filler = ("value", one[0]) if len(one) == 1 else (term.kind, term.filler)
            words = ["inverse" * isinstance(term.role, Inverse), survey.property_names.get(term.property, ""), kind]
            return "_".join(
                filter(None, [*words, self._word(filler) if isinstance(filler, str) and filler != THING else ""])
            )
        return (
            "_".join([term.operator, *filter(None, map(self._word, term.parts[:2]))])
            if isinstance(term, Combination)
            else ""
        )

    def _inclusion(self, below: Term, above: Term, stated: Axiom) -> None:
        taxonomy, classes, conditions = self._survey.taxonomy, self._classes, self._conditions
        head, part = taxonomy.canonical.get(below), Axiom(below, "rdfs:subClassOf", (above,))
        if (
            above == THING
            or (below, above) in classes.coverings
            or ((head or below == THING) and (isinstance(above, str) or (head and taxonomy.is_exclusion(above))))
            or (head and not (classes.name(head) and classes.can_be(str(classes.name(head)), ROOT)))
            or (
                stated.predicate == "owl:equivalentClass"
                and isinstance(stated.subject, str)
                and above == stated.subject
            )
        ):
            return  # the hierarchy or a definition says it, or the class has no objects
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

    def _disjoint_classes(self) -> None:
        """Between plain classes it holds by itself, as an object has one class."""
        classes = self._classes
        for members, axiom in self._survey.taxonomy.disjoint:
            loose = [i for i, member in enumerate(members) if not isinstance(member, str) or classes.is_defined(member)]
            if not self._has_few_pairs(axiom, len(loose), len(members)):
                continue
            for first, second in sorted({(min(i, j), max(i, j)) for i in loose for j in range(len(members)) if i != j}):
                one, other = members[first], members[second]
                if classes.bound(both := Combination("and", (one, other))):
                    part = axiom if len(members) == 2 else Axiom(one, "owl:disjointWith", (other,))
                    self._forbid([self._word(one), "disjoint", self._word(other)], part, both, both, hard=True)

    def _disjoint_properties(self) -> None:
        for axiom in self._survey.axioms.having("owl:propertyDisjointWith"):
            members = (axiom.subject, *axiom.objects)
            if not self._has_few_pairs(axiom, len(members), len(members)):
                continue
            for one, other in combinations(map(self._features.reference, members), 2):
                if one and other:
                    links = (e.Linked(reference.name, (FIRST, "?y")) for reference in (one, other))
                    breach = exists(Variable(FIRST, ROOT), exists(Variable("?y", ROOT), *links))
                    self._add([one.name, "disjoint", other.name], axiom, axiom, lambda: breach, hard=True)  # noqa: B023
                else:
                    self._survey.account.left_out(axiom, "only references of the metamodel can be disjoint")

    def _has_few_pairs(self, axiom: Axiom, loose: int, members: int) -> bool:
        """`loose` of the members need a constraint against each other member."""
        if loose * (members - loose) + comb(loose, 2) <= PAIR_LIMIT:
            return True
        self._survey.account.left_out(axiom, f"it needs more than the limit of {PAIR_LIMIT} constraints")
        return False

    def _ends(self) -> None:
        """What a domain or range says beyond classes and types. Bounds on numbers describe normal operation."""
        features, datatypes = self._features, self._survey.datatypes
        for axiom in self._survey.axioms.having("rdfs:domain", "rdfs:range"):
            iri = str(axiom.subject)
            if (feature := features.attributes.get(iri) or features.references.get(iri)) is None:
                continue
            if axiom.predicate == "rdfs:range" and iri in features.attributes:
                continue
            role = iri if axiom.predicate == "rdfs:domain" else Inverse(iri)
            if not self._classes.is_exact(axiom.object):
                outside = Combination("and", (Restriction(role, "some"), Combination("not", (axiom.object,))))
                self._forbid([feature.name, local_name(axiom.predicate)], axiom, axiom.object, outside, hard=True)
        for iri, attribute in features.attributes.items():
            for term in datatypes.ranges(iri) if iri in self._survey.entities.data_properties else ():
                outside = Combination("not", (Restriction(iri, "only", term),))
                owners = Combination("or", tuple(self._survey.roles.domains(iri)[:1] or [THING]))
                self._forbid(
                    [attribute.name, "range"], Axiom(iri, "rdfs:range", (term,)), owners, outside, bool(listed(term))
                )

    def _forbid(self, words: list[str], axiom: Axiom, scope: Term, breach: Term, hard: bool) -> None:
        variable = self._conditions.variable(scope)
        self._add(words, axiom, axiom, lambda: exists(variable, self._conditions.of(breach, variable)), hard)

    def _account(self) -> None:
        survey, account, features = self._survey, self._survey.account, self._features
        for axiom in survey.axioms.having(*_NO_READING):
            account.left_out(axiom, _NO_READING[axiom.predicate])
        for axiom in survey.axioms.having("rdf:type"):
            if axiom.object == "owl:ReflexiveProperty":
                account.left_out(
                    axiom, "it would link every object to itself; write 'a == b or a rel b' where that is meant"
                )
            elif isinstance(axiom.subject, Opaque):
                account.left_out(axiom, "an individual needs a name")
        for axiom in survey.axioms.having("rdfs:subPropertyOf", "owl:equivalentProperty", "owl:inverseOf"):
            ends = [axiom.subject, axiom.object]
            if axiom.subject in features.attributes and axiom.object != "owl:topDataProperty":
                account.weakened(axiom, "the attribute takes the other's domain and range, but their values are apart")
            elif any(isinstance(end, Inverse) and not features.reference(end) for end in ends):
                account.weakened(axiom, "an inverse that has no name passes on its domain and range, but no links")
        for (subject, predicate), values in survey.axioms.about.items():
            if predicate == "situate:code":
                for value in values:
                    account.left_out(
                        Axiom(subject, predicate, (value,)), "operations and OCL are not run; state it in a .scn file"
                    )
            is_known = predicate in survey.property_names or predicate in survey.entities.annotation_properties
            if subject in survey.individual_names and not is_known and survey.namer.is_own(predicate):
                for value in values:
                    account.left_out(Axiom(subject, predicate, (value,)), "the property is not declared")
