"""Converts the content of a field or a cell to the value of an attribute, a reference or a message's parameter."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any

from situate.base.diagnostic import suggest
from situate.base.units import Unit, parse_unit, unit_named
from situate.model.expression import BUILT_IN_ATTRIBUTES, COMMAND, MOTION_ATTRIBUTES
from situate.model.specification import Specification
from situate.recordings.settings import Plain, Source

_TRUE = ("true", "1", "yes", "y", "on", "wahr", "vrai", "verdadero", "vero", "waar", "ja")
_FALSE = ("false", "0", "no", "n", "off", "falsch", "faux", "falso", "onwaar", "nein")
TRUTH = dict.fromkeys(_TRUE, True) | dict.fromkeys(_FALSE, False)
MISSING = re.compile(r"[-+]?(nan|inf|infinity)|#?n/?a|null|none|-|#[A-Z/0]+[!?]|#NV", re.IGNORECASE)
_PLAIN = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")  # with either decimal mark
_DIGITS = re.compile(r"[-+]?\d{1,100}")
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1.234
# 1,234,567.8 or 1 234,5: group 1 is the mark between thousands, and group 3 the decimals with theirs.
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,'’\s])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
_QUANTITY = re.compile(r"(.*\d)\s*([a-zA-Z%°].*)")  # 3.5 km/h


class Unreadable(Exception):
    """Holds a message and perhaps a hint, for a caller that knows the place."""


@dataclass(frozen=True)
class ValueTarget:
    """`type` is an attribute's ValueType, "reference", "object" for an id, or "command" for any value, in SI units."""

    name: str
    type: str
    unit: str = ""  # that a trace holds
    choices: tuple[str, ...] = ()


def targets_of_class(specification: Specification, type: str, mapped: Iterable[str] = ()) -> dict[str, ValueTarget]:
    """Commands and rates are among them if the project reads them, or if they are among the `mapped` names."""
    metamodel = specification.metamodel
    found = {}
    for name in (*undeclared_attributes(specification), *mapped):
        if name.startswith(COMMAND):
            found[name] = ValueTarget(name, "command")
        elif name in MOTION_ATTRIBUTES:
            found[name] = ValueTarget(name, "real", MOTION_ATTRIBUTES[name])
    for name, reference in metamodel.references.items():
        if metamodel.is_a(type, *reference.domain):
            found[name] = ValueTarget(name, "reference")
    for name, attribute in metamodel.attributes_of(type).items():
        choices = metamodel.enumerations[attribute.enumeration].values if attribute.enumeration else ()
        found[name] = ValueTarget(name, attribute.type, specification.unit_of(type, name), choices)
    for name, unit in BUILT_IN_ATTRIBUTES.items():
        found[name] = ValueTarget(name, "real", specification.unit_of(type, name) or unit)
    return found


def undeclared_attributes(specification: Specification) -> list[str]:
    """The commands and rates that the project reads."""
    read = specification.attributes_read
    return sorted(name for name in read if name.startswith(COMMAND) or name in MOTION_ATTRIBUTES)


def targets_of_signal(specification: Specification, name: str) -> dict[str, ValueTarget]:
    found = {}
    for parameter in specification.signals[name].parameters:
        type = "object" if parameter.is_object else parameter.type
        choices = specification.metamodel.enumerations[parameter.enumeration].values if parameter.enumeration else ()
        found[parameter.name] = ValueTarget(parameter.name, type, parameter.unit, choices)
    return found


def folded(name: str) -> str:
    """Without what people vary in a name: letter case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name)).casefold()


def named(text: str, known: Iterable[str], what: str) -> str:
    """The known name that the text spells, letter case and spaces aside."""
    names = list(known)
    if text in names:
        return text
    like = [name for name in names if folded(name) == folded(text)]
    if len(like) == 1:
        return like[0]
    raise Unreadable(f"unknown {what} '{text}'", suggest(text, names))


def class_named(specification: Specification, text: str) -> str:
    metamodel = specification.metamodel
    if found := metamodel.class_named(text):
        return found
    aliases = chain.from_iterable(element.aliases for element in metamodel.classes.values())
    return class_named(specification, named(text, (*metamodel.classes, *aliases), "class"))


def decimal_mark(text: str) -> str:
    """The decimal mark that a number shows beyond doubt, or the empty text."""
    if _PLAIN.fullmatch(text):
        if _AMBIGUOUS.fullmatch(text):
            return ""
        return next((mark for mark in ",." if mark in text), "")
    grouped = _GROUPED.fullmatch(text)
    return grouped[3][0] if grouped and grouped[3] else ""


def read_number(text: str, is_decimal: Callable[[str], bool]) -> float | None:
    """None for what is no number. `is_decimal` settles whether the mark in a text such as 1.234 is the decimal one."""
    if _PLAIN.fullmatch(text):
        if text[-4:-3] in ".," and _AMBIGUOUS.fullmatch(text) and not is_decimal(text):
            return float(text[:-4] + text[-3:])
        return float(text.replace(",", "."))
    if grouped := _GROUPED.fullmatch(text):
        return float(text.replace(grouped[1], "").replace(",", "."))
    return read_number(text.replace("−", "-"), is_decimal) if "−" in text else None


def read_quantity(text: str, is_decimal: Callable[[str], bool]) -> tuple[float, str] | None:
    """A number and the unit after it, which is empty if there is none. None for any other text."""
    number = read_number(text, is_decimal)
    if number is not None:
        return number, ""
    parts = _QUANTITY.fullmatch(text[:100])
    if parts is None:
        return None
    number = read_number(parts[1], is_decimal)
    return None if number is None else (number, parts[2])


def mapped(source: Source, content: Plain) -> Plain:
    """The content as the source's `map` translates it."""
    if source.map is None:
        return content
    key = str(content).lower() if isinstance(content, bool) else str(content)
    if key not in source.map and "*" not in source.map:
        raise Unreadable(f"the map for '{source.field}' has no entry for '{key}'", 'add one, or "*" for all others')
    return source.map.get(key, source.map.get("*", ""))


class Converter:
    """`unit` is what the numbers are in unless the source says: by default the target's own, and None for SI."""

    def __init__(
        self,
        source: Source,
        target: ValueTarget,
        unit: str | None = "",
        is_decimal: Callable[[str], bool] = lambda text: "." in text,
    ) -> None:
        self._source = source
        self._target = target
        self._is_decimal = is_decimal
        self._numeric = target.type in ("real", "integer", "command")
        self._to = unit_named(target.unit)
        if target.type == "command" and (given := parse_unit(source.unit or unit or "")):
            self._to = Unit(given.dimension)
        self._from = self._to
        if source.unit is not None or (unit and (target.unit or target.type == "command")):
            self._from = self._unit(source.unit or unit or "")
        elif unit is None and source.value is None:
            self._from = Unit(self._to.dimension)

    def __call__(self, content: Plain) -> Any:
        """None for missing data."""
        target = self._target
        if content != "":
            content = mapped(self._source, content)
        if content == "":
            return () if target.type == "reference" else None
        if target.type == "command" and isinstance(content, bool | str):
            return self._command(content)
        if self._numeric and not isinstance(content, bool):
            return self._read(content) if isinstance(content, str) else self._scaled(content, self._from)
        text = str(content)
        if target.type == "reference":
            return tuple(id.strip() for id in text.split("|"))
        if target.type in ("string", "object") and (not target.choices or text in target.choices):
            return text
        if target.type == "boolean" and text.casefold() in TRUTH:
            return TRUTH[text.casefold()]
        if MISSING.fullmatch(text) and folded(text) not in map(folded, target.choices):
            return None
        if target.choices:
            return named(text, target.choices, f"value of '{target.name}':")
        raise Unreadable(f"'{target.name}' is {'a number' if self._numeric else 'true or false'}, not '{text}'")

    def _command(self, content: bool | str) -> Any:
        """Only its spelling tells what it is."""
        text = str(content)
        if text.casefold() in ("true", "false"):
            return TRUTH[text.casefold()]
        if quantity := read_quantity(text, self._is_decimal):
            number, unit = quantity[0], parse_unit(quantity[1]) if quantity[1] else None
            if unit or not quantity[1]:
                return unit.to_si(number * self._source.scale) if unit else self._scaled(number, self._from)
        return None if MISSING.fullmatch(text) else text

    def _read(self, text: str) -> float | None:
        if self._target.type == "integer" and _DIGITS.fullmatch(text):  # as floats, two long ids could be equal
            return self._scaled(int(text), self._from)
        quantity = read_quantity(text, self._is_decimal)
        if quantity is not None:
            number, unit = quantity
            if not unit:
                return self._scaled(number, self._from)
            if self._target.unit:
                return self._scaled(number, self._unit(unit))
        if MISSING.fullmatch(text):
            return None
        raise Unreadable(f"'{self._target.name}' is a number, not '{text}'", "leave a cell empty where it is unknown")

    def _scaled(self, number: float, unit: Unit) -> float | None:
        if self._source.scale != 1:
            number *= self._source.scale
        if unit != self._to:
            number = self._to.from_si(unit.to_si(number))
        if not math.isfinite(number):
            return None
        if self._target.type == "integer" and math.isclose(number, round(number), rel_tol=1e-12):
            return round(number)
        return number

    def _unit(self, text: str) -> Unit:
        unit = parse_unit(text)
        name = self._target.name
        if unit is None:
            raise Unreadable(
                f"unknown unit '{text}' for '{name}'", f"write it as in scenarios, such as {self._target.unit or 'm'}"
            )
        if unit.dimension != self._to.dimension:
            held = f"is in {self._target.unit}" if self._target.unit else "has no unit"
            raise Unreadable(f"'{name}' {held}, so it cannot be given in {text}")
        return unit
