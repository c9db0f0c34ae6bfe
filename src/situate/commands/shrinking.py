"""Shrinks one failure of each kind in an output folder, for `run` and `shrink`."""

from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import chain, count
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from situate.base.progress import Progress
from situate.campaign.failures import FailureKind, failure_kinds
from situate.commands.searching import open_evaluator, scene_of_run
from situate.model.scene import Scene
from situate.model.verdict import TraceResult
from situate.project.loader import Project
from situate.search.shrunk import SHRUNK_FILE, SHRUNK_FOLDER, Extent, Shrinkage, Shrunk
from situate.simulate.job import RunConfig, until_of
from situate.store.folder import OutputFolder, as_json

if TYPE_CHECKING:
    from situate.search.evaluator import Evaluator
    from situate.search.shrink import Shrinker

_TRIES = 3
"""Failures of one kind that are run again to find one that repeats."""


def kinds_of(traces: Iterable[TraceResult]) -> list[FailureKind]:
    """Of the runs that finished. A recording cannot be run again."""
    return failure_kinds(one for one in traces if one.path.startswith("runs/") and one.scene and not one.error)


class _Case(NamedTuple):
    """A failure that has been shrunk."""

    requirement: str
    source: TraceResult
    before: Extent
    shrinker: "Shrinker"
    is_minimal: bool
    simulations: int


def shrink_kinds(
    project: Project,
    folder: OutputFolder,
    kinds: Sequence[FailureKind],
    *,
    sut: str | None,
    budget: int,
    resume: bool,
    scheduler: str | None,
    progress: Progress | None,
    errors: int = 0,
) -> Shrinkage:
    """Each kind gets an equal share of what is left of the budget. A step builds on the last, so one worker does.

    `errors` counts the runs that broke off.
    """
    found = list[_Case]()
    with open_evaluator(
        project,
        folder.path,
        "shrink",
        budget=budget,
        sut=sut,
        jobs=1,
        resume=resume,
        scheduler=scheduler,
        progress=progress,
    ) as evaluator:
        if errors:
            evaluator.warnings[f"runs that broke off are not shrunk: {errors}"] = None
        for done, kind in enumerate(kinds):
            limit = evaluator.spent + max(1, evaluator.left // (len(kinds) - done))
            if case := _shrink(project, folder, evaluator, kind, limit, {one.shrinker.scene.test for one in found}):
                found.append(case)
        cases = tuple(_keep(evaluator, found))
        result = Shrinkage(
            model=project.digest,
            sut=evaluator.config.sut_name,
            kinds=len(kinds),
            errors=errors,
            cases=cases,
            warnings=tuple(evaluator.warnings),
        )
        evaluator.folder.write(SHRUNK_FILE, as_json(result))
    return result


def _shrink(
    project: Project, folder: OutputFolder, evaluator: "Evaluator", kind: FailureKind, limit: int, taken: Container[str]
) -> _Case | None:
    """The case gets an id that is not `taken`, since a test's folder holds one context."""
    from situate.search.shrink import Shrinker

    spent = evaluator.spent
    for trace, failure in kind.cases[:_TRIES]:
        scene = scene_of_run(project, folder, trace)
        ids = chain([scene.test], (f"{scene.test}-{number}" for number in count(2)))
        scene = replace(scene, test=next(id for id in ids if id not in taken))
        if (shrinker := Shrinker(evaluator, scene, kind.requirement, failure, limit)).reproduces():
            is_minimal = shrinker.shrink()
            return _Case(
                kind.requirement, trace, _extent(evaluator.config, scene), shrinker, is_minimal, evaluator.spent - spent
            )
    reason = "the budget ran out" if evaluator.spent == spent else "it did not happen again"
    evaluator.warnings[f"the failure of {kind.requirement} in {kind.cases[0][0].path} is not shrunk: {reason}"] = None
    return None


def _keep(evaluator: "Evaluator", found: list[_Case]) -> Iterator[Shrunk]:
    """Writes the cases' files, and yields those that still fail."""
    from situate.search.evaluator import Candidate
    from situate.search.shrink import context_of, failure_in

    specification = evaluator.config.specification
    tests = [
        context_of(specification, one.shrinker.scene, f"Shrunk from a failure of {one.requirement}.") for one in found
    ]
    kept = evaluator.keep([(test, Candidate(one.shrinker.scene)) for test, one in zip(tests, found, strict=True)])
    for case, test, (scene, trace, score) in zip(found, tests, kept, strict=True):
        scene, trace = f"{SHRUNK_FOLDER}/{scene}", f"{SHRUNK_FOLDER}/{trace}"
        if (failure := failure_in(score, case.requirement, case.shrinker.failure)) is None:
            evaluator.warnings[f"the shrunk failure of {case.requirement}, {scene}, does not happen in every run"] = (
                None
            )
            continue
        yield Shrunk(
            requirement=case.requirement,
            test=test.id,
            source=case.source.path,
            sha256=case.source.sha256,
            before=case.before,
            after=_extent(evaluator.config, case.shrinker.scene),
            objects=test.objects,
            events=test.events,
            failure=failure,
            scene=scene,
            trace=trace,
            simulations=case.simulations,
            minimal=case.is_minimal,
        )


def _extent(config: RunConfig, scene: Scene) -> Extent:
    return Extent(objects=len(scene.objects), events=len(scene.events), seconds=until_of(config, scene))
