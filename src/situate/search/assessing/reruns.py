"""Tells the failures that a fault causes from those of chance, or of a busy machine, by running them again.

A run that broke off is first made again, and that run stands in for it. If the clock ended it, the limits are raised
for all reruns of this system, by twice the factor by which the machine is slow at that moment. A hang outlasts that.

A failure then counts only if the faulty system has it in every rerun, and the sound one in few. Were the two alike,
failing with any one chance, a failure would pass 6 reruns of each at most once in 4,000 times, and the first that
does not pass shows the chance. From then on there are 20 reruns, which let through under 1 in 50,000. A rerun that
passes ends the check, so what is set aside costs a few runs.
"""

import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TypeVar

from msgspec.structs import replace

from situate.campaign.executor import Executor, JudgedRun, Measure
from situate.campaign.failures import CRASH, has_hit_limit
from situate.campaign.scene_player import SceneTrial
from situate.campaign.trial import Trial, WorkerSetup
from situate.campaign.worker import Worker
from situate.campaign.workspace import Workspace
from situate.model.scene import Scene
from situate.search.assessing.assessment import SetAside
from situate.search.evaluator import score_run
from situate.search.score import Score
from situate.simulate.job import RunConfig

T = TypeVar("T")

_FIRST_RERUNS = 6
_LATER_RERUNS = 2
"""For a fault's first detection and for its later ones, while no run has given another result when made again."""
_RERUNS_WITH_CHANCE = 20
_SOUND_FAILURES_WITH_CHANCE = 8
"""Of those reruns. A flaky system still shows a fault that makes it fail every time."""
_BATCH = 2
_PROBE = 0.05
"""Seconds of a processor's time that are spent to see how busy the machine is."""


@dataclass(frozen=True, eq=False)
class ReferenceRun:
    """A test, with its run without a fault."""

    test: str  # what people call it
    trial: SceneTrial
    reference: Score

    @property
    def scene(self) -> Scene:
        return self.trial.job.scene

    def failures(self, score: Score) -> set[str]:
        """What the run fails in, and the reference does not. An event that finds no room is nobody's fault."""
        if self.reference.error:
            return set()
        found = set(score.violated) - set(self.reference.violated)
        return found | {CRASH} if score.error and not score.is_setup_error else found


@dataclass(frozen=True)
class Detection:
    requirements: tuple[str, ...]
    error: str | None  # if every run broke off


class Rerunner:
    """Runs one system, outside the budget and the journal."""

    def __init__(self, workspace: Workspace, setup: WorkerSetup, lifetime: ExitStack) -> None:
        self._workspace, self._setup, self._lifetime = workspace, setup, lifetime
        self.executor = workspace.start(setup, lifetime)
        self._patient: Executor | None = None
        self.count = 0

    def run(self, trial: Trial, measure: Measure[T], times: int = 1) -> list[JudgedRun[T]]:
        self.count += times
        executor = self._patient or self.executor
        return [run for _, run in executor.run(enumerate([trial] * times), measure, in_order=True)]

    def scores(self, trial: Trial, times: int) -> list[Score]:
        runs = self.run(trial, score_run, times)
        if self._patient is None and any(has_hit_limit(run.result.error) for run in runs):
            self.raise_limits()
            runs = self.run(trial, score_run, times)
        return [replace(run.result, is_setup_error=run.recorded.is_setup_error) for run in runs]

    def raise_limits(self) -> None:
        if self._patient is None:
            ((_, slowness),) = self.executor.perform([(None, _slowness)])
            config = _with_longer_limits(self._setup.config, round(2 * slowness))
            self._patient = self._workspace.start(replace(self._setup, config=config), self._lifetime)


def _slowness(worker: Worker) -> float:
    """Seconds by the clock that a second of computing takes just now."""
    by_clock, by_processor = time.perf_counter(), time.thread_time()
    while time.thread_time() < by_processor + _PROBE:
        pass
    return (time.perf_counter() - by_clock) / _PROBE


def _with_longer_limits(config: RunConfig, factor: int) -> RunConfig:
    others = {name: replace(sut, step_limit=sut.step_limit * factor) for name, sut in config.other_suts.items()}
    return replace(
        config,
        sut=replace(config.sut, step_limit=config.sut.step_limit * factor),
        other_suts=others,
        simulation=replace(config.simulation, time_limit=config.simulation.time_limit * factor),
    )


class SoundSystem:
    """The system without a fault. Its reruns of a test serve all faults."""

    def __init__(self, rerunner: Rerunner) -> None:
        self.rerunner = rerunner
        self.set_aside: list[SetAside] = []
        self.shows_chance = False
        self._reruns: dict[ReferenceRun, list[Score]] = {}

    def steadied(self, test: str, trial: Trial, first: T, measure: Measure[T], score_of: Callable[[T], Score]) -> T:
        """The best of up to three runs: a failure by chance would hide what a fault does in this test."""
        best = first
        for _ in range(_LATER_RERUNS):
            if _badness(score_of(best)) == (False, 0):
                break
            if has_hit_limit(score_of(best).error):
                self.rerunner.raise_limits()
            (run,) = self.rerunner.run(trial, measure)
            best = min(best, run.result, key=lambda result: _badness(score_of(result)))
        if best is not first:
            self.set_aside.append(_set_aside(test, score_of(first), score_of(first).violated))
            self.shows_chance |= not has_hit_limit(score_of(first).error)
        return best

    def reruns(self, case: ReferenceRun, count: int) -> list[Score]:
        scores = self._reruns.setdefault(case, [])
        if len(scores) < count:
            scores += self.rerunner.scores(case.trial, count - len(scores))
        return scores[:count]


class FailureCheck:
    """Checks the failures of one faulty system."""

    def __init__(self, sound: SoundSystem, faulty: Rerunner) -> None:
        self._sound, self._faulty = sound, faulty
        self._shows_chance = sound.shows_chance
        self._has_detected = False
        self._set_aside: dict[ReferenceRun, SetAside] = {}
        # Each with whether chance was known of when it was checked.
        self._checked: dict[ReferenceRun, tuple[Detection | None, bool]] = {}

    @property
    def set_aside(self) -> tuple[SetAside, ...]:
        return tuple(self._set_aside.values())

    @property
    def has_stale_detections(self) -> bool:
        """Whether chance showed only after a failure had passed with few reruns."""
        return any(map(self._is_stale, self._checked))

    def detection(self, case: ReferenceRun, score: Score) -> Detection | None:
        """What the fault is to blame for in this run."""
        if not case.failures(score):
            return None
        while case not in self._checked or self._is_stale(case):
            knew_of_chance = self._shows_chance
            self._checked[case] = self._check(case, score), knew_of_chance
        return self._checked[case][0]

    def _is_stale(self, case: ReferenceRun) -> bool:
        detection, knew_of_chance = self._checked[case]
        return detection is not None and self._shows_chance and not knew_of_chance

    def _check(self, case: ReferenceRun, first: Score) -> Detection | None:
        score = self._finished(case, first)
        failures = case.failures(score)
        if not failures:
            return None
        count, allowed = (_LATER_RERUNS if self._has_detected else _FIRST_RERUNS), 0
        if self._shows_chance:
            count, allowed = _RERUNS_WITH_CHANCE, _SOUND_FAILURES_WITH_CHANCE
        repeated = self._repeated(case, failures, count)
        if not repeated:
            self._shows_chance = True
            self._set_aside[case] = _set_aside(case.test, score, failures)
            return None
        sound = [case.failures(one) for one in self._sound.reruns(case, count)]
        own = {name for name in repeated if sum(name in found for found in sound) <= allowed}
        if any(sound) and not self._shows_chance:
            self._shows_chance = self._sound.shows_chance = True
            return self._check(case, first)
        if not own:
            self._set_aside[case] = replace(_set_aside(case.test, score, repeated), reason="sound too")
            return None
        self._has_detected = True
        return Detection(tuple(sorted(own - {CRASH})), score.error if CRASH in own else None)

    def _finished(self, case: ReferenceRun, first: Score) -> Score:
        """A run that broke off by accident says nothing of how it would have ended."""
        if not first.error:
            return first
        if has_hit_limit(first.error):
            self._faulty.raise_limits()
        (again,) = self._faulty.scores(case.trial, 1)
        if again.error:
            return first
        self._set_aside[case] = _set_aside(case.test, first, ())
        self._shows_chance |= not has_hit_limit(first.error)
        return again

    def _repeated(self, case: ReferenceRun, failures: set[str], count: int) -> set[str]:
        """Those that every rerun has too."""
        for score in self._reruns(case, count):
            failures = failures & case.failures(score)
            if not failures:
                break
        return failures

    def _reruns(self, case: ReferenceRun, count: int) -> Iterator[Score]:
        for _ in range(count // _BATCH):
            yield from self._faulty.scores(case.trial, _BATCH)


def _badness(score: Score) -> tuple[bool, int]:
    return score.error is not None, len(score.violated)


def _set_aside(test: str, score: Score, failures: Collection[str]) -> SetAside:
    failure = score.error or f"{min(set(failures) - {CRASH})} is violated"
    return SetAside(test=test, failure=failure, reason="limit" if has_hit_limit(score.error) else "chance")
