"""Shrinks one failure of each kind among an output folder's runs, be they of scenes or of a net's sequences."""

from collections.abc import Container, Iterable, Sequence
from typing import Any, NamedTuple, Protocol

from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.campaign.failures import FailureKind, failure_kinds
from situate.campaign.nets import NetPipeline
from situate.campaign.scenes import ScenePipeline
from situate.campaign.workspace import Workspace
from situate.model.context import AbstractTest
from situate.model.verdict import Failure, TraceResult
from situate.protocol.sequence import Step
from situate.search.evaluator import BaseEvaluator, Candidate, Evaluator, SequenceEvaluator
from situate.search.shrunk import Extent, Shrinkage, Shrunk
from situate.simulate.job import until_of
from situate.store.layout import RunId

_TRIES = 3
"""Failures of one kind that are run again to find one that repeats."""


class Shrinker(Protocol):
    failure: Failure  # as the smallest case so far shows it

    def reproduces(self) -> bool: ...

    def shrink(self) -> bool:
        """False if the budget ended first."""


class _State(NamedTuple):
    """How far a shrinker has got."""

    test: AbstractTest
    candidate: Any  # for the evaluator
    extent: Extent
    steps: tuple[Step, ...] = ()


class _Scenes:
    def __init__(self, workspace: Workspace, pipeline: ScenePipeline, budget: int) -> None:
        self._folder, self._pipeline = workspace.folder, pipeline
        self.evaluator = Evaluator(workspace, workspace.folder.search("shrink"), budget)

    def shrinker(self, run: RunId, id: str, requirement: str, failure: Failure, limit: int) -> Shrinker:
        from situate.search.shrink import SceneShrinker

        scene = replace(self._pipeline.scene_of_run(self._folder, run), test=id)
        return SceneShrinker(self.evaluator, scene, requirement, failure, limit)

    def state(self, shrinker: Any, why: str) -> _State:
        from situate.campaign.kept import context_of

        scene, config = shrinker.scene, self.evaluator.config
        extent = Extent(objects=len(scene.objects), events=len(scene.events), seconds=until_of(config, scene))
        return _State(context_of(config.specification, scene, why), Candidate(scene), extent)


class _Sequences:
    def __init__(self, workspace: Workspace, pipeline: NetPipeline, budget: int) -> None:
        self._folder, self._pipeline = workspace.folder, pipeline
        self.evaluator = SequenceEvaluator(workspace, workspace.folder.search("shrink"), budget)

    def shrinker(self, run: RunId, id: str, requirement: str, failure: Failure, limit: int) -> Shrinker:
        from situate.search.shrink_sequence import SequenceShrinker

        trial = self._pipeline.trial_of_run(self._folder, run)
        trial = replace(trial, sequence=replace(trial.sequence, id=id))
        return SequenceShrinker(self.evaluator, trial, requirement, failure, limit)

    def state(self, shrinker: Any, why: str) -> _State:
        sequence = shrinker.trial.sequence
        extent = Extent(objects=0, events=0, seconds=0, steps=len(sequence.steps))
        return _State(AbstractTest(id=sequence.id, why=why), shrinker.trial, extent, sequence.steps)


class _Case(NamedTuple):
    """A failure that has been shrunk."""

    requirement: str
    source: TraceResult
    failure: Failure
    before: Extent
    after: _State
    is_minimal: bool
    simulations: int


def kinds_of(traces: Iterable[TraceResult]) -> list[FailureKind]:
    """Of the runs that finished. A recording cannot be run again."""
    return failure_kinds(one for one in traces if RunId.of_trace(one.path) and one.scene and not one.error)


def shrink_kinds(
    workspace: Workspace, kinds: Sequence[FailureKind], budget: int, errors: int = 0, unrun: int = 0
) -> Shrinkage:
    """Each kind gets an equal share of what is left of the budget.

    `errors` counts the runs that broke off, and `unrun` the tests that lack a run.
    """
    pipeline = workspace.pipeline
    if isinstance(pipeline, ScenePipeline):
        cases: _Scenes | _Sequences = _Scenes(workspace, pipeline, budget)
    else:
        cases = _Sequences(workspace, workspace.net(), budget)
    evaluator = cases.evaluator
    with evaluator.opened():
        if errors:
            evaluator.warn(f"runs that broke off are not shrunk: {errors}")
        if unrun:
            evaluator.warn(f"tests that have not run show no failure: {unrun}")
        found: list[_Case] = []
        for done, kind in enumerate(kinds):
            limit = evaluator.spent + max(1, evaluator.left // (len(kinds) - done))
            case = _shrink(cases, kind, limit, taken={one.after.test.id for one in found})
            if case:
                found.append(case)
        shrunk = _keep(evaluator, found)
        result = Shrinkage(
            model=workspace.project.digest,
            sut=evaluator.config.sut_name,
            kinds=len(kinds),
            errors=errors,
            unrun=unrun,
            cases=tuple(shrunk),
            warnings=tuple(evaluator.warnings),
        )
        evaluator.folder.write_summary(result)
    return result


def _shrink(cases: _Scenes | _Sequences, kind: FailureKind, limit: int, taken: Container[str]) -> _Case | None:
    evaluator, why = cases.evaluator, f"Shrunk from a failure of {kind.requirement}."
    spent_before, reason = evaluator.spent, "the budget ran out"
    for trace, failure in kind.cases[:_TRIES]:
        run = RunId.of_trace(trace.path)
        assert run is not None
        try:
            shrinker = cases.shrinker(run, _free_id(run.test, taken), kind.requirement, failure, limit)
        except InputError as error:  # the folder no longer has the test as it ran
            reason = error.diagnostics[0].message
            continue
        before = cases.state(shrinker, why).extent
        if shrinker.reproduces():
            is_minimal = shrinker.shrink()
            after, spent = cases.state(shrinker, why), evaluator.spent - spent_before
            return _Case(kind.requirement, trace, shrinker.failure, before, after, is_minimal, spent)
    if evaluator.spent > spent_before:
        reason = "it did not happen again"
    evaluator.warn(f"the failure of {kind.requirement} in {kind.cases[0][0].path} is not shrunk: {reason}")
    return None


def _free_id(test: str, taken: Container[str]) -> str:
    """Two cases from one test need two ids, since a test's folder holds one context."""
    id, number = test, 1
    while id in taken:
        number += 1
        id = f"{test}-{number}"
    return id


def _keep(evaluator: BaseEvaluator[Any], found: Sequence[_Case]) -> list[Shrunk]:
    """Writes the cases' files, and returns those that still fail."""
    from situate.search.shrink import failure_in

    stored_cases = evaluator.keep([(case.after.test, case.after.candidate) for case in found])
    shrunk = []
    for case, stored in zip(found, stored_cases, strict=True):
        file = evaluator.folder.from_parent(stored.file)
        failure = failure_in(stored.score, case.requirement, case.failure)
        if failure is None:
            evaluator.warn(f"the shrunk failure of {case.requirement}, {file}, does not happen in every run")
            continue
        one = Shrunk(
            requirement=case.requirement,
            test=case.after.test.id,
            source=case.source.path,
            sha256=case.source.sha256,
            before=case.before,
            after=case.after.extent,
            objects=case.after.test.objects,
            events=case.after.test.events,
            steps=case.after.steps,
            failure=failure,
            scene=file,
            trace=evaluator.folder.from_parent(stored.trace),
            simulations=case.simulations,
            minimal=case.is_minimal,
        )
        shrunk.append(one)
    return shrunk
