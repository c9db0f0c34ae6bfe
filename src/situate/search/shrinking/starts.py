"""Starts a shrinker on a stored run, be that of a scene or of a net's sequence, and says how far it has got."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple, Protocol

from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.campaign.nets import NetPipeline
from situate.campaign.scenes import ScenePipeline
from situate.campaign.workspace import Workspace
from situate.model.context import AbstractTest
from situate.model.scene import Scene
from situate.model.specification import Specification
from situate.model.verdict import Failure, TraceResult
from situate.protocol.sequence import Step
from situate.search.evaluator import Candidate, Evaluator, SequenceEvaluator
from situate.search.shrinking.causes import Cause, cause_of, holds, without_cause
from situate.search.shrinking.reducing import failure_in
from situate.search.shrinking.shrunk import Extent
from situate.simulate.job import until_of
from situate.store.layout import RunId

_MOST_REMAINDERS = 6
"""Ways to take the known causes out of one test."""


class Shrinker(Protocol):
    failure: Failure  # as the smallest case so far shows it

    def reproduces(self) -> bool: ...

    def shrink(self) -> bool:
        """False if the budget ended first."""


class State(NamedTuple):
    """How far a shrinker has got."""

    test: AbstractTest
    candidate: Any  # for the evaluator
    extent: Extent
    steps: tuple[Step, ...] = ()
    cause: Cause | None = None  # of a scene


class Scenes:
    def __init__(self, workspace: Workspace, pipeline: ScenePipeline, budget: int) -> None:
        self._folder, self._pipeline = workspace.folder, pipeline
        self.evaluator = Evaluator(workspace, workspace.folder.search("shrink"), budget)
        self._scenes: dict[RunId, Scene] = {}
        self._smallest: dict[RunId, list[Any]] = {}  # the shrinkers that have started from each run

    def shrinker(self, run: RunId, id: str, requirement: str, failure: Failure, limit: int) -> Shrinker:
        """One fault often fails several requirements, so it goes on from what is left of the run if that does too."""
        from situate.search.shrinking.scenes import SceneShrinker

        scene = self._scene(run)
        for earlier in self._smallest.setdefault(run, []):
            if alike := failure_in(earlier.score, requirement, failure):
                scene, failure = earlier.scene, alike
                break
        shrinker = SceneShrinker(self.evaluator, replace(scene, test=id), requirement, failure, limit)
        self._smallest[run].append(shrinker)
        return shrinker

    def shrinker_beyond(
        self, causes: Iterable[Cause], run: RunId, id: str, requirement: str, failure: Failure
    ) -> Shrinker | None:
        """At a part of the run's scene that fails without any of these causes, if there is one."""
        from situate.search.shrinking.scenes import SceneShrinker

        scene = replace(self._scene(run), test=id)
        shrinker = SceneShrinker(self.evaluator, scene, requirement, failure, self.evaluator.budget)
        remainders = list(_remainders(self.evaluator.config.specification, shrinker.scene, causes))
        return shrinker if remainders and shrinker.reproduces() and shrinker.start_from(remainders) else None

    def extent(self, run: RunId) -> Extent:
        return self._extent_of(self._scene(run))

    def state(self, shrinker: Any, why: str) -> State:
        from situate.campaign.kept import context_of

        scene, specification = shrinker.scene, self.evaluator.config.specification
        test, cause = context_of(specification, scene, why), cause_of(specification, scene, shrinker.details)
        return State(test, Candidate(scene), self._extent_of(scene), cause=cause)

    def holds(self, trace: TraceResult, cause: Cause) -> bool:
        try:
            scene = self._scene(run_of(trace))
        except InputError:  # the folder no longer has the test as it ran
            return False
        return holds(self.evaluator.config.specification, scene, cause)

    def _scene(self, run: RunId) -> Scene:
        if run not in self._scenes:
            self._scenes[run] = self._pipeline.scene_of_run(self._folder, run)
        return self._scenes[run]

    def _extent_of(self, scene: Scene) -> Extent:
        site = self.evaluator.config.specification.site
        objects = len(scene.objects) - (len(site.objects) if site else 0)
        return Extent(objects=objects, events=len(scene.events), seconds=until_of(self.evaluator.config, scene))


class Sequences:
    def __init__(self, workspace: Workspace, pipeline: NetPipeline, budget: int) -> None:
        self._folder, self._pipeline = workspace.folder, pipeline
        self.evaluator = SequenceEvaluator(workspace, workspace.folder.search("shrink"), budget)

    def shrinker(self, run: RunId, id: str, requirement: str, failure: Failure, limit: int) -> Shrinker:
        from situate.search.shrinking.sequences import SequenceShrinker

        trial = self._pipeline.trial_of_run(self._folder, run)
        trial = replace(trial, sequence=replace(trial.sequence, id=id))
        return SequenceShrinker(self.evaluator, trial, requirement, failure, limit)

    def state(self, shrinker: Any, why: str) -> State:
        sequence = shrinker.trial.sequence
        extent = Extent(objects=0, events=0, seconds=0, steps=len(sequence.steps))
        return State(AbstractTest(id=sequence.id, why=why), shrinker.trial, extent, sequence.steps)

    def extent(self, run: RunId) -> Extent:
        steps = self._pipeline.trial_of_run(self._folder, run).sequence.steps
        return Extent(objects=0, events=0, seconds=0, steps=len(steps))


def run_of(trace: TraceResult) -> RunId:
    run = RunId.of_trace(trace.path)
    assert run is not None
    return run


def _remainders(specification: Specification, scene: Scene, causes: Iterable[Cause]) -> Iterator[Scene]:
    """Parts of the scene that hold none of the causes."""
    scenes = [scene]
    for cause in causes:
        scenes = [rest for one in scenes for rest in without_cause(specification, one, cause)]
        scenes = [one for position, one in enumerate(scenes) if one not in scenes[:position]]
    return islice(scenes, _MOST_REMAINDERS)
