"""Shrinks the failures among an output folder's runs, be they of scenes or of a net's sequences.

First comes one failure of each kind. Two faults can fail a requirement in the same way, so what is left of the budget
then goes to further failures of each kind, until their causes repeat.
"""

import math
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.campaign.failures import FailureKind, failure_kinds
from situate.campaign.nets import NetPipeline
from situate.campaign.scenes import ScenePipeline
from situate.campaign.workspace import Workspace
from situate.model.context import AbstractTest
from situate.model.scene import Scene
from situate.model.verdict import Failure, TraceResult
from situate.protocol.sequence import Step
from situate.search.evaluator import Candidate, Evaluator, SequenceEvaluator
from situate.search.shrinking.causes import Cause, cause_of, holds
from situate.search.shrinking.shrunk import Extent, Shrinkage, Shrunk, shrunk_from
from situate.simulate.job import until_of
from situate.store.layout import RunId

_TRIES = 3
"""Failures of one kind that are run again to find one that repeats."""
_MOST_REPEATS = 2
"""Failures of one kind that may shrink to a known cause, before the search for others ends."""
_MOST_COMPARED = 100
"""Failures of one kind among which the next is chosen."""
_WORTH_STARTING = 30
"""Simulations, with fewer of which no further cause is sought."""

_Failing = tuple[TraceResult, Failure]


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
    cause: Cause | None = None  # of a scene


class _Scenes:
    def __init__(self, workspace: Workspace, pipeline: ScenePipeline, budget: int) -> None:
        self._folder, self._pipeline = workspace.folder, pipeline
        self.evaluator = Evaluator(workspace, workspace.folder.search("shrink"), budget)
        self._scenes: dict[RunId, Scene] = {}
        self._smallest: dict[RunId, list[Any]] = {}  # the shrinkers that have started from each run

    def shrinker(self, run: RunId, id: str, requirement: str, failure: Failure, limit: int) -> Shrinker:
        """One fault often fails several requirements, so it goes on from what is left of the run if that does too."""
        from situate.search.shrinking.scenes import SceneShrinker, failure_in

        scene = self._scene(run)
        for earlier in self._smallest.setdefault(run, []):
            if alike := failure_in(earlier.score, requirement, failure):
                scene, failure = earlier.scene, alike
                break
        shrinker = SceneShrinker(self.evaluator, replace(scene, test=id), requirement, failure, limit)
        self._smallest[run].append(shrinker)
        return shrinker

    def extent(self, run: RunId) -> Extent:
        return self._extent_of(self._scene(run))

    def state(self, shrinker: Any, why: str) -> _State:
        from situate.campaign.kept import context_of

        scene, specification = shrinker.scene, self.evaluator.config.specification
        test, cause = context_of(specification, scene, why), cause_of(specification, scene)
        return _State(test, Candidate(scene), self._extent_of(scene), cause=cause)

    def holds(self, trace: TraceResult, cause: Cause | None) -> bool:
        try:
            scene = self._scene(_run_of(trace))
        except InputError:  # the folder no longer has the test as it ran
            return False
        return cause is not None and holds(self.evaluator.config.specification, scene, cause)

    def _scene(self, run: RunId) -> Scene:
        if run not in self._scenes:
            self._scenes[run] = self._pipeline.scene_of_run(self._folder, run)
        return self._scenes[run]

    def _extent_of(self, scene: Scene) -> Extent:
        site = self.evaluator.config.specification.site
        objects = len(scene.objects) - (len(site.objects) if site else 0)
        return Extent(objects=objects, events=len(scene.events), seconds=until_of(self.evaluator.config, scene))


class _Sequences:
    def __init__(self, workspace: Workspace, pipeline: NetPipeline, budget: int) -> None:
        self._folder, self._pipeline = workspace.folder, pipeline
        self.evaluator = SequenceEvaluator(workspace, workspace.folder.search("shrink"), budget)

    def shrinker(self, run: RunId, id: str, requirement: str, failure: Failure, limit: int) -> Shrinker:
        from situate.search.shrinking.sequences import SequenceShrinker

        trial = self._pipeline.trial_of_run(self._folder, run)
        trial = replace(trial, sequence=replace(trial.sequence, id=id))
        return SequenceShrinker(self.evaluator, trial, requirement, failure, limit)

    def state(self, shrinker: Any, why: str) -> _State:
        sequence = shrinker.trial.sequence
        extent = Extent(objects=0, events=0, seconds=0, steps=len(sequence.steps))
        return _State(AbstractTest(id=sequence.id, why=why), shrinker.trial, extent, sequence.steps)

    def extent(self, run: RunId) -> Extent:
        steps = self._pipeline.trial_of_run(self._folder, run).sequence.steps
        return Extent(objects=0, events=0, seconds=0, steps=len(steps))


class _Case(NamedTuple):
    """A failure that has been shrunk."""

    kind: FailureKind
    source: TraceResult
    failure: Failure
    before: Extent
    after: _State
    is_minimal: bool
    simulations: int
    runs: int = 1  # that have shrunk to its cause


def kinds_of(traces: Iterable[TraceResult]) -> list[FailureKind]:
    """Of the runs that finished. A recording cannot be run again."""
    return failure_kinds(one for one in traces if RunId.of_trace(one.path) and one.scene and not one.error)


def standing_cases(workspace: Workspace, traces: Iterable[TraceResult]) -> list[Shrunk]:
    """The cases that the folder has from before, of failures that these runs still show."""
    earlier = workspace.folder.search("shrink").summary(Shrinkage)
    if earlier is None or (earlier.model, earlier.sut) != (workspace.project.digest, workspace.setup.config.sut_name):
        return []
    standing = [case for kind in kinds_of(traces) for case in shrunk_from(kind, earlier.cases)]
    return [case for case in earlier.cases if case in standing]


def shrink_kinds(
    workspace: Workspace,
    kinds: Sequence[FailureKind],
    budget: int,
    standing: Sequence[Shrunk],
    errors: int = 0,
    unrun: int = 0,
    seconds: float = math.inf,
) -> Shrinkage:
    """Each kind gets an equal share of what is left of the budget, and of the simulated `seconds`.

    `errors` counts the runs that broke off, and `unrun` the tests that lack a run. The `standing` cases of other
    failures stay in the files, so that a command for one test loses nothing. What is returned is about `kinds` alone.
    """
    replaced = [case for kind in kinds for case in shrunk_from(kind, standing)]
    others = [case for case in standing if case not in replaced]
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
            evaluator.most_simulated = evaluator.simulated + max(
                1.0, (seconds - evaluator.simulated) / (len(kinds) - done)
            )
            found += _shrink(cases, kind, kind.cases, limit, _ids_of(found, others))
        if isinstance(cases, _Scenes):  # a net's failures of one kind are taken to have one cause
            for kind in kinds:
                _seek_further_causes(cases, kind, found, others)
        shrunk = _keep(cases, found, others)
        result = Shrinkage(
            model=workspace.project.digest,
            sut=evaluator.config.sut_name,
            kinds=len(kinds),
            errors=errors,
            unrun=unrun,
            cases=tuple(shrunk),
            warnings=tuple(evaluator.warnings),
        )
        evaluator.folder.write_summary(_with_others(result, others))
    return result


def _with_others(result: Shrinkage, others: Sequence[Shrunk]) -> Shrinkage:
    def kinds_in(cases: Iterable[Shrunk]) -> set[tuple[str, str]]:
        return {(case.requirement, case.failure.kind) for case in cases}

    further = len(kinds_in(others) - kinds_in(result.cases))
    return replace(result, kinds=result.kinds + further, cases=tuple(_by_cause([*others, *result.cases])))


def _ids_of(found: Iterable[_Case], others: Iterable[Shrunk]) -> set[str]:
    return {case.after.test.id for case in found} | {case.test for case in others}


def _run_of(trace: TraceResult) -> RunId:
    run = RunId.of_trace(trace.path)
    assert run is not None
    return run


def _shrink(
    cases: _Scenes | _Sequences, kind: FailureKind, among: Sequence[_Failing], limit: int, taken: Container[str]
) -> Iterator[_Case]:
    """The first of these failures that happens again, if any does."""
    evaluator, why = cases.evaluator, f"Shrunk from a failure of {kind.requirement}."
    spent_before, reason = evaluator.spent, "the budget ran out"
    for trace, failure in among[:_TRIES]:
        run = _run_of(trace)
        try:
            shrinker = cases.shrinker(run, _free_id(run.test, taken), kind.requirement, failure, limit)
        except InputError as error:  # the folder no longer has the test as it ran
            reason = error.diagnostics[0].message
            continue
        if shrinker.reproduces():
            is_minimal = shrinker.shrink()
            after, spent = cases.state(shrinker, why), evaluator.spent - spent_before
            yield _Case(kind, trace, shrinker.failure, cases.extent(run), after, is_minimal, spent)
            return
    if evaluator.spent > spent_before:
        reason = "it did not happen again"
    evaluator.warn(f"the failure of {kind.requirement} in {among[0][0].path} is not shrunk: {reason}")


def _seek_further_causes(cases: _Scenes, kind: FailureKind, found: list[_Case], others: Sequence[Shrunk]) -> None:
    """A test that holds none of the known causes goes first. A long test holds most, and may still have another."""
    untried, repeats = list(kind.cases[:_MOST_COMPARED]), 0
    while repeats < _MOST_REPEATS and cases.evaluator.left >= _WORTH_STARTING:
        known = {case.after.cause: index for index, case in enumerate(found) if case.kind is kind}
        if cases.evaluator.simulated >= cases.evaluator.most_simulated:
            return
        untried = [one for one in untried if all(one[0] is not found[index].source for index in known.values())]
        if not known or not untried:
            return
        failing = min(untried, key=lambda one: any(cases.holds(one[0], cause) for cause in known))
        untried.remove(failing)
        further = next(_shrink(cases, kind, [failing], cases.evaluator.budget, _ids_of(found, others)), None)
        if further is None or not further.is_minimal:  # only a minimal case has a cause to speak of
            return
        if further.after.cause in known:
            index = known[further.after.cause]
            found[index] = found[index]._replace(runs=found[index].runs + 1)
            repeats += 1
        else:
            found.append(further)


def _free_id(test: str, taken: Container[str]) -> str:
    """Two cases from one test need two ids, since a test's folder holds one context."""
    id, number = test, 1
    while id in taken:
        number += 1
        id = f"{test}-{number}"
    return id


def _keep(cases: _Scenes | _Sequences, found: Sequence[_Case], others: Sequence[Shrunk]) -> list[Shrunk]:
    """Writes the cases' files, and returns those that still fail. Those with one cause come together."""
    from situate.search.shrinking.scenes import failure_in

    evaluator = cases.evaluator
    stored_cases = evaluator.keep([(case.after.test, case.after.candidate) for case in found], _ids_of((), others))
    shrunk: list[Shrunk] = []
    scenes = []
    for case, stored in zip(found, stored_cases, strict=True):
        file, requirement = evaluator.folder.from_parent(stored.file), case.kind.requirement
        failure = failure_in(stored.score, requirement, case.failure)
        if failure is None:
            evaluator.warn(f"the shrunk failure of {requirement}, {file}, does not happen in every run")
            continue
        one = Shrunk(
            requirement=requirement,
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
            cause="" if case.after.cause is None else str(case.after.cause),
            runs=case.runs,
        )
        shrunk.append(one)
        scenes.append((case.after.candidate, stored.trace))
    if isinstance(cases, _Scenes):
        shrunk = _with_texts(cases.evaluator, shrunk, scenes, [case.text for case in others])
    return _by_cause(shrunk)


def _by_cause(shrunk: Sequence[Shrunk]) -> list[Shrunk]:
    causes = [one.cause for one in shrunk]
    return sorted(shrunk, key=lambda one: causes.index(one.cause))


def _with_texts(
    evaluator: Evaluator, shrunk: list[Shrunk], scenes: list[tuple[Candidate, str]], earlier: Sequence[str]
) -> list[Shrunk]:
    """`scenes` has each case's candidate, and the name of its trace. The `earlier` texts stay in the file."""
    from situate.search.shrinking.written_tests import ShrunkScene, written_tests

    cases = []
    for one, (candidate, trace) in zip(shrunk, scenes, strict=True):
        run = RunId.of_trace(trace)
        assert run is not None
        cases.append(
            ShrunkScene(candidate.scene, evaluator.folder.runs.trace(run), one.requirement, one.failure, one.cause)
        )
    texts = written_tests(evaluator, cases, earlier) if cases else []
    evaluator.folder.write_tests("\n".join(filter(None, [*earlier, *texts])))
    return [replace(one, text=text) for one, text in zip(shrunk, texts, strict=True)]
