"""Finds a small set of conditions that cannot be placed together."""

import math
from collections.abc import Callable, Sequence
from random import Random

from situate.model.shape import Shape
from situate.placement.formula import ALWAYS, Atom, Formula, conjuncts, objects_of
from situate.placement.plan import Plan
from situate.placement.search import Search
from situate.semantics import footprint as plane

TRIAL = 2_500
"""The effort for which a part of the conditions must fail to count as at fault."""

TRIALS = 24


def overfull(formulas: Sequence[Formula], plan: Plan) -> list[int]:
    """The indices of conditions that put more solids into one container than it has ground for, or none."""
    for container, contents in plan.contents.items():
        left, crowd = _area(container.shape, 1), set()
        for body in sorted(contents, key=lambda body: -_area(body.shape, 0)):
            if body.shape.solid and left >= -1e-9 and container.entity.shape:
                left -= _area(body.shape, 0)
                crowd.add((container.id, body.id))
        if left < -1e-9:
            return [
                index
                for index, formula in enumerate(formulas)
                if any(
                    isinstance(a, Atom) and a.measures("contains") and a.objects in crowd for a in conjuncts(formula)
                )
            ]
    return []


def _area(shape: Shape, end: int) -> float:
    if shape.points:
        return float(plane.figure(plane.Outline(shape.points)).area)
    return shape.length[end] * shape.width[end] * (math.pi / 4 if shape.kind == "disc" else 1)


def narrow(formulas: Sequence[Formula], failed: Search, plan_of: Callable[[Sequence[Formula]], Plan]) -> list[int]:
    """The indices of conditions that fail without the others: by deletion, halves first, in a bounded time."""
    trials = TRIALS

    def fails(indices: list[int]) -> bool:
        nonlocal trials
        search = Search(plan_of([formulas[index] for index in indices]), Random(0), {}, TRIAL)
        placed = search.run()
        trials -= 1 + search.work // (2 * TRIAL)
        return not placed

    names = {index: set(objects_of(formula)) for index, formula in enumerate(formulas) if formula is not ALWAYS}
    stuck = {failed.failures.most_common(1)[0][0].body.id}
    close = stuck.union(*(objects for objects in names.values() if objects & stuck))
    core = [index for index in names if names[index] <= close]
    if len(core) == len(names) or not fails(core):
        core = sorted(names, key=lambda index: names[index] <= close)
    size = len(core)
    while size > 1 and trials > 0:
        size, start = (size + 1) // 2, 0
        while start < len(core) > size and trials > 0:
            if fails(rest := core[:start] + core[start + size :]):
                core = rest
            else:
                start += size
    return sorted(core)
