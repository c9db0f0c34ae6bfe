"""`situate weights`: finds for each weight a scene whose outcome depends on it."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from situate.base.progress import Progress
from situate.campaign.folder import as_json
from situate.campaign.results import PASSED, UNJUDGED, UNTESTED
from situate.commands.project import PathLike, Project, open_project
from situate.commands.searching import open_lab, require_tunable, tests_of, warnings_of
from situate.commands.selection import label_of

RESULT_FILE = "weights.json"


class Shown(Struct, frozen=True, kw_only=True):
    """A scene in which an outcome depends on a weight."""

    test: str  # its written name, or its id
    scene: str  # in the search's folder
    value: float  # to which the weight was changed
    searched: bool  # false for a scene of the suite


class WeightCoverage(Struct, frozen=True, kw_only=True):
    """The content of `weights.json`."""

    version: Literal[1] = 1
    model: str  # the hash of the ontology and the scenario files
    sut: str
    seed: int
    simulations: int
    errors: int  # runs that broke off
    weights: dict[str, dict[str, Shown | None]]  # by weight, and by "path", "safety" and "comfort"
    warnings: tuple[str, ...]

    def status(self) -> int:
        """0 if some outcome depends on every weight; else 3 if runs broke off, and 4 if not."""
        if all(any(outcomes.values()) for outcomes in self.weights.values()):
            return PASSED
        return UNJUDGED if self.errors else UNTESTED


def cover_weights(
    project: PathLike | Project,
    *,
    out: PathLike = "out",
    tests: Sequence[str] = (),
    budget: int = 1000,
    search: bool = True,
    sut: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
    resume: bool = False,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> WeightCoverage:
    """Leaves the scenes in `out/search/weights`. Without `search`, it measures the suite's own scenes alone."""
    from situate.search.lab import Trial
    from situate.search.table import leave_records
    from situate.search.weight_coverage import OUTCOMES, cover, effects

    project = open_project(project)
    require_tunable(project, sut)
    with open_lab(
        project,
        out,
        "weights",
        budget=budget,
        sut=sut,
        jobs=jobs,
        resume=resume,
        scheduler=scheduler,
        progress=progress,
    ) as lab:
        all_evidence = cover(lab, tests_of(project, out, tests, seed, progress), seed, searches=search)
        distinct = {id(one.scene): one for evidence in all_evidence for one in evidence.witnesses.values()}
        kept = dict(zip(distinct, lab.keep([(one.test, Trial(one.scene)) for one in distinct.values()]), strict=True))
        weights = {evidence.name: dict[str, Shown | None].fromkeys(OUTCOMES) for evidence in all_evidence}
        times = []
        for evidence in all_evidence:
            for outcome, one in evidence.witnesses.items():
                scene, _, again = kept[id(one.scene)]
                if again.error or any(effects(one.before, again).values()):
                    lab.warnings[f"{scene} does not count: two runs differ although no weight was changed"] = None
                    continue
                shown = Shown(test=label_of(one.test), scene=scene, value=one.value, searched=one.is_searched)
                weights[evidence.name][outcome] = shown
                times.append(one.spent)
        if not search and not lab.left:
            lab.warnings["the budget ended before every test was tried"] = None
        result = WeightCoverage(
            model=project.digest,
            sut=lab.config.sut_name,
            seed=seed,
            simulations=lab.spent,
            errors=sum(score.error is not None for _, score in lab.runs),
            weights=weights,
            warnings=warnings_of(lab),
        )
        curve = {spent: float(count) for count, spent in enumerate(sorted(times), 1)}
        leave_records(lab, "Pairs of a weight and an outcome covered", {"weights": tuple(curve.items())})
        lab.folder.write(RESULT_FILE, as_json(result))
        return result
