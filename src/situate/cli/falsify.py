"""`situate falsify`."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from situate.cli import shell
from situate.search.falsified import Falsified, withdraw_clean_search
from situate.store.folder import OutputFolder

Objectives = Annotated[
    list[str] | None,
    typer.Option("--objective", metavar="NAME", help="The objective or requirement to drive. May be repeated."),
]
Requirement = Annotated[str | None, typer.Option(metavar="NAME", help="Only its violation counts as a failure.")]
Failures = Annotated[int, typer.Option(metavar="N", min=1, help="A test's search ends with so many different ones.")]
Avoidable = Annotated[bool, typer.Option("--avoidable", help="Keep only failures that a change of weights avoids.")]
Change = Annotated[float, typer.Option(metavar="X", help="The largest such change, in shares of the weights' ranges.")]
Weights = Annotated[bool, typer.Option("--weights", help="Search the weights as well as the scenes.")]
Adaptive = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Take weights from the table in this summary of a repair.")
]
Random = Annotated[bool, typer.Option("--random", help="Draw evenly instead of searching.")]

_TESTS_SHOWN = 20


def command(
    project: shell.ProjectArgument,
    out: shell.Out = shell.DEFAULT_OUT,
    tests: shell.Tests = None,
    objectives: Objectives = None,
    requirement: Requirement = None,
    budget: shell.Simulations = 500,
    failures: Failures = 3,
    avoidable: Avoidable = False,
    change: Change = 0.2,
    weights: Weights = False,
    adaptive: Adaptive = None,
    random: Random = False,
    sut: shell.Sut = None,
    seed: shell.Seed = 0,
    jobs: shell.Jobs = None,
    resume: shell.Resume = False,
    scheduler: shell.Scheduler = None,
    allow_inconclusive: shell.AllowInconclusive = False,
    allow_untested: shell.AllowUntested = False,
    as_json: shell.Json = False,
) -> None:
    """Search what the tests leave open for failures, and keep those that differ."""
    from situate.commands.falsify import falsify_tests

    withdraw_clean_search(OutputFolder(out))
    with shell.working_on(project) as (opened, progress):
        result = falsify_tests(
            opened,
            out=out,
            tests=tests or (),
            objectives=objectives or (),
            requirement=requirement,
            budget=budget,
            failures=failures,
            avoidable=avoidable,
            change=change,
            weights=weights,
            adaptive=adaptive,
            random=random,
            sut=sut,
            seed=seed,
            jobs=jobs,
            resume=resume,
            scheduler=scheduler,
            progress=progress,
        )
    shell.warn_texts(result.warnings)
    if as_json:
        shell.print_json(result)
    else:
        _print(result, project, OutputFolder(out).search("falsify").path)
    raise typer.Exit(result.status(allow_inconclusive=allow_inconclusive, allow_untested=allow_untested))


def _print(result: Falsified, project: Path, folder: Path) -> None:
    for test in sorted(result.tests, key=lambda test: (-test.failing, -test.simulations))[:_TESTS_SHOWN]:
        worst = f"; worst {_numbers(test.worst)}" if test.worst else ""
        print(f"{test.test}: {test.failing} failing in {test.simulations} simulations{worst}")
    for failure in result.failures:
        print(f"\n{folder / failure.scene} ({failure.test})")
        for name, reason in failure.violated.items():
            print(f"  {name}: {reason}")
        for lead, changed in ("with", failure.weights), ("avoided by", failure.avoided_by):
            if changed:
                print(f"  {lead} {_numbers(changed)}")
    print(f"\nKept {len(result.failures)} of the failures in {result.simulations} simulations.")
    if result.inconclusive:
        print(f"Runs with an inconclusive verdict: {result.inconclusive}.")
    if result.departed:
        print(f"In every run of {', '.join(result.departed)}, an event came late or never.")
    for label, names in result.unmet.items():
        print(f"No run of {label} triggered {', '.join(names)}, which it expects.")
    if result.untested:
        print(f"No run tested {', '.join(result.untested)}.")
    if result.failures:
        print(f"To see them: {shlex.join(['situate', 'report', str(project), '--out', str(folder)])}")


def _numbers(named: Mapping[str, float]) -> str:
    return ", ".join(f"{name} = {value:g}" for name, value in named.items())
