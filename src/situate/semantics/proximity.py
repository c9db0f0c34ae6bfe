"""Which objects are near which, worked out once for all the conditions that ask in one instant.

Each object stands for the least disc around its centre that holds its footprint. For an anchor, such as a robot, all
objects are ranked by the gap between their discs and the anchor's. That is a few calls over whole lists, and costs less
than one condition tried on each object. The questions then look only at the first of the ranking.

The invariant: a gap that is given here is less than the true gap, and than the distance of the centres. An object whose
footprint is unknown, or depends on its state, has an endless disc. So an answer may hold objects too many, on which the
condition itself then decides, and never one too few.
"""

import math
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import count, repeat
from operator import itemgetter, sub
from typing import Any

from situate.model.metamodel import ROOT
from situate.model.shape import Point
from situate.semantics.entities import Entity, WorldView
from situate.semantics.footprint import Rectangle, radius_around
from situate.semantics.geometry import COSTLY, FUNCTIONS

FEWEST = 6
"""Objects for each anchor. Fewer are tried faster than they are ranked."""
_SPARSEST = 6  # of so many objects, at least one must be of the class that is asked for
_KEPT_RANKINGS = 32
_KEPT_MEASURES = 4096  # of each function
_place_of = itemgetter("x", "y")
_NOWHERE = {"x": 0.0, "y": 0.0}


_Ranking = tuple[list[int], list[float], float]
"""The numbers of all present objects, the nearest to the anchor first. By number, the gap from the anchor's centre to
the object's disc. And what is to be taken off each of those: the anchor's radius, and what rounding may amount to."""


class Proximity:
    """Its owner tells it of every change. It does no work until it is asked."""

    def __init__(self, world: WorldView) -> None:
        # Many conditions ask for the same gap, or the same line of sight.
        self.measures = {name: lru_cache(_KEPT_MEASURES)(FUNCTIONS[name]) for name in COSTLY}
        self._present = world.instances(ROOT)
        # These four are by an object's number, in the order in which they appeared.
        self._entities: list[Entity] = []
        self._radii: list[float] = []
        self._values: list[dict[str, Any]] = []
        self._places: list[Point] = []
        self._numbers: dict[Entity, int] = {}
        self._rankings: dict[Entity, _Ranking] = {}
        self._is_resized = self._has_moved = True

    def note_changed(self) -> None:
        """Anything at all. Call `note_moved` or `note_resized` besides, where they apply."""
        for measure in self.measures.values():
            measure.cache_clear()

    def note_moved(self) -> None:
        self._has_moved = True
        self._rankings.clear()

    def note_resized(self) -> None:
        """An object has come or gone, has another size, or has gained or lost a value."""
        self._is_resized = True
        self.note_moved()

    def pays(self, members: int, anchors: int = 1) -> bool:
        """Whether ranking is cheaper than trying so many objects of a class with each of so many anchors."""
        return members >= FEWEST * anchors and members * _SPARSEST >= len(self._present)

    def near(self, members: Collection[Entity], anchors: Collection[Entity], reach: float) -> Collection[Entity]:
        """Of the objects of a class, in their order, all but some that are further than `reach` from each anchor."""
        if not self.pays(len(members), len(anchors)):
            return members
        numbers = []
        for anchor in anchors:
            order, gaps, own = self._rankings.get(anchor) or self._rank(anchor)
            for number in order:
                if gaps[number] - own > reach:
                    break
                if self._entities[number] in members:
                    numbers.append(number)
        if len(numbers) > 1:
            return [self._entities[number] for number in sorted(set(numbers))]
        return (self._entities[numbers[0]],) if numbers else ()

    def sticking_out(self, members: Collection[Entity], anchors: Collection[Entity]) -> Collection[Entity]:
        """Of the objects of a class, in their order, all but some that each anchor contains."""
        if not self.pays(len(members), len(anchors)):
            return members
        self._catch_up()
        numbers: set[int] = set()
        for anchor in anchors:
            area = anchor.footprint()
            if not isinstance(area, Rectangle):
                return members
            numbers.update(self._not_within(area))
        return [self._entities[number] for number in sorted(numbers) if self._entities[number] in members]

    def nearest_first(self, anchor: Entity, members: Collection[Entity]) -> Iterator[tuple[Entity, float]]:
        """Each of the members, with less than its gap to the anchor."""
        order, gaps, own = self._rankings.get(anchor) or self._rank(anchor)
        for number in order:
            if self._entities[number] in members:
                yield self._entities[number], gaps[number] - own

    def beyond(self, anchor: Entity, reach: float) -> set[Entity]:
        """Objects whose gap to the anchor is surely wider than `reach`."""
        order, gaps, own = self._rankings.get(anchor) or self._rank(anchor)
        found = set(self._present)
        for number in order:
            if gaps[number] - own > reach:
                break
            found.remove(self._entities[number])
        return found

    def _not_within(self, area: Rectangle) -> list[int]:
        """The numbers of the objects whose discs do not lie well inside the rectangle."""
        x0, y0, cos, sin, length, width = area
        doubt = _rounding(abs(x0) + abs(y0) + length + width)
        length, width = length - doubt, width - doubt
        found = []
        for number, (x, y), radius in zip(count(), self._places, self._radii):
            x -= x0
            y -= y0
            if abs(x * cos + y * sin) + radius > length or abs(y * cos - x * sin) + radius > width:
                found.append(number)
        return found

    def _catch_up(self) -> None:
        if self._is_resized:
            self._entities = list(self._present)
            self._numbers = {entity: number for number, entity in enumerate(self._entities)}
            self._radii = list(map(_radius, self._entities))
            sized = zip(self._entities, self._radii, strict=True)
            self._values = [entity.values if radius < math.inf else _NOWHERE for entity, radius in sized]
        if self._has_moved:
            self._places = list(map(_place_of, self._values))
        self._is_resized = self._has_moved = False

    def _rank(self, anchor: Entity) -> _Ranking:
        self._catch_up()
        number = self._numbers.get(anchor)
        (x, y), radius = ((0.0, 0.0), math.inf) if number is None else (self._places[number], self._radii[number])
        gaps = list(map(sub, map(math.dist, repeat((x, y)), self._places), self._radii))
        order = sorted(range(len(gaps)), key=gaps.__getitem__)
        if len(self._rankings) == _KEPT_RANKINGS:
            self._rankings.clear()
        ranking = self._rankings[anchor] = order, gaps, radius + _rounding(abs(x) + abs(y))
        return ranking


def _radius(entity: Entity) -> float:
    footprint = entity.footprint()
    if footprint is None or entity.state_shapes:
        return math.inf
    if isinstance(footprint, Rectangle):
        return math.hypot(footprint.half_length, footprint.half_width)
    return radius_around(footprint, *_place_of(entity.values))


def _rounding(metres: float) -> float:
    """Far more than a geometric function can be off by, with coordinates of this size."""
    return 1e-6 + metres * 1e-12
