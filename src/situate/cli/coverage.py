"""The shell of `situate coverage`."""

import sys
from typing import Annotated

import typer

from situate.cli import shell
from situate.commands.coverage import measure_coverage
from situate.store.results import UNJUDGED


def command(
    project: shell.ProjectArgument,
    out: shell.Out = shell.DEFAULT_OUT,
    sut: shell.LastSut = None,
    metric: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Only context, scenario, robustness, requirement, situation, or one criterion. May be repeated.",
        ),
    ] = None,
    fail_under: Annotated[
        float,
        typer.Option(
            metavar="PERCENT",
            min=0,
            max=100,
            help="Exit with 1 below this share of the feasible goals: in the runs or, with no traces, ahead of them.",
        ),
    ] = 0,
    as_json: shell.Json = False,
) -> None:
    """Show which goals the tests and traces in an output folder cover, and which are left."""
    from situate.report.coverage_table import percentage, print_coverage

    with shell.working_on(project) as (opened, progress):
        coverage = measure_coverage(opened, out=out, sut=sut, metrics=metric or (), progress=progress)
    shell.warn_texts(coverage.doubts)
    if as_json:
        shell.print_json(coverage)
    else:
        print_coverage(coverage)
    if not coverage.reaches(fail_under):
        share = percentage(coverage.covered, coverage.total.feasible)
        print(f"coverage is {share}, which is under {fail_under:g} %", file=sys.stderr)
        raise typer.Exit(1)
    if fail_under and coverage.doubts:
        raise typer.Exit(UNJUDGED)
