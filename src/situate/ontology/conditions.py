"""Reads class expressions in a closed world, as conditions on one object.

`hasPart some Wheel` becomes "there is a linked object that is a Wheel", and `only` becomes "there is none that is not".
What the classes alone decide is folded to true or false, so a restriction that always holds leaves no constraint.

A defined class stands for its definition, which is filled in wherever it is used. Definitions are therefore built in
the order in which they need each other. Filling in can double the size at each step, and so has a limit.
"""

from collections.abc import Mapping

from situate.model import expression as e
from situate.model.expression import FALSE, TRUE, Comparator, Expression, Variable
from situate.model.metamodel import ROOT, Attribute, Definition, Individual, Reference
from situate.ontology.analysis import OntologyAnalysis
from situate.ontology.classes import Classes
from situate.ontology.datatypes import within
from situate.ontology.features import OUTSIDE, Features
from situate.ontology.folding import both, connected, either, exists, opposite, provided
from situate.ontology.omissions import ANONYMOUS
from situate.ontology.taxonomy import components
from situate.ontology.terms import (
    BLANK,
    NOTHING,
    THING,
    Compound,
    Inverse,
    Opaque,
    Restriction,
    Term,
    UnmappedError,
    listed,
    parts_of,
    subterms,
)

DEFINITION_LIMIT = 200  # nodes, with the definitions of other classes filled in
FIRST = "?x"  # no individual's name starts with "?"

_COMPARATORS: dict[str, Comparator] = {"min": ">=", "max": "<=", "exactly": "=="}


def check_nesting(condition: Expression) -> Expression:
    if len(list(e.levels(condition))) > e.NESTING_LIMIT:
        raise UnmappedError(f"as a condition, it is nested deeper than the limit of {e.NESTING_LIMIT}")
    return condition


class ClassConditions:
    """A variable's type is what is known of its object, and settles all that it can."""

    def __init__(
        self, analysis: OntologyAnalysis, classes: Classes, features: Features, individuals: Mapping[Term, Individual]
    ) -> None:
        self._analysis = analysis
        self._classes = classes
        self._features = features
        self._individuals = individuals
        self.definitions: dict[str, Definition] = {}
        defined = {iri for iri in analysis.taxonomy.definitions if classes.name(iri)}
        needs: dict[str, list[str]] = {}
        for iri in sorted(defined):
            needs[iri] = [other for other in self._mentioned(iri) if other in defined]
        for group in components(needs):
            # All of a cycle are built before any is stored, so the result does not depend on which comes first.
            built = [(iri, self._definition(iri)) for iri in group]
            for iri, definition in built:
                if definition:
                    self.definitions[str(classes.name(iri))] = definition
                if len(group) > 1 or iri in needs[iri]:
                    reason = "the definition refers back to itself; there, only an object's own class counts"
                    for axiom in analysis.taxonomy.definitions[iri]:
                        analysis.account.weakened(axiom, reason)

    def variable(self, term: Term, name: str = FIRST) -> Variable:
        """One that ranges over at least the objects within the term."""
        bound = self._classes.bound(term)
        return Variable(name, bound[0] if len(bound) == 1 else ROOT)

    def of(self, term: Term, variable: Variable) -> Expression:
        """That the variable's object lies within the term. Raises UnmappedError where that cannot be said."""
        match term:
            case Compound("oneOf", parts):
                if not all(part in self._individuals for part in parts):
                    raise UnmappedError(ANONYMOUS if BLANK in parts else OUTSIDE)
                known = [self._individuals[part] for part in parts]
                fitting = (one for one in known if self._classes.tree.is_a(one.type, variable.type))
                return either(e.Same((variable.name, one.name)) for one in fitting)
            case Compound(operator, parts):
                return connected(operator, [self.of(part, variable) for part in parts])
            case Restriction() if attribute := self._features.attributes.get(str(term.role)):
                return self._of_value(term, attribute, variable)
            case Restriction() if reference := self._features.references.get(term.property):
                return self._of_links(term, reference, variable)
            case Restriction():
                raise UnmappedError(OUTSIDE)
            case str() if name := self._classes.name(term):
                return self._member(name, variable)
            case str() if term in self._analysis.taxonomy.canonical or term == NOTHING:
                return FALSE
        raise UnmappedError(f"{term.what if isinstance(term, Opaque) else 'a part of it'} is no class of objects")

    def _is_a(self, name: str, variable: Variable) -> Expression:
        if self._classes.tree.is_a(variable.type, name):
            return TRUE
        return e.IsA(variable.name, name) if self._classes.can_be(variable.type, name) else FALSE

    def _member(self, name: str, variable: Variable) -> Expression:
        """By its own class, or by the definition."""
        declared = self._is_a(name, variable)
        definition = self.definitions.get(name)
        if definition is None:
            return declared
        condition = e.rename(definition.condition, {definition.variable: variable.name})
        return either([declared, both([self._is_a(definition.base, variable), condition])])

    def _of_value(self, term: Restriction, attribute: Attribute, variable: Variable) -> Expression:
        """A restriction on an attribute. That has one value or none, so any count comes down to whether it fits."""
        can_have = self._classes.can_be(variable.type, *attribute.domain)
        has = e.Has(variable.name, attribute.name) if can_have else FALSE
        values = self._features.enumerations[attribute.enumeration].values if attribute.enumeration else ()
        read = e.Read(variable.name, attribute.name)
        fits = within(self._data_range(term.filler), read, attribute, frozenset(values))
        if term.kind == "only":
            return provided(has, fits)
        if term.count > 1 and term.kind != "max":
            raise UnmappedError("an attribute holds one value")
        if term.is_mandatory():
            return both([has, fits])
        if term.count == 0 and term.kind != "min":
            return opposite(both([has, fits]))
        return TRUE  # at least none, or at most one or more

    def _data_range(self, term: Term) -> Term:
        """The term, with the individuals of enumerations turned into their values."""
        if members := self._features.members.get(self._analysis.taxonomy.canonical.get(term, term)):
            term = Compound("oneOf", members)
        if BLANK in listed(term):
            raise UnmappedError(ANONYMOUS)
        if isinstance(term, Compound):
            change = self._features.value_of if term.operator == "oneOf" else self._data_range
            return Compound(term.operator, tuple(map(change, term.parts)))
        if term in self._analysis.taxonomy.canonical:
            raise UnmappedError("the property holds values, which are in no class")
        return self._analysis.datatypes.resolved(term)

    def _of_links(self, term: Restriction, reference: Reference, variable: Variable) -> Expression:
        """A restriction on a reference, as a quantifier over the objects at its other end."""
        is_inverse = isinstance(term.role, Inverse)
        sources, targets = (reference.range, reference.domain) if is_inverse else (reference.domain, reference.range)
        can_link = self._classes.can_be(variable.type, *sources)

        def linked(other: str) -> Expression:
            ends = (other, variable.name) if is_inverse else (variable.name, other)
            return e.Linked(reference.name, ends) if can_link else FALSE

        if term.kind == "Self":
            return linked(variable.name)
        if term.kind == "some" and isinstance(term.filler, Compound) and term.filler.operator == "oneOf":
            # A link to one of some individuals needs no further variable.
            found = self.of(term.filler, Variable(variable.name, ROOT))
            names = (same.objects[1] for same in e.walk(found) if isinstance(same, e.Same))
            return either(map(linked, names))
        other = self.variable(THING if term.kind == "only" else term.filler, _next(variable.name))
        if len(targets) == 1 and self._classes.tree.is_a(targets[0], other.type):
            other = Variable(other.name, targets[0])
        link = linked(other.name) if self._classes.can_be(other.type, *targets) else FALSE
        fits = self.of(term.filler, other)
        if term.kind == "only":
            return opposite(exists(other, link, opposite(fits)))
        if term.kind == "min" and term.count == 0:
            return TRUE
        some = exists(other, link, fits)
        if term.count == 0:
            return opposite(some)
        if not isinstance(some, e.Exists):  # the classes allow no such link
            return FALSE if term.is_mandatory() else TRUE
        if term.kind == "some" or (term.kind == "min" and term.count == 1):
            return some
        return e.Compare(_COMPARATORS[term.kind], e.Count(some.fragment), e.Constant(term.count))

    def _mentioned(self, iri: str) -> list[str]:
        """The classes that the definitions of this one need."""
        taxonomy = self._analysis.taxonomy
        found = set(taxonomy.conditions_above(iri))
        for axiom in taxonomy.definitions[iri]:
            found.update(taxonomy.canonical[term] for term in subterms(axiom.object) if term in taxonomy.canonical)
        return sorted(found)

    def _definition(self, iri: str) -> Definition | None:
        """An object is in the class if it is in its parents, and meets any one of its definitions."""
        taxonomy = self._analysis.taxonomy
        account = self._analysis.account
        variable = self.variable(iri)
        parents = taxonomy.conditions_above(iri)
        alternatives = []
        for axiom in taxonomy.definitions[iri]:
            try:
                alternative = both(self.of(term, variable) for term in (*parents, axiom.object))
                if sum(1 for _ in e.walk(alternative)) > DEFINITION_LIMIT:
                    raise UnmappedError(f"with other definitions filled in, it has over {DEFINITION_LIMIT} parts")
                alternatives.append(check_nesting(alternative))
            except UnmappedError as error:
                account.weakened(axiom, f"only an object's own class puts it in this one, as {error}")
                continue
            if not all(self._implies(axiom.object, parent) for parent in parents):
                reason = "an object has one class, so the definition applies only within the class's parents"
                account.weakened(axiom, reason)
        condition = either(alternatives)
        return None if condition == FALSE else Definition(base=variable.type, variable=FIRST, condition=condition)

    def _implies(self, term: Term, iri: str) -> bool:
        """Whether it is plain that all within the term is in the class."""
        taxonomy = self._analysis.taxonomy
        known = list(parts_of(term, "and"))
        for part in parts_of(term, "and"):
            if isinstance(part, Restriction) and part.is_mandatory():
                known += self._analysis.roles.sure_domains(part.role)
        if any(taxonomy.is_below(one, iri) for one in known):
            return True
        return all(taxonomy.is_below(member, iri) for member in parts_of(term, "or"))


def _next(name: str) -> str:
    """The name of a variable one quantifier further in."""
    return {FIRST: "?y", "?y": "?z"}.get(name, f"{name}z")
