"""Lists the axioms that no part of the mapping reads. Each part lists by itself those that it reads and gives up on."""

from situate.ontology.analysis import OntologyAnalysis
from situate.ontology.axioms import EXTREME_PROPERTIES, MISPLACED, TRAITS, Axiom
from situate.ontology.features import OUTSIDE, Features
from situate.ontology.terms import NOTHING, Inverse, Term, is_datatype, is_standard

ANONYMOUS = "an individual needs a name"

_NO_READING = {
    "owl:hasKey": "keys are not kept: objects are told apart by their ids",
    "owl:sameAs": "individuals with different names are different objects",
    "owl:NegativePropertyAssertion": "an individual holds what is asserted of it, and a test may add to that",
    "swrl:Imp": "rules are not run; state it as a relation or a constraint in a .scn file",
    **dict.fromkeys(MISPLACED, "it is a part of a restriction, a group or a rule, and stands outside any"),
}
_RELATIONS = ("rdfs:subPropertyOf", "owl:equivalentProperty", "owl:inverseOf")
_EXTREME = "OWL's top and bottom properties are not in the metamodel"


def list_omissions(analysis: OntologyAnalysis, features: Features) -> None:
    for axiom in analysis.axioms:
        if axiom.predicate in _NO_READING:
            analysis.account.left_out(axiom, _NO_READING[axiom.predicate])
        elif axiom.predicate == "rdf:type":
            _check_type(axiom, analysis, features)
        elif axiom.predicate in _RELATIONS:
            _check_relation(axiom, analysis, features)
        elif axiom.predicate in ("rdfs:domain", "rdfs:range"):
            _check_domain_or_range(axiom, analysis)
        elif axiom.predicate in EXTREME_PROPERTIES:
            analysis.account.left_out(axiom, _EXTREME)
        elif not is_standard(axiom.predicate) and axiom.predicate not in analysis.entities.annotation_properties:
            analysis.account.left_out(axiom, ANONYMOUS)  # assertions of named subjects are in `about`
    for (subject, predicate), values in analysis.axioms.about.items():
        if reason := _why_unread(subject, predicate, analysis):
            for value in values:
                analysis.account.left_out(Axiom(subject, predicate, (value,)), reason)


def _check_type(axiom: Axiom, analysis: OntologyAnalysis, features: Features) -> None:
    subject, type = axiom.subject, axiom.object
    reason = ""
    if type == "owl:ReflexiveProperty":
        reason = "it would link every object to itself; write 'a == b or a rel b' where that is meant"
    elif type in TRAITS:
        if subject in EXTREME_PROPERTIES:
            reason = _EXTREME
        elif subject not in analysis.property_names:
            reason = OUTSIDE
        elif type != "owl:FunctionalProperty" and (subject in features.attributes or subject in features.parameters):
            reason = "only a reference can have this rule"
    elif not isinstance(subject, str):
        reason = ANONYMOUS
    elif type == NOTHING or (isinstance(type, str) and is_datatype(type)):
        reason = f"no object can be in {type}"
    if reason:
        analysis.account.left_out(axiom, reason)


def _check_relation(axiom: Axiom, analysis: OntologyAnalysis, features: Features) -> None:
    ends = [axiom.subject, axiom.object]
    names = [end.property if isinstance(end, Inverse) else end for end in ends]
    is_inclusion = axiom.predicate == "rdfs:subPropertyOf"
    if is_inclusion and (str(names[0]).startswith("owl:bottom") or str(names[1]).startswith("owl:top")):
        return  # true of every property
    if any(name in EXTREME_PROPERTIES for name in names):
        analysis.account.left_out(axiom, _EXTREME)
    elif any(name in features.attributes for name in (names[:1] if is_inclusion else names)):
        analysis.account.weakened(axiom, "the attribute takes the other's domain and range, but their values are apart")
    elif any(isinstance(end, Inverse) and not features.reference(end) for end in ends):
        analysis.account.weakened(axiom, "an inverse that has no name passes on its domain and range, but no links")
    elif names[0] not in features.references and not _is_annotation(names[0], analysis):
        analysis.account.left_out(axiom, OUTSIDE)
    elif any(name in features.references for name in names) and not all(name in features.references for name in names):
        analysis.account.weakened(axiom, "the other is no reference: its domain and range are passed on, but no links")


def _is_annotation(term: Term, analysis: OntologyAnalysis) -> bool:
    return term in analysis.entities.annotation_properties or (isinstance(term, str) and is_standard(term))


def _check_domain_or_range(axiom: Axiom, analysis: OntologyAnalysis) -> None:
    if axiom.subject in EXTREME_PROPERTIES:
        analysis.account.left_out(axiom, _EXTREME)
    elif not isinstance(axiom.subject, str):
        analysis.account.left_out(axiom, "a property needs a name")


def _why_unread(subject: str, predicate: str, analysis: OntologyAnalysis) -> str:
    """Nothing for a fact, which is read with its individual, and for an annotation."""
    if predicate == "situate:code":
        return "operations and OCL are not run; state it in a .scn file"
    if predicate in analysis.property_names or _is_annotation(predicate, analysis) or predicate.startswith("situate:"):
        return ""
    is_term = subject in analysis.class_names or subject in analysis.property_names or _is_annotation(subject, analysis)
    if is_term and subject not in analysis.individual_names:
        return ""  # whatever else is said of a class or a property is an annotation
    return "the property is not declared"
