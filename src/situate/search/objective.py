"""Says how bad a run is, by a declared objective or by a requirement."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from situate.base.diagnostic import InputError, suggest
from situate.model.scenario import Property
from situate.model.specification import Specification
from situate.search.score import Score

_VERDICTS = "untriggered", "satisfied", "inconclusive", "violated"


class SearchObjective(NamedTuple):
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
        number = math.inf if value is None else -value if self.is_highest else value
        if self.is_requirement and score.error is None:
            return -_VERDICTS.index(score.requirements[self.name].verdict), number
        return 0, number

    def records(self, runs: Iterable[tuple[int, Score]]) -> tuple[tuple[int, float], ...]:
        """The numbers and values of the runs that were worse than all before them."""
        found: list[tuple[int, float]] = []
        for number, score in runs:
            value = self.value(score)
            if value is not None and (not found or (value > found[-1][1] if self.is_highest else value < found[-1][1])):
                found.append((number, value))
        return tuple(found)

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
    if not (chosen := names or [*declared, *properties, *requirements]):
        raise InputError.at("", "there is nothing to search for", "write a requirement or an objective in a .scn file")
    return [
        SearchObjective(name, declared[name].is_highest)
        if name in declared
        else SearchObjective(name, is_requirement=True)
        for name in dict.fromkeys(chosen)
    ]


def worth_a_turn(objectives: Sequence[SearchObjective], scores: Sequence[Score]) -> list[SearchObjective]:
    """The aims worth a turn: each objective, and of the requirements the one whose margin has shrunk the most.

    A requirement that shows no margin gets a turn only if there is nothing else to go by.
    """

    def remaining(objective: SearchObjective) -> float:
        margins = sorted(value for score in scores if (value := objective.value(score)) is not None and value > 0)
        return margins[0] / margins[len(margins) // 2] if margins else math.inf

    chosen = [objective for objective in objectives if not objective.is_requirement]
    nearest = min((objective for objective in objectives if objective.is_requirement), key=remaining, default=None)
    if nearest and math.isfinite(remaining(nearest)):
        chosen.insert(0, nearest)
    return chosen or list(objectives)
