"""Maps properties to attributes, references, and the parameters of messages and actions.

A data property becomes an attribute, and so does an object property that leads to an enumeration of individuals. Any
other object property becomes a reference. A property whose domain is a message or an action is a parameter of that.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable
from dataclasses import replace

from situate.base.diagnostic import InputError
from situate.base.units import parse_unit
from situate.model.expression import BUILT_IN_ATTRIBUTES
from situate.model.metamodel import Attribute, Enumeration, Parameter, Reference, Signal
from situate.ontology.analysis import OntologyAnalysis
from situate.ontology.axioms import Axiom
from situate.ontology.classes import SIGNALS, Classes, ClassUnion
from situate.ontology.datatypes import as_type
from situate.ontology.names import UsedNames, common_ancestor
from situate.ontology.terms import (
    VALUE_TYPES,
    Data,
    Inverse,
    Role,
    Term,
    expanded,
    inverted,
    listed,
    parts_of,
    subterms,
)

OUTSIDE = "it concerns a class, property or individual that is not in the metamodel"


class Features:
    """`attributes` and `references` are by IRI, and hold those that the picked classes can use."""

    def __init__(self, analysis: OntologyAnalysis, classes: Classes, exclude: Container[str]) -> None:
        self._analysis = analysis
        self._classes = classes
        self._roles = analysis.roles
        self.attributes: dict[str, Attribute] = {}
        self.references: dict[str, Reference] = {}
        self.enumerations: dict[str, Enumeration] = {}
        self.parameters: set[str] = set()  # the properties of messages and actions
        self.members: dict[Term, tuple[Term, ...]] = dict(analysis.value_sets)  # of the classes that are enumerations
        self._enumerated: dict[Term, str] = {}  # the name of each range's enumeration
        self._taken = UsedNames(analysis.class_names.values())
        # By signal, each with its position.
        self._parameters: dict[str, list[tuple[float, Parameter]]] = defaultdict(list)
        for iri, name in sorted(analysis.property_names.items(), key=lambda item: item[::-1]):
            if name not in exclude and expanded(iri) not in exclude:
                self._add(iri, name)
        self._relate()
        self._check_shared_names()
        self.signals = sorted(map(self._signal, classes.signals), key=lambda signal: signal.name)

    def value_of(self, term: Term) -> Data:
        """An individual of an enumeration stands for its name."""
        return term if isinstance(term, Data) else Data(self._analysis.namer.spelling(str(term)))

    def reference(self, role: Term) -> Reference | None:
        """The reference that holds just where the role does."""
        equals = self._roles.equivalents(role) if isinstance(role, Role) else []
        return next((self.references[other] for other in equals if other in self.references), None)

    def _add(self, iri: str, name: str) -> None:
        analysis = self._analysis
        canonical = analysis.taxonomy.canonical
        targets = [canonical.get(term, term) for term in self._roles.domains(inverted(iri))]
        is_data_property = iri in analysis.entities.data_properties
        holds_values = is_data_property or any(target in self.members for target in targets)
        owners: list[str] = []
        for term in self._roles.domains(iri):
            owners += [canonical.get(part, "") for part in parts_of(term, "or")]
        signals = [owner for owner in owners if owner in self._classes.signals or owner in SIGNALS]
        is_only_parameter = bool(signals) and len(signals) == len(owners)
        domain = () if is_only_parameter else self._ends(iri, "rdfs:domain")
        range = () if holds_values else self._ends(inverted(iri), "rdfs:range")
        attribute = self._attribute(iri, name, domain, targets) if holds_values and (domain or signals) else None
        for signal in signals:
            self._parameters[signal].append(self._parameter(iri, attribute, range))
        if signals:
            self.parameters.add(iri)
            self._list_unchecked_ranges(iri, attribute)
        if attribute and domain:
            self.attributes[iri] = attribute
            if not self._roles.inherits(iri, "Functional") and not self._is_single(iri):
                kind = "owl:DatatypeProperty" if is_data_property else "owl:ObjectProperty"
                reason = "an attribute holds one value, though the property is not functional"
                analysis.account.weakened(Axiom(iri, "rdf:type", (kind,)), reason)
        elif domain and range:
            self.references[iri] = Reference(**analysis.naming(name, iri), domain=domain, range=range)
        elif not signals:
            reason = "its domain or range is not in the metamodel"
            analysis.account.left_out(Axiom(iri, "rdf:type", ("rdf:Property",)), reason)

    def _list_unchecked_ranges(self, iri: str, attribute: Attribute | None) -> None:
        """A parameter has a type or a class, and no constraint."""
        for term in self._roles.domains(inverted(iri)):
            if attribute:
                is_whole = bool(attribute.enumeration) or isinstance(self._analysis.datatypes.resolved(term), str)
            else:
                is_whole = isinstance(term, str) and self._classes.is_exact(term)
            if not is_whole:
                reason = "a parameter of a message or an action has only a type or a class"
                self._analysis.account.weakened(Axiom(iri, "rdfs:range", (term,)), reason)

    def _is_single(self, iri: str) -> bool:
        """Whether some restriction allows the property one value at most."""
        uses = self._analysis.entities.restrictions.get(iri, ())
        return any(use.kind in ("max", "exactly") and use.count == 1 for use in uses)

    def _ends(self, role: Role, predicate: str) -> ClassUnion:
        """The classes at which links of the role can start."""
        classes = self._classes
        iri = role.property if isinstance(role, Inverse) else role
        own = self._roles.domains(role, inherited=False)
        terms = self._roles.domains(role)
        if not all(map(classes.bound, terms)):
            return ()
        ends = classes.common(map(classes.bound, own))
        if not ends:  # OWL means their intersection, but authors who list several often mean any of them
            ends = classes.bound_of_any(own)
            for term in own:
                reason = "no class lies in all of the property's domains or ranges, so their union is taken"
                self._analysis.account.weakened(Axiom(iri, predicate, (term,)), reason)
        inherited = [term for term in terms if term not in own]
        for term in inherited:
            if narrower := classes.common([ends, classes.bound(term)]):
                ends = narrower
            else:
                reason = "it comes from a superproperty, and no class lies in both it and the property's own"
                self._analysis.account.left_out(Axiom(iri, predicate, (term,)), reason)
        return ends

    def _attribute(self, iri: str, name: str, domain: ClassUnion, targets: list[Term]) -> Attribute:
        analysis = self._analysis
        datatypes = analysis.datatypes
        attribute = Attribute(**analysis.naming(name, iri), domain=domain)
        if iri in analysis.entities.object_properties:
            return replace(attribute, enumeration=self._enumeration(targets[0], self.members[targets[0]], iri))
        type = "real" if name in BUILT_IN_ATTRIBUTES else datatypes.type_of(iri)
        if type is None:
            reason = "nothing tells its type, so it holds text"
            analysis.account.weakened(Axiom(iri, "rdfs:range", ("rdfs:Literal",)), reason)
        for target in targets:
            resolved = datatypes.resolved(target)
            if type == "string" and listed(resolved) and not attribute.enumeration:
                attribute = replace(attribute, enumeration=self._enumeration(target, listed(resolved), iri))
            elif type in ("integer", "real") and listed(resolved):
                found = (as_type(data, type) for data in listed(resolved) if isinstance(data, Data))
                numbers = sorted({one for one in found if isinstance(one, int | float)})
                attribute = replace(attribute, numbers=attribute.numbers or tuple(numbers))
            elif type == "string" and any(map(_is_other_than_text, subterms(resolved))):
                reason = "values of this datatype are held as text"
                analysis.account.weakened(Axiom(iri, "rdfs:range", (target,)), reason)
        low, high = datatypes.bounds(iri)
        defaults = [data for data in analysis.axioms.about.get((iri, "situate:default"), ()) if isinstance(data, Data)]
        default = as_type(defaults[0], type or "string") if defaults else None
        return replace(attribute, type=type or "string", minimum=low, maximum=high, default=default)

    def _enumeration(self, term: Term, members: tuple[Term, ...], property: str) -> str:
        """Its name. One that has none in the ontology is named after the property that first uses it."""
        if term not in self._enumerated:
            values = tuple(sorted({str(self.value_of(member).value) for member in members}))
            if isinstance(term, str):
                naming = self._analysis.naming(
                    self._analysis.class_names[term], *self._analysis.taxonomy.members.get(term, [term])
                )
            else:
                name = self._analysis.property_names[property]
                naming = self._analysis.naming(self._taken.claim(name[0].upper() + name[1:]), property)
            self._enumerated[term] = naming["name"]
            self.enumerations[naming["name"]] = Enumeration(**naming, values=values)
        return self._enumerated[term]

    def _parameter(self, iri: str, attribute: Attribute | None, range: ClassUnion) -> tuple[float, Parameter]:
        axioms = self._analysis.axioms
        name = self._analysis.property_names[iri]
        unit = axioms.text(iri, "situate:unit")
        # Parameters without a position come last.
        position = as_type(Data(axioms.text(iri, "situate:position") or 1e9), "real")
        if position is None:
            raise InputError.at(axioms.place(iri), f"the situate:position of '{name}' is no number")
        if parse_unit(unit) is None:
            raise InputError.at(axioms.place(iri), f"the situate:unit of '{name}' is unknown: '{unit}'")
        if attribute:
            return float(position), Parameter(name, attribute.type, False, unit, attribute.enumeration, attribute.iris)
        return float(position), Parameter(name, common_ancestor(self._classes.tree, range), True, iris=(expanded(iri),))

    def _signal(self, iri: str) -> Signal:
        analysis = self._analysis
        above = analysis.taxonomy.ancestors[iri]
        found: set[tuple[float, Parameter]] = set()
        for owner in above:  # a signal inherits the parameters of those above it
            found.update(self._parameters.get(owner, ()))
        for below, term, axiom in analysis.taxonomy.inclusions:
            if below == iri and not isinstance(term, str):
                analysis.account.left_out(
                    Axiom(below, "rdfs:subClassOf", (term,)), "messages and actions have no constraints", axiom
                )
        return Signal(
            **analysis.naming(analysis.class_names[iri], *analysis.taxonomy.members[iri]),
            kind="message" if "situate:Message" in above else "action",
            parameters=tuple(parameter for _, parameter in sorted(found, key=lambda pair: (pair[0], pair[1].name))),
        )

    def _relate(self) -> None:
        """Adds the rules between references."""
        roles = self._roles
        account = self._analysis.account
        chains: dict[Term, list[tuple[str, ...]]] = defaultdict(list)
        for axiom in self._analysis.axioms.having("owl:propertyChainAxiom"):
            row = tuple(found.name for found in map(self.reference, axiom.objects) if found)
            if len(row) == len(axiom.objects) and axiom.subject in self.references:
                chains[axiom.subject].append(row)
            else:
                account.left_out(axiom, "each step of a chain must be a reference, or an inverse that has a name")
        self._widen()
        for iri, reference in self.references.items():
            equals = roles.equivalents(iri)
            inverses = set(self._names_of(map(inverted, equals), besides=iri))
            above = self._names_of(roles.above(iri), besides=iri)
            self.references[iri] = replace(
                reference,
                functional=roles.inherits(iri, "Functional"),
                inverse_functional=roles.inherits(iri, "InverseFunctional"),
                symmetric=inverted(iri) in equals,
                asymmetric=roles.inherits(iri, "Asymmetric"),
                irreflexive=roles.inherits(iri, "Irreflexive") or roles.inherits(iri, "Asymmetric"),
                transitive=any(roles.has(role, "Transitive") for role in equals),
                inverses=tuple(sorted(inverses)),
                parents=tuple(sorted(above)),
                chains=tuple(sorted(chains[iri])),
            )

    def _names_of(self, roles: Iterable[Role], besides: str) -> list[str]:
        """Of those that are references."""
        return [self.references[role].name for role in roles if role != besides and role in self.references]

    def _widen(self) -> None:
        """Where an ontology's domains are at odds, an implied link must still fit the reference that it is of."""

        def include(role: Term, domain: ClassUnion, range: ClassUnion) -> None:
            if isinstance(role, Inverse):
                role, domain, range = role.property, range, domain
            if known := self.references.get(str(role)):
                highest = self._classes.highest
                wider = replace(known, domain=highest(known.domain + domain), range=highest(known.range + range))
                self.references[str(role)] = wider

        for iri, reference in list(self.references.items()):
            for role in self._roles.above(iri):
                include(role, reference.domain, reference.range)
        for axiom in self._analysis.axioms.having("owl:propertyChainAxiom"):
            whole, first, last = map(self.reference, (axiom.subject, axiom.object, axiom.objects[-1]))
            if whole and first and last and isinstance(axiom.subject, Role):
                starts = tuple(name for name in first.domain if not self._classes.common([(name,), whole.domain]))
                ends = tuple(name for name in last.range if not self._classes.common([(name,), whole.range]))
                for role in self._roles.above(axiom.subject):
                    include(role, starts, ends)

    def _check_shared_names(self) -> None:
        """Attributes may share a name, as they do in Ecore, as long as no class has two of them."""
        counts = Counter(one.name for one in self.attributes.values())
        holders: dict[tuple[str, str], str] = {}  # the IRI, by class and name
        for iri, attribute in self.attributes.items():
            if counts[attribute.name] == 1 or attribute.name in BUILT_IN_ATTRIBUTES:
                continue
            for owner in attribute.domain:
                for name in self._classes.tree.descendants(owner):
                    if holders.setdefault((name, attribute.name), iri) != iri:
                        message = f"the class '{name}' has two attributes named '{attribute.name}'"
                        raise InputError.at(self._analysis.axioms.place(iri), message, "rename one of them")


def _is_other_than_text(term: Term) -> bool:
    """Whether it names a datatype such as xsd:dateTime."""
    return isinstance(term, str) and VALUE_TYPES.get(term) != "string" and term != "rdfs:Literal"
