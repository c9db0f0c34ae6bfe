"""Shrinks the failures among an output folder's runs, be they of scenes or of a net's sequences.

First comes one failure of each kind. Two faults can fail a requirement in the same way, so what is left of the budget
then goes to further causes of each kind: those that hide behind a known one in its test, and those of other failing
tests, until they repeat.
"""

import math
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.campaign.failures import CRASH, FailureKind, crash_in, failure_kinds
from situate.campaign.scenes import ScenePipeline
from situate.campaign.workspace import Workspace
from situate.model.verdict import Failure, TraceResult
from situate.search.evaluator import Candidate, Evaluator, StoredCase
from situate.search.shrinking.causes import Cause
from situate.search.shrinking.reducing import failure_in
from situate.search.shrinking.shrunk import Extent, Shrinkage, Shrunk, shrunk_from
from situate.search.shrinking.starts import Scenes, Sequences, Shrinker, State, run_of
from situate.store.layout import RunId

_TRIES = 3
"""Failures of one kind that are run again to find one that repeats, and then to find what hides behind a cause."""
_MOST_REPEATS = 2
"""Failures of one kind that may shrink to a known cause, before the search for others ends."""
_MOST_COMPARED = 100
"""Failures of one kind among which the next is chosen."""
_WORTH_STARTING = 30
"""Simulations, with fewer of which no further cause is sought."""

_Failing = tuple[TraceResult, Failure]


class _Case(NamedTuple):
    """A failure that has been shrunk."""

    kind: FailureKind
    source: TraceResult
    failure: Failure
    before: Extent
    after: State
    is_minimal: bool
    simulations: int
    runs: int = 1  # that have shrunk to its cause


def kinds_of(traces: Iterable[TraceResult]) -> list[FailureKind]:
    """The violations and crashes that can be shrunk."""
    return failure_kinds(filter(can_be_shrunk, traces), with_crashes=True)


def can_be_shrunk(trace: TraceResult) -> bool:
    """A recording cannot be run again. A controller that fails before any time has passed needs no test for that."""
    if not (RunId.of_trace(trace.path) and trace.scene):
        return False
    return trace.error is None or (crash_in(trace.error) is not None and trace.duration > 0)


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
    errors: Sequence[TraceResult] = (),
    unrun: int = 0,
    seconds: float = math.inf,
) -> Shrinkage:
    """Each kind gets an equal share of what is left of the budget, and of the simulated `seconds`.

    `errors` are the runs that broke off, and `unrun` counts the tests that lack a run. The `standing` cases of other
    failures stay in the files, so that a command for one test loses nothing. What is returned is about `kinds` alone.
    """
    replaced = [case for kind in kinds for case in shrunk_from(kind, standing)]
    others = [case for case in standing if case not in replaced]
    pipeline = workspace.pipeline
    if isinstance(pipeline, ScenePipeline):
        cases: Scenes | Sequences = Scenes(workspace, pipeline, budget)
    else:
        cases = Sequences(workspace, workspace.net(), budget)
    evaluator = cases.evaluator
    with evaluator.opened():
        if unshrinkable := sum(not can_be_shrunk(trace) for trace in errors):
            evaluator.warn(
                f"runs that broke off at their start, or not by the controller, are not shrunk: {unshrinkable}"
            )
        if unrun:
            evaluator.warn(f"tests that have not run show no failure: {unrun}")
        found: list[_Case] = []
        for done, kind in enumerate(kinds):
            limit = evaluator.spent + max(1, evaluator.left // (len(kinds) - done))
            evaluator.most_simulated = evaluator.simulated + max(
                1.0, (seconds - evaluator.simulated) / (len(kinds) - done)
            )
            if case := _shrink(cases, kind, kind.cases, limit, _ids_of(found, others)):
                found.append(case)
        if isinstance(cases, Scenes):  # a net's failures of one kind are taken to have one cause
            for kind in kinds:
                _seek_further_causes(cases, kind, found, others)
        shrunk = _keep(cases, found, others)
        result = Shrinkage(
            model=workspace.project.digest,
            sut=evaluator.config.sut_name,
            kinds=len(kinds),
            crashes=sum(kind.requirement == CRASH for kind in kinds),
            errors=len(errors),
            unrun=unrun,
            cases=tuple(shrunk),
            warnings=tuple(evaluator.warnings),
        )
        evaluator.folder.write_summary(_with_others(result, others))
    return result


def _with_others(result: Shrinkage, others: Sequence[Shrunk]) -> Shrinkage:
    def kinds_in(cases: Iterable[Shrunk]) -> set[tuple[str, str]]:
        return {(case.requirement, case.failure.kind) for case in cases}

    further = [requirement for requirement, _ in kinds_in(others) - kinds_in(result.cases)]
    kinds, crashes = result.kinds + len(further), result.crashes + further.count(CRASH)
    return replace(result, kinds=kinds, crashes=crashes, cases=tuple(_by_cause([*others, *result.cases])))


def _ids_of(found: Iterable[_Case], others: Iterable[Shrunk]) -> set[str]:
    return {case.after.test.id for case in found} | {case.test for case in others}


def _shrink(
    cases: Scenes | Sequences, kind: FailureKind, among: Sequence[_Failing], limit: int, taken: Container[str]
) -> _Case | None:
    """The first of these failures that happens again, if any does."""
    evaluator = cases.evaluator
    spent_before, reason = evaluator.spent, "the budget ran out"
    for trace, failure in among[:_TRIES]:
        run = run_of(trace)
        try:
            shrinker = cases.shrinker(run, _free_id(run.test, taken), kind.requirement, failure, limit)
        except InputError as error:  # the folder no longer has the test as it ran
            reason = error.diagnostics[0].message
            continue
        if shrinker.reproduces():
            return _finished(cases, kind, trace, shrinker, spent_before)
    if evaluator.spent > spent_before:
        reason = "it did not happen again"
    evaluator.warn(f"the {_naming(kind.requirement)} in {among[0][0].path} is not shrunk: {reason}")
    return None


def _shrink_behind(
    cases: Scenes, kind: FailureKind, failing: _Failing, causes: Iterable[Cause], taken: Container[str]
) -> _Case | None:
    """A long test can meet several faults, and shrinking it shows only one."""
    trace, failure = failing
    spent_before, run = cases.evaluator.spent, run_of(trace)
    try:
        shrinker = cases.shrinker_beyond(causes, run, _free_id(run.test, taken), kind.requirement, failure)
    except InputError:  # the folder no longer has the test as it ran
        return None
    return _finished(cases, kind, trace, shrinker, spent_before) if shrinker else None


def _finished(
    cases: Scenes | Sequences, kind: FailureKind, source: TraceResult, shrinker: Shrinker, spent_before: int
) -> _Case:
    is_minimal = shrinker.shrink()
    before, after = cases.extent(run_of(source)), cases.state(shrinker, f"Shrunk from a {_naming(kind.requirement)}.")
    return _Case(kind, source, shrinker.failure, before, after, is_minimal, cases.evaluator.spent - spent_before)


def _naming(requirement: str) -> str:
    return "crash" if requirement == CRASH else f"failure of {requirement}"


def _seek_further_causes(cases: Scenes, kind: FailureKind, found: list[_Case], others: Sequence[Shrunk]) -> None:
    """Adds to `found`. Only a minimal case has a cause to speak of, so the search ends at one that is not."""
    evaluator, repeats = cases.evaluator, 0
    first = next((case for case in found if case.kind is kind), None)
    if first is None or not first.is_minimal:
        return
    may_hide_more = list(kind.cases[:_TRIES])
    untried = [one for one in kind.cases[:_MOST_COMPARED] if one[0] is not first.source]
    while repeats < _MOST_REPEATS and (may_hide_more or untried):
        if evaluator.left < _WORTH_STARTING or evaluator.simulated >= evaluator.most_simulated:
            return
        known, taken = [case for case in found if case.kind is kind], _ids_of(found, others)
        causes = [case.after.cause for case in known if case.after.cause]
        if may_hide_more:
            failing = may_hide_more.pop(0)
            further = _shrink_behind(cases, kind, failing, causes, taken)
            if further is None:
                continue
        else:
            # A test that holds none of the known causes goes first. A long one holds most, and may still have another.
            failing = min(untried, key=lambda one: any(cases.holds(one[0], cause) for cause in causes))
            further = _shrink(cases, kind, [failing], evaluator.budget, taken)
        if further is None or not further.is_minimal:
            return
        untried = [one for one in untried if one is not failing]
        twin = next((case for case in known if str(case.after.cause) == str(further.after.cause)), None)
        if twin is None:
            found.append(further)
            may_hide_more.append(failing)
        else:
            repeats += 1
            found[found.index(twin)] = twin._replace(runs=twin.runs + (twin.source is not further.source))


def _free_id(test: str, taken: Container[str]) -> str:
    """Two cases from one test need two ids, since a test's folder holds one context."""
    id, number = test, 1
    while id in taken:
        number += 1
        id = f"{test}-{number}"
    return id


def _keep(cases: Scenes | Sequences, found: Sequence[_Case], others: Sequence[Shrunk]) -> list[Shrunk]:
    """Writes the cases' files, and returns those that still fail. Those with one cause come together."""
    evaluator = cases.evaluator
    stored_cases = evaluator.keep([(case.after.test, case.after.candidate) for case in found], _ids_of((), others))
    shrunk: list[Shrunk] = []
    scenes = []
    for case, stored in zip(found, stored_cases, strict=True):
        file, requirement = evaluator.folder.from_parent(stored.file), case.kind.requirement
        failure = failure_in(stored.score, requirement, case.failure)
        if failure is None:
            evaluator.warn(f"the shrunk {_naming(requirement)}, {file}, does not happen in every run")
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
        scenes.append((case.after.candidate, stored))
    if isinstance(cases, Scenes):
        shrunk = _with_texts(cases.evaluator, shrunk, scenes, [case.text for case in others])
    return _by_cause(shrunk)


def _by_cause(shrunk: Sequence[Shrunk]) -> list[Shrunk]:
    causes = [one.cause for one in shrunk]
    return sorted(shrunk, key=lambda one: causes.index(one.cause))


def _with_texts(
    evaluator: Evaluator, shrunk: list[Shrunk], scenes: list[tuple[Candidate, StoredCase]], earlier: Sequence[str]
) -> list[Shrunk]:
    """`scenes` has each case's candidate, and its run. The `earlier` texts stay in the file."""
    from situate.search.shrinking.written_tests import ShrunkScene, written_tests

    cases = []
    for one, (candidate, stored) in zip(shrunk, scenes, strict=True):
        run = RunId.of_trace(stored.trace)
        assert run is not None
        trace = evaluator.folder.runs.trace(run)
        cases.append(ShrunkScene(candidate.scene, trace, stored.score.missed, one.requirement, one.failure, one.cause))
    texts = written_tests(evaluator, cases, earlier) if cases else []
    evaluator.folder.write_tests("\n".join(filter(None, [*earlier, *texts])))
    return [replace(one, text=text) for one, text in zip(shrunk, texts, strict=True)]
