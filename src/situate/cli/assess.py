"""The shell of `situate assess`."""

import sys
from pathlib import Path

import click

from situate.cli import options, shell
from situate.commands.assess import assess_suite
from situate.report.search_wording import assessment_lines
from situate.search.evaluator import MOST_SIMULATIONS
from situate.store.results import PASSED, UNJUDGED


@click.command()
@options.project
@options.out
@options.sut
@click.option(
    "--fault", metavar="NAME", multiple=True, help="A faulty [sut.NAME]; by default all others. May be repeated."
)
@click.option("--mutants", metavar="N", type=int, default=20, help="Mutants of a Python controller's source.")
@click.option(
    "--equivalent", metavar="FAULT", multiple=True, help="A fault that you have shown to be none. May be repeated."
)
@options.seed
@click.option("--seeds", metavar="N", type=int, default=3, help="Pairs of suites, from --seed on.")
@click.option("--size", metavar="N", type=options.POSITIVE, help="The most tests in a suite.")
@options.simulations(MOST_SIMULATIONS)
@options.jobs
@options.resume
@options.scheduler
@options.as_json
def command(
    project: Path,
    out: Path,
    sut: str | None,
    fault: tuple[str, ...],
    mutants: int,
    equivalent: tuple[str, ...],
    seed: int,
    seeds: int,
    size: int | None,
    budget: int,
    jobs: int | None,
    resume: bool,
    scheduler: str | None,
    as_json: bool,
) -> None:
    with shell.working_on(project) as (opened, progress):
        result = assess_suite(
            opened,
            out=out,
            sut=sut,
            faults=fault or None,
            mutants=mutants,
            equivalent=equivalent,
            seed=seed,
            seeds=seeds,
            size=size,
            budget=budget,
            jobs=jobs,
            resume=resume,
            scheduler=scheduler,
            progress=progress,
        )
    shell.warn_texts(result.warnings)
    if as_json:
        shell.print_json(result)
    else:
        print(*assessment_lines(result), sep="\n")
    sys.exit(UNJUDGED if any(one.status == "unassessed" for one in result.details) else PASSED)
