"""Drives the scenes of abstract tests to their worst, and collects failures that differ from each other."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from random import Random
from typing import NamedTuple

from situate.model.context import AbstractTest
from situate.model.scene import Scene
from situate.search.evaluator import Candidate, Evaluator
from situate.search.interleave import Steps, interleave
from situate.search.objective import SearchObjective, worth_a_turn
from situate.search.optimiser import Optimiser
from situate.search.repair_search import RepairCase, RepairSearch, holds_again
from situate.search.score import Score
from situate.search.space import SceneSpace, Weights, WeightSpace, first_scene

DIFFERENT = 0.25
"""Failures of one kind differ if some parameter differs by this share of its range."""
_LEAST_SHARE = 30
"""Simulations below which a search has no chance, so that fewer tests are searched instead."""
_AVOID_TRIES = 8
_REMEMBERED = 1000
"""Runs of a test by which its next are chosen, so that a turn takes no longer as the search goes on."""


@dataclass(frozen=True, kw_only=True)
class FalsifyOptions:
    objectives: Sequence[SearchObjective]
    seed: int
    failures: int  # a test's search ends with so many different ones
    requirement: str | None = None  # the only one whose violation counts
    varies_weights: bool = False
    avoidable: float | None = None  # the largest change of weights by which a failure must be avoidable
    is_random: bool = False
    adapt: Callable[[Scene], Mapping[str, float]] = lambda scene: {}

    def is_failure(self, score: Score) -> bool:
        return bool(score.violated) if self.requirement is None else self.requirement in score.violated

    def is_sought(self, trial: Candidate) -> bool:
        """The runs that try to avoid a failure with other weights count as simulations, and as nothing else."""
        return self.avoidable is None or not trial.weights


class Counterexample(NamedTuple):
    trial: Candidate
    score: Score
    point: list[float]
    avoided_by: Weights | None = None


@dataclass
class SearchState:
    """The searches in one test."""

    space: SceneSpace
    found: list[Counterexample] = field(default_factory=list)
    unavoided: list[Counterexample] = field(default_factory=list)


def falsify(evaluator: Evaluator, tests: Sequence[AbstractTest], options: FalsifyOptions) -> list[SearchState]:
    """Where the budget is too small for all tests, a first run of each picks those that come nearest to failing."""
    chosen = _promising(evaluator, tests, options)
    states = {test.id: SearchState(SceneSpace(evaluator.config.specification, test, options.seed)) for test in chosen}
    weights, hints = WeightSpace(evaluator.config.sut), list[Weights]()
    interleave(evaluator, (_search(state, options, weights, hints) for state in states.values()))
    if options.avoidable is None:  # also the failures of the first runs, and of a batch that the budget cut short
        by_id = {test.id: test for test in tests}
        for trial, score in evaluator.runs:
            if options.is_failure(score):
                if (id := trial.scene.test) not in states:
                    states[id] = SearchState(SceneSpace(evaluator.config.specification, by_id[id], options.seed))
                point = states[id].space.point(trial.scene)
                if options.varies_weights:
                    point += weights.point(trial.weights)
                _note(states[id].found, Counterexample(trial, score, point), options)
    for state in states.values():
        state.found = [found for found in state.found if _stands(evaluator, found)]
    if skipped := len(tests) - len({trial.scene.test for trial, _ in evaluator.runs}):
        evaluator.warnings[f"{skipped} of the {len(tests)} tests were never run; try a larger budget, or name some"] = (
            None
        )
    return list(states.values())


def _stands(evaluator: Evaluator, found: Counterexample) -> bool:
    """A failure is avoidable only if it is avoided again."""
    if found.avoided_by is None or holds_again(
        evaluator, RepairCase(found.trial.scene, found.score, True), found.avoided_by
    ):
        return True
    evaluator.warnings["a failure that other weights seemed to avoid gave other verdicts when it was run again"] = None
    return False


def _promising(evaluator: Evaluator, tests: Sequence[AbstractTest], options: FalsifyOptions) -> Sequence[AbstractTest]:
    """Those that fail, and then the worst by each aim in turn."""
    if len(tests) == 1 or len(tests) * _LEAST_SHARE <= evaluator.budget:
        return tests
    drawn = Random(options.seed).sample(tests, min(len(tests), max(1, evaluator.budget // 2)))
    scenes = (first_scene(evaluator.config.specification, test, options.seed) for test in drawn)
    scores = evaluator.run(Candidate(scene, options.adapt(scene)) for scene in scenes)
    orders = [
        sorted(
            range(len(scores)),
            key=lambda index: (not options.is_failure(scores[index]), objective.safety(scores[index])),
        )
        for objective in worth_a_turn(options.objectives, scores)
    ]
    ranking = list(dict.fromkeys(index for row in zip(*orders, strict=True) for index in row))
    return [drawn[index] for index in ranking[: max(1, evaluator.left // _LEAST_SHARE)]]


def _search(state: SearchState, options: FalsifyOptions, weights: WeightSpace, hints: list[Weights]) -> Steps[None]:
    """The aims take turns to choose the next scenes, and each learns from all runs, as any one of them can mislead."""
    space, seed = state.space, (options.seed, zlib.crc32(state.space.test.id.encode()))
    scenic, points, scores = len(space.names), list[list[float]](), list[Score]()
    optimiser = Optimiser(scenic + len(weights.names) * options.varies_weights, seed)
    for turn in count():
        if len(state.found) >= options.failures:
            return
        del points[:-_REMEMBERED], scores[:-_REMEMBERED]
        objectives = worth_a_turn(options.objectives, scores)
        deepens = turn // len(objectives) % 2 and options.avoidable is None  # then it may make a known failure worse
        shunned = [] if deepens else [found.point for found in (*state.found, *state.unavoided)]
        costs = [(0,) if options.is_random else objectives[turn % len(objectives)].safety(score) for score in scores]
        trials = []
        for point in optimiser.ask(points, costs, shunned=shunned, reach=DIFFERENT):
            if scene := space.scene(point[:scenic]):
                chosen = weights.weights(point[scenic:]) if options.varies_weights else options.adapt(scene)
                trials.append((point, Candidate(scene, chosen)))
            else:
                points.append(point)
                scores.append(Score(error="there is no such scene"))
        for (point, trial), score in zip(trials, (yield [trial for _, trial in trials]), strict=True):
            points.append(point)
            scores.append(score)
            if not options.is_failure(score):
                continue
            found = Counterexample(trial, score, point)
            if options.avoidable is None:
                _note(state.found, found, options)
            elif len(state.found) < options.failures and not any(_is_like(found, other) for other in state.found):
                case = RepairCase(trial.scene, score, True)
                repair_search = RepairSearch(
                    weights, options.objectives[0], [case], (*seed, len(points)), options.avoidable
                )
                yield from _avoid(state, found, repair_search, hints)


def _avoid(state: SearchState, found: Counterexample, repair_search: RepairSearch, hints: list[Weights]) -> Steps[None]:
    """What avoided other failures is tried first. Around a failure that nothing avoids, the search looks no further."""
    state.unavoided.append(found)
    yield from repair_search.find(hints[-3:][::-1], _AVOID_TRIES)
    if repair_search.best is not None:
        hints[:] = [*(hint for hint in hints if hint != repair_search.best), repair_search.best]
        state.unavoided.pop()
        state.found.append(found._replace(avoided_by=repair_search.best))
        index = len(state.found) - 1
        yield from repair_search.trim(2)
        state.found[index] = found._replace(avoided_by=repair_search.best)


def _note(kept: list[Counterexample], found: Counterexample, options: FalsifyOptions) -> None:
    """A failure takes the place of the one that it is like, if it is worse."""
    alike = [index for index, other in enumerate(kept) if _is_like(found, other)]
    if not alike and (len(kept) < options.failures or all(_kinds(found) != _kinds(other) for other in kept)):
        kept.append(found)
    elif len(alike) == 1 and options.objectives[0].safety(found.score) < options.objectives[0].safety(
        kept[alike[0]].score
    ):
        kept[alike[0]] = found


def _is_like(one: Counterexample, other: Counterexample) -> bool:
    near = all(abs(a - b) < DIFFERENT for a, b in zip(one.point, other.point, strict=True))
    return near and _kinds(one) == _kinds(other)


def _kinds(found: Counterexample) -> set[tuple[str, ...]]:
    """Which requirements failed, for which objects."""
    judged = found.score.requirements.items()
    return {(name, *failure.binding.values()) for name, one in judged for failure in one.failures}
