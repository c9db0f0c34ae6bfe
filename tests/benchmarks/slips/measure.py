"""Runs a suite against the slips, each until its first detection, and counts the simulated time."""

import math
from collections.abc import Collection, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from situate.campaign.workspace import Workspace
from situate.model.verdict import Failure
from situate.project.loader import Project
from situate.search.evaluator import Evaluator
from situate.search.shrinking.scenes import SceneShrinker
from situate.simulate.job import Job
from tests.benchmarks.slips.runs import Runner, Variant
from tests.benchmarks.slips.suites import Placed

SHRINKING_BUDGET = 500
"""Simulations, as `situate shrink` has by default."""


@dataclass(frozen=True)
class Detection:
    seconds: float  # that the sound controller's runs take, up to the end of this test
    test: str
    job: Job
    requirement: str
    failure: Failure


@dataclass
class Measurement:
    tests: int = 0
    seconds: float = 0.0
    found: dict[str, Detection] = field(default_factory=dict)  # in order of time
    unfair: list[str] = field(default_factory=list)
    unplaced: int = 0

    def found_within(self, seconds: float) -> int:
        return sum(detection.seconds <= seconds for detection in self.found.values())

    def time_to_find(self, count: int) -> float | None:
        times = [0.0, *(detection.seconds for detection in self.found.values())]
        return times[count] if count < len(times) else None

    def time_to_find_all(self, names: Collection[str]) -> float | None:
        if not all(name in self.found for name in names):
            return None
        return max((self.found[name].seconds for name in names), default=0.0)


def measure(runner: Runner, suite: Iterable[Placed], slips: Collection[str], limit: float = math.inf) -> Measurement:
    """With a limit in simulated seconds, it ends there or when all is found. Only a violation is a detection."""
    result = Measurement()
    for test, job in suite:
        if job is None:
            result.unplaced += 1
            continue
        sound, outcomes = runner.run(job, [name for name in slips if name not in result.found])
        result.tests += 1
        result.seconds += sound.seconds
        if sound.trouble:
            result.unfair.append(f"{test.label}: {sound.trouble}")
        for name, outcome in outcomes.items():
            if outcome.failures:
                requirement, failure = next(iter(outcome.failures.items()))
                result.found[name] = Detection(result.seconds, test.label, job, requirement, failure)
        if result.seconds >= limit or (limit < math.inf and len(result.found) == len(slips)):
            break
    return result


def shrunk_events(project: Project, variant: Variant, detection: Detection, out: Path) -> int:
    """How many events are left of the failure. One that does not happen again keeps them all."""
    with Workspace(project, out, jobs=1) as workspace, ExitStack() as lifetime:
        executor = workspace.start(variant.setup, lifetime)
        evaluator = Evaluator(workspace, workspace.folder.search("shrink"), SHRINKING_BUDGET, executor=executor)
        with evaluator.opened():
            scene, requirement, failure = detection.job.scene, detection.requirement, detection.failure
            shrinker = SceneShrinker(evaluator, scene, requirement, failure, SHRINKING_BUDGET)
            if shrinker.reproduces():
                shrinker.shrink()
    return len(shrinker.scene.events)
