"""Drives the scenes of abstract tests to their worst, and collects failures that differ from each other.

A test's scenes are the points of a unit cube, one axis for each choice that the test leaves open. An optimiser
proposes points, and the objectives take turns to rank the runs so far. It is kept away from the failures that are
known, so that the next is a different one. The cost is the simulations, which the evaluator's budget bounds.
"""

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, count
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

    def is_sought(self, candidate: Candidate) -> bool:
        """The runs that try to avoid a failure with other weights count as simulations, and as nothing else."""
        return self.avoidable is None or not candidate.weights


class Counterexample(NamedTuple):
    candidate: Candidate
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
    weights = WeightSpace(evaluator.config.sut)
    hints: list[Weights] = []  # what has avoided a failure in any test
    interleave(evaluator, (_search(state, options, weights, hints) for state in states.values()))
    if options.avoidable is None:
        _note_all_runs(evaluator, tests, states, options, weights)
    for state in states.values():
        state.found = [found for found in state.found if _stands(evaluator, found)]
    skipped = len(tests) - len({candidate.scene.test for candidate, _ in evaluator.runs})
    if skipped:
        evaluator.warn(f"{skipped} of the {len(tests)} tests were never run; try a larger budget, or name some")
    return list(states.values())


def _note_all_runs(
    evaluator: Evaluator,
    tests: Sequence[AbstractTest],
    states: dict[str, SearchState],
    options: FalsifyOptions,
    weights: WeightSpace,
) -> None:
    """No search has seen the failures of the first runs, or of a batch that the budget cut short."""
    by_id = {test.id: test for test in tests}
    for candidate, score in evaluator.runs:
        if not options.is_failure(score):
            continue
        id = candidate.scene.test
        if id not in states:
            states[id] = SearchState(SceneSpace(evaluator.config.specification, by_id[id], options.seed))
        point = states[id].space.point(candidate.scene)
        if options.varies_weights:
            point += weights.point(candidate.weights)
        _note(states[id].found, Counterexample(candidate, score, point), options)


def _stands(evaluator: Evaluator, found: Counterexample) -> bool:
    """A failure is avoidable only if it is avoided again."""
    case = RepairCase(found.candidate.scene, found.score, is_failure=True)
    if found.avoided_by is None or holds_again(evaluator, case, found.avoided_by):
        return True
    evaluator.warn("a failure that other weights seemed to avoid gave other verdicts when it was run again")
    return False


def _promising(evaluator: Evaluator, tests: Sequence[AbstractTest], options: FalsifyOptions) -> Sequence[AbstractTest]:
    """Those that fail, and then the worst by each objective in turn."""
    if len(tests) == 1 or len(tests) * _LEAST_SHARE <= evaluator.budget:
        return tests
    drawn = Random(options.seed).sample(tests, min(len(tests), max(1, evaluator.budget // 2)))
    drawn += [test for test in tests if test.expect and test not in drawn]  # the search does not pass without them
    scenes = (first_scene(evaluator.config.specification, test, options.seed) for test in drawn)
    scores = evaluator.run(Candidate(scene, options.adapt(scene)) for scene in scenes)
    orders = []
    for objective in worth_a_turn(options.objectives, scores):
        keys = [(not options.is_failure(score), objective.safety(score)) for score in scores]
        orders.append(sorted(range(len(scores)), key=keys.__getitem__))
    ranking = list(dict.fromkeys(chain.from_iterable(zip(*orders, strict=True))))
    return [drawn[index] for index in ranking[: max(1, evaluator.left // _LEAST_SHARE)]]


def _search(state: SearchState, options: FalsifyOptions, weights: WeightSpace, hints: list[Weights]) -> Steps[None]:
    """The objectives take turns to choose the next scenes, as any one can mislead. Each learns from all runs."""
    space, seed = state.space, (options.seed, zlib.crc32(state.space.test.id.encode()))
    scene_axes = len(space.names)
    weight_axes = len(weights.names) if options.varies_weights else 0
    optimiser = Optimiser(scene_axes + weight_axes, seed)
    points: list[list[float]] = []
    scores: list[Score] = []
    for turn in count():
        if len(state.found) >= options.failures:
            return
        del points[:-_REMEMBERED], scores[:-_REMEMBERED]
        objectives = worth_a_turn(options.objectives, scores)
        # In every other round the search may go near a known failure, to make it worse.
        deepens = turn // len(objectives) % 2 == 1 and options.avoidable is None
        shunned = [] if deepens else [found.point for found in (*state.found, *state.unavoided)]
        costs = [(0,) if options.is_random else objectives[turn % len(objectives)].safety(score) for score in scores]
        candidates = []
        for point in optimiser.ask(points, costs, shunned=shunned, reach=DIFFERENT):
            scene = space.scene(point[:scene_axes])
            if scene:
                chosen = weights.weights(point[scene_axes:]) if options.varies_weights else options.adapt(scene)
                candidates.append((point, Candidate(scene, chosen)))
            else:
                points.append(point)
                scores.append(Score(error="there is no such scene"))
        results = yield [candidate for _, candidate in candidates]
        for (point, candidate), score in zip(candidates, results, strict=True):
            points.append(point)
            scores.append(score)
            if not options.is_failure(score):
                continue
            found = Counterexample(candidate, score, point)
            if options.avoidable is None:
                _note(state.found, found, options)
            elif len(state.found) < options.failures and not any(_is_like(found, other) for other in state.found):
                case = RepairCase(candidate.scene, score, is_failure=True)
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
    elif len(alike) == 1:
        safety = options.objectives[0].safety
        if safety(found.score) < safety(kept[alike[0]].score):
            kept[alike[0]] = found


def _is_like(one: Counterexample, other: Counterexample) -> bool:
    near = all(abs(a - b) < DIFFERENT for a, b in zip(one.point, other.point, strict=True))
    return near and _kinds(one) == _kinds(other)


def _kinds(found: Counterexample) -> set[tuple[str, ...]]:
    """Which requirements failed, for which robots and objects."""
    judged = found.score.requirements.items()
    return {(name, failure.robot or "", *failure.binding.values()) for name, one in judged for failure in one.failures}
