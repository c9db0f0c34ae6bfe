"""`situate weights`: finds for each weight a scene whose outcome depends on it."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from situate.base.progress import Progress
from situate.commands.searching import open_evaluator, require_tunable, tests_of, warnings_of
from situate.commands.selection import label_of
from situate.project.loader import PathLike, Project, open_project
from situate.store.folder import as_json
from situate.store.results import PASSED, UNJUDGED, UNTESTED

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
    from situate.search.evaluator import Candidate
    from situate.search.table import leave_records
    from situate.search.weight_coverage import OUTCOMES, cover, effects

    project = open_project(project)
    require_tunable(project, sut)
    with open_evaluator(
        project,
        out,
        "weights",
        budget=budget,
        sut=sut,
        jobs=jobs,
        resume=resume,
        scheduler=scheduler,
        progress=progress,
    ) as evaluator:
        all_evidence = cover(evaluator, tests_of(project, out, tests, seed, progress), seed, searches=search)
        distinct = {id(one.scene): one for evidence in all_evidence for one in evidence.witnesses.values()}
        kept = dict(
            zip(distinct, evaluator.keep([(one.test, Candidate(one.scene)) for one in distinct.values()]), strict=True)
        )
        weights = {evidence.name: dict[str, Shown | None].fromkeys(OUTCOMES) for evidence in all_evidence}
        times = []
        for evidence in all_evidence:
            for outcome, one in evidence.witnesses.items():
                scene, _, again = kept[id(one.scene)]
                if again.error or any(effects(one.before, again).values()):
                    evaluator.warnings[f"{scene} does not count: two runs differ although no weight was changed"] = None
                    continue
                shown = Shown(test=label_of(one.test), scene=scene, value=one.value, searched=one.is_searched)
                weights[evidence.name][outcome] = shown
                times.append(one.spent)
        if not search and not evaluator.left:
            evaluator.warnings["the budget ended before every test was tried"] = None
        result = WeightCoverage(
            model=project.digest,
            sut=evaluator.config.sut_name,
            seed=seed,
            simulations=evaluator.spent,
            errors=sum(score.error is not None for _, score in evaluator.runs),
            weights=weights,
            warnings=warnings_of(evaluator),
        )
        curve = {spent: float(count) for count, spent in enumerate(sorted(times), 1)}
        leave_records(evaluator, "Pairs of a weight and an outcome covered", {"weights": tuple(curve.items())})
        evaluator.folder.write(RESULT_FILE, as_json(result))
        return result
