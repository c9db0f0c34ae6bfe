"""Finds the bounds on values, counts and distances in a condition, and the zones at, inside and past each."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from situate.base.units import unit_named
from situate.model import expression as e
from situate.model.expression import Expression, Fragment, Variable
from situate.model.metamodel import Metamodel
from situate.model.wording import describe
from situate.semantics.normal_form import Junction, stated, unfold

Zone = Literal["at", "just inside", "just past", "far past"]

STEP = 0.02
"""How near "just" is for a real number, as a share of its bound."""
LEAST_SPATIAL_STEP = 0.005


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
        spatial = e.is_spatial(self.quantity) and not self.whole
        step = 1 if self.whole else max(abs(self.limit) * STEP, LEAST_SPATIAL_STEP * spatial) or STEP
        far = max(math.ceil(abs(self.limit) / 2) if self.whole else abs(self.limit) / 2, 3 * step)
        if isinstance(self.quantity, e.Count) and self.inward > 0 and self.limit > step:
            far = min(far, self.limit)  # none at all is as far as a count goes
        # Positions are measured, so their zones have a width, and keep clear of the limit by the trace's rounding.
        spans = {
            "at": (step / 20, step) if spatial else (0, 0),
            "just inside": (1.5 * step, 5 * step) if spatial else (step if self.whole else step / 4, step),
            "just past": (-step, -step if self.whole else -step / 4),
            "far past": (-math.inf, -far),
        }
        low, high = sorted(round(self.limit + self.inward * depth, 9) for depth in spans[zone])
        unsigned = isinstance(self.quantity, e.Count) or getattr(self.quantity, "name", "") in ("distance", "gap")
        if (high < 0 and unsigned) or (self.exact and zone == "just inside"):
            return None
        ends: list[tuple[e.Comparator, float]] = [("==", low)] if low == high else [(">=", low), ("<=", high)]
        band = (e.Compare(operator, self.quantity, e.Constant(end)) for operator, end in ends if math.isfinite(end))
        return Fragment(self.site.variables, (*self.site.conditions, *band, *self.breach * ("past" in zone)))


class _Site(NamedTuple):
    fragment: Fragment
    counted: bool
    breach: tuple[Expression, ...] = ()


def describe_plainly(condition: Expression) -> str:
    """Without the mark that keeps the variables of the ontology's constraints apart from its individuals."""
    return re.sub(r'("(?:\\.|[^"])*")|\?', r"\1", describe(condition))


def bounds_in(metamodel: Metamodel, fragment: Fragment, *, counted: bool = False) -> Iterator[Bound]:
    """With `counted`, also the bounds that decide which objects a count takes in."""
    start = _Site(Fragment(fragment.variables), counted)
    for (site, _, breach), comparison, positive in _comparisons(e.And(fragment.conditions), start, True):
        operator = comparison.operator if positive else e.NEGATED[comparison.operator]
        quantity, other = comparison.left, comparison.right
        if operator == "!=":
            continue
        if isinstance(quantity, e.Constant):
            quantity, other, operator = other, quantity, e.MIRRORED[operator]
        if not isinstance(other, e.Constant) and operator != "==":
            quantity, other = e.Arithmetic("-", (quantity, other)), e.Constant(0)
        if not isinstance(other, e.Constant) or isinstance(other.value, bool | str) or isinstance(quantity, e.Constant):
            continue
        limit: float = other.value
        if isinstance(quantity, e.Converted):
            limit, quantity = round(unit_named(quantity.unit).from_si(limit), 9), quantity.operand
        whole = is_whole(metamodel, quantity)
        for inward in (-1, 1) if operator == "==" else (1,) if ">" in operator else (-1,):
            last = limit
            if whole and math.isfinite(limit):
                last = inward * (math.ceil(inward * limit) if "=" in operator else math.floor(inward * limit) + 1)
            side = (" from above" if inward < 0 else " from below") * (operator == "==")
            if math.isfinite(last):
                yield Bound(
                    describe_plainly(comparison) + side, site, quantity, last, inward, whole, operator == "==", breach
                )


def _comparisons(node: Expression, site: _Site, positive: bool) -> Iterator[tuple[_Site, e.Compare, bool]]:
    """Each comparison with its site, and whether its truth helps the whole to hold."""
    unfolded = unfold(node, positive)
    if isinstance(unfolded, Junction):
        # A part has a say only where the others leave the result open.
        undecisive = [stated(part, wanted == unfolded.every) for part, wanted in unfolded.parts]
        for index, (part, wanted) in enumerate(unfolded.parts):
            conditions = (*site.fragment.conditions, *undecisive[:index], *undecisive[index + 1 :])
            yield from _comparisons(part, site._replace(fragment=Fragment(site.fragment.variables, conditions)), wanted)
        return
    node, positive = unfolded.atom, unfolded.truth
    match node:
        case e.Compare(operator, left, right):
            yield site, node, positive
            one_sided = isinstance(right, e.Constant) and (operator not in ("==", "!=") or not right.value)
            if site.counted and isinstance(left, e.Count) and one_sided:
                failed = e.Compare(e.NEGATED[operator] if positive else operator, left, right)
                yield from _inside(left.fragment, site, positive == (operator in (">", ">=", "!=")), (failed,))
        case e.Related(body=body):
            yield from _comparisons(body, site, positive)
        case e.Exists(fragment):
            yield from _inside(fragment, site, positive, (e.Not(node),) * positive)


def _inside(
    fragment: Fragment, site: _Site, positive: bool, breach: tuple[Expression, ...]
) -> Iterator[tuple[_Site, e.Compare, bool]]:
    outer, names = site.fragment, {variable.name: variable.name for variable in fragment.variables}
    for name in names:
        while any(names[name] == variable.name for variable in outer.variables):
            names[name] += "'"
    variables = (*outer.variables, *(Variable(names[v.name], v.type) for v in fragment.variables))
    wider = _Site(Fragment(variables, outer.conditions), site.counted, (*site.breach, *breach))
    return _comparisons(e.rename(e.And(fragment.conditions), names), wider, positive)


def is_whole(metamodel: Metamodel, quantity: Expression) -> bool:
    match quantity:
        case e.Read(_, name) if name not in e.BUILT_IN_ATTRIBUTES:
            return all(attribute.type == "integer" for attribute in metamodel.attributes if attribute.name == name)
        case e.Arithmetic(operator, operands) if operator != "/":
            return all(is_whole(metamodel, operand) for operand in operands)
        case e.Constant(int() | float() as value):
            return float(value).is_integer()
    return isinstance(quantity, e.Count)
