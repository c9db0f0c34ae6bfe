"""The types of values, and the quantities that are written with units."""

import re
from dataclasses import dataclass
from typing import Literal

from situate.base.diagnostic import suggest
from situate.base.units import SIMPLE_UNITS, Dimension, Unit, dimension_name, parse_unit, unit_named
from situate.language.syntax import Syntax
from situate.model.expression import Converted, Expression

_LARGEST = 1e15
_SPELT_OUT = {
    "s": ("sec", "second"),
    "min": ("minute",),
    "h": ("hour",),
    "m": ("metre", "meter"),
    "deg": ("degree",),
    "km/h": ("kmh", "kph"),
    "%": ("percent",),
    "m/s^2": ("m/s2", "m/s²"),
}


@dataclass(frozen=True)
class Type:
    kind: Literal["boolean", "number", "string"]
    dimension: Dimension | None = ()  # None for a bare 0, which fits any
    enumeration: str | None = None

    def __str__(self) -> str:
        if self.kind == "number":
            return f"a number in {dimension_name(self.dimension)}" if self.dimension else "a plain number"
        if self.kind == "string":
            return f"a value of {self.enumeration}" if self.enumeration else "a text"
        return "a condition"

    def fits(self, other: "Type") -> bool:
        dimensions = self.dimension, other.dimension
        return self.kind == other.kind and (None in dimensions or dimensions[0] == dimensions[1])


BOOLEAN = Type("boolean")


@dataclass(frozen=True)
class Typed:
    expression: Expression
    type: Type


def measured_in(unit: str) -> Type:
    return Type("number", unit_named(unit).dimension)


def stored(expression: Expression, type: str, unit: str = "", enumeration: str | None = None) -> Typed:
    """A value as a trace holds it, for one of the metamodel's value types."""
    if type == "boolean":
        return Typed(expression, BOOLEAN)
    if type == "string" or enumeration:
        return Typed(expression, Type("string", enumeration=enumeration))
    return Typed(expression if unit_named(unit).is_si else Converted(expression, unit), measured_in(unit))


def checked_unit(node: Syntax, text: str) -> Unit:
    unit = parse_unit(text)
    if unit is None:
        meant = next((unit for unit, words in _SPELT_OUT.items() if text.removesuffix("s") in words), None)
        hint = suggest(text, SIMPLE_UNITS) or f"the units are {' '.join(SIMPLE_UNITS)}, joined by / * ^"
        raise node.error(f"unknown unit '{text}'", f"did you mean '{meant}'?" if meant else hint)
    return unit


def number_and_unit(node: Syntax) -> tuple[float, str]:
    """A `NUMBER` or a `quantity` as it was written. Whole numbers stay integers."""
    text = "".join(part.text for part in node.parts or (node,))
    match = re.fullmatch(r"(-?)(\d+(?:\.\d+)?(?:[eE][+-]?\d+)?)\s*(.*)", text)
    assert match, "the grammar lets nothing else through"
    sign, digits, unit = match.groups()
    value = float(sign + digits)
    if not abs(value) <= _LARGEST:
        raise node.error(f"the number is larger than the limit of {_LARGEST:g}")
    checked_unit(node, unit)
    if digits.isdecimal():
        return int(value), unit
    return value, unit


def literal_quantity(node: Syntax, unit: str) -> float:
    """The SI value of a literal that must have the dimension of `unit`."""
    value, written = number_and_unit(node)
    wanted = measured_in(unit)
    if (value or written) and measured_in(written) != wanted:
        hint = f"write its unit: {node.text} {unit}" if not written else ""
        raise node.error(f"expected {wanted}, not {measured_in(written)}", hint)
    return float(unit_named(written).to_si(value))
