"""Comparisons between numbers.

A comparison is a threshold on a term, and the thresholds of a term imply each other in their order. That is exact, with
no rounding, for a quantity that is compared with constants alone. Quantities that meet in one term also get a place on
a grid. A context takes its values from the grid, while a proof lets each lie between two points, or past the end.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache
from itertools import chain, pairwise
from random import Random

from situate.generate.solver.circuit import FALSE, TRUE, Circuit, Rank, SatResult
from situate.generate.solver.round_values import Span, round_within
from situate.model.expression import Comparator

_ROUNDING = Fraction(1, 10**9)
_ZERO, _ONE = Fraction(0), Fraction(1)


@dataclass(eq=False)
class Quantity:
    """An unknown number. Placement settles the spatial ones."""

    index: int
    integer: bool = False
    spatial: bool = False
    low: float = -math.inf
    high: float = math.inf
    usual: Span = (0.0, 10.0)
    target: float = 1.0  # the value to prefer
    variable: int | None = None  # its place on the grid: the value in steps, rounded down, and cut off at the ends
    step: Fraction = Fraction(1)  # of its grid
    below: int = FALSE  # the value may be lower than its place says
    above: int = FALSE  # or higher


Term = tuple[tuple[Quantity, Fraction], ...]
Threshold = tuple[Fraction, bool]
"""A bound that a term reaches or, with True, exceeds."""


@dataclass(frozen=True)
class Sum:
    constant: Fraction = Fraction(0)
    factors: dict[Quantity, Fraction] = field(default_factory=dict)

    def plus(self, other: "Sum", times: Fraction | int = 1) -> "Sum":
        factors = dict(self.factors)
        for quantity, factor in other.factors.items():
            factors[quantity] = _added(factors.get(quantity, _ZERO), factor, times)
        remaining = {quantity: factor for quantity, factor in factors.items() if factor}
        return Sum(_added(self.constant, other.constant, times), remaining)


def _added(one: Fraction, other: Fraction, times: Fraction | int) -> Fraction:
    """`one + other * times`. Arithmetic on fractions is slow, and most of it would be with 0 or 1."""
    if not other:
        return one
    if times != 1:
        other = -other if times == -1 else other * times
    return one + other if one else other


@lru_cache(maxsize=1 << 12, typed=True)
def exactly(number: float) -> Fraction:
    """The number as it was written: a tenth for 0.1."""
    return Fraction(repr(number)) if isinstance(number, float) else Fraction(number)


def alone(quantity: Quantity) -> Sum:
    return Sum(factors={quantity: _ONE})


class Numbers:
    def __init__(self, circuit: Circuit, random: Random | None) -> None:
        self._circuit = circuit
        self._random = random
        self._quantities = 0
        self._thresholds: dict[Term, dict[Threshold, int]] = defaultdict(dict)
        self._products: dict[tuple[Quantity, Quantity], Quantity] = {}
        self._rounded: dict[Hashable, tuple[int, int]] = {}
        self.spatial: set[int] = set()  # the variables of the thresholds that placement settles

    def quantity(self, *, integer: bool = False, spatial: bool = False) -> Quantity:
        self._quantities += 1
        return Quantity(self._quantities, integer, spatial)

    def thresholds(self, quantity: Quantity) -> list[tuple[Threshold, int]]:
        return sorted(self._thresholds.get(((quantity, Fraction(1)),), {}).items())

    def compare(self, operator: Comparator, difference: Sum) -> list[tuple[int, ...]]:
        """The ways in which `difference operator 0` can hold, each a row of literals that are exact both ways."""
        if operator in ("<", ">="):
            reaches = self._threshold(difference, False)
            return [(~reaches if operator == "<" else reaches,)]
        exceeds = self._threshold(difference, True)
        if operator in ("<=", ">"):
            return [(~exceeds if operator == "<=" else exceeds,)]
        reaches = self._threshold(difference, False)
        return [(reaches, ~exceeds)] if operator == "==" else [(~reaches,), (exceeds,)]

    def compare_rounded(self, operator: Comparator, difference: Sum | None, key: Hashable) -> list[tuple[int, ...]]:
        """Like `compare`, for a difference that a run works out in floating point.

        Within rounding of 0 it can come out either way, but the same way for one `key`. None stands for a difference
        of which nothing is known.
        """
        circuit = self._circuit
        if key not in self._rounded:
            reaches, exceeds = self._rounded[key] = circuit.boolean(), circuit.boolean()
            circuit.clause(~exceeds, reaches)
            if difference is not None:
                error = Sum(_ROUNDING * (1 + abs(difference.constant)))
                circuit.clause(~reaches, self._threshold(difference.plus(error), False))
                circuit.clause(exceeds, ~self._threshold(difference.plus(error, -1), True))
        reaches, exceeds = self._rounded[key]
        ways: dict[Comparator, list[tuple[int, ...]]] = {
            "<": [(~reaches,)],
            "<=": [(~exceeds,)],
            "==": [(reaches, ~exceeds)],
            "!=": [(~reaches,), (exceeds,)],
            ">=": [(reaches,)],
            ">": [(exceeds,)],
        }
        return ways[operator]

    def product(self, left: Sum, right: Sum) -> Sum:
        """Multiplied out. The product of two quantities is a further quantity."""
        result = Sum().plus(right, left.constant).plus(Sum(factors=left.factors), right.constant)
        for one, factor in left.factors.items():
            for other, further in right.factors.items():
                pair = (one, other) if one.index <= other.index else (other, one)
                if pair not in self._products:
                    spatial, integer = one.spatial or other.spatial, one.integer and other.integer
                    self._products[pair] = self.quantity(integer=integer, spatial=spatial)
                result = result.plus(alone(self._products[pair]), factor * further)
        return result

    def _threshold(self, difference: Sum, strict: bool) -> int:
        """The literal that the difference reaches 0 or, if `strict`, exceeds it."""
        if not difference.factors:
            return TRUE if difference.constant > 0 or (difference.constant == 0 and not strict) else FALSE
        self._circuit.spend(4)
        factors = sorted(difference.factors.items(), key=lambda item: item[0].index)
        # Scaled so that its first factor is 1, a term has one form however the comparison was written.
        first, lead = factors[0]
        if lead < 0:
            return ~self._threshold(Sum().plus(difference, -1), not strict)
        term, bound = tuple(factors), -difference.constant
        if lead != 1:
            term = tuple((quantity, factor / lead) for quantity, factor in factors)
            # 50 km/h, written in m/s and converted back, must be 50 again.
            bound = exactly(float(f"{float(bound / lead):.14g}"))
        # For whole numbers, `> 2` and `>= 2.5` are both `>= 3`.
        if all(quantity.integer and factor.denominator == 1 for quantity, factor in term):
            bound, strict = Fraction(_least_integer(bound, strict)), False
        if len(term) == 1:  # the quantity's own limits may decide it
            if (float(bound), strict) <= (first.low, False):
                return TRUE
            if (float(bound), strict) > (first.high, False):
                return FALSE
        known = self._thresholds[term]
        literal = known.get((bound, strict))
        if literal is None:
            literal = known[bound, strict] = self._circuit.boolean()
            if any(quantity.spatial for quantity, _ in term):
                self.spatial.add(literal)
        return literal

    def finish(self) -> None:
        meeting = set(chain.from_iterable(self._products))  # the quantities that meet another
        for term in self._thresholds:
            if len(term) > 1:
                meeting.update(quantity for quantity, _ in term)
        for quantity in sorted(meeting, key=lambda quantity: quantity.index):
            if quantity.variable is None and quantity not in self._products.values():
                self._lay_grid(quantity)
        for (left, right), product in self._products.items():
            self._lay_product(product, left, right)
        for term, known in self._thresholds.items():
            ordered = sorted(known.items())
            for (_, lower), (_, higher) in pairwise(ordered):  # neighbours are enough, as implication is transitive
                self._circuit.clause(~higher, lower)
            if term[0][0].variable is not None:
                self._tie(term, ordered)
            if len(term) == 1:
                self._prefer(term[0][0], ordered)

    def _prefer(self, quantity: Quantity, ordered: Sequence[tuple[Threshold, int]]) -> None:
        """The stretch between two thresholds that is nearest to the target, and a threshold itself only if need be."""
        circuit, rank = self._circuit, Rank.SPACE if quantity.spatial else Rank.VALUE
        for (threshold, lower), (further, higher) in pairwise(ordered):
            if threshold[0] == further[0]:
                circuit.prefer(rank, circuit.any([~lower, higher]))
        for (bound, _), literal in ordered:
            circuit.prefer(rank, literal if bound <= quantity.target else ~literal)

    def _lay_grid(self, quantity: Quantity) -> None:
        """Two digits finer than any bound that the quantity meets, and a thousand times as wide."""
        bounds: list[Fraction] = []
        for term, known in self._thresholds.items():
            if quantity in dict(term):
                bounds += [bound for bound, _ in known]
        digits = 0 if quantity.integer else 2 + max(map(_decimals, bounds), default=0)
        quantity.step = Fraction(1, 10**digits)
        largest = max(abs(float(number)) for number in (10, 0 if quantity.spatial else quantity.target, *bounds))
        reach = min(10**13, 10**digits * 1000 * math.ceil(largest))
        self._place(quantity, reach)
        if not quantity.spatial:
            self._prefer_round(quantity, digits, reach)

    def _prefer_round(self, quantity: Quantity, digits: int, reach: int) -> None:
        """Decimals that are 0 first, the last one most, and then a whole part that is near the target."""
        circuit, variable = self._circuit, quantity.variable
        assert variable is not None
        if quantity.low < 0 <= quantity.usual[0]:  # a difference is better met by a large value than a negative one
            is_unsigned = circuit.boolean()
            circuit.linear([(variable, 1)], 0, None, [is_unsigned])
            circuit.prefer(Rank.VALUE, is_unsigned)
        decimals = [circuit.integer(0, 9) for _ in range(digits)]
        whole = circuit.integer(-reach, reach)
        places = [(place, 10**power) for power, place in enumerate([*decimals, whole])]
        circuit.linear([*places, (variable, -1)], 0, 0)
        away = circuit.integer(0, 2 * reach)
        for sign in (1, -1):
            circuit.linear([(away, 1), (whole, sign)], sign * round(quantity.target), None)
        for place in (*decimals, away):
            circuit.prefer_low(Rank.DIGIT, place)

    def _place(self, quantity: Quantity, reach: int) -> None:
        """Gives the quantity its variable. In a proof, an end of the grid stands for all that lies beyond it."""
        circuit = self._circuit
        low, high = (max(-reach, min(reach, end / quantity.step)) for end in (quantity.low, quantity.high))
        quantity.variable = variable = circuit.integer(math.floor(low), math.ceil(high))
        if not quantity.spatial:
            circuit.linear([(variable, 1)], math.ceil(low), math.floor(high), [circuit.narrow()])
        if low == -reach:
            quantity.below = circuit.boolean()
            circuit.linear([(variable, 1)], None, -reach, [quantity.below])
        if high == reach:
            quantity.above = circuit.boolean()
            circuit.linear([(variable, 1)], reach, None, [quantity.above])

    def _lay_product(self, product: Quantity, left: Quantity, right: Quantity) -> None:
        product.step = left.step * right.step
        self._place(product, 10**14)
        assert product.variable is not None and left.variable is not None and right.variable is not None
        if not product.spatial:
            self._circuit.product(product.variable, left.variable, right.variable, self._circuit.narrow())

    def _tie(self, term: Term, ordered: Sequence[tuple[Threshold, int]]) -> None:
        """Ties the term's thresholds to its quantities' places on the grid."""
        circuit = self._circuit
        weights = [factor * quantity.step for quantity, factor in term]
        heaviest = max(map(abs, weights))
        scale = Fraction(math.lcm(*(weight.denominator for weight in weights)))
        is_exact = heaviest * scale <= 10**6
        if not is_exact:  # rounded weights will do for a context, which is checked, but not for a proof
            scale = 10**4 / heaviest
        parts = [(quantity, round(weight * scale)) for (quantity, _), weight in zip(term, weights, strict=True)]
        total = [(quantity.variable, weight) for quantity, weight in parts if quantity.variable is not None]
        # A real value lies up to a step above its place, so the true sum can be this much above or below `total`.
        rise = sum(weight for quantity, weight in parts if not quantity.integer and weight > 0)
        fall = sum(weight for quantity, weight in parts if not quantity.integer and weight < 0)
        # Past the end of a grid, it can be any amount.
        not_higher = [~(quantity.above if weight > 0 else quantity.below) for quantity, weight in parts]
        not_lower = [~(quantity.below if weight > 0 else quantity.above) for quantity, weight in parts]
        for (bound, strict), literal in ordered:
            least = _least_integer(bound * scale, strict)
            if not all(quantity.spatial for quantity, _ in term):  # in a context, the places are the values
                circuit.linear(total, least, None, [literal, circuit.narrow()])
                circuit.linear(total, None, least - 1, [~literal, circuit.narrow()])
            if is_exact:
                least_if_reached = math.floor(bound * scale) + 1 - rise if rise else least
                most_if_not = (math.ceil(bound * scale) - fall if fall else least) - 1
                circuit.linear(total, least_if_reached, None, [literal, *not_higher])
                circuit.linear(total, None, most_if_not, [~literal, *not_lower])

    def value(self, quantity: Quantity, result: SatResult) -> int | float:
        if quantity.variable is not None:
            number = float(result.values[quantity.variable] * quantity.step)
            return result.values[quantity.variable] if quantity.integer else number
        # With no grid, the value is any between the last threshold that it passes and the first that it does not.
        low, high = (quantity.low, False), (quantity.high, True)
        for (bound, strict), literal in self.thresholds(quantity):
            threshold = int(bound) if quantity.integer else float(bound), strict
            if result.true(literal):
                low = threshold
            else:
                high = min(high, threshold)
        if quantity.integer and not high[1]:
            high = high[0] - 1, True
        if low <= (quantity.target, False) and (quantity.target, True) <= high:
            return int(quantity.target) if quantity.integer else float(quantity.target)
        return round_within((low[0], high[0]), quantity.usual, quantity.integer, self._random)


def _least_integer(bound: Fraction, strict: bool) -> int:
    return math.floor(bound) + 1 if strict else math.ceil(bound)


def _decimals(number: Fraction) -> int:
    """How many it takes to write the number; 2 for one that has too many, such as a third."""
    return next((digits for digits in range(8) if (number * 10**digits).denominator == 1), 2)
