"""Units of measure, and their conversion to SI."""

import math
import re
from functools import cache

from msgspec import Struct

Dimension = tuple[tuple[str, int], ...]
"""Powers of base units, sorted by name. A plain number has the empty dimension."""


def combine(left: Dimension, right: Dimension, power: int = 1) -> Dimension:
    """The dimension of `left * right ** power`."""
    powers = dict(left)
    for base, exponent in right:
        powers[base] = powers.get(base, 0) + exponent * power
    return tuple(sorted((base, exponent) for base, exponent in powers.items() if exponent))


def dimension_name(dimension: Dimension) -> str:
    """In base units, such as `kg*m/s^2`."""

    def term(base: str, exponent: int) -> str:
        return base if exponent == 1 else f"{base}^{exponent}"

    above = "*".join(term(base, exponent) for base, exponent in dimension if exponent > 0)
    below = [term(base, -exponent) for base, exponent in dimension if exponent < 0]
    return "/".join([above or "1", *below])


class Unit(Struct, frozen=True):
    """The factor is kept as a fraction, so that 36 km/h is exactly 10 m/s."""

    dimension: Dimension = ()
    numerator: float = 1
    denominator: float = 1

    @property
    def is_si(self) -> bool:
        return self.numerator == self.denominator

    def to_si(self, value: float) -> float:
        return value if self.is_si else value * self.numerator / self.denominator

    def from_si(self, value: float) -> float:
        return value if self.is_si else value * self.denominator / self.numerator


def _unit(numerator: float = 1, denominator: float = 1, **powers: int) -> Unit:
    return Unit(tuple(sorted(powers.items())), numerator, denominator)


# Angles, percentages, levels and temperatures are dimensions of their own: mixing them with plain numbers is a slip.
SIMPLE_UNITS = {
    "m": _unit(m=1),
    "cm": _unit(1, 100, m=1),
    "mm": _unit(1, 1000, m=1),
    "km": _unit(1000, m=1),
    "s": _unit(s=1),
    "ms": _unit(1, 1000, s=1),
    "us": _unit(1, 1_000_000, s=1),
    "min": _unit(60, s=1),
    "h": _unit(3600, s=1),
    "Hz": _unit(s=-1),
    "mph": _unit(44704, 100_000, m=1, s=-1),
    "rad": _unit(rad=1),
    "deg": _unit(math.pi, 180, rad=1),
    "°": _unit(math.pi, 180, rad=1),
    "kg": _unit(kg=1),
    "g": _unit(1, 1000, kg=1),
    "t": _unit(1000, kg=1),
    "l": _unit(1, 1000, m=3),
    "N": _unit(kg=1, m=1, s=-2),
    "Pa": _unit(kg=1, m=-1, s=-2),
    "bar": _unit(100_000, kg=1, m=-1, s=-2),
    "J": _unit(kg=1, m=2, s=-2),
    "Wh": _unit(3600, kg=1, m=2, s=-2),
    "kWh": _unit(3_600_000, kg=1, m=2, s=-2),
    "kW": _unit(1000, kg=1, m=2, s=-3),
    "W": _unit(kg=1, m=2, s=-3),
    "A": _unit(A=1),
    "V": _unit(A=-1, kg=1, m=2, s=-3),
    "%": Unit((("%", 1),)),
    "dB": _unit(dB=1),
    "degC": _unit(degC=1),
    "lx": _unit(lx=1),
}


@cache
def parse_unit(text: str) -> Unit | None:
    """The unit that `text` spells, such as `km/h` or `m/s^2`. The empty text is a plain number."""
    unit = Unit()
    for term in re.findall(r"[*/]?[^*/]*", text)[:-1]:  # the last match is always the empty one at the end
        match = re.fullmatch(r"(?P<operator>[*/]?)(?P<name>[^^]+)(?:\^(?P<power>\d))?", term)
        if not match or match["name"] not in SIMPLE_UNITS:
            return None
        simple, power = SIMPLE_UNITS[match["name"]], int(match["power"] or 1)
        above, below = simple.numerator**power, simple.denominator**power
        if match["operator"] == "/":
            above, below, power = below, above, -power
        unit = Unit(combine(unit.dimension, simple.dimension, power), unit.numerator * above, unit.denominator * below)
        if max(unit.numerator, unit.denominator) > 1e100:  # converting a number could overflow
            return None
    return unit


def unit_named(text: str) -> Unit:
    """The unit for a text that has been checked already."""
    unit = parse_unit(text)
    if unit is None:
        raise ValueError(f"unknown unit {text!r}")
    return unit
