"""Maps properties to attributes, references, and the parameters of messages and actions."""

from collections import Counter, defaultdict
from collections.abc import Container
from dataclasses import replace

from situate.base.diagnostic import InputError
from situate.base.units import parse_unit
from situate.model.expression import BUILT_IN_ATTRIBUTES
from situate.model.metamodel import Attribute, Enumeration, Parameter, Reference, Signal
from situate.ontology.analysis import OntologyAnalysis
from situate.ontology.axioms import Axiom
from situate.ontology.classes import Classes, ClassUnion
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
        self._analysis, self._classes, self._roles = analysis, classes, analysis.roles
        self.attributes: dict[str, Attribute] = {}
        self.references: dict[str, Reference] = {}
        self.enumerations: dict[str, Enumeration] = {}
        self.parameters: set[str] = set()  # the properties of messages and actions
        self.members: dict[Term, tuple[Term, ...]] = dict(analysis.value_sets)
        self._enumerated: dict[Term, str] = {}
        self._taken = UsedNames(analysis.class_names.values())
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
        analysis, canonical = self._analysis, self._analysis.taxonomy.canonical
        targets = [canonical.get(term, term) for term in self._roles.domains(inverted(iri))]
        is_data = iri in analysis.entities.data_properties or any(target in self.members for target in targets)
        owners = [canonical.get(part, "") for term in self._roles.domains(iri) for part in parts_of(term, "or")]
        signals = [
            owner
            for owner in owners
            if owner in self._classes.signals or owner in ("situate:Message", "situate:Action")
        ]
        domain = self._ends(iri, "rdfs:domain") if not signals or len(signals) < len(owners) else ()
        range = () if is_data else self._ends(inverted(iri), "rdfs:range")
        attribute = self._attribute(iri, name, domain, targets) if is_data and (domain or signals) else None
        for signal in signals:
            self._parameters[signal].append(self._parameter(iri, attribute, range))
        if signals:
            self.parameters.add(iri)
            self._list_unchecked_ranges(iri, attribute)
        if attribute and domain:
            self.attributes[iri] = attribute
            if not self._roles.inherits(iri, "Functional") and not self._is_single(iri):
                axiom = Axiom(
                    iri,
                    "rdf:type",
                    ("owl:DatatypeProperty" if iri in analysis.entities.data_properties else "owl:ObjectProperty",),
                )
                analysis.account.weakened(axiom, "an attribute holds one value, though the property is not functional")
        elif domain and range:
            self.references[iri] = Reference(**analysis.naming(name, iri), domain=domain, range=range)
        elif not signals:
            analysis.account.left_out(
                Axiom(iri, "rdf:type", ("rdf:Property",)), "its domain or range is not in the metamodel"
            )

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
        uses = self._analysis.entities.restrictions.get(iri, ())
        return any(use.kind in ("max", "exactly") and use.count == 1 for use in uses)

    def _ends(self, role: Role, predicate: str) -> ClassUnion:
        """The classes at which links of the role can start."""
        classes, iri = self._classes, role.property if isinstance(role, Inverse) else role
        own, terms = self._roles.domains(role, inherited=False), self._roles.domains(role)
        if not all(map(classes.bound, terms)):
            return ()
        if not (ends := classes.common(map(classes.bound, own))):
            ends = classes.highest(name for term in own for name in classes.bound(term))
            for term in own:
                reason = "no class lies in all of the property's domains or ranges, so their union is taken"
                self._analysis.account.weakened(Axiom(iri, predicate, (term,)), reason)
        for term in (term for term in terms if term not in own):
            if narrower := classes.common([ends, classes.bound(term)]):
                ends = narrower
            else:
                reason = "it comes from a superproperty, and no class lies in both it and the property's own"
                self._analysis.account.left_out(Axiom(iri, predicate, (term,)), reason)
        return ends

    def _attribute(self, iri: str, name: str, domain: ClassUnion, targets: list[Term]) -> Attribute:
        analysis, datatypes = self._analysis, self._analysis.datatypes
        attribute = Attribute(**analysis.naming(name, iri), domain=domain)
        if iri in analysis.entities.object_properties:
            return replace(attribute, enumeration=self._enumeration(targets[0], self.members[targets[0]], iri))
        type = "real" if name in BUILT_IN_ATTRIBUTES else datatypes.type_of(iri)
        if type is None:
            analysis.account.weakened(
                Axiom(iri, "rdfs:range", ("rdfs:Literal",)), "nothing tells its type, so it holds text"
            )
        for target in targets:
            resolved = datatypes.resolved(target)
            if type == "string" and listed(resolved) and not attribute.enumeration:
                attribute = replace(attribute, enumeration=self._enumeration(target, listed(resolved), iri))
            elif type in ("integer", "real") and listed(resolved):
                found = (as_type(data, type) for data in listed(resolved) if isinstance(data, Data))
                numbers = sorted({one for one in found if isinstance(one, int | float)})
                attribute = replace(attribute, numbers=attribute.numbers or tuple(numbers))
            elif any(
                isinstance(t, str) and VALUE_TYPES.get(t) != type == "string" and t != "rdfs:Literal"
                for t in subterms(resolved)
            ):
                analysis.account.weakened(
                    Axiom(iri, "rdfs:range", (target,)), "values of this datatype are held as text"
                )
        low, high = datatypes.bounds(iri)
        defaults = [d for d in analysis.axioms.about.get((iri, "situate:default"), ()) if isinstance(d, Data)]
        default = as_type(defaults[0], type or "string") if defaults else None
        return replace(attribute, type=type or "string", minimum=low, maximum=high, default=default)

    def _enumeration(self, term: Term, members: tuple[Term, ...], property: str) -> str:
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
        axioms, name = self._analysis.axioms, self._analysis.property_names[iri]
        unit = axioms.text(iri, "situate:unit")
        position = as_type(Data(axioms.text(iri, "situate:position") or 1e9), "real")
        if position is None:
            raise InputError.at(axioms.place(iri), f"the situate:position of '{name}' is no number")
        if parse_unit(unit) is None:
            raise InputError.at(axioms.place(iri), f"the situate:unit of '{name}' is unknown: '{unit}'")
        if attribute:
            return float(position), Parameter(name, attribute.type, False, unit, attribute.enumeration, attribute.iris)
        return float(position), Parameter(name, common_ancestor(self._classes.tree, range), True, iris=(expanded(iri),))

    def _signal(self, iri: str) -> Signal:
        analysis, above = self._analysis, self._analysis.taxonomy.ancestors[iri]
        found = {pair for owner in above for pair in self._parameters.get(owner, ())}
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
        roles, account = self._roles, self._analysis.account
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
            inverses = {self.references[r].name for r in map(inverted, equals) if r != iri and r in self.references}
            above = [self.references[r].name for r in roles.above(iri) if r != iri and r in self.references]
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

    def _widen(self) -> None:
        """Where an ontology's domains are at odds, an implied link must still fit the reference that it is of."""

        def include(role: Term, domain: ClassUnion, range: ClassUnion) -> None:
            iri, step = (role.property, -1) if isinstance(role, Inverse) else (str(role), 1)
            if known := self.references.get(iri):
                domain, range = (domain, range)[::step]
                ends = [self._classes.highest(union) for union in (known.domain + domain, known.range + range)]
                self.references[iri] = replace(known, domain=ends[0], range=ends[1])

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
        counts, holders = Counter(one.name for one in self.attributes.values()), dict[tuple[str, str], str]()
        for iri, attribute in self.attributes.items():
            if counts[attribute.name] > 1 and attribute.name not in BUILT_IN_ATTRIBUTES:
                for name in (below for owner in attribute.domain for below in self._classes.tree.descendants(owner)):
                    if holders.setdefault((name, attribute.name), iri) != iri:
                        message = f"the class '{name}' has two attributes named '{attribute.name}'"
                        raise InputError.at(self._analysis.axioms.place(iri), message, "rename one of them")
