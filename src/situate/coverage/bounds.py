"""Finds the bounds on values, counts and distances in a condition, and the zones at, inside and past each.

A bound is worth testing only where it decides the whole condition. So each comparison comes with its site: the objects
that it reads, with its siblings in an `and` true and those in an `or` false.
"""

import math
import re
import typing
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from situate.base.units import unit_named
from situate.coverage.triggers import unused_name
from situate.model import expression as e
from situate.model.expression import Expression, Fragment, Variable
from situate.model.metamodel import Metamodel
from situate.model.wording import describe
from situate.semantics.normal_form import Junction, Literal, stated, unfold

Zone = typing.Literal["at", "just inside", "just past", "far past"]

STEP = 0.02
"""How near "just" is for a real number, as a share of its bound."""
LEAST_SPATIAL_STEP = 0.005
_UNSIGNED = ("distance", "gap", "clearance")


@dataclass(frozen=True)
class Bound:
    """One side of one comparison. Inside it lie the values that help the whole condition to hold."""

    text: str
    site: Fragment  # the objects that the comparison reads, and the conditions under which it alone decides
    quantity: Expression
    limit: float
    inward: int  # 1 where larger values are inside, and else -1
    whole: bool
    exact: bool = False  # of `==`: nothing is inside but the limit
    breach: tuple[Expression, ...] = ()  # past the bound, that other objects do not make up for those of the site

    def zone(self, zone: Zone) -> Fragment | None:
        """Matches where the quantity is in the zone. None for a zone that no count or length can be in."""
        low, high = self.span(zone)
        if (high < 0 and _is_unsigned(self.quantity)) or (self.exact and zone == "just inside"):
            return None
        ends: list[tuple[e.Comparator, float]] = [("==", low)] if low == high else [(">=", low), ("<=", high)]
        band = (e.Compare(operator, self.quantity, e.Constant(end)) for operator, end in ends if math.isfinite(end))
        breach = self.breach if zone in ("just past", "far past") else ()
        return Fragment(self.site.variables, (*self.site.conditions, *band, *breach))

    def span(self, zone: Zone) -> tuple[float, float]:
        """The lowest and the highest value of the zone."""
        low, high = sorted(round(self.limit + self.inward * depth, 9) for depth in self._depths(zone))
        return low, high

    def _depths(self, zone: Zone) -> tuple[float, float]:
        """How far inside the limit the two ends of the zone lie."""
        # Positions are measured, so their zones have a width, and keep clear of the limit by the trace's rounding.
        is_measured = e.is_spatial(self.quantity) and not self.whole
        step: float
        if self.whole:
            step = 1
        elif is_measured:
            step = max(abs(self.limit) * STEP, LEAST_SPATIAL_STEP)
        else:
            step = abs(self.limit) * STEP or STEP
        least = step if self.whole else step / 4
        if zone == "at":
            return (step / 20, step) if is_measured else (0, 0)
        if zone == "just inside":
            return (1.5 * step, 5 * step) if is_measured else (least, step)
        if zone == "just past":
            return -step, -least
        half = math.ceil(abs(self.limit) / 2) if self.whole else abs(self.limit) / 2
        far = max(half, 3 * step)
        if isinstance(self.quantity, e.Count) and self.inward > 0 and self.limit > step:
            far = min(far, self.limit)  # none at all is as far as a count goes
        return -math.inf, -far


class _Site(NamedTuple):
    fragment: Fragment
    counted: bool  # whether to look into counts
    breach: tuple[Expression, ...] = ()


def describe_plainly(condition: Expression) -> str:
    """Without the mark that keeps the variables of the ontology's constraints apart from its individuals."""
    # A text in quotes is matched and put back, so that it keeps its own question marks.
    return re.sub(r'("(?:\\.|[^"])*")|\?', r"\1", describe(condition))


def bounds_in(metamodel: Metamodel, fragment: Fragment, *, counted: bool = False) -> Iterator[Bound]:
    """With `counted`, also the bounds that decide which objects a count takes in."""
    start = _Site(Fragment(fragment.variables), counted)
    for site, comparison, truth in _comparisons(e.And(fragment.conditions), start, True):
        normal = _against_a_number(comparison, truth)
        if normal is None:
            continue
        quantity, operator, limit = normal
        if not math.isfinite(limit):
            continue
        whole, exact = is_whole(metamodel, quantity), operator == "=="
        sides = {-1: " from above", 1: " from below"} if exact else {1 if ">" in operator else -1: ""}
        for inward, words in sides.items():
            last = limit  # the last value that is still inside
            if whole:
                last = inward * (math.ceil(inward * limit) if "=" in operator else math.floor(inward * limit) + 1)
            text = describe_plainly(comparison) + words
            yield Bound(text, site.fragment, quantity, last, inward, whole, exact, site.breach)


def _against_a_number(comparison: e.Compare, truth: bool) -> tuple[Expression, e.Comparator, float] | None:
    """What it takes for this truth value, as a quantity in its stored unit, an operator and a limit."""
    operator = comparison.operator if truth else e.NEGATED[comparison.operator]
    quantity, other = comparison.left, comparison.right
    if operator == "!=":
        return None
    if isinstance(quantity, e.Constant):
        quantity, other, operator = other, quantity, e.MIRRORED[operator]
    if not isinstance(other, e.Constant) and operator != "==":
        quantity, other = e.Arithmetic("-", (quantity, other)), e.Constant(0)
    if not isinstance(other, e.Constant) or isinstance(other.value, bool | str) or isinstance(quantity, e.Constant):
        return None
    if isinstance(quantity, e.Converted):
        return quantity.operand, operator, round(unit_named(quantity.unit).from_si(other.value), 9)
    return quantity, operator, other.value


def _comparisons(node: Expression, site: _Site, truth: bool) -> Iterator[tuple[_Site, e.Compare, bool]]:
    """Each comparison with its site, and the truth value by which it helps the node to have this one."""
    match unfold(node, truth):
        case Junction(every, parts):
            for index, (part, wanted) in enumerate(parts):
                # One part decides where the others are all as wanted or, if one of them would do, where none is.
                others = (*parts[:index], *parts[index + 1 :])
                silent = (stated(other, value == every) for other, value in others)
                fragment = Fragment(site.fragment.variables, (*site.fragment.conditions, *silent))
                yield from _comparisons(part, site._replace(fragment=fragment), wanted)
        case Literal(e.Compare(operator, left, right) as comparison, wanted):
            yield site, comparison, wanted
            is_one_sided = isinstance(right, e.Constant) and (operator not in ("==", "!=") or not right.value)
            if site.counted and isinstance(left, e.Count) and is_one_sided:
                failed = e.Compare(e.NEGATED[operator] if wanted else operator, left, right)
                is_more_better = wanted == (operator in (">", ">=", "!="))
                yield from _inside(left.fragment, site, is_more_better, (failed,))
        case Literal(e.Related(body=body), wanted):
            yield from _comparisons(body, site, wanted)
        case Literal(e.Exists(fragment) as exists, wanted):
            yield from _inside(fragment, site, wanted, (e.Not(exists),) if wanted else ())


def _inside(
    fragment: Fragment, site: _Site, truth: bool, breach: tuple[Expression, ...]
) -> Iterator[tuple[_Site, e.Compare, bool]]:
    """The comparisons within a quantifier, whose variables join the site."""
    outer = site.fragment
    taken = {variable.name for variable in outer.variables}
    names = {variable.name: unused_name(variable.name, taken) for variable in fragment.variables}
    inner = (Variable(names[variable.name], variable.type) for variable in fragment.variables)
    wider = _Site(Fragment((*outer.variables, *inner), outer.conditions), site.counted, (*site.breach, *breach))
    return _comparisons(e.rename(e.And(fragment.conditions), names), wider, truth)


def _is_unsigned(quantity: Expression) -> bool:
    return isinstance(quantity, e.Count) or (isinstance(quantity, e.Measure) and quantity.name in _UNSIGNED)


def is_whole(metamodel: Metamodel, quantity: Expression) -> bool:
    match quantity:
        case e.Read(_, name) if name not in e.BUILT_IN_ATTRIBUTES:
            return all(attribute.type == "integer" for attribute in metamodel.attributes if attribute.name == name)
        case e.Arithmetic(operator, operands) if operator != "/":
            return all(is_whole(metamodel, operand) for operand in operands)
        case e.Constant(int() | float() as value):
            return float(value).is_integer()
    return isinstance(quantity, e.Count)
