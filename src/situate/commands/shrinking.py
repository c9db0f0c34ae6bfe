"""Shrinks one failure of each kind in an output folder, for `run` and `shrink`."""

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from situate.campaign.failures import FailureKind, failure_kinds
from situate.campaign.folder import OutputFolder, as_json
from situate.commands.project import Project
from situate.commands.searching import open_lab, read_scene
from situate.model.progress import Progress
from situate.model.scene import Scene
from situate.model.verdict import TraceResult
from situate.search.shrunk import SHRUNK_FILE, SHRUNK_FOLDER, Extent, Shrinkage, Shrunk
from situate.simulate.job import Bench, until_of

if TYPE_CHECKING:
    from situate.search.lab import Lab
    from situate.search.shrink import Shrinker

_TRIES = 3
"""Failures of one kind that are run again to find one that repeats."""


def kinds_of(traces: Iterable[TraceResult]) -> list[FailureKind]:
    """Of the runs that finished. A recording cannot be run again."""
    return failure_kinds(one for one in traces if one.path.startswith("runs/") and one.scene and not one.error)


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
) -> Shrinkage:
    """Each kind gets an equal share of what is left of the budget. A step builds on the last, so one worker does."""
    from situate.search.lab import Trial
    from situate.search.shrink import context_of, failure_in

    found, warnings, cases = [], [], []
    with open_lab(
        project,
        folder.path,
        "shrink",
        budget=budget,
        sut=sut,
        jobs=1,
        resume=resume,
        scheduler=scheduler,
        progress=progress,
    ) as lab:
        lab.save_every = math.inf  # the ledger lists each save, and `run` must not write what depends on the clock
        for done, kind in enumerate(kinds):
            spent = lab.spent
            limit = spent + max(1, lab.left // (len(kinds) - done))
            if start := _repeated(project, folder, lab, kind, limit):
                trace, shrinker = start
                before = _extent(lab.bench, shrinker.scene)
                found.append((kind.requirement, trace, before, shrinker, shrinker.shrink(), lab.spent - spent))
            else:
                reason = "the budget ran out" if lab.spent == spent else "it did not happen again"
                warnings.append(f"the failure of {kind.requirement} in {kind.cases[0][0].path} is not shrunk: {reason}")
            lab.close()
        kept = lab.keep(
            [
                (context_of(project.specification, one.scene, f"Shrunk from a failure of {name}."), Trial(one.scene))
                for name, _, _, one, _, _ in found
            ]
        )
        for (name, trace, before, one, minimal, spent), (scene, path, score) in zip(found, kept, strict=True):
            if (failure := failure_in(score, name, one.failure)) is None:
                warnings.append(f"the shrunk failure of {name}, {SHRUNK_FOLDER}/{scene}, does not happen in every run")
                continue
            case = Shrunk(
                requirement=name,
                test=one.scene.test,
                source=trace.path,
                sha256=trace.sha256,
                before=before,
                after=_extent(lab.bench, one.scene),
                objects=context_of(project.specification, one.scene, "").objects,
                events=one.scene.events,
                failure=failure,
                scene=f"{SHRUNK_FOLDER}/{scene}",
                trace=f"{SHRUNK_FOLDER}/{path}",
                simulations=spent,
                minimal=minimal,
            )
            cases.append(case)
        result = Shrinkage(
            model=project.digest, sut=lab.bench.sut_name, kinds=len(kinds), cases=tuple(cases), warnings=tuple(warnings)
        )
        lab.folder.write(SHRUNK_FILE, as_json(result))
    return result


def _repeated(
    project: Project, folder: OutputFolder, lab: "Lab", kind: FailureKind, limit: int
) -> tuple[TraceResult, "Shrinker"] | None:
    from situate.search.shrink import Shrinker

    for trace, failure in kind.cases[:_TRIES]:
        test = trace.path.split("/")[2]
        scene = replace(read_scene(project, folder.path / "tests" / test / str(trace.scene)), test=test)
        if (shrinker := Shrinker(lab, scene, kind.requirement, failure, limit)).reproduces():
            return trace, shrinker
    return None


def _extent(bench: Bench, scene: Scene) -> Extent:
    return Extent(objects=len(scene.objects), events=len(scene.events), seconds=until_of(bench, scene))
