"""Reads data ranges: the type of value that they hold, and what they demand of a value."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from math import inf

from situate.model import expression as e
from situate.model.expression import Comparator, Expression, Value
from situate.model.metamodel import Attribute, Enumeration, ValueType
from situate.ontology.axioms import Axioms
from situate.ontology.constructs import NESTING_LIMIT
from situate.ontology.entities import Entities
from situate.ontology.folding import both, connected, either
from situate.ontology.roles import Roles
from situate.ontology.terms import (
    FACETS,
    INTEGER_BOUNDS,
    THING,
    VALUE_TYPES,
    Compound,
    Data,
    Facets,
    Opaque,
    Term,
    UnmappedError,
    combined,
    inverted,
    listed,
    literal,
    local_name,
    parts_of,
)

DATATYPE_LIMIT = 200
"""Parts, with other datatypes filled in. Datatypes that use each other twice double in size."""

_LARGEST = 1e100  # tests go past a bound, and must still fit a float
_INFINITIES = {"inf": inf, "+inf": inf, "-inf": -inf, "infinity": inf, "-infinity": -inf}  # XSD's, and Java's
_ANY = (THING, "rdfs:Literal", "xsd:anySimpleType", "xsd:anyType")
_DATATYPES: dict[ValueType, str] = {"boolean": "xsd:boolean", "integer": "xsd:integer", "real": "xsd:double"}


def as_type(data: Data, type: ValueType) -> Value | None:
    """The literal as a value of an attribute. Authors often leave the datatype off a number."""
    if type == "string":
        return data.value if isinstance(data.value, str) else None
    text = str(data.value)
    value = literal(text.removesuffix(".0") if type == "integer" else text, _DATATYPES[type]).value
    return None if isinstance(value, str) or abs(value) > _LARGEST else value


def value_for(data: Data, attribute: Attribute, enumerations: Mapping[str, Enumeration]) -> Value | None:
    """The literal as a value that the attribute can hold."""
    value = as_type(data, attribute.type)
    if attribute.enumeration:
        return value if value in enumerations[attribute.enumeration].values else None
    if isinstance(value, int | float):
        low = -inf if attribute.minimum is None else attribute.minimum
        high = inf if attribute.maximum is None else attribute.maximum
        return value if low <= value <= high else None
    return value


class Datatypes:
    def __init__(self, axioms: Axioms, entities: Entities, roles: Roles) -> None:
        self._entities = entities
        self._roles = roles
        self._resolved: dict[str, Term] = {}
        self._equals: dict[Term, list[Term]] = defaultdict(list)
        for axiom in axioms.having("owl:equivalentClass"):
            self._equals[axiom.subject].append(axiom.object)
            self._equals[axiom.object].append(axiom.subject)
        self._values: dict[str, list[Term]] = {}
        for (_, predicate), values in axioms.about.items():
            self._values.setdefault(predicate, []).extend(values)

    def ranges(self, iri: str) -> list[Term]:
        """The terms that all values of a data property lie within."""
        parts: list[Term] = []
        for term in self._roles.domains(inverted(iri)):
            parts += parts_of(self.resolved(term), "and")
        return [part for part in parts if part not in _ANY]

    def type_of(self, iri: str) -> ValueType | None:
        """Where the range does not tell, the property's use does."""
        uses = [self.resolved(use.filler) for use in self._entities.restrictions.get(iri, ())]
        types = list(filter(None, (_type([term]) for term in self.ranges(iri))))
        if types:  # a value lies in all ranges, so the narrowest counts
            return "integer" if "integer" in types else types[0]
        return _type([*uses, *self._values.get(iri, ())])

    def bounds(self, iri: str) -> tuple[float | None, float | None]:
        """Those that come with XSD's integer types."""
        pairs = [INTEGER_BOUNDS.get(str(_underlying(term)), (None, None)) for term in self.ranges(iri)]
        lows = [low for low, _ in pairs if low is not None]
        highs = [high for _, high in pairs if high is not None]
        return max(lows, default=None), min(highs, default=None)

    def resolved(self, term: Term, depth: int = 0) -> Term:
        """The term with the definitions of named datatypes filled in."""
        match term:
            case str() if term in self._entities.datatypes:
                if term not in self._resolved:
                    # This is what the definition finds if it comes back to its own name.
                    self._resolved[term] = Opaque("a datatype that is defined by itself")
                    definition = self._definition(term)
                    if depth < NESTING_LIMIT:
                        filled = term if definition is None else self.resolved(definition, depth + 1)
                        too_large = Opaque(f"a datatype of more than {DATATYPE_LIMIT} parts")
                        self._resolved[term] = filled if _size(filled) <= DATATYPE_LIMIT else too_large
                return self._resolved[term]
            case Facets(datatype, facets):
                return Facets(self.resolved(datatype, depth + 1), facets)
            case Compound(operator, parts) if operator != "oneOf":
                return Compound(operator, tuple(self.resolved(part, depth + 1) for part in parts))
        return term

    def _definition(self, iri: str) -> Term | None:
        """All that is said to equal the datatype, or to equal another name for it."""
        names = {iri}
        definitions = []
        pending = [iri]
        while pending:
            for term in self._equals.get(pending.pop(), ()):
                if term not in self._entities.datatypes:
                    definitions.append(term)
                elif term not in names:
                    names.add(str(term))
                    pending.append(str(term))
        return combined("and", definitions) if definitions else None


def _size(term: Term) -> int:
    if isinstance(term, Facets):
        return 1 + _size(term.datatype)
    if isinstance(term, Compound) and not listed(term):
        return 1 + sum(map(_size, term.parts))
    return 1


def _underlying(term: Term) -> Term:
    return _underlying(term.datatype) if isinstance(term, Facets) else term


def _type(terms: Iterable[Term]) -> ValueType | None:
    """The one type that holds the values of all these."""
    types: set[ValueType | None] = set()
    for term in map(_underlying, terms):
        if isinstance(term, Compound) and term.operator != "not":
            types.add(_type(term.parts))
        else:
            name = term.datatype if isinstance(term, Data) else term
            if isinstance(name, str) and name not in _ANY:
                types.add(VALUE_TYPES.get(name, "string"))
    types.discard(None)
    if len(types) > 1:
        return "real" if types == {"integer", "real"} else "string"
    return next(iter(types), None)


def within(term: Term, read: e.Read, attribute: Attribute, values: frozenset[str]) -> Expression:
    """That a value, which is there, lies in a resolved data range. `values` are the attribute's enumeration."""

    def compare(operator: Comparator, value: Value) -> Expression:
        return e.Compare(operator, read, e.Constant(value))

    match term:
        case Compound("oneOf"):
            found = [as_type(data, attribute.type) for data in listed(term) if isinstance(data, Data)]
            wanted = [value for value in dict.fromkeys(found) if value is not None and (not values or value in values)]
            if values and len(wanted) == len(values):
                return e.TRUE
            return either(compare("==", value) for value in wanted)
        case Compound(operator, parts):
            return connected(operator, [within(part, read, attribute, values) for part in parts])
        case Facets(datatype, facets):
            limits = [(FACETS.get(facet), _number(data)) for facet, data in facets if _binds(facet, data)]
            if attribute.type not in ("integer", "real") or any(None in limit for limit in limits):
                raise UnmappedError("only bounds on numbers are kept, not patterns, lengths, digits or dates")
            stated = (compare(sign, limit) for sign, limit in limits if sign and limit is not None)
            return both([within(datatype, read, attribute, values), *stated])
        case str() if term in _ANY:
            return e.TRUE
        case str():
            kinds = {VALUE_TYPES.get(term, "string"), attribute.type}
            if len(kinds) > 1 and kinds != {"integer", "real"}:
                raise UnmappedError(f"the attribute holds values of type {attribute.type}, not {local_name(term)}")
            low, high = INTEGER_BOUNDS.get(term, (None, None))
            # The ends of xsd:int say only how many bits it has, and the attribute's own bounds need no repeating.
            bounds = []
            if low is not None and low > -(2**31) and (attribute.minimum is None or attribute.minimum < low):
                bounds.append(compare(">=", low))
            if high is not None and high < 2**31 - 1 and (attribute.maximum is None or attribute.maximum > high):
                bounds.append(compare("<=", high))
            return both(bounds)
    raise UnmappedError(f"{term.what if isinstance(term, Opaque) else 'this'} is no data range")


def _binds(facet: str, data: Data) -> bool:
    """Generated ontologies write the largest float, or infinity, for no bound."""
    sign = 1 if facet.startswith("xsd:max") else -1
    number = _INFINITIES.get(data.value.strip().lower()) if isinstance(data.value, str) else data.value
    return not (facet in FACETS and isinstance(number, float) and sign * number > _LARGEST)


def _number(data: Data) -> Value | None:
    return data.value if type(data.value) is int else as_type(data, "real")
