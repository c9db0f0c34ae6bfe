"""`situate assess`: seeds faults, and counts how many the generated suite detects, and how many a random one."""

from collections.abc import Collection, Sequence

from situate.base.diagnostic import InputError
from situate.base.progress import Progress
from situate.campaign.pipeline import Request
from situate.campaign.workspace import Workspace
from situate.project.loader import PathLike, Project
from situate.search.assessing.assessment import Assessment
from situate.search.evaluator import MOST_SIMULATIONS
from situate.store.layout import DEFAULT_FOLDER

MOST_SEEDS, MOST_MUTANTS, MOST_JOBS = 100, 10_000, 10_000


def assess_suite(
    project: PathLike | Project,
    *,
    out: PathLike = DEFAULT_FOLDER,
    sut: str | None = None,
    faults: Sequence[str] | None = None,
    mutants: int = 20,
    equivalent: Collection[str] = (),
    seed: int = 0,
    seeds: int = 3,
    size: int | None = None,
    budget: int = MOST_SIMULATIONS,
    jobs: int | None = None,
    resume: bool = False,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Assessment:
    """Compares the default suite, or its best `size` tests, with a random one, and writes its own folder in `out`.

    `faults` names the systems under test that are faulty variants: by default all others, and `[]` none.
    `equivalent` names faults that you have shown to be none; one that a test detects counts all the same.
    `budget` bounds the faults' runs.
    """
    from situate.search.assessing.assessing import AssessOptions, Assessor

    _require_within("mutants", mutants, 0, MOST_MUTANTS)
    _require_within("seeds", seeds, 1, MOST_SEEDS)
    _require_within("budget", budget, 1, MOST_SIMULATIONS)
    _require_within("jobs", jobs, 1, MOST_JOBS)
    workspace = Workspace(
        project, out, sut=sut, seed=seed, jobs=jobs, resume=resume, scheduler=scheduler, progress=progress
    )
    pipeline = workspace.scenes("a net's tests cannot be assessed", "'situate run --sut' tries a variant")
    pipeline.check_request(Request(budget=size))
    options = AssessOptions(
        faults=faults, mutants=mutants, equivalent=equivalent, seeds=seeds, size=size, budget=budget
    )
    return Assessor(workspace, options).assess()


def _require_within(name: str, value: int | None, least: int, most: int) -> None:
    if value is not None and not least <= value <= most:
        raise InputError.at("", f"{name} must be from {least} to {most}, not {value}")
