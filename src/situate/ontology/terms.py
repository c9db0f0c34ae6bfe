"""What OWL's axioms are made of: IRIs, literals, class expressions and data ranges.

Terms and axioms are sorted by their `repr`, so that the order in a file never matters. The names of the classes here
are thus part of that order, and with it of the names that constraints get.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Literal
from urllib.parse import unquote

from msgspec import Struct

from situate.model.expression import Comparator, Value
from situate.model.metamodel import ValueType

CORE = "urn:situate:core"
PREFIXES = {
    "rdf:": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs:": "http://www.w3.org/2000/01/rdf-schema#",
    "owl:": "http://www.w3.org/2002/07/owl#",
    "xsd:": "http://www.w3.org/2001/XMLSchema#",
    "swrl:": "http://www.w3.org/2003/11/swrl#",
    "situate:": f"{CORE}#",
}
"""IRIs of these namespaces are held in their short form. A blank node starts with `_:`."""

THING = "owl:Thing"
NOTHING = "owl:Nothing"

INTEGER_BOUNDS: dict[str, tuple[int | None, int | None]] = {
    "xsd:integer": (None, None),
    "xsd:long": (None, None),  # its bounds are those of every integer attribute
    "xsd:int": (-(2**31), 2**31 - 1),
    "xsd:short": (-(2**15), 2**15 - 1),
    "xsd:byte": (-128, 127),
    "xsd:nonNegativeInteger": (0, None),
    "xsd:positiveInteger": (1, None),
    "xsd:nonPositiveInteger": (None, 0),
    "xsd:negativeInteger": (None, -1),
    "xsd:unsignedLong": (0, None),
    "xsd:unsignedInt": (0, 2**32 - 1),
    "xsd:unsignedShort": (0, 2**16 - 1),
    "xsd:unsignedByte": (0, 255),
}
VALUE_TYPES: dict[str, ValueType] = {
    "xsd:boolean": "boolean",
    **dict.fromkeys(INTEGER_BOUNDS, "integer"),
    **dict.fromkeys(["xsd:decimal", "xsd:double", "xsd:float", "owl:real", "owl:rational"], "real"),
    **dict.fromkeys(["xsd:string", "rdf:PlainLiteral", "rdf:langString"], "string"),
}

FACETS: dict[str, Comparator] = {
    "xsd:minInclusive": ">=",
    "xsd:minExclusive": ">",
    "xsd:maxInclusive": "<=",
    "xsd:maxExclusive": "<",
}

_OTHER_DATATYPES = {
    *("rdfs:Literal", "rdf:PlainLiteral", "rdf:langString", "rdf:XMLLiteral", "rdf:HTML", "rdf:JSON"),
    *("owl:real", "owl:rational"),
}
_SHORT = {namespace: prefix for prefix, namespace in PREFIXES.items()}


class Data(Struct, frozen=True):
    """A literal. One that is no finite value of its datatype is held as its text."""

    value: Value
    datatype: str = "xsd:string"
    language: str = ""


class Inverse(Struct, frozen=True):
    property: str


class Compound(Struct, frozen=True, cache_hash=True):
    """Of classes or of data ranges. The parts are sorted; those of `oneOf` are individuals or literals."""

    operator: Literal["and", "or", "not", "oneOf"]
    parts: tuple[Term, ...]


class Restriction(Struct, frozen=True):
    """`value v` is held as `some {v}`."""

    role: str | Inverse
    kind: Literal["some", "only", "min", "max", "exactly", "Self"]
    filler: Term = THING
    count: int = 1

    @property
    def property(self) -> str:
        return self.role.property if isinstance(self.role, Inverse) else self.role

    def is_mandatory(self) -> bool:
        return self.kind not in ("only", "max") and self.count > 0


class Facets(Struct, frozen=True):
    datatype: Term
    facets: tuple[tuple[str, Data], ...]


class RuleAtom(Struct, frozen=True):
    """A part of a SWRL rule. A variable is its name, as `?x`."""

    predicate: Term
    arguments: tuple[Term, ...]


class Opaque(Struct, frozen=True):
    """Something that cannot be read as OWL, or has no name."""

    what: str


Term = str | Data | Inverse | Compound | Restriction | Facets | RuleAtom | Opaque
Role = str | Inverse
Triple = tuple[str, str, str | Data]

BLANK = Opaque("a blank node")  # where an individual is expected, an anonymous one


class UnmappedError(Exception):
    """A term has no reading in the metamodel. The message says why."""


def shortened(iri: str) -> str:
    namespace, mark, local = iri.partition("#")
    prefix = _SHORT.get(namespace + mark)
    return prefix + local if prefix else iri


def expanded(iri: str) -> str:
    prefix, mark, local = iri.partition(":")
    return PREFIXES[prefix + mark] + local if prefix + mark in PREFIXES else iri


def is_standard(iri: str) -> bool:
    return iri.startswith(("rdf:", "rdfs:", "owl:", "xsd:", "swrl:"))


def is_datatype(iri: str) -> bool:
    """Whether it is one of the standard datatypes."""
    return iri.startswith("xsd:") or iri in _OTHER_DATATYPES


def local_name(iri: str) -> str:
    return unquote(re.split(r"[#/:]", iri.rstrip("#/"))[-1])


def literal(text: str, datatype: str, language: str = "") -> Data:
    """Each way to write one value gives the same `Data`."""
    kind = VALUE_TYPES.get(datatype or "xsd:string")
    if kind == "string":
        if datatype == "rdf:PlainLiteral" and (tagged := re.fullmatch(r"(?s)(.*)@([A-Za-z0-9-]*)", text)):
            text, language = tagged[1], tagged[2]
        return Data(text, "xsd:string", language.strip().lower().replace("_", "-"))
    if datatype in ("xsd:normalizedString", "xsd:token"):  # XSD's rules for their white space
        text = re.sub(r"[\t\n\r]", " ", text)
    if datatype == "xsd:token":
        text = re.sub(" +", " ", text).strip()
    value = _value(text.strip(), kind) if kind else None
    return Data(text if value is None else value, datatype)


def _value(text: str, kind: ValueType) -> Value | None:
    if kind == "boolean":
        return {"true": True, "1": True, "false": False, "0": False}.get(text.lower())
    try:
        if kind == "integer":
            return int(text) if abs(int(text)) < 2**63 else None
        numerator, slash, denominator = text.partition("/")  # as an owl:rational is written
        number = int(numerator) / int(denominator) if slash else float(text.rstrip("fF"))  # Java writes 0.1f
    except (ValueError, ArithmeticError):
        return None
    return number if math.isfinite(number) else None


def combined(operator: Literal["and", "or", "not", "oneOf"], parts: list[Term]) -> Term:
    """Flattened and sorted, so that equal expressions are equal terms."""
    if operator in ("and", "or"):
        parts = list(chain.from_iterable(parts_of(part, operator) for part in parts))
        if len(set(parts)) == 1:
            return parts[0]
    return Compound(operator, tuple(sorted(set(parts), key=repr)))


def parts_of(term: Term, operator: str) -> tuple[Term, ...]:
    """The operands of an `and` or an `or`; any other term is its own one operand."""
    return term.parts if isinstance(term, Compound) and term.operator == operator else (term,)


def inverted(role: Role) -> Role:
    return role.property if isinstance(role, Inverse) else Inverse(role)


def listed(term: Term) -> tuple[Term, ...]:
    """The members of a `oneOf`."""
    return term.parts if isinstance(term, Compound) and term.operator == "oneOf" else ()


def subterms(term: Term) -> Iterator[Term]:
    """The term and the class expressions or data ranges within it."""
    yield term
    if isinstance(term, Restriction):
        yield from subterms(term.filler)
    elif isinstance(term, Compound) and term.operator != "oneOf":
        for part in term.parts:
            yield from subterms(part)


def written(term: Term, name: Callable[[str], str]) -> str:
    """The term much as Protégé shows it."""

    def inner(part: Term) -> str:
        text = written(part, name)
        return f"({text})" if isinstance(part, Restriction | Compound) and not listed(part) else text

    match term:
        case str():
            return name(term)
        case Data(value):
            return f'"{value}"' if isinstance(value, str) else str(value).lower()
        case Inverse(property):
            return f"inverse({name(property)})"
        case Compound("oneOf", parts):
            return "{" + ", ".join(map(inner, parts)) + "}"
        case Compound("not", parts):
            return f"not {inner(parts[0])}"
        case Compound(operator, parts):
            return f" {operator} ".join(map(inner, parts))
        case Restriction(role, "Self"):
            return f"{inner(role)} Self"
        case Restriction(role, "some", Compound("oneOf", (value,))):
            return f"{inner(role)} value {inner(value)}"
        case Restriction(role, "some" | "only" as kind, filler):
            return f"{inner(role)} {kind} {inner(filler)}"
        case Restriction(role, kind, filler, count):
            return f"{inner(role)} {kind} {count}" + (f" {inner(filler)}" if filler != THING else "")
        case Facets(datatype, facets):
            limits = (f"{FACETS.get(facet, local_name(facet))} {inner(value)}" for facet, value in facets)
            return f"{inner(datatype)}[{', '.join(limits)}]"
        case RuleAtom(predicate, arguments):
            return f"{inner(predicate)}({', '.join(map(inner, arguments))})" if arguments else inner(predicate)
        case Opaque(what):
            return f"[{what}]"
