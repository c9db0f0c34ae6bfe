"""The boxes of a situation-coverage criterion: their names, and which of them a context ticks."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import chain, combinations, product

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
        self.conditions = tuple(level.condition for factor in self.factors for level in factor.levels)
        self._labels = [[f"{factor.name} = {level.label}" for level in factor.levels] for factor in self.factors]
        self.asked: Mask = np.ones(len(self.grid), bool)
        if criterion.cutoff:
            likelihoods = [[level.likelihood for level in factor.levels] for factor in self.factors]
            choices = chain.from_iterable(product(*(likelihoods[at] for at in crossing)) for crossing in crossings)
            # Rounding must not drop a box that lies exactly at the cut-off.
            self.asked = np.fromiter(map(math.prod, choices), float) >= criterion.cutoff * (1 - 1e-9)
        certainty = Certainty(attributes)
        self._scope = compile_search(certainty.certain(criterion.scope))
        variables = tuple(variable.name for variable in criterion.scope.variables)
        self._tests = [
            [compile_expression(certainty.surely(level.condition), variables) for level in factor.levels]
            for factor in self.factors
        ]

    @cached_property
    def names(self) -> list[str]:
        labels = self._labels
        choices = chain.from_iterable(product(*(labels[at] for at in crossing)) for crossing in self.grid.crossings)
        return [f"box {self.criterion.name}: {', '.join(choice)}" for choice in choices]

    def named(self, boxes: Indices | None = None) -> list[str]:
        """The names of those, or of all, that are asked for."""
        asked = np.flatnonzero(self.asked) if boxes is None else boxes[self.asked[boxes]]
        return list(map(self.names.__getitem__, asked.tolist()))

    def level(self, cell: tuple[int, int]) -> Level:
        return self.factors[cell[0]].levels[cell[1]]

    def describe(self, cells: Cells) -> str:
        return ", ".join(self._labels[factor][level] for factor, level in cells)

    def fragment(self, cells: Cells = (), *, during: bool = False) -> Fragment:
        """The criterion's scope with these levels. Its own variables come first."""
        scope = self.criterion.scope
        more = (during and self.criterion.during) or Fragment()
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


_shared = lru_cache(maxsize=64)(Boxes)


def boxes_of(specification: Specification, criterion: str) -> Boxes:
    """Raises InputError for a criterion with too many boxes."""
    return _shared(specification.criteria[criterion], specification.metamodel.attributes)


def box_goals(specification: Specification) -> tuple[Goal, ...]:
    return tuple(
        Goal(name, "situation", criterion.name, hits=criterion.hits)
        for criterion in specification.criteria.values()
        for name in boxes_of(specification, criterion.name).named()
    )


def ticked_ahead(specification: Specification, world: World) -> list[str]:
    """The boxes that a test ticks ahead of its run, given all its objects at once."""
    all_boxes = (boxes_of(specification, name) for name in specification.criteria)
    return [name for boxes in all_boxes for name in boxes.named(boxes.ticked_ahead(world))]


def _most_boxes(layout: Layout) -> int:
    """Exact, unless a factor occurs twice. It takes no listing of the boxes."""
    if isinstance(layout, Factor):
        return len(layout.levels)
    by_strength = [1] + [0] * layout.strength
    for boxes in map(_most_boxes, layout.parts):
        for strength in range(layout.strength, 0, -1):
            by_strength[strength] += by_strength[strength - 1] * boxes
    return by_strength[-1]


def _crossings(layout: Layout, numbers: dict[str, tuple[int, Factor]]) -> list[tuple[int, ...]]:
    """Factors are numbered as they are met, and are the same factor where they are written the same."""
    if isinstance(layout, Factor):
        return [(numbers.setdefault(layout.name, (len(numbers), layout))[0],)] if layout.levels else []
    parts = [_crossings(part, numbers) for part in layout.parts]
    choices: Iterator[Iterable[tuple[int, ...]]] = chain.from_iterable(
        product(*chosen) for chosen in combinations(parts, layout.strength)
    )
    return list(dict.fromkeys(tuple(sorted({*chain(*choice)})) for choice in choices))
