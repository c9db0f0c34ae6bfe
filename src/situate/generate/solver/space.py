"""The spatial unknowns of a model, and the few facts of geometry that relate them. The rest is left to placement.

There are no coordinates: each measure between two objects is a quantity of its own. Each footprint lies between two
discs, which is enough to relate distance, gap and containment. Every fact here is true of all placements, so it can
enter a proof, except those marked `narrow`. The cost is a clause for each two thresholds on one pair of objects.
"""
# ruff: noqa: B023  (each lambda is used up within its own round of the loop)

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from situate.generate.solver.circuit import FALSE, TRUE, Circuit, Rank
from situate.generate.solver.numbers import Numbers, Quantity, Sum, alone, exactly
from situate.generate.solver.objects import Objects, Slot
from situate.generate.solver.vocabulary import Vocabulary
from situate.model.shape import Shape

_SYMMETRIC = {"distance", "gap", "closingSpeed", "timeToCollision", "sees", "touches"}
_NEVER_NEGATIVE = {"distance", "gap", "timeToCollision", "travelled", "clearance", "speed", "length", "width", "height"}
_MARGIN = 1e-6  # metres; what rounding might undo is not claimed


class _Radii(NamedTuple):
    """Around its centre, a footprint covers the inner disc and lies within the outer one."""

    inner: float  # negative where the centre may lie that far off the footprint
    outer: float
    across: float  # no larger disc fits anywhere in it
    solid: bool = False


class Space:
    def __init__(self, circuit: Circuit, vocabulary: Vocabulary, objects: Objects, numbers: Numbers) -> None:
        self._circuit = circuit
        self._vocabulary = vocabulary
        self._objects = objects
        self._numbers = numbers
        self._quantities: dict[tuple[str, tuple[Slot, ...]], Quantity] = {}
        self._truths: dict[tuple[str, tuple[Slot, ...]], int] = {}

    def number(self, name: str, slots: tuple[Slot, ...]) -> Sum:
        """A measure, or a built-in attribute."""
        if name in ("distance", "gap", "ahead", "lateral") and slots[0] is slots[1]:
            return Sum()
        if (known := self._known(name, slots)) is not None:
            return Sum(exactly(known))
        key = _key(name, slots)
        if key not in self._quantities:
            quantity = self._quantities[key] = self._numbers.quantity(spatial=True)
            # Objects are preferred far apart, which is the easiest to place.
            quantity.target = math.inf if name in ("distance", "gap", "clearance", "timeToCollision") else 0
            if name in _NEVER_NEGATIVE:
                quantity.low = 0
            elif name == "bearing":
                quantity.low = -math.pi
                quantity.high = math.pi
        return alone(self._quantities[key])

    def truth(self, name: str, slots: tuple[Slot, ...]) -> int:
        if name == "contains" and slots[0] is slots[1]:
            return TRUE
        if (known := self._known(name, slots)) is not None:
            return TRUE if known else FALSE
        key = _key(name, slots)
        if key not in self._truths:
            literal = self._truths[key] = self._circuit.boolean()
            self._numbers.spatial.add(literal)
        return self._truths[key]

    def _known(self, name: str, slots: tuple[Slot, ...]) -> float | bool | None:
        return self._vocabulary.site.known(name, tuple(slot.id for slot in slots))

    def finish(self) -> None:
        for (name, slots), literal in reversed(self._truths.items()):
            # Placed at random, objects mostly see and reach each other, and seldom contain or touch each other.
            self._circuit.prefer(Rank.SPACE, literal if name in ("sees", "reachable") else ~literal)
            if name == "contains":
                self._containment(slots, literal)
        for name, slots in self._quantities:
            if name in ("length", "width"):
                self._size(name, slots[0])
            elif name == "distance":
                self._distance(slots)
            elif name in ("ahead", "lateral"):
                self._offset(name, slots)

    def _thresholds(self, name: str, slots: tuple[Slot, ...]) -> list[tuple[float, bool, int]]:
        quantity = self._quantities.get(_key(name, slots))
        known = self._numbers.thresholds(quantity) if quantity else []
        return [(float(bound), strict, literal) for (bound, strict), literal in known]

    def _size(self, name: str, slot: Slot) -> None:
        """A shape's range of sizes decides the thresholds that lie outside it."""
        for shape, classes in self._vocabulary.shapes.items():
            if shape and classes & slot.classes:
                low, high = shape.length if name == "length" else shape.width
                for bound, strict, literal in self._thresholds(name, (slot,)):
                    if not (low, False) < (bound, strict) <= (high, False):
                        reached = (bound, strict) <= (low, False)
                        self._circuit.clause(~self._objects.is_a(slot, classes), literal if reached else ~literal)

    def _distance(self, slots: tuple[Slot, ...]) -> None:
        for bound, strict, far in self._thresholds("distance", slots):
            # Solids can collide in a run, so that they keep apart is no ground for a proof.
            self._forbid(slots, [~far], lambda a, b: a.solid and b.solid and a.inner + b.inner >= bound, narrow=True)
            for gap, gap_strict, clear in self._thresholds("gap", slots):
                # The gap is at least the distance less the outer radii, and at most the distance less the inner ones.
                self._forbid(slots, [far, ~clear], lambda a, b: bound - a.outer - b.outer > gap + _MARGIN)
                self._forbid(slots, [~far, clear], lambda a, b: gap + a.inner + b.inner > bound + _MARGIN)
                if (gap, gap_strict) >= (bound, strict):
                    self._forbid(slots, [~far, clear], lambda a, b: min(a.inner, b.inner) >= 0)

    def _offset(self, name: str, slots: tuple[Slot, ...]) -> None:
        """How far an object is ahead or aside, either way, is at most its distance."""
        for distance, distance_strict, far in self._thresholds("distance", slots):
            for bound, strict, reached in self._thresholds(name, slots):
                if (bound, strict) >= (distance, distance_strict):
                    self._circuit.clause(~reached, far)
                if (-bound, not strict) >= (distance, distance_strict):
                    self._circuit.clause(reached, far)

    def _containment(self, slots: tuple[Slot, ...], contains: int) -> None:
        self._forbid(slots, [contains], lambda a, b: b.inner > a.across + _MARGIN)
        self._forbid(slots, [contains], lambda a, b: a.solid and b.solid, narrow=True)
        for _, _, clear in self._thresholds("gap", slots):  # what is inside has no gap
            self._circuit.clause(~contains, ~clear)
        for bound, _, far in self._thresholds("distance", slots):
            self._forbid(slots, [contains, far], lambda a, b: bound > a.outer - b.inner + _MARGIN)

    def _forbid(
        self,
        slots: tuple[Slot, ...],
        literals: list[int],
        shapes: Callable[[_Radii, _Radii], bool],
        narrow: bool = False,
    ) -> None:
        """Rules out that all the literals hold, for each two shapes that pass the test."""
        first, second = slots
        others = [(_radii(shape), kind) for shape, kind in self._vocabulary.shapes.items() if kind & second.classes]
        for shape, classes in self._vocabulary.shapes.items():
            if not classes & first.classes:
                continue
            partners = sum(kind for radii, kind in others if shapes(_radii(shape), radii))
            if partners:
                together = [*literals, self._objects.is_a(first, classes), self._objects.is_a(second, partners)]
                together.append(self._circuit.narrow() if narrow else TRUE)
                self._circuit.clause(*(~literal for literal in together))


def _key(name: str, slots: tuple[Slot, ...]) -> tuple[str, tuple[Slot, ...]]:
    if name in _SYMMETRIC and slots[0].index > slots[1].index:
        return name, slots[::-1]
    return name, slots


@cache
def _radii(shape: Shape | None) -> _Radii:
    if shape is None:  # a box of any size, if a condition gives it one
        return _Radii(0.0, math.inf, math.inf)
    if shape.points:  # a polygon need not even hold its own centre
        outer = max(math.hypot(*point) for point in shape.points)
        return _Radii(-outer, outer, outer, shape.solid)
    outer = shape.length[1] if shape.kind == "disc" else math.hypot(shape.length[1], shape.width[1])
    inner = min(shape.length[0], shape.width[0])
    across = min(shape.length[1], shape.width[1])
    return _Radii(inner / 2, outer / 2, across / 2, shape.solid)
