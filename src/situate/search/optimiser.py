"""Minimises a cost that takes a simulation to learn: pymoo searches a model of the costs so far for what to try next.

The model is a Gaussian process over the costs' ranks, so a jump such as that from a near miss to a collision does not
flatten all else, and a cost can be a tuple.

The optimiser keeps no state but its random numbers: each call gets all points so far, and fits the model anew. A point
is worth trying if its optimistic cost is low, which is the predicted mean less some standard deviations. Candidates are
scattered around the best points, and refined by a little differential evolution. Fitting is cubic in the points that
the model knows, so it knows at most 180.
"""

from collections.abc import Callable, Sequence
from statistics import NormalDist

import numpy
from numpy.typing import NDArray

from situate.base.diagnostic import InputError
from situate.base.extras import install_hint

try:
    from pymoo.algorithms.soo.nonconvex.de import DE
    from pymoo.config import Config
    from pymoo.core.problem import Problem
    from pymoo.problems.static import StaticProblem
except ImportError as error:
    raise InputError.at("", f"searching needs the extra 'search' ({error})", install_hint("search")) from error

Config.warnings["not_compiled"] = False  # it would go to standard output

Array = NDArray[numpy.float64]
Cost = tuple[float, ...]
Confine = Callable[[Array], Array]
"""Moves each row to a point that may be tried."""

_MEMORY = 120
"""The model knows so many of the best points, and half as many of the latest."""
_CANDIDATES = 400
_POPULATION = 16  # the best candidates, which evolve
_GENERATIONS = 2
_NOISE = 0.05  # the variance of a cost about the model
_OPTIMISM = 0.5, 1.0, 3.0
"""Standard deviations by which the model hopes for better than it predicts; one is drawn for each batch."""
_APART = 0.05
"""By how much, in some coordinate, a new point should differ from those tried."""


class Optimiser:
    """Points have coordinates from 0 to 1. What it asks for depends on the seed and the costs alone."""

    def __init__(self, dimensions: int, seed: Sequence[int]) -> None:
        self._dimensions = dimensions
        self._random = numpy.random.default_rng([abs(part) for part in seed])

    def ask(
        self,
        tried: Sequence[Sequence[float]],
        costs: Sequence[Cost],
        confine: Confine = lambda points: points,
        shunned: Sequence[Sequence[float]] = (),
        reach: float = 0,
    ) -> list[list[float]]:
        """A batch, which grows with the work done. It keeps `reach` away from the shunned points where it can.

        While all costs are the same, it draws evenly.
        """
        count = min(32, max(2, len(tried) // 12))
        if not self._dimensions:
            return [[]]
        if len(tried) < min(self._dimensions + 1, 8) or len(set(costs)) < 2:
            return list(confine(self._random.random((max(count, 3), self._dimensions))).tolist())
        model = _Surrogate(tried, costs)
        avoided = numpy.array(shunned).reshape(-1, self._dimensions)
        optimism = float(self._random.choice(_OPTIMISM))

        def optimistic_cost(points: Array) -> Array:
            mean, spread = model.predict(points)
            penalty = _is_near(points, avoided, reach) + _is_near(points, model.points, _APART / 5)
            # The model's values are normal scores, within about 3 of 0, so the penalty outweighs any of them.
            return mean - optimism * spread + 10.0 * penalty

        def allowed(points: Array) -> Array:
            return confine(points.clip(0, 1))

        candidates = allowed(self._scatter(model.points[:5]))
        starts = candidates[optimistic_cost(candidates).argsort(kind="stable")[:_POPULATION]]
        evolved = self._evolve(starts, lambda points: optimistic_cost(allowed(points)), allowed)
        candidates = numpy.vstack((evolved, candidates))
        estimates = optimistic_cost(candidates)
        batch = []
        for _ in range(count):
            best = candidates[estimates.argmin()]
            batch.append(best)
            estimates += 5.0 * _is_near(candidates, best[None], 4 * _APART)  # so that the batch spreads out
        return [point.tolist() for point in batch]

    def _scatter(self, best: Array) -> Array:
        """Around the best points, from very near to anywhere."""
        random = self._random
        shape = (_CANDIDATES, self._dimensions)
        widths = numpy.exp(random.uniform(numpy.log(0.03), numpy.log(0.8), (_CANDIDATES, 1)))
        return best[random.integers(len(best), size=_CANDIDATES)] + widths * random.standard_normal(shape)

    def _evolve(self, starts: Array, optimistic_cost: Callable[[Array], Array], allowed: Confine) -> Array:
        problem = Problem(n_var=self._dimensions, n_obj=1, xl=0.0, xu=1.0)
        algorithm = DE(pop_size=len(starts), sampling=starts, variant="DE/best/1/bin", CR=0.7)
        algorithm.setup(problem, termination=("n_gen", _GENERATIONS + 1), seed=int(self._random.integers(2**31)))
        while algorithm.has_next():
            population = algorithm.ask()
            algorithm.evaluator.eval(
                StaticProblem(problem, F=optimistic_cost(population.get("X"))[:, None]), population
            )
            algorithm.tell(infills=population)
        return allowed(algorithm.pop.get("X"))


class _Surrogate:
    """A linear trend, with local corrections."""

    def __init__(self, points: Sequence[Sequence[float]], costs: Sequence[Cost]) -> None:
        order = sorted(range(len(costs)), key=costs.__getitem__)
        known = [index for rank, index in enumerate(order) if rank < _MEMORY or index >= len(costs) - _MEMORY // 2]
        self.points = numpy.array([points[index] for index in known])  # the best first
        ranks: dict[Cost, list[int]] = {}
        for rank, index in enumerate(known):
            ranks.setdefault(costs[index], []).append(rank)
        # A rank becomes the matching quantile of the normal distribution. Equal costs share their middle rank.
        levels = {cost: NormalDist().inv_cdf((tied[0] + tied[-1] + 1) / 2 / len(known)) for cost, tied in ranks.items()}
        self._inverse = numpy.linalg.inv(self._kernel(self.points) + _NOISE * numpy.eye(len(known)))
        self._weights = self._inverse @ numpy.array([levels[costs[index]] for index in known])

    def predict(self, points: Array) -> tuple[Array, Array]:
        """The mean and the standard deviation."""
        kernel = self._kernel(points)
        prior = 1 + ((points - 0.5) ** 2).sum(axis=1) + 0.5  # the kernel of each point with itself
        return kernel @ self._weights, numpy.sqrt((prior - ((kernel @ self._inverse) * kernel).sum(axis=1)).clip(0))

    def _kernel(self, points: Array) -> Array:
        """Between these points and the known ones: a constant, a linear term, and Matérn's kernel of order 3/2."""
        new, old = points - 0.5, self.points - 0.5
        products = new @ old.T
        squares = ((new**2).sum(axis=1)[:, None] + (old**2).sum(axis=1) - 2 * products).clip(0)
        apart = numpy.sqrt(squares / points.shape[1]) * 4
        return numpy.asarray(1 + products + 0.5 * (1 + apart) * numpy.exp(-apart))


def _is_near(points: Array, others: Array, reach: float) -> Array:
    """1 for each point that is within reach of one of the others in every coordinate, and else 0."""
    return numpy.asarray((numpy.abs(points[:, None] - others).max(axis=2) < reach).any(axis=1), float)
