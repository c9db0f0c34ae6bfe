"""The shell of `situate coverage`."""

import math
import sys
from pathlib import Path

import click

from situate.cli import options, shell
from situate.commands.coverage import measure_coverage
from situate.report.coverage_table import percentage, print_coverage
from situate.store.results import UNJUDGED


@click.command()
@options.project
@options.out
@options.last_sut
@click.option(
    "--metric",
    metavar="NAME",
    multiple=True,
    help="Only context, scenario, robustness, requirement, situation, or one criterion. May be repeated.",
)
@click.option(
    "--fail-under",
    metavar="PERCENT",
    type=click.FloatRange(min=0, max=100),
    default=0,
    help="Exit with 1 below this share of the feasible goals: in the runs or, with no traces, ahead of them.",
)
@options.as_json
def command(
    project: Path, out: Path, sut: str | None, metric: tuple[str, ...], fail_under: float, as_json: bool
) -> None:
    if math.isnan(fail_under):  # which passes for a number in the range
        raise click.BadParameter("nan is no percentage", param_hint="'--fail-under'")
    with shell.working_on(project) as (opened, progress):
        coverage = measure_coverage(opened, out=out, sut=sut, metrics=metric, progress=progress)
    shell.warn_texts(coverage.doubts)
    if as_json:
        shell.print_json(coverage)
    else:
        print_coverage(coverage)
    if not coverage.reaches(fail_under):
        share = percentage(coverage.covered, coverage.total.feasible)
        print(f"coverage is {share}, which is under {fail_under:g} %", file=sys.stderr)
        sys.exit(1)
    if fail_under and coverage.doubts:
        sys.exit(UNJUDGED)
