"""The boxes of a situation-coverage criterion: their names, and which of them a context ticks."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from itertools import chain, combinations, product
from typing import TypeVar

import numpy as np

from situate.base.diagnostic import InputError
from situate.coverage.goal import Goal
from situate.coverage.grid import NO_LEVEL, Cells, Grid, Indices, Mask
from situate.model.criterion import Criterion, Factor, Layout, Level
from situate.model.expression import Fragment
from situate.model.metamodel import Attribute
from situate.model.specification import Specification
from situate.semantics.certainty import Certainty
from situate.semantics.matcher import compile_expression, compile_search
from situate.semantics.world import Entity, World

BOX_LIMIT = 1_000_000

T = TypeVar("T")


class Boxes:
    """A box is a number in `grid`. `asked` leaves out those below the criterion's cut-off."""

    def __init__(self, criterion: Criterion, attributes: tuple[Attribute, ...]) -> None:
        if _most_boxes(criterion.layout) > BOX_LIMIT:
            message = f"the criterion {criterion.name} has more than the limit of {BOX_LIMIT:,} boxes"
            raise InputError.at(criterion.place, message, "cross fewer factors at a time, as in 2 of (a, b, c, d)")
        self.criterion = criterion
        numbers: dict[str, tuple[int, Factor]] = {}
        crossings = _crossings(criterion.layout, numbers)
        self.factors = tuple(factor for _, factor in numbers.values())
        self.grid = Grid([len(factor.levels) for factor in self.factors], crossings)
        all_levels = chain.from_iterable(factor.levels for factor in self.factors)
        self.conditions = tuple(level.condition for level in all_levels)
        self.asked: Mask = np.ones(len(self.grid), bool)
        if criterion.cutoff:
            choices = self._of_each_box(lambda _, level: level.likelihood)
            # Rounding must not drop a box that lies exactly at the cut-off.
            self.asked = np.fromiter(map(math.prod, choices), float) >= criterion.cutoff * (1 - 1e-9)
        certainty = Certainty(attributes)
        self._scope = compile_search(certainty.certain(criterion.scope))
        variables = tuple(variable.name for variable in criterion.scope.variables)
        self._tests = self._of_each_level(
            lambda _, level: compile_expression(certainty.surely(level.condition), variables)
        )

    def _of_each_level(self, value: Callable[[Factor, Level], T]) -> list[list[T]]:
        """By factor and level."""
        table = []
        for factor in self.factors:
            table.append([value(factor, level) for level in factor.levels])
        return table

    def _of_each_box(self, value: Callable[[Factor, Level], T]) -> Iterator[tuple[T, ...]]:
        """The values of its levels, in the order of the grid."""
        table = self._of_each_level(value)
        for crossing in self.grid.crossings:
            yield from product(*(table[factor] for factor in crossing))

    @cached_property
    def names(self) -> list[str]:
        return [f"box {self.criterion.name}: {', '.join(labels)}" for labels in self._of_each_box(_label)]

    def named(self, boxes: Indices | None = None) -> list[str]:
        """The names of those, or of all, that are asked for."""
        asked = np.flatnonzero(self.asked) if boxes is None else boxes[self.asked[boxes]]
        return list(map(self.names.__getitem__, asked.tolist()))

    def level(self, cell: tuple[int, int]) -> Level:
        return self.factors[cell[0]].levels[cell[1]]

    def describe(self, cells: Cells) -> str:
        return ", ".join(_label(self.factors[factor], self.level((factor, level))) for factor, level in cells)

    def fragment(self, cells: Cells = (), *, during: bool = False) -> Fragment:
        """The criterion's scope with these levels. Its own variables come first."""
        scope = self.criterion.scope
        more = self.criterion.during if during and self.criterion.during else Fragment()
        levels = tuple(self.level(cell).condition for cell in cells)
        return Fragment(scope.variables + more.variables, scope.conditions + levels + more.conditions)

    def row(self, world: World, binding: tuple[Entity, ...]) -> tuple[int, ...]:
        """The level of each factor, for a binding of the scope's variables."""
        row = []
        for tests in self._tests:
            for level, test in enumerate(tests):
                if test(world, *binding):
                    row.append(level)
                    break
            else:
                row.append(NO_LEVEL)
        return tuple(row)

    def ticked_ahead(self, world: World) -> Indices:
        ticked = np.zeros(len(self.grid), bool)
        for row in {self.row(world, binding) for binding in self._scope(world)}:
            ticked[self.grid.ticked(row)] = True
        return np.flatnonzero(ticked)


def _label(factor: Factor, level: Level) -> str:
    return f"{factor.name} = {level.label}"


_shared = lru_cache(maxsize=64)(Boxes)


def boxes_of(specification: Specification, criterion: str) -> Boxes:
    """Raises InputError for a criterion with too many boxes."""
    return _shared(specification.criteria[criterion], specification.metamodel.attributes)


def box_goals(specification: Specification) -> tuple[Goal, ...]:
    goals: list[Goal] = []
    for criterion in specification.criteria.values():
        names = boxes_of(specification, criterion.name).named()
        goals += [Goal(name, "situation", criterion.name, hits=criterion.hits) for name in names]
    return tuple(goals)


def ticked_ahead(specification: Specification, world: World) -> list[str]:
    """The boxes that a test ticks ahead of its run, given all its objects at once."""
    names = []
    for criterion in specification.criteria:
        boxes = boxes_of(specification, criterion)
        names += boxes.named(boxes.ticked_ahead(world))
    return names


def _most_boxes(layout: Layout) -> int:
    """Exact, unless a factor occurs twice. It takes no listing of the boxes."""
    if isinstance(layout, Factor):
        return len(layout.levels)
    by_strength = [1] + [0] * layout.strength  # the boxes that cross so many of the parts so far
    for boxes in map(_most_boxes, layout.parts):
        for strength in range(layout.strength, 0, -1):
            by_strength[strength] += by_strength[strength - 1] * boxes
    return by_strength[-1]


def _crossings(layout: Layout, numbers: dict[str, tuple[int, Factor]]) -> list[tuple[int, ...]]:
    """Factors are numbered as they are met, and are the same factor where they are written the same."""
    if isinstance(layout, Factor):
        if not layout.levels:
            return []
        number, _ = numbers.setdefault(layout.name, (len(numbers), layout))
        return [(number,)]
    parts = [_crossings(part, numbers) for part in layout.parts]
    crossings: dict[tuple[int, ...], None] = {}
    for chosen in combinations(parts, layout.strength):
        for one_of_each in product(*chosen):
            factors = set(chain.from_iterable(one_of_each))
            crossings[tuple(sorted(factors))] = None
    return list(crossings)
