"""Says how bad a run is, by a declared objective or by a requirement."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from situate.base.diagnostic import InputError, suggest
from situate.model.scenario import Property
from situate.model.specification import Specification
from situate.search.score import Score

_VERDICTS = "untriggered", "satisfied", "inconclusive", "violated"
"""From the furthest from a failure to the nearest."""


class SearchObjective(NamedTuple):
    """What a search drives to its worst: an objective of the scenario files, or a requirement's margin."""

    name: str
    is_highest: bool = False  # the worst value
    is_requirement: bool = False

    def value(self, score: Score) -> float | None:
        """The objective's, or the requirement's margin. A run that broke off has none."""
        if score.error is not None:
            return None
        value = score.requirements[self.name].margin if self.is_requirement else score.objectives.get(self.name)
        return value if value is not None and math.isfinite(value) else None

    def safety(self, score: Score) -> tuple[float, float]:
        """The lower, the worse the run. A requirement with no margin still leads to the runs that trigger it."""
        value = self.value(score)
        if value is None:
            value = math.inf
        elif self.is_highest:
            value = -value
        if self.is_requirement and score.error is None:
            return -_VERDICTS.index(score.requirements[self.name].verdict), value
        return 0, value

    def records(self, runs: Iterable[tuple[int, Score]]) -> tuple[tuple[int, float], ...]:
        """The numbers and values of the runs that were worse than all before them."""
        found: list[tuple[int, float]] = []
        for number, score in runs:
            value = self.value(score)
            if value is None:
                continue
            if not found or self._is_worse(value, found[-1][1]):
                found.append((number, value))
        return tuple(found)

    def _is_worse(self, value: float, other: float) -> bool:
        return value > other if self.is_highest else value < other

    def __str__(self) -> str:
        return f"the margin of {self.name}" if self.is_requirement else self.name


def search_objectives(specification: Specification, names: Sequence[str] = ()) -> list[SearchObjective]:
    """By default all: the declared objectives, then the properties, then the scenarios."""
    declared, requirements = specification.objectives, specification.requirements
    for name in names:
        if name not in declared and name not in requirements:
            hint = suggest(name, [*declared, *requirements])
            raise InputError.at("", f"there is no objective or requirement '{name}'", hint)
    properties = [name for name, one in requirements.items() if isinstance(one, Property)]
    chosen = names or [*declared, *properties, *requirements]
    if not chosen:
        raise InputError.at("", "there is nothing to search for", "write a requirement or an objective in a .scn file")
    return [
        SearchObjective(name, declared[name].is_highest)
        if name in declared
        else SearchObjective(name, is_requirement=True)
        for name in dict.fromkeys(chosen)
    ]


def worth_a_turn(objectives: Sequence[SearchObjective], scores: Sequence[Score]) -> list[SearchObjective]:
    """Each declared objective, and of the requirements the one whose margin has shrunk the most.

    A requirement that shows no margin gets a turn only if there is nothing else to go by.
    """

    def remaining(objective: SearchObjective) -> float:
        """The least margin as a share of the median one, so that margins in different units compare."""
        values = [objective.value(score) for score in scores]
        margins = sorted(value for value in values if value is not None and value > 0)
        return margins[0] / margins[len(margins) // 2] if margins else math.inf

    chosen = [objective for objective in objectives if not objective.is_requirement]
    nearest = min((objective for objective in objectives if objective.is_requirement), key=remaining, default=None)
    if nearest and math.isfinite(remaining(nearest)):
        chosen.insert(0, nearest)
    return chosen or list(objectives)
