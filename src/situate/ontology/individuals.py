"""Maps named individuals, with the values and links that are asserted of them."""

from collections import defaultdict
from dataclasses import replace
from itertools import chain

from situate.model.expression import Value
from situate.model.metamodel import ROOT, Individual
from situate.ontology.analysis import OntologyAnalysis
from situate.ontology.axioms import Axiom
from situate.ontology.classes import Classes
from situate.ontology.datatypes import value_for
from situate.ontology.features import OUTSIDE, Features
from situate.ontology.omissions import ANONYMOUS
from situate.ontology.terms import Data, Restriction, Term, inverted, listed, parts_of


def map_individuals(analysis: OntologyAnalysis, classes: Classes, features: Features) -> dict[Term, Individual]:
    """By IRI. The members of an enumeration are values, and not among them."""
    values = set(chain.from_iterable(features.members.values()))
    stated, facts = _types_and_facts(analysis)
    implied = _implied_types(analysis, facts)
    taxonomy = analysis.taxonomy
    found: dict[Term, Individual] = {}
    for iri, name in sorted(analysis.individual_names.items(), key=lambda item: item[1]):
        if iri in values:
            continue
        types = stated.get(iri, [])
        heads = [taxonomy.canonical.get(type, "") for type in types]
        # A domain may narrow the stated class down, but not overrule it.
        narrower = []
        for term in implied.get(iri, ()):
            if all(taxonomy.is_below(term, head) for head in heads):
                narrower.append(term)
        if type := _type(analysis, classes, iri, types + narrower):
            found[iri] = Individual(**analysis.naming(name, iri), type=type)
    for subject, axioms in facts.items():
        if subject in found:
            found[subject] = _with_facts(found[subject], axioms, found, analysis, classes, features)
            continue
        is_individual = subject in analysis.individual_names
        reason = OUTSIDE if is_individual else "only individuals have values and links, and the subject is none"
        for axiom in axioms:
            analysis.account.left_out(axiom, reason)
    return found


def _types_and_facts(analysis: OntologyAnalysis) -> tuple[dict[Term, list[Term]], dict[str, list[Axiom]]]:
    """The named classes of each individual, and its facts. A type such as `colour value red` is one more fact."""
    facts = {subject: list(axioms) for subject, axioms in analysis.facts.items()}
    stated: dict[Term, list[Term]] = {}
    for subject, types in analysis.types.items():
        if not isinstance(subject, str):
            continue  # anonymous, and so among the omissions
        for part in chain.from_iterable(parts_of(type, "and") for type in types):
            if isinstance(part, str):
                stated.setdefault(subject, []).append(part)
            elif isinstance(part, Restriction) and _states_one_value(part):
                facts.setdefault(subject, []).append(Axiom(subject, part.property, listed(part.filler)))
            else:
                reason = "an individual's type must be a named class"
                analysis.account.left_out(Axiom(subject, "rdf:type", (part,)), reason)
    return stated, facts


def _states_one_value(restriction: Restriction) -> bool:
    return restriction.kind == "some" and len(listed(restriction.filler)) == 1 and isinstance(restriction.role, str)


def _implied_types(analysis: OntologyAnalysis, facts: dict[str, list[Axiom]]) -> dict[Term, list[Term]]:
    """By the domains and ranges of the properties that each individual is used with."""
    domains = analysis.roles.sure_domains
    implied: dict[Term, list[Term]] = defaultdict(list)
    for fact in chain.from_iterable(facts.values()):
        implied[fact.subject] += domains(fact.predicate)
        implied[fact.object] += domains(inverted(fact.predicate))
    for use in chain.from_iterable(analysis.entities.restrictions.values()):
        if use.kind == "some":
            for member in listed(use.filler):
                implied[member] += domains(inverted(use.role))
    return implied


def _type(analysis: OntologyAnalysis, classes: Classes, iri: str, types: list[Term]) -> str | None:
    """The one class of an individual that is said to be in all these: at best one below all, or else one of them."""
    named: dict[str, Term] = {}
    for type in types:
        name = classes.name(type)
        if name and name != ROOT:
            named[name] = type
    above_another: set[str] = set()
    for name in named:
        above_another |= classes.tree.ancestors(name) - {name}
    lowest = sorted(named.keys() - above_another)
    lowest.sort(key=lambda name: classes.is_defined(named[name]))  # a defined class may still hold by its definition
    below_all = classes.common((name,) for name in lowest)
    usable = [name for name in (*below_all, *lowest) if name != ROOT]
    chosen = next((name for name in usable if not classes.tree.classes[name].abstract), None)
    if chosen is None:
        reason = "an object needs a class of the metamodel that is not abstract"
        stated = [type for type in types if type in analysis.types.get(iri, ())]
        for type in stated or types[:1] or ["owl:NamedIndividual"]:
            analysis.account.left_out(Axiom(iri, "rdf:type", (type,)), reason)
        return None
    for type in analysis.types.get(iri, ()):
        if isinstance(type, str) and not classes.name(type):
            analysis.account.left_out(Axiom(iri, "rdf:type", (type,)), OUTSIDE)
    for name in lowest:
        if not classes.tree.is_a(chosen, name):
            analysis.account.left_out(Axiom(iri, "rdf:type", (named[name],)), f"an object has one class, here {chosen}")
    return chosen


def _with_facts(
    individual: Individual,
    facts: list[Axiom],
    individuals: dict[Term, Individual],
    analysis: OntologyAnalysis,
    classes: Classes,
    features: Features,
) -> Individual:
    values: dict[str, Value] = {}
    links: dict[tuple[str, str], None] = {}
    for fact in facts:
        attribute = features.attributes.get(fact.predicate)
        reference = features.references.get(fact.predicate)
        feature = attribute or reference
        target = individuals.get(fact.object)
        reason = ""
        if not isinstance(fact.object, str | Data):
            reason = ANONYMOUS
        elif not feature or (reference and not target):
            reason = OUTSIDE
        elif not classes.tree.is_a(individual.type, *feature.domain):
            reason = "the individual's class is not in the property's domain"
        elif attribute:
            value = value_for(features.value_of(fact.object), attribute, features.enumerations)
            if value is None:
                reason = "the value is not in the property's range"
            elif values.setdefault(attribute.name, value) != value:
                reason = "an attribute holds one value"
        elif reference and target:
            if not classes.tree.is_a(target.type, *reference.range):
                reason = "the target's class is not in the property's range"
            elif reference.functional and any(name == reference.name and end != target.name for name, end in links):
                reason = "the property is functional, and individuals with different names are different objects"
            else:
                links[reference.name, target.name] = None
        if reason:
            analysis.account.left_out(fact, reason)
    return replace(individual, values=dict(sorted(values.items())), links=tuple(sorted(links)))
