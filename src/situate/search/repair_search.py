"""Looks for the smallest change of weights under which some scenes pass, and others fare no worse.

The size of a change is the sum of the shares of their ranges by which the weights move. The optimiser proposes changes
within a reach, which grows until one repairs the failures, and is then set just below the best so far. `best` has
always met every case, so the search can end at any time. A change that fails costs one simulation for each failure;
only a hopeful one is run on the other scenes.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy

from situate.model.scene import Scene
from situate.model.verdict import Judgement
from situate.search.evaluator import Candidate, Evaluator
from situate.search.interleave import Steps
from situate.search.objective import SearchObjective
from situate.search.optimiser import Array, Cost, Optimiser
from situate.search.score import Score
from situate.search.space import Weights, WeightSpace

_FIRST_REACH, _GROWTH = 0.25, 1.15
"""The size of the first changes, and the factor by which it grows with each batch that holds no repair."""
_BETTER = 0.85
"""Once there is a repair, only changes of this share of its size are tried."""
_RECHECKS = 2


@dataclass(frozen=True, eq=False)
class RepairCase:
    scene: Scene
    before: Score  # under the present weights
    is_failure: bool  # whose violated requirements must be met; any other case must only fare no worse

    def accepts(self, score: Score) -> bool:
        """To keep a requirement from triggering is not to meet it: standing still is no repair."""
        if score.error is not None or (self.is_failure and not score.passed):
            return False
        if not set(score.missed).issubset(self.before.missed):  # it has dodged the situation
            return False
        return all(self._allows(old, score.requirements[name]) for name, old in self.before.requirements.items())

    def _allows(self, old: Judgement, new: Judgement) -> bool:
        if old.verdict != "violated":
            return new.verdict in (old.verdict, "satisfied")
        # The verdict alone would not tell if the failed activation is merely gone, and others pass as before.
        return not self.is_failure or new.passed > old.passed


def holds_again(evaluator: Evaluator, failure: RepairCase, weights: Weights) -> bool:
    """Whether further runs still fail without the weights, and pass with them.

    Where a system's runs differ, some candidate of a search passes by luck, whatever its weights do.
    """
    scores = evaluator.again([Candidate(failure.scene), Candidate(failure.scene, weights)] * _RECHECKS)
    return all(score.violated for score in scores[::2]) and all(map(failure.accepts, scores[1::2]))


class RepairSearch:
    """Each candidate meets the failures, and only one that repairs them all meets the other cases.

    A case that it breaks joins the failures from then on, so a large suite costs little more than a small one.
    """

    def __init__(
        self,
        space: WeightSpace,
        objective: SearchObjective,
        cases: Sequence[RepairCase],
        seed: Sequence[int],
        most: float = math.inf,
        on_better: Callable[[float], None] = lambda size: None,
    ) -> None:
        self._space, self._objective, self._most = space, objective, min(most, len(space.names))
        self._active = [case for case in cases if case.is_failure]
        self._guards = [case for case in cases if not case.is_failure]
        self._origin, self._optimiser = numpy.array(space.origin), Optimiser(len(space.names), seed)
        self._tried: list[list[float]] = []
        self._costs: list[Cost] = []
        self._reach = min(most, _FIRST_REACH)
        self.best: Weights | None = None  # has met every case
        self._on_better = on_better

    @property
    def nearest(self) -> Weights:
        """The candidate that came nearest to a repair."""
        return self._space.weights(self._tried[self._costs.index(min(self._costs))])

    def find(self, hints: Sequence[Mapping[str, float]] = (), tries: float = math.inf) -> Steps[None]:
        """Until there is a repair, or so many candidates have failed. The changes grow as it goes on."""
        self._tell({}, {case: case.before for case in self._active})
        for hint in hints:
            yield from self._try([dict(hint)])
            if self.best is not None:
                return
        while self.best is None and tries > 0:
            candidates = self._ask()
            yield from self._try(candidates)
            self._reach, tries = min(self._most, self._reach * _GROWTH), tries - len(candidates)

    def trim(self, halvings: int) -> Steps[None]:
        """Takes back each weight's change in turn, the smallest first, and then as much as it can of the rest."""
        if self.best is None:
            return
        sizes = {name: self._space.size({name: value}) for name, value in self.best.items()}
        for name in sorted(sizes, key=sizes.__getitem__):
            if len(self.best) > 1:
                yield from self._check({other: value for other, value in self.best.items() if other != name})
        change, low, high = numpy.array(self._space.point(self.best)) - self._origin, 0.0, 1.0
        for _ in range(halvings):
            middle = (low + high) / 2
            if (yield from self._check(self._space.weights(list(self._origin + middle * change)))):
                high = middle
            else:
                low = middle

    def improve(self, patience: int) -> Steps[None]:
        """Until so many candidates in a row have given no smaller repair."""
        left = patience
        while self.best and left > 0:
            best = self.best
            self._reach = _BETTER * self._space.size(best)
            candidates = self._ask()
            yield from self._try(candidates)
            left -= len(candidates)
            if self.best is not best:
                yield from self.trim(3)
                left = patience

    def _ask(self) -> list[Weights]:
        return [self._space.weights(point) for point in self._optimiser.ask(self._tried, self._costs, self._confine)]

    def _confine(self, points: Array) -> Array:
        """Takes the same off every weight's change until the sum is within reach, which leaves few weights changed."""
        # This is the projection onto a ball of the 1-norm. The ball is a little small, to leave room for rounding.
        changes = points - self._origin
        largest_first = -numpy.sort(-numpy.abs(changes), axis=1)
        excess = largest_first.cumsum(axis=1) - 0.995 * self._reach
        cut = (excess / numpy.arange(1, changes.shape[1] + 1)).max(axis=1).clip(0)
        return numpy.asarray(self._origin + numpy.sign(changes) * (numpy.abs(changes) - cut[:, None]).clip(0))

    def _try(self, candidates: list[Weights]) -> Steps[None]:
        cases = list(self._active)
        scores = yield [Candidate(case.scene, weights) for weights in candidates for case in cases]
        for index, weights in sorted(enumerate(candidates), key=lambda pair: self._space.size(pair[1])):
            own = dict(zip(cases, scores[index * len(cases) :], strict=False))
            is_refuted = False
            if all(case.accepts(score) for case, score in own.items()) and self._is_smaller(weights):
                is_refuted = not (yield from self._check(weights))
            self._tell(weights, own, is_refuted)

    def _tell(self, weights: Weights, scores: dict[RepairCase, Score], is_refuted: bool = False) -> None:
        """To break a case is worse than to leave a failure, or the search would stay where the objective leads."""
        unmet = [case.is_failure for case, score in scores.items() if not case.accepts(score)]
        unrepaired = sum(unmet)
        broken = len(unmet) - unrepaired + int(is_refuted)
        safety = (self._objective.safety(score)[1] for case, score in scores.items() if case.is_failure)
        self._tried.append(self._space.point(weights))
        self._costs.append((broken, unrepaired, -sum(filter(math.isfinite, safety))))

    def _is_smaller(self, weights: Weights) -> bool:
        size = self._space.size(weights)
        return 0 < size <= self._most and (self.best is None or size < self._space.size(self.best))

    def _check(self, weights: Weights) -> Steps[bool]:
        """Makes the weights the best if they meet every case. Batches start small, as most checks fail early."""
        if not self._is_smaller(weights):
            return False
        scores: dict[RepairCase, Score] = {}
        cases = [*self._active, *self._guards]
        while batch := cases[len(scores) : 2 * len(scores) + 2]:
            results = yield [Candidate(case.scene, weights) for case in batch]
            scores.update(zip(batch, results, strict=True))
            broken = next((case for case in batch if not case.accepts(scores[case])), None)
            if broken:  # the next candidates meet it first
                source = self._active if broken in self._active else self._guards
                source.remove(broken)
                self._active.insert(0, broken)
                return False
        self.best = weights
        self._on_better(self._space.size(weights))
        return True
