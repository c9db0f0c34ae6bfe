"""`situate falsify`: searches what the tests leave open for failures."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from situate.base.diagnostic import InputError
from situate.base.progress import Progress
from situate.campaign.workspace import Workspace
from situate.project.loader import PathLike, Project
from situate.search.falsified import Falsified, conclude, withdraw_clean_search
from situate.search.repaired import read_adaptive_table
from situate.search.starting import open_evaluator, require_scenes, require_tunable, tests_of
from situate.store.layout import DEFAULT_FOLDER


def falsify_tests(
    project: PathLike | Project,
    *,
    out: PathLike = DEFAULT_FOLDER,
    tests: Sequence[str] = (),
    objectives: Sequence[str] = (),
    requirement: str | None = None,
    budget: int = 500,
    failures: int = 3,
    avoidable: bool = False,
    change: float = 0.2,
    weights: bool = False,
    adaptive: PathLike | None = None,
    random: bool = False,
    sut: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
    resume: bool = False,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Falsified:
    """Searches each test until it has given so many different `failures`, and leaves them in its own folder in `out`.

    At most one of these: `avoidable` keeps only failures that a `change` of the weights avoids, `weights` searches the
    weights too, and `adaptive` names the summary of a repair, whose table gives each scene its weights.
    """
    from situate.search.adaptive import adapted
    from situate.search.falsify import FalsifyOptions, falsify
    from situate.search.objective import search_objectives

    workspace = Workspace(
        project, out, sut=sut, seed=seed, jobs=jobs, resume=resume, scheduler=scheduler, progress=progress
    )
    withdraw_clean_search(workspace.folder)
    specification = workspace.project.specification
    require_scenes(workspace)
    if sum((avoidable, weights, adaptive is not None)) > 1:
        raise InputError.at("", "give only one of avoidable, weights and adaptive")
    if failures < 1 or not change > 0:
        raise InputError.at("", f"failures and change must be above 0, not {failures} and {change:g}")
    if requirement is not None:
        workspace.project.require_known("requirement", [requirement], specification.requirements)
        objectives = objectives or [*specification.objectives, requirement]
    if avoidable or weights:
        require_tunable(workspace)
    table = () if adaptive is None else read_adaptive_table(workspace, Path(adaptive))
    options = FalsifyOptions(
        objectives=search_objectives(specification, objectives),
        seed=seed,
        failures=failures,
        requirement=requirement,
        varies_weights=weights,
        avoidable=change if avoidable else None,
        is_random=random,
        adapt=partial(adapted, table),
    )
    with workspace, open_evaluator(workspace, "falsify", budget) as evaluator:
        chosen = tests_of(workspace, tests)
        if table and {row.test for row in table}.isdisjoint(test.id for test in chosen):
            evaluator.warn("the adaptive table has no situation of these tests, so no weight is changed")
        return conclude(evaluator, chosen, falsify(evaluator, chosen, options), options)
