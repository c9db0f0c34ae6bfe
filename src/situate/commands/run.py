"""`situate run`: the main job, from the model to the report."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.base.progress import Progress
from situate.commands.concretise import concretise_tests
from situate.commands.generate import generate_tests
from situate.commands.protocol import run_protocol
from situate.commands.report import judge_recordings, judge_runs, publish, results_of
from situate.commands.selection import ids_by_name
from situate.commands.shrinking import kinds_of, shrink_kinds
from situate.commands.simulate import simulate_tests, simulation_target
from situate.coverage.goal import GOALS_FILE, GoalsFile
from situate.generate.settings import STRATEGIES
from situate.model.verdict import TraceResult
from situate.project.loader import PathLike, Project, open_project
from situate.store.folder import OutputFolder, read_json
from situate.store.results import Results

FURTHER_TESTS = 200
"""The most that `until_covered` adds where there is no budget."""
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
    budget: int | None = None,
    samples: int = 1,
    repeats: int | None = None,
    until_covered: bool = False,
    shrink: bool = True,
    resume: bool = False,
    scheduler: str | None = None,
    allow_inconclusive: bool = False,
    allow_untested: bool = False,
    progress: Progress | None = None,
) -> Results:
    """Generates, places, simulates and judges the project's tests, and writes the results and the report.

    With `until_covered`, further tests are aimed at the goals that no run has ticked; `budget` counts those too. With
    `shrink`, the report has a smaller case for each kind of failure. A project with a net runs its sequences instead.
    """
    project, folder = open_project(project), OutputFolder(Path(out))
    if project.system:
        if strategies or criterion or budget is not None or samples != 1 or until_covered or scheduler:
            message = "a net's tests take no strategy, criterion, budget, samples, until-covered or scheduler"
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
    if tests and until_covered:
        raise InputError.at("", "give --test or --until-covered, not both")
    target = simulation_target(project, sut, scheduler)

    def run(ids: Sequence[str]) -> list[TraceResult]:
        placed = concretise_tests(
            project, out=out, target=target, samples=samples, seed=seed, tests=ids, progress=progress
        )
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
        traces = [_warned(trace, one.notes) for trace, one in zip(judged, runs, strict=True)]
        unexpressed = [f"in some scenes of this run, {one.message}" for one in placed.warnings]
        return [*(_warned(first, unexpressed) for first in traces[:1]), *traces[1:]]

    if not (tests and _holds(folder, project, tests)):
        generate_tests(
            project, out=out, strategies=strategies, criterion=criterion, budget=budget, seed=seed, progress=progress
        )
    results = results_of(project, run(tests), folder)
    if until_covered:
        left = FURTHER_TESTS if budget is None else budget - len(folder.tests())
        results = _close_gaps(project, folder, results, run, criterion, seed, left, progress)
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


def _warned(trace: TraceResult, warnings: Sequence[str]) -> TraceResult:
    """What keeps the trace from passing is said as that, and not as a warning too."""
    added = (text for text in warnings if text not in trace.departures)
    return replace(trace, warnings=tuple(dict.fromkeys((*trace.warnings, *added))))


def _holds(folder: OutputFolder, project: Project, tests: Sequence[str]) -> bool:
    """Whether the folder has these tests, made from the present model, so that they need not be generated again."""
    if not folder.is_ours(GOALS_FILE) or read_json(folder.path / GOALS_FILE, GoalsFile).model != project.digest:
        return False
    ids = ids_by_name(folder, tests)
    return all(test in ids and folder.is_ours(f"tests/{ids[test]}/context.json") for test in tests)


def _close_gaps(
    project: Project,
    folder: OutputFolder,
    results: Results,
    run: Callable[[Sequence[str]], list[TraceResult]],
    criterion: str | None,
    seed: int,
    budget: int,
    progress: Progress | None,
) -> Results:
    """The results after further rounds of tests, each aimed at the goals that the runs so far have not ticked."""
    if results.traces and all(trace.error for trace in results.traces):
        return results  # more tests would only crash as well
    lacking, fruitless = _lacking(results, criterion), 0
    while lacking and budget > 0 and fruitless < _FRUITLESS_ROUNDS:
        seed += 1
        more = generate_tests(
            project,
            out=folder.path,
            strategies=STRATEGIES,
            goals=[*lacking],
            seed=seed,
            budget=budget,
            progress=progress,
        ).tests
        budget -= len(more)
        traces = run([test.id for test in more]) if more else []
        results = results_of(project, [*results.traces, *traces], folder)
        before, lacking = lacking, _lacking(results, criterion)
        fruitless = fruitless + 1 if lacking == before else 0
    return results


def _lacking(results: Results, criterion: str | None) -> dict[str, int]:
    """The hits that each goal still needs in the runs: all goals, or the boxes of one criterion."""
    return {
        gap.name: gap.hits - gap.in_run
        for gap in results.coverage.uncovered
        if criterion is None or (gap.metric, gap.kind) == ("situation", criterion)
    }
