"""Weight coverage: for each weight, a scene in which changing it changes the path, the safety or the comfort.

A scene is run as it is, and with one weight at each end of its range: up to three simulations. The suite's scenes come
first. For a weight that still lacks an outcome, an optimiser then varies the tests in which it came nearest to one.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from situate.model.context import AbstractTest
from situate.model.scene import Scene
from situate.search.evaluator import Candidate, Evaluator
from situate.search.interleave import Steps, interleave
from situate.search.optimiser import Cost, Optimiser
from situate.search.score import Score
from situate.search.space import SceneSpace, first_scene

OUTCOMES = "path", "safety", "comfort"
_COMFORT = "acceleration", "deceleration", "lateral_acceleration"
_TESTS_SEARCHED = 4


class Witness(NamedTuple):
    test: AbstractTest
    scene: Scene
    value: float  # to which the weight was changed
    before: Score
    is_searched: bool  # no scene of the suite showed it
    spent: int  # simulations by then


@dataclass
class WeightEvidence:
    """What is known of one weight."""

    name: str
    witnesses: dict[str, Witness] = field(default_factory=dict)  # by outcome
    nearest: dict[str, float] = field(default_factory=dict)  # by test: its largest effect on an outcome then lacking


def effects(before: Score, after: Score) -> dict[str, float]:
    """How much each outcome differs, where 1 is the least that counts. A run that broke off shows nothing."""
    if before.error or after.error:
        return dict.fromkeys(OUTCOMES, 0.0)

    def change(name: str) -> float:
        if name not in before.features or name not in after.features:
            return 0.0
        old, new = before.features[name], after.features[name]
        return abs(new - old) / max(0.1 * max(old, new), 0.05)

    apart = max(map(math.dist, before.track, after.track), default=0.0)
    return {
        "path": apart / max(0.01 * before.features.get("travelled", 0.0), 0.05),
        "safety": max(change("gap"), float(before.violated != after.violated)),
        "comfort": max(map(change, _COMFORT)),
    }


def cover(evaluator: Evaluator, tests: Sequence[AbstractTest], seed: int, *, searches: bool) -> list[WeightEvidence]:
    """First the suite's own scenes, with up to half the budget if there is to be a search."""
    specification, sut = evaluator.config.specification, evaluator.config.sut
    all_evidence = [WeightEvidence(name) for name in sut.tunable]
    scenes: dict[str, Scene] = {}  # these two by test, made when they are first needed
    spaces: dict[str, SceneSpace] = {}

    def try_ends(evidence: WeightEvidence, test: AbstractTest, scene: Scene, is_searched: bool) -> Steps[float]:
        """Moves the weight to each end of its range."""
        ends = [end for end in sut.tunable[evidence.name] if end != sut.parameters[evidence.name]]
        before, *others = yield [Candidate(scene), *(Candidate(scene, {evidence.name: end}) for end in ends)]
        largest = 0.0
        for end, after in zip(ends, others, strict=True):
            for outcome, effect in effects(before, after).items():
                if effect >= 1:
                    evidence.witnesses.setdefault(
                        outcome, Witness(test, scene, end, before, is_searched, evaluator.spent)
                    )
                # An effect on the path alone shows that the weight is at work here, and breaks ties.
                largest = max(largest, min(effect, 1) * (0.1 if outcome in evidence.witnesses else 1))
        return largest

    def measure(evidence: WeightEvidence) -> Steps[None]:
        for test in tests:
            if len(evidence.witnesses) < len(OUTCOMES):
                if test.id not in scenes:
                    scenes[test.id] = first_scene(specification, test, seed)
                evidence.nearest[test.id] = yield from try_ends(evidence, test, scenes[test.id], False)

    def search(evidence: WeightEvidence, test: AbstractTest, number: int) -> Steps[None]:
        if test.id not in spaces:
            spaces[test.id] = SceneSpace(specification, test, seed)
        space = spaces[test.id]
        optimiser = Optimiser(len(space.names), (seed, all_evidence.index(evidence), number))
        tried: list[list[float]] = []
        costs: list[Cost] = []
        while space.names:
            yield []  # a turn in which no scene can be placed must still count as idle
            for point in optimiser.ask(tried, costs):
                if len(evidence.witnesses) == len(OUTCOMES):
                    return
                scene = space.scene(point)
                effect = (yield from try_ends(evidence, test, scene, True)) if scene else -1.0
                costs.append((-effect,))
                tried.append(point)

    interleave(evaluator, map(measure, all_evidence), max(1, evaluator.budget // 2) if searches else None)
    if searches:
        pending = []
        for evidence in all_evidence:
            if len(evidence.witnesses) < len(OUTCOMES):
                pending += [search(evidence, test, number) for number, test in enumerate(_hopeful(evidence, tests))]
        interleave(evaluator, pending)
    return all_evidence


def _hopeful(evidence: WeightEvidence, tests: Sequence[AbstractTest]) -> list[AbstractTest]:
    """Where the weight has had no effect at all, more tests get their chance."""
    ranked = sorted(tests, key=lambda test: -evidence.nearest.get(test.id, 0.0))
    return ranked[: _TESTS_SEARCHED * (1 if any(evidence.nearest.values()) else 3)]
