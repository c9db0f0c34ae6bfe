"""Mends a pose that drawing is unlikely to hit, by the smallest moves that its conditions ask for.

Each broken condition says by how much it falls short. Newton's method drives those amounts to zero together.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from random import Random
from typing import NamedTuple

from situate.model import expression as e
from situate.placement.formula import AtLeast, Formula, check, is_real
from situate.placement.layout import Body, Layout
from situate.placement.plan import Condition, Plan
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
        return 0.0 if math.isnan(amount) else min(abs(amount) if self.equality else max(amount, 0.0), 1e6)


class Settling:
    """One attempt for the body of one step. With `together`, the bodies of earlier steps give way too."""

    def __init__(self, plan: Plan, index: int, together: bool) -> None:
        self._plan, self._layout, self._together = plan, plan.layout, together
        self._body = plan.steps[index].body
        self._own = plan.steps[index].conditions
        self._before = {self._body: dict(self._body.entity.values)}  # of each body that has moved
        self.work = 0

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
        least, idle, polished, jitter = math.inf, 0, 0, Random(0)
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
            least, idle = (total, 0) if total < 0.95 * least else (least, idle + 1)
            if idle > PATIENCE or not self._step(shortfalls):
                break
        return self._valid(self._conditions())

    def _conditions(self) -> list[Condition]:
        """Those that a move may have changed, as far as their bodies stand."""
        steps, standing = self._plan.steps, self._layout.standing
        touched = [condition for body in self._before for condition in self._plan.touching[body]]
        found = dict.fromkeys([*self._own, *touched, *self._plan.of_sight])
        return [condition for condition in found if steps[condition.due].body in standing]

    def _valid(self, conditions: list[Condition]) -> bool:
        return all(condition.nearly(self._layout.world) for condition in conditions) and all(
            self._layout.admits(body, False) for body in self._before
        )

    def _shortfalls(self, conditions: list[Condition]) -> Iterator[Shortfall]:
        layout, done = self._layout, set()
        for condition in conditions:
            yield from _shortfalls(condition.formula, layout)
        for body in self._before:
            done.add(body)
            for other in layout.near(body, SLACK):
                if other not in done:
                    yield Shortfall(partial(layout.clash, body, other), (body, other))

    def _step(self, shortfalls: list[Shortfall]) -> bool:
        """Makes the shortest move that mends the linearised shortfalls. False if no move has any effect."""
        columns: dict[tuple[Body, str], int] = {}
        slopes: dict[tuple[int, int], float] = {}
        amounts = [one.amount() for one in shortfalls]
        amounts = [amount if math.isfinite(amount) else 0.0 for amount in amounts]
        rows: dict[Body, list[int]] = {}
        for row, one in enumerate(shortfalls):
            for body in one.bodies:
                if body is self._body or self._together:
                    rows.setdefault(body, []).append(row)
        for body, own in rows.items():
            values = body.entity.values
            for name in self._plan.adjustable(body):
                value, (low, high) = values[name], body.ranges[name]
                values[name] = value + NUDGE
                body.refresh()
                for row in own:
                    slope = (shortfalls[row].amount() - amounts[row]) / NUDGE
                    wish = -slope * amounts[row]
                    if 1e-6 < abs(slope) < 1e5 and not (value <= low and wish < 0) and not (value >= high and wish > 0):
                        slopes[row, columns.setdefault((body, name), len(columns))] = slope
                values[name] = value
                self.work += len(own)
            body.refresh()
        if not slopes:
            return False
        moves = _shortest(slopes, amounts, [one.equality for one in shortfalls], len(columns))
        for (body, name), move in zip(columns, moves, strict=True):
            if move:
                self._before.setdefault(body, dict(body.entity.values))
                self._shift(body, name, max(-1.0, min(1.0, move)) if name == "heading" else move)
                self._moved(body)
        return True

    @staticmethod
    def _shift(body: Body, name: str, move: float) -> None:
        low, high = body.ranges[name]
        body.entity.values[name] = max(low, min(high, body.entity.values[name] + move))

    def _moved(self, body: Body) -> None:
        self._layout.lift(body)
        body.refresh()
        self._layout.put(body)


def _shortest(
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
        return [one for option in options[: formula.needed] for one in option]
    world, comparison = layout.world, formula.comparison
    bodies = [layout.bodies[id] for id in formula.objects if id in layout.bodies]
    holds = check(formula, False)(world)
    if comparison is not None and is_real(comparison) and not (holds and comparison.operator == "!="):
        sides = (comparison.left, comparison.right)[:: -1 if comparison.operator[0] == ">" else 1]
        difference = partial(compile_expression(e.Arithmetic("-", sides)), world)
        if math.isfinite(difference()):
            return [Shortfall(difference, bodies, comparison.operator == "==")]
    elif formula.measures("contains") and len(bodies) == 2:
        (outer, inner), sign, margin = bodies, *((1, 0.0) if formula.positive else (-1, 2 * plane.TOLERANCE))
        return [Shortfall(lambda: sign * plane.protrusion(outer.figure, inner.figure) + margin, bodies)]
    elif formula.measures("sees") and len(bodies) == 2:
        others = [other for other in layout.standing if other.shape.solid and other not in bodies]
        blocks = [Shortfall(partial(layout.blocking, other, *bodies), (other, *bodies)) for other in others]
        if formula.positive and (holds or any(block.amount() > 0 for block in blocks)):
            return blocks
        if (
            not formula.positive
            and blocks
            and ((nearest := max(blocks, key=lambda b: b.amount())).amount() > 0 or not holds)
        ):
            return [Shortfall(lambda: 1e-6 - nearest.amount(), nearest.bodies)]
    return [] if holds else [Shortfall(lambda: 1e3, ())]  # nothing says which way to move
