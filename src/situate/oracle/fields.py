"""What a trace may give as the value of an attribute or an argument, and how the World holds that."""

import json
import math
from dataclasses import dataclass
from typing import Any

from situate.base.diagnostic import suggest
from situate.base.units import Unit, unit_named
from situate.model.expression import BUILT_IN_ATTRIBUTES, CARRIER, MOTION_ANGLE, MOTION_ATTRIBUTES
from situate.model.metamodel import Metamodel, Parameter
from situate.model.specification import Specification

HUGE = 1e300  # beyond this, arithmetic on values could overflow
_SIZES = frozenset(("speed", "length", "width", "height"))
_PYTHON_TYPES: dict[str, type] = {"boolean": bool, "integer": int, "real": float, "string": str}
_WANTED = {"boolean": "true or false", "integer": "a whole number", "real": "a number", "string": "a text in quotes"}


class BadRecord(Exception):
    """Its arguments are the message and the hint. The caller adds the record's place."""


@dataclass(frozen=True, slots=True)
class Field:
    """An attribute or a parameter, as a trace has to give it."""

    type: str
    choices: tuple[str, ...] | None = None
    minimum: float = -math.inf
    maximum: float = math.inf
    unit: Unit | None = None

    def checked(self, what: str, value: Any) -> Any:
        """The value as the World holds it, or None where it is missing."""
        if value is None or value != value or value in (math.inf, -math.inf):  # only NaN differs from itself
            return None
        if self.type in ("real", "integer") and isinstance(value, int | float) and not isinstance(value, bool):
            if not max(self.minimum, -HUGE) <= value <= min(self.maximum, HUGE):
                is_too_low = value < 0 or value < self.minimum
                bound = f"below {max(self.minimum, -HUGE):g}" if is_too_low else "that large"
                raise BadRecord(f"{what} is {_shown(value)}, but it cannot be {bound}", "")
            if self.type == "real":
                return self.unit.to_si(float(value)) if self.unit else float(value)
            if value == int(value):
                return int(value)
        elif isinstance(value, _PYTHON_TYPES[self.type]) and self.type != "integer":
            if self.choices is None or value in self.choices:
                return value
            raise BadRecord(f"{what} cannot be {_shown(value)}", suggest(str(value), self.choices))
        raise BadRecord(f"{what} is {_shown(value)}, but it must be {_WANTED[self.type]}", "")


def python_type(parameter: Parameter) -> type | None:
    """None for an enumeration, whose values have to be looked up."""
    if parameter.is_object:
        return str
    return None if parameter.enumeration else _PYTHON_TYPES[parameter.type]


def _shown(value: object) -> str:
    if isinstance(value, list | dict):  # it may be nested too deeply to be written out
        return "a list" if isinstance(value, list) else "an object"
    return json.dumps(value, ensure_ascii=False, default=str)[:80]


class ClassFields:
    """The attributes of one class. Most values are plain: to be of the right Python type is all that they need."""

    def __init__(self, specification: Specification, name: str, *, is_si: bool) -> None:
        """`is_si` says that the trace has SI units, whatever the ontology's are."""
        self.all: dict[str, Field] = {}
        self.plain: dict[str, type] = {}
        self.least: dict[str, float] = {}  # of each plain attribute that is a real number
        metamodel = specification.metamodel
        for one in metamodel.attributes_of(name).values():
            low = -math.inf if one.minimum is None else one.minimum
            high = math.inf if one.maximum is None else one.maximum
            field = self.all[one.name] = Field(one.type, _choices(metamodel, one.enumeration), low, high)
            if field == Field(one.type) and one.name not in BUILT_IN_ATTRIBUTES:
                self.make_plain(one.name, _PYTHON_TYPES[one.type])
        for built_in in BUILT_IN_ATTRIBUTES:
            unit = unit_named("" if is_si else specification.unit_of(name, built_in))
            self.all[built_in] = Field("real", minimum=0 if built_in in _SIZES else -math.inf, unit=unit)
            if unit.is_si:  # any other has to be converted
                self.make_plain(built_in, float)
        self.all[CARRIER], self.all[MOTION_ANGLE] = Field("string"), Field("real")
        self.make_plain(MOTION_ANGLE, float)
        for rate in MOTION_ATTRIBUTES:
            self.all.setdefault(rate, Field("real"))

    def make_plain(self, attribute: str, kind: type) -> None:
        self.plain[attribute] = kind
        if kind is float:
            self.least[attribute] = 0.0 if attribute in _SIZES else -HUGE


def field_of(metamodel: Metamodel, parameter: Parameter) -> Field:
    return Field("string") if parameter.is_object else Field(parameter.type, _choices(metamodel, parameter.enumeration))


def _choices(metamodel: Metamodel, enumeration: str | None) -> tuple[str, ...] | None:
    return None if enumeration is None else metamodel.enumerations[enumeration].values
