"""Reads class expressions in a closed world, as conditions on one object."""

from collections.abc import Mapping

from situate.model import expression as e
from situate.model.expression import FALSE, TRUE, Comparator, Expression, Variable
from situate.model.metamodel import ROOT, Attribute, Definition, Individual, Reference
from situate.ontology.analysis import OntologyAnalysis
from situate.ontology.classes import Classes
from situate.ontology.datatypes import within
from situate.ontology.features import OUTSIDE, Features
from situate.ontology.folding import both, either, exists, opposite, provided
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


def shallow(condition: Expression) -> Expression:
    if len(list(e.levels(condition))) > e.NESTING_LIMIT:
        raise UnmappedError(f"as a condition, it is nested deeper than the limit of {e.NESTING_LIMIT}")
    return condition


class ClassConditions:
    """A variable's type is what is known of its object, and settles all that it can."""

    def __init__(
        self, analysis: OntologyAnalysis, classes: Classes, features: Features, individuals: Mapping[Term, Individual]
    ) -> None:
        self._analysis, self._classes, self._features, self._individuals = analysis, classes, features, individuals
        self.definitions: dict[str, Definition] = {}
        taxonomy = analysis.taxonomy
        needs = {iri: self._mentioned(iri) for iri in sorted(taxonomy.definitions) if classes.name(iri)}
        for group in components({iri: [other for other in needs[iri] if other in needs] for iri in needs}):
            found = {str(classes.name(iri)): self._definition(iri) for iri in group}
            self.definitions.update({name: definition for name, definition in found.items() if definition})
            for axiom in (a for iri in group if len(group) > 1 or iri in needs[iri] for a in taxonomy.definitions[iri]):
                analysis.account.weakened(
                    axiom, "the definition refers back to itself; there, only an object's own class counts"
                )

    def variable(self, term: Term, name: str = FIRST) -> Variable:
        """One that ranges over at least the objects within the term."""
        bound = self._classes.bound(term)
        return Variable(name, bound[0] if len(bound) == 1 else ROOT)

    def of(self, term: Term, variable: Variable) -> Expression:
        match term:
            case Compound("oneOf", parts):
                if not all(part in self._individuals for part in parts):
                    raise UnmappedError(ANONYMOUS if BLANK in parts else OUTSIDE)
                known = [self._individuals[part] for part in parts]
                fitting = (one for one in known if self._classes.tree.is_a(one.type, variable.type))
                return either(e.Same((variable.name, one.name)) for one in fitting)
            case Compound(operator, parts):
                inner = [self.of(part, variable) for part in parts]
                return opposite(inner[0]) if operator == "not" else both(inner) if operator == "and" else either(inner)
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
        declared = self._is_a(name, variable)
        if not (definition := self.definitions.get(name)):
            return declared
        condition = e.rename(definition.condition, {definition.variable: variable.name})
        return either([declared, both([self._is_a(definition.base, variable), condition])])

    def _of_value(self, term: Restriction, attribute: Attribute, variable: Variable) -> Expression:
        can_have = self._classes.can_be(variable.type, *attribute.domain)
        has = e.Has(variable.name, attribute.name) if can_have else FALSE
        values = self._features.enumerations[attribute.enumeration].values if attribute.enumeration else ()
        fits = within(
            self._data_range(term.filler), e.Read(variable.name, attribute.name), attribute, frozenset(values)
        )
        if term.kind == "only":
            return provided(has, fits)
        if term.count > 1 and term.kind != "max":
            raise UnmappedError("an attribute holds one value")
        if term.is_mandatory():
            return both([has, fits])
        return opposite(both([has, fits])) if term.count == 0 and term.kind != "min" else TRUE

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
        step = -1 if isinstance(term.role, Inverse) else 1
        sources, targets = (reference.domain, reference.range)[::step]
        can_link = self._classes.can_be(variable.type, *sources)

        def linked(other: str) -> Expression:
            ends = (variable.name, other) if step == 1 else (other, variable.name)
            return e.Linked(reference.name, ends) if can_link else FALSE

        if term.kind == "Self":
            return linked(variable.name)
        if term.kind == "some" and isinstance(term.filler, Compound) and term.filler.operator == "oneOf":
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
        if not isinstance(some, e.Exists):
            return FALSE if term.is_mandatory() else TRUE
        if term.kind == "some" or (term.kind == "min" and term.count == 1):
            return some
        return e.Compare(_COMPARATORS[term.kind], e.Count(some.fragment), e.Constant(term.count))

    def _mentioned(self, iri: str) -> list[str]:
        taxonomy = self._analysis.taxonomy
        terms = [inner for axiom in taxonomy.definitions[iri] for inner in subterms(axiom.object)]
        return sorted(
            {*taxonomy.conditions_above(iri), *(taxonomy.canonical[t] for t in terms if t in taxonomy.canonical)}
        )

    def _definition(self, iri: str) -> Definition | None:
        taxonomy, account = self._analysis.taxonomy, self._analysis.account
        variable, above, ways = self.variable(iri), taxonomy.conditions_above(iri), []
        for axiom in taxonomy.definitions[iri]:
            try:
                way = both(self.of(term, variable) for term in (*above, axiom.object))
                if sum(1 for _ in e.walk(way)) > DEFINITION_LIMIT:
                    raise UnmappedError(f"with other definitions filled in, it has over {DEFINITION_LIMIT} parts")
                ways.append(shallow(way))
            except UnmappedError as error:
                account.weakened(axiom, f"only an object's own class puts it in this one, as {error}")
                continue
            starts = [*parts_of(axiom.object, "and"), *self._implied(axiom.object)]
            members = parts_of(axiom.object, "or")
            if any(
                not any(taxonomy.is_below(s, c) for s in starts) and not all(taxonomy.is_below(m, c) for m in members)
                for c in above
            ):
                account.weakened(
                    axiom, "an object has one class, so the definition applies only within the class's parents"
                )
        condition = either(ways)
        return None if condition == FALSE else Definition(base=variable.type, variable=FIRST, condition=condition)

    def _implied(self, term: Term) -> list[Term]:
        uses = (part for part in parts_of(term, "and") if isinstance(part, Restriction) and part.is_mandatory())
        return [domain for use in uses for domain in self._analysis.roles.sure_domains(use.role)]


def _next(name: str) -> str:
    return {FIRST: "?y", "?y": "?z"}.get(name, f"{name}z")
