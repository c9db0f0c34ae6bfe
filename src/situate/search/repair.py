"""Repairs a system's weights for all failures at once, and for each alone: the table of an adaptive system."""

from collections.abc import Sequence

from situate.search.adaptive import Situation
from situate.search.evaluator import Evaluator
from situate.search.interleave import Steps, interleave
from situate.search.objective import SearchObjective
from situate.search.repair_search import RepairCase, RepairSearch, holds_again
from situate.search.space import Weights, WeightSpace
from situate.search.table import Curve, scene_values

_FOR_TABLE = 12
"""Simulations that are held back for each row of the table, up to a quarter of the budget."""


def repair(
    evaluator: Evaluator, objective: SearchObjective, cases: Sequence[RepairCase], seed: int
) -> tuple[Weights | None, list[Situation], Curve]:
    """The repair, the table, and how the repair's size fell.

    The table has a row for each failure for which weights were found that break no other scene of its test.
    """
    space, failures = WeightSpace(evaluator.config.sut), [case for case in cases if case.is_failure]
    curve: list[tuple[int, float]] = []
    whole = RepairSearch(space, objective, cases, [seed], on_better=lambda size: curve.append((evaluator.spent, size)))

    def repair_all() -> Steps[None]:
        yield from whole.find()
        yield from whole.trim(3)
        yield from whole.improve(patience=2 * len(space.names) + 4)

    interleave(evaluator, [repair_all()], evaluator.budget - min(_FOR_TABLE * len(failures), evaluator.left // 4))
    repair_searches = []
    for number, failure in enumerate(failures):
        kin = [case for case in cases if not case.is_failure and case.scene.test == failure.scene.test]
        repair_searches.append(RepairSearch(space, objective, [failure, *kin], [seed, number]))
        repair_searches[-1].best = whole.best

    def repair_one(repair_search: RepairSearch) -> Steps[None]:
        if repair_search.best is None:
            yield from repair_search.find([whole.nearest])
        yield from repair_search.trim(2)

    interleave(evaluator, map(repair_one, repair_searches))
    table = []
    for failure, repair_search in zip(failures, repair_searches, strict=True):
        if repair_search.best is not None and holds_again(evaluator, failure, repair_search.best):
            scene, values = failure.scene, scene_values(failure.scene)
            table.append(
                Situation(test=scene.test, parameters=scene.parameters, values=values, weights=repair_search.best)
            )
    return whole.best, table, tuple(curve)
