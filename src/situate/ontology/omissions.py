"""Lists the axioms that no part of the mapping reads. Each part lists by itself those that it reads and gives up on."""

from situate.ontology.axioms import EXTREME_PROPERTIES, MISPLACED, TRAITS, Axiom
from situate.ontology.features import OUTSIDE, Features
from situate.ontology.survey import Survey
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


def list_omissions(survey: Survey, features: Features) -> None:
    for axiom in survey.axioms:
        if axiom.predicate in _NO_READING:
            survey.account.left_out(axiom, _NO_READING[axiom.predicate])
        elif axiom.predicate == "rdf:type":
            _type(axiom, survey, features)
        elif axiom.predicate in _RELATIONS:
            _relation(axiom, survey, features)
        elif axiom.predicate in ("rdfs:domain", "rdfs:range"):
            _end(axiom, survey)
        elif axiom.predicate in EXTREME_PROPERTIES:
            survey.account.left_out(axiom, _EXTREME)
        elif not is_standard(axiom.predicate) and axiom.predicate not in survey.entities.annotation_properties:
            survey.account.left_out(axiom, ANONYMOUS)  # assertions of named subjects are in `about`
    for (subject, predicate), values in survey.axioms.about.items():
        if reason := _why_unread(subject, predicate, survey):
            for value in values:
                survey.account.left_out(Axiom(subject, predicate, (value,)), reason)


def _type(axiom: Axiom, survey: Survey, features: Features) -> None:
    subject, type = axiom.subject, axiom.object
    reason = ""
    if type == "owl:ReflexiveProperty":
        reason = "it would link every object to itself; write 'a == b or a rel b' where that is meant"
    elif type in TRAITS:
        if subject in EXTREME_PROPERTIES:
            reason = _EXTREME
        elif subject not in survey.property_names:
            reason = OUTSIDE
        elif type != "owl:FunctionalProperty" and (subject in features.attributes or subject in features.parameters):
            reason = "only a reference can have this rule"
    elif not isinstance(subject, str):
        reason = ANONYMOUS
    elif type == NOTHING or (isinstance(type, str) and is_datatype(type)):
        reason = f"no object can be in {type}"
    if reason:
        survey.account.left_out(axiom, reason)


def _relation(axiom: Axiom, survey: Survey, features: Features) -> None:
    ends = [axiom.subject, axiom.object]
    names = [end.property if isinstance(end, Inverse) else end for end in ends]
    is_inclusion = axiom.predicate == "rdfs:subPropertyOf"
    if is_inclusion and (str(names[0]).startswith("owl:bottom") or str(names[1]).startswith("owl:top")):
        return  # true of every property
    if any(name in EXTREME_PROPERTIES for name in names):
        survey.account.left_out(axiom, _EXTREME)
    elif any(name in features.attributes for name in (names[:1] if is_inclusion else names)):
        survey.account.weakened(axiom, "the attribute takes the other's domain and range, but their values are apart")
    elif any(isinstance(end, Inverse) and not features.reference(end) for end in ends):
        survey.account.weakened(axiom, "an inverse that has no name passes on its domain and range, but no links")
    elif names[0] not in features.references and not _is_annotation(names[0], survey):
        survey.account.left_out(axiom, OUTSIDE)
    elif any(name in features.references for name in names) and not all(name in features.references for name in names):
        survey.account.weakened(axiom, "the other is no reference: its domain and range are passed on, but no links")


def _is_annotation(term: Term, survey: Survey) -> bool:
    return term in survey.entities.annotation_properties or (isinstance(term, str) and is_standard(term))


def _end(axiom: Axiom, survey: Survey) -> None:
    if axiom.subject in EXTREME_PROPERTIES:
        survey.account.left_out(axiom, _EXTREME)
    elif not isinstance(axiom.subject, str):
        survey.account.left_out(axiom, "a property needs a name")


def _why_unread(subject: str, predicate: str, survey: Survey) -> str:
    """Nothing for a fact, which is read with its individual, and for an annotation."""
    if predicate == "situate:code":
        return "operations and OCL are not run; state it in a .scn file"
    if predicate in survey.property_names or _is_annotation(predicate, survey) or predicate.startswith("situate:"):
        return ""
    is_term = subject in survey.class_names or subject in survey.property_names or _is_annotation(subject, survey)
    if is_term and subject not in survey.individual_names:
        return ""  # whatever else is said of a class or a property is an annotation
    return "the property is not declared"
