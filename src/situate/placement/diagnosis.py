"""Finds a small set of conditions that cannot be placed together, for the message of a test that has no scene.

It deletes conditions for as long as the rest still fails, in halves, then in quarters and so on, as delta debugging
does. To fail here is to run out of effort, so the set is a hint and no proof, and a few dozen searches is all it gets.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from random import Random

from situate.model import expression as e
from situate.model.shape import Shape
from situate.placement.formula import ALWAYS, Formula, SpatialAtom, conjuncts, objects_of
from situate.placement.plan import PlacementPlan
from situate.placement.search import PlacementSearch
from situate.semantics import footprint as plane

TRIAL = 2_500
"""The effort for which a part of the conditions must fail to count as at fault."""

TRIALS = 24
"""How many searches a diagnosis may take."""

_LEAST, _MOST = 0, 1


def overfull(formulas: Sequence[Formula], plan: PlacementPlan) -> list[int]:
    """The indices of conditions that put more solids into one container than it has ground for, or none."""
    for container, contents in plan.contents.items():
        if container.entity.shape is None:
            continue  # it can be as large as need be
        # The largest container against the smallest contents. The large ones go first, so that few are named.
        ground_left, crowd = _area(container.shape, _MOST), set()
        for body in sorted(contents, key=lambda body: -_area(body.shape, _LEAST)):
            if not body.shape.solid:
                continue
            ground_left -= _area(body.shape, _LEAST)
            crowd.add((container.id, body.id))
            if ground_left < -1e-9:
                return [index for index, formula in enumerate(formulas) if _puts_inside(formula, crowd)]
    return []


def contradictory(formulas: Sequence[Formula], plan: PlacementPlan) -> list[int]:
    """The indices of two conditions of which one keeps two objects further apart than the other allows, or none."""
    lower: list[tuple[int, str, set[str], float]] = []  # the index, the measure, the two objects, and the bound
    upper: dict[frozenset[str], list[tuple[int, str, float]]] = defaultdict(list)
    bodies = plan.layout.bodies
    solids = {id for id, body in bodies.items() if body.shape.solid}
    for index, formula in enumerate(formulas):
        for part in conjuncts(formula):
            match part.comparison if isinstance(part, SpatialAtom) else None:
                case e.Compare(">" | ">=" | "==", e.Measure("clearance", (own, *overlooked)), e.Constant(least)):
                    for other in solids - {own, *overlooked}:
                        if not (own in bodies and bodies[own].shape.passes(bodies[other].shape)):
                            lower.append((index, "gap", {own, other}, float(least)))
                case e.Compare(operator, e.Measure("gap" | "distance" as name, pair), e.Constant(bound)):
                    if operator in (">", ">=", "=="):
                        lower.append((index, name, set(pair), float(bound)))
                    if operator in ("<", "<=", "=="):
                        upper[frozenset(pair)].append((index, name, float(bound)))
    for index, measure, ids, least in lower:
        for other_index, other_measure, most in upper.get(frozenset(ids), ()):
            # A gap is no more than the distance, but for an outline that does not cover its centre.
            is_within = measure == "gap" and not any(bodies[id].shape.points for id in ids & bodies.keys())
            if (measure == other_measure or is_within) and least > most + 2 * plane.TOLERANCE:
                return sorted({index, other_index})
    return []


def _puts_inside(formula: Formula, pairs: set[tuple[str, str]]) -> bool:
    return any(
        isinstance(part, SpatialAtom) and part.measures("contains") and part.objects in pairs
        for part in conjuncts(formula)
    )


def _area(shape: Shape, end: int) -> float:
    """At that end of the ranges of its length and width."""
    if shape.points:
        return float(plane.figure(plane.Outline(shape.points)).area)
    return shape.length[end] * shape.width[end] * (math.pi / 4 if shape.kind == "disc" else 1)


def narrow(
    formulas: Sequence[Formula], failed: PlacementSearch, plan_of: Callable[[Sequence[Formula]], PlacementPlan]
) -> list[int]:
    """The indices of conditions that fail without the others."""
    trials = TRIALS

    def fails(indices: list[int]) -> bool:
        nonlocal trials
        plan = plan_of([formulas[index] for index in indices])
        plan.layout.allows_pockets = True
        search = PlacementSearch(plan, Random(0), {}, TRIAL, fair=False)
        is_placed = search.run()
        trials -= 1 + search.work // (2 * TRIAL)  # a costly search counts as several
        return not is_placed

    # The first guess: the conditions among the body that failed most often and those that it is tied to.
    names = {index: set(objects_of(formula)) for index, formula in enumerate(formulas) if formula is not ALWAYS}
    [(worst, _)] = failed.failures.most_common(1)
    near = {worst.body.id}.union(*(objects for objects in names.values() if worst.body.id in objects))
    core = [index for index in names if names[index] <= near]
    if len(core) == len(names) or not fails(core):
        core = sorted(names, key=lambda index: names[index] <= near)  # the others are deleted first

    size = len(core)
    while size > 1 and trials > 0:
        size, start = (size + 1) // 2, 0
        while start < len(core) and size < len(core) and trials > 0:
            rest = core[:start] + core[start + size :]
            if fails(rest):
                core = rest
            else:
                start += size
    return sorted(core)
