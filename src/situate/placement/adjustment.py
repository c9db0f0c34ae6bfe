"""Adjusts a pose that drawing is unlikely to hit, by the smallest moves that its conditions ask for.

Each broken condition says by how much it falls short. Newton's method drives those amounts to zero together: a round
measures how each attribute changes each amount, and makes the shortest move that would do if all that were linear.
The shortest, so that the scene stays near the drawn one and keeps its variety. Of an `or`, the part that is nearest
to holding counts.

The amounts only steer. Success is what the matcher says of the conditions themselves, and a failure puts every body
back. A round costs one evaluation for each attribute and amount, and a small linear system.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from random import Random
from typing import NamedTuple

from situate.model import expression as e
from situate.placement.conditions import PlacementCondition
from situate.placement.formula import AtLeast, Formula, check, is_real
from situate.placement.layout import Body, Layout
from situate.placement.plan import PlacementPlan
from situate.semantics import footprint as plane
from situate.semantics.matcher import compile_expression

ROUNDS = 60
PATIENCE = 6  # rounds without progress
POLISH = 16  # tries for an equality to hold to the last bit
SLACK = 0.05  # a condition that holds by less than this must not be broken by the next move
NUDGE = 1e-7  # for difference quotients


class Shortfall(NamedTuple):
    """`amount` must not be positive or, for an `equality`, must be zero."""

    amount: Callable[[], float]
    bodies: Sequence[Body]
    equality: bool = False

    def size(self) -> float:
        amount = self.amount()
        if math.isnan(amount):
            return 0.0
        size = abs(amount) if self.equality else max(amount, 0.0)
        return min(size, 1e6)  # an infinite one would hide all progress


class Adjustment:
    """One attempt for the body of one step. With `together`, the bodies of earlier steps give way too."""

    def __init__(self, plan: PlacementPlan, index: int, together: bool) -> None:
        self._plan = plan
        self._layout = plan.layout
        self._together = together
        self._body = plan.steps[index].body
        self._own = plan.steps[index].conditions
        self._before = {self._body: dict(self._body.entity.values)}  # of each body that has moved
        self.work = 0  # evaluations

    def run(self) -> bool:
        """On failure, every body is put back, and the step's own is left lifted."""
        self._layout.put(self._body)
        if self._converge():
            return True
        for body, values in self._before.items():
            body.entity.values.update(values)
            self._moved(body)
        self._layout.lift(self._body)
        return False

    def _converge(self) -> bool:
        least = math.inf  # of the total shortfall so far
        idle = polished = 0
        jitter = Random(0)
        for _ in range(ROUNDS):
            conditions = self._conditions()
            if self._valid(conditions):
                polished += 1
                if polished > POLISH or all(condition.exactly(self._layout.world) for condition in conditions):
                    return True
                for name in self._plan.adjustable(self._body):  # an equality is off by a rounding error: try next door
                    self._shift(self._body, name, jitter.uniform(-1e-11, 1e-11))
                self._moved(self._body)
                least = math.inf
            shortfalls = [one for one in self._shortfalls(conditions) if one.equality or one.amount() > -SLACK]
            total = sum(one.size() for one in shortfalls)
            if total < 0.95 * least:
                least, idle = total, 0
            else:
                idle += 1
            if idle > PATIENCE or not self._step(shortfalls):
                break
        return self._valid(self._conditions())

    def _conditions(self) -> list[PlacementCondition]:
        """Those that a move may have changed, as far as their bodies stand."""
        steps, standing = self._plan.steps, self._layout.standing
        found = list(self._own)
        for body in self._before:
            found += self._plan.touching[body]
        found += self._plan.of_sight
        return [condition for condition in dict.fromkeys(found) if steps[condition.due].body in standing]

    def _valid(self, conditions: list[PlacementCondition]) -> bool:
        if not all(condition.nearly(self._layout.world) for condition in conditions):
            return False
        layout = self._layout
        return all(layout.admits(body, tidy=False) and not layout.refuses_as_pocket(body) for body in self._before)

    def _shortfalls(self, conditions: list[PlacementCondition]) -> Iterator[Shortfall]:
        """Those of the conditions, and how far each moved body reaches into its neighbours."""
        layout, done = self._layout, set()
        for condition in conditions:
            yield from _shortfalls(condition.formula, layout)
        for body in self._before:
            done.add(body)
            if layout.world.floor:
                yield Shortfall(partial(layout.off_free_cells, body), (body,))
            for other in layout.near(body, SLACK):
                if other not in done:
                    yield Shortfall(partial(layout.clash, body, other), (body, other))

    def _step(self, shortfalls: list[Shortfall]) -> bool:
        """Makes the shortest move that makes up for the linearised shortfalls. False if no move has any effect."""
        amounts = [one.amount() for one in shortfalls]
        amounts = [amount if math.isfinite(amount) else 0.0 for amount in amounts]
        columns, slopes = self._linearise(shortfalls, amounts)
        if not slopes:
            return False
        moves = _shortest_move(slopes, amounts, [one.equality for one in shortfalls], len(columns))
        for (body, name), move in zip(columns, moves, strict=True):
            if not move:
                continue
            if name == "heading":
                move = max(-1.0, min(1.0, move))  # beyond a radian, a turn is far from linear
            self._before.setdefault(body, dict(body.entity.values))
            self._shift(body, name, move)
            self._moved(body)
        return True

    def _linearise(
        self, shortfalls: list[Shortfall], amounts: list[float]
    ) -> tuple[dict[tuple[Body, str], int], dict[tuple[int, int], float]]:
        """The column of each attribute that has an effect, and the slopes by row and column. A row is a shortfall."""
        rows: dict[Body, list[int]] = {}
        for row, one in enumerate(shortfalls):
            for body in one.bodies:
                if body is self._body or self._together:
                    rows.setdefault(body, []).append(row)
        columns: dict[tuple[Body, str], int] = {}
        slopes: dict[tuple[int, int], float] = {}
        for body, own_rows in rows.items():
            values = body.entity.values
            for name in self._plan.adjustable(body):
                value = values[name]
                low, high = body.ranges[name]
                values[name] = value + NUDGE
                body.refresh()
                for row in own_rows:
                    slope = (shortfalls[row].amount() - amounts[row]) / NUDGE
                    direction = -slope * amounts[row]
                    is_at_limit = (value <= low and direction < 0) or (value >= high and direction > 0)
                    if 1e-6 < abs(slope) < 1e5 and not is_at_limit:  # a steeper one is a jump
                        slopes[row, columns.setdefault((body, name), len(columns))] = slope
                values[name] = value
                self.work += len(own_rows)
            body.refresh()
        return columns, slopes

    @staticmethod
    def _shift(body: Body, name: str, move: float) -> None:
        low, high = body.ranges[name]
        body.entity.values[name] = max(low, min(high, body.entity.values[name] + move))

    def _moved(self, body: Body) -> None:
        self._layout.lift(body)
        body.refresh()
        self._layout.put(body)


def _shortest_move(
    slopes: dict[tuple[int, int], float], amounts: list[float], equalities: list[bool], size: int
) -> list[float]:
    """The least-norm solution of linear equations and inequalities, by the active-set method, slightly damped."""
    import numpy

    matrix = numpy.zeros((len(amounts), size))
    matrix[tuple(zip(*slopes, strict=True))] = list(slopes.values())
    equal, wanted = numpy.array(equalities), numpy.array(amounts)
    wanted = numpy.where(equal | (wanted < 0), wanted, 1.1 * wanted + 1e-10)  # aims just inside an inequality
    active, move = equal | (wanted > 0), numpy.zeros(size)
    damping = 1e-3 * min(1.0, float(numpy.abs(wanted[active]).max(initial=0.0))) + 1e-10
    for _ in range(8):
        # Meet the active rows exactly. Then release those that pull the wrong way, and add those that the move breaks.
        chosen, weights = matrix[active], numpy.zeros(len(amounts))
        weights[active] = numpy.linalg.solve(chosen @ chosen.T + damping * numpy.eye(len(chosen)), wanted[active])
        move = -weights @ matrix
        following = equal | numpy.where(active, weights > 0, wanted + matrix @ move > 1e-13)
        if (following == active).all():
            break
        active = following
    return list(map(float, move))


def _shortfalls(formula: Formula, layout: Layout) -> list[Shortfall]:
    if isinstance(formula, AtLeast):
        options = [_shortfalls(part, layout) for part in formula.parts]
        options.sort(key=lambda option: sum(one.size() for one in option))
        return list(chain.from_iterable(options[: formula.needed]))
    comparison = formula.comparison
    bodies = [layout.bodies[id] for id in formula.objects if id in layout.bodies]
    holds = check(formula, exact=False)(layout.world)
    found = None
    if comparison is not None and is_real(comparison) and not (holds and comparison.operator == "!="):
        found = _of_comparison(comparison, bodies, layout)
    elif formula.measures("contains") and len(bodies) == 2:
        found = _of_containment(formula.positive, *bodies)
    elif formula.measures("sees") and len(bodies) == 2:
        found = _of_sight(formula.positive, holds, bodies, layout)
    if found is not None:
        return found
    return [] if holds else [Shortfall(lambda: 1e3, ())]  # nothing says which way to move


def _of_comparison(comparison: e.Compare, bodies: list[Body], layout: Layout) -> list[Shortfall] | None:
    lesser, greater = comparison.left, comparison.right
    if comparison.operator in (">", ">="):
        lesser, greater = greater, lesser
    difference = partial(compile_expression(e.Arithmetic("-", (lesser, greater))), layout.world)
    if not math.isfinite(difference()):
        return None
    if any(isinstance(node, e.Measure) and node.name == "clearance" for node in e.walk(comparison)):
        bodies = bodies + [body for body in layout.standing if body.ranges and body.shape.solid and body not in bodies]
    return [Shortfall(difference, bodies, equality=comparison.operator == "==")]


def _of_containment(is_wanted: bool, outer: Body, inner: Body) -> list[Shortfall]:
    def amount() -> float:
        protrusion = plane.protrusion(outer.figure, inner.figure)
        return protrusion if is_wanted else 2 * plane.TOLERANCE - protrusion

    return [Shortfall(amount, (outer, inner))]


def _of_sight(is_wanted: bool, holds: bool, ends: list[Body], layout: Layout) -> list[Shortfall] | None:
    """None if a wall decides the matter, and not a solid."""
    solids = [other for other in layout.standing if other.shape.solid and other not in ends]
    blocks = [Shortfall(partial(layout.blocking, solid, *ends), (solid, *ends)) for solid in solids]
    if is_wanted:
        return blocks if holds or any(block.amount() > 0 for block in blocks) else None
    if not blocks:
        return None
    # To hide one from the other, the solid that is nearest to the line of sight has to get into it.
    nearest = max(blocks, key=lambda block: block.amount())
    if nearest.amount() > 0 or not holds:
        return [Shortfall(lambda: 1e-6 - nearest.amount(), nearest.bodies)]
    return None
