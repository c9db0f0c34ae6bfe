"""`situate run`: the main job, from the model to the report."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from situate.campaign.folder import OutputFolder, read_json
from situate.campaign.results import Results
from situate.commands.concretise import concretise_tests
from situate.commands.generate import generate_tests
from situate.commands.project import PathLike, Project, open_project
from situate.commands.protocol import run_protocol
from situate.commands.report import judge_recordings, judge_runs, publish, results_of
from situate.commands.shrinking import kinds_of, shrink_kinds
from situate.commands.simulate import simulate_tests, simulation_target
from situate.coverage.goal import GOALS_FILE, GoalsFile
from situate.generate.settings import STRATEGIES
from situate.model.diagnostic import InputError
from situate.model.progress import Progress
from situate.model.verdict import TraceResult

_FRUITLESS_ROUNDS = 3
"""`until_covered` gives up after so many rounds in a row that tick nothing new."""
_SHRINK_EACH, _SHRINK_ALL, _SHRINK_KINDS = 40, 200, 20
"""Simulations for shrinking a kind of failure, and all of them; and the most kinds."""


def run_project(
    project: PathLike | Project,
    *,
    out: PathLike = "out",
    sut: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
    tests: Sequence[str] = (),
    strategies: Sequence[str] = (),
    criterion: str | None = None,
    samples: int = 1,
    repeats: int | None = None,
    until_covered: bool = False,
    budget: int = 200,
    shrink: bool = True,
    resume: bool = False,
    scheduler: str | None = None,
    allow_inconclusive: bool = False,
    allow_untested: bool = False,
    progress: Progress | None = None,
) -> Results:
    """Generates, places, simulates and judges the project's tests, and writes the results and the report.

    With `until_covered`, up to `budget` further tests are aimed at the goals that no run has ticked. A project with a
    net runs the net's test sequences instead. With `shrink`, the report has a smaller case for each kind of failure.
    """
    project, folder = open_project(project), OutputFolder(Path(out))
    if project.system:
        if strategies or criterion or samples != 1 or until_covered or scheduler:
            message = "a net's tests take no strategy, criterion, samples, until-covered or scheduler"
            raise InputError.at(project.settings_file, message)
        return run_protocol(
            project,
            out=out,
            sut=sut,
            seed=seed,
            tests=tests,
            repeats=1 if repeats is None else repeats,
            allow_inconclusive=allow_inconclusive,
            allow_untested=allow_untested,
            progress=progress,
        )
    target = simulation_target(project, sut, scheduler)

    def run(ids: Sequence[str]) -> list[TraceResult]:
        concretise_tests(project, out=out, target=target, samples=samples, seed=seed, tests=ids, progress=progress)
        runs = simulate_tests(
            project,
            out=out,
            sut=sut,
            jobs=jobs,
            tests=ids,
            repeats=repeats,
            resume=resume,
            scheduler=scheduler,
            progress=progress,
        ).runs
        judged = judge_runs(project, folder, [one.path for one in runs], progress)
        notes = (tuple(dict.fromkeys((*trace.warnings, *one.notes))) for trace, one in zip(judged, runs, strict=True))
        return [replace(trace, warnings=warnings) for trace, warnings in zip(judged, notes, strict=True)]

    if not (tests and _holds(folder, project, tests)):
        generate_tests(project, out=out, strategies=strategies, criterion=criterion, seed=seed, progress=progress)
    results = results_of(project, run(tests), folder)
    fruitless, round_seed = 0, seed
    while until_covered and budget > 0 and fruitless < _FRUITLESS_ROUNDS:
        gaps = [gap for gap in results.coverage.uncovered if criterion in (None, gap.kind)]
        if not gaps:
            break
        round_seed += 1
        goals = [gap.name for gap in gaps]
        more = generate_tests(
            project, out=out, strategies=STRATEGIES, goals=goals, seed=round_seed, budget=budget, progress=progress
        ).tests
        budget -= len(more)
        if more:
            results = results_of(project, [*results.traces, *run([test.id for test in more])], folder)
        fruitless = fruitless + 1 if _lacking(results, goals) == sum(gap.hits - gap.in_run for gap in gaps) else 0
    if recordings := judge_recordings(project, folder):
        results = results_of(project, [*results.traces, *recordings], folder)
    if shrink and (kinds := kinds_of(results.traces)[:_SHRINK_KINDS]):
        most = min(_SHRINK_ALL, _SHRINK_EACH * len(kinds))
        with suppress(InputError):  # the verdicts stand without it, and `shrink` says what is in its way
            shrink_kinds(
                project, folder, kinds, sut=sut, budget=most, resume=resume, scheduler=scheduler, progress=progress
            )
    publish(project, folder, results, allow_inconclusive=allow_inconclusive, allow_untested=allow_untested)
    return results


def _holds(folder: OutputFolder, project: Project, tests: Sequence[str]) -> bool:
    """Whether the folder has these tests, made from the present model, so that they need not be generated again."""
    needed = [GOALS_FILE, *(f"tests/{id}/context.json" for id in tests)]
    return all(map(folder.is_ours, needed)) and read_json(folder.path / GOALS_FILE, GoalsFile).model == project.digest


def _lacking(results: Results, goals: list[str]) -> int:
    names = set(goals)
    return sum(gap.hits - gap.in_run for gap in results.coverage.uncovered if gap.name in names)
