"""`situate falsify`."""

import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

import click

from situate.cli import options, shell
from situate.commands.falsify import falsify_tests
from situate.search.falsified import Falsified, withdraw_clean_search
from situate.store.folder import OutputFolder

_TESTS_SHOWN = 20


@click.command()
@options.project
@options.out
@options.tests
@click.option(
    "--objective",
    "objectives",
    metavar="NAME",
    multiple=True,
    help="The objective or requirement to drive. May be repeated.",
)
@click.option("--requirement", metavar="NAME", help="Only its violation counts as a failure.")
@options.simulations(500)
@click.option(
    "--failures",
    metavar="N",
    type=options.POSITIVE,
    default=3,
    help="A test's search ends with so many different ones.",
)
@click.option("--avoidable", is_flag=True, help="Keep only failures that a change of weights avoids.")
@click.option(
    "--change", metavar="X", type=float, default=0.2, help="The largest such change, in shares of the weights' ranges."
)
@click.option("--weights", is_flag=True, help="Search the weights as well as the scenes.")
@click.option(
    "--adaptive", metavar="FILE", type=options.PATH, help="Take weights from the table in this summary of a repair."
)
@click.option("--random", is_flag=True, help="Draw evenly instead of searching.")
@options.sut
@options.seed
@options.jobs
@options.resume
@options.scheduler
@options.allow_inconclusive
@options.allow_untested
@options.as_json
def command(
    project: Path,
    out: Path,
    tests: tuple[str, ...],
    objectives: tuple[str, ...],
    requirement: str | None,
    budget: int,
    failures: int,
    avoidable: bool,
    change: float,
    weights: bool,
    adaptive: Path | None,
    random: bool,
    sut: str | None,
    seed: int,
    jobs: int | None,
    resume: bool,
    scheduler: str | None,
    allow_inconclusive: bool,
    allow_untested: bool,
    as_json: bool,
) -> None:
    withdraw_clean_search(OutputFolder(out))
    with shell.working_on(project) as (opened, progress):
        result = falsify_tests(
            opened,
            out=out,
            tests=tests,
            objectives=objectives,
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
    sys.exit(result.status(allow_inconclusive=allow_inconclusive, allow_untested=allow_untested))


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
